"""The page in headless Chromium, and the safeguards of its server, on loopback."""

import http.client
import io
import json
import re
import subprocess
import sys

import pytest

import regrow
from support import tool

Image = pytest.importorskip("PIL.Image")
pytest.importorskip("cheroot")

from regrow.inference.serving import Server, token_for  # noqa: E402
from regrow.segmentation.page import page_app  # noqa: E402

TOKEN = "a-token-of-the-test"


@pytest.fixture
def png(scene):
    file = io.BytesIO()
    Image.fromarray(scene.photo).save(file, "PNG")
    return file.getvalue()


def ask(server, path="/", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    try:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, named)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.mark.parametrize(("host", "needs"), [("127.0.0.1", 0), ("::1", 0), ("localhost", 0), ("0.0.0.0", 1), ("pi", 1)])
def test_any_address_but_loopback_gets_a_token(host, needs):
    assert bool(token_for(host, None)) == needs
    with pytest.raises(regrow.RegrowError, match="token needs"):
        token_for(host, "")


def test_with_a_token_nothing_is_served_without_it(rgb_model, png):
    with Server(page_app([regrow.SimpleSegmenter(rgb_model)]), token=TOKEN) as server:
        for path, body in (("/", None), ("/web/page.js", None), ("/segment", png), ("/?token=wr%C3%B6ng", None)):
            assert ask(server, path, body)[0] == 401
        assert ask(server, "/segment", png, Authorization=f"Bearer {TOKEN}")[0] == 200


def test_bad_requests_get_their_reason_and_the_server_goes_on(rgb_model, png):
    app = page_app([regrow.SimpleSegmenter(rgb_model)])
    with Server(app, max_upload_mb=0.5) as server:
        assert ask(server, Host="other.example")[0] == 403
        assert ask(server, "/segment", png, Origin="http://other.example")[0] == 403
        assert ask(server, "/segment?model=9", png)[0] == 404
        status, answer = ask(server, "/segment", b"", Content_Length=str(10**9))
        assert (status, b"0.5 MB" in answer) == (413, True)
        status, answer = ask(server, "/segment", png[:100])
        assert (status, b"damaged" in answer) == (400, True)
        assert [entry["share"] for entry in json.loads(ask(server, "/segment", png)[1])["legend"]] == [
            11 / 16,
            1 / 4,
            1 / 16,
        ]
        with pytest.raises(regrow.RegrowError, match="Cannot listen"), Server(page_app([]), port=server.port):
            pass


def test_a_phone_picks_a_photo_and_a_model_and_nothing_is_kept(rgb_model, onnx_file, png, tmp_path, monkeypatch):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = tool("chromium")
    (tmp_path / "labels.txt").write_text("<b>red</b>\ngreen\nblue\n")
    (tmp_path / "work").mkdir()
    models = [rgb_model, onnx_file([("Neg", [], {})], name="<i>.onnx")]
    options = [
        "--labels",
        tmp_path / "labels.txt",
        "--labels",
        "auto",
        *["--normalise", "0..1"] * 2,
        "--max-upload",
        "1",
    ]
    command = [sys.executable, "-m", "regrow", "segment", "serve", *models, *options, "--port", "0", "--token", TOKEN]
    with monkeypatch.context() as patch:
        patch.delenv("ORT_DISABLE_TELEMETRY")
        patch.setenv("TMPDIR", str(tmp_path / "work"))
        server = subprocess.Popen(command, cwd=tmp_path / "work", stdout=subprocess.PIPE, text=True)
    with server, playwright.sync_playwright() as driver:
        try:
            url, requests, errors = server.stdout.readline().strip(), [], []
            page = driver.chromium.launch(executable_path=chromium).new_page(
                viewport={"width": 360, "height": 740}, is_mobile=True
            )
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", errors.append)
            page.goto(url)

            def choose(field, data):
                page.set_input_files(field, {"name": "photo.png", "mimeType": "image/png", "buffer": data})

            def shows(selector, text):
                playwright.expect(page.locator(selector).first).to_have_text(text, timeout=30_000)

            choose("#camera", png)
            shows("#legend li", "<b>red</b>68.8%")
            shows("#status", re.compile(r"96.64: [\d.]+ ms inference"))
            assert page.locator("#overlay").evaluate("image => image.decode().then(() => image.naturalWidth)") == 96
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.select_option("#model", label="<i>.onnx")
            shows("#legend li", "class 168.8%")
            assert errors == []
            choose("#file", b"text")
            shows("#status", re.compile("not a picture"))
            choose("#file", bytes(2**20 + 1))
            shows("#status", re.compile("limit of 1 MB"))
            assert TOKEN not in page.url
            assert all(each.startswith((url.partition("?")[0], "data:")) for each in requests)
        finally:
            server.terminate()
    assert server.returncode == 0
    assert list((tmp_path / "work").iterdir()) == []
