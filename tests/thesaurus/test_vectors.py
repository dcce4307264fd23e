import math
from array import array
from random import Random

import pytest

from terragraph.thesaurus.vectors import cosines, direction

SIZE = 256
VECTORS = [Random(seed).randbytes(SIZE) for seed in range(5)]


def cosine(first, second):
    product = sum(a * b for a, b in zip(first, second, strict=True))
    return product / math.hypot(*first) / math.hypot(*second)


def test_cosines_agree_with_plain_python():
    found = cosines(b"".join(VECTORS[:2]), b"".join(VECTORS), SIZE)
    plain = [[cosine(array("b", a), array("b", b)) for b in VECTORS] for a in VECTORS[:2]]
    assert found == [pytest.approx(row, abs=1e-3) for row in plain]


@pytest.mark.parametrize("weights", [[1], [1, 1, 1], [0.2, 3, 1, 0.7, 2], [1, -0.5]])
def test_a_direction_is_the_weighted_sum(weights):
    vectors = VECTORS[: len(weights)]
    pairs = [(array("b", each), weight) for each, weight in zip(vectors, weights, strict=True)]
    plain = [sum(vector[at] * weight for vector, weight in pairs) for at in range(SIZE)]
    assert cosine(array("b", direction(vectors, weights, SIZE)), plain) > 0.999


def test_no_vectors_have_no_direction_and_no_cosines():
    assert direction([], [], SIZE) == bytes(SIZE)
    assert cosines(VECTORS[0], b"", SIZE) == [[]]
    assert cosines(b"", VECTORS[0], SIZE) == []
