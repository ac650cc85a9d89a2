"""yoke.ckks and Microsoft SEAL, live, in both directions."""

import copy
import math
import pickle
import zlib

import numpy as np
import pytest

from yoke import ckks, fhe

seal = pytest.importorskip("seal")

CHOICES = [
    (4096, [30, 24, 24, 30], 2.0**24, 1e-2),
    (8192, [60, 40, 40, 60], 2.0**40, 1e-5),
    (16384, [30] * 6, 2.0**30, 2e-2),
    (32768, [60, 50, 50, 60], 2.0**50, 1e-7),
]


class Seal:
    def __init__(self, parameters, secret=None):
        self.parms = seal.EncryptionParameters(seal.scheme_type.ckks)
        self.parms.load_bytes(parameters.to_bytes())
        self.context = seal.SEALContext(self.parms)
        given = [] if secret is None else [self.context.from_secret_str(secret.to_bytes())]
        self.keys = seal.KeyGenerator(self.context, *given)
        self.encoder = seal.CKKSEncoder(self.context)
        self.evaluator = seal.Evaluator(self.context)

    def load(self, ciphertext):
        return self.context.from_cipher_str(ciphertext.to_bytes())

    def decrypt(self, ciphertext):
        return self.encoder.decode(seal.Decryptor(self.context, self.keys.secret_key()).decrypt(ciphertext))


def is_same(ours, theirs):
    return ours.to_bytes(minor_version=4) == theirs.to_string(seal.compr_mode_type.none)


