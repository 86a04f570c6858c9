"""Train a model. Defaults come first, then --config, then flags."""

from argparse import Namespace
from typing import Any

from signal_task.analysis.bounds import order_blind_limit
from signal_task.api.training import checked_task, notices, planned, train
from signal_task.commands.flags import Parser, add_option_flag, add_setting, given_settings
from signal_task.config.resolve import Layer
from signal_task.config.seeds import stream
from signal_task.config.settings import SETTINGS
from signal_task.runs.config_files import read_layer
from signal_task.shares import percent
from signal_task.system.stopping import Interrupted
from signal_task.views.captions import limit_text, origins_table
from signal_task.views.terminal import command_line, say, shell_line


def add_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s [--config PRESET|FILE] [--resume RUN] [settings]"
    parser.add_argument("--config", metavar="FILE", help="a preset, such as fast, or a YAML file")
    parser.add_argument("--resume", metavar="RUN", help="run folder or checkpoint to continue")
    parser.add_argument(
        "--dry_run", action="store_true", help="print each setting and its origin; train nothing"
    )
    groups: dict[str, Any] = {}
    add_option_flag(parser, "an option that the task, the scheme or the model declares")
    for name, setting in SETTINGS.items():
        if name == "options":
            continue
        title, default = setting.metadata["group"], setting.default
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        shown = "" if default is None or default is False else f" (default: {default})"
        add_setting(groups[title], name, setting.metadata["help"] + shown)


def run(args: Namespace) -> int:
    flags = given_settings(args) | {"options": dict(args.option)}
    layers = [read_layer(args.config), Layer("a flag", flags)]
    if args.dry_run:
        config, stopped_run = planned(layers, args.resume)
        task = checked_task(config, is_new=not stopped_run)
        say("\n".join([origins_table(config), *notices(config, task, layers)]))
        return 0
    try:
        run = train(layers, resume=args.resume)
    except Interrupted as stopped:
        if stopped.path:
            say(f"{stopped}. To continue:\n  {command_line('train', '--resume', stopped.path)}")
        return stopped.exit_code
    if run.metrics is None:  # it was finished already, or this is not the main rank
        return 0

    chosen, score = (
        run.task.source.for_validation(stream(run.config.seed, "val")),
        "no label counts",
    )
    size = sum(map(len, chosen.blocks))
    sample = f"all {size:,} inputs" if chosen.exhaustive else f"{size:,} {chosen.name}"
    if "loss/val" in run.metrics:
        accuracy = percent(run.metrics["accuracy/val"], 1)
        score = f"loss {abs(run.metrics['loss/val']):.4f}, accuracy {accuracy}"
    if (whole := run.metrics.get("accuracy_with_working/val")) is not None:
        score += f" ({percent(whole, 1)} with all the working right)"
    say(f"Finished {run.step} steps. On {sample}: {score}")
    held_out = run.metrics.get("accuracy/val_held_out")
    if held_out is not None and not run.task.source.has_list:
        say(f"On those of them that were held out: accuracy {percent(held_out, 1)}")
    say(limit_text(order_blind_limit(run.config, run.task), run.task))
    say("Next:")
    say(f"  {shell_line('tensorboard', '--logdir', run.path.parent)}")
    say(f"  {command_line('test', '--ckpt', run.checkpoint.path)}")
    return 0
