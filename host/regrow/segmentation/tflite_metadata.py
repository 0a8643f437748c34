"""Reads and writes the standard metadata of a .tflite file: a FlatBuffer inside it, and a zip of labels after it."""

import io
import zipfile
from collections.abc import Callable, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers.number_types import Float32Flags, Int8Flags
from flatbuffers.table import Table

from .labels import parse_labels
from .metadata import Metadata
from .normalisation import Normalisation

_NAME, _IDENTIFIER, _LABEL_FILE = b"TFLITE_METADATA", b"M001", "labels.txt"
_MAX_LABEL_BYTES = 1 << 24
# Field numbers and enum values of metadata_schema.fbs. Its own package has no wheel for current Pythons.
_SUBGRAPHS, _PARSER_VERSION = 3, 7
_INPUTS, _OUTPUTS = 2, 3
_CONTENT, _PROCESS_UNITS, _FILES = 3, 4, 6
_UNION_TYPE, _UNION_VALUE, _NORMALISATION, _IMAGE = 0, 1, 1, 2
_MEAN, _STD = 0, 1
_COLOUR_SPACE, _RGB, _GREY = 0, 1, 2
_FILE_NAME, _FILE_TYPE, _AXIS_LABELS, _VALUE_LABELS = 0, 2, 2, 3


def from_tflite(content: bytes, output: int) -> Metadata:
    """For the output of that index."""
    model = schema.Model.GetRootAs(content, 0)
    normalisation, labels = None, []
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() != _NAME:
            continue
        data = model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
        for graph in _tables(Table(data, int.from_bytes(data[:4], "little")), _SUBGRAPHS)[:1]:
            for unit in (unit for tensor in _tables(graph, _INPUTS) for unit in _tables(tensor, _PROCESS_UNITS)):
                if _byte(unit, _UNION_TYPE) == _NORMALISATION:
                    options = Table(data, unit.Indirect(unit.Pos + _offset(unit, _UNION_VALUE)))
                    normalisation = Normalisation(_floats(options, _MEAN), _floats(options, _STD))
            for tensor in _tables(graph, _OUTPUTS)[output : output + 1]:
                labels = _labels(tensor, content)
    return Metadata(normalisation, labels, _classes_before_argmax(model, output))


def _labels(tensor: Table, content: bytes) -> list[str]:
    for file in _tables(tensor, _FILES):
        if _byte(file, _FILE_TYPE) in (_AXIS_LABELS, _VALUE_LABELS):
            name = file.String(file.Pos + _offset(file, _FILE_NAME)).decode()
            with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(name) as member:
                return parse_labels(member.read(_MAX_LABEL_BYTES), f"The model's {name}")
    return []


def _classes_before_argmax(model: Any, output: int) -> int | None:
    graph, kinds = model.Subgraphs(0), schema.BuiltinOperator
    wanted = graph.Outputs(output)
    for operator in map(graph.Operators, reversed(range(graph.OperatorsLength()))):
        if operator.Outputs(0) != wanted:
            continue
        code = model.OperatorCodes(operator.OpcodeIndex())
        kind = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        if kind == kinds.ARG_MAX:
            axis = model.Buffers(graph.Tensors(operator.Inputs(1)).Buffer())
            scores = graph.Tensors(operator.Inputs(0))
            if not axis.DataLength() or not scores.ShapeLength():
                break
            return int(scores.ShapeAsNumpy()[axis.DataAsNumpy().view(np.int32)[0]])
        if kind not in (kinds.CAST, kinds.RESHAPE, kinds.SQUEEZE, kinds.EXPAND_DIMS, kinds.RESIZE_NEAREST_NEIGHBOR):
            break
        wanted = operator.Inputs(0)
    return None


def _offset(table: Table, field: int) -> int:
    return table.Offset(4 + 2 * field)


def _byte(table: Table, field: int) -> int:
    return table.GetSlot(4 + 2 * field, 0, Int8Flags)


def _floats(table: Table, field: int) -> tuple[float, ...]:
    at = _offset(table, field)
    return tuple(table.GetVectorAsNumpy(Float32Flags, at).tolist()) if at else ()


def _tables(table: Table, field: int) -> list[Table]:
    at = _offset(table, field)
    count = table.VectorLen(at) if at else 0
    return [Table(table.Bytes, table.Indirect(table.Vector(at) + 4 * n)) for n in range(count)]


def with_metadata(content: bytes, metadata: Metadata, argmax: bool, grey: bool) -> bytes:
    """The model with its normalisation and labels where Android's and MediaPipe's libraries look for them."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    buffer: Any = schema.BufferT()
    entry: Any = schema.MetadataT()
    buffer.data = np.frombuffer(_build(metadata, argmax, grey), np.uint8)
    entry.name, entry.buffer = _NAME, len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [other for other in model.metadata or [] if other.name != _NAME] + [entry]
    builder = flatbuffers.Builder(len(content) + (1 << 16))
    builder.Finish(model.Pack(builder), b"TFL3")
    file = io.BytesIO(builder.Output())
    if metadata.labels:
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_LABEL_FILE), "".join(f"{label}\n" for label in metadata.labels))
    return file.getvalue()


def _build(metadata: Metadata, argmax: bool, grey: bool) -> bytes:
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], enums: dict[int, int] | None = None) -> int:
        builder.StartObject(_PARSER_VERSION + 1)
        fill(builder.PrependUOffsetTRelativeSlot, offsets)
        fill(builder.PrependInt8Slot, enums or {})
        return builder.EndObject()

    def fill(prepend: Callable[[int, int, int], None], fields: dict[int, int]) -> None:
        for field, value in fields.items():
            prepend(field, value, 0)

    def one(member: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(member)
        return builder.EndVector()

    def floats(values: Sequence[float]) -> int:
        return builder.CreateNumpyVector(np.array(values, np.float32))

    assert metadata.normalisation
    mean, std = np.broadcast_arrays(metadata.normalisation.mean, metadata.normalisation.std)
    options = table({_MEAN: floats(mean.tolist()), _STD: floats(std.tolist())})
    unit = table({_UNION_VALUE: options}, {_UNION_TYPE: _NORMALISATION})
    image = table({_UNION_VALUE: table({}, {_COLOUR_SPACE: _GREY if grey else _RGB})}, {_UNION_TYPE: _IMAGE})
    source = table({_CONTENT: image, _PROCESS_UNITS: one(unit)})
    file = table(
        {_FILE_NAME: builder.CreateString(_LABEL_FILE)}, {_FILE_TYPE: _VALUE_LABELS if argmax else _AXIS_LABELS}
    )
    sink = table({_FILES: one(file)} if metadata.labels else {})
    graph = table({_INPUTS: one(source), _OUTPUTS: one(sink)})
    builder.Finish(table({_SUBGRAPHS: one(graph), _PARSER_VERSION: builder.CreateString("1.0.0")}), _IDENTIFIER)
    return bytes(builder.Output())
