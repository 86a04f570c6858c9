"""Writes what `checker.py` reads: the weights, the model's shape and the rule. It has no bounds."""

import hashlib
import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.proof.checks import Unsupported, checked_copy
from signal_task.proof.windows.coverage import check_model
from signal_task.registry import built_in
from signal_task.system.files import make_writable_folder, user_path
from signal_task.tasks import Task, WindowTask

FORMAT = 1
LIMITS = {"hidden": 256, "inner": 4096, "reach": 32}  # of the checker


def certificate(model: Any, task: Task, config: Config) -> bytes:
    try:
        if not isinstance(task, WindowTask):
            raise Unsupported(f"the checker covers local rules, and the {task.name} task has none")
        if not built_in(task) or (rule := task.rule_as_data()) is None:
            raise Unsupported(f"the {task.name} task's rule is code, and the checker needs a table")
        if config.heads is None or config.activation != "relu":
            raise Unsupported("the checker needs --heads and relu")
        model = checked_copy(model, task, config)
        check_model(model, task)
    except Unsupported as problem:
        raise UserError(f"no certificate can be made: {problem}") from None
    weights = _weights(model)
    shape: dict[str, Any] = {
        "hidden": config.hidden,
        "heads": config.heads,
        "inner": len(weights.get("encoder.layers.0.widen.bias", ())),
        "norm": config.norm,
        "reach": model.encoder.scheme.options["reach"],
    }
    for name, most in LIMITS.items():
        if shape[name] > most:
            raise UserError(f"no certificate can be made: the checker takes {name} up to {most}")
    about, file = {"format": FORMAT, "model": shape, "rule": rule}, io.BytesIO()
    arrays: dict[str, Any] = {"about": json.dumps(about)} | weights
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def weights_sha256(model: nn.Module) -> str:
    """Of each name, a zero byte and the little-endian float32 values, in the order of the names."""
    digest = hashlib.sha256()
    for name, weight in sorted(_weights(model).items()):
        digest.update(name.encode() + b"\0" + weight.tobytes())
    return digest.hexdigest()


def _weights(model: nn.Module) -> dict[str, np.ndarray]:
    return {k: x.cpu().float().numpy().astype("<f4") for k, x in model.state_dict().items()}


def certificate_path(name: str | Path) -> Path:
    """A place where a certificate can be written, and where it replaces nothing but another."""
    if (path := user_path(name)).suffix != ".npz":
        raise UserError(f"a certificate's name must end in .npz, and {path} does not")
    make_writable_folder(path.parent)
    if os.path.lexists(path) and not _is_certificate(path):
        raise UserError(f"{path} exists and is no certificate; choose another name")
    return path


def _is_certificate(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"about.npy", "encoder.scheme.table.npy"} <= set(archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False
