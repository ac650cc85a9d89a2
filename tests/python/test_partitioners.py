"""Partitioners written in Python, and those of a C++ plugin."""

import gc
import itertools
import shutil
import subprocess
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import yoke
from support import ROOT, run_script
from yoke.partitioners import Balancer, Cut

MODULUS = 2**127 - 1
BASES = list(range(2, 202))
POWERS = [pow(base, 65537, MODULUS) for base in BASES]


def powers(**options):
    return yoke.modexp(BASES, 65537, MODULUS, **options).tolist()


class Fixed(yoke.Partitioner):
    def __init__(self, size=16):
        self.size = size

    def next(self, worker, progress):
        return self.size


class Diary(yoke.Partitioner):
    """It keeps all that it is given."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.batches, self.asked, self.chunks, self.timings, self.threads = [], [], [], [], set()

    def start(self, batch):
        self.batches.append(batch)

    def next(self, worker, progress):
        self.threads.add(threading.get_ident())
        self.asked.append((worker, progress))
        return self.random.integers(1, 40)

    def dealt(self, worker, chunk):
        self.chunks.append((worker, chunk))

    def measured(self, worker, timing):
        self.timings.append((worker, timing))


def answering(**answers):
    """A class whose methods return these values."""
    return type("Mine", (Fixed,), {name: lambda *_, value=value: value for name, value in answers.items()})


@pytest.mark.parametrize(("policy", "chunks"), [(Fixed, 13), (Fixed(50), 4), (lambda: Fixed(100), 2)])
def test_a_class_an_instance_or_a_factory_sizes_the_chunks(policy, chunks):
    with yoke.Session(devices="cpu") as session:
        assert powers(partitioner=policy) == POWERS
    assert sum(worker["chunks"] for worker in session.report()["workers"]) == chunks
    assert session.report()["partitioner"] == "Fixed"


@pytest.mark.parametrize("seed", range(3))
def test_what_a_partitioner_keeps_describes_the_job(seed):
    diary = Diary(seed)
    with yoke.Session(devices="cpu,opencl", partitioner=diary) as session:
        assert powers() == POWERS
    powers()
    gc.collect()

    (batch,) = diary.batches
    assert (batch.items, batch.placement) == (200, "home")
    assert [worker.name for worker in batch.workers] == [worker["name"] for worker in session.report()["workers"]]
    assert [worker.is_device for worker in batch.workers][-2:] == [False, True]
    assert sorted(itertools.chain.from_iterable(chunk for _, chunk in diary.chunks)) == list(range(200))
    assert {(worker, timing.range) for worker, timing in diary.timings} == set(diary.chunks)
    for count, (worker, progress) in enumerate(diary.asked):
        assert batch.workers[worker.index] == worker
        assert progress.remaining == 200 - sum(len(chunk) for _, chunk in diary.chunks[:count]) == sum(progress.at_home)
        given = [sum(len(chunk) for who, chunk in diary.chunks[:count] if who == each) for each in batch.workers]
        assert [load.given for load in progress.loads] == given
    for share in session.report()["workers"]:
        assert share["items"] == sum(len(chunk) for worker, chunk in diary.chunks if worker.name == share["name"])
    assert diary.threads == {threading.get_ident()}


def test_every_kind_of_call_uses_it(private, random):
    diary = Diary()
    grid = random.integers(-9, 9, (40, 30)).astype(float)
    weights = random.integers(-3, 3, (3, 3)).astype(float)
    client, signer = yoke.rsa.generate_keypair()
    calls = [
        lambda: private.decrypt(private.encrypt([1, 2, 3]) * 2).tolist() == [2, 4, 6],
        lambda: private.decrypt(private.encrypt([4])).tolist() == [4],
        lambda: signer.decrypt(client.encrypt([b"one"])) == [b"one"],
        lambda: np.array_equal(yoke.stencil(grid, weights), ndimage.correlate(grid, weights, mode="constant")),
    ]
    yoke.configure(partitioner=diary)
    try:
        for call in calls:
            diary.chunks.clear()
            assert call()
            assert diary.chunks
    finally:
        yoke.configure()
    diary.chunks.clear()
    assert calls[0]()
    assert not diary.chunks


def test_fixed_shares_and_finished_are_obeyed():
    class OnFirst(yoke.Partitioner):
        done = 0

        def name(self):
            return "on the first"

        def start(self, batch):
            self.shares = [batch.items] + [0] * (len(batch.workers) - 1)

        def fixed_shares(self):
            return self.shares

        def next(self, worker, progress):
            return 10**30

        def finished(self, worker, items, seconds):
            self.done += items

    policy = OnFirst()
    with yoke.Session(devices="cpu,opencl", partitioner=policy) as session:
        assert powers() == POWERS
    assert (policy.done, session.report()["workers"][-1]["items"]) == (200, 0)
    assert session.report()["partitioner"] == "on the first"


@pytest.mark.parametrize("dispatch", ["starpu_dmda", "shared_counter"])
def test_another_dispatch_asks_each_worker_only_for_a_size(dispatch):
    diary = type("Sizes", (Diary,), {"dispatch": lambda _: dispatch})()
    assert powers(partitioner=diary, devices="cpu") == POWERS
    assert ([worker for worker, _ in diary.asked], diary.chunks) == (list(diary.batches[0].workers), [])


def test_it_is_told_when_a_devices_results_are_back():
    back = []
    policy = type("Told", (Fixed,), {"returned": lambda _, worker, items, seconds: back.append((worker.name, items))})
    assert powers(partitioner=policy(100), devices="opencl") == POWERS
    assert back == [("opencl0", 100)] * 2


def test_a_balancer_cuts_a_grid(random):
    seen = []

    class Quarter(Balancer):
        def start(self, grid):
            seen.append(grid)

        def cut(self, progress):
            return Cut([1, 3])

        def measured(self, timing):
            seen.append(timing)

    grid = random.integers(-9, 9, (64, 30)).astype(float)
    weights = np.array([[0, 1, 0], [1, -2, 1], [0, 1, 0]], float)
    expected = grid
    for _ in range(4):
        expected = ndimage.correlate(expected, weights, mode="constant")
    policy = answering(balancer=Quarter())
    result = yoke.stencil(grid, weights, 4, time_block=1, devices="cpu,opencl", partitioner=policy)
    assert np.array_equal(result, expected)
    assert (seen[0].rows, [side.is_device for side in seen[0].sides]) == (64, [False, True])
    assert {timing.rows for timing in seen[1:]} == {(16, 48)}


@pytest.mark.parametrize("method", ["__init__", "name", "start", "next", "dealt", "finished"])
def test_an_exception_reaches_the_caller_as_itself(method):
    error = KeyError("mine")

    def broken(*_):
        raise error

    with pytest.raises(KeyError) as caught:
        powers(partitioner=type("Broken", (Fixed,), {method: broken}))
    assert caught.value is error
    assert traceback.extract_tb(caught.tb)[-1].name == "broken"
    assert powers() == POWERS


@pytest.mark.parametrize(
    ("policy", "error", "message"),
    [
        (answering(next=2.5), TypeError, r"Mine.next\(\) must return an int, not 2.5"),
        (answering(next=None), TypeError, "not None"),
        (answering(next=True), TypeError, "not True"),
        (answering(next=-1), ValueError, "0 or more, not -1"),
        (answering(next=0), RuntimeError, "'Mine' left 200 of 200 items to no worker"),
        (answering(name=3), TypeError, r"name\(\) must return a str"),
        (answering(dispatch="fast"), ValueError, "dealt"),
        (answering(fixed_shares=5), TypeError, "a sequence of ints"),
        (answering(fixed_shares=[1]), RuntimeError, "sum to the batch"),
        (type("Mine", (Fixed,), {"finished": 0}), TypeError, "Mine.finished must be a method"),
        (yoke.Partitioner, TypeError, "abstract"),
        (dict, TypeError, "derive from yoke.Partitioner"),
        (lambda: "guided", TypeError, "must return a yoke.Partitioner, not str"),
        (7, TypeError, "not int"),
    ],
)
def test_a_wrong_partitioner_is_a_clear_error(policy, error, message):
    with pytest.raises(error, match=message):
        powers(partitioner=policy)


@pytest.mark.parametrize("action", [powers, yoke.shutdown, yoke.devices, lambda: yoke.sweep(powers)])
def test_a_partitioner_cannot_compute(action):
    with pytest.raises(RuntimeError, match="cannot compute in a partitioner"):
        powers(partitioner=type("Nested", (Fixed,), {"next": lambda *_: action()}))


def test_threads_that_share_an_instance_take_turns():
    class OneBatch(Fixed):
        left = 0

        def start(self, batch):
            assert self.left == 0
            self.left = batch.items

        def finished(self, worker, items, seconds):
            self.left -= items

    policy = OneBatch(4)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: powers(partitioner=policy), range(9))) == [POWERS] * 9


def test_a_session_is_cancelled_between_chunks():
    session = yoke.Session(partitioner=type("Quits", (Fixed,), {"next": lambda *_: session.cancel() or 1}))
    with session, pytest.raises(yoke.CancelledError):
        yoke.modexp(range(100_000), 2**1024 - 3, 2**1024 - 1)


def test_tensors_may_be_freed_in_a_partitioner_and_beside_it(tmp_path):
    script = """
        import gc, threading, yoke
        _, key = yoke.paillier.generate_keypair(1024)
        mine, theirs = ([key.encrypt([i]) for i in range(20)] for _ in range(2))
        lock = threading.Lock()

        def free_one():
            with lock:
                del theirs[-1:]

        class Frees(yoke.Partitioner):
            def next(self, worker, progress):
                cycle = mine[-1:]
                cycle.append(cycle)
                del mine[-1:], cycle
                gc.collect(0)
                other = threading.Thread(target=free_one)
                other.start()
                other.join()
                return 1

        assert yoke.modexp(range(30), 2, 1009, partitioner=Frees).tolist() == [i * i for i in range(30)]
        assert not mine and not theirs
        yoke.shutdown()
        assert key.decrypt(key.encrypt(5)) == 5
    """
    run_script(tmp_path, script)


def test_ctrl_c_stops_a_partitioner_that_never_returns(tmp_path):
    script = """
        import os, signal, threading, time, yoke

        def spin():
            while True:
                pass

        for stall in spin, lambda: time.sleep(1000):
            class Stuck(yoke.Partitioner):
                def next(self, worker, progress):
                    threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
                    stall()
            try:
                yoke.modexp(range(30), 2, 1009, partitioner=Stuck)
            except KeyboardInterrupt:
                print("stopped", yoke.modexp(3, 2, 1009))
    """
    assert run_script(tmp_path, script) == "stopped 9\n" * 2


@pytest.mark.parametrize("answer", ["1", "time.sleep(1000)", "any(False for _ in itertools.count())"])
def test_the_process_ends_while_a_daemon_thread_partitions(tmp_path, answer):
    script = f"""
        import itertools, threading, time, yoke
        _, key = yoke.paillier.generate_keypair(1024)
        tensor = key.encrypt([1])
        asked = threading.Event()

        class Mine(yoke.Partitioner):
            def next(self, worker, progress):
                asked.set()
                return {answer}

        def forever():
            while True:
                yoke.modexp(range(5000), 65537, 2**521 - 1, partitioner=Mine)

        threading.Thread(target=forever, daemon=True).start()
        asked.wait()
        raise SystemExit(3)
    """
    run_script(tmp_path, script, status=3)


def test_a_record_comes_back_in_a_later_process(tmp_path):
    script = """
        import yoke

        class Counts(yoke.Partitioner):
            def start(self, batch):
                self.text = batch.remembered + "é"
            def next(self, worker, progress):
                return 100
            def record(self):
                return self.text

        policy = Counts()
        yoke.modexp(range(30), 2, 1009, partitioner=policy, devices="cpu")
        print(len(policy.text))
    """
    env = {"YOKE_REMEMBER_COSTS": "1", "YOKE_CACHE_DIR": str(tmp_path / "cache")}
    assert [run_script(tmp_path, script, env=env) for _ in range(2)] == ["1\n", "2\n"]


@pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")
def test_a_plugin_makes_its_partitioners_known(tmp_path):
    (tmp_path / "yoke").symlink_to(ROOT)
    (tmp_path / "sevens.cpp").write_text("""
        #include <yoke/study/plugin.hpp>
        struct Sevens : yoke::Partitioner {
          std::size_t next(const yoke::Worker&, const yoke::Progress&) override { return 7; }
        };
        YOKE_PLUGIN(yoke::plugin::policy<Sevens>("sevens"))
    """)
    subprocess.run(
        ["g++", "-std=c++20", "-shared", "-fPIC", "-I.", "sevens.cpp", "-o", "sevens.so"], cwd=tmp_path, check=True
    )
    (tmp_path / "yoke").unlink()
    script = """
        import os, yoke
        if "YOKE_PLUGIN" not in os.environ:
            assert yoke.load_plugin("sevens.so") == yoke.load_plugin("sevens.so") == ["sevens"]
            yoke.configure(partitioner="sevens")
        yoke.modexp(range(70), 2, 1009, devices="cpu")
        print(sum(worker["chunks"] for worker in yoke.report()["workers"]))
        swept = yoke.sweep(lambda: yoke.modexp(range(70), 2, 1009), devices="cpu", warmups=0, repeats=1)
        print([row["chunks"] for row in swept.rows if row["partitioner"] == "sevens"])
    """
    for env in {}, {"YOKE_PLUGIN": "sevens.so", "YOKE_PARTITIONER": "sevens"}:
        assert run_script(tmp_path, script, env=env) == "10\n[10]\n"
    for path in tmp_path / "sevens.cpp", tmp_path / "absent.so":
        with pytest.raises(ValueError, match=path.name):
            yoke.load_plugin(path)
