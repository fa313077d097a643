import os
import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import troupe
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, make_regression
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from troupe.sklearn import Classifier, Regressor


@pytest.fixture(autouse=True)
def models_in_memory(monkeypatch):
    """Most of the time of a small fit is otherwise spent waiting for the disk."""
    if os.access("/dev/shm", os.W_OK):
        monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")


# A fixed number of passes saves most of the trials in each of the many fits.
@pytest.mark.parametrize("estimator", [Classifier(passes=8), Regressor(passes=8)], ids=repr)
def test_scikit_learns_own_checks_pass(estimator, monkeypatch):
    # These two want more digits than a float32 has. The next test checks what they are for.
    def excused(name, estimator):
        pass

    for name in "check_methods_sample_order_invariance", "check_methods_subset_invariance":
        monkeypatch.setattr(estimator_checks, name, excused)
    estimator_checks.check_estimator(estimator)


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
def test_a_rows_prediction_does_not_depend_on_the_other_rows(estimator):
    X, y = load_iris(return_X_y=True)
    fitted = estimator("tabular", passes=4).fit(X, y)
    predict = getattr(fitted, "predict_proba", fitted.predict)
    for rows in np.random.default_rng(1).permutation(150), [7], [149, 3, 3]:
        np.testing.assert_allclose(predict(X[rows]), predict(X)[rows], atol=1e-5)


def test_a_grid_search_over_a_pipeline_scores_like_logistic_regression():
    X, unseen, y, truth = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    grid = {"classifier__learning_rate": [1e-9, 0.5], "classifier__schedule": ["linear"]}
    pipeline = make_pipeline(StandardScaler(), Classifier("lr", passes=4))
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2).fit(X, y)
    assert search.best_params_["classifier__learning_rate"] == 0.5
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    ours, theirs = (roc_auc_score(truth, m.predict_proba(unseen)[:, 1]) for m in (search, peer))
    assert ours > theirs - 0.02


def test_settings_reach_the_job_and_survive_cloning(here):
    here.run("troupe", "generate", "customers", "--rows", 500, "--output", "customers.csv")
    frame = pd.read_csv("customers.csv")
    X, y = frame.drop(columns="churned"), frame["churned"]
    settings = {"dim": 4, "ignore": ["city"], "clip_norm": 0.1, "learning_rate": 0.1}
    estimator = clone(Classifier("fm", random_state=7, **settings)).set_params(schedule="cosine")
    model = troupe.train(
        "fm", "customers.csv", label="churned", seed=7, threads=1, schedule="cosine", **settings
    )
    assert estimator.fit(X, y).model_.summary["model_digest"] == model.summary["model_digest"]
    assert list(estimator.feature_names_in_) == list(X.columns)
    copy = pickle.loads(pickle.dumps(estimator))
    assert copy.predict_proba(X)[:, 1].tolist() == model.predict("customers.csv").tolist()


@pytest.mark.parametrize("name", ["polars", "pyarrow"])
def test_other_frames_give_what_pandas_gives(name):
    library = pytest.importorskip(name, reason=f"./run recipes runs this test with {name}")
    X, y = load_iris(return_X_y=True, as_frame=True)
    other = library.from_pandas(X) if name == "polars" else library.table(X)
    expected = Classifier("lr").fit(X, y).predict_proba(X)
    assert Classifier("lr").fit(other, y).predict_proba(other).tolist() == expected.tolist()


def test_many_named_classes_come_back_from_sparse_words():
    names = [f"class {number}" for number in range(11)] + ["NA", "yes"]
    texts = [f"word{number} common" for number in range(13)]
    pipeline = make_pipeline(CountVectorizer(), Classifier("lr", passes=8))
    assert pipeline.fit(texts * 20, names * 20).predict(texts).tolist() == names


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, pd.DataFrame])
def test_a_regression_far_from_zero_scores_like_least_squares(form):
    X, y = make_regression(400, 3, noise=20, random_state=0)
    y = 1e9 + y / 100
    peer = LinearRegression().fit(X, y).score(X, y)
    assert Regressor("lr", passes=16).fit(form(X), y).score(form(X), y) > peer - 0.03


def test_a_column_that_counts_up_is_a_quantity():
    X = np.arange(200).reshape(-1, 1)
    assert Regressor("lr", passes=16).fit(X, 3 * X[:, 0]).score(X, 3 * X[:, 0]) > 0.95


def test_progress_shows_only_if_verbose(capsys):
    X, y = load_iris(return_X_y=True)
    Classifier("lr").fit(X, y)
    assert "info:" not in capsys.readouterr().err
    Classifier("lr", verbose=True).fit(X, y)
    assert "info:" in capsys.readouterr().err


def test_a_wrong_setting_is_named():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="Invalid parameter 'pases'"):
        Classifier().set_params(pases=2)
    with pytest.raises(ValueError, match="no argument pases\n  did you mean passes"):
        Classifier(pases=2).fit(X, y)
    with pytest.raises(ValueError, match="does not take the setting output"):
        Classifier(output="model").fit(X, y)
