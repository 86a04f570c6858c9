"""Runs every analysis that applies to a model and its task, on one set of inputs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch

from signal_task import memory
from signal_task.analysis.batching import answers, batches, read_taps
from signal_task.analysis.causality import check_no_peeking
from signal_task.analysis.generating import wrong_answers
from signal_task.analysis.interpret.ablation import ablate, accuracy
from signal_task.analysis.interpret.focus import decoder_focus
from signal_task.analysis.interpret.heads import describe_heads, formation
from signal_task.analysis.interpret.mechanism import find_mechanism, mechanism_problem
from signal_task.analysis.interpret.patching import (
    PROBED_POSITIONS,
    patch_by_position,
    residual_sites,
)
from signal_task.analysis.interpret.probes import probe
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.labels import IGNORED, scored
from signal_task.nn.model import Transformer
from signal_task.nn.wrappers import weights_taps
from signal_task.results.explanations import Explanation
from signal_task.shares import Progress, silent
from signal_task.tasks import NextTokenTask, Task


def default_samples(task: Task) -> int:
    return min(4000, max(100, 100_000 // task.answer_kind.usual_positions))


def explaining_bytes(config: Config, task: Task, samples: int) -> int:
    """What is sure to be held at once: the inputs, and the vectors for the probes."""
    n, count = task.answer_kind.usual_positions, task.source.count(task.source.typical_length)
    distinct = min(samples, count // 2) if count else 1
    probed = min(task.source.typical_length, PROBED_POSITIONS) * (config.num_enc_layers + 1)
    return 8 * n * samples + memory.FLOAT * distinct * probed * config.hidden * 3 // 4


def explain(
    model: Transformer,
    task: Task,
    samples: int,
    seed: int = 0,
    progress: Progress = silent,
    snapshots: Iterable[tuple[int, Transformer]] = (),
) -> Explanation:
    rng, kind = stream(seed, "explain"), task.answer_kind
    # Distinct inputs, or a probe would be scored on some that it was fitted to.
    drawn = rng.permutation(
        np.unique(task.source.draw(rng, samples, task.source.typical_length), axis=0)
    )
    drawn = drawn[scored(task.answer_kind.labels(drawn))]
    if len(drawn) < 2:
        raise UserError("too few inputs have a label that counts; try more --samples")
    tokens, labels = torch.from_numpy(drawn), torch.from_numpy(task.answer_kind.labels(drawn))
    check_no_peeking(model, task, drawn)
    first_scored = (labels != IGNORED).int().argmax(1, keepdim=True)
    first = labels.gather(1, first_scored)[:, 0]
    targets, skipped = {"count" if task.answer_kind.counts else "answer": first}, {}
    patching = focus = None
    if task.signals:
        targets = {"signal": tokens[:, 0]} | targets
        changed, symbols = drawn.copy(), len(task.symbols)
        changed[:, 0] = (drawn[:, 0] + rng.integers(1, symbols, len(drawn))) % symbols
        changed = kind.rows(kind.inputs(changed))
        patching = patch_by_position(
            model, tokens, torch.from_numpy(changed), task.signals, progress, labels != IGNORED
        )
        focus = decoder_focus(model, tokens, task.signals) if task.answer_kind.queries else None
        if patching is None:
            skipped["patching"] = "changing the signal never changes this model's answer"
    elif not task.answer_kind.counts:
        skipped = {"patching": "no position asks a question; give clean and corrupted inputs"}
    else:
        names = ("patching", "signal probe", "attention on the signal")
        skipped = dict.fromkeys(names, f"the {task.name} task has no signal")
    if not model.encoder.scheme.adds_vectors:
        skipped["position ablation"] = "this model adds no positional vectors"
    mechanism = None
    if problem := mechanism_problem(model, task):
        skipped["mechanism"] = problem
    else:
        mechanism = find_mechanism(model, task, min(samples, 2000), seed, progress)

    # A probe of a position that holds the answer, or that comes after it, would show nothing.
    before = kind.before_the_answer(drawn)
    probed = set(range(min(before, PROBED_POSITIONS)))
    if not kind.queries:  # The first answer is then given at a position of its own.
        probed.add(int(first_scored.flatten().mode().values))
    positions = sorted(probed)
    values = _vectors(model, tokens, positions)
    shuffle = torch.from_numpy(rng.permutation(len(tokens)))
    right, left = accuracy(model, tokens, labels), ablate(model, tokens, labels, progress)
    wrong = wrong_answers(model, task, drawn, answers(model, tokens).numpy(), labels.numpy())
    heads, stages = [], []
    with_shares = weights_taps(model, shares_only=True)
    if isinstance(task, NextTokenTask) and len(with_shares) < len(model.encoder.layers):
        skipped["head scores for some layers"] = (
            "their weights are no shares, or their heads no taps"
        )
    if isinstance(task, NextTokenTask) and with_shares:
        heads = describe_heads(model, task, tokens, labels, {k: right - v for k, v in left.items()})
        stages = formation(snapshots, task, tokens[:500])
    return Explanation(
        inputs=len(tokens),
        drawn_from=task.source.name,
        accuracy=1 - float(wrong.mean()),
        accuracy_with_working=right if kind.has_working else None,
        patching=patching,
        probes={
            name: replace(
                probe(values, target, target[shuffle], progress),
                positions=positions,
                not_probed=before - len(positions),
            )
            for name, target in targets.items()
        },
        ablation=left,
        attention=focus,
        not_applicable=skipped,
        mechanism=mechanism,
        heads=heads,
        formation=stages,
    )


def _vectors(
    model: Transformer, tokens: torch.Tensor, positions: list[int]
) -> dict[str, torch.Tensor]:
    """Gives each site's vectors, (inputs, probed positions, hidden)."""
    shape = len(tokens), len(positions), model.encoder.embed.embedding_dim
    kept = {site: torch.empty(shape) for site in residual_sites(model)}
    for batch, rows in batches(model, tokens, torch.arange(len(tokens))):
        for site, value in read_taps(model, batch, kept).items():
            kept[site][rows] = value[:, positions].to(kept[site])
    return kept
