"""Bagua's cached dataset: samples are pickled into a store, and made only once."""

import operator
import os
import pickle
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ._lifetime import at_exit
from .errors import Error, UsageError
from .stores import CacheStore, Store

MAX_UNWRITTEN_BYTES = 64 << 20


class BatchFetcher:
    """Gathers writes to a store. Reads see them at once, and they are flushed when it goes.

    In a worker process it writes at once, since the next sweep may ask another worker.
    """

    def __init__(
        self, store: Store, read_buffer_size: int = 1, writer_buffer_size: int = 20
    ) -> None:
        self.store = store
        self.writer_buffer_size = max(writer_buffer_size, 1)
        self._pid = os.getpid()
        self._unwritten: dict[str, bytes] = {}
        self._bytes = 0
        at_exit(self.flush_write_map)

    def read(self, key: str) -> Any:
        """None for a miss."""
        return self.read_many([key]).get(key)

    def read_many(self, keys: Sequence[str]) -> dict[str, Any]:
        """Those that are there, in one request to each node."""
        found = zip(keys, self.store.mget(keys), strict=True)
        values = ((key, self._unwritten.get(key, value)) for key, value in found)
        return {key: pickle.loads(value) for key, value in values if value is not None}

    def write(self, key: str, value: object) -> None:
        self._unwritten[key] = pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._bytes += len(pickled)
        full = len(self._unwritten) >= self.writer_buffer_size or self._bytes >= MAX_UNWRITTEN_BYTES
        if full or os.getpid() != self._pid:
            self.flush_write_map()

    def flush_write_map(self) -> None:
        entries, self._unwritten, self._bytes = self._unwritten, {}, 0
        if entries:
            self.store.mset(entries)

    def __del__(self) -> None:
        with suppress(Error, AttributeError):  # The process is ending, or __init__ has failed.
            self.flush_write_map()


class CacheLoader:
    """Further keywords go to `CacheStore`. Loaders share entries only if they give one name."""

    def __init__(
        self,
        backend: str = "redis",
        dataset_name: str = "",
        writer_buffer_size: int = 1,
        **kwargs: Any,
    ) -> None:
        if backend not in ("redis", "troupe"):
            raise UsageError(f"there is no backend {backend!r}\n  leave it out")
        if not dataset_name and (kwargs.get("hosts") or kwargs.get("folder")):
            raise UsageError("a cache that others may use needs a dataset_name")
        self.backend, self.dataset_name = backend, dataset_name
        self.store = CacheStore(dataset_name=dataset_name or secrets.token_hex(8), **kwargs)
        self.fetcher = BatchFetcher(self.store, 1, writer_buffer_size)

    def get(self, key: Any, load_fn: Callable[[Any], Any]) -> Any:
        """Calls `load_fn(key)` only for a miss. Keys are told apart by `str`."""
        return self.get_many([key], load_fn)[0]

    def get_many(self, keys: Sequence[Any], load_fn: Callable[[Any], Any]) -> list[Any]:
        names = [str(key) for key in keys]
        found = self.fetcher.read_many(names)
        for key, name in zip(keys, names, strict=True):
            if name not in found:
                found[name] = load_fn(key)
                self.fetcher.write(name, found[name])
        return [found[name] for name in names]

    def num_keys(self) -> int:
        """This dataset's, with all that was loaded so far."""
        self.fetcher.flush_write_map()
        return self.store.num_keys()


class CachedDataset:
    """Wraps an indexable dataset, also for PyTorch's DataLoader and its worker processes."""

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

    def __add__(self, other: Any) -> Any:
        from torch.utils.data import ConcatDataset

        return ConcatDataset([self, other])

    def __getitems__(self, items: Sequence[Any]) -> list[Any]:
        """PyTorch 2 asks for a batch at once."""
        return self.cache_loader.get_many(
            [self._key_of(item) for item in items], self.dataset.__getitem__
        )

    def _key_of(self, item: Any) -> Any:
        if isinstance(item, str | tuple):
            return item
        index = operator.index(item)
        return index + len(self) if index < 0 and index >= -len(self) else index
