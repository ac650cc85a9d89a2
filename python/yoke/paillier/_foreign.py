"""Reads the numbers of python-paillier and FATE 1.x."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._arrays import Number, refuse_masked
from ._encoding import Encoded, checked_exponent, ratio
from ._keys import PublicKey
from ._libraries import FATE, PHE, Library
from ._tensor import Tensor


def _read_encrypted(library: Library, numbers: Any, bound: Number | None, key: PublicKey | None) -> Tensor:
    refuse_masked(numbers)
    array = np.array(numbers, dtype=object)
    items = array.ravel().tolist()
    library.require(items, library.encrypted_class)
    if key is None:
        if not items:
            raise ValueError("there are no ciphertexts, so the key must be given")
        key = PublicKey(items[0].public_key.n)
    n = key.n
    for i, item in enumerate(items):
        if item.public_key.n != n:
            raise ValueError(f"element {i} was encrypted with another key than {key!r}")
    # Without be_secure=False, each would be obfuscated now. One that never was is re-randomised on export instead.
    values = [int(item.ciphertext(be_secure=False)) for item in items]
    exponents = [library.sign * checked_exponent(item.exponent) for item in items]
    is_fresh = all(getattr(item, library.obfuscated_flag, False) for item in items)
    return Tensor(key, key._call({}).from_ciphertexts(values, exponents, array.shape, ratio(bound), is_fresh))


def _read_encoded(library: Library, numbers: Any, bound: Number | None) -> Encoded:
    refuse_masked(numbers)
    array = np.array(numbers, dtype=object)
    items = array.ravel().tolist()
    library.require(items, library.encoded_class)
    exponents = [library.sign * checked_exponent(item.exponent) for item in items]
    lowest = min(exponents, default=0)
    encoding = _core.Encoding.declare(lowest >= 0, False, lowest, ratio(bound))
    mantissas = []
    for i, (item, exponent) in enumerate(zip(items, exponents, strict=True)):
        key = item.public_key if library is PHE else item
        residue, n, most = int(item.encoding), int(key.n), int(key.max_int)
        if not 0 <= residue < n or most < residue < n - most:
            raise ValueError(f"element {i} encodes no number: it has overflowed, or is not below n")
        mantissas.append((residue if residue <= most else residue - n) << 4 * (exponent - lowest))
    return Encoded(_core.Plain.from_mantissas(mantissas, array.shape, encoding))


def from_phe(numbers: Any, *, bound: Number | None = None, key: PublicKey | None = None) -> Tensor:
    """From a phe.EncryptedNumber, or nested lists or an array of them. Each keeps its exponent.

    `bound` is the sender's promise of the largest magnitude, by default 2 ** 80. A broken one is found at
    decryption, where it would give a wrong value. With `key`, any other key is refused.
    """
    return _read_encrypted(PHE, numbers, bound, key)


def from_fate(numbers: Any, *, bound: Number | None = None, key: PublicKey | None = None) -> Tensor:
    """As from_phe(), for FATE 1.x's PaillierEncryptedNumber."""
    return _read_encrypted(FATE, numbers, bound, key)


def encoded_from_phe(numbers: Any, *, bound: Number | None = None) -> Encoded:
    """From phe.EncodedNumber, exactly, at the lowest of their exponents."""
    return _read_encoded(PHE, numbers, bound)


def encoded_from_fate(numbers: Any, *, bound: Number | None = None) -> Encoded:
    """The same from FATE 1.x's FixedPointNumber."""
    return _read_encoded(FATE, numbers, bound)
