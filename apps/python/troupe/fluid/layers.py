"""The layers of fluid.layers that troupe supports. Using any other name raises AttributeError."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UsageError
from .initializer import Initializer
from .lowering import FUNCTIONS
from .param_attr import Attribute, attribute_of
from .program import Variable, alike, as_vector, combine, default_main_program
from .shapes import product, reshaped


def __getattr__(name: str) -> Any:
    raise AttributeError(
        f"troupe has no layer {name!r}; docs/from-paddle.md lists the supported layers"
    )


def _require(layer: str, **supported: bool) -> None:
    for argument, holds in supported.items():
        if not holds:
            raise UsageError(f"{layer}: this value of {argument} is not supported")


def _is_flat(x: Variable) -> bool:
    """Whether the last axis of `x` holds all of a record's values. A slot always counts as flat."""
    return x.op == "data" or x.sizes[-1] == x.width


def _activated(x: Variable, act: str | None) -> Variable:
    if act is None:
        return x
    if act not in (known := (*FUNCTIONS, "softmax")):
        raise UsageError(f"there is no activation {act!r}\n  choose one of {', '.join(known)}")
    if act == "softmax" and not _is_flat(x):
        raise UsageError(
            f"softmax: {x.name} has the shape {x.shape}, but it needs one row for each record"
        )
    return x.program.add(act, [x], x.width)


def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: object = None,
    stop_gradient: bool = True,
) -> Variable:
    """Declares an input, which is read from the feed's slot called `name`."""
    _require("data", lod_level=lod_level <= 1)
    sizes = tuple(size for size in shape[0 if append_batch_size else 1 :] if size and size > 0)
    program = default_main_program()
    slot = Variable(
        program, name, "data", [], math.prod(sizes), dtype=np.dtype(dtype).name, sizes=sizes
    )
    slot.sequence_of = name if lod_level and slot.dtype.startswith(("int", "uint")) else None
    program.variables[name] = slot
    return slot


