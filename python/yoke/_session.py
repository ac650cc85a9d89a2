"""Where calls run, and their reports."""

from __future__ import annotations

import contextlib
import json
import operator
import os
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypedDict

from . import _core

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Options(TypedDict, total=False):
    """Where and how a call runs, with the command line's values. None leaves a choice as it is."""

    devices: str | None
    partitioner: str | None
    cpus: int | None
    memory: str | None
    verify: str | None
    device_timeout: float | None
    priority: int | None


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


# Each of these has an environment variable, such as YOKE_DEVICES.
_DEFAULTS = {
    "devices": "auto",
    "partitioner": "adaptive",
    "memory": "explicit",
    "cpus": None,
    "verify": "none",
    "device_timeout": 600,
}
_NAMES = (*_DEFAULTS, "priority")
_MOST_CPUS = 256
_MOST_SECONDS = 1e9


def _given(options: Options) -> dict[str, Any]:
    for name, value in options.items():
        if name not in _NAMES:
            raise TypeError(f"unexpected keyword argument {name!r}; the options of a run are {', '.join(_NAMES)}")
        if isinstance(_DEFAULTS.get(name), str) and value is not None and not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return {name: value for name, value in options.items() if value is not None}


def _cpu_count(cpus: Any) -> int:
    if cpus is None:
        return 0
    count = (int(cpus) if cpus.strip().isdecimal() else 0) if isinstance(cpus, str) else operator.index(cpus)
    if not 1 <= count <= _MOST_CPUS:
        raise ValueError(f"cpus (or YOKE_CPUS) must be from 1 to {_MOST_CPUS}, not {cpus!r}")
    return count


def _seconds(timeout: Any) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if 0 <= float(timeout) <= _MOST_SECONDS:
            return float(timeout)
    raise ValueError(f"device_timeout (or YOKE_DEVICE_TIMEOUT) must be from 0 to 1e9 seconds, not {timeout!r}")


def _priority(priority: Any) -> int:
    try:
        number = operator.index(priority)
    except TypeError:
        raise TypeError(f"priority must be an int, not {type(priority).__name__}") from None
    if not -(2**31) <= number < 2**31:
        raise ValueError(f"priority must be from -2**31 to 2**31 - 1, not {number}")
    return number


class Session:
    """Sets the options of the calls in its `with` block, in this thread or task, and adds up their reports."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options = _given(options)
        self._sum = _core.ReportSum()
        self._cancel_flag = _core.CancelFlag()
        make_call(options)

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        sessions = list(_open.get())
        if self in sessions:
            del sessions[max(i for i, session in enumerate(sessions) if session is self)]
        _open.set(tuple(sessions))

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


_open: ContextVar[tuple[Session, ...]] = ContextVar("yoke sessions", default=())
_configured: dict[str, Any] = {}
_sum = _core.ReportSum()


def make_call(options: Options) -> _core.Call:
    """A call's own options come first, then its sessions', configure()'s, and the environment's."""
    chosen: dict[str, Any] = {name: os.getenv("YOKE_" + name.upper()) or value for name, value in _DEFAULTS.items()}
    chosen.update(_configured)
    sessions = _open.get()
    for session in sessions:
        chosen.update(session._options)
    chosen.update(_given(options))
    sums = [_sum, *{session._sum for session in sessions}]
    return _core.Call(
        chosen["devices"],
        _cpu_count(chosen["cpus"]),
        chosen["memory"],
        chosen["verify"],
        _seconds(chosen["device_timeout"]),
        chosen["partitioner"],
        _priority(chosen.get("priority", 0)),
        sums,
        [session._cancel_flag for session in sessions],
    )


def configure(**options: Unpack[Options]) -> None:
    """Replaces the defaults of every thread. With no arguments, it goes back to the YOKE_* variables."""
    global _configured
    make_call(options)
    _configured = _given(options)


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
    result: dict[str, Any] = json.loads(_core.machine(make_call({"devices": "cpu"})))
    return result


def shutdown() -> None:
    """Stops the workers and frees the devices until the next call. Tensors stay valid."""
    _core.stop_runtime()
