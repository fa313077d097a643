"""Serves a Criteo model's ONNX export with FastAPI, in the fastest way that it offers.

The route is a coroutine that reads the raw body, so it needs neither a thread pool nor pydantic.
Usage: python serve_fastapi.py MODEL.onnx PORT
"""

import sys

import numpy as np
import onnxruntime
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from xxhash import xxh3_64_intdigest as stable_hash

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)


async def predict(request: Request) -> Response:
    rows = [
        line.encode().split(b"\t")[-39:] for line in orjson.loads(await request.body())["instances"]
    ]
    ids = [[stable_hash(cell, n) for n, cell in enumerate(row[13:], start=1)] for row in rows]
    weights = [[bool(cell) for cell in row[13:]] for row in rows]
    counts = np.array([[float(cell or 0) for cell in row[:13]] for row in rows], np.float32)
    inputs = {
        "ids": np.array(ids, np.uint64).view(np.int64)[..., None],
        "weights": np.array(weights, np.float32)[..., None],
        "floats": np.copysign(np.log1p(abs(counts)), counts),
    }
    scores = session.run(["scores"], inputs)[0][:, 0].tolist()
    return Response(orjson.dumps({"predictions": scores}), media_type="application/json")


app = FastAPI(openapi_url=None)
app.add_api_route("/v1/models/{name}:predict", predict, methods=["POST"])
app.add_api_route("/v2/health/ready", lambda: {})
uvicorn.run(
    app,
    port=int(sys.argv[2]),
    loop="uvloop",
    http="httptools",
    log_level="error",
    access_log=False,
    proxy_headers=False,
    server_header=False,
    date_header=False,
)
