"""Programs and their variables.

A program only records which layers were called. The module `lowering` turns that record into a
graph that troupe can train.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..errors import UsageError

# These ops work on each value or column alone, so their output has the shape of their input.
KEEP_SHAPE = {"add", "subtract", "multiply", "divide", "max", "scale", "clip", "dropout", "pool"}
KEEP_SHAPE |= {"relu", "tanh", "sigmoid", "softsign"}


@dataclass(eq=False, repr=False)
class Variable:
    """The output of a layer, or an input slot.

    A variable has `width` values for each record. If `sequence_of` names a slot, the variable is a
    sequence, and has `width` values for each id in that slot. Those values form an array of the
    shape `sizes`, and are stored row after row.
    """

    program: "Program"
    name: str
    op: str
    inputs: Sequence["Variable"]
    width: int
    sequence_of: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    dtype: str = "float32"
    persistable: bool = False
    sizes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.sizes = self.sizes or (self.width,)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes if self.op == "parameter" else (-1, *self.sizes)

    @property
    def stop_gradient(self) -> bool:
        return self.op == "data"

    @stop_gradient.setter
    def stop_gradient(self, stops: bool) -> None:
        if stops and _has_parameters(self):
            raise UsageError(
                f"{self.name}: stop_gradient is not supported\n  use ParamAttr(trainable=False)"
            )

    def __repr__(self) -> str:
        return f"Variable({self.name!r}, {self.op}, {self.shape})"

    def _with(self, op: str, other: "Variable | float", swapped: bool = False) -> "Variable":
        if not isinstance(other, Variable):
            other = self.program.add("constant", [], self.width, value=other)
        return combine(op, *([other, self] if swapped else [self, other]))

    def __add__(self, other: "Variable | float") -> "Variable":
        return self._with("add", other)

    def __sub__(self, other: "Variable | float") -> "Variable":
        return self._with("subtract", other)

    def __rsub__(self, other: float) -> "Variable":
        return self._with("subtract", other, swapped=True)

    def __mul__(self, other: "Variable | float") -> "Variable":
        return self._with("multiply", other)

    def __truediv__(self, other: "Variable | float") -> "Variable":
        return self._with("divide", other)

    __radd__, __rmul__ = __add__, __mul__


def _has_parameters(variable: Variable) -> bool:
    return "weights" in variable.settings or any(map(_has_parameters, variable.inputs))


def viewed_as(variable: Variable, sizes: tuple[int, ...], name: str | None = None) -> Variable:
    """Returns a variable that has the same values as `variable`, in the shape `sizes`."""
    if sizes == variable.sizes:
        return variable
    return variable.program.add("reshape", [variable], math.prod(sizes), name, sizes=sizes)


def unviewed(variable: Variable) -> Variable:
    """Returns the variable that holds the values which `variable` shows, perhaps reshaped."""
    return unviewed(variable.inputs[0]) if variable.op == "reshape" else variable


def as_vector(variable: Variable) -> Variable:
    """Returns `variable` as one vector for each record.

    An embedding is summed over its ids, which changes nothing if each record has one id. Any other
    sequence raises UsageError.
    """
    if variable.sequence_of is None:
        return variable
    if variable.op == "reshape":
        return viewed_as(as_vector(variable.inputs[0]), variable.sizes)
    if variable.op != "embedding":
        raise UsageError(
            f"{variable.name} is a sequence, where a vector is needed\n  use sequence_pool"
        )
    return variable.program.add("pool", [variable], variable.width, sequence=False, kind="SUM")


def alike(variables: Sequence[Variable]) -> list[Variable]:
    """Returns `variables` unchanged if all are sequences of one slot, and otherwise as vectors."""
    slots = {each.sequence_of for each in variables if each.op != "constant"}
    return list(variables if len(slots) == 1 else map(as_vector, variables))


def combine(op: str, x: Variable, y: Variable) -> Variable:
    """Applies `op` to `x` and `y` element by element, as a `scale` layer if a constant allows."""
    for variable, constant, first in (x, y, True), (y, x, False):
        if constant.op != "constant" or op == "max" or (op == "divide" and not first):
            continue
        value = constant.settings["value"]
        factor, offset = (
            (1 / value, 0)
            if op == "divide"
            else {
                "add": (1, value),
                "subtract": (1, -value) if first else (-1, value),
                "multiply": (value, 0),
            }[op]
        )
        return x.program.add("scale", [variable], variable.width, factor=factor, offset=offset)
    if x.width != y.width:
        raise UsageError(
            f"{op} needs inputs of the same width, "
            f"but {x.name} has {x.width} and {y.name} has {y.width}"
        )
    shapes = {tuple(size for size in each.sizes if size > 1) for each in (x, y)}
    if len(shapes) > 1 and not {x.op, y.op} & {"data", "constant"}:
        raise UsageError(
            f"{op} needs inputs of the same shape, "
            f"but {x.name} has {x.shape} and {y.name} has {y.shape}"
        )
    return x.program.add(op, alike([x, y]), x.width)


class Program:
    def __init__(self) -> None:
        self.random_seed = 0
        self.variables: dict[str, Variable] = {}
        self.parameters: dict[str, dict[str, Any]] = {}
        self.loss: Variable | None = None
        # The Optimizer whose `minimize` was called, or None. A program only stores it for `job_of`.
        self.optimizer: object = None
        self._counts: Counter[str] = Counter()

    def add(
        self,
        op: str,
        inputs: Sequence[Variable],
        size: int,
        name: str | None = None,
        *,
        sequence: bool = True,
        sizes: tuple[int, ...] = (),
        **settings: Any,
    ) -> Variable:
        """Records a layer and returns its output.

        The output is a sequence if any input is one, unless `sequence` is false.
        """
        slot = next((each.sequence_of for each in inputs if each.sequence_of), None)
        name = name if name and name not in self.variables else self._fresh(name or op)
        if op in KEEP_SHAPE:
            sizes = max((each.sizes for each in inputs), key=len)
        self.variables[name] = Variable(
            self, name, op, inputs, size, slot if sequence else None, settings, sizes=sizes
        )
        return self.variables[name]

    def clone(self, for_test: bool = False) -> "Program":
        copy = Program()
        copy.__dict__.update(self.__dict__, variables=dict(self.variables))
        if for_test:
            copy.optimizer = None
        return copy

    def global_block(self) -> "Program":
        return self

    def var(self, name: str) -> Variable:
        if name not in self.variables:
            raise UsageError(f"the program has no variable {name!r}")
        return self.variables[name]

    def create_parameter(
        self, shape: Sequence[int], dtype: str, name: str, **attributes: Any
    ) -> None:
        """Notes the initializer of the parameter `name`. The layer that uses it creates it."""
        if initializer := attributes.get("initializer"):
            self.parameters[name] = initializer.settings(shape[0], shape[-1])

    def __str__(self) -> str:
        return "\n".join(
            f"{each.name} = {each.op}({', '.join(one.name for one in each.inputs)})"
            for each in self.variables.values()
        )

    def _fresh(self, stem: str) -> str:
        while (name := f"{stem}_{self._counts[stem]}") in self.variables:
            self._counts[stem] += 1
        return name


_defaults = [Program(), Program()]


def default_main_program() -> Program:
    return _defaults[0]


def default_startup_program() -> Program:
    return _defaults[1]


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    outer = list(_defaults)
    _defaults[:] = main_program, startup_program or outer[1]
    try:
        yield
    finally:
        _defaults[:] = outer
