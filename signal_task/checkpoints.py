"""The one writer and the one reader of checkpoints. Neither needs Lightning."""

import io
import warnings
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from signal_task import memory
from signal_task.build import build_model
from signal_task.config import Config, coerce_all
from signal_task.config_files import naming
from signal_task.errors import UserError
from signal_task.files import write_atomically
from signal_task.nn.model import Transformer
from signal_task.runs import find_checkpoint
from signal_task.tasks import Task, make_task

FORMAT_VERSION = 1
PREFIX = "model."  # the model's attribute in the LightningModule
FOREIGN = "not a signal-task checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    config: Config
    task: Task
    model: Transformer
    step: int
    optimizer_state: dict[int, dict[str, torch.Tensor]]


def load(path: str | Path) -> Transformer:
    """The model in a checkpoint file or run folder, in eval mode on the CPU."""
    return read_checkpoint(path).model


def write_checkpoint(path: Path, config: Config, step: int, state: dict[str, Any]) -> None:
    """`state` is Lightning's. Its loop counters are left out: the step says where to go on."""
    kept = ("state_dict", "optimizer_states", "pytorch-lightning_version")
    content = {"format_version": FORMAT_VERSION, "config": asdict(config), "global_step": step}
    buffer = io.BytesIO()
    torch.save(content | {key: state[key] for key in kept}, buffer)
    write_atomically(path, buffer.getvalue())


def read_checkpoint(path: str | Path) -> Checkpoint:
    path = find_checkpoint(path)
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
        try:
            return _restore(path, content)
        except (KeyError, IndexError, TypeError, AttributeError, RuntimeError):
            raise UserError("damaged checkpoint: its parts are missing or do not match") from None


def _restore(path: Path, content: dict[str, Any]) -> Checkpoint:
    config = Config(**coerce_all(content["config"]))
    task = make_task(config)
    memory.require(memory.weight_bytes(config, task), "this model", "use a larger machine")
    model = build_model(config, task)
    model.load_state_dict({k.removeprefix(PREFIX): v for k, v in content["state_dict"].items()})
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise UserError("damaged checkpoint: some weights are not finite")
    step, moments = content["global_step"], content["optimizer_states"][0]["state"]
    if not 0 <= step <= config.steps:
        raise UserError(f"damaged checkpoint: it is at step {step} of {config.steps}")
    return Checkpoint(path, config, task, model.eval(), int(step), moments)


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
