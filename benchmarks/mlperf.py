"""The four MLPerf Tiny int8 models on Cortex-M, beside the recorded figures of CMSIS-NN and TFLite Micro."""

import tempfile
import time
from dataclasses import dataclass

import numpy as np

import regrow

from .report import at_least, at_most, finish, print_table
from .running import run
from .tables import data_file

ROWS = 2  # of random bytes
HOST_ROWS = 20


@dataclass(frozen=True)
class Peer:
    """CMSIS-NN 7.0.0 called directly at its best flags, and TFLite Micro's arena on a 64-bit host."""

    m4: int
    m4_cycles: int
    m0: int
    m55: int
    kernel_bytes: int
    arena: int


PEERS = {
    "kws_ref_model": Peer(7_222_421, 9_015_080, 28_994_795, 1_781_057, 20_184, 24_272),
    "pretrainedResnet_quant": Peer(28_502_379, 35_623_386, 97_538_117, 4_808_279, 16_308, 55_984),
    "vww_96_int8": Peer(22_600_140, 28_535_672, 86_883_309, 6_423_957, 20_184, 103_680),
    "ad01_int8": Peer(570_396, 708_137, 1_758_953, 147_066, 3_720, 3_984),
}
GAINS = {"M4 instructions": 2, "M4 modelled cycles": 1.8, "M0 instructions": 2.5, "M55 instructions": 1}
SHARES = {"M4 RAM, with the stack": 0.75, "M0 RAM, with the stack": 0.75, "M4 flash": 1}


def measure(name: str, peer: Peer) -> tuple[dict[str, tuple[float, int]], int, float]:
    """Our figures with the peer's, the outputs that differ from TFLite Micro's, and the seconds to convert."""
    path, start = data_file(f"mlperf_tiny/{name}.tflite"), time.perf_counter()
    model = regrow.convert(path)
    with tempfile.TemporaryDirectory() as folder:
        model.emit(folder, core="cortex-m4")
    seconds, network = time.perf_counter() - start, model.source.estimator
    rows = np.random.default_rng(0).integers(-128, 128, (HOST_ROWS, model.graph.interface.input.size), np.int8)
    # Noise drives a classifier to one answer, so the scores before its softmax are compared too.
    operators = network.reader().subgraphs[0].operators
    expected, scores = network.tensors(rows, [operators[-1].outputs[0], operators[-1].inputs[0]])
    compiled = model.compile()
    before = compiled.layer_outputs(rows)[len(model.program.raw_steps) - 2]
    wrong = (compiled.raw_outputs(rows) != expected).sum() + (before.shape == scores.shape and (before != scores).sum())
    m4, m0, m55 = (run(model, core, rows[:ROWS]) for core in ("cortex-m4", "cortex-m0", "cortex-m55"))
    wrong += sum((each.outputs != expected[:ROWS]).sum() for each in (m4, m0, m55))
    pairs = [
        (m4.instructions, peer.m4),
        (m4.cycles, peer.m4_cycles),
        (m0.instructions, peer.m0),
        (m55.instructions, peer.m55),
    ]
    pairs += [(m4.ram, peer.arena), (m0.ram, peer.arena), (m4.flash, path.stat().st_size + peer.kernel_bytes)]
    return dict(zip(GAINS | SHARES, pairs, strict=True)), int(wrong), seconds


def main() -> None:
    results = {name: measure(name, peer) for name, peer in PEERS.items()}

    def ratio(name: str, row: str) -> float:
        ours, theirs = results[name][0][row]
        return theirs / ours if row in GAINS else ours / theirs

    rows = [
        [
            row,
            *(
                f"{results[name][0][row][0]:,.0f} ({ratio(name, row):.2f}{'x fewer' * (row in GAINS)})"
                for name in PEERS
            ),
        ]
        for row in GAINS | SHARES
    ]
    rows.append(["seconds to convert and emit", *(f"{seconds:.1f}" for *_, seconds in results.values())])
    print_table("Regrow, and in brackets against the peer", ["", *PEERS], rows)
    print()
    at_most("outputs that differ from TFLite Micro's", sum(wrong for _, wrong, _ in results.values()), 0)
    for row, target in GAINS.items():
        at_least(f"{row}, the least gain", min(ratio(name, row) for name in PEERS), target)
    for row, target in SHARES.items():
        at_most(f"{row}, the largest share", max(ratio(name, row) for name in PEERS), target)
    finish()


if __name__ == "__main__":
    main()
