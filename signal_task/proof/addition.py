"""The argument for addition: list the short sums, bound the long ones, then run real numbers."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import batches
from signal_task.analysis.generating import generate
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.labels import IGNORED
from signal_task.nn.model import Transformer
from signal_task.nn.positions import Clipped
from signal_task.proof.columns import ColumnBounds, every_case
from signal_task.proof.door import Unsupported, admitted, assumption
from signal_task.proof.ranges import ROOM, known_or
from signal_task.results import Bounded, Enumerated, Progress, Proof, WrongSum
from signal_task.tasks import Ids
from signal_task.tasks.addition import PLUS, Addition, prompts_of

LISTED = 2  # digits
LENGTHS = (3, 4, 6, 10, 30, 100, 300)  # of the real sums that are tried
SUSPECTS = 200  # the cases with the worst bounds, which are planted in real sums


def prove(
    model: Any, task: Addition, config: Config, up_to: int | None, progress: Progress
) -> Proof:
    real = _let_in(model, task, config)
    exact, longest = copy.deepcopy(real).double(), up_to or math.inf
    verdict = partial(Proof, up_to=up_to, unit="digits", margin_of="the gap between two logits")
    listed, bounded, suspects, obstacle = Enumerated(0, 0, None), None, every_case()[:0], None
    for length in range(1, int(min(LISTED, longest)) + 1):
        digits = np.indices([10] * 2 * length).reshape(2 * length, -1).T
        prompts = prompts_of(digits[:, :length], digits[:, length:])
        margins = _margins(exact, task, prompts).minimum(_margins(real, task, prompts))
        if not margins.min() > ROOM:
            known = verdict("undecided", proved_up_to=length - 1, enumerated=listed)
            return _refuted(real, task, prompts[margins.argsort().numpy()], known)
        least = min(margins.min().item(), listed.margin or math.inf)
        listed = Enumerated(length, listed.bags + len(prompts), least)
    if longest > LISTED:
        bounded, suspects, obstacle = _bound(real, longest, progress)
    reached = bounded.up_to if bounded else listed.up_to
    margin = min(x for x in (listed.margin, bounded and bounded.margin) if x)
    proof = verdict(
        "proved" if reached == up_to else "undecided", proved_up_to=reached, enumerated=listed,
        bounded=bounded, margin=margin,
        reason=obstacle and f"{obstacle}; a search found no wrong sum",
    )  # fmt: skip
    for length, prompts in _real_sums(task, suspects, longest):
        progress("adding real numbers", 0)
        claimed, margins = length <= (reached or math.inf), _margins(real, task, prompts)
        if not margins.min() > (margin / 2 if claimed else 0):
            known = (
                verdict("undecided", proved_up_to=listed.up_to, enumerated=listed)
                if claimed
                else proof
            )
            return _refuted(real, task, prompts[margins.argsort().numpy()], known)
    return proof


def _let_in(model: Any, task: Addition, config: Config) -> Transformer:
    real = admitted(model, task, config)
    if assumption(task):
        raise Unsupported("the argument for addition is for our own task, unchanged")
    scheme = real.encoder.scheme
    if not (type(scheme) is Clipped and scheme.options["reach"] > 1 and task.options["coupled"]):
        raise Unsupported(
            "the argument for addition needs coupled ids, and clipped positions of reach 2 or more"
        )
    if config.num_enc_layers != 1:
        raise Unsupported("the argument for addition is for one layer")
    return real


def _bound(
    model: Transformer, longest: float, progress: Progress
) -> tuple[Bounded | None, Tensor, str | None]:
    """As far as the bounds reach; the cases that stop them; and why, if that is not all the way."""
    cases, suspects, obstacle = every_case(), every_case()[:0], None
    for end in [longest, *(n for n in (1000, 10) if n < longest)]:
        progress("bounding every column", 0)
        bounds = ColumnBounds(model, LISTED + 1, end)
        margins = bounds.margins(cases)
        if (least := margins.min().item()) > ROOM:
            return (
                Bounded(LISTED + 1, None if end == math.inf else int(end), len(cases), least),
                suspects,
                obstacle,
            )
        suspects, failed = cases[margins.argsort()[:SUSPECTS]], int((margins <= ROOM).sum())
        obstacle = (
            obstacle
            or bounds.obstacle()
            or f"the bounds fail in {failed:,} of {len(cases):,} cases"
        )
    return None, suspects, obstacle


def _real_sums(task: Addition, suspects: Tensor, longest: float) -> Iterator[tuple[int, Ids]]:
    """Uniform digits, chains of carries, and crowds of one digit with a few others among them."""
    rng = stream(0, "proof", 3)
    for length in sorted({int(min(n, longest)) for n in LENGTHS}):
        size = 4 + 3000 // length
        crowds = np.repeat(rng.integers(10, size=(2, size, 1)), length, 2)
        crowds[1, ::2] = crowds[0, ::2]
        crowds = np.where(
            rng.random((size, length)) < 2 / length, rng.integers(10, size=crowds.shape), crowds
        )
        for i, (x, y, written, a, b, _) in enumerate(suspects[:size].tolist()):
            carry = 9 * ((written - x - y) % 10)
            crowds[:, i, -3:] = (
                [[0, 0, a], [0, 0, b]] if x == PLUS else [[a, x, carry], [b, y, carry]]
            )
        drawn = [sampler(rng, size, length) for sampler in (task.sample, task.sample_balanced)]
        yield length, np.concatenate([*drawn, prompts_of(*crowds)])


def _margins(model: Transformer, task: Addition, prompts: Ids) -> Tensor:
    """(prompts,): the least by which a right digit's logit leads, on the ordinary forward pass."""
    rows, found = task.answer_kind.rows(prompts), []
    for tokens, labels in batches(
        model, torch.from_numpy(rows), torch.from_numpy(task.labels(rows))
    ):
        logits, right = model(tokens).double(), labels.relu()[..., None]
        lead = logits.gather(2, right)[..., 0] - logits.scatter(2, right, -math.inf).amax(2)
        found.append(known_or(lead, -math.inf).masked_fill(labels == IGNORED, math.inf).amin(1))
    return torch.cat(found)


def _refuted(model: Transformer, task: Addition, suspects: Ids, known: Proof) -> Proof:
    """Only if generating gives another answer than Python's own +."""
    for prompt in suspects[:5]:
        text, said = task.format(prompt), task.answer_kind.text(generate(model, task, prompt))
        if said != (truth := str(sum(map(int, text.split("+"))))):
            wrong = WrongSum(text, said, truth, task.answer_kind.input_length(len(prompt)))
            return replace(
                known, verdict="refuted", counterexample=wrong, confirmed=True, reason=None
            )
    closest = task.format(suspects[0])
    return replace(known, reason=f"{closest} is too close to call, or departs from the bounds")
