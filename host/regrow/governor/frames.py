"""The frames that `regrow govern run` reads, and the results that it saves."""

import functools
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..files import write_files
from ..pictures import find_pictures
from ..segmentation.segmenter import as_rgb
from ..segmentation.video import VIDEO_SUFFIXES, Video
from .dispatch import Result


def read_frames(source: Path, repeat: bool) -> Iterator[np.ndarray]:
    """RGB, from a video, a picture or a folder of pictures."""
    paths, decode = find_pictures(source) if source.is_dir() else [source], functools.lru_cache(1)(as_rgb)
    while True:
        for path in paths:
            yield from Video(path) if path.suffix.lower() in VIDEO_SUFFIXES else [decode(path)]
        if not repeat:
            return


def save_result(folder: Path, result: Result) -> None:
    file = io.BytesIO()
    np.savez(file, *(result.value if isinstance(result.value, list) else [result.value]), model=result.model)
    write_files({folder / f"{result.index:06}.npz": file.getvalue()})
