"""Runs a network on an emulated core, and measures it."""

from dataclasses import dataclass

import numpy as np

import regrow
from regrow.benchmark import bench
from regrow.boards import find_board
from regrow.emulation.probe import Probe
from regrow.image import Image
from regrow_codegen.emit import emit
from regrow_codegen.program import lower

from .cores import link_arm

HELIUM_BOARD = "mps3-an547"


@dataclass(frozen=True, eq=False)
class Run:
    instructions: float  # means over the rows
    cycles: float
    flash: int
    ram: int  # the stack included
    outputs: np.ndarray


def linked(model: regrow.Model, core: str, *calls: str) -> Image:
    """With gcc -O2, and only what those calls reach."""
    return link_arm(core, emit(lower(model.graph, core=core)), [f"model_{call}" for call in calls])


def run(model: regrow.Model, core: str, rows: np.ndarray, call: str = "run") -> Run:
    """`call` is "run" or "predict". Cortex-M55 is timed in QEMU, from the stock firmware that clang builds."""
    if core == "cortex-m55":
        report = bench(model, find_board(HELIUM_BOARD), rows)
        with regrow.simulate(model, HELIUM_BOARD) as port, regrow.connect(port, model) as device:
            outputs = np.stack([device.run(row).ravel() for row in rows])
        return Run(report.instructions or 0, 0, report.flash, report.ram + (report.stack or 0), outputs)
    image = linked(model, core, call, "input", "output")
    probe, raw = Probe(core, image), model.program.raw_steps[-1].lowered.output
    costs, answers = [], []
    for row in rows:
        probe.cpu.mem_write(place := probe.call("model_input"), row.tobytes())
        costs.append(probe.measure(f"model_{call}", place))
        output = np.frombuffer(probe.cpu.mem_read(probe.call("model_output"), raw.nbytes), raw.dtype)
        answers.append(output if call == "run" else costs[-1].result)
    instructions, cycles = np.mean([(cost.instructions, cost.cycles) for cost in costs], axis=0)
    return Run(instructions, cycles, len(image.flash), image.ram + max(cost.stack for cost in costs), np.array(answers))
