"""The bytes of a file or a pipe, and the part of them that one decoder reads."""

import math
import os
import re
import struct
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any

from houghchip.audio.breaks import interruptible, waiting_for_sound
from houghchip.audio.errors import AudioError

CUT_OFF = "cut off: it ends before its audio does"
STEP = 1 << 16  # bytes that are read at a time
LONGEST_MATCH = 16  # bytes, of a pattern that is searched for
#: How many of a pipe's last bytes can be read again. This covers any header with its cover art.
PIPE_MEMORY = 1 << 23


def open_pipe(path: Path) -> BufferedReader:
    """Open a named pipe, which waits until some program writes to it."""
    with waiting_for_sound():
        return path.open("rb")


def arriving(pipe: Any) -> Iterator[bytes]:
    """Yield the bytes of a pipe as they come."""
    yield from interruptible(iter(partial(pipe.read1, STEP), b""))


class Bytes:
    """Reads at any position. A pipe is read as far as is needed, and its latest bytes are kept."""

    def __init__(self, file: Any, *, piped: bool = False) -> None:
        self.file, self.piped = file, piped
        self._kept, self._arrived = bytearray(), 0
        self._arriving = arriving(file)

    def at(self, position: int, count: int, enough: int | None = None) -> bytes:
        """Return `count` bytes, or fewer at the end. A pipe is waited on for only `enough`."""
        if not self.piped:
            return os.pread(self.file.fileno(), count, min(position, 1 << 62))  # a size may be wild
        wanted = position + min(count, enough or count)
        while self._arrived < wanted:
            more = next(self._arriving, b"")
            if not more:
                break
            self._kept += more
            self._arrived += len(more)
            if len(self._kept) > 2 * PIPE_MEMORY:
                del self._kept[:-PIPE_MEMORY]
        if (first := position - self._arrived + len(self._kept)) < 0:
            raise AudioError("its header is too long for a pipe, or wrong: name the file")
        return bytes(self._kept[first : first + count])

    def unpack(self, layout: str, position: int) -> tuple[Any, ...]:
        """Return the fields of a header that must be there. `layout` is as for `struct`."""
        try:
            return struct.unpack(layout, self.at(position, struct.calcsize(layout)))
        except struct.error:
            raise AudioError(CUT_OFF) from None

    def scan(self, position: int, pattern: bytes | None = None) -> Iterator[int]:
        """Yield ever later positions. The last is that of the next match, or else the end."""
        while True:
            piece = self.at(position, STEP, 2 * LONGEST_MATCH)
            match = pattern and re.search(pattern, piece, re.DOTALL)
            if match or len(piece) < 2 * LONGEST_MATCH:
                break
            yield (position := position + len(piece) - LONGEST_MATCH)
        yield position + (match.start() if match else len(piece))

    def find(self, position: int, pattern: bytes, reach: float = math.inf) -> int:
        """Return the position of the next match, or else of the end, or one beyond `reach`."""
        for position in self.scan(position, pattern):  # noqa: B020
            if position >= reach:
                break
        return position


class Stream:
    """One recording within a file or a pipe, which a decoder reads as a file of its own.

    `stops` are ever later positions up to which its container has been found sound. They are
    drawn only as the decoder gets there, so a pipe is checked while it is played.
    """

    def __init__(self, data: Bytes, demuxer: str | None, start: int, stops: Iterable[int]) -> None:
        self.data, self.demuxer, self.start = data, demuxer, start
        self._position, self._stop, self._stops = start, start, iter(stops)
        #: What ended the reading. An exception cannot pass through the decoder's C code.
        self.failure: BaseException | None = None

    def stop(self) -> int:
        """Check the rest of the container, and return the position after its last byte."""
        for stop in self._stops:
            self._stop = max(self._stop, stop)
        if not self.data.at(self._stop - 1, 1):
            raise AudioError(CUT_OFF)
        return self._stop

    @property
    def checked_until(self) -> int:
        """The position up to which the container is sound. It may lie past the end of the file."""
        return self._stop

    def read(self, count: int) -> bytes:
        try:
            if self._position == self._stop:
                self._stop = next((stop for stop in self._stops if stop > self._stop), self._stop)
            content = self.data.at(self._position, min(count, self._stop - self._position), 1)
            if not content and self._position < self._stop:
                raise AudioError(CUT_OFF)
        except (AudioError, OSError, KeyboardInterrupt) as error:
            self.failure, self._stop, self._stops, content = error, self._position, iter(()), b""
        self._position += len(content)
        return content

    def seekable(self) -> bool:
        return not self.data.piped

    def tell(self) -> int:
        return self._position - self.start

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = (self.start, self._position, stop := self.stop())[whence]
        self._position = min(max(origin + offset, self.start), stop)
        return self.tell()
