"""Heat out of cache, beside Devito and pystencils on the same cores. Writes JSON, in about three minutes.

Needs yoke, a C compiler, and: pip install devito pystencils
"""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from recording import new_parser, positive, record, versions
from stencil_peers import HEAT, HEAT_ALPHA, Grid, devito_runs, fastest, pystencils_runs

import yoke

STEPS = 64
SHAPES = (8192, 8192), (384, 384, 384)

METHOD = (
    f"{STEPS} steps of heat with a zero boundary, with one thread on each core. The libraries take turns in each "
    "round; rates and ratios are medians over rounds, and results are compared. A peer's time is that of its steps "
    "alone, on arrays that are already in place and with its code compiled. It has the fastest of several settings, "
    "tried beforehand, and may fuse and reorder arithmetic. 'yoke' is the whole call, which also allocates, and copies "
    "the grid in and out; 'yoke_steps' leaves those copies out."
)


def measure(grid: Grid, threads: int, rounds: int) -> dict[str, Any]:
    peers = {
        "devito": fastest(devito_runs(HEAT, {"u": grid}, threads)),
        "pystencils": fastest(pystencils_runs(HEAT, {"u": grid}, threads)),
    }
    times: list[dict[str, float]] = []
    for _ in range(rounds):
        with yoke.Session(devices="cpu", cpus=threads) as session:
            start = time.perf_counter()
            result = yoke.stencil(grid, f"heat:{HEAT_ALPHA}", STEPS)
            seconds = {"yoke": time.perf_counter() - start}
        phases = session.report()["phases"]
        seconds["yoke_steps"] = phases["compute"] + phases["exchange"]
        for name, (_, run) in peers.items():
            seconds[name], theirs = run(STEPS)
            if np.abs(theirs - result).max() > 100 * np.finfo(grid.dtype).eps:
                raise SystemExit(f"{name} and yoke disagree")
        times.append(seconds)

    def median(figure: Callable[[dict[str, float]], float]) -> float:
        return round(statistics.median(map(figure, times)), 2)

    def rate(name: str) -> float:
        return median(lambda seconds: grid.size * STEPS / seconds[name] / 1e9)

    def ratio(name: str) -> float:
        return median(lambda seconds: min(seconds[peer] for peer in peers) / seconds[name])

    return {
        "grid": "x".join(map(str, grid.shape)),
        "type": grid.dtype.name,
        "gigacells_per_second": {name: rate(name) for name in times[0]},
        "against_faster_peer": {name: ratio(name) for name in ("yoke", "yoke_steps")},
        "settings": {name: setting for name, (setting, _) in peers.items()},
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=positive, default=7)
    parser.add_argument("--types", nargs="+", choices=["float32", "float64"], default=["float32", "float64"])
    options = parser.parse_args()

    threads = len(os.sched_getaffinity(0))
    random = np.random.default_rng(1)
    cpu = yoke.devices()["cpu"]
    packages = "numpy", "devito", "pystencils"
    result = {
        "version": yoke.__version__,
        "hardware": {"cpu": cpu["model"], "cpu_path": cpu["path"], "cores_used": threads},
        "software": versions(*packages),
        "method": METHOD,
        "rows": [
            measure(random.random(shape).astype(real), threads, options.rounds)
            for real in options.types
            for shape in SHAPES
        ],
    }
    record(result, options.output)


if __name__ == "__main__":
    main()
