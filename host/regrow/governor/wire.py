"""Frames and results between a governor and its server: NumPy's .npy format, with nothing pickled."""

import io
import math
from typing import Any

import numpy as np
from numpy.lib import format as npy

from regrow_codegen.errors import RegrowError

VERSION = 1
_FORMS: dict[bytes, Any] = {
    b"A": lambda arrays: arrays[0],
    b"S": lambda arrays: arrays[0].item(),
    b"L": list,
    b"T": tuple,
}


def encode(value: Any) -> bytes:
    """A letter for the form, then each array."""
    several = isinstance(value, list | tuple)
    arrays = list(value) if several else [value]
    plain = isinstance(value, int | float | str | np.generic)
    if not plain and not all(isinstance(array, np.ndarray) and not array.dtype.hasobject for array in arrays):
        raise RegrowError(f"Cannot offload a {type(value).__name__}. Use an array, a list of them, a number or text.")
    file = io.BytesIO()
    file.write(b"S" if plain else b"A" if not several else b"L" if isinstance(value, list) else b"T")
    for array in arrays:
        npy.write_array(file, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
    return file.getvalue()


def decode(data: bytes) -> Any:
    file, arrays = io.BytesIO(data), []
    try:
        form = _FORMS[file.read(1)]
        while file.tell() < len(data):
            npy.read_magic(file)
            shape, fortran, dtype = npy.read_array_header_1_0(file)
            # From the bytes that came, so that a header cannot ask for more memory than those.
            array = np.frombuffer(data, dtype, math.prod(shape), file.tell())
            arrays.append(array.reshape(shape, order="F" if fortran else "C").copy())
            file.seek(array.nbytes, io.SEEK_CUR)
        return form(arrays)
    except Exception as error:  # the header's parser raises many kinds
        raise RegrowError(
            "The data is not a frame or result in Regrow's form. Use the same Regrow at both ends."
        ) from error
