"""Calls from several threads: running at once, priorities and cancelling."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import yoke

MODULUS = 2**2048 - 1

# Each of these would take minutes.
LONG_CALLS = {
    "modexp": lambda key: yoke.modexp([3] * 2_000_000, MODULUS - 2, MODULUS),
    "paillier": lambda key: key.encrypt(np.zeros(1_000_000)),
    "stencil": lambda key: yoke.stencil(np.eye(256), "heat", steps=100_000_000),
}


def in_session(session, call, *arguments):
    with session:
        return call(*arguments)


@pytest.mark.parametrize("name", LONG_CALLS)
def test_another_thread_cancels_a_session_and_loses_nothing(private, public, name):
    tensor = public.encrypt(7)
    session = yoke.Session()
    with ThreadPoolExecutor(1) as pool:
        long_call = pool.submit(in_session, session, LONG_CALLS[name], public)
        time.sleep(0.3)
        assert not session.cancelled
        session.cancel()
        with pytest.raises(yoke.CancelledError, match="cancelled"):
            long_call.result(timeout=120)
    assert session.cancelled
    assert private.decrypt(tensor + public.encrypt(1)) == 8


@pytest.mark.parametrize("priority", [0, 1])
def test_a_short_call_ends_while_a_long_one_with_the_same_key_runs(private, public, priority):
    session = yoke.Session()
    with ThreadPoolExecutor(2) as pool:
        long_call = pool.submit(in_session, session, LONG_CALLS["paillier"], public)
        try:
            time.sleep(0.3)
            short_call = pool.submit(lambda: public.encrypt([1, 2], priority=priority))
            tensor = short_call.result(timeout=60)
            assert not long_call.done()
        finally:
            session.cancel()
    assert private.decrypt(tensor).tolist() == [1, 2]


def test_a_cancelled_session_refuses_later_calls_and_no_other_does(private):
    outer = yoke.Session()
    with outer, yoke.Session(priority=2) as inner:
        tensor = private.encrypt(3)
        outer.cancel()
        with pytest.raises(yoke.CancelledError):
            private.decrypt(tensor)
    assert not inner.cancelled
    with inner:
        assert private.decrypt(tensor) == 3
    assert issubclass(yoke.CancelledError, RuntimeError)


@pytest.mark.parametrize(("priority", "error"), [("high", TypeError), (1.5, TypeError), (2**31, ValueError)])
def test_a_bad_priority_is_refused(priority, error):
    with pytest.raises(error, match="priority"):
        yoke.Session(priority=priority)
    assert yoke.modexp([2], 10, 1000, priority=np.int64(-5)) == [24]
