"""An explanation as tables, and as a few sentences that follow from its numbers."""

import textwrap
from collections.abc import Iterable
from statistics import mean

from signal_task.results.explanations import Explanation, Focus, Mechanism, Patching, Probe
from signal_task.shares import percent, points
from signal_task.views import circuits
from signal_task.views.terminal import table

LEARNED = 0.95  # accuracy below which there is no working mechanism to explain
MOST, FEW = 0.8, 0.2  # a verdict needs one share above the first and its rival below the second
ENOUGH_PAIRS = 30
PARTLY = 0.4  # of answers that follow an intervention
SHOWN_RUNGS = 13
PROBED = {"signal": "the signal's letter", "count": "the count", "answer": "the first answer"}


def site_label(site: str) -> str:
    return "embeddings" if site.endswith("embeddings") else f"after layer {site.split('.')[2]}"


def part_label(part: str) -> str:
    return "the first position's vector" if part == "position of step 0" else part


def verdict(patching: Patching) -> str:
    """Where the encoder's output holds the answer: "gathered", "spread" or "mixed"."""
    signal, others = patching.signal[-1], patching.other_steps[-1]
    if patching.pairs < ENOUGH_PAIRS or max(signal, others) < MOST or min(signal, others) > FEW:
        return "mixed"
    return "gathered" if signal > others else "spread"


def sentences(found: Explanation) -> list[str]:
    if found.accuracy < LEARNED:
        return [
            f"The model has not learned the task: it is right on {percent(found.accuracy, 1)} of "
            "these inputs. The numbers describe what it does, but they show no way of solving it.",
            *_working_sentences(found),
        ]
    said = [f"The model is right on {percent(found.accuracy, 1)} of these inputs."]
    said += _working_sentences(found)
    if found.patching:
        said.append(_patching_sentence(found.patching))
    target = list(found.probes)[-1]
    said.append(_probe_sentence(found.probes[target], PROBED[target]))
    needed = [
        part_label(part) for part, left in found.ablation.items() if left < found.unablated / 2
    ]
    spare = [
        part_label(part) for part, left in found.ablation.items() if left > found.unablated - 0.01
    ]
    if needed:
        said.append(f"Ablating any of these halves the accuracy or worse: {_some(needed)}.")
    if spare:
        said.append(f"Ablating any one of these costs under a point: {_some(spare)}.")
    if found.attention:
        said.append(_focus_sentence(found.attention))
    if found.mechanism:
        said.append(mechanism_sentence(found.mechanism))
    if found.heads:
        said += circuits.sentences(found.heads)
    return said


def _working_sentences(found: Explanation) -> list[str]:
    """Why the table of ablations starts below the model's accuracy, if it does."""
    if found.unablated >= found.accuracy:
        return []
    working = percent(found.unablated, 1)
    return [f"Its working is right on {working}, and the ablations are scored on that."]


def mechanism_sentence(mechanism: Mechanism) -> str:
    if mechanism.interventions < ENOUGH_PAIRS:
        return "Too few inputs could be given another count's attention to say how it counts."
    conclusion = "This model does not count by"
    if mechanism.followed > PARTLY:
        conclusion = "This model counts only partly by"
    if mechanism.followed >= MOST:
        conclusion = "This model counts by"
    return (
        f"{conclusion} the share of the signal's attention that goes to matching letters: with "
        f"that share set to another count's in layer {mechanism.layer}, the answer becomes that "
        f"count in {percent(mechanism.followed, 0)} of {mechanism.interventions:,} inputs of "
        "random letters. Where every count is equally common, it does so in "
        f"{percent(mechanism.followed_balanced, 0)}."
    )


