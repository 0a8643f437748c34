"""The offload server: runs one model on the frames that governors send it."""

import threading

from flask import Flask, Response, jsonify

from ..inference.serving import read_upload
from . import wire
from .models import Model


def offload_app(model: Model) -> Flask:
    """Give it to `regrow.inference.serving.Server`, which adds the safeguards."""
    app, infer, one_frame = Flask(__name__, static_folder=None), model.load(), threading.Lock()

    @app.get("/")
    def describe() -> Response:
        return jsonify(regrow_offload=wire.VERSION, model=model.name)

    @app.post("/infer")
    def run() -> Response:
        frame = wire.decode(read_upload())
        with one_frame:
            return Response(wire.encode(infer(frame)), mimetype="application/octet-stream")

    return app
