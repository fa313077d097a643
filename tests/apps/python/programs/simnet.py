"""A query should be nearer to one title than to another, by a margin."""

import troupe as fluid

names = "query", "pos_title", "neg_title"
slots = [fluid.layers.data(name=name, shape=[1], dtype="int64", lod_level=1) for name in names]


def encode(words, weights, bias):
    shared = fluid.ParamAttr(name="__emb__", learning_rate=0.6)
    rows = fluid.layers.embedding(input=words, size=[1500, 32], param_attr=shared, is_sparse=True)
    bag = fluid.layers.softsign(fluid.layers.sequence_pool(input=rows, pool_type="sum"))
    attr = fluid.ParamAttr(name=weights, learning_rate=0.2)
    return fluid.layers.fc(input=bag, size=64, param_attr=attr, bias_attr=bias)


def filled(like, value):
    return fluid.layers.fill_constant_batch_size_like(
        input=like, shape=[-1, 1], value=value, dtype="float32"
    )


query = encode(slots[0], "__q_fc__", None)
good, bad = (
    fluid.layers.cos_sim(query, encode(title, "__fc__", fluid.ParamAttr(name="__fc_b__")))
    for title in slots[1:]
)
excess = fluid.layers.elementwise_add(fluid.layers.elementwise_sub(filled(good, 0.1), good), bad)
avg_cost = fluid.layers.mean(fluid.layers.elementwise_max(filled(excess, 0.0), excess))
fluid.optimizer.SGD(learning_rate=0.2).minimize(avg_cost)

place = fluid.CPUPlace()
exe = fluid.Executor(place)
exe.run(fluid.default_startup_program())
dataset = fluid.DataFeedDesc("data_feed.proto")
dataset.set_batch_size(32)
dataset.set_use_slots([slot.name for slot in slots])
for _ in range(5):
    fluid.AsyncExecutor(place).run(fluid.default_main_program(), dataset, "ids", 10, [])
fluid.io.save_inference_model("model", list(names), [good, bad], exe)
