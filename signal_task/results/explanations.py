"""What is found by looking inside a model."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Patching:
    """The signal is changed, and one site, a named place in the model, is put back as it was.

    Attributes:
        pairs: inputs whose answer changed with the signal. The shares are of these.
        sites: their names.
        by_step: for each site and position, the share of pairs in which the first answer returns.
        signal: for each site, the same for all signal positions together.
        other_steps: and for all the other positions together.
    """

    pairs: int
    sites: list[str]
    by_step: list[list[float]]
    signal: list[float]
    other_steps: list[float]


@dataclass(frozen=True)
class Probe:
    """How well a linear classifier reads one fact from the model's vectors.

    Attributes:
        held_out: inputs that the scores are on. None of them was fitted.
        sites: the places in the model that were read.
        by_step: for each site and probed position, the accuracy.
        control: the same after shuffling the labels.
        positions: the probed positions.
        not_probed: how many other positions an input has.
    """

    held_out: int
    sites: list[str]
    by_step: list[list[float]]
    control: list[list[float]]
    positions: list[int] = field(default_factory=list)
    not_probed: int = 0


@dataclass(frozen=True)
class Focus:
    """Where the decoder's attention goes.

    Attributes:
        share: of all attention, on "signal", "matching" and "others".
        uniform: what even attention would give each.
        favours_matching: the share of inputs in which a match gets more than another letter.
    """

    share: dict[str, float]
    uniform: dict[str, float]
    favours_matching: float


@dataclass(frozen=True)
class Rung:
    """The share of the signal's attention that goes to matching letters, at one count.

    Attributes:
        count: the true count.
        inputs: how many have it.
        mean: of that share.
        low: the least.
        high: the most.
    """

    count: int
    inputs: int
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Mechanism:
    """The test of whether a model counts by the share of its attention.

    Attributes:
        layer: in which that holds best.
        head: whose ladder this is. The intervention sets every head of the layer.
        ladder: a `Rung` for each count.
        points: the encoder's output at the signal, as [x, y, count].
        variance: the share of it that lies in those two dimensions.
        interventions: uniform inputs that were given another count's attention.
        followed: the share of them in which the answer became the other count.
        followed_balanced: the same on count-balanced inputs, whose counts lie further apart.
        answers: pairs of the other count and the mean answer.
        positions: of each input.
    """

    layer: int
    head: int
    ladder: list[Rung]
    points: list[list[float]]
    variance: float
    interventions: int
    followed: float
    followed_balanced: float
    answers: list[list[float]] = field(default_factory=list)
    positions: int = 0


@dataclass(frozen=True)
class PairPatching:
    """Your corrupted inputs, each patched from its clean one.

    Attributes:
        pairs: how many there are.
        tokens: of the first clean input.
        clean_gap: by how much the clean answer's logit leads the corrupted one's.
        corrupted_gap: the same on the corrupted inputs.
        sites: the places in the model that were patched.
        by_position: for each site and position, the share of the gap that returns.
        by_head: for each layer and head, the same for that head's output at all positions.
        by_head_and_position: and at one position.
    """

    pairs: int
    tokens: list[str]
    clean_gap: float
    corrupted_gap: float
    sites: list[str]
    by_position: list[list[float]]
    by_head: list[list[float]]
    by_head_and_position: list[list[list[float]]]


@dataclass(frozen=True)
class Head:
    """What one attention head of a next-token model does.

    Attributes:
        layer: its layer, from 0.
        head: its number there.
        previous_token: its share of attention on the token before.
        induction: its share on what followed the present token, beyond what position explains.
        cost: the accuracy that is lost when its output is replaced by its mean.
        reads: its attention on each of the task's landmarks.
        induction_by_position: what its attention would score on another input.
    """

    layer: int
    head: int
    previous_token: float
    induction: float
    cost: float
    reads: dict[str, float] = field(default_factory=dict)
    induction_by_position: float = 0.0


@dataclass(frozen=True)
class Stage:
    """The heads at one snapshot of training.

    Attributes:
        step: of training.
        loss: at that step.
        previous_token: of each head, in the order of `Explanation.heads`.
        induction: likewise.
    """

    step: int
    loss: float | None
    previous_token: list[float]
    induction: list[float]


@dataclass(frozen=True)
class Explanation:
    """What `Run.explain` returns. A part that does not apply is None, or empty.

    Attributes:
        inputs: how many distinct ones were used.
        drawn_from: such as "random inputs".
        accuracy: on those inputs.
        accuracy_with_working: if the model writes any. The ablations are then scored on it too.
        patching: where the signal travels.
        probes: for "signal", and for "count" or "answer".
        ablation: the accuracy that is left without each part.
        attention: where the decoder looks.
        not_applicable: for each analysis that was left out, the reason.
        mechanism: how the model counts.
        pairs: the patching of your own inputs.
        heads: those of a next-token model.
        formation: the same at each snapshot.
        unablated: the accuracy to compare `ablation` with.
    """

    inputs: int
    drawn_from: str
    accuracy: float
    accuracy_with_working: float | None
    patching: Patching | None
    probes: dict[str, Probe]
    ablation: dict[str, float]
    attention: Focus | None
    not_applicable: dict[str, str]
    mechanism: Mechanism | None = None
    pairs: PairPatching | None = None
    heads: list[Head] = field(default_factory=list)
    formation: list[Stage] = field(default_factory=list)

    @property
    def unablated(self) -> float:
        return self.accuracy if self.accuracy_with_working is None else self.accuracy_with_working


@dataclass(frozen=True)
class Lens:
    """What the model would answer if it stopped after each layer (nostalgebraist 2020).

    Attributes:
        logits: a tensor (sites, outputs, classes). The last site gives the model's own logits.
        sites: the places in the model that were read.
        outputs: their names. If each position answers, these are the symbols that the model reads.
        classes: the names of the answers.
        notes: what a reader should know.
    """

    logits: Any
    sites: list[str]
    outputs: list[str]
    classes: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Circuits:
    """Each head's weights, multiplied out over the vocabulary (Elhage et al. 2021).

    Attributes:
        qk: a tensor (layers, heads, query token, key token) of attention scores.
        ov: a tensor (layers, heads, token attended to, class) of what that adds to each logit.
        tokens: their names.
        classes: the names of the answers.
        notes: where these differ from what the model computes.
    """

    qk: Any
    ov: Any
    tokens: list[str]
    classes: list[str]
    notes: list[str]
