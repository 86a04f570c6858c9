"""Serves the page and its questions, on loopback only, to whoever has its token."""

import logging
import os
import secrets
import socket
from collections.abc import Callable
from typing import Any

import waitress
from flask import Flask, request
from werkzeug.exceptions import HTTPException

from signal_task.errors import NoAnswer, UserError
from signal_task.explorer import bundle
from signal_task.explorer.session import Session

MAX_REQUEST_BYTES = 4096
RESTARTED = "The server has restarted, perhaps with other models. Open the address that it printed."
NO_TOKEN = "This server needs its token. Open the whole address that it printed, with ?token=."


def make_app(session: Session, inputs: list[str], token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Checking the Host header stops another site from reaching us through a name that it controls.
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )

    def field(name: str, kind: type, needed: bool = True) -> Any:
        try:
            body = request.get_json() if needed or request.data else {}
        except RecursionError:
            body = None
        if isinstance(body, dict) and not needed and body.get(name) is None:
            return None
        if not isinstance(body, dict) or type(body.get(name)) is not kind:
            raise UserError(f"the request needs a JSON object with {name} ({kind.__name__})")
        return body[name]

    def model() -> int:
        if (index := field("model", int)) not in range(len(session.cards)):
            raise UserError(f"there is no model {index}")
        return int(index)

    def step() -> Any:
        return field("step", int, needed=False)

    @app.before_request
    def from_our_page() -> tuple[dict[str, Any] | str, int] | None:
        """A browser names the page behind each POST. Our page also names the server it knows."""
        if request.headers.get("Origin", own := request.host_url.rstrip("/")) != own:
            return {"error": "another site's page may not use this server"}, 403
        if request.headers.get("X-Server", session.id) != session.id:
            return {"error": RESTARTED, "restarted": True}, 409
        # Every user of this machine can reach the port, and only the one who started it has this.
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            by_a_person = request.method == "GET"
            return bundle.page("locked.html") if by_a_person else {"error": NO_TOKEN}, 403
        return None

    @app.get("/")
    def index() -> tuple[bytes, dict[str, str]]:
        with session.turn:
            page = bundle.page(boot=session.boot(inputs))
        headers = {"Cache-Control": "no-store", "X-Frame-Options": "SAMEORIGIN"}
        return page.encode(errors="replace"), headers

    @app.post("/api/wrong")
    def wrong() -> dict[str, Any]:
        return session.wrong(model(), step(), field("input", str, needed=False))

    @app.post("/api/<any(run, random, state, train, open, continue, stop, cancel):route>")
    def answer(route: str) -> dict[str, Any]:
        calls: dict[str, Callable[[], dict[str, Any] | None]] = {
            "run": lambda: session.run(field("input", str), step()),
            "random": lambda: session.random(step()),
            "state": session.state,
            "train": lambda: session.train(model(), field("settings", dict)),
            "open": lambda: session.open(model(), field("run", str)),
            "continue": lambda: session.resume(model()),
            "stop": lambda: session.stop(model()),
            "cancel": session.cancel,
        }
        with session.turn:
            return calls[route]() or session.state()

    @app.errorhandler(UserError)
    @app.errorhandler(NoAnswer)
    def bad_input(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.errorhandler(OSError)
    def lost_file(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": f"{error.filename}: {error.strerror}"}, 400

    @app.errorhandler(HTTPException)
    def bad_request(error: HTTPException) -> tuple[dict[str, str], int]:
        return {"error": error.name}, error.code or 500

    return app


def make_server(session: Session, inputs: list[str], port: int, token: str) -> Any:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise UserError(f"cannot use port {port}: {reason}; choose another with --port") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # fast typing makes a short queue
    return waitress.create_server(
        make_app(session, inputs, token),
        sockets=[listener],
        threads=4,  # a search keeps one busy
        max_request_body_size=16 * MAX_REQUEST_BYTES,
        max_request_header_size=16 * MAX_REQUEST_BYTES,
    )
