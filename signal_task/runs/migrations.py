"""All that is known of older formats. A stored version chooses among these functions.

A checkpoint, a config.yaml and a sweep's result share one version number:

1. Adam's moments are one vector, and there is one default rate at every depth.
2. Few tasks have a recipe. A data file's lines are stored. An answer is wrong if its working is.
3. Every setting is stored, read or not, and a file's content is the setting `stored`. Every scheme
   gets a recipe's aids. A Turing model's tokens are scored on two steps, and the Chomsky table's
   guess is chosen after its sample is seen.
4. A stack never hardens, and the skills bring rotary positions. A sweep tunes once for all seeds,
   and notes the digests of every plugin that is loaded.
"""

import itertools
import json
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from signal_task.config.parts import declared_options, mixers_of, settings_read
from signal_task.config.resolve import SHALLOW_LR, Config, Layer, resolve
from signal_task.config.settings import AIDS, Settings
from signal_task.config.values import coerce_all, typed_option
from signal_task.errors import UserError
from signal_task.registry import TASKS

FORMAT_VERSION, UNKNOWN = 5, 0
# A config.yaml had no version before format 4. It is known by these, which people leave out.
ALWAYS_WRITTEN = {"task", "vocab_size", "num_signals", "savepath", "save_every", "num_nodes"}
WITHOUT_RECIPE = (
    "counting", "difference", "histogram", "reverse", "sort", "parity", "first_equals_last",
    "modular_addition", "copy", "induction", "addition",
)  # fmt: skip
WITH_ROTARY = ("recall", "flip_flop", "selective_copy", "prefix_parity", "cups", "first_token")
FORMAT_2_RECIPES: dict[str, dict[str, Any]] = {name: {} for name in WITHOUT_RECIPE} | {
    "data": {"holdout": 0.1, "num_enc_layers": 2, "heads": 4, "lr": 0.003, "batchsize": 64}
}
FORMAT_2_GRID = {
    "hidden": 48, "mlp_ratio": 2, "steps": 1200, "lr": 0.03, "weight_decay": 1.5, "stagger": 0,
    "near_first": 0, "score_noise": 3,
}  # fmt: skip


def stored_config(
    values: Mapping[str, Any],
    file: Mapping[str, Any],
    begun_in: int | None,
    origins: Mapping[str, str] | None = None,
) -> Config:
    """A stored run keeps its settings, even those that a new run would be refused."""
    chosen, defaults = values.get("options", {}), declared_options(Settings(**values))
    options = {k: typed_option(k, chosen.get(k, x), x) for k, x in sorted(defaults.items())}
    values = {**values, "options": options}
    if origins is None:
        config = Config.of(values, file=file)
        read = settings_read(config, TASKS[config.task]._make(config))
        origins = dict.fromkeys(sorted(read), "the stored run")
    return Config.of(values, file=file, origins=origins, begun_in=begun_in)


def checkpoint_config(content: Mapping[str, Any]) -> Config:
    if (version := content["format_version"]) < 4:
        return stored_config(*_apart(content["config"]), version)
    values, begun_in = since_format_4(content["config"], version, content["begun_in"])
    return stored_config(values, kept_file(content["task_file"]), begun_in, content["origins"])


def since_format_4(
    settings: Mapping[str, Any], version: int, begun_in: int | None
) -> tuple[dict[str, Any], int | None]:
    """A run's settings, and the format in which it began if that is not today's."""
    if version == 4:
        return coerce_all({"harden": 0, **settings}), begun_in or 4
    return coerce_all(settings), begun_in


def record_before_format_4(
    content: dict[str, Any],
) -> tuple[dict[str, Any], dict[str, Any], int] | None:
    """A setting that such a file lacks was added later, and no recipe may fill it in."""
    if not content.keys() >= ALWAYS_WRITTEN:
        return None
    values, file = _apart(content)
    return asdict(Settings()) | values, file, UNKNOWN


def kept_file(text: str | bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError):
        raise UserError("what the run has kept of its task's file is damaged") from None


