"""Instructions per MAC of single layers in shapes that the MLPerf models do not have."""

import numpy as np

from regrow import Model
from regrow.source import Source
from regrow_codegen.graph import Graph, Interface, Layer, Tensor
from regrow_codegen.layers.convolution import Convolution
from regrow_codegen.layers.dense import Dense
from regrow_codegen.layers.recurrent import GATES, Cell, Recurrent
from regrow_codegen.neural.fixed import Clamp
from regrow_codegen.neural.window import Axis, Window

from .report import at_most, finish, print_table
from .running import run

MOST_PER_MAC = 2.5

random = np.random.default_rng(0)


def convolution(
    image: tuple[int, int, int],
    kernel: tuple[int, int],
    outputs: int = 0,
    stride: int = 1,
    dilation: int = 1,
    clamp: Clamp = "relu",
    int8: bool = True,
) -> tuple[str, Model]:
    """Padded to keep its size. With no outputs it is depthwise, and with an image of one pixel dense."""
    down, across = (Axis.same(size, taps, stride, dilation) for size, taps in zip(image, kernel, strict=False))
    window, count = Window(down, across, image[2]), outputs or image[2]
    weights = random.normal(0, 40, (window.taps, image[2] if outputs else 1, count)).clip(-127, 127)
    kind = Dense if image[:2] == (1, 1) else Convolution
    layer = kind(window, weights.astype(np.float32), np.zeros(count, np.float32), not outputs, clamp)
    if int8:
        gains = random.uniform(0.5, 1.5, count) / 100 / np.sqrt(weights[..., 0].size)
        zero = -128 if clamp == "relu" else 3
        layer = kind(window, weights.astype(np.int8), np.zeros(count, np.int32), not outputs, clamp, 0.1, zero, gains)
    name = layer.describe() + f" on {'x'.join(map(str, image))}" * (kind is Convolution)
    name += f" to {outputs}" * bool(outputs and kind is Convolution) + ", no ReLU" * (clamp == "none")
    return "dense " * (kind is Dense) + name, _model(
        Tensor("int8", image, 0.1, -5) if int8 else Tensor("float32", image), layer
    )


def recurrent(cell: Cell, steps: int, features: int, units: int) -> tuple[str, Model]:
    weights = (random.normal(0, 0.2, (1 + rows, GATES[cell] * units)).astype(np.float32) for rows in (features, units))
    layer = Recurrent(cell, next(weights), next(weights), last_only=True)
    return f"{cell}, {steps} steps of {features} to {units}", _model(Tensor("float32", (steps, features)), layer)


def _model(source: Tensor, layer: Layer) -> Model:
    interface = Interface(source, (), False, (), (), (), "outputs", (), output=layer.output((source,)))
    return Model(Graph.chain(interface, layer), Source())


def cases() -> dict[str, list[tuple[str, Model]]]:
    return {
        "int8 convolution and dense": [
            convolution((15, 15, 7), (3, 3), 13),
            convolution((9, 11, 5), (5, 5), 6, clamp="none"),
            convolution((28, 28, 1), (3, 3), 8),
            convolution((28, 28, 1), (5, 5), 6, stride=2),
            convolution((21, 21, 3), (3, 3), 3, stride=2, clamp="none"),
            convolution((12, 12, 10), (3, 3), 9, dilation=2),
            convolution((10, 10, 19), (1, 1), 33, clamp="none"),
            convolution((16, 16, 6), (1, 1), 10),
            convolution((1, 128, 3), (1, 5), 16),
            convolution((1, 200, 1), (1, 9), 7, clamp="none"),
            convolution((1, 50, 30), (1, 3), 30, stride=2),
            convolution((1, 1, 101), (1, 1), 101, clamp="none"),
            convolution((1, 1, 2001), (1, 1), 5),
            convolution((1, 1, 13), (1, 1), 801),
            convolution((1, 1, 10_000), (1, 1), 1, clamp="none"),
            convolution((32, 32, 3), (1, 1), 8),
            convolution((1, 500, 1), (1, 3), 8, clamp="none"),
            convolution((28, 28, 1), (3, 3), 2, dilation=2),
            convolution((14, 14, 16), (3, 3), 1, clamp="none"),
        ],
        "int8 depthwise": [
            convolution((14, 14, 30), (3, 3)),
            convolution((14, 14, 30), (3, 3), clamp="none"),
            convolution((24, 24, 16), (3, 3), stride=2),
            convolution((11, 11, 7), (5, 5)),
            convolution((1, 100, 22), (1, 9)),
            convolution((1, 200, 24), (1, 3)),
            convolution((1, 256, 16), (1, 5), stride=2, clamp="none"),
        ],
        "int8 with the least work per output": [
            convolution((1, 640, 1), (1, 2), 8),
            convolution((1, 1000, 1), (1, 3), 4, clamp="none"),
            convolution((40, 40, 1), (3, 3), 1, clamp="none"),
            convolution((1, 1, 4), (1, 1), 2500),
            convolution((32, 32, 1), (1, 1), 16),
            convolution((1, 200, 24), (1, 3), clamp="none"),
            convolution((25, 5, 64), (3, 1)),
            convolution((14, 14, 32), (3, 3), stride=2, clamp="none"),
        ],
        "float32": [
            convolution((15, 15, 7), (3, 3), 13, int8=False),
            convolution((1, 128, 3), (1, 5), 16, int8=False),
            convolution((14, 14, 30), (3, 3), int8=False),
            convolution((1, 1, 101), (1, 1), 101, int8=False),
            recurrent("rnn_tanh", 20, 6, 32),
            recurrent("gru", 20, 6, 24),
            recurrent("lstm", 20, 6, 20),
        ],
    }


def main() -> None:
    worst, wrong = {}, 0
    for title, models in cases().items():
        rows = []
        for name, model in models:
            source, macs = model.graph.interface.input, model.program.steps[0].lowered.macs
            x = (random.normal(0, 50, (1, source.size)).clip(-128, 127) / (1 if source.scale else 50)).astype(
                source.dtype
            )
            m4, m0 = (run(model, core, x) for core in ("cortex-m4", "cortex-m0"))
            wrong += int((m4.outputs != m0.outputs).sum())
            rows.append(
                [name, f"{macs:,}", *(f"{count / macs:.2f}" for count in (m4.instructions, m4.cycles, m0.instructions))]
            )
        print_table(f"Per MAC, {title}", ["", "MACs", "M4 instructions", "M4 cycles", "M0 instructions"], rows)
        worst[title] = max(float(row[2]) for row in rows)
    print()
    at_most("outputs that differ between the cores", wrong, 0)
    *held, thinnest, _ = worst
    for title in held:
        at_most(f"{title}, the most M4 instructions per MAC", worst[title], MOST_PER_MAC)
    # Rescaling and storing an output takes 3 to 5 instructions, so these are known to miss, and fail no run.
    print(f"known   {thinnest}, the most M4 instructions per MAC: {worst[thinnest]} (at most {MOST_PER_MAC})")
    finish()


if __name__ == "__main__":
    main()
