"""Giving rows the same number of parameters, by the width of their feed-forward parts."""

from collections.abc import Sequence

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.sweeps.columns import Column
from signal_task.sweeps.plan import Point
from signal_task.sweeps.rows import Row
from signal_task.tasks import make_task

TOLERANCE = 0.02


def parameters(config: Config) -> int:
    from signal_task.build import build_model  # It needs torch.

    return sum(weight.numel() for weight in build_model(config, make_task(config)).parameters())


def matched(rows: Sequence[Row], column: Column) -> list[Point]:
    """Each row gets as many as the first, which is the baseline. If one has too many even with the
    narrowest feed-forward part, the baseline and all the others are widened to the largest."""
    points = [column.point(row) for row in rows]
    counts = [parameters(point.config) for point in points]
    for target in (counts[0], max(counts)):
        found = [_with(target, *each, column) for each in zip(rows, points, counts, strict=True)]
        if None not in found:
            return [point for point in found if point]
    raise UserError(
        f"{rows[found.index(None)].label} has no feed-forward width to choose that gives it "
        f"{target:,} parameters on {column.exam.title}; give it another hidden"
    )


def _with(target: int, row: Row, point: Point, count: int, column: Column) -> Point | None:
    config, is_free = point.config, "mlp_ratio" not in {*row.typed, *row.varied}
    if count != target and "activation" in config.origins and is_free:
        each = config.num_enc_layers * (2 * config.hidden + 1)  # the parameters of one more unit
        width = round(config.mlp_ratio * config.hidden + (target - count) / each)
        point = column.point(row, mlp_ratio=max(1, width) / config.hidden)
        count = parameters(point.config)
    return point if abs(count - target) <= TOLERANCE * target else None
