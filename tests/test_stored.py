"""What a release stored opens in every later one. The files in stored/ stay as they are; a new version adds its own."""

import zlib

import numpy as np
import pytest

import regrow
from regrow.boards import find_board
from support import ROOT

STORED = ROOT / "tests" / "stored"
EXPECTED = np.load(STORED / "expected-1.npz")


@pytest.mark.parametrize("name", ["forest", "mlp", "boosting", "image", "gru", "window"])
def test_a_model_file_of_version_1_gives_the_answers_that_it_gave(name):
    compiled = regrow.load(STORED / f"{name}-1.regrow").compile()
    np.testing.assert_allclose(
        compiled.layer_outputs(EXPECTED[f"{name}_rows"])[-1], EXPECTED[f"{name}_outputs"], atol=1e-6
    )


def test_a_trained_model_of_version_1_keeps_its_scores_and_trials():
    record = regrow.load(STORED / "window-1.regrow").record
    assert (record.score.baseline, len(record.trials), record.build.board) == (0.5, 5, "virtual-m4")
    assert record.gain is not None


def test_a_pulled_model_of_version_1_keeps_its_samples_and_can_be_pushed():
    pulled, compiled = regrow.load(STORED / "pulled-1.regrow"), regrow.load(STORED / "forest-1.regrow").compile()
    np.testing.assert_equal(pulled.samples, (EXPECTED["forest_samples"], EXPECTED["forest_labels"]))
    compiled.push(pulled)
    np.testing.assert_allclose(compiled.predict_proba(EXPECTED["forest_rows"]), EXPECTED["forest_learned"], atol=1e-6)


@pytest.mark.parametrize("name", ["forest", "mlp"])
def test_device_storage_of_version_1_boots_with_what_it_had_learned(name, tmp_path):
    model, flash = regrow.load(STORED / f"{name}-1.regrow"), tmp_path / "flash"
    storage = zlib.decompress((STORED / f"{name}-1.storage.z").read_bytes())
    flash.write_bytes(storage.rjust(find_board("virtual-m0").memory_bytes, b"\xff"))
    with regrow.simulate(model, "virtual-m0", flash) as port, regrow.connect(port, model) as device:
        assert (device.state().loaded, device.state().learned) == ("ok", True)
        np.testing.assert_equal(device.samples(), (EXPECTED[f"{name}_samples"], EXPECTED[f"{name}_labels"]))
        np.testing.assert_allclose(
            device.predict_proba(EXPECTED[f"{name}_rows"]), EXPECTED[f"{name}_learned"], atol=1e-6
        )
