"""Settings that a task or a scheme declares for itself. Each takes the type of its default."""

from collections.abc import Mapping
from typing import Any

from signal_task.config.from_task import TASK_OF_SETTING
from signal_task.config.numbers import NO, YES, number
from signal_task.config.traits import load_built_in_schemes
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.registry import SCHEMES, TASKS, declared_options


class Given(dict[str, Any]):
    """Holds the settings that a user gave. Joining two of these with | also joins their options."""

    def __or__(self, other: Any) -> "Given":  # type: ignore[override]
        joined = Given({**self, **other})
        if self.get("options") and "options" in other:
            joined["options"] = {**self["options"], **other["options"]}
        if names_a_file(other) and "stored" not in other:
            joined.pop("stored", None)  # Whoever names a file again means what it holds now.
        return joined

    def __ror__(self, other: Any) -> "Given":  # type: ignore[override]
        return Given(other) | self


def names_a_file(settings: Mapping[str, Any]) -> bool:
    return any(map(settings.get, TASK_OF_SETTING)) or "table" in (settings.get("options") or {})


def is_option(name: object) -> bool:
    """Says whether any task or scheme that is loaded has an option of this name."""
    return bool(_defaults(name))


def option_values(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping) and given not in (None, ""):
        raise UserError(f"options maps names to values, such as {{depth: 3}}; not {quoted(given)}")
    return dict(given) if isinstance(given, Mapping) else {}


def completed(given: Mapping[str, Any], task: Any, scheme: Any) -> dict[str, Any]:
    """Every option of the two, checked. The default of another's is what a copied config has."""
    ours, theirs = declared_options(task), declared_options(scheme)
    if shared := sorted(ours.keys() & theirs.keys()):
        raise UserError(f"the task and the scheme both have an option {quoted(shared[0])}")
    known = ours | theirs
    for name, value in given.items():
        if name not in known and value not in _defaults(name):
            hint = (
                did_you_mean(str(name), known)
                or f"; this task and scheme have {', '.join(known) or 'none'}"
            )
            raise UserError(f"unknown option {quoted(name)}{hint}")
    return {name: typed(name, given.get(name, known[name]), known[name]) for name in sorted(known)}


def typed(name: str, value: object, default: object) -> Any:
    text = str(value).strip()
    if isinstance(value, list | dict):
        raise UserError(f"option {name} takes one value, not {quoted(value)}")
    if isinstance(default, bool):
        if text.lower() not in YES + NO:
            raise UserError(f"option {name} must be true or false, not {quoted(value)}")
        return text.lower() in YES
    if isinstance(default, str) or value == default:
        return str(value) if isinstance(default, str) else default
    return number(f"option {name}", text, type(default), -(10**18), 10**18)


def _defaults(name: object) -> list[Any]:
    if not any(name in declared_options(task) for task in TASKS.values()):
        load_built_in_schemes()
    every = map(declared_options, [*TASKS.values(), *SCHEMES.values()])
    return [options[name] for options in every if name in options]
