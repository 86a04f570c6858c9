"""Importing this binds TensorBoard's writer to its own small stand-in for TensorFlow.

Where TensorFlow is installed, the writer would import it, at over 400 MB, only to open a file.
"""

import importlib
import sys
from types import ModuleType

import tensorboard.compat

if "tensorflow" not in sys.modules:
    sys.modules["tensorboard.compat.notf"] = ModuleType("notf")  # TensorBoard's own switch
    hasattr(tensorboard.compat.tf, "io")  # it chooses at the first use
    importlib.import_module("torch.utils.tensorboard")
    importlib.import_module("tensorboard.backend.event_processing.event_file_loader")
    del sys.modules["tensorboard.compat.notf"]
    importlib.reload(tensorboard.compat)  # whoever comes later, such as Keras, chooses afresh
