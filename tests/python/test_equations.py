"""yoke.Stencil as a class. Most tests share one program, since each new one is compiled."""

import copy
import io
import pickle
import re
import runpy
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import yoke
from numpy_equations import assert_same_bits, numpy_run, numpy_states
from support import ROOT, run_python, run_script

EXAMPLES = ROOT / "examples/equations"
WAVE = """
let lap = u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u
u = 2*u - old + c * lap + (step < 6) * source
old = u
"""
POISSON = (EXAMPLES / "poisson.txt").read_text()
SHAPE = 24, 31


@pytest.fixture
def fields(random):
    u, old, source = random.normal(size=(3, *SHAPE))
    return {"u": u, "old": old, "source": source, "c": 0.2}


@pytest.fixture
def wave(fields):
    return yoke.Stencil(WAVE, fields, "nearest")


def assert_is_after(wave, fields, steps):
    assert wave.steps_made == steps
    for name, cells in numpy_run(WAVE, fields, "nearest", wave.shape, np.float64, steps).items():
        assert_same_bits(wave[name], cells)


def test_it_describes_itself_and_counts_steps_across_runs(wave, fields):
    assert [wave.run(steps) for steps in (3, 0, 1, 5)] == [3, 0, 1, 5]
    assert_is_after(wave, fields, 9)
    assert (wave.shape, wave.rows, wave.dtype, wave.converged) == (SHAPE, range(24), np.float64, False)
    assert list(wave) == list(dict(wave)) == ["u", "old", "source", "c"]
    assert "c" in wave
    assert "lap" not in wave
    assert wave["c"] == 0.2
    assert_same_bits(wave["source"], fields["source"])
    assert repr(wave) == "<yoke.Stencil of u, old, source, c: float64, shape (24, 31), boundary nearest, after 9 steps>"


def test_assigning_sets_fields_constants_and_numbers(wave, fields, random):
    fields = dict(fields)
    for name, value in [
        ("u", random.normal(size=SHAPE)),
        ("source", random.integers(0, 9, SHAPE[::-1]).T),
        ("c", np.array(0.125, np.float16)),
        ("old", 1),
        ("c", random.random(SHAPE) / 4),
        ("c", 0.1),
    ]:
        wave[name] = fields[name] = value
        fields |= next(numpy_states(WAVE, fields, "nearest", SHAPE, np.float64, wave.steps_made))
        wave.run(1)
        assert_same_bits(wave["u"], fields["u"], name)
    with pytest.raises(ValueError, match=r"shape \(24, 31\), not \(31,\)"):
        wave["u"] = np.ones(31)
    with pytest.raises(KeyError, match="its names are u, old, source, c"):
        wave["lap"] = 1
    assert_same_bits(wave["u"], fields["u"])


def test_no_write_to_a_field_is_lost(wave, fields):
    expected = fields["u"].copy()
    for _ in range(50):  # The interpreter specialises code that is hot.
        for target in wave, {"u": expected}:
            target["u"][3, 4] = 1
            target["u"][5, 6] += 2
            target["u"][1:-1, ::2] *= 0.5
            target["u"][target["u"] < -1] = 0
            target["u"][target["u"] > 1] -= 1
            target["u"][...] /= 3
            target["u"] += fields["source"]
            held = target["u"]
            held[0] += 1
            held[2][2] = 7
            target["u"] = held
    assert_same_bits(wave["u"], expected)
    with pytest.raises(ValueError, match="one pair of brackets"):
        wave["u"][3][4] = 1
    for write in np.ndarray.sort, lambda u: u.fill(0), lambda u: np.copyto(u, 0), lambda u: np.abs(u, out=u):
        with pytest.raises(ValueError, match="read-only"):
            write(wave["u"])
    with pytest.raises(ValueError, match="read-only"):
        np.add.at(wave["u"], (0, 0), 1)
    with pytest.raises(ValueError, match="read-only"):
        next(iter(wave["u"]))[0] = 9
    kept = wave["u"]
    kept.__setitem__((0, 0), 5)
    assert kept[0, 0] == 5
    assert_same_bits(wave["u"], expected)
    frames = [wave["u"]]
    wave.run(1)
    frames.pop()[0, 0] = 5
    assert wave["u"][0, 0] != 5
    wave["c"] /= 2
    assert wave["c"] == 0.1


