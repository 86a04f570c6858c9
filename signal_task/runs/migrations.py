"""Brings older checkpoints and older sweeps up to date.

Format 2 differs from 3 only in its setting `stored`, which `config/from_task.py` converts.
"""

from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from signal_task.config import Config
from signal_task.config.settings import SHALLOW_LR
from signal_task.errors import UserError
from signal_task.registry import TASKS

WITHOUT_RECIPE = (
    "counting", "difference", "histogram", "reverse", "sort", "parity", "first_equals_last",
    "modular_addition", "copy", "induction", "addition",
)  # fmt: skip
FORMAT_2_RECIPES: dict[str, dict[str, Any]] = {name: {} for name in WITHOUT_RECIPE} | {
    "data": {"holdout": 0.1, "num_enc_layers": 2, "heads": 4, "lr": 0.003, "batchsize": 64}
}
FORMAT_2_GRID = {
    "hidden": 48, "mlp_ratio": 2, "steps": 1200, "lr": 0.03, "weight_decay": 1.5, "stagger": 0,
    "near_first": 0, "score_noise": 3,
}  # fmt: skip


def from_format_1(content: dict[str, Any], config: Config) -> dict[str, Any]:
    """Format 1 has Adam's moments as one vector, and none of Lightning's counters."""
    step, weights = content["global_step"], list(content["state_dict"].values())
    state = {}
    if flat := content["optimizer_states"][0]["state"].get(0):  # none before the first step
        sizes = [weight.numel() for weight in weights]
        for index, weight in enumerate(weights):
            state[index] = {"step": flat["step"].clone()} | {
                name: flat[name].split(sizes)[index].view_as(weight).clone()
                for name in ("exp_avg", "exp_avg_sq")
            }
    group = content["optimizer_states"][0]["param_groups"][0] | {
        "params": list(range(len(weights))),
        "initial_lr": config.lr,
    }
    return content | {
        "format_version": 2,
        "hyper_parameters": content["config"],
        "epoch": step // config.val_every,
        "loops": {f"{name}_loop": {} for name in ("validate", "test", "predict")}
        | {"fit_loop": fit_loop_at(step, config.val_every)},
        "optimizer_states": [{"state": state, "param_groups": [group]}],
        "lr_schedulers": [{"last_epoch": step, "lr_lambdas": [None]}],
    }


def earlier_meanings(config: Config, given: dict[str, Any], version: int) -> list[Config]:
    """What a sweep's settings may have meant in that format, in which few tasks had a recipe.
    If they came from a preset, that held what is now the recipe."""
    meanings = [config]
    if config.task in FORMAT_2_RECIPES:
        defaults: dict[str, Any] = {setting.name: setting.default for setting in fields(Config)}
        same: dict[str, Any] = {"seed": config.seed, "stored": config.stored}
        with suppress(UserError):
            meanings.append(Config(**defaults | FORMAT_2_RECIPES[config.task] | dict(given) | same))
    if hasattr(TASKS[config.task], "reads"):  # Grids of all sizes had one recipe.
        then: dict[str, Any] = {k: v for k, v in FORMAT_2_GRID.items() if k not in given}
        with suppress(UserError):
            meanings.append(replace(config, **then))
    if version == 1 and given.get("lr") is None:  # It had one default rate at every depth.
        meanings += [replace(meaning, lr=SHALLOW_LR) for meaning in meanings]
    return meanings


def fit_loop_at(step: int, epoch_steps: int) -> dict[str, Any]:
    """Lightning's counters between two steps, when all that follows the first has been done."""
    epoch, within = divmod(step, epoch_steps)

    def progress(total: int, current: int, *stages: str) -> dict[str, dict[str, int]]:
        return {"total": dict.fromkeys(stages, total), "current": dict.fromkeys(stages, current)}

    every, both = ("ready", "started", "processed", "completed"), ("ready", "completed")
    begun = dict.fromkeys(every, epoch) | dict.fromkeys(every[:2], epoch + bool(within))
    return {
        "state_dict": {},
        "epoch_progress": {"total": begun, "current": dict(begun)},
        "epoch_loop.state_dict": {"_batches_that_stepped": step},
        "epoch_loop.batch_progress": progress(step, within, *every) | {"is_last_batch": False},
        "epoch_loop.scheduler_progress": progress(step, within, *both),
        "epoch_loop.automatic_optimization.optim_progress": {
            "optimizer": {
                "step": progress(step, within, *both),
                "zero_grad": progress(step, within, "started", *both),
            }
        },
    }
