"""A 16-byte load through the GPU's read-only cache, which took over from the paper's texture memory."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numpy import uint32


def read_only(words: Any, row: uint32, at: int) -> tuple[int, ...]:
    """Four int32 from words[row, at] on, where `at` and the length of a row are multiples of 4."""
    return tuple(words[row, at : at + 4])


if not config.ENABLE_CUDASIM:  # type: ignore[attr-defined]
    from numba.cuda import cgutils  # type: ignore[attr-defined]
    from numba.cuda.extending import intrinsic, overload  # type: ignore[attr-defined]

    @intrinsic
    def _load(_: Any, words: Any, row: Any, at: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            array = context.make_array(signature.args[0])(context, builder, values[0])
            pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, values[1:])
            kind = ir.FunctionType(ir.LiteralStructType([ir.IntType(32)] * 4), [ir.IntType(64)])
            text = "{ .reg .u64 at; cvta.to.global.u64 at, $4; ld.global.nc.v4.s32 {$0, $1, $2, $3}, [at]; }"
            loaded = builder.asm(kind, text, "=r,=r,=r,=r,l", [builder.ptrtoint(pointer, ir.IntType(64))], False)
            return cgutils.pack_array(builder, [builder.extract_value(loaded, word) for word in range(4)])

        return types.UniTuple(types.int32, 4)(words, types.intp, types.intp), emit

    @overload(read_only, target="cuda")
    def _read_only(words, row, at):  # type: ignore[no-untyped-def]
        return lambda words, row, at: _load(words, row, at)  # type: ignore[call-arg]
