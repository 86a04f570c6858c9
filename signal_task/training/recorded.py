"""The module's settings: how they go into a checkpoint, come out of one, and must agree with those
of the data and of a checkpoint that is resumed."""

import inspect
import io
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.core.saving import load_hparams_from_tags_csv, load_hparams_from_yaml
from torch import nn

from signal_task.analysis.causality import check_no_peeking
from signal_task.analysis.parts import check_own_parts
from signal_task.checkpoints import Checkpoint, check_same_task, description, read_content, upgraded
from signal_task.config.resolve import Config, as_config, layer_of
from signal_task.config.settings import AIDS, SETTINGS, TASK_OF_SETTING, group_of, names_in
from signal_task.config.task_files import same_content
from signal_task.config.values import coerce_all
from signal_task.errors import DivergedError, UserError
from signal_task.nn.model import eval_mode
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import has_our_forward, is_ours, plain_name
from signal_task.registry import MODELS, built_in, own_parts
from signal_task.runs.folders import find_checkpoint
from signal_task.runs.migrations import checkpoint_config
from signal_task.tasks import Task
from signal_task.tasks.checks import check_ids_are_read
from signal_task.training.schedule import planned_steps

QUESTION = ("task", "vocab_size", "num_signals", "options")
# A resume takes these from the checkpoint, in its weights or in AdamW's state.
STORED = ("seed", "beta1", "beta2", "eps", "weight_decay", "embed_std", "pos_std", "query_std")


class RecordedModule(LightningModule):
    model: nn.Module
    task: Task

    def __init__(self, config: Config, start: Checkpoint | None, given_model: bool) -> None:
        super().__init__()
        self.save_hyperparameters(config.in_use())  # plain values, which load without running code
        self._config, self.start, self.step_reached = config, start, start.step if start else 0
        self._foreign = start.own_model if start else given_model
        self._planned = 0  # the steps that an earlier `fit` was to take

    @property
    def config(self) -> Config:
        """It follows `hparams`, which is where Lightning's tools make their changes."""
        known = vars(self._config)
        if changed := {
            k: v for k, v in _settings(self.hparams).items() if known[k] != v and k != "options"
        }:
            if fixed := [k for k in changed if group_of(k) in ("task", "model")]:
                raise UserError(f"{fixed[0]} cannot change once the module is made")
            self._config = self._config.changed("hparams", **coerce_all(changed))
        return self._config

    @config.setter
    def config(self, config: Config) -> None:
        self.hparams.update(config.in_use())

    @property
    def lr(self) -> float:
        return self.config.lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self.hparams["lr"] = float(lr)

    @property
    def step(self) -> int:
        """Updates made since the run began."""
        return self.global_step if self._trainer and self._trainer.training else self.step_reached

    @property
    def own_model(self) -> bool:
        """Whether the settings cannot rebuild it."""
        named = type(uncompiled(self.model)) is MODELS.get(self._config.model)
        return self._foreign or not (named or is_ours(self.model))

    @property
    def passes_on_more(self) -> bool:
        """Whether `forward` takes more than the tokens. That of a subclass may not."""
        return _takes_any_argument(type(self).forward)

    def follow_plan(self, steps: int) -> None:
        """If a `fit` extends an earlier one, the curriculum and the aids keep their pace."""
        if self.step and 0 < self._planned < steps:
            self.config = self._config = self.config.with_ramps_over(self._planned)
        self._planned = steps

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        require_finite(self)
        config, clip = self.config, self.trainer.gradient_clip_val
        if clip is not None and self.trainer.gradient_clip_algorithm != "value":
            config = config.changed("the Trainer", clip=clip)
        config = config.changed("the Trainer", steps=planned_steps(self.trainer, config))
        checkpoint |= description(config, self.task, self.own_model)
        checkpoint["state_dict"] = {plain_name(k): v for k, v in checkpoint["state_dict"].items()}
        # A subclass's own save_hyperparameters() adds its arguments, which may be anything.
        given = checkpoint.get("hyper_parameters", {})
        plain = {name: value for name, value in given.items() if _is_plain(value)}
        checkpoint["hyper_parameters"] = plain | config.in_use()
        checkpoint["config_arguments"] = [k for k, v in given.items() if isinstance(v, Config)]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= upgraded(checkpoint)
        if self._trainer and "config" in checkpoint:
            names = [
                *QUESTION,
                *names_in("model"),
                *(["holdout", "seed"] * bool(self.config.holdout)),
            ]
            names += [*names_in("task"), *STORED] if self.trainer.state.fn == "fit" else []
            stored = checkpoint_config(checkpoint)
            _compare(self.config, stored, "checkpoint", names)
            self._planned = stored.ramp_steps or stored.steps
            check_same_task(self.task, checkpoint)
        own = {plain_name(name): name for name in self.state_dict()}
        weights = checkpoint["state_dict"].items()
        checkpoint["state_dict"] = {own.get(plain_name(k), k): v for k, v in weights}
        self.step_reached = checkpoint["global_step"]

    @classmethod
    def load_from_checkpoint(
        cls, checkpoint_path: Any, map_location: Any = None, hparams_file: Any = None,
        *args: Any, **kwargs: Any,
    ) -> Self:  # fmt: skip
        """Works as Lightning's does, and adds our checks. It also takes a run's folder."""
        if isinstance(checkpoint_path, str | Path):
            config, content = read_content(find_checkpoint(checkpoint_path))
        else:
            content = torch.load(checkpoint_path, map_location="cpu", weights_only=True)
            config = checkpoint_config(content)
        if content.get("own_model") and built_in(cls) and "model" not in kwargs:
            raise UserError(f"{checkpoint_path} holds a model of your own; give it as model=")
        saved = upgraded(content).get("hyper_parameters", {})
        if hparams_file:
            csv = str(hparams_file).lower().endswith(".csv")
            saved = (load_hparams_from_tags_csv if csv else load_hparams_from_yaml)(hparams_file)
        changes = _settings(saved) if hparams_file else {}
        config = as_config(kwargs.pop("config", config), **changes | _settings(kwargs))
        # The config holds the settings. A subclass gets by name only those that it names.
        named = inspect.signature(cls.__init__).parameters.keys() - {"task", "model"}
        others = {k: v for k, v in (saved | kwargs).items() if k not in _settings(saved | kwargs)}
        arguments = {k: v for k, v in config.in_use().items() if k in named} | others
        arguments |= dict.fromkeys(content.get("config_arguments") or ["config"], config)
        torch.save(content | {"hyper_parameters": {}}, file := io.BytesIO())
        file.seek(0)
        return super().load_from_checkpoint(file, map_location, None, *args, **arguments)


