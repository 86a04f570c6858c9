"""The heads of a next-token model, and patching on a user's pairs, in words."""

from itertools import product

from signal_task.results.explanations import Head, PairPatching
from signal_task.shares import percent, points
from signal_task.views.terminal import table

READ = 0.1  # of a head's attention, for a place to be named
SCORE = 0.4  # that a head needs for a role in the circuit


def name(head: Head) -> str:
    return f"layer {head.layer} head {head.head}"


def circuit(heads: list[Head]) -> tuple[Head, Head] | None:
    """An induction head and a previous-token head before it. Of several, those that cost most."""
    pairs = [
        (first, second)
        for first, second in product(heads, heads)
        if first.layer < second.layer and min(first.previous_token, second.induction) > SCORE
    ]
    return max(pairs, key=lambda pair: pair[0].cost + pair[1].cost, default=None)


def circuit_sentence(heads: list[Head]) -> str:
    if not (found := circuit(heads)):
        return f"No pair of heads was seen to form an induction circuit.{_position_caveat(heads)}"
    first, second = found
    return (
        f"An induction circuit: {name(first)} gives {percent(first.previous_token, 0)} of its "
        f"attention to the previous token, and {name(second)} gives "
        f"{percent(second.induction, 0)} more to the token "
        f"after an earlier occurrence of the present one than position alone explains. Ablating "
        f"them costs {100 * first.cost:.0f} and {100 * second.cost:.0f} points."
    )


def _position_caveat(heads: list[Head]) -> str:
    head = max(heads, key=lambda head: head.induction_by_position)
    if head.induction_by_position <= SCORE:
        return ""
    return (
        f" {name(head).capitalize()} does look at the token after an earlier occurrence of the "
        f"present one, but position alone explains {percent(head.induction_by_position, 0)} of its "
        "attention there. The repeat's distance varies too little in this task to tell more."
    )


def reading_sentence(head: Head) -> str:
    places = [
        f"{place} ({percent(share, 0)})" for place, share in head.reads.items() if share >= READ
    ]
    return f"{name(head).capitalize()} reads {'; '.join(places) or 'none of the named places'}."


def sentences(heads: list[Head]) -> list[str]:
    return [*map(reading_sentence, heads)] if heads[0].reads else [circuit_sentence(heads)]


def reads_text(heads: list[Head]) -> str:
    rows = [[place, *(points(x.reads[place], 1) for x in heads)] for place in heads[0].reads]
    return table(["attention on", *map(name, heads)], rows)


def heads_text(heads: list[Head]) -> str:
    rows = []
    for head in heads:
        shares = head.previous_token, head.induction, head.induction_by_position, head.cost
        rows.append([name(head), *(points(share, 1) for share in shares)])
    header = ["", "previous token", "induction", "by position alone", "cost of ablating"]
    return "Heads\n" + table(header, rows)


def pair_rows(found: PairPatching) -> dict[str, list[float]]:
    """The stream before the layers, then each layer's heads and the stream after it."""
    rows = {"embeddings": found.by_position[0]}
    for layer, heads in enumerate(found.by_head_and_position):
        rows |= {f"layer {layer} head {head}": row for head, row in enumerate(heads)}
        rows[f"after layer {layer}"] = found.by_position[layer + 1]
    return rows


def pairs_text(found: PairPatching) -> str:
    rows = [[k, *(f"{round(100 * x)}" for x in row)] for k, row in pair_rows(found).items()]
    places = ["position", *map(str, range(len(found.tokens)))]
    wholes = [
        [f"layer {layer} head {head}", round(100 * share)]
        for layer, heads in enumerate(found.by_head)
        for head, share in enumerate(heads)
    ]
    text = (
        f"Patching {found.pairs} pair(s) of yours. The clean answer's logit leads by "
        f"{found.clean_gap:.1f}, and by {found.corrupted_gap:.1f}\nwhen corrupted. How much "
        f"of that returns when one site is restored?\n"
        f"{table(places, [['clean', *found.tokens], *rows])}"
    )
    return f"{text}\n{table(['at all positions', 'returns'], wholes)}" if wholes else text
