"""The time of a search on a real table, and the time and memory of training on ever longer logs."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from .commands import regrow_command
from .report import at_most, finish, print_table
from .tables import data_file, real_table


def long_log(rows: int) -> pd.DataFrame:
    """The real log again and again as other people's, with noise so that no reading repeats."""
    log = real_table("wisdm_raw_10people")
    copies = pd.concat(log.assign(person=log.person + 100 * copy) for copy in range(rows // len(log) + 1))[:rows]
    copies[["ax", "ay", "az"]] += np.random.default_rng(0).normal(0, 0.05, (rows, 3))
    return copies.round(6)


def main() -> None:
    roles = ("--target", "activity", "--group", "person", "-o", "m.regrow")
    with tempfile.TemporaryDirectory() as folder:
        runs = {}
        for rows in (100_000, 1_000_000):
            long_log(rows).to_csv(Path(folder, "log.csv"), index=False)
            for options in ("--window 40", "--ignore sample"):
                runs[options, rows] = regrow_command(folder, "train", "log.csv", *roles, *options.split())
        table = data_file("tables/wisdm_features.csv")
        search = regrow_command(folder, "train", table, *roles, "--ignore", "window", "--board", "uno", "--search")
    lines = [
        (f"`{how}`", f"{rows:,}", f"{ran.seconds:.1f}", f"{ran.megabytes:,.0f}") for (how, rows), ran in runs.items()
    ]
    print_table("Training on a log", ["options", "rows", "seconds", "peak MB"], sorted(lines))
    found = search.result
    print(f"\nThe search: {len(found['trials'])} trials, {found['accuracy']:.1%}, {found['build']}\n")
    at_most("seconds for the search", search.seconds, 120)
    at_most("seconds for a million rows", max(ran.seconds for ran in runs.values()), 60)
    at_most("peak MB", max(ran.megabytes for ran in runs.values()), 2000)
    at_most(
        "growth for ten times the rows",
        max(ran.seconds / runs[how, 100_000].seconds for (how, _), ran in runs.items()),
        12,
    )
    finish()


if __name__ == "__main__":
    main()
