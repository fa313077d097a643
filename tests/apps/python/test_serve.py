"""`troupe serve` as its clients see it. Its scores are compared with those of other commands."""

import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from served import KINDS, customers, eventually, serving, tensors_of, train_kinds, troupe

CHURN = "train", "--train", "customers.csv", "--label", "churned", "--threads", 1


def close_to(expected):
    return pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    return train_kinds(tmp_path_factory.mktemp("kinds"))


@pytest.fixture(scope="module")
def server(kinds, tmp_path_factory):
    folders = (kind.folder for kind in kinds.values())
    with serving(tmp_path_factory.mktemp("server") / "log", *folders) as server:
        server.await_ready()
        yield server


def infer(server, name, tensors):
    """Sends the numbers as binary tensors and the text as JSON, and asks for a binary answer."""
    inputs, tail = [], b""
    for column, array in tensors.items():
        datatype = {"O": "BYTES", "f": "FP64", "i": "INT64"}[array.dtype.kind]
        inputs.append({"name": column, "shape": array.shape, "datatype": datatype})
        if datatype == "BYTES":
            inputs[-1]["data"] = array.tolist()
        else:
            inputs[-1]["parameters"] = {"binary_data_size": array.nbytes}
            tail += array.tobytes()
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    length = "Inference-Header-Content-Length"
    with closing(server.connect()) as connection:
        connection.request("POST", f"/v2/models/{name}/infer", head + tail, {length: len(head)})
        answer = connection.getresponse()
        body = answer.read()
    assert answer.status == 200, body
    end = int(answer.getheader(length))
    output = json.loads(body[:end])["outputs"][0]
    size = output["parameters"]["binary_data_size"]
    return np.reshape(struct.unpack(f"<{size // 4}f", body[end : end + size]), output["shape"])


@pytest.mark.parametrize("name", KINDS)
def test_both_protocols_give_the_scores_of_predict(server, kinds, name):
    rows = kinds[name].rows
    answer = server.predict(name, rows)
    assert ("classes" in answer) == (name in ("classes", "fasttext"))
    assert answer.get("labels") == (["bought", "spent"] if name == "labels" else None)
    expected = kinds[name].expected(answer.get("classes"))
    assert np.array(answer["predictions"]) == close_to(expected)
    assert np.array(server.predict(name, rows[3:4])["predictions"]) == close_to(expected[3:4])
    assert infer(server, name, tensors_of(rows)) == close_to(expected)


def test_numbers_as_text_unused_keys_and_columns_give_the_same_scores(server, kinds):
    rows, expected = kinds["table"].rows, kinds["table"].expected()
    as_text = [
        {key: str(cell) if key in ("age", "shop") else cell for key, cell in row.items()}
        | {"unused": {"deep": [1, 2]}}
        for row in rows
    ]
    assert server.predict("table", as_text)["predictions"] == close_to(expected)
    columns = {key: [row.get(key) for row in rows] for key in rows[0]}
    answer = server.answer("/v1/models/table:predict", {"inputs": columns})
    assert answer["outputs"] == close_to(expected)


@pytest.mark.parametrize("name", ["table", "history", "crosses"])
def test_a_shared_context_gives_the_scores_of_whole_rows(server, kinds, name):
    user = {key: cell for key, cell in kinds[name].rows[0].items() if key != "item"}
    items = [{"item": f"i{item}"} for item in range(12)]
    expected = server.predict(name, [user | item for item in items])["predictions"]
    assert len(set(expected)) > 1
    answer = server.answer(f"/v1/models/{name}:predict", {"context": user, "instances": items})
    assert answer["predictions"] == close_to(expected)
    assert infer(server, name, tensors_of([user]) | tensors_of(items)) == close_to(expected)


def test_a_bad_row_is_named_and_the_connection_goes_on(server):
    with closing(server.connect()) as connection:
        body = {"instances": [{"age": 1}, {"age": "old"}]}
        status, answer = server.ask("/v1/models/table:predict", body, connection)
        assert status == 400 and '"age"' in answer["error"] and "1" in answer["error"]
        assert server.ask("/v1/models/absent:predict", body, connection)[0] == 404
        assert len(server.predict("table", [{"age": 1}], connection)["predictions"]) == 1


