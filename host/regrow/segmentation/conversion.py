"""PyTorch to ONNX to TFLite, with each stage's masks checked against those of the one before."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from regrow_codegen.errors import RegrowError

from ..extras import needing
from ..files import read_file, write_files
from ..inference.progress import Note, silent
from .labels import Labels
from .metadata import ONNX_KEY, Metadata
from .normalisation import PRESETS, Values, chosen_normalisation
from .onnx2tf import find_onnx2tf, to_tflite
from .segmenter import Photo, SimpleSegmenter

MIN_AGREEMENT = 0.999


@dataclass(frozen=True)
class Stage:
    path: Path
    compared_with: str
    agreement: float  # the share of pixels with the same class
    classes_seen: int  # in the masks compared; with only one, they show little

    def __str__(self) -> str:
        return (
            f"{self.path} agrees with {self.compared_with} on {self.agreement:.3%} of pixels, "
            f"in masks of {self.classes_seen} classes"
        )


def convert_segmenter(
    source: object,
    output: str | os.PathLike[str],
    *,
    size: tuple[int, int] | None = None,
    normalise: str | None = None,
    mean: Values | None = None,
    std: Values | None = None,
    labels: Labels | None = None,
    kind: str | None = None,
    argmax: bool = False,
    photos: Sequence[Photo] = (),
    onnx2tf: str | os.PathLike[str] | None = None,
    note: Note = silent,
) -> list[Stage]:
    """Converts a torch.nn.Module, an exported program, or a .pt2 or .onnx file, to the .onnx or .tflite `output`.

    The ONNX stage of a PyTorch model is kept beside a .tflite. The normalisation and the labels go into the files.
    `argmax` ends the model in a 1xHxW mask. The stages are compared on `photos`, or on made-up ones, and nothing is
    written unless they agree.
    """
    target = Path(output)
    if target.suffix not in (".onnx", ".tflite"):
        raise RegrowError(f"Cannot write {target}: end the name in .onnx or .tflite.")
    source = Path(source) if isinstance(source, str | os.PathLike) else source
    if isinstance(source, Path) and source.resolve() == target.resolve():
        raise RegrowError(f"{target} is the source. Choose another name.")
    if isinstance(source, Path) and not source.is_file():
        raise RegrowError(f"Cannot read {source}: there is no such file. Check the path.")
    chosen = chosen_normalisation(normalise, mean, std)
    program = find_onnx2tf(onnx2tf) if target.suffix == ".tflite" else None
    name, network = str(source) if isinstance(source, Path) else "The model", None
    with needing("export"):
        from .onnx_graph import finish_graph, load_graph, means_as_pools

        if isinstance(source, Path) and source.suffix.lower() == ".onnx":
            graph = load_graph(source)
        else:
            beside = target.with_suffix(".onnx")
            if program and beside.exists() and ONNX_KEY.encode() not in read_file(beside):
                raise RegrowError(f"The ONNX stage would overwrite {beside}. Move it, or choose another name.")
            note("Exporting from PyTorch to ONNX")
            from .torch_export import TorchModel

            network = TorchModel(source, size)
            graph = network.export()

    with tempfile.TemporaryDirectory(prefix="regrow-") as scratch, _naming(Path(scratch, "model"), name):
        trial = Path(scratch, "model")
        trial.write_bytes(graph.SerializeToString())
        first = SimpleSegmenter(trial, normalise=normalise, mean=mean, std=std, labels=labels, size=size, kind=kind)
        if first.output.kind == "logit":
            raise RegrowError(f"{name} ends in a logit, which its file could not say. End it in a sigmoid.")
        if argmax and first.output.kind != "scores":
            raise RegrowError(f"{name} gives no per-class scores to take the argmax of. Leave out --argmax.")
        if first.metadata.bgr and program:
            raise RegrowError(f"{name} takes BGR, which TFLite's metadata cannot say. Swap the channels in the model.")
        photos = list(photos) or _made_up_photos()
        if network:
            masks = [first.output.classes(network.run(first.tensor(photo)), 0.5, name) for photo in photos]
        else:
            masks = [first.segment(photo).cells for photo in photos]
        normalisation = chosen or first.metadata.normalisation or PRESETS["0..255"]  # the last for a uint8 input
        metadata = Metadata(normalisation, first.labels, first.classes)

        stages: list[Stage] = []

        def check(content: bytes, path: Path, before: str) -> None:
            trial.write_bytes(content)
            with _naming(trial, f"the {path.suffix} stage"):
                segmenter = SimpleSegmenter(trial, kind="classes" if argmax else kind)
            expected = np.array(masks)
            masks[:] = [segmenter.segment(photo).cells for photo in photos]
            agreement = float(np.mean(expected == masks)) if expected.shape == np.shape(masks) else 0.0
            if agreement < MIN_AGREEMENT:
                raise RegrowError(
                    f"The {path.suffix} stage agrees with {before} on only {agreement:.2%} of pixels, so nothing was "
                    "written. Look for a random, or an unusual, layer in the model."
                )
            stages.append(Stage(path, before, agreement, len(np.unique(expected))))

        as_onnx = finish_graph(graph, first.input, first.output, metadata, argmax)
        check(as_onnx, target.with_suffix(".onnx"), "PyTorch" if network else "the source")
        files = {target.with_suffix(".onnx"): as_onnx} if network or not program else {}
        if program:
            from .tflite_metadata import with_metadata

            note("Converting from ONNX to TFLite")
            bare = to_tflite(program, means_as_pools(as_onnx), first.input.planar, Path(scratch))
            files[target] = with_metadata(bare, metadata, argmax, grey=first.input.channels == 1)
            check(files[target], target, "ONNX")
    write_files(files)
    return [stage for stage in stages if stage.path in files]


@contextmanager
def _naming(trial: Path, name: str) -> Iterator[None]:
    """Messages name the user's model, not its scratch copy."""
    try:
        yield
    except RegrowError as error:
        raise RegrowError(str(error).replace(str(trial), name)) from error


def _made_up_photos() -> list[Photo]:
    """Blotches of colour, from coarse to fine."""
    random = np.random.default_rng(0)
    blotches = (random.integers(256, size=(cells, cells, 3), dtype=np.uint8) for cells in (3, 6, 12, 48))
    return [cv2.resize(each, (512, 512), interpolation=cv2.INTER_CUBIC) for each in blotches]
