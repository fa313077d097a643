"""Temporary folders that last as long as an object."""

import os
import shutil
import tempfile
import weakref

from . import _native


def _remove(path: str, owner: int, mark: int = -1) -> None:
    # NFS cannot remove a folder that holds an open file.
    if mark >= 0:
        os.close(mark)
    # A forked child inherits the object, while its parent still needs the folder.
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


class _Root:
    """The folder that holds a process's scratch folders, for as long as there is one.

    It has the mark by which troupe finds the folders of a process that was killed. A mark is a file
    that stays open, so one for each folder could use up the process's descriptors.
    """

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="troupe-")
        mark = _native.adopt_scratch(os.fsencode(self.path))
        weakref.finalize(self, _remove, self.path, os.getpid(), mark)


_roots: weakref.WeakValueDictionary[tuple[int, str], _Root] = weakref.WeakValueDictionary()


class ScratchFolder:
    """A new folder under $TMPDIR. It goes with `remove`, with this object, or with the process."""

    def __init__(self, prefix: str = "troupe-") -> None:
        key = os.getpid(), tempfile.gettempdir()
        root = _roots.get(key)
        # A cleaner of old temporary files may have removed the folder of a long-lived process.
        if root is None or not os.path.isdir(root.path):
            root = _roots[key] = _Root()
        self._root: _Root | None = root
        self.path = tempfile.mkdtemp(prefix=prefix, dir=root.path)
        self._finalizer = weakref.finalize(self, _remove, self.path, os.getpid())

    def remove(self) -> None:
        self._finalizer()
        self._root = None
