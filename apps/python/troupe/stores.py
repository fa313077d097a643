"""Bagua's key-value stores, which use troupe's cache nodes in place of Redis."""

import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._arguments import Path, address_of, security
from .errors import UsageError


class Store(ABC):
    """The interface of a store that maps string keys to bytes."""

    def get(self, key: str) -> bytes | None:
        return self.mget([key])[0]

    def set(self, key: str, value: str | bytes) -> None:
        self.mset({key: value})

    @abstractmethod
    def mget(self, keys: Sequence[str]) -> list[bytes | None]: ...
    @abstractmethod
    def mset(self, dictionary: Mapping[str, str | bytes]) -> None: ...
    @abstractmethod
    def num_keys(self) -> int: ...
    @abstractmethod
    def clear(self) -> None: ...
    @abstractmethod
    def status(self) -> bool: ...
    @abstractmethod
    def shutdown(self) -> None: ...


class _OwnNode:
    """A cache node that runs inside this process.

    Other users of the machine can reach the node's port, and cached values are unpickled. To keep
    those users from writing values, each dataset's name starts with a secret that no request
    reveals.
    """

    def __init__(self, folder: str | None, capacity: int) -> None:
        self.node = _native.Node(
            ["master", "cache"], security(), shards=0, cache=folder or "temp", cache_size=capacity
        )
        self.address = self.node.address()
        self.secret = secrets.token_hex(16)
        if folder is None:
            return
        path = os.path.join(folder, "troupe-cache", "secret")
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
            if kept := file.read():
                self.secret = kept
            else:
                file.write(self.secret)


# The cache nodes that have been started in this process or a parent, by process id and folder.
_own_nodes: dict[tuple[int, str | None], _OwnNode] = {}


class CacheStore(Store):
    """Stores one dataset's entries on cache nodes.

    A store may be forked or pickled into other processes of this machine. With no `hosts`, this
    process starts a node on `folder` or on a temporary folder, and all its stores with that folder
    share the node. While a node is down, reads from it miss and writes to it are dropped.
    """

    def __init__(
        self,
        hosts: Sequence[Mapping[str, Any] | str] | None = None,
        cluster_mode: bool = True,
        capacity_per_node: int = 100 << 30,
        *,
        dataset_name: str = "",
        folder: Path | None = None,
    ) -> None:
        self._name = f"python/{dataset_name}"
        self._own: tuple[int, str | None] | None = None
        self._connection: tuple[int, _native.CacheStore] | None = None
        if hosts is None:
            self._own = os.getpid(), None if folder is None else os.path.abspath(folder)
            if self._own not in _own_nodes:
                _own_nodes[self._own] = _OwnNode(self._own[1], int(capacity_per_node))
            own = _own_nodes[self._own]
            self._nodes, self._name = [own.address], own.secret + self._name
            return
        if not hosts or isinstance(hosts, str | Mapping) or folder is not None:
            raise UsageError(
                "hosts must be a list of at least one node, and cannot be combined with folder"
            )
        self._nodes = [h if isinstance(h, str) else address_of(h["host"], h["port"]) for h in hosts]
        if not cluster_mode:
            machine = int(os.getenv("NODE_RANK") or os.getenv("GROUP_RANK") or 0)
            self._nodes = [self._nodes[machine % len(self._nodes)]]

    def mget(self, keys: Sequence[str]) -> list[bytes | None]:
        return self._client.mget(list(keys))

    def mset(self, dictionary: Mapping[str, str | bytes]) -> None:
        self._client.mset(dict(dictionary))

    def num_keys(self) -> int:
        return self._client.num_keys()

    def clear(self) -> None:
        self._client.clear()

    def status(self) -> bool:
        return self._client.status()

    def shutdown(self) -> None:
        """Stops the store's node if this process started it. It never stops one of `hosts`."""
        if self._own in _own_nodes and self._own[0] == os.getpid():
            _own_nodes.pop(self._own).node.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_connection": None}

    @property
    def _client(self) -> _native.CacheStore:
        if self._connection is None or self._connection[0] != os.getpid():
            self._connection = os.getpid(), _native.CacheStore(self._name, self._nodes, security())
        return self._connection[1]


RedisStore = CacheStore


class ClusterStore(Store):
    """Spreads keys over several stores. A key's hash picks a position in the list of stores."""

    def __init__(self, stores: Iterable[Store]) -> None:
        self.stores = list(stores)
        if not self.stores:
            raise UsageError("a ClusterStore needs at least one store")

    def route(self, key: str) -> Store:
        return self.stores[_native.hash_names([key], len(self.stores))[0]]

    def mget(self, keys: Sequence[str]) -> list[bytes | None]:
        found: dict[str, bytes | None] = {}
        for store, own in self._shares(keys):
            found.update(zip(own, store.mget(own), strict=True))
        return [found[key] for key in keys]

    def mset(self, dictionary: Mapping[str, str | bytes]) -> None:
        for store, own in self._shares(list(dictionary)):
            store.mset({key: dictionary[key] for key in own})

    def num_keys(self) -> int:
        return sum(store.num_keys() for store in self.stores)

    def clear(self) -> None:
        for store in self.stores:
            store.clear()

    def status(self) -> bool:
        return all(store.status() for store in self.stores)

    def shutdown(self) -> None:
        for store in self.stores:
            store.shutdown()

    def _shares(self, keys: Sequence[str]) -> list[tuple[Store, list[str]]]:
        shares: dict[int, list[str]] = {}
        for key, place in zip(keys, _native.hash_names(list(keys), len(self.stores)), strict=True):
            shares.setdefault(place, []).append(key)
        return [(self.stores[place], own) for place, own in shares.items()]
