import copy
import math
import re
import sys

import pytest
import torch
import troupe.torch
from conftest import PROGRAMS
from torch.utils.checkpoint import checkpoint

needs_cpu_scaler = pytest.mark.skipif(
    not hasattr(torch.amp, "GradScaler"),
    reason="GradScaler needs a GPU before PyTorch 2.3; ./run recipes installs a later one",
)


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


class Net(torch.nn.Module):
    """A model that looks its table up twice in each pass."""

    def __init__(self, items):
        super().__init__()
        torch.manual_seed(1)
        self.items, self.head = items, torch.nn.Linear(4, 1)

    def forward(self, ids):
        return self.head(self.items(ids).sum(1) * self.items(ids[:, 0])).square().mean()


@pytest.fixture
def master(here):
    return here.node("--role", "master,shard")


@pytest.fixture
def nets(master):
    """Two models with the same weights, of which the first has its table on a shard."""
    torch.manual_seed(2)
    theirs = torch.nn.Embedding(20, 4)
    ours = troupe.torch.Embedding("items", 4, master, learning_rate=0.1, epsilon=0.001)
    ours.assign(range(20), theirs.weight.detach())
    return Net(ours), Net(theirs)


def adagrad(net):
    return torch.optim.Adagrad(net.parameters(), lr=0.1, eps=0.001)


def batches(count):
    return torch.randint(20, (count, 8, 3), generator=torch.Generator().manual_seed(3))


