"""The local page: take or choose a photo, pick a model, and see its overlay, legend and time."""

import base64
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

import cv2
from flask import Flask, Response, abort, jsonify, render_template, request

from ..inference.serving import read_upload
from ..pictures import read_picture
from .segmenter import SimpleSegmenter
from .sheet import shrunk

_SHOWN_SIDE = 1280


def page_app(segmenters: Sequence[SimpleSegmenter]) -> Flask:
    """Give it to `regrow.inference.serving.Server`, which adds the safeguards."""
    app = Flask(__name__, static_folder="web", static_url_path="/web", template_folder="web")
    one_photo = threading.Lock()  # decoded, a photo can take a hundred times its upload

    @app.get("/")
    def index() -> str:
        models = [segmenter.path.name for segmenter in segmenters]
        return render_template("index.html", models=models, limit=app.config["MAX_CONTENT_LENGTH"])

    @app.post("/segment")
    def segment() -> Response:
        data, chosen = read_upload(), request.args.get("model", "0")
        names = {name: each for at, each in enumerate(segmenters) for name in (str(at), each.path.name)}
        if chosen not in names:
            abort(404, "There is no such model. Reload the page.")
        with one_photo:
            start = time.perf_counter()
            result = names[chosen].segment(read_picture(data, "The photo").rgb())
            (height, width), legend = result.photo.shape[:2], result.legend()
            result = replace(result, photo=shrunk(result.photo, _SHOWN_SIDE))
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(result.overlay(), cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])
        return jsonify(
            overlay=f"data:image/jpeg;base64,{base64.b64encode(jpeg[1].tobytes()).decode()}",
            width=width,
            height=height,
            legend=[asdict(entry) for entry in legend],
            inference_ms=1000 * result.inference_seconds,
            total_ms=1000 * (time.perf_counter() - start),
        )

    return app
