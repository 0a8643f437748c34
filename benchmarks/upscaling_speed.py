"""Times the upscaler beside ESPCN and Lanczos4, on two threads, and as a command. With --large, 100 megapixels."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from regrow.pictures import Picture, read_picture, write_picture
from regrow.upscaling import Upscaler
from regrow.upscaling.bank import PRESETS

from .report import at_least, at_most, finish, print_table
from .upscaling import network, pairs
from .upscaling_pictures import data_path, photos

_ROUNDS = 5


def race(runners: dict[str, Callable[[np.ndarray], object]], pictures: list[np.ndarray]) -> dict[str, float]:
    """Mean milliseconds a picture, each at its quickest. The runners take turns, so that they meet the same noise."""
    least = {name: np.full(len(pictures), np.inf) for name in runners}
    for _ in range(_ROUNDS):
        for name, run in runners.items():
            for at, picture in enumerate(pictures):
                start = time.perf_counter()
                run(picture)
                least[name][at] = min(least[name][at], time.perf_counter() - start)
    return {name: 1000 * float(seconds.mean()) for name, seconds in least.items()}


def in_memory() -> None:
    cv2.setNumThreads(1)
    kodak, espcn = photos("kodak"), network("ESPCN")
    colour = [read_picture(data_path(f"images/kodak/kodim{number:02}.png")).rgb() for number in (5, 7, 13, 23)]
    runners: dict[str, Callable[[np.ndarray], object]] = {
        "lanczos4": partial(cv2.resize, dsize=None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4)
    }
    for preset in PRESETS:
        runners |= {
            preset: Upscaler(preset, threads=1).upscale,
            f"{preset}, 2 threads": Upscaler(preset, threads=2).upscale,
        }
    with_espcn = runners | {"ESPCN": lambda picture: espcn(picture / np.float32(255))}
    found = {
        "384x256 grey": race(with_espcn, [small for small, _ in pairs(kodak, "aa")]),
        "768x512 grey": race(with_espcn, kodak[::3]),
        "768x512 RGB": race(runners, colour),
        "3072x2048 RGB": race(runners, [np.tile(np.hstack(colour), (4, 1, 1))]),
    }
    rows = ([case, *(f"{row[name]:.2f}" if name in row else "" for name in with_espcn)] for case, row in found.items())
    print_table("Milliseconds at x2", ["input", *with_espcn], rows)
    small = found["384x256 grey"]
    at_least("ESPCN's time over fast's", small["ESPCN"] / small["fast"], 10)
    at_least("ESPCN's time over best's", small["ESPCN"] / small["best"], 1.5)
    at_most("fast's time over Lanczos4's", small["fast"] / small["lanczos4"], 1)
    for case in ("768x512 grey", "3072x2048 RGB"):
        for preset in PRESETS:
            at_least(
                f"two threads' gain, {preset}, {case}", found[case][preset] / found[case][f"{preset}, 2 threads"], 1.7
            )


def command(*arguments: object) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "regrow", "upscale", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{' '.join(line)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def as_command(folder: Path) -> None:
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    line = (data_path("images/kodak/kodim13.png"), "-o", folder / "out.png")
    seconds = {"first": command(*line)[0], "second": command(*line)[0], "best": command(*line, "--preset", "best")[0]}
    print_table(
        "The command on a 768x512 photo", ["run", "seconds"], ([run, f"{took:.2f}"] for run, took in seconds.items())
    )
    at_most("a second run, seconds", seconds["second"], 2)


def large(folder: Path) -> None:
    photo = read_picture(data_path("images/kodak/kodim07.png")).rgb()
    write_picture(folder / "large.jpg", Picture(np.tile(photo, (16, 16, 1))), consume=True)
    seconds, megabytes = command(folder / "large.jpg")
    pixels = 5 * 256 * photo.nbytes / 1e6
    row = [f"{seconds:.1f}", f"{megabytes:,.0f}", f"{pixels:,.0f}"]
    print_table("12288x8192 RGB, from JPEG to PNG", ["seconds", "peak MB", "MB of input and output pixels"], [row])
    at_most("peak memory over the pixels'", megabytes / pixels, 1.2)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        if "--large" in sys.argv:
            large(Path(folder))
        else:
            in_memory()
            as_command(Path(folder))
    finish()


if __name__ == "__main__":
    main()