def test_neighbours_are_those_of_the_command(server, kinds):
    printed = troupe("neighbours", kinds["triples"].folder, "e1", "--top-k", 4).split()
    answer = server.answer("/v1/models/triples:neighbours", {"instances": ["e1"], "top_k": 4})
    (found,) = answer["neighbours"]
    assert [near["word"] for near in found] == printed[::2] and len(found) == 4
    cosines = np.array(printed[1::2], float)
    assert [near["cosine"] for near in found] == pytest.approx(cosines, abs=1e-4)


@pytest.mark.parametrize("model", ["retrieval", "sasrec"])
def test_recommendations_are_those_of_the_command(here, model):
    events = (f"u{user},i{(user + step) % 40}\n" for user in range(300) for step in range(5))
    Path("events.csv").write_text("user,item\n" + "".join(events))
    troupe("train", "--model", model, "--train", "events.csv", "--passes", 2, "--output", "shop")
    histories = [["i3", "i4"], ["i20"], ["unknown"]]
    asked = (f"{user},{item}\n" for user, items in enumerate(histories) for item in items)
    Path("asked.csv").write_text("user,item\n" + "".join(asked))
    printed = troupe("recommend", "shop", "--data", "asked.csv", "--top-k", 5).split()
    with serving(Path("log"), "shop") as server:
        server.await_ready()
        body = {"instances": [{"history": items} for items in histories], "top_k": 5}
        lists = server.answer("/v1/models/shop:recommend", body)["recommendations"]
    assert [len(found) for found in lists] == [5, 5, 5]
    assert [best["item"] for found in lists for best in found] == printed[1::3]
    scores = [best["score"] for found in lists for best in found]
    assert scores == pytest.approx(np.array(printed[2::3], float), rel=1e-4, abs=1e-5)


def scores_of(model, rows):
    return np.array(troupe("predict", model, "--data", "customers.csv").split(), float)[: len(rows)]


@contextmanager
def steady_requests(server, name, rows):
    """Asks again and again, and yields a dict that gathers each version's predictions."""
    seen, done = {}, Event()

    def ask():
        with closing(server.connect()) as connection:
            while not done.wait(0.002):
                answer = server.predict(name, rows, connection)
                scores = answer["predictions"]
                assert seen.setdefault(answer["model_version"], scores) == scores

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            yield seen
        finally:
            done.set()
            asking.result()


def test_a_model_that_is_saved_over_or_replaced_is_taken_up_with_no_failed_request(here):
    rows = customers(Path())
    with serving(Path("log"), "churn") as server:
        assert server.ask("/v2/health/live")[0] == 200
        assert server.ask("/v1/models/churn:predict", {"instances": rows})[0] == 503
        troupe(*CHURN, "--model", "lr", "--output", "churn")
        expected = [scores_of("churn", rows)]
        server.await_ready()
        with steady_requests(server, "churn", rows) as seen:
            eventually(lambda: len(seen) == 1)
            troupe(*CHURN, "--init-from", "churn", "--output", "churn")
            expected.append(scores_of("churn", rows))
            eventually(lambda: len(seen) == 2)
            troupe(*CHURN, "--model", "fm", "--ignore", "plan", "--output", "other")
            expected.append(scores_of("other", rows))
            shutil.rmtree("churn")
            os.rename("other", "churn")
            eventually(lambda: len(seen) == 3)
    assert np.array(list(seen.values())) == close_to(np.array(expected))


