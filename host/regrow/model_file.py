"""The .regrow file: a zip of JSON, raw arrays and the source model. docs/formats.md describes it."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.serialise import decode, encode

from .files import MAX_FILE_BYTES, read_file
from .record import Record

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Pulled:
    """What a device held when the model was pulled from it."""

    signature: int  # of the model that it was flashed with
    bank: np.ndarray  # its learned trees, byte for byte; empty if it had none
    spares: tuple[int | str, ...]  # the spare labels that it had claimed, in order
    rows: np.ndarray  # its samples, oldest first
    targets: np.ndarray  # their values, or their classes among the factory's labels and the spares
    labels: tuple[bool | int | float | str, ...]  # those labels
    flashed: Graph | None = None  # the model that the device left the factory with


@dataclass(frozen=True)
class Contents:
    graph: Graph
    pulled: Pulled | None = None
    record: Record | None = None


def pack(contents: Contents, source: bytes) -> bytes:
    arrays: list[np.ndarray] = []
    encoded = encode(contents, arrays)
    kinds = [{"dtype": array.dtype.str, "shape": array.shape} for array in arrays]
    members = {"model.json": json.dumps({"format": FORMAT, "arrays": kinds, "contents": encoded}).encode()}
    members |= {f"arrays/{index}": array.tobytes() for index, array in enumerate(arrays)}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {**members, "source.skops": source}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def unpack(path: str | os.PathLike[str]) -> tuple[Contents, bytes]:
    data = read_file(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_FILE_BYTES:
                raise ValueError("it unpacks to more than any model does")
            document = json.loads(archive.read("model.json"))
            if document["format"] > FORMAT:
                raise RegrowError(f"{path} has format {document['format']}, from a later Regrow. Upgrade Regrow.")
            arrays = [
                np.frombuffer(archive.read(f"arrays/{index}"), kind["dtype"]).reshape(kind["shape"])
                for index, kind in enumerate(document["arrays"])
            ]
            return decode(Contents, document["contents"], arrays), archive.read("source.skops")
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(path, error) from error


def damaged(path: str | os.PathLike[str], cause: Exception) -> RegrowError:
    return RegrowError(
        f"{path} is damaged, or is not a Regrow model ({cause}). Restore it, or train or convert it again."
    )
