"""Checks kernels against NumPy on the CPUs and one kind of device. As a script, it can run on CUDA's stand-in."""

import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse

import yoke

N = 1003
MIXED = yoke.kernel(
    """int m, uint8_t tag, const double* x, const float* table, const int32_t* starts, const int* columns,
       const double* values, const double* v, int64_t* place, float* grid, double* out, double* s, double* least,
       unsigned* bins, float* spare""",
    """
    place[i] = i * tag;
    for (int j = 0; j < m; j++) grid[i*m + j] += table[j];
    double row = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++) row += values[k] * v[columns[k]];
    out[2*i] = row;
    out[2*i + 1] = gap(x[max(i - 1, 0)], x[min(i + 1, LAST)]) * HALF;  // a comment ends the line
    s[0] += x[i] * row;
    least[0] = min(least[0], x[i]);
    bins[x[i] > 0]++;
    """,
    helpers="static double gap(double a, double b) { return sqrt(fabs(b - a)); }",
    constants={"LAST": N - 1, "HALF": 0.5},
)


def mixed(**run):
    """Uses an array in each way, and returns the sum."""
    random = np.random.default_rng(3)
    x, v, table = random.normal(size=N), random.normal(size=N), random.random(5, np.float32)
    matrix = scipy.sparse.diags_array(list(random.normal(size=(3, N))), offsets=(-9, 0, 4), shape=(N, N), format="csr")
    rows = yoke.SparseRows(matrix)
    place, grid, out = np.zeros(N, np.int64), yoke.array(np.ones((N, 5), np.float32)), np.zeros((N, 2))
    s, least, bins = np.array([7.0]), np.array([np.inf]), np.array([0, 1], np.uint32)
    sparse = matrix.indptr, yoke.entries(matrix.indices, rows), yoke.entries(matrix.data, rows), yoke.columns(v, rows)
    results = place, grid, out, s, yoke.minimum(least), yoke.sum(bins), np.zeros(3, np.float32)
    MIXED(5, 200, yoke.around(x, 1), table, *sparse, *results, **run)

    padded = np.pad(x, 1, "edge")
    assert np.array_equal(place, 200 * np.arange(N))
    assert np.array_equal(grid, np.tile(1 + table, (N, 1)))
    assert np.allclose(out[:, 0], matrix @ v, rtol=0, atol=1e-14)
    assert np.array_equal(out[:, 1], np.sqrt(np.abs(padded[2:] - padded[:-2])) / 2)
    assert abs(s[0] - (7 + x @ (matrix @ v))) < 1e-11
    assert (least[0], bins.tolist()) == (x.min(), [(x <= 0).sum(), 1 + (x > 0).sum()])
    return s[0]


def check_splits(device):
    sums = {mixed(devices="cpu")}
    for devices, partitioner in (device, "static"), (f"cpu,{device}", "static:0.37"), (f"cpu,{device}", "guided"):
        with yoke.Session(devices=devices, partitioner=partitioner) as session:
            sums.add(mixed())
        kinds = {worker["kind"] for worker in session.report()["workers"] if worker["items"]}
        assert partitioner == "guided" or kinds == set(devices.split(","))
    assert len(sums) == 1


def check_nbody(devices):
    bodies, steps = 50, 3
    position, velocity = np.random.default_rng(1).normal(size=(bodies, 3)), np.zeros((bodies, 3))
    for _ in range(steps):
        apart = position - position[:, None]
        velocity += 0.01 * (apart / ((apart**2).sum(2, keepdims=True) + 1e-3) ** 1.5).mean(1)
        position = position + 0.01 * velocity
    partitioner = "static:0.5" if "," in devices else "adaptive"
    with tempfile.TemporaryDirectory() as folder, yoke.Session(devices=devices, partitioner=partitioner) as session:
        given, sys.argv = sys.argv, ["nbody.py", f"--bodies={bodies}", f"--steps={steps}", f"-o{folder}/last.npy"]
        try:
            runpy.run_path(Path(__file__).resolve().parents[2] / "examples/nbody.py", run_name="__main__")
        finally:
            sys.argv = given
        assert np.allclose(np.load(f"{folder}/last.npy"), position, rtol=0, atol=1e-14)
    assert {worker["kind"] for worker in session.report()["workers"] if worker["items"]} == set(devices.split(","))


if __name__ == "__main__":
    check_splits(sys.argv[1])
    check_nbody(f"cpu,{sys.argv[1]}")
