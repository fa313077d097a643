"""Trains sparse models on CPUs, and runs the programs of Paddle's, DGL's and Bagua's users."""

from typing import TYPE_CHECKING, Any

from . import _native, contrib, fluid, master, reader, recordio
from .cache_loader import BatchFetcher, CacheLoader
from .data_generator import MultiSlotDataGenerator
from .dispatchers import HashName, PSDispatcher, RoundRobin
from .errors import Error, UsageError
from .fluid import *  # noqa: F403
from .kv_client import KVClient
from .kv_server import KVServer
from .model import Model, Recommendation, Table, load, set_log_level, train
from .namebook import read_ip_config
from .reader import batch
from .stores import CacheStore, ClusterStore, RedisStore, Store

if TYPE_CHECKING:
    from .cached import CachedDataset

__version__: str = _native.version
__all__ = [
    "BatchFetcher", "CacheLoader", "CacheStore", "CachedDataset", "ClusterStore", "Error",
    "HashName", "KVClient", "KVServer", "Model", "MultiSlotDataGenerator", "PSDispatcher",
    "Recommendation", "RedisStore", "RoundRobin", "Store", "Table", "UsageError", "batch",
    "contrib", "fluid", "load", "master", "read_ip_config", "reader", "recordio", "set_log_level",
    "train",
]  # fmt: skip
__all__ += fluid.__all__


def __getattr__(name: str) -> Any:
    """Imports CachedDataset at its first use, because its base class is PyTorch's."""
    if name != "CachedDataset":
        raise AttributeError(f"module 'troupe' has no attribute {name!r}")
    from .cached import CachedDataset

    return CachedDataset


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
