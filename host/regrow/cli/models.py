"""The commands that make a model and use it on this machine."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from regrow_codegen.errors import RegrowError, require_choice

from .options import DataFile, Decimal, Encoding, InputType, Json, Layout, ModelFile, Output, Precision, Target
from .output import note, show

if TYPE_CHECKING:
    from ..model import Model


def train(
    data: DataFile,
    target: Annotated[str, Option(help="The column to predict.")],
    output: Output,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out. May be repeated.")] = None,
    model: Annotated[
        str, Option(help="tree, forest, boosting, mlp, or hybrid: a forest on an MLP's hidden layer.")
    ] = "forest",
    task: Annotated[str, Option(help="classes, value, or auto to go by the target's values.")] = "auto",
    max_depth: Annotated[
        int | None, Option(min=1, max=10_000, help="Of the factory's trees: 8, or 4 for boosting.")
    ] = None,
    trees: Annotated[
        int | None, Option(min=1, max=10_000, help="In the factory model: 10, or 50 rounds of boosting.")
    ] = None,
    hidden: Annotated[
        list[int] | None,
        Option(min=1, max=4096, help="Units in a network's hidden layer: 32. Repeat it for more layers."),
    ] = None,
    precision: Precision = "float32",
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    layout: Layout = "auto",
    input_type: InputType = "float32",
    fixed: Annotated[bool, Option("--fixed", help="Leave out learning on the device.")] = False,
    strategy: Annotated[str, Option(help="blend keeps what the factory knew; replace does not.")] = "blend",
    capacity: Annotated[int | None, Option(help="Samples that the device holds: 256.")] = None,
    learn_trees: Annotated[int | None, Option(help="Trees that the device grows.")] = None,
    learn_depth: Annotated[int | None, Option(help="Their depth.")] = None,
    learn_layers: Annotated[str | None, Option(help="Those of an MLP that learn: last, or all.")] = None,
    optimiser: Annotated[str | None, Option(help="For them: sgd, momentum or adam.")] = None,
    sample_type: Annotated[str | None, Option(help="How samples are stored: float32, int16 or uint8.")] = None,
    spare_labels: Annotated[int, Option(help="Classes that a user may add.")] = 0,
    max_ram: Annotated[int | None, Option(help="Bytes for the model's state.")] = None,
    board: Annotated[str | None, Option(help="Size the learning to this board.")] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Train a factory model from a table. All but boosting go on learning on the device."""
    from ..boards import find_board
    from ..dataset import read_dataset
    from ..learning import Learning
    from ..table import TableFile

    refuse_overwriting(output, data)
    require_choice("--task", task, ("auto", "classes", "value"))
    require_choice("--model", model, ("tree", "forest", "boosting", "mlp", "hybrid"))
    learning = Learning(
        capacity, None, strategy, learn_trees, learn_depth, sample_type, spare_labels, max_ram, learn_layers, optimiser
    )
    require_choice("--precision", precision, ("float32", "int8"))
    if (hidden or precision == "int8") and model not in ("mlp", "hybrid"):
        raise RegrowError("--hidden and --precision are for --model mlp and hybrid. Leave them out.")
    learns = not fixed and model != "boosting"
    if not learns and learning != Learning():
        raise RegrowError("The learning options have no effect with --fixed or --model boosting. Leave them out.")
    found = find_board(board) if board else None
    dataset = read_dataset(TableFile(data, decimal, encoding), target, ignore or [], task, note)
    rows, features = dataset.features.shape
    note(f"Training on {rows:,} rows of {features} features")
    from .. import training  # only now, so that a mistake in the table is reported without the wait

    recipe = training.Recipe(
        model, max_depth, trees, seed, cast(Any, layout), cast(Any, input_type), tuple(hidden or [32]), precision
    )
    trained = training.train(dataset, recipe, learning if learns else None, found)
    score = training.held_out_score(dataset, recipe)
    name = "accuracy" if dataset.classifies else "r2"
    remark = "" if score is None else f"\n{name} {score:.3f} on a random fifth of the rows, when it is held out"
    _save(trained, output, as_json, {"rows": rows, name: score}, remark)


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
    from ..dataset import read_inputs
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
    _save(conversion.convert(source, cast(Any, layout), cast(Any, input_type), precision, rows), output, as_json, {})


def predict(
    model: ModelFile,
    data: DataFile,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Print one prediction per row, made by the emitted C."""
    from ..dataset import read_inputs
    from ..model import load
    from ..table import TableFile

    loaded = load(model)
    answers = loaded.compile().predict(read_inputs(TableFile(data, decimal, encoding), loaded.graph.interface, target))
    if as_json:
        show({"predictions": answers.tolist()}, "", True)
    elif answers.ndim > 1:
        sys.stdout.writelines(",".join(row) + "\n" for row in answers.astype(str).tolist())
    else:
        texts = (answers.astype("float32") if loaded.graph.interface.task == "value" else answers).astype(str).tolist()
        sys.stdout.writelines(" ".join(text.splitlines()) + "\n" for text in texts)


def refuse_overwriting(output: Path, source: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise RegrowError(f"The output would overwrite {source}. Name another file.")


def _save(model: "Model", output: Path, as_json: bool, more: dict[str, object], remark: str = "") -> None:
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


COMMANDS = (train, convert, predict)
