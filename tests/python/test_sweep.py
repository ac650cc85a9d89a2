"""yoke.sweep."""

import collections
import html.parser
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import yoke
from support import run_script

QUICK = {"devices": "cpu", "cpus": 1, "warmups": 0, "repeats": 1}


def squares(count=60, **options):
    return yoke.modexp(range(count), 2, 10**9, **options).tolist()


class Tens(yoke.Partitioner):
    def next(self, worker, progress):
        return 10


class Elements(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_each_policy_and_each_side_runs_the_function(tmp_path):
    result = yoke.sweep(
        squares,
        partitioner=[Tens, "dynamic"],
        chunk=[5, 20],
        alpha=[0.25],
        size=[40, 80],
        devices="cpu,opencl",
        cpus=1,
        repeats=2,
        check=lambda values: values == [i * i for i in range(len(values))],
    )
    frame = pd.DataFrame(result.rows)
    assert frame["verified"].all()
    assert (frame["items"] == frame["size"]).all()
    joint = frame[frame["workers"] == "all"].groupby(["partitioner", "size"])
    assert set(joint.size()) == {2}
    for policy, chunk in ("Tens", 10), ("dynamic:5", 5), ("dynamic:20", 20):
        assert list(joint["chunks"].mean()[policy]) == [40 / chunk, 80 / chunk]
    assert list(joint["cpu_share"].mean()["static:0.25"]) == [0.25, 0.25]
    assert frame[frame["workers"] != "all"].groupby("workers")["cpu_share"].mean().to_dict() == {
        "cpus": 1,
        "opencl0": 0,
    }

    result.save(tmp_path / "new/sweep")
    saved = pd.read_csv(tmp_path / "new/sweep/results.csv")
    assert list(saved.columns) == list(frame.columns)
    for column in "partitioner", "size", "seconds", "efficiency", "verified":
        pd.testing.assert_series_equal(saved[column], frame[column])
    assert (tmp_path / "new/sweep/report.html").read_text() == result.page
    assert json.loads((tmp_path / "new/sweep/summary.json").read_text())["groups"] == result.summary["groups"]
    assert "squares" in str(result)


def test_settings_are_axes_and_default_to_the_sessions():
    seen = collections.Counter()

    class Looks(Tens):
        def start(self, batch):
            seen[len(batch.workers), batch.placement] += 1

    with yoke.Session(devices="cpu", placement="interleaved", partitioner="guided"):
        yoke.sweep(squares, partitioner=Looks, cpus="1:3", repeats=2)
        yoke.sweep(squares, partitioner=Looks, cpus=1, placement="home", warmups=0, repeats=1)
    assert seen == {(1, "interleaved"): 3, (2, "interleaved"): 3, (3, "interleaved"): 3, (1, "home"): 1}


def test_only_the_functions_jobs_count_in_any_thread():
    def setup(size):
        squares(1000, partitioner="guided")
        return size // 2

    def halves(half):
        with ThreadPoolExecutor() as pool:
            return [*pool.map(squares, [half, half])]

    def check(both):
        assert both == [squares(len(both[0]), devices="cpu")] * 2

    row = yoke.sweep(halves, setup=setup, check=check, size=60, partitioner=Tens, **QUICK).rows[0]
    assert (row["partitioner"], row["items"], row["chunks"], row["verified"]) == ("Tens", 60, 6, True)


def test_tensors_and_stencils_cross_the_sweeps_runtimes(private):
    tensor = private.encrypt([1, 2, 3])
    made = []

    def work():
        made.append(tensor + tensor)
        return yoke.stencil(np.ones(50), [1, 1, 1], boundary="periodic")

    options = QUICK | {"cpus": [1, 2], "partitioner": [Tens, "remembered"]}
    rows = yoke.sweep(work, check=lambda grid: np.all(grid == 3), **options).rows
    assert all(row["verified"] for row in rows)
    assert {tuple(private.decrypt(each)) for each in made} == {(2, 4, 6)}


def test_a_failed_case_is_left_out_with_a_warning():
    class Broken(Tens):
        def next(self, worker, progress):
            raise KeyError("mine")

    with pytest.warns(RuntimeWarning, match="Broken: KeyError: 'mine'"):
        rows = yoke.sweep(squares, partitioner=[Broken, Tens], **QUICK).rows
    assert {row["partitioner"]: row["seconds"] is None for row in rows} == {
        "Broken": True,
        "Tens": False,
        "static:1": False,
    }


def test_with_no_case_left_the_cause_is_raised():
    with pytest.raises(ZeroDivisionError):
        yoke.sweep(lambda: 1 / 0, **QUICK)
    with pytest.raises(ZeroDivisionError):
        yoke.sweep(squares, setup=lambda: 1 / 0, **QUICK)
    with pytest.raises(RuntimeError, match="VERIFICATION FAILED"):
        yoke.sweep(squares, check=lambda values: values[2] == 5, **QUICK)
    assert squares(3) == [0, 1, 4]


def in_session():
    with yoke.Session(partitioner=Tens):
        squares()


def swallowing():
    try:
        squares(cpus=2)
    except ValueError:
        squares()


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda: time.sleep(0.001), ValueError, "ran no job"),
        (yoke.devices, ValueError, "ran no job"),
        (lambda: squares(partitioner="guided"), ValueError, "the sweep chooses partitioner"),
        (lambda: squares(devices="cpu"), ValueError, "the sweep chooses devices"),
        (in_session, ValueError, "the sweep chooses partitioner"),
        (lambda: yoke.configure(memory="unified"), ValueError, "the sweep chooses memory"),
        (swallowing, ValueError, "the sweep chooses cpus"),
        (yoke.shutdown, RuntimeError, "while a sweep is running"),
        (lambda: yoke.sweep(squares), RuntimeError, "while a sweep is running"),
    ],
)
def test_a_function_that_the_sweep_cannot_steer_is_refused(function, error, message):
    with pytest.raises(error, match=message):
        yoke.sweep(function, **QUICK)
    assert squares(3, partitioner="guided") == [0, 1, 4]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"partitioner": "best"}, ValueError, "unknown partitioner"),
        ({"partitioner": [Tens(), Tens()]}, ValueError, "two partitioners are named 'Tens'"),
        ({"partitioner": {"static": Tens}}, ValueError, "already a partitioner named"),
        ({"partitioner": [3]}, TypeError, "not int"),
        ({"partitioner": []}, ValueError, "from 1 to 1001 values"),
        ({"alpha": [2]}, ValueError, "alpha"),
        ({"chunk": range(1, 10**12)}, ValueError, "from 1 to 1001 values"),
        ({"cpus": 1.5}, ValueError, "cpus"),
        ({"size": range(1, 200)}, ValueError, "the limit is 128"),
        ({"repeats": 0}, ValueError, "repeats"),
        ({"check": True}, TypeError, "check must be callable"),
    ],
)
def test_a_bad_axis_is_refused_before_any_run(options, error, message):
    with pytest.raises(error, match=message):
        yoke.sweep(lambda *_: pytest.fail("it ran"), **QUICK | options)


