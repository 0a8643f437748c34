"""The command that trains a factory model from tables or sensor logs."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from regrow_codegen.errors import RegrowError, require_choice

from .models import refuse_overwriting, save_model
from .options import Decimal, Encoding, InputType, Json, Layout, Output, Precision
from .output import note
from .progress import progress_bar

if TYPE_CHECKING:
    from ..record import Record

KINDS = ("tree", "forest", "extra-trees", "boosting", "mlp", "hybrid")
WINDOW_RAM = 128 << 10  # for learning where no board is named: storing every feature as a float would fit few
WINDOW_TREES = 20  # a window has many weak features, which more trees make better use of


def train(
    data: Annotated[list[Path], Argument(help="Tables with the same columns, or a folder of them.")],
    output: Output,
    target: Annotated[
        str | None, Option(help="The column to predict. Without it, each file is a class, named after the file.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out. May be repeated.")] = None,
    window: Annotated[int | None, Option(help="The rows are sensor samples: predict from this many at a time.")] = None,
    hop: Annotated[int | None, Option(help="Samples from one window to the next: half a window.")] = None,
    bands: Annotated[int | None, Option(help="Bands of a window's spectrum: 8. With 0, there is no FFT.")] = None,
    group: Annotated[str | None, Option(help="The column of people or sessions: score on unseen ones.")] = None,
    time: Annotated[str | None, Option(help="The column of times: score on the latest rows.")] = None,
    split: Annotated[str, Option(help="What to hold out for the score: auto, group, time or random.")] = "auto",
    model: Annotated[
        str | None,
        Option(help="tree, forest (the default), extra-trees, boosting, mlp, or hybrid: a forest on an MLP."),
    ] = None,
    task: Annotated[str, Option(help="classes, value, or auto to go by the target's values.")] = "auto",
    max_depth: Annotated[
        int | None, Option(min=1, max=10_000, help="Of the factory's trees: 8, or 4 for boosting.")
    ] = None,
    trees: Annotated[
        int | None, Option(min=1, max=10_000, help="In the factory model: 10, 20 for a window, 50 rounds of boosting.")
    ] = None,
    hidden: Annotated[
        list[int] | None,
        Option(min=1, max=4096, help="Units in a network's hidden layer: 32. Repeat it for more layers."),
    ] = None,
    precision: Precision = "float32",
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    layout: Layout = "auto",
    input_type: InputType = "float32",
    fixed: Annotated[
        bool | None, Option("--fixed/--learn", help="Leave out learning on the device, or have a search insist on it.")
    ] = None,
    strategy: Annotated[str, Option(help="blend keeps what the factory knew; replace does not.")] = "blend",
    capacity: Annotated[int | None, Option(help="Samples that the device holds: 256.")] = None,
    learn_trees: Annotated[int | None, Option(help="Trees that the device grows.")] = None,
    learn_depth: Annotated[int | None, Option(help="Their depth.")] = None,
    learn_layers: Annotated[str | None, Option(help="Those of an MLP that learn: last, or all.")] = None,
    optimiser: Annotated[str | None, Option(help="For them: sgd, momentum or adam.")] = None,
    sample_type: Annotated[str | None, Option(help="How samples are stored: float32, int16 or uint8.")] = None,
    spare_labels: Annotated[int, Option(help="Classes that a user may add.")] = 0,
    board: Annotated[str | None, Option(help="The board that the model and its learning must fit.")] = None,
    search: Annotated[bool, Option("--search", help="Try many models, and keep the best that fits.")] = False,
    max_flash: Annotated[str | None, Option(help="Search within these bytes of code and constants, as in 24k.")] = None,
    max_ram: Annotated[
        str | None,
        Option(help="Search within these bytes of RAM. Where the model is given, size its learning to them."),
    ] = None,
    max_instructions: Annotated[str | None, Option(help="Search within this many for a prediction.")] = None,
    cluster: Annotated[str | None, Option(help="The address of a Dask scheduler to run the search's trials.")] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Train a factory model from a table or a sensor log. All but boosting go on learning on the device."""
    from ..boards import find_board
    from ..captures import paths_of
    from ..dataset import read_dataset
    from ..learning import Learning
    from ..table import TableFile

    file = TableFile(data[0], decimal, encoding, tuple(data[1:]))
    for path in paths_of(file):
        refuse_overwriting(output, path)
    require_choice("--task", task, ("auto", "classes", "value"))
    require_choice("--split", split, ("auto", "group", "time", "random"))
    require_choice("--model", model or "forest", KINDS)
    require_choice("--precision", precision, ("float32", "int8"))
    flash, ram = _amount("--max-flash", max_flash, 1024), _amount("--max-ram", max_ram, 1024)
    instructions = _amount("--max-instructions", max_instructions, 1000)
    learning = Learning(
        capacity, None, strategy, learn_trees, learn_depth, sample_type, spare_labels, None, learn_layers, optimiser
    )
    must_learn = fixed is False or learning != Learning()
    learns = not fixed and model != "boosting"
    given = {"max_depth": max_depth, "trees": trees, "hidden": hidden and tuple(hidden)}
    sizes = {name: size for name, size in given.items() if size}
    search = bool(
        search or flash or instructions or cluster or (ram and not (learns and (model or sizes or must_learn)))
    )
    if (hidden or precision == "int8") and model not in ("mlp", "hybrid"):
        raise RegrowError("--hidden and --precision are for --model mlp and hybrid. Leave them out.")
    if must_learn and not learns:
        raise RegrowError("The learning options have no effect with --fixed or --model boosting. Leave them out.")
    if window is None and (hop, bands) != (None, None):
        raise RegrowError("--hop and --bands are for a window. Give its length with --window.")
    found = find_board(board) if board else None
    dataset = read_dataset(file, target, ignore or [], task, note, group, time)
    rows = len(dataset.labels)
    # Only now, so that a mistake in the table is reported without the wait.
    from ..budget import Budget
    from ..factory import Order, make_model
    from ..search import candidates
    from ..training import Recipe
    from ..windowing import in_windows

    if window is not None:
        dataset = in_windows(dataset, window, hop, bands, note)
        trees = trees or (WINDOW_TREES if model in (None, "forest", "extra-trees") else None)
    elif not target:
        note("Each row is taken by itself. If they are a sensor's samples, give --window.")
    usual_ram = WINDOW_RAM if window and not (board or must_learn) else None
    count, features = dataset.features.shape
    note(f"Training on {count:,} {'windows' if window else 'rows'} of {features} features")
    forms = cast(Any, layout), cast(Any, input_type), tuple(hidden or [32]), precision
    recipe = Recipe(model or "forest", max_depth, trees, seed, *forms)
    order = Order(
        recipe,
        replace(learning, max_ram=ram or usual_ram) if learns else None,
        Budget(found, flash, ram, instructions),
        split,
        tuple(candidates(recipe, model, sizes)) if search else (),
        must_learn,
        may_shrink=not sizes and model in (None, "forest", "extra-trees", "tree"),
    )
    with _workers(cluster), progress_bar() as progress:
        trained = make_model(dataset, order, progress)
    record = trained.record
    assert record is not None
    lines = [*_trade_off(record), *record.lines()]
    if learns and not trained.graph.learner:
        lines.append(
            "The best model that fits is a fixed one. For the best that also learns on the device, add --learn."
        )
    if not record.score:
        lines.append("There are too few rows to hold any out, so there is no score.")
    result = {"rows": rows, **({"windows": count} if window else {}), **_figures(record, dataset.classifies)}
    save_model(trained, output, as_json, result, "".join(f"\n{line}" for line in lines))


