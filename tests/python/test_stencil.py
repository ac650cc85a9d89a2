import io
import json
import struct
import subprocess
import zlib

import numpy as np
import pytest
from scipy import ndimage

import yoke
from support import PROGRAM, needs_program

BOUNDARIES = "zero", "periodic", "fixed"


def scipy_steps(grid, weights, steps, boundary, coefficients=1.0):
    for _ in range(steps):
        if boundary == "periodic":
            # SciPy's own wrapping goes wrong on an axis much shorter than the weights.
            radii = [side // 2 for side in weights.shape]
            padded = np.pad(grid, [(r, r) for r in radii], mode="wrap")
            own = tuple(slice(r, r + n) for r, n in zip(radii, grid.shape, strict=True))
            grid = ndimage.correlate(padded, weights)[own] * coefficients
            continue
        stepped = ndimage.correlate(grid, weights, mode="constant") * coefficients
        if boundary == "fixed":
            inner = tuple(slice(s // 2, max(n - s // 2, 0)) for s, n in zip(weights.shape, grid.shape, strict=True))
            grid = grid.copy()
            grid[inner] = stepped[inner]
        else:
            grid = stepped
    return grid


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_equals_scipy(random, axes, boundary):
    for _ in range(8):
        grid = random.normal(size=random.integers(1, {1: 3000, 2: 90, 3: 20}[axes], axes))
        weights = random.normal(size=2 * random.integers(0, 5, axes) + 1)
        weights *= (random.random(weights.shape) < 0.6) / np.abs(weights).sum()
        steps = int(random.integers(0, 7))
        expected = scipy_steps(grid, weights, steps, boundary)
        np.testing.assert_allclose(yoke.stencil(grid, weights, steps, boundary), expected, rtol=0, atol=1e-14)
        single = yoke.stencil(grid.astype(np.float32), weights, steps, boundary)
        assert single.dtype == np.float32
        np.testing.assert_allclose(single, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("mode", ["nearest", "reflect", "mirror"])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_scipys_own_modes_equal_scipy(random, axes, mode):
    for _ in range(6):
        grid = random.normal(size=random.integers(2, {1: 3000, 2: 90, 3: 20}[axes], axes))
        weights = random.normal(size=2 * random.integers(0, 5, axes) + 1)
        expected, steps = grid, int(random.integers(1, 7))
        for _ in range(steps):
            expected = ndimage.correlate(expected, weights, mode=mode)
        np.testing.assert_allclose(yoke.stencil(grid, weights, steps, mode), expected, atol=1e-14 * abs(expected).max())


def test_each_axis_has_its_own_boundary(random):
    modes = {"zero": "constant", "periodic": "wrap", "nearest": "nearest", "reflect": "reflect", "mirror": "mirror"}
    grid = random.integers(-9, 10, (9, 12, 17)).astype(float)
    for _ in range(10):
        boundary, lines = random.choice(list(modes), 3), random.integers(-3, 4, (3, 5))
        expected = grid
        for axis in [0, 1, 2] * 2:
            expected = ndimage.correlate1d(expected, lines[axis], axis, mode=modes[boundary[axis]])
        assert np.array_equal(yoke.stencil(grid, np.einsum("i,j,k", *lines), 2, boundary), expected)


def test_presets_and_wrapping_are_scipys(random):
    grid = random.normal(size=(30, 40))
    cross = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    expected = ndimage.correlate(grid, cross / 4, mode="wrap")
    np.testing.assert_allclose(yoke.stencil(grid, "jacobi", 1, "periodic"), expected, atol=1e-15)
    heated = grid + 0.2 * ndimage.laplace(grid, mode="constant")
    np.testing.assert_allclose(yoke.stencil(grid, "heat:0.2"), heated, atol=1e-14)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_coefficients(random, boundary):
    grid, factors = random.normal(size=(2, 23, 31))
    weights = random.normal(size=(3, 5)) / 4
    expected = scipy_steps(grid, weights, 3, boundary, factors)
    np.testing.assert_allclose(yoke.stencil(grid, weights, 3, boundary, coefficients=factors), expected, atol=1e-13)
    if boundary == "fixed":
        return
    each = random.normal(size=weights.shape + grid.shape)
    units = np.eye(15).reshape(15, 3, 5)
    expected = sum(scipy_steps(grid, weights * u, 1, boundary, each[u == 1][0]) for u in units)
    np.testing.assert_allclose(yoke.stencil(grid, weights, 1, boundary, coefficients=each), expected, atol=1e-13)


def test_any_real_array_is_taken_and_left_alone(random):
    grid = random.integers(0, 100, (20, 30))
    expected = yoke.stencil(grid.astype(float), "heat", 2)
    for given in grid, grid.tolist(), np.asfortranarray(grid), grid.astype(">f8"), np.repeat(grid, 2, 1)[:, ::2]:
        assert np.array_equal(yoke.stencil(given, "heat", 2), expected)
        assert np.array_equal(given, grid)
    assert yoke.stencil(np.zeros((0, 4)), "heat").shape == (0, 4)
    assert yoke.stencil(grid, "heat", dtype="float32").dtype == np.float32


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(4), [1, 1]), "must be odd"),
        ((np.ones((2, 2, 2, 2)), "heat"), "1 to 3 axes"),
        ((np.ones(4), "wave"), "wave"),
        ((np.ones(4), "heat", -1), "steps"),
        ((np.ones(4), "heat", 1, "wrap"), "periodic"),
        ((np.ones(4, complex), "heat"), "real numbers"),
        ((np.ma.masked_equal([1, 2], 1), "heat"), "masked"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        yoke.stencil(*arguments)


def command(folder, *arguments):
    return subprocess.run([PROGRAM, "stencil", "-q", *arguments], cwd=folder, capture_output=True, text=True)


@needs_program
@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<i4", ">i8", "<f2", ">f4", "<f8", "longdouble"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_command_reads_what_numpy_saves(tmp_path, random, dtype, order):
    grid = np.asarray(random.integers(0, 100, (7, 5, 11)), dtype, order)
    weights = np.asarray(random.integers(0, 3, (3, 1, 5)), dtype, order)
    np.save(tmp_path / "g.npy", grid)
    np.save(tmp_path / "w.npy", weights)
    assert command(tmp_path, "g.npy", "--weights", "w.npy", "--steps", "2", "-o", "out.npy").stderr == ""
    out = np.load(tmp_path / "out.npy")
    assert out.dtype == (np.float32 if dtype in ("<f2", ">f4") else np.float64)
    assert np.array_equal(out, scipy_steps(grid.astype(float), weights.astype(float), 2, "zero"))


@needs_program
def test_command_reads_and_writes_tables_exactly(tmp_path, random):
    grid = random.normal(size=(6, 9))
    np.savetxt(tmp_path / "g.txt", grid)
    np.savetxt(tmp_path / "c.csv", grid + 1, delimiter=",")
    out = command(tmp_path, "g.txt", "--weights", "jacobi", "--coefficients", "c.csv").stdout
    expected = yoke.stencil(grid, "jacobi", coefficients=grid + 1)
    assert np.array_equal(np.loadtxt(io.StringIO(out), delimiter=","), expected)


@needs_program
def test_command_refuses_bad_files_and_keeps_the_old_output(tmp_path):
    np.save(tmp_path / "g.npy", np.ones((40, 40)))
    np.save(tmp_path / "even.npy", np.ones((3, 2)))
    np.save(tmp_path / "object.npy", np.array([{}, 1]))
    np.save(tmp_path / "complex.npy", np.ones(3, complex))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "g.npy").read_bytes()[:-1])
    for name, shape in ("huge", (10**6, 10**6)), ("absurd", (2**62, 2**62)):
        with open(tmp_path / f"{name}.npy", "wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    (tmp_path / "out.npy").write_text("old")
    for grid, weights, cause in [
        ("g", "even.npy", "must be odd"),
        ("g", "warm", "presets are"),
        ("object", "heat", "object"),
        ("complex", "heat", "complex"),
        ("cut", "heat", "cut.npy"),
        ("huge", "heat", "huge.npy"),
        ("absurd", "heat", "absurd.npy"),
    ]:
        done = command(tmp_path, f"{grid}.npy", "--weights", weights, "-o", "out.npy")
        assert done.returncode == 2
        assert cause in done.stderr
    assert (tmp_path / "out.npy").read_text() == "old"


@needs_program
def test_command_draws_the_slice_that_is_asked_for(tmp_path):
    grid = np.zeros((4, 5, 6))
    grid[0, 2, 0] = 9
    np.save(tmp_path / "g.npy", grid)
    draw = "g.npy", "--weights", "heat", "--steps", "0", "--png", "p.png", "--slice"
    command(tmp_path, *draw, "1:2", "--report", "r.json")
    png = (tmp_path / "p.png").read_bytes()
    assert struct.unpack(">II", png[16:24]) == (6, 4)
    assert any(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :]))
    result = json.loads((tmp_path / "r.json").read_text())["result"]
    assert (result["png_lowest"], result["png_highest"]) == (0, 9)
    assert "no index 5" in command(tmp_path, *draw, "1:5").stderr


