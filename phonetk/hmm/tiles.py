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


class _Vectors:
    """Emits arithmetic on the host's float32 vectors. LLVM does not find these loops by itself."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder
        self.lanes = 16 if binding.get_host_cpu_features().get("avx512f") else 8
        self.floats = ir.VectorType(ir.FloatType(), self.lanes)
        self.integers = ir.VectorType(ir.IntType(32), self.lanes)

    def constant(self, value: float) -> Any:
        return ir.Constant(self.floats, [float(np.float32(value))] * self.lanes)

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

    def exp(self, x: Any) -> Any:
        """For x <= 0. NaN stays NaN."""
        power = self.larger(self.constant(-100), self.builder.fmul(x, self.constant(np.log2(np.e))))
        whole = self.call("floor", power)
        part = self.builder.fsub(power, whole)
        value = self.constant(_EXP2_POLYNOMIAL[0])
        for coefficient in _EXP2_POLYNOMIAL[1:]:
            value = self.call("fmuladd", value, part, self.constant(coefficient))
        # Adding 2^23 leaves the biased exponent in the low bits, ready to shift into place.
        biased = self.builder.bitcast(self.builder.fadd(whole, self.constant(2**23 + 127)), self.integers)
        exponent = self.builder.shl(biased, ir.Constant(self.integers, [23] * self.lanes))
        return self.builder.fmul(value, self.builder.bitcast(exponent, self.floats))


@intrinsic
def mix_tile(_: Any, tile: Any, groups: Any, shares: Any, summary: Any) -> Any:
    """Scores a tile (terms, TILE) with one state's Gaussians (groups, terms, GROUP).

    Fills `shares` (Gaussians, TILE) with each likelihood over the best one, and `summary` (2, TILE)
    with the best log likelihood and the sum of the shares. All arrays are contiguous float32.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(builder)
        frames, gaussians, out, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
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
                v.store(builder.load(best[column]), sums, terms.type(0), TILE, column)
                v.store(builder.load(totals[column]), sums, terms.type(1), TILE, column)
        return context.get_dummy_value()

    return types.void(tile, groups, shares, summary), generate


@njit(cache=True)
def aligned_zeros(size: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector load straddles two."""
    raw = np.zeros(size + 16, np.float32)
    skip = -(np.int64(raw.ctypes.data) // 4) % 16
    return raw[skip : skip + size]


@njit(cache=True)
def make_tiles(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The chosen rows as [x, x², 1], shape (tiles, 2 * dimensions + 1, TILE)."""
    width = features.shape[1]
    count = (len(rows) + TILE - 1) // TILE
    tiles = aligned_zeros(count * (2 * width + 1) * TILE).reshape((count, 2 * width + 1, TILE))
    for number in range(count):
        tile = tiles[number]
        for lane, row in enumerate(rows[number * TILE : (number + 1) * TILE]):
            for d in range(width):
                tile[d, lane] = features[row, d]
        for d in range(width):
            for lane in range(TILE):
                tile[width + d, lane] = tile[d, lane] * tile[d, lane]
        tile[2 * width] = 1
    return tiles
