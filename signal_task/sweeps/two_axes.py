"""A sweep over two settings, with one as rows and the other as columns."""

from collections.abc import Callable, Iterator

from signal_task.sweeps.outcomes import Group, percents
from signal_task.views.tables import as_latex, as_markdown

Table = tuple[list[str], list[list[str]]]  # the header and the rows


def two_axis_files(groups: list[Group]) -> dict[str, str]:
    """The content of table.md and of table.tex. It is empty unless the grid has two axes."""
    found = list(_tables(groups))
    return {
        "table.md": "\n".join(f"{title}\n\n{as_markdown(*table)}" for title, table in found),
        "table.tex": "\n".join(f"% {title}\n{as_latex(*table)}" for title, table in found),
    }


def _tables(groups: list[Group]) -> Iterator[tuple[str, Table]]:
    if len(groups[0].runs[0][0].axes) != 2:
        return
    figures: dict[str, Callable[[Group], list[float]]] = {
        "Accuracy": lambda group: group.accuracies,
        "Accuracy on the unseen lengths": lambda group: group.unseen(),
        "Token accuracy on the unseen lengths": lambda group: group.unseen("token_accuracy"),
    }
    for title, shares in figures.items():
        if any(map(shares, groups)):
            yield (
                f"{title} in percent, mean ± standard deviation over seeds",
                _table(groups, shares),
            )


def _table(groups: list[Group], shares: Callable[[Group], list[float]]) -> Table:
    axes, cells = groups[0].runs[0][0].axes, {}
    for group in groups:
        values = (group.config.flat().get(name) for name in axes)
        row, column = ("none" if value is None else str(value) for value in values)
        cells[row, column] = percents(shares(group))
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    header = [axes[0], *(f"{axes[1]}={column}" for column in columns)]
    return header, [[row, *(cells.get((row, x), "-") for x in columns)] for row in rows]
