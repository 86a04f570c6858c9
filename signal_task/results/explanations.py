"""What is found by looking inside a model."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Patching:
    pairs: int  # inputs whose answer changed with the signal; the shares are of these
    sites: list[str]
    by_step: list[list[float]]  # [site][step]: share of pairs in which the first answer returns
    signal: list[float]  # [site]: the same for all signal positions together
    other_steps: list[float]  # [site]: and for all the other positions together


@dataclass(frozen=True)
class Probe:
    held_out: int  # inputs that the scores are on; none of them was fitted
    sites: list[str]
    by_step: list[list[float]]  # [site][step]: accuracy
    control: list[list[float]]  # the same after shuffling the labels
    positions: list[int] = field(default_factory=list)  # that of each step above
    not_probed: int = 0  # the other positions of an input


@dataclass(frozen=True)
class Focus:
    share: dict[str, float]  # of all attention, on "signal", "matching" and "others"
    uniform: dict[str, float]  # what even attention would give each
    favours_matching: float  # share of inputs in which a match gets more than another letter


@dataclass(frozen=True)
class Rung:
    count: int
    inputs: int
    mean: float  # share of the signal's attention that goes to matching letters
    low: float
    high: float


@dataclass(frozen=True)
class Mechanism:
    layer: int
    head: int  # whose ladder this is; the intervention sets every head of the layer
    ladder: list[Rung]
    points: list[list[float]]  # the encoder's output at the signal: [x, y, count]
    variance: float  # the share of it that lies in those two dimensions
    interventions: int  # on uniform inputs
    followed: float  # share of them in which the answer became the other count
    followed_balanced: float  # the same on count-balanced inputs, whose counts lie further apart
    answers: list[list[float]] = field(default_factory=list)  # [the other count, the mean answer]
    positions: int = 0  # of each input


@dataclass(frozen=True)
class PairPatching:
    pairs: int
    tokens: list[str]  # of the first clean input
    clean_gap: float  # by how much the clean answer's logit leads the corrupted one's
    corrupted_gap: float
    sites: list[str]
    by_position: list[list[float]]  # [site][position]: the share of the gap that returns
    by_head: list[list[float]]  # [layer][head]: the same for one head's output, at all positions
    by_head_and_position: list[list[list[float]]]


@dataclass(frozen=True)
class Head:
    layer: int
    head: int
    previous_token: float
    induction: float  # beyond what position alone explains
    cost: float  # the accuracy that is lost when its output is replaced by its mean
    reads: dict[str, float] = field(default_factory=dict)  # its attention on the task's landmarks
    induction_by_position: float = 0.0  # what its attention would score on another input


@dataclass(frozen=True)
class Stage:
    step: int
    loss: float | None
    previous_token: list[float]  # of each head, in the order of `Explanation.heads`
    induction: list[float]


@dataclass(frozen=True)
class Explanation:
    inputs: int
    drawn_from: str  # such as "random inputs"
    accuracy: float
    accuracy_with_working: float | None  # If there is any, the ablations are scored on it too.
    patching: Patching | None
    probes: dict[str, Probe]  # for "signal", and for "count" or "answer"
    ablation: dict[str, float]
    attention: Focus | None
    not_applicable: dict[str, str]  # analysis: the reason
    mechanism: Mechanism | None = None
    pairs: PairPatching | None = None
    heads: list[Head] = field(default_factory=list)  # of a next-token model
    formation: list[Stage] = field(default_factory=list)  # the same at each snapshot

    @property
    def unablated(self) -> float:
        return self.accuracy if self.accuracy_with_working is None else self.accuracy_with_working


@dataclass(frozen=True)
class Lens:
    """What the model would answer if it stopped after each layer (nostalgebraist 2020)."""

    logits: Any  # a tensor (sites, outputs, classes); the last site gives the model's own logits
    sites: list[str]
    outputs: list[str]  # If each position answers, these are the symbols that the model reads.
    classes: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Circuits:
    """Each head's weights, multiplied out over the vocabulary (Elhage et al. 2021)."""

    qk: Any  # a tensor (layers, heads, query token, key token): the attention score
    ov: Any  # a tensor (layers, heads, token attended to, class): what that adds to each logit
    tokens: list[str]
    classes: list[str]
    notes: list[str]  # where these differ from what the model computes
