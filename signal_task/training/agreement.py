"""The module, its data and a checkpoint each hold settings. A conflict among them is refused."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from pytorch_lightning import Callback, Trainer

from signal_task.analysis.answerers import answerer
from signal_task.checkpoints import check_same_task
from signal_task.config import Config
from signal_task.config.from_task import TASK_OF_SETTING, same_file
from signal_task.config.settings import coerce_all, settings_in
from signal_task.errors import UserError
from signal_task.tasks.checks import check_ids_are_read
from signal_task.training.schedule import schedules

QUESTION = ("task", "vocab_size", "num_signals", "options")
# A resume takes these from the checkpoint, in its weights or in AdamW's state.
STORED = ("seed", "beta1", "beta2", "eps", "weight_decay", "embed_std", "pos_std", "query_std")


class DataAgrees(Callback):
    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        data = getattr(getattr(trainer, "datamodule", None), "config", None)
        if isinstance(data, Config):  # scores may be of other lengths and other draws
            drawn = [*settings_in(data, "task"), "seed", "batchsize", "balanced"]
            _compare(module.config, data, "data", drawn if stage == "fit" else QUESTION)
        if stage == "fit" and not (trainer.ckpt_path or module.own_model):
            check_ids_are_read(module.config, module.task)


class NoLookingAhead(Callback):
    """A model can learn to look at later tokens, so that is checked before each score."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        answerer(pl_module.model, pl_module.task).check()

    on_validation_start = on_test_start = on_predict_start = on_train_start


def check_checkpoint(module: Any, checkpoint: dict[str, Any]) -> None:
    if "config" not in checkpoint:
        return
    config, stored = module.config, Config(**coerce_all(checkpoint["config"]))
    names = [*QUESTION, *settings_in(config, "model")]
    if module.trainer.state.fn == "fit":
        names += [*settings_in(config, "task"), *STORED]
    elif config.holdout:
        names += ["holdout", "seed"]
    _compare(config, stored, "checkpoint", names)
    check_same_task(module.task, checkpoint)


def as_used(config: Config, trainer: Trainer) -> Config:
    """Gives the config with the Trainer's clipping and number of steps, where those have overruled
    it."""
    clip = trainer.gradient_clip_val
    by_norm = clip is not None and trainer.gradient_clip_algorithm != "value"
    steps = max([config.steps, *(x.steps for x in schedules(trainer) if x.steps < math.inf)])
    return replace(config, clip=cast(float, clip) if by_norm else config.clip, steps=int(steps))


def _compare(config: Config, other: Config, owner: str, names: Iterable[str]) -> None:
    if config.task == other.task and not same_file(config, other):
        raise UserError(f"the module and the {owner} were made from files that differ")
    for name in names:
        if (ours := _value(config, name)) != (theirs := _value(other, name)):
            raise UserError(f"{name} is {ours} in the module and {theirs} in the {owner}")


def _value(config: Config, name: str) -> Any:
    """A file counts by its content, so its name is left out."""
    if name == "options" and config.stored:
        return {option: value for option, value in config.options.items() if option != "table"}
    return None if name in TASK_OF_SETTING else getattr(config, name)
