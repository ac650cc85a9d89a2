"""The jobs of stencil.py and equations.py, and each peer's way to run them. A peer may fuse and reorder arithmetic."""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import devito
import numpy as np
import pystencils
import sympy
from numpy.typing import NDArray

Grid = NDArray[np.floating[Any]]
Fields = Mapping[str, Grid]
Run = Callable[[int], tuple[float, Grid]]  # from steps, to seconds and the field u
Read = Callable[..., Any]  # from a name, and perhaps an axis and a distance, to its value in some library's terms

ORDER_8 = 8 / 5, -1 / 5, 8 / 315, -1 / 560
HEAT_ALPHA = 0.1


@dataclass(frozen=True)
class Job:
    """Equations with a zero boundary, written once for every library."""

    name: str
    radius: int
    ranges: Mapping[str, tuple[float, float]]  # of each array's random first values
    equations: Callable[[Read, int], dict[str, Any]]  # from the reader and the axes, to each field's next value

    def first_values(self, shape: tuple[int, ...], real: str) -> dict[str, Grid]:
        random = np.random.default_rng(1)
        return {name: random.uniform(*within, shape).astype(real) for name, within in self.ranges.items()}


def ring(at: Read, name: str, axes: int, distance: int = 1) -> Any:
    cells = [at(name, axis, side * distance) for axis in range(axes) for side in (-1, 1)]
    return sum(cells[1:], cells[0])


def wave(at: Read, axes: int) -> dict[str, Any]:
    rings = (weight * ring(at, "u", axes, distance) for distance, weight in enumerate(ORDER_8, 1))
    laplacian = sum(rings, -205 / 72 * axes * at("u"))
    return {"u": 2 * at("u") - at("old") + at("c") * laplacian, "old": at("u")}


def gray_scott(at: Read, axes: int) -> dict[str, Any]:
    u, v = at("u"), at("v")
    reaction = u * v * v
    return {
        "u": u + 0.16 * (ring(at, "u", axes) - 2 * axes * u) - reaction + 0.035 * (1 - u),
        "v": v + 0.08 * (ring(at, "v", axes) - 2 * axes * v) + reaction - 0.1 * v,
    }


WAVE = Job("wave", 4, {"u": (0, 1), "old": (0, 1), "c": (0.05, 0.15)}, wave)
GRAY_SCOTT = Job("gray-scott", 1, {"u": (0.4, 0.6), "v": (0.2, 0.3)}, gray_scott)
JACOBI = Job(
    "jacobi", 1, {"u": (0, 1), "f": (0, 0.01)}, lambda at, axes: {"u": 0.5 / axes * (ring(at, "u", axes) + at("f"))}
)
HEAT = Job(
    "heat",
    1,
    {"u": (0, 1)},
    lambda at, axes: {"u": HEAT_ALPHA * ring(at, "u", axes) + (1 - 2 * axes * HEAT_ALPHA) * at("u")},
)


def devito_runs(job: Job, first: Fields, threads: int) -> Iterator[tuple[str, Run]]:
    """The wave has Devito's usual three buffers in time, so `old` is never copied."""
    devito.configuration["log-level"] = "ERROR"
    devito.configuration["language"] = "openmp"
    shape = first["u"].shape
    space = devito.Grid(shape=shape, dtype=first["u"].dtype.type)
    changing = [name for name in job.equations(lambda *_: 0, len(shape)) if name != "old"]
    buffers = 3 if "old" in first else 2
    functions = {
        name: devito.TimeFunction(name=name, grid=space, space_order=job.radius, time_order=buffers - 1)
        if name in changing
        else devito.Function(name=name, grid=space, space_order=job.radius)
        for name in first
        if name != "old"
    }

    def at(name: str, axis: int = 0, distance: int = 0) -> Any:
        along = space.dimensions[axis]
        return (
            functions["u"].backward if name == "old" else functions[name].subs(along, along + distance * along.spacing)
        )

    results = job.equations(at, len(shape))
    equations = [devito.Eq(functions[name].forward, results[name]) for name in changing]

    def run(operator: Any, blocks: dict[str, int], steps: int) -> tuple[float, Grid]:
        for name, values in first.items():
            functions.get(name, functions["u"]).data[-1 if name == "old" else 0 if name in changing else ...] = values
        summary = operator.apply(time_m=0, time_M=steps - 1, nthreads=threads, **blocks)
        return sum(part.time for part in summary.values()), np.asarray(functions["u"].data[steps % buffers])

    for name, options in ("default", {}), ("unblocked", {"blocklevels": 0}), ("blockinner", {"blockinner": True}):
        operator = devito.Operator(equations, opt=("advanced", options))
        names = [parameter.name for parameter in operator.parameters if parameter.name.endswith("blk0_size")]
        for size in (8, 16, 32, 64) if names else (0,):
            last = "xyz"[len(shape) - 1]
            blocks = {block: shape[-1] if block[0] == last else size for block in names}
            yield f"{name} {blocks}", functools.partial(run, operator, blocks)


