"""The command that writes a page about a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .models import refuse_overwriting
from .options import Decimal, Encoding, Json, ModelFile, Target
from .output import note, show


def report(
    model: ModelFile,
    data: Annotated[
        Path | None, Argument(help="Labelled rows to score on, in place of those that training held out.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The page to write.")] = Path("report.html"),
    board: Annotated[str | None, Option(help="The board to compare with: the one that it was trained for.")] = None,
    target: Target = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page: layers, memory, scores, the search and the trees."""
    from ..model import load
    from ..model_rows import Rows
    from ..table import TableFile

    for given in filter(None, (model, data)):
        refuse_overwriting(output, given)
    loaded = load(model)
    X, y = (
        Rows(TableFile(data, decimal, encoding), loaded.graph.interface).lesson(target, note) if data else (None, None)
    )
    note("Building the model, to measure it")
    loaded.report(output, X, y, board, model.stem)
    show({"report": str(output)}, f"Wrote {output}", as_json)
