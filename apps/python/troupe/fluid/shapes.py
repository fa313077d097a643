"""The layers that change or use the shape of a record's values: reshape and matmul.

Each record is computed by itself, so neither layer can move values from one record to another.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..errors import UsageError
from .param_attr import attribute_of
from .program import Variable, alike, viewed_as


def _sizes_of(x: Variable, shape: Sequence[int]) -> tuple[int, ...]:
    """Returns the sizes that follow the batch in `shape`, with 0 and -1 replaced as in Paddle."""
    if not shape or shape[0] not in (-1, 0):
        raise UsageError(
            f"reshape: the shape {list(shape)} fixes the number of records, which varies\n"
            "  start the shape with -1 or 0"
        )
    sizes = [
        x.sizes[place] if size == 0 and place < len(x.sizes) else size
        for place, size in enumerate(shape[1:])
    ]
    if shape[0] == 0 and sizes.count(-1) == 1 and 0 not in sizes:
        sizes[sizes.index(-1)] = x.width // -math.prod(sizes)
    if min(sizes, default=1) < 1 or (shape[0] == 0 and math.prod(sizes) != x.width):
        raise UsageError(f"reshape: {x.name} has the shape {x.shape}, which {shape} does not fit")
    return tuple(sizes) or (1,)


def _ids_per_record(sequence: Variable) -> int | None:
    """Returns the length of a sequence whose slot was declared with a fixed shape, or None."""
    slot = sequence.program.variables.get(sequence.sequence_of or "")
    return slot.width if slot and slot.sequence_of is None else None


def reshaped(x: Variable, shape: Sequence[int], name: str | None = None) -> Variable:
    sizes = _sizes_of(x, shape)
    width = math.prod(sizes)
    holds_ids = x.op == "data" and x.dtype.startswith(("int", "uint"))
    if holds_ids and width in (1, x.width):
        # The result keeps the slot's name, because an embedding reads the slot by that name.
        slot = x.sequence_of if width == x.width else x.name
        return replace(x, width=width, sizes=sizes, sequence_of=slot)
    if width == x.width:
        return viewed_as(x, sizes, name)
    length, rest = divmod(width, x.width)
    if holds_ids or x.sequence_of is None or rest or _ids_per_record(x) not in (None, length):
        raise UsageError(
            f"reshape: {x.name} has the shape {x.shape}, so {list(shape)} would move values "
            "between records\n  choose a shape that holds all the values of one record"
        )
    return x.program.add("flatten", [x], width, name, sequence=False, sizes=sizes, length=length)


def _times_parameter(x: Variable, weights: Variable, name: str | None) -> Variable:
    if len(x.sizes) > 1 or len(weights.sizes) != 2 or x.width != weights.sizes[0]:
        raise UsageError(
            f"matmul: cannot multiply {x.name} of shape {x.shape} by the parameter {weights.name} "
            f"of shape {weights.shape}\n  give them the shapes [-1, k] and [k, n]"
        )
    attribute, no_bias = weights.settings["weights"], attribute_of(False)
    return x.program.add("fc", [x], weights.sizes[1], name, weights=attribute, bias=no_bias)


def product(
    x: Variable, y: Variable, transpose_x: bool, transpose_y: bool, name: str | None
) -> Variable:
    if "parameter" in (x.op, y.op):
        if x.op == "parameter" or transpose_x or transpose_y:
            raise UsageError(
                "matmul: a parameter must be the second factor, and nothing may be transposed\n"
                "  create the parameter in the shape [inputs, outputs]"
            )
        return _times_parameter(x, y, name)
    if len(x.sizes) != 2 or len(y.sizes) != 2:
        raise UsageError(
            f"matmul: {x.name} has the shape {x.shape} and {y.name} has {y.shape}, but each needs "
            "one matrix for each record\n  reshape both to [-1, rows, columns]"
        )
    rows, inner = x.sizes[::-1] if transpose_x else x.sizes
    height, columns = y.sizes[::-1] if transpose_y else y.sizes
    if inner != height:
        raise UsageError(
            f"matmul: cannot multiply {x.name}, taken as {rows} x {inner}, "
            f"by {y.name}, taken as {height} x {columns}"
        )
    return x.program.add(
        "matrix_product",
        alike([x, y]),
        rows * columns,
        name,
        sizes=(rows, columns),
        inner=inner,
        transpose_left=bool(transpose_x),
        transpose_right=bool(transpose_y),
    )
