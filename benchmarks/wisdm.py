"""The main job on a real table, by the command line: train on 50 people, then let another teach an emulated board."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from .report import at_least, at_most, finish, print_table
from .tables import real_table


def main() -> None:
    table = real_table("wisdm_features")
    mine = table.person == table.person.min()
    tested, times = table[mine & (table.window >= 35)], []
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("others", table[~mine]), ("taught", table[mine & (table.window < 30)]), ("tested", tested)):
            rows.to_csv(Path(folder, f"{name}.csv"), index=False)

        def regrow(line: str) -> Any:
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "regrow", *line.split(), "--json"], cwd=folder, capture_output=True, text=True
            )
            times.append([f"`{line}`", f"{time.perf_counter() - start:.1f}"])
            return json.loads(done.stdout or sys.exit(done.stderr))

        regrow("train others.csv --target activity --ignore person --ignore window -o m.regrow")
        disagreements = regrow("verify m.regrow tested.csv --board virtual-m4")["disagreements"]
        regrow("teach m.regrow taught.csv")
        regrow("pull m.regrow -o mine.regrow")
        before, after = (
            100 * (tested.activity == regrow(f"predict {name}.regrow tested.csv")["predictions"]).mean()
            for name in ("m", "mine")
        )
    print_table(
        f"Accuracy for that person: {before:.1f}% before teaching, and {after:.1f}% after", ["regrow", "seconds"], times
    )
    print()
    at_most("disagreements", disagreements, 0)
    at_least("points gained", after - before, 0)
    finish()


if __name__ == "__main__":
    main()
