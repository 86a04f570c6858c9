"""`signal-task explain`: how does this model count?"""

import json
from argparse import Namespace
from dataclasses import asdict

from signal_task import memory
from signal_task.files import make_writable_folder, write_pictures
from signal_task.flags import given_settings
from signal_task.runs import find_checkpoint
from signal_task.views import explanation
from signal_task.views.captions import heading
from signal_task.views.terminal import remark, say


def run(args: Namespace) -> int:
    seed, path = given_settings(args)["seed"], find_checkpoint(args.ckpt)

    from signal_task.analysis.explain import default_samples, explain
    from signal_task.checkpoints import read_checkpoint

    checkpoint = read_checkpoint(path)
    task = checkpoint.task
    samples = args.samples or default_samples(task)
    needed = memory.analysis_bytes(checkpoint.config, task, samples)
    memory.require(needed, f"explaining {samples:,} inputs", "lower --samples")
    if args.plot:
        make_writable_folder(args.plot)

    found = explain(checkpoint.model, task, samples, seed)
    if args.json:
        say(json.dumps(asdict(found) | {"summary": explanation.sentences(found)}))
    else:
        say(f"{heading(checkpoint)}\n{explanation.as_text(found)}")
    if args.plot:
        from signal_task.views.explanation_charts import pictures

        write_pictures(args.plot, pictures(found))
        remark(f"Pictures saved in {args.plot}")
    return 0