class ChecksBeforeUse(Callback):
    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        data = getattr(getattr(trainer, "datamodule", None), "config", None)
        if isinstance(data, Config):  # Scores may be of other lengths and other draws.
            drawn = [*names_in("task"), "seed", "batchsize", "balanced"]
            _compare(module.config, data, "data", drawn if stage == "fit" else QUESTION)
        if stage == "fit":
            _check_aids(module)
        if stage == "fit" and not (trainer.ckpt_path or module.own_model or module.step):
            check_ids_are_read(module.config, module.task)
            if own_parts(vars(module.config)):
                check_own_parts(module.config, module.task, trainer.strategy.root_device)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """A model can learn to look at later tokens, so that is checked before each score."""
        check_no_peeking(module.model, module.task)

    on_validation_start = on_test_start = on_predict_start = on_train_start  # type: ignore[assignment]


@cache
def _takes_any_argument(function: Any) -> bool:
    kinds = {x.kind for x in inspect.signature(function).parameters.values()}
    return kinds >= {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}


def _check_aids(module: RecordedModule) -> None:
    """What a task's recipe brought is left out if the model is not ours, and so cannot have it."""
    config, model = module.config, module.model
    asked = config.in_use() if is_ours(model) else layer_of(config).values
    for aid in filter(asked.get, AIDS):
        if not has_our_forward(model):
            raise UserError(f"{aid} needs our model, whose attention it changes")
        if not module.passes_on_more:
            raise UserError(
                f"{aid} needs forward to pass on all its arguments: (tokens, *ids, **more)"
            )


def _compare(config: Config, other: Config, owner: str, names: Iterable[str]) -> None:
    """A file counts by its content, and not by its name."""
    if config.task == other.task and not same_content(config.file, other.file):
        raise UserError(f"the module and the {owner} were made from files that differ")
    ours, theirs = (
        x.in_use() | {"options": {k: v for k, v in x.options.items() if k != "table"}}
        for x in (config, other)
    )
    for name in (name for name in names if name not in TASK_OF_SETTING):
        if (one := ours.get(name)) != (two := theirs.get(name)):
            raise UserError(f"{name} is {one} in the module and {two} in the {owner}")


def _settings(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A `task` or `model` argument is the setting only if it is a name."""
    known = {k: v for k, v in arguments.items() if k in SETTINGS}
    return {k: v for k, v in known.items() if k not in ("task", "model") or isinstance(v, str)}


def _is_plain(value: Any) -> bool:
    """Whether it loads without running code."""
    if type(value) in (list, tuple, set, dict):
        return all(map(_is_plain, value.items() if type(value) is dict else value))
    return value is None or type(value) in (bool, int, float, str, bytes, torch.Tensor)


@torch.no_grad()
def require_finite(module: RecordedModule) -> None:
    values, task = list(module.parameters()), module.task
    if not module.own_model:  # weights can be finite and yet so large that the output is not
        probe = torch.tensor(task.source.some_rows(), device=module.device)
        with eval_mode(module.model):
            model = uncompiled(module.model)
            values.append(model.forward(probe) if is_ours(model) else model(probe))
    if not all(value.isfinite().all() for value in values):
        raise diverged(module)


def diverged(module: RecordedModule) -> DivergedError:
    return DivergedError(
        f"the loss is not finite at step {module.step}; try a lower --lr than "
        f"{module.lr:g}. The last good checkpoint is kept"
    )
