"""PyTorch to ONNX to TFLite."""

import json
import os
import sys

import numpy as np
import pytest

import regrow
from regrow import RegrowError
from support import ROOT, regrow_command, run, tool

pytest.importorskip("cv2")

from regrow.segmentation import convert_segmenter


@pytest.fixture
def onnx2tf():
    return tool(os.environ.get("REGROW_ONNX2TF", "onnx2tf"))


@pytest.fixture
def torch():
    pytest.importorskip("onnxscript")
    return pytest.importorskip("torch")


def module_of(torch, function):
    return type("Network", (torch.nn.Module,), {"forward": lambda self, image: function(self, image)})()


def test_bisenet_keeps_its_masks_through_every_stage(torch, onnx2tf, tmp_path):
    report = run(sys.executable, ROOT / "examples" / "bisenet.py", "--steps", "20", cwd=tmp_path)
    assert "bisenet.onnx agrees with PyTorch" in report
    assert "bisenet.tflite agrees with ONNX" in report
    assert "masks of 1 classes" not in report
    segmenter = regrow.SimpleSegmenter(tmp_path / "bisenet.tflite")
    assert (segmenter.output.tensor.shape, segmenter.labels[1]) == ((1, 96, 128), "disc")


def test_an_nhwc_file_converts_with_its_metadata_and_is_left_alone(onnx_file, onnx2tf, scene, tmp_path):
    source = onnx_file([("Tanh", [], {})], shape=(1, 16, 24, 3))
    before = source.read_bytes()
    (tmp_path / "labels.txt").write_text("빨강\ngreen\nblue\n", "utf-8")
    options = ["--mean", "10,20,30", "--std", "50", "--labels", "labels.txt", "--json"]
    done = regrow_command("segment", "convert", source, "-o", "m.tflite", *options, cwd=tmp_path)
    assert [stage["agreement"] for stage in json.loads(done.stdout)["stages"]] == [1], done.stderr
    segmenter = regrow.SimpleSegmenter(tmp_path / "m.tflite")
    np.testing.assert_array_equal(segmenter.segment(scene.photo).mask, scene.mask)
    assert segmenter.tensor(scene.photo)[0, 0, 0].tolist() == pytest.approx([4.2, 0, -0.2])
    assert (segmenter.labels[0], source.read_bytes()) == ("빨강", before)


def test_an_operator_that_tflite_lacks_is_named(onnx_file, onnx2tf, tmp_path):
    grid = [("Reshape", [np.int64([1, 4, 6, 3, 4, 4])], {}), ("Det", [], {})]
    with pytest.raises(RegrowError, match="do not convert to TFLite: Det"):
        convert_segmenter(onnx_file(grid), tmp_path / "m.tflite", normalise="0..1")
    assert list(tmp_path.iterdir()) == []


def test_an_operator_that_onnx_lacks_is_named(torch, tmp_path):
    network = module_of(torch, lambda _, image: torch.cummax(image, 2)[0])
    with pytest.raises(RegrowError, match=r"aten\.cummax does not convert"):
        convert_segmenter(network, tmp_path / "m.onnx", size=(24, 16), normalise="0..1")


def test_a_stage_that_disagrees_writes_nothing(torch, tmp_path):
    network = module_of(torch, lambda _, image: image + torch.rand_like(image))
    with pytest.raises(RegrowError, match="agrees with PyTorch on only"):
        convert_segmenter(network, tmp_path / "m.onnx", size=(24, 16), normalise="0..1")
    assert list(tmp_path.iterdir()) == []


def test_a_module_converts_as_it_infers_and_stays_in_training(torch, scene, tmp_path):
    network = module_of(torch, lambda self, image: {"aux": -image, "out": self.drop(image)})
    network.drop = torch.nn.Dropout(0.9)
    convert_segmenter(network, tmp_path / "m.onnx", size=(24, 16), normalise="0..1", argmax=True)
    np.testing.assert_array_equal(regrow.SimpleSegmenter(tmp_path / "m.onnx").segment(scene.photo).mask, scene.mask)
    assert network.drop.training


def test_a_saved_program_converts_and_bare_weights_do_not(torch, scene, tmp_path):
    torch.export.save(torch.export.export(torch.nn.ReLU(), (torch.zeros(1, 3, 16, 24),)), tmp_path / "m.pt2")
    convert_segmenter(tmp_path / "m.pt2", tmp_path / "m.onnx", normalise="0..1")
    np.testing.assert_array_equal(regrow.SimpleSegmenter(tmp_path / "m.onnx").segment(scene.photo).mask, scene.mask)
    torch.save(torch.nn.Conv2d(3, 3, 1).state_dict(), tmp_path / "weights.pth")
    with pytest.raises(RegrowError, match="Weights alone"):
        convert_segmenter(tmp_path / "weights.pth", tmp_path / "w.onnx", normalise="0..1")


def test_without_onnx2tf_the_message_says_how_to_get_it(rgb_model, tmp_path):
    with pytest.raises(RegrowError, match="pip install onnx2tf"):
        convert_segmenter(rgb_model, tmp_path / "m.tflite", onnx2tf=tmp_path / "absent")


def test_the_onnx_stage_does_not_replace_a_file_of_the_user_s(rgb_model, torch, onnx2tf):
    with pytest.raises(RegrowError, match="would overwrite"):
        convert_segmenter(torch.nn.ReLU(), rgb_model.with_suffix(".tflite"), size=(24, 16), normalise="0..1")
