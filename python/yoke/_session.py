"""Where calls run, and their reports."""

from __future__ import annotations

import contextlib
import json
import operator
import os
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from . import _core
from ._files import Files, output_path, process_files
from ._partitioner import Host, PythonPolicy, require_policy

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Options(TypedDict, total=False):
    """Where and how a call runs, with the command line's values. None leaves a choice as it is."""

    devices: str | None
    partitioner: str | PythonPolicy | None
    cpus: int | None
    memory: str | None
    placement: str | None
    verify: str | None
    device_timeout: float | None
    priority: int | None
    trace: str | os.PathLike[str] | None


class WorkerReport(TypedDict):
    name: str
    kind: str
    model: str
    items: int
    chunks: int
    busy_seconds: float
    bytes_in: int
    bytes_out: int


class DeviceFault(TypedDict):
    """A device that failed in mid-job, and whose unfinished items went to the other workers."""

    worker: str
    job: str
    error: str
    items: int


class Report(TypedDict):
    """What the command line's --report writes, added up over calls."""

    schema: int
    workload: str
    items: int
    seconds: float
    verified: bool | None
    partitioner: str
    memory: str
    bytes_moved: int
    shared_pages: int
    phases: dict[str, float]
    workers: list[WorkerReport]
    faults: list[DeviceFault]
    result: dict[str, float]
    version: str
    program: str
    command: str | None
    directory: str | None
    environment: dict[str, str]
    time: str
    build: dict[str, str | None]
    host: dict[str, str]
    devices: list[dict[str, str]]
    job: dict[str, str | None] | None


_MOST_CPUS = 256
_MOST_SECONDS = 1e9


def _text(name: str) -> Callable[[Any], str]:
    def checked(value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        return value

    return checked


def _policy(policy: Any) -> Any:
    if not isinstance(policy, str):
        require_policy(policy)
    return policy


def _cpu_count(cpus: Any) -> int:
    count = (int(cpus) if cpus.strip().isdecimal() else 0) if isinstance(cpus, str) else operator.index(cpus)
    if not 1 <= count <= _MOST_CPUS:
        raise ValueError(f"cpus must be from 1 to {_MOST_CPUS}, not {cpus!r}")
    return count


def _seconds(timeout: Any) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if 0 <= float(timeout) <= _MOST_SECONDS:
            return float(timeout)
    raise ValueError(f"device_timeout must be from 0 to 1e9 seconds, not {timeout!r}")


def _priority(priority: Any) -> int:
    try:
        number = operator.index(priority)
    except TypeError:
        raise TypeError(f"priority must be an int, not {type(priority).__name__}") from None
    if not -(2**31) <= number < 2**31:
        raise ValueError(f"priority must be from -2**31 to 2**31 - 1, not {number}")
    return number


def _trace(path: Any) -> str:
    checked = output_path(path)
    process_files.yield_trace(checked)
    return checked


# Each function checks an option's value, and returns it in the form that _core.Call takes.
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "devices": _text("devices"),
    "partitioner": _policy,
    "cpus": _cpu_count,
    "memory": _text("memory"),
    "placement": _text("placement"),
    "verify": _text("verify"),
    "device_timeout": _seconds,
    "priority": _priority,
    "trace": _trace,
}


def _given(options: Options) -> dict[str, Any]:
    given = {}
    for name, value in options.items():
        if name not in _CHECKS:
            raise TypeError(f"unexpected keyword argument {name!r}; the options of a run are {', '.join(_CHECKS)}")
        if value is not None:
            given[name] = _CHECKS[name](value)
    return given


def _lasting(options: Options) -> tuple[dict[str, Any], str]:
    """Checks the options of a Session or configure(). Returns those that its calls take, and its trace."""
    given = _given(options)
    trace = given.pop("trace", "")
    _call_with(given)
    return given, trace


