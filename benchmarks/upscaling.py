"""The PSNR of the shipped banks beside interpolation. With --train, also of banks for one downscale, beside ESPCN."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from regrow.upscaling import Upscaler, train
from regrow.upscaling.bank import PRESETS, preset_path
from regrow.upscaling.downscales import DOWNSCALES, MIXED, Resize, shrink, through_jpeg
from regrow.upscaling.evaluation import PEERS
from regrow.upscaling.metrics import psnr

from .report import at_least, at_most, finish, print_table
from .upscaling_pictures import data_path, photos, screenshots, text_pages

Pairs = list[tuple[np.ndarray, np.ndarray]]


def network(name: str) -> Callable[[np.ndarray], Any]:
    """A peer in ONNX Runtime on one thread, from and to floats in 0..1."""
    from regrow.quiet_onnxruntime import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(data_path(f"upscalers/{name}_x2.onnx"), options)
    return lambda floats: session.run(None, {session.get_inputs()[0].name: floats[None, None]})[0][0, 0]


def by_network(name: str) -> Resize:
    run = network(name)
    return lambda small, size: np.rint(255 * run(small / np.float32(255)).clip(0, 1)).astype(np.uint8)


def by_upscaler(upscaler: Upscaler) -> Resize:
    return lambda small, size: upscaler.upscale(small, size[0] // small.shape[1])


def pairs(pictures: list[np.ndarray], downscale: str, quality: int = 0, scale: int = 2) -> Pairs:
    shrunk = [shrink(picture, DOWNSCALES[downscale], scale) for picture in pictures]
    return [(through_jpeg(small, quality) if quality else small, large) for small, large in shrunk]


def mean_psnr(method: Resize, cases: Pairs) -> float:
    border = len(cases[0][1]) // len(cases[0][0])
    inside = np.s_[border:-border, border:-border]
    return float(np.mean([psnr(method(small, large.shape[::-1])[inside], large[inside]) for small, large in cases]))


def shipped(kodak: list[np.ndarray]) -> None:
    methods = PEERS | {preset: by_upscaler(Upscaler(preset)) for preset in PRESETS}
    methods["fast, no back-off"] = by_upscaler(Upscaler(backoff=False))
    sets = {"Kodak": kodak, "Set5": photos("Set5"), "text": text_pages(), "screenshots": screenshots()}
    cases = {
        f"{name}, {downscale}": pairs(pictures, downscale) for name, pictures in sets.items() for downscale in MIXED
    }
    for downscale, quality in (("aa", 95), ("aa", 75), ("aa", 30), ("cv", 95), ("cv", 75)):
        cases[f"Kodak, {downscale}, JPEG {quality}"] = pairs(kodak, downscale, quality)
    cases["screenshots, area, JPEG 75"] = pairs(sets["screenshots"], "area", 75)
    cases["Kodak, aa, x4"] = pairs(kodak, "aa", scale=4)
    found = {case: {name: mean_psnr(method, cases[case]) for name, method in methods.items()} for case in cases}
    rows = ([case, *(f"{figure:.2f}" for figure in row.values())] for case, row in found.items())
    print_table("Mean PSNR in dB", ["", *methods], rows)
    at_least("fast over bicubic on Kodak, aa, dB", found["Kodak, aa"]["fast"] - found["Kodak, aa"]["bicubic"], 1.1)
    for ours, other in (("fast", "bicubic"), ("fast", "lanczos4"), ("best", "fast")):
        at_least(f"{ours} over {other} in the worst row, dB", min(row[ours] - row[other] for row in found.values()), 0)
    at_most("the banks together, MB", sum(preset_path(preset).stat().st_size for preset in PRESETS) / 1e6, 8)


def trained(kodak: list[np.ndarray]) -> None:
    found = {}
    for downscale in ("aa", "cv"):
        for preset in PRESETS:
            print(f"Training {preset} for {downscale}", file=sys.stderr)
            bank = train(data_path("images/T91"), preset, downscale=downscale, jpeg=False)
            found[preset, downscale] = mean_psnr(by_upscaler(Upscaler(bank=bank)), pairs(kodak, downscale))
    for name in ("FSRCNN-small", "FSRCNN", "ESPCN"):
        found[name, "cv"] = mean_psnr(by_network(name), pairs(kodak, "cv"))
    rows = ([*key, f"{figure:.2f}"] for key, figure in found.items())
    print_table("Trained for one downscale, on Kodak", ["", "downscale", "PSNR"], rows)
    at_least("best for aa, dB", found["best", "aa"], 32.4)
    at_least("best for cv, over ESPCN, dB", found["best", "cv"] - found["ESPCN", "cv"], 0)


def main() -> None:
    (trained if "--train" in sys.argv else shipped)(photos("kodak"))
    finish()


if __name__ == "__main__":
    main()
