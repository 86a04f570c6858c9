"""The table of Delétang et al. (2023): tasks by level, and their scores on the unseen lengths."""

from statistics import fmean

from signal_task.config.settings import TRANSFORMER
from signal_task.registry import TASKS
from signal_task.shares import points
from signal_task.sweeps.scores import Group, percents, unseen_guessing, unseen_lengths
from signal_task.tasks.chomsky.base import ChomskyTask
from signal_task.views.tables import as_latex, as_markdown

LEVELS = ("regular", "context-free", "context-sensitive")
NAMING = ("model", "pos_enc", "random_positions")  # the settings that name a column, if they can
CAPTION = (
    "Output tokens right, in percent, as the mean over {} unseen lengths from {} to {}. A cell has "
    "the best seed, and in brackets the mean ± the standard deviation over the seeds. † means "
    "that the best seed had not learned the trained lengths either: it is under 90% at length {}. "
    "Guessing gives the commonest answer of other inputs."
)
LEARNED = SOLVED = 0.9


def has_table(groups: list[Group]) -> bool:
    ours = all(isinstance(group.task, ChomskyTask) for group in groups)
    return ours and any(unseen_lengths([group]) for group in groups)


def column_names(groups: list[Group]) -> list[str]:
    """A name for each group's model. Its whole label serves where the usual settings do not."""
    names = [model_name(group) for group in groups]
    if len({(g.config.task, x) for g, x in zip(groups, names, strict=True)}) == len(groups):
        return names
    return [" ".join(x for x in g.label.split() if not x.startswith("task=")) for g in groups]


def model_name(group: Group) -> str:
    if name := group.job.name:
        return name
    model, scheme, random = (getattr(group.config, name) for name in NAMING)
    positions = "no positions" if scheme == "none" else scheme + ", random positions" * bool(random)
    return positions if model == TRANSFORMER else model


def unseen_scores(groups: list[Group]) -> dict[str, dict[int, float]]:
    """By a group's label and then by seed. The columns of one task have the same lengths."""
    found = {}
    for group in groups:
        lengths = unseen_lengths([x for x in groups if x.config.task == group.config.task])
        found[group.label] = group.mean_over(lengths, "token_accuracy")
    return found


def table(groups: list[Group]) -> tuple[list[str], list[list[str]], str]:
    """The header, the rows and the caption."""
    names, scores, rows = column_names(groups), unseen_scores(groups), []
    columns, tasks = list(dict.fromkeys(names)), {group.config.task for group in groups}
    for task in sorted(
        filter(tasks.__contains__, TASKS), key=lambda x: LEVELS.index(TASKS[x].level)
    ):
        own = {x: g for x, g in zip(names, groups, strict=True) if g.config.task == task}
        cells = [_cell(own[x], scores[own[x].label]) if x in own else "not run" for x in columns]
        guesses = unseen_guessing(list(own.values()))
        name = task.removeprefix("chomsky_").replace("_", " ")
        rows.append([TASKS[task].level, name, *cells, percents(guesses)])
    of_column = [[g for g, x in zip(groups, names, strict=True) if x == name] for name in columns]
    best = [[max(scores[g.label].values(), default=0) for g in own] for own in of_column]
    rows.append(["", "tasks at 90%", *(str(sum(x >= SOLVED for x in each)) for each in best), ""])
    rows.append(["", "seconds a run", *map(_seconds, of_column), ""])
    unseen = [n for n in groups[0].job.lengths if n not in groups[0].task.lengths]
    trained = groups[0].task.max_len
    caption = CAPTION.format(len(unseen), min(unseen, default=0), max(unseen, default=0), trained)
    return ["level", "task", *columns, "guessing"], rows, caption


def _cell(group: Group, seeds: dict[int, float]) -> str:
    if not seeds:
        return "-" if group.accuracies else "not run"
    at_trained = group.by_seed("token_accuracy")
    best, learned = max((share, at_trained[seed]) for seed, share in seeds.items())
    shares, mark = list(seeds.values()), "" if learned >= LEARNED else "†"
    return f"{points(best, 1)}{mark} ({percents(shares)}){group.lacking(shares)}"


def _seconds(groups: list[Group]) -> str:
    """Of training one seed, as the mean over the tasks."""
    seconds = [x.seconds for group in groups for x in group.ended if x.seconds]
    return f"{fmean(seconds):.0f}" if seconds else "-"


def table_files(groups: list[Group]) -> dict[str, str]:
    header, rows, caption = table(groups)
    return {
        "table.md": f"{as_markdown(header, rows)}\n{caption}\n",
        "table.tex": f"% {caption}\n{as_latex(header, rows)}",
    }
