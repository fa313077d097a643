"""Skip-gram with noise-contrastive estimation, on pairs of word ids."""

import math

import numpy as np
import troupe as fluid

dict_size, embedding_size = 80, 16

word = fluid.layers.data(name="target", shape=[1], dtype="int64")
context = fluid.layers.data(name="context", shape=[1], dtype="int64")
spread = fluid.initializer.Normal(scale=1 / math.sqrt(dict_size))
emb = fluid.layers.embedding(
    input=word,
    is_sparse=True,
    size=[dict_size, embedding_size],
    param_attr=fluid.ParamAttr(name="embeding", initializer=spread),
)
block = fluid.default_main_program().global_block()
block.create_parameter(shape=[dict_size, embedding_size], dtype="float32", name="nce_w")
block.create_parameter(shape=[dict_size, 1], dtype="float32", name="nce_b")
cost = fluid.layers.nce(
    input=emb,
    label=context,
    num_total_classes=dict_size,
    sampler="uniform",
    custom_dist=None,
    sample_weight=None,
    param_attr=fluid.ParamAttr(name="nce_w"),
    bias_attr=fluid.ParamAttr(name="nce_b"),
    num_neg_samples=5,
    is_sparse=True,
)
loss = fluid.layers.reduce_mean(cost)
fluid.optimizer.SGD(learning_rate=2.0).minimize(loss)

dataset = fluid.DataFeedDesc("data_feed.proto")
dataset.set_batch_size(100)
dataset.set_use_slots([word.name, context.name])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
async_executor = fluid.AsyncExecutor(fluid.CPUPlace())
for _ in range(4):
    async_executor.run(fluid.default_main_program(), dataset, ["pairs"], 40, [], debug=True)
fluid.io.save_persistables(executor=exe, dirname="model")
np.save("vectors.npy", np.array(fluid.global_scope().find_var("embeding").get_tensor()))
