"""Runs every analysis that applies to a model and its task, on one set of inputs."""

from dataclasses import dataclass

import numpy as np
import torch

from signal_task.analysis.ablation import ablate, accuracy
from signal_task.analysis.focus import Focus, decoder_focus
from signal_task.analysis.patching import Patching, patch_by_step, residual_sites
from signal_task.analysis.probes import Probe, probe
from signal_task.nn.model import Transformer
from signal_task.nn.taps import record
from signal_task.seeds import stream
from signal_task.tasks import Task


@dataclass(frozen=True)
class Explanation:
    inputs: int
    accuracy: float
    patching: Patching | None
    probes: dict[str, Probe]  # for "signal" and "count"
    ablation: dict[str, float]
    attention: Focus | None
    not_applicable: dict[str, str]  # analysis: the reason


def default_samples(task: Task) -> int:
    return min(4000, max(100, 100_000 // task.steps))


def explain(model: Transformer, task: Task, samples: int, seed: int = 0) -> Explanation:
    rng = stream(seed, "explain")
    # Distinct inputs, or a probe would be scored on some that it was fitted to.
    drawn = rng.permutation(np.unique(task.sample(rng, samples, task.max_len), axis=0))
    tokens, labels = torch.from_numpy(drawn), torch.from_numpy(task.label(drawn)).long()
    targets, skipped = {"count": labels[:, 0]}, {}
    patching = focus = None
    if task.signals:
        targets = {"signal": tokens[:, 0]} | targets
        changed, symbols = drawn.copy(), len(task.symbols)
        changed[:, 0] = (drawn[:, 0] + rng.integers(1, symbols, len(drawn))) % symbols
        patching = patch_by_step(model, tokens, torch.from_numpy(changed), task.signals)
        focus = decoder_focus(model, tokens, task.signals)
        if patching is None:
            skipped["patching"] = "changing the signal never changes this model's answer"
    else:
        names = ("patching", "signal probe", "attention on the signal")
        skipped = dict.fromkeys(names, f"the {task.name} task has no signal")
    if not model.encoder.scheme.adds_vectors:
        skipped["position ablation"] = "this model adds no positional vectors"

    values = record(model, tokens, residual_sites(model))[1]
    shuffle = torch.from_numpy(rng.permutation(len(tokens)))
    return Explanation(
        inputs=len(tokens),
        accuracy=accuracy(model, tokens, labels),
        patching=patching,
        probes={name: probe(values, target, target[shuffle]) for name, target in targets.items()},
        ablation=ablate(model, tokens, labels),
        attention=focus,
        not_applicable=skipped,
    )