def _apart(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of formats 1 to 3, and their `stored`."""
    file = kept_file(settings.get("stored", ""))
    content = file.get("content", {})
    if "transitions" in content and "kind" not in content:  # an automaton of format 2
        file |= {"read_as": [x for x in file["read_as"] if x], "layout": "running verdicts"}
    if lines := content.pop("examples", None):  # a data file of format 2, with no line as long
        first, words = next(iter(lines)), file["read_as"][1]
        usual = {"length": len(first.split() if words else first), "line": 80_000}
        file |= {"lines": lines, "usual": usual | {"answer": content["longest_answer"]}}
    return coerce_all({k: v for k, v in settings.items() if k != "stored"}), file


def for_lightning(content: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint of any format, with the parts that Lightning reads as it expects them today."""
    if content.get("format_version", FORMAT_VERSION) >= 4:
        return content
    if content["format_version"] == 1 and "loops" not in content:
        content = _from_format_1(content, checkpoint_config(content))
    saved = content.get("hyper_parameters", {})
    return content | {"hyper_parameters": {k: v for k, v in saved.items() if k != "stored"}}


def _from_format_1(content: dict[str, Any], config: Config) -> dict[str, Any]:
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
    return (
        content
        | counters_at(step, config.val_every)
        | {
            "optimizer_states": [{"state": state, "param_groups": [group]}],
            "lr_schedulers": [{"last_epoch": step, "lr_lambdas": [None]}],
        }
    )


def earlier_meanings(config: Config, layers: list[Layer], version: int) -> list[Config]:
    """What a sweep's settings may have meant in that format. If they came from a preset, that may
    have held what is now a task's recipe."""
    given = {name: value for layer in layers for name, value in layer.values.items()}
    recipe = TASKS[config.task]._make(config).default_settings()
    aids = {name: recipe[name] for name in AIDS if name in recipe}
    if aids.get("stagger", 0) * ((config.heads or 1) - 1) >= 1:
        aids["stagger"] = 0.5 / (config.heads or 1)
    earlier = [aids if version < 4 else {}]
    if config.task in WITH_ROTARY:  # It was left out for a mixer that cannot use it.
        earlier.append({"pos_enc": "rotary"})
    if version < 3 and config.task in FORMAT_2_RECIPES:
        plain = {k: v for k, v in asdict(Settings()).items() if k not in ("options", "causal")}
        earlier.append(plain | FORMAT_2_RECIPES[config.task])
    if version < 3 and hasattr(TASKS[config.task], "reads"):  # Grids of all sizes had one recipe.
        earlier.append(aids | FORMAT_2_GRID)
    if version == 1 and given.get("lr") is None:
        earlier += [defaults | {"lr": SHALLOW_LR} for defaults in earlier]
    meanings, optional = [], [replace(layer, optional=True) for layer in layers]
    for defaults in earlier:
        with suppress(UserError):
            values = coerce_all(defaults | {"harden": 0})
            then = resolve(Layer(f"format {version}", values, config.file, True), *optional)
            meanings.append(then.changed("the sweep", seed=config.seed))
    if config.heads and all(mixer.owns_layer for mixer in mixers_of(config)):  # They got none.
        meanings += [then.changed("", heads=None) for then in meanings]
    return meanings


def same_plugins(then: set[str], now: frozenset[str], begun_in: int) -> bool:
    """Whether a run's plugins are among those that an earlier format noted. Formats 1 and 2 did
    not note the files that they import."""
    return bool(now) and (now <= then or (begun_in < 3 and bool(then & now)))


def tuning_seed(seeds: Container[int]) -> int:
    """The one on which format 4 chose a row's tuned settings, for all of its seeds."""
    return next(seed for seed in itertools.count(100) if seed not in seeds)


def scores_have_changed(result: Mapping[str, Any], task: Any) -> bool:
    """Whether a sweep's result measured something else than today's. The run is scored again."""
    version, kind = result["format_version"], task.answer_kind
    shares = [result["accuracy"], *(x["accuracy"] for x in result.get("lengths", {}).values() if x)]
    scored_the_working = version < 3 and kind.has_working and set(shares) != {1}
    runs_or_chomsky = (kind.open_ended or not task.source.balances) and not task.source.has_list
    return scored_the_working or (version < 4 and runs_or_chomsky)


def counters_at(step: int, epoch_steps: int) -> dict[str, Any]:
    """The parts of a checkpoint that say where Lightning's loops stand."""
    loops: dict[str, Any] = {f"{name}_loop": {} for name in ("validate", "test", "predict")}
    return {
        "epoch": step // epoch_steps,
        "loops": loops | {"fit_loop": fit_loop_at(step, epoch_steps)},
    }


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
