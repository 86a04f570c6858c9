"""A progress bar that counts steps. Into a pipe or a file, a line a validation."""

import time
from contextlib import suppress
from typing import Any

from pytorch_lightning import Callback

from signal_task.shares import percent
from signal_task.training.module import SignalModule
from signal_task.views.terminal import progress_bar, say

REDRAW_SECONDS = 0.2


class StepProgress(Callback):
    def __init__(self, module: SignalModule) -> None:
        self.module = module
        self.bar = progress_bar()
        self.drawn = 0.0

    def on_train_start(self, *_: Any) -> None:
        module = self.module
        self.task = self.bar.add_task(
            "step", total=module.config.steps, completed=module.step, note=""
        )
        self.bar.start()

    def on_train_batch_end(self, *_: Any) -> None:
        if not self.bar.disable and time.monotonic() > self.drawn + REDRAW_SECONDS:
            self._draw()

    def on_validation_end(self, *_: Any) -> None:
        if self.bar.disable:
            say(f"step {self.module.step}/{self.module.config.steps}  {self._note()}")

    def on_train_end(self, *_: Any) -> None:
        if self.bar.live.is_started:
            self._draw()
            self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()

    def _draw(self) -> None:
        with suppress(OSError):  # the terminal has closed, and the run has yet to save
            self.bar.update(self.task, completed=self.module.step, note=self._note(), refresh=True)
        self.drawn = time.monotonic()

    def _note(self) -> str:
        latest = self.module.trainer.callback_metrics
        if "loss/train" not in latest:
            return ""
        accuracy = percent(float(latest["accuracy/train"]), 1)
        note = f"loss {abs(latest['loss/train']):.4f}  accuracy {accuracy}"
        if self.module.task.answer_kind.has_working:
            note += " with working"
        if "train_length" in latest:
            note += f" at length {latest['train_length']:.0f}"
            if "accuracy/val" in latest:
                note += f"  validation {percent(float(latest['accuracy/val']), 1)}"
        return note
