"""The command that writes a model's sources."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from regrow_codegen.errors import RegrowError, require_choice

from .options import BoardName, Json, ModelFile
from .output import show

# Bytes of AVR flash: what a sketch takes beyond the stock firmware, and what it saves without the link.
ARDUINO_CODE, LINK_CODE = 4_600, 5_200
NEXT_STEPS = {
    "c": "Compile {name}.c, and include {name}.h.",
    "arduino": "Move the folder into your sketchbook's libraries, and open File > Examples > {name}.",
    "platformio": "Move the folder into your project's lib, and include {name}.h or {name}_arduino.h.",
    "micropython": "Copy main.py and your processor's {name}.mpy to the board, as `regrow flash` does.",
}


def emit(
    model: ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    name: Annotated[str | None, Option(help="The prefix of the C names. By default, the model file's name.")] = None,
    core: Annotated[str | None, Option(help="generic, cortex-m0, cortex-m4, cortex-m55, rv32 or avr.")] = None,
    board: BoardName = None,
    format: Annotated[str, Option(help="c (with a CMake file), arduino, platformio or micropython.")] = "c",
    link: Annotated[bool, Option("--link", help="Add the serial link, for monitor, teach, pull and push.")] = False,
    as_json: Json = False,
) -> None:
    """Write the model as a folder of C, an Arduino or PlatformIO library, or a MicroPython module."""
    from regrow_codegen.ctext import model_name_from

    from ..boards import find_board
    from ..firmware import require_fit
    from ..model import load
    from ..packaging import FORMATS

    require_choice("--format", format, FORMATS)
    if core and board:
        raise RegrowError("A board has its own core. Give --core or --board, not both.")
    loaded = load(model)
    if board:
        found = find_board(board)
        if format == "arduino" and found.core == "avr":
            found = replace(found, flash=found.flash - ARDUINO_CODE + LINK_CODE * (not link))
        require_fit(found, loaded.graph)
        core = found.core
    name = model_name_from(model.stem) if name is None else name
    files = loaded.emit(output, name, core or "generic", link, format)
    show(
        {"name": name, "files": list(map(str, files))},
        f"Wrote {len(files)} files to {output}. {NEXT_STEPS[format].format(name=name)}",
        as_json,
    )
