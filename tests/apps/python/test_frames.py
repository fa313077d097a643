"""Data frames, arrays and sparse matrices must give what the same rows give from a file."""

import contextlib
import datetime
import decimal
import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import troupe
from sklearn.datasets import dump_svmlight_file

DATA = Path(os.getenv("TROUPE_DATA", Path(__file__).parents[4] / "shared/data"))
SETTINGS = {"threads": 1, "batch_size": 32, "learning_rate": 0.5}
LIBRARIES = ["pandas", "polars", "pyarrow", "duckdb"]


def library(name):
    return pytest.importorskip(name, reason=f"./run recipes runs this test with {name}")


def read_with(name, path):
    """Returns a CSV file as a data frame of the library `name`."""
    if name == "pyarrow":
        return library("pyarrow.csv").read_csv(path)
    return library(name).read_csv(str(path))


def digest(*given, **flags):
    return troupe.train("lr", *given, **SETTINGS | flags).summary["model_digest"]


@pytest.fixture
def customers(here):
    here.run("troupe", "generate", "customers", "--rows", 600, "--output", "customers.csv")
    return pd.read_csv("customers.csv")


@pytest.fixture
def numbers():
    random = np.random.default_rng(1)
    features = random.normal(size=(400, 4)) * (random.random((400, 4)) < 0.5)
    return features, (features[:, 0] > features[:, 1]).astype(int)


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_frame_and_its_csv_file_give_the_same_model_and_scores(customers, name):
    frame, file = read_with(name, "customers.csv"), "customers.csv"
    ours = troupe.train("lr", frame, label="churned", test=frame, valid=frame, **SETTINGS)
    theirs = troupe.train("lr", file, label="churned", test=file, valid=file, **SETTINGS)
    for key in "model_digest", "test", "valid", "settings":
        assert ours.summary[key] == theirs.summary[key]
    assert ours.predict(file).tolist() == theirs.predict(frame).tolist()
    assert ours.evaluate(file) == theirs.evaluate(frame)
    assert ours.explain(file) == theirs.explain(frame)


@pytest.mark.parametrize("name", LIBRARIES)
def test_adult_gives_the_digest_of_its_csv_file(here, name):
    path = DATA / "tables/adult.train.csv.gz"
    if not path.exists():
        pytest.skip(f"{path} is missing; set TROUPE_DATA to the folder of the real data")
    label = pd.read_csv(path, nrows=1).columns[-1]
    assert digest(read_with(name, path), label=label) == digest(path, label=label)


@pytest.mark.parametrize("name", LIBRARIES)
def test_labels_can_be_given_apart_from_a_frame(customers, name):
    customers.drop(columns="churned").to_csv("features.csv", index=False)
    features, labels = read_with(name, "features.csv"), customers["churned"]
    model = troupe.train("lr", features, labels, test=(features, list(labels)), **SETTINGS)
    assert model.summary["model_digest"] == digest("customers.csv", label="churned")
    assert model.evaluate(features, labels.to_numpy()) == model.summary["test"]
    assert model.evaluate("customers.csv") == model.summary["test"]
    # Labels that are given apart take the place of the frame's own.
    reverse = model.evaluate(read_with(name, "customers.csv"), labels[::-1])
    assert reverse["auc"] < 0.6 < model.summary["test"]["auc"]


def test_only_the_test_data_may_have_its_labels_apart(customers):
    customers.rename(columns={"churned": "label"}).to_csv("labelled.csv", index=False)
    pair = customers.drop(columns="churned"), customers["churned"]
    model = troupe.train("lr", "labelled.csv", test=pair, **SETTINGS)
    assert model.summary["test"] == model.evaluate("labelled.csv")


def test_a_model_that_was_trained_through_a_pipe_takes_a_frame(customers, capsys):
    model = troupe.train("lr", "customers.csv", label="churned", format="csv", pipe="cat")
    assert model.predict(customers).tolist() == model.predict("customers.csv").tolist()
    assert "pipe" not in capsys.readouterr().err


def test_streams_and_lazy_frames_are_read_once_for_all_passes(customers):
    expected = digest("customers.csv", label="churned", passes=3)
    reader = read_with("pyarrow", "customers.csv").to_reader(max_chunksize=70)
    assert digest(reader, label="churned", passes=3) == expected
    lazy = library("polars").scan_csv("customers.csv")
    assert digest(lazy, label="churned", passes=3) == expected


