"""Vector instructions for kernels, which numba's own loops would not keep in registers.

A `Strip` is `COLUMNS` neighbouring float32 of a matrix's row: two of the CPU's registers.
A word is 32 bits of a factor: one float32, or two bfloat16 that one instruction multiplies.
Nothing here checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from intercept.agents.precision import INSTRUCTIONS

LANES = 16 if INSTRUCTIONS == "AVX-512" else 8
ROWS, COLUMNS = LANES // 2, 2 * LANES  # a tile's sums fill half of the registers

_FLOAT, _INT16, _INT32 = ir.FloatType(), ir.IntType(16), ir.IntType(32)
_STRIP = ir.VectorType(_FLOAT, COLUMNS)
_BITS = ir.VectorType(_INT32, COLUMNS)


class _StripType(types.Type):
    pass


Strip = _StripType("Strip")
register_model(_StripType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _STRIP))


class _Matrix:
    """A two-dimensional array, as the code that is being written sees it."""

    def __init__(self, context: Any, code: Any, kind: Any, value: Any) -> None:
        self.context, self.code, self.kind = context, code, kind
        self.array = context.make_array(kind)(context, code, value)
        self.is_bfloat16, self.holds_pairs = kind.dtype == types.uint16, kind.dtype == types.uint32

    def address(self, row: Any, column: Any, item: Any) -> Any:
        indices = [cgutils.intp_t(at) if isinstance(at, int) else at for at in (row, column)]
        address = cgutils.get_item_pointer(self.context, self.code, self.kind, self.array, indices)
        return self.code.bitcast(address, item.as_pointer())

    def read(self, row: Any, column: Any, item: Any, count: int) -> Any:
        return self.code.load(self.address(row, column, ir.VectorType(item, count)), align=1)

    def write(self, row: Any, column: Any, vector: Any) -> None:
        self.code.store(vector, self.address(row, column, vector.type), align=1)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turns a function that writes LLVM code into one that kernels call, without its `code`."""

    def decorate(write: Callable[..., Any]) -> Any:
        def lower(context: Any, code: Any, signature: Any, packed: Any) -> Any:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(code, packed[0]), strict=True)
            arguments = (
                _Matrix(context, code, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in pairs
            )
            return write(code, *arguments) or context.get_dummy_value()

        return intrinsic(lambda _, *kinds: (result(types.StarArgTuple.from_types(kinds)), lower))

    return decorate


def _call(code: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return code.call(cgutils.get_or_insert_function(code.module, kind, name), arguments)


def _pick(code: Any, lanes: Any, first: Any, second: Any = None) -> Any:
    """The given lanes of two vectors that lie end to end."""
    return code.shuffle_vector(first, second or first, ir.VectorType(_INT32, len(lanes))([*lanes]))


def _halves(code: Any, strip: Any) -> list[Any]:
    return [_pick(code, range(start, start + LANES), strip) for start in (0, LANES)]


def _to_bfloat16(code: Any, strip: Any) -> Any:
    low, high = _halves(code, strip)
    name = "llvm.x86.avx512bf16.cvtne2ps2bf16.512"
    return _call(code, name, ir.VectorType(_INT16, COLUMNS), high, low)


def _read_bfloat16(code: Any, matrix: _Matrix, row: Any, column: Any) -> Any:
    if matrix.is_bfloat16:
        return matrix.read(row, column, _INT16, COLUMNS)
    return _to_bfloat16(code, matrix.read(row, column, _FLOAT, COLUMNS))


@_operation(Strip)
def load(code: Any, matrix: _Matrix, row: Any, column: Any) -> Any:
    if not matrix.is_bfloat16:
        return matrix.read(row, column, _FLOAT, COLUMNS)
    bits = code.zext(matrix.read(row, column, _INT16, COLUMNS), _BITS)
    return code.bitcast(code.shl(bits, _BITS([16] * COLUMNS)), _STRIP)


@_operation(types.void)
def store(code: Any, matrix: _Matrix, row: Any, column: Any, strip: Any) -> None:
    matrix.write(row, column, _to_bfloat16(code, strip) if matrix.is_bfloat16 else strip)


@_operation(Strip)
def add(code: Any, first: Any, second: Any) -> Any:
    return code.fadd(first, second)


@_operation(Strip)
def gated(code: Any, strip: Any, gate: Any) -> Any:
    """Zero wherever the gate is zero or less."""
    return code.select(code.fcmp_ordered("<=", gate, _STRIP(None)), _STRIP(None), strip)


@_operation(types.void)
def pack_row(code: Any, panel: _Matrix, depth: Any, matrix: _Matrix, column: Any) -> None:
    """Fills a panel's row with words from one of the matrix's rows, or with pairs from two."""
    if not panel.holds_pairs:
        return panel.write(depth, 0, matrix.read(depth, column, _FLOAT, COLUMNS))
    even = code.add(depth, depth)
    rows = (_read_bfloat16(code, matrix, at, column) for at in (even, code.add(even, even.type(1))))
    in_turn = [lane + half for lane in range(COLUMNS) for half in (0, COLUMNS)]
    return panel.write(depth, 0, _pick(code, in_turn, *rows))


@_operation(types.void)
def pack_square(code: Any, panel: _Matrix, depth: Any, column: Any, matrix: _Matrix) -> None:
    """Transposes `LANES` words from each of the matrix's first `LANES` rows into the panel."""
    if panel.holds_pairs:
        pairs = (_read_bfloat16(code, matrix, row, code.add(depth, depth)) for row in range(LANES))
        rows = [code.bitcast(row, ir.VectorType(_FLOAT, LANES)) for row in pairs]
    else:
        rows = [matrix.read(row, depth, _FLOAT, LANES) for row in range(LANES)]
    in_turn = [lane + half for lane in range(LANES) for half in (0, LANES)]
    for _ in range(LANES.bit_length() - 1):  # log₂ perfect shuffles make a transposition
        rows = [
            _pick(code, lanes, rows[row], rows[row + LANES // 2])
            for row in range(LANES // 2)
            for lanes in (in_turn[:LANES], in_turn[LANES:])
        ]
    for offset, row in enumerate(rows):
        panel.write(code.add(depth, depth.type(offset)), column, row)


def _multiply_add(code: Any, pairs: bool, total: Any, left: Any, right: Any) -> Any:
    if not pairs:
        return _call(code, f"llvm.fmuladd.v{LANES}f32", total.type, left, right, total)
    words = (code.bitcast(factor, ir.VectorType(_INT32, LANES)) for factor in (right, left))
    return _call(code, "llvm.x86.avx512bf16.dpbf16ps.512", total.type, total, *words)


@_operation(types.UniTuple(Strip, ROWS))
def tile(code: Any, left: _Matrix, panel: _Matrix) -> Any:
    """The first `ROWS` rows of left @ panel, both in words. The sums never leave the registers."""
    register = ir.VectorType(_FLOAT, LANES)
    sums = [[cgutils.alloca_once_value(code, register(None)) for _ in "lh"] for _ in range(ROWS)]
    with cgutils.for_range(code, code.extract_value(panel.array.shape, 0)) as depth:
        right = [panel.read(depth.index, start, _FLOAT, LANES) for start in (0, LANES)]
        for row, halves in enumerate(sums):
            word = _pick(code, [0] * LANES, left.read(row, depth.index, _FLOAT, 1))
            for total, factor in zip(halves, right, strict=True):
                grown = _multiply_add(code, panel.holds_pairs, code.load(total), word, factor)
                code.store(grown, total)
    strips = [_pick(code, range(COLUMNS), *map(code.load, halves)) for halves in sums]
    return cgutils.pack_array(code, strips)
