"""Batches that a program feeds from memory."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import UsageError
from .program import Program, Variable


class LoDTensor:
    """A batch of sequences: all records' values in one array, and the offset of each record."""

    def __init__(self) -> None:
        self._values: NDArray[Any] = np.empty(0)
        self._lod: list[list[int]] = []

    def set(self, array: ArrayLike, place: object = None) -> None:
        self._values = np.asarray(array)

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        self._lod = [list(level) for level in lod]

    def set_recursive_sequence_lengths(self, lengths: Sequence[Sequence[int]]) -> None:
        self.set_lod([[0, *accumulate(level)] for level in lengths])

    def lod(self) -> list[list[int]]:
        return self._lod

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._values, dtype)


def create_lod_tensor(
    data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: object = None
) -> LoDTensor:
    tensor = LoDTensor()
    tensor.set(
        np.concatenate([np.ravel(each) for each in data]) if isinstance(data, list) else data
    )
    tensor.set_recursive_sequence_lengths(recursive_seq_lens)
    return tensor


class DataFeeder:
    def __init__(
        self,
        feed_list: Iterable[Variable | str],
        place: object = None,
        program: Program | None = None,
    ) -> None:
        self._names = [each if isinstance(each, str) else each.name for each in feed_list]

    def feed(self, iterable: Iterable[Sequence[Any]]) -> dict[str, Any]:
        """Turns records into a feed. Each record has a value or a list for each variable."""
        return dict(zip(self._names, map(list, zip(*iterable, strict=True)), strict=True))


def records_in(name: str, batch: Any) -> list[list[Any]]:
    """Splits a batch into each record's values. It takes a LoDTensor, or one row per record."""
    if isinstance(batch, LoDTensor) and batch._lod:
        starts, *deeper = batch._lod
        if deeper or starts[0] != 0 or starts[-1] != len(batch._values) or starts != sorted(starts):
            raise UsageError(
                f"{name}: the lod must be one level of offsets from 0 to {len(batch._values)}"
            )
        batch = [batch._values[start:end] for start, end in pairwise(starts)]
    rows = batch._values if isinstance(batch, LoDTensor) else batch
    # The arrays hold objects, because NumPy would convert a mix of small and huge ids to floats.
    return [np.array(row, object).ravel().tolist() for row in rows]
