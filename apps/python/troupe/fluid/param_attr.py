from dataclasses import dataclass
from typing import Any

from .initializer import Constant, Initializer
from .regularizer import L2Decay


@dataclass
class ParamAttr:
    """The name and settings of a layer's parameter.

    Layers that give the same name share one parameter, which has the first layer's settings.
    """

    name: str | None = None
    initializer: Initializer | None = None
    learning_rate: float = 1.0
    regularizer: L2Decay | None = None
    trainable: bool = True

    def settings(self, rows: int, columns: int) -> dict[str, Any]:
        """Returns the fields of graph.proto's Parameter for a `rows` x `columns` matrix."""
        settings = self.initializer.settings(rows, columns) if self.initializer else {}
        if self.learning_rate != 1 or not self.trainable:
            settings["rate_factor"] = self.learning_rate * self.trainable
        if self.regularizer:
            settings["l2"] = self.regularizer.regularization_coeff
        return settings


Attribute = ParamAttr | Initializer | str | bool | None


def attribute_of(given: Attribute) -> ParamAttr:
    if given is False:
        return ParamAttr(initializer=Constant(0), trainable=False)
    if isinstance(given, str):
        return ParamAttr(given)
    if isinstance(given, Initializer):
        return ParamAttr(initializer=given)
    return given if isinstance(given, ParamAttr) else ParamAttr()
