"""Pictures for the upscaling tests: the two photos that scikit-learn ships."""

import importlib.util

import numpy as np
import pytest
from sklearn.datasets import load_sample_image

_ABSENT = [name for name in ("numba", "cv2", "PIL") if not importlib.util.find_spec(name)]


class _Skipped(pytest.Module):
    def collect(self):
        pytest.skip(f"needs {', '.join(_ABSENT)}")


def pytest_pycollect_makemodule(module_path, parent):
    return _Skipped.from_parent(parent, path=module_path) if _ABSENT else None


@pytest.fixture(scope="session")
def photos():
    """Cut to three fifths, which leaves nothing of their JPEG grids."""
    from PIL import Image

    return [
        Image.fromarray(load_sample_image(name)).resize((384, 256), Image.LANCZOS)
        for name in ("china.jpg", "flower.jpg")
    ]


@pytest.fixture(scope="session")
def photo(photos):
    return np.asarray(photos[0])


@pytest.fixture
def folder(photos, tmp_path):
    (tmp_path / "photos").mkdir()
    for number, picture in enumerate(photos):
        picture.save(tmp_path / "photos" / f"{number}.png", compress_level=1)
    return tmp_path / "photos"
