"""Heat on one NVIDIA GPU: `yoke stencil` beside JAX and Triton. Writes JSON, in about 40 seconds.

Needs the yoke command, 8 GiB on the GPU, 4 GiB in TMPDIR, and: pip install 'jax[cuda13]' torch triton
"""

import functools
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
import triton
import triton.language as tl
from numpy.typing import NDArray
from recording import new_parser, positive, record, versions

Grid = NDArray[np.floating[Any]]
Run = Callable[[int], tuple[float, Callable[[], Grid]]]  # from steps, to seconds and a way to fetch the result
ALPHA = 0.1
SHAPES = (8192, 8192), (512, 512, 512)
TRIAL_STEPS = 16  # Every setting's steps in one launch divide this.

METHOD = (
    "Heat with a zero boundary. Rates are medians over rounds, and results are compared. A peer's time is that of its "
    "steps alone, on arrays that are already on the GPU and with its code compiled. It has the fastest of several "
    "settings, tried beforehand, and may fuse and reorder arithmetic. 'yoke_command' is the whole process, from file "
    "to file, with its kernel in the cache. 'yoke_steps' is the phases compute and exchange of its report, which "
    "include the grid's copies to the GPU and back."
)


def jax_runs(grid: Grid) -> Iterator[tuple[str, Run]]:
    def step(_: int, cells: Any) -> Any:
        padded = jnp.pad(cells, 1)
        inner = (slice(1, -1),) * grid.ndim
        sides = slice(None, -2), slice(2, None)
        around = sum(padded[(*inner[:axis], side, *inner[axis + 1 :])] for axis in range(grid.ndim) for side in sides)
        return ALPHA * around + (1 - 2 * grid.ndim * ALPHA) * cells

    def advance(unroll: int, cells: Any, steps: Any) -> Any:
        def several(_: int, cells: Any) -> Any:
            return jax.lax.fori_loop(0, unroll, step, cells, unroll=True)

        return jax.lax.fori_loop(0, steps // unroll, several, cells)

    def run(compiled: Any, steps: int) -> tuple[float, Callable[[], Grid]]:
        start = time.perf_counter()
        result = compiled(on_gpu, steps).block_until_ready()
        return time.perf_counter() - start, lambda: np.asarray(result)

    on_gpu = jax.device_put(grid).block_until_ready()
    for unroll in 2, 4:  # An odd number would make the loop copy its result.
        yield f"unroll {unroll}", functools.partial(run, jax.jit(functools.partial(advance, unroll)))


@triton.jit
def is_inside(
    z: tl.tensor, y: tl.tensor, x: tl.tensor, nz: tl.constexpr, ny: tl.constexpr, nx: tl.constexpr
) -> tl.tensor:
    return (z >= 0) & (z < nz) & (y >= 0) & (y < ny) & (x >= 0) & (x < nx)


@triton.jit
def cells_after(
    steps: tl.constexpr,
    source: tl.tensor,
    z: tl.tensor,
    y: tl.tensor,
    x: tl.tensor,
    nz: tl.constexpr,
    ny: tl.constexpr,
    nx: tl.constexpr,
    alpha: tl.constexpr,
) -> tl.tensor:
    """Computes each step from the one before by recursion, and leaves it to the compiler to share the loads."""
    if steps == 0:
        cells = tl.load(source + (z * ny + y) * nx + x, is_inside(z, y, x, nz, ny, nx), 0.0)
    else:
        centre = cells_after(steps - 1, source, z, y, x, nz, ny, nx, alpha)
        around = cells_after(steps - 1, source, z, y, x - 1, nz, ny, nx, alpha)
        around += cells_after(steps - 1, source, z, y, x + 1, nz, ny, nx, alpha)
        around += cells_after(steps - 1, source, z, y - 1, x, nz, ny, nx, alpha)
        around += cells_after(steps - 1, source, z, y + 1, x, nz, ny, nx, alpha)
        if nz > 1:
            around += cells_after(steps - 1, source, z - 1, y, x, nz, ny, nx, alpha)
            around += cells_after(steps - 1, source, z + 1, y, x, nz, ny, nx, alpha)
            cells = around * alpha + centre * (1 - 6 * alpha)
        else:
            cells = around * alpha + centre * (1 - 4 * alpha)
        cells = tl.where(is_inside(z, y, x, nz, ny, nx), cells, 0.0)
    return cells


@triton.jit
def heat_kernel(
    source: tl.tensor,
    target: tl.tensor,
    nz: tl.constexpr,
    ny: tl.constexpr,
    nx: tl.constexpr,
    alpha: tl.constexpr,
    steps: tl.constexpr,
    rows: tl.constexpr,
    columns: tl.constexpr,
) -> None:
    x = tl.program_id(0) * columns + tl.arange(0, columns)[None, :]
    y = tl.program_id(1) * rows + tl.arange(0, rows)[:, None]
    z = tl.program_id(2)
    cells = cells_after(steps, source, z, y, x, nz, ny, nx, alpha)
    tl.store(target + (z * ny + y) * nx + x, cells, is_inside(z, y, x, nz, ny, nx))


def triton_runs(grid: Grid) -> Iterator[tuple[str, Run]]:
    nz, ny, nx = (1, *grid.shape)[-3:]
    on_gpu = torch.from_numpy(grid).cuda()

    def run(fused: int, rows: int, columns: int, steps: int) -> tuple[float, Callable[[], Grid]]:
        source, target = on_gpu.clone(), torch.empty_like(on_gpu)
        launch = heat_kernel[triton.cdiv(nx, columns), triton.cdiv(ny, rows), nz]
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(steps // fused):
            launch(source, target, nz, ny, nx, ALPHA, fused, rows, columns)
            source, target = target, source
        torch.cuda.synchronize()
        return time.perf_counter() - start, lambda: source.cpu().numpy()

    for fused, rows, columns in (1, 4, 128), (1, 8, 128), (2, 4, 128), (2, 16, 64):
        yield f"{fused} steps on {rows}x{columns} cells", functools.partial(run, fused, rows, columns)


def fastest(runs: Iterator[tuple[str, Run]]) -> tuple[str, Run]:
    return min(runs, key=lambda named: min(named[1](TRIAL_STEPS)[0] for _ in range(3)))


def time_yoke(command: str, folder: Path, steps: int) -> dict[str, float]:
    arguments = (
        f"stencil grid.npy --weights heat:{ALPHA} --steps {steps} --devices cuda:0 -q -o out.npy --report r.json"
    )
    (folder / "out.npy").unlink(missing_ok=True)
    start = time.perf_counter()
    subprocess.run([command, *arguments.split()], cwd=folder, check=True)
    whole = time.perf_counter() - start
    phases = json.loads((folder / "r.json").read_text())["phases"]
    return {"yoke_command": whole, "yoke_steps": phases["compute"] + phases["exchange"]}


def measure(grid: Grid, command: str, steps: int, rounds: int) -> dict[str, Any]:
    peers = {"jax": fastest(jax_runs(grid)), "triton": fastest(triton_runs(grid))}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "grid.npy", grid[(slice(32),) * (grid.ndim - 2) + (slice(256),) * 2])
        time_yoke(command, folder, TRIAL_STEPS)  # A corner of the grid puts the same kernel in the cache.
        np.save(folder / "grid.npy", grid)
        times = [time_yoke(command, folder, steps) for _ in range(rounds)]
        result = np.load(folder / "out.npy")
    for peer, (_, run) in peers.items():
        for seconds in times:
            seconds[peer], fetch = run(steps)
        if not np.abs(fetch() - result).max() <= steps * np.finfo(grid.dtype).eps:
            raise SystemExit(f"{peer} and yoke disagree")

    medians = {side: statistics.median(seconds[side] for seconds in times) for side in times[0]}
    return {
        "grid": "x".join(map(str, grid.shape)),
        "type": grid.dtype.name,
        "steps": steps,
        "seconds": {side: round(seconds, 3) for side, seconds in medians.items()},
        "gigacells_per_second": {
            side: round(grid.size * steps / seconds / 1e9, 1) for side, seconds in medians.items()
        },
        "settings": {peer: setting for peer, (setting, _) in peers.items()},
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--yoke", default="yoke", help="the command: a name on PATH, or an absolute path")
    parser.add_argument("--steps", type=positive, default=2048, help=f"a multiple of {TRIAL_STEPS}")
    parser.add_argument("--rounds", type=positive, default=1)
    parser.add_argument("--axes", nargs="+", type=int, choices=[2, 3], default=[2, 3])
    parser.add_argument("--types", nargs="+", choices=["float32", "float64"], default=["float64"])
    options = parser.parse_args()
    if options.steps % TRIAL_STEPS != 0:
        parser.error(f"--steps must be a multiple of {TRIAL_STEPS}")

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of the GPU's memory from the others.
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cuda")
    random = np.random.default_rng(1)
    result = {
        "version": subprocess.check_output([options.yoke, "--version"], text=True).strip(),
        "hardware": {"gpu": torch.cuda.get_device_name(0)},
        "software": versions("numpy", "jax", "torch", "triton"),
        "method": METHOD,
        "rows": [
            measure(random.random(shape, dtype=real), options.yoke, options.steps, options.rounds)
            for real in options.types
            for shape in SHAPES
            if len(shape) in options.axes
        ],
    }
    record(result, options.output)


if __name__ == "__main__":
    main()