def padded(like: Grid, radius: int) -> Grid:
    """Returns zeros with a border, in which each row's first inner cell starts a cache line."""
    line = 64 // like.itemsize
    width = like.shape[-1] + 2 * radius
    shape = *(side + 2 * radius for side in like.shape[:-1]), -(-width // line) * line
    memory = np.zeros(np.prod(shape) + 2 * line, like.dtype)
    start = -memory.ctypes.data % 64 // like.itemsize + line - radius
    return memory[start : start + np.prod(shape)].reshape(shape)[..., :width]


def pystencils_runs(job: Job, first: Fields, threads: int) -> Iterator[tuple[str, Run]]:
    """It is for jobs with no `old`."""
    axes = first["u"].ndim
    inner = (slice(job.radius, -job.radius),) * axes
    changing = list(job.equations(lambda *_: 0, axes))
    arrays = {name: padded(first["u"], job.radius) for name in [*first, *(f"next_{name}" for name in changing)]}
    fields = {name: pystencils.Field.create_from_numpy_array(name, array) for name, array in arrays.items()}
    results = job.equations(lambda name, axis=0, distance=0: fields[name].neighbor(axis, distance), axes)
    updates = pystencils.simp.sympy_cse(
        pystencils.AssignmentCollection(
            {fields[f"next_{name}"].center: sympy.sympify(results[name]) for name in changing}
        )
    )

    def run(kernel: Any, steps: int) -> tuple[float, Grid]:
        for name, values in first.items():
            arrays[name][inner] = values
        start = time.perf_counter()
        for _ in range(steps):
            kernel(**arrays)
            for name in changing:
                arrays[name], arrays[f"next_{name}"] = arrays[f"next_{name}"], arrays[name]
        return time.perf_counter() - start, arrays["u"][inner]

    for name in "compiler's vectors", "own vectors", "streaming stores":
        config = pystencils.CreateKernelConfig(target=pystencils.Target.CurrentCPU, default_dtype=first["u"].dtype.name)
        config.cpu.openmp.enable = True
        config.cpu.openmp.num_threads = threads
        config.cpu.vectorize.enable = name != "compiler's vectors"
        config.cpu.vectorize.assume_inner_stride_one = True
        if name == "streaming stores":
            config.cpu.vectorize.assume_aligned = config.cpu.vectorize.use_nontemporal_stores = True
        try:
            yield name, functools.partial(run, pystencils.create_kernel(updates, config).compile())
        except NotImplementedError as error:
            print(f"pystencils, {name}: {error}", file=sys.stderr)


def numpy_run(job: Job, first: Fields, steps: int) -> tuple[float, Grid]:
    """Evaluates the equations on slices of padded arrays, with NumPy's one thread."""
    shape = first["u"].shape
    arrays = {name: np.pad(values, job.radius) for name, values in first.items()}

    def at(name: str, axis: int = 0, distance: int = 0) -> Grid:
        starts = (job.radius + (distance if own == axis else 0) for own in range(len(shape)))
        return arrays[name][tuple(slice(start, start + side) for start, side in zip(starts, shape, strict=True))]

    start = time.perf_counter()
    for _ in range(steps):
        results = job.equations(at, len(shape))
        if results.pop("old", None) is not None:
            arrays["u"], arrays["old"] = arrays["old"], arrays["u"]
        for name, values in results.items():
            at(name)[...] = values
    return time.perf_counter() - start, at("u")


def fastest(runs: Iterator[tuple[str, Run]]) -> tuple[str, Run]:
    return min(runs, key=lambda named: min(named[1](6)[0] for _ in range(2)))
