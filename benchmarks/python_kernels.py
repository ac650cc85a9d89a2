"""Kernels from Python on CPUs, beside Numba on the same cores. Writes JSON, in about half a minute.

Needs yoke, a C++ compiler, and: pip install numba
"""

import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from recording import new_parser, positive, record, versions

import yoke

# Idle threads of either library spin for a moment, and would take the other's cores.
PAUSE_SECONDS = 0.03
METHOD = (
    "Whole calls on NumPy arrays, with one thread on each core and the code compiled beforehand. Numba has "
    "parallel=True, error_model='numpy' and no fastmath, and runs the same formulas in the same order. The libraries "
    "take turns in each round, in which each makes one untimed call and then several timed ones. Rates and ratios are "
    "medians over rounds, and the results are compared: Black-Scholes to 1e-11, since exp and log differ, and the "
    "others bit for bit."
)
parallel = numba.njit(parallel=True, error_model="numpy")


@parallel
def numba_saxpy(a: Any, x: Any, y: Any) -> None:
    for i in numba.prange(len(y)):
        y[i] = a * x[i] + y[i]


NORMAL = """
double normal(double d) {
    double k = 1 / (1 + 0.2316419 * fabs(d));
    double series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    double tail = 0.3989422804014327 * exp(-0.5 * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}
"""
BLACK_SCHOLES = """
double spread = sigma * sqrt(years[i]);
double d = (log(price[i] / strike[i]) + (rate + 0.5 * sigma * sigma) * years[i]) / spread;
double first = normal(d), second = normal(d - spread), discounted = strike[i] * exp(-rate * years[i]);
call[i] = price[i] * first - discounted * second;
put[i] = discounted * (1 - second) - price[i] * (1 - first);
"""


