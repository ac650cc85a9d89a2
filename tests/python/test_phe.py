"""Against python-paillier itself, and against classes shaped like FATE's."""

import sys
import types
from fractions import Fraction

import gmpy2
import numpy as np
import phe
import pytest

from support import assert_same, exact
from yoke import paillier

VALUES = [0, 7, -(2**70), 0.1, -123456.789, 1e-20, 3.0]


@pytest.fixture(scope="module")
def theirs():
    return phe.generate_paillier_keypair(n_length=1024)[1]


@pytest.fixture(scope="module")
def ours(theirs):
    return paillier.PrivateKey.from_phe(theirs)


def test_keys_go_both_ways(theirs, ours, private):
    assert ours.to_phe() == theirs
    assert ours.public_key == paillier.PublicKey.from_phe(theirs.public_key)
    assert private.to_phe().decrypt(private.public_key.to_phe().encrypt(1.5)) == 1.5


@pytest.mark.parametrize("obfuscation", ["standard", "short", "none"])
@pytest.mark.parametrize("with_private_key", [False, True])
def test_phe_decrypts_and_computes_on_ours(theirs, ours, random, obfuscation, with_private_key):
    values = random.normal(size=(2, 3))
    numbers = (ours if with_private_key else ours.public_key).encrypt(values, obfuscation=obfuscation).to_phe()
    assert_same(np.vectorize(theirs.decrypt)(numbers), values)
    assert theirs.decrypt(numbers[0, 0] * -2 + numbers[1, 1]) == values[1, 1] - 2 * values[0, 0]


def test_imports_keep_their_exponents_until_they_are_added(theirs, ours):
    numbers = [theirs.public_key.encrypt(value) for value in VALUES]
    tensor = paillier.from_phe(numbers, bound=2**70)
    assert ours.decrypt(tensor, dtype=object).tolist() == VALUES
    for same in tensor, ours.from_bytes(tensor.to_bytes()):
        assert [(n.ciphertext(False), n.exponent) for n in same.to_phe()] == [
            (n.ciphertext(False), n.exponent) for n in numbers
        ]
    assert [n.exponent for n in (tensor * 3)[::-1].to_phe()] == [n.exponent for n in numbers[::-1]]
    total = (tensor[3:] @ np.array([0.5, -2, 4, 1])).to_phe()
    assert theirs.decrypt(total) == float(exact(VALUES[3:]) @ exact([0.5, -2, 4, 1]))


def test_a_number_that_phe_never_obfuscated_is_not_exported_as_it_is(theirs):
    computed = theirs.public_key.encrypt(2) * 3
    before = computed.ciphertext(False)
    tensor = paillier.from_phe(computed)
    assert computed.ciphertext(False) == before
    assert tensor.to_phe(obfuscation="none").ciphertext(False) == before
    assert tensor.to_phe().ciphertext(False) != before


def test_a_broken_promise_of_a_bound_is_found(theirs, ours):
    with pytest.raises(ValueError, match=r"element 1.*bound"):
        ours.decrypt(paillier.from_phe([theirs.public_key.encrypt(v) for v in (1, 11)], bound=10))


@pytest.mark.parametrize(("values", "bound"), [((1000, 2, 3), 100), ((2**83, 2, 3), None), ((0.5, 2.0**70, 0.5), 1)])
def test_a_broken_promise_is_found_after_packing(theirs, ours, values, bound):
    numbers = [theirs.public_key.encrypt(value) for value in values]
    imported = paillier.from_phe(numbers, bound=bound)
    for tensor in imported, ours.from_bytes(imported.to_bytes()), imported.cumsum():
        with pytest.raises(ValueError, match="past the tensor's bound"):
            ours.decrypt(tensor.pack())
    packed = paillier.from_phe(numbers, bound=max(values)).pack()
    assert (packed.ciphertext_count, tuple(ours.decrypt(packed))) == (1, values)


def test_bare_ciphertexts_of_another_key_give_no_number(theirs, private):
    for value in range(16):
        number = theirs.public_key.encrypt(value + 0.5)
        with pytest.raises(ValueError, match="key is wrong"):
            private.decrypt(private.from_ciphertexts(number.ciphertext() % private.public_key.n**2, number.exponent))


