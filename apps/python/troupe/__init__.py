"""Trains sparse models on CPUs, and runs the programs of Paddle's, DGL's and Bagua's users."""

import atexit

from . import _native, master, recordio
from .cached import BatchFetcher, CachedDataset, CacheLoader
from .data_generator import MultiSlotDataGenerator
from .dispatchers import HashName, RoundRobin
from .errors import Error, UsageError
from .fluid import core, initializer, io, layers, nets, optimizer, regularizer
from .fluid.async_executor import AsyncExecutor
from .fluid.attributes import ParamAttr
from .fluid.core import CPUPlace
from .fluid.data_feed_desc import DataFeedDesc
from .fluid.executor import Executor
from .fluid.optimizer import DownpourSGD
from .fluid.program import Program, default_main_program, default_startup_program, program_guard
from .fluid.scope import Scope, global_scope, scope_guard
from .fluid.tensors import DataFeeder, LoDTensor, create_lod_tensor
from .kv_client import KVClient
from .kv_server import KVServer
from .model import Model, Table, load, set_log_level, train
from .namebook import read_ip_config
from .stores import CacheStore, ClusterStore, RedisStore, Store

__version__: str = _native.version
__all__ = [
    "AsyncExecutor", "BatchFetcher", "CPUPlace", "CacheLoader", "CacheStore", "CachedDataset",
    "ClusterStore", "DataFeedDesc", "DataFeeder", "DownpourSGD", "Error", "Executor", "HashName",
    "KVClient", "KVServer", "LoDTensor", "Model", "MultiSlotDataGenerator", "ParamAttr", "Program",
    "RedisStore", "RoundRobin", "Scope", "Store", "Table", "UsageError", "core",
    "create_lod_tensor", "default_main_program", "default_startup_program", "global_scope",
    "initializer", "io", "layers", "load", "master", "nets", "optimizer", "program_guard",
    "read_ip_config", "recordio", "regularizer", "scope_guard", "set_log_level", "train",
]  # fmt: skip

# Handlers run in reverse order, so those that flush a client come before this.
atexit.register(_native.close_all)