@pytest.mark.parametrize(("degree", "bits", "scale", "tolerance"), CHOICES)
def test_on_seals_keys_and_ciphertexts_yoke_gives_seals_bytes(degree, bits, scale, tolerance, random):
    parameters = ckks.Parameters(degree, bits)
    assert parameters.primes == [prime.value() for prime in seal.CoeffModulus.Create(degree, bits)]
    peer = Seal(parameters)
    assert ckks.Parameters.from_bytes(peer.parms.to_bytes()) == parameters
    relin, galois = peer.keys.create_relin_keys(), seal.GaloisKeys()
    peer.keys.create_galois_keys([-1, 4], galois)
    values = random.uniform(-1, 1, (2, degree // 2))
    plain = peer.encoder.encode(values[1], scale)
    encryptor = seal.Encryptor(peer.context, peer.keys.create_public_key(), peer.keys.secret_key())
    x, y = encryptor.encrypt(peer.encoder.encode(values[0], scale)), encryptor.encrypt_symmetric(plain)

    ours, theirs = ckks.Evaluator(parameters), peer.evaluator
    a, b = (ckks.Ciphertexts.from_bytes(parameters, each.to_string()) for each in (x, y))
    our_relin = ckks.RelinKey.from_bytes(parameters, relin.to_string())
    our_galois = ckks.GaloisKeys.from_bytes(parameters, galois.to_string())
    our_plain = ckks.Plaintexts.from_bytes(parameters, plain.to_bytes())
    assert is_same(ours.add(a, b), theirs.add(x, y))
    assert is_same(ours.subtract(a, our_plain), theirs.sub_plain(x, plain))
    assert is_same(ours.multiply(a, our_plain), theirs.multiply_plain(x, plain))
    assert is_same(ours.multiply(a, b), theirs.multiply(x, y))
    product = ours.multiply(a, b, our_relin, rescale=True)
    expected = theirs.rescale_to_next(theirs.relinearize(theirs.multiply(x, y), relin))
    assert is_same(product, expected)
    assert is_same(ours.rescale(ours.relinearize(ours.multiply(a, b), our_relin)), expected)
    assert is_same(ours.multiply(product, product, our_relin), theirs.relinearize(theirs.square(expected), relin))
    for steps in -1, 3:
        assert is_same(ours.rotate(product, our_galois, steps), theirs.rotate_vector(expected, steps, galois))

    slots = ours.decrypt(product, ckks.SecretKey.from_bytes(parameters, peer.keys.secret_key().to_string()))[0]
    assert np.abs(slots - peer.decrypt(expected)).max() < 1e-9
    assert np.abs(slots - values[0] * values[1]).max() < 10 * tolerance


@pytest.mark.parametrize(("degree", "bits", "scale", "tolerance"), CHOICES)
def test_seal_computes_on_yokes_keys_and_ciphertexts(degree, bits, scale, tolerance, random):
    parameters = ckks.Parameters(degree, bits)
    ours = ckks.Evaluator(parameters)
    secret = ours.secret_key()
    public = ours.public_key(secret)
    peer = Seal(parameters, secret)
    values = random.uniform(-1, 1, (3, degree // 2))
    x = peer.load(ours.encrypt(values, secret, scale)[0])
    y = peer.load(ours.encrypt(values, public, scale)[1])
    encryptor = seal.Encryptor(peer.context, peer.context.from_public_str(public.to_bytes()))
    z = encryptor.encrypt(peer.context.from_plain_str(ours.encode(values[2], scale).to_bytes()))
    for ciphertext, expected in zip((x, y, z), values, strict=True):
        assert np.abs(peer.decrypt(ciphertext) - expected).max() < tolerance

    relin = peer.context.from_relin_str(ours.relin_key(secret).to_bytes())
    galois = peer.context.from_galois_str(ours.galois_keys(secret, [5]).to_bytes())
    result = peer.evaluator.rotate_vector(peer.evaluator.relinearize(peer.evaluator.multiply(x, y), relin), 5, galois)
    assert np.abs(peer.decrypt(result) - np.roll(values[0] * values[1], -5)).max() < tolerance


def encodes(encode, *arguments):
    try:
        encode(*arguments)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize(("degree", "bits"), [(4096, [30, 30]), (8192, [60, 40, 40, 60]), (16384, [30] * 12)])
def test_yoke_encodes_up_to_seals_limits_and_decrypts_what_seal_makes_there(degree, bits, random):
    parameters = ckks.Parameters(degree, bits)
    ours = ckks.Evaluator(parameters)
    secret, other = ours.secret_key(), ours.secret_key()
    peer = Seal(parameters, secret)
    encryptor = seal.Encryptor(peer.context, peer.keys.create_public_key())
    slots, scale = parameters.slots, 2.0**20
    for shape in np.ones(slots), np.eye(1, slots, 3)[0], random.uniform(-1, 1, slots):
        low, high = 0.0, 400.0
        for _ in range(20):
            middle = (low + high) / 2
            low, high = (middle, high) if encodes(peer.encoder.encode, shape * 2**middle, scale) else (low, middle)
        values = shape * 2**low
        error = 0.2 + 1e-12 * 2**low
        plain = peer.context.from_plain_str(ours.encode(values, scale).to_bytes())
        assert np.abs(peer.encoder.decode(plain) - values).max() < error
        assert np.abs(peer.decrypt(peer.load(ours.encrypt(values, secret, scale))) - values).max() < error

        # The sum is within a hundredth of overflowing.
        modulus = math.prod(parameters.primes[:-1])
        half = values * 0.99 * (modulus / 2 ** modulus.bit_length())
        parts = (encryptor.encrypt(peer.encoder.encode(half, scale)) for _ in range(2))
        theirs = peer.evaluator.add(*parts)
        total = ckks.Ciphertexts.from_bytes(parameters, theirs.to_string())
        assert np.abs(ours.decrypt(total, secret)[0] - 2 * half).max() < error
        with pytest.raises(ValueError, match="another key"):
            ours.decrypt(total, other)


@pytest.fixture(scope="module")
def usual():
    ours = ckks.Evaluator(ckks.Parameters(8192, [60, 40, 40, 60]))
    secret = ours.secret_key()
    return ours, secret, ours.relin_key(secret)


@pytest.mark.parametrize(("value", "scale"), [(5e6, 2.0**40), (1.0, 2.0**80), (-3.0, 2.0**130), (0.2, 2.0**139.9)])
def test_a_lone_number_of_any_size_gives_seals_plaintext(value, scale, usual):
    ours, secret, _ = usual
    theirs = Seal(ours.parameters).encoder.encode(value, scale).to_bytes(seal.compr_mode_type.none)
    assert ours.encode(value, scale).to_bytes(minor_version=4) == theirs
    assert np.allclose(ours.decrypt(ours.encrypt(value, secret, scale), secret), value, rtol=1e-12, atol=0)


def test_yoke_refuses_the_transparent_results_that_seal_does(usual):
    ours, secret, _ = usual
    peer = Seal(ours.parameters, secret)
    c, zeros = ours.encrypt([1, 2], secret, 2.0**40), ours.encode([0], 2.0**40)
    with pytest.raises(RuntimeError, match="transparent"):
        peer.evaluator.sub(peer.load(c), peer.load(c))
    with pytest.raises(RuntimeError, match="transparent"):
        peer.evaluator.multiply_plain(peer.load(c), peer.context.from_plain_str(zeros.to_bytes()))
    for act in lambda: ours.subtract(c, c), lambda: ours.multiply(c, ours.encode([[1], [0]], 2.0**40)):
        with pytest.raises(ValueError, match="transparent"):
            act()
    assert is_same(ours.add(c, zeros), peer.load(c))


def test_bounds_stay_in_memory_and_refuse_an_overflow(usual):
    ours, secret, relin = usual
    c = ours.encrypt(np.full(4096, 40), secret, 2.0**40)
    squares = ours.multiply(c, c, relin, rescale=True)
    for same in squares, squares[0], copy.deepcopy(squares), ckks.Ciphertexts.concatenate([squares, squares]):
        with pytest.raises(ValueError, match="could overflow"):
            ours.multiply(same, same, relin, rescale=True)
    read = ckks.Ciphertexts.from_bytes(ours.parameters, squares.to_bytes())
    assert pickle.dumps(read) == pickle.dumps(squares)

    odd = np.arange(4096) % 2
    a, b = (ours.encrypt(1e4 * mask + 1, secret, 2.0**40) for mask in (odd, 1 - odd))
    ones = ours.encode(1, 2.0**40)
    with pytest.raises(ValueError, match="could overflow"):
        ours.multiply(ours.multiply(a, b, relin, rescale=True), ones)
    product = ours.multiply(ours.multiply(a, b, relin, rescale=True, bound=1.1e4), ones)
    assert np.allclose(ours.decrypt(product, secret), 10001)


def test_ordinary_deep_computations_need_no_declared_bound(random):
    ours = ckks.Evaluator(ckks.Parameters(16384, [60, *[40] * 7, 60]))
    secret = ours.secret_key()
    relin, x = ours.relin_key(secret), random.uniform(-1, 1, 8192)
    c = ours.encrypt(x, secret, 2.0**40)
    for _ in range(7):  # Chebyshev's T(128), whose magnitudes alone would grow past any modulus
        c = ours.multiply(c, c, relin, rescale=True)
        c = ours.subtract(ours.add(c, c), ours.encode(1, c.scale))
    assert np.abs(ours.decrypt(c, secret) - np.cos(128 * np.arccos(x))).max() < 1e-2

    steps = [2**k for k in range(13)]
    total, keys = c, ours.galois_keys(secret, steps)
    for count in steps:
        total = ours.add(total, ours.rotate(total, keys, count))
    assert ours.decrypt(total, secret)[0, 0] == pytest.approx(np.cos(128 * np.arccos(x)).sum(), abs=0.1)


def test_a_compressed_object_is_the_plain_one_deflated():
    """seal-python has no compression. SEAL's stored files, in the C++ tests, cover reading it."""
    ours = ckks.Evaluator(ckks.Parameters(4096, [50, 50]))
    ciphertext = ours.encrypt([1.5], ours.secret_key(), 2.0**40)
    packed, plain = ciphertext.to_bytes(compression="zlib"), ciphertext.to_bytes()
    assert packed[:16] == plain[:5] + b"\1\0\0" + len(packed).to_bytes(8, "little")
    assert zlib.decompress(packed[16:]) == plain[16:]


def test_a_stencil_runs_on_a_secret_key_that_seal_made():
    plan = fhe.plan([0.5, 1.0], [0, 2, 0])
    made = Seal(plan.parameters).keys.secret_key().to_string()
    public, secret = fhe.keygen(plan, fhe.SecretKey.from_bytes(plan, made))
    result = fhe.stencil(plan, public, fhe.encrypt(plan, public, [0.5, 1.0]))
    assert fhe.decrypt(plan, secret, result) == pytest.approx([1, 2], abs=1e-6)


def test_batches_are_sliced_saved_and_checked(random, tmp_path):
    parameters = ckks.Parameters(4096, [40, 29, 40])
    ours = ckks.Evaluator(parameters, partitioner="dynamic:1")
    secret = ours.secret_key()
    values = random.uniform(-1, 1, (6, 7))
    batch = ours.encrypt(values, secret, 2.0**29)
    batch.save(tmp_path / "batch", compression="zstd")
    secret.save(tmp_path / "key")
    again = pickle.loads(pickle.dumps(ckks.Ciphertexts.load(parameters, tmp_path / "batch")))

    def first_slots(ciphertexts):
        return ours.decrypt(ciphertexts, ckks.SecretKey.load(parameters, tmp_path / "key"))[:, :7]

    assert first_slots(again[::-2]) == pytest.approx(values[::-2], abs=1e-4)
    assert first_slots(ours.add(batch[1:4], batch[-1])) == pytest.approx(values[1:4] + values[-1], abs=1e-4)
    sums = ours.weighted_sum(batch, [0.5, -2], 2.0**29, rescale=True)
    assert first_slots(sums) == pytest.approx(0.5 * values[::2] - 2 * values[1::2], abs=1e-4)
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600

    for error, words, act in [
        (ValueError, "exists", lambda: secret.save(tmp_path / "key")),
        (ValueError, "a key", lambda: batch.save(tmp_path / "key")),
        (ValueError, "6 and 2 items", lambda: ours.add(batch, batch[:2])),
        (ValueError, "equal scales", lambda: ours.add(batch[0], ours.multiply(batch[0], batch[0]))),
        (ValueError, "no level is left", lambda: ours.rescale(sums)),
        (ValueError, "not finite", lambda: ours.encrypt([np.nan], secret, 2.0**29)),
        (ValueError, "too large", lambda: ours.encrypt([1e30], secret, 2.0**29)),
        (ValueError, "too small", lambda: ours.encrypt([1e-9], secret, 2.0**29)),
        ((TypeError, ValueError), "mask", lambda: ours.weighted_sum(batch, np.ma.masked_less([1, 2], 2), 1)),
        (ValueError, "rows of up to 2048", lambda: ours.encode(np.zeros(2049), 1)),
        (ValueError, "other parameters", lambda: ckks.Evaluator(ckks.Parameters(4096, [30])).decrypt(batch, secret)),
        (ValueError, "128-bit", lambda: ckks.Parameters(4096, [60, 60])),
        (TypeError, "expected SecretKey", lambda: ours.decrypt(batch, batch)),
    ]:
        with pytest.raises(error, match=words):
            act()
