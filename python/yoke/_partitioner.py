"""Partitioners and balancers written in Python, and what they are told. partitioners/partitioner.hpp is their model."""

from __future__ import annotations

import abc
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple


class Worker(NamedTuple):
    """One CPU core, or one whole device."""

    index: int  # type: ignore[assignment]  # its position in Batch.workers and Progress.loads
    name: str
    kind: Literal["cpu", "opencl", "cuda"]
    model: str
    min_chunk: int  # the fewest items that fill it
    compute_units: int
    memory_bytes: int  # a device's memory for buffers
    is_host_cpu: bool  # an OpenCL device that is this machine's CPU

    @property
    def is_device(self) -> bool:
        return self.kind != "cpu"

    @property
    def is_accelerator(self) -> bool:
        """Whether it is a device that is not this machine's CPU."""
        return self.is_device and not self.is_host_cpu


class Batch(NamedTuple):
    """The work to be split."""

    label: str  # batches with one label cost about the same per item
    items: int
    workers: tuple[Worker, ...]
    placement: Literal["home", "interleaved"]
    bytes_in: int  # what a device must receive to compute an item
    bytes_out: int  # what it sends back for each item
    resident: tuple[tuple[range, ...], ...]  # the items whose data each worker holds already, or empty
    exact_pieces: bool  # whether a chunk must match such a range to find its data in place
    remembered: str  # what record() returned after the last batch of this label; it may be empty, stale or damaged


class Load(NamedTuple):
    """What one worker has been given in this batch, and what keeps it from more."""

    given: int  # items, finished or not
    pending: int  # items not finished
    busy_since: float  # when it began the oldest of those
    is_preparing: bool  # it is a device that is not open yet, or whose kernel is being compiled
    busy_elsewhere: float  # about how many seconds of other jobs' chunks it holds


class Progress(NamedTuple):
    """The state of a batch when a worker asks for a chunk."""

    total: int
    remaining: int  # items that no worker has been given; never 0
    workers: int
    now: float  # seconds since the batch began
    loads: tuple[Load, ...]  # by Worker.index
    at_home: tuple[int, ...]  # the remaining items in each side's region: the CPUs' first, then each device's
    in_place: int  # the size of the piece that the asking worker holds where its chunk would start, or 0
    following: int  # the items of later batches like this one that wait for the same workers


class Timing(NamedTuple):
    """How one chunk went."""

    range: range
    seconds: float  # counted from when the worker was free for it, less any compiling
    wait_seconds: float  # the part of that time in which it waited for its data
    ended_at: float  # seconds since the batch began


class GridSide(NamedTuple):
    """The workers that share a slab: all CPU workers, or one device."""

    workers: tuple[Worker, ...]
    most_steps: int  # in one call of the codelet

    @property
    def is_device(self) -> bool:
        return self.workers[0].is_device


class GridShare(NamedTuple):
    """A grid to be cut."""

    label: str
    rows: int
    cell_bytes: int  # of one row's cells, of which a slab holds two copies
    constant_bytes: int  # what a slab holds once for each row
    halo_rows: int  # no slab is thinner
    steps_per_exchange: int
    sides: tuple[GridSide, ...]  # the CPU workers first, if there are any, and then each device


class GridProgress(NamedTuple):
    """The state of a grid when its balancer is asked for a cut."""

    steps_left: int
    rows: tuple[int, ...]  # by side; all are 0 before the first cut
    states: tuple[Literal["ready", "unprepared", "unusable"], ...]  # by side


class IntervalTiming(NamedTuple):
    """How the steps between two exchanges of halos went."""

    steps: int
    seconds: float
    rows: tuple[int, ...]  # by side
    busy_seconds: tuple[float, ...]  # by side; the mean of its workers
    is_first: bool  # a cut's first interval is slow, since it brings slabs to devices


class Cut(NamedTuple):
    """A balancer's answer."""

    weights: Sequence[float] = ()  # one for each side; with none, the rows stay, which is no answer for the first cut
    to_prepare: Sequence[int] = ()  # the unprepared sides to make ready in the background
    saving_seconds: float = 0.0  # what having those would save, which decides whether a closed GPU is opened


class Balancer(abc.ABC):
    """Says which share of a grid's rows each side has. Partitioner.balancer() returns one."""

    def name(self) -> str:
        """The name that errors show."""
        return type(self).__name__

    def start(self, grid: GridShare) -> None:  # noqa: B027
        """Called once before the first cut. A grid with only one side needs no cut."""

    @abc.abstractmethod
    def cut(self, progress: GridProgress) -> Cut:
        """Called before the grid is loaded, and before each exchange of halos. A new cut costs many steps' time."""

    def measured(self, timing: IntervalTiming) -> None:  # noqa: B027
        """Reports an interval that has ended."""


