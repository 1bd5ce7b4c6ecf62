"""Lists that live in a temporary file, so that memory does not grow with a transcript."""

import os
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_shelves: weakref.WeakValueDictionary[int, "Shelf"] = weakref.WeakValueDictionary()


def _shelf(key: int) -> "Shelf":
    return _shelves[key]


class Shelf:
    """A nameless temporary file that spools share. It goes when they do."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        _shelves[id(self)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        # A spooled value may hold a spool of the same shelf.
        return _shelf, (id(self),)


class Spool(Generic[T]):
    def __init__(self, shelf: Shelf | None = None) -> None:
        self.shelf = shelf or Shelf()
        self.offsets = array("Q")

    def append(self, value: T) -> int:
        """Returns the bytes that it took."""
        self.offsets.append(self.shelf.file.seek(0, os.SEEK_END))
        return self.shelf.file.write(pickle.dumps(value))

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: int) -> T:
        self.shelf.file.seek(self.offsets[index])
        return pickle.load(self.shelf.file)

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))


def sequence_of(value: Any) -> list[Any] | Spool[Any]:
    return value if isinstance(value, list | Spool) else []
