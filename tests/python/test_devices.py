import numpy as np
import pytest

import yoke
from support import assert_same


def busy_kinds(session):
    return {worker["kind"] for worker in session.report()["workers"] if worker["items"]}


@pytest.mark.parametrize("memory", ["explicit", "unified"])
def test_the_cpu_and_a_device_share_the_work(opencl, private, random, memory):
    values, matrix = random.integers(-99, 99, 16), random.integers(-99, 99, (2, 16), np.int8)
    before = private.encrypt(values)
    with yoke.Session(devices="cpu,opencl", partitioner="static:0.5", memory=memory) as session:
        after = matrix @ (before + private.encrypt(values))
        assert_same(yoke.modexp(np.arange(500), 3, 1001), np.arange(500) ** 3 % 1001)
    assert busy_kinds(session) == {"cpu", "opencl"}
    assert (session.report()["partitioner"], session.report()["memory"]) == ("static:0.5", memory)
    with yoke.Session(devices="cpu") as session:
        assert_same(private.decrypt(after), matrix @ (2 * values))
    assert busy_kinds(session) == {"cpu"}


def test_a_calls_own_options_come_first(opencl, private):
    with yoke.Session(devices="cpu") as session:
        assert private.decrypt(private.encrypt(3, devices="opencl"), devices="opencl") == 3
    assert busy_kinds(session) == {"opencl"}
    assert session.report()["bytes_moved"] > 0


def test_tensors_outlive_the_workers(private):
    tensor = private.encrypt([[1.5, 2]], pack=4) + 0
    ciphertexts = tensor.to_bytes(obfuscation="none")
    yoke.shutdown()
    with yoke.Session(devices="cpu", cpus=3) as session:
        assert_same(private.decrypt(tensor), [[1.5, 2]])
    assert [worker["name"] for worker in session.report()["workers"]] == ["cpu0", "cpu1", "cpu2"]
    assert tensor.to_bytes(obfuscation="none") == ciphertexts
    assert not tensor.is_fresh


def test_defaults_come_from_configure_and_then_the_environment(monkeypatch):
    def partitioner(**options):
        yoke.report(reset=True)
        yoke.modexp([1, 2, 3], 2, 5, **options)
        assert yoke.report()["items"] == 3
        return yoke.report()["partitioner"]

    assert partitioner() == "adaptive"
    monkeypatch.setenv("YOKE_PARTITIONER", "guided")
    assert partitioner() == "guided"
    yoke.configure(partitioner="hguided")
    try:
        assert (partitioner(), partitioner(partitioner="dynamic:2")) == ("hguided", "dynamic:2")
    finally:
        yoke.configure()
    assert partitioner() == "guided"


def test_nested_sessions_both_count():
    with yoke.Session() as outer:
        yoke.modexp([1, 2], 2, 5)
        with yoke.Session() as inner:
            yoke.modexp([1, 2, 3], 2, 5)
    assert (outer.report()["items"], inner.report()["items"]) == (5, 3)
    assert 0 < outer.report()["phases"]["compute"] <= outer.report()["seconds"]
    assert "5 items" in outer.summary()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"devices": "gpu"}, ValueError, "unknown device 'gpu'"),
        ({"devices": "cpu,opencl:99"}, RuntimeError, "opencl:99"),
        ({"devices": ["cpu"]}, TypeError, "must be a str"),
        ({"partitioner": "best"}, ValueError, "adaptive"),
        ({"memory": "shared"}, ValueError, "unified"),
        ({"verify": "some"}, ValueError, "none, sample, all"),
        ({"device_timeout": -1}, ValueError, "device_timeout"),
        ({"device_timeout": float("nan")}, ValueError, "device_timeout"),
        ({"cpus": 0}, ValueError, "cpus"),
        ({"device": "cpu"}, TypeError, "devices"),
    ],
)
def test_a_bad_choice_is_an_error_and_loses_nothing(private, options, error, message):
    tensor = private.encrypt(7)
    with pytest.raises(error, match=message):
        private.decrypt(tensor, **options)
    assert private.decrypt(tensor) == 7
