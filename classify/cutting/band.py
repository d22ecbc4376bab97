"""Refuses sound that lies above what the features can hear, such as the calls of bats."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from houghchip.audio import NothingToHear, Recording
from houghchip.audio.decoding import Block

BINS = 128
#: A converter's own filter takes the last tenth, so a lower rate holds nothing above the band.
ROOMY = 2.2


def require_below(recording: Recording, highest_hz: float) -> None:
    """Raises NothingToHear if there is more power above `highest_hz` than below it."""
    rate = recording.rate
    if rate > ROOMY * highest_hz:
        blocks = (Block(rate, signal[:, None]) for signal in recording.blocks(rate))
        deque(watch_band(blocks, highest_hz, every=1), 0)


def watch_band(blocks: Iterable[Block], highest_hz: float, every: int = 4) -> Iterator[Block]:
    """`require_below` for a stream: passes its blocks on, and raises once they have ended.

    It looks at one frame in `every`.
    """
    for rate, alike in groupby(blocks, lambda block: block.rate):
        if rate <= ROOMY * highest_hz:
            yield from alike
            continue
        size = 2 * max(BINS, 1 << round(8 * rate / highest_hz).bit_length())
        power, taper = np.zeros(size // 2 + 1), np.hanning(size)
        for block in alike:
            yield block
            for channel in block.samples.T:
                frames = channel[: len(channel) // size * size].reshape(-1, size)[::every]
                spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper)
                power += (spectra.real**2 + spectra.imag**2).sum(axis=0)
        # Hiss fills every band, so only what rises well above the lower ones' mean counts.
        below, above = np.split(power, [int(highest_hz / rate * size) + 1])
        if np.maximum(above - 2 * below.mean(), 0).sum() > below.sum() + 1e-12:
            raise NothingToHear(
                f"its sound lies mostly above {highest_hz / 1000:.3g} kHz, the top of the "
                f"features' band ({above.sum() / power.sum():.0%} of its power)"
            )
