"""The command that writes a model's sources."""

from pathlib import Path
from typing import Annotated

from typer import Option

from regrow_codegen.errors import RegrowError, require_choice

from .options import BoardName, Json, ModelFile
from .output import show


def emit(
    model: ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    name: Annotated[str | None, Option(help="The prefix of the C names. By default, the model file's name.")] = None,
    core: Annotated[str | None, Option(help="generic, cortex-m0, cortex-m4, cortex-m55, rv32 or avr.")] = None,
    board: BoardName = None,
    format: Annotated[str, Option(help="c.")] = "c",
    link: Annotated[bool, Option("--link", help="Add the serial link, for teach, pull and push.")] = False,
    as_json: Json = False,
) -> None:
    """Write the model as a folder of C files."""
    from regrow_codegen.ctext import model_name_from

    from ..boards import find_board
    from ..firmware import require_fit
    from ..model import load

    require_choice("--format", format, ("c",))
    if core and board:
        raise RegrowError("A board has its own core. Give --core or --board, not both.")
    loaded = load(model)
    if board:
        require_fit(find_board(board), loaded.graph)
        core = find_board(board).core
    name = model_name_from(model.stem) if name is None else name
    files = loaded.emit(output, name, core or "generic", link)
    show(
        {"name": name, "files": list(map(str, files))},
        f"Wrote {len(files)} files to {output}. Compile {name}.c, and include {name}.h.",
        as_json,
    )


COMMANDS = (emit,)
