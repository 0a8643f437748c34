"""What a model file says about itself, and how an ONNX file says it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from regrow_codegen.errors import RegrowError

from .normalisation import PRESETS, Normalisation

ONNX_KEY = "regrow.segmentation"
_VERSION = 1
_PIXEL_RANGES = {"nominalrange_0_255": "0..255", "normalized_0_1": "0..1", "normalized_1_1": "-1..1"}


@dataclass(frozen=True)
class Metadata:
    normalisation: Normalisation | None = None
    labels: list[str] = field(default_factory=list)
    classes: int | None = None  # of a model that ends in an argmax
    bgr: bool = False


def from_onnx(properties: Mapping[str, str]) -> Metadata:
    """Regrow's own entry, or else ONNX's standard ones for pictures."""
    standard = {key.lower(): value.lower() for key, value in properties.items()}
    bgr = standard.get("image.bitmappixelformat") == "bgr8"
    if ONNX_KEY not in properties:
        preset = _PIXEL_RANGES.get(standard.get("image.nominalpixelrange", ""), "")
        return Metadata(PRESETS.get(preset), bgr=bgr)
    entry = json.loads(properties[ONNX_KEY])
    if entry["version"] > _VERSION:
        raise RegrowError(f"The model's metadata has version {entry['version']}, from a later Regrow. Upgrade Regrow.")
    normalisation = Normalisation(tuple(entry["mean"]), tuple(entry["std"]))
    return Metadata(normalisation, list(map(str, entry["labels"])), entry["classes"], bgr)


def to_onnx(metadata: Metadata) -> str:
    """The value to store under ONNX_KEY."""
    assert metadata.normalisation
    names = {"labels": metadata.labels, "classes": metadata.classes}
    return json.dumps({"version": _VERSION, **asdict(metadata.normalisation), **names})
