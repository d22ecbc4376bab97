"""The guard on outputs, writes that are whole or absent, and the cache built on them."""

import atexit
import errno
import hashlib
import json
import logging
import os
import re
import shutil
import stat
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from houghchip.model.errors import InputError

PathLike = str | os.PathLike[str]

#: Where `run_wasm_tool` notes its temporary folder, so that worker processes inherit it.
SPARE_CACHE_VARIABLE = "_HOUGHCHIP_SPARE_CACHE"
WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH

#: Inside `all_or_nothing`: for each path that has been written, the scratch file that holds it.
_pending: ContextVar[dict[Path, Path] | None] = ContextVar("pending", default=None)


class CannotWrite(OSError):
    """An output that cannot be written. `filename` is the output, and `strerror` the cause."""

    def __str__(self) -> str:
        return f"{self.filename} cannot be written: {self.strerror}"


def require_writable(path: PathLike) -> None:
    """Raise CannotWrite unless a file can be put at `path` or, if it is a folder, into it.

    Folders that are missing count as writable if they can be made. Nothing is left behind.
    """
    try:
        target = Path(os.path.realpath(path))  # as it is written: through links
        if _is_device(Path(path)):
            _require_not_read_only(Path(path))
        elif target.is_dir():
            _try_making(target / "file")
        else:
            if os.path.lexists(target):
                _require_not_read_only(target)
                _require_removable(target)
            _try_making(target)
    except OSError as error:
        raise CannotWrite(error.errno, error.strerror, os.fspath(path)) from None


