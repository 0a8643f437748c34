"""Counts instructions, modelled cycles and stack in Unicorn."""

import numpy as np

from regrow_codegen.api import functions
from regrow_codegen.emit import emit
from regrow_codegen.graph import Graph
from regrow_codegen.program import lower

from ..boards import Board
from ..emulation.probe import Cost, Probe
from ..firmware import link
from ..image import Image
from ..protocol import Status
from .meter import Lap

BUDGET = 150e6  # instructions in the predictions that are measured
USUAL_CALLS = ("predict", "push", "add_sample", "retrain", "save", "load")
ROOTS = """#include "model.h"
typedef void (*call_t)(void);
void mark(void) {{ __asm__ volatile(""); }}
#ifdef __AVR__
volatile call_t root;
int main(void) {{ {assigned} }}
#else
__attribute__((used, section(".vectors"))) static const call_t roots[] = {{{listed}}};
#endif
"""


def usual_program(board: Board, graph: Graph, *more: str) -> Image:
    """A program of only `predict`, the learning calls if the model has them, and the other functions named."""
    program = lower(graph, core=board.core)
    calls = [f"model_{function.name}" for function in functions(program, False) if function.name in USUAL_CALLS]
    kept = [f"(call_t){call}" for call in (*calls, *more)]
    roots = ROOTS.format(listed=", ".join(kept), assigned=" ".join(f"root = {call};" for call in kept))
    return link(board, emit(program) | {"roots.c": roots}, calls[0])


class Counter:
    def __init__(self, board: Board, graph: Graph) -> None:
        self._layers = len(graph.layers)
        image = usual_program(board, graph, "model_run_layers", "mark")
        self._mark = image.symbols["mark"]
        self._probe = Probe(board.core, image)

    def predict(self, row: np.ndarray) -> tuple[Lap, list[Lap]]:
        probe = self._probe
        probe.cpu.mem_write(probe.space, row.tobytes())
        layers = probe.measure_parts("model_run_layers", "mark", probe.space, self._layers, self._mark, 0)[:-1]
        return _lap(probe.measure("model_predict", probe.space)), list(map(_lap, layers))

    def affords(self, lap: Lap) -> int:
        return int(BUDGET / (lap.instructions or 1))

    def retrain(self, rows: np.ndarray, targets: np.ndarray) -> tuple[Lap, bool]:
        probe = self._probe
        for row, label in zip(rows, targets, strict=True):
            probe.cpu.mem_write(probe.space, row.tobytes())
            probe.set_float_argument(int(label))
            probe.call("model_add_sample", probe.space, int(label))
        cost = probe.measure("model_retrain")
        return _lap(cost), cost.result == Status.OK


def _lap(cost: Cost) -> Lap:
    return Lap(cost.instructions, cost.cycles, None, cost.stack)