def _amount(option: str, text: str | None, thousand: int) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,2})?) ?([km]?)i?b?", re.sub(r"[,_](?=\d{3})", "", text.strip().lower()))
    amount = found and int(float(found[1]) * thousand ** " km".index(found[2] or " "))
    if not amount:
        raise RegrowError(f"{option} is {text!r}. Give a number above zero, such as 20000 or 24k.")
    return amount


@contextlib.contextmanager
def _workers(cluster: str | None) -> Iterator[None]:
    if cluster is None:
        yield
        return
    from joblib import parallel_config

    from ..extras import need

    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(need("distributed", "cluster").Client(cluster, timeout=10)).wait_for_workers(1, 30)
        except (OSError, ValueError) as error:
            raise RegrowError(
                f"No Dask worker answers at {cluster}: {error}. Check the scheduler's address."
            ) from error
        with parallel_config("dask"):
            yield


def _trade_off(record: "Record") -> list[str]:
    if not record.trials:
        return []
    row = "{:<28}{:>7}{:>12}{:>8}{:>14}  {}".format
    timed = any(trial.instructions for trial in record.trials)
    lines = [row("tried", "score", "constants", "state", "instructions" * timed, "")]
    for trial in record.trials:
        work = f"{trial.instructions:,.0f}" if trial.instructions else ""
        lines.append(row(trial.name, f"{trial.score:.3f}", f"{trial.flash:,}", f"{trial.ram:,}", work, trial.outcome))
    return ["", *map(str.rstrip, lines), ""]


def _figures(record: "Record", classifies: bool) -> dict[str, object]:
    score = record.score
    return {
        "accuracy" if classifies else "r2": score and score.value,
        "baseline": score and score.baseline,
        "held_out": score and score.held_out,
        "gain": record.gain and asdict(record.gain),
        "build": record.build and asdict(record.build),
        "trials": [asdict(trial) for trial in record.trials],
    }
