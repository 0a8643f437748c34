"""Networks under the sanitizers, with their input in the shared buffer and the arithmetic of a small core."""

import numpy as np
import pytest

import regrow
from support import ROOT, build_harness, run
from tflite_builder import FUNCTIONS, OTHERS, WEIGHTED, chain, int8_rows

pytest.importorskip("tflite")


@pytest.mark.parametrize("name", ["weighted", "others", "image", "signal_int8", "rnn"])
def test_a_network_runs_within_exactly_its_stated_ram(name, tmp_path):
    layers = {"weighted": WEIGHTED * 3, "others": OTHERS + FUNCTIONS}.get(name)
    path = ROOT / "tests" / "host" / "networks" / "keras" / f"{name}.tflite"
    model = regrow.convert(chain(tmp_path / "m.tflite", 3, layers, extreme=True) if layers else path)
    rows = int8_rows(model) if layers else int8_rows(model).astype(np.float32) / 40
    rows.tofile(tmp_path / "rows")
    run(build_harness(model, "network.c", tmp_path, f"-DSTATED_RAM={model.program.ram}", f'-DFOLDER="{tmp_path}"'))
    expected = model.compile().raw_outputs(rows)
    np.testing.assert_array_equal(np.fromfile(tmp_path / "outputs", expected.dtype), expected.ravel())
