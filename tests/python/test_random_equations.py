"""Random programs equal NumPy's evaluation of their text, bit for bit."""

import numpy as np
import pytest

import yoke
from numpy_equations import BOUNDARIES, assert_same_bits, numpy_run, random_program

pytestmark = pytest.mark.filterwarnings("ignore:.*(NaN|infinit):RuntimeWarning")

SHAPES = {
    1: [(1,), (3,), (17,), (40_001,)],
    2: [(1, 1), (2, 5), (1, 70), (90, 1), (300, 3), (75, 131), (11, 1100)],
    3: [(1, 1, 1), (3, 2, 4), (40, 37, 1), (50, 1, 33), (1, 30, 35), (23, 14, 37)],
}
ON_DEVICES = [
    {"devices": "opencl"},
    {"devices": "cpu,opencl", "partitioner": "static:0.4"},
    {"devices": "cpu,opencl", "partitioner": "static:0.7", "memory": "unified"},
]


def check(random, program, shape, boundary, dtype, runs):
    """Makes some steps with each of the runs' options in turn. Returns the share of cells that are finite."""
    text, arrays, numbers = program
    fields = {name: random.normal(size=shape).astype(dtype) for name in arrays}
    fields |= {name: random.normal() for name in numbers}
    time_block = [None, None, 1, 2, 5][random.integers(5)]
    stencil = yoke.Stencil(text, fields, boundary, time_block=time_block, **runs[0])
    steps = [int(random.integers(1, 8)) for _ in runs]
    for count, options in zip(steps, runs, strict=True):
        assert stencil.run(count, **options) == count
    expected = numpy_run(text, fields, boundary, shape, dtype, sum(steps))
    for name, cells in expected.items():
        assert_same_bits(stencil[name], cells, f"{name} of {stencil}, {time_block=}, {steps=}, {runs}\n{text}")
    return np.mean([np.isfinite(cells).mean() for cells in expected.values()])


@pytest.mark.parametrize(
    ("axes", "fields", "radius", "dtype"),
    [(1, 3, 8, np.float32), (2, 16, 8, np.float64), (3, 4, 3, np.float32)],
)
def test_cpus_equal_numpy_on_every_shape_and_boundary(random, axes, fields, radius, dtype):
    program = random_program(random, axes, fields, radius)
    runs = [{"devices": "cpu"}] * 2
    for shape in SHAPES[axes][:-1]:
        check(random, program, shape, list(random.choice(BOUNDARIES, axes)), dtype, runs)
    for first in range(len(BOUNDARIES)):
        boundary = [BOUNDARIES[(first + 2 * axis + axis // 2) % len(BOUNDARIES)] for axis in range(axes)]
        assert check(random, program, SHAPES[axes][-1], boundary, dtype, runs) >= 0.5


@pytest.mark.parametrize(
    ("shape", "fields", "radius", "boundary", "dtype"),
    [
        ((75, 131), 3, 2, ["periodic", "mirror"], np.float32),
        ((41, 19, 37), 2, 1, ["reflect", "fixed", "nearest"], np.float64),
    ],
)
def test_devices_splits_and_memory_modes_equal_numpy(opencl, random, shape, fields, radius, boundary, dtype):
    program = random_program(random, len(shape), fields, radius)
    with yoke.Session() as session:
        assert check(random, program, shape, boundary, dtype, ON_DEVICES) >= 0.5
    assert {worker["kind"] for worker in session.report()["workers"] if worker["items"]} == {"cpu", "opencl"}
