"""`compare`: a sweep in which every row gets the same sizes, steps and tuning, on six skills."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from signal_task.config import Config
from signal_task.config.parts import load_built_in_parts
from signal_task.config.resolve import Layer
from signal_task.config.settings import AIDS, SOFTMAX, TRANSFORMER, names_in
from signal_task.config.values import coerce, coerce_all
from signal_task.errors import UserError, did_you_mean, naming, quoted
from signal_task.registry import MIXERS, MODELS, SCHEMES
from signal_task.runs.config_files import PRESETS, read_layer
from signal_task.sweeps.plan import GRID, MAX_RUNS, Point, Sweep, checked_point, read_seeds
from signal_task.sweeps.running import Pool, carry_out, finished, pool_for
from signal_task.sweeps.scorecard import BASELINE, Scorecard
from signal_task.system.files import is_file, user_path
from signal_task.tasks.skills.base import SIZES
from signal_task.views.terminal import say

SKILLS = ("recall", "flip_flop", "selective_copy", "prefix_parity", "cups", "first_token")
RATES, SEEDS, SAMPLES, MULTIPLES = (0.003, 0.01, 0.03), 3, 200, (4, 8)
QUICK_STEPS, QUICK_SEEDS = 300, 1


def compare(
    names: Iterable[Any] | str,
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    tasks: Iterable[Any] | str = SKILLS,
    seeds: int | Sequence[int] | None = None,
    steps: int | None = None,
    rates: Sequence[float] = RATES,
    quick: bool = False,
    scheduler: str | None = None,
    verbose: bool = True,
) -> Scorecard:
    """Scores mixers, schemes, models or config files beside softmax with rotary positions.
    `out` is by default `sweeps/compare`. The same call continues it, and reuses finished rows."""
    rows, skills = ([x] if isinstance(x, str | type | Path) else list(x) for x in (names, tasks))
    plan = plan_comparison(rows, skills, seeds, steps, rates, quick, verbose)
    folder = user_path(out or Path("sweeps", "compare"))
    return finished(scored(plan, folder, pool_for(plan, jobs, scheduler), verbose))


def scored(plan: Sweep, out: Path, pool: Pool, verbose: bool = True) -> Scorecard:
    card = Scorecard(**vars(carry_out(plan, out, pool, verbose)))

    from signal_task.sweeps.scorecard_report import write_scorecard  # Matplotlib is slow to import.

    write_scorecard(card)
    return card


def plan_comparison(
    names: Sequence[Any],
    tasks: Sequence[Any],
    seeds: int | Sequence[int] | None,
    steps: int | None,
    rates: Sequence[float],
    quick: bool,
    verbose: bool = True,
) -> Sweep:
    tasks = list(dict.fromkeys(coerce("task", task) for task in tasks))
    rates = sorted({coerce("lr", rate) for rate in rates} - {None})
    if not (names and tasks and rates):
        raise UserError("a comparison needs a name, a task and a rate, or more of each")
    seeds = (QUICK_SEEDS if quick else SEEDS) if seeds is None else seeds
    seeds = read_seeds(str(seeds) if isinstance(seeds, int | str) else list(seeds))
    steps = coerce("steps", (QUICK_STEPS if quick else SIZES["steps"]) if steps is None else steps)
    # Whether a position may look ahead is the task's to say.
    shared = {k: v for k, v in SIZES.items() if k != "causal"} | dict.fromkeys(AIDS, 0)
    shared |= {"steps": steps, "val_every": max(1, steps // 4), "heatmaps": 0, "lr": rates[0]}
    base = Layer("compare", coerce_all(shared | {"pos_enc": "none", "mixer": SOFTMAX}))
    named = [str(getattr(name, "name", name) if isinstance(name, type) else name) for name in names]
    rows = {name: _row(name, verbose) for name in dict.fromkeys([BASELINE, *named])}
    if len(rows) * len(tasks) * (len(rates) + len(seeds)) > MAX_RUNS:
        raise UserError(f"that is more than the limit of {MAX_RUNS:,} runs")
    points: list[Point] = []
    seen: dict[Config, str] = {}
    for name, row in rows.items():
        for task in tasks:
            with naming(f"{name} on {task}"):
                points.append(checked_point([base, row, Layer(GRID, {"task": task})], name))
        read = {setting for point in points[-len(tasks) :] for setting in point.config.origins}
        if verbose and (unread := sorted(row.chosen().keys() - read - {"num_enc_layers"})):
            say(f"Of {name}, nothing reads {', '.join(unread)}.")
        if (twin := seen.setdefault(points[-1].config, name)) != name:
            raise UserError(f"{name} is the same model as {twin}; leave it out")
    tune = {"lr": rates}
    return Sweep(points, seeds, ("task",), samples=SAMPLES, tune=tune, multiples=MULTIPLES)


def _row(name: str, verbose: bool) -> Layer:
    """What a name stands for. A mixer gets no positional scheme, and a scheme gets softmax."""
    load_built_in_parts()
    meanings = {
        "mixer": all(part.strip() in MIXERS for part in name.split(",")),
        "pos_enc": name in SCHEMES,
        "model": name in (*MODELS, TRANSFORMER),
    }
    if len(settings := [setting for setting, fits in meanings.items() if fits]) > 1:
        raise UserError(f"{name} names a {' and a '.join(settings)}; give it in a config file")
    values = coerce_all({settings[0]: name}) if settings else _of_a_file(name, verbose)
    listed = values.get("mixer", "").count(",") + 1
    return Layer(name, {"num_enc_layers": max(listed, SIZES["num_enc_layers"])} | values)


def _of_a_file(name: str, verbose: bool) -> dict[str, Any]:
    """A file says what the model is. How it is trained is the same for every row."""
    if not (is_file(name) or (PRESETS / f"{name}.yaml").exists()):
        hint = did_you_mean(name, [*MIXERS, *SCHEMES, *MODELS]) or "; a plugin needs --plugin"
        raise UserError(f"{quoted(name)} is no mixer, scheme, model or config file{hint}")
    values, kept = read_layer(name).values, (*names_in("model"), "options")
    if (others := [setting for setting in values if setting not in kept]) and verbose:
        say(f"Of {name}, only the model counts. Left out: {', '.join(others)}.")
    return {setting: value for setting, value in values.items() if setting in kept}