def test_a_result_is_an_ordinary_array_of_the_callers_own(wave, fields):
    before, changed, frames = wave["u"], wave["u"], [wave["u"]]
    changed[...] = 0
    frames[0][...] = 0
    assert not changed.any()
    wave.run(2)
    assert_is_after(wave, fields, 2)
    assert_same_bits(before, fields["u"])

    file = io.BytesIO()
    np.save(file, before)
    for plain in before + 0, before.copy(), pickle.loads(pickle.dumps(before, 5)), np.load(io.BytesIO(file.getvalue())):
        assert type(plain) is np.ndarray
        assert plain.flags.writeable
        assert np.array_equal(plain, fields["u"])
    assert [type(each) for each in (before.max(), before.mean(), before[0, 0])] == [np.float64] * 3
    assert repr(before) == repr(fields["u"])


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", ">i2", "<u2", "<i4", ">u4", ">i8", "<u8", ">f2", ">f4", "f8", "g"])
def test_any_real_array_is_copied_and_left_alone(wave, random, dtype):
    values = random.integers(0 if "u" in dtype else -100, 100, SHAPE).astype(dtype)
    unaligned = np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(SHAPE)
    backwards = np.repeat(values[::-1, ::-1], 2, 1)[::-1, ::-2]
    expected = values.astype(float)
    for given in values, np.asfortranarray(values), backwards, unaligned:
        wave["u"] = given
        assert_same_bits(wave["u"], expected)
    wave["u"] = np.broadcast_to(values[0], SHAPE)
    values[...] = 0
    assert np.array_equal(wave["u"], [expected[0]] * SHAPE[0])


def test_a_large_array_is_converted_with_no_whole_copy():
    given = np.asfortranarray(np.arange(2**21, dtype=">f8").reshape(2048, 1024))
    tracemalloc.start()
    try:
        box = yoke.Stencil(POISSON, {"u": given, "f": given.view(">i8") >> 50, "h": 1}, dtype="float32")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.25 * given.nbytes  # The shift made one array.
    assert np.array_equal(box["u"], given)


def test_the_type_follows_the_arrays_and_not_the_numbers():
    def type_of(u, f, **options):
        return yoke.Stencil(POISSON, {"u": u, "f": f, "h": np.float64(0.1)}, **options).dtype

    single = np.ones((3, 3), np.float32)
    assert type_of(single, single.astype(np.float16)) == type_of(0, single) == np.float32
    assert type_of(single, single.astype(np.int8)) == type_of(single, single, dtype=float) == np.float64
    assert type_of(np.float32(0), [[1, 2]], shape=(1, 2)) == type_of(0, np.array(1), shape=(3, 3)) == np.float64


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"program": "u = u +\n"}, ValueError, "program:1:8: expected"),
        ({"program": "u = u[1] + f + h"}, ValueError, "program:1:6: this offset is for 1 axis"),
        ({"program": "u = u + f"}, ValueError, "no use for 'h'"),
        ({"program": "u = u + f + h + g"}, ValueError, "program:1:17: 'g' has no value"),
        ({"program": "#" * 10**6}, ValueError, "65536 bytes"),
        ({"program": str(EXAMPLES / "poisson.txt")}, ValueError, "pass pathlib.Path"),
        ({"program": None}, TypeError, "str or a pathlib.Path"),
        ({"f": np.ones((4, 5))}, ValueError, r"'u' has shape \(4, 4\), and 'f' has shape \(4, 5\)"),
        ({"shape": (4, 3)}, ValueError, r"shape is \(4, 3\)"),
        ({"u": 0}, ValueError, "give the grid's shape"),
        ({"u": 0, "shape": (2**24, 2**23)}, ValueError, "GiB"),
        ({"u": np.ones((1, 1, 1, 1))}, ValueError, "1 to 3 axes"),
        ({"f": np.full((4, 4), 2**53 + 1)}, ValueError, "would round an integer of 'f'"),
        ({"h": 2**24 + 1, "dtype": "float32"}, ValueError, "would round an integer of 'h'"),
        ({"f": np.full((4, 4), 1e39), "dtype": "float32"}, ValueError, "beyond the range"),
        ({"h": 1e39, "dtype": "float32"}, ValueError, "too large for a float"),
        ({"f": np.ones((4, 4), complex)}, TypeError, "real numbers"),
        ({"h": "0.1"}, TypeError, "real numbers"),
        ({"f": np.ma.masked_equal(np.eye(4), 1)}, ValueError, "masked"),
        ({"boundary": "wrap"}, ValueError, "periodic"),
        ({"boundary": ["zero"] * 3}, ValueError, "3 boundaries"),
        ({"boundary": {"zero", "fixed"}}, TypeError, "a sequence"),
        ({"dtype": int}, TypeError, "float32 or float64"),
        ({"time_block": 0}, ValueError, "time_block"),
        ({"comm": "world"}, TypeError, "mpi4py"),
        ({"device": "cpu"}, TypeError, "unexpected keyword"),
    ],
)
def test_refusals(change, error, cause):
    arguments = {"program": POISSON, "u": np.ones((4, 4)), "f": 0, "h": 1} | change
    fields = {name: arguments.pop(name) for name in "ufh"}
    with pytest.raises(error, match=cause):
        yoke.Stencil(fields=fields, **arguments)


