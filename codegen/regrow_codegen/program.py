"""Lowers a whole graph for one core: its layers, its state and its sizes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from . import buffer
from .cdata import Member, Struct
from .ctext import check_model_name, constants
from .errors import RegrowError, require_choice
from .graph import Graph, Lowered, Site
from .limits import AVR_FLASH_BYTES, AVR_TABLE_BYTES

CORES = ("generic", "cortex-m0", "cortex-m4", "cortex-m55", "rv32", "avr")


@dataclass(frozen=True)
class Step:
    site: Site
    lowered: Lowered
    reads: tuple[int, ...]
    output_at: int  # words into the shared buffer
    scratch_at: int

    @property
    def ram(self) -> int:
        return self.lowered.state.nbytes if self.lowered.state else 0


@dataclass(frozen=True)
class Program:
    graph: Graph
    name: str
    core: str
    feature_names: tuple[str, ...]
    steps: tuple[Step, ...]
    state: Struct
    buffer_bytes: int

    @property
    def flash(self) -> int:
        """Bytes of constants. The runtime's own code comes on top."""
        return sum(step.lowered.flash for step in self.steps)

    @property
    def ram(self) -> int:
        return self.state.nbytes

    @property
    def fits_avr(self) -> bool:
        sizes = [table.nbytes for step in self.steps for table in step.lowered.tables]
        return sum(sizes) <= AVR_FLASH_BYTES and max([*sizes, self.ram]) <= AVR_TABLE_BYTES


@np.errstate(under="ignore")
def lower(graph: Graph, name: str = "model", core: str = "generic") -> Program:
    check_model_name(name)
    require_choice("core", core, CORES)
    features = constants(f"{name}_feature", graph.interface.features)
    tensors = [graph.interface.input]
    layers: list[tuple[Site, Lowered]] = []
    needs: list[buffer.Need] = []
    seen: Counter[str] = Counter()
    for index, (layer, reads) in enumerate(zip(graph.layers, graph.reads, strict=True)):
        seen[layer.kind] += 1
        inputs = tuple(tensors[tensor] for tensor in reads)
        site = Site(
            model=name,
            name=layer.kind + (str(seen[layer.kind]) if seen[layer.kind] > 1 else ""),
            inputs=inputs,
            interface=graph.interface,
            feature_names=features if reads[0] == 0 else tuple(map(str, range(inputs[0].size))),
            core=core,
        )
        lowered = layer.lower(site)
        layers.append((site, lowered))
        tensors.append(lowered.output)
        last = max((at for at, later in enumerate(graph.reads) if index + 1 in later), default=index)
        needs += [buffer.Need(lowered.output.nbytes, index, last), buffer.Need(lowered.scratch, index, index)]

    offsets, words = buffer.place(needs)
    steps = tuple(
        Step(site, lowered, reads, output_at, scratch_at)
        for (site, lowered), reads, output_at, scratch_at in zip(
            layers, graph.reads, offsets[::2], offsets[1::2], strict=True
        )
    )
    members = [step.lowered.state for step in steps if step.lowered.state]
    members.append(Member("buffer", "uint32", (words,), "shared by the layers"))
    state = Struct("state", tuple(members), "Everything that changes. All zeros is the factory model.")
    program = Program(graph, name, core, features, steps, state, words * buffer.WORD)
    if core == "avr" and not program.fits_avr:
        raise RegrowError(
            f"The model needs {program.flash:,} bytes of tables and {program.ram:,} of RAM. On AVR the "
            f"tables may take {AVR_FLASH_BYTES:,} bytes, and one table or the state {AVR_TABLE_BYTES:,}. "
            "Use the compact layout, fewer or shallower trees, or a smaller capacity."
        )
    return program
