"""The review page on this machine's loopback address. It answers nothing but its own page."""

import hmac
import logging
import math
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import flask
import pyarrow.parquet as pq
from werkzeug.serving import make_server

from vesselgraph import layout
from vesselgraph.cohort.columns import Row, table_columns
from vesselgraph.errors import VesselGraphError
from vesselgraph.review import page
from vesselgraph.review.scribe import tables_kept_current
from vesselgraph.review.session import OvertakenError, Session

LOOPBACK = "127.0.0.1"
_LARGEST_REQUEST_BYTES = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Serve a review until the block ends. Yields its address; port 0 is any that is free."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # it would print every request
    with (
        make_server(LOOPBACK, port, make_app(session, token), threaded=True) as server,
        tables_kept_current(session),
    ):
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/{token}/"
        finally:
            server.shutdown()


def make_app(session: Session, token: str) -> flask.Flask:
    """Every address starts with `token`, and names an image by its row, never by a path."""
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST_BYTES
    app.register_blueprint(_routes(session), url_prefix=f"/{token}")

    @app.before_request
    def refuse_strangers() -> None:
        request = flask.request
        has_token = hmac.compare_digest(request.path.split("/")[1].encode(), token.encode())
        # Any port will do, since a tunnel may give the page another.
        is_local = request.host.partition(":")[0] in (LOOPBACK, "localhost")
        own = [f"http://{request.host}", *([None] if request.method == "GET" else [])]
        if not (has_token and is_local and request.origin in own):
            flask.abort(_text("Open the address that `vesselgraph review` printed.", 403))

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(OvertakenError, lambda error: _text(error, 409))
    app.register_error_handler(VesselGraphError, lambda error: _text(error, 400))
    app.register_error_handler(FileNotFoundError, lambda _: _text("There is no such file.", 404))
    app.register_error_handler(sqlite3.Error, lambda error: _text(error, 500))
    return app


def _routes(session: Session) -> flask.Blueprint:
    routes, table_file = flask.Blueprint("review", __name__), session.ledger.out / layout.PARQUET
    passed_through = session.ledger.fact("passed_through")
    columns = page.choosable(table_columns(passed_through, session.options.regions)[0])
    with table_file.open("rb") as file:
        listing = page.read_listing(pq.ParquetFile(file))

    def for_page(shown: dict[str, Any], row: Row) -> dict[str, Any]:
        cells = {each.name: row.get(each.name) for each in columns if page.can_change(each)}
        infinite = [name for name, cell in cells.items() if cell in (math.inf, -math.inf)]
        return shown | {"listed": page.listed(row), "cells": cells | dict.fromkeys(infinite)}

    @routes.get("/")
    def whole_page() -> str:
        with session.lock:
            for index, row in session.newer_rows.items():
                for name, value in page.listed(row).items():
                    listing[name][index] = value
            return "".join(page.render(session.run, columns, listing, None))

    @routes.get("/columns/<int:number>")
    def column(number: int) -> flask.Response:
        if number >= len(columns):
            flask.abort(404)
        with session.lock, table_file.open("rb") as file:
            table = pq.ParquetFile(file)
            return flask.jsonify(page.read_values(table, columns[number], session.newer_rows))

    @routes.get("/images/<int:index>")
    def image(index: int) -> dict[str, Any]:
        return for_page(*session.image(index))

    @routes.post("/images/<int:index>")
    def decide(index: int) -> dict[str, Any]:
        if not isinstance(decision := flask.request.get_json(), dict):
            raise VesselGraphError("a decision is a JSON object")
        return for_page(*session.act(index, decision))

    @routes.get("/images/<int:index>/preview")
    def preview(index: int) -> flask.Response:
        path = session.file(session.entry(index), "photograph")
        return flask.Response(path.read_bytes(), mimetype="image/jpeg")

    @routes.get("/images/<int:index>/photograph")
    def photograph(index: int) -> flask.Response:
        """As BMP, which keeps every pixel and takes no time to pack."""
        pixels = session.photograph(session.entry(index))
        bitmap = cv2.imencode(".bmp", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1]
        return flask.Response(bitmap.tobytes(), mimetype="image/bmp")

    return routes


def _text(message: object, status: int) -> flask.Response:
    return flask.Response(str(message), status, mimetype="text/plain")
