"""Everything that a person may want to see of one input."""

from dataclasses import dataclass

import numpy as np
import torch

from signal_task.errors import UserError
from signal_task.nn.model import Transformer
from signal_task.nn.taps import record
from signal_task.tasks import Ids, Task


@dataclass(frozen=True)
class Example:
    input: str
    signals: int
    output_names: list[str]
    prediction: list[int]
    truth: list[int]
    probabilities: np.ndarray  # (outputs, classes)
    decoder_attention: np.ndarray  # (heads, outputs, steps)
    self_attention: list[np.ndarray]  # a layer: (heads, steps, steps)
    position_norms: np.ndarray | None  # (steps,); None if the scheme adds no vectors

    @property
    def attention(self) -> np.ndarray:
        """(outputs, steps): the decoder's attention, averaged over its heads."""
        return self.decoder_attention.mean(0)

    @property
    def main_steps(self) -> list[list[int]]:
        """For each output, the steps that get clearly more than the mean weight, most first."""
        return [
            [int(step) for step in np.argsort(-row, kind="stable") if row[step] > 1.1 * row.mean()]
            for row in self.attention
        ]


def length_problem(model: Transformer, task: Task, length: int) -> str | None:
    """Why the model cannot read `length` letters after the signals, if it cannot."""
    steps, longest = task.signals + length, model.encoder.scheme.max_steps
    if length < 1:
        return (
            f"an input of length {steps} is too short: this model was trained on {task.steps} "
            f"letters and needs at least {task.signals + 1}"
        )
    if longest is not None and steps > longest:
        return f"{steps} letters are too many: the learned position table has only {longest} steps"
    return None


def run_example(model: Transformer, task: Task, tokens: Ids, encoder_maps: bool = True) -> Example:
    """`encoder_maps` costs memory in the square of the length."""
    if problem := length_problem(model, task, len(tokens) - task.signals):
        raise UserError(problem)
    layers = range(len(model.encoder.layers) if encoder_maps else 0)
    maps = [f"encoder.layers.{layer}.attention.weights" for layer in layers]
    batch = torch.from_numpy(tokens[None]).to(model.encoder.embed.weight.device)
    logits, taps = record(model, batch, ["encoder.positions", "decoder.attention.weights", *maps])
    values = {name: value.float().cpu().numpy() for name, value in taps.items()}
    norms = np.linalg.norm(values["encoder.positions"], axis=-1)
    return Example(
        input=task.format(tokens),
        signals=task.signals,
        output_names=task.output_names,
        prediction=logits[0].argmax(-1).tolist(),
        truth=task.label(tokens[None])[0].astype(int).tolist(),
        probabilities=logits[0].float().softmax(-1).cpu().numpy(),
        decoder_attention=values["decoder.attention.weights"][0],
        self_attention=[values[name][0] for name in maps],
        position_norms=norms if model.encoder.scheme.adds_vectors else None,
    )
