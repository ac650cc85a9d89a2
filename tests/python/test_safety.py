import base64
import copy
import gc
import json
import pickle

import numpy as np
import pytest

from support import assert_same
from yoke import paillier


def ciphertexts(tensor):
    return set(tensor.to_ciphertexts(obfuscation="none")[0].flat)


@pytest.fixture(scope="module")
def stranger():
    return paillier.generate_keypair(1024)[1]


@pytest.mark.parametrize("obfuscation", ["standard", "short"])
def test_equal_values_encrypt_differently(public, private, obfuscation):
    tensors = [key.encrypt(np.zeros(8), obfuscation=obfuscation) for key in (public, public, private)]
    tensors += [tensors[0].rerandomise(obfuscation), private.rerandomise(tensors[0], obfuscation)]
    assert len(set().union(*map(ciphertexts, tensors))) == 40
    assert not private.decrypt(np.concatenate(tensors)).any()


def test_every_export_rerandomises_unless_declined(private, tmp_path):
    def through_file(tensor, **options):
        tensor.save(tmp_path / "tensor", **options)
        return private.load_tensor(tmp_path / "tensor")

    computed = private.encrypt([1.5, -2.0]) * [0, 3]
    for send in (
        through_file,
        lambda tensor, **options: private.from_bytes(tensor.to_bytes(**options)),
        lambda tensor, **options: private.from_ciphertexts(*tensor.to_ciphertexts(**options)),
        lambda tensor, **options: paillier.from_phe(tensor.to_phe(**options)),
        lambda tensor, **options: pickle.loads(pickle.dumps(tensor.for_export(**options) if options else tensor)),
    ):
        for options in {}, {"obfuscation": "short"}:
            received = send(computed, **options)
            assert_same(private.decrypt(received), [0, -6])
            assert not ciphertexts(received) & ciphertexts(computed)
        assert ciphertexts(send(computed, obfuscation="none")) == ciphertexts(computed)
        fresh = private.encrypt([1])
        assert ciphertexts(send(fresh)) == ciphertexts(fresh)
        assert ciphertexts(send(private.encrypt([0], obfuscation="none"))) != {1}


def spellings(private):
    for prime in private.to_phe().p, private.to_phe().q:
        big = prime.to_bytes(64, "big")
        yield from (big[:12], big[::-1][:12], base64.urlsafe_b64encode(big)[:16])
        yield from (str(prime)[:20].encode(), big.hex()[:16].encode())


def test_a_tensor_never_carries_the_private_key(private):
    tensor = private.encrypt([1.0, 2.0]) * 2
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        data = pickle.dumps(tensor, protocol)
        assert not any(secret in data for secret in [*spellings(private), b"PrivateKey"])
        assert_same(private.decrypt(pickle.loads(data)), [2, 4])
    for each in tensor, copy.copy(tensor), copy.deepcopy(tensor), pickle.loads(data):
        assert type(each.public_key) is paillier.PublicKey
        assert not each.public_key._native.is_private
        assert private not in gc.get_referents(each, *gc.get_referents(each))


def test_no_repr_shows_a_secret(private):
    tensor = private.encrypt([123456789])
    text = repr([private, private.public_key, tensor, tensor.mask(), private.decrypt_encoded(tensor)]).encode()
    assert b"PrivateKey" in text
    assert not any(secret in text for secret in [*spellings(private), b"123456789"])


def test_keys_are_saved_privately_and_never_overwritten_unasked(private, public, stranger, tmp_path):
    path = tmp_path / "key.json"
    private.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert json.loads(path.read_text())["key_ops"] == ["decrypt"]
    for save in stranger.save, public.save:
        with pytest.raises(ValueError, match="exists"):
            save(path)
    with pytest.raises(ValueError, match="holds a key"):
        public.encrypt(1).save(path)
    for same in paillier.PrivateKey.load(path), pickle.loads(pickle.dumps(private)):
        assert same.decrypt(public.encrypt(5)) == 5
    assert not paillier.PublicKey.load(path)._native.is_private
    stranger.public_key.save(path, overwrite=True)
    assert paillier.PublicKey.load(path) == stranger.public_key != public
    with pytest.raises(ValueError, match="holds a public key"):
        paillier.PrivateKey.load(path)
    with pytest.raises(ValueError, match="absent"):
        paillier.PublicKey.load(tmp_path / "absent")


def test_a_tensor_that_is_saved_unobfuscated_is_private(private, tmp_path):
    tensor = private.encrypt([1]) * 2
    (tmp_path / "usual").touch()
    tensor.save(tmp_path / "sent")
    tensor.save(tmp_path / "bare", obfuscation="none")
    assert (tmp_path / "sent").stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert (tmp_path / "bare").stat().st_mode & 0o777 == 0o600


def test_bad_keys_are_refused(private):
    for make in (
        lambda: paillier.generate_keypair(512),
        lambda: paillier.PublicKey(2**1024),
        lambda: paillier.PublicKey(-private.public_key.n),
        lambda: paillier.PrivateKey(private.to_phe().p, private.to_phe().p),
        lambda: paillier.PublicKey.from_json("{"),
    ):
        with pytest.raises(ValueError, match=r"bits|odd|positive|prime|JSON"):
            make()


def test_another_keys_tensor_is_refused(private, stranger):
    ours, theirs = private.encrypt([1]), stranger.encrypt([1])
    for wrong in (
        lambda: ours + theirs,
        lambda: np.concatenate([ours, theirs]),
        lambda: private.decrypt(theirs),
        lambda: private.from_bytes(theirs.to_bytes()),
    ):
        with pytest.raises(ValueError, match="key"):
            wrong()


def test_damaged_data_is_refused(public):
    data = public.encrypt([1, 2]).to_bytes()
    for damaged in b"", data[:-1], data[:-100] + bytes([data[-100] ^ 1]) + data[-99:]:
        with pytest.raises(ValueError, match="the tensor's data"):
            public.from_bytes(damaged)
    for value in 0, -1, public.n**2:
        with pytest.raises(ValueError, match="ciphertext 1"):
            public.from_ciphertexts([1, value])
