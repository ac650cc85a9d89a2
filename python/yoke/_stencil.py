"""Stencils on NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import bounded, floats, reals
from ._session import Options, make_call

if TYPE_CHECKING:
    from typing_extensions import Unpack


def weights_of(weights: ArrayLike | str, axes: int) -> tuple[list[int], list[float]]:
    """Returns their shape and values. The values are cut short where the shape is so large that it will be refused."""
    if isinstance(weights, str):
        return _core.stencil_preset(weights, axes)
    given = reals(weights, "the weights")
    return list(given.shape), floats(given.ravel()[:1000], np.float64, "the weights").tolist()


def boundaries_of(boundary: str | Sequence[str]) -> str:
    """Returns one name, or one for each axis, as the command line gives them."""
    names = [boundary] if isinstance(boundary, str) else boundary
    if not isinstance(names, Sequence | np.ndarray) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"boundary must be a name, or a sequence of one name for each axis, not {boundary!r}")
    return ",".join(names)


def type_for(arrays: Iterable[NDArray[Any]], dtype: DTypeLike | None) -> np.dtype[Any]:
    """Returns `dtype`, or else float32 if there are arrays and none is wider, and otherwise float64."""
    is_single = {array.dtype.kind == "f" and array.dtype.itemsize <= 4 for array in arrays} == {True}
    real = np.dtype(dtype if dtype is not None else np.float32 if is_single else np.float64)
    if real not in (np.float32, np.float64):
        raise TypeError(f"dtype must be float32 or float64, not {real}")
    return real


def stencil(
    grid: ArrayLike,
    weights: ArrayLike | str,
    steps: int = 1,
    boundary: str | Sequence[str] = "zero",
    *,
    coefficients: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    time_block: int | None = None,
    **run: Unpack[Options],
) -> NDArray[np.floating[Any]]:
    """A new array: the grid after `steps` steps of out[i] = sum over k of weights[k] * grid[i + k - centre].

    `weights` has the grid's one to three axes and odd sides up to 9, or is "heat", "heat:ALPHA" or "jacobi".
    `boundary` is "zero", "periodic", "fixed", "nearest", "reflect" or "mirror", or a sequence of one for each axis.
    `coefficients` of the grid's shape multiply each sum; of the weights' shape and then the grid's, each weight.
    It computes in float32 for a grid of float32 or float16 and otherwise in float64, unless `dtype` says which.
    An integer that the type would round, and values beyond its range, are refused.
    """
    cells = reals(grid, "the grid")
    shape, values = weights_of(weights, cells.ndim)
    factors = None if coefficients is None else reals(coefficients, "the coefficients")
    step = _core.StencilOperator(
        cells.shape, shape, values, boundaries_of(boundary), None if factors is None else factors.shape
    )

    real = type_for([cells], dtype)
    floats(np.array(values), real, "the weights")
    result = np.empty(cells.shape, real)
    (_core.stencil_float32 if real == np.float32 else _core.stencil_float64)(
        make_call(run),
        step,
        bounded(steps, "steps", 0, 10**9),
        0 if time_block is None else bounded(time_block, "time_block", 1, 1024),
        floats(cells, real, "the grid"),
        floats(np.empty(0) if factors is None else factors, real, "the coefficients"),
        result.reshape(-1),
    )
    return result
