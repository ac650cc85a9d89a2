"""python-paillier's recorded answers, in ../shared/data/paillier."""

import json
import math
import operator
import struct
from fractions import Fraction

import pytest

from support import shared
from yoke import paillier

OPERATIONS = {"add": operator.add, "sub": operator.sub, "add_scalar": operator.add, "mul_scalar": operator.mul}


def number(entry):
    return int(entry["value"]) if entry["kind"] == "int" else struct.unpack(">d", bytes.fromhex(entry["bits"]))[0]


def check(actual, entry):
    assert repr(actual.item() if hasattr(actual, "item") else actual) == entry["value"]


def tight(value, exponent):
    return max(abs(Fraction(value)), Fraction(16) ** exponent)


def natural_exponent(value):
    return 0 if isinstance(value, int) else (math.frexp(value)[1] - 53) // 4


class Vectors(dict):
    def __init__(self, folder):
        super().__init__(json.loads((folder / "vectors.json").read_text()))
        self.folder = folder
        self.key = paillier.PrivateKey.load(folder / "private.json")
        self.n = self.key.public_key.n

    def read(self, entry, bound=None):
        return self.key.from_ciphertexts(int(entry["v"]), entry["e"], bound=bound)

    def decrypt(self, entry):
        """A mantissa about as long as n is taken for a wrong key, unless a bound admits it."""
        try:
            return self.key.decrypt(self.read(entry))
        except ValueError:
            residue = self.key.decrypt(self.read(entry).as_raw())
            assert min(residue, self.n - residue) > self.n >> 66
            return self.key.decrypt(self.read(entry, self.n))

    def operand(self, entry):
        if "v" in entry:
            return self.read(entry, tight(number(entry), entry["e"]))
        exponent = natural_exponent(number(entry))
        return paillier.encode(number(entry), exponent=exponent, bound=tight(number(entry), exponent))

    def apply(self, case):
        return OPERATIONS[case["op"]](self.operand(case["a"]), self.operand(case.get("b") or case["scalar"]))


@pytest.fixture(scope="module", params=[1024, 2048, 3072])
def vectors(request):
    return Vectors(shared(f"paillier/{request.param}"))


def test_key_files(vectors):
    assert paillier.PublicKey.load(vectors.folder / "public.json").n == int(vectors["n"]) == vectors.n
    assert (vectors.key.to_phe().p, vectors.key.to_phe().q) == (int(vectors["p"]), int(vectors["q"]))
    assert json.loads(vectors.key.to_json()) == json.loads((vectors.folder / "private.json").read_text())


def test_ciphertext_files(vectors):
    for case in vectors["files"]:
        tensor = vectors.read(json.loads((vectors.folder / case["file"]).read_text()))
        assert vectors.key.decrypt(tensor) == float(case["decrypts_to"])


def test_raw(vectors):
    m, r, c = ([int(case[name]) for case in vectors["raw"]] for name in "mrc")
    assert vectors.key.decrypt(vectors.key.from_ciphertexts(c).as_raw()).tolist() == m
    noise = vectors.key.from_ciphertexts([pow(each, vectors.n, vectors.n**2) for each in r])
    assert (noise + vectors.key.encrypt_raw(m, obfuscation="none")).to_ciphertexts(obfuscation="none")[0].tolist() == c


@pytest.mark.parametrize("section", ["encode", "encode_options"])
def test_encodings(vectors, section):
    for case in vectors[section]:
        value, exponent = number(case), case["exponent"]
        encoded = paillier.encode(value, exponent=exponent, bound=tight(value, exponent))
        assert encoded.to_phe(vectors.key.public_key).encoding == int(case["encoding"])
        check(encoded.decode(), case["decoded"])


def test_encrypted(vectors):
    for case in vectors["encrypted"]:
        check(vectors.decrypt(case), case["decoded"])


def test_operations(vectors):
    for case in vectors["ops"]:
        check(vectors.key.decrypt(vectors.apply(case)), case["expected"])
        check(vectors.key.decrypt(vectors.read(case["result"])), case["expected"])


def test_dot(vectors):
    case = vectors["dot"]
    inputs = vectors.key.from_ciphertexts([int(x["v"]) for x in case["inputs"]], [x["e"] for x in case["inputs"]])
    scalars = paillier.multiplier(list(map(number, case["scalars"])), exponent=-32)
    check(vectors.key.decrypt(inputs @ scalars), case["expected"])


def test_what_cannot_be_encoded(vectors):
    for case in vectors["overflow"]["encode"]:
        value = number(case)
        bound = abs(value) if case["error"] == "out_of_range" else None
        with pytest.raises(ValueError, match="overflow" if bound else "NaN|infinite"):
            vectors.key.encrypt(value, exponent=case.get("max_exponent", 0), bound=bound)


def test_decoding_at_the_boundaries(vectors):
    for case in vectors["overflow"]["decode"]:
        ciphertext = {"v": 1 + int(case["encoding"]) * vectors.n, "e": case["exponent"]}
        if "expected" in case:
            check(vectors.decrypt(ciphertext), case["expected"])
            continue
        message = {"overflow_band": "overflow", "not_reduced": "not below", "float_range": "too large"}[case["error"]]
        with pytest.raises(ValueError, match=message):
            vectors.key.decrypt(vectors.read(ciphertext, vectors.n if case["error"] == "float_range" else None))


@pytest.mark.parametrize("section", ["detected", "undetected"])
def test_overflows_are_refused(vectors, section):
    for case in vectors["overflow"][section]:
        with pytest.raises(ValueError, match="could overflow"):
            vectors.apply(case)
        if section == "detected":
            with pytest.raises(ValueError, match="overflow"):
                vectors.key.decrypt(vectors.read(case["result"]))
