"""Logistic regression by two parties who hold different columns of the same rows.

The label party has the labels, ten features and the key. The feature party has twenty features. In each step:

1. The feature party sends its share of each score, in the clear.
2. The label party sends the residuals d, encrypted.
3. The feature party computes its gradient X^T [[d]], and sends it under a random mask.
4. The label party decrypts that, and the feature party removes the mask.

Each party uses yoke or plain python-paillier (phe), and messages are phe's objects. This shows the arithmetic, and is
no complete protocol: the scores tell something of the features, and the gradients of the labels.

The data is Breast Cancer Wisconsin (Diagnostic), by W. H. Wolberg, W. N. Street and O. L. Mangasarian, from the UCI
Machine Learning Repository, as scikit-learn bundles it. Needs: pip install phe gmpy2 scikit-learn
"""

import argparse
import secrets
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import phe
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer

from yoke import paillier

Floats = NDArray[np.float64]
EXPONENT = -13  # for every number, since exponents are public
PRECISION = 2 * 16.0**EXPONENT  # how phe is asked for that exponent


class PheLabels:
    def __init__(self, key: phe.PaillierPrivateKey) -> None:
        self.key = key

    def encrypt(self, residuals: Floats) -> Any:
        return [self.key.public_key.encrypt(d, PRECISION) for d in residuals.tolist()]

    def decrypt(self, masked: Any) -> Any:
        return [self.key.raw_decrypt(number.ciphertext(be_secure=False)) for number in masked]


class YokeLabels:
    def __init__(self, key: phe.PaillierPrivateKey) -> None:
        self.key = paillier.PrivateKey.from_phe(key)

    def encrypt(self, residuals: Floats) -> Any:
        return self.key.encrypt(residuals, exponent=EXPONENT, bound=1).to_phe()

    def decrypt(self, masked: Any) -> Any:
        return self.key.decrypt(paillier.from_phe(masked).as_raw())


def phe_gradient(x: Floats, residuals: Any, decrypt: Callable[[Any], Any]) -> Floats:
    key = residuals[0].public_key
    gradient = []
    for column in x.T.tolist():
        terms = [d * phe.EncodedNumber.encode(key, v, PRECISION) for d, v in zip(residuals, column, strict=True)]
        total, mask = sum(terms[1:], terms[0]), secrets.randbelow(key.n)
        masked = total + phe.EncodedNumber(key, mask, total.exponent)
        masked.obfuscate()
        gradient.append((masked, mask))
    opened = decrypt([masked for masked, _ in gradient])
    residues = [(value - mask) % key.n for value, (_, mask) in zip(opened, gradient, strict=True)]
    return np.array([phe.EncodedNumber(key, residue, 2 * EXPONENT).decode() for residue in residues])


def yoke_gradient(x: Floats, residuals: Any, decrypt: Callable[[Any], Any]) -> Floats:
    gradient = paillier.multiplier(x.T, exponent=EXPONENT, bound=16) @ paillier.from_phe(residuals, bound=1)
    masked, mask = gradient.mask()
    return np.asarray(mask.remove(decrypt(masked.to_phe())))


def train(gradient_of: Callable[[Floats, Floats], Floats], epochs: int) -> tuple[Floats, float]:
    """The weights and their accuracy. `gradient_of` gives X^T d for the feature party."""
    features, labels = load_breast_cancer(return_X_y=True)
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    own, theirs = np.column_stack([np.ones(len(labels)), features[:, :10]]), features[:, 10:]
    own_weights, their_weights = np.zeros(own.shape[1]), np.zeros(theirs.shape[1])
    for rows in np.array_split(np.random.default_rng(1).permutation(len(labels)), 3) * epochs:
        scores = own[rows] @ own_weights + theirs[rows] @ their_weights
        residuals = 1 / (1 + np.exp(-scores)) - labels[rows]
        own_weights -= own[rows].T @ residuals / len(rows)
        their_weights -= gradient_of(theirs[rows], residuals) / len(rows)
    accuracy = np.mean((own @ own_weights + theirs @ their_weights > 0) == labels)
    return np.concatenate([own_weights, their_weights]), float(accuracy)


def run(key: phe.PaillierPrivateKey, labels: str, features: str, epochs: int) -> dict[str, float]:
    party = PheLabels(key) if labels == "phe" else YokeLabels(key)
    gradient = phe_gradient if features == "phe" else yoke_gradient
    start = time.perf_counter()
    weights, accuracy = train(lambda x, d: gradient(x, party.encrypt(d), party.decrypt), epochs)
    seconds = time.perf_counter() - start
    difference = float(np.abs(weights - train(lambda x, d: x.T @ d, epochs)[0]).max())
    if not difference < 1e-6:
        raise SystemExit(f"the weights differ from the cleartext model's by {difference:.1e}")
    return {"seconds": seconds, "accuracy": accuracy, "difference": difference}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--labels", choices=["phe", "yoke"], default="phe", help="the label party's library")
    parser.add_argument("--features", choices=["phe", "yoke"], default="yoke", help="the feature party's library")
    parser.add_argument("--bits", type=int, default=2048)
    parser.add_argument("--epochs", type=int, default=2)
    options = parser.parse_args()
    private_key = phe.generate_paillier_keypair(n_length=options.bits)[1]
    result = run(private_key, options.labels, options.features, options.epochs)
    print(f"labels with {options.labels}, features with {options.features}: {result['seconds']:.2f} s")
    print(f"training accuracy {result['accuracy']:.1%}; matches the cleartext model to {result['difference']:.1e}")
