"""Checks segmentation on the real models. With --speed, times it beside plain NumPy, Pillow and OpenCV."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import psutil
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from regrow.segmentation import SimpleSegmenter
from regrow.segmentation.palette import packed_colours, unpack
from regrow.segmentation.scoring import score
from regrow.segmentation.segmenter import as_rgb

from .report import at_least, at_most, finish, print_table

DATA = Path(os.environ.get("REGROW_DATA", "data"), "segmentation")
DEEPLAB, PHOTO = DATA / "deeplabv3_257.tflite", DATA / "segmentation_input_rotation0.jpg"
CITYSCAPES = DATA / "deeplab_mobilenet_edgetpu_slim_cityscapes_quant.tflite"
COLOURS = unpack(packed_colours("voc", 256))


def photo_of(width: int, height: int) -> np.ndarray:
    return cv2.resize(as_rgb(PHOTO), (width, height), interpolation=cv2.INTER_CUBIC)


def check_models() -> None:
    rows = []
    for path in sorted(DATA.glob("*.tflite")):
        segmenter = SimpleSegmenter(path)
        classes = ", ".join(f"{entry.label} {entry.share:.0%}" for entry in segmenter.segment(PHOTO).legend()[:3])
        rows.append((path.name, segmenter.output.tensor, segmenter.classes, classes))
    print_table("With no options, on a rider and a horse", ("Model", "Output", "Classes", "Found"), rows)
    at_least("models that ran", len(rows), 5)

    golden = np.asarray(Image.open(DATA / "segmentation_golden_rotation0.png")) // 10
    at_least("% of the golden mask", 100 * np.mean(SimpleSegmenter(DEEPLAB).segment(PHOTO).mask == golden), 99.9)

    segmenter = SimpleSegmenter(CITYSCAPES, labels=DATA / "cityscapes_segmentation_labels.txt")
    classes_file = Path(__file__).parent.parent / "examples" / "camvid_classes.txt"
    found = score(segmenter, DATA / "camvid" / "img", DATA / "camvid" / "mask", classes_file, ignore=[11])
    at_least("mIoU on CamVid, in %", 100 * found.miou, 52)


def check_memory() -> None:
    segmenter, photo, resident = SimpleSegmenter(DEEPLAB), photo_of(1920, 1080), []
    for _ in range(1020):
        result = segmenter.segment(photo)
        _ = result.mask, result.overlay(), result.legend()
        resident.append(psutil.Process().memory_info().rss / 2**20)
    at_most("MB of growth over 1,000 frames", max(resident[20:]) - resident[19], 2)


class Peers:
    """The pipelines that a user would write around the interpreter."""

    def __init__(self) -> None:
        self.interpreter = Interpreter(str(DEEPLAB), num_threads=1)
        self.interpreter.allocate_tensors()
        self.source = self.interpreter.get_input_details()[0]["index"]
        self.sink = self.interpreter.get_output_details()[0]["index"]

    def infer(self, small: np.ndarray) -> np.ndarray:
        self.interpreter.set_tensor(self.source, small[None].astype(np.float32) / 127.5 - 1)
        self.interpreter.invoke()
        return self.interpreter.get_tensor(self.sink)[0].argmax(axis=2).astype(np.uint8)

    def numpy(self, photo: np.ndarray) -> object:
        cells = self.infer(np.asarray(Image.fromarray(photo).resize((257, 257), Image.Resampling.BILINEAR)))
        mask = cells[np.ix_(*(np.arange(side) * 257 // side for side in photo.shape[:2]))]
        return mask, (0.5 * photo + 0.5 * COLOURS[mask]).astype(np.uint8)

    def pillow(self, photo: np.ndarray) -> object:
        image = Image.fromarray(photo)
        cells = self.infer(np.asarray(image.resize((257, 257), Image.Resampling.BILINEAR, reducing_gap=1)))
        mask = Image.fromarray(cells).resize(image.size, Image.Resampling.NEAREST)
        mask.putpalette(COLOURS.tobytes())
        return mask, Image.blend(image, mask.convert("RGB"), 0.5)

    def opencv(self, photo: np.ndarray) -> object:
        cells, size = self.infer(cv2.resize(photo, (257, 257))), photo.shape[1::-1]
        mask, colours = (cv2.resize(each, size, interpolation=cv2.INTER_NEAREST) for each in (cells, COLOURS[cells]))
        return mask, cv2.addWeighted(photo, 0.5, colours, 0.5, 0)


def check_speed() -> None:
    cv2.setNumThreads(1)
    segmenter, peers, rows = SimpleSegmenter(DEEPLAB), Peers(), []

    def ours(photo: np.ndarray) -> object:
        result = segmenter.segment(photo)
        return result.mask, result.overlay()

    ways: dict[str, Callable[[np.ndarray], object]] = {
        "Regrow": ours,
        "OpenCV": peers.opencv,
        "Pillow": peers.pillow,
        "NumPy": peers.numpy,
    }
    for width, height, rounds in ((640, 480, 30), (1920, 1080, 60), (4032, 3024, 10)):
        photo, ratios, bare = photo_of(width, height), {}, []
        for name, way in ways.items():
            pairs = [(seconds(way, photo), seconds(peers.interpreter.invoke)) for _ in range(rounds)]
            ratios[name] = median(whole / inference for whole, inference in pairs)
            bare += [inference for _, inference in pairs]
        rows.append((f"{width}x{height}", f"{1000 * median(bare):.1f}", *(f"{x:.2f}" for x in ratios.values())))
        if width == 1920:
            headline = ratios["Regrow"]
    print_table("Photo to mask and overlay, over the bare inference", ("Photo", "Inference, ms", *ways), rows)
    at_most("end to end over inference, 1920x1080", headline, 1.35)


def seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    if "--speed" in sys.argv:
        check_speed()
    else:
        check_models()
        check_memory()
    finish()
