"""Programs of equations, on fields that stay on the workers."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import numbers
import os
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, _ranks
from ._arrays import bounded, flat, reals, require_fit
from ._field_copy import FieldCopy
from ._session import Options, make_call
from ._stencil import boundaries_of, type_for

if TYPE_CHECKING:
    from typing_extensions import Unpack

Value: TypeAlias = float | NDArray[Any]

_NO_RANKS = contextlib.nullcontext()


class _Recipe(NamedTuple):
    """All that a stencil is made from, apart from its values. A pickle holds it."""

    text: bytes
    origin: str
    boundary: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    time_block: int
    options: Options


class _History(NamedTuple):
    steps_made: int
    broke_at: int = 0  # 0 stands for never


def _text_of(program: str | os.PathLike[str]) -> tuple[bytes, str]:
    """Returns a program's bytes, and the name by which errors call it."""
    if isinstance(program, str):
        if "=" not in program and os.path.isfile(program):
            raise ValueError(f"a str is a program's own text; to read the file, pass pathlib.Path({program!r})")
        return program.encode(errors="replace"), "program"
    if not isinstance(program, os.PathLike):
        raise TypeError(f"program must be a str or a pathlib.Path, not {type(program).__name__}")
    with open(program, "rb") as file:
        return file.read(_core.Program.most_bytes + 1), os.fsdecode(program).encode(errors="replace").decode()


def _fitted(name: str, given: NDArray[Any], real: np.dtype[Any]) -> Value:
    """Returns a number, or an array that _core.StridedCells can read, which is seldom a copy."""
    if given.ndim != 0 or given.dtype.char not in "efd":  # The extension checks the range of a float by itself.
        require_fit(given, real, repr(name))
    if given.ndim == 0:
        return float(given)
    with np.errstate(all="ignore"):
        return flat(given, real).reshape(given.shape) if given.dtype.char in "eg" else given


def _for_core(value: Value) -> float | _core.StridedCells:
    """The result refers to an array's memory, so keep the array meanwhile."""
    if isinstance(value, float):
        return value
    return _core.StridedCells(value.ctypes.data, value.dtype.str, value.shape, value.strides)


def _term(name: str, value: Value) -> str:
    return f"{name!r} = {value if isinstance(value, float) else 'an array'}"


def _shape_of(arrays: Mapping[str, NDArray[Any]], shape: int | Sequence[int] | None) -> tuple[int, ...]:
    shapes = {f"{name!r} has shape": array.shape for name, array in arrays.items()}
    if shape is not None:
        lengths = shape if isinstance(shape, Sequence | np.ndarray) else [shape]
        shapes["shape is"] = tuple(bounded(length, "each length of shape", 0, 2**48) for length in lengths)
    if not shapes:
        raise ValueError("no value is an array, so give the grid's shape")
    (first, common), *others = shapes.items()
    for other, own in others:
        if own != common:
            raise ValueError(f"the arrays must have one shape, but {first} {common}, and {other} {own}")
    if not 1 <= len(common) <= 3:
        raise ValueError(f"a grid must have 1 to 3 axes, and {first} {common}")
    return common


def _tolerance(until: Any) -> float:
    if isinstance(until, bool) or not isinstance(until, numbers.Real | np.ndarray):
        raise TypeError(f"until must be a number, not {type(until).__name__}")
    if not float(until) >= 0:
        raise ValueError(f"until must be 0 or more, not {until}")
    return float(until)


