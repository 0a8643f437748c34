"""The state and the tables that the serial link adds to a model."""

from dataclasses import dataclass

import numpy as np

from .cdata import Member, Struct, Table, narrow
from .description import Description
from .program import Program

LINK_OVERHEAD = 12  # a request's head and its CRC
WHOLE_ROW_BYTES = 256  # a longer row comes in parts, unless the payload holds it anyway


@dataclass(frozen=True)
class Link:
    """The serial link. A request holds `payload` bytes, or one short labelled row if that is more."""

    payload: int = 64

    def struct(self, program: Program) -> Struct:
        row = program.graph.interface.input
        size = max(self.payload, row.nbytes + 4 if row.nbytes <= WHOLE_ROW_BYTES else 0, 32) + LINK_OVERHEAD
        members = (
            Member("value", "uint32"),
            Member("size", "uint16"),
            *(Member(name, "uint8") for name in ("mode", "open", "sequence", "status", "wanted", "readings")),
            Member("loaded", "uint8", (), "set it to what loading returned, to let the host know"),
            Member("row", row.dtype, (row.size,)),
            Member("buffer", "uint8", (size,)),
        )
        return Struct("link", members, "The serial link. Start it as all zeros.")

    def tables(self, program: Program, description: Description) -> list[Table]:
        return [
            Table("description", np.frombuffer(description.pack(), np.uint8), "for the host"),
            Table("output_bytes", narrow([step.lowered.output.nbytes for step in program.steps]), "of each layer"),
        ]
