"""Add up points over bitmaps and visit rows from the best down, without a loop over rows.

The sums are held as one bitmap for each binary digit, so adding a concept to a million rows is a
few bitmap operations.
"""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import TypeAlias

from pyroaring import BitMap

# A binary digit, and the rows whose number has it.
Digit: TypeAlias = tuple[int, BitMap]

_MAX_DIGITS = 32


def digits_of(points: int, rows: BitMap) -> list[Digit]:
    return [(digit, rows) for digit in range(points.bit_length()) if points >> digit & 1]


def add_up(terms: Iterable[Digit]) -> list[Digit]:
    """The digits of each row's sum, highest first."""
    columns: list[list[BitMap]] = [[] for _ in range(_MAX_DIGITS)]
    for digit, rows in terms:
        columns[digit].append(rows)
    total = []
    for digit, column in enumerate(columns):
        if not column:
            continue
        column.sort(key=len, reverse=True)
        odd = column.pop()
        while column:
            rows = column.pop()
            carry, odd = odd & rows, odd ^ rows
            if column:
                rows = column.pop()
                carry |= odd & rows
                odd ^= rows
            if carry:
                columns[digit + 1].append(carry)
        total.append((digit, odd))
    return total[::-1]


def best_first(
    rows: BitMap, total: list[Digit], factors: Sequence[tuple[float, BitMap]]
) -> Iterator[tuple[float, BitMap]]:
    """Groups of rows with one score, from the best down. Equal scores can come in several groups.

    A score is the row's sum times its factor. `factors` covers all rows, largest factor first.
    """
    if not rows:
        return
    digits = len(total)
    below = [0] * (digits + 1)
    for depth in reversed(range(digits)):
        below[depth] = below[depth + 1] + (1 << total[depth][0])
    top_factor = factors[0][0]
    # A branch is rows that agree on the digits so far, under the best score that any could have.
    branches = [(-below[0] * top_factor, 0, 0, rows)]
    while branches:
        _, points, depth, rows = heappop(branches)
        while depth < digits:
            digit, having = total[depth]
            depth += 1
            if high := rows & having:
                if len(high) < len(rows):
                    bound = (points + below[depth]) * top_factor
                    heappush(branches, (-bound, points, depth, rows - high))
                points += 1 << digit
                rows = high
        left = len(rows)
        for step in range(depth - digits, len(factors)):
            factor, having = factors[step]
            if branches and points * factor < -branches[0][0]:
                heappush(branches, (-points * factor, points, digits + step, rows))
                break
            if group := rows & having:
                yield points * factor, group
                if not (left := left - len(group)):
                    break
