"""Beside NumPy, pandas, SciPy and Python's own functions, a call gives the right value or is refused."""

import collections
import math
import operator
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import yoke
from support import assert_same
from yoke import paillier

X = np.array([[1.0, -2.0, 0.5], [4.0, 0.0, 3.0]])
V = np.array([0.5, -1.0, 2.0])
M = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    "compute",
    [
        lambda v, m: X.dot(v),
        lambda v, m: X.dot(m),
        lambda v, m: V.dot(v),
        lambda v, m: V.dot(m),
        lambda v, m: X.astype(np.int8).dot(v),
        lambda v, m: X.dot(v[0]),
        lambda v, m: np.stack([X, -X]).dot(m),
        lambda v, m: X[:, :2].dot(np.stack([m[:2], -m[1:]])),
        lambda v, m: X.dot(v) * 2 + v[:2],
        lambda v, m: v[:2] - X.dot(v),
        lambda v, m: v.dot(X.T),
        lambda v, m: np.dot(2, v),
        lambda v, m: np.dot(m, 2.5),
        lambda v, m: np.sum([v, v]),
        lambda v, m: np.sum([v, -2 * v], axis=0),
        lambda v, m: np.mean([v, 3 * v], axis=0),
        lambda v, m: np.dot(X, list(v)),
        lambda v, m: np.asarray(m).T,
        lambda v, m: np.asarray(m).dot(X),
        lambda v, m: sum(v),
        lambda v, m: sum([m, m], 0.0),
        lambda v, m: scipy.sparse.csr_array(X).dot(v),
        lambda v, m: pd.DataFrame(X) @ v,
        lambda v, m: pd.DataFrame(X, index=["b", "a"], columns=[2, 1, 0]) @ m,
        lambda v, m: pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5], "c": [3, 4]}).dot(v),
        lambda v, m: pd.Series(V) @ v,
        lambda v, m: pd.Series(V) @ m,
        lambda v, m: pd.DataFrame(X) @ v + 1,
        lambda v, m: (pd.DataFrame(X) @ v).iloc[1],
        lambda v, m: M @ (pd.DataFrame(X) @ v),
        lambda v, m: v @ pd.DataFrame(M),
        lambda v, m: np.dot(pd.DataFrame(X), v),
        lambda v, m: pd.Series(V) / 2 * v,
    ],
)
def test_the_result_is_that_of_cleartext(private, compute):
    assert_same(private.decrypt(compute(private.encrypt(V), private.encrypt(M))), compute(V, M))


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
@pytest.mark.parametrize(
    "clear", [pd.Series(V), pd.DataFrame(X), pd.Index([1, 2, 3]), pd.array([1, 2, 3]), pd.Series(V, dtype="Float64")]
)
def test_pandas_stands_on_either_side(private, operation, clear):
    tensor, array = private.encrypt(V), np.asarray(clear, float)
    assert isinstance(operation(clear, tensor), paillier.Tensor)
    assert_same(private.decrypt(operation(clear, tensor)), operation(array, V))
    assert_same(private.decrypt(operation(tensor, clear)), operation(V, array))


def test_a_dot_method_gives_one_matrix_product(private):
    frame = pd.DataFrame([[1e-30, 1e-30, 0], [1, 2, 1e-30]])
    tensor = private.encrypt(M, exponent=0, bound=8, pack=2**100)
    assert_same(private.decrypt(frame @ tensor), [[0, 0], [4, 7]])
    with pytest.raises(ValueError, match="fewer than 24 bits"):
        private.decrypt(frame.iloc[:1] @ tensor)
    assert_same(private.decrypt(pickle.loads(pickle.dumps(X.dot(private.encrypt(V))))), X @ V)


@pytest.mark.parametrize(
    "compute",
    [
        lambda v: np.inner(X, v),
        lambda v: np.outer(V, v),
        lambda v: np.einsum("ij,j", X, v),
        lambda v: np.matmul(X, v),
        lambda v: np.asarray(v, float),
        lambda v: math.fsum(v),
        lambda v: v * np.asarray(v),
        lambda v: X.view(np.matrix) * v,
        lambda v: scipy.sparse.csr_matrix(X) * v,
        lambda v: scipy.sparse.csr_array(X) + v,
        lambda v: pd.Series(V) / v,
        lambda v: pd.Series([1, None, 3], dtype="Int64") * v,
        lambda v: yoke.stencil(v, "heat"),
    ],
)
def test_what_has_no_right_value_is_a_type_error(private, compute):
    with pytest.raises(TypeError):
        compute(private.encrypt(V))


