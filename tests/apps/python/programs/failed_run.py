"""Under MPI, a run fails between two good ones, and the last worker saves after it."""

import troupe
import troupe.fluid as fluid

words = fluid.layers.data("words", [1], dtype="int64", lod_level=1)
label = fluid.layers.data("label", [1], dtype="int64")
bag = fluid.layers.sequence_pool(fluid.layers.embedding(words, [10, 8]), "sum")
prediction = fluid.layers.fc(bag, 2, act="softmax")
fluid.optimizer.SGD(0.1).minimize(fluid.layers.mean(fluid.layers.cross_entropy(prediction, label)))
feed = fluid.DataFeedDesc("data_feed.proto")
feed.set_use_slots(["words", "label"])

executor = fluid.AsyncExecutor()
instance = executor.config_distributed_nodes()
if instance.is_server():
    executor.init_server(None)
else:
    executor.init_worker(None, fluid.default_startup_program())
    executor.run(None, feed, ["good"], 1, [])
    try:
        executor.run(None, feed, ["bad"], 1, [])
    except troupe.Error:
        if not instance.is_first_worker():
            executor.save_model("model")
    executor.run(None, feed, ["good"], 1, [])
    if instance.is_first_worker():
        executor.save_model("later")
executor.stop()