def assert_same_weights(ours, theirs):
    rows = torch.from_numpy(ours.items.rows(range(20)))
    torch.testing.assert_close(rows, theirs.items.weight.detach(), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(ours.head.weight, theirs.head.weight, atol=1e-5, rtol=1e-4)


def train(net, scaler):
    optimizer = adagrad(net)
    for ids in batches(5):
        optimizer.zero_grad()
        scaler.scale(net(ids)).backward()
        scaler.step(optimizer)
        scaler.update()


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_two_look_ups_make_one_step_and_a_disabled_scaler_changes_nothing(nets):
    for net in nets:
        train(net, torch.cuda.amp.GradScaler(enabled=False))
    assert_same_weights(*nets)


@needs_cpu_scaler
@pytest.mark.parametrize("style", ["plain", "unscale", "accumulate", "twice", "own step", "fused"])
def test_under_a_scaler_it_takes_and_skips_the_steps_that_pytorchs_own_does(nets, style):
    scales = []
    for net in nets:
        scaler = torch.amp.GradScaler("cpu", growth_interval=3)
        optimizer = adagrad(net)
        if style == "fused":
            optimizer = torch.optim.Adagrad(net.parameters(), lr=0.1, eps=0.001, fused=True)
        for step, ids in enumerate(batches(12)):
            # Step 2 overflows only in the table's gradient, and step 5 only in the dense ones.
            hooks = [net.head.bias.register_hook(lambda g: g * math.inf)] if step == 5 else []
            if step == 2:
                hooks.append(net.items.register_forward_hook(spoil_gradient))
            optimizer.zero_grad()
            for part in ids.chunk(2 if style == "accumulate" else 1):
                loss = net(part)
                if style == "twice":
                    scaler.scale(loss).backward(retain_graph=True)
                scaler.scale(loss).backward()
            if style in ("unscale", "own step"):
                scaler.unscale_(optimizer)
            if style != "own step":
                scaler.step(optimizer)
            elif step not in (2, 5):
                optimizer.step()
            scaler.update()
            scales.append(scaler.get_scale())
            for hook in hooks:
                hook.remove()
    assert scales[:12] == scales[12:]
    assert scales[1:6] == [65536, 32768, 32768, 32768, 16384]
    assert_same_weights(*nets)


def spoil_gradient(module, inputs, rows):
    rows.register_hook(lambda gradient: gradient * math.nan)


@needs_cpu_scaler
@pytest.mark.parametrize("numbered", [True, False])
def test_a_scaler_holds_only_the_backward_passes_that_it_scaled(master, numbered, monkeypatch):
    if not numbered:  # PyTorch 1 does not number its backward passes.
        monkeypatch.setattr(troupe._grad_scaler, "_running_backward", int)
    items = troupe.torch.Embedding("items", 1, master, "sgd", init_range=0, lr=0.5)
    optimizer = torch.optim.SGD(items.parameters(), lr=1)
    scaler = torch.amp.GradScaler("cpu")
    weight = torch.ones(1, requires_grad=True)
    loss = checkpoint(lambda w: w * items(torch.tensor([1])).sum(), weight, use_reentrant=True)
    scaler.scale([loss])[0].backward()
    items(torch.tensor([2])).sum().backward()
    assert items.rows([1, 2]).tolist() == [[0], [-0.5]]
    scaler.step(optimizer)
    scaler.update()
    assert items.rows([1, 2]).tolist() == [[-0.5], [-0.5]]


@pytest.mark.parametrize(
    "style", ["plain", "find_unused", "no_sync", pytest.param("scaler", marks=needs_cpu_scaler)]
)
def test_under_distributed_data_parallel_it_trains_as_pytorchs_own(
    here, master, style, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    program = PROGRAMS / "data_parallel.py"
    ranks = [here.start(sys.executable, program, rank, master, style) for rank in range(2)]
    printed = [rank.communicate(timeout=200) for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0], printed
    for out, _ in printed:
        moved, error = map(float, out.splitlines()[-1].split())
        assert moved > 0.1
        assert error < 1e-5


def test_a_deep_copy_shares_the_table_and_is_frozen_by_itself(nets):
    ours, theirs = nets
    twin, frozen = copy.deepcopy(ours), copy.deepcopy(ours).requires_grad_(False)
    for net in twin, theirs:
        net(batches(1)[0]).backward()
        adagrad(net).step()
    assert_same_weights(twin, theirs)
    assert not frozen.items(torch.arange(20)).requires_grad
    assert torch.equal(frozen.items(torch.arange(20)), ours.items(torch.arange(20)))
    assert torch.allclose(ours.items(torch.arange(20)), theirs.items.weight, atol=1e-5)


def test_a_saved_model_trains_on_in_another_process(here, nets):
    ours, theirs = nets
    optimizer = torch.optim.Adagrad(theirs.items.parameters(), lr=0.1, eps=0.001)
    ours.items(torch.tensor([3, 3, 5])).square().sum().backward()
    torch.save(ours.items, "items.pt")
    program = """import torch
items = torch.load("items.pt", weights_only=False)
items(torch.tensor([3, 3, 5])).square().sum().backward()"""
    here.run(sys.executable, "-c", program)
    for _ in range(2):
        optimizer.zero_grad()
        theirs.items(torch.tensor([3, 3, 5])).square().sum().backward()
        optimizer.step()
    assert_same_weights(ours, theirs)


def test_a_state_dict_of_an_earlier_version_loads(nets):
    state = {"items.learns": torch.empty(0, 4), "head.weight": torch.ones(1, 4)}
    nets[0].load_state_dict(state | {"head.bias": torch.ones(1)})
    assert nets[0].state_dict()["head.weight"].tolist() == [[1, 1, 1, 1]]


def test_a_loaded_model_follows_its_rows_and_never_makes_new_ones(here):
    address = f"{here.host}:7000"
    first = here.start(
        "troupe", "node", "--role", "master,shard", "--listen", address, "--state", "state"
    )
    items = troupe.torch.Embedding("items", 2, address)
    items.assign([7], [[1, 2]])
    torch.save(items, "items.pt")
    first.kill()
    first.wait()
    here.node("--role", "master,shard", "--listen", address)
    loaded = torch.load("items.pt", weights_only=False)
    with pytest.raises(troupe.Error, match="the rows of the embedding 'items' are not at"):
        loaded(torch.tensor([7]))
    loaded.connect(here.node("--role", "master,shard", "--state", "state"))
    assert loaded(torch.tensor([7])).tolist() == [[1, 2]]


@needs_cpu_scaler
def test_the_manuals_program_trains_the_table(here, master):
    manual = (PROGRAMS.parents[3] / "docs/pytorch.md").read_text()
    first, mixed, _ = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(first.replace("127.0.0.1:7000", master), names)
    before = names["items"].rows([7])
    exec(mixed, names)
    assert 0 < abs(names["items"].rows([7]) - before).max() <= 0.05


def test_a_forked_process_connects_by_itself(here, master):
    program = f"""import os, troupe.torch
items = troupe.torch.Embedding("items", 1, {master!r})
items.assign([7], [[3]])
if os.fork() == 0:
    items.assign([8], items.rows([7]) + 1)
    os._exit(0)
os.wait()
print(items.rows([8]).tolist())"""
    assert here.run(sys.executable, "-c", program) == "[[4.0]]\n"
