"""The real tables that benchmarks measure on, found through REGROW_DATA. docs/figures.md credits them."""

import os
from pathlib import Path

import pandas as pd


def real_table(name: str) -> pd.DataFrame | None:
    """None where REGROW_DATA does not lead to it."""
    path = table_path(name)
    return pd.read_csv(path) if path else None


def table_path(name: str) -> Path | None:
    path = Path(os.environ.get("REGROW_DATA", "."), "tables", f"{name}.csv")
    return path if "REGROW_DATA" in os.environ and path.is_file() else None
