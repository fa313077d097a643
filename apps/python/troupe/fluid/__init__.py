"""The part of Paddle Fluid's API that programs written for AsyncExecutor use."""

from . import core, initializer, io, layers, nets, optimizer, param_attr, regularizer, unique_name
from . import program as framework
from .async_executor import AsyncExecutor
from .core import CPUPlace
from .data_feed_desc import DataFeedDesc
from .executor import Executor
from .optimizer import DownpourSGD
from .param_attr import ParamAttr
from .program import Program, default_main_program, default_startup_program, program_guard
from .scope import Scope, global_scope, scope_guard
from .tensors import DataFeeder, LoDTensor, create_lod_tensor

__all__ = [
    "AsyncExecutor", "CPUPlace", "DataFeedDesc", "DataFeeder", "DownpourSGD", "Executor",
    "LoDTensor", "ParamAttr", "Program", "Scope", "core", "create_lod_tensor",
    "default_main_program", "default_startup_program", "framework", "global_scope", "initializer",
    "io", "layers", "nets", "optimizer", "param_attr", "program_guard", "regularizer",
    "scope_guard", "unique_name",
]  # fmt: skip
