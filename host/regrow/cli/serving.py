"""The options and the waiting that the commands which serve share."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .output import hushed, note

if TYPE_CHECKING:
    from flask import Flask

Host = Annotated[str, Option(help="The address to listen on. Any but loopback needs a token; 0.0.0.0 is all of them.")]
ListenPort = Annotated[int, Option("--port", help="0 takes a free one.")]
Token = Annotated[str | None, Option(envvar="REGROW_TOKEN", help="The server's secret. It makes one if it needs one.")]
MaxUpload = Annotated[float, Option(help="The largest upload, in MB.")]


def serve_until_stopped(app: "Flask", host: str, port: int, token: str | None, max_upload: float) -> None:
    from ..inference.serving import Server

    with suppress(KeyboardInterrupt), Server(app, host, port, token, max_upload) as server, hushed():
        print(server.url, flush=True)
        note("Serving at that address. Ctrl-C stops it.")
        server.wait()
