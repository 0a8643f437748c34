"""Walks a file's operators, and gathers all that cannot be converted into one refusal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Tensor

from .net import Net, View
from .operators import Unsupported, Value

Key = str | int  # of a tensor in its file
Result = Value | Sequence[Value | Unsupported]  # an output that cannot be given matters only if it is read


class Reader(ABC):
    """A file that has been parsed and checked. Anything ill-formed raises ValueError or the like."""

    input: Tensor  # in the source's shape, batch included
    input_key: Key
    outputs: Sequence[Key]

    def __init__(self) -> None:
        self.values: dict[Key, Value | Unsupported | None] = {}  # None after a refused operator
        self.refused: dict[str, None] = {}
        self.last_dense: Key | None = None  # the tensor that the last dense layer reads

    @abstractmethod
    def steps(self, wanted: Key) -> Sequence[tuple[str, Sequence[Key | None], Sequence[Key], Any]]:
        """The operators in order: each one's name, inputs and outputs, and what its handler is given."""

    @abstractmethod
    def declared(self, key: Key) -> Tensor | None:
        """A tensor as the file describes it."""

    @abstractmethod
    def find(self, name: Key) -> Key | None: ...

    @property
    @abstractmethod
    def handlers(self) -> Mapping[str, Callable[..., Result]]: ...

    def choose(self, output: Key | None) -> Key:
        if output is None and len(self.outputs) == 1:
            return self.outputs[0]
        if output is None or (key := self.find(output)) is None:
            what = f"has {len(self.outputs)} outputs" if output is None else f"has no tensor named {output!r}"
            names = ", ".join(map(repr, map(self.name_of, self.outputs)))
            raise RegrowError(f"The network {what}. Choose one with regrow.Network(file, output=NAME): {names}.")
        return key

    def name_of(self, key: Key) -> str:
        return str(key)

    def read(self, net: Net, x: View, wanted: Key) -> View:
        self.net = net
        self.values[self.input_key] = View(x.ids.reshape(self.input.shape))
        for name, inputs, outputs, operator in _needed(self.steps(wanted), wanted):
            given = [None if key is None else self.values[key] for key in inputs]
            try:
                if name not in self.handlers:
                    raise Unsupported
                self.refused.update(dict.fromkeys(str(value) for value in given if isinstance(value, Unsupported)))
                if any(key is not None and not isinstance(self.values[key], Value) for key in inputs):
                    self._stand_in(outputs)
                    continue
                result = self.handlers[name](self, operator, *given)
            except Unsupported as error:
                self.refused[f"{name} with {error}" if error.args else name] = None
                self._stand_in(outputs)
                continue
            for key, value in zip(outputs, [result] if isinstance(result, Value) else result, strict=False):
                self.values[key] = value
                if isinstance(value, View):
                    self.check(key, value)
                    net.name(value, key)
        last = self.values[wanted]
        if isinstance(last, Unsupported):
            self.refused[str(last)] = None
        if self.refused:
            raise RegrowError(
                f"The network cannot be converted, because of: {'; '.join(self.refused)}. "
                "docs/networks.md lists what can. Replace those layers, or apply them in your own code."
            )
        if not isinstance(last, View):
            raise RegrowError("The network's output does not depend on its input. Export it again.")
        return last

    def check(self, key: Key, value: View) -> None:  # noqa: B027
        """Raises ValueError if the file says otherwise of this tensor."""

    def _stand_in(self, outputs: Sequence[Key]) -> None:
        for key in outputs:
            tensor = self.declared(key)
            self.values[key] = self.net.stand_in(tensor) if tensor else None


def _needed(steps: Sequence[Any], wanted: Key) -> list[Any]:
    keys, needed = {wanted}, []
    for step in reversed(steps):
        if keys.intersection(step[2]):
            keys.update(step[1])
            needed.append(step)
    return needed[::-1]
