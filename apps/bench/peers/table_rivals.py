"""Trains a linear model and LightGBM, both at their defaults, on splits of a CSV table.

It prints each one's mean test score, and the mean time to read the training file and fit.
"""

import argparse
import json
import time
import warnings
from statistics import mean
from typing import Any

import lightgbm
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def read(path: str, args: argparse.Namespace) -> tuple[Any, Any]:
    table = pd.read_csv(path, na_values=[" "], low_memory=False).drop(columns=args.ignore)
    labels = table.pop(args.label)
    # LightGBM refuses some characters in the names of columns.
    return table.set_axis([f"c{i}" for i in range(table.shape[1])], axis=1), labels


def score(model: Any, name: str, rows: Any, labels: Any) -> float:
    if name == "rmse":
        return float(metrics.root_mean_squared_error(labels, model.predict(rows)))
    if name == "auc":
        yes = labels == model.classes_[1]
        return float(metrics.roc_auc_score(yes, model.predict_proba(rows)[:, 1]))
    return float(model.score(rows, labels))


def compare(train: str, test: str, args: argparse.Namespace) -> dict[str, tuple[float, float]]:
    start = time.perf_counter()
    rows, labels = read(train, args)
    reading = time.perf_counter() - start
    test_rows, test_labels = read(test, args)
    numbers = list(rows.select_dtypes("number"))
    categories = [name for name in rows if name not in numbers]
    for name in categories:
        rows[name] = rows[name].fillna("").astype(str).astype("category")
        test_rows[name] = pd.Categorical(
            test_rows[name].fillna("").astype(str), rows[name].cat.categories
        )
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categories),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
    )
    regression = args.score == "rmse"
    trees = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    models = {
        "linear": make_pipeline(
            encode, Ridge() if regression else LogisticRegression(max_iter=300)
        ),
        "LightGBM": trees(verbose=-1, n_jobs=1),
    }
    results = {}
    for name, model in models.items():
        start = time.perf_counter()
        model.fit(rows, labels)
        seconds = reading + time.perf_counter() - start
        results[name] = score(model, args.score, test_rows, test_labels), seconds
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="a training file and a test file for each split")
    parser.add_argument("--label", required=True)
    parser.add_argument("--score", choices=["auc", "accuracy", "rmse"], required=True)
    parser.add_argument("--ignore", nargs="*", default=[])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    splits = [compare(*pair, args) for pair in zip(args.files[::2], args.files[1::2], strict=True)]
    means = {
        name: {
            "score": mean(split[name][0] for split in splits),
            "seconds": mean(split[name][1] for split in splits),
        }
        for name in splits[0]
    }
    print(json.dumps(means))


if __name__ == "__main__":
    main()
