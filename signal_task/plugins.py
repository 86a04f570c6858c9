"""Users' files of tasks and schemes. Only a user names one: a checkpoint can merely ask for it."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType

from signal_task.errors import UserError
from signal_task.registry import SCHEMES, TASKS
from signal_task.system.files import user_path

PREFIX = "signal_task_plugin_"
LOADED: dict[Path, str] = {}  # each file, and a digest of the code that was run


def load_plugin(path: str | Path) -> None:
    """Runs a Python file, so that its tasks and schemes are known. Again only if it has changed."""
    import signal_task.tasks  # noqa: F401 (first, or a built-in task would replace its namesake)

    file = user_path(path).resolve()
    try:
        code = file.read_bytes()
    except OSError as error:
        raise UserError(f"plugin {path}: {error.strerror}") from None
    digest = hashlib.sha256(code).hexdigest()[:16]
    if LOADED.get(file) == digest:
        return
    if file.suffix.lower() != ".py":
        raise UserError(f"plugin {path} must be a Python file, ending in .py")
    module = ModuleType(PREFIX + digest)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # like a script, it may import the files beside it
    exec(compile(code, file, "exec"), vars(module))
    LOADED[file] = digest


def source_of(kind: type | None) -> str | None:
    """The user's file that defines a class, or None if the class is ours."""
    if kind is None or kind.__module__.startswith("signal_task."):
        return None
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or "a notebook"


def sources(task: str, pos_enc: str) -> dict[str, str]:
    """For each of the two settings that names a user's class, the file of that class."""
    found = {"task": source_of(TASKS.get(task)), "pos_enc": source_of(SCHEMES.get(pos_enc))}
    return {setting: file for setting, file in found.items() if file}


def version(task: str, pos_enc: str) -> str:
    """Changes when a plugin does. Empty for a run that needs none."""
    needed = any(Path(file) in LOADED for file in sources(task, pos_enc).values())
    return " ".join(sorted(LOADED.values())) if needed else ""
