"""The governor's end of offloading: it sends frames to the server that the user named, and measures the link."""

import http.client
import json
import queue
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

from regrow_codegen.errors import RegrowError

from ..inference.progress import Note
from . import wire

_LANES = 2  # the rate is that of one; the other takes up the jitter
_MAX_ANSWER_BYTES = 1 << 28
_TRIAL_FPS = 2.0


class Link:
    """It follows no redirect and uses no proxy, so a frame goes nowhere else."""

    def __init__(self, url: str, token: str | None, deadline: float, note: Note) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            kind = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}[parts.scheme]
            if not parts.hostname:
                raise ValueError
            lanes = [kind(parts.hostname, parts.port, timeout=deadline) for _ in range(_LANES)]
        except (KeyError, ValueError, http.client.InvalidURL) as error:
            raise RegrowError(
                "The server's address is not like http://HOST:PORT. Use the one that it printed."
            ) from error
        token = token or parse_qs(parts.query).get("token", [""])[0]
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._name, self._path, self._note = parts.netloc, parts.path.rstrip("/"), note
        self._idle: queue.SimpleQueue[http.client.HTTPConnection] = queue.SimpleQueue()
        for lane in lanes:
            self._idle.put(lane)
        self._pool = ThreadPoolExecutor(_LANES, "regrow-offload")
        self._flying: list[Future[Any]] = []
        self._trips: list[float] = []
        self._fps, self._said_down = 0.0, False
        self._ping: Future[None] | None = None
        try:
            self._greet()
        except (OSError, http.client.HTTPException) as error:
            self.failed(error)

    def send(self, frame: Any) -> tuple[Future[Any], bytes] | None:
        """The answer to come, and the frame as sent; or None if the link is down or full."""
        self._flying = [future for future in self._flying if not future.done()]
        if not self._fps or len(self._flying) >= 2 * _LANES:
            return None
        data = wire.encode(frame)
        self._flying.append(self._pool.submit(self._infer, data))
        return self._flying[-1], data

    def failed(self, cause: object) -> None:
        if not self._said_down:
            self._note(f"The server {self._name} fails ({cause}). Frames run here until it is back.")
        self._fps, self._trips, self._said_down = 0.0, [], True

    def capacity(self) -> float:
        """In frames a second, from the round trips since the last call. While it is down, this asks after it."""
        trips, self._trips = self._trips, []
        if trips and self._fps:
            self._fps = len(trips) / sum(trips)
            if self._said_down:
                self._note(f"The server {self._name} is back.")
                self._said_down = False
        if not self._fps and (self._ping is None or self._ping.done()):
            self._ping = self._pool.submit(self._greet)
        return self._fps

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()

    def _greet(self) -> None:
        answer, version = self._ask("/"), None
        with suppress(ValueError, AttributeError):
            version = json.loads(answer).get("regrow_offload")
        if version != wire.VERSION:
            raise RegrowError(f"{self._name} is not this Regrow's offload server. Start it with `regrow govern serve`.")
        self._fps = _TRIAL_FPS

    def _infer(self, data: bytes) -> Any:
        start = time.perf_counter()
        result = wire.decode(self._ask("/infer", data))
        self._trips.append(time.perf_counter() - start)
        return result

    def _ask(self, path: str, body: bytes | None = None) -> bytes:
        lane = self._idle.get()
        try:
            kept_open = lane.sock is not None
            try:
                return self._exchange(lane, path, body)
            except ConnectionError:
                if not kept_open:
                    raise
                return self._exchange(lane, path, body)  # the server had closed an idle connection
        finally:
            self._idle.put(lane)

    def _exchange(self, lane: http.client.HTTPConnection, path: str, body: bytes | None) -> bytes:
        try:
            lane.request("GET" if body is None else "POST", self._path + path, body, self._headers)
            response = lane.getresponse()
            answer = response.read(min(response.length or _MAX_ANSWER_BYTES, _MAX_ANSWER_BYTES))
            if response.status == http.client.OK:
                return answer
            reason = f"{response.reason}."
            with suppress(ValueError, KeyError, TypeError):
                reason = json.loads(answer)["error"]
            raise RegrowError(f"{self._name} refuses: {reason}")
        except BaseException:
            lane.close()
            raise
