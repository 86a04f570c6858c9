"""One card of the page: a run's checkpoints by step, and what the page shows of each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from signal_task.analysis.bounds import order_blind_limit
from signal_task.analysis.evaluate import score
from signal_task.analysis.example import length_problem, run_example, written_answer
from signal_task.analysis.interpret.mechanism import find_mechanism, mechanism_problem
from signal_task.checkpoints import Checkpoint, read_checkpoint
from signal_task.config import Config
from signal_task.config.parts import mixers_of
from signal_task.config.seeds import stream
from signal_task.config.settings import TRANSFORMER
from signal_task.errors import UserError
from signal_task.explorer.claims import about_model, limit_name, name_of, proved_text
from signal_task.explorer.teaching import Role, counting_roles, head_roles
from signal_task.explorer.working import working_of
from signal_task.nn.wrappers import weights_taps
from signal_task.proof.prove import prove
from signal_task.results.proofs import Proof
from signal_task.runs.folders import run_folder_of, snapshots_of
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids, NextTokenTask, WindowTask, make_task
from signal_task.tasks.rules.turing_layout import TuringLayout
from signal_task.tasks.sources import NoSuchInputs
from signal_task.views.captions import describe, example_notes
from signal_task.views.explanation import ENOUGH_PAIRS, PARTLY, mechanism_sentence
from signal_task.views.terminal import remark

MAX_POSITIONS = 128  # beyond this a heatmap's cells are too small to point at
SCORED_TOKENS, PROBED_TOKENS = 33_000, 8800  # for each point of a curve, and for the mechanism
ROLE_TOKENS = 2000
WRITTEN = ("answer", "truth", "right", "cut")


class Timeline:
    def __init__(self, name: str, config: Config, folder: Path | None) -> None:
        self.name, self.config, self.task, self.folder = name, config, make_task(config), folder
        if config.model != TRANSFORMER:
            raise UserError(f"a page shows attention, and the {config.model} model has none for it")
        self.limit = order_blind_limit(config, self.task)
        self.paths: dict[int, Path] = {}
        self.last: Checkpoint | None = None  # held, as a live run replaces that file
        self._read, self._opens = lru_cache(8)(read_checkpoint), cache(self._try)
        self._point, self.mechanism = cache(self._score), cache(self._mechanism)
        self.roles = cache(self._roles)
        self.scored_on, self.sampled = "", True  # the inputs of the curve
        self._proofs: dict[int, Proof] = {}

    @classmethod
    def of(cls, name: str, checkpoint: Checkpoint) -> "Timeline":
        timeline = cls(name, checkpoint.config, run_folder_of(checkpoint.path))
        timeline.refresh(checkpoint)
        return timeline

    def refresh(self, last: Checkpoint | None = None) -> None:
        """Finds the snapshots saved so far. `last` ends the timeline."""
        found = snapshots_of(self.folder) if self.folder else {}
        self.paths = {step: path for step, path in found.items() if self._opens(path)}
        if last:
            self.paths = {step: path for step, path in self.paths.items() if step < last.step}
            self.paths[last.step], self.last = last.path, last

    def at(self, step: int | None = None) -> Checkpoint | None:
        """The latest that is not after `step`, or else the first."""
        if not self.paths:
            return None
        found = max((s for s in self.paths if step is None or s <= step), default=min(self.paths))
        return self.last if self.last and found == self.last.step else self._read(self.paths[found])

    @property
    def model(self) -> Any:
        checkpoint = self.at()
        assert checkpoint
        return checkpoint.model

    def summary(self, progress: Progress = silent) -> dict[str, Any]:
        curve: list[list[float | None]] = []
        with suppress(NoSuchInputs):  # A run's data file may be gone.
            for step in self.paths if len(self.paths) > 1 else []:
                progress("scoring the snapshots", len(curve) / len(self.paths))
                curve.append(self._point(step))
        return {
            "name": self.name,
            "about": describe(self.config),
            "plain": about_model(self.config, self.task, self.limit),
            "blind": self.config.order_blind,
            "proved": self._proof(progress),
            "mixers": [
                {"name": name_of(x), "shares": x.gives_shares} for x in mixers_of(self.config)
            ],
            "gated": self.config.readout == "sum",
            "steps": list(self.paths),
            "total": self.config.steps,
            "curve": curve,
            "scored": self.scored_on,
            "sampled": self.sampled,
            "limit": asdict(self.limit) if self.limit.loss else None,
            "limitName": limit_name(self.limit),
        }

    def problem(self, tokens: Ids) -> str | None:
        """Why the model cannot read this input, if it cannot."""
        length = self.task.answer_kind.input_length(len(tokens))
        return length_problem(self.model, self.task, length)

    def result(self, tokens: Ids, step: int | None) -> dict[str, Any] | None:
        if not (checkpoint := self.at(step)):
            return None
        if problem := self.problem(tokens):
            return {"error": problem}
        model, task, working = checkpoint.model, self.task, {}
        example = run_example(model, task, tokens, write=not isinstance(task, WindowTask))
        if isinstance(task, WindowTask):
            working = working_of(model, task, tokens)
            example = replace(example, written=written_answer(task, tokens, working["own_tokens"]))
        norms, written = example.position_norms, example.written
        return working | {
            "step": checkpoint.step,
            "prediction": example.prediction,
            "truth": example.truth,
            "tokens": example.symbols,
            "written": written and {key: getattr(written, key) for key in WRITTEN},
            "notes": example_notes(example, self.task),
            "probabilities": _rounded(example.probabilities),
            "decoder_attention": _rounded(example.decoder_attention),
            "self_attention": [_rounded(layer) for layer in example.self_attention],
            "position_norms": None if norms is None else _rounded(norms),
        }

    def numbers(self, typed: int) -> int:
        """About how many `result` holds, for an input of so many symbols."""
        positions = self.task.answer_kind.positions(self.task.answer_kind.input_length(typed))
        outputs = self.task.answer_kind.outputs(positions)
        rows = (self.config.heads or 1) * (self.config.num_enc_layers * positions + outputs)
        return rows * positions + outputs * max(positions, self.task.classes)

    def _proof(self, progress: Progress) -> str | None:
        """It is tried once, for a model of a kind that can be proved and that makes no mistake."""
        provable = self.config.round_gates or isinstance(self.task, WindowTask)
        if not (self.last and provable and self._point(self.last.step)[2] == 1):
            return None
        last = self.last
        if last.step not in self._proofs:
            self._proofs[last.step] = prove(last.model, last.task, last.config, None, progress)
        return proved_text(proof) if (proof := self._proofs[last.step]) else None

    def _roles(self, step: int) -> list[list[Role]] | None:
        checkpoint, layers = self.at(step), self.config.num_enc_layers
        assert checkpoint
        if mechanism := self.mechanism(step):
            return counting_roles(mechanism, layers, self.config.heads or 1)
        if isinstance(self.task, NextTokenTask) and weights_taps(checkpoint.model, True):
            return head_roles(checkpoint.model, self.task, self._samples(ROLE_TOKENS))
        return None

    def _try(self, snapshot: Path) -> bool:
        try:
            return bool(self._read(snapshot))
        except UserError as error:
            remark(f"warning: left out {error}")
            return False

    def _samples(self, tokens: int) -> int:
        return max(20, tokens // self.task.answer_kind.usual_positions)

    def _score(self, step: int) -> list[float | None]:
        checkpoint, task = self.at(step), self.task
        assert checkpoint
        samples = min(self._samples(SCORED_TOKENS), task.source.default_samples())
        chosen = task.source.select(stream(0, "test", task.max_len), samples)
        found = score(checkpoint.model, task, chosen)
        inputs = found.scored_on if isinstance(task, TuringLayout) else task.source.name
        some, self.sampled = f"{found.inputs:,} {inputs}", not found.exhaustive
        self.scored_on = f"all {found.inputs:,} inputs" if found.exhaustive else some
        return [step, found.loss, found.accuracy]

    def _mechanism(self, step: int) -> dict[str, Any] | None:
        checkpoint = self.at(step)
        assert checkpoint
        if self.task.answer_kind.usual_positions > MAX_POSITIONS or mechanism_problem(
            checkpoint.model, self.task
        ):
            return None
        found = find_mechanism(checkpoint.model, self.task, self._samples(PROBED_TOKENS))
        points = np.array(found.points).round(3).tolist()
        counts = found.interventions >= ENOUGH_PAIRS and found.followed > PARTLY
        words = {"sentence": mechanism_sentence(found), "counts": counts}
        return asdict(found) | {"points": points} | words


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """For each checkpoint, as much of the end of its path as tells it from the others."""
    parts = [(run_folder_of(path.absolute()) or path.absolute()).parts for path in paths]
    for kept in range(1, max(map(len, parts)) + 1):
        names = [Path(*each[-kept:]).as_posix() for each in parts]
        if len(set(names)) == len(names):
            return names
    return [f"{each[-1]} ({number})" for number, each in enumerate(parts, 1)]


def _rounded(values: np.ndarray) -> list[Any]:
    return list(values.astype(float).round(5).tolist())
