"""trace=, and the variables with which a job script steers a program."""

import json
import os
import threading

import numpy as np
import pytest

import yoke
from support import run_script


def chunks_in(path):
    """The trace's chunks in order of time, each with its worker's name."""
    events = json.loads(path.read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"].split(":")[0] for event in events if event["name"] == "thread_name"}
    chunks = [{**event, "worker": names[event["tid"]]} for event in events if event.get("cat") == "chunk"]
    return sorted(chunks, key=lambda chunk: chunk["ts"])


def items_in(path):
    return sum(chunk["args"]["items"] for chunk in chunks_in(path))


def squares(count, **options):
    assert yoke.modexp(range(count), 2, 10**9, **options).tolist() == [i * i for i in range(count)]


def test_a_calls_trace_covers_its_items_and_restarts_nothing(tmp_path):
    def workers():
        return set(os.listdir("/proc/self/task"))

    yoke.shutdown()
    squares(100)
    before = workers()
    squares(100, partitioner="dynamic:8", trace=tmp_path / "t.json")
    assert before <= workers()
    ranges = sorted((chunk["args"]["begin"], chunk["args"]["end"]) for chunk in chunks_in(tmp_path / "t.json"))
    assert ranges == [(begin, min(begin + 8, 100)) for begin in range(0, 100, 8)]


def test_every_kind_of_call_traces_what_it_reports(tmp_path, private):
    tensor = private.encrypt([1, 2, 3])
    private.decrypt(tensor)  # This leaves an evaluator that records no timeline.
    path = tmp_path / "t.json"
    for call in lambda: private.decrypt(tensor, trace=path), lambda: yoke.stencil(np.eye(50), "heat", 9, trace=path):
        with yoke.Session() as session:
            call()
        assert len(chunks_in(path)) == sum(worker["chunks"] for worker in session.report()["workers"]) > 0


def test_a_sessions_trace_spans_restarts_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with yoke.Session(trace="t.json", partitioner="dynamic:1000"):
        monkeypatch.chdir("/")
        squares(10, devices="cpu", cpus=2)
        squares(20, devices="opencl", cpus=1)
        squares(30, devices="cpu", cpus=3, trace=tmp_path / "own.json")
        other = threading.Thread(target=squares, args=(40,))
        other.start()
        other.join()
        assert not (tmp_path / "t.json").exists()
    chunks = chunks_in(tmp_path / "t.json")
    assert [(each["worker"][:3], each["args"]["items"]) for each in chunks] == [("cpu", 10), ("ope", 20), ("cpu", 30)]
    assert items_in(tmp_path / "own.json") == 30


def test_configures_trace_is_written_when_it_is_replaced(tmp_path):
    yoke.configure(trace=tmp_path / "t.json")
    try:
        squares(10)
        yoke.configure(trace=tmp_path / "t.json", partitioner="guided")
        squares(20)
    finally:
        yoke.configure()
    squares(40)
    assert items_in(tmp_path / "t.json") == 30


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "t.json"
    path.write_text("old")
    with pytest.raises(ValueError, match="element 0"), yoke.Session(trace=path):
        yoke.modexp(2, -1, 4, trace=path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t.json", "old")]


def test_a_bad_path_is_refused_before_any_work(tmp_path, private):
    private.save(tmp_path / "key.json")
    with yoke.Session() as session:
        for path in tmp_path / "absent/t.json", tmp_path, tmp_path / "key.json", "":
            with pytest.raises(ValueError, match=r"t\.json|key|directory|path"):
                squares(5, trace=path)
        with pytest.raises(TypeError, match="trace must be a path"):
            squares(5, trace=True)
    assert session.report()["items"] == 0


def test_placement_comes_from_the_call_or_the_environment(monkeypatch):
    seen = []

    class Looks(yoke.Partitioner):
        def start(self, batch):
            seen.append(batch.placement)

        def next(self, worker, progress):
            return 5

    squares(5, partitioner=Looks)
    monkeypatch.setenv("YOKE_PLACEMENT", "interleaved")
    squares(5, partitioner=Looks)
    squares(5, partitioner=Looks, placement="home")
    assert seen == ["home", "interleaved", "home"]
    monkeypatch.setenv("YOKE_CPUS", "many")
    with pytest.raises(ValueError, match="YOKE_CPUS"):
        squares(5)
    squares(5, cpus=1)


FILES = {"YOKE_TRACE": "t.json", "YOKE_REPORT": "r.json"}


def test_the_variables_files_cover_the_process(tmp_path):
    script = """
        import os, yoke
        yoke.modexp(range(10), 2, 1009, cpus=1)
        yoke.report(reset=True)
        yoke.modexp(range(20), 2, 1009, cpus=2, trace="own.json")
        yoke.shutdown()
        yoke.configure(trace="configured.json")
        yoke.modexp(range(40), 2, 1009)
        swept = yoke.sweep(lambda: yoke.modexp(range(100), 2, 1009), partitioner="guided", cpus=1, warmups=0, repeats=1)
        assert len(swept.rows) == 2
        assert sorted(os.listdir()) == ["own.json", "script.py"]
        os.chdir("/")
    """
    run_script(tmp_path, script, env=FILES | {"YOKE_DEVICES": "cpu"})
    assert [items_in(tmp_path / name) for name in ("t.json", "own.json", "configured.json")] == [270, 20, 240]
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["items"], report["workload"]) == (270, "python")


def test_a_programs_own_trace_is_not_overwritten_at_exit(tmp_path):
    script = "import yoke; yoke.modexp(range(10), 2, 1009, trace='t.json'); yoke.modexp(range(20), 2, 1009)"
    run_script(tmp_path, script, env=FILES)
    assert items_in(tmp_path / "t.json") == 10


def test_children_leave_their_parents_files_alone(tmp_path):
    script = """
        import multiprocessing, os, sys, yoke

        def work(count):
            yoke.modexp(range(count), 2, 1009, cpus=1)

        if __name__ == "__main__":
            yoke.Session()
            for count, method in enumerate(["fork", "spawn"], 1):
                child = multiprocessing.get_context(method).Process(target=work, args=(count,))
                child.start()
                child.join()
            work(10)
            with yoke.Session(trace="session.json"):
                work(20)
                is_child = os.fork() == 0
                if not is_child:
                    os.wait()
                    assert not {"t.json", "r.json", "session.json"} & set(os.listdir())
    """
    run_script(tmp_path, script, env=FILES)
    assert (items_in(tmp_path / "t.json"), items_in(tmp_path / "session.json")) == (30, 20)
    assert sorted(map(items_in, tmp_path.glob("t.pid*.json"))) == [1, 2]
    assert sorted(json.loads(path.read_text())["items"] for path in tmp_path.glob("r.*json")) == [1, 2, 30]
