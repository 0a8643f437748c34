"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .regrow file.")]
DataFile = Annotated[Path, Argument(metavar="DATA", help="A CSV or spreadsheet file, or a folder of them.")]
Output = Annotated[Path, Option("--output", "-o", help="The .regrow file to write.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, '.' or ',', where the file leaves it open.")]
Encoding = Annotated[str | None, Option(help="The file's code page, if it is not UTF-8 or UTF-16.")]
Target = Annotated[str | None, Option(help="The column of labels, where the model does not know it.")]
BoardName = Annotated[str | None, Option("--board", help="A board of `regrow boards`. Without --port, it is emulated.")]
Port = Annotated[str | None, Option(help="The serial port of a board, or a pyserial URL.")]
Flash = Annotated[
    Path | None,
    Option(help="The file that keeps the emulated board's flash. By default it is in .regrow, beside the model."),
]
Layout = Annotated[str, Option(help="How trees are stored: auto, padded, branches or compact.")]
InputType = Annotated[str, Option(help="The C type of the inputs: float32, int16, uint8 or int8.")]
Precision = Annotated[str, Option(help="Of neural layers: float32 or int8.")]
