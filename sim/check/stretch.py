"""A stream that can be read more than once, and a part of it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from houghchip.model.edges import Samples
from houghchip.model.errors import InputError

#: Gives the same stream each time it is called, so that no side need hold it in memory.
Source = Callable[[], Iterable[Samples]]


@dataclass(frozen=True)
class Stretch:
    """A part of a stream, in seconds. None stands for the stream's own start or end."""

    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        start = self.start or 0
        if not 0 <= start < (math.inf if self.end is None else self.end):
            until = "" if self.end is None else f" to {self.end:g} s"
            raise InputError(
                f"a stretch starts at 0 or later and ends after that, not {start:g} s{until}"
            )

    def samples(self, rate: int, length: int) -> range:
        """Return at least one of a stream's `length` samples, or raise InputError."""
        start = round(min((self.start or 0) * rate, length))
        if start == length:
            raise InputError(
                f"the sound ends at {length / rate:g} s, so it has nothing from "
                f"{self.start or 0:g} s on"
            )
        stop = length if self.end is None else round(min(self.end * rate, length))
        return range(start, max(stop, start + 1))


def excerpt(chunks: Iterable[Samples], start: int, stop: int) -> Iterator[Samples]:
    """Yield samples `start` to `stop` of a stream, and read no further."""
    position = 0
    for chunk in chunks:
        if position + len(chunk) > start:
            yield chunk[max(start - position, 0) : stop - position]
        position += len(chunk)
        if position >= stop:
            return
