"""Works out from its tensors how a model takes a picture, and how its output holds the classes."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from regrow_codegen.errors import RegrowError, require_choice

from ..inference.engine import Tensor
from .labels import MAX_CLASSES

KINDS = ("classes", "scores", "probability", "logit")
DEFAULT_SIZE = (512, 512)
MAX_SIDE = 8192
_COARSEST = 16  # a coarser grid is a backbone's features, or a detector's cells


@dataclass(frozen=True)
class InputLayout:
    shape: tuple[int, ...]
    planar: bool  # NCHW
    height: int
    width: int
    channels: int

    def pixels(self, buffer: np.ndarray) -> np.ndarray:
        """An H x W x C view of the input buffer."""
        return _channels_last(buffer, self.planar, self.height, self.width)


@dataclass(frozen=True)
class OutputLayout:
    index: int
    tensor: Tensor
    planar: bool
    height: int
    width: int
    channels: int
    kind: str | None  # None for one plane of floats: its values tell class numbers from probabilities

    def classes(self, output: np.ndarray, threshold: float, model: str) -> np.ndarray:
        """The class of each cell, in a new array of uint8, or of uint16 past 256 classes."""
        values = _channels_last(output, self.planar, self.height, self.width)
        if self.kind == "scores":
            return self._best(values, model)
        plane = values[..., 0]
        if self.tensor.scale and self.kind != "classes":
            plane = (plane.astype(np.float32) - self.tensor.zero_point) * self.tensor.scale
        low, high = plane.min().item(), plane.max().item()
        if not np.isfinite([low, high]).all():
            _refuse_nan(model)
        if self.kind == "logit":
            return (plane > np.log(threshold / (1 - threshold))).view(np.uint8)
        if self.kind != "classes" and low > -0.01 and high < 1.01:
            return (plane > threshold).view(np.uint8)
        if self.kind != "probability" and low >= 0 and high < MAX_CLASSES:
            mask = plane.astype(np.uint8 if high < 256 else np.uint16)
            if plane.dtype.kind != "f" or np.array_equal(mask, plane):
                return mask
        raise RegrowError(
            f"{model} is not a segmenter as it stands: its output runs from {low:.4g} to {high:.4g}, so it holds "
            f"no {self.kind or 'classes and no probability'}. If that is one class's logit, give --kind logit."
        )

    def is_binary(self, output: np.ndarray, labels: int) -> bool:
        """Whether the model tells one class from the rest, going by one of its outputs and its number of labels."""
        if self.kind is None:
            return bool(self.tensor.scale or labels == 1 or (output % 1).any())
        return self.kind in ("probability", "logit") or self.tensor.dtype == bool

    def _best(self, scores: np.ndarray, model: str) -> np.ndarray:
        if np.isnan(scores[self.height // 2]).any():  # NaN spreads through a network, so one row shows it
            _refuse_nan(model)
        dtype = np.uint8 if self.channels <= 256 else np.uint16
        if not self.planar:
            return scores.argmax(axis=2).astype(dtype)
        # argmax would first copy the planes into the other order, which takes several times as long.
        planes = scores.transpose(2, 0, 1)
        top, last = planes.max(axis=0), self.channels - 1
        lead = np.zeros(top.shape, dtype)
        for number, plane in enumerate(planes[:-1]):
            np.maximum(lead, (plane == top) * dtype(last - number), out=lead)
        return dtype(last) - lead


def takes_pictures(tensor: Tensor) -> bool:
    batch, shape = tensor.shape[:-3], tensor.shape[-3:]
    return len(shape) == 3 and batch in ((), (1,), (None,)) and bool({shape[0], shape[2]} & {1, 3})


def input_layout(tensor: Tensor, size: tuple[int, int] | None, model: str) -> InputLayout:
    """`size` is the width and height, for a model that leaves them open."""
    if not takes_pictures(tensor):
        raise RegrowError(f"{model} is not a segmenter: its input {tensor} is not one picture. Use another model.")
    batch, shape = tensor.shape[:-3], tensor.shape[-3:]
    planar = shape[2] not in (1, 3)
    channels, rows, columns = shape if planar else (shape[2], *shape[:2])
    if size is not None and (len(size) != 2 or not all(isinstance(side, int) and side > 0 for side in size)):
        raise RegrowError(f"size is {size!r}; give a width and a height in pixels.")
    wanted = size or DEFAULT_SIZE
    width, height = columns or wanted[0], rows or wanted[1]
    if size is not None and (width, height) != tuple(size):
        raise RegrowError(f"{model} fixes its input at {width}x{height}. Leave out the size.")
    if max(width, height) > MAX_SIDE:
        raise RegrowError(f"An input of {width}x{height} is past the limit of {MAX_SIDE:,} a side. Use a smaller one.")
    assert channels is not None
    fixed = (channels, height, width) if planar else (height, width, channels)
    return InputLayout((1,) * len(batch) + fixed, planar, height, width, channels)


def output_layout(
    tensors: list[Tensor], picture: InputLayout, name: str | None, kind: str | None, model: str
) -> OutputLayout:
    """`tensors` have their sizes filled in. Of several maps, as with an auxiliary head, the first is taken."""
    if kind is not None:
        require_choice("kind", kind, KINDS)
    if name is not None:
        require_choice("output", name, [tensor.name for tensor in tensors])
    asked = [at for at, tensor in enumerate(tensors) if name in (None, tensor.name)]
    found = [_as_map(at, tensors[at], picture, kind) for at in asked]
    if found and found[0] and all(found):
        if found[0].channels > MAX_CLASSES:
            raise RegrowError(f"{model} has more than the limit of {MAX_CLASSES:,} classes. Use another model.")
        return found[0]
    way_out = "If one of them is the mask, name it with --tensor" if any(found) else "Use a segmentation model"
    raise RegrowError(
        f"{model} is not a segmenter: for a {picture.width}x{picture.height} picture it gives "
        f"{', '.join(str(tensors[at]) for at in asked)}, not {kind or 'a class or scores'} for each pixel. {way_out}."
    )


def _as_map(index: int, tensor: Tensor, picture: InputLayout, kind: str | None) -> OutputLayout | None:
    shape = tuple(size or 0 for size in tensor.shape)
    shape = shape[1:] if len(shape) > 2 and shape[0] == 1 else shape
    if len(shape) == 2:
        flattened = shape[0] == picture.height * picture.width
        readings = [(False, picture.height, picture.width, shape[1]) if flattened else (False, *shape, 1)]
    elif len(shape) == 3:
        readings = [(False, *shape), (True, shape[1], shape[2], shape[0])]
    else:
        return None

    def skew(height: int, width: int) -> float:
        """How far the grid is from the picture's shape, where 1 is a cell's worth of rounding."""
        return abs(height * picture.width - width * picture.height) / max(picture.height, picture.width)

    planar, height, width, channels = min(readings, key=lambda way: (skew(*way[1:3]), way[0] != picture.planar))
    if min(height, width) < 2 or (kind and (kind == "scores") != (channels > 1)):
        return None
    if kind is None:
        numbers = tensor.dtype.kind != "f" and tensor.scale in (0, 1)
        enlarged = height > picture.height + 1 and channels in (1, 3) and not numbers  # an upscaler
        if skew(height, width) > 1 or (height + 0.5) * _COARSEST < picture.height or enlarged:
            return None
        kind = "scores" if channels > 1 else "classes" if numbers else None
    return OutputLayout(index, tensor, planar, height, width, channels, kind)


def _channels_last(buffer: np.ndarray, planar: bool, height: int, width: int) -> np.ndarray:
    return buffer.reshape(-1, height, width).transpose(1, 2, 0) if planar else buffer.reshape(height, width, -1)


def _refuse_nan(model: str) -> NoReturn:
    raise RegrowError(f"{model} gives NaN or infinity. Check its weights and the normalisation.")