def as_text(found: Explanation) -> str:
    parts = [f"{found.inputs:,} distinct {found.drawn_from}. All figures are percentages."]
    if patching := found.patching:
        rows = [
            [*row, rest] for row, rest in zip(patching.by_step, patching.other_steps, strict=True)
        ]
        parts.append(
            "Patching: the signal is changed and one site is restored. How often does the first\n"
            f"answer return, in the {patching.pairs:,} inputs where it had changed?\n"
            + _by_step(patching.sites, rows, "all others", range(len(rows[0]) - 1))
        )
    for target, probe in found.probes.items():
        rows = [
            [*row, mean(control)] for row, control in zip(probe.by_step, probe.control, strict=True)
        ]
        title = f"Linear probe for {PROBED[target]}: accuracy on {probe.held_out:,} held-out inputs"
        parts.append(f"{title}\n{_by_step(probe.sites, rows, 'shuffled', probe.positions)}")
    left = {"nothing": found.unablated} | found.ablation
    cells = [[part_label(part), points(share, 1)] for part, share in left.items()]
    parts.append("Mean ablation\n" + table(["replaced by its mean", "accuracy"], cells))
    if focus := found.attention:
        cells = [[k, points(focus.share[k], 1), points(focus.uniform[k], 1)] for k in focus.share]
        parts.append("The decoder's attention\n" + table(["on", "share", "if uniform"], cells))
    if found.mechanism:
        parts.append(_mechanism_text(found.mechanism))
    if found.heads:
        parts.append(circuits.heads_text(found.heads))
    if found.heads and found.heads[0].reads:
        parts.append(circuits.reads_text(found.heads))
    if found.pairs:
        parts.append(circuits.pairs_text(found.pairs))
    if found.not_applicable:
        parts.append("\n".join(f"No {name}: {why}." for name, why in found.not_applicable.items()))
    return "\n\n".join(
        [
            *parts,
            "\n".join(textwrap.fill(line, 88, break_on_hyphens=False) for line in sentences(found)),
        ]
    )


def _mechanism_text(mechanism: Mechanism) -> str:
    shown = mechanism.ladder[:: -(-len(mechanism.ladder) // SHOWN_RUNGS)]
    rows = [
        [name, *(points(getattr(rung, field), 1) for rung in shown)]
        for name, field in [("mean", "mean"), ("lowest", "low"), ("highest", "high")]
    ]
    return (
        "Mechanism: the share of the signal's attention on matching letters, in "
        f"layer {mechanism.layer}, head {mechanism.head}\n"
        f"{table(['count', *(str(rung.count) for rung in shown)], rows)}\n"
        f"Two dimensions hold {percent(mechanism.variance, 0)} of the variance of the "
        "signal's vector."
    )


def _by_step(sites: list[str], rows: list[list[float]], last: str, positions: Iterable[int]) -> str:
    cells = [
        [site_label(site), *(points(x, 0) for x in row)]
        for site, row in zip(sites, rows, strict=True)
    ]
    return table(["position", *map(str, positions), last], cells)


def _some(parts: list[str]) -> str:
    return ", ".join(parts[:6]) + (f" and {len(parts) - 6} more" if len(parts) > 6 else "")


def _patching_sentence(patching: Patching) -> str:
    conclusion = {
        "gathered": "What decides the answer is gathered at the signal",
        "spread": "What decides the answer is spread over the positions after the signal",
        "mixed": "The evidence on where the answer is held is mixed",
    }[verdict(patching)]
    return (
        f"{conclusion}: restoring the encoder's output at the signal brings back "
        f"{percent(patching.signal[-1], 0)} of {patching.pairs:,} answers, and at all other "
        f"positions {percent(patching.other_steps[-1], 0)}."
    )


def _probe_sentence(probe: Probe, target: str) -> str:
    scores, control = probe.by_step[-1], mean(probe.control[-1])
    figures = f"{percent(max(scores), 0)}, against {percent(control, 0)} with shuffled labels"
    if control >= MOST:
        return f"The probes for {target} show nothing, as guessing does as well ({figures})."
    if max(scores) < MOST:
        found = f"No probe reads {target} well from one position (at best {figures})."
    else:
        clear = [str(at) for at, x in zip(probe.positions, scores, strict=True) if x >= MOST]
        where = "every position probed" if len(clear) == len(scores) else f"position {_some(clear)}"
        found = (
            f"A linear probe reads {target} from the encoder's output at {where} (up to {figures})."
        )
    if probe.not_probed:
        total = len(scores) + probe.not_probed
        found += f" Of the {total:,} positions, {probe.not_probed:,} were not probed."
    return found


def _focus_sentence(focus: Focus) -> str:
    return (
        f"The decoder gives the signal {percent(focus.share['signal'], 0)} of its attention "
        f"(uniform: {percent(focus.uniform['signal'], 0)}), and prefers matching letters to the "
        f"others in {percent(focus.favours_matching, 0)} of inputs."
    )
