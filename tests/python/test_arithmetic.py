"""Encrypted arithmetic against exact fractions, and shapes against NumPy."""

import operator
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

from support import assert_same, exact
from yoke import paillier


def draw(random, shape):
    if random.random() < 0.3:
        return np.asarray(random.integers(-1000, 1000, shape))
    return np.asarray(random.normal(size=shape) * 10.0 ** random.integers(-8, 6, shape))


def broadcastable(random, shape):
    return tuple(n if random.random() < 0.7 else 1 for n in shape[random.integers(len(shape) + 1) :])


@pytest.mark.parametrize("seed", range(40))
def test_chains_of_operations_are_exact(private, seed):
    random = np.random.default_rng(seed)
    values = draw(random, tuple(random.integers(1, 4, random.integers(4))))
    tensor, expected = private.encrypt(values), exact(values, -32)
    for step in random.integers(9, size=6):
        other = draw(random, broadcastable(random, tensor.shape))
        order = 1 if random.random() < 0.5 else -1
        if step < 4:
            operation = operator.add if step % 2 else operator.sub
            tensor = operation(*(tensor, private.encrypt(other) if step < 2 else other)[::order])
            expected = operation(*(expected, exact(other, -32))[::order])
        elif step == 4:
            tensor, expected = operator.mul(*(tensor, other)[::order]), expected * exact(other, -16)
        elif step == 5 or tensor.ndim == 0:
            tensor, expected = -tensor.T, -expected.T
        elif step == 6 and tensor.ndim <= 2:
            matrix = draw(random, (tensor.shape[-1], 2) if order == 1 else (2, tensor.shape[0]))
            tensor = operator.matmul(*(tensor, matrix)[::order])
            expected = operator.matmul(*(expected, exact(matrix, -16))[::order])
        else:
            method, axis = operator.methodcaller, int(random.integers(-tensor.ndim, tensor.ndim))
            tensor, expected = map(method("sum" if step == 7 else "cumsum", axis), (tensor, expected))
        expected = np.asarray(expected)
        assert tensor.shape == expected.shape
        assert np.all(abs(expected) <= tensor.bound)
    assert_same(private.decrypt(tensor, dtype=object), expected)
    assert_same(private.decrypt(tensor, dtype=float), expected.astype(float))


@pytest.mark.parametrize("method", ["constant_time", "buckets"])
@pytest.mark.parametrize("shapes", [((7,), (7,)), ((3, 40), (40,)), ((5,), (5, 2)), ((2, 9), (9, 3)), ((2, 0), (0, 3))])
def test_matrix_products(private, random, method, shapes):
    a, b = (random.normal(size=shape) for shape in shapes)
    left = paillier.matmul(a, private.encrypt(b), method=method)
    assert_same(private.decrypt(left, dtype=object), exact(a, -16) @ exact(b))
    right = paillier.matmul(private.encrypt(a), paillier.multiplier(b, exponent=-3, bound=8), method=method)
    assert_same(private.decrypt(right, dtype=object), exact(a) @ exact(b, -3))
    assert right.exponent == -35


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array", "lil_matrix", "dia_array", "dok_array"])
def test_sparse_matrices_on_either_side(private, random, kind):
    dense = random.normal(size=(5, 6)) * (random.random((5, 6)) < 0.3)
    matrix, u, v = getattr(scipy.sparse, kind)(dense), random.normal(size=(2, 5)), random.normal(size=6)
    assert_same(private.decrypt(matrix @ private.encrypt(v), dtype=object), exact(dense, -16) @ exact(v))
    assert_same(private.decrypt(private.encrypt(u) @ matrix, dtype=object), exact(u) @ exact(dense, -16))


def test_a_sparse_matrix_with_repeated_places_is_summed_and_left_alone(private):
    matrix = scipy.sparse.csr_array(([1, 2, 4], [1, 1, 0], [0, 3]), shape=(1, 2))
    assert_same(private.decrypt(matrix @ private.encrypt([10, 100])), [340])
    assert matrix.nnz == 3
    with pytest.raises(TypeError, match="sparse"):
        private.encrypt([[1, 2]]) * matrix


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a[1],
        lambda a: a[-1, 2, 3],
        lambda a: a[:, ::-2, None],
        lambda a: a[..., [3, 0, 0]],
        lambda a: a[[0, 1], :, [2, 1]],
        lambda a: a[np.arange(6).reshape(2, 3) % 2 == 0],
        lambda a: a[:, 5:],
        lambda a: a.reshape(4, -1),
        lambda a: a.transpose(1, 0, 2),
        lambda a: a.T.ravel(),
        lambda a: a.sum(),
        lambda a: a.sum((0, -1), keepdims=True),
        lambda a: a[:, :0].sum(1),
        lambda a: a.cumsum(),
        lambda a: np.sum(a, axis=1),
        lambda a: np.broadcast_to(a[:, :1], (2, 2, 5, 4)),
        lambda a: np.concatenate([a, a[:, :1], -a], axis=1),
        lambda a: np.stack(list(a), axis=-1),
        lambda a: np.dot(np.ones((2, 3), int), a[0]),
        lambda a: sum(a),
    ],
)
def test_shapes_follow_numpy(private, change):
    values = np.arange(-12, 12).reshape(2, 3, 4)
    assert_same(private.decrypt(change(private.encrypt(values))), change(values))


