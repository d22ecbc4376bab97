"""The container of a model file: a zip of one JSON index and the NumPy arrays that it names."""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from houghchip import store
from houghchip.classify.modelfile.format2 import OPTIONAL, without_optional
from houghchip.model.errors import InputError

INDEX = "model.json"
LARGEST = 2 << 30  # bytes in memory
LARGEST_INDEX = 16 << 20
#: The other methods unpack without a limit before they check a member's stated size.
METHODS = zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED
T = TypeVar("T")


class Writer:
    def __init__(self) -> None:
        self._members: dict[str, bytes] = {}

    def put(self, value: Any) -> Any:
        """`value` as JSON, with an object for each dataclass and a member's name for each array."""
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            name = f"{len(self._members)}.npy"
            self._members[name] = buffer.getvalue()
            return name
        if is_dataclass(value):
            value = without_optional({f.name: getattr(value, f.name) for f in fields(value)})
        if isinstance(value, dict):
            return {key: self.put(item) for key, item in value.items()}
        return list(map(self.put, value)) if isinstance(value, tuple | list) else value

    def save(self, index: dict[str, Any], path: store.PathLike) -> None:
        members = {INDEX: json.dumps(index, indent=1).encode(), **self._members}
        with store.atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


class Reader:
    """Reads no more than LARGEST in all, however the index names the arrays."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._room = archive, LARGEST
        self._unread = {member.filename: member for member in archive.infolist()}
        self._spend(sum(member.file_size for member in archive.infolist()))
        if archive.getinfo(INDEX).file_size > LARGEST_INDEX:
            raise InputError(f"its index is over {LARGEST_INDEX >> 20} MiB")
        if any(member.compress_type not in METHODS for member in archive.infolist()):
            raise ValueError("it is not compressed with deflate")
        with archive.open(INDEX) as file:
            self.index: dict[str, Any] = json.loads(file.read(LARGEST_INDEX))

    def get(self, stored: Any, kind: type[T]) -> T:
        """The inverse of `Writer.put`. It checks `stored` against the annotations of `kind`."""
        value = msgspec.convert(stored, kind, dec_hook=lambda _, name: self._array(name))
        _require_keys(value, stored)
        return value

    def _array(self, name: str) -> NDArray[Any]:
        if name not in self._unread:
            raise ValueError(f"the array {name} is missing, or is named twice")
        with self._archive.open(self._unread.pop(name)) as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        self._spend(array.size * 8 - array.nbytes)  # arithmetic widens narrow numbers
        if array.dtype.kind not in "iuf" or not array.size or not np.isfinite(array).all():
            raise ValueError(f"the array {name} does not hold finite numbers")
        return array

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise InputError(f"it unpacks to more than {LARGEST >> 30} GiB")


def _require_keys(value: Any, stored: Any) -> None:
    """Raise KeyError where a class's default stood in for a key that the file should have."""
    if is_dataclass(value):
        names = {field.name for field in fields(value)}
        required = names - OPTIONAL.keys()
        # A recipe may have no front end, but one that is there must be whole.
        for name in required | (names & stored.keys() & {"front_end"}):
            _require_keys(getattr(value, name), stored[name])
    elif isinstance(value, tuple):
        for pair in zip(value, stored, strict=True):
            _require_keys(*pair)