def test_a_stream_that_fails_gives_its_cause(here):
    pyarrow = library("pyarrow")
    batch = pyarrow.record_batch({"x": [1.5], "label": [1]})

    def batches():
        yield batch
        raise OSError("the source went away")

    with pytest.raises(troupe.Error, match="the source went away"):
        digest(pyarrow.RecordBatchReader.from_batches(batch.schema, batches()))


def test_pandas_needs_no_pyarrow_and_troupe_imports_no_frame_library(here, customers):
    program = f"""
import sys
sys.modules["pyarrow"] = None
import troupe
assert not {{"pandas", "polars", "scipy", "sklearn"}} & sys.modules.keys()
import pandas
frame = pandas.read_csv("customers.csv")
print(troupe.train("lr", frame, label="churned", **{SETTINGS}).summary["model_digest"])"""
    printed = here.run(sys.executable, "-c", program)
    assert printed.strip() == digest("customers.csv", label="churned")


def test_the_model_can_be_left_off_or_named_by_keyword(customers):
    flags = {"label": "churned", "passes": 1, "threads": 1}
    chosen = troupe.train(train="customers.csv", **flags).summary["model_digest"]
    assert troupe.train(customers, **flags).summary["model_digest"] == chosen
    assert troupe.train(train=customers, **flags).summary["model_digest"] == chosen
    named = troupe.train(customers, "churned", model="lr", **SETTINGS)
    assert named.summary["model_digest"] == digest(customers.rename(columns={"churned": "label"}))
    with pytest.raises(TypeError, match="multiple values for argument 'train'"):
        troupe.train(customers, train=customers)


def test_an_index_is_not_a_feature(customers):
    indexed = customers.set_index([customers["churned"].rename("leak"), customers["age"]])
    assert digest(indexed, label="churned") == digest("customers.csv", label="churned")


def test_each_type_of_column_reads_like_its_text(here):
    def column(*values, dtype=None):
        return pd.Series(list(values) * 40, dtype=dtype)

    noon = pd.Timestamp("2024-03-09 12:00:01")
    frame = pd.DataFrame(
        {
            "small": column(-3, 4, 5, dtype="int8"),
            "huge": column(2**64 - 1, 7, 2**63, dtype="uint64"),
            "gaps": column(3, None, 2**60 + 1, dtype="Int64"),
            "single": column(0.1, None, 2.5, dtype="float32"),
            "flag": column(True, False, True),
            "maybe": column(True, None, False, dtype="boolean"),
            "text": column('naïve, "x"', None, "b", dtype="string"),
            "kind": column("a", None, "b", dtype="category"),
            "level": column(10, None, 20, dtype="category"),
            "band": pd.cut(column(1, 5, 9), [0, 3, 10]),
            "mixed": column("a", 2**70, np.float32(0.1), dtype=object),
            "money": column(decimal.Decimal("1.25"), pd.NA, decimal.Decimal(3), dtype=object),
            "day": column(datetime.date(1969, 7, 20), None, datetime.date(2024, 2, 29)),
            "when": column(noon, None, pd.Timestamp("1969-12-31 23:59:58")),
            "zoned": column(noon, None, noon).dt.tz_localize("Asia/Tokyo"),
            "stamps": column(noon.tz_localize("Asia/Tokyo"), pd.NaT, noon, dtype=object),
            7: column(1.5, 2.5, -1),
            "label": column(1, 0, 0),
        }
    )
    frame.to_csv("types.csv", index=False)
    # As categories, the cells give ids that differ if their texts differ at all.
    for flags in {}, {"categorical": [name for name in frame if name not in ("zoned", "stamps")]}:
        assert digest(frame, **flags) == digest("types.csv", **flags)


def test_lists_are_several_categories_and_durations_are_seconds(here):
    tags = [["a", "b"], (), np.array([3, 4]), {"d", "c"}] * 30
    waits = pd.to_timedelta([1.5, None, 90, 4] * 30, unit="s")
    frame = pd.DataFrame({"tags": tags, "wait": waits, "label": [1, 0, 1, 0] * 30})
    Path("t.csv").write_text("tags,wait,label\n" + "a|b,1.5,1\n,,0\n3|4,90,1\nc|d,4,0\n" * 30)
    assert digest(frame) == digest("t.csv", list_separator="|")


