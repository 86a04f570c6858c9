"""Users' files of tasks and schemes. Only a user names one: a checkpoint can merely ask for it."""

import filecmp
import hashlib
import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from signal_task.errors import UserError, naming, quoted
from signal_task.registry import BY_SETTING, own_parts, sources
from signal_task.system.files import user_path

PLUGIN_PREFIX = "signal_task_plugin_"  # of the module that a plugin's file becomes


@dataclass(frozen=True)
class Plugin:
    digests: tuple[str, ...]  # of its code, and then of each file beside it that it imports
    defined: dict[str, dict[str, Any]]  # its classes, by the setting that names them


LOADED: dict[Path, Plugin] = {}


def load_plugin(path: str | Path) -> None:
    """Runs a Python file, so that its tasks and schemes are known. Again only if it has changed."""
    file = user_path(path).resolve()
    try:
        code = file.read_bytes()
    except OSError as error:
        raise UserError(f"plugin {path}: {error.strerror}") from None
    if file.suffix.lower() != ".py":
        raise UserError(f"plugin {path} must be a Python file, ending in .py")
    with naming(f"plugin {path}"):
        compiled = _compiled(code, file)
        siblings = _reach_siblings(compiled, file.parent)
    digests = (_digest(code), *(_digest(x.read_bytes()) for x in siblings.values()))
    if file not in LOADED or LOADED[file].digests != digests:
        for name in siblings if file in LOADED else ():
            sys.modules.pop(name, None)
        LOADED[file] = Plugin(digests, _run(compiled, file, digests))
    for setting, defined in LOADED[file].defined.items():
        BY_SETTING[setting].update(defined)  # another plugin may have taken these names since


def _compiled(code: bytes, file: Path) -> CodeType:
    try:
        return compile(code, file, "exec")
    except (SyntaxError, ValueError) as error:
        raise UserError(f"it is not Python in UTF-8: {error}") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _run(code: CodeType, file: Path, digests: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    name = PLUGIN_PREFIX + _digest(f"{file}{digests}".encode(errors="replace"))
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(__file__=str(file), __plugin__=_PluginFile(file))
    before = {setting: dict(known) for setting, known in BY_SETTING.items()}
    exec(code, vars(module))
    return {x: dict(known.items() - before[x].items()) for x, known in BY_SETTING.items()}


class _PluginFile(str):
    """Unpickling this path runs the file, before any class in it is looked up."""

    def __reduce__(self) -> Any:
        return load_plugin, (str(self),)

    def __deepcopy__(self, _memo: Any) -> str:
        return self


def _reach_siblings(code: CodeType, folder: Path) -> dict[str, Path]:
    """Like a script, a plugin may import the files beside it. Gives those, by module."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    finder: Any = ModuleFinder([str(folder)], excludes=["signal_task"])
    finder.scan_code(code, finder.add_module("__main__"))
    siblings = {name: Path(x.__file__) for name, x in sorted(finder.modules.items()) if x.__file__}
    installed = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()]
    for name, sibling in siblings.items():  # Python has one module of a name.
        if "." not in name and (spec := find_spec(name)) and spec.has_location:
            found = Path(str(spec.origin)).resolve()
            if found != sibling.resolve() and not any(map(found.is_relative_to, installed)):
                raise UserError(f"it imports {name}, which already means {found}; rename one")
    return siblings


def digests(settings: Mapping[str, Any]) -> frozenset[str]:
    """Of the plugins that define these settings' parts, and of the files that those import."""
    parts = own_parts(settings)
    return frozenset(
        digest
        for plugin in LOADED.values()
        if any(x in parts for defined in plugin.defined.values() for x in defined.values())
        for digest in plugin.digests
    )


def check_same_files(settings: Mapping[str, Any], stored: Mapping[str, str]) -> None:
    """Refuses a run whose task or scheme is not loaded, or has only its name in common."""
    known = sources(settings)
    for setting in sorted({*stored, *known}):
        then, now = stored.get(setting), known.get(setting)
        its = (
            f"its {setting} {quoted(settings[setting])}"
            if setting in settings
            else f"its {setting}"
        )
        if now is None:
            raise UserError(
                f"{its} was defined in {then!r}; "
                "if you trust that file, give it with --plugin, or to signal_task.load_plugin"
            )
        if then is None:
            raise UserError(f"{its} is the built-in one, and {now!r} has taken that name")
        if Path(now) in LOADED and Path(then).is_file() and not filecmp.cmp(then, now, False):
            raise UserError(f"{its} is that of {then!r}, and not its namesake in {now!r}")
