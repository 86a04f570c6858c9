"""What a resumed run may change: where it works and how often it reports, not what it learns."""

from typing import Any

from signal_task.config.resolve import Config, Layer, resolve
from signal_task.config.settings import TASK_OF_SETTING, Settings
from signal_task.config.task_files import file_for, same_content
from signal_task.errors import UserError

DEVICE_CHOICE = ("gpus", "accelerator", "devices")
REPORTING = ("save_every", "log_every", "val_every", "heatmaps", "snapshots")
NOT_LEARNED = (*REPORTING, "max_tokens")
APART = ("options", "savepath")  # A run goes on where it is, wherever it was made.
FREE_ON_RESUME = (*DEVICE_CHOICE, "num_nodes", "threads", "deterministic", *NOT_LEARNED)


def resumed_config(stored: Config, *layers: Layer) -> Config:
    given = {name: value for layer in layers for name, value in layer.values.items()}
    options = {k: v for layer in layers for k, v in layer.values.get("options", {}).items()}
    kept = next((layer.file for layer in reversed(layers) if layer.file), None)
    if stored.file and kept != stored.file:
        stored = with_moved_file(stored, given | {"options": options})
    if given.keys() & DEVICE_CHOICE:  # A new choice of device replaces the whole of the old one.
        stored = stored.changed("resuming", **{x: getattr(Settings, x) for x in DEVICE_CHOICE})
    # An earlier release may have stored a setting that nothing reads, and it may be given again.
    new = {k: v for k, v in given.items() if v != getattr(stored, k) and k not in APART}
    if not new and not options:
        return stored
    run = Layer("the stored run", stored.in_use(), stored.file, optional=True)
    wanted = resolve(run, Layer("resuming", new | {"options": options}))
    for name, value in (new | {"options": wanted.options}).items():
        extends = name == "steps" and value > stored.steps
        if value != getattr(stored, name) and name not in FREE_ON_RESUME and not extends:
            raise UserError(
                f"--{name} {value} conflicts with this run's {getattr(stored, name)}; "
                "leave it out, or start a new run"
            )
    if "steps" in new:
        stored = stored.with_ramps_over(stored.steps)
    return stored.changed("resuming", **new)


def with_moved_file(stored: Config, given: dict[str, Any]) -> Config:
    """The run's file may have another name by now, but must hold the same."""
    names = {name: given[name] for name in TASK_OF_SETTING if given.get(name)}
    table = {k: v for k, v in given.get("options", {}).items() if k == "table" and v}
    if not (names or table):
        return stored
    if "machine" in names or table:  # The two name the same thing.
        names, table = {"machine": None} | names, {"table": ""} | table
    moved = stored.changed("resuming", **names, options=stored.options | table)
    found = file_for(moved, {}, reread=True)
    if not same_content(found, stored.file):
        raise UserError(f"{found['read_as'][0]} has changed since this run began; start a new run")
    place = {key: found[key] for key in ("read_as", "path") if key in found}
    return moved.changed("resuming", file={**stored.file, **place})
