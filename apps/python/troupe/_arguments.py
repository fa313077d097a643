"""Converts Python values to the forms that the native module takes."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import UsageError

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def paths_of(paths: Paths) -> list[str]:
    return [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def ids_of(ids: ArrayLike) -> NDArray[np.uint64]:
    """Returns `ids` as a flat uint64 array. A negative id becomes the uint64 with its bits."""
    # NumPy would convert a list that has both small and very large ids to floats.
    if isinstance(ids, list | tuple) and all(isinstance(each, int) for each in ids):
        return np.array([each + 2**64 if each < 0 else each for each in ids], np.uint64)
    array = np.asarray(ids)
    if array.size > 0 and array.dtype.kind not in "iu":
        raise UsageError(f"ids must be integers, not {array.dtype}")
    return np.ascontiguousarray(array, np.uint64).ravel()


def floats_of(values: ArrayLike) -> NDArray[np.float32]:
    return np.ascontiguousarray(values, np.float32)


def _words(value: object) -> list[str]:
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, str | bytes | os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, Mapping):
        return [f"{key}={','.join(_words(each))}" for key, each in value.items()]
    if isinstance(value, Iterable):
        return [word for each in value for word in _words(each)]
    return [str(value)]


def flags_of(options: Mapping[str, object]) -> dict[str, list[bytes]]:
    """Turns keyword arguments into command-line flags.

    batch_size=8 becomes --batch-size 8. True gives a flag with no value, and None or False gives no
    flag. A name in capitals is a positional argument.
    """
    return {
        name if name.isupper() else "--" + name.rstrip("_").replace("_", "-"): (
            [] if value is True else [os.fsencode(word) for word in _words(value)]
        )
        for name, value in options.items()
        if value is not None and value is not False
    }


def command(name: str, /, **options: object) -> dict[str, Any]:
    """Runs `troupe NAME --json` in this process, and returns the JSON object that it prints."""
    printed: dict[str, Any] = json.loads(_native.command(name, flags_of(options | {"json": True})))
    return printed


def security_options() -> dict[str, Any]:
    """Reads --tls-ca and the other security flags from TROUPE_TLS_CA and similar variables."""
    files = {
        name: os.getenv(f"TROUPE_{name.upper()}") for name in ("tls_ca", "tls_cert", "tls_key")
    }
    return {**files, "insecure": os.getenv("TROUPE_INSECURE") == "1"}


def security() -> _native.Security:
    ca, certificate, key, insecure = security_options().values()
    return _native.Security(ca or "", certificate or "", key or "", insecure)


def stop_cluster(master: str) -> None:
    _native.command("stop", flags_of({"master": master, **security_options()}))


def address_of(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def json_of(value: object) -> str:
    """Returns `value` as JSON, writing NumPy's numbers like Python's."""
    return json.dumps(value, default=lambda number: number.item())
