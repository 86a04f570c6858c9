"""`Run`: a trained model, and all that can be asked of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from signal_task import memory
from signal_task.api.base import RunBase
from signal_task.config.numbers import number, scored_lengths
from signal_task.config.settings import LONGEST_CLAIM, MAX_LENGTH, coerce
from signal_task.errors import UserError
from signal_task.results import (
    Example,
    Explanation,
    LengthResult,
    Progress,
    Proof,
    silent,
)
from signal_task.runs.folders import find_checkpoint, snapshots_of
from signal_task.system.files import user_path
from signal_task.views import explanation, proofs
from signal_task.views.terminal import remark

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch import Tensor, nn

    from signal_task.api.inside import DrawnCircuits, DrawnLens


def open_run(path: str | Path, model: "nn.Module | None" = None) -> "Run":
    """Opens a run folder or a checkpoint. If the run trained a model of your own, give that as
    `model`."""
    path = find_checkpoint(path)

    from signal_task.checkpoints import read_checkpoint

    return Run(read_checkpoint(path, model))


class Tokens(NamedTuple):
    ids: "Tensor"  # (1, positions), which the model takes as it is
    symbols: list[str]


class PrintedExplanation(Explanation):
    def __repr__(self) -> str:
        return explanation.as_text(self)


class PrintedProof(Proof):
    def __repr__(self) -> str:
        return proofs.as_text(self)


class Run(RunBase):
    """A model, with the settings and the task that it was trained on."""

    def predict(self, text: str) -> list[int]:
        """The answers to one input, typed as for test.py."""
        import torch

        from signal_task.analysis.batching import answers
        from signal_task.nn.wrappers import is_ours

        kind = self.task.answer_kind
        if kind.generated:
            return self._generated(text, silent)
        typed = self._tokens(text)
        if not is_ours(self.model):
            said = answers(self.model, torch.from_numpy(kind.rows(typed[None])))
        else:
            self._require_size(len(typed))
            said = self.model.predict(kind.rows(typed[None]))
        return kind.answered(said.flatten().tolist())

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

    def tokens(self, text: str) -> Tokens:
        """The row that the model reads. A prompt is followed by its true answer or, where the
        task knows none, by the model's own."""
        import torch

        from signal_task.analysis.example import row_and_labels

        typed = self._tokens(text)
        self._require_size(len(typed))
        row, _, _ = row_and_labels(self._on(None), self.task, typed)
        symbols = [self.task.answer_kind.vocabulary[token] for token in row]
        return Tokens(torch.from_numpy(row[None]), symbols)

    def record(
        self, text: str, names: str | Iterable[str] | None = None
    ) -> "tuple[Tensor, dict[str, Tensor]]":
        """As `signal_task.record` on that row: the logits, and the value at every tap."""
        from signal_task.analysis.batching import device_of
        from signal_task.nn.model import answering
        from signal_task.nn.taps import record

        model = self._ours()
        self._require_size(len(self._tokens(text)), maps=True)
        with answering(model):
            return record(model, self.tokens(text).ids.to(device_of(model)), names)

    def logit_lens(self, text: str) -> "DrawnLens":
        """The logits that the readout gives after each layer, on the row of `tokens`."""
        from signal_task.analysis.inside import logit_lens
        from signal_task.api.inside import DrawnLens

        return DrawnLens(**vars(logit_lens(self._ours(), self.task, self.tokens(text).ids[0])))

    def circuits(self) -> "DrawnCircuits":
        """Each head's QK and OV matrices over the vocabulary."""
        from signal_task.analysis.inside import circuits
        from signal_task.api.inside import DrawnCircuits

        return DrawnCircuits(**vars(circuits(self._ours(), self.task)))

    def to_transformer_lens(self) -> Any:
        """A `HookedTransformer` with the same logits. It needs the extra `lens`."""
        from signal_task.analysis.transformer_lens import check_expressible, to_transformer_lens
        from signal_task.proof.checks import Unsupported, checked_copy

        check_expressible(self._ours(), self.task, self.config)
        try:
            model = checked_copy(self.model, self.task, self.config)
        except Unsupported as problem:
            raise UserError(f"TransformerLens cannot express this model: {problem}") from None
        return to_transformer_lens(model, self.task, self.config)

    def with_options(self, **options: Any) -> "Run":
        """The same model, to be tested under other options of its task."""
        from signal_task.api.options import with_options

        return Run(with_options(self.checkpoint, options), None, self.trained_as or self.checkpoint)

    def evaluate(
        self,
        samples: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
        *,
        gpus: int | None = None,
        data: str | Path | None = None,
    ) -> Any:
        """An `Evaluation` on every input, or on `samples` of them if there are too many. With
        `data`, it is a `FileScore` on every line of that file."""
        from signal_task.analysis.evaluate import evaluate
        from signal_task.api.files import evaluate_file

        if data is not None:
            if samples is not None:
                raise UserError("every line of a file is scored, so samples does not apply")
            trained = self.trained_as or self.checkpoint
            return evaluate_file(self._on(gpus), self.task, trained, user_path(data), progress)
        self._require_memory(self.task.max_len)
        return evaluate(
            self._on(gpus), self.task, _samples(samples), coerce("seed", seed), progress
        )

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
        from signal_task.analysis.example import length_problem
        from signal_task.proof.every_input import score_length

        model, task = self._on(gpus), self.task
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
        from signal_task.analysis.pairs import patch_pairs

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
            pairs = patch_pairs(model, self.task, given, progress)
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


def _samples(samples: int | None, lowest: int = 1, highest: int = 10_000_000) -> int | None:
    return None if samples is None else int(number("samples", str(samples), int, lowest, highest))
