"""A converted model: what can be summarised, emitted, saved and compiled."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.program import lower
from regrow_codegen.summary import summarise

from . import model_file
from .files import write_files
from .packaging import package, write_package
from .record import Record
from .source import Source

if TYPE_CHECKING:
    from .compiled import Compiled


class Model:
    def __init__(
        self, graph: Graph, source: Source, pulled: model_file.Pulled | None = None, record: Record | None = None
    ) -> None:
        self.graph = graph
        self.source = source
        self.pulled = pulled
        self.record = record
        self.program = lower(graph)  # now, so that whatever cannot be emitted is refused at conversion

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from .report import fragment

        return fragment(self)

    def summary(self) -> str:
        """The layers, with their bytes of constants in flash and of state in RAM."""
        return summarise(self.program)

    @property
    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a pulled model: the rows and labels that the device held, oldest first."""
        if self.pulled is None:
            raise RegrowError("Only a model that was pulled from a device has samples.")
        labels, targets = self.pulled.labels, self.pulled.targets
        return self.pulled.rows, np.array(labels)[targets] if labels else targets

    def emit(
        self,
        folder: str | os.PathLike[str],
        name: str = "model",
        core: str = "generic",
        link: bool = False,
        format: str = "c",
    ) -> list[Path]:
        """Writes `<name>.c`, `<name>.h` and the runtime headers that they need. `link` adds the serial link.

        The formats "arduino" and "platformio" make a library of them, and "micropython" a module.
        """
        return write_package(Path(folder), package(lower(self.graph, name, core), format, link))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_files(
            {Path(path): model_file.pack(model_file.Contents(self.graph, self.pulled, self.record), self.source.data)}
        )

    def report(
        self, path: str | os.PathLike[str], X: Any = None, y: Any = None, board: str | None = None, title: str = "Model"
    ) -> None:
        """Writes one self-contained HTML page. With rows and their labels, its scores are measured on them."""
        from .boards import find_board
        from .report import page
        from .rows import as_rows

        rows = None
        if X is not None or y is not None:
            if self.graph.interface.task not in ("classes", "value"):
                raise RegrowError("Only a classifier or a regressor has a score. Leave the rows out.")
            rows = as_rows(self.graph.interface, X), np.ravel(y)
            if y is None or not 0 < len(rows[0]) == len(rows[1]):
                raise RegrowError("To score the model, give some rows and a label for each.")
        text = page(self, title, find_board(board) if board else None, rows)
        write_files({Path(path): text.encode(errors="replace")})

    def compile(self) -> "Compiled":
        """The emitted C, built for this machine and loaded. Each result has a state of its own."""
        from .compiled import Compiled

        return Compiled(self)


def load(path: str | os.PathLike[str]) -> Model:
    contents, source = model_file.unpack(path)
    try:
        return Model(contents.graph, Source(data=source), contents.pulled, contents.record)
    except (LookupError, TypeError, ValueError) as error:
        raise model_file.damaged(path, error) from error
