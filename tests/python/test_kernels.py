"""Kernels that run. test_kernel_uses.py has what is decided or refused before that."""

import array
import json
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kernels_on_devices
import yoke
from support import ROOT, run_python

STAND_IN = ROOT / "build/release/cuda-stand-in"
saxpy = yoke.kernel("float a, const float* x, float* y", "y[i] = a * x[i] + y[i];")
slow = yoke.kernel("long turns, double* y", "for (long k = 0; k < turns; k++) y[i] = sqrt(y[i] + 1);")


class Tensor:
    """It offers nothing but DLPack."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OldTensor(Tensor):
    """It has DLPack's first form, with no versions."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = lambda stream=None: values.__dlpack__(), values.__dlpack_device__


@pytest.mark.parametrize("shape", [(), (0,), (1,), (63,), (100_003,), (7, 9)])
def test_saxpy_equals_numpys_in_place(random, shape):
    x, y = (np.array(random.random(shape, np.float32)) for _ in "xy")
    x.flags.writeable = False
    expected = np.float32(0.3) * x + y
    with yoke.Session(devices="cpu") as session:
        saxpy(0.3, x, y)
    assert np.array_equal(y, expected)
    assert session.report()["items"] == y.size


def test_tensors_and_buffers_are_written_in_place():
    y, z = np.ones(3, np.float32), array.array("f", [1, 1, 1])
    saxpy(2, Tensor(np.arange(3, dtype=np.float32)), Tensor(y))
    saxpy(np.float64(1), y, z, items=2)
    assert (y.tolist(), z.tolist()) == ([1, 3, 5], [2, 4, 1])
    saxpy(np.True_, z, OldTensor(y))
    assert y.tolist() == [3, 7, 6]
    y.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        saxpy(1, z, Tensor(y))


def test_every_use_of_an_array_on_cpus():
    splits = {"cpus": 1}, {"cpus": 3, "partitioner": "static"}, {"cpus": 3, "partitioner": "guided"}
    assert len({kernels_on_devices.mixed(devices="cpu", **split) for split in splits}) == 1
    kernels_on_devices.check_nbody("cpu")


def test_every_use_of_an_array_on_opencl(opencl):
    kernels_on_devices.check_splits("opencl")
    kernels_on_devices.check_nbody("cpu,opencl")
    with yoke.Session(devices="cpu,opencl", partitioner="static:0.5", memory="unified", verify="all") as session:
        kernels_on_devices.mixed()
    assert session.report()["verified"]


@pytest.mark.skipif(not (STAND_IN / "libcuda.so.1").exists(), reason="needs the build's cuda-stand-in")
def test_every_use_of_an_array_on_cuda():
    # An installed package's own search path comes before LD_LIBRARY_PATH, and leads to the real toolkit.
    libraries = " ".join(str(path) for path in sorted(STAND_IN.glob("lib*.so.*")))
    variables = {"LD_PRELOAD": libraries, "LD_LIBRARY_PATH": str(STAND_IN), "STARPU_SUBALLOCATOR": "0"}
    assert "cuda0" in run_python(kernels_on_devices.__file__, "cuda", env=variables)


def test_an_array_stays_on_its_device_and_outlives_it(opencl):
    x, y = yoke.array(np.arange(5000, dtype=np.float32)), yoke.array([0] * 5000, np.float32)
    saxpy(1, x, y, devices="opencl", partitioner="static")
    with yoke.Session(devices="opencl", partitioner="static") as session:
        saxpy(1, x, y)
    assert session.report()["bytes_moved"] == 0
    yoke.shutdown()
    y[0] = 7
    saxpy(1, x, y, devices="cpu,opencl", partitioner="static:0.5")
    x[-1] = 0
    saxpy(1, x, y, devices="cpu", cpus=3)
    assert np.asarray(y).tolist() == [7, *range(4, 4 * 4999, 4), 3 * 4999]


def test_what_is_read_from_an_array_is_a_copy():
    source = np.arange(6, dtype=">f4").reshape(2, 3).T
    y = yoke.array(source)
    before = np.asarray(y)
    pickle.loads(pickle.dumps(saxpy))(2, pickle.loads(pickle.dumps(y)), y)
    assert (before.tolist(), y[2, 1], y.shape, len(y)) == (source.tolist(), 15, (3, 2), 3)
    for copy in before, y[0]:
        with pytest.raises(ValueError, match="read-only"):
            copy[0] = 1
    with pytest.raises(TypeError, match="complex"):
        yoke.array([1j])


def test_an_array_may_be_read_twice():
    kernel = yoke.kernel("const int* a, const int* b, int* y", "y[i] = a[i] * b[0]")
    x, y = yoke.array([3, 4, 5], np.int32), np.zeros(3, np.int32)
    kernel(x, x, y)
    assert y.tolist() == [9, 12, 15]


def test_threads_share_a_kernel():
    def count(a):
        x, y = np.ones(999, np.float32), yoke.array(np.zeros(999, np.float32))
        for _ in range(20):
            saxpy(a, x, y)
        return set(np.asarray(y).tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [{0}, {20}, {40}, {60}]


def test_a_mistake_shows_the_users_line():
    kernel = yoke.kernel("float* y", "float a = 1;\n  y[i] = a + absent;")
    with pytest.raises(ValueError, match=r"(?s)body:2: error.*absent.* 2 \|   y\[i\] = a \+ absent;"):
        kernel(np.zeros(1, np.float32), devices="cpu")


def test_a_mistake_for_one_device_fails_the_call(opencl):
    kernel = yoke.kernel("float* y", "y[i] = 0;\nauto half = 1;")
    with pytest.raises(RuntimeError, match=r"(?s)body:2: error.*auto half = 1;"):
        kernel(np.zeros(9, np.float32), devices="opencl")


@pytest.mark.parametrize("error", [KeyboardInterrupt, yoke.CancelledError])
def test_a_call_that_is_stopped_leaves_no_job_and_no_half_result(error):
    y = yoke.array(np.zeros(1 << 20))
    slow(0, y, devices="cpu")
    with yoke.Session(devices="cpu") as session:
        stop = session.cancel if error is yoke.CancelledError else lambda: os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(0.2, stop).start()
        with pytest.raises(error):
            slow(20_000, y)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="cancel"):
            np.asarray(y)
        with pytest.raises(RuntimeError, match="cancel"):
            y[0] = 1
        yoke.shutdown()
    y[...] = 3
    slow(1, y)
    assert np.all(np.asarray(y) == 2)


def test_the_benchmark_checks_and_reports_every_row():
    result = json.loads(run_python("-B", ROOT / "benchmarks/python_kernels.py", "--quick"))
    assert [row["against_numba"] > 0 for row in result["rows"]] == [True] * 5
