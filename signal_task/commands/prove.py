"""Prove a model right on every input of every length, or find an input that it gets wrong."""

import json
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from signal_task import plugins
from signal_task.api import open_run
from signal_task.commands import flags
from signal_task.config.settings import LONGEST_CLAIM
from signal_task.errors import RunError, UserError
from signal_task.results.proofs import Proof, WrongAnswer, WrongBag
from signal_task.system.files import strict_json
from signal_task.tasks import Task
from signal_task.views.terminal import command_line, remark, say, shell_line, working

if TYPE_CHECKING:
    from signal_task.api.run import Run


def add_flags(parser: flags.Parser) -> None:
    flags.add_checkpoint_flags(parser)
    parser.add_argument(
        "--up_to", type=flags.whole("up_to", 1, LONGEST_CLAIM), metavar="N",
        help="claim only the lengths from 1 to N (default: every length)",
    )  # fmt: skip
    parser.add_argument(
        "--certificate", type=flags.path, metavar="FILE.npz",
        help="if the model is proved, write a file that signal-task check can check",
    )  # fmt: skip


def run(args: Namespace) -> int:
    run = open_run(args.ckpt)
    if args.certificate:
        from signal_task.proof.certificate import certificate_path

        certificate_path(args.certificate)
    with working() as progress:
        proof = run.prove(args.up_to, progress)
    replay = _replay(run, proof)
    if args.json:
        source = {"weights_sha256": run.weights_sha256, "version": version("signal-task")}
        say(strict_json(asdict(proof) | {"replay": replay} | source))
    else:
        say(f"{run}\n{proof}" + (f"\nTo replay it:\n  {replay}" if replay else ""))
    if args.up_to and not proof.up_to:
        remark("--up_to does not apply: a short tape can grow, so all lengths were tried at once")
    if args.certificate:
        _certify(run, proof, args.certificate)
    return 0 if proof.verdict == "proved" else 1


def _certify(run: "Run", proof: Proof, path: Path) -> None:
    older = f"; {path} is an earlier one, and was left as it is" if path.exists() else ""
    if not proof or proof.up_to:
        raise RunError(
            f"no certificate was written, as the model is not proved for every length{older}"
        )
    try:
        remark(f"To check it: {command_line('check', run.write_certificate(path))}")
    except UserError as error:
        raise UserError(f"{error}{older}") from None


def _replay(run: "Run", proof: Proof) -> str | None:
    if not (bag := proof.counterexample):
        return None
    if isinstance(bag, WrongAnswer) or (proof.confirmed and _can_be_typed(bag, run.task)):
        typed = [f"--input={bag.text}"] if bag.text.startswith("-") else ["--input", bag.text]
        return command_line("test", "--ckpt", run.checkpoint.path, *typed)
    literal = partial(json.dumps, default=str, ensure_ascii=False)  # in quotes that a shell keeps
    loads = "".join(f"st.load_plugin({literal(file)}); " for file in plugins.LOADED)
    opened = f"st.open_run({literal(run.checkpoint.path)})"
    call = f"{opened}.predict_bag({literal(bag.signals)}, {literal(bag.counts)})"
    return shell_line("python", "-c", f"import signal_task as st; {loads}print({call})")


def _can_be_typed(bag: WrongBag, task: Task) -> bool:
    """A bag cannot be typed if its symbols are among the marks that `B A*10` uses."""
    try:
        typed = [task.symbols[token] for token in task.parse(bag.text)[task.signals :]]
    except UserError:
        return False
    return typed == [letter for letter, times in bag.counts.items() for _ in range(times)]
