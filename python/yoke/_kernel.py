"""Users' own kernels, written in C, on arrays."""

from __future__ import annotations

import numbers
import operator
import struct
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._kernel_array import Array, view_of
from ._kernel_body import mentions_in
from ._kernel_indices import Index, number
from ._kernel_plan import Given, Pointer, make_plan
from ._kernel_tokens import marked_helpers, tokens_of
from ._kernel_uses import Use
from ._session import Options, make_call

if TYPE_CHECKING:
    from typing_extensions import Unpack


_MOST_PLANS = 16


class _Parameter:
    """One parameter, which checks its arguments."""

    def __init__(self, name: str, dtype: str, is_pointer: bool, is_const: bool) -> None:
        self.name, self.dtype, self.is_pointer, self.is_const = name, np.dtype(dtype), is_pointer, is_const
        self.is_integer = self.dtype.kind != "f"
        self._pack = struct.Struct(self.dtype.char if self.is_integer else "=" + self.dtype.char).pack

    def scalar(self, given: Any) -> bytes:
        value = given.item() if isinstance(given, np.ndarray | np.bool_) and given.ndim == 0 else given
        if not isinstance(value, (int, np.integer) if self.is_integer else (float, int, numbers.Real)):
            wanted = "an integer" if self.is_integer else "a real number"
            raise TypeError(f"`{self.name}` is {self.dtype}, so it must be {wanted}, not {type(given).__name__}")
        try:
            return self._pack(value)
        except (struct.error, OverflowError):
            raise ValueError(f"`{self.name}` is {self.dtype}, which cannot hold its value") from None

    def check(self, values: NDArray[Any]) -> None:
        flags = values.flags
        if values.dtype != self.dtype:
            if values.dtype.newbyteorder("=") == self.dtype:
                raise TypeError(f"`{self.name}` is not in this machine's byte order; convert it with .astype()")
            hint = "pass .view(np.uint8)" if values.dtype == bool else "convert it with .astype(), or change the type"
            raise TypeError(f"`{self.name}` points to {self.dtype}, and its array holds {values.dtype}; {hint}")
        if not flags.c_contiguous:
            raise ValueError(f"`{self.name}` must be contiguous in C order; np.ascontiguousarray() makes such a copy")
        if not flags.aligned:
            raise ValueError(f"`{self.name}` is not aligned for {self.dtype}; its .copy() is")
        if not self.is_const and not flags.writeable:
            raise ValueError(f"`{self.name}` is read-only, and its pointer is not const")


def _constant(name: str, value: Any) -> _core.KernelConstant:
    if not isinstance(name, str):
        raise TypeError(f"a constant's name must be a str, not {type(name).__name__}")
    if isinstance(value, int | np.integer):
        if not -(2**63) <= value < 2**64:
            raise ValueError(f"the constant {name} does not fit in 64 bits")
        if -(2**31) <= value < 2**31:
            return _core.KernelConstant.int32(name, int(value))
        return (_core.KernelConstant.int64 if value < 2**63 else _core.KernelConstant.uint64)(name, int(value))
    if isinstance(value, np.float32):
        return _core.KernelConstant.float32(name, float(value))
    if isinstance(value, float):
        return _core.KernelConstant.float64(name, value)
    raise TypeError(f"the constant {name} must be an int, a float or a numpy.float32, not {type(value).__name__}")


