"""A page's words about its task, and the roles that its models' heads are measured to have."""

from typing import Any

import torch

from signal_task.analysis.interpret.heads import head_scores, joint_shares, landmark_shares
from signal_task.nn.wrappers import weights_taps
from signal_task.tasks import BlankSlotTask, Lesson, NextTokenTask, Task
from signal_task.tasks.files.task import FileTask
from signal_task.tasks.rules.grid_layout import GridLayout
from signal_task.tasks.rules.machine_layout import MachineLayout
from signal_task.tasks.rules.multiplication import Multiplication
from signal_task.tasks.rules.turing_layout import TuringLayout
from signal_task.views.circuits import READ, SCORE

Role = dict[str, str] | None  # a `name` for a head, and the `detail` behind it

KEYS = {
    Multiplication: "a7 is a 7 in the first number, and b7 in the second; 42 is a cell with the "
    "carry 4 and the digit 2; | starts a row",
    TuringLayout: "⟦ starts a line and ⟧ ends it; A▸1 is a cell that holds 1, with the tape head "
    "on it in state A; ⇢ marks the cells of a line that has grown on the left",
    GridLayout: "| starts a row, and also stands beyond a row's end",
    BlankSlotTask: "□ is a blank slot, at which the model gives one answer",
}


def lesson_of(task: Task, examples: list[str], public: bool) -> Lesson:
    title = f"A transformer learns the {task.name.replace('_', ' ')} task"
    labels = ["An example", "Another example"]
    if isinstance(task, FileTask) and not (task.source.public if public else task.source.answers):
        labels = [f"{x} {task.unit}, not from the file" for x in ("Random", "Other random")]
    tries = dict(zip(labels, examples, strict=True))
    how = "The model reads the input, and answers at once."
    if isinstance(task, NextTokenTask):
        how = "The model reads the prompt, and writes its answer one token at a time."
    return task.lesson or Lesson(title, [how], tries)


def key_of(task: Task) -> str:
    """What the tokens that are not the input's own symbols stand for."""
    if isinstance(task, MachineLayout):
        parts = {
            "' marks a symbol of the next input": len(task.sizes) > 1,
            "end follows the input": task.finishes,
            "= starts the answer": True,
            "> marks what the model writes": True,
            "the state follows a slash": task.writes_state,
        }
        return "; ".join(text for text, applies in parts.items() if applies)
    return next((text for kind, text in KEYS.items() if isinstance(task, kind)), "")


def invitation(task: Task, most: str) -> str:
    """What to type. It leads to the lengths that the model has seen."""
    low, high = (task.signals + n for n in (task.lengths[0], task.lengths[-1]))
    if low == high:
        return f"Type {high} {task.answer_kind.unit}, as in training, or click a tile."
    return f"Type up to {most}, or click a tile. Training had {low} to {high}."


@torch.no_grad()
def head_roles(model: Any, task: NextTokenTask, samples: int) -> list[list[Role]]:
    """[layer][head] of a next-token model, by the scores and the thresholds of `explain`."""
    rows = task.source.some_rows(samples)
    tokens, labels = torch.from_numpy(rows), torch.from_numpy(task.answer_kind.labels(rows))
    shares = landmark_shares(model, task, tokens)

    def reader(layer: int, head: int) -> Role:
        places = [place for place, share in shares.items() if share[layer, head] >= READ]
        share = joint_shares(model, task, tokens, places)[layer, head].item() if places else 0
        return _reader(places, share)

    scores = head_scores(model, tokens, labels).tolist()
    roles: list[list[Role]] = [[] for _ in model.encoder.layers]
    for i, layer in enumerate(weights_taps(model, shares_only=True)):
        roles[layer] = [
            reader(i, head) if shares else _copier(previous, induction)
            for head, (previous, induction, _) in enumerate(scores[i])
        ]
    return roles


def _reader(read: list[str], share: float) -> Role:
    """A place such as "this column, first number" goes by the words before its comma."""
    if share <= SCORE:
        return None
    names = dict.fromkeys(place.partition(",")[0] for place in read)
    places = " and ".join(x if x.startswith(("the ", "this ")) else f"the {x}" for x in names)
    detail = f"On random inputs, {share:.0%} of its attention goes there."
    return {"name": f"reads {places}", "detail": detail}


def _copier(previous: float, induction: float) -> Role:
    if induction > SCORE:
        detail = "In the underlined rows, it finds what followed this letter before."
        return {"name": "copies (induction head)", "detail": detail}
    if previous > SCORE:
        detail = f"Over all rows, {previous:.0%} of its attention is on the letter before."
        return {"name": "looks one back", "detail": detail}
    return None


def counting_roles(mechanism: dict[str, Any], layers: int, heads: int) -> list[list[Role]]:
    roles: list[list[Role]] = [[None] * heads for _ in range(layers)]
    if mechanism["counts"]:
        detail = "The first row holds the count."
        number = f"head {mechanism['head']}, which " if heads > 1 else ""
        roles[mechanism["layer"]][mechanism["head"]] = {
            "name": f"{number}counts the signal",
            "detail": detail,
        }
    return roles
