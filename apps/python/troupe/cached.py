"""Bagua's cached dataset. Importing this module imports PyTorch, if that is installed."""

import operator
from collections.abc import Sequence
from typing import Any

from .cache_loader import BatchFetcher, CacheLoader

try:
    from torch.utils.data import Dataset
except ImportError:
    Dataset = object

# Pickles that earlier versions wrote look for all three classes in this module.
__all__ = ["BatchFetcher", "CacheLoader", "CachedDataset"]


class CachedDataset(Dataset):  # type: ignore[misc]
    """Caches the samples of an indexable dataset. It works in a DataLoader's worker processes."""

    def __init__(
        self,
        dataset: Any,
        backend: str = "redis",
        dataset_name: str = "",
        writer_buffer_size: int = 20,
        **kwargs: Any,
    ) -> None:
        self.dataset = dataset
        self.cache_loader = CacheLoader(backend, dataset_name, writer_buffer_size, **kwargs)

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, item: Any) -> Any:
        return self.__getitems__([item])[0]

    def __getitems__(self, items: Sequence[Any]) -> list[Any]:
        """Returns a batch of samples. PyTorch 2's DataLoader calls this method."""
        return self.cache_loader.get_many(
            [self._key_of(item) for item in items], self.dataset.__getitem__
        )

    def _key_of(self, item: Any) -> Any:
        if isinstance(item, str | tuple):
            return item
        index = operator.index(item)
        return index + len(self) if index < 0 and index >= -len(self) else index
