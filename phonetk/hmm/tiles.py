"""The innermost loop of Gaussian scoring, with frames side by side in vector registers.

A log likelihood is the product of [x, x², 1] with a Gaussian's weights. BLAS could do that, but
not for a few states at a time, and its rounding depends on the shape of the block. Here each
frame keeps to its own lane, so a score is the same bits whoever asks for it and in what company.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 32
GROUP = 4
_REGISTERS = 2
# 2^x on [0, 1), to 4e-6.
_EXP2_POLYNOMIAL = (1.3534550e-2, 5.2011464e-2, 2.4144275e-1, 6.9300383e-1, 1.0000026)
# log(x) = 2 atanh(r), where r = (x - 1) / (x + 1). These multiply the powers of r².
_ATANH_SERIES = (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0)


class _Vectors:
    """Emits arithmetic on the host's float32 vectors. LLVM does not find these loops by itself."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder
        self.lanes = 16 if binding.get_host_cpu_features().get("avx512f") else 8
        self.floats = ir.VectorType(ir.FloatType(), self.lanes)
        self.integers = ir.VectorType(ir.IntType(32), self.lanes)

    def constant(self, value: float) -> Any:
        return ir.Constant(self.floats, [float(np.float32(value))] * self.lanes)

    def integer(self, value: int) -> Any:
        return ir.Constant(self.integers, [value] * self.lanes)

    def variable(self, value: float) -> Any:
        slot = cgutils.alloca_once(self.builder, self.floats)
        self.builder.store(self.constant(value), slot)
        return slot

    def _address(self, array: Any, row: Any, stride: int, offset: int) -> Any:
        return self.builder.gep(
            array.data, [self.builder.add(self.builder.mul(row, row.type(stride)), row.type(offset))]
        )

    def load(self, *place: Any) -> Any:
        return self.builder.load(self.builder.bitcast(self._address(*place), self.floats.as_pointer()), align=4)

    def store(self, value: Any, *place: Any) -> None:
        self.builder.store(value, self.builder.bitcast(self._address(*place), self.floats.as_pointer()), align=4)

    def broadcast(self, *place: Any) -> Any:
        single = self.builder.insert_element(
            self.constant(0), self.builder.load(self._address(*place)), ir.IntType(32)(0)
        )
        return self.builder.shuffle_vector(single, single, ir.Constant(self.integers, None))

    def call(self, name: str, *values: Any) -> Any:
        kind = ir.FunctionType(self.floats, [self.floats] * len(values))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{self.lanes}f32")
        return self.builder.call(function, values)

    def larger(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", first, second), first, second)

    def polynomial(self, coefficients: tuple[float, ...], x: Any) -> Any:
        value = self.constant(coefficients[0])
        for coefficient in coefficients[1:]:
            value = self.call("fmuladd", value, x, self.constant(coefficient))
        return value

    def transposed(self, rows: list[Any]) -> list[Any]:
        """Of as many vectors as there are lanes. Each round interleaves the first half of them with the second."""
        half = self.lanes // 2
        orders = [
            ir.Constant(self.integers, [lane + side for lane in range(first, first + half) for side in (0, self.lanes)])
            for first in (0, half)
        ]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [self.builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        return rows

    def exp(self, x: Any) -> Any:
        """For x <= 0. NaN stays NaN."""
        power = self.larger(self.constant(-100), self.builder.fmul(x, self.constant(np.log2(np.e))))
        whole = self.call("floor", power)
        part = self.builder.fsub(power, whole)
        value = self.polynomial(_EXP2_POLYNOMIAL, part)
        # Adding 2^23 leaves the biased exponent in the low bits, ready to shift into place.
        biased = self.builder.bitcast(self.builder.fadd(whole, self.constant(2**23 + 127)), self.integers)
        exponent = self.builder.shl(biased, self.integer(23))
        return self.builder.fmul(value, self.builder.bitcast(exponent, self.floats))

    def log(self, x: Any) -> Any:
        """For x >= 1, to 1e-6. NaN stays NaN."""
        builder, bits = self.builder, self.builder.bitcast(x, self.integers)
        exponent = builder.sub(builder.lshr(bits, self.integer(23)), self.integer(127))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, self.integer(23))), self.floats)
        ratio = builder.fdiv(builder.fsub(mantissa, self.constant(1)), builder.fadd(mantissa, self.constant(1)))
        series = builder.fmul(ratio, self.polynomial(_ATANH_SERIES, builder.fmul(ratio, ratio)))
        value = self.call("fmuladd", builder.sitofp(exponent, self.floats), self.constant(np.log(2)), series)
        return self.call("fmuladd", x, self.constant(0), value)


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    pairs = zip(signature.args, arguments, strict=True)
    return [context.make_array(kind)(context, builder, value) for kind, value in pairs]


