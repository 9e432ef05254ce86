"""What `PatchFeatures` learns without labels: filters, and principal components."""

import math

import numpy as np
from numpy import float32

from skaction._learn.projection import Projection
from skaction._learn.unsupervised import half_whitened_axes, principal_axes


class Components(Projection):
    """Leading principal axes, half whitened."""

    @classmethod
    def learn(cls, rows: np.ndarray, n_components: int) -> "Components":
        mean, axes = half_whitened_axes(rows, n_components)
        axes = np.pad(axes, [(0, 0), (0, n_components - axes.shape[1])])  # With very few rows.
        return cls(np.ascontiguousarray(axes), mean @ axes)

    @classmethod
    def learn_symmetric(
        cls, rows: np.ndarray, mirrored: np.ndarray, n_components: int
    ) -> "Components":
        """Return components that a mirror keeps, followed by as many that it negates.

        Over a picture and its mirror image, the product of one of each kind sums to zero.
        """
        half = math.ceil(n_components / 2)
        kept = cls.learn((rows + mirrored) / 2, half)
        negated = cls.learn((rows - mirrored) / 2, half)
        return cls(np.hstack([kept.axes, negated.axes]), np.pad(kept.offset, (0, half)))

    def leading(self, n_kept: int, n_negated: int) -> np.ndarray:
        """Return the indices of the first symmetric components of both kinds."""
        half = len(self.offset) // 2
        return np.append(np.arange(min(n_kept, half)), half + np.arange(min(n_negated, half)))


def learn_filters(
    patches: np.ndarray, n_filters: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Whiten patches and find the directions along which they gather (Coates and Ng, 2012)."""
    mean, axes, variances = principal_axes(patches, patches.shape[1])
    whitening = axes / np.sqrt(variances + 0.05 * variances.mean())
    white = (patches - mean) @ whitening
    directions = rng.standard_normal((white.shape[1], n_filters), dtype=float32)
    for _ in range(10):
        codes = white @ directions
        codes *= np.abs(codes).argmax(axis=1)[:, None] == np.arange(n_filters)
        directions += white.T @ codes
        directions /= np.linalg.norm(directions, axis=0)
    filters = whitening @ directions / max((white @ directions).std(), float32(1e-3))
    return filters, mean @ filters
