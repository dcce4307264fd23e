"""Arithmetic on vectors of signed bytes. numpy would take longer to import than a query takes."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

_LARGEST = 127


def cosines(rows: bytes, columns: bytes, size: int) -> list[list[float]]:
    """Of each vector in `rows` with each in `columns`. Both are vectors of `size`, end to end."""
    if not (rows and columns):
        return [[] for _ in range(len(rows) // size)]
    first, second = (
        memoryview(each).cast("b", (len(each) // size, size)) for each in (rows, columns)
    )
    return [[1 - each for each in row] for row in _pairwise(first, second, "cosine").tolist()]


def direction(vectors: Sequence[bytes], weights: Sequence[float], size: int) -> bytes:
    """Their weighted sum, scaled to fit in bytes. The weight of most effect must be positive."""
    if not (count := len(vectors)):
        return bytes(size)
    transposed = bytearray(count * size)
    for at, vector in enumerate(vectors):
        transposed[at::count] = vector
    step = max(weights) / _LARGEST
    factors = memoryview(bytes([round(each / step) % 256 for each in weights])).cast(
        "b", (1, count)
    )
    columns = memoryview(transposed).cast("b", (size, count))
    sums = _pairwise(columns, factors, "dot", "float32")
    flat = memoryview(sums.tobytes()).cast("f").tolist()
    return _scaled(sums, _LARGEST / (max(max(flat), -min(flat)) or 1))


def resized(vector: bytes, length: float) -> bytes:
    """The vector at that length, or as near to it as bytes allow."""
    values = memoryview(vector).cast("b").tolist()
    factor = min(length / (math.hypot(*values) or 1), _LARGEST / (max(map(abs, values)) or 1))
    return _scaled(memoryview(array("f", values)).cast("B").cast("f", (len(values), 1)), factor)


def _scaled(column: "memoryview[Any]", factor: float) -> bytes:
    cell = memoryview(array("f", [factor])).cast("B").cast("f", (1, 1))
    return bytes(_pairwise(column, cell, "dot", "int8"))


def _pairwise(first: Any, second: Any, metric: Any, result_type: Any = "float64") -> Any:
    import simsimd

    # simsimd's `out=` would be quicker, but it miscounts references to None and crashes Python.
    result: Any = simsimd.cdist(first, second, metric, out_dtype=result_type)
    return memoryview(result)
