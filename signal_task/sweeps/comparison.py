"""The plan of a comparison: its rows, its columns, and a checked point for each cell."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from signal_task.config.settings import OPTION, SETTINGS, SOFTMAX, Settings, group_of
from signal_task.config.values import check_commas, coerce
from signal_task.errors import UserError, naming, quoted
from signal_task.registry import MIXERS, SCHEMES
from signal_task.sweeps.cards import on_gpus
from signal_task.sweeps.columns import Column, column_for, read_lengths
from signal_task.sweeps.matching import matched
from signal_task.sweeps.plan import (
    Point,
    Sweep,
    check_lengths,
    check_size,
    combinations,
    identity,
    is_of_the_task,
    read_samples,
    read_seeds,
)
from signal_task.sweeps.rows import FLAG_OF, Names, Row, flattened, is_of_a_row, read_rows

SKILLS = ("recall", "flip_flop", "selective_copy", "prefix_parity", "cups", "first_token")
RATES, LENGTHS = (0.003, 0.01, 0.03), ("4x", "8x")
SEEDS, GPU_SEEDS, QUICK_SEEDS, QUICK_STEPS = 3, 10, 1, 300


@dataclass(frozen=True)
class Comparison:
    sweep: Sweep
    rows: list[Row]  # The baseline comes first.
    lengths: list[str]  # a label for each of an exam's lengths, such as 4× or 100
    remarks: list[str]  # about what was asked for, and is not done

    def baseline_of(self, row: Row) -> Row | None:
        """The baseline at the same values of whatever is varied."""
        rivals = (x for x in self.rows if x.name == self.rows[0].name != row.name)
        return next((x for x in rivals if x.varied.items() <= row.varied.items()), None)


def plan_comparison(
    names: Names,
    *,
    baseline: Any = SOFTMAX,
    tasks: Iterable[Any] | str | type = SKILLS,
    vary: Mapping[str, Any] | None = None,
    seeds: int | str | Sequence[int] | None = None,
    steps: int | None = None,
    rates: Sequence[float] = RATES,
    lengths: Iterable[Any] | str = LENGTHS,
    samples: int | None = None,
    match_parameters: bool = False,
    quick: bool = False,
    gpus: int = 0,
    scheduler: str | None = None,
) -> Comparison:
    tasks = [tasks] if isinstance(tasks, str | type) else tasks
    tasks = list(dict.fromkeys(coerce("task", task) for task in tasks))
    rates = sorted({coerce("lr", rate) for rate in rates} - {None})
    if not ((named := read_rows(names)) and tasks and rates):
        raise UserError("a comparison needs a name, a task and a rate, or more of each")
    if seeds is None:
        seeds = QUICK_SEEDS if quick else GPU_SEEDS if gpus else SEEDS
    seeds = read_seeds(str(seeds) if isinstance(seeds, int | str) else list(seeds))
    of_rows, of_columns = _varied(vary or {})
    if steps is not None and "steps" in of_columns:
        raise UserError("give steps once: with --steps or with --vary")
    steps = QUICK_STEPS if quick and steps is None else steps
    shared = flattened({} if steps is None else {"steps": steps})
    named = _with_baseline(named, baseline)
    variants = math.prod(map(len, [*of_rows.values(), *of_columns.values()]))
    check_size(len(named) * len(tasks) * variants * len(rates) * len(seeds))

    labels = read_lengths(lengths)
    columns = _columns(tasks, of_columns, shared, labels)
    trained = {str(column.exam.lengths[0]) for column in columns}
    if len(trained) == 1 and trained <= {*labels}:  # That length is the first already.
        labels = [label for label in labels if label not in trained]
        columns = _columns(tasks, of_columns, shared, labels)
    cells = {
        row.label: (row, points)
        for each in named
        for row, points in _variants(each, of_rows, columns)
    }
    rows = [row for row, _ in cells.values()]
    points = {label: points for label, (_, points) in cells.items()}
    remarks = _check_rows(rows, points, [*of_rows, *of_columns])
    plan = Comparison(Sweep([], seeds), rows, labels, remarks)
    if match_parameters:
        points |= _matched(plan, columns)
    every = [point for each in points.values() for point in each]
    for point in every:
        check_lengths(point.config, point.exam.lengths if point.exam else ())
    sweep = Sweep(every, seeds, samples=read_samples(samples), tune={"lr": rates})
    return replace(plan, sweep=on_gpus(sweep, gpus, scheduler))


def _with_baseline(rows: list[Row], baseline: Any) -> list[Row]:
    """The baseline may be one of the rows, by its label."""
    first = [row for row in rows if row.name == baseline] or read_rows(baseline)
    by_name: dict[str, Row] = {}
    for row in [*first[:1], *rows]:
        if by_name.setdefault(row.name, row) != row:
            raise UserError(f"two rows have the label {quoted(row.name)}")
    return list(by_name.values())


def _varied(vary: Mapping[str, Any]) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
    """The values of each setting that makes more rows, and of each that makes more columns."""
    of_rows: dict[str, list[Any]] = {}
    of_columns: dict[str, list[Any]] = {}
    used = {name for part in [*MIXERS.values(), *SCHEMES.values()] for name in part.uses}
    for key, typed in vary.items():
        if isinstance(typed, str):
            check_commas(typed)
            typed = typed.replace(",", " ").split()
        each = [flattened({key: x}) for x in (typed if isinstance(typed, Iterable) else [typed])]
        if not each:
            raise UserError(f"--vary needs values for {key}, as in hidden=16,32,64")
        (name,) = each[0]
        if name in ("lr", "seed", "task"):
            raise UserError(f"--vary does not take {name}; use {FLAG_OF[name]}")
        if name in SETTINGS and group_of(name) in ("logs", "hardware"):
            raise UserError(
                f"--vary takes a setting of the model, the task or training, not {name}"
            )
        is_an_option = name not in SETTINGS and not is_of_the_task(name.removeprefix(OPTION))
        owner = of_rows if is_an_option or is_of_a_row(name, used) else of_columns
        owner[name] = list(dict.fromkeys(values[name] for values in each))
    return of_rows, of_columns


def _columns(
    tasks: list[str], varied: Mapping[str, list[Any]], shared: Mapping[str, Any], lengths: list[str]
) -> list[Column]:
    """A task that does not read a varied setting has one column for all of its values."""
    found = []
    for task in tasks:
        with naming(task):
            found += [column_for(task, x, shared, lengths) for x in combinations(varied)]
    return list({column.exam.title: column for column in found}.values())


def _variants(
    row: Row, varied: Mapping[str, list[Any]], columns: list[Column]
) -> Iterator[tuple[Row, list[Point]]]:
    """The row at each of the varied values that it reads, with its point in each column."""
    if fixed := sorted(row.typed & varied.keys()):
        raise UserError(f"{row.name} sets {fixed[0]}, which --vary would replace")
    for values in combinations(varied):
        points = _points(replace(row, varied=values), columns)
        read = {k: v for k, v in values.items() if any(k in x.config.origins for x in points)}
        variant = replace(row, varied=read)
        yield variant, points if read == values else _points(variant, columns)


def _points(row: Row, columns: list[Column]) -> list[Point]:
    points, problems = [], []
    for column in columns:
        try:
            points.append(column.point(row))
        except UserError as error:
            problems.append(f"{row.label} on {column.exam.title}: {error}")
    if problems:
        raise UserError(problems[0] + ("; choose other tasks with --tasks" if points else ""))
    return points


def _check_rows(rows: list[Row], points: dict[str, list[Point]], varied: list[str]) -> list[str]:
    """Refuses twins, and whatever was typed and is not read. Gives remarks on the rest."""
    remarks, seen = [], dict[tuple[str, ...], str]()
    for row in rows:
        configs = [point.config for point in points[row.label]]
        if (twin := seen.setdefault(tuple(map(identity, configs)), row.label)) != row.label:
            raise UserError(f"{row.label} is the same model as {twin}; leave it out")
        unread = [x for x in row.values if not any(x in config.origins for config in configs)]
        if typed := [name for name in unread if name in row.typed]:
            raise UserError(f"{typed[0]} does not apply: nothing in {row.label} reads it")
        given = [flattened(config.in_use()) for config in configs]
        overruled = [k for k, v in row.overruled.items() if any(x.get(k) != v for x in given)]
        if names := [*overruled, *(x for x in unread if row.values[x] != getattr(Settings, x, ""))]:
            remarks.append(f"Of {row.name}, only the model counts. Left out: {', '.join(names)}.")
    for name in varied:
        if not any(name in point.config.origins for each in points.values() for point in each):
            raise UserError(f"--vary {name} does not apply: no row or task here reads it")
    return list(dict.fromkeys(remarks))


def _matched(plan: Comparison, columns: list[Column]) -> dict[str, list[Point]]:
    points: dict[str, list[Point]] = {}
    for first in (row for row in plan.rows if row.name == plan.rows[0].name):
        rivals = [first, *(row for row in plan.rows if plan.baseline_of(row) is first)]
        for row, *own in zip(rivals, *(matched(rivals, column) for column in columns), strict=True):
            points[row.label] = own
    return points