def test_an_array_is_a_table_whose_columns_are_named_by_position(here, numbers):
    features, labels = numbers
    features[5, 2] = np.nan
    pd.DataFrame(features).assign(label=labels).to_csv("numbers.csv", index=False)
    expected = digest("numbers.csv")
    masked = np.ma.array(np.nan_to_num(features), mask=np.isnan(features))
    for same in features, np.asfortranarray(features), features.astype(">f8"), masked:
        assert digest(same, labels) == expected
    assert digest(features.tolist(), label=labels.tolist()) == expected
    assert digest(pd.DataFrame(features).to_records(index=False), labels[:, None]) == expected

    inside = np.column_stack([features, labels])
    model = troupe.train("lr", inside, label=4, **SETTINGS)
    assert model.summary["model_digest"] == expected
    scores = model.predict("numbers.csv").tolist()
    assert model.predict(inside).tolist() == model.predict(features).tolist() == scores
    assert model.predict(scipy.sparse.csr_matrix(features)).tolist() == scores
    assert model.predict(features[:0]).shape == (0,)


def test_an_array_takes_the_models_columns_in_order(customers):
    model = troupe.train("lr", customers, label="churned", **SETTINGS)
    rows = customers.drop(columns="churned").to_numpy()
    assert model.predict(rows).tolist() == model.predict("customers.csv").tolist()
    with pytest.raises(troupe.UsageError, match="has 6 columns, but the model was trained on 7"):
        model.predict(rows[:, 1:])


def test_weights_can_be_given_apart(here, numbers):
    features, labels = numbers
    weights = np.arange(400) % 3
    pd.DataFrame(features).assign(label=labels, w=weights).to_csv("w.csv", index=False)
    assert digest(features, labels, weight=weights) == digest("w.csv", weight="w")
    assert digest(features, labels, weight=weights) != digest(features, labels)


def test_a_sparse_matrix_gives_the_model_of_its_libsvm_file(here, numbers):
    features, labels = numbers
    assert not features.any(axis=1).all()
    dump_svmlight_file(features, labels, "numbers.svm", zero_based=True)
    matrix = scipy.sparse.coo_matrix(features)
    model = troupe.train("lr", matrix, labels == 1, test=(matrix.tocsc(), labels), **SETTINGS)
    assert model.summary["model_digest"] == digest("numbers.svm")
    assert model.summary["test"] == model.evaluate("numbers.svm")
    scores = model.predict("numbers.svm").tolist()
    assert model.predict(matrix).tolist() == model.predict(features).tolist() == scores

    # Each value is stored as two halves, which must be added without changing the user's matrix.
    rows = matrix.tocsr()
    parts = np.repeat(rows.data / 2, 2), np.repeat(rows.indices, 2), rows.indptr * 2
    halves = scipy.sparse.csr_matrix(parts, rows.shape)
    assert model.predict(halves).tolist() == scores
    assert halves.nnz == 2 * rows.nnz


def test_a_wide_sparse_matrix_is_never_made_dense(here):
    places = np.arange(300), np.arange(300) % 2 * 2**40
    matrix = scipy.sparse.csr_matrix((np.ones(300), places), (300, 2**40 + 1))
    model = troupe.train("lr", matrix, np.arange(300) % 2, **SETTINGS)
    assert [0, 2**40] in [table.ids.tolist() for table in model.tables.values()]


def test_rows_keep_their_order_across_the_parts_of_a_large_array(here):
    features = np.random.default_rng(2).integers(0, 9, (2100, 1000))
    model = troupe.train("lr", features[:40], np.arange(40) % 2, numeric="*", **SETTINGS)
    chosen = [0, 1047, 1048, 2099]
    assert model.predict(features)[chosen] == pytest.approx(model.predict(features[chosen]))


