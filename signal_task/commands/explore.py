"""Open a page on which to change letters and watch the model."""

from argparse import Namespace

from signal_task import flags
from signal_task.errors import UserError
from signal_task.files import make_writable_folder, write_atomically
from signal_task.runs import find_checkpoint
from signal_task.views.pages import render_page
from signal_task.views.terminal import say

MAX_INPUTS = 100


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "--ckpt", action="append", required=True, metavar="PATH",
        help="checkpoint or run folder; give two to compare them",
    )  # fmt: skip
    parser.add_argument(
        "--input", action="append", default=[], metavar="LETTERS",
        help="input to start with; with --out, give as many as the page should hold",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=flags.path, metavar="FILE.html", help="write a page; serve nothing"
    )
    parser.add_argument(
        "--port", type=flags.whole("port", 0, 65535), default=8000, metavar="N",
        help="port on 127.0.0.1; 0 for any free one (default: 8000)",
    )  # fmt: skip


def run(args: Namespace) -> int:
    if len(args.ckpt) > 2:
        raise UserError(f"the page holds one or two checkpoints, not {len(args.ckpt)}")
    if len(args.input) > MAX_INPUTS:
        raise UserError(f"the page holds at most {MAX_INPUTS} inputs")
    if args.out and args.out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--out needs a name that ends in .html, not {args.out}")
    paths = [find_checkpoint(path) for path in args.ckpt]

    from signal_task.checkpoints import read_checkpoint
    from signal_task.explorer.session import Session

    session = Session([read_checkpoint(path) for path in paths])
    page = render_page("explore.html", boot=session.boot(args.input, live=not args.out))
    if args.out:
        make_writable_folder(args.out.parent)
        write_atomically(args.out, page)
        say(f"Wrote {args.out}")
        return 0

    from signal_task.explorer.server import make_server

    server = make_server(session, page, args.port)
    say(f"Open http://127.0.0.1:{server.effective_port}/ in a browser. Ctrl-C stops the server.")
    server.run()  # returns on Ctrl-C
    return 130
