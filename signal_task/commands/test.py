"""`test.py`: one example, then the score on every input."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from signal_task import memory
from signal_task.analysis.bounds import order_blind_limit
from signal_task.errors import UserError
from signal_task.files import make_writable_folder, write_pictures
from signal_task.flags import given_settings
from signal_task.runs import find_checkpoint
from signal_task.seeds import stream
from signal_task.tasks import Ids, Task
from signal_task.views import scores
from signal_task.views.terminal import remark, say

if TYPE_CHECKING:
    from signal_task.analysis.evaluate import Evaluation
    from signal_task.analysis.example import Example
    from signal_task.analysis.lengths import LengthResult


def run(args: Namespace) -> int:
    retyped = given_settings(args)
    seed = retyped.pop("seed")
    path = find_checkpoint(args.ckpt)

    from signal_task.analysis.evaluate import evaluate
    from signal_task.analysis.example import length_problem, run_example
    from signal_task.analysis.lengths import evaluate_length
    from signal_task.checkpoints import read_checkpoint

    checkpoint = read_checkpoint(path)
    config, task, model = checkpoint.config, checkpoint.task, checkpoint.model
    for name, value in retyped.items():
        if value != getattr(config, name):
            stored = getattr(config, name)
            raise UserError(f"--{name} {value} contradicts the checkpoint's {stored}; leave it out")
    tokens = _example_tokens(task, args.input, args.signal, seed)
    length = len(tokens) - task.signals
    if problem := length_problem(model, task, length):
        raise UserError(problem)
    longest = max(n for n in [length, *(args.lengths or [])] if not length_problem(model, task, n))
    needed = memory.forward_bytes(config, task.signals + longest)
    needed += bool(args.plot) * memory.map_bytes(config, len(tokens))
    memory.require(needed, f"length {longest:,}", "try a shorter input")
    if args.plot:
        make_writable_folder(args.plot)

    example = run_example(model, task, tokens, encoder_maps=bool(args.plot))
    notes = scores.example_notes(example, config)
    evaluation = evaluate(model, task, args.samples, seed)
    limit = order_blind_limit(config, task)
    lengths = [evaluate_length(model, task, n, args.samples, seed) for n in args.lengths or []]
    if args.json:
        say(json.dumps(scores.as_json(checkpoint, example, notes, evaluation, limit, lengths)))
    else:
        say(scores.as_text(checkpoint, example, notes, evaluation, limit, lengths))
    if args.plot:
        _save_plots(args.plot, task, example, evaluation, lengths)
        remark(f"Pictures saved in {args.plot}")
    return 0


def _example_tokens(task: Task, typed: str | None, signal: str | None, seed: int) -> Ids:
    if typed is not None and signal is not None:
        raise UserError("--input already holds the signal; give either it or --signal")
    if typed is not None:
        return task.parse(typed)
    tokens = task.sample(stream(seed, "example"), 1, task.max_len)[0]
    if signal is not None:
        if not task.signals:
            raise UserError(f"--signal does not apply: the {task.name} task has no signal")
        front = task.parse(signal)
        if len(front) != task.signals:
            raise UserError(f"--signal has {len(front)} letters; this model takes {task.signals}")
        tokens[: task.signals] = front
    return tokens


def _save_plots(
    folder: Path,
    task: Task,
    example: "Example",
    evaluation: "Evaluation",
    lengths: "list[LengthResult]",
) -> None:
    from signal_task.views import charts, heatmaps

    pictures = {
        name: heatmaps.to_png(m, zoom=2) for name, m in heatmaps.example_heatmaps(example).items()
    }
    pictures["confusion_matrix"] = charts.confusion_matrix(evaluation)
    if lengths:
        pictures["accuracy_by_length"] = charts.accuracy_by_length(lengths, task.max_len)
    write_pictures(folder, pictures)
