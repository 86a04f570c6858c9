"""`test.py`: one example, then the score on every input."""

import json
from argparse import Namespace

from signal_task import memory
from signal_task.analysis.bounds import order_blind_limit
from signal_task.errors import UserError
from signal_task.files import make_writable_folder, write_pictures
from signal_task.flags import given_settings
from signal_task.runs import find_checkpoint
from signal_task.seeds import stream
from signal_task.tasks import Ids, Task
from signal_task.views.scores import Report
from signal_task.views.terminal import remark, say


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

    report = Report(
        checkpoint,
        run_example(model, task, tokens, encoder_maps=bool(args.plot)),
        evaluate(model, task, args.samples, seed),
        order_blind_limit(config, task),
        [evaluate_length(model, task, n, args.samples, seed) for n in args.lengths or []],
    )
    say(json.dumps(report.as_json()) if args.json else report.as_text())
    if args.plot:
        write_pictures(args.plot, _pictures(report))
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


def _pictures(report: Report) -> dict[str, bytes]:
    from signal_task.views import charts, heatmaps

    maps = heatmaps.example_heatmaps(report.example)
    pictures = {name: heatmaps.to_png(heatmap, zoom=2) for name, heatmap in maps.items()}
    pictures["confusion_matrix"] = charts.confusion_matrix(report.evaluation)
    if report.lengths:
        trained = report.checkpoint.task.max_len
        pictures["accuracy_by_length"] = charts.accuracy_by_length(report.lengths, trained)
    return pictures
