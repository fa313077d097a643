"""Computes a saved model's variables for a batch that is fed from memory."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import ids_of
from ..errors import UsageError
from ..model import Model
from .lowering import Lowering, unclipped
from .program import Variable, unviewed
from .tensors import records_in

Values: TypeAlias = NDArray[Any]
# A recipe says how to compute a variable. Its "op" is one of three things:
# - "data", with the "name" of a slot that is fed;
# - "layer", with the "name" of a trained layer and the "slots" that the layer depends on;
# - a key of OPS, with recipes as its "inputs", and any settings.
# If a record's values have several axes, "sizes" gives their shape.
Recipe = dict[str, Any]


def _softmax(logits: Values) -> Values:
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def _of_label(values: Values, labels: Values) -> Values:
    return np.take_along_axis(values, labels.astype(np.int64), 1)


def _auc(probabilities: Values, labels: Values) -> Values:
    scores, is_yes = probabilities[:, -1], labels[:, 0] != 0
    yes, no = scores[is_yes], np.sort(scores[~is_yes])
    below = np.searchsorted(no, yes, "left").sum() + np.searchsorted(no, yes, "right").sum()
    return np.array([below / max(2 * len(yes) * len(no), 1)])


OPS: dict[str, Callable[..., Values]] = {
    "softmax": _softmax,
    "sigmoid": lambda logits: np.exp(-np.logaddexp(0, -logits)),
    "cross_entropy": lambda p, labels: -np.log(_of_label(p, labels)),
    "log_loss": lambda p, labels: -np.log(np.where(labels > 0, p, 1 - p)),
    "square_error": lambda values, labels: (values - labels) ** 2,
    "accuracy": lambda p, labels, k: np.array([((p > _of_label(p, labels)).sum(1) < k).mean()]),
    "auc": _auc,
    "negative": np.negative,
    "mean": lambda values: np.array([values.mean()]),
    "sum": lambda values: np.array([values.sum()]),
}


def _essence(value: Any) -> Any:
    """Reduces a layer to what it computes, dropping training settings and rounding to float32."""
    if isinstance(value, dict):
        ignored = "weights", "bias", "shares"
        return {key: _essence(v) for key, v in value.items() if key not in ignored}
    return np.float32(value) if isinstance(value, float) else value


def _trained_layer(variable: Variable, graph: Mapping[str, Any]) -> Recipe | None:
    """Returns a recipe that reads `variable` from a layer of the trained `graph`, or None.

    The variable may belong to another program, if `graph` has the same layers leading up to it.
    """
    lowered = Lowering()
    try:
        if variable.op == "hsigmoid":
            name = variable.name
            lowered.layers.append({"name": name} | lowered.hsigmoid(variable))
        else:
            name = lowered.name(variable)
    except UsageError:
        return None
    trained = {layer["name"]: layer for layer in graph["layer"]}
    if any(_essence(layer) != _essence(trained.get(layer["name"])) for layer in lowered.layers):
        return None
    recipe = {"op": "layer", "name": name, "slots": list(lowered.slots)}
    # The layer of an hsigmoid predicts the logarithm of a probability, which is minus the cost.
    return {"op": "negative", "inputs": [recipe]} if variable.op == "hsigmoid" else recipe


def recipe_of(variable: Variable, graph: Mapping[str, Any]) -> Recipe | None:
    """Returns how to compute `variable`, or None if it needs a layer that `graph` lacks."""
    if variable.op == "data":
        return {"op": "data", "name": variable.name}
    recipe = _flat_recipe_of(unviewed(variable), graph)
    return recipe | {"sizes": variable.sizes} if recipe and len(variable.sizes) > 1 else recipe


def _flat_recipe_of(variable: Variable, graph: Mapping[str, Any]) -> Recipe | None:
    if variable.op == "data":
        return recipe_of(variable, graph)
    if variable.op != "embedding" and (layer := _trained_layer(variable, graph)):
        return layer
    if variable.op not in OPS:
        return None
    inputs = [recipe_of(unclipped(each), graph) for each in variable.inputs]
    return None if None in inputs else {"op": variable.op, "inputs": inputs, **variable.settings}


@dataclass
class Target:
    """A variable that can be fetched from a loaded model."""

    name: str
    recipe: Recipe | None


def _leaves(recipe: Recipe) -> Iterator[Recipe]:
    if "name" in recipe:
        yield recipe
    for each in recipe.get("inputs", ()):
        yield from _leaves(each)


def prediction_of(model: Model) -> Target:
    """Returns the last layer as a target, for a model that save_inference_model did not save."""
    job = model._description["job"]
    described, slots = job["input"], _slots_of(model)
    used = [slot["name"] for slot in slots if slot.get("is_used")]
    if patterns := described.get("use_slots"):
        used = [s["name"] for s in slots if any(fnmatchcase(s["name"], each) for each in patterns)]
    features = [name for name in used if name != _label_of(model)]
    return Target(
        "prediction", {"op": "layer", "name": job["graph"]["layer"][-1]["name"], "slots": features}
    )


def _slots_of(model: Model) -> list[dict[str, Any]]:
    described = model._description["job"]["input"]
    if described["format"] != "multislot":
        raise UsageError(
            f"{model.folder}: the model reads {described['format']} files, not MultiSlot files\n"
            "  use troupe.load"
        )
    return list(described["feed"]["multi_slot_desc"]["slots"])


def _label_of(model: Model) -> str:
    if (given := model._description["job"]["input"].get("label")) is not None:
        return base64.b64decode(given).decode()
    return "label" if any(slot["name"] == "label" for slot in _slots_of(model)) else "click"


def slots_for(targets: Sequence[Target]) -> list[str]:
    leaves = (leaf for target in targets for leaf in _leaves(target.recipe or {}))
    return list(
        dict.fromkeys(slot for leaf in leaves for slot in leaf.get("slots", [leaf["name"]]))
    )


class InferenceProgram:
    def __init__(self, model: Model, targets: Sequence[Target]) -> None:
        self._model, self.targets = model, targets
        self._slots, self._label = _slots_of(model), _label_of(model)

    def fetch(self, feed: Mapping[str, Any], targets: Sequence[Target]) -> list[Values]:
        recipes = []
        for target in targets:
            if target.recipe is None:
                raise UsageError(
                    f"{target.name} cannot be fetched: the trained model has no such layers"
                )
            recipes.append(target.recipe)
        for name in set(slots_for(targets)) - feed.keys():
            raise UsageError(f"the feed lacks {name!r}")
        records = {name: records_in(name, batch) for name, batch in feed.items()}
        sizes = {name: len(rows) for name, rows in records.items()}
        if len(set(sizes.values())) != 1 or 0 in sizes.values():
            raise UsageError(
                "every variable in a feed must have the same number of records, at least one, "
                f"but they have {sizes}"
            )
        leaves = [leaf for recipe in recipes for leaf in _leaves(recipe)]
        layers = sorted({leaf["name"] for leaf in leaves if leaf["op"] == "layer"})
        values = dict(
            zip(layers, self._model._loaded.values(self._text_of(records), layers), strict=True)
        )

        def computed(
            op: str,
            inputs: Sequence[Recipe] = (),
            name: str = "",
            sizes: object = None,
            **settings: Any,
        ) -> Values:
            """Returns the values with one row for each record, whatever their `sizes` are."""
            if op in OPS:
                return OPS[op](*(computed(**each) for each in inputs), **settings).astype(
                    np.float32
                )
            return values[name] if op == "layer" else np.array(records[name])

        return [
            computed(**each).reshape(-1, *each["sizes"]) if "sizes" in each else computed(**each)
            for each in recipes
        ]

    def _text_of(self, records: Mapping[str, list[list[Any]]]) -> str:
        """Formats `records` as MultiSlot rows. The label and slots not fed are left empty."""
        columns = []
        for slot in self._slots:
            rows = records.get(slot["name"]) if slot["name"] != self._label else None
            if rows is None:
                rows = [[]] * len(next(iter(records.values())))
            elif slot["type"] == "uint64":
                rows = [ids_of(row).tolist() for row in rows]
            columns.append([" ".join(map(str, [len(row), *row])) for row in rows])
        return "".join(" ".join(row) + "\n" for row in zip(*columns, strict=True))
