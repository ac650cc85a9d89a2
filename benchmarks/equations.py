"""Programs of equations beside Devito, pystencils and NumPy on the same cores. Writes JSON, in about ten minutes.

Needs yoke, a C++ compiler, and: pip install devito pystencils
"""

from __future__ import annotations

import functools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from recording import new_parser, positive, record, versions
from stencil_peers import GRAY_SCOTT, JACOBI, WAVE, Fields, Grid, Job, devito_runs, fastest, numpy_run, pystencils_runs

import yoke

STEPS = 64
NUMPY_STEPS = 2
SQUARE, CUBE = (8192, 8192), (384, 384, 384)
CASES = (WAVE, SQUARE), (WAVE, CUBE), (GRAY_SCOTT, SQUARE), (JACOBI, SQUARE)

METHOD = (
    f"{STEPS} steps with a zero boundary from random fields, with one thread on each core. The libraries take turns in "
    "each round, and rates and ratios are medians over rounds. Each is timed on its steps alone, on arrays that are in "
    "place and with its code compiled; 'yoke_whole' also allocates, and copies the fields in and u out. A peer "
    "has the fastest of several settings, tried beforehand, and may fuse and reorder arithmetic and flush "
    f"subnormals. yoke also watches every step for NaN. NumPy has one thread and makes {NUMPY_STEPS} steps, whose bits "
    "must equal yoke's. Memory is the peak of the whole command on .npy files, over two copies of the changing "
    "fields and one of the constants."
)


@dataclass(frozen=True)
class Text:
    """An expression of a program, which Python's operators make longer."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: object) -> Text:
        return Text(f"({self} + {other})")

    def __sub__(self, other: object) -> Text:
        return Text(f"({self} - {other})")

    def __mul__(self, other: object) -> Text:
        return Text(f"({self} * {other})")

    def __rsub__(self, other: object) -> Text:
        return Text(f"({other} - {self})")

    def __rmul__(self, other: object) -> Text:
        return Text(f"({other} * {self})")


def program_of(job: Job, axes: int) -> str:
    def at(name: str, axis: int = 0, distance: int = 0) -> Text:
        return Text(f"{name}{[distance if own == axis else 0 for own in range(axes)]}")

    return "".join(f"{name} = {text}\n" for name, text in job.equations(at, axes).items())


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def yoke_run(job: Job, first: Fields, steps: int) -> tuple[dict[str, float], Grid]:
    start = time.perf_counter()
    stencil = yoke.Stencil(program_of(job, first["u"].ndim), first)
    stencil.run(steps)
    result = stencil["u"]
    whole = time.perf_counter() - start
    stencil.run(1)  # Reading freed the fields' second copy, and a peer's arrays are all in place before it is timed.
    return {"yoke": seconds_of(lambda: stencil.run(steps)), "yoke_whole": whole}, result


def median(rounds: list[dict[str, float]], figure: Callable[[dict[str, float]], float]) -> float:
    return round(statistics.median(map(figure, rounds)), 2)


def beside_peers(job: Job, first: Fields, threads: int, rounds: int) -> dict[str, Any]:
    peers = {"devito": fastest(devito_runs(job, first, threads))}
    if job is not WAVE:
        peers["pystencils"] = fastest(pystencils_runs(job, first, threads))
    numpy_seconds, expected = numpy_run(job, first, NUMPY_STEPS)
    if not np.array_equal(yoke_run(job, first, NUMPY_STEPS)[1], expected):
        raise SystemExit(f"NumPy and yoke disagree on {job.name}")
    times = []
    for _ in range(rounds):
        seconds, result = yoke_run(job, first, STEPS)
        for name, (_, run) in peers.items():
            seconds[name], theirs = run(STEPS)
            if np.abs(theirs - result).max() > 1e4 * np.finfo(result.dtype).eps * np.abs(result).max():
                raise SystemExit(f"{name} and yoke disagree on {job.name}")
        times.append(seconds | {"numpy": numpy_seconds / NUMPY_STEPS * STEPS})

    def rate(name: str) -> float:
        return median(times, lambda seconds: expected.size * STEPS / seconds[name] / 1e9)

    def ratio(name: str) -> float:
        return median(times, lambda seconds: min(seconds[peer] for peer in peers) / seconds[name])

    return {
        "job": job.name,
        "grid": "x".join(map(str, expected.shape)),
        "type": expected.dtype.name,
        "gigacells_per_second": {name: rate(name) for name in times[0]},
        "against_faster_peer": {name: ratio(name) for name in ("yoke", "yoke_whole")},
        "against_numpy": median(times, lambda seconds: seconds["numpy"] / seconds["yoke"]),
        "settings": {name: setting for name, (setting, _) in peers.items()},
    }


def times_of(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Returns each call's time over the first one's. They take turns, after a round that is not counted."""
    times = [{name: seconds_of(call) for name, call in calls.items()} for _ in range(rounds + 1)][1:]
    base, *others = calls
    return {name: round(statistics.median(each[name] / each[base] for each in times), 2) for name in others}


