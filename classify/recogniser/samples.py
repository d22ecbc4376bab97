"""The samples that the chip is given: levelled for `classify`, and as they come for `detect`."""

from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice

import numpy as np

from houghchip.audio import NothingToHear, Recording, Signal
from houghchip.audio.breaks import DeferredError
from houghchip.audio.conversion import resample
from houghchip.audio.decoding import Block
from houghchip.audio.live import live_chunks
from houghchip.classify.cutting.band import require_below, watch_band
from houghchip.classify.cutting.stretches import SILENCE, at_full_scale, require_length
from houghchip.model.edges import Samples
from houghchip.model.recogniser import STEP

#: The samples of silence after a recording, in which the recogniser finishes with its last sound.
TAIL = 8 * STEP
#: So many blocks of a file go to the chip at once. Long chunks are quicker.
BLOCKS_A_CHUNK = 8
#: A sound is refused if it has so many times more power above the band than within it. Brakes and
#: crickets have most of theirs above 8 kHz, and what else the recording holds is still heard.
TOO_HIGH = 30


def whole_sound(recording: Recording, rate: int) -> Iterator[Samples]:
    """What `classify` gives the chip: the sound at full scale, and then a tail of silence."""
    require_length(recording.seconds, "clip")
    require_below(recording, rate / 2, TOO_HIGH)

    def read() -> Iterator[Signal]:
        return resample(_from_first_sample(recording), recording.rate, rate)

    yield from at_full_scale(read, recording.seconds)
    yield np.zeros(TAIL, np.int16)


def _from_first_sample(recording: Recording) -> Iterator[Signal]:
    """Yield the blocks without the zeros before them, and so that the first sample is positive.

    Then neither padding nor the wiring of a microphone can change a verdict. Both would, a little:
    resampling rings before a sound, and the array finds only rising edges.
    """
    blocks = dropwhile(lambda block: not block.any(), recording.blocks(recording.rate))
    first = np.trim_zeros(next(blocks, np.zeros(0)), "f")
    low, high = np.inf, -np.inf
    for block in filter(len, chain([first], blocks)):
        low, high = min(low, block.min()), max(high, block.max())
        yield -block if first[0] < 0 else block
    if high - low < SILENCE:  # resampling would turn the ends of a constant into two clicks
        raise NothingToHear("it is silent")


def as_recorded(blocks: Iterable[Block], rate: int, *, live: bool) -> Iterator[Samples]:
    """What `detect` gives the chip: the sound at its own level, and if `live` without delay.

    At its end it raises NothingToHear if there were no samples, or only sound above the band.
    """
    is_empty = True

    def noting_samples() -> Iterator[Block]:
        """A sound of a sample or two may have none left at the chip's rate."""
        nonlocal is_empty
        for block in blocks:
            is_empty = is_empty and not len(block.samples)
            yield block

    chunks = live_chunks(watch_band(noting_samples(), rate / 2, TOO_HIGH), rate)
    at_once = 1 if live else BLOCKS_A_CHUNK
    with DeferredError() as deferred:
        chunks = deferred.until_error(chunks)
        for gathered in iter(lambda: list(islice(chunks, at_once)), []):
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
