"""`compare`: a sweep in which every row gets the same tasks, sizes, steps and tuning."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from signal_task.config.settings import SOFTMAX
from signal_task.sweeps.cards import usable_gpus
from signal_task.sweeps.comparison import LENGTHS, RATES, SKILLS, Comparison, plan_comparison
from signal_task.sweeps.rows import Names
from signal_task.sweeps.running import Pool, carry_out, check_charts, finished, pool_for
from signal_task.sweeps.scorecard import Scorecard
from signal_task.sweeps.scorecard_files import write_scorecard
from signal_task.system.files import user_path
from signal_task.views.terminal import say


def compare(
    names: Names,
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    baseline: Any = SOFTMAX,
    tasks: Iterable[Any] | str = SKILLS,
    vary: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    steps: int | None = None,
    rates: Sequence[float] = RATES,
    lengths: Iterable[Any] | str = LENGTHS,
    samples: int | None = None,
    match_parameters: bool = False,
    quick: bool = False,
    charts: str | None = None,
    gpus: int | None = None,
    scheduler: str | None = None,
    verbose: bool = True,
) -> Scorecard:
    """Scores mixers, schemes, models or config files beside a baseline, by default plain softmax.

    `names` is a list, or a dictionary from labels to settings. `vary` repeats every row over the
    values of a setting, as in `{"hidden": [16, 32]}`. `out` is by default `sweeps/compare`. The
    same call continues it, and reuses finished rows.
    """
    check_charts(charts)
    gpus = usable_gpus(gpus, scheduler)
    plan = plan_comparison(
        names, baseline=baseline, tasks=tasks, vary=vary, seeds=seeds, steps=steps, rates=rates,
        lengths=lengths, samples=samples, match_parameters=match_parameters, quick=quick,
        gpus=gpus, scheduler=scheduler,
    )  # fmt: skip
    for remark in plan.remarks if verbose else ():
        say(remark)
    folder = user_path(out or Path("sweeps", "compare"))
    pool = pool_for(plan.sweep, jobs, scheduler, gpus)
    return finished(scored(plan, folder, pool, charts, verbose))


def scored(
    plan: Comparison, out: Path, pool: Pool, charts: str | None, verbose: bool = True
) -> Scorecard:
    card = Scorecard(**vars(carry_out(plan.sweep, out, pool, verbose)), plan=plan)
    write_scorecard(card, charts)
    return card
