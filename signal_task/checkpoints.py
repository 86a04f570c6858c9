"""The one writer and the one reader of checkpoints. Neither needs Lightning."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from signal_task import memory, plugins
from signal_task.build import build_model
from signal_task.config import Config
from signal_task.config.files import naming
from signal_task.config.settings import coerce_all
from signal_task.errors import UserError, quoted
from signal_task.nn.model import Transformer
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import plain_name
from signal_task.runs.folders import find_checkpoint
from signal_task.runs.migrations import from_format_1
from signal_task.system.files import write_atomically
from signal_task.tasks import Task, make_task

FORMAT_VERSION = 2
PREFIX = "model."  # the model's attribute in the LightningModule
FOREIGN = "not a signal-task checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    config: Config
    task: Task
    model: Transformer
    step: int
    optimizer_state: dict[int, dict[str, torch.Tensor]]  # empty if only weights were saved
    own_model: bool = False


def load(path: str | Path) -> Transformer:
    """The model in a checkpoint file or run folder, in eval mode on the CPU."""
    return read_checkpoint(path).model


def description(config: Config, own_model: bool) -> dict[str, Any]:
    """What we add to Lightning's checkpoint, so that it describes its run."""
    return {
        "format_version": FORMAT_VERSION,
        "config": asdict(config),
        "plugins": plugins.sources(config.task, config.pos_enc),
        "own_model": own_model,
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
            _require_plugins(content)
            return Config(**coerce_all(content["config"])), content


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    if content.get("format_version") != 1:
        return content
    with _as_damage():
        return from_format_1(content, Config(**coerce_all(content["config"])))


def read_checkpoint(path: str | Path, model: nn.Module | None = None) -> Checkpoint:
    """`model` takes the weights, if the run trained a model of the user's own."""
    path = find_checkpoint(path)
    config, content = read_content(path)
    with naming(path):
        if (own := bool(content.get("own_model"))) and model is None:
            raise UserError("it holds a model of your own; in Python, give that as model=")
        task = make_task(config)  # users' code runs here and in build_model: its errors are theirs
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


def _require_plugins(content: dict[str, Any]) -> None:
    stored = content["config"]
    known = plugins.sources(stored.get("task"), stored.get("pos_enc"))
    for setting, file in content.get("plugins", {}).items():
        if setting not in known:
            raise UserError(
                f"its {setting} {quoted(stored[setting])} was defined in {file!r}; "
                "if you trust that file, give it with --plugin, or to signal_task.load_plugin"
            )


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
