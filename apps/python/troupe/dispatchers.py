"""Paddle's dispatchers, which assign each variable to a parameter server's endpoint."""

from collections.abc import Iterable
from typing import Any

from . import _native
from .errors import UsageError


class PSDispatcher:
    """The base class of dispatchers. A subclass defines `dispatch`.

    As in Paddle, it may use `_eps`, which lists the endpoints, and `_step`, a counter that `reset`
    sets to 0.
    """

    def __init__(self, pserver_endpoints: Iterable[str]) -> None:
        self._eps = list(pserver_endpoints)
        self._step = 0
        if not self._eps:
            raise UsageError("a dispatcher needs at least one endpoint")

    @property
    def eps(self) -> list[str]:
        return self._eps

    @eps.setter
    def eps(self, endpoints: list[str]) -> None:
        self._eps = endpoints

    def reset(self) -> None:
        self._step = 0

    def dispatch(self, varlist: Iterable[Any]) -> list[str]:
        """Returns an endpoint for each variable."""
        raise NotImplementedError(
            f"{type(self).__name__} has no dispatch\n  define it, or use HashName or RoundRobin"
        )


class HashName(PSDispatcher):
    """Chooses an endpoint by a hash of the variable's name. Every process gets the same result."""

    def dispatch(self, varlist: Iterable[Any]) -> list[str]:
        """Returns an endpoint for each item: a string, or an object with `name` or `name()`."""
        names = [getattr(each, "name", each) for each in varlist]
        names = [name() if callable(name) else name for name in names]
        return [self.eps[place] for place in _native.hash_names(names, len(self.eps))]


class RoundRobin(PSDispatcher):
    """Chooses the endpoints in turn. Each call continues where the previous one ended."""

    def dispatch(self, varlist: Iterable[Any]) -> list[str]:
        chosen = [self.eps[turn % len(self.eps)] for turn, _ in enumerate(varlist, self._step)]
        self._step += len(chosen)
        return chosen