class Stencil:
    """A program of equations on a grid, whose fields stay on the workers between runs.

        wave = yoke.Stencil("u = 2*u - old + c * (u[-1] - 2*u + u[1]); old = u", {"u": u, "old": u, "c": 0.1})
        wave.run(1000)
        wave["u"]

    `program` is text, or a pathlib.Path. `fields` gives each of its names a number or an array. The arrays have one
    shape, of one to three axes, and are copied. If there is no array, `shape` gives the grid's. `boundary` is "zero",
    "periodic", "fixed", "nearest", "reflect" or "mirror", or a sequence of one for each axis. It computes in float32
    if all the arrays are float32 or float16, and otherwise in float64, unless `dtype` says which. `time_block`, from 1
    to 1024, caps the steps between exchanges of halos. `step` counts from `first_step`, for going on from saved fields.
    The options of a run are the defaults of this stencil's calls.

    With `comm`, a communicator of mpi4py, each rank gives and sees its own rows, and all make the same calls of the
    constructor, of run() and of assignment. Reading needs no other rank.

    Raises ValueError for a mistake in the program, a missing or unused name, unequal shapes, and a value that the type
    cannot hold. Raises RuntimeError if CPUs are to run a program that is not in the cache, and there is no compiler.
    """

    def __init__(
        self,
        program: str | os.PathLike[str],
        fields: Mapping[str, Any],
        boundary: str | Sequence[str] = "zero",
        *,
        dtype: DTypeLike | None = None,
        shape: int | Sequence[int] | None = None,
        first_step: int = 0,
        time_block: int | None = None,
        comm: Any = None,
        **run: Unpack[Options],
    ) -> None:
        self._group = None if comm is None else _ranks.join(comm)
        with self._sharing_failure():
            text, origin = _text_of(program)
            parsed = _core.Program(text, origin)
            if not isinstance(fields, Mapping) or not all(isinstance(name, str) for name in fields):
                raise TypeError("fields must be a dict from names to arrays or numbers")
            given = {name: reals(value, repr(name)) for name, value in fields.items()}
            arrays = {name: array for name, array in given.items() if array.ndim != 0}
            recipe = _Recipe(
                text,
                origin,
                boundaries_of(boundary),
                type_for(arrays.values(), dtype),
                _shape_of(arrays, shape),
                0 if time_block is None else bounded(time_block, "time_block", 1, 1024),
                run,
            )
            values = {name: _fitted(name, array, recipe.dtype) for name, array in given.items()}
            history = _History(bounded(first_step, "first_step", 0, 2**53))
            rows_by_rank = self._agree_on(recipe, values, history)
        self._load(parsed, recipe, values, rows_by_rank, 0 if comm is None else comm.Get_rank(), history)

    def _sharing_failure(self) -> contextlib.AbstractContextManager[None]:
        if self._group is None:
            return _NO_RANKS
        _ranks.require_mpi()
        return _ranks.sharing_failure(self._group)

    def _agree_on(self, recipe: _Recipe, values: Mapping[str, Value], history: _History) -> list[int]:
        """Returns the rows of each rank."""
        if self._group is None:
            return [recipe.shape[0]]
        terms = [
            f"a program whose SHA-256 begins with {hashlib.sha256(recipe.text).hexdigest()[:16]}",
            f"the names {sorted(values)}",
            *(_term(name, values[name]) for name in sorted(values)),
            f"rows of shape {recipe.shape[1:]}",
            f"dtype {recipe.dtype}",
            f"boundary {recipe.boundary!r}",
            f"time_block {recipe.time_block or None}",
            f"first_step {history.steps_made}",
        ]
        return self._group.agree("\n".join(terms), recipe.shape[0])

    def _load(
        self,
        program: _core.Program,
        recipe: _Recipe,
        values: Mapping[str, Value],
        rows_by_rank: list[int],
        rank: int,
        history: _History,
    ) -> None:
        with self._sharing_failure():
            plan = _core.GridPlan(
                program,
                (sum(rows_by_rank), *recipe.shape[1:]),
                {name: value if isinstance(value, float) else None for name, value in values.items()},
                recipe.boundary,
                rows_by_rank,
                recipe.time_block,
                *history,
            )
            kind = _core.Equations32 if recipe.dtype == np.float32 else _core.Equations64
            cells = {name: _for_core(value) for name, value in values.items()}
            self._resident = kind(make_call(recipe.options), plan, self._group or _core.RankGroup(), cells)
        lasting = recipe.options.copy()
        lasting.pop("trace", None)  # Each later call would overwrite it.
        self._recipe = recipe._replace(options=lasting)
        self._names = tuple(values)
        self._rows = range(sum(rows_by_rank[:rank]), sum(rows_by_rank[: rank + 1]))
        self._converged = False
        self._lock = threading.RLock()
        if self._group is not None:
            _on_ranks.add(self)
            _ranks.before_mpi_ends(_close_channels)

    def _turn(self) -> threading.RLock:
        _core.require_usable_runtime()  # In a forked child or a partitioner, the lock might never be free.
        return self._lock

    def run(self, steps: int, until: float | None = None, **run: Unpack[Options]) -> int:
        """Makes up to `steps` steps, from 0 to 10**9, and returns how many it made.

        With `until`, it stops after the first step in which no cell of any field moves by more than that, and sets
        `converged`. A step that turns a cell to infinity or NaN then raises FloatingPointError, and otherwise gives a
        RuntimeWarning. After that error, or Ctrl-C, the fields are as they were after `steps_made` steps.
        """
        with self._turn(), self._sharing_failure():
            steps = bounded(steps, "steps", 0, 10**9)
            until = None if until is None else _tolerance(until)
            options = self._recipe.options.copy()
            options.update({name: value for name, value in run.items() if value is not None})  # type: ignore[typeddict-item]
            terms = "" if self._group is None else f"run({steps}, until={until})"
            self._converged = False
            made, self._converged = self._resident.run(make_call(options), terms, steps, until)
            return made

    @property
    def converged(self) -> bool:
        """Whether the last run had `until` and met it, and nothing was assigned since."""
        return self._converged

    @property
    def steps_made(self) -> int:
        """The steps of all runs that have ended, which is the program's `step` in the next one."""
        return self._resident.steps_made()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its arrays, which with `comm` is that of this rank's rows."""
        return self._recipe.shape

    @property
    def rows(self) -> range:
        """Which of the whole grid's rows this rank has."""
        return self._rows

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._recipe.dtype

    def keys(self) -> tuple[str, ...]:
        """The names of its fields, constants and numbers, so that `dict(wave)` has all their values."""
        return self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _require_name(self, name: object) -> None:
        if not isinstance(name, str) or name not in self._names:
            raise KeyError(f"the program has no {name!r}; its names are {', '.join(self._names)}")

    def _read(self, name: str) -> Value:
        self._require_name(name)
        with self._turn():
            if (number := self._resident.number(name)) is not None:
                return number
            values = np.empty(self.shape, self.dtype)
            self._resident.read(name, values.reshape(-1))
            return values

    def __getitem__(self, name: str) -> Any:
        """A NumPy array with a copy of a field or a constant, or a float for a number.

        `wave["u"] += x` and `wave["u"][3, 4] = 1` set the field. A copy that you keep under a name is your own: no run
        changes it, and assigning to it does not change the field. To write it in other ways, take its copy().
        """
        value = self._read(name)
        if isinstance(value, float):
            return value
        return FieldCopy.of(value, functools.partial(_assign_part, weakref.ref(self), self.steps_made, name))

    def __setitem__(self, name: str, given: ArrayLike) -> None:
        """Gives a name a number, or a copy of an array of `shape`. Raises as the constructor does, or KeyError."""
        with self._turn(), self._sharing_failure():
            self._require_name(name)
            value = given if type(given) is float else _fitted(name, reals(given, repr(name)), self.dtype)
            if not isinstance(value, float) and value.shape != self.shape:
                raise ValueError(f"{name!r} needs a number or an array of shape {self.shape}, not {value.shape}")
            self._resident.set(make_call(self._recipe.options), _term(name, value), name, _for_core(value))
            self._converged = False

    def __repr__(self) -> str:
        where = "" if self._group is None else f", rows {self._rows.start} to {self._rows.stop}"
        return (
            f"<yoke.Stencil of {', '.join(self._names)}: {self.dtype}, shape {self.shape}{where}, "
            f"boundary {self._recipe.boundary}, after {self.steps_made} steps>"
        )

    def __getstate__(self) -> tuple[_Recipe, dict[str, Value], _History, bool]:
        if self._group is not None:
            raise TypeError("a Stencil with a communicator cannot be pickled or copied; dict() gives this rank's rows")
        with self._turn():
            history = _History(self.steps_made, self._resident.broke_at())
            return self._recipe, {name: self._read(name) for name in self._names}, history, self._converged

    def __setstate__(self, state: tuple[_Recipe, dict[str, Value], _History, bool]) -> None:
        recipe, values, history, converged = state
        self._group = None
        self._load(_core.Program(recipe.text, recipe.origin), recipe, values, [recipe.shape[0]], 0, history)
        self._converged = converged


def _assign_part(reference: weakref.ref[Stencil], read_at: int, name: str, index: Any, part: Any) -> None:
    """A copy from before a run is an old frame, and no longer stands for the field."""
    if (stencil := reference()) is not None and stencil.steps_made == read_at:
        with stencil._turn():
            values: Any = stencil._read(name)
            values[index] = part
            stencil[name] = values


_on_ranks: weakref.WeakSet[Stencil] = weakref.WeakSet()


def _close_channels() -> None:
    """Closing a channel sends a message, so it must not be left until MPI has ended."""
    for stencil in list(_on_ranks):
        with contextlib.suppress(RuntimeError):  # A forked child has no part in them.
            _core.require_usable_runtime()
            stencil._resident.unload()
