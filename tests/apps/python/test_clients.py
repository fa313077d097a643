import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import troupe
from conftest import PROGRAMS
from troupe import recordio

RECORDS = [b"", b"a\0b", *(i.to_bytes(2, "big") for i in range(2000))]


@pytest.fixture
def master(here):
    Path("data").mkdir()
    for part in 0, 1:
        with recordio.writer(f"data/part-{part}", chunk_bytes=20) as file:
            for record in RECORDS[part::2]:
                file.write(record)
    return here.node("--role", "master", "--shards", 0)


def test_recordio_reads_what_it_wrote_and_names_damage(master):
    assert list(recordio.reader("data/part-0,data/*-1")) == RECORDS[::2] + RECORDS[1::2]
    Path("cut").write_bytes(Path("data/part-0").read_bytes()[:-1])
    with pytest.raises(troupe.Error, match="cut"):
        list(recordio.reader("cut"))


def test_master_clients_share_a_pass(here, master):
    clients = [here.start(sys.executable, PROGRAMS / "master_client.py", master) for _ in "ab"]
    outputs = [client.communicate(timeout=60) for client in clients]
    assert [client.returncode for client in clients] == [0, 0], [err for _, err in outputs]
    printed = [line for out, _ in outputs for line in out.splitlines()]
    # A client that comes too late for the first pass reads the second.
    expected = [record.hex() for record in RECORDS]
    assert sorted(printed) in (sorted(expected), sorted(2 * expected))


def test_a_master_client_goes_pass_by_pass_in_either_of_paddles_styles(master):
    with troupe.master.client(master, 30) as client:
        client.set_dataset("data")
        assert sorted(client) == sorted(client) == sorted(RECORDS)
    with troupe.master.client(master, 5, 64) as later:
        later.set_dataset(["data"])
        later.paddle_start_get_records(2)
        assert sorted(iter(later.next_record, (None, -2))) == [(r, 0) for r in sorted(RECORDS)]
        assert [later.request_save_model(name, 60_000) for name in "aba"] == [1, 0, 1]


def test_a_cloud_reader_unpickles(here):
    with recordio.writer("pickles") as file:
        file.write(pickle.dumps(([1.5], 0)))
    read = troupe.master.cloud_reader(["pickles"], here.node("--role", "master", "--shards", 0))
    assert list(read()) == list(read()) == [([1.5], 0)]


@pytest.mark.parametrize(
    "rule, first, second",
    [
        ("assign", [1, 2, 3, 4], [0, 0, 0, 0]),
        ("add", [804, 1603, 2402, 3201], [804, 1603, 2402, 3201]),
    ],
)
def test_dgls_example_prints_its_two_tables(here, rule, first, second):
    Path("ip_config.txt").write_text(f"{here.host} 30050 2\n" * 4)
    clients = [here.start(sys.executable, PROGRAMS / "kv_client.py") for _ in range(8)]
    servers = [here.start(sys.executable, PROGRAMS / "kv_server.py", i, rule) for i in range(8)]
    printed = [process.communicate(timeout=120) for process in clients + servers]
    assert [process.returncode for process in clients + servers] == [0] * 16, printed
    tables = "".join(
        f"{[[float(v)] * 3 for v in values for _ in 'ab']}\n" for values in (first, second)
    )
    assert sum(out.endswith(tables) for out, _ in printed) == 4
    assert all("Exit KVStore service" in out for out, _ in printed[8:])


class AdagradServer(troupe.KVServer):
    """A server like DGL-KE's, whose push handler also updates a second tensor."""

    def _push_handler(self, name, ID, data, target):
        state = target[name.removesuffix("-data-") + "_state-data-"]
        np.add.at(state, ID, (data * data).mean(1))
        np.add.at(target[name], ID, -data / np.sqrt(state[ID])[:, None])

    def _pull_handler(self, name, ID, target):
        return -target[name][ID] if name == "w-data-" else target[name][ID]


def test_handlers_see_all_tensors_and_mistakes_reach_only_the_caller(here):
    namebook = {0: [0, here.host, 30050, 1]}
    server = AdagradServer(0, namebook, 1)
    for name, rows in ("w", np.zeros((2, 2))), ("w_state", np.zeros(2)):
        server.init_data(name, rows)
        server.set_global2local(name, [0, 0, 1])
        server.set_partition_book(name, [0, 0, 0])
    serving = ThreadPoolExecutor(1).submit(server.start)
    client = troupe.KVClient(namebook)
    client.connect()
    try:
        client.push("w", [2], [[1, 7]])
        assert client.pull("w", [2, 1, 2]) == pytest.approx(
            np.array([[0.2, 1.4], [0, 0], [0.2, 1.4]])
        )
        assert client.pull("w_state", [2]).tolist() == [25]
        for name, id, cause in (
            ("w", 0, "no row of its own"),
            ("w", 3, "outside"),
            ("v", 1, "no tensor"),
        ):
            with pytest.raises(troupe.Error, match=cause):
                client.pull(name, [id])
        with pytest.raises(ValueError, match="as many rows"):
            client.push("w", [1, 2], np.zeros((1, 4)))
        with pytest.raises(troupe.Error, match="num_client=1"):
            troupe.KVClient(namebook).connect()
        client.push("w_state", [2], [1])
        with pytest.raises(troupe.Error, match="an earlier push failed.*KeyError"):
            client.barrier()
    finally:
        client.shut_down()
        serving.result(timeout=60)


def test_dispatchers(here):
    turns = troupe.RoundRobin(["a", "b", "c"])
    assert turns.dispatch([1, 2]) + turns.dispatch([3, 4]) == ["a", "b", "c", "a"]
    turns.reset()
    assert turns.dispatch([1]) == ["a"]
    names = [f"w.block{i}" for i in range(50)]
    ours = troupe.HashName("abc").dispatch(SimpleNamespace(name=name) for name in names)
    assert set(ours) == set("abc")
    program = f"import troupe; print(troupe.HashName('abc').dispatch({names}))"
    assert here.run(sys.executable, "-c", program) == f"{ours}\n"


def test_a_dispatcher_of_ones_own_builds_on_paddles_base_class():
    class Backwards(troupe.PSDispatcher):
        def dispatch(self, varlist):
            self._step += len(varlist)
            return [self._eps[-self._step]] * len(varlist)

    ours = Backwards(["a", "b", "c"])
    assert ours.dispatch([1]) + ours.dispatch([2]) == ["c", "b"]
    ours.reset()
    assert (ours.dispatch([3]), ours.eps) == (["c"], ["a", "b", "c"])
    assert all(issubclass(k, troupe.PSDispatcher) for k in (troupe.HashName, troupe.RoundRobin))
    with pytest.raises(NotImplementedError, match="has no dispatch"):
        troupe.PSDispatcher(["a"]).dispatch([1])


def test_a_data_generator_prints_multislot_rows(monkeypatch, capsys):
    class Words(troupe.MultiSlotDataGenerator):
        def generate_sample(self, line):
            return lambda: [
                None,
                [(line.split()[0], np.array([2**63, 1], np.uint64)), ("x", [0.5])],
            ]

    monkeypatch.setattr(sys, "stdin", io.StringIO("a\nb\n"))
    generator = Words()
    generator.set_batch(1)
    with pytest.raises(ValueError, match="the first sample had"):
        generator.run_from_stdin()
    assert capsys.readouterr().out == f"2 {2**63} 1 1 0.5\n"
