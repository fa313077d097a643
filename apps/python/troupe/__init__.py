"""Trains sparse models on CPUs, and runs the programs of Paddle's, DGL's and Bagua's users."""

from . import _native, fluid, master, recordio
from .cached import BatchFetcher, CachedDataset, CacheLoader
from .data_generator import MultiSlotDataGenerator
from .dispatchers import HashName, RoundRobin
from .errors import Error, UsageError
from .fluid import *  # noqa: F403
from .kv_client import KVClient
from .kv_server import KVServer
from .model import Model, Table, load, set_log_level, train
from .namebook import read_ip_config
from .stores import CacheStore, ClusterStore, RedisStore, Store

__version__: str = _native.version
__all__ = [
    "BatchFetcher", "CacheLoader", "CacheStore", "CachedDataset", "ClusterStore", "Error",
    "HashName", "KVClient", "KVServer", "Model", "MultiSlotDataGenerator", "RedisStore",
    "RoundRobin", "Store", "Table", "UsageError", "fluid", "load", "master", "read_ip_config",
    "recordio", "set_log_level", "train",
]  # fmt: skip
__all__ += fluid.__all__
