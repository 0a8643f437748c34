"""The real data that benchmarks measure on, found through REGROW_DATA. docs/figures.md credits it."""

import os
from pathlib import Path

import pandas as pd


def data_file(name: str) -> Path:
    path = Path(os.environ.get("REGROW_DATA", "."), name)
    if not path.exists():
        raise SystemExit(f"Set REGROW_DATA to the folder that holds {name}.")
    return path


def real_table(name: str) -> pd.DataFrame:
    return pd.read_csv(data_file(f"tables/{name}.csv"))
