"""Talks to `troupe serve` through NVIDIA's tritonclient. test_recipe_triton.py runs this file."""

import numpy as np
import pytest
import tritonclient.http as triton
from served import KINDS, serving, tensors_of, train_kinds
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    return train_kinds(tmp_path_factory.mktemp("kinds"))


@pytest.fixture(scope="module")
def server(kinds, tmp_path_factory):
    folders = (kind.folder for kind in kinds.values())
    with serving(tmp_path_factory.mktemp("server") / "log", *folders) as server:
        server.await_ready()
        yield server


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def inputs_of(tensors, binary=True):
    inputs = []
    for name, array in tensors.items():
        inputs.append(triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
        # JSON has no NaN, so the client can send a missing number only in binary.
        has_nan = array.dtype.kind == "f" and np.isnan(array).any()
        inputs[-1].set_data_from_numpy(array, binary or has_nan)
    return inputs


@pytest.mark.parametrize("name", KINDS)
def test_the_client_gets_the_scores_of_predict(client, server, kinds, name):
    rows = kinds[name].rows
    classes = server.predict(name, rows).get("classes")
    expected = pytest.approx(kinds[name].expected(classes), rel=1e-5, abs=1e-6)
    assert client.infer(name, inputs_of(tensors_of(rows))).as_numpy("predictions") == expected
    outputs = [triton.InferRequestedOutput("predictions", binary_data=False)]
    result = client.infer(name, inputs_of(tensors_of(rows), False), outputs=outputs, request_id="7")
    assert result.as_numpy("predictions") == expected
    assert result.get_response()["id"] == "7"


def test_the_client_reads_health_metadata_and_errors(client, kinds):
    assert client.is_server_live() and client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready("table") and not client.is_model_ready("absent")
    described = client.get_model_metadata("table")
    assert {each["name"] for each in described["inputs"]} == set(kinds["table"].rows[0])
    assert described["outputs"][0]["name"] == "predictions"
    (version,) = described["versions"]
    result = client.infer("table", inputs_of({"age": np.float32([[41]])}), model_version=version)
    assert result.get_response()["model_version"] == version
    with pytest.raises(InferenceServerException, match='"age"'):
        client.infer("table", inputs_of({"age": np.array(["old"], object)}))