def test_shapes_that_numpy_refuses(private):
    tensor = private.encrypt(np.zeros((2, 3)))
    assert (len(tensor), tensor.ndim, tensor.size, tensor.nbytes) == (2, 2, 6, 6 * 256)
    with pytest.raises(IndexError):
        tensor[2]
    for wrong in (lambda a: a + np.zeros(2), lambda a: a @ np.zeros(2), lambda a: a.reshape(4), lambda a: a.sum(2)):
        with pytest.raises(ValueError, match=r"shape|axis"):
            wrong(tensor)
    for wrong in (lambda a: a * a, lambda a: a @ a.T, lambda a: 1 / a, bool, np.sort, np.exp, lambda a: len(a[0, 0])):
        with pytest.raises(TypeError):
            wrong(tensor)


def test_division_keeps_a_doubles_precision(private, random):
    values = random.normal(size=20)
    tensor = private.encrypt(values)
    for divisor in 3, -0.1, 1e18, np.float32(7e-9), np.arange(1, 21):
        assert_same(private.decrypt(tensor / divisor), (exact(values) / exact(divisor)).astype(float))
    assert private.decrypt(tensor.mean()) == float(exact(values).sum() / 20)
    with pytest.raises(ZeroDivisionError):
        tensor / 0
    with pytest.raises(ValueError, match="divisor"):
        tensor / 1e30


@pytest.mark.parametrize("pack", [None, 1000])
def test_sums_by_bin(private, random, pack):
    values, bins = random.integers(-99, 99, (30, 2)), random.integers(-1, 4, (30, 3), dtype=np.int8)
    tensor = private.encrypt(values, bound=99, pack=pack)
    expected = np.array([[values[column == b].sum(0) for b in range(5)] for column in bins.T])
    assert_same(private.decrypt(tensor.sum_by_bin(bins, 5).cumsum(1).pack()), expected.cumsum(1))
    assert_same(private.decrypt(tensor.sum_by_bin(bins[:, 0].tolist(), 5)), expected[0])
    with pytest.raises(ValueError, match="not below"):
        tensor.sum_by_bin(np.full(30, 2**64 - 1, np.uint64), 5)
    with pytest.raises(TypeError, match="integers"):
        tensor.sum_by_bin(np.zeros(30), 5)


def test_packed_tensors_work_along_their_other_axes(private, random):
    values = random.integers(-64, 64, (4, 3)) / 16
    tensor = private.encrypt(values, exponent=-1, bound=4, pack=2**20)
    assert (tensor.ciphertext_count, tensor.packed_axes) == (4, 1)
    weights = np.array([[2], [-3], [0], [1]], np.int8)
    assert_same(private.decrypt((tensor * weights - tensor + 0.5)[::-1]), (values * weights - values + 0.5)[::-1])
    assert_same(private.decrypt(weights.T @ tensor), weights.T @ values)
    assert_same(private.decrypt(tensor[2, :] + tensor.sum(0)), values[2] + values.sum(0))
    for wrong in (lambda a: a[:, 0], lambda a: a[..., ::-1], lambda a: a.T, lambda a: a.sum(), lambda a: a.to_phe()):
        with pytest.raises(ValueError, match="packed"):
            wrong(tensor)
    with pytest.raises(ValueError, match="overflow"):
        tensor * 3.5


def test_raw_integers_wrap(private, public):
    n = public.n
    tensor = public.encrypt_raw([n - 1, -2, 3 * n + 5])
    assert tensor.is_raw
    assert tensor.bound is None
    expected = [((v + n // 2) * (n - 7) - 1) % n for v in (-1, -2, 5)]
    assert_same(private.decrypt((tensor + n // 2) * (n - 7) - 1), np.array(expected, object))
    assert private.decrypt(np.array([1, 1, -1]) @ tensor) == n - 8
    for wrong in (lambda a: a + 0.5, lambda a: a * 0.5):
        with pytest.raises(TypeError, match="integers"):
            wrong(tensor)


@pytest.mark.parametrize("pack", [None, 1])
def test_a_mask_hides_values_and_comes_off(private, public, pack):
    values = np.array([[0.0, -1.5, 1e9], [0.0, 0.0, 2.0]])
    masked, mask = public.encrypt(values, pack=pack).mask()
    seen = private.decrypt(masked)
    assert len(set(seen.flat)) == seen.size
    assert all(2**900 < value < public.n - 2**900 for value in seen.flat)
    assert_same(mask.remove(seen), values)


def test_repeated_products_are_refused_before_they_overflow(private):
    tensor, expected = private.encrypt(1.0), Fraction(1)
    for _ in range(8):
        tensor, expected = tensor * 0.9, expected * Fraction(0.9)
    with pytest.raises(ValueError, match="overflow"):
        tensor * 0.9
    assert private.decrypt(tensor, dtype=object) == expected
