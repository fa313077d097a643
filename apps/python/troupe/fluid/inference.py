"""Fetching variables from a saved model, for a batch that is fed from memory."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import ids_of
from ..errors import UsageError
from ..model import Model
from .lowering import Lowering, unclipped
from .program import Variable
from .tensors import records_in

Values: TypeAlias = NDArray[Any]
# {"op": "layer" or "data", "name": ...}, or one of OPS with its "inputs" and any settings.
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
    "mean": lambda values: np.array([values.mean()]),
    "sum": lambda values: np.array([values.sum()]),
}


def recipe_of(variable: Variable, lowered: Lowering) -> Recipe | None:
    """None if it needs what training has not computed."""
    if variable in lowered.layer_of:
        return (
            None
            if variable.op == "embedding"
            else {"op": "layer", "name": lowered.layer_of[variable]}
        )
    if variable.op == "data":
        return {"op": "data", "name": variable.name}
    if variable.op not in OPS:
        return None
    inputs = [recipe_of(unclipped(each), lowered) for each in variable.inputs]
    return None if None in inputs else {"op": variable.op, "inputs": inputs, **variable.settings}


@dataclass
class Target:
    """A variable that can be fetched from a loaded model."""

    name: str
    recipe: Recipe | None


def _leaves(recipe: Recipe, op: str) -> Iterator[str]:
    if recipe["op"] == op:
        yield recipe["name"]
    for each in recipe.get("inputs", ()):
        yield from _leaves(each, op)


class InferenceProgram:
    """With no `feeds` it needs every slot that the model reads, and otherwise just those."""

    def __init__(
        self, model: Model, feeds: Sequence[str] | None, targets: Sequence[Target]
    ) -> None:
        described = model._description["job"]["input"]
        if described["format"] != "multislot":
            raise UsageError(
                f"{model.folder}: the model reads {described['format']} files\n  use troupe.load"
            )
        self._model, self._slots, self.targets = (
            model,
            described["feed"]["multi_slot_desc"]["slots"],
            targets,
        )
        names = [slot["name"] for slot in self._slots]
        given = base64.b64decode(described["label"]).decode() if "label" in described else None
        self._label = given if given is not None else "label" if "label" in names else "click"
        used = [
            slot["name"] for slot in self._slots if slot.get("is_used") or "use_slots" in described
        ]
        self.feeds = list(
            feeds if feeds is not None else (name for name in used if name != self._label)
        )

    def fetch(self, feed: Mapping[str, Any], targets: Sequence[Target]) -> list[Values]:
        recipes = []
        for target in targets:
            if target.recipe is None:
                raise UsageError(f"{target.name} cannot be fetched: training has not computed it")
            recipes.append(target.recipe)
        needed = {name for recipe in recipes for name in _leaves(recipe, "data")}
        for name in (needed | (set(self.feeds) - {self._label})) - feed.keys():
            raise UsageError(f"the feed lacks {name!r}")
        records = {name: records_in(name, batch) for name, batch in feed.items()}
        sizes = {name: len(rows) for name, rows in records.items()}
        if len(set(sizes.values())) != 1 or 0 in sizes.values():
            raise UsageError(f"all of a feed must have the same records, at least one, not {sizes}")
        layers = sorted({name for recipe in recipes for name in _leaves(recipe, "layer")})
        values = dict(
            zip(layers, self._model._loaded.values(self._text_of(records), layers), strict=True)
        )

        def computed(
            op: str, inputs: Sequence[Recipe] = (), name: str = "", **settings: Any
        ) -> Values:
            if op in OPS:
                return OPS[op](*(computed(**each) for each in inputs), **settings).astype(
                    np.float32
                )
            return values[name] if op == "layer" else np.array(records[name])

        return [computed(**recipe) for recipe in recipes]

    def _text_of(self, records: Mapping[str, list[list[Any]]]) -> str:
        """As MultiSlot rows, in which a slot that is not fed is empty."""
        columns = []
        for slot in self._slots:
            rows = records.get(slot["name"]) if slot["name"] != self._label else None
            if rows is None:
                rows = [[]] * len(next(iter(records.values())))
            elif slot["type"] == "uint64":
                rows = [ids_of(row).tolist() for row in rows]
            columns.append([" ".join(map(str, [len(row), *row])) for row in rows])
        return "".join(" ".join(row) + "\n" for row in zip(*columns, strict=True))
