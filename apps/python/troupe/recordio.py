"""Reads Paddle's RecordIO files in the Go or the C++ layout, and writes the Go layout."""

import os
from collections.abc import Iterator

from . import _native
from ._arguments import Path, Paths, paths_of
from ._lifetime import at_exit
from .errors import UsageError


class writer:
    """Writes a RecordIO file.

    The master hands a file out by chunks, so a smaller `chunk_bytes` spreads the work more evenly.
    """

    _file: _native.RecordWriter | None = None
    # `close` may run in the interpreter's teardown, when this module's names are gone.
    _getpid = staticmethod(os.getpid)

    def __init__(self, path: Path, chunk_bytes: int = 1 << 20) -> None:
        self._pid = os.getpid()
        self._file = _native.RecordWriter(os.fsencode(path), chunk_bytes)
        at_exit(self.close)

    def write(self, record: bytes | str) -> None:
        if self._file is None:
            raise UsageError("the writer has been closed")
        self._file.write(record)

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None and self._pid == self._getpid():
            file.finish()

    __del__ = close

    def __enter__(self) -> "writer":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class reader:
    """Reads RecordIO files, folders or globs in turn. A string may list several, with commas."""

    def __init__(self, path: Paths) -> None:
        listed = isinstance(path, str) and not os.path.exists(path)
        patterns = str(path).split(",") if listed else paths_of(path)
        self._paths = _native.list_files([os.fsencode(each) for each in patterns])[::-1]
        self._file: _native.RecordReader | None = None

    def read(self) -> bytes | None:
        """Returns the next record, or None after the last one."""
        while self._file is None or (record := self._file.read()) is None:
            if not self._paths:
                return None
            self._file = _native.RecordReader(self._paths.pop())
        return record

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, None)

    def close(self) -> None:
        self._paths, self._file = [], None

    def __enter__(self) -> "reader":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
