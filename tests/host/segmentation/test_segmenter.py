"""SimpleSegmenter works out any model's layout, and refuses what it would have to guess."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import regrow
from regrow import RegrowError

Image = pytest.importorskip("PIL.Image")
NHWC = (1, 16, 24, 3)
ARGMAX = ("ArgMax", [], {"axis": 1, "keepdims": 0})
TO_NHWC = ("Transpose", [], {"perm": [0, 2, 3, 1]})
GREEN = ("Gather", [np.int64([1])], {"axis": 1})
GREEN_LOGIT = [GREEN, ("Sub", [np.float32(0.5)], {}), ("Mul", [np.float32(20)], {})]


def cast(to):
    return "Cast", [], {"to": {"float32": 1, "uint8": 2, "int32": 6, "float16": 10}[to]}


def mask_of(path, photo, **options):
    return regrow.SimpleSegmenter(path, **options).segment(photo).mask


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"shape": NHWC},
        {"shape": NHWC[1:]},
        {"shape": ("n", 3, 16, 24)},
        {"dtype": np.float16},
        {"steps": [TO_NHWC]},
        {"steps": [("Transpose", [], {"perm": [0, 3, 1, 2]})], "shape": NHWC},
        {"steps": [TO_NHWC, ("Reshape", [np.int64([1, -1, 3])], {})]},
        {"steps": [("AveragePool", [], {"kernel_shape": [2, 2], "strides": [2, 2]})]},
        {"steps": [ARGMAX]},
        {"steps": [("ArgMax", [], {"axis": 1})]},
        {"steps": [ARGMAX, ("Squeeze", [], {})]},
        *({"steps": [ARGMAX, cast(to)]} for to in ("float32", "int32", "uint8")),
        {"steps": [("Neg", [], {}), ("Neg", [], {})], "also": ["t1"]},
    ],
    ids=str,
)
def test_every_onnx_layout_gives_the_same_mask(onnx_file, scene, model):
    np.testing.assert_array_equal(mask_of(onnx_file(**model), scene.photo, normalise="0..1"), scene.mask)


@pytest.mark.parametrize("argmax", [None, "INT32", "INT64"])
@pytest.mark.parametrize(
    ("dtype", "quantisation", "options"),
    [
        ("FLOAT32", None, {"normalise": "-1..1"}),
        ("UINT8", [1 / 128, 128], {}),
        ("INT8", [1 / 255, -128], {}),
        ("INT8", [0.0187, -14], {"normalise": "imagenet"}),
    ],
)
def test_every_tflite_layout_gives_the_same_mask(tflite_file, scene, dtype, quantisation, options, argmax):
    segmenter = regrow.SimpleSegmenter(tflite_file(dtype, quantisation, argmax), **options)
    np.testing.assert_array_equal(segmenter.segment(scene.photo).mask, scene.mask)
    assert segmenter.classes == 3


@pytest.mark.parametrize(
    ("steps", "options", "green"),
    [
        ([GREEN], {}, 1),
        ([GREEN], {"threshold": 0.9}, 0),
        (GREEN_LOGIT, {"kind": "logit"}, 1),
        ([GREEN, ("Greater", [np.float32(0.5)], {})], {}, 1),
    ],
)
def test_one_probability_is_foreground_and_background(onnx_file, scene, steps, options, green):
    segmenter = regrow.SimpleSegmenter(onnx_file(steps), normalise="0..1", labels=["grass"], **options)
    np.testing.assert_array_equal(segmenter.segment(scene.photo).mask, (scene.mask == 1) * green)
    assert segmenter.labels == ["background", "grass"]


def test_the_input_is_resized_bilinearly_then_normalised_and_quantised(onnx_file, tflite_file):
    photo = np.random.default_rng(0).integers(256, size=(32, 48, 3), dtype=np.uint8)
    halved = photo.reshape(16, 2, 24, 2, 3).mean(axis=(1, 3))
    expected = (halved / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    planes = regrow.SimpleSegmenter(onnx_file(), normalise="imagenet").tensor(photo)
    np.testing.assert_allclose(planes[0].transpose(1, 2, 0), expected, atol=0.01)
    steps = regrow.SimpleSegmenter(tflite_file("INT8", [0.0187, -14]), normalise="imagenet").tensor(photo)
    np.testing.assert_allclose((steps[0] + 14.0) * 0.0187, expected, atol=0.02)


def test_onnx_s_standard_metadata_gives_the_range_and_the_channel_order(onnx_file, scene):
    path = onnx_file(properties={"Image.NominalPixelRange": "Normalized_1_1", "Image.BitmapPixelFormat": "Bgr8"})
    segmenter = regrow.SimpleSegmenter(path)
    np.testing.assert_array_equal(segmenter.segment(scene.photo).mask, 2 - scene.mask)
    assert segmenter.tensor(scene.photo).min() == pytest.approx(20 / 127.5 - 1)


@pytest.mark.parametrize("name", ["version1.onnx", "version1.tflite"])
def test_files_from_earlier_conversions_open(scene, name):
    segmenter = regrow.SimpleSegmenter(Path(__file__).with_name(name))
    np.testing.assert_array_equal(segmenter.segment(scene.photo).mask, scene.mask)
    assert segmenter.labels == ["red", "green", "blue"]
    assert segmenter.metadata.normalisation.mean == pytest.approx((123.675, 116.28, 103.53))


def test_an_open_size_is_the_user_s_to_choose(onnx_file, scene):
    result = regrow.SimpleSegmenter(onnx_file(shape=(1, 3, "h", "w")), normalise="0..1", size=(48, 32)).segment(
        scene.photo
    )
    assert result.cells.shape == (32, 48)
    np.testing.assert_array_equal(result.mask, scene.mask)


def test_an_unknown_normalisation_is_asked_for(onnx_file, tflite_file):
    for path in (onnx_file(), tflite_file(), tflite_file("INT8", [0.0187, -14])):
        with pytest.raises(RegrowError, match=r"does not say how to normalise.*--normalise"):
            regrow.SimpleSegmenter(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}, "Multiply by 255"),
        ({"mean": 127}, "both mean and std"),
        ({"mean": (1, 2), "std": 3}, "one or three"),
        ({"labels": ["a", "b"]}, "3 classes, but there are 2 labels"),
        ({"size": (10, 10)}, "fixes its input at 24x16"),
        ({"palette": "pastel"}, "choose one of"),
        ({"threads": 0}, "threads"),
    ],
)
def test_wrong_options_are_refused(rgb_model, options, message):
    with pytest.raises(RegrowError, match=message):
        regrow.SimpleSegmenter(rgb_model, **options)


@pytest.mark.parametrize(
    "model",
    [
        {"steps": [("GlobalAveragePool", [], {})]},
        {"steps": [("GlobalAveragePool", [], {}), ("Flatten", [], {})]},
        {"steps": [("Reshape", [np.int64([1, 6, -1])], {})]},
        {"steps": [("Resize", [None, np.float32([1, 1, 2, 2])], {})]},
        {"steps": [GREEN, ("Mul", [np.float32(31.7)], {})]},
        {"steps": [("Flatten", [], {})], "also": ["t0"]},
        {"shape": (1, 640)},
    ],
    ids=["pooled", "classifier", "detector", "upscaler", "depth", "several", "table"],
)
def test_other_kinds_of_model_are_refused(onnx_file, model):
    with pytest.raises(RegrowError, match="is not a segmenter"):
        regrow.SimpleSegmenter(onnx_file(**model), normalise="0..1")


def test_the_mask_can_be_named_among_several_outputs(onnx_file, scene):
    path = onnx_file([("Flatten", [], {})], also=["t0"])
    np.testing.assert_array_equal(mask_of(path, scene.photo, normalise="0..1", output="t0"), scene.mask)


def test_a_model_that_gives_nan_is_refused(onnx_file):
    with pytest.raises(RegrowError, match="NaN"):
        regrow.SimpleSegmenter(onnx_file([("Mul", [np.float32("nan")], {})]), normalise="0..1")


def test_damaged_models_are_refused_and_a_missing_operator_is_named(tflite_file, rgb_model, tmp_path):
    for whole in (tflite_file().read_bytes(), rgb_model.read_bytes()):
        for length in (0, 7, 40, len(whole) // 2):
            (tmp_path / "cut").write_bytes(whole[:length])
            with pytest.raises(RegrowError, match=r"\.tflite or \.onnx file"):
                regrow.SimpleSegmenter(tmp_path / "cut", normalise="0..1")
    with pytest.raises(RegrowError, match="edgetpu-custom-op"):
        regrow.SimpleSegmenter(tflite_file(custom="edgetpu-custom-op"), normalise="0..1")


@pytest.mark.parametrize(
    "text",
    [
        b"red\ngreen\nblue",
        b"\xef\xbb\xbfred \r\ngreen\r\nblue\r\n\r\n",
        "red\ngreen\nblue\n".encode("utf-16"),
        b"2  blue\n0 red\n1\tgreen\n",
        b"background\nred\ngreen\nblue\n",
    ],
)
def test_label_files_as_people_save_them(tflite_file, tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text)
    segmenter = regrow.SimpleSegmenter(tflite_file("UINT8", [1.0, 0], "INT64"), labels=tmp_path / "labels.txt")
    assert segmenter.labels == ["red", "green", "blue"]


def test_photos_of_every_kind_come_out_upright(rgb_model, scene):
    segmenter, image, turned, exif = (
        regrow.SimpleSegmenter(rgb_model),
        Image.fromarray(scene.photo),
        io.BytesIO(),
        Image.Exif(),
    )
    exif[0x0112] = 6  # as a phone held upright saves it
    image.rotate(90, expand=True).save(turned, "JPEG", exif=exif, quality=95, subsampling=0)
    bgr, rgba = scene.photo[..., ::-1].copy(), np.asarray(image.convert("RGBA"))
    for photo in (
        turned.getvalue(),
        Image.open(turned),
        image.quantize(),
        rgba,
        bgr[..., ::-1],
        scene.photo * np.uint16(257),
    ):
        np.testing.assert_array_equal(segmenter.segment(photo).mask, scene.mask)
    grey = scene.photo[..., 0]
    np.testing.assert_array_equal(segmenter.tensor(grey), segmenter.tensor(np.dstack([grey] * 3)))


def test_a_grey_model_gets_the_luma(onnx_file, scene):
    mask = mask_of(onnx_file(shape=(1, 1, 16, 24)), scene.photo, normalise="0..1")
    np.testing.assert_array_equal(mask, scene.mask == 1)


@pytest.mark.parametrize(
    "photo", [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), np.zeros((0, 8), np.uint8), None]
)
def test_what_is_no_photo_is_refused(rgb_model, photo):
    with pytest.raises(RegrowError, match="photo is"):
        regrow.SimpleSegmenter(rgb_model).segment(photo)


def test_results_outlive_later_frames_and_threads_may_share_a_segmenter(tflite_file, scene):
    segmenter = regrow.SimpleSegmenter(tflite_file("UINT8", [1.0, 0], "INT32"))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(segmenter.segment, [np.roll(scene.photo, turn, axis=2) for turn in range(60)]))
    for turn, result in enumerate(results):
        np.testing.assert_array_equal(result.mask, (scene.mask + turn) % 3)
