"""Serves the page and its three questions, on loopback only."""

import logging
import os
import socket
from typing import Any

import waitress
from flask import Flask, request
from werkzeug.exceptions import HTTPException

from signal_task.errors import UserError
from signal_task.explorer.session import Session

MAX_REQUEST_BYTES = 4096


def make_app(session: Session, page: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Checking the Host header stops another site from reaching us through a name that it controls.
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )

    def field(name: str, kind: type) -> Any:
        try:
            body = request.get_json()
        except RecursionError:
            body = None
        if not isinstance(body, dict) or type(body.get(name)) is not kind:
            raise UserError(f"the request needs a JSON object with {name} ({kind.__name__})")
        return body[name]

    @app.get("/")
    def index() -> bytes:
        return page.encode(errors="replace")

    @app.post("/api/run")
    def run() -> dict[str, Any]:
        return session.run(field("input", str))

    @app.post("/api/random")
    def random() -> dict[str, Any]:
        return session.random()

    @app.post("/api/wrong")
    def wrong() -> dict[str, Any]:
        if (model := field("model", int)) not in range(len(session.checkpoints)):
            raise UserError(f"there is no model {model}")
        return session.wrong(model)

    @app.errorhandler(UserError)
    def bad_input(error: UserError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def bad_request(error: HTTPException) -> tuple[dict[str, str], int]:
        return {"error": error.name}, error.code or 500

    return app


def make_server(session: Session, page: str, port: int) -> Any:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise UserError(f"cannot use port {port}: {reason}; choose another with --port") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # fast typing makes a short queue
    return waitress.create_server(
        make_app(session, page),
        sockets=[listener],
        threads=1,  # taps are hooks on a shared model, so requests must take turns
        max_request_body_size=16 * MAX_REQUEST_BYTES,
        max_request_header_size=16 * MAX_REQUEST_BYTES,
    )