def single_steps(real: str, rounds: int) -> dict[str, float]:
    steps = 200
    first = JACOBI.first_values((1024, 1024), real)
    unblocked = yoke.Stencil(program_of(JACOBI, 2), first, time_block=1)
    usual = yoke.Stencil(program_of(JACOBI, 2), first)
    calls = {"one call": lambda: unblocked.run(steps), real: lambda: [usual.run(1) for _ in range(steps)]}
    return times_of(calls, 3 * rounds)


def thin_grids(rounds: int) -> dict[str, dict[str, float]]:
    """The boundary is `nearest`, since a zero one would drain a thin grid to subnormals."""
    grids = {"x".join(map(str, shape)): shape for shape in ((2048, 2048), (4194304, 1), (2048, 2048, 1))}
    heat, jacobi = {}, {}
    for name, shape in grids.items():
        first = JACOBI.first_values(shape, "float32")
        heat[name] = functools.partial(yoke.stencil, first["u"], "heat", STEPS, "nearest")
        jacobi[name] = functools.partial(yoke.Stencil(program_of(JACOBI, len(shape)), first, "nearest").run, STEPS)
    return {"heat's weights": times_of(heat, 3 * rounds), "jacobi": times_of(jacobi, 3 * rounds)}


def whole_command(program: str, job: Job, first: Fields) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "program").write_text(program_of(job, first["u"].ndim))
        for name, values in first.items():
            np.save(Path(directory, name), values)
        command = [program, "stencil", "--program", "program", "--steps", str(STEPS), "--devices", "cpu", "-o", "out"]
        command += [f"--field={name}={name}.npy" for name in first]
        timed = subprocess.run(
            ["/usr/bin/time", "-f", "%e %M", *command], cwd=directory, check=True, capture_output=True, text=True
        )
        changing = len(list(Path(directory, "out").iterdir()))
    seconds, kibibytes = map(float, timed.stderr.split()[-2:])
    return {"seconds": seconds, "memory": round(1024 * kibibytes / first["u"].nbytes / (len(first) + changing), 2)}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--types", nargs="+", choices=["float32", "float64"], default=["float32", "float64"])
    parser.add_argument("--program", type=os.path.abspath, default="build/release/bin/yoke", help="the yoke command")
    options = parser.parse_args()

    threads = len(os.sched_getaffinity(0))
    yoke.configure(devices="cpu", cpus=threads)
    rows = []
    for real in options.types:
        for job, shape in CASES:
            first = job.first_values(shape, real)
            rows.append(beside_peers(job, first, threads, options.rounds))
            rows[-1]["command"] = whole_command(options.program, job, first)
    cpu = yoke.devices()["cpu"]
    result = {
        "version": yoke.__version__,
        "hardware": {"cpu": cpu["model"], "cpu_path": cpu["path"], "cores_used": threads},
        "software": versions("numpy", "devito", "pystencils"),
        "method": METHOD,
        "rows": rows,
        "time_of_single_steps": [single_steps(real, options.rounds) for real in options.types],
        "time_against_square": thin_grids(options.rounds),
    }
    record(result, options.output)


if __name__ == "__main__":
    main()
