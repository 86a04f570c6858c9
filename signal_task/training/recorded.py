"""The module's settings, and how they go into a checkpoint and come out of one."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.core.saving import load_hparams_from_tags_csv, load_hparams_from_yaml

from signal_task.checkpoints import Checkpoint, description, read_content, upgraded
from signal_task.config import SETTINGS, Config
from signal_task.config.settings import as_config
from signal_task.errors import DivergedError, UserError
from signal_task.nn.model import answering
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import is_ours, plain_name
from signal_task.registry import MODELS
from signal_task.runs.folders import find_checkpoint
from signal_task.tasks import Task
from signal_task.training.agreement import as_used, check_checkpoint


class RecordedModule(LightningModule):
    model: Any
    task: Task

    def __init__(self, config: Config, start: Checkpoint | None, given_model: bool) -> None:
        super().__init__()
        self.save_hyperparameters(asdict(config))  # plain values, which load without running code
        self._config, self.start, self.step_reached = config, start, start.step if start else 0
        self._foreign = start.own_model if start else given_model

    @property
    def config(self) -> Config:
        """It follows `hparams`, which is where Lightning's tools make their changes."""
        stored = vars(self._config)
        if stored != self.hparams:
            changed = {k: v for k, v in _settings(self.hparams).items() if stored[k] != v}
            if fixed := [k for k in changed if SETTINGS[k].metadata["group"] in ("task", "model")]:
                raise UserError(f"{fixed[0]} cannot change once the module is made")
            self._config = replace(self._config, **changed) if changed else self._config
        return self._config

    @config.setter
    def config(self, config: Config) -> None:
        self.hparams.update(asdict(config))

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

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        require_finite(self)
        config = as_used(self.config, self.trainer)
        checkpoint |= description(config, self.task, self.own_model)
        checkpoint["state_dict"] = {plain_name(k): v for k, v in checkpoint["state_dict"].items()}
        # A subclass's own save_hyperparameters() adds its arguments, which may be anything.
        given = checkpoint.get("hyper_parameters", {})
        plain = {name: value for name, value in given.items() if _is_plain(value)}
        checkpoint["hyper_parameters"] = _arguments(plain | asdict(config))
        checkpoint["config_arguments"] = [k for k, v in given.items() if isinstance(v, Config)]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= upgraded(checkpoint)
        if self._trainer:
            check_checkpoint(self, checkpoint)
        names = {plain_name(name): name for name in self.state_dict()}
        weights = checkpoint["state_dict"].items()
        checkpoint["state_dict"] = {names.get(plain_name(k), k): v for k, v in weights}
        self.step_reached = checkpoint["global_step"]

    @classmethod
    def load_from_checkpoint(
        cls, checkpoint_path: Any, map_location: Any = None, hparams_file: Any = None,
        *args: Any, **kwargs: Any,
    ) -> Self:  # fmt: skip
        """Works as Lightning's does, and adds our checks of the file. It also takes run folders and
        format 1."""
        load = super().load_from_checkpoint
        if not isinstance(checkpoint_path, str | Path):
            return load(checkpoint_path, map_location, hparams_file, *args, **kwargs)
        path = find_checkpoint(checkpoint_path).absolute()
        stored, content = read_content(path)
        if (
            content.get("own_model")
            and cls.__module__.startswith("signal_task.")
            and "model" not in kwargs
        ):
            raise UserError(f"{path} holds a model of your own; give it as model=")
        hparams = asdict(stored)
        if hparams_file:
            csv = str(hparams_file).lower().endswith(".csv")
            hparams = (load_hparams_from_tags_csv if csv else load_hparams_from_yaml)(hparams_file)
        config = as_config(kwargs.pop("config", _settings(hparams)), **_settings(kwargs))
        takers = content.get("config_arguments") or ["config"]
        options: Any = _arguments(asdict(config)) | dict.fromkeys(takers, config) | kwargs
        with path.open("rb") as file:  # a name could be taken for a URL
            return load(file, map_location, hparams_file, *args, **options)


def _settings(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A `task` or `model` argument is the setting only if it is a name."""
    known = {k: v for k, v in arguments.items() if k in SETTINGS}
    return {k: v for k, v in known.items() if k not in ("task", "model") or isinstance(v, str)}


def _arguments(values: dict[str, Any]) -> dict[str, Any]:
    """A subclass may pass a `model` of its own beside these."""
    return {k: v for k, v in values.items() if (k, v) != ("model", Config.model)}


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
        with answering(module.model):
            values.append(uncompiled(module.model).forward(probe))
    if not all(value.isfinite().all() for value in values):
        raise diverged(module)


def diverged(module: RecordedModule) -> DivergedError:
    return DivergedError(
        f"the loss is not finite at step {module.step}; try a lower --lr than "
        f"{module.lr:g}. The last good checkpoint is kept"
    )