def test_a_model_trains_on_from_a_frame(customers):
    first = troupe.train("lr", "customers.csv", label="churned", **SETTINGS)
    rows = customers.drop(columns="churned").to_numpy(), customers["churned"].to_numpy()
    digests = {
        troupe.train(train=data, init_from=first, threads=1).summary["model_digest"]
        for data in ("customers.csv", customers, rows)
    }
    assert len(digests - {first.summary["model_digest"]}) == 1


def test_messages_name_the_frame_and_its_row(customers, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    wrong = customers.astype({"age": object})
    wrong.iloc[41, wrong.columns.get_loc("age")] = "old"
    with pytest.raises(troupe.Error, match=r"^the data frame, row 41 \(counting from 0\): .*old"):
        digest(wrong, label="churned")
    with pytest.raises(troupe.Error, match='^the test data frame.* no column "age"'):
        digest(customers, label="churned", test=customers.drop(columns="age"))
    model = troupe.train("lr", wrong, label="churned", max_bad_rows=1, **SETTINGS)
    assert any("the data frame, row 41 " in warning for warning in model.summary["warnings"])
    assert np.isnan(model.predict(wrong, max_bad_rows=1)).nonzero()[0].tolist() == [41]
    assert "skipped the data frame, row 41 " in capsys.readouterr().err
    with pytest.raises(troupe.Error, match=r"^the sparse matrix, row 1 \(counting from 0\): "):
        digest(scipy.sparse.csr_matrix([[1], [np.nan], [2]]), [0, 1, 1])
    assert not list(Path(tempfile.tempdir).rglob("troupe-input-*"))


ROWS, LABELS = np.eye(4), [0, 1, 0, 1]
SPARSE = scipy.sparse.csr_matrix(ROWS)


@pytest.mark.parametrize(
    "data, flags, cause",
    [
        ((ROWS, LABELS), {"pipe": "cat"}, "pipe applies to files"),
        ((ROWS, LABELS), {"format": "criteo"}, "files of the format criteo"),
        ((ROWS, LABELS), {"label": LABELS}, "given twice"),
        ((ROWS, LABELS[:3]), {}, r"has 4 rows, .* the shape \(3,\)"),
        ((ROWS[0], LABELS), {}, r"reshape\(-1, 1\)"),
        ((ROWS * 1j, LABELS), {}, "complex numbers"),
        (SPARSE, {}, "the sparse matrix has no labels"),
        ((SPARSE, list("abab")), {}, "labels of sparse features must be numbers"),
        ((SPARSE, LABELS), {"weight": LABELS}, "cannot have weights"),
        ((SPARSE, LABELS), {"test": pd.DataFrame(ROWS)}, "test data frame has named columns"),
        (pd.DataFrame(), {}, "has no columns"),
        ([pd.DataFrame(ROWS)], {}, "cannot have the type list of DataFrame"),
        ({"x": [1], "label": [1]}, {}, "cannot have the type dict"),
    ],
)
def test_data_that_cannot_be_used_is_refused_with_the_reason(here, data, flags, cause):
    with pytest.raises(troupe.UsageError, match=cause):
        digest(data, **flags)


def test_a_cluster_is_not_sent_data_that_only_this_process_has(here):
    with pytest.raises(troupe.UsageError, match="nodes cannot read the array.*\n  save it"):
        digest(ROWS, LABELS, master=here.node("--role", "master"))


def test_an_array_or_a_series_of_paths_still_names_files(customers):
    expected = digest("customers.csv", label="churned")
    for paths in np.array(["customers.csv"]), pd.Series(["customers.csv"]), Path().glob("*.csv"):
        assert digest(paths, label="churned") == expected


class StopButton(io.StringIO):
    """Stands in for stderr, and interrupts the job once it has finished a pass."""

    def write(self, text):
        if "pass 1 of" in text:
            raise KeyboardInterrupt


def test_an_interrupted_job_resumes_from_the_same_frame_only(customers):
    flags = SETTINGS | {"label": "churned", "passes": 1000, "state": "state"}
    with contextlib.redirect_stderr(StopButton()), pytest.raises(KeyboardInterrupt):
        digest(customers, **flags)
    with pytest.raises(troupe.Error, match="had another data frame, and not the data frame"):
        digest(customers[1:], **flags)
    summary = troupe.train("lr", customers.copy(), **flags).summary
    assert (summary["restarts"], summary["records_trained"]) == (1, 600 * 1000)
