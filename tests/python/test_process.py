"""Threads, signals, multiprocessing and the interpreter's end."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import yoke
from support import assert_same, run_script


def test_threads_share_keys_and_tensors_while_the_runtime_restarts(private, public):
    shared = public.encrypt(np.arange(8))

    def work(i):
        with yoke.Session(devices="cpu", cpus=1 if i % 8 == 3 else None) as session:
            result = private.decrypt((shared * i + public.encrypt(i, obfuscation="short")).cumsum())
        return result, session.report()["items"]

    work(0)
    with ThreadPoolExecutor(4) as pool:
        for i, (result, items) in enumerate(pool.map(work, range(24))):
            assert_same(result, (np.arange(8) * i + i).cumsum())
            assert items > 0


def test_the_gil_is_released(public):
    worker = threading.Thread(target=public.encrypt, args=[np.zeros(1500)])
    times = [time.perf_counter()]
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        times.append(time.perf_counter())
    assert np.diff(times).max() < (times[-1] - times[0]) * 0.75


def test_ctrl_c_stops_long_calls_and_leaves_the_module_usable(tmp_path):
    script = """
        import os, signal, threading, time
        import numpy as np, yoke
        signal.signal(signal.SIGINT, signal.default_int_handler)
        public, private = yoke.paillier.generate_keypair(2048)
        tensor = public.encrypt(np.ones(100_000), obfuscation="none")
        odd = 2**4096 - 1
        for name, call in {  # each would take a minute or so
            "modexp": lambda: yoke.modexp([odd // 7] * 10_000, odd, odd),
            "encrypt": lambda: public.encrypt(np.ones(100_000)),
            "decrypt": lambda: private.decrypt(tensor),
            "matmul": lambda: np.ones((20, 100_000)) @ tensor,
            "export": tensor.to_bytes,
        }.items():
            sent = []
            threading.Timer(0.5, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT))).start()
            try:
                call()
            except KeyboardInterrupt:
                assert private.decrypt(tensor[:3].sum()) == 3
                print(name, time.monotonic() - sent[0])
    """
    delays = dict(line.split() for line in run_script(tmp_path, script, env={"YOKE_CPUS": "2"}).splitlines())
    assert len(delays) == 5
    assert max(map(float, delays.values())) < 4, delays


def test_signal_handlers_stay_as_they_were(tmp_path):
    script = """
        import ctypes, os, signal
        def handlers():
            action = (ctypes.c_void_p * 32)()
            return [(ctypes.CDLL(None).sigaction(number, None, action), action[0]) for number in range(1, 32)]
        heard = []
        signal.signal(signal.SIGTERM, lambda *_: heard.append(1))
        before = handlers()
        import yoke
        assert handlers() == before
        opencl = any(device["kind"] == "opencl" for device in yoke.devices()["devices"])
        assert yoke.modexp(2, 5, 7, devices="opencl" if opencl else "cpu") == 4  # compiles a kernel
        assert handlers() == before
        os.kill(os.getpid(), signal.SIGTERM)
        assert heard

        signal.signal(signal.SIGALRM, lambda *_: yoke.modexp(2, 5, 7))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            yoke.modexp([3] * 10_000, 2**4096 - 1, 2**4096 - 1)
        except RuntimeError as error:
            print(error)
    """
    assert "signal handler" in run_script(tmp_path, script, env={"YOKE_CACHE_DIR": str(tmp_path)})


POOL = """
    import multiprocessing, sys
    import yoke

    def double(tensor):
        return tensor * 2

    def decrypt(key, tensor):
        return key.decrypt(tensor).tolist()

    if __name__ == "__main__":
        method, when = sys.argv[1:]
        public, private = yoke.paillier.generate_keypair(1024)
        if when == "late":
            public.encrypt(0)
        with multiprocessing.get_context(method).Pool(2) as pool:
            tensor = public.encrypt([1, 2]) + 1
            try:
                print(private.decrypt(sum(pool.map(double, [tensor] * 3))).tolist())
                print(pool.apply(decrypt, (private, tensor)))
            except RuntimeError as error:
                print(error)
"""


@pytest.mark.parametrize(("method", "when"), [("spawn", "late"), ("forkserver", "late"), ("fork", "early")])
def test_a_pool_works(tmp_path, method, when):
    assert run_script(tmp_path, POOL, method, when) == "[12, 18]\n[2, 3]\n"


def test_a_pool_that_is_forked_late_raises(tmp_path):
    assert "'spawn'" in run_script(tmp_path, POOL, "fork", "late")


def test_a_forked_child_can_drop_send_and_exit_with_inherited_tensors(tmp_path):
    script = """
        import multiprocessing, os, sys
        import pytest, yoke
        public, private = yoke.paillier.generate_keypair(1024)
        tensors = [private.encrypt([i]) for i in range(3)]
        context = multiprocessing.get_context("fork")
        queue = context.Queue()
        child = context.Process(target=lambda: queue.put(tensors.pop()))
        child.start()
        with pytest.raises(RuntimeError, match="could not be sent"):
            private.decrypt(queue.get(timeout=60))
        child.join()
        if os.fork() == 0:
            del tensors[0], private
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        assert private.decrypt(sum(tensors)) == 3
    """
    run_script(tmp_path, script)


def test_forking_while_other_threads_are_in_calls(tmp_path):
    script = """
        import os, pickle, sys, threading, time
        import yoke
        public, private = yoke.paillier.generate_keypair(1024)
        message, done = pickle.dumps(private), threading.Event()
        def work(cpus):
            while not done.is_set():
                assert private.decrypt(public.encrypt([1] * 20, cpus=cpus).sum(), cpus=cpus) == 20
        threads = [threading.Thread(target=work, args=[cpus]) for cpus in (1, 2)]
        for thread in threads:
            thread.start()
        for _ in range(12):
            if os.fork() == 0:
                key = pickle.loads(message)
                try:
                    key.encrypt(1)
                except RuntimeError:
                    pass
                sys.exit(0)
            assert os.wait()[1] == 0
            time.sleep(0.01)
        done.set()
    """
    run_script(tmp_path, script)


@pytest.mark.parametrize("work", ["public.encrypt(zeros)", "tensor + tensor", "yoke.paillier.generate_keypair(1024)"])
def test_the_interpreter_ends_with_live_tensors_and_daemon_threads(tmp_path, work):
    script = f"""
        import atexit, sys, threading, time
        atexit.register(lambda: print(private.decrypt(tensor)))
        import numpy as np, yoke
        public, private = yoke.paillier.generate_keypair(1024)
        tensor, zeros = public.encrypt(5), np.zeros(500_000)
        def work():
            while True:
                {work}
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        sys.exit(3)
    """
    if "zeros" in work:  # a call at exit would wait its turn
        script = script.replace("private.decrypt(tensor)", "5")
    assert run_script(tmp_path, script, status=3) == "5\n"
