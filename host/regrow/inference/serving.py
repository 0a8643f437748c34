"""An HTTP server with safeguards: loopback or a token, a limit on uploads, and nothing kept or loaded from outside."""

import hmac
import ipaddress
import re
import secrets
import socket
import threading
from types import TracebackType
from typing import Self
from urllib.parse import urlsplit

import psutil
from cheroot import wsgi
from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from regrow_codegen.errors import RegrowError

LOOPBACK = "127.0.0.1"
MAX_UPLOAD_MB = 32
_WORKERS = 8
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str, token: str | None) -> str | None:
    """The user's token, or a new one wherever other machines could connect."""
    if token is None:
        return None if is_loopback(host) else secrets.token_urlsafe(16)
    if not re.fullmatch(r"[A-Za-z0-9._~-]{8,200}", token):
        raise RegrowError("A token needs 8 to 200 letters, digits or marks from . _ ~ -. Choose another.")
    return token


def read_upload() -> bytes:
    """The body of the request in hand. It is never spooled to a file."""
    if request.content_length is None:
        abort(411, "Send the data as the request's body, with a Content-Length.")
    return request.get_data(cache=False)


def guard(app: Flask, token: str | None, max_upload_mb: float) -> None:
    if not 0 < max_upload_mb <= 1024:
        raise RegrowError(f"The upload limit is {max_upload_mb} MB; choose one above 0 and up to 1024.")
    limit = app.config["MAX_CONTENT_LENGTH"] = int(max_upload_mb * 2**20)

    def cookie() -> str:
        return f"regrow{request.environ['SERVER_PORT']}"  # a browser shares cookies between ports

    def fits(offered: str | None) -> bool:
        return bool(token and offered and hmac.compare_digest(offered.encode(), token.encode()))

    @app.before_request
    def admit() -> None:
        if (request.content_length or 0) > limit:  # first, since any other refusal reads the body to its end
            abort(413, f"The upload is larger than the limit of {max_upload_mb:g} MB. Send a smaller one.")
        if token:
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if not any(map(fits, (bearer, request.args.get("token"), request.cookies.get(cookie())))):
                abort(401, "This server needs its token. Use the address that it printed when it started.")
        elif not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            # Otherwise any web page could reach it, through a name of its own that resolves to this machine.
            abort(403, "Without a token, this server answers only to localhost. Use the address that it printed.")
        if request.origin and request.origin.partition("://")[2] != request.host:
            abort(403, "This server does not answer other sites' pages. Use its own.")

    @app.after_request
    def seal(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if token and fits(request.args.get("token")):
            response.set_cookie(cookie(), token, httponly=True, samesite="Lax")
        return response

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(RegrowError)
    def refuse_content(error: RegrowError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400


class Server:
    """Serves `app` behind the safeguards, inside a `with` block. Port 0 takes a free one."""

    def __init__(
        self,
        app: Flask,
        host: str = LOOPBACK,
        port: int = 0,
        token: str | None = None,
        max_upload_mb: float = MAX_UPLOAD_MB,
    ) -> None:
        if not host or not 0 <= port <= 65535:
            raise RegrowError(f"{host}:{port} is no address. Name a host, and a port from 0 to 65535.")
        self.host, self.port, self.token = host, port, token_for(host, token)
        guard(app, self.token, max_upload_mb)
        self._server = wsgi.Server((host, port), app, _WORKERS, request_queue_size=64, shutdown_timeout=2)
        self._server.max_request_header_size = 1 << 16
        self._server.expiration_interval = 0.1  # also how long stopping takes
        self._thread = threading.Thread(target=self._server.serve, daemon=True)

    @property
    def url(self) -> str:
        """The address to open, with the token."""
        host = self.host
        if host in ("0.0.0.0", "::"):
            addresses = (each for interface in psutil.net_if_addrs().values() for each in interface)
            others = (each.address for each in addresses if each.family == socket.AF_INET)
            host = next((address for address in others if not is_loopback(address)), LOOPBACK)
        host = f"[{host}]" if ":" in host else host
        return f"http://{host}:{self.port}/" + (f"?token={self.token}" if self.token else "")

    def __enter__(self) -> Self:
        try:
            self._server.prepare()
        except OSError as error:
            cause = str(error).rpartition("] ")[2].rstrip(")")
            raise RegrowError(
                f"Cannot listen on {self.host}:{self.port}: {cause}. Choose another --host or --port."
            ) from error
        # cheroot leaves this out for port 0, and a restart on the port that it took would then be refused.
        assert self._server.socket
        self._server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.port = int(self._server.bind_addr[1])
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._server.stop()
        self._thread.join()

    def wait(self) -> None:
        """Until Ctrl-C."""
        self._thread.join()