def test_names_stay_text_and_the_notebook_gets_one_frame():
    name, policy, size = '</title><script>"a"&amp;', '=<img src="x">,{}', "<b>'"
    result = yoke.sweep(lambda _: squares(), name=name, partitioner={policy: Tens}, size=[size, 2], **QUICK)
    assert [result.rows[0][key] for key in ("workload", "partitioner", "size")] == [name, policy, size]
    page = Elements(result.page)
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert all(text in page.text for text in (name, policy, size))

    ((tag, attributes),) = Elements(result._repr_html_()).tags
    assert (tag, attributes["sandbox"]) == ("iframe", "")
    assert Elements(attributes["srcdoc"]).text == page.text


def test_ctrl_c_and_exit_end_a_sweep(tmp_path):
    script = """
        import os, signal, threading, yoke

        def long_job():
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            yoke.modexp(range(1_000_000), 2**1024 - 3, 2**1024 - 1)

        try:
            yoke.sweep(long_job, partitioner="adaptive", devices="cpu", cpus=2, seed=2)
        except KeyboardInterrupt:
            print("stopped", yoke.modexp(3, 2, 1009))

        began = threading.Event()
        short_job = lambda: began.set() or yoke.modexp(range(5000), 65537, 2**521 - 1)
        threading.Thread(target=lambda: yoke.sweep(short_job, repeats=1000), daemon=True).start()
        began.wait()
    """
    assert run_script(tmp_path, script) == "stopped 9\n"