def test_a_damaged_model_is_refused_and_the_next_good_one_is_taken(here):
    rows = customers(Path())
    for seed, name in enumerate(["first", "damaged", "mended"]):
        troupe(*CHURN, "--model", "fm", "--seed", seed, "--output", name)
    victim = max(Path("damaged").glob("*.troupe-rows"), key=lambda file: file.stat().st_size)
    content = bytearray(victim.read_bytes())
    content[len(content) // 2] ^= 1
    victim.write_bytes(content)

    def point_at(folder):
        os.symlink(folder, "link")
        os.replace("link", "churn")

    point_at("first")
    with serving(Path("log"), "churn") as server:
        server.await_ready()
        with steady_requests(server, "churn", rows) as seen:
            point_at("damaged")
            eventually(lambda: victim.name in server.log.read_text())
            assert server.predict("churn", rows)["predictions"] == close_to(
                scores_of("first", rows)
            )
            eventually(lambda: len(seen) == 1)
            point_at("mended")
            eventually(lambda: len(seen) == 2)
    assert list(seen.values())[1] == close_to(scores_of("mended", rows))


def test_a_follower_outlives_a_killed_job_and_ends_at_the_model_of_a_finished_one(here):
    rows = customers(Path(), 2000)
    job = *CHURN, "--model", "fm", "--state", "state", "--checkpoint-every", 0.2
    with serving(Path("log"), "churn", "--follow", "state") as server:
        trainer = here.start("troupe", *job, "--passes", 1_000_000, "--log-level", "error")
        server.await_ready()
        with steady_requests(server, "churn", rows) as seen:
            eventually(lambda: len(seen) >= 3)
            trainer.kill()
            trainer.wait()
            shutil.rmtree("state")
            assert len(server.predict("churn", rows)["predictions"]) == len(rows)
            troupe(*job, "--passes", 2, "--output", "churn")
            final = close_to(scores_of("churn", rows))
            eventually(lambda: server.predict("churn", rows)["predictions"] == final)
    assert len({tuple(scores) for scores in seen.values()}) >= 3


def test_sigterm_finishes_a_request_whose_body_is_still_coming(kinds, tmp_path):
    body = json.dumps({"instances": kinds["table"].rows}).encode()
    with serving(tmp_path / "log", kinds["table"].folder) as server:
        server.await_ready()
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
            head = "POST /v1/models/table:predict HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
            client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
            assert client.recv(1000).startswith(b"HTTP/1.1 100")
            server.process.send_signal(signal.SIGTERM)

            def refuses_connections():
                with socket.socket() as other:
                    return other.connect_ex(("127.0.0.1", server.port)) != 0

            eventually(refuses_connections)
            client.sendall(body)
            answer = http.client.HTTPResponse(client)
            answer.begin()
            assert json.load(answer)["predictions"] == close_to(kinds["table"].expected())
        assert server.process.wait(60) == 0


def test_tls_can_ask_for_client_certificates(here, kinds):
    for name in "own", "foreign":
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout"
        names = "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"
        here.run("openssl", "req", "-x509", *key, f"{name}.key", *names, "-out", f"{name}.pem")
    table = kinds["table"]

    def ask(server, path, body=None, certificate=None):
        context = ssl.create_default_context(cafile="own.pem")
        if certificate:
            context.load_cert_chain(f"{certificate}.pem", f"{certificate}.key")
        connection = http.client.HTTPSConnection("127.0.0.1", server.port, context=context)
        with closing(connection):
            return server.ask(path, body, connection)

    request = "/v1/models/table:predict", {"instances": table.rows}
    tls = "--tls-cert", "own.pem", "--tls-key", "own.key"
    with serving(Path("log"), table.folder, *tls) as server:
        eventually(lambda: ask(server, "/v2/health/ready")[0] == 200)
        assert ask(server, *request)[1]["predictions"] == close_to(table.expected())
        with pytest.raises((OSError, http.client.HTTPException)):
            server.ask(*request)
    with serving(Path("log"), table.folder, *tls, "--tls-ca", "own.pem") as server:
        eventually(lambda: ask(server, "/v2/health/ready")[0] == 200)
        assert ask(server, *request, "own")[1]["predictions"] == close_to(table.expected())
        assert ask(server, *request)[0] == 403
        with pytest.raises(OSError):
            ask(server, *request, "foreign")