@needs_program
@pytest.mark.parametrize(("dtype", "shape"), [("<f8", (1100, 600)), (">i2", (90, 70, 110))])
def test_command_transposes_and_prints_a_grid_of_many_pieces(tmp_path, random, dtype, shape):
    grid = np.asarray(random.normal(0, 1000, shape), dtype, "F")
    np.save(tmp_path / "g.npy", grid)
    copy = "--weights", "heat", "--steps", "0", "-o"
    assert command(tmp_path, "g.npy", *copy, "out.csv").stderr == ""
    rows = grid.reshape(-1, shape[-1])
    assert np.array_equal(np.loadtxt(tmp_path / "out.csv", delimiter=","), rows)
    assert command(tmp_path, "out.csv", *copy, "out.npy").stderr == ""
    assert np.array_equal(np.load(tmp_path / "out.npy"), rows)


@needs_program
def test_command_thins_a_wide_picture_evenly(tmp_path, random):
    grid = random.normal(size=(7, 4100))
    for name, cells in ("wide", grid), ("thinned", grid[::3, ::3]):
        np.save(tmp_path / "g.npy", cells)
        assert command(tmp_path, "g.npy", "--weights", "heat", "--steps", "0", "--png", f"{name}.png").stderr == ""
    assert (tmp_path / "wide.png").read_bytes() == (tmp_path / "thinned.png").read_bytes()