class Session:
    """Sets the options of the calls in its `with` block, in this thread or task, and adds up their reports.

    Its `trace` holds all its calls so far, and is written whenever a block ends without an exception.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options, trace = _lasting(options)
        self._files = Files(trace=trace)
        self._sum = self._files.sum
        self._cancel_flag = _core.CancelFlag()
        self._pid = os.getpid()

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, raised: object = None, *details: object) -> None:
        sessions = list(_open.get())
        if self in sessions:
            del sessions[max(i for i, session in enumerate(sessions) if session is self)]
        _open.set(tuple(sessions))
        if raised is None:
            self._files.write(is_inherited=os.getpid() != self._pid)

    def cancel(self) -> None:
        """Makes its running calls, and any later ones, raise CancelledError. Any thread may call it."""
        self._cancel_flag.set()

    @property
    def cancelled(self) -> bool:
        """Whether cancel() has been called."""
        return self._cancel_flag.is_set()

    def report(self) -> Report:
        """The work so far."""
        result: Report = json.loads(self._sum.json())
        return result

    def summary(self) -> str:
        """The same in a few lines, for a person."""
        return self._sum.summary()


class _Chooser(NamedTuple):
    """A running sweep, and the settings that were made before it began, which it has taken over."""

    choose: Callable[[dict[str, Any]], dict[str, Any]]
    sessions: tuple[Session, ...]
    configured: dict[str, Any]


_open: ContextVar[tuple[Session, ...]] = ContextVar("yoke sessions", default=())
_configured: dict[str, Any] = {}
_sum = _core.ReportSum()
_chooser: _Chooser | None = None
_chooser_lock = threading.Lock()


def make_call(options: Options) -> _core.Call:
    """A call's own options come first, then its sessions', configure()'s, and the environment's."""
    return _call_with(_given(options) if options else {})


def _call_with(given: dict[str, Any]) -> _core.Call:
    chooser = _chooser
    sessions = _open.get()
    sums = [_sum, *process_files.sums()]
    cancel_flags = []
    chosen = {} if chooser is not None and chooser.configured is _configured else _configured.copy()
    for session in sessions:
        if chooser is None or session not in chooser.sessions:
            chosen.update(session._options)
        if session._sum not in sums:
            sums.append(session._sum)
            cancel_flags.append(session._cancel_flag)
    chosen.update(given)
    if chooser is not None:
        chosen = chooser.choose(chosen)
    if not chosen:
        return _core.Call(sums, cancel_flags)
    if not isinstance(chosen.get("partitioner", ""), str):
        chosen["host"] = Host(chosen.pop("partitioner"))
    return _core.Call(sums, cancel_flags, **chosen)


@contextlib.contextmanager
def chosen_by(choose: Callable[[dict[str, Any]], dict[str, Any]]) -> Iterator[None]:
    """Has `choose` turn what each call of any thread asks for into its options. Earlier settings count for nothing."""
    global _chooser
    if not _chooser_lock.acquire(blocking=False):
        raise RuntimeError("yoke cannot start another sweep while a sweep is running")
    try:
        _chooser = _Chooser(choose, _open.get(), _configured)
        yield
    finally:
        _chooser = None
        _chooser_lock.release()


def configure(**options: Unpack[Options]) -> None:
    """Replaces the defaults of every thread. With no arguments, it goes back to the YOKE_* variables.

    Its `trace` is written at exit, or by the next configure() that does not name it.
    """
    global _configured
    _configured, trace = _lasting(options)
    process_files.configure(trace)


def report(*, reset: bool = False) -> Report:
    """The work of every thread since the start, or since the last reset."""
    global _sum
    total = _sum
    if reset:
        _sum = _core.ReportSum()
    result: Report = json.loads(total.json())
    return result


def devices() -> dict[str, Any]:
    """What `yoke devices --json` prints: the CPU, each device, and why any is not usable. Starts the workers."""
    result: dict[str, Any] = json.loads(_core.machine(make_call({} if _chooser else {"devices": "cpu"})))
    return result


def shutdown() -> None:
    """Stops the workers and frees the devices until the next call. Tensors and stencils stay valid."""
    _core.stop_runtime()
