"""Paddle's dispatchers, which assign each variable to a parameter server's endpoint."""

from collections.abc import Iterable
from typing import Any

from . import _native
from .errors import UsageError


class _Dispatcher:
    def __init__(self, pserver_endpoints: Iterable[str]) -> None:
        self.eps = list(pserver_endpoints)
        self._next = 0
        if not self.eps:
            raise UsageError("a dispatcher needs at least one endpoint")

    def reset(self) -> None:
        self._next = 0


class HashName(_Dispatcher):
    """Chooses an endpoint by a hash of the variable's name. Every process gets the same result."""

    def dispatch(self, varlist: Iterable[Any]) -> list[str]:
        """Returns an endpoint for each item: a string, or an object with `name` or `name()`."""
        names = [getattr(each, "name", each) for each in varlist]
        names = [name() if callable(name) else name for name in names]
        return [self.eps[place] for place in _native.hash_names(names, len(self.eps))]


class RoundRobin(_Dispatcher):
    """Chooses the endpoints in turn. Each call continues where the previous one ended."""

    def dispatch(self, varlist: Iterable[Any]) -> list[str]:
        chosen = [self.eps[turn % len(self.eps)] for turn, _ in enumerate(varlist, self._next)]
        self._next += len(chosen)
        return chosen
