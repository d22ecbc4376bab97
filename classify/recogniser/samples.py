"""The samples that the chip is given: levelled for `classify`, and as they come for `detect`."""

from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice

import numpy as np

from houghchip.audio import NothingToHear, Recording
from houghchip.audio.breaks import DeferredError
from houghchip.audio.decoding import Block
from houghchip.audio.live import live_chunks
from houghchip.classify.cutting.band import require_below, watch_band
from houghchip.classify.cutting.stretches import bank_samples, require_length
from houghchip.model.edges import Samples
from houghchip.model.recogniser import STEP

#: The samples of silence after a recording, in which the recogniser finishes with its last sound.
TAIL = 8 * STEP
#: So many blocks of a file go to the chip at once. Long chunks are quicker, because an engine
#: computes the end of the last chunk again for each new one.
BLOCKS_A_CHUNK = 8


def whole_sound(recording: Recording, rate: int, tail: int = TAIL) -> Iterator[Samples]:
    """What `classify` gives the chip: the sound at full scale, without the zeros before it."""
    require_length(recording.seconds, "clip")
    require_below(recording, rate / 2)
    chunks = dropwhile(lambda chunk: not chunk.any(), bank_samples(recording, rate))
    first = np.trim_zeros(next(chunks), "f")
    return chain([first], chunks, [np.zeros(tail, np.int16)])


def as_recorded(blocks: Iterable[Block], rate: int, *, live: bool) -> Iterator[Samples]:
    """What `detect` gives the chip: the sound at its own level, and if `live` without delay.

    At its end it raises NothingToHear if there were no samples, or only sound above the band.
    """
    chunks = live_chunks(watch_band(blocks, rate / 2), rate)
    at_once = 1 if live else BLOCKS_A_CHUNK
    is_empty = True
    with DeferredError() as deferred:
        chunks = deferred.until_error(chunks)
        for gathered in iter(lambda: list(islice(chunks, at_once)), []):
            is_empty = False
            yield np.concatenate(gathered)
    if is_empty:
        raise NothingToHear("it has no samples")


class WithTail:
    """The chunks of a stream and then a tail of silence. It counts the samples before the tail."""

    def __init__(self, chunks: Iterable[Samples], tail: int = TAIL) -> None:
        self._chunks = chunks
        self._tail = tail
        self.samples = 0

    def __iter__(self) -> Iterator[Samples]:
        for chunk in self._chunks:
            self.samples += len(chunk)
            yield chunk
        yield np.zeros(self._tail, np.int16)
