"""What a page claims about a model. Each claim follows from what the model's parts declare."""

from typing import Any

from signal_task.config import Config
from signal_task.config.parts import has_positions, mixers_of
from signal_task.config.settings import SOFTMAX
from signal_task.registry import MIXERS
from signal_task.results.proofs import Proof
from signal_task.results.scores import Limit
from signal_task.shares import percent
from signal_task.tasks import Task

SCHEME_DOES = {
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

FIXED_MEMORY = "keeps a memory of a fixed size"
MIXER_DOES = {
    SOFTMAX: "shares each token's attention out by how well its query matches each key",
    "window": "attends only to near tokens",
    "sink": "may give part of its attention to no token at all",
    "forgetting": "lets each token fade those before it",
    "stick_breaking": "offers its attention to the nearest tokens first, and may have some left",
    "path": "lets each token change the keys before it",
    "differential": "takes one softmax from another, so that what both attend to cancels",
    "linear": f"has no softmax, and {FIXED_MEMORY}",
    "decay": f"{FIXED_MEMORY}, which fades",
    "gla": f"{FIXED_MEMORY}, whose parts fade at different speeds",
    "delta": f"{FIXED_MEMORY}, which it can overwrite",
    "delta_negative": f"{FIXED_MEMORY}, which it can overwrite or flip",
    "gated_delta": f"{FIXED_MEMORY}, which fades and which it can overwrite",
    "kda": f"{FIXED_MEMORY}, whose parts fade at different speeds and can be overwritten",
    "delta_product": f"{FIXED_MEMORY}, and has a map for each time that a token may overwrite it",
    "gru": "reads the tokens one at a time, and carries a state from each to the next",
    "bilinear": "carries a state, which each token in turn multiplies by a matrix",
    "stack": "lets each token push, pop or stay, and reads what is on top of the stack",
}

TO_THE_LEFT = "The model must first find the letter with nothing to its left"
# These hold on the Signal task, if nothing but the scheme tells the model about order.
DRAWBACKS = {
    "rotary": f"Rotary positions give only offsets, and the signal is a place. {TO_THE_LEFT}.",
    "t5": f"T5 gives only offsets, and the signal is a place. {TO_THE_LEFT}.",
    "alibi": "ALiBi gives only distances, which are the same in an input and its reverse. "
    "So with this mixer, no training can make it exact.",
}


def about_model(config: Config, task: Task, limit: Limit) -> str:
    names = dict.fromkeys(name_of(mixer) for mixer in mixers_of(config))
    mixers = [about_mixer(name) for name in names if name != SOFTMAX]
    return " ".join([_about_order(config, task, limit), *mixers])


def _about_order(config: Config, task: Task, limit: Limit) -> str:
    if config.order_blind and task.signals:
        best = f" Its order-blind limit is {percent(limit.accuracy, 1)}." if limit.accuracy else ""
        return f"This model cannot tell which letter is first.{best}"
    if config.order_blind:
        return "This model cannot see the order of its input."
    if has_positions(config):
        return f"This model {SCHEME_DOES.get(config.pos_enc, f'has {config.pos_enc} positions')}."
    free = " So the order-blind limit does not hold for it." if limit.loss else ""
    return f"This model has no positions, and {_other_way_to_order(config)}.{free}"


def _other_way_to_order(config: Config) -> str:
    if config.causal or any(mixer.left_to_right for mixer in mixers_of(config)):
        return "can find order by itself: from left to right, the first token has none before it"
    if config.conv > 1:
        return "can find order by itself: a convolution shows each token its neighbours on the left"
    return "its mixer may find order by itself"


def about_mixer(name: str) -> str:
    return f"The mixer {name} {MIXER_DOES.get(name, 'takes the place of softmax')}."


def drawbacks_with(mixer: str) -> dict[str, str]:
    """For each scheme, what holds it back on the page that trains."""
    return {} if MIXERS[mixer].sees_order else DRAWBACKS


def limit_name(limit: Limit) -> str:
    """A line that does not bind this model must not look like its limit."""
    return "order-blind limit" if limit.binding else "best without seeing order"


def name_of(mixer: Any) -> str:
    return getattr(mixer, "name", SOFTMAX)


def proved_text(proof: Proof) -> str:
    against = f"to follow {proof.equals}. That holds" if proof.equals else "right"
    empty = "" if proof.shortest else ", the empty one too"
    assumed = f" The proof assumes that {proof.assumes}." if proof.assumes else ""
    inputs = f"every input of every length{empty}"
    return f"It is proved {against} on {inputs}, in exact arithmetic.{assumed}"
