"""One node of a gradient-boosted tree, split on another party's features, as in SecureBoost.

The guest has the labels and the key, and encrypts each row's gradient and hessian into one ciphertext. The host has
the features. It adds up the rows of each bin, then the bins left of each threshold, and packs those sums into a few
ciphertexts. The guest decrypts them and picks the best split, which it knows only by its numbers.

The rows are generated, with labels that depend mostly on one feature.
"""

import argparse
import time

import numpy as np
from numpy.typing import NDArray

from yoke import paillier

Floats = NDArray[np.float64]
Bins = NDArray[np.int64]
FEATURES, BINS, TELLING_FEATURE = 10, 32, 3
EXPONENT = -12  # values are multiples of 2^-48


def make_rows(count: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(1)
    features = random.normal(size=(count, FEATURES))
    labels = features[:, TELLING_FEATURE] + 0.5 * random.normal(size=count) > 0.4
    return features, labels.astype(np.float64)


def derivatives(labels: Floats) -> Floats:
    """Each row's gradient and hessian of the logistic loss, when the model so far predicts the mean."""
    predicted = np.full_like(labels, labels.mean())
    return np.column_stack([predicted - labels, predicted * (1 - predicted)])


def quantile_bins(features: Floats) -> Bins:
    ranks = features.argsort(axis=0).argsort(axis=0)
    return ranks * BINS // len(features)


def guest_encrypts(key: paillier.PrivateKey, pairs: Floats) -> bytes:
    # Both lie within 1, and each slot has room for the sum of all rows, and then of all bins.
    return key.encrypt(pairs, exponent=EXPONENT, bound=1, pack=len(pairs) * BINS).to_bytes()


def host_sums(key: paillier.PublicKey, message: bytes, bins: Bins) -> bytes:
    pairs = key.from_bytes(message)
    histogram = pairs.sum_by_bin(bins, BINS)  # shape (FEATURES, BINS, 2)
    left_sums = histogram.cumsum(axis=1).pack()
    print(f"host: {pairs.ciphertext_count} ciphertexts in, {left_sums.size} sums out in {left_sums.ciphertext_count}")
    return left_sums.to_bytes()  # which re-randomises them


def best_split(left_sums: Floats) -> tuple[int, int]:
    """The feature, and the last bin on the left, with the highest gain."""

    def score(sums: Floats) -> Floats:
        return np.square(sums[..., 0]) / (sums[..., 1] + 1)

    gain = score(left_sums) + score(left_sums[:, -1:] - left_sums)
    return divmod(int(gain.argmax()), BINS)


def in_the_clear(pairs: Floats, bins: Bins) -> Floats:
    histogram = np.zeros((FEATURES, BINS, 2))
    for feature in range(FEATURES):
        np.add.at(histogram[feature], bins[:, feature], pairs)
    return histogram.cumsum(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--bits", type=int, default=2048)
    options = parser.parse_args()
    features, labels = make_rows(options.rows)
    pairs, bins = derivatives(labels), quantile_bins(features)
    public, private = paillier.generate_keypair(options.bits)

    start = time.perf_counter()
    left_sums = private.decrypt(private.from_bytes(host_sums(public, guest_encrypts(private, pairs), bins)))
    feature, last_bin = best_split(left_sums)
    print(f"guest: split feature {feature} after bin {last_bin}; {time.perf_counter() - start:.2f} s in all")

    expected = in_the_clear(pairs, bins)
    difference = np.abs(left_sums - expected).max()
    if not difference < 1e-12 * options.rows or (feature, last_bin) != best_split(expected):
        raise SystemExit(f"the sums differ from NumPy's by {difference:.1e}")
    print(f"matches NumPy to {difference:.1e}")


if __name__ == "__main__":
    main()
