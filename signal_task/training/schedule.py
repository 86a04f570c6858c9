"""What happens at which step. All of it is a function of the step, so resuming needs no state."""

import math
from functools import partial
from typing import Any

from pytorch_lightning import Callback, Trainer
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LambdaLR

from signal_task.config import Config
from signal_task.errors import UserError


def rate_share(config: Config, steps: float, step: int) -> float:
    """Of the peak rate, for the update after `step` others: a linear rise, a plateau, a fall.
    It stretches over a Trainer's `steps`, and never falls if their end is not known."""
    span = config.steps if steps == math.inf else max(config.steps, steps)
    rising = (step + 1) / max(1, config.warmup * span)
    falling = 1 if steps == math.inf else (span - step) / max(1, config.decay * span)
    return max(0, min(1, rising, falling))


def adamw(
    config: Config, weights: list[Any], rate: Any, may_fuse: bool = True, capturable: bool = False
) -> AdamW:
    return AdamW(
        weights, rate, (config.beta1, config.beta2), config.eps, config.weight_decay,
        fused=may_fuse and all(weight.is_floating_point() for weight in weights),
        capturable=capturable,
    )  # fmt: skip


class Schedule(LambdaLR):
    def __init__(self, optimizer: Optimizer, config: Config, steps: float) -> None:
        super().__init__(optimizer, partial(rate_share, config, steps))
        self.steps = steps

    def follow(self, config: Config, steps: float, step: int) -> None:
        self.lr_lambdas[0], self.last_epoch = partial(rate_share, config, steps), step
        self.base_lrs[0], self.steps = config.lr, steps
        self.optimizer.param_groups[0]["lr"] = config.lr * rate_share(config, steps, step)


def schedules(trainer: Trainer) -> list[Schedule]:
    """Finds our schedules. There is none if a subclass or a callback has put another in its
    place."""
    return [x.scheduler for x in trainer.lr_scheduler_configs if isinstance(x.scheduler, Schedule)]


def planned_steps(trainer: Trainer | None, config: Config) -> int:
    """The config's steps, or the Trainer's if those are more. The stored config has these."""
    known = [x.steps for x in schedules(trainer) if x.steps < math.inf] if trainer else []
    return int(max([config.steps, *known]))


def ramp_steps(trainer: Trainer | None, config: Config) -> int:
    """The steps of which the curriculum and the aids take shares."""
    return config.ramp_steps or planned_steps(trainer, config)


def batches_drawn(trainer: Any) -> int | None:
    """The number of the training batch that is under way, or is about to be."""
    return trainer.fit_loop.epoch_loop.batch_progress.total.processed if trainer else None


class ScheduleFollows(Callback):
    """Keeps the rate with the present settings and the Trainer's step, after tuning, a resume, or
    an earlier `fit` of the same Trainer. After the last, AdamW's moments carry on as well."""

    earlier: Optimizer | None = None

    def setup(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.earlier = next(iter(trainer.optimizers), None) if trainer.global_step else None

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        steps = trainer.estimated_stepping_batches
        for schedule in schedules(trainer):
            if trainer.precision == "16-true" and module.config.eps < 1e-4:
                raise UserError("AdamW's moments vanish under 16-true; use 16-mixed or bf16-true")
            schedule.follow(module.config, math.inf if steps < 0 else steps, module.step)
            if self.earlier and not (optimizer := schedule.optimizer).state:
                moments = {"state": self.earlier.state_dict()["state"]}
                optimizer.load_state_dict(optimizer.state_dict() | moments)
        module.follow_plan(planned_steps(trainer, module.config))

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        module.step_reached = trainer.global_step


class ValidateLastStep(Callback):
    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # Lightning validates a last, short epoch only then.


def heatmap_steps(times: int, steps: int) -> set[int]:
    """Gives the steps at which to draw. They lie closer together at first, when the model changes
    most."""
    return {max(1, steps * i**2 // times**2) for i in range(1, times + 1)}


def snapshot_steps(times: int, steps: int) -> set[int]:
    """Gives steps that are spaced like the heatmaps, but start at 0, and all differ if there are
    enough steps."""
    if times < 2:
        return {steps} if times else set()
    last = min(times - 1, steps)
    return {i + (steps - last) * i**2 // last**2 for i in range(last + 1)}
