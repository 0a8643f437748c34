"""C tables and structs whose sizes Python knows to the byte."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

C_TYPES = {"float32": "float"} | {
    f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def unsigned_for(largest: int) -> str:
    """The narrowest unsigned type that holds the number."""
    return np.min_scalar_type(int(largest)).name


def narrow(values: ArrayLike) -> np.ndarray:
    """Non-negative integers in the narrowest type that holds them."""
    array = np.asarray(values)
    return array.astype(unsigned_for(array.max(initial=0)))


def float_bits(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, np.float32).view(np.uint32)


def word_pairs(values: np.ndarray) -> np.ndarray:
    """64-bit values as 32-bit words, low word first, for rg_get_pair."""
    return np.ascontiguousarray(values).view("<u4")


def bit_flags(flags: np.ndarray) -> np.ndarray:
    """Flags along the last axis, eight to a byte, for rg_get_bit."""
    return np.packbits(flags, axis=-1, bitorder="little")


@dataclass(frozen=True, eq=False)
class Table:
    """A constant array in flash, of one or two dimensions."""

    name: str
    values: np.ndarray
    comment: str

    @property
    def rows(self) -> np.ndarray:
        """The values; C has no empty array, so none at all become one zero."""
        return self.values if self.values.size else np.zeros(1, self.values.dtype)

    @property
    def ctype(self) -> str:
        return C_TYPES[self.values.dtype.name]

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes


@dataclass(frozen=True)
class Member:
    name: str
    type: "str | Struct"
    shape: tuple[int, ...] = ()
    comment: str = ""
    volatile: bool = False

    @property
    def alignment(self) -> int:
        return self.type.alignment if isinstance(self.type, Struct) else np.dtype(self.type).itemsize

    @property
    def dtype(self) -> np.dtype:
        return self.type.dtype if isinstance(self.type, Struct) else np.dtype(self.type).newbyteorder("<")

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)


def scalars(kind: str, names: str) -> list[Member]:
    return [Member(name, kind) for name in names.split()]


@dataclass(frozen=True)
class Struct:
    """A struct or union with all its padding spelled out, so that every compiler lays it out alike."""

    name: str
    members: tuple[Member, ...]
    comment: str = ""
    union: bool = False

    @cached_property
    def alignment(self) -> int:
        return max(member.alignment for member in self.members)

    @cached_property
    def placed(self) -> tuple[tuple[int, Member], ...]:
        """Each member with its offset, padding included."""
        placed: list[tuple[int, Member]] = []
        end = 0
        for member in (*self.members, None):
            gap = -end % (member or self).alignment
            if gap and not self.union:
                placed.append((end, Member(f"padding{len(placed)}", "uint8", (gap,))))
            elif gap and member is None:
                placed.append((0, Member("padding", "uint8", (end + gap,))))
            if member is not None:
                placed.append((0 if self.union else end + gap, member))
                end = max(end, placed[-1][0] + member.nbytes)
        return tuple(placed)

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype(
            {
                "names": [member.name for _, member in self.placed],
                "formats": [(member.dtype, member.shape) for _, member in self.placed],
                "offsets": [offset for offset, _ in self.placed],
            }
        )

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize

    def with_parts(self) -> list["Struct"]:
        """The structs that it is made of, then itself: the order in which C needs them."""
        inner = [member.type for member in self.members if isinstance(member.type, Struct)]
        return list(dict.fromkeys([part for struct in inner for part in struct.with_parts()] + [self]))
