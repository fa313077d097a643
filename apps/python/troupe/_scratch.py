"""Temporary folders that last as long as an object."""

import os
import shutil
import tempfile
import weakref


def _remove(path: str, owner: int) -> None:
    # A forked child inherits the object, while its parent still needs the folder.
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


class ScratchFolder:
    """A new folder under $TMPDIR. It goes with `remove`, with this object, or with the process."""

    def __init__(self, prefix: str = "troupe-") -> None:
        self.path = tempfile.mkdtemp(prefix=prefix)
        self._finalizer = weakref.finalize(self, _remove, self.path, os.getpid())

    def remove(self) -> None:
        self._finalizer()
