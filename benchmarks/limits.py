"""Input past each stated limit, under a cap on memory and time. Every command must refuse it."""

import os
import struct
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from .commands import regrow_command
from .report import at_most, finish, print_table
from .workloads import SIZES, make_workload, write_network

CAPS = ("prlimit", f"--data={2 << 30}", "--cpu=60")
TRAIN = "train table.csv --target label -o new.regrow"
CASES = {
    "a table of 2 GB": "train huge.csv --target label -o new.regrow",
    "an array of 2 GB": "predict m.regrow huge.npy",
    "a model file that unpacks to 5 GB": "emit bomb.regrow -o out",
    "a sheet with a cell in its far corner": "train corner.xlsx --target label -o new.regrow",
    "20,000 features": "train wide.csv --target label -o new.regrow",
    "50,000 classes": "train table.csv --target f0 --task classes -o new.regrow",
    "10,000 deep trees": f"{TRAIN} --trees 10000 --max-depth 40",
    "40,000 boosted trees": f"{TRAIN} --model boosting --trees 10000",
    "padded to depth 30": f"{TRAIN} --trees 300 --max-depth 30 --layout padded",
    "branches of a million nodes": f"{TRAIN} --trees 300 --max-depth 30 --layout branches",
    "34 million weights": f"{TRAIN} --model mlp" + " --hidden 4096" * 3,
    "a million samples on a device": f"{TRAIN} --capacity 1000000",
    "1,000 learned trees": f"{TRAIN} --learn-trees 1000",
    "learned depth 30": f"{TRAIN} --learn-depth 30",
    "1,000 spare labels": f"{TRAIN} --spare-labels 1000",
    "a learning state of 600 MB": "train broad.csv --target label --capacity 10000 --sample-type float32 -o new.regrow",
    "a window of 100,000": "train log.csv --target label --window 100000 -o new.regrow",
    "100 bands": "train log.csv --target label --window 512 --bands 100 -o new.regrow",
    "10,000 layers": "convert deep.onnx -o new.regrow",
    "a tensor of 10^10 values": "convert vast.onnx -o new.regrow",
    "a forest for an Uno": "emit m.regrow --board uno -o out",
    "a picture of 900 megapixels": "upscale 30000.png",
    "an upscaled one of 2,700": "upscale 13000.png --scale 4",
    "1,000 threads": "upscale photo.jpg --threads 1000",
    "segmenting 900 megapixels": "segment segmenter.onnx 30000.png",
    "a segmenter of 100,000 pixels a side": "segment vast.onnx photo.jpg",
    "17 models to govern": "govern run photo.jpg --fps 30" + "".join(f" {at}.onnx={at}" for at in range(17)),
    "a scenario of a year": "govern simulate --seconds 31536000",
}


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    make_workload(SIZES["large"], folder, random)
    regrow_command(str(folder), "convert", "forest.skops", "-o", "m.regrow")
    np.lib.format.open_memmap(folder / "huge.npy", "w+", np.float32, (18_000_000, 30))
    os.link(folder / "huge.npy", folder / "huge.csv")
    with (
        zipfile.ZipFile(folder / "bomb.regrow", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("model.json", "w", force_zip64=True) as member,
    ):
        member.writelines([bytes(1 << 24)] * 300)
    book = openpyxl.Workbook()
    book.active.append(["a", "label"])
    book.active["XFD1048576"] = 1
    book.save(folder / "corner.xlsx")
    wide = pd.DataFrame(random.integers(0, 9, (200, 20_000))).add_prefix("f")
    wide.assign(label=wide.f0 % 2).to_csv(folder / "wide.csv", index=False)
    wide.iloc[:30, :15_000].assign(label=wide.f0 % 2).to_csv(folder / "broad.csv", index=False)
    write_network(folder / "deep.onnx", [1, 2], [("MatMul", (2, 2), {})] * 10_000, random)
    write_network(folder / "vast.onnx", [1, 3, 100_000, 100_000], [("Conv", (4, 3, 1, 1), {})], random)
    for at in range(17):
        os.link(folder / "segmenter.onnx", folder / f"{at}.onnx")
    for side in (13_000, 30_000):
        (folder / f"{side}.png").write_bytes(black_png(side))


def black_png(side: int) -> bytes:
    """Of one bit a pixel."""
    pixels = zlib.compress(bytes(side * (1 + side // 8)), 1)
    chunks = (b"IHDR" + struct.pack(">2I5B", side, side, 1, 0, 0, 0, 0), b"IDAT" + pixels, b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        ran = {name: regrow_command(folder, *line.split(), under=CAPS) for name, line in CASES.items()}
    rows = [(name, f"{each.seconds:.1f}", f"{each.megabytes:,.0f}", each.message) for name, each in ran.items()]
    print_table("Past the limits", ["", "seconds", "peak MB", "message"], rows)
    print()
    refused = [each for each in ran.values() if each.message.startswith("regrow: ") and "memory." not in each.message]
    at_most("inputs that were taken, or that ran out of memory", len(ran) - len(refused), 0)
    at_most("seconds for the slowest refusal", max(each.seconds for each in ran.values()), 5)
    finish()


if __name__ == "__main__":
    main()
