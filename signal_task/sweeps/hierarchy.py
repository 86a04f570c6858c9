"""The table of Delétang et al. (2023): tasks by level, and their scores on the unseen lengths."""

from collections.abc import Sequence

from signal_task.config.settings import flat
from signal_task.registry import TASKS
from signal_task.shares import points
from signal_task.sweeps.outcomes import Group, percents
from signal_task.tasks.chomsky.base import ChomskyTask

LEVELS = ("regular", "context-free", "context-sensitive")
NAMING = ("model", "pos_enc", "random_positions")  # the settings that name a column, if they can
CAPTION = (
    "Output tokens right, in percent, as the mean over {} unseen lengths from {} to {}. A cell has "
    "the best seed, and in brackets the mean ± the standard deviation over the seeds."
)
LATEX = {x: f"\\{x}" for x in "_&%$#{}"} | {
    "±": r"$\pm$", "\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}",
}  # fmt: skip


def has_table(groups: list[Group]) -> bool:
    ours = all(isinstance(group.task, ChomskyTask) for group in groups)
    return ours and any(group.unseen("token_accuracy") for group in groups)


def column_names(groups: list[Group]) -> list[str]:
    """A name for each group's model. Its whole label serves where the usual settings do not."""
    names = [_model_name(group) for group in groups]
    if len({(g.config.task, x) for g, x in zip(groups, names, strict=True)}) == len(groups):
        return names
    return [" ".join(x for x in g.label.split() if not x.startswith("task=")) for g in groups]


def _model_name(group: Group) -> str:
    model, scheme, random = (flat(group.config)[name] for name in NAMING)
    positions = "no positions" if scheme == "none" else scheme + ", random positions" * bool(random)
    return positions if model == "transformer" else model


def table(groups: list[Group]) -> tuple[list[str], list[list[str]], str]:
    """The header, the rows and the caption."""
    names, rows = column_names(groups), []
    columns, tasks = list(dict.fromkeys(names)), {group.config.task for group in groups}
    for task in sorted(
        filter(tasks.__contains__, TASKS), key=lambda x: LEVELS.index(TASKS[x].level)
    ):
        own = {x: g for x, g in zip(names, groups, strict=True) if g.config.task == task}
        cells = [_cell(own[x].unseen("token_accuracy") if x in own else []) for x in columns]
        guesses = [x for g in own.values() for x in g.unseen("guessing") if x][:1]
        name = task.removeprefix("chomsky_").replace("_", " ")
        rows.append([TASKS[task].level, name, *cells, percents(guesses)])
    unseen = [n for n in groups[0].runs[0][0].lengths if n not in groups[0].task.lengths]
    caption = CAPTION.format(len(unseen), min(unseen, default=0), max(unseen, default=0))
    return ["level", "task", *columns, "guessing"], rows, caption


def _cell(seeds: list[float]) -> str:
    return f"{points(max(seeds), 1)} ({percents(seeds)})" if seeds else "not run"


def table_files(groups: list[Group]) -> dict[str, str]:
    """A file with no content is not written."""
    if not has_table(groups):
        return {"table.md": "", "table.tex": ""}
    return {"table.md": as_markdown(*table(groups)), "table.tex": as_latex(*table(groups))}


def as_markdown(header: list[str], rows: list[list[str]], caption: str) -> str:
    rule = ["---", "---", *["--:"] * (len(header) - 2)]
    lines = (" | ".join(x.replace("|", r"\|") for x in row) for row in [header, rule, *rows])
    return "".join(f"| {line} |\n" for line in lines) + f"\n{caption}\n"


def as_latex(header: list[str], rows: list[list[str]], caption: str) -> str:
    escapes = str.maketrans(LATEX)

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(escapes) for cell in cells) + r" \\"

    lines = [r"\begin{table}", rf"\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}", line(header)]
    for level in LEVELS:
        if some := [line(row) for row in rows if row[0] == level]:
            lines += [r"\hline", *some]
    lines += [r"\end{tabular}", rf"\caption{{{caption.translate(escapes)}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"
