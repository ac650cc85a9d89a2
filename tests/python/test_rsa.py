import pickle
import shutil
import subprocess

import numpy as np
import pytest

from yoke import rsa


@pytest.fixture(scope="module")
def key():
    return rsa.generate_keypair(1024)[1]


@pytest.fixture
def openssl(key, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("the openssl program is absent")
    key.save(tmp_path / "key.pem")

    def run(command, data=b""):
        arguments = ["openssl", *command.split()]
        return subprocess.run(arguments, input=data, cwd=tmp_path, capture_output=True, check=True).stdout

    return run


def test_oaep_works_with_openssl(key, openssl):
    command = "pkeyutl -inkey key.pem -pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:sha256"
    messages = [b"", b"ends in zero\0", bytes(62)]
    assert [openssl(command + " -decrypt", c) for c in key.public_key.encrypt(messages)] == messages
    labelled = openssl(command + " -pkeyopt rsa_oaep_label:6162 -pkeyopt rsa_mgf1_md:sha1 -encrypt", b"hello")
    assert key.decrypt([labelled], mgf1_hash="sha1", label=b"ab") == [b"hello"]


def test_bad_ciphertexts_have_one_message(key):
    good = key.public_key.encrypt([b"a"])[0]
    messages = set()
    for bad in good[1:], b"\xff" * 128, good[:-1] + bytes([good[-1] ^ 1]), key.public_key.encrypt([b""], label=b"x")[0]:
        with pytest.raises(ValueError, match="element 1") as raised:
            key.decrypt([good, bad])
        messages.add(str(raised.value))
    assert len(messages) == 1


@pytest.mark.parametrize("variant", ["pss-randomized", "psszero-deterministic"])
def test_openssl_verifies_blind_signatures(key, openssl, tmp_path, variant):
    public = key.public_key
    blinded, state = public.blind([b"first", b"second"], variant=variant)
    assert "first" not in repr(state)
    signatures = public.unblind(key.sign(blinded), pickle.loads(pickle.dumps(state)))
    assert public.verify(state.messages, [signatures[0]] * 2, variant=variant).tolist() == [True, False]
    (tmp_path / "signature").write_bytes(signatures[1])
    padding = f"-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:{0 if 'zero' in variant else 48}"
    assert b"OK" in openssl(f"dgst -sha384 {padding} -prverify key.pem -signature signature", state.messages[1])
    with pytest.raises(RuntimeError, match="element 0"):
        public.unblind(key.sign(blinded[::-1]), state)


def test_raw_powers_and_set_intersection(key):
    public = key.public_key
    numbers = [0, 2, np.int64(3), public.n - 1]
    powers = public.encrypt_raw(numbers)
    assert [int.from_bytes(power, "big") for power in powers] == [pow(int(x), 65537, public.n) for x in numbers]
    assert [int.from_bytes(x, "big") for x in key.decrypt_raw(powers)] == numbers
    server = set(public.tag(key.sign(public.hash([b"a", b"b", b"c"]))))
    blinded, state = public.blind(public.hash([b"c", b"d", b"a"]), variant="raw")
    assert [tag in server for tag in public.tag(public.unblind(key.sign(blinded), state))] == [True, False, True]


def test_keys(key, openssl, tmp_path):
    assert (tmp_path / "key.pem").stat().st_mode & 0o777 == 0o600
    with pytest.raises(ValueError, match="exists"):
        key.save(tmp_path / "key.pem")
    assert openssl("pkey -in key.pem -pubout") == rsa.PublicKey.load(tmp_path / "key.pem").to_pem()
    locked = openssl("pkey -in key.pem -aes128 -passout pass:open-sesame")
    assert rsa.PrivateKey.from_pem(locked, passphrase="open-sesame").to_pem() == key.to_pem()
    with pytest.raises(ValueError, match="passphrase"):
        rsa.PrivateKey.from_pem(locked)
    assert pickle.loads(pickle.dumps(key)).public_key == rsa.PublicKey(key.public_key.n)
    assert b"PRIVATE" not in pickle.dumps(key.public_key)
    assert len(repr(key)) < 60


def test_bad_batches_are_refused(key):
    for batch in b"one message", ["text"], np.array([b"a\0"]), [1]:
        with pytest.raises(TypeError):
            key.public_key.encrypt(batch)
    with pytest.raises(ValueError, match="element 1"):
        key.public_key.encrypt([b"", bytes(63)])
    for number in -1, key.public_key.n, 2**1024:
        with pytest.raises(ValueError, match="element 0"):
            key.sign([number])
