"""What firmware tells the host about its model, so that a board can be used without the model file."""

import json
import zlib
from dataclasses import dataclass

from .graph import Graph, Interface
from .learning.shape import Shape
from .serialise import decode, encode, fingerprint

MAX_BYTES = 16 << 20


@dataclass(frozen=True)
class Description:
    signature: int  # of the whole model
    interface: Interface
    shape: Shape | None  # of what it learns
    front: int = 0  # a signature of the layers before the one that learns, if there are any

    @classmethod
    def of(cls, graph: Graph) -> "Description":
        front = fingerprint(graph.layers[:-1]) if graph.learner and len(graph.layers) > 1 else 0
        return cls(fingerprint(graph), graph.interface, graph.learner.shape if graph.learner else None, front)

    def pack(self) -> bytes:
        return zlib.compress(json.dumps(encode(self, []), separators=(",", ":")).encode(), 9)

    @classmethod
    def unpack(cls, data: bytes) -> "Description":
        description: Description = decode(cls, json.loads(zlib.decompressobj().decompress(data, MAX_BYTES)))
        return description


def features_signature(graph: Graph) -> int:
    """Changes when stored samples would mean something else, and not when only the trees do."""
    interface = graph.interface
    meaning = (interface.input.dtype, interface.features, interface.categories, interface.task, interface.target)
    code = graph.learner.shape.code if graph.learner else ""
    return fingerprint(
        (*meaning, interface.integer_labels, code, *[interface.input] * (not interface.features), graph.layers[:-1])
    )
