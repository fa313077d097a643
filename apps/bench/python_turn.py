"""Trains ctr-dnn through the Python package, and prints the speed as JSON.

Usage: python_turn.py AsyncExecutor.run|troupe.train FEED_FILE DATA_FILE
"""

import json
import sys
import time

import troupe
from troupe import layers


def run(feed_file: str, path: str) -> float:
    """Returns the records per second of a whole `run` call, including lowering and the digest."""
    feed = troupe.DataFeedDesc(feed_file)
    table = troupe.ParamAttr("embedding", troupe.initializer.Uniform(-0.01, 0.01))
    features = []
    for slot in feed.proto_desc.multi_slot_desc.slots[:-1]:
        if slot.type == "float":
            features.append(layers.data(slot.name, [1]))
        else:
            ids = layers.data(slot.name, [1], dtype="int64", lod_level=1)
            rows = layers.embedding(ids, [1, 10], param_attr=table)
            features.append(layers.sequence_pool(rows, "sum"))
    hidden = layers.concat(features, axis=1)
    for _ in range(3):
        hidden = layers.fc(hidden, 400, act="relu")
    cost = layers.log_loss(layers.fc(hidden, 1, act="sigmoid"), layers.data("label", [1]))
    troupe.optimizer.Adam(0.0005, lazy_mode=True).minimize(layers.mean(cost))
    with open(path, "rb") as file:
        records = sum(1 for _ in file)
    start = time.perf_counter()
    troupe.AsyncExecutor().run(None, feed, path, 1, [])
    return records / (time.perf_counter() - start)


def train(feed_file: str, path: str) -> float:
    model = troupe.train("ctr-dnn", path, feed=feed_file, optimizer="adam", threads=1)
    return float(model.summary["records_per_second"])


speed = {"AsyncExecutor.run": run, "troupe.train": train}[sys.argv[1]](*sys.argv[2:])
print(json.dumps({"records_per_second": speed}))
