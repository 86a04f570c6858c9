"""`Run`: a trained model, and all that can be asked of it."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import torch
from torch import Tensor, nn

from signal_task import memory
from signal_task.analysis.batching import device_of, one_thread
from signal_task.analysis.evaluate import evaluate
from signal_task.analysis.example import example_tokens, length_problem, run_example
from signal_task.analysis.generating import generate, predict, row_and_labels
from signal_task.analysis.interpret import inside, transformer_lens
from signal_task.analysis.interpret.explain import default_samples, explain, explaining_bytes
from signal_task.analysis.interpret.pairs import patch_pairs
from signal_task.api.changes import with_max_tokens, with_options
from signal_task.api.files import evaluate_file
from signal_task.checkpoints import Checkpoint, read_checkpoint
from signal_task.config import Config
from signal_task.config.parts import beyond_softmax
from signal_task.config.settings import LONGEST_CLAIM, MAX_LENGTH
from signal_task.config.values import coerce, number, scored_lengths
from signal_task.errors import UserError
from signal_task.nn.model import Transformer, eval_mode
from signal_task.nn.taps import record, uncompiled
from signal_task.nn.wrappers import is_ours
from signal_task.proof.certificate import certificate, certificate_path, weights_sha256
from signal_task.proof.checks import Unsupported, checked_copy
from signal_task.proof.counting.every_input import score_length
from signal_task.proof.counting.search import bag_answer
from signal_task.proof.prove import prove
from signal_task.registry import own_parts
from signal_task.results.explanations import Explanation
from signal_task.results.predictions import FileScore
from signal_task.results.proofs import Proof
from signal_task.results.scores import Evaluation, Example, LengthResult
from signal_task.runs.folders import run_folder_of, snapshots_of
from signal_task.shares import Progress, silent
from signal_task.system.devices import device_for, find_gpu
from signal_task.system.files import user_path, write_atomically
from signal_task.tasks import Ids, NextTokenTask, Task
from signal_task.views import explanation, proofs
from signal_task.views.captions import heading
from signal_task.views.terminal import remark

if TYPE_CHECKING:  # Matplotlib is slow to import, so that waits for the first figure.
    from matplotlib.figure import Figure

    from signal_task.api.drawn import DrawnCircuits, DrawnLens


class Tokens(NamedTuple):
    """What `Run.tokens` returns.

    Attributes:
        ids: (1, positions), which the model takes as it is.
        symbols: the name of each.
    """

    ids: Tensor
    symbols: list[str]


class PrintedExplanation(Explanation):
    def __repr__(self) -> str:
        return explanation.as_text(self)


class PrintedProof(Proof):
    def __repr__(self) -> str:
        return proofs.as_text(self)


@dataclass(frozen=True, repr=False)
class Run:
    """A model, with the settings and the task that it was trained on."""

    checkpoint: Checkpoint
    metrics: dict[str, float] | None = None  # the last logged, if just trained here
    trained_as: Checkpoint | None = None  # the original, if the options have been changed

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
    def model(self) -> Transformer | nn.Module:
        """Our transformer, unless the run trained another model."""
        return self.checkpoint.model

    @property
    def step(self) -> int:
        return self.checkpoint.step

    def with_options(self, **options: Any) -> "Run":
        """The same model, to be tested under other options of its task."""
        return Run(with_options(self.checkpoint, options), None, self.trained_as or self.checkpoint)

    def with_max_tokens(self, max_tokens: int) -> "Run":
        """The same model, with another limit on answers that have no set length."""
        return replace(self, checkpoint=with_max_tokens(self.checkpoint, max_tokens))

    @one_thread()
    def predict(self, text: str) -> list[int]:
        """The answers to one input, typed as for test.py."""
        return predict(self.model_on(), self.task, self._typed(text))

    @one_thread()
    def generate(self, text: str, progress: Progress = silent) -> str:
        """The answer that the model writes after this prompt, each token the likeliest."""
        task, prompt = self._next_token_task(), self._typed(text)
        return task.answer_kind.text(generate(self.model_on(), task, prompt, progress), prompt)

    @one_thread()
    def example(
        self, text: str | None = None, signal: str | None = None, seed: int = 0, maps: bool = True
    ) -> Example:
        """All there is to see of one input: the typed one, or a random one with that signal."""
        tokens = example_tokens(self.task, text, signal, coerce("seed", seed))
        return run_example(
            self._ours() if maps else self.model_on(), self.task, self._checked(tokens, maps), maps
        )

    def plot(self, text: str | None = None) -> "Figure":
        """The attention and the positional vectors, on one input."""
        from signal_task.views.charts.heatmap_images import example_heatmaps
        from signal_task.views.charts.heatmaps import heatmap_figure

        return heatmap_figure(list(example_heatmaps(self.example(text)).values()))

    def tokens(self, text: str) -> Tokens:
        """The row that the model reads. A prompt is followed by its true answer or, where the
        task knows none, by the model's own."""
        row, _, _ = row_and_labels(self.model_on(), self.task, self._typed(text))
        symbols = [self.task.answer_kind.vocabulary[token] for token in row]
        return Tokens(torch.from_numpy(row[None]), symbols)

    def record(
        self, text: str, names: str | Iterable[str] | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """As `signal_task.record` on that row: the logits, and the value at every tap."""
        model = self._ours()
        self._typed(text, maps=True)
        with eval_mode(model):
            return record(model, self.tokens(text).ids.to(device_of(model)), names)

    def logit_lens(self, text: str) -> "DrawnLens":
        """The logits that the readout gives after each layer, on the row of `tokens`."""
        from signal_task.api.drawn import DrawnLens

        lens = inside.logit_lens(self._ours(), self.task, self.tokens(text).ids[0])
        return DrawnLens(**vars(lens))

    def circuits(self) -> "DrawnCircuits":
        """Each head's QK and OV matrices over the vocabulary."""
        from signal_task.api.drawn import DrawnCircuits

        if other := beyond_softmax(self.config):
            raise UserError(f"QK and OV matrices describe plain softmax attention, not {other}")
        return DrawnCircuits(**vars(inside.circuits(self._ours(), self.task)))

    def to_transformer_lens(self) -> Any:
        """A TransformerLens model with the same logits. It needs the extra `lens`."""
        transformer_lens.check_expressible(self._ours(), self.task, self.config)
        try:
            model = checked_copy(self.model, self.task, self.config)
        except Unsupported as problem:
            raise UserError(f"TransformerLens cannot express this model: {problem}") from None
        return transformer_lens.to_transformer_lens(model, self.task, self.config)

    @overload
    def evaluate(
        self, samples: int | None = None, seed: int = 0, progress: Progress = silent, *,
        gpus: int | None = None, data: None = None,
    ) -> Evaluation: ...  # fmt: skip

    @overload
    def evaluate(
        self, *, progress: Progress = silent, gpus: int | None = None, data: str | Path
    ) -> FileScore: ...

    @one_thread()
    def evaluate(
        self,
        samples: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        *,
        gpus: int | None = None,
        data: str | Path | None = None,
    ) -> Evaluation | FileScore:
        """An `Evaluation` on every input, or on `samples` of them if there are too many. With
        `data`, it is a `FileScore` on every line of that file."""
        model, task = self.model_on(gpus), self.task
        if data is None:
            self._require_memory(task.source.scored_length)
            return evaluate(model, task, _samples(samples), coerce("seed", seed), progress)
        if samples is not None:
            raise UserError("every line of a file is scored, so samples does not apply")
        trained = self.trained_as or self.checkpoint
        return evaluate_file(model, self._next_token_task(), trained, user_path(data), progress)

    @one_thread()
    def evaluate_lengths(
        self,
        lengths: Iterable[int] | str,
        samples: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        every_input: bool = True,
        *,
        gpus: int | None = None,
    ) -> list[LengthResult]:
        """Scores samples of each length. A counting model is also scored on every input, by way of
        bags."""
        model, task = self.model_on(gpus), self.task
        lengths = scored_lengths([lengths]) if isinstance(lengths, str) else lengths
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
        if up_to is not None:
            up_to = number("up_to", str(up_to), int, 1, LONGEST_CLAIM)
        return PrintedProof(**vars(prove(self.model, self.task, self.config, up_to, progress)))

    @property
    def weights_sha256(self) -> str:
        return weights_sha256(uncompiled(self.model))

    def write_certificate(self, path: str | Path) -> Path:
        """The weights and the rule, for `signal-task check`. The file itself proves nothing."""
        path = certificate_path(path)
        write_atomically(path, certificate(self.model, self.task, self.config))
        return path

    def predict_bag(self, signals: str, counts: Mapping[str, int]) -> list[int]:
        """The answers to any input with these signals and so many of each letter, however long."""
        return bag_answer(self.model, self.task, self.config, self.task.parse(signals), counts)

    @one_thread()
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
        samples = _samples(samples, 100, 100_000) or default_samples(self.task)
        needed = explaining_bytes(self.config, self.task, samples)
        memory.require(needed, f"explaining {samples:,} inputs", "lower --samples")
        model, seed, pairs = self._ours(gpus), coerce("seed", seed), None
        if clean or corrupted:
            sides = ([texts] if isinstance(texts, str) else texts for texts in (clean, corrupted))
            pairs = patch_pairs(model, self.task, [[*map(self._typed, x)] for x in sides], progress)
        found = explain(model, self.task, samples, seed, progress, self._snapshots())
        if pairs:
            found.not_applicable.pop("patching", None)
        return PrintedExplanation(**vars(replace(found, pairs=pairs)))

    def _snapshots(self) -> Iterator[tuple[int, Any]]:
        for step, path in snapshots_of(self.path).items():
            try:
                yield step, read_checkpoint(path).model
            except UserError as error:
                remark(f"warning: left out {error}")

    def _next_token_task(self) -> NextTokenTask:
        if not isinstance(task := self.task, NextTokenTask):
            raise UserError(f"{task.name} is no next-token task, so its model writes no answer")
        return task

    def _typed(self, text: str, maps: bool = False) -> Ids:
        if not isinstance(text, str):
            raise UserError("an input is text, such as 'BABBCAACBBA'; run.model.predict takes ids")
        return self._checked(self.task.parse(text), maps)

    def _checked(self, tokens: Ids, maps: bool) -> Ids:
        length = self.task.answer_kind.input_length(len(tokens))
        if problem := length_problem(self.model, self.task, length):
            raise UserError(problem)
        self._require_memory(length, maps)
        return tokens

    def _require_memory(self, length: int, maps: bool = False) -> None:
        positions = self.task.answer_kind.positions(length)
        needed = memory.forward_bytes(self.config, self.task, positions)
        needed = max(needed, memory.map_bytes(self.config, positions) if maps else 0)
        memory.require(needed, f"length {length:,}", "try a shorter input")

    def model_on(self, gpus: int | None = None) -> Any:
        """The model without any compiling; or a copy on one GPU, if one is asked for and works.
        A user's layers stay on the GPU that trained them, as they may work on nothing else."""
        model = uncompiled(self.model)
        if gpus is None and self.config.wants_gpu and own_parts(vars(self.config)):
            device = device_for(self.config)
            return model if device == device_of(model) else copy.deepcopy(model).to(device)
        return copy.deepcopy(model).to(self._gpu) if coerce("gpus", gpus) and self._gpu else model

    def _ours(self, gpus: int | None = None) -> Transformer:
        if not is_ours(self.model):
            raise UserError(
                "this needs the attention of our transformer, and the run has another model"
            )
        return self.model_on(gpus)

    @cached_property
    def _gpu(self) -> str | None:
        device, problem = find_gpu(None)
        if problem:
            remark(f"No GPU to use, as {problem}. Running on the CPU.")
        return None if problem else device


def _samples(samples: int | None, lowest: int = 1, highest: int = 10_000_000) -> int | None:
    return None if samples is None else int(number("samples", str(samples), int, lowest, highest))
