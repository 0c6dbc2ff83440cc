"""Finds the chips whose signatures match, without correlating every pair."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from sar_keras.datasets.signature import ANGLES, RINGS
from sar_keras.utils.parallel import map_in_threads

# The z-score of the correlation's peak. Unrelated chips stay under 6.5; copies of 64 px or more pass 12.
MIN_PEAK = 7.5
MAX_RING_SHIFT = 10  # a change of scale of 1.6
PADDED_RINGS = 64
# Each chip is correlated with its likeliest few, and with more where the dataset is small.
MIN_CANDIDATES = 2
MAX_CANDIDATES = 16
PAIR_BUDGET = 4000
ROUNDS = 3
BLOCK = 512
# The inner rings of a small or blurred chip hold little detail.
_TAPER = np.sqrt(np.sin(np.pi * (np.arange(RINGS) + 2) / (RINGS + 3)) * np.linspace(1, 0.2, RINGS))


def match_view(
    views: Sequence[np.ndarray], joined: "scipy.cluster.hierarchy.DisjointSet"
) -> Iterator[tuple[int, int]]:
    """Yields matching pairs, and merges each in `joined`. Chips that it already holds together are skipped.

    Args:
        views: one view of each chip's signature.
        joined: the sets of chips, by index, that are known to be one.
    """
    blocks = [np.stack(views[start : start + BLOCK]) for start in range(0, len(views), BLOCK)]
    descriptors = np.concatenate(list(map_in_threads(_describe, blocks)))
    count = min(int(np.clip(PAIR_BUDGET // len(views), MIN_CANDIDATES, MAX_CANDIDATES)), len(views))
    queries = np.flatnonzero(descriptors.any(axis=1))
    # A chip's nearest may all be its own copies, so the sets that grew search again, outside themselves.
    for _ in range(ROUNDS):
        roots = np.array([joined[index] for index in range(len(views))])
        grown = []
        candidates = _nearest(descriptors, queries, roots, count)
        for first, others in map_in_threads(lambda pair: _confirm(views, *pair), candidates):
            for second in others:
                if joined.merge(first, second):
                    grown.append(first)
                    yield min(first, second), max(first, second)
        queries = np.unique(np.array(grown, int))


def _describe(views: np.ndarray) -> np.ndarray:
    """Unit vectors of Fourier magnitudes, which a turn, a mirror and a change of scale leave alike."""
    spectra = scipy.fft.rfft2(views * _TAPER[:, None].astype("f"))
    # Only the low frequencies survive resampling.
    magnitudes = np.abs(scipy.fft.fftshift(spectra, axes=1))[:, 9:40, :28]
    # Relative to their surroundings, so that blur, which tilts the spectrum, does not count.
    magnitudes = magnitudes / (scipy.ndimage.uniform_filter(magnitudes, (1, 5, 5)) + 1e-6) - 1
    # A mirror image swaps positive and negative frequencies, so the two are added.
    vectors = (magnitudes[:, 16:27, 1:25] + magnitudes[:, 14:3:-1, 1:25]).reshape(len(views), -1)
    has_data = np.abs(views).max(axis=(1, 2))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) * has_data[:, None]


def _nearest(
    descriptors: np.ndarray, queries: np.ndarray, roots: np.ndarray, count: int
) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, len(queries), BLOCK):
        block = queries[start : start + BLOCK]
        likeness = descriptors[block] @ descriptors.T
        likeness[roots[block, None] == roots] = 0
        for index, row, best in zip(
            block, likeness, np.argpartition(likeness, -count)[:, -count:], strict=True
        ):
            yield int(index), best[row[best] > 0]


def _confirm(views: Sequence[np.ndarray], first: int, candidates: np.ndarray) -> tuple[int, list[int]]:
    stacked = np.array(
        [views[first], views[first][:, ::-1], *(views[index] for index in candidates)], np.float32
    )
    spectra = scipy.fft.rfft2(stacked, (PADDED_RINGS, ANGLES))
    by_shift = scipy.fft.ifft(spectra[2:, None] * spectra[:2].conj(), axis=2)
    surfaces = scipy.fft.irfft(by_shift[:, :, np.arange(-MAX_RING_SHIFT, MAX_RING_SHIFT + 1)], axis=3)
    peaks = surfaces.max(axis=(2, 3)) / (surfaces.std(axis=(2, 3)) + 1e-6)
    return first, candidates[peaks.max(axis=1) >= MIN_PEAK].tolist()