def test_the_start_of_sum_takes_none_of_the_bound(private):
    packed = private.encrypt([1, -8], bound=8, pack=15)
    assert_same(private.decrypt(sum([packed] * 15)), [15, -120])
    with pytest.raises(ValueError, match="overflow"):
        sum([packed] * 16)
    fine = private.encrypt([0.5], exponent=-250, bound=1)
    assert sum([fine] * 3).bound == 3
    assert not sum([fine]).is_fresh


class Wrapped:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


ROW = np.ma.array([1, 2, 3], mask=[0, 1, 0])


@pytest.mark.parametrize(
    "masked",
    [
        ROW,
        [ROW, ROW],
        (range(3), ROW),
        [[[1, 2, 3]], [ROW]],
        [1, np.ma.masked, 3],
        collections.deque([ROW]),
        Wrapped(ROW),
        [Wrapped(ROW)],
    ],
)
def test_masked_cells_are_refused_wherever_they_lie(private, masked):
    for call in (
        private.encrypt,
        private.encrypt_raw,
        private.from_ciphertexts,
        paillier.from_phe,
        private.encrypt([1, 2, 3]).__rmul__,
        lambda values: private.encrypt([1, 2, 3]).sum_by_bin(values, 4),
        lambda values: yoke.modexp(values, 2, 7),
        lambda values: yoke.stencil(values, "heat"),
        lambda values: yoke.stencil(np.ones(3), values),
        lambda values: yoke.stencil(np.ones(3), "heat", coefficients=values),
        lambda values: yoke.fhe.plan(values, "heat"),
    ):
        with pytest.raises(TypeError, match="masked"):
            call(masked)


def test_a_masked_array_that_hides_nothing_is_an_array(private):
    whole = np.ma.array([1, 2, 3])
    assert_same(private.decrypt(private.encrypt([whole])), [[1, 2, 3]])
    assert_same(yoke.stencil([whole], [[2]]), [[2, 4, 6]])


def test_pandas_rounds_no_integer_on_the_way_in(private):
    large = 2**53 + 1
    frame = pd.DataFrame({"a": [large], "b": [0.5]})
    assert private.decrypt(private.encrypt(frame), dtype=object).tolist() == [[large, 0.5]]
    signed_and_not = pd.DataFrame({"a": [large], "b": np.uint64([3])})
    assert yoke.modexp(signed_and_not, 1, 2**64).tolist() == [[large, 3]]
    assert yoke.modexp(pd.Series([large], dtype="Int64"), 1, 2**64).tolist() == [large]


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        (np.array([2**53 + 1]), {}, "round an integer"),
        (np.array([2**63 - 1]), {}, "round an integer"),
        (np.array([2**64 - 1], np.uint64), {}, "round an integer"),
        ([0.5, -(2**53) - 1], {}, "round an integer"),
        ([2**70 + 1], {}, "round an integer"),
        (pd.DataFrame({"a": [2**53 + 1], "b": [0.5]}), {}, "round an integer"),
        (np.int32([2**24 + 1]), {"dtype": np.float32}, "round an integer"),
        ([1.0], {"coefficients": [2**53 + 1]}, "round an integer of the coefficients"),
        ([10**400], {}, "too large"),
        ([1e300, np.inf], {"dtype": np.float32}, "beyond the range"),
        ([1e-300, 0], {"dtype": np.float32}, "beyond the range"),
        (np.float32([1]), {"weights": [1e300]}, "the weights are beyond"),
        (pd.Series([1, None], dtype="Int64"), {}, "NAType"),
        ([pd.Series([1, None], dtype="Float64")], {}, "NAType"),
        (scipy.sparse.eye_array(2), {}, "toarray"),
    ],
)
def test_a_stencil_refuses_what_its_type_would_change(grid, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        yoke.stencil(grid, **{"weights": "heat"} | options)


def test_a_stencil_takes_what_its_type_can_hold():
    for grid in (
        np.array([2**62, -(2**63), 2**53]),
        [2**70, 0.5, math.inf],
        pd.Series([1, 2], dtype="Int64"),
        pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5], "c": [True, False]}),
    ):
        assert_same(yoke.stencil(grid, "heat", 0), np.asarray(grid, float))
    assert yoke.stencil([1e-300, 1, np.inf], "heat", 0, dtype=np.float32).tolist() == [0, 1, np.inf]
    assert yoke.stencil([np.float32([1, 2])] * 2, "heat").dtype == np.float32
