"""The real tables that benchmarks measure on, found through REGROW_DATA. docs/figures.md credits them."""

import os
from pathlib import Path

import pandas as pd


def real_table(name: str) -> pd.DataFrame:
    path = Path(os.environ.get("REGROW_DATA", "."), "tables", f"{name}.csv")
    if not path.is_file():
        raise SystemExit(f"Set REGROW_DATA to the folder that holds tables/{name}.csv.")
    return pd.read_csv(path)
