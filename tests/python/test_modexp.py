from random import Random

import gmpy2
import numpy as np
import pytest

import yoke
from support import assert_same


@pytest.mark.parametrize("public", [False, True])
def test_mixed_sizes_match_pythons_pow(public):
    random = Random(1)
    rows = [[random.getrandbits(random.choice([5, 64, 65, 521, 1024])) + 1 for _ in range(3)] for _ in range(200)]
    rows += [[-5, 3, 7], [3, -2, 7], [0, 0, 1], [7, 0, 10]]
    assert yoke.modexp(*zip(*rows, strict=True), public=public).tolist() == [pow(*row) for row in rows]


def test_arguments_broadcast():
    expected = [[pow(b, e, 1009) for e in range(4)] for b in range(3)]
    assert_same(yoke.modexp(np.arange(3, dtype=">u2")[:, None], range(4), np.int16(1009)), expected)
    assert yoke.modexp(gmpy2.mpz(2), 100, 2**61 - 1) == 2**39
    assert yoke.modexp([2**63, -1], 1, 2**64).tolist() == [2**63, 2**64 - 1]
    assert yoke.modexp([], 3, 7).shape == (0,)


def test_a_bad_row_in_a_later_slice_is_named():
    bases = np.arange(200_000) % 6 + 1
    assert_same(yoke.modexp(bases, 5, 7), bases**5 % 7)
    with pytest.raises(ValueError, match="element 200000: the modulus must be 1 or more"):
        yoke.modexp(2, 3, [7] * 200_000 + [0])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((2.0, 3, 7), TypeError, "bases must be integers"),
        (("2", 3, 7), TypeError, "text"),
        ((2, -1, 4), ValueError, "no inverse"),
        ((2, 3, 2**17000 + 1), ValueError, "too large"),
        (([1, 2], [1, 2, 3], 7), ValueError, "broadcast"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        yoke.modexp(*arguments)
