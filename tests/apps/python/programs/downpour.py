"""Downpour on `click` and 100 slots. Run it with mpirun -n 4."""

import os

import troupe as fluid
from google.protobuf import text_format


def tower(numbers):
    bags = []
    for number in numbers:
        slot = fluid.layers.data(name=str(number), shape=[1], dtype="int64", lod_level=1)
        table = fluid.ParamAttr(name="embedding")
        rows = fluid.layers.embedding(
            input=slot, size=[10, 9], is_sparse=True, is_distributed=True, param_attr=table
        )
        bags.append(fluid.layers.sequence_pool(input=rows, pool_type="sum"))
    x = fluid.layers.concat(bags, axis=1)
    for size in 128, 64, 32, 16, 8:
        act = "relu" if size > 8 else None
        x = fluid.layers.fc(
            input=x, size=size, act=act, param_attr=fluid.ParamAttr(learning_rate=1)
        )
    return x


label = fluid.layers.data(
    name="click", shape=[-1, 1], dtype="int64", lod_level=0, append_batch_size=False
)
product = fluid.layers.elementwise_mul(tower(range(50, 100)), tower(range(50)))
prediction = fluid.layers.sigmoid(fluid.layers.reduce_sum(product, dim=1, keep_dim=True))
cost = fluid.layers.log_loss(input=prediction, label=fluid.layers.cast(x=label, dtype="float32"))
server_desc, skipped_ops = fluid.DownpourSGD(learning_rate=0.1, window=1).minimize(
    fluid.layers.mean(x=cost)
)
server_desc_str = text_format.MessageToString(server_desc)

async_exe = fluid.AsyncExecutor()
instance = async_exe.config_distributed_nodes()
if instance.is_server():
    async_exe.init_server(server_desc_str)
elif instance.is_worker():
    async_exe.init_worker(server_desc_str, fluid.default_startup_program())
    folder = f"data-{instance.get_worker_index()}/"
    async_exe.download_data(os.path.abspath("remote"), folder, "hdfs://name", "user,word", 10)
    data_set = fluid.DataFeedDesc("data_feed.proto")
    data_set.set_use_slots(["click"] + [str(i) for i in range(100)])
    for _ in range(2):
        file_list = filter(lambda x: "part" in x, [folder + name for name in os.listdir(folder)])
        async_exe.run(fluid.default_main_program(), data_set, file_list, 10, [label], "mpi")
    if instance.is_first_worker():
        async_exe.save_model("model")
    print("process:", instance._rankid, "train done")
async_exe.stop()
