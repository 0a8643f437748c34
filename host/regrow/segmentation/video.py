"""Reading a video's frames, and writing a video whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from regrow_codegen.errors import RegrowError

from ..pictures import MAX_PIXELS

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".3gp", ".h264"}
_USUAL_RATE = 25.0


class Video:
    """Upright RGB frames, one at a time."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise RegrowError(f"Cannot read {path}: there is no such file. Check the path.")
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        # By its absolute path, so that FFmpeg takes no part of the name for a protocol.
        self.path, self._capture = path, cv2.VideoCapture(os.fsencode(path.resolve()), cv2.CAP_FFMPEG)  # type: ignore[call-overload]
        cv2.utils.logging.setLogLevel(level)
        if not self._capture.isOpened():
            raise RegrowError(f"{path} is not a video, or is damaged. Copy it again, or save it as MP4.")
        if self._capture.get(cv2.CAP_PROP_FRAME_WIDTH) * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise RegrowError(f"{path} has frames past the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it.")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.rate = self._capture.get(cv2.CAP_PROP_FPS) or _USUAL_RATE
        self.length = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # as stated; 0 if it is not

    def __iter__(self) -> Iterator[np.ndarray]:
        count, seconds = 0, 0.0
        try:
            while (frame := self._capture.read()[1]) is not None:
                count, seconds = count + 1, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        finally:
            self._capture.release()
        # The stated length is an estimate in some formats, and a frame rate may vary.
        if not count or max(count, seconds * self.rate) < 0.9 * self.length - 2:
            raise RegrowError(f"{self.path} is cut short or damaged: it ends at frame {count:,}. Copy it again.")


@contextmanager
def video_writer(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes RGB frames of one size. The file appears when the block ends well."""
    writer, count = cv2.VideoWriter(), 0

    def write(frame: np.ndarray) -> None:
        nonlocal count
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        if not count and not writer.open(part, cv2.CAP_FFMPEG, codec, rate, frame.shape[1::-1]):  # type: ignore[call-overload]
            raise OSError("the encoder does not take this size or frame rate")
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        count += 1

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=path.parent.resolve()) as folder:
            part = os.fsencode(Path(folder, f"video{path.suffix}"))
            try:
                yield write
            finally:
                writer.release()
            if cv2.VideoCapture(part, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) < count:  # type: ignore[call-overload]
                raise OSError("frames are missing from it, as on a full disk")  # the writer reports no error
            os.replace(part, path)
    except OSError as error:
        raise RegrowError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error
