"""The layer that ends a network: it reads the scores as a class and its probabilities, or as a value."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ..graph import Layer, Lowered, Site, Tensor

Link = Literal["identity", "softmax"]


@dataclass(frozen=True)
class Answer(Layer):
    """Under "softmax" the scores are logits. A classifier's lone score is that of the second of two classes."""

    neural: ClassVar[bool] = True

    link: Link = "identity"
    binary: bool = False

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return Tensor("float32", (inputs[0].size + self.binary,))

    def lower(self, site: Site) -> Lowered:
        text = "the value" if site.interface.task == "value" else "the class, and probabilities"
        text += " by softmax" * (self.link == "softmax")
        return Lowered("layers/answer.c.j2", self.output(site.inputs), text, context={"layer": self})
