"""The sensor window on real logs: its precision, its cost on Cortex-M, its score on unseen people, and its stream."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow.emulation.probe import Probe
from regrow.window import Window
from tests.signals import numpy_features

from .commands import regrow_command
from .cores import link_arm
from .report import at_least, at_most, finish, print_table
from .running import linked
from .tables import data_file, real_table

AXES = ["ax", "ay", "az"]
STREAMED = 2400  # samples, spread over one person's activities


def costs(log: np.ndarray, length: int, bands: int, core: str) -> tuple[float, float]:
    """Instructions for all the features of a window, by Regrow and by plain floats, which must agree."""
    window = Window(length, length, AXES, bands=bands)
    rows, padded = window.cut(log)[:: len(log) // length // 12], window.layer().padded
    tree = make_pipeline(window, DecisionTreeClassifier(max_depth=1)).fit(rows, np.arange(len(rows)) % 2)
    ours = Probe(
        core, linked(regrow.convert(tree, learning=regrow.Learning(2, strategy="replace")), core, "run_layers")
    )
    cosines = ",".join(f"{value:.9e}f" for value in np.cos(2 * np.pi * np.arange(padded) / padded))
    sizes = {"LENGTH": length, "PADDED": padded, "BANDS": bands, "COSINES": cosines}
    source = "".join(f"#define {name} {value}\n" for name, value in sizes.items())
    image = link_arm(
        core, {"plain.c": source + Path(__file__).with_name("plain_features.c").read_text()}, ["plain_features"]
    )
    plain, counts = Probe(core, image), []
    for row, expected in zip(rows, window.transform(rows), strict=True):
        for probe in (ours, plain):
            probe.cpu.mem_write(probe.space, row.tobytes())
        mine, theirs = (
            ours.measure("model_run_layers", ours.space, 1, 0, 0),
            plain.measure("plain_features", plain.space),
        )
        assert ours.cpu.mem_read(mine.result, expected.nbytes) == expected.tobytes()
        got = np.frombuffer(plain.cpu.mem_read(image.symbols["features"], expected.nbytes), np.float32)
        assert np.isclose(got, expected, rtol=1e-2, atol=1e-6).mean() > 0.95  # a crossing may fall either way
        counts.append((mine.instructions, theirs.instructions))
    return tuple(np.mean(counts, axis=0))


def main() -> None:
    table = real_table("wisdm_raw_10people")
    log, window = table[AXES].to_numpy(np.float32), Window(40, 20, AXES)
    errors = []
    for offset in (0, 10_000):
        windows = window.cut(log + np.float32(offset)).reshape(-1, 40, 3)
        expected, sizes = numpy_features(windows, 8)
        error = np.abs(window.transform(windows) - expected) / sizes.clip(1e-30)
        counted = np.array(["crossings" in name for name in window.get_feature_names_out()])
        errors.append((offset, error[:, ~counted].max(), np.mean(error[:, counted] > 0)))
    rows = [(f"{offset:,}", f"{error:.1e}", f"{share:.4%}") for offset, error, share in errors]
    print_table("Against NumPy in doubles", ["offset", "largest relative error", "crossing counts that differ"], rows)

    cases = [("cortex-m0", 40, 8), ("cortex-m0", 128, 8), ("cortex-m0", 40, 0), ("cortex-m4", 40, 8)]
    counts = [(*case, *costs(log, case[1], case[2], case[0])) for case in cases]
    rows = [(*case, f"{ours:,.0f}", f"{plain:,.0f}", f"{ours / plain:.2f}") for *case, ours, plain in counts]  # type: ignore[misc]
    print_table("Instructions for a window", ["core", "samples", "bands", "Regrow", "plain floats", "ratio"], rows)

    with tempfile.TemporaryDirectory() as folder:
        options = ("--target", "activity", "--group", "person", "--window", 100, "--hop", 20, "--board", "microbit")
        trained = regrow_command(
            folder, "train", data_file("tables/wisdm_raw_10people.csv"), *options, "-o", "m.regrow"
        )
        person = table[table.person == table.person.min()]
        person.groupby("activity").head(STREAMED // 6).to_csv(Path(folder, "log.csv"), index=False)
        verdict = regrow_command(folder, "verify", "m.regrow", "log.csv", "--board", "microbit").result
    result = trained.result
    print(f"\nUnseen people: {result['accuracy']:.1%}, the majority class {result['baseline']:.1%}; {result['gain']}\n")
    at_most("largest relative error, in millionths", 1e6 * max(error for _, error, _ in errors), 100)
    at_most("instructions on M0, over plain floats'", max(c[3] / c[4] for c in counts if c[0] == "cortex-m0"), 0.5)
    at_least("accuracy on unseen people, %", 100 * result["accuracy"], 78)
    at_most(f"disagreements in {verdict['rows']} windows streamed to the micro:bit", verdict["disagreements"], 0)
    finish()


if __name__ == "__main__":
    main()
