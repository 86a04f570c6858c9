"""A proof, and the score of every input of a length, in words."""

import math
import textwrap

from signal_task.results.proofs import EveryInput, Proof, WrongAnswer, WrongBag
from signal_task.shares import percent
from signal_task.tasks.text import answers_text


def as_text(proof: Proof) -> str:
    unit, (inputs, parts, pieces) = proof.unit, proof.nouns
    claim = f"up to {proof.up_to:,} {unit}" if proof.up_to else "every length"
    lines = {
        "proved": [f"proved: right on every input of {claim}"],
        "refuted": [f"refuted: not right on every input of {claim}"],
        "undecided": [f"undecided for {claim}: {proof.reason}"],
        "unsupported": [
            f"unsupported: {proof.reason}. You can still score the model with test.py, on every "
            "input of the length that it was trained on, or on a sample if they are too many."
        ],
    }[proof.verdict]
    lines = textwrap.wrap(lines[0], 100, subsequent_indent="  ")
    if bag := proof.counterexample:
        check = "confirmed on" if proof.confirmed else "found as a bag, and too long for"
        lines.append(f"  wrong:       {bag_text(bag)}")
        lines.append(f"               length {bag.length:,}; {check} the ordinary forward pass")
    if proof.verdict != "proved" and proof.proved_up_to:
        lines.append(f"  right:       every input of up to {proof.proved_up_to:,} {unit}")
    if (listed := proof.enumerated) and listed.bags:
        span = f"{'up' if not proof.shortest else 1} to {listed.up_to:,} {unit}"
        lines.append(f"  enumerated:  all {listed.bags:,} {inputs} of {span}")
    if bounded := proof.bounded:
        end = f"to {bounded.up_to:,} {unit}" if bounded.up_to else f"{unit} on"
        span = f"from {bounded.shortest:,} {end}"
        lines.append(f"  bounded:     every {parts}, {span}, in {bounded.boxes:,} {pieces}")
    if proof.margin and (proof.verdict == "proved" or proof.proved_up_to):
        lines.append(f"  margin:      at least {_down(proof.margin)}, in {proof.margin_of}")
    if proof.equals and proof.verdict == "proved":
        lines += textwrap.wrap(f"  equals:      {proof.equals}", 100, subsequent_indent=" " * 15)
    if proof.verdict == "proved":
        empty = "the empty input too" if not proof.shortest else "not the empty input"
        lines.append(f"  covers:      the weights in exact arithmetic; {empty}")
    if proof.assumes:
        lines += textwrap.wrap(f"  assumes:     {proof.assumes}", 100, subsequent_indent=" " * 15)
    return "\n".join(lines)


def bag_text(bag: WrongBag | WrongAnswer) -> str:
    if isinstance(bag, WrongAnswer):
        return f"{bag.text}  generated {bag.prediction}; truth {bag.truth}"
    return f"{bag.text}  predicted {answers_text(bag.prediction)}; truth {answers_text(bag.truth)}"


def every_input_text(every: EveryInput) -> str:
    text = f"{every.wrong_bags:,} wrong of {every.bags:,} bags"
    if not every.wrong_bags:
        return text
    share = (
        percent(every.wrong_share, 1)
        if every.wrong_share > 0.1
        else f"{100 * every.wrong_share:.3g}%"
    )
    share = share if every.wrong_share else "under 1e-300"
    return f"{text}, which hold {share} of uniform inputs"


def _down(margin: float) -> str:
    """A bound must not be rounded up."""
    return f"{math.floor(margin * 1000) / 1000:g}"
