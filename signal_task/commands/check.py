"""Check a certificate that prove wrote, with a small program that shares no code with it."""

from argparse import Namespace

from signal_task.commands import flags


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("certificate", type=flags.path, metavar="FILE.npz")


def run(args: Namespace) -> int:
    from threadpoolctl import threadpool_limits

    from signal_task import checker

    with threadpool_limits(1):  # Numpy is loaded already, too late for the checker's own limit.
        return checker.main([str(args.certificate)])