def _is_device(path: Path) -> bool:
    """Tell whether `path` is like /dev/stdout or a pipe, which is written to and not replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _require_not_read_only(file: Path) -> None:
    # Root may write to any file, but a file with no write bits was protected on purpose.
    if not file.stat().st_mode & WRITE_BITS or not os.access(file, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")


def _require_removable(file: Path) -> None:
    """In a sticky folder such as /tmp, a file can be replaced only by its owner."""
    folder = file.parent.stat()
    allowed_users = (0, folder.st_uid, file.stat().st_uid)
    if folder.st_mode & stat.S_ISVTX and os.geteuid() not in allowed_users:
        raise OSError(errno.EPERM, "it belongs to another user")


def _try_making(target: Path) -> None:
    """Make the missing part of a path in a scratch folder, since permissions do not tell all."""
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise OSError(errno.ENOTDIR, f"{folder} is not a folder")
    try:
        with tempfile.TemporaryDirectory(prefix=".trial-", dir=folder) as trial:
            Path(trial, target.relative_to(folder)).mkdir(parents=True)
    except OSError as error:
        raise OSError(error.errno, f"nothing can be made in {folder} ({error.strerror})") from None


def require_replaceable(
    path: PathLike, kind: str = "", is_earlier: bytes | Callable[[Path], object] | None = None
) -> None:
    """Raise InputError unless `path` is missing, empty, or an earlier result of the same kind.

    `kind` names such a result, as in "a model file". `is_earlier` recognises one: it is a function
    of the path, or a pattern to find near the start or the end of the file. Without it, nothing
    that has content may be replaced. A folder counts as empty if it has no entries.

    Raises CannotWrite if `path` is read-only, or its folder cannot be written or made.
    """
    require_writable(path)
    target = Path(os.path.realpath(path))  # as it is written: past folders yet to be made
    if target.is_dir():
        if is_earlier:
            raise InputError(f"{path} is a folder: move it, or name another output")
        earlier = not any(target.iterdir())
    elif not target.is_file() or not target.stat().st_size:
        earlier = True
    else:
        earlier = isinstance(is_earlier, bytes) and bool(re.search(is_earlier, _ends(target)))
    if not (earlier or (callable(is_earlier) and is_earlier(target))):
        found = f"is not {kind} that houghchip wrote" if is_earlier else "is not empty"
        raise InputError(f"{path} exists and {found}: move it, or name another output")


def _ends(path: Path, size: int = 1 << 16) -> bytes:
    with path.open("rb") as file:
        head = file.read(size)
        file.seek(max(path.stat().st_size - size, size))
        return head + file.read()


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and vanishes if not.

    Raises CannotWrite if `path` is read-only, or its folder cannot be written or made.
    """
    require_writable(path)
    if _is_device(Path(path)):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))  # write through a link, not over it
    if target.is_dir():
        raise CannotWrite(errno.EISDIR, "it is a folder", os.fspath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    with all_or_nothing():
        try:
            yield partial
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        pending = _pending.get()
        assert pending is not None
        if target in pending:
            pending[target].unlink()
        pending[target] = partial


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Hold back the files that the block writes, and put them in place only if it succeeds.

    So a failure never leaves a new output beside an old one. This applies to `atomic_path` and
    `write`, but not to the cache. A block within another is part of the outer one.
    """
    if _pending.get() is not None:
        yield
        return
    pending: dict[Path, Path] = {}
    token = _pending.set(pending)
    try:
        yield
        for target, partial in pending.items():
            if target.exists():
                require_writable(target)  # it may have been protected in the meantime
                shutil.copymode(target, partial)  # a private file stays private
        for target, partial in pending.items():
            partial.replace(target)
    finally:
        _pending.reset(token)
        for partial in pending.values():
            partial.unlink(missing_ok=True)


def write(path: PathLike, content: bytes | str) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def cache_dir(kind: str) -> Path:
    """Return the folder for one kind of cached thing, in HOUGHCHIP_CACHE or the user's cache."""
    return Path(os.environ.get("HOUGHCHIP_CACHE") or platformdirs.user_cache_dir("houghchip"), kind)


def digest(*parts: object) -> str:
    """Return a hash of JSON values. Any other value counts by its repr."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


def file_digest(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Cache:
    """Bytes or files by key, which processes may share.

    A cache only saves time, so no method raises OSError. An entry that is damaged or cannot be
    read counts as missing, and one that cannot be written is dropped with a warning.
    """

    def __init__(self, kind: str) -> None:
        self.folder = cache_dir(kind)

    def get(self, key: str) -> bytes | None:
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, value = entry[:32], entry[32:]
        return value if hashlib.sha256(value).digest() == checksum else None

    def put(self, key: str, value: bytes) -> None:
        self._write(self._path(key), hashlib.sha256(value).digest() + value)

    def get_file(self, key: str) -> Path | None:
        """Return the file kept under `key`. Its name is its hash, so that damage shows."""
        file = self.folder.absolute() / (self.get(key) or b"").decode()
        with suppress(OSError):
            if file_digest(file) == file.stem:
                return file
        return None

    def put_file(self, key: str, file: Path) -> None:
        name = file_digest(file) + file.suffix
        self._write(self.folder / name, file.read_bytes())
        self.put(key, name.encode())

    def _write(self, path: Path, content: bytes) -> None:
        try:
            # An empty context, so that an entry never waits for the end of `all_or_nothing`.
            Context().run(write, path, content)
        except OSError:
            _warn_once(f"The cache in {self.folder.parent} cannot be written: this costs time.")

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key[2:]


def run_wasm_tool(command: Sequence[PathLike], **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a WebAssembly tool as `subprocess.run` does, as text. `options` must capture its output.

    The launcher of such a tool keeps machine code in the user's cache folder, and ends in a
    traceback if it cannot. From then on, the tools get a temporary folder.
    """
    spare = os.environ.get(SPARE_CACHE_VARIABLE)
    caches = {"YOWASP_CACHE_DIR": spare, "XDG_CACHE_HOME": spare} if spare else {}
    result = subprocess.run(command, env=os.environ | caches, text=True, **options)
    if spare or not result.returncode or "Traceback" not in (result.stderr or result.stdout):
        return result
    _warn_once("A tool could not start, perhaps for want of its cache. Giving it a temporary one.")
    folder = tempfile.mkdtemp(prefix="houghchip-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ[SPARE_CACHE_VARIABLE] = folder
    return run_wasm_tool(command, **options)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("houghchip").warning(message)
