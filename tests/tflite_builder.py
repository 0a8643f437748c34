"""Writes TFLite files of random int8 layers in odd shapes."""

import numpy as np
import pytest

schema = pytest.importorskip("ai_edge_litert.schema_py_generated", reason="needs ai-edge-litert")
flatbuffers = pytest.importorskip("flatbuffers")

TYPES = {"int8": schema.TensorType.INT8, "int32": schema.TensorType.INT32, "float32": schema.TensorType.FLOAT32}
WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
OTHERS = ("MAX_POOL_2D", "AVERAGE_POOL_2D", "MEAN", "ADD", "SUB", "MUL", "PAD", "CONCATENATION", "QUANTIZE")
FUNCTIONS = ("RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "TANH", "SOFTMAX")


class Builder:
    """Each layer reads the one before, in a new shape. With `extreme`, weights and scales reach their limits."""

    def __init__(self, seed, size=360, extreme=False, thin=False, signal=False):
        self.thin = thin  # few channels and outputs
        self.signal = signal  # one long row
        size = 3360 if signal else size
        self.random, self.extreme = np.random.default_rng(seed), extreme
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []
        self.last = self.tensor([1, size], 0.05, self.pick(-128, 0, 17))
        self.graph.inputs = [self.last]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def tensor(self, shape, scale=None, zero=0, data=None, axis=0, dtype="int8"):
        tensor = schema.TensorT()
        tensor.shape, tensor.name = [int(size) for size in shape], f"t{len(self.graph.tensors)}"
        tensor.type = TYPES[dtype if data is None else data.dtype.name]
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.ravel(scale).astype(np.float32).tolist()
            tensor.quantization.zeroPoint, tensor.quantization.quantizedDimension = [int(zero)] * np.size(scale), axis
        if data is not None:
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data, tensor.buffer = (
                np.frombuffer(data.tobytes(), np.uint8),
                len(self.model.buffers) - 1,
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def integers(self, values):
        return self.tensor(np.shape(values), data=np.array(values, np.int32))

    def operator(self, name, inputs, output, options=None, **fields):
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        self.model.operatorCodes.append(code)
        op.opcodeIndex, op.inputs, op.outputs = len(self.model.operatorCodes) - 1, inputs, [output]
        if options:
            op.builtinOptionsType, op.builtinOptions = (
                getattr(schema.BuiltinOptions, options),
                getattr(schema, f"{options}T")(),
            )
            vars(op.builtinOptions).update(fields)
        self.graph.operators.append(op)
        self.last = output

    def save(self, path):
        self.graph.outputs, builder = [self.last], flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path

    @property
    def coding(self):
        quantisation = self.graph.tensors[self.last].quantization
        return quantisation.scale[0], quantisation.zeroPoint[0]

    def reshape(self):
        """To an image of random proportions, of at most 700 values unless it is a signal."""
        size = int(np.prod(self.graph.tensors[self.last].shape))
        if size > (5000 if self.signal else 700):
            self.operator("RESHAPE", [self.last, self.integers([size])], self.tensor([size], *self.coding))
            size = self.pick(105, 240, 360, 462, 690) * (7 if self.signal else 1)
            self.operator(
                "SLICE", [self.last, self.integers([0]), self.integers([size])], self.tensor([size], *self.coding)
            )
        channels = self.pick(*(count for count in range(1, 4 if self.thin else 36) if size % count == 0))
        rows = self.pick(*(count for count in range(1, size + 1) if size // channels % count == 0))
        rows = 1 if self.signal else rows
        shape = [1, rows, size // channels // rows, channels]
        self.operator("RESHAPE", [self.last, self.integers(shape)], self.tensor(shape, *self.coding))
        return shape

    def add(self, name):
        shape = self.reshape()
        x, (scale, zero), fused = self.last, self.coding, {"fusedActivationFunction": self.pick(0, 1, 1, 3)}
        fresh = (scale * self.random.uniform(0.7, 2), self.pick(-128, -40, 0, 9))
        if name in WEIGHTED:
            self._weighted(name, shape, fused)
        elif name.endswith("POOL_2D"):
            window, size = self._window(shape, dilates=False)
            fields = {"filterHeight": size[0], "filterWidth": size[1], **window[0], **fused}
            self.operator(name, [x], self.tensor([1, *window[1], shape[3]], scale, zero), "Pool2DOptions", **fields)
        elif name == "MEAN":
            y = self.tensor([1, shape[1], 1, shape[3]], *fresh)
            self.operator(name, [x, self.integers([2])], y, "ReducerOptions", keepDims=True)
        elif name in ("ADD", "SUB", "MUL"):
            sizes = self.pick(shape, shape[3:], [1])
            other = self.tensor(
                sizes, self.random.uniform(0.01, 0.1), 5, self.random.integers(-128, 128, sizes, np.int8)
            )
            y = self.tensor(shape, fresh[0] * (3 if name == "MUL" else 1) + 0.03, fresh[1])
            self.operator(name, self.pick([x, other], [other, x], [x, x]), y, f"{name.title()}Options", **fused)
        elif name == "PAD":
            widths = self.random.integers(0, 3, (4, 2)) * [[0], [1], [1], [1]]
            self.operator(name, [x, self.integers(widths)], self.tensor(shape + widths.sum(axis=1), scale, zero))
        elif name == "CONCATENATION":
            axis = self.pick(1, 2, 3)
            y = self.tensor(shape * (1 + (np.arange(4) == axis)), scale, zero)
            self.operator(name, [x, x], y, "ConcatenationOptions", axis=axis)
        else:
            fixed = {
                "LOGISTIC": (1 / 256, -128),
                "SOFTMAX": (1 / 256, -128),
                "TANH": (1 / 128, 0),
                "RELU6": (scale, zero),
            }
            options = {"LEAKY_RELU": "LeakyReluOptions", "SOFTMAX": "SoftmaxOptions"}.get(name)
            self.operator(
                name, [x], self.tensor(shape, *fixed.get(name, fresh)), options, alpha=0.13, beta=self.pick(1.0, 0.3)
            )
        return self

    def _window(self, shape, dilates=True):
        same, fields, steps, kernel = self.pick(True, True, False), {}, [], []
        for size, way in zip(shape[1:3], "HW", strict=True):
            taps, stride, dilation = (
                self.pick(1, 2, 3, 3, 5, 7),
                self.pick(1, 1, 1, 2, 3),
                self.pick(1, 1, 2) if dilates else 1,
            )
            taps = 1 if self.signal and way == "H" else taps
            taps = taps if same or (taps - 1) * dilation < size else 1
            fields |= {f"stride{way}": stride, f"dilation{way}Factor": dilation}
            steps.append((size - 1 - (not same) * (taps - 1) * dilation) // stride + 1)
            kernel.append(taps)
        return (fields | {"padding": int(not same)}, steps), kernel

    def _weighted(self, name, shape, fused):
        random, scale, channels = self.random, self.coding[0], shape[3]
        (fields, steps), kernel = self._window(shape)
        outputs, axis = self.pick(1, 2, 3, 5, 8, *((1, 4) if self.thin else (11, 16, 23))), 0
        if name == "FULLY_CONNECTED":
            inputs = self.pick(channels, int(np.prod(shape)))
            outputs = outputs if inputs == channels or self.thin else self.pick(7, 10, 45, 90)
            sizes, result, options = [outputs, inputs], [np.prod(shape) // inputs, outputs], "FullyConnectedOptions"
        elif name == "CONV_2D":
            sizes, result, options = [outputs, *kernel, channels], [1, *steps, outputs], "Conv2DOptions"
        else:
            fields["depthMultiplier"] = self.pick(1, 1, 1, 2, 3)
            outputs, axis = channels * fields["depthMultiplier"], 3
            sizes, result, options = [1, *kernel, outputs], [1, *steps, outputs], "DepthwiseConv2DOptions"
        weights = random.normal(0, 50, sizes).clip(-127, 127)
        count = np.prod(sizes) // outputs
        gains = random.uniform(0.5, 2, self.pick(1, outputs, outputs)) / 60 / np.sqrt(count)
        bias = random.normal(0, 25 / gains.mean(), outputs)
        if self.extreme:
            weights = random.choice(self.pick([-127, 127], [-128, 127, 0], [127], [-127, 0, 3]), sizes)
            gains *= random.choice([1, 1, 1, 1, 1, 2**-7, 2**-14, 2**-30, self.pick(1, 300)], len(gains))
            bias = random.normal(0, 25 / gains, outputs).clip(-(2**30), 2**30) if gains.max() < 0.5 else 0 * bias
        out = 0.05
        inputs = [self.last, self.tensor(sizes, gains * out / scale, 0, weights.astype(np.int8), axis)]
        inputs.append(self.tensor([outputs], gains * out, 0, bias.astype(np.int32)))
        zero = self.pick(-128, -128, -3) if fused["fusedActivationFunction"] else self.pick(0, -20, 31)
        self.operator(name, inputs, self.tensor(result, out, zero), options, **fields, **fused)


def chain(path, seed, names, extreme=False, **kind):
    builder = Builder(seed, extreme=extreme, **kind)
    for name in names:
        builder.add(name)
    return builder.save(path)


def int8_rows(model, count=6, seed=0):
    """Random ones, then both extremes and a mix of them."""
    random, size = np.random.default_rng(seed), model.graph.interface.input.size
    ends = [np.full(size, -128), np.full(size, 127), random.choice([-128, 127], size)]
    return np.vstack([random.integers(-128, 128, (count, size)), *ends]).astype(np.int8)
