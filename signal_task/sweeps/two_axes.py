"""A sweep over two settings, with one as rows and the other as columns."""

from collections.abc import Iterator

from signal_task.sweeps.scores import Group, by_task, percents, unseen_lengths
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
    if len(groups[0].job.axes) != 2:
        return
    lengths = {x.label: unseen_lengths(peers) for peers in by_task(groups).values() for x in peers}

    def unseen(figure: str) -> list[list[float]]:
        return [list(group.mean_over(lengths[group.label], figure).values()) for group in groups]

    figures = {
        "Accuracy": [group.accuracies for group in groups],
        "Accuracy on the unseen lengths": unseen("accuracy"),
        "Token accuracy on the unseen lengths": unseen("token_accuracy"),
    }
    for title, shares in figures.items():
        if any(shares):
            yield (
                f"{title} in percent, mean ± standard deviation over seeds",
                _table(groups, shares),
            )


def _table(groups: list[Group], shares: list[list[float]]) -> Table:
    axes, cells = groups[0].job.axes, {}
    for group, seeds in zip(groups, shares, strict=True):
        values = ("tuned" if x in group.job.tuned else group.config.flat().get(x) for x in axes)
        row, column = ("none" if value is None else str(value) for value in values)
        cells[row, column] = percents(seeds) + group.lacking(seeds)
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    header = [axes[0], *(f"{axes[1]}={column}" for column in columns)]
    return header, [[row, *(cells.get((row, x), "-") for x in columns)] for row in rows]
