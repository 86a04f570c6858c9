"""`Run`: a trained model, and all that can be asked of it."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signal_task import memory
from signal_task.config import Config
from signal_task.config.numbers import number
from signal_task.config.settings import LONGEST_CLAIM, MAX_LENGTH, coerce
from signal_task.errors import UserError
from signal_task.results import (
    Evaluation,
    Example,
    Explanation,
    LengthResult,
    Progress,
    Proof,
    silent,
)
from signal_task.runs.folders import find_checkpoint, run_folder_of, snapshots_of
from signal_task.tasks import Task
from signal_task.views import explanation, proofs
from signal_task.views.captions import heading
from signal_task.views.terminal import remark

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch import nn

    from signal_task.checkpoints import Checkpoint


def open_run(path: str | Path, model: "nn.Module | None" = None) -> "Run":
    """From a run folder or a checkpoint. `model` takes the weights if the run trained your own."""
    path = find_checkpoint(path)

    from signal_task.checkpoints import read_checkpoint

    return Run(read_checkpoint(path, model))


class PrintedExplanation(Explanation):
    def __repr__(self) -> str:
        return explanation.as_text(self)


class PrintedProof(Proof):
    def __repr__(self) -> str:
        return proofs.as_text(self)


@dataclass(frozen=True, repr=False)
class Run:
    """A model, with the settings and the task that it was trained on."""

    checkpoint: "Checkpoint"
    metrics: dict[str, float] | None = None  # the last logged, if just trained here

    def __repr__(self) -> str:
        return heading(self.checkpoint)

    @property
    def path(self) -> Path:
        """The run's folder, or the file if that is not a run's latest checkpoint."""
        return run_folder_of(self.checkpoint.path) or self.checkpoint.path

    @property
    def config(self) -> Config:
        return self.checkpoint.config

    @property
    def task(self) -> Task:
        return self.checkpoint.task

    @property
    def model(self) -> Any:
        return self.checkpoint.model

    @property
    def step(self) -> int:
        return self.checkpoint.step

    def predict(self, text: str) -> list[int]:
        """The answers to one input, typed as for test.py."""
        import torch

        from signal_task.analysis.batching import answers
        from signal_task.nn.wrappers import is_ours

        if self.task.answer_kind.generated:
            return self._generated(text, silent)
        tokens = torch.from_numpy(self._tokens(text))
        if is_ours(self.model):
            self._require_size(len(tokens))
            return list(self.model.predict(tokens).tolist())
        return list(answers(self.model, tokens[None]).flatten().tolist())

    def generate(self, text: str, progress: Progress = silent) -> str:
        """The answer that the model writes after this prompt, each token the likeliest."""
        kind: Any = self.task.answer_kind
        if not kind.generated:
            raise UserError(f"{self.task.name} is no next-token task; predict gives its answers")
        return str(kind.text(self._generated(text, progress)))

    def example(
        self, text: str | None = None, signal: str | None = None, seed: int = 0, maps: bool = True
    ) -> Example:
        """All there is to see of one input: the typed one, or a random one with that signal."""
        from signal_task.analysis.example import example_tokens, run_example

        tokens = example_tokens(self.task, text, signal, coerce("seed", seed))
        self._require_size(len(tokens), maps)
        return run_example(self._ours(), self.task, tokens, maps)

    def plot(self, text: str | None = None) -> "Figure":
        """The attention and the positional vectors, on one input."""
        from signal_task.views.heatmap_charts import heatmap_figure
        from signal_task.views.heatmaps import example_heatmaps

        return heatmap_figure(list(example_heatmaps(self.example(text)).values()))

    def evaluate(
        self,
        samples: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        *,
        gpus: int | None = None,
    ) -> Evaluation:
        """On every input, or on `samples` of them if there are too many."""
        from signal_task.analysis.evaluate import evaluate

        self._require_memory(self.task.max_len)
        return evaluate(
            self._on(gpus), self.task, _samples(samples), coerce("seed", seed), progress
        )

    def evaluate_lengths(
        self,
        lengths: Iterable[int],
        samples: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        every_input: bool = True,
        *,
        gpus: int | None = None,
    ) -> list[LengthResult]:
        """On samples of each length and, where bags can stand for inputs, on every input."""
        from signal_task.analysis.example import length_problem
        from signal_task.proof.every_input import score_length

        model, task = self._on(gpus), self.task
        lengths = [number("a length", str(n), int, 1, MAX_LENGTH) for n in lengths]
        for length in lengths:
            if not length_problem(model, task, length):
                self._require_memory(length)
        samples, seed = _samples(samples), coerce("seed", seed)
        return [
            score_length(model, task, self.config, n, samples, seed, progress, every_input)
            for n in lengths
        ]

    def prove(self, up_to: int | None = None, progress: Progress = silent) -> Proof:
        """Whether the model is right on every input of every length, or of 1 to `up_to`."""
        from signal_task.proof.prove import prove

        if up_to is not None:
            up_to = number("up_to", str(up_to), int, 1, LONGEST_CLAIM)
        return PrintedProof(**vars(prove(self.model, self.task, self.config, up_to, progress)))

    def predict_bag(self, signals: str, counts: Mapping[str, int]) -> list[int]:
        """The answers to any input with these signals and so many of each letter, however long."""
        from signal_task.proof.search import bag_answer

        return bag_answer(self.model, self.task, self.config, self._tokens(signals), counts)

    def explain(
        self,
        samples: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        *,
        gpus: int | None = None,
        clean: str | Sequence[str] = (),
        corrupted: str | Sequence[str] = (),
    ) -> Explanation:
        """How the model finds its answer, by patching, probing and ablation. Inputs of your own
        are patched too: each `corrupted` one from the `clean` one at the same index."""
        from signal_task.analysis.explain import default_samples, explain
        from signal_task.analysis.pairs import checked_pairs, patch_pairs

        samples = _samples(samples, 100, 100_000) or default_samples(self.task)
        needed = memory.analysis_bytes(self.config, self.task, samples)
        memory.require(needed, f"explaining {samples:,} inputs", "lower --samples")
        model, pairs = self._ours(gpus), None
        if clean or corrupted:
            given = [
                [*map(self._tokens, [x] if isinstance(x, str) else x)] for x in (clean, corrupted)
            ]
            for tokens in given[0][:1]:
                self._require_size(len(tokens))
            pairs = patch_pairs(model, self.task, checked_pairs(self.task, *given), progress)
        found = explain(
            model, self.task, samples, coerce("seed", seed), progress, self._snapshots()
        )
        if pairs:
            found.not_applicable.pop("patching", None)
        return PrintedExplanation(**vars(replace(found, pairs=pairs)))

    def _snapshots(self) -> Iterator[tuple[int, Any]]:
        for step, path in snapshots_of(self.path).items():
            try:
                yield step, open_run(path).model
            except UserError as error:
                remark(f"warning: left out {error}")

    def _generated(self, text: str, progress: Progress) -> list[int]:
        from signal_task.analysis.generating import generate

        prompt = self._tokens(text)
        self._require_size(len(prompt))
        return generate(self._on(None), self.task, prompt, progress)

    def _tokens(self, text: str) -> Any:
        if not isinstance(text, str):
            raise UserError("an input is text, such as 'BABBCAACBBA'; run.model.predict takes ids")
        return self.task.parse(text)

    def _on(self, gpus: int | None) -> Any:
        """The model without any compiling; or a copy on one GPU, if one is asked for and works."""
        from signal_task.nn.taps import uncompiled

        model = uncompiled(self.model)
        return copy.deepcopy(model).to(self._gpu) if coerce("gpus", gpus) and self._gpu else model

    @cached_property
    def _gpu(self) -> str | None:
        from signal_task.system.devices import find_gpu

        device, problem = find_gpu(None)
        if problem:
            remark(f"No GPU to use, as {problem}. Running on the CPU.")
        return None if problem else device

    def _ours(self, gpus: int | None = None) -> Any:
        from signal_task.nn.wrappers import is_ours

        if not is_ours(self.model):
            raise UserError("this needs the taps of our model, and the run trained one of your own")
        return self._on(gpus)

    def _require_size(self, tokens: int, maps: bool = False) -> None:
        from signal_task.analysis.example import length_problem

        length = self.task.answer_kind.input_length(tokens)
        if problem := length_problem(self.model, self.task, length):
            raise UserError(problem)
        positions = self.task.answer_kind.positions(length)
        needed = memory.forward_bytes(self.config, positions)
        needed += maps * memory.map_bytes(self.config, positions)
        memory.require(needed, f"length {length:,}", "try a shorter input")

    def _require_memory(self, length: int) -> None:
        needed = memory.scoring_bytes(
            self.config, self.task, self.task.answer_kind.positions(length)
        )
        memory.require(needed, f"length {length:,}", "try a shorter input")


def _samples(samples: int | None, lowest: int = 1, highest: int = 10_000_000) -> int | None:
    return None if samples is None else int(number("samples", str(samples), int, lowest, highest))
