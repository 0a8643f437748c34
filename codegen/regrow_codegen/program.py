"""Lowers a whole graph for one core: its layers, its state and its sizes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import buffer
from .cdata import Member, Struct
from .ctext import check_model_name, constants
from .errors import RegrowError, require_choice
from .graph import Graph, Layer, Lowered, Site, Tensor
from .limits import AVR_FLASH_BYTES, AVR_TABLE_BYTES

CORES = ("generic", "cortex-m0", "cortex-m4", "cortex-m55", "rv32", "avr")


@dataclass(frozen=True)
class Step:
    site: Site
    lowered: Lowered
    reads: tuple[int, ...]
    output_at: int = 0  # words into the shared buffer
    scratch_at: int = 0
    borrowed: tuple[tuple[str, str], ...] = ()  # its tables that an earlier step has too, with their C names there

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
    stream: tuple[Step, ...]  # the first layers again, for one sample of a sequence at a time
    state: Struct
    buffer_bytes: int
    input_at: int  # words into the shared buffer, where a network has a place for its input

    @property
    def flash(self) -> int:
        """Bytes of constants. The runtime's own code comes on top."""
        return sum(step.lowered.flash for step in self.steps)

    @property
    def ram(self) -> int:
        return self.state.nbytes

    @property
    def raw_steps(self) -> tuple[Step, ...]:
        """Those that `run` runs."""
        return self.steps[: len(self.steps) - self.graph.interface.appended]

    @property
    def answers_from_stream(self) -> bool:
        """Whether the state that pushes leave stands for a whole row."""
        return (
            bool(self.stream)
            and (last := self.steps[len(self.stream) - 1].lowered).steps > 0
            and len(last.output.shape) == 1
        )

    @property
    def feeds_labels(self) -> bool:
        """Whether a push that makes an answer due is followed by a prediction, or else has left an output."""
        return bool(self.graph.interface.hop)

    @property
    def fed_step(self) -> Step:
        """The one that leaves that output."""
        return (self.stream if len(self.stream) == len(self.raw_steps) else self.raw_steps)[-1]

    @property
    def fits_avr(self) -> bool:
        sizes = [table.nbytes for step in self.steps for table in step.lowered.tables]
        return sum(sizes) <= AVR_FLASH_BYTES and max([*sizes, self.ram]) <= AVR_TABLE_BYTES


@np.errstate(under="ignore")
def lower(graph: Graph, name: str = "model", core: str = "generic") -> Program:
    check_model_name(name)
    require_choice("core", core, CORES)
    features = constants(f"{name}_feature", graph.interface.features)
    steps: list[Step] = []
    seen: Counter[str] = Counter()
    readers: defaultdict[int, list[Layer]] = defaultdict(list)
    for layer, reads in zip(graph.layers, graph.reads, strict=True):
        for tensor in reads:
            readers[tensor].append(layer)
    for layer, reads in zip(graph.layers, graph.reads, strict=True):
        kind = "learner" if layer is graph.learner else layer.kind
        seen[kind] += 1
        inputs = tuple(graph.tensors[tensor] for tensor in reads)
        names = features if reads[0] == 0 and features else range(inputs[0].size)
        site = Site(name, kind + str(seen[kind]) * (seen[kind] > 1), inputs, graph.interface, names, core)
        steps.append(Step(site, layer.read_by(readers[len(steps) + 1]).lower(site), reads))
    stream = _stream(graph, steps)

    offsets, words = buffer.place(_needs(graph, steps, stream))
    placed = [
        replace(step, output_at=offsets[index + 1], scratch_at=offsets[len(steps) + 1 + index])
        for part in (steps, stream)
        for index, step in enumerate(part)
    ]
    placed = _sharing_tables(graph, placed)
    members = [step.lowered.state for step in placed if step.lowered.state]
    members.append(Member("buffer", "uint32", (words,), "shared by the layers"))
    state = Struct("state", tuple(members), "Everything that changes. All zeros is the factory model.")
    parts = tuple(placed[: len(steps)]), tuple(placed[len(steps) :])
    program = Program(graph, name, core, features, *parts, state, words * buffer.WORD, offsets[0])
    if core == "avr" and not program.fits_avr:
        raise RegrowError(
            f"The model needs {program.flash:,} bytes of tables and {program.ram:,} of RAM. On AVR the "
            f"tables may take {AVR_FLASH_BYTES:,} bytes, and one table or the state {AVR_TABLE_BYTES:,}. "
            "Use the compact layout, fewer or shallower trees, a smaller network, or a smaller capacity."
        )
    return program


def _stream(graph: Graph, steps: Sequence[Step]) -> list[Step]:
    """A chain of layers that each take a step at a time, up to the one that sums up the steps, or to the end."""
    source, stream = graph.interface.input, list[Step]()
    count = next((step.lowered.steps for step in steps if step.lowered.steps), 0)
    if not count or source.size % count:
        return []
    tensor: Tensor = replace(source, shape=(source.size // count,))
    for index, (layer, step) in enumerate(zip(graph.layers, steps, strict=True)):
        single = layer.one_step(count)
        if single is None or step.reads != (index,):
            return []
        site = replace(step.site, name=f"{step.site.name}_step", inputs=(tensor,))
        try:
            stream.append(Step(site, single.lower(site), step.reads))
        except ValueError:  # it works across the steps
            return []
        tensor = stream[-1].lowered.output
        if step.lowered.steps and len(tensor.shape) == 1:
            break
    return stream if all(min(reads) >= len(stream) for reads in graph.reads[len(stream) :]) else []


def _needs(graph: Graph, steps: Sequence[Step], stream: Sequence[Step]) -> list[buffer.Need]:
    """The input, each layer's output, then each layer's scratch."""
    last = {tensor: index for index, reads in enumerate(graph.reads) for tensor in reads}
    tensors = [buffer.Need(graph.interface.input.nbytes * graph.neural, -1, last[0])]
    scratch = []
    for index, step in enumerate(steps):
        forms = [step.lowered, *(single.lowered for single in stream[index : index + 1])]
        leads = {
            tensor: max(form.leads[place] or 0 for form in forms)
            for place, (tensor, lead) in enumerate(zip(step.reads, step.lowered.leads, strict=False))
            if lead is not None and last[tensor] == index
        }
        tensors.append(buffer.Need(step.lowered.output.nbytes, index, last.get(index + 1, index + 1), leads))
        scratch.append(buffer.Need(max(form.scratch for form in forms), index, index))
    return tensors + scratch


def _sharing_tables(graph: Graph, steps: Sequence[Step]) -> list[Step]:
    """An unrolled loop, or a layer's form for one step, would otherwise hold the same weights again."""
    owners: dict[tuple[object, ...], str] = {}
    shared = []
    for step in steps:
        own, borrowed = [], []
        for table in step.lowered.tables if graph.neural and step.site.name != "learner" else ():
            name = f"{step.site.prefix}_{table.name}"
            owner = owners.setdefault((table.values.dtype, table.values.shape, table.values.tobytes()), name)
            if owner == name:
                own.append(table)
            else:
                borrowed.append((name, owner))
        if borrowed:
            step = replace(step, lowered=replace(step.lowered, tables=tuple(own)), borrowed=tuple(borrowed))
        shared.append(step)
    return shared
