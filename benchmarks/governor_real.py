"""A real run of 40 s: three segmenters, a loopback server that is killed and restarted, and a memory hog.

The hog is another process that fills 2 GB, seen through /proc and the cgroup. The reserve is set 1 GB under what is
free at the start, so the governor must give way while the machine itself never runs short.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

from regrow.governor import Governor, Model
from regrow.governor.sensors import available_mb
from regrow.governor.status import Status
from regrow.segmentation.segmenter import as_rgb

from .report import at_least, at_most, finish, print_table
from .segmentation import DATA, DEEPLAB, PHOTO

FPS, HOG_MB, HEADROOM_MB = 45, 2048, 1024
LARGEST = DATA / "deeplabv3_mnv2_pascal_quant.tflite"
LADDER = {DEEPLAB: 1, DATA / "deeplabv3_mnv2_dm05_pascal_quant.tflite": 2, LARGEST: 3}  # ranks, not accuracies
PHASES = ("server up", "server killed", "and memory short", "memory back", "server back")
PHASE_SECONDS = 8


def start(stack: ExitStack, *arguments: object) -> subprocess.Popen[str]:
    command = [sys.executable, *map(str, arguments)]
    process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    return process


def main(stack: ExitStack) -> None:
    if available_mb(Path("/")) < 3 * HOG_MB:
        sys.exit(f"This needs {3 * HOG_MB} MB of free memory.")
    serve = ("-m", "regrow", "govern", "serve", LARGEST, "--task", "segment", "--port")
    server = start(stack, *serve, 0)
    assert server.stdout
    url, photo = server.stdout.readline().strip(), as_rgb(PHOTO)
    models = [Model.from_segmenter(path, rank) for path, rank in LADDER.items()]
    expected = {model.name: model.load()(photo) for model in models}
    expected["server"] = expected[LARGEST.stem]
    slots: list[tuple[Status, float]] = []
    taken = 0

    def phase() -> Iterator[np.ndarray]:
        nonlocal taken
        end = time.monotonic() + PHASE_SECONDS
        while time.monotonic() < end:
            taken += 1
            yield photo

    def frames() -> Iterator[np.ndarray]:
        yield from phase()
        server.kill()
        yield from phase()
        hog = start(stack, "-c", f"held = b'x' * ({HOG_MB} << 20); input()")
        yield from phase()
        hog.kill()
        yield from phase()
        start(stack, *serve, urlsplit(url).port)
        yield from phase()

    def watch(status: Status) -> None:
        slots.append((status, psutil.Process().memory_info().rss / 2**20))
        print(status, file=sys.stderr)

    reserve = available_mb(Path("/")) - HEADROOM_MB
    with Governor(models, FPS, photo, server=url, reserve_mb=reserve, on_slot=watch) as governor:
        right = [result.index for result in governor.run(frames()) if (result.value == expected[result.model]).all()]

    rows, ranks, sizes = [], [], []
    for at, name in enumerate(PHASES):
        late = [(status, rss) for status, rss in slots if 0.5 < status.seconds / PHASE_SECONDS - at <= 1]
        rates = np.mean([[*(s.readings.frames.get(m, 0) for m in range(3)), s.readings.offloaded] for s, _ in late], 0)
        ranks.append(rates @ [1, 2, 3, 3] / rates.sum())
        sizes.append(late[-1][1])
        loaded = len(late[-1][0].readings.loaded)
        rows.append((name, *(f"{rate:.1f}" for rate in (*rates, rates.sum())), loaded, f"{sizes[-1]:.0f}"))
    header = ("Phase", "Small", "Middle", "Large", "Server", "In all", "Loaded", "Resident, MB")
    print_table(f"Frames a second in the second half of each phase, for a target of {FPS}", header, rows)
    at_most(f"of {taken} frames, those without their one right result", taken - len(set(right)), 0)
    at_most("results doubled or out of order", sum(at != index for at, index in enumerate(right)), 0)
    at_least("steps down, down, up and up in mean rank", int((np.sign(np.diff(ranks)) == [-1, -1, 1, 1]).sum()), 4)
    at_least("MB given back under pressure", sizes[1] - sizes[2], 20)


if __name__ == "__main__":
    with ExitStack() as processes:
        main(processes)
    finish()
