"""Answers the page's questions with the real models, as plain JSON values."""

from functools import cache
from typing import Any

import numpy as np
import torch

from signal_task.analysis.batching import batch_rows
from signal_task.analysis.evaluate import MAX_EXHAUSTIVE, evaluate
from signal_task.analysis.example import length_problem, run_example
from signal_task.checkpoints import Checkpoint
from signal_task.errors import UserError
from signal_task.runs import run_folder_of
from signal_task.seeds import stream
from signal_task.tasks import Ids
from signal_task.views.captions import describe, example_notes

MAX_STEPS = 128  # beyond this a heatmap's cells are too small to point at
SEARCHED = 2000  # random inputs tried in the search for a wrong answer


class Session:
    def __init__(self, checkpoints: list[Checkpoint]) -> None:
        self.checkpoints, self.task = checkpoints, checkpoints[0].task
        if len({(c.task.name, c.task.symbols, c.task.signals) for c in checkpoints}) > 1:
            raise UserError("the checkpoints cannot share inputs: their tasks or letters differ")
        self.length = min(MAX_STEPS - self.task.signals, *(c.task.max_len for c in checkpoints))
        self.rng = stream(0, "example", 1)
        self._evaluation = cache(lambda i: evaluate(checkpoints[i].model, checkpoints[i].task))

    def boot(self, inputs: list[str], live: bool) -> dict[str, Any]:
        """All that the page needs to start. Without a server, it is all that the page gets."""
        results = [self.run(text) for text in inputs]
        return {
            "live": live,
            "symbols": self.task.symbols,
            "signals": self.task.signals,
            "outputs": self.task.output_names,
            "models": [
                {
                    "name": (run_folder_of(c.path.absolute()) or c.path).name,
                    "about": describe(c.config),
                }
                for c in self.checkpoints
            ],
            "results": results or [self.random() for _ in range(1 if live else 6)],
        }

    def run(self, text: str) -> dict[str, Any]:
        return self._results(self.task.parse(text))

    def random(self) -> dict[str, Any]:
        return self._results(self.task.sample(self.rng, 1, self.length)[0])

    @torch.no_grad()
    def wrong(self, index: int) -> dict[str, Any]:
        """An input that model `index` gets wrong: a random one if there are many, else any."""
        model, task = self.checkpoints[index].model, self.checkpoints[index].task
        length = min(task.max_len, MAX_STEPS - task.signals)
        rows = batch_rows(model, task.signals + length)
        for draw in (task.sample, task.sample_balanced):
            for tokens in np.split(
                draw(self.rng, SEARCHED // 2, length), range(rows, SEARCHED // 2, rows)
            ):
                answers = model(torch.from_numpy(tokens)).argmax(-1).numpy()
                for row in tokens[(answers != task.label(tokens)).any(1)]:
                    return self._results(row)
        if task.num_inputs > MAX_EXHAUSTIVE:
            return {"message": f"None found: this model was right on {SEARCHED:,} random inputs."}
        if failures := self._evaluation(index).failures:
            return self.run(failures[self.rng.integers(len(failures))].input)
        return {"message": f"There is none: this model is right on all {task.num_inputs:,} inputs."}

    def _results(self, tokens: Ids) -> dict[str, Any]:
        if len(tokens) > MAX_STEPS:
            raise UserError(f"the page shows at most {MAX_STEPS} letters, not {len(tokens):,}")
        models = [_result(checkpoint, tokens) for checkpoint in self.checkpoints]
        if all("error" in result for result in models):
            raise UserError(models[0]["error"])
        return {"input": self.task.format(tokens), "models": models}


def _result(checkpoint: Checkpoint, tokens: Ids) -> dict[str, Any]:
    model, task = checkpoint.model, checkpoint.task
    if problem := length_problem(model, task, len(tokens) - task.signals):
        return {"error": problem}
    example = run_example(model, task, tokens)
    norms = example.position_norms
    return {
        "prediction": example.prediction,
        "truth": example.truth,
        "notes": example_notes(example, task),
        "probabilities": _rounded(example.probabilities),
        "decoder_attention": _rounded(example.decoder_attention),
        "self_attention": [_rounded(layer) for layer in example.self_attention],
        "position_norms": None if norms is None else _rounded(norms),
    }


def _rounded(values: np.ndarray) -> list[Any]:
    return list(values.astype(float).round(5).tolist())
