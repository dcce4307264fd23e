"""Add up points over bitmaps and find the best rows, without a loop over all rows.

The sums are held as one bitmap for each binary digit, so adding a concept to a million rows is a
few bitmap operations.
"""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from typing import TypeAlias

from pyroaring import BitMap

# A binary digit's value, and the rows whose number has it.
Digit: TypeAlias = tuple[int, BitMap]
# A score, the row that has it, and the points from which it came.
Scored: TypeAlias = tuple[float, int, int]

_FEW_ROWS = 6


def digits_of(points: int, rows: BitMap) -> list[Digit]:
    return [(1 << place, rows) for place in range(points.bit_length()) if points >> place & 1]


class Sums:
    """Each row's total of points. Its score is that total times its factor.

    `factors` covers all rows, the largest factor first.
    """

    def __init__(self, terms: Iterable[Digit], factors: Sequence[tuple[float, BitMap]]) -> None:
        self._digits = _add_up(terms)
        self._factors = factors

    def at_least(self, points: int, rows: BitMap) -> BitMap:
        """Those of the rows that have so many points."""
        enough = BitMap()
        left = sum(value for value, _ in self._digits)
        for value, having in self._digits:
            if points <= 0 or points > left:
                break
            left -= value
            if value >= points:
                enough |= rows & having
            else:
                # The digits below this one cannot add up to it, let alone to more.
                rows = rows & having
                points -= value
        return enough | rows if points <= 0 else enough

    def best(self, rows: BitMap, count: int) -> list[Scored]:
        """The highest scores among the rows. Of equals, the later row comes first."""
        digits, top_factor = self._digits, self._factors[0][0] if self._factors else 0.0
        below = [0] * (len(digits) + 1)
        for depth in reversed(range(len(digits))):
            below[depth] = below[depth + 1] + digits[depth][0]
        found: list[Scored] = []
        to_beat = 0.0
        # A branch is rows that agree on the digits so far, under the most that any could score.
        branches = [(-below[0] * top_factor, 0, 0, rows)]
        while branches and -branches[0][0] >= to_beat:
            _, points, depth, rows = heappop(branches)
            size = len(rows)
            while depth < len(digits) and size > _FEW_ROWS:
                value, having = digits[depth]
                depth += 1
                if high := rows & having:
                    bound = (points + below[depth]) * top_factor
                    if len(high) < size and bound >= to_beat:
                        heappush(branches, (-bound, points, depth, rows - high))
                    rows, size, points = high, len(high), points + value
            if size > _FEW_ROWS:
                found += self._best_of_equals(rows, points, count, to_beat)
            else:
                found += self._one_by_one(rows, points, digits[depth:], to_beat)
            if len(found) >= count:
                found.sort(reverse=True)
                del found[count:]
                to_beat = found[-1][0]
        return sorted(found, reverse=True)

    def _best_of_equals(
        self, rows: BitMap, points: int, count: int, to_beat: float
    ) -> list[Scored]:
        found: list[Scored] = []
        for factor, having in self._factors:
            if points * factor < to_beat or len(found) >= count:
                break
            if group := rows & having:
                latest = group if len(group) <= count else group[-count:]
                found += [(points * factor, row, points) for row in latest]
        return found

    def _one_by_one(
        self, rows: BitMap, so_far: int, digits: list[Digit], to_beat: float
    ) -> list[Scored]:
        found = []
        for row in rows:
            points = so_far
            for value, having in digits:
                if row in having:
                    points += value
            for factor, having in self._factors:
                if points * factor < to_beat:
                    break
                if row in having:
                    found.append((points * factor, row, points))
                    break
        return found


def _add_up(terms: Iterable[Digit]) -> list[Digit]:
    """The digits of each row's sum, highest first, by adding three bitmaps at a time."""
    columns: dict[int, list[BitMap]] = {}
    for value, rows in terms:
        columns.setdefault(value, []).append(rows)
    total = []
    while columns:
        value = min(columns)
        column = sorted(columns.pop(value), key=len, reverse=True)
        odd = column.pop()
        while column:
            rows = column.pop()
            carry, odd = odd & rows, odd ^ rows
            if column:
                rows = column.pop()
                carry |= odd & rows
                odd ^= rows
            if carry:
                columns.setdefault(2 * value, []).append(carry)
        total.append((value, odd))
    return total[::-1]
