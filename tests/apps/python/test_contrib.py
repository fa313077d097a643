"""Tests DGL's classes with PyTorch's tensors, and the tensors that clients make."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import troupe as dgl
from troupe.contrib import KVClient, KVServer

# Machine 0 has the ids 0, 2 and 4, and machine 1 has the ids 1 and 3.
BOOK, TO_LOCAL = [0, 1, 0, 1, 0], [0, 0, 1, 1, 2]
ROWS = torch.arange(10.0).reshape(5, 2)


@contextlib.contextmanager
def cluster(here, server_class, client_class=KVClient, form=torch.tensor, book_on_servers=True):
    """Runs two servers of the tensors w and w_state, and yields two clients and a thread pool."""
    namebook = {machine: [machine, here.host, 30050 + machine, 1] for machine in range(2)}
    with ThreadPoolExecutor(4) as pool:
        servers = []
        for machine in range(2):
            server = server_class(machine, namebook, 2)
            own = ROWS[machine::2]
            for name, rows in ("w", own), ("w_state", torch.zeros(len(own))):
                server.set_global2local(name, form(TO_LOCAL))
                server.init_data(name, form(rows.tolist()))
                if book_on_servers:
                    server.set_partition_book(name, form(BOOK))
            servers.append(pool.submit(server.start))
        clients = [client_class(namebook, timeout=60) for _ in range(2)]
        list(pool.map(client_class.connect, clients))
        try:
            yield sorted(clients, key=client_class.get_id), pool
        finally:
            for client in clients:
                client.shut_down()
            for server in servers:
                server.result(timeout=60)


def adagrad(name, ID, data, target, rate):
    state = target[name.removesuffix("-data-") + "_state-data-"]
    state.index_add_(0, ID, data.square().mean(1))
    target[name].index_add_(0, ID, -rate * data / state[ID].sqrt().unsqueeze(1))


class Overriding(KVServer):
    def _push_handler(self, name, ID, data, target):
        adagrad(name, ID, data, target, 0.5)


class Assigning(KVServer):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._udf_push_handler, self._udf_push_param = adagrad, 0.5


@pytest.mark.parametrize("server_class", [Overriding, Assigning])
def test_handlers_written_for_pytorch_get_tensors_and_pull_returns_them(here, server_class):
    ids = torch.tensor([4, 1, 4])
    gradients = torch.tensor([[1.0, 7], [2, 2], [3, 1]], requires_grad=True)
    expected = {"w-data-": ROWS.clone(), "w_state-data-": torch.zeros(5)}
    adagrad("w-data-", ids, gradients.detach(), expected, 0.5)
    with cluster(here, server_class) as ((client, _), _):
        client.push("w", ids, gradients)
        for name in "w", "w_state":
            torch.testing.assert_close(
                client.pull(name, torch.arange(5)), expected[name + "-data-"]
            )
        assert type(client.pull("w", [0])) is np.ndarray


@pytest.mark.parametrize(
    "module, form, kind",
    [
        (dgl.contrib, torch.tensor, torch.Tensor),
        (dgl.contrib, np.array, np.ndarray),
        (dgl, torch.tensor, np.ndarray),
    ],
)
def test_only_contribs_classes_give_tensors_and_only_for_tensors(here, module, form, kind):
    seen = set()

    class Watching(module.KVServer):
        def _push_handler(self, name, ID, data, target):
            seen.update(map(type, [ID, data, *target.values()]))
            super()._push_handler(name, ID, data, target)

    with cluster(here, Watching, module.KVClient, form) as ((client, _), _):
        client.push("w", form([3, 3]), form([[1.0, 1], [5, 6]]))
        rows = client.pull("w", form([3, 0]))
    assert rows.tolist() == [[5, 6], [0, 1]]
    assert seen == {type(rows)} == {kind}


@pytest.mark.parametrize("book_on_servers", [True, False])
@pytest.mark.parametrize("module", [dgl, dgl.contrib])
def test_clients_make_a_tensor_of_zeros_beside_another(here, module, book_on_servers):
    parts = module.KVServer, module.KVClient, torch.tensor, book_on_servers
    with cluster(here, *parts) as ((first, second), pool):

        def make(*arguments):
            calls = [pool.submit(client.init_data, *arguments) for client in (first, second)]
            return [call.exception(timeout=60) for call in calls]

        if not book_on_servers:
            errors = make("v", (5, 2, 3), torch.float32, "w")
            assert all("a partition book first" in str(error) for error in errors)
            second.set_partition_book("w", BOOK)
        assert all("4" in str(error) for error in make("v", (4, 2, 3), torch.float32, "w"))
        assert make("v", (5, 2, 3), torch.float32, "w") == [None, None]
        assert make("u", [5], np.float32, "v") == [None, None]
        first.push("v", [4, 3], np.arange(12).reshape(2, 2, 3))
        first.push("u", [1], [9])
        list(pool.map(module.KVClient.barrier, [first, second]))
        expected = np.zeros((5, 2, 3))
        expected[[4, 3]] = np.arange(12).reshape(2, 2, 3)
        assert np.array_equal(second.pull("v", range(5)), expected)
        assert second.pull("u", range(5)).tolist() == [0, 9, 0, 0, 0]
        assert second.get_data_name_list() == ["w", "w_state", "v", "u"]
        assert second.pull("w", range(5)).tolist() == ROWS.tolist()
        for *arguments, cause in (
            ("v", (5,), "float32", "w", "no tensor has yet"),
            ("t", (5,), torch.int64, "w", "only float32"),
            ("t", (5,), "float32", "absent", "no tensor 'absent'"),
        ):
            with pytest.raises(ValueError, match=cause):
                first.init_data(*arguments)
