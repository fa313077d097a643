"""The optimisers of fluid.optimizer, and DownpourSGD."""

import warnings
from types import SimpleNamespace
from typing import Any

from ..errors import UsageError
from .lowering import Lowering
from .program import Program, Variable
from .regularizer import L2Decay


class Optimizer:
    def __init__(
        self, name: str, learning_rate: float, regularization: L2Decay | None, **settings: float
    ) -> None:
        self._settings: dict[str, Any] = {
            "name": name,
            "learning_rate": float(learning_rate),
            **settings,
        }
        self._l2 = regularization.regularization_coeff if regularization else 0
        if self._l2 and name == "ftrl":
            raise UsageError("Ftrl does not take regularization\n  use its l1 and l2 arguments")

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: None = None,
        no_grad_set: None = None,
    ) -> Any:
        """Sets the program to train on `loss`. Raises if it or a layer below is not supported."""
        if parameter_list or no_grad_set:
            raise UsageError(
                "parameter_list and no_grad_set are not supported\n  use ParamAttr(trainable=False)"
            )
        self._check(Lowering(loss))
        loss.program.loss, loss.program.optimizer = loss, self
        return self._minimized()

    def _minimized(self) -> Any:
        return [], []

    def _check(self, lowered: Lowering) -> None:
        """Does nothing. An optimiser that suits only some graphs overrides it to warn or raise."""

    def _job(self, lowered: Lowering, batch_size: int) -> dict[str, Any]:
        """Returns the job's optimizer, graph and input fields.

        A job always takes the gradient of the batch's mean loss. If the program's loss is a
        multiple of that mean, the optimiser's settings are scaled so that the steps come out the
        same.
        """
        factor = lowered.factor * (batch_size if lowered.is_summed else 1)
        settings = dict(self._settings)
        if settings["name"] == "sgd":
            settings["learning_rate"] *= factor
        for name in {"epsilon", "l1", "l2"} & settings.keys():
            settings[name] /= factor
        graph = lowered.graph(self._l2, factor)
        return {"optimizer": settings, "graph": graph, "input": lowered.input()}


class SGD(Optimizer):
    def __init__(
        self, learning_rate: float, regularization: L2Decay | None = None, name: str | None = None
    ) -> None:
        super().__init__("sgd", learning_rate, regularization)


class Adagrad(Optimizer):
    def __init__(
        self,
        learning_rate: float,
        epsilon: float = 1e-6,
        regularization: L2Decay | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("adagrad", learning_rate, regularization, epsilon=epsilon)


class Adam(Optimizer):
    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        regularization: L2Decay | None = None,
        name: str | None = None,
        lazy_mode: bool = False,
    ) -> None:
        super().__init__(
            "adam", learning_rate, regularization, beta1=beta1, beta2=beta2, epsilon=epsilon
        )
        self._lazy = lazy_mode

    def _check(self, lowered: Lowering) -> None:
        if lowered.tables and not self._lazy:
            warnings.warn(
                "Adam runs lazily on sparse tables: only the rows of a batch's ids take a step. "
                "Pass lazy_mode=True to silence this warning.",
                stacklevel=3,
            )


class Ftrl(Optimizer):
    def __init__(
        self,
        learning_rate: float,
        l1: float = 0.0,
        l2: float = 0.0,
        lr_power: float = -0.5,
        regularization: L2Decay | None = None,
        name: str | None = None,
    ) -> None:
        if lr_power != -0.5:
            raise UsageError(f"Ftrl's lr_power must be -0.5, not {lr_power}")
        super().__init__("ftrl", learning_rate, regularization, l1=l1, l2=l2)


SGDOptimizer, AdagradOptimizer, AdamOptimizer, FtrlOptimizer = SGD, Adagrad, Adam, Ftrl


class _ServerDescription:
    """An empty stand-in for Paddle's server description: servers get their settings with each job.

    Programs pass the description to Protobuf's text_format.MessageToString, so the class has the
    members that this function reads.
    """

    DESCRIPTOR = SimpleNamespace(full_name="PSParameter")

    def ListFields(self) -> list[Any]:
        return []


class DownpourSGD(Optimizer):
    """Paddle's optimiser for click-through tables.

    Id 0 is padding, unless the embeddings set another. Each push carries `window` batches.
    """

    def __init__(self, learning_rate: float = 0.001, window: int = 1) -> None:
        super().__init__("downpour", learning_rate, None)
        self._window = window

    def _minimized(self) -> Any:
        return [_ServerDescription(), ["lookup_table", "lookup_table_grad"]]

    def _check(self, lowered: Lowering) -> None:
        if lowered.is_summed or lowered.factor != 1:
            raise UsageError(
                "DownpourSGD needs a loss that is the batch's mean, not summed or scaled"
            )
        lowered.require_no_padding("use another optimizer, because DownpourSGD pads with id 0")

    def _job(self, lowered: Lowering, batch_size: int) -> dict[str, Any]:
        job = super()._job(lowered, batch_size)
        job["input"].setdefault("padding_id", "0")
        for table in job["graph"]["table"]:
            for name in "init_stddev", "init_value":
                table.pop(name, None)
            table["init_range"] = 1e-4
        return job | {"push_every": self._window}