def test_a_bad_run_makes_no_step(wave):
    for arguments in (-1,), (1.5,), (1, -1), (1, np.nan), (1, "0.1"):
        with pytest.raises((ValueError, TypeError)):
            wave.run(*arguments)
    assert wave.steps_made == 0


def test_a_mistake_in_a_file_names_it(tmp_path):
    (tmp_path / "bad.txt").write_text("# heat\nu = u**2\n")
    with pytest.raises(ValueError, match=r"bad\.txt:2:6: there are no powers"):
        yoke.Stencil(tmp_path / "bad.txt", {"u": [1]})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_until_stops_at_numpys_step(random, dtype):
    fields = {"u": 0, "f": random.normal(size=(14, 19)).astype(dtype), "h": 0.5}
    last, steps = np.zeros((14, 19), dtype), 0
    for state in numpy_states(POISSON, fields, "zero", last.shape, dtype):
        moved, last, steps = abs(state["u"] - last).max(), state["u"], steps + 1
        if moved <= dtype(1e-4):
            break
    for time_block in None, 1, 7:
        box = yoke.Stencil(POISSON, fields, time_block=time_block)
        assert (box.run(20, until=1e-4), box.converged) == (20, False)
        assert (box.run(10**6, until=1e-4), box.converged) == (steps - 20, True)
        assert_same_bits(box["u"], last)
    box["h"] = 1
    assert not box.converged


def test_a_run_that_overflows_names_its_step(fields):
    fields["c"] = 1e30
    states = enumerate(numpy_states(WAVE, fields, "nearest", SHAPE, np.float64), 1)
    broke_at = next(step for step, state in states if not np.isfinite(state["u"]).all())

    wave = yoke.Stencil(WAVE, fields, "nearest")
    with pytest.raises(FloatingPointError, match=rf"step {broke_at}\b"):
        wave.run(100, until=1e-3)
    assert not wave.converged
    assert_is_after(wave, fields, broke_at)

    wave = yoke.Stencil(WAVE, fields, "nearest")
    with yoke.Session() as session, pytest.warns(RuntimeWarning, match=rf"step {broke_at}\b") as warned:
        assert wave.run(30) + wave.run(5) == 35
    assert len(warned) == 1
    assert broke_at in session.report()["result"].values()
    assert_is_after(wave, fields, 35)


def test_it_follows_each_runs_options_and_outlives_the_workers(wave, fields):
    class Singly(yoke.Partitioner):
        def next(self, worker, progress):
            asked.append(worker.name)
            return worker.min_chunk

    asked = []
    wave.run(2)
    yoke.shutdown()
    assert_is_after(wave, fields, 2)
    wave["source"] = fields["source"]
    with yoke.Session(devices="cpu", cpus=3, verify="all") as session:
        wave.run(2)
    report = session.report()
    assert (len(report["workers"]), report["items"], report["verified"]) == (3, 2 * 24 * 31, True)
    for partitioner in Singly, Singly, "guided":
        wave.run(1, partitioner=partitioner)
        assert bool(asked) == (partitioner is Singly)
        asked.clear()
    assert_is_after(wave, fields, 7)


def test_fields_stay_on_a_device_between_runs(opencl, fields):
    fields = {name: np.resize(value, (300, 400)) if np.ndim(value) else value for name, value in fields.items()}
    wave = yoke.Stencil(WAVE, fields, "nearest", devices="opencl", time_block=1)
    wave.run(1)
    with yoke.Session(devices="cpu") as session:  # The stencil's own options come first.
        for _ in range(8):
            wave["c"] = fields["c"]
            wave.run(1)
    assert [worker["kind"] for worker in session.report()["workers"]] == ["opencl"]
    assert session.report()["bytes_moved"] < fields["u"].nbytes
    wave.run(2, devices="cpu")
    assert_is_after(wave, fields, 11)