@numba.njit(error_model="numpy", inline="always")
def normal(d: float) -> float:
    k = 1 / (1 + 0.2316419 * abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.3989422804014327 * math.exp(-0.5 * d * d) * series
    return 1 - tail if d > 0 else tail


@parallel
def numba_black_scholes(rate: float, sigma: float, price: Any, strike: Any, years: Any, call: Any, put: Any) -> None:
    for i in numba.prange(len(call)):
        spread = sigma * math.sqrt(years[i])
        d = (math.log(price[i] / strike[i]) + (rate + 0.5 * sigma * sigma) * years[i]) / spread
        first, second, discounted = normal(d), normal(d - spread), strike[i] * math.exp(-rate * years[i])
        call[i] = price[i] * first - discounted * second
        put[i] = discounted * (1 - second) - price[i] * (1 - first)


NBODY = """
real ax = 0, ay = 0, az = 0;
for (int j = 0; j < n; j++) {
    real dx = position[3*j] - position[3*i];
    real dy = position[3*j + 1] - position[3*i + 1];
    real dz = position[3*j + 2] - position[3*i + 2];
    real squared = dx*dx + dy*dy + dz*dz + softening;
    real pull = mass[j] / (squared * sqrt(squared));
    ax += pull * dx, ay += pull * dy, az += pull * dz;
}
velocity[3*i] += dt * ax, velocity[3*i + 1] += dt * ay, velocity[3*i + 2] += dt * az;
for (int k = 0; k < 3; k++) moved[3*i + k] = position[3*i + k] + dt * velocity[3*i + k];
"""


@parallel
def numba_nbody(n: int, dt: Any, softening: Any, mass: Any, position: Any, velocity: Any, moved: Any) -> None:
    for i in numba.prange(n):
        ax = ay = az = mass.dtype.type(0)
        for j in range(n):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + softening
            pull = mass[j] / (squared * np.sqrt(squared))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        velocity[i, 0] += dt * ax
        velocity[i, 1] += dt * ay
        velocity[i, 2] += dt * az
        for k in range(3):
            moved[i, k] = position[i, k] + dt * velocity[i, k]


@dataclass
class Case:
    name: str
    size: int
    work: int  # the items, or the pairs of bodies
    ours: yoke.Kernel
    theirs: Callable[..., None]
    read: tuple[Any, ...]
    written: tuple[Any, ...]
    tolerance: float = 0


def saxpy(n: int, random: np.random.Generator) -> Case:
    ours = yoke.kernel("float a, const float* x, float* y", "y[i] = a * x[i] + y[i];", "saxpy")
    x, y = random.random((2, n), np.float32)
    return Case("saxpy, float32", n, n, ours, numba_saxpy, (np.float32(0.3), x), (y,))


def black_scholes(n: int, random: np.random.Generator) -> Case:
    parameters = "double rate, double sigma, const double* price, const double* strike, const double* years"
    ours = yoke.kernel(f"{parameters}, double* call, double* put", BLACK_SCHOLES, "black_scholes", helpers=NORMAL)
    read = 0.02, 0.3, random.uniform(5, 30, n), random.uniform(1, 100, n), random.uniform(0.25, 10, n)
    return Case("Black-Scholes, float64", n, n, ours, numba_black_scholes, read, (np.zeros(n), np.zeros(n)), 1e-11)


def nbody(n: int, real: Any, random: np.random.Generator) -> Case:
    parameters = "int n, real dt, real softening, const real* mass, const real* position, real* velocity, real* moved"
    c_type = "float" if real is np.float32 else "double"
    ours = yoke.kernel(parameters.replace("real", c_type), NBODY.replace("real", c_type), "nbody")
    read = n, real(0.01), real(1e-3), np.full(n, 1 / n, real), random.normal(size=(n, 3)).astype(real)
    written = np.zeros((n, 3), real), np.zeros((n, 3), real)
    return Case(f"N-body step, {real.__name__}", n, n * n, ours, numba_nbody, read, written)


def seconds_of(function: Callable[..., None], arguments: tuple[Any, ...], calls: int) -> float:
    time.sleep(PAUSE_SECONDS)
    function(*arguments)
    start = time.perf_counter()
    for _ in range(calls):
        function(*arguments)
    return (time.perf_counter() - start) / calls


def measure(case: Case, rounds: int) -> dict[str, Any]:
    functions: dict[str, Callable[..., None]] = {"yoke": case.ours, "numba": case.theirs}
    results = {name: tuple(array.copy() for array in case.written) for name in functions}
    for name, function in functions.items():
        function(*case.read, *results[name])
    for ours, theirs in zip(results["yoke"], results["numba"], strict=True):
        if not np.abs(ours - theirs).max() <= case.tolerance:
            raise SystemExit(f"{case.name}: Numba and yoke disagree")

    # Both are timed on the same arrays, since their place in memory changes the rate.
    arguments = *case.read, *case.written
    calls = math.ceil(0.1 / seconds_of(case.theirs, arguments, 1))
    times = [{name: seconds_of(each, arguments, calls) for name, each in functions.items()} for _ in range(rounds)]
    medians = {name: statistics.median(each[name] for each in times) for name in functions}
    return {
        "kernel": case.name,
        "items": case.size,
        "milliseconds_a_call": {name: round(1e3 * seconds, 4) for name, seconds in medians.items()},
        "millions_per_second": {name: round(case.work / seconds / 1e6, 1) for name, seconds in medians.items()},
        "against_numba": round(statistics.median(each["numba"] / each["yoke"] for each in times), 2),
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=positive, default=9)
    parser.add_argument("--quick", action="store_true", help="one round of small arrays, to check that it runs")
    options = parser.parse_args()

    threads = len(os.sched_getaffinity(0))
    numba.set_num_threads(threads)
    yoke.configure(devices="cpu", cpus=threads)
    random = np.random.default_rng(1)
    items, bodies = (1 << 14, 256) if options.quick else (1 << 22, 4096)
    cases = (
        saxpy(16 * items, random),
        saxpy(items // 4, random),
        black_scholes(items, random),
        nbody(bodies, np.float64, random),
        nbody(bodies, np.float32, random),
    )
    rows = [measure(case, 1 if options.quick else options.rounds) for case in cases]
    cpu = yoke.devices()["cpu"]
    result = {
        "version": yoke.__version__,
        "hardware": {"cpu": cpu["model"], "cpu_path": cpu["path"], "cores_used": threads},
        "software": versions("numpy", "numba") | {"numba_threads": numba.threading_layer()},
        "method": METHOD,
        "rows": rows,
    }
    record(result, options.output)


if __name__ == "__main__":
    main()
