"""Paillier encryption of NumPy arrays.

>>> public, private = generate_keypair()
>>> private.decrypt([[1, 2], [3, 4]] @ public.encrypt([0.5, -1.0]))
array([-1.5, -2.5])
"""

from ._encoding import Encoded, encode, multiplier
from ._foreign import encoded_from_fate, encoded_from_phe, from_fate, from_phe
from ._keys import PrivateKey, PublicKey, generate_keypair
from ._tensor import Mask, Method, Obfuscation, Tensor, concatenate, matmul, stack

__all__ = [
    "Encoded",
    "Mask",
    "Method",
    "Obfuscation",
    "PrivateKey",
    "PublicKey",
    "Tensor",
    "concatenate",
    "encode",
    "encoded_from_fate",
    "encoded_from_phe",
    "from_fate",
    "from_phe",
    "generate_keypair",
    "matmul",
    "multiplier",
    "stack",
]
