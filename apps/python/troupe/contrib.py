"""DGL's key-value store under its own name, dgl.contrib, where it works with PyTorch's tensors.

These classes give back tensors where they were given tensors, and otherwise NumPy arrays. They
never import PyTorch themselves.
"""

import sys
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import kv_client, kv_server
from .kv_server import Tensors
from .namebook import read_ip_config

__all__ = ["KVClient", "KVServer", "read_ip_config"]


def _is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _as_tensor(value: Any) -> Any:
    """Returns a tensor that shares the memory of `value`, which is an array or a tensor."""
    return sys.modules["torch"].as_tensor(value)


def _as_array(value: Any) -> Any:
    """Returns a tensor's values as an array, whatever its device, and anything else unchanged."""
    return value.detach().cpu().numpy() if _is_tensor(value) else value


class KVServer(kv_server.KVServer):
    """A KVServer whose handlers get PyTorch tensors if `init_data` was given one.

    As in later versions of DGL, a subclass may set the attributes that start with `_udf_`, instead
    of overriding the handlers.
    """

    _udf_push_handler: Callable[..., None] | None = None
    _udf_pull_handler: Callable[..., Any] | None = None
    _udf_push_param: Any = None
    _has_tensors = False

    def init_data(self, name: str, data_tensor: ArrayLike | None = None) -> None:
        self._has_tensors = self._has_tensors or _is_tensor(data_tensor)
        super().init_data(name, data_tensor)

    def _push_handler(self, name: str, ID: Any, data: Any, target: Tensors) -> None:
        if self._udf_push_handler is not None:
            return self._udf_push_handler(name, ID, data, target, self._udf_push_param)
        # With arrays the last row of a repeated id wins, which PyTorch does not promise.
        _as_array(target[name])[_as_array(ID)] = _as_array(data)

    def _pull_handler(self, name: str, ID: Any, target: Tensors) -> Any:
        if self._udf_pull_handler is not None:
            return self._udf_pull_handler(name, ID, target)
        return target[name][ID]

    def _keep(self, key: str, tensor: ArrayLike | None, dtype: type) -> None:
        super()._keep(key, _as_array(tensor), dtype)
        for kept, values in self._data_store.items():
            self._data_store[kept] = self._for_handlers(values)

    def _for_handlers(self, array: NDArray[Any]) -> Any:
        return _as_tensor(array) if self._has_tensors else array

    def _from_handlers(self, values: Any) -> Any:
        return _as_array(values)


class KVClient(kv_client.KVClient):
    """A KVClient whose `pull` returns a PyTorch tensor if its ids are one."""

    def set_partition_book(self, name: str, partition_book: ArrayLike | None = None) -> None:
        super().set_partition_book(name, _as_array(partition_book))

    def push(self, name: str, id_tensor: ArrayLike, data_tensor: ArrayLike) -> None:
        super().push(name, _as_array(id_tensor), _as_array(data_tensor))

    def pull(self, name: str, id_tensor: ArrayLike) -> Any:
        rows = super().pull(name, _as_array(id_tensor))
        return _as_tensor(rows) if _is_tensor(id_tensor) else rows
