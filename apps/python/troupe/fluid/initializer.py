"""Initializers, which choose a parameter's first values.

Their `seed` arguments are ignored: first values depend on the program's `random_seed`.
"""

import math
from abc import ABC, abstractmethod

from ..errors import UsageError


class Initializer(ABC):
    @abstractmethod
    def settings(self, rows: int, columns: int) -> dict[str, float]:
        """Returns the fields of graph.proto's Parameter for a `rows` x `columns` matrix."""


class Constant(Initializer):
    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        self._value = value

    def settings(self, rows: int, columns: int) -> dict[str, float]:
        return {"init_value": self._value}


class Uniform(Initializer):
    def __init__(self, low: float = -1.0, high: float = 1.0, seed: int = 0) -> None:
        if low != -high or high < 0:
            raise UsageError(
                f"a uniform initializer's range must be centred on 0, not from {low} to {high}"
            )
        self._range = high

    def settings(self, rows: int, columns: int) -> dict[str, float]:
        return {"init_range": self._range}


class Normal(Initializer):
    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        if loc != 0:
            raise UsageError(f"a normal initializer must have loc 0, not {loc}")
        self._scale = scale

    def settings(self, rows: int, columns: int) -> dict[str, float]:
        return {"init_stddev": self._scale}


class Xavier(Initializer):
    def __init__(
        self,
        uniform: bool = True,
        fan_in: int | None = None,
        fan_out: int | None = None,
        seed: int = 0,
    ) -> None:
        self._uniform, self._fan_in, self._fan_out = uniform, fan_in, fan_out

    def settings(self, rows: int, columns: int) -> dict[str, float]:
        fans = (self._fan_in or rows) + (columns if self._fan_out is None else self._fan_out)
        return (
            {"init_range": math.sqrt(6 / fans)}
            if self._uniform
            else {"init_stddev": math.sqrt(2 / fans)}
        )


class MSRA(Xavier):
    def __init__(self, uniform: bool = True, fan_in: int | None = None, seed: int = 0) -> None:
        super().__init__(uniform, fan_in, 0)


ConstantInitializer, UniformInitializer, NormalInitializer = Constant, Uniform, Normal
XavierInitializer, MSRAInitializer = Xavier, MSRA
