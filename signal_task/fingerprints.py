"""A digest of the code that a user's classes run, in a file or in a notebook.

It follows the names that their methods use, to functions, classes and values. So a comment, or
another class in the same file, changes nothing. An installed library counts by its version.
"""

import dis
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from sysconfig import get_path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from signal_task.registry import own_parts

PLAIN = (str, bytes, int, float, complex, type(None), range)
READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
# Every run depends on these, and none is made again for a new version of them.
BENEATH_ALL = ("signal_task", "torch", "numpy", *sys.stdlib_module_names)


def fingerprint(settings: Mapping[str, Any]) -> str:
    """Of the parts that these settings name. It is empty if all of them are built in."""
    if not (parts := own_parts(settings)):
        return ""
    return hashlib.sha256(repr(Outline().of(parts)).encode()).hexdigest()[:16]


class Outline:
    """Turns a value into nested lists of plain values, which are the same in every process."""

    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}  # It keeps each value alive, so that no id is used again.

    def of(self, value: Any) -> Any:
        if isinstance(value, PLAIN):
            return repr(value)
        if isinstance(value, tuple):
            return [*map(self.of, value)]
        if isinstance(value, set | frozenset):
            return sorted(repr(Outline().of(each)) for each in value)
        if id(value) in self.seen:
            return getattr(value, "__qualname__", "seen")
        self.seen[id(value)] = value
        if isinstance(value, list | dict):
            return [*map(self.of, value.items() if isinstance(value, dict) else value)]
        if isinstance(value, ModuleType):
            return _library(value.__name__, getattr(value, "__file__", None)) or value.__name__
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if hasattr(value, "tolist"):  # an array or a tensor
            return repr(value.tolist())
        return [self.of(type(value)), self.of(_contents(value))]

    def _class(self, kind: type) -> Any:
        if library := _library_of(kind):
            return [library, kind.__qualname__]
        written = vars(kind).get("_written", vars(kind))
        bases = [x for x in kind.__mro__ if _library_of(x)]
        members = {
            name: value
            for name, value in sorted(vars(kind).items())
            if callable(value) or (name[:2] != "__" and name != "_written")
            # What our base classes work out for a subclass is none of its own code.
            if callable(value) or name in written or not any(hasattr(x, name) for x in bases)
        }
        return [self.of(members), self.of(kind.__bases__)]

    def _function(self, function: FunctionType) -> Any:
        home = function.__globals__
        if library := _library(home.get("__name__", ""), home.get("__file__")):
            return [library, function.__qualname__, self.of(getattr(function, "__wrapped__", None))]
        steps = list(_instructions(function.__code__))
        names = [x.argval for x in steps if x.opcode in dis.hasname]
        used = [home[x.argval] for x in steps if x.opname in READS_GLOBAL and x.argval in home]
        used += _imported(steps, home.get("__package__"))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It is still empty.
                used.append(cell.cell_contents)
        for module in used:  # The list grows, as a module may hold others.
            if isinstance(module, ModuleType) and not _library_of(module):
                found = (vars(module)[name] for name in names if name in vars(module))
                used += [x for x in found if not any(x is each for each in used)]
        code = [(x.opname, None if isinstance(x.argval, CodeType) else x.argval) for x in steps]
        return self.of((code, used, function.__defaults__, function.__kwdefaults__))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the functions inside it too."""
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)


def _imported(steps: list[dis.Instruction], package: str | None) -> Iterator[ModuleType]:
    """The modules that a function imports when it runs. The dots before a name come two steps
    before it."""
    for dots, step in zip(steps, steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                yield import_module(resolve_name("." * int(dots.argval) + step.argval, package))


def _contents(value: Any) -> Any:
    """Of any other object."""
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property | cached_property):
        return value.fget if isinstance(value, property) else value.func
    if hasattr(value, "__wrapped__"):  # a static method, or a function with a cache
        return value.__wrapped__
    if not _library_of(type(value)) and hasattr(value, "__dict__"):
        return vars(value)
    return re.sub(r"0x[0-9a-fA-F]+", "", repr(value))  # An address differs in each process.


def _library_of(thing: type | ModuleType) -> str | None:
    name = thing.__module__ if isinstance(thing, type) else thing.__name__
    return _library(name, getattr(sys.modules.get(name), "__file__", None))


def _library(module: str, file: str | None) -> str | None:
    """The name of the installed package that holds this module, or None if it is a user's own."""
    package, folders = module.partition(".")[0], Path(file or "").parts
    is_installed = "site-packages" in folders or "dist-packages" in folders
    is_pythons = not file or Path(file).is_relative_to(get_path("stdlib"))
    if package in BENEATH_ALL and (package == "signal_task" or is_installed or is_pythons):
        return package
    version = getattr(sys.modules.get(package), "__version__", "")
    return f"{package} {version}" if is_installed else None
