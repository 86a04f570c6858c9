"""The one writer and the one reader of checkpoints. Neither needs Lightning."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from signal_task import memory, plugins
from signal_task.build import build_model
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError, naming
from signal_task.nn.model import Transformer
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import plain_name
from signal_task.registry import sources
from signal_task.runs.folders import find_checkpoint
from signal_task.runs.migrations import (
    FORMAT_VERSION,
    checkpoint_config,
    for_lightning,
)
from signal_task.system.files import write_atomically
from signal_task.tasks import Task, WindowTask, make_task

PREFIX = "model."  # the model's attribute in the LightningModule
FOREIGN = "not a signal-task checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    config: Config
    task: Task
    model: Any  # our transformer, a named model, or a module of the user's own
    step: int
    optimizer_state: dict[int, dict[str, torch.Tensor]]  # empty if only weights were saved
    own_model: bool = False


def load(path: str | Path) -> Transformer:
    """The model in a checkpoint file or run folder, in eval mode on the CPU."""
    return read_checkpoint(path).model


def description(config: Config, task: Task, own_model: bool) -> dict[str, Any]:
    """What we add to Lightning's checkpoint, so that it describes its run."""
    return {
        "format_version": FORMAT_VERSION,
        "config": asdict(config),
        "origins": dict(config.origins),
        "task_file": json.dumps(config.file),
        "begun_in": config.begun_in,
        "plugins": sources(vars(config)),
        "own_model": own_model,
        "witnesses": _labelled_examples(config, task),
        "rule": _rule_text(task),
    }


def write_checkpoint(path: Path, content: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_atomically(path, buffer.getvalue())


def read_content(path: Path) -> tuple[Config, dict[str, Any]]:
    """The settings of a file that is sound and ours, and all that it holds."""
    with naming(path):
        content = _unpack(path)
        version = content.get("format_version") if isinstance(content, dict) else None
        if not isinstance(version, int) or version < 1:
            raise UserError(f"{FOREIGN}: it has no format version")
        if version > FORMAT_VERSION:
            raise UserError(
                f"checkpoint format {version} is newer than this release reads "
                f"({FORMAT_VERSION}); upgrade signal-task"
            )
        with _as_damage():
            if "plugins" in content:
                plugins.check_same_files(content["config"], content["plugins"])
            return checkpoint_config(content), content


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    with _as_damage():
        return for_lightning(content)


def read_checkpoint(path: str | Path, model: nn.Module | None = None) -> Checkpoint:
    """`model` takes the weights, if the run trained a model of the user's own."""
    path = find_checkpoint(path)
    config, content = read_content(path)
    with naming(path):
        if (own := bool(content.get("own_model"))) and model is None:
            raise UserError("it holds a model of your own; in Python, give that as model=")
        task = make_task(config)  # users' code runs here and in build_model: its errors are theirs
        check_same_task(task, content)
        memory.require(memory.weight_bytes(config, task), "this model", "use a larger machine")
        filled: Any = build_model(config, task).float() if model is None else model
        with _as_damage():
            uncompiled(filled).load_state_dict({
                plain_name(key).removeprefix(PREFIX): value
                for key, value in content["state_dict"].items()
                if key.startswith(PREFIX)  # a subclass of the module may keep more
            })  # fmt: skip
            step = int(content["global_step"])
            moments = (upgraded(content).get("optimizer_states") or [{"state": {}}])[0]["state"]
        if step < 0 or not all(weight.isfinite().all() for weight in filled.parameters()):
            raise UserError("damaged checkpoint: its step or some of its weights are impossible")
    return Checkpoint(path, config, task, filled.eval(), step, moments, own)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
        raise UserError("damaged checkpoint: its parts are missing or do not match") from None


def _rule_text(task: Task) -> str | None:
    """The whole table of a rule, as JSON."""
    rule = task.rule_as_data() if isinstance(task, WindowTask) else None
    return json.dumps(rule) if rule else None


def _labelled_examples(config: Config, task: Task) -> dict[str, Any] | None:
    """Some inputs of a user's task, and their labels, by which to know it again."""
    if getattr(task, "name", None) != config.task or "task" not in sources(vars(config)):
        return None
    rng, size = stream(0, "example"), max(1, 2000 // task.answer_kind.usual_positions)
    drawn = [
        task.source.draw(rng, size, task.max_len, x) for x in (task.sample, task.sample_balanced)
    ]
    found = [(tokens, task.answer_kind.labels(tokens)) for tokens in drawn]
    if any((task.answer_kind.labels(tokens) != labels).any() for tokens, labels in found):
        return None  # its labels are random
    return {
        "symbols": list(task.symbols),
        "labelled": [[x.tolist() for x in pair] for pair in found],
    }


def check_same_task(task: Task, content: dict[str, Any]) -> None:
    if content.get("rule") not in (None, _rule_text(task)):
        raise UserError(f"the {task.name} task that it was trained on had another table")
    stored = content.get("witnesses")
    if stored and (
        stored["symbols"] != list(task.symbols)
        or any(
            task.answer_kind.labels(np.array(tokens)).tolist() != labels
            for tokens, labels in stored["labelled"]
        )
    ):
        raise UserError(f"the {task.name} task that it was trained on had other symbols or labels")


def _unpack(path: Path) -> Any:
    """Torch is given an open file, never a name that it could take for a URL."""
    with path.open("rb") as file:
        start = file.read(4)
        if not start:
            raise UserError("the checkpoint file is empty")
        is_zip = zipfile.is_zipfile(file)
        if not is_zip and b"PK\3\4".startswith(start):
            raise UserError("truncated checkpoint: the end of the file is missing or damaged")
        if not is_zip:
            raise UserError(FOREIGN)
        _verify(file)
        file.seek(0)
        try:
            with warnings.catch_warnings(action="ignore"):  # about files that are not ours
                return torch.load(file, map_location="cpu", weights_only=True)
        except Exception:  # the unpickler raises whatever the bytes lead it to
            raise UserError(f"{FOREIGN}, or damaged: it is not plain tensors and values") from None


def _verify(file: io.BufferedReader) -> None:
    """Torch ignores the archive's checksums, and would load a flipped bit as a weight."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            # Torch skips a member flagged as a folder and leaves its tensor unfilled.
            flagged = any(member.external_attr & 0x10 and member.file_size for member in members)
            fits = size < memory.free_bytes()
            intact = not flagged and not (fits and archive.testzip())
    except Exception:  # a damaged header can raise nearly anything
        intact = False
    if not intact:
        raise UserError("damaged checkpoint: a checksum does not match")
    memory.require(size, "unpacking it", "it may be damaged")
