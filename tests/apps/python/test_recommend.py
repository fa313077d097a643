"""Recommendations and towers' vectors, from the command line and from Python."""

import csv
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import troupe

ITEMS = 60
EVENTS = {"user": "user", "item": "item", "threads": 1}


def walks(users, steps=6, name="i{}".format):
    """Each user goes through neighbouring items. The lower items are more often the first."""
    starts = (np.random.default_rng(1).random(users) ** 2 * ITEMS).astype(int)
    rows = [
        (f"u{user}", name((start + step) % ITEMS))
        for user, start in enumerate(starts)
        for step in range(steps)
    ]
    return pd.DataFrame(rows, columns=["user", "item"])


def history(user, *items):
    return pd.DataFrame({"user": user, "item": items})


@pytest.fixture(scope="module", params=["retrieval", "sasrec"])
def any_model(request):
    return troupe.train(request.param, walks(1500), passes=8, **EVENTS)


@pytest.fixture(scope="module")
def model():
    return troupe.train("retrieval", walks(1500), passes=4, **EVENTS)


def printed(here, model, *flags):
    lines = here.run("troupe", "recommend", model.folder, "--data", "asked.csv", *flags)
    rows = [line.split("\t") for line in lines.splitlines()]
    return [(user, item, float(np.float32(score))) for user, item, score in rows]


def exported(here, model, *flags):
    here.run(
        "troupe", "export", model.folder, "--to", "npy", "--output", "v.npy", "--tower", *flags
    )
    return Path("v.keys.txt").read_text().splitlines(), np.load("v.npy")


