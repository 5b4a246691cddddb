"""The features of sparse rows, which are never spelt out. A centred feature is not 0 where its cell is empty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from queryforest.engine.sparse import SparseCodes
from queryforest.engine.trees import Floats, Integers


@dataclass(frozen=True)
class SparseFeatures:
    """Stands in for a (rows, features) matrix: `usual` in every row, plus `changes`, plus those of dense inputs."""

    usual: Floats
    changes: csr_array
    dense_features: Integers
    dense: NDArray[np.float32]  # (dense features, rows)

    @classmethod
    def of(cls, codes: SparseCodes, columns: Integers, lookup: NDArray[np.float32]) -> "SparseFeatures":
        """`columns` and `lookup` are an embedding's. A sparse input is ordered, so it has at most one feature."""
        is_dense, every = np.isin(columns, codes.dense_inputs), np.arange(len(columns))
        usual = np.where(is_dense, 0, lookup[every, codes.defaults[columns]]).astype(np.float64)
        feature_of = np.full(len(codes), -1, np.int32)
        feature_of[columns] = every
        kept = feature_of[codes.inputs] >= 0
        features, starts = feature_of[codes.inputs[kept]], np.append(0, np.cumsum(kept))[codes.starts]
        changes = lookup[features, codes.codes[kept]] - usual[features]
        dense = lookup[every[is_dense, None], codes.dense[codes.dense_inputs.searchsorted(columns[is_dense])]]
        return cls(usual, csr_array((changes, features, starts), (codes.shape[1], len(every))), every[is_dense], dense)

    def scaled(self, factors: Floats) -> "SparseFeatures":
        """With each feature multiplied by its factor."""
        old, dense = self.changes, (self.dense * factors[self.dense_features, None]).astype(np.float32)
        changes = csr_array((old.data * factors[old.indices], old.indices, old.indptr), old.shape)
        return SparseFeatures(self.usual * factors, changes, self.dense_features, dense)

    def times(self, directions: NDArray[np.floating]) -> Floats:
        """(rows, k) from (features, k). A row's result does not depend on the other rows."""
        own = np.einsum("fr,fk->rk", self.dense, directions[self.dense_features])
        return np.asarray(self.changes @ directions + np.einsum("f,fk->k", self.usual, directions) + own)

    def combined(self, weights: NDArray[np.floating]) -> Floats:
        """Weighted sums of the rows: (features, k) from (rows, k)."""
        sums: Floats = self.changes.T @ weights + np.outer(self.usual, weights.sum(axis=0))
        sums[self.dense_features] = self.dense @ weights
        return sums

    def lengths(self) -> Floats:
        changes = self.changes
        own = csr_array(
            (changes.data * (changes.data + 2 * self.usual[changes.indices]), changes.indices, changes.indptr),
            changes.shape,
        )
        squares = np.sum(self.usual**2) + own.sum(axis=1) + np.einsum("fr,fr->r", self.dense, self.dense)
        return np.asarray(np.sqrt(squares.clip(0)))

    def gram(self) -> Floats:
        """Every row's product with every other."""
        along, dense = self.changes @ self.usual, self.dense.astype(np.float64)
        shared = along[:, None] + along + np.sum(self.usual**2)
        return np.asarray((self.changes @ self.changes.T).toarray() + shared + dense.T @ dense)
