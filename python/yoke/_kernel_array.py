"""The arrays that kernels take: the caller's own, with no copy, and those that stay on the workers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core

_DLPACK_ON_HOST = 1, 3  # kDLCPU and kDLCUDAHost


class _Writable:
    """Offers an array's memory for writing, and keeps the array alive."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values
        self.__array_interface__ = values.__array_interface__ | {"data": (values.ctypes.data, False)}


def _from_dlpack(tensor: Any) -> NDArray[Any]:
    values: NDArray[Any] = np.from_dlpack(tensor)
    if not values.flags.writeable:
        # Before version 1, DLPack had no way to say "read-only", and NumPy takes every such tensor to be so.
        try:
            tensor.__dlpack__(max_version=(1, 0))
        except TypeError:
            return np.asarray(_Writable(values))
    return values


def view_of(given: object, what: str) -> NDArray[Any]:
    """Returns a NumPy array over the object's own memory. Raises TypeError if that would need a copy."""
    if isinstance(given, np.ndarray):
        if hasattr(given, "mask"):
            raise TypeError(f"{what} is a masked array, whose mask a kernel would ignore; pass its .data or .filled()")
        return given
    if hasattr(given, "__dlpack__") and hasattr(given, "__dlpack_device__"):
        if given.__dlpack_device__()[0] not in _DLPACK_ON_HOST:
            raise TypeError(f"{what} is a tensor on a device; move it to the CPU, or use a yoke.array")
        try:
            return _from_dlpack(given)
        except (BufferError, RuntimeError) as error:
            raise TypeError(f"{what} cannot be shared by DLPack: {error}") from error
    try:
        if not isinstance(given, np.generic):
            return np.asarray(memoryview(given))  # type: ignore[arg-type]
    except TypeError:
        pass
    raise TypeError(f"{what} must be a NumPy array, a DLPack tensor or a yoke.array, not {type(given).__name__}")


class Array:
    """An array that stays on the workers between kernels. yoke.array() makes one.

    `np.asarray(a)` and `a[index]` give read-only copies of what it holds now, and `a[index] = values` changes it.
    After a call that wrote it has failed or was interrupted, reading raises RuntimeError until `a[...]` is assigned.
    """

    def __init__(self, values: ArrayLike, dtype: DTypeLike | None = None) -> None:
        is_tensor = hasattr(values, "__dlpack__") or isinstance(values, np.ndarray)
        given = np.asarray(view_of(values, "the array") if is_tensor else values, dtype)
        if given.dtype.kind not in "iuf" or given.dtype.char in "eg":
            raise TypeError(f"a yoke.array holds integers, float32 or float64, not {given.dtype}")
        self._resident = _core.ResidentMemory(given.nbytes)
        self._host: NDArray[Any] = self._resident.on_host().view(given.dtype.newbyteorder("=")).reshape(given.shape)
        self._host[...] = given

    @property
    def shape(self) -> tuple[int, ...]:
        return self._host.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._host.dtype

    @property
    def ndim(self) -> int:
        return self._host.ndim

    @property
    def size(self) -> int:
        return self._host.size

    def __len__(self) -> int:
        return len(self._host)

    def __repr__(self) -> str:
        return f"<yoke.array of {self.dtype}, shape {self.shape}>"

    def __reduce__(self) -> tuple[type[Array], tuple[NDArray[Any]]]:
        return Array, (self[...],)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a yoke.array cannot be read without a copy")
        self._resident.fetch()
        values = np.array(self._host, dtype)
        values.flags.writeable = bool(copy)  # A change to np.asarray(a) would be lost without a word.
        return values

    def __getitem__(self, index: Any) -> Any:
        self._resident.fetch()
        values = self._host[index]
        if isinstance(values, np.ndarray):
            values = values.copy()
            values.flags.writeable = False
        return values

    def __setitem__(self, index: Any, values: ArrayLike) -> None:
        given = np.asarray(values) if isinstance(values, Array) else values
        if index is Ellipsis or (isinstance(index, slice) and index == slice(None)):
            # What cannot be assigned is refused first, since opening the array forgets that a job has spoilt it.
            given = np.broadcast_to(np.asarray(given, self.dtype), self.shape)
        else:
            self._resident.fetch()
        self._resident.open_to_write()
        self._host[index] = given


def array(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Returns a copy that stays on the workers between kernels, so that only what another worker needs is moved.

    It holds integers, float32 or float64; any other type raises TypeError. It outlives the workers and their options.
    """
    return Array(values, dtype)