def create_parameter(
    shape: Sequence[int],
    dtype: str,
    name: str | None = None,
    attr: Attribute = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Variable:
    """Declares a matrix of weights. Only `matmul` can use it, as its second factor."""
    _require(
        "create_parameter",
        shape=len(shape) == 2,
        dtype=np.dtype(dtype) == np.float32,
        is_bias=not is_bias,
    )
    given, sizes = attribute_of(attr), tuple(shape)
    matrix = default_main_program().add(
        "parameter", [], math.prod(sizes), given.name or name, sizes=sizes
    )
    matrix.settings["weights"] = replace(
        given,
        name=given.name or name or matrix.name,
        initializer=given.initializer or default_initializer,
    )
    return matrix


def embedding(
    input: Variable,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Attribute = None,
    dtype: str = "float32",
) -> Variable:
    """Looks up a row of `size[1]` floats for each id.

    A row is created when its id is first trained, so `size[0]` does not limit the ids. It sets the
    range of the rows' first values.
    """
    is_column = input.sizes[-1] == 1 and (input.width == 1 or input.sequence_of is None)
    _require("embedding", input=input.op == "data" and is_column, dtype=dtype == "float32")
    if padding_idx is not None and padding_idx < 0:
        padding_idx += size[0]
    rows = input.program.add(
        "embedding",
        [input],
        size[1],
        rows=size[0],
        padding=padding_idx,
        weights=attribute_of(param_attr),
    )
    rows.sequence_of = input.name
    if input.width > 1:
        return reshaped(rows, [-1, *input.sizes[:-1], size[1]])
    return rows if input.sequence_of else as_vector(rows)


def fc(
    input: Variable | Sequence[Variable],
    size: int,
    num_flatten_dims: int = 1,
    param_attr: Attribute = None,
    bias_attr: Attribute = None,
    act: str | None = None,
    is_test: bool = False,
    name: str | None = None,
) -> Variable:
    _require(
        "fc", num_flatten_dims=num_flatten_dims == 1, param_attr=not isinstance(param_attr, list)
    )
    x = input if isinstance(input, Variable) else concat(input, 1)
    parameters: dict[str, Any] = {
        "weights": attribute_of(param_attr),
        "bias": attribute_of(bias_attr),
    }
    return _activated(x.program.add("fc", [x], size, name, **parameters), act)


def sequence_pool(input: Variable, pool_type: str, is_test: bool = False) -> Variable:
    kinds = {"sum": "SUM", "average": "MEAN", "max": "MAX", "last": "LAST"}
    _require(
        "sequence_pool", pool_type=pool_type.lower() in kinds, input=input.sequence_of is not None
    )
    return input.program.add(
        "pool", [input], input.width, sequence=False, kind=kinds[pool_type.lower()]
    )


def sequence_last_step(input: Variable) -> Variable:
    return sequence_pool(input, "last")


def sequence_conv(
    input: Variable,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: object = None,
    bias_attr: Attribute = None,
    param_attr: Attribute = None,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    _require("sequence_conv", filter_stride=filter_stride == 1)
    parameters: dict[str, Any] = {
        "weights": attribute_of(param_attr),
        "bias": attribute_of(bias_attr),
    }
    windows = input.program.add(
        "convolution", [input], num_filters, name, window=filter_size, **parameters
    )
    return _activated(windows, act)


def _recurrent(op: str, gates: Variable, size: int, name: str | None, **settings: Any) -> Variable:
    """Adds an LSTM or GRU layer, which absorbs the fc layer `gates` and takes its attributes."""
    width = (4 if op == "lstm" else 3) * size
    if gates.op != "fc" or gates.width != width:
        raise UsageError(f"dynamic_{op} must read an fc of size {width} with no act")
    return gates.program.add(op, gates.inputs, size, name, **gates.settings, **settings)


def dynamic_lstm(
    input: Variable,
    size: int,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    name: str | None = None,
) -> tuple[Variable, Variable]:
    """Returns the hidden states and the cell states. No layer may read the cell states."""
    hidden = _recurrent("lstm", input, size // 4, name, peepholes=use_peepholes, reverse=is_reverse)
    return hidden, hidden.program.add("lstm_cell", [hidden], hidden.width)


def dynamic_gru(input: Variable, size: int, *, is_reverse: bool = False) -> Variable:
    return _recurrent("gru", input, size, None, reverse=is_reverse)


def concat(input: Sequence[Variable], axis: int = 0, name: str | None = None) -> Variable:
    _require("concat", axis=axis in (1, -1), input=len(input) > 0)
    width = sum(each.width for each in input)
    inner_shapes = {each.sizes[1:] for each in input}
    sizes: tuple[int, ...] = ()
    if axis == 1 and len(inner_shapes) == 1:
        sizes = sum(each.sizes[0] for each in input), *input[0].sizes[1:]
    elif not all(map(_is_flat, input)):
        raise UsageError(
            f"concat: cannot join the shapes {[each.shape for each in input]} on axis {axis}\n"
            "  join matrices on axis 1, or reshape each input to one row for each record"
        )
    elif axis == -1:
        sizes = *(1 for _ in input[0].sizes[1:] if input[0].op != "data"), width
    return input[0].program.add("concat", alike(input), width, name, sizes=sizes)


def reshape(
    x: Variable,
    shape: Sequence[int],
    actual_shape: None = None,
    act: str | None = None,
    inplace: bool = False,
    name: str | None = None,
) -> Variable:
    """Gives each record's values another shape, whose first size is the batch: -1 or 0.

    It also turns a slot of several ids into a column [-1, 1] for `embedding`, and joins the rows of
    such a column into one record again.
    """
    _require("reshape", actual_shape=actual_shape is None, x=x.op != "parameter")
    return _activated(reshaped(x, shape, name), act)


def matmul(
    x: Variable,
    y: Variable,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Variable:
    """Multiplies two matrices for each record, or a vector by a matrix from `create_parameter`."""
    result = product(x, y, transpose_x, transpose_y, name)
    return result if alpha == 1 else scale(result, alpha)


def sums(input: Sequence[Variable]) -> Variable:
    return input[0].program.add("add", alike(input), input[0].width)


def _function(act: str) -> Callable[..., Variable]:
    def apply(
        x: Variable | None = None, name: str | None = None, *, input: Variable | None = None
    ) -> Variable:
        given = x or input
        if given is None:
            raise TypeError(f"{act} needs its input")
        return _activated(given, act)

    return apply


def _elementwise(op: str) -> Callable[..., Variable]:
    def apply(
        x: Variable, y: Variable, axis: int = -1, act: str | None = None, name: str | None = None
    ) -> Variable:
        return _activated(combine(op, x, y), act)

    return apply


relu, tanh, sigmoid = _function("relu"), _function("tanh"), _function("sigmoid")
softsign, softmax = _function("softsign"), _function("softmax")
elementwise_add, elementwise_sub = _elementwise("add"), _elementwise("subtract")
elementwise_mul, elementwise_div = _elementwise("multiply"), _elementwise("divide")
elementwise_max = _elementwise("max")


def scale(
    x: Variable,
    scale: float = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Variable:
    offset = bias if bias_after_scale else scale * bias
    return _activated(x.program.add("scale", [x], x.width, name, factor=scale, offset=offset), act)


def dropout(
    x: Variable,
    dropout_prob: float,
    is_test: bool = False,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Variable:
    kept = x if is_test else x.program.add("dropout", [x], x.width, name, rate=dropout_prob)
    return kept if dropout_implementation == "upscale_in_train" else scale(kept, 1 - dropout_prob)


def cos_sim(X: Variable, Y: Variable) -> Variable:
    return X.program.add("cosine", [as_vector(X), as_vector(Y)], 1)


def cast(x: Variable, dtype: Any) -> Variable:
    """Returns `x` unchanged: a label is read as its loss needs, and other values are float32."""
    _require("cast", dtype=x.op == "data" or np.dtype(dtype).kind == "f")
    return x


def clip(x: Variable, min: float, max: float, name: str | None = None) -> Variable:
    """Clips a logit before a sigmoid and its log_loss. No other use is supported.

    Programs clip to keep the loss finite. troupe's loss is always finite, so it drops the clip.
    """
    return x.program.add("clip", [x], x.width, name, bound=-min if -min < max else max)


def fill_constant_batch_size_like(
    input: Variable, shape: Sequence[int], dtype: str, value: float
) -> Variable:
    return input.program.add("constant", [], shape[-1], value=value)


def mean(x: Variable, name: str | None = None) -> Variable:
    return x.program.add("mean", [x], 1, name, sequence=False)


def reduce_mean(
    input: Variable, dim: int | None = None, keep_dim: bool = False, name: str | None = None
) -> Variable:
    _require("reduce_mean", dim=dim in (None, 0))
    return mean(input, name)


def reduce_sum(
    input: Variable, dim: int | None = None, keep_dim: bool = False, name: str | None = None
) -> Variable:
    """Sums over the batch or, with dim=1, over the columns of an element-wise product."""
    if dim in (None, 0):
        return input.program.add("sum", [input], 1, name, sequence=False)
    sums_a_record = (dim == 1 and input.sizes[0] == input.width) or (dim == -1 and _is_flat(input))
    _require("reduce_sum", dim=sums_a_record, input=input.op == "multiply" or input.width == 1)
    if input.op != "multiply":
        return input
    return input.program.add("dot", [as_vector(each) for each in input.inputs], 1, name)


def cross_entropy(input: Variable, label: Variable, soft_label: bool = False) -> Variable:
    _require("cross_entropy", soft_label=not soft_label)
    return input.program.add("cross_entropy", [input, label], 1, sequence=False)


def softmax_with_cross_entropy(
    logits: Variable, label: Variable, soft_label: bool = False
) -> Variable:
    return cross_entropy(softmax(logits), label, soft_label)


def log_loss(
    input: Variable, label: Variable, epsilon: float = 1e-4, name: str | None = None
) -> Variable:
    """Returns the log loss of a sigmoid. It is computed from the logit, so `epsilon` is ignored."""
    _require("log_loss", input=input.width == 1)
    return input.program.add("log_loss", [input, label], 1, name, sequence=False)


def sigmoid_cross_entropy_with_logits(
    x: Variable, label: Variable, *, name: str | None = None
) -> Variable:
    return log_loss(sigmoid(x), label, name=name)


def square_error_cost(input: Variable, label: Variable) -> Variable:
    _require("square_error_cost", input=input.width == 1)
    return input.program.add("square_error", [as_vector(input), label], 1, sequence=False)


def nce(
    input: Variable,
    label: Variable,
    num_total_classes: int,
    sample_weight: None = None,
    param_attr: Attribute = None,
    bias_attr: Attribute = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: object = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Variable:
    """Returns the loss of noise-contrastive estimation.

    All records of a batch share their negatives, which are drawn from the ids that occur in the
    slot `label`.
    """
    _require(
        "nce", sample_weight=sample_weight is None, sampler=sampler in ("uniform", "custom_dist")
    )
    if sampler == "custom_dist":
        warnings.warn(
            "nce draws by the data's counts to the power 0.75, not by custom_dist", stacklevel=2
        )
    return input.program.add(
        "nce",
        [as_vector(input), label],
        1,
        name,
        sequence=False,
        rows=num_total_classes,
        negatives=num_neg_samples or 10,
        power=0 if sampler == "uniform" else 0.75,
        weights=attribute_of(param_attr),
        bias=attribute_of(bias_attr),
    )


def hsigmoid(
    input: Variable,
    label: Variable,
    num_classes: int,
    param_attr: Attribute = None,
    bias_attr: Attribute = None,
    name: str | None = None,
    path_table: Variable | None = None,
    path_code: Variable | None = None,
    is_custom: bool = False,
    is_sparse: bool = False,
) -> Variable:
    """Returns the loss of a hierarchical sigmoid, which finds a class in a binary tree.

    The tree is balanced, with `num_classes` leaves. With `is_custom`, each record instead lists its
    path's nodes in `path_table` and its choices in `path_code`, and `label` is not read.
    """
    if (path_table is not None, path_code is not None) != (is_custom, is_custom):
        raise UsageError("hsigmoid: pass all of is_custom=True, path_table and path_code, or none")
    slots = [path_table, path_code] if path_table and path_code else [label]
    if not all(each.op == "data" and each.dtype.startswith(("int", "uint")) for each in slots):
        raise UsageError("hsigmoid: label, path_table and path_code must be data of type int64")
    _require("hsigmoid", num_classes=num_classes >= (1 if is_custom else 2))
    return input.program.add(
        "hsigmoid",
        [as_vector(input), *slots],
        1,
        name,
        sequence=False,
        rows=num_classes if is_custom else num_classes - 1,
        classes=None if is_custom else num_classes,
        weights=attribute_of(param_attr),
        bias=None if bias_attr is False else attribute_of(bias_attr),
    )


def accuracy(
    input: Variable, label: Variable, k: int = 1, correct: None = None, total: None = None
) -> Variable:
    return input.program.add("accuracy", [input, label], 1, sequence=False, k=k)


def auc(
    input: Variable,
    label: Variable,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
) -> tuple[Variable, Variable, list[Variable]]:
    """Returns Paddle's (total AUC, batch AUC, states).

    Both AUCs are the exact AUC of one batch. The list of states is empty, as none is kept.
    """
    _require("auc", curve=curve == "ROC")
    total, batch = (input.program.add("auc", [input, label], 1, sequence=False) for _ in range(2))
    return total, batch, []