class Partitioner(abc.ABC):
    """Says how many items each worker takes. Derive from it, define next(), and pass the class as `partitioner=`.

    It returns sizes only, so a wrong policy can be slow but cannot skip or repeat an item. Its methods run one at a
    time in the thread that made the call, and must not compute with yoke. What one raises, the call raises.
    """

    @abc.abstractmethod
    def next(self, worker: Worker, progress: Progress) -> int:
        """The items in this worker's next chunk. With 0, the worker is asked again when any chunk finishes.

        The chunk may come out smaller, or up to twice as large to match data on a device.
        """

    def name(self) -> str:
        """The name that reports and sweeps show."""
        return type(self).__name__

    def dispatch(self) -> Literal["dealt", "starpu_dmda", "shared_counter"]:
        """Who gives out the chunks. Unless it is "dealt", next() is asked only for each worker's size of a chunk."""
        return "dealt"

    def waits_for_devices(self) -> bool:
        """False if a batch may begin and end without a device that is not ready, and chunks may be cut short."""
        return True

    def balancer(self) -> Balancer | None:
        """A new balancer for a grid. With None, fixed shares fix its cuts, and other policies get `adaptive`'s."""
        return None

    def start(self, batch: Batch) -> None:  # noqa: B027
        """Called at the start of each batch."""

    def fixed_shares(self) -> Sequence[int]:
        """The items of each worker, after start(), for a policy that fixes them. They must sum to the batch."""
        return ()

    def dealt(self, worker: Worker, chunk: range) -> None:  # noqa: B027
        """Reports the range that the last answer of next() became."""

    def taken_back(self, worker: Worker, chunk: range) -> None:  # noqa: B027
        """Reports that a chunk was not run, since its kernel is being compiled. Its items remain to be dealt."""

    def finished(self, worker: Worker, items: int, seconds: float) -> None:  # noqa: B027
        """Reports that a chunk was computed. `seconds` includes the copies that the worker waited for."""

    def measured(self, worker: Worker, timing: Timing) -> None:
        """Reports a computed chunk in more detail than finished(). Override one or the other."""
        self.finished(worker, len(timing.range), timing.seconds)

    def returned(self, worker: Worker, items: int, seconds: float) -> None:  # noqa: B027
        """Reports that a chunk's results reached the host `seconds` after a device computed it."""

    def record(self) -> str:
        """What it has learnt, in at most 4 KiB. It is called after a batch, and comes back as Batch.remembered."""
        return ""


# A class is the usual factory.
PythonPolicy = Partitioner | Callable[[], Partitioner]

_METHODS = tuple(name for name in vars(Partitioner) if not name.startswith("_"))
_DISPATCHES = ("dealt", "starpu_dmda", "shared_counter")  # in the order of the C++ enum
_MOST_ITEMS = 2**62
_MOST_RECORD_BYTES = 4096


def require_policy(policy: object) -> None:
    """Raises TypeError unless it is a Partitioner, a class of them, or something that may make one."""
    if isinstance(policy, type) and not issubclass(policy, Partitioner):
        raise TypeError(f"a partitioner's class must derive from yoke.Partitioner, and {policy.__name__} does not")
    if not isinstance(policy, Partitioner) and not callable(policy):
        raise TypeError(
            "partitioner must be a str, a yoke.Partitioner, or a class or function that makes one, "
            f"not {type(policy).__name__}"
        )


def instance_of(policy: PythonPolicy) -> Partitioner:
    if isinstance(policy, Partitioner):
        return policy
    made: object = policy()
    if not isinstance(made, Partitioner):
        raise TypeError(f"a partitioner's factory must return a yoke.Partitioner, not {type(made).__name__}")
    return made


def _require_method(owner: object, name: str) -> None:
    if not callable(value := getattr(owner, name)):
        raise TypeError(f"{type(owner).__name__}.{name} must be a method, not {type(value).__name__}")


def _wrong(owner: object, method: str, wanted: str, value: object) -> str:
    given = repr(value) if value is None or isinstance(value, bool | float) else f"a {type(value).__name__}"
    return f"{type(owner).__name__}.{method}() must return {wanted}, not {given}"


def _count(owner: object, method: str, wanted: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | numbers.Integral):
        raise TypeError(_wrong(owner, method, wanted, value))
    count = operator.index(value)
    if count < 0:
        raise ValueError(f"{type(owner).__name__}.{method}() must return {wanted} of 0 or more, not {count}")
    return min(count, _MOST_ITEMS)


def _counts(owner: object, method: str, values: object) -> list[int]:
    if not isinstance(values, Iterable):
        raise TypeError(_wrong(owner, method, "a sequence of ints", values))
    return [_count(owner, method, "ints", value) for value in values]


