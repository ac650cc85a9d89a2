from decimal import Decimal
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
import scipy.sparse

from support import assert_same
from yoke import paillier


@pytest.mark.parametrize("code", "?bBhHiIlLqQefdg")
@pytest.mark.parametrize("order", "<>")
def test_every_real_dtype_and_layout(private, code, order):
    dtype = np.dtype(code).newbyteorder(order)
    if dtype.kind == "f":
        values = np.array([[-1.5, 0.1, 0], [1000, -0.0, 3]], dtype)
    else:
        least, most = (0, 1) if code == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        values = np.array([[least, most, 0], [1, most, least]], dtype)
    unaligned = np.frombuffer(b"\0" + values.tobytes(), dtype, offset=1)
    for array in values, values.T, values[::-1, ::2], unaligned, values[0, 1], np.broadcast_to(values[0], (2, 3)):
        expected = np.asarray(array).astype(float if dtype.kind == "f" else object)
        assert_same(paillier.encode(array).decode(), expected)
    assert paillier.encode(values).exponent == (-32 if dtype.kind == "f" else 0)
    assert_same(private.decrypt(values * private.encrypt(1)), paillier.encode(values).decode())


def test_nothing_is_rounded_through_a_double(private):
    fine = np.longdouble(1) + np.finfo(np.longdouble).eps
    values = [2**70 + 1, 0.5, fine, Fraction(3, 8), Decimal("-0.25"), gmpy2.mpz(2**64 + 1), np.uint64(2**64 - 1), True]
    expected = [2**70 + 1, 0.5, Fraction(*fine.as_integer_ratio()), 0.375, -0.25, 2**64 + 1, 2**64 - 1, 1]
    assert private.decrypt(private.encrypt(values), dtype=object).tolist() == expected
    assert paillier.encode(np.array([fine])).decode(object)[0] == expected[2]
    assert paillier.encode([2**63 + 1, -1]).decode().tolist() == [2**63 + 1, -1]


def test_default_encodings_follow_the_type_alone():
    for make in paillier.encode, paillier.multiplier:
        for alike in [[0], [2**63], [-(2**63) - 1], 7, [True]], [[0.0], [3.0], [1e-300, 1.0], [1, 1e9], np.float32(2)]:
            assert len({(encoded.exponent, encoded.bound) for encoded in map(make, alike)}) == 1
    assert [paillier.multiplier(np.ones(1, code)).bound for code in "?bBl"] == [1, 128, 255, 2**63]


@pytest.mark.parametrize(
    "tiny",
    [1e-40, [0.0, -1e-40], np.float32(1e-40), np.longdouble("1e-40"), Fraction(1, 10**400), [0, Decimal("1e-40")]],
)
def test_cleartext_that_would_vanish_is_refused(private, tiny):
    tensor = private.encrypt([1e6, 1.0])
    for wrong in private.encrypt, paillier.multiplier, tensor.__add__, tensor.__rsub__, tensor.__mul__:
        with pytest.raises(ValueError, match="fewer than 24 bits; declare an exponent"):
            wrong(tiny)
    assert not np.any(paillier.encode(tiny, exponent=-2).decode())


def test_an_operand_is_judged_by_its_largest_value(private):
    tensor = private.encrypt([1e6, 1.0])
    for matrix in np.eye(2) * 1e-20, scipy.sparse.eye_array(2) * 1e-20:
        with pytest.raises(ValueError, match="fewer than 24 bits"):
            matrix @ tensor
        assert private.decrypt(paillier.multiplier(matrix, exponent=-32) @ tensor).tolist() == [1e6 * 1e-20, 1e-20]
    for noisy in [1e-40, 2.0], [Fraction(1, 10**40), 2]:
        assert private.decrypt(tensor * noisy).tolist() == [0, 2]
    assert private.decrypt(tensor * 0.0).tolist() == [0, 0]


def test_a_packed_tensor_takes_no_addend_that_its_exponent_would_lose(private):
    tensor = private.encrypt([1.0, 2.0], exponent=-2, bound=4, pack=4)
    for small in 0.001, [0.5, 0.001], Fraction(1, 3):
        with pytest.raises(ValueError, match="exponent -2"):
            tensor + small
    assert private.decrypt(tensor + 0.25 - 1).tolist() == [0.25, 1.25]
    assert private.decrypt(tensor + paillier.encode(0.3, exponent=-2, bound=1))[0] == 1 + 77 / 256


def test_declared_exponents_round_to_even():
    for values in np.array([0.5, 1.5, -2.5, 2.6]), [Fraction(1, 2), 1.5, -2.5, 2.6]:
        assert paillier.encode(values, exponent=0).decode().tolist() == [0, 2, -2, 3]
    assert paillier.encode([8, 24, 25], exponent=1).decode().tolist() == [0, 32, 32]


def test_the_result_types(private):
    small, large = private.encrypt([1, -(2**63)]), private.encrypt([1, 10**200], bound=10**200)
    assert private.decrypt(small).dtype == np.int64
    assert private.decrypt(large).tolist() == [1, 10**200]
    assert isinstance(private.decrypt(private.encrypt(0.5)), float)
    assert private.decrypt(private.encrypt([2.0]), dtype=np.int8).dtype == np.int8
    assert private.decrypt(private.encrypt(np.zeros((0, 3)))).shape == (0, 3)
    for tensor in large, private.encrypt([1.0, 0.5]):
        with pytest.raises(ValueError, match="element 1 does not fit"):
            private.decrypt(tensor, dtype=int)


@pytest.mark.parametrize(
    ("values", "options", "error", "message"),
    [
        ([1.0, float("nan")], {}, ValueError, "element 1.*NaN"),
        ([1, float("inf")], {}, ValueError, "element 1.*infinite"),
        (np.array([np.inf], np.longdouble), {}, ValueError, "infinite"),
        ([0.0, 1e30], {}, ValueError, "element 1.*bound"),
        ([1, -11], {"bound": 10}, ValueError, "element 1.*bound"),
        (2**81, {}, ValueError, "bound"),
        (Decimal("1e999999999"), {}, ValueError, "exponent"),
        (1, {"bound": 2**1023}, ValueError, "overflow"),
        (1, {"bound": 0}, ValueError, "bound"),
        (1, {"bound": float("inf")}, ValueError, "bound"),
        (1, {"exponent": 10**30}, ValueError, "exponent"),
        (1, {"obfuscation": "fast"}, ValueError, "standard, short, none"),
        (1, {"precision": 0.1}, TypeError, "precision"),
        ([1], {"pack": True}, TypeError, "pack"),
        ([[1, 2], [3]], {}, ValueError, "one length"),
        (np.array([1j]), {}, TypeError, "complex"),
        ([1j], {}, TypeError, "complex"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, TypeError, "mask"),
        ([np.ma.array([1, 2], mask=[0, 1])], {}, TypeError, "mask"),
        ("12", {}, TypeError, "text"),
        (np.array(["1"]), {}, TypeError, "text"),
        (["1"], {}, TypeError, "str"),
        (None, {}, TypeError, "NoneType"),
        (np.array([1], "m8[s]"), {}, TypeError, "timedelta"),
    ],
)
def test_bad_values_are_refused(public, values, options, error, message):
    with pytest.raises(error, match=message):
        public.encrypt(values, **options)
