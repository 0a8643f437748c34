"""The CPU's inner loops, for one window and one filter, in LLVM's portable vectors: Numba does not find these forms."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .pixel import NEIGHBOURS, PATCH

OVERREAD = 3  # a row of the window is loaded as 8 values, so a plane needs this many after its end
GATHERED = 32  # the length of a row for `gather`: the neighbours, and padding
_OUTPUTS = PATCH * PATCH

intrinsic: Any = extending.intrinsic  # callers do not pass the first argument


def _vector(bits: int, lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), lanes)


@dataclass(frozen=True)
class _Call:
    """One use of an intrinsic."""

    context: Any
    builder: ir.IRBuilder
    signature: Any
    values: Any

    def place(self, argument: int, row: ir.Value, column: ir.Value, kind: ir.VectorType) -> ir.Value:
        typed = self.signature.args[argument]
        array = self.context.make_array(typed)(self.context, self.builder, self.values[argument])
        pointer = cgutils.get_item_pointer(self.context, self.builder, typed, array, [row, column])
        return self.builder.bitcast(pointer, kind.as_pointer())

    def load(self, argument: int, row: ir.Value, column: ir.Value, kind: ir.VectorType) -> ir.Value:
        return self.builder.load(self.place(argument, row, column, kind), align=1)

    def pick(self, lanes: Iterable[int], first: ir.Value, second: ir.Value = None) -> ir.Value:
        order = list(lanes)
        return self.builder.shuffle_vector(first, second or first, ir.Constant(_vector(32, len(order)), order))


@intrinsic
def gather(_: Any, plane: Any, y: Any, x: Any, steps: Any, row: Any) -> Any:
    """Sets steps[row] to the 24 neighbours, less the centre, of the window at plane[y, x]."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        call, (_, y, x, _, row) = _Call(context, builder, signature, values), values
        lines = [call.load(0, builder.add(y, y.type(line)), x, _vector(16, 8)) for line in range(5)]
        four = call.pick(range(32), *(call.pick(range(16), lines[top], lines[top + 1]) for top in (0, 2)))
        lanes = [8 * (tap // 5) + tap % 5 for tap in range(25) if tap != 12] + [0] * (GATHERED - NEIGHBOURS)
        window = call.pick(lanes, four, call.pick([lane % 8 for lane in range(32)], lines[4]))
        steps = builder.sub(window, call.pick([2] * GATHERED, lines[2]))
        builder.store(steps, call.place(3, row, row.type(0), steps.type), align=2)

    return types.void(plane, types.intp, types.intp, steps, types.intp), emit


@intrinsic
def add_patch(_: Any, steps: Any, row: Any, filters: Any, slot: Any, shift: Any, detail: Any, y: Any, x: Any) -> Any:
    """Filters steps[row] with filters[slot], and adds the 4x4 result at detail[y, x]."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        call, (_, row, _, slot, shift, _, y, x) = _Call(context, builder, signature, values), values
        one, wide = ir.Constant(_vector(32, _OUTPUTS), [1] * _OUTPUTS), _vector(32, 2 * _OUTPUTS)
        bits = call.pick([0] * _OUTPUTS, builder.insert_element(one, shift, shift.type(0)))
        total = builder.lshr(builder.shl(one, bits), one)
        for tap in range(0, NEIGHBOURS, 2):  # as sums of two 16-bit products, which x86 has an instruction for
            pair = call.pick([0] * _OUTPUTS, call.load(0, row, row.type(tap), _vector(32, 1)))
            weights = call.load(2, slot, slot.type(tap * _OUTPUTS), _vector(8, 2 * _OUTPUTS))
            steps = builder.bitcast(pair, _vector(16, 2 * _OUTPUTS))
            products = builder.mul(builder.sext(steps, wide), builder.sext(weights, wide))
            even, odd = (call.pick(range(start, 2 * _OUTPUTS, 2), products) for start in (0, 1))
            total = builder.add(total, builder.add(even, odd))
        patch = builder.trunc(builder.ashr(total, bits), _vector(16, _OUTPUTS))
        for line in range(PATCH):
            target = call.place(5, builder.add(y, y.type(line)), x, _vector(16, PATCH))
            part = call.pick(range(PATCH * line, PATCH * (line + 1)), patch)
            builder.store(builder.add(builder.load(target, align=2), part), target, align=2)

    index = types.intp
    return types.void(steps, index, filters, index, types.int32, detail, index, index), emit
