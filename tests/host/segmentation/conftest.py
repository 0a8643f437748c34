"""Tiny segmenters, whose right answer is known: the class of a pixel is its strongest channel."""

from types import SimpleNamespace

import numpy as np
import pytest

WIDTH, HEIGHT = 24, 16


@pytest.fixture(autouse=True, scope="session")
def _packages():
    for name in ("cv2", "PIL", "onnx", "regrow.inference.onnx_runtime", "ai_edge_litert", "flask", "cheroot"):
        pytest.importorskip(name)


@pytest.fixture(scope="session")
def scene():
    """Red, green and blue blocks that fall on the models' cells, four pixels to a cell."""
    mask = np.zeros((4 * HEIGHT, 4 * WIDTH), np.uint8)
    mask[:32, 48:], mask[48:, :24] = 1, 2
    return SimpleNamespace(mask=mask, photo=(np.eye(3) * 200 + 20).astype(np.uint8)[mask])


@pytest.fixture(scope="session")
def onnx_file(tmp_path_factory):
    """Builds a chain of (operator, constant inputs, attributes)."""
    import onnx
    from onnx import helper, numpy_helper

    def build(steps=(), shape=(1, 3, HEIGHT, WIDTH), dtype=np.float32, properties=None, also=(), name="model.onnx"):
        nodes, constants, last = [], [], "in:0"
        for at, (operator, values, attributes) in enumerate([("Identity", [], {}), *steps]):
            names = [f"c{at}_{n}" if value is not None else "" for n, value in enumerate(values)]
            constants += [numpy_helper.from_array(np.asarray(v), n) for v, n in zip(values, names, strict=True) if n]
            nodes.append(helper.make_node(operator, [last, *names], [last := f"t{at}"], **attributes))
        source = helper.make_tensor_value_info("in:0", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        sinks = [onnx.ValueInfoProto(name=each) for each in (last, *also)]
        graph = helper.make_graph(nodes, "tiny", [source], sinks, constants)
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
        helper.set_model_props(model, properties or {})
        path = tmp_path_factory.mktemp("onnx") / name
        onnx.save(onnx.shape_inference.infer_shapes(model), path)
        return path

    return build


@pytest.fixture(scope="session")
def rgb_model(onnx_file):
    return onnx_file(properties={"Image.NominalPixelRange": "Normalized_0_1"})


@pytest.fixture(scope="session")
def tflite_file(tmp_path_factory):
    """Builds one operator: an argmax over the channels, or a reshape that passes the scores on."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    def filled(kind, **fields):
        made = getattr(schema, f"{kind}T")()
        vars(made).update(fields)
        return made

    def build(dtype="FLOAT32", quantisation=None, argmax=None, custom=None):
        shape, types = [1, HEIGHT, WIDTH, 3], schema.TensorType
        steps = quantisation and filled("QuantizationParameters", scale=quantisation[:1], zeroPoint=quantisation[1:])
        scores = {"shape": shape, "type": getattr(types, dtype), "quantization": steps}
        constant = np.int32([3] if argmax else shape)
        tensors = [
            filled("Tensor", name="in", **scores),
            filled("Tensor", name="constant", shape=list(constant.shape), type=types.INT32, buffer=1),
            filled(
                "Tensor", name="out", **({"shape": shape[:3], "type": getattr(types, argmax)} if argmax else scores)
            ),
        ]
        operator = filled("Operator", inputs=[0, 1], outputs=[2])
        if argmax:
            operator.builtinOptionsType = schema.BuiltinOptions.ArgMaxOptions
            operator.builtinOptions = filled("ArgMaxOptions", outputType=getattr(types, argmax))
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else "ARG_MAX" if argmax else "RESHAPE")
        model = filled(
            "Model",
            version=3,
            operatorCodes=[filled("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code, customCode=custom)],
            subgraphs=[filled("SubGraph", tensors=tensors, inputs=[0], outputs=[2], operators=[operator])],
            buffers=[filled("Buffer"), filled("Buffer", data=constant.view(np.uint8))],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        path = tmp_path_factory.mktemp("tflite") / "model.tflite"
        path.write_bytes(builder.Output())
        return path

    return build
