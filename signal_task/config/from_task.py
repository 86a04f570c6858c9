"""What the chosen task adds to the settings: defaults of its own, and what it read from a file."""

import json
from dataclasses import fields
from typing import Any

from signal_task.errors import UserError
from signal_task.registry import TASKS, declared_options

MAX_STORED = 80_000  # characters, so that a run's config.yaml stays within the limit for such files
# A task needs no more than these settings to say which defaults it would like.
DEFINING = ("task", "data", "stored", "vocab_size", "seed")


class WithTaskDefaults(type):
    """The metaclass of `Config`. Only here is it still known which settings were left out."""

    def __call__(cls: Any, *in_order: Any, **named: Any) -> Any:
        names = [setting.name for setting in fields(cls)]
        given = dict(zip(names, in_order, strict=False)) | named
        task = TASKS.get(_task_name(given))
        if len(given) == len(names) or not (task and task.overrides("default_settings")):
            return super().__call__(*in_order, **named)
        options = given.get("options") or {}
        own = {name: options[name] for name in declared_options(task) if name in options}
        draft = super().__call__(**{k: given[k] for k in DEFINING if k in given}, options=own)
        defaults = task(draft).default_settings()
        options = _scheme_options(defaults, given) | dict(options)
        return super().__call__(**defaults | given | {"stored": draft.stored, "options": options})


def _task_name(given: dict[str, Any]) -> str:
    task = given.get("task", "signal")
    name = str(getattr(task, "name", task)).strip()
    return "data" if name == "signal" and given.get("data") else name


def _scheme_options(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The task's choice of options holds only for its own choice of scheme."""
    same_scheme = given.get("pos_enc", defaults.get("pos_enc")) == defaults.get("pos_enc")
    return defaults.get("options", {}) if same_scheme else {}


def stored_text(config: Any, task: Any) -> str:
    """The file is read once. It is read again only if another file or other options are named."""
    if not task.overrides("read_file"):
        return ""
    read_as = [config.data, *(config.options[name] for name in declared_options(task))]
    if stored_content(config).get("read_as") == read_as:
        return str(config.stored)
    text = json.dumps({"read_as": read_as, **task.read_file(config)}, separators=(",", ":"))
    if len(text) > MAX_STORED:
        raise UserError(
            f"a run stores its file's symbols or table in at most {MAX_STORED:,} characters, "
            f"and these take {len(text):,}"
        )
    return text


def stored_content(config: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(config.stored or "{}"))
    except (ValueError, TypeError):
        raise UserError("stored is what a run has kept of its file, and has been damaged") from None


def same_file(one: Any, other: Any) -> bool:
    """Whether two configs hold one file's content, wherever that file stood."""
    return stored_content(one).get("content") == stored_content(other).get("content")
