"""The commands that convert a model and use it on this machine."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from regrow_codegen.errors import RegrowError

from .options import DataFile, Decimal, Encoding, InputType, Json, Layout, ModelFile, Output, Precision, Target
from .output import note, show

if TYPE_CHECKING:
    from ..model import Model


def convert(
    file: Path,
    output: Output,
    layout: Layout = "auto",
    input_type: InputType = "float32",
    run_file_code: Annotated[
        bool, Option("--run-file-code", help="Open a joblib or pickle file, which runs any code in it.")
    ] = False,
    precision: Precision = "float32",
    calibration: Annotated[Path | None, Option(help="For int8: typical rows, as a table or a .npy array.")] = None,
    labels: Annotated[str | None, Option(help="A network's class names, in order, with commas between.")] = None,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Convert an ONNX or TFLite file, or a fitted estimator in a skops file."""
    from .. import conversion
    from ..model_rows import read_inputs
    from ..network import Network
    from ..source import read_estimator
    from ..table import TableFile

    for given in filter(None, (file, calibration)):
        refuse_overwriting(output, given)
    source, rows = read_estimator(file, run_file_code), None
    if labels is not None:
        if not isinstance(source, Network):
            raise RegrowError("--labels is for an ONNX or TFLite file. An estimator has its own.")
        source.set_params(labels=[label.strip() for label in labels.split(",")])
    if calibration:
        rows = read_inputs(
            TableFile(calibration, decimal, encoding), conversion.convert(source).graph.interface, target
        )
    save_model(
        conversion.convert(source, cast(Any, layout), cast(Any, input_type), precision, rows), output, as_json, {}
    )


def predict(
    model: ModelFile,
    data: DataFile,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Print one prediction per row, or per window of a log, made by the emitted C."""
    from ..model import load
    from ..model_rows import read_inputs, read_log
    from ..recordings import BATCH_VALUES, cut
    from ..table import TableFile

    loaded, file, more = load(model), TableFile(data, decimal, encoding), {}
    interface, compiled = loaded.graph.interface, loaded.compile()
    if table := read_log(file, interface):
        import numpy as np

        length = interface.input.shape[0]
        samples, breaks = table.log(target, note)
        starts = table.starts(breaks)
        batches = np.array_split(starts, len(starts) * interface.input.size // BATCH_VALUES + 1)
        answers = np.hstack([compiled.predict(cut(samples, batch, length)) for batch in batches if len(batch)])
        more = {"lines": table.lines[starts + length - 1].tolist()}
    else:
        answers = compiled.predict(read_inputs(file, interface, target))
    if as_json:
        show({"predictions": answers.tolist(), **more}, "", True)
    elif answers.ndim > 1:
        show({}, "\n".join(map(",".join, answers.astype(str).tolist())), False)
    else:
        texts = (answers.astype("float32") if interface.task == "value" else answers).astype(str).tolist()
        show({}, "\n".join(" ".join(text.splitlines()) for text in texts), False)


def refuse_overwriting(output: Path, source: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise RegrowError(f"The output would overwrite {source}. Name another file.")


def save_model(model: "Model", output: Path, as_json: bool, more: dict[str, object], remark: str = "") -> None:
    model.save(output)
    interface, program = model.graph.interface, model.program
    result = {
        "model": str(output),
        "features": interface.features,
        "labels": interface.labels,
        "learns": bool(model.graph.learner),
        "quantisation": model.graph.loss and asdict(model.graph.loss),
    }
    show(
        {**result, "flash": program.flash, "ram": program.ram, **more},
        f"{model.summary()}{remark}\nWrote {output}",
        as_json,
    )
