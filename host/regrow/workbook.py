"""A spreadsheet's sheet as tab-separated text, so that it is then read as any other table."""

import csv
import io

from regrow_codegen.errors import RegrowError

from .extras import need
from .rows import find, listed

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of .xlsx and .ods, and of .xls


def sheet_text(data: bytes, path: str, sheet: str) -> str:
    """Without a name, the one sheet that holds something."""
    calamine = need("python_calamine", "excel")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        names = [name for name in sheets if sheets[name].height]
        found = find([sheet], names)[0] if sheet else 0 if len(names) == 1 else None
        if not names:
            return ""
        if found is None:
            raise RegrowError(f"{path} has the sheets {listed(names)}. Name one, as in '{path}#{names[0]}'.")
        rows = sheets[names[found]].to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise RegrowError(f"{path} does not open as a spreadsheet: {error}. Save it as .xlsx or CSV.") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).splitlines())
