"""troupe's models as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state, validation
from sklearn.utils.multiclass import check_classification_targets

from . import _frames
from ._display import quietly
from ._keywords import keywords_of
from .errors import UsageError
from .model import Model, train

__all__ = ["Classifier", "Regressor"]

Columns = str | Sequence[str | int] | None

# The keywords of `troupe.train` whose values an estimator supplies itself.
_FIXED = {"train", "label", "objective", "positive_label", "format", "init_from", "continue_"}
_FIXED |= {"labels"}
# These need data that has been through the pipeline, or a folder that no other clone uses.
_UNSUITED = {"test", "valid", "past", "patience", "output", "save_every_pass", "state", "master"}
_KINDS = "categorical", "numeric", "dates", "text", "ignore"


def _setting_names() -> set[str]:
    return set(keywords_of("train")) - _FIXED - _UNSUITED


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What the two estimators share: their settings, and how they check and hand over data."""

    model_: Model
    # The settings that have no parameter of their own.
    _settings: Mapping[str, Any] = {}

    def __init__(
        self,
        model: str | None = None,
        *,
        passes: int | None = None,
        batch_size: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        l2: float | None = None,
        dim: int | None = None,
        hidden: Sequence[int] | None = None,
        categorical: Columns = None,
        numeric: Columns = None,
        dates: Columns = None,
        text: Columns = None,
        ignore: Columns = None,
        threads: int | None = 1,
        random_state: Any = None,
        verbose: bool = False,
        **settings: Any,
    ) -> None:
        self.model = model
        self.passes = passes
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.l2 = l2
        self.dim = dim
        self.hidden = hidden
        self.categorical = categorical
        self.numeric = numeric
        self.dates = dates
        self.text = text
        self.ignore = ignore
        self.threads = threads
        self.random_state = random_state
        self.verbose = verbose
        if settings:
            self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **self._settings}

    def set_params(self, **params: Any) -> Any:
        others = (_setting_names() | self._settings.keys()) - set(self._get_param_names())
        super().set_params(**{name: params[name] for name in params if name not in others})
        self._settings = {
            **self._settings,
            **{name: params[name] for name in params.keys() & others},
        }
        return self

    # scikit-learn reads `_more_tags` before version 1.6, and `__sklearn_tags__` from then on.
    def _more_tags(self) -> dict[str, Any]:
        return {"allow_nan": True, "X_types": ["2darray", "sparse", "string"]}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _checked(self, X: Any, is_fit: bool) -> Any:
        """Returns a data frame as it is, and anything else as an array or a sparse matrix."""
        if not _frames.is_frame(X) or not hasattr(X, "shape") or 0 in X.shape:
            is_new = hasattr(validation, "validate_data")
            finite = {"ensure_all_finite" if is_new else "force_all_finite": "allow-nan"}
            checked = check_array(X, accept_sparse="csr", dtype=None, estimator=self, **finite)
        else:
            checked = X
        named = X if _frames.is_frame(X) else checked
        if hasattr(validation, "validate_data"):
            validation.validate_data(self, named, reset=is_fit, skip_check_array=True)
        else:
            self._check_feature_names(named, reset=is_fit)
            self._check_n_features(named, reset=is_fit)
        return checked

    def _labels(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise UsageError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        labels: NDArray[Any] = check_array(
            validation.column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        return labels

    def _fit(self, X: Any, labels: NDArray[Any], objective: str) -> None:
        settings = self.get_params(deep=False)
        for name in (_FIXED | _UNSUITED) & self._settings.keys():
            raise UsageError(
                f"{type(self).__name__} does not take the setting {name}\n"
                "  leave it out, or call troupe.train"
            )
        del settings["verbose"]
        if (state := settings.pop("random_state")) is not None:
            is_seed = isinstance(state, int | np.integer)
            settings["seed"] = state if is_seed else check_random_state(state).randint(2**31)
        # In scikit-learn an array of numbers holds quantities, even if they look like row numbers.
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "iuf"
        if is_numeric and all(settings[kind] is None for kind in _KINDS):
            settings["numeric"] = "*"
        with quietly(not self.verbose):
            self.model_ = train(train=(X, labels), objective=objective, **settings)

    def _scores(self, X: Any) -> NDArray[np.float64]:
        validation.check_is_fitted(self)
        X = self._checked(X, is_fit=False)
        # Without names from the training data, the columns count by their positions.
        columns = self.model_._described.columns
        if _frames.is_frame(X) and not hasattr(self, "feature_names_in_"):
            X = X if _frames.column_names(X) == columns else np.asarray(X)
        with quietly(not self.verbose):
            return self.model_.predict(X, dtype=np.float64)


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predicts one of two or more classes from a data frame, an array or a sparse matrix.

    `model` names a click model, such as "lr" or "deepfm". By default troupe chooses one. The other
    arguments are those of `troupe.train`, and None leaves a setting to troupe. `random_state` gives
    the seed, and `verbose` shows progress. After `fit`, `model_` is the trained `troupe.Model`.
    """

    def fit(self, X: Any, y: Any) -> "Classifier":
        X, labels = self._checked(X, is_fit=True), self._labels(y)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise UsageError(
                f"y has only one class, {classes[0]}, so there is nothing to learn\n"
                "  pass rows of at least two classes"
            )
        self._fit(X, numbers, "binary" if len(classes) == 2 else "multiclass")
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns a row for each record, with the probability of each of `classes_`."""
        scores = self._scores(X)
        if scores.ndim == 1:
            return np.column_stack([1 - scores, scores])
        shares = np.zeros((len(scores), len(self.classes_)))
        shares[:, [int(name) for name in self.model_.classes]] = scores
        # The model computes in float32, whose sums miss 1 by more than scikit-learn allows.
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predicts a number from a data frame, an array or a sparse matrix.

    Its arguments and `model_` are those of `Classifier`.
    """

    def fit(self, X: Any, y: Any) -> "Regressor":
        X, labels = self._checked(X, is_fit=True), self._labels(y)
        self._fit(X, check_array(labels, ensure_2d=False, dtype=np.float64), "regression")
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._scores(X)
