"""Runs a command or a Python call as a process of its own, on chosen cores, and measures it."""

import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CALLS = Path(__file__).with_name("calls.py")
STAND_IN = Path(__file__).resolve().parents[2] / "build/release/cuda-stand-in"


def median(values: Iterable[float]) -> float:
    return float(f"{statistics.median(values):.3g}")


@dataclass
class Usage:
    """What a command or a call took."""

    seconds: float
    cpu_seconds: float
    worker_cpu_seconds: float  # of yoke's workers' threads, where they were watched
    serial_cpu_seconds: float | None  # None where the program does not report it


class WorkerThreads:
    """Follows the CPU time of a process's workers. A report's busy time would also count the time for which other
    threads had their cores."""

    def __init__(self, pid: int) -> None:
        self._tasks = Path(f"/proc/{pid}/task")
        self._threads: dict[str, str] = {}
        self._seconds: dict[str, float] = {}

    def look(self) -> None:
        # A thread that a worker starts has that worker's name, so only the first thread of each name counts.
        for thread in sorted(os.listdir(self._tasks), key=int):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # the thread has ended
                name = (self._tasks / thread / "comm").read_text()
                if name.startswith(("yoke cpu", "yoke cuda")) and self._threads.setdefault(name, thread) == thread:
                    self._seconds[name] = int((self._tasks / thread / "schedstat").read_text().split()[0]) / 1e9

    def total(self) -> float:
        return sum(self._seconds.values())


def finish(process: "subprocess.Popen[str]", watch: bool) -> tuple[float, float]:
    """Waits for the process, and returns its CPU seconds and those of its workers."""
    workers = WorkerThreads(process.pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0]:
        workers.look()
        time.sleep(0.005)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    return ended[2].ru_utime + ended[2].ru_stime, workers.total()


@dataclass
class Bench:
    """The program, and where it runs."""

    program: Path
    folder: Path
    cores: list[int]
    is_quick: bool
    stand_in: Path = Path()  # the CUDA stand-in's directory, for modelled runs

    def size(self, full: int) -> int:
        return max(full // 1000, 8) if self.is_quick else full

    def _start(self, command: Sequence[object], cores: Sequence[int], modelled: bool) -> "subprocess.Popen[str]":
        environment = os.environ | {"YOKE_DEVICES": "cuda" if modelled else "cpu", "YOKE_QUIET": "1"}
        environment["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's idle threads would spin
        if "PYTHONPATH" in environment:  # the process starts in another directory
            environment["PYTHONPATH"] = ":".join(map(os.path.abspath, environment["PYTHONPATH"].split(":")))
        if modelled:
            (self.folder / "counts.json").unlink(missing_ok=True)
            environment["YOKE_STAND_IN_MODEL"] = "counts.json"
            environment["LD_LIBRARY_PATH"] = f"{self.stand_in}:{os.getenv('LD_LIBRARY_PATH', '')}".rstrip(":")
        words = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
        with (self.folder / "errors").open("w") as errors:
            pipe = subprocess.PIPE
            return subprocess.Popen(
                words, cwd=self.folder, env=environment, stdin=pipe, stdout=pipe, stderr=errors, text=True
            )

    def _check(self, process: "subprocess.Popen[str]", refusal: str | None = None) -> None:
        errors = (self.folder / "errors").read_text()
        if process.returncode != 0 if refusal is None else refusal not in errors:
            raise RuntimeError(f"{process.args!r} ended with status {process.returncode}:\n{errors}")

    def run(
        self,
        command: Sequence[object],
        cores: Sequence[int] | None = None,
        *,
        modelled: bool = False,
        watch: bool = False,
        refusal: str | None = None,
    ) -> Usage:
        """Runs a command that prints little. It must succeed, or else fail with the message `refusal`."""
        start = time.perf_counter()
        with self._start(command, cores or self.cores, modelled) as process:
            cpu_seconds, worker_cpu_seconds = finish(process, watch)
            seconds = time.perf_counter() - start
        self._check(process, refusal)
        return Usage(seconds, cpu_seconds, worker_cpu_seconds, None)

    def yoke(self, arguments: str, cores: Sequence[int] | None = None, **how: Any) -> Usage:
        """Runs one of yoke's commands that compute. Its outputs must be in out/, which is emptied first."""
        for old in [*(self.folder / "out").iterdir(), self.folder / "report.json"]:
            old.unlink(missing_ok=True)
        usage = self.run([self.program, *shlex.split(arguments), "--report", "report.json"], cores, **how)
        result = {} if how.get("refusal") else self.read("report.json")["result"]
        if "read_cpu_seconds" in result:
            usage.serial_cpu_seconds = result["read_cpu_seconds"] + result["write_cpu_seconds"]
        return usage

    def call(self, name: str, items: int, shares: Sequence[Sequence[int]], *, modelled: bool = False) -> Usage:
        """Divides a call of calls.py among processes, one on each of these sets of cores, which start it together."""
        command = [sys.executable, CALLS, name, items // len(shares)]
        if modelled:
            # An installed package names its toolkit in an RPATH, which comes before LD_LIBRARY_PATH.
            command = ["env", f"LD_PRELOAD={next(self.stand_in.glob('libcudart.so.*'))}", *command]
        with contextlib.ExitStack() as stack:
            processes = [stack.enter_context(self._start(command, cores, modelled)) for cores in shares]
            for process in processes:
                assert process.stdout
                process.stdout.readline()
            for process in processes:
                assert process.stdin
                process.stdin.close()
            worker_cpu_seconds = sum(finish(process, watch=modelled)[1] for process in processes)
            for process in processes:
                self._check(process)
            parts = [json.load(process.stdout) for process in processes if process.stdout]
        return Usage(
            max(part["seconds"] for part in parts),
            sum(part["cpu_seconds"] for part in parts),
            worker_cpu_seconds,
            max(part["serial_cpu_seconds"] for part in parts),
        )

    def read(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())
