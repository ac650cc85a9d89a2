import numpy as np
import pytest

import yoke
from support import ROOT, run_script
from yoke import ckks, fhe, paillier, rsa

INJECTOR = ROOT / "build/release/bin/libfaulty_opencl.so"


def run_with_fault(folder, fault, script):
    if not INJECTOR.exists():
        pytest.skip("needs libfaulty_opencl.so, which scripts/test builds")
    run_script(folder, script, env={"LD_PRELOAD": str(INJECTOR), "FAULTY_OPENCL": fault})


def paillier_calls(private, random):
    d = private.public_key.encrypt(random.normal(size=13), obfuscation="short")
    x = random.normal(size=(3, 13))
    for tensor in x @ d, paillier.matmul(x, d, method="buckets"), (d * x[0] - d).cumsum(), d.sum() + 1:
        private.decrypt(tensor)


def rsa_calls(private, random):
    client, signer = rsa.generate_keypair(1024)
    request, state = client.blind([b"one", b"two"])
    client.unblind(signer.sign(request), state)


def ckks_calls(private, random):
    evaluator = ckks.Evaluator(ckks.Parameters(4096, [30, 24, 24, 30]))
    secret = evaluator.secret_key()
    batch = evaluator.encrypt(random.random((2, 8)), evaluator.public_key(secret), 2.0**24)
    squares = evaluator.multiply(batch, batch, evaluator.relin_key(secret), rescale=True)
    evaluator.decrypt(evaluator.rotate(squares, evaluator.galois_keys(secret, [1]), 1), secret)


def fhe_calls(private, random):
    grid = random.random((9, 11))
    plan = fhe.plan(grid, "heat", 2, tolerance=1e-3, reaction=0.1)
    public, secret = fhe.keygen(plan)
    fhe.decrypt(plan, secret, fhe.stencil(plan, public, fhe.encrypt(plan, secret, grid)), partial=True)


def modexp_calls(private, random):
    yoke.modexp([2, -3, 5, 7], [10, -1, 0, 2**200], [1000, 97, 1, 2**300 + 1])


def stencil_calls(private, random):
    yoke.stencil(np.eye(40), "heat", 9, coefficients=random.random((40, 40)))


@pytest.mark.parametrize("verify", ["none", "sample", "all"])
@pytest.mark.parametrize("calls", [modexp_calls, paillier_calls, rsa_calls, ckks_calls, fhe_calls, stencil_calls])
def test_right_results_are_verified_only_on_request(calls, verify, private, random):
    with yoke.Session(devices="cpu", verify=verify, device_timeout=30) as session:
        calls(private, random)
    assert session.report()["verified"] is (None if verify == "none" else True)
    assert session.report()["faults"] == []


def test_a_lying_device_is_an_error_only_when_verified(tmp_path):
    script = """
        import pytest, yoke
        yoke.configure(devices="cpu,opencl:0", cpus=1, partitioner="static:0.5")
        rows = range(2, 66), 65537, 2**127 - 1
        right = [pow(base, *rows[1:]) for base in rows[0]]
        assert yoke.modexp(*rows).tolist() != right
        with pytest.raises(RuntimeError, match="verification failed: modexp.*computed by opencl0"):
            yoke.modexp(*rows, verify="sample")
        assert yoke.modexp(*rows, verify="sample", devices="cpu", partitioner="adaptive").tolist() == right
    """
    run_with_fault(tmp_path, "corrupt:1", script)


def test_a_failed_device_is_a_warning_and_an_entry_in_the_report(tmp_path):
    script = """
        import pytest, yoke
        yoke.configure(devices="cpu,opencl:0", cpus=1, partitioner="static:0.5")
        with pytest.warns(RuntimeWarning, match="opencl0"):
            assert yoke.modexp(range(64), 3, 1009).tolist() == [base**3 % 1009 for base in range(64)]
        assert [fault["worker"] for fault in yoke.report()["faults"]] == ["opencl0"]
    """
    run_with_fault(tmp_path, "launch:1", script)
