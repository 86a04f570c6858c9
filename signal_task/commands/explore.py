"""Open a page on which to train models, change letters and watch."""

import secrets
from argparse import Namespace
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from signal_task.api import open_run
from signal_task.commands import flags
from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.explorer import bundle
from signal_task.explorer.bench import Bench
from signal_task.runs.folders import find_checkpoint
from signal_task.system.files import make_writable_folder, write_atomically
from signal_task.system.stopping import StopRequest
from signal_task.views.terminal import say, working

if TYPE_CHECKING:
    from signal_task.explorer.session import Session

MAX_INPUTS = 100


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "--ckpt", action="append", default=[], metavar="PATH",
        help="checkpoint or run folder; two are compared; with none, the page trains",
    )  # fmt: skip
    parser.add_argument(
        "--input", action="append", default=[], metavar="LETTERS",
        help="input to start with; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=flags.path, metavar="FILE.html", help="write a page; serve nothing"
    )
    parser.add_argument(
        "--savepath", type=flags.path, metavar="DIR",
        help=f"folder for runs trained in the page (default: {Config.savepath})",
    )  # fmt: skip
    parser.add_argument(
        "--port", type=flags.whole("port", 0, 65535), default=8000, metavar="N",
        help="port on 127.0.0.1; 0 for any free one (default: 8000)",
    )  # fmt: skip
    parser.add_argument(
        "--token", default=secrets.token_hex(24), metavar="TEXT",
        help="what a request must give as ?token= (default: a random one)",
    )  # fmt: skip
    flags.add_moved_data_flag(parser)


def run(args: Namespace) -> int:
    if len(args.ckpt) > 2:
        raise UserError(f"the page holds one or two checkpoints, not {len(args.ckpt)}")
    if len(args.input) > MAX_INPUTS:
        raise UserError(f"the page holds at most {MAX_INPUTS} inputs")
    if args.out and args.out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--out needs a name that ends in .html, not {args.out}")
    if args.out and not args.ckpt:
        raise UserError("--out needs --ckpt: a written page cannot train")
    if args.savepath and args.ckpt:
        raise UserError("--savepath is for training in the page; leave out it or --ckpt")
    if not args.token or not args.token.isprintable():
        raise UserError("--token needs some text; leave it out for a random one")
    paths = [find_checkpoint(path) for path in args.ckpt]
    with ExitStack() as running:
        # The workers come first, so that they import while this process does.
        benches = [] if paths else [Bench(args.savepath or Path(Config.savepath)) for _ in range(2)]
        for bench in benches:
            running.callback(bench.close)

        from signal_task.analysis.batching import one_thread
        from signal_task.explorer.session import Session

        running.enter_context(one_thread())
        checkpoints = [open_run(path, data=args.file).checkpoint for path in paths]
        session = Session(checkpoints, benches, live=not args.out)
        inputs = session.first_inputs(args.input)
        with working() as progress:
            boot = session.boot(inputs, progress)
        if not args.out:
            return _serve(session, inputs, args.port, args.token)
    make_writable_folder(args.out.parent)
    write_atomically(args.out, bundle.page(boot=boot))
    if boot["editable"]:
        say(f"Wrote {args.out}")
    else:
        say(f"Wrote {args.out}, with stored inputs only, as {boot['fallback']}")
    return 0


def _serve(session: "Session", inputs: list[str], port: int, token: str) -> int:
    from signal_task.explorer.server import make_server

    def leave(*_: object) -> None:
        session.cancel()  # or the server would wait for the search
        raise KeyboardInterrupt

    server = make_server(session, inputs, port, token)
    wait([bench.warm for bench in session.benches])
    with StopRequest(leave) as stop:
        address = f"http://127.0.0.1:{server.effective_port}/?{urlencode({'token': token})}"
        say(f"Open {address} in a browser. Ctrl-C stops the server.")
        server.run()  # returns on a signal
        training = [bench for bench in session.benches if bench.busy]
        for bench in training:
            bench.stop()
        for bench in training:
            bench.close()
            say(f"Stopped and saved. To continue:\n  {bench.resume_line()}")
    return 128 + stop.requested()