class Kernel:
    """A function that runs its body once for each item, on every worker. yoke.kernel() makes one."""

    def __init__(
        self,
        parameters: str,
        body: str,
        name: str = "",
        helpers: str = "",
        constants: Mapping[str, float | np.number[Any]] | None = None,
    ) -> None:
        for what, text in ("parameters", parameters), ("name", name):
            if not isinstance(text, str):
                raise TypeError(f"the {what} must be a str, not {type(text).__name__}")
        constants = dict(constants or {})
        self._definition = parameters, body, name, helpers, constants
        self._body = tokens_of(body, "body")
        defines = [_constant(*each) for each in constants.items()]
        self._compiled = _core.TextKernel(name, parameters, body, marked_helpers(helpers), defines)
        self._parameters = [_Parameter(*each) for each in self._compiled.parameters()]

        integers = {key: number(int(value)) for key, value in constants.items() if isinstance(value, int | np.integer)}
        for each in self._parameters:
            if each.is_integer and not each.is_pointer:
                integers[each.name] = Index("scalar", value=each.name)
        mentions = mentions_in(self._body, (each.name for each in self._parameters if each.is_pointer), integers)
        self._pointers = [Pointer(p.name, p.is_const, mentions[p.name]) for p in self._parameters if p.is_pointer]
        indices = [index for each in mentions.values() for mention in each for index in (mention.index, *mention.loops)]
        self._scalars_in_indices = frozenset[str]().union(*(index.scalars for index in indices))
        self._plans: dict[object, _core.KernelPlan] = {}

    def __repr__(self) -> str:
        return f"<yoke.kernel {self._compiled.name()}({' '.join(self._definition[0].split())})>"

    def __reduce__(self) -> tuple[type[Kernel], tuple[Any, ...]]:
        return Kernel, self._definition

    def __call__(self, *arguments: Any, items: int | None = None, **run: Unpack[Options]) -> None:
        """Runs the body for each item, and waits. The arrays of pointers that are not const change in place.

        The number of items is that of the arrays that are split by item; with `items`, those may be longer.
        Before anything runs, it raises TypeError for an argument of the wrong type, and ValueError for a wrong value,
        length or layout, for a write that could race, and for a body that does not compile.
        """
        if len(arguments) != len(self._parameters):
            raise TypeError(f"{self!r} takes {len(self._parameters)} arguments, not {len(arguments)}")
        if items is not None and not 0 <= (items := operator.index(items)) < 2**63:
            raise ValueError(f"items must be from 0 to 2**63 - 1, not {items}")
        values: list[Any] = []
        given: list[Given] = []
        scalars: dict[str, int] = {}
        earlier: list[tuple[_Parameter, NDArray[Any]]] = []
        for parameter, argument in zip(self._parameters, arguments, strict=True):
            if not parameter.is_pointer:
                values.append(parameter.scalar(argument))
                if parameter.name in self._scalars_in_indices:
                    scalars[parameter.name] = int(argument)
                continue
            use, wrapped = (argument[1:], argument.array) if isinstance(argument, Use) else ((), argument)
            is_resident = isinstance(wrapped, Array)
            memory = wrapped._host if is_resident else view_of(wrapped, f"`{parameter.name}`")
            parameter.check(memory)
            values.append(wrapped._resident if is_resident else memory)
            given.append(Given(memory.shape, *use))
            for place, (other, others_memory) in enumerate(earlier):
                if not (parameter.is_const and other.is_const) and np.may_share_memory(memory, others_memory):
                    raise ValueError(f"`{other.name}` and `{parameter.name}` overlap, and one is written; pass a copy")
                if is_resident and memory is others_memory:
                    given[place], given[-1] = (given[k]._replace(is_repeated=True) for k in (place, -1))
            earlier.append((parameter, memory))
        key = items, *given, *scalars.values()
        plan = self._plans.get(key) or self._plan(key, given, scalars, items)
        self._compiled.run(make_call(run), plan, values)

    def _plan(self, key: object, given: list[Given], scalars: dict[str, int], items: int | None) -> _core.KernelPlan:
        items, decisions = make_plan(self._body, self._pointers, given, scalars, items)
        plan = _core.KernelPlan(items)
        for (kind, width), each in zip(decisions, given, strict=True):
            plan.add(kind, width, each.reach, None if each.rows is None else each.rows._summary)
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans[key] = plan
        return plan


def kernel(
    parameters: str,
    body: str,
    name: str = "",
    *,
    helpers: str = "",
    constants: Mapping[str, float | np.number[Any]] | None = None,
) -> Kernel:
    """Returns a kernel whose C `body` handles item `i`, on CPUs and devices alike. It is compiled at its first call.

        saxpy = yoke.kernel("float a, const float* x, float* y", "y[i] = a * x[i] + y[i];")

    `parameters` are up to 64 numbers and pointers to numbers. A const pointer is read, and any other is also written.
    `helpers` defines functions for the body, `constants` are compiled into both, and `name` labels the jobs.
    Each text may have 65536 characters. Raises ValueError for a text that is malformed or passes a limit.
    """
    return Kernel(parameters, body, name, helpers, constants)
