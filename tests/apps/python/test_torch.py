import sys

import pytest
import torch
import troupe.torch


def test_an_embedding_on_shards_trains_as_pytorchs_own(here):
    master = here.node("--role", "master,shard", "--shards", 2)
    here.node("--role", "shard", "--rank", 1, "--master", master)
    torch.manual_seed(1)
    ours = troupe.torch.Embedding("items", 4, master, learning_rate=0.1, epsilon=0.001)
    theirs = torch.nn.Embedding(20, 4)
    ours.assign([i - 2**40 for i in range(20)], theirs.weight.detach())
    optimizer = torch.optim.Adagrad(theirs.parameters(), lr=0.1, eps=0.001)
    for _ in range(20):
        ids, target = torch.randint(20, (8, 3)), torch.randn(8, 4)
        optimizer.zero_grad()
        for rows in ours(ids - 2**40), theirs(ids):
            ((rows.sum(1) - target) ** 2).mean().backward()
        optimizer.step()
    other = troupe.torch.Embedding("items", 4, master, learning_rate=0.1, epsilon=0.001).eval()
    (ours.requires_grad_(False)(ids - 2**40) * theirs(ids)).sum().backward()
    ours.rows([0])
    assert torch.allclose(other(torch.arange(20) - 2**40), theirs.weight, atol=1e-5)


@pytest.mark.parametrize("order", ["troupe, torch, PROTOBUF", "PROTOBUF, torch, troupe"])
def test_it_shares_a_process_with_pytorch_and_protobuf(here, order):
    here.run("troupe", "generate", "clicks", "--rows", 500, "--output", "clicks")
    modules = order.replace("PROTOBUF", "google.protobuf.descriptor_pb2 as pb")
    program = f"""import {modules}
torch.set_num_threads(2)
model = troupe.train("ctr-dnn", "clicks", format="criteo", threads=1)
model.predict("clicks")
message = pb.FileDescriptorProto.FromString(b"\\n\\x01a")
print(model.summary["model_digest"], message.name, torch.get_num_threads(),
      int((torch.ones(300, 300) @ torch.ones(300, 300))[0, 0]),
      float(torch.tensor(1e-40) * 1) > 0)"""
    flags = "--model", "ctr-dnn", "--format", "criteo", "--train", "clicks", "--threads", 1
    digest = here.cli("train", *flags)["model_digest"]
    assert here.run(sys.executable, "-c", program) == f"{digest} a 2 300 True\n"