def test_short_exponents_hide_a_mask_from_the_jacobi_symbol(theirs, ours):
    n, mask = theirs.public_key.n, np.arange(512) % 2 == 1
    base = next(c for c in range(2, 1000) if gmpy2.jacobi(c, n) == -1)
    sent = (ours.public_key.from_ciphertexts(base) * mask).to_ciphertexts(obfuscation="short")[0]
    guesses = np.array([gmpy2.jacobi(c, n) == -1 for c in sent])
    assert abs(np.sum(guesses == mask) - 256) < 80  # seven deviations


def test_encoded_numbers_go_both_ways(theirs, ours):
    encoded = paillier.encoded_from_phe([phe.EncodedNumber.encode(theirs.public_key, value) for value in VALUES])
    assert encoded.decode(object).tolist() == VALUES
    assert_same(ours.decrypt(encoded * ours.encrypt(-2), dtype=object), -2 * exact(np.array(VALUES, object)))
    numbers = paillier.encode([-1.5, 0.1]).to_phe(ours.public_key)
    assert [theirs.decrypt(theirs.public_key.encrypt(number)) for number in numbers] == [-1.5, 0.1]


def test_wrong_objects_are_refused(theirs, ours, public):
    number = theirs.public_key.encrypt(1)
    with pytest.raises(ValueError, match="element 1 was encrypted with another key"):
        paillier.from_phe([number, public.to_phe().encrypt(1)])
    with pytest.raises(ValueError, match="another key"):
        paillier.from_phe(number, key=public)
    with pytest.raises(TypeError, match="PaillierEncryptedNumber"):
        paillier.from_fate(number)
    with pytest.raises(TypeError, match="from_phe"):
        ours.encrypt(1) + number
    with pytest.raises(TypeError, match="from_phe"):
        ours.decrypt(number)
    with pytest.raises(ValueError, match="base 64"):
        paillier.encoded_from_phe(type("Wide", (phe.EncodedNumber,), {"BASE": 64})(theirs.public_key, 1, 0))


@pytest.fixture
def fate(monkeypatch):
    """FATE 1.x is not on PyPI. These have its classes' names, constructors and fields, and none of their arithmetic."""

    class PaillierEncryptedNumber:
        def __init__(self, public_key, ciphertext, exponent=0):
            assert type(ciphertext) is int
            self.public_key, self.value, self.exponent = public_key, ciphertext, exponent

        def ciphertext(self, be_secure=True):
            assert not be_secure
            return self.value

    class FixedPointNumber:
        def __init__(self, encoding, exponent, n=None, max_int=None):
            self.encoding, self.exponent, self.n, self.max_int = encoding, exponent, n, max_int

    module = types.SimpleNamespace(
        PaillierPublicKey=phe.PaillierPublicKey,
        PaillierPrivateKey=phe.PaillierPrivateKey,
        PaillierEncryptedNumber=PaillierEncryptedNumber,
        FixedPointNumber=FixedPointNumber,
    )
    for name in "fate_paillier", "fixedpoint":
        monkeypatch.setitem(sys.modules, "federatedml.secureprotol." + name, module)
    return module


def test_fates_exponents_have_the_other_sign(fate, theirs, ours):
    key = ours.public_key.to_fate()
    numbers = [fate.PaillierEncryptedNumber(key, key.raw_encrypt(m % key.n), e) for m, e in [(-24, 1), (5, 0), (3, -2)]]
    assert ours.decrypt(paillier.from_fate(numbers)).tolist() == [-1.5, 5, 768]
    sent = ours.encrypt(2.5).to_fate()
    assert ours.to_fate().raw_decrypt(sent.ciphertext(False)) * Fraction(16) ** -sent.exponent == 2.5
    fixed = paillier.encode(-1.5, exponent=-1).to_fate(ours.public_key)
    assert (fixed.encoding, fixed.exponent) == (key.n - 24, 1)
    assert paillier.encoded_from_fate(fixed).decode() == -1.5
    with pytest.raises(TypeError, match="phe's EncryptedNumber"):
        paillier.from_phe(numbers)


def test_an_absent_library_is_named(public):
    with pytest.raises(ImportError, match="FATE"):
        public.to_fate()
