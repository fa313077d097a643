"""Turns the variables that lead to a loss into a graph, as messages/graph.proto defines it."""

import base64
from collections import Counter
from itertools import groupby
from typing import Any

from ..errors import UsageError
from .initializer import Xavier
from .param_attr import ParamAttr
from .program import Variable, as_vector, unviewed

FUNCTIONS = ("relu", "tanh", "sigmoid", "softsign")
# Clipping a logit at this bound or beyond moves its sigmoid by less than a millionth.
HARMLESS_CLIP = 15
# Each op in PLAIN becomes the graph's layer of the same name, with the same settings.
PLAIN = {"pool", "add", "subtract", "multiply", "divide", "scale", "dot", "cosine", "dropout"}
PLAIN |= {"flatten", "matrix_product"}


def unclipped(logit: Variable) -> Variable:
    """Returns the input of `logit` if `logit` is a clip too wide to matter, and else `logit`."""
    return (
        logit.inputs[0]
        if logit.op == "clip" and logit.settings["bound"] >= HARMLESS_CLIP
        else logit
    )


def _as_bytes_field(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _terms(variable: Variable, factor: float = 1) -> Counter[Any]:
    """Expands `variable` as a sum. Returns each term's factor, and the constant under None."""
    terms: Any = Counter()
    if variable.op in ("add", "subtract"):
        for place, each in enumerate(variable.inputs):
            terms.update(_terms(each, -factor if variable.op == "subtract" and place else factor))
    elif variable.op == "scale":
        terms.update(_terms(variable.inputs[0], factor * variable.settings["factor"]))
        terms[None] += factor * variable.settings["offset"]
    else:
        terms[variable] = factor
    return Counter(terms)


def _rectified(variable: Variable) -> Variable | None:
    """Returns x if `variable` is max(0, x), and otherwise None."""
    if variable.op == "relu":
        return variable.inputs[0]
    others = [
        each for each in variable.inputs if (each.op, each.settings.get("value")) != ("constant", 0)
    ]
    return others[0] if variable.op == "max" and len(others) == 1 else None


class Lowering:
    """Builds the layers and tables of a graph from a program's variables.

    Only variables that the loss depends on become layers. With no loss, the graph starts empty, and
    each call to `name` adds the layers that its variable needs.
    """

    def __init__(self, loss: Variable | None = None) -> None:
        self.tables: dict[str, dict[str, Any]] = {}
        self.table_rows: dict[str, int] = {}
        self.slots: dict[str, Variable] = {}
        self.label: Variable | None = None
        # `layer_of` names the layer that holds each variable's values.
        self.layer_of: dict[Variable, str] = {}
        # `dense_tables` maps Paddle's name for each dense parameter to the name of its table.
        self.dense_tables: dict[str, str] = {}
        self.layers: list[dict[str, Any]] = []
        self._owners: dict[str, tuple[str, str | None]] = {}
        self._paddings: set[int | None] = set()
        self._classes = 0
        # The program's loss is `factor` times the batch's mean cost, or its sum if `is_summed`.
        self.factor = 1.0
        self.is_summed = False
        if loss is not None:
            self._end_with(loss)

    def _end_with(self, loss: Variable) -> None:
        reductions = []
        cost = loss
        while cost.op in ("mean", "sum", "scale", "reshape"):
            self.factor *= cost.settings.get("factor", 1)
            reductions += [cost.op] if cost.op in ("mean", "sum") else []
            cost = cost.inputs[0]
        if not reductions or self.factor <= 0:
            raise UsageError(f"{loss.name} is not a loss\n  minimize the mean or the sum of a cost")
        self.is_summed = reductions[-1] == "sum"
        self.layers.append({"name": cost.name} | self._loss(cost))
        if len(self._paddings) > 1:
            raise UsageError("all embeddings must have the same padding_idx")
        if self._paddings - {None}:
            self.require_no_padding("leave out padding_idx")

    def require_no_padding(self, remedy: str) -> None:
        """Raises if a layer reads ids by their positions, which dropping an id would shift."""
        for layer in self.layers:
            reads_paths = "hierarchical_sigmoid" in layer and len(layer["input"]) == 3
            if reads_paths or "flatten" in layer:
                raise UsageError(
                    f"{layer['name']} reads ids by their position, but a padding id is dropped "
                    f"from its record\n  {remedy}"
                )

    def graph(self, l2: float, factor: float) -> dict[str, Any]:
        """Returns the graph, with its L2 strengths divided by `factor`.

        `l2` applies to parameters with no strength of their own. `factor` is the ratio of the
        program's loss to the batch's mean loss.
        """

        def decayed(settings: dict[str, Any]) -> dict[str, Any]:
            strength = settings.get("l2", l2) / factor
            return settings | {"l2": strength} if strength else dict(settings)

        layers = [
            layer | {part: decayed(layer[part]) for part in ("weights", "bias") if part in layer}
            for layer in self.layers
        ]
        return {"name": "fluid", "table": [*map(decayed, self.tables.values())], "layer": layers}

    def input(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"label": _as_bytes_field(self.label.name if self.label else "")}
        fields["classes"] = [_as_bytes_field(str(number)) for number in range(self._classes)]
        padding = next(iter(self._paddings), None)
        return fields if padding is None else fields | {"padding_id": str(padding)}

    def _loss(self, cost: Variable) -> dict[str, Any]:
        if (excess := _rectified(cost)) is not None:
            terms = _terms(excess)
            margin = terms.pop(None, 0)
            if sorted(terms.values()) == [-1, 1]:
                scores = [self.name(each) for each in sorted(terms, key=terms.__getitem__)]
                return {"input": scores, "hinge": {"margin": margin}}
        elif cost.op == "nce":
            return self._nce(cost)
        elif cost.op == "hsigmoid":
            return self.hsigmoid(cost)
        elif (
            cost.op in ("cross_entropy", "log_loss", "square_error") and cost.inputs[1].op == "data"
        ):
            prediction, self.label = cost.inputs
            if cost.op == "square_error":
                return {"input": [self.name(prediction)], "squared_error": {}}
            if (cost.op, prediction.op) in (("cross_entropy", "softmax"), ("log_loss", "sigmoid")):
                self._classes = prediction.width if prediction.op == "softmax" else 0
                logits = as_vector(unclipped(prediction.inputs[0]))
                return {"input": [self.name(logits)], f"{prediction.op}_cross_entropy": {}}
        raise UsageError(
            f"the loss {cost.name} is not supported\n  use cross_entropy of a softmax, log_loss "
            "of a sigmoid, square_error_cost, nce, hsigmoid, or max(0, margin - a + b), on a "
            "slot's labels"
        )

    def _nce(self, cost: Variable) -> dict[str, Any]:
        own = cost.settings
        settings = {
            "table": self._table(cost, own["weights"], "w_0", cost.inputs[0].width),
            "bias_table": self._table(cost, own["bias"], "b_0", 1),
            "contrast": "NCE",
            "negatives": own["negatives"],
            "power": own["power"],
        }
        return {"input": [self.name(each) for each in cost.inputs], "sampled_loss": settings}

    def hsigmoid(self, cost: Variable) -> dict[str, Any]:
        """Returns the loss layer for `cost`, without its name, and adds the layers below it."""
        own = cost.settings
        settings = {"table": self._table(cost, own["weights"], "w_0", cost.inputs[0].width)}
        if own["bias"] is not None:
            settings["bias_table"] = self._table(cost, own["bias"], "b_0", 1)
        if own["classes"] is not None:
            settings["classes"] = str(own["classes"])
        inputs = [self.name(each) for each in cost.inputs]
        return {"input": inputs, "hierarchical_sigmoid": settings}

    def _table(self, user: Variable, attribute: ParamAttr, suffix: str, width: int) -> str:
        name, rows = attribute.name or f"{user.name}.{suffix}", user.settings["rows"]
        if name not in self.tables:
            settings = attribute.settings(rows, width)
            if attribute.initializer is None:
                usual = {"init_value": 0.0} if suffix == "b_0" else Xavier().settings(rows, width)
                settings |= user.program.parameters.get(name, usual)
            self.tables[name], self.table_rows[name] = (
                {"name": name, "width": width, **settings},
                rows,
            )
        if self.tables[name]["width"] != width:
            raise UsageError(
                f"the table {name!r} has width {self.tables[name]['width']}, not {width}"
            )
        return name

    def _embedding(self, rows: Variable) -> str:
        self._paddings.add(rows.settings["padding"])
        return self._table(rows, rows.settings["weights"], "w_0", rows.width)

    def name(self, variable: Variable) -> str:
        """Returns the name of the variable's layer or slot, adding any layers still missing."""
        variable = unviewed(variable)
        if variable.op == "data":
            self.slots[variable.name] = variable
            return variable.name
        if variable not in self.layer_of:
            self.layers.append(self._layer(variable))
            self.layer_of[variable] = self.layers[-1]["name"]
        return self.layer_of[variable]

    def _layer(self, variable: Variable) -> dict[str, Any]:
        op, inputs, settings = variable.op, variable.inputs, variable.settings
        if (
            op in FUNCTIONS
            and inputs[0].op in ("fc", "convolution")
            and self._is_only_reader(variable)
        ):
            return self._dense(inputs[0], {"activation": op.upper()})
        if op in ("fc", "convolution", "lstm", "gru"):
            return self._dense(variable, {})
        if op == "concat":
            return {"name": variable.name, "input": self._concat_inputs(variable), "concat": {}}
        if op == "embedding":
            settings = {"table": self._embedding(variable)}
        elif op in FUNCTIONS:
            op, settings = "activation", {"function": op.upper()}
        elif (excess := _rectified(variable)) is not None:
            op, inputs, settings = "activation", [excess], {"function": "RELU"}
        elif op not in PLAIN:
            raise UsageError(f"{variable.name}: {op} is not supported at this place in the network")
        return {"name": variable.name, "input": [self.name(each) for each in inputs], op: settings}

    def _is_only_reader(self, variable: Variable) -> bool:
        return (
            sum(variable.inputs[0] in each.inputs for each in variable.program.variables.values())
            == 1
        )

    def _dense(self, variable: Variable, more: dict[str, str]) -> dict[str, Any]:
        own = dict(variable.settings)
        weights, bias = own.pop("weights"), own.pop("bias")
        kind = "fully_connected" if variable.op == "fc" else variable.op
        layer = {
            "name": variable.name,
            "input": [self.name(variable.inputs[0])],
            kind: {
                "width": [variable.width] if variable.op == "fc" else variable.width,
                **own,
                **more,
            },
        }
        first = variable.name, bias.name
        owner, owner_bias = self._owners.setdefault(weights.name or variable.name, first)
        if owner != variable.name and (
            bias.name == owner_bias and (bias.name or not bias.trainable)
        ):
            return layer | {"shares": owner}
        if owner != variable.name or bias.name in self.dense_tables:
            raise UsageError(
                f"{variable.name}: layers must share both weights and bias, or neither\n"
                "  give the layers the same param_attr name and the same bias_attr name"
            )
        for attribute, suffix, part in (weights, "w_0", "weights"), (bias, "b_0", "bias"):
            self.dense_tables[attribute.name or f"{owner}.{suffix}"] = f"{owner}.{part}"
        rows = variable.inputs[0].width * own.get("window", 1)
        return layer | {
            "weights": weights.settings(rows, variable.width),
            "bias": bias.settings(1, variable.width),
        }

    def _concat_inputs(self, concat: Variable) -> list[str]:
        """Returns the names of a concat layer's inputs.

        Adjacent inputs that pool the same table in the same way are merged into one embedding and
        one pool, which is faster.
        """

        def bag(each: Variable) -> tuple[str, str] | None:
            is_bag = each.op == "pool" and each.inputs[0].op == "embedding"
            kind = each.settings.get("kind")
            return (
                (self._embedding(each.inputs[0]), kind)
                if is_bag and kind in ("SUM", "MEAN")
                else None
            )

        names = []
        for place, (alike, neighbours) in enumerate(groupby(concat.inputs, bag)):
            group = list(neighbours)
            if alike is None or len(group) == 1:
                names += [self.name(each) for each in group]
                continue
            slots = [self.name(each.inputs[0].inputs[0]) for each in group]
            rows, bags = f"{concat.name}.rows_{place}", f"{concat.name}.bags_{place}"
            self.layers.append({"name": rows, "input": slots, "embedding": {"table": alike[0]}})
            self.layers.append(
                {"name": bags, "input": [rows], "pool": {"kind": alike[1], "per_slot": True}}
            )
            names.append(bags)
        return names
