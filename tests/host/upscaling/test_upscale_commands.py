"""The upscaling commands, as a user runs them."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms

from regrow import Upscaler
from regrow.cli import main
from regrow.pictures import Picture, read_picture, write_picture
from regrow.upscaling.cpu import CpuStages
from support import notes, regrow_command

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["regrow", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        said = capsys.readouterr()
        assert stop.value.code == status, said.err
        return said

    monkeypatch.chdir(tmp_path)
    return run


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_photo_comes_out_upright_with_its_profile(photos, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photos[0].save(tmp_path / "my photo.JPG", exif=exif, icc_profile=PROFILE)
    done = regrow_command("upscale", "my photo.JPG", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "my photo_x2.png: 512 x 768\n")
    result = Image.open(tmp_path / "my photo_x2.png")
    assert (result.info["icc_profile"], dict(result.getexif())) == (PROFILE, {})
    np.testing.assert_array_equal(result, Upscaler().upscale(np.rot90(Image.open(tmp_path / "my photo.JPG"), -1)))


def test_16_bits_and_alpha_go_through_at_x4(run, photo):
    pixels = np.dstack([photo, photo[..., 0]])[:31, :17] * np.uint16(251)
    write_picture("deep.png", Picture(pixels, PROFILE))
    run("upscale deep.png --scale 4 --preset best -o out/big.png")
    np.testing.assert_array_equal(read_picture("out/big.png").pixels, Upscaler("best").upscale(pixels, 4), strict=True)


def test_a_folder_is_done_past_a_bad_file_and_names_do_not_collide(run, folder, photos, tmp_path):
    photos[1].save(folder / "0.jpg")
    (folder / "cut.png").write_bytes((folder / "0.png").read_bytes()[:5000])
    photos[0].save(folder / "moving.gif", append_images=photos[1:], save_all=True)
    (folder / "more").mkdir()
    Image.new("L", (1, 1), 77).save(folder / "more" / "dot.bmp")
    result = json.loads(run("upscale photos -r --json", 2).out)
    assert ["truncated" in result["refused"][0]["reason"], "2 frames" in result["refused"][1]["reason"]] == [True, True]
    assert sorted(files(tmp_path / "photos_x2")) == ["0.jpg_x2.png", "0.png_x2.png", "1_x2.png", "more/dot_x2.png"]
    assert np.asarray(Image.open("photos_x2/more/dot_x2.png")).tolist() == [[77, 77], [77, 77]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("upscale photos/0.png -o photos/0.png", "never overwritten"),
        ("upscale photos/0.png -o new/../photos/0.png", "never overwritten"),
        ("upscale photos/0.png -o linked/0.png", "never overwritten"),
        ("upscale linked -o photos", "never overwritten"),
        ("upscale-train photos -o photos/1.png", "never overwritten"),
        ("upscale-eval photos -o photos/1.png", "never overwritten"),
        ("upscale photos -o one.png", "need a folder"),
        ("upscale photos linked -o out", "would both become"),
        ("upscale photos/0.png -o out.gif", "end the name"),
        ("upscale absent.png", "No such file"),
        ("upscale photos --scale 3", "2 or 4"),
        ("upscale photos --bank photos/0.png", "not a filter bank"),
        ("upscale-train photos -o own.bank --downscale cubic", "no downscale"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(line, cause, run, folder, tmp_path):
    shutil.copy(folder / "0.png", folder / "0_x2.png")
    os.symlink(folder, tmp_path / "linked")
    before, said = files(tmp_path), run(line, 2)
    assert (said.out, len(notes(said.err)), cause in said.err) == ("", 1, True)
    assert files(tmp_path) == before


@pytest.mark.parametrize("during", [(CpuStages, "store"), (os, "fsync")])
def test_ctrl_c_leaves_nothing_behind(during, run, folder, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr(*during, interrupt)
    run("upscale photos/0.png", 130)
    assert sorted(tmp_path.rglob("*")) == before


def test_train_then_evaluate_then_upscale(run, folder):
    run("upscale-train photos -o own.bank --downscale bilinear --no-jpeg --megapixels 1")
    own, shipped = (
        json.loads(run(f"upscale-eval photos --downscale bilinear -o sheet.png --json {bank}").out)["means"]["elbp"]
        for bank in ("--bank own.bank", "")
    )
    assert (own["psnr"] > shipped["psnr"], own["ssim"] > shipped["ssim"]) == (True, True)
    assert Image.open("sheet.png").size == (1298, 348)
    assert "768 x 512" in run("upscale photos/0.png --bank own.bank").out


@pytest.mark.parametrize("line", ["upscale a.png", "upscale-train a.png -o a.bank", "upscale-eval a.png"])
def test_a_missing_extra_says_what_to_install(line, tmp_path):
    code = "import sys; sys.modules['cv2'] = None; from regrow.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *line.split()], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "pip install '.[upscale]'" in done.stderr) == (2, True)
