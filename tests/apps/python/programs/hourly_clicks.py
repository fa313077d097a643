"""Two towers with lazy Adam, trained on a day's logs hour by hour."""

import glob
import math
import os
import sys

import troupe as fluid


def normal(inputs):
    return fluid.ParamAttr(initializer=fluid.initializer.Normal(scale=1 / math.sqrt(inputs)))


def tower(name, slot):
    rows = fluid.layers.embedding(slot, size=[2000, 16], param_attr=normal(2000), is_sparse=True)
    x = fluid.layers.concat([fluid.layers.sequence_pool(input=rows, pool_type="sum")], axis=1)
    for i, (size, act) in enumerate([(64, "relu"), (32, "relu"), (8, None)]):
        attr = normal(x.shape[1])
        x = fluid.layers.fc(name=f"{name}_fc{i}", input=x, size=size, act=act, param_attr=attr)
    return x


slots = [fluid.layers.data(name=f"slot{i}", shape=[1], lod_level=1, dtype="int64") for i in (0, 1)]
label = fluid.layers.data(name="label", shape=[1], dtype="int64")
product = fluid.layers.elementwise_mul(tower("u", slots[0]), tower("t", slots[1]))
logit = fluid.layers.reduce_sum(product, dim=1, keep_dim=True)
fluid.layers.fc(input=logit, size=2, act="softmax")  # Such programs have layers that nothing reads.
clicked = fluid.layers.cast(x=label, dtype="float32")
cost = fluid.layers.sigmoid_cross_entropy_with_logits(x=logit, label=clicked)
avg_cost = fluid.layers.reduce_mean(cost)
fluid.optimizer.Adam(learning_rate=0.005, lazy_mode=True).minimize(avg_cost)

dataset = fluid.DataFeedDesc("data_feed.proto")
dataset.set_batch_size(32)
dataset.set_use_slots([each.name for each in [*slots, label]])
dataset.set_pipe_command(f"{sys.executable} {os.path.dirname(__file__)}/click_reader.py")
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
async_executor = fluid.AsyncExecutor(fluid.CPUPlace())
for hour in range(24):
    filelist = glob.glob(f"logs/{hour:02}/part-*")
    async_executor.run(fluid.default_main_program(), dataset, filelist, 10, [avg_cost], debug=True)
fluid.io.save_inference_model("model", [each.name for each in slots], [logit], executor)
