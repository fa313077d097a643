"""Bagua's cache loader, which loads each value once and keeps it, pickled, in a store."""

import os
import pickle
import secrets
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ._lifetime import at_exit
from .errors import Error, UsageError
from .stores import CacheStore, Store

MAX_UNWRITTEN_BYTES = 64 << 20


class BatchFetcher:
    """Buffers writes to a store, and sends them in batches.

    Reads see buffered writes at once. The buffer is flushed when the fetcher is deleted or the
    process ends. In a worker process nothing is buffered, because another worker may be asked for
    the same sample in the next epoch.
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
        """Returns the value of `key`, or None if it is not cached."""
        return self.read_many([key]).get(key)

    def read_many(self, keys: Sequence[str]) -> dict[str, Any]:
        """Returns the values of the cached `keys`, with one request to each node."""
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        at_exit(self.flush_write_map)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # In the interpreter's teardown the store is closed, and this module's names may be gone.
        if is_finalizing():
            return
        # The flush can fail if the process is ending, or if __init__ did not finish.
        with suppress(Error, AttributeError):
            self.flush_write_map()


class CacheLoader:
    """Caches the results of a loading function by key.

    Extra keyword arguments go to `CacheStore`. Two loaders share entries only if they have the same
    `dataset_name`.
    """

    def __init__(
        self,
        backend: str = "redis",
        dataset_name: str = "",
        writer_buffer_size: int = 1,
        **kwargs: Any,
    ) -> None:
        if backend not in ("redis", "troupe"):
            raise UsageError(f"there is no backend {backend!r}\n  leave out the backend argument")
        if not dataset_name and (kwargs.get("hosts") or kwargs.get("folder")):
            raise UsageError(
                "a cache with hosts or a folder can be shared, so it needs a dataset_name"
            )
        self.backend, self.dataset_name = backend, dataset_name
        self.store = CacheStore(dataset_name=dataset_name or secrets.token_hex(8), **kwargs)
        self.fetcher = BatchFetcher(self.store, 1, writer_buffer_size)

    def get(self, key: Any, load_fn: Callable[[Any], Any]) -> Any:
        """Returns the cached value of `key`, or else calls `load_fn(key)` and caches the result.

        Two keys are the same if `str` gives the same text for both.
        """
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
        """Flushes the buffered writes, and returns the number of keys in this dataset."""
        self.fetcher.flush_write_map()
        return self.store.num_keys()
