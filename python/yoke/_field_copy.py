"""The array that reading a Stencil gives, which never loses `wave["u"][3, 4] = 1` without a word."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray


def _in_place(name: str) -> Callable[[FieldCopy, Any], Any]:
    def operator(self: FieldCopy, other: Any) -> Any:
        self.setflags(write=True)
        getattr(np.ndarray, name)(self, other)
        return self

    return operator


class FieldCopy(np.ndarray[Any, Any]):
    """A copy of a field. It is read-only until its holder assigns to its elements or applies an operator in place.

    Assigning to the elements of a copy that nobody holds, as in `wave["u"][3, 4] = 1`, sets the field instead.
    Arithmetic, copy() and pickling give plain arrays.
    """

    # A view of a copy has none.
    _assign_to_field: Callable[[Any, Any], None] | None = None

    @staticmethod
    def of(values: NDArray[Any], assign_to_field: Callable[[Any, Any], None]) -> FieldCopy:
        """Takes over `values`, which stay writable, so that the copy and its views can become so."""
        copy = values.view(FieldCopy)
        copy.setflags(write=False)
        copy._assign_to_field = assign_to_field
        return copy

    def __setitem__(self, index: Any, values: Any) -> None:
        if not self.flags.writeable:
            # Beside a local's references, an array that nobody holds has one on the caller's stack, and in `a[1:] += x`
            # one from the view. From Python 3.14 the stack may borrow a variable's, so those are searched too.
            local = object()
            unheld = sys.getrefcount(local) + 1 + (getattr(values, "base", None) is self)
            if sys.getrefcount(self) <= unheld and _assigns_to_temporary(sys._getframe(1), id(self)):
                if self._assign_to_field is None:
                    raise ValueError(
                        "this assignment is to a view of a field's copy; use one pair of brackets, as in "
                        'wave["u"][3, 4] = 1, or work on wave["u"].copy()'
                    )
                self._assign_to_field(index, values)
                return
            self.setflags(write=True)
        super().__setitem__(index, values)

    __iadd__ = _in_place("__iadd__")
    __isub__ = _in_place("__isub__")
    __imul__ = _in_place("__imul__")
    __itruediv__ = _in_place("__itruediv__")
    __ifloordiv__ = _in_place("__ifloordiv__")
    __imod__ = _in_place("__imod__")
    __ipow__ = _in_place("__ipow__")

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self))  # Its rows are plain arrays, which no assignment makes writable.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        # NumPy's `at` does not look at the flag.
        if method == "at" and not inputs[0].flags.writeable:
            raise ValueError("this is a read-only copy of a field; change its copy(), and assign that to the field")
        if "out" in keywords:
            keywords["out"] = tuple(map(_plain, keywords["out"]))
        return getattr(ufunc, method)(*map(_plain, inputs), **keywords)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        if array is self:
            return self
        return array[()] if array.ndim == 0 else np.asarray(array)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)

    def __reduce_ex__(self, protocol: SupportsIndex, /) -> Any:
        return self.copy().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, FieldCopy) else value


def _assigns_to_temporary(frame: Any, identity: int) -> bool:
    """A call by name, as in `u.__setitem__(...)`, has one reference fewer than a statement with brackets."""
    if dis.opname[frame.f_code.co_code[frame.f_lasti]] not in ("STORE_SUBSCR", "STORE_SLICE"):
        return False
    return sys.version_info < (3, 14) or identity not in map(id, frame.f_locals.values())
