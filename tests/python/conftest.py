import os
import signal

import numpy as np
import pytest

import yoke

for name in "DEVICES", "CPUS", "PARTITIONER", "MEMORY", "PLACEMENT", "VERIFY", "DEVICE_TIMEOUT":
    os.environ.pop("YOKE_" + name, None)
for name in "YOKE_PLUGIN", "YOKE_TRACE", "YOKE_REPORT":
    os.environ.pop(name, None)
os.environ["YOKE_REMEMBER_COSTS"] = "0"  # or a test would depend on those that ran before it
# A shell ignores Ctrl-C in its background jobs, and the tests' own processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def private():
    return yoke.paillier.generate_keypair(1024)[1]


@pytest.fixture(scope="session")
def public(private):
    return private.public_key


@pytest.fixture
def random():
    return np.random.default_rng(5)


@pytest.fixture
def opencl():
    if not any(device["kind"] == "opencl" and device["usable"] for device in yoke.devices()["devices"]):
        pytest.skip("there is no OpenCL device")
