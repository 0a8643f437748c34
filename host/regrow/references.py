"""Runs a network's file in the library that Regrow is held to: ONNX Runtime, LiteRT, or for int8 TFLite Micro."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError

from .extras import need
from .importers.reading import Key, Reader

LITERT_STEPS = 8  # of the output, by which its int8 kernels may round otherwise than TFLite Micro's

Runner = Callable[[np.ndarray], list[np.ndarray]]


def run(data: bytes, reader: Reader, rows: np.ndarray, keys: Sequence[Key]) -> list[np.ndarray]:
    """For each key, that tensor's values, with a row per row."""
    make = _onnx if not hasattr(reader, "tensors") else _litert if slack(reader) or not _is_int8(reader) else _micro
    try:
        runner = make(data, reader, keys)
        results = [[np.array(values).ravel() for values in runner(row)] for row in rows]
    except RegrowError:
        raise
    except Exception as error:  # each library has exceptions of its own
        raise RegrowError(
            f"The network's own library cannot run it, so there is nothing to compare with: {error}"
        ) from error
    return [np.stack(column) for column in zip(*results, strict=True)]


def slack(reader: Any) -> float:
    """By how much the outputs may differ, in real units, where LiteRT must stand in for TFLite Micro.

    That is so for the operators of Keras's open batch size, and on hosts that have no TFLite Micro.
    """
    if not _is_int8(reader):
        return 0.0
    operators = reader.subgraphs[0].operators
    if find_spec("tflite_micro") and not any(op.name in ("REDUCE_PROD", "SPACE_TO_BATCH_ND") for op in operators):
        return 0.0
    ends = [reader.tensors[key] for key in (*reader.outputs, operators[-1].inputs[0])]
    return LITERT_STEPS * next((float(tensor.scales[0]) for tensor in ends if len(tensor.scales)), 0.0)


def _is_int8(reader: Any) -> bool:
    return any(tensor.type == "int8" for tensor in getattr(reader, "tensors", ()))


def _onnx(data: bytes, reader: Reader, keys: Sequence[Key]) -> Runner:
    from .importers.onnx_file import with_outputs

    runtime = need("regrow.quiet_onnxruntime", "onnx").onnxruntime
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = runtime.InferenceSession(with_outputs(data, list(dict.fromkeys(keys))), options, ["CPUExecutionProvider"])
    return lambda row: session.run(list(keys), {reader.input_key: row})


def _litert(data: bytes, reader: Reader, keys: Sequence[Key]) -> Runner:
    module = need("ai_edge_litert.interpreter", "tflite")
    kinds = module.OpResolverType
    interpreter = module.Interpreter(
        model_content=data,
        experimental_op_resolver_type=kinds.BUILTIN_REF
        if _is_int8(reader)
        else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()

    def runner(row: np.ndarray) -> list[Any]:
        interpreter.set_tensor(reader.input_key, row)
        interpreter.invoke()
        return [interpreter.get_tensor(key) for key in keys]

    return runner


def _micro(data: bytes, reader: Any, keys: Sequence[Key]) -> Runner:
    module = need("tflite_micro.python.tflite_micro.runtime", "tflite")
    arena = (1 << 20) + 16 * sum(int(np.prod(tensor.shape)) for tensor in reader.tensors)
    keeping = module.InterpreterConfig.kPreserveAllTensors
    interpreter = module.Interpreter.from_bytes(data, arena_size=arena, intrepreter_config=keeping)

    def runner(row: np.ndarray) -> list[Any]:
        interpreter.set_input(row, 0)
        interpreter.invoke()
        return [interpreter.GetTensor(key, 0)["tensor_data"] for key in keys]

    return runner