@intrinsic
def _copy_square_blocks(_: Any, tile: Any, features: Any, rows: Any) -> Any:
    """tile[d, lane] = features[rows[lane], d], for the dimensions that fill whole vectors. Returns how many that is."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(builder)
        out, frames, chosen = _arrays(context, builder, signature, arguments)
        width, count = builder.extract_value(frames.shape, 1), builder.extract_value(chosen.shape, 0)
        index = width.type
        blocks = builder.udiv(width, index(v.lanes))
        starts = []
        for lane in map(index, range(TILE)):  # spare lanes repeat the first row
            place = builder.select(builder.icmp_unsigned("<", lane, count), lane, index(0))
            starts.append(builder.mul(builder.zext(builder.load(builder.gep(chosen.data, [place])), index), width))
        with cgutils.for_range(builder, blocks) as block:
            first = builder.mul(block.index, index(v.lanes))
            for base in range(0, TILE, v.lanes):
                square = [v.load(frames, builder.add(start, first), 1, 0) for start in starts[base : base + v.lanes]]
                for d, values in enumerate(v.transposed(square)):
                    v.store(values, out, first, TILE, d * TILE + base)
        return builder.mul(blocks, index(v.lanes))

    return types.intp(tile, features, rows), generate


@intrinsic
def mix_tile(_: Any, tile: Any, groups: Any, shares: Any, summary: Any) -> Any:
    """Scores a tile (terms, TILE) with one state's Gaussians (groups, terms, GROUP).

    Fills `shares` (Gaussians, TILE) with each likelihood over the best one, and `summary` (2, TILE)
    with the mixture's log likelihood and the sum of the shares. All arrays are contiguous float32.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(builder)
        frames, gaussians, out, sums = _arrays(context, builder, signature, arguments)
        terms, group_count = builder.extract_value(frames.shape, 0), builder.extract_value(gaussians.shape, 0)
        for base in range(0, TILE, v.lanes * _REGISTERS):
            columns = range(base, base + v.lanes * _REGISTERS, v.lanes)
            cells = [(member, column) for member in range(GROUP) for column in columns]
            best = {column: v.variable(-1e30) for column in columns}
            with cgutils.for_range(builder, group_count) as group:
                products = {cell: v.variable(0) for cell in cells}
                with cgutils.for_range(builder, terms) as term:
                    row = builder.add(builder.mul(group.index, terms), term.index)
                    for (member, column), product in products.items():
                        factors = (
                            v.broadcast(gaussians, row, GROUP, member),
                            v.load(frames, term.index, TILE, column),
                        )
                        builder.store(v.call("fmuladd", *factors, builder.load(product)), product)
                for (member, column), product in products.items():
                    v.store(builder.load(product), out, group.index, GROUP * TILE, member * TILE + column)
                    builder.store(v.larger(builder.load(product), builder.load(best[column])), best[column])
            totals = {column: v.variable(0) for column in columns}
            with cgutils.for_range(builder, group_count) as group:
                for member, column in cells:
                    place = out, group.index, GROUP * TILE, member * TILE + column
                    share = v.exp(builder.fsub(v.load(*place), builder.load(best[column])))
                    v.store(share, *place)
                    builder.store(builder.fadd(builder.load(totals[column]), share), totals[column])
            for column in columns:
                total = builder.load(totals[column])
                v.store(builder.fadd(builder.load(best[column]), v.log(total)), sums, terms.type(0), TILE, column)
                v.store(total, sums, terms.type(1), TILE, column)
        return context.get_dummy_value()

    return types.void(tile, groups, shares, summary), generate


@njit(cache=True)
def aligned_zeros(size: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector load straddles two."""
    raw = np.zeros(size + 16, np.float32)
    skip = -(np.int64(raw.ctypes.data) // 4) % 16
    return raw[skip : skip + size]


@njit(cache=True)
def empty_tiles(count: int, width: int) -> np.ndarray:
    """For frames of so many dimensions. Shape (count, 2 * width + 1, TILE)."""
    tiles = aligned_zeros(count * (2 * width + 1) * TILE).reshape((count, 2 * width + 1, TILE))
    tiles[:, -1] = 1
    return tiles


@njit(cache=True)
def fill_tile(tile: np.ndarray, features: np.ndarray, rows: np.ndarray) -> None:
    """Puts 1 to TILE uint32 `rows` of contiguous float32 features in a tile's first lanes, as [x, x², 1]."""
    width, cells = features.shape[1], tile.ravel()
    for d in range(np.uint64(_copy_square_blocks(tile, features, rows)), np.uint64(width)):
        for lane in range(len(rows)):
            tile[d, lane] = features[rows[lane], d]
    values, squares = cells[: width * TILE], cells[width * TILE :]
    for cell in range(width * TILE):
        squares[cell] = values[cell] * values[cell]


@njit(cache=True)
def workspace(first_group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`shares` and `summary` for mix_tile, large enough for any state."""
    most = 0
    for state in range(len(first_group) - 1):
        most = max(most, first_group[state + 1] - first_group[state])
    return aligned_zeros(most * GROUP * TILE).reshape((most * GROUP, TILE)), aligned_zeros(2 * TILE).reshape((2, TILE))
