"""A page's words about its task and its models. Those about a model follow from measurements."""

from typing import Any

import torch

from signal_task.analysis.interpret.heads import head_scores, joint_shares, landmark_shares
from signal_task.config import Config
from signal_task.results.proofs import Proof
from signal_task.results.scores import Limit
from signal_task.shares import percent
from signal_task.tasks import BlankSlotTask, Lesson, NextTokenTask, Task
from signal_task.tasks.rules.grid_layout import GridLayout
from signal_task.tasks.rules.machine_layout import MachineLayout
from signal_task.tasks.rules.multiplication import Multiplication
from signal_task.tasks.rules.turing_layout import TuringLayout
from signal_task.views.circuits import READ, SCORE

Role = dict[str, str] | None  # a `name` for a head, and the `detail` behind it

POSITIONS = {
    "learned": "learns a vector for each position",
    "sinusoidal": "adds fixed waves that show each position",
    "marker": "marks the signal, and no other position",
    "rotary": "sees how far apart two tokens are (rotary positions)",
    "alibi": "prefers near tokens to far ones (ALiBi)",
    "t5": "learns how much to prefer each distance (T5)",
    "cope": "counts tokens to measure distance (CoPE)",
    "clipped": "learns which nearby places to read",
    "ends": "counts each position from both ends",
}

KEYS = {
    Multiplication: "a7 is a 7 in the first number, and b7 in the second; 42 is a cell with the "
    "carry 4 and the digit 2; | starts a row",
    TuringLayout: "[ and ] enclose a step; A:1 is a cell that holds 1, with the tape head on it in "
    "state A; * marks a line that has grown on the left; a full stop marks the halt",
    GridLayout: "| starts a row, and also stands beyond a row's end",
    BlankSlotTask: "□ is a blank slot, at which the model gives one answer",
}


def lesson_of(task: Task, examples: list[str]) -> Lesson:
    title = f"A transformer learns the {task.name.replace('_', ' ')} task"
    tries = dict(zip(["An example", "Another example"], examples, strict=True))
    how = "The model reads the whole input at once. Attention decides which parts it uses."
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


def proved_text(proof: Proof) -> str:
    against = f"to follow {proof.equals}. That holds" if proof.equals else "right"
    empty = "" if proof.shortest else ", the empty one too"
    assumed = f" The proof assumes that {proof.assumes}." if proof.assumes else ""
    inputs = f"every input of every length{empty}"
    return f"It is proved {against} on {inputs}, in exact arithmetic.{assumed}"


def about_model(config: Config, task: Task, limit: Limit) -> str:
    if config.order_blind and task.signals:
        best = f" Its order-blind limit is {percent(limit.accuracy, 1)}." if limit.accuracy else ""
        return f"This model cannot tell which letter is first.{best}"
    if config.order_blind:
        return "This model cannot see the order of its input."
    if config.pos_enc == "none":
        return "This model has no positions, but each token sees only those before it."
    return f"This model {POSITIONS.get(config.pos_enc, f'has {config.pos_enc} positions')}."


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

    return [
        [
            reader(layer, head) if shares else _copier(previous, induction)
            for head, (previous, induction, _) in enumerate(heads)
        ]
        for layer, heads in enumerate(head_scores(model, tokens, labels).tolist())
    ]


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
        roles[mechanism["layer"]][mechanism["head"]] = {
            "name": "counts the signal",
            "detail": detail,
        }
    return roles