def _text(owner: object, method: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(_wrong(owner, method, "a str", value))
    return value.encode(errors="replace").decode()  # A lone surrogate has no UTF-8.


def name_of(owner: Partitioner | Balancer) -> str:
    _require_method(owner, "name")
    return _text(owner, "name", owner.name())


class Host:
    """Keeps the partitioners and balancers of one call, and answers for them to python/bindings/partitioner.cpp.

    Each method takes an object's number, and then built-in values. It checks what the user's method returns.
    """

    def __init__(self, policy: PythonPolicy) -> None:
        self._policy = policy
        self._objects: dict[int, Any] = {}
        self.name = "custom"  # for the report; it becomes that of the latest partitioner
        # Calls that share an instance take turns.
        self.instance = policy if isinstance(policy, Partitioner) else None

    def _keep(self, made: Partitioner | Balancer) -> int:
        self._objects[id(made)] = made
        return id(made)

    def make(self, _: int) -> tuple[int, str, int, bool, list[str]]:
        made = instance_of(self._policy)
        for name in _METHODS:
            _require_method(made, name)
        dispatch = made.dispatch()
        if dispatch not in _DISPATCHES:
            raise ValueError(f"{type(made).__name__}.dispatch() must return one of {_DISPATCHES}, not {dispatch!r}")
        overridden = [m for m in _METHODS if getattr(getattr(made, m), "__func__", None) is not getattr(Partitioner, m)]
        self.name = name_of(made)
        return self._keep(made), self.name, _DISPATCHES.index(dispatch), bool(made.waits_for_devices()), overridden

    def start(self, number: int, *fields: Any) -> None:
        batch = Batch._make(fields)
        resident = tuple(tuple(range(*piece) for piece in pieces) for pieces in fields[6])
        self._objects[number].start(batch._replace(workers=tuple(map(Worker._make, batch.workers)), resident=resident))

    def fixed_shares(self, number: int) -> list[int]:
        owner = self._objects[number]
        return _counts(owner, "fixed_shares", owner.fixed_shares())

    def next(self, number: int, worker: Any, *fields: Any) -> int:
        total, remaining, workers, now, loads, at_home, in_place, following = fields
        loads = tuple(map(Load._make, loads))
        progress = Progress(total, remaining, workers, now, loads, tuple(at_home), in_place, following)
        owner = self._objects[number]
        return _count(owner, "next", "an int", owner.next(Worker._make(worker), progress))

    def dealt(self, number: int, worker: Any, chunk: Any) -> None:
        self._objects[number].dealt(Worker._make(worker), range(*chunk))

    def taken_back(self, number: int, worker: Any, chunk: Any) -> None:
        self._objects[number].taken_back(Worker._make(worker), range(*chunk))

    def measured(self, number: int, worker: Any, chunk: Any, *times: float) -> None:
        self._objects[number].measured(Worker._make(worker), Timing(range(*chunk), *times))

    def returned(self, number: int, worker: Any, items: int, seconds: float) -> None:
        self._objects[number].returned(Worker._make(worker), items, seconds)

    def record(self, number: int) -> str:
        owner = self._objects[number]
        text = _text(owner, "record", owner.record())
        if (size := len(text.encode())) > _MOST_RECORD_BYTES:
            raise ValueError(f"{type(owner).__name__}.record() must return at most 4096 bytes, not {size}")
        return text

    def balancer(self, number: int) -> tuple[int, str] | None:
        owner = self._objects[number]
        made = owner.balancer()
        if made is None:
            return None
        if not isinstance(made, Balancer):
            raise TypeError(_wrong(owner, "balancer", "a yoke.partitioners.Balancer or None", made))
        return self._keep(made), name_of(made)

    def start_grid(self, number: int, *fields: Any) -> None:
        sides = tuple(GridSide(tuple(map(Worker._make, workers)), steps) for workers, steps in fields[-1])
        self._objects[number].start(GridShare._make((*fields[:-1], sides)))

    def cut(self, number: int, steps_left: int, rows: Any, states: Any) -> tuple[list[float], list[int], float]:
        owner = self._objects[number]
        cut = owner.cut(GridProgress(steps_left, tuple(rows), tuple(states)))
        if not isinstance(cut, Cut):
            raise TypeError(_wrong(owner, "cut", "a yoke.partitioners.Cut", cut))
        return list(map(float, cut.weights)), _counts(owner, "cut", cut.to_prepare), float(cut.saving_seconds)

    def measured_interval(self, number: int, steps: int, seconds: float, rows: Any, busy: Any, is_first: bool) -> None:
        self._objects[number].measured(IntervalTiming(steps, seconds, tuple(rows), tuple(busy), is_first))
