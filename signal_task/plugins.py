"""Users' files of tasks and schemes. Only a user names one: a checkpoint can merely ask for it."""

import filecmp
import hashlib
import importlib
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from signal_task.config.files import as_text, naming
from signal_task.errors import UserError, quoted
from signal_task.registry import SCHEMES, TASKS
from signal_task.system.files import user_path

PLUGIN_PREFIX = "signal_task_plugin_"  # of the module that a plugin's file becomes
LOADED: dict[Path, str] = {}  # each file, and a digest of the code that was run
_DEFINED: dict[Path, list[dict[str, Any]]] = {}  # and its tasks and schemes


def load_plugin(path: str | Path) -> None:
    """Runs a Python file, so that its tasks and schemes are known. Again only if it has changed."""
    file = user_path(path).resolve()
    try:
        code = file.read_bytes()
    except OSError as error:
        raise UserError(f"plugin {path}: {error.strerror}") from None
    digest = hashlib.sha256(code).hexdigest()[:16]
    if file.suffix.lower() != ".py":
        raise UserError(f"plugin {path} must be a Python file, ending in .py")
    name = (
        PLUGIN_PREFIX + hashlib.sha256(f"{file}{digest}".encode(errors="replace")).hexdigest()[:16]
    )
    if LOADED.get(file) != digest:
        with naming(f"plugin {path}"):
            compiled = compile(as_text(code).lstrip("\ufeff"), file, "exec")
            _reach_siblings(compiled, file.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__, before = str(file), [dict(TASKS), dict(SCHEMES)]
        vars(module)["__plugin__"] = _PluginFile(file)
        exec(compiled, vars(module))
        LOADED[file] = digest
        _DEFINED[file] = [
            dict(now.items() - then.items())
            for now, then in zip([TASKS, SCHEMES], before, strict=True)
        ]
    for registry, defined in zip([TASKS, SCHEMES], _DEFINED[file], strict=True):
        registry.update(defined)  # another plugin may have taken these names since


class _PluginFile(str):
    """Unpickling this path runs the file, before any class in it is looked up."""

    def __reduce__(self) -> Any:
        return load_plugin, (str(self),)

    def __deepcopy__(self, _memo: Any) -> str:
        return self


def _reach_siblings(code: CodeType, folder: Path) -> None:
    """Like a script, a plugin may import the files beside it. Python has one module of a name."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    finder: Any = ModuleFinder([str(folder)], excludes=["signal_task"])
    finder.scan_code(code, finder.add_module("__main__"))
    installed = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()]
    for name, sibling in finder.modules.items():
        if sibling.__file__ and "." not in name and (spec := find_spec(name)) and spec.has_location:
            found = Path(str(spec.origin)).resolve()
            ours = found == Path(sibling.__file__).resolve()
            if not ours and not any(map(found.is_relative_to, installed)):
                raise UserError(f"it imports {name}, which already means {found}; rename one")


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


def check_same_files(settings: Mapping[str, Any], stored: Mapping[str, str]) -> None:
    """Refuses a run whose task or scheme is not loaded, or has only its name in common."""
    known = sources(settings.get("task", ""), settings.get("pos_enc", ""))
    for setting in sorted({*stored, *known}):
        then, now = stored.get(setting), known.get(setting)
        its = f"its {setting} {quoted(settings[setting])}"
        if now is None:
            raise UserError(
                f"{its} was defined in {then!r}; "
                "if you trust that file, give it with --plugin, or to signal_task.load_plugin"
            )
        if then is None:
            raise UserError(f"{its} is the built-in one, and {now!r} has taken that name")
        if Path(now) in LOADED and Path(then).is_file() and not filecmp.cmp(then, now, False):
            raise UserError(f"{its} is that of {then!r}, and not its namesake in {now!r}")
