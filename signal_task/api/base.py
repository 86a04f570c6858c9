"""What a `Run` holds, and the checks that its methods make before any work."""

import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signal_task import memory
from signal_task.config import Config
from signal_task.config.settings import coerce
from signal_task.errors import UserError
from signal_task.results import Progress
from signal_task.runs.folders import run_folder_of
from signal_task.tasks import Task
from signal_task.views.captions import heading
from signal_task.views.terminal import remark

if TYPE_CHECKING:
    from signal_task.checkpoints import Checkpoint


@dataclass(frozen=True, repr=False)
class RunBase:
    checkpoint: "Checkpoint"
    metrics: dict[str, float] | None = None  # the last logged, if just trained here
    trained_as: "Checkpoint | None" = None  # the original, if the options have been changed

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
