"""Sentiment from a bag of words, saved after each pass, and then scored from the last model."""

import os
import sys

import numpy as np
import troupe as fluid


def bow_net(data, label, dict_dim, emb_dim=128, hid_dim=128, hid_dim2=96, class_dim=2):
    emb = fluid.layers.embedding(input=data, size=[dict_dim, emb_dim], is_sparse=True)
    bag = fluid.layers.tanh(fluid.layers.sequence_pool(input=emb, pool_type="sum"))
    first = fluid.layers.fc(input=bag, size=hid_dim, act="tanh")
    second = fluid.layers.fc(input=first, size=hid_dim2, act="tanh")
    prediction = fluid.layers.fc(input=[second], size=class_dim, act="softmax")
    avg_cost = fluid.layers.mean(x=fluid.layers.cross_entropy(input=prediction, label=label))
    return avg_cost, fluid.layers.accuracy(input=prediction, label=label), prediction


dataset = fluid.DataFeedDesc("data_feed.proto")
dataset.set_batch_size(128)
dataset.set_use_slots(["words", "label"])
data = fluid.layers.data(name="words", shape=[1], dtype="int64", lod_level=1)
label = fluid.layers.data(name="label", shape=[1], dtype="int64")
avg_cost, acc, prediction = bow_net(data, label, 89528)
opt_ops, weight_and_grad = fluid.optimizer.Adagrad(learning_rate=0.002).minimize(avg_cost)

place = fluid.CPUPlace()
executor = fluid.Executor(place)
executor.run(fluid.default_startup_program())
async_executor = fluid.AsyncExecutor(place)
filelist = [f"train_data/{name}" for name in os.listdir("train_data")]
for i in range(int(sys.argv[1])):
    async_executor.run(fluid.default_main_program(), dataset, filelist, 2, [acc], debug=False)
    saved = f"imdb/epoch{i}.model"
    fluid.io.save_inference_model(saved, [data.name, label.name], [acc], executor)

with fluid.scope_guard(fluid.core.Scope()), open("test_data") as lines:
    program, feed_names, fetch_targets = fluid.io.load_inference_model(saved, executor)
    rows = [[int(word) for word in line.split()] for line in lines]
    words = fluid.LoDTensor()
    words.set(np.concatenate([row[1:-2] for row in rows]).reshape(-1, 1), place)
    words.set_lod([[0, *np.cumsum([row[0] for row in rows])]])
    labels = np.array([[row[-1]] for row in rows])
    feed = {"words": words, "label": labels}
    (accuracy,) = executor.run(program, feed=feed, fetch_list=fetch_targets, return_numpy=True)
    print(accuracy[0])
