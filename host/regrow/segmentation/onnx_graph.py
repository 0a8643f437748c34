"""Edits to an ONNX graph that make it a segmenter with one fixed input and one output."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from regrow_codegen.errors import RegrowError

from .layout import InputLayout, OutputLayout
from .metadata import ONNX_KEY, Metadata, to_onnx


def load_graph(path: Path) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf")
    except Exception as error:  # from the file system, protobuf or the weights beside it
        raise RegrowError(f"Cannot read {path} as ONNX: {error}. Name a whole .onnx or .pt2 file.") from error


def finish_graph(
    model: onnx.ModelProto, source: InputLayout, sink: OutputLayout, metadata: Metadata, argmax: bool
) -> bytes:
    graph = model.graph
    weights = {weight.name for weight in graph.initializer}
    picture = next(each for each in graph.input if each.name not in weights)
    if picture.name != "image":
        graph.node.insert(0, helper.make_node("Identity", ["image"], [picture.name]))
    picture.CopyFrom(helper.make_tensor_value_info("image", picture.type.tensor_type.elem_type, source.shape))

    name, shape = sink.tensor.name, sink.tensor.shape
    result = helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(sink.tensor.dtype), shape)
    if argmax:
        grid = [1, sink.height, sink.width]
        graph.initializer.append(helper.make_tensor("regrow_grid", TensorProto.INT64, [3], grid))
        axis = len(shape) - (3 if sink.planar else 1)
        steps = [
            helper.make_node("ArgMax", [name], ["regrow_best"], axis=axis, keepdims=0),
            helper.make_node("Cast", ["regrow_best"], ["regrow_narrow"], to=TensorProto.INT32),
            helper.make_node("Reshape", ["regrow_narrow", "regrow_grid"], ["regrow_mask"]),
        ]
        graph.node.extend(steps)
        result = helper.make_tensor_value_info("regrow_mask", TensorProto.INT32, grid)
    del graph.output[:]
    graph.output.append(result)
    properties = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, properties | {ONNX_KEY: to_onnx(metadata)})
    return model.SerializeToString()


def means_as_pools(content: bytes) -> bytes:
    """onnx2tf 2.6.9 can lose the input of a mean over the whole picture, but converts the same average pool well."""
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(content))
    graph = model.graph
    shapes = {each.name: [size.dim_value for size in each.type.tensor_type.shape.dim] for each in graph.value_info}
    constants = {each.name: each for each in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    for node in graph.node:
        if node.op_type not in ("ReduceMean", "GlobalAveragePool"):
            continue
        settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        axes = [2, 3] if node.op_type == "GlobalAveragePool" else settings.get("axes", [])
        if len(node.input) > 1 and node.input[1] in constants and constants[node.input[1]].data_type:
            axes = numpy_helper.to_array(constants[node.input[1]]).tolist()
        shape = shapes.get(node.input[0], [])
        if len(shape) == 4 and all(shape) and {axis % 4 for axis in axes} == {2, 3} and settings.get("keepdims", 1):
            node.CopyFrom(helper.make_node("AveragePool", node.input[:1], node.output, kernel_shape=shape[2:]))
    return model.SerializeToString()
