"""What a resumed run may change: where it works and how often it reports, not what it learns."""

from dataclasses import replace
from typing import Any

from signal_task.config import SETTINGS, Config
from signal_task.errors import UserError

DEVICE_CHOICE = ("gpus", "accelerator", "devices")
REPORTING = ("save_every", "log_every", "val_every", "heatmaps", "snapshots")
FREE_ON_RESUME = (*DEVICE_CHOICE, "num_nodes", "threads", *REPORTING)


def resumed_config(stored: Config, given: dict[str, Any]) -> Config:
    if "options" in given:  # text so far, and perhaps only some of them
        given = given | {
            "options": replace(stored, options=stored.options | given["options"]).options
        }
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
