"""What the chosen task adds to the settings: defaults of its own, and what it keeps of a file."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from signal_task.config.traits import traits_of
from signal_task.errors import UserError, naming
from signal_task.registry import TASKS, declared_options

MAX_STORED = 80_000  # characters, so that a run's config.yaml stays within the limit for such files
# Each of these settings makes a task of its own.
TASK_OF_SETTING = {"data": "data", "machine": "machine", "regex": "machine"}
# A task needs no more than these settings to say which defaults it would like.
DEFINING = ("task", "model", "stored", "vocab_size", "seed", *TASK_OF_SETTING)


@dataclass(frozen=True)
class TaskFile:
    read_as: list[Any]  # its name, and then any setting that changes how it is read
    read: Callable[[], dict[str, Any]]  # It gives what a run stores, with the key `content`.
    is_there: bool  # whether it can be read now


class WithTaskDefaults(type):
    """The metaclass of `Config`. Only here is it still known which settings were left out."""

    def __call__(cls: Any, *in_order: Any, **named: Any) -> Any:
        names = [setting.name for setting in fields(cls)]
        given = dict(zip(names, in_order, strict=False)) | named
        task = TASKS.get(_task_name(given))
        if len(given) == len(names) or not task:
            return super().__call__(*in_order, **named)
        options = given.get("options") or {}
        own = {name: options[name] for name in declared_options(task) if name in options}
        draft = super().__call__(**{k: given[k] for k in DEFINING if k in given}, options=own)
        config = super().__call__(**_giving_way(task._recipe(draft), given))
        if task._file(config) and not config.stored:  # Its recipe may yet depend on that file.
            unset = {name: value for name, value in asdict(config).items() if name not in given}
            unset["options"] = {k: v for k, v in config.options.items() if k not in options}
            return replace(config, stored=json.dumps({"unset": unset}))
        return config


def _task_name(given: dict[str, Any]) -> str:
    task = given.get("task", "signal")
    name = str(getattr(task, "name", task)).strip()
    implied = [task for setting, task in TASK_OF_SETTING.items() if given.get(setting)]
    return implied[0] if name == "signal" and implied else name


def _giving_way(recipe: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Joins the two. Where a part of the recipe does not fit what was given, the recipe yields."""
    from signal_task.config.settings import (  # It needs this module first.
        SETTINGS,
        coerce,
        unused_by,
    )

    unused = unused_by(coerce("model", given.get("model", SETTINGS["model"].default)))
    joined = {name: value for name, value in recipe.items() if name not in unused} | given

    def value(name: str) -> Any:
        return coerce(name, joined.get(name, SETTINGS[name].default))

    same_scheme = value("pos_enc") == recipe.get("pos_enc", value("pos_enc"))
    options = recipe.get("options", {}) if same_scheme else {}
    if not same_scheme and "position_base" not in given:
        joined.pop("position_base", None)
    joined["options"] = options | coerce("options", given.get("options"))
    if "heads" in recipe and "heads" not in given and (most := value("heads")):
        unit = 2 if traits_of(value("pos_enc")).needs_pairs else 1
        fitting = [n for n in range(1, most + 1) if value("hidden") % (unit * n) == 0]
        joined["heads"] = max(fitting, default=1)
    heads = value("heads") or 1
    if "hidden" in recipe and "hidden" not in given and value("hidden") % heads:
        joined["hidden"] = value("hidden") + -value("hidden") % (2 * heads)
    if "stagger" not in given and value("stagger") * (heads - 1) >= 1:
        joined["stagger"] = 0.5 / heads
    return joined


def with_file(config: Any, again: bool = False) -> Any:
    """The config with what a run stores of its task's file. The file is read if this config holds
    nothing of it yet. With `again` it is read whenever it is there, as for a new run."""
    file = TASKS[config.task]._file(config) if config.task in TASKS else None
    stored = stored_content(config)
    if not file:
        return config
    if stored.get("read_as") == file.read_as and not (again and file.is_there):
        return config
    with naming(file.read_as[0]):
        text = json.dumps({"read_as": file.read_as, **file.read()}, separators=(",", ":"))
        if len(text) > MAX_STORED:
            raise UserError(
                f"a run stores its file's symbols or table in at most {MAX_STORED:,} characters, "
                f"and these take {len(text):,}"
            )
    unset = stored.get("unset", {})
    options = _without(config.options, unset.get("options", {}))
    return type(config)(**_without(asdict(config), unset) | {"options": options, "stored": text})


def _without(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if (name, value) not in defaults.items()}


def stored_content(config: Any) -> dict[str, Any]:
    try:
        return stored_from_format_2(dict(json.loads(config.stored or "{}")))
    except (ValueError, TypeError, LookupError):
        raise UserError("stored is what a run has kept of its file, and has been damaged") from None


def stored_from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 2 has a data file's lines among its content, and takes none of them for a long one."""
    content = stored.get("content", {})
    if "alphabet" in content and stored["read_as"][0] is None:  # A table's name stands second.
        return stored | {"read_as": stored["read_as"][1:]}
    if "examples" not in content:
        return stored
    lines = content.pop("examples")
    first, words = next(iter(lines)), stored["read_as"][1]
    sizes = {"length": len(first.split() if words else first), "answer": content["longest_answer"]}
    return stored | {"lines": lines, "usual": sizes | {"line": MAX_STORED}}


def same_file(one: Any, other: Any) -> bool:
    """Whether two configs hold one file's content, wherever that file stood."""
    return same_content(*(stored_content(config).get("content", {}) for config in (one, other)))


def same_content(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A run in format 2 has stored fewer facts about its file, and all of those must agree."""
    return one.items() <= other.items() or other.items() <= one.items()


def shareable(config: Any) -> dict[str, Any]:
    """The settings, without any line of a data file or the folder that it is in."""
    stored = {k: v for k, v in stored_content(config).items() if k in ("read_as", "content")}
    return asdict(config) | {"stored": json.dumps(stored) if stored else ""}
