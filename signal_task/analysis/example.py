"""Everything that a person may want to see of one input."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import device_of
from signal_task.analysis.generating import generate, row_and_labels
from signal_task.config.seeds import stream
from signal_task.config.settings import SOFTMAX
from signal_task.errors import UserError
from signal_task.labels import IGNORED
from signal_task.nn.decoders import Summer
from signal_task.nn.model import eval_mode
from signal_task.nn.shapes import likeliest
from signal_task.nn.taps import record
from signal_task.nn.wrappers import is_ours, mixer_in, weights_taps
from signal_task.results.scores import Example, Written
from signal_task.tasks import Ids, NextTokenTask, Task
from signal_task.tasks.checks import own_ids


def length_problem(model: Any, task: Task, length: int) -> str | None:
    """Why the model cannot read `length` letters after the signals, if it cannot."""
    kind = task.answer_kind
    positions, typed, trained = (
        kind.positions(length),
        task.signals + length,
        task.signals + task.max_len,
    )
    if length < kind.shortest:
        return (
            f"an input of length {typed} is too short: this model was trained on "
            f"{trained} {task.answer_kind.unit} and needs at least {task.signals + kind.shortest}"
        )
    unit = "tokens of prompt and answer" if isinstance(task, NextTokenTask) else "letters"
    too_many = f"{positions:,} {unit} are too many"
    if positions > kind.longest_row:
        return f"{too_many}: the limit is {kind.longest_row:,}"
    if is_ours(model):
        longest, random_ids = model.encoder.scheme.max_steps, model.encoder.random_ids
        if longest is not None and positions > longest and _ids_used(task, length) > longest:
            return f"{too_many}: the learned position table has only {longest} rows"
        if random_ids and positions > random_ids.limit:
            return f"{too_many}: random_positions is {random_ids.limit}"
    if length != task.max_len and task.answer_kind.fixed_length:
        return f"the {task.name} task takes {trained} symbols, not {typed}"
    return None


def _ids_used(task: Task, length: int) -> int:
    """Where positions share ids, a table of them serves more positions than it has rows."""
    ids = own_ids(task, length)
    return task.answer_kind.positions(length) if ids is None else int(np.max(ids)) + 1


def example_tokens(
    task: Task, typed: str | None, signal: str | None = None, seed: int = 0, public: bool = False
) -> Ids:
    """What was typed, or else a random input. A count of 0, which shows nothing, is skipped."""
    if typed is not None and signal is not None:
        raise UserError("--input already holds the signal; give either it or --signal")
    if typed is not None:
        return task.parse(typed)
    size = 1 + 2000 // task.answer_kind.usual_positions
    drawn = task.source.examples(stream(seed, "example"), size, task.source.typical_length, public)
    if signal is not None:
        if not task.signals:
            raise UserError(f"--signal does not apply: the {task.name} task has no signal")
        front = task.parse(signal)
        if len(front) != task.signals:
            raise UserError(f"--signal has {len(front)} letters; this model takes {task.signals}")
        drawn[:, : task.signals] = front
    return drawn[
        task.answer_kind.labels(drawn).min(1).clip(max=2).argmax() if task.answer_kind.counts else 0
    ]


def run_example(
    model: Any, task: Task, tokens: Ids, encoder_maps: bool = True, write: bool = True
) -> Example:
    """`encoder_maps` costs memory in the square of the length."""
    if problem := length_problem(model, task, task.answer_kind.input_length(len(tokens))):
        raise UserError(problem)
    kind, typed = task.answer_kind, tokens
    written = None
    if write and isinstance(task, NextTokenTask):
        written = written_answer(task, typed, generate(model, task, typed))
    tokens, labels, known = row_and_labels(model, task, typed)
    truth = labels.tolist() if known else [IGNORED] * len(labels)
    batch = torch.from_numpy(tokens[None]).to(device_of(model))
    with eval_mode(model):
        logits, seen = (_inside if is_ours(model) else _outside)(model, task, batch, encoder_maps)
    return Example(
        input=task.format(typed),
        signals=task.signals,
        prediction=likeliest(logits[0]).tolist(),
        truth=truth,
        probabilities=logits[0].float().softmax(-1).cpu().numpy(),
        symbols=[kind.vocabulary[token] for token in tokens],
        class_names=list(task.class_names) if task.class_names else None,
        length=task.answer_kind.input_length(len(typed)),
        written=written,
        **seen,
    )


def written_answer(task: NextTokenTask, prompt: Ids, said: list[int]) -> Written:
    kind = task.answer_kind
    truth = kind.true_answer(prompt)
    return Written(
        answer=kind.text(said, prompt),
        truth=None if truth is None else kind.text(truth, prompt),
        right=None if truth is None else said == truth,
        working=task.format_working(prompt, np.array(said)),
        cut=len(said) if kind.is_cut(said) else None,
        tokens=said,
    )


def _inside(model: Any, task: Task, batch: Tensor, maps: bool) -> tuple[Tensor, dict[str, Any]]:
    encoder, n = weights_taps(model) if maps else {}, batch.size(1)
    decoder = ["decoder.attention.weights"] if task.answer_kind.queries else []
    logits, taps = record(model, batch, ["encoder.positions", *decoder, *encoder.values()])
    values = {name: value.float().cpu().numpy() for name, value in taps.items()}
    norms = np.linalg.norm(values["encoder.positions"], axis=-1)
    return logits, {
        "output_names": task.answer_kind.queries,
        "decoder_attention": values[decoder[0]][0] if decoder else np.zeros((0, 0, n)),
        "self_attention": [
            values[encoder[i]][0] if i in encoder else np.zeros((0, n, n))
            for i in range(len(model.encoder.layers) if maps else 0)
        ],
        "mixers": [getattr(mixer_in(layer), "name", SOFTMAX) for layer in model.encoder.layers],
        "position_norms": norms if model.encoder.scheme.adds_vectors else None,
        "gated": isinstance(model.decoder, Summer),
    }


@torch.no_grad()
def _outside(model: Any, task: Task, batch: Tensor, maps: bool) -> tuple[Tensor, dict[str, Any]]:
    """Of another model, only the answer can be seen."""
    return model(batch), {
        "output_names": [],
        "decoder_attention": np.zeros((0, 0, batch.size(1))),
        "self_attention": [],
        "position_norms": None,
        "gated": False,
    }
