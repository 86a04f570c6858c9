"""What a resumed run may change: where it works and how often it reports, not what it learns."""

import json
from dataclasses import replace
from typing import Any

from signal_task.config import SETTINGS, Config
from signal_task.config.from_task import TASK_OF_SETTING, same_file, stored_content, with_file
from signal_task.config.options import names_a_file
from signal_task.errors import UserError

DEVICE_CHOICE = ("gpus", "accelerator", "devices")
REPORTING = ("save_every", "log_every", "val_every", "heatmaps", "snapshots")
NOT_LEARNED = (*REPORTING, "max_tokens")
FREE_ON_RESUME = (*DEVICE_CHOICE, "num_nodes", "threads", *NOT_LEARNED)


def resumed_config(stored: Config, given: dict[str, Any]) -> Config:
    if stored.stored and names_a_file(given) and given.get("stored") != stored.stored:
        stored = with_moved_file(stored, given)
    given = {name: value for name, value in given.items() if name != "stored"}
    if "options" in given:  # text so far, and perhaps only some of them
        given["options"] = replace(stored, options=stored.options | given["options"]).options
    for name, value in given.items():
        extends = name == "steps" and value > stored.steps
        if value != getattr(stored, name) and name not in FREE_ON_RESUME and not extends:
            raise UserError(
                f"--{name} {value} conflicts with this run's {getattr(stored, name)}; "
                "leave it out, or start a new run"
            )
    if given.keys() & DEVICE_CHOICE:  # a new choice of device replaces the whole of the old one
        given = {name: SETTINGS[name].default for name in DEVICE_CHOICE} | given
    return replace(stored, **given)


def with_moved_file(stored: Config, given: dict[str, Any]) -> Config:
    """The run's file may have another name by now, but must hold the same."""
    names = {name: given[name] for name in TASK_OF_SETTING if given.get(name)}
    table = {k: v for k, v in given.get("options", {}).items() if k == "table"}
    if "machine" in names or table.get("table"):  # The two name the same thing.
        names, table = {"machine": None} | names, {"table": ""} | table
    moved = with_file(replace(stored, **names, options=stored.options | table, stored=""))
    found = stored_content(moved)
    if not same_file(moved, stored):
        raise UserError(f"{found['read_as'][0]} has changed since this run began; start a new run")
    place = {key: found[key] for key in ("read_as", "path") if key in found}
    return replace(moved, stored=json.dumps(stored_content(stored) | place))