def test_a_copy_of_a_broken_run_does_not_converge():
    squares = yoke.Stencil("u = u*u", {"u": 10}, shape=8)
    with pytest.warns(RuntimeWarning, match="step 9"):
        squares.run(20)
    with pytest.raises(FloatingPointError, match="step 9"):
        copy.deepcopy(squares).run(5, until=1e-9)


def test_step_counts_from_the_first_step():
    clock = yoke.Stencil("u = u + step", {"u": 0}, shape=3, first_step=100)
    assert (clock.run(3), clock.steps_made, clock["u"].tolist()) == (3, 103, [303] * 3)


def test_copies_go_on_from_the_same_step(wave, fields):
    wave.run(4)
    for twin in copy.copy(wave), copy.deepcopy(wave), pickle.loads(pickle.dumps(wave)):
        twin.run(5)
        assert_is_after(twin, fields, 9)
    assert_is_after(wave, fields, 4)


def test_threads_take_turns_while_another_restarts_the_workers(wave, fields):
    def work(index):
        for _ in range(10):
            yoke.shutdown() if index == 0 else wave.run(1)
            assert np.isfinite(wave["u"]).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_is_after(wave, fields, 30)


def test_it_runs_in_a_sweep(wave, fields):
    def run_both(fresh):
        wave.run(1)
        return fresh.run(3)

    result = yoke.sweep(
        run_both,
        setup=lambda: yoke.Stencil(WAVE, fields, "nearest"),
        check=lambda made: made == 3,
        partitioner=["adaptive", "guided"],
        devices="cpu",
        cpus=[1, 2],
        repeats=1,
    )
    assert {row["partitioner"] for row in result.rows} >= {"adaptive", "guided"}
    assert wave.steps_made >= 4
    assert_is_after(wave, fields, wave.steps_made)


def test_ctrl_c_and_cancelling_leave_whole_fields_and_a_child_is_refused(tmp_path):
    script = """
        import os, signal, threading
        import numpy as np, yoke
        counter = yoke.Stencil("n = min(n[-1,0], n[1,0]) + 1", {"n": 0}, "periodic", shape=(600, 600))
        session = yoke.Session()
        for stop, error in [
            (lambda: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt), (session.cancel, yoke.CancelledError)
        ]:
            before = counter.steps_made
            threading.Timer(0.3, stop).start()
            try:
                with session:
                    counter.run(10**9)
            except error:
                assert counter.steps_made > before and (counter["n"] == counter.steps_made).all()
            assert counter.run(3) == 3 and (counter["n"] == counter.steps_made).all()
        if os.fork() == 0:
            try:
                counter["n"]
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "forked" in run_script(tmp_path, script)


def test_the_poisson_example_solves_scipys_system(tmp_path):
    side = 32
    assert "converged" in run_python(EXAMPLES / "poisson.py", f"--side={side}", "--until=1e-12", cwd=tmp_path)
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side)) * (side + 1) ** 2
    charges = runpy.run_path(EXAMPLES / "poisson.py")["charges"](side)
    expected = spsolve(sparse.kronsum(line, line, format="csr"), charges.ravel())
    assert abs(expected).max() > 0.1
    np.testing.assert_allclose(np.load(tmp_path / "poisson.npy").ravel(), expected, rtol=0, atol=1e-9)


def test_the_wave_example_sends_its_pulse_out_at_the_layers_speed(tmp_path):
    run_python(EXAMPLES / "layered_wave.py", "--side=200", cwd=tmp_path)
    above_source = np.load(tmp_path / "layered_wave.npy")[60::-1, 100]
    # The pulse's middle left at step 30 of 300, at 0.22 cells a step, and a pulse is 13 cells long.
    assert abs(np.argmax(abs(above_source)) - 270 * 0.22) < 7


def test_the_gray_scott_example_grows(tmp_path):
    output = run_python(EXAMPLES / "gray_scott.py", "--side=48", "--steps=2000", cwd=tmp_path)
    assert 25 < int(re.search(r"covers (\d+)%", output)[1]) < 90
