"""Copies saved models to and from remote storage."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native
from ._arguments import Path
from ._calls import calling
from ._scratch import ScratchFolder


def is_remote(path: Path, storage: str | None = None) -> bool:
    return _native.is_remote(os.fsencode(path), storage or "")


def copy_model(source: Path, target: Path, storage: str | None = None) -> None:
    """Runs `troupe export --to copy`. Either path may be remote."""
    options = {"MODEL": source, "to": "copy", "output": target, "storage": storage}
    with calling("export", "export", options, lambda: None) as call:
        call.run()


@contextmanager
def saving_to(folder: Path) -> Iterator[Path]:
    """Gives the local folder in which to save a model, and uploads it if `folder` is remote."""
    if not is_remote(folder):
        yield folder
        return
    scratch = ScratchFolder()
    try:
        yield f"{scratch.path}/model"
        copy_model(f"{scratch.path}/model", folder)
    finally:
        scratch.remove()