def refusal(*words):
    done = subprocess.run(["troupe", *words], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_recommend_gives_the_ranking_of_the_exported_vectors(here, any_model):
    asked = walks(200, steps=4)
    asked.to_csv("asked.csv", index=False)
    items, item_vectors = exported(here, any_model, "items")
    users, user_vectors = exported(here, any_model, "users", "--data", "asked.csv")
    assert sorted(users) == sorted(set(asked.user))
    expected = []
    for user, scores in zip(users, user_vectors @ item_vectors.T, strict=True):
        had = set(asked.item[asked.user == user])
        ranked = [(user, items[i], scores[i]) for i in np.argsort(-scores) if items[i] not in had]
        expected += ranked[:5]
    found = printed(here, any_model, "--top-k", 5, "--threads", 2)
    assert [row[:2] for row in found] == [row[:2] for row in expected]
    assert [row[2] for row in found] == pytest.approx([row[2] for row in expected], abs=1e-4)
    assert any_model.recommend(asked, top_k=5) == found
    for (names, vectors), (same_names, same_vectors) in [
        (any_model.item_vectors(), (items, item_vectors)),
        (any_model.user_vectors(asked), (users, user_vectors)),
    ]:
        assert names == same_names
        assert np.array_equal(vectors, same_vectors)


def test_a_new_user_gets_what_follows_their_history(any_model):
    asked = pd.concat([history("ada", "i10", "i11", "i12"), history("bo", "i3", "unknown", "i4")])
    best = pd.DataFrame(any_model.recommend(asked, top_k=1))
    assert list(best.columns) == ["user", "item", "score"]
    assert dict(zip(best.user, best.item, strict=True)) == {"ada": "i13", "bo": "i5"}


def test_recommend_agrees_with_the_recall_of_a_test(any_model):
    events = walks(300, steps=4)
    # Half of the held-out items are out of turn, so that the recall is far from both 0 and 1.
    last = events.groupby("user").tail(1).copy()
    past = events.drop(last.index)
    far = [f"i{(int(item[1:]) + 5 + n % 40) % ITEMS}" for n, item in enumerate(last.item)]
    last["item"] = np.where(np.arange(len(last)) % 2, last.item, far)
    pairs = {row[:2] for row in any_model.recommend(past)}
    recall = np.mean([pair in pairs for pair in zip(last.user, last.item, strict=True)])
    assert 0.4 < recall < 0.9
    assert any_model.evaluate(last, past=past)["recall_at_10"] == pytest.approx(recall)


def test_a_long_history_is_left_out_whole(model):
    asked = history("ada", *(f"i{item}" for item in range(ITEMS - 3)))
    assert {row.item for row in model.recommend(asked)} == {"i57", "i58", "i59"}


def test_a_user_with_no_known_item_gets_the_popular_ones(here, model):
    history("ada", "unknown").to_csv("asked.csv", index=False)
    shares = walks(1500).item.value_counts(normalize=True)
    result = here.cli("recommend", model.folder, "--data", "asked.csv", "--top-k", 3)
    assert (result["users"], result["cold_users"], result["exact"]) == (1, 1, True)
    assert [row["item"] for row in result["recommendations"]] == list(shares.index[:3])
    assert [row["score"] for row in result["recommendations"]] == pytest.approx(list(shares[:3]))


def test_odd_names_come_back_as_they_were(here):
    odd = ["007", "7", "a b", "a_b", 'say "hi", then', "tab\there", "=1+1", "café", "two\nlines"]
    names = odd + [f"i{item}" for item in range(len(odd), ITEMS)]
    model = troupe.train("retrieval", walks(300, name=names.__getitem__), passes=1, **EVENTS)
    asked = history("Zoë\tZ", "i20")
    asked.to_csv("asked.csv", index=False, quoting=csv.QUOTE_ALL)
    expected = {("Zoë\tZ", name) for name in names if name != "i20"}
    assert {row[:2] for row in model.recommend(asked, top_k=100)} == expected
    result = here.cli("recommend", model.folder, "--data", "asked.csv", "--top-k", 100)
    assert {(row["user"], row["item"]) for row in result["recommendations"]} == expected
    cells = {row[:2] for row in printed(here, model, "--top-k", 100)}
    assert {("Zoë\\tZ", name) for name in ("007", "a b", "tab\\there", "'=1+1")} <= cells

    items, vectors = model.item_vectors()
    words = "troupe", "export", model.folder, "--tower", "items", "--to"
    head, *lines = here.run(*words, "word2vec").splitlines()
    assert head == f"{ITEMS} {vectors.shape[1]}"
    by_key = {key: np.float32(values) for key, *values in map(str.split, lines)}
    assert len(by_key) == ITEMS
    assert np.array_equal(by_key["a_b"], vectors[items.index("a_b")])
    rows = [line.split("\t") for line in here.run(*words, "tsv").splitlines()]
    assert np.array_equal(np.float32([row[1:] for row in rows]), vectors)
    assert rows[items.index("a b")][0] == "a b"


def test_copies_of_a_model_recommend_the_same(here, any_model):
    asked = walks(20)
    any_model.export("serving", "small")
    assert troupe.load("small").recommend(asked) == any_model.recommend(asked)
    assert pickle.loads(pickle.dumps(any_model)).recommend(asked) == any_model.recommend(asked)


def test_mistakes_are_refused_with_a_remedy(here, model):
    walks(5).to_csv("asked.csv", index=False)
    clicks = troupe.train("lr", walks(50).assign(label=[0, 1] * 150), threads=1)
    data = "--data", "asked.csv"
    assert "does not rank items" in refusal("recommend", clicks.folder, *data)
    for call in clicks.item_vectors, lambda: clicks.recommend("asked.csv"):
        with pytest.raises(troupe.UsageError, match='such as model="retrieval"'):
            call()
    assert "--top-k" in refusal("recommend", model.folder, *data, "--top-k", "0")
    assert "their own input" in refusal("recommend", model.folder, *data, "--output", "asked.csv")
    export = "export", model.folder, "--to"
    assert "with --data" in refusal(*export, "tsv", "--tower", "users")
    assert "choose items or users" in refusal(*export, "tsv", "--tower", "both")
    assert "cannot hold a tower" in refusal(*export, "onnx", "--tower", "items")
    assert "only to --tower users" in refusal(*export, "tsv", *data)


def test_a_column_of_times_orders_a_frame():
    events = walks(300)
    events["when"] = pd.to_datetime("2024-01-01") + pd.to_timedelta(np.arange(len(events)), "min")
    shuffled = events.sample(frac=1, random_state=1)
    ordered, mixed = (
        troupe.train("retrieval", rows, time="when", passes=2, **EVENTS)
        for rows in (events, shuffled)
    )
    assert ordered.summary["model_digest"] == mixed.summary["model_digest"]
    assert mixed.recommend(shuffled) == ordered.recommend(events)


def test_a_history_may_be_a_list_or_words():
    draw = np.random.default_rng(1)
    seen = [[f"i{item}" for item in draw.integers(20, size=3)] for _ in range(500)]
    rows = pd.DataFrame({"label": draw.integers(2, size=500), "item": "i1", "seen": seen})
    flags = {"item": "item", "history": "seen", "threads": 1, "passes": 1}
    lists, words = (
        troupe.train("din", frame, **flags).summary["model_digest"]
        for frame in (rows, rows.assign(seen=[" ".join(items) for items in seen]))
    )
    assert lists == words


def test_predict_has_a_column_for_each_label():
    draw = np.random.default_rng(1)
    rows = pd.DataFrame({name: draw.choice(["x", "y"], 4000) for name in ("a", "b", "shop")})
    rows["click"] = (rows.a == "x").astype(int)
    rows["buy"] = (rows.b == "x").astype(float).where(draw.random(4000) < 0.5)
    model = troupe.train("mmoe", rows, labels=["click", "buy"], passes=5, threads=1)
    scores = model.predict(rows)
    assert (model.labels, scores.shape) == (["click", "buy"], (4000, 2))
    assert np.array_equal(scores > 0.5, rows[["a", "b"]] == "x")
    assert "for 'click' and 'buy'" in repr(model)


def test_crosses_and_groups_are_keywords():
    draw = np.random.default_rng(1)
    rows = pd.DataFrame({name: draw.choice(["x", "y"], 4000) for name in ("a", "b", "shop")})
    rows["label"] = (rows.a == rows.b).astype(int)
    crossed = troupe.train("lr", rows, test=rows, cross=["a:b", "a:shop"], group="shop", threads=1)
    assert (crossed.summary["test"]["group_auc"], crossed.summary["test"]["groups"]) == (1, 2)
    assert troupe.train("lr", rows, test=rows, threads=1).summary["test"]["auc"] < 0.8
