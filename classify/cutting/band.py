"""Refuses sound that lies above what the features can hear, such as the calls of bats."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from houghchip.audio import NothingToHear, Recording
from houghchip.audio.decoding import Block

BINS = 128
#: A converter's own filter takes the last tenth, so a lower rate holds nothing above the band.
ROOMY = 2.2


def require_below(recording: Recording, highest_hz: float, times: float = 1) -> None:
    """Raises NothingToHear if there is so many `times` more power above `highest_hz` than below."""
    rate = recording.rate
    if rate > ROOMY * highest_hz and not _is_plainly_below(recording, highest_hz):
        blocks = (Block(rate, signal[:, None]) for signal in recording.blocks(rate))
        deque(watch_band(blocks, highest_hz, times, every=1), 0)


def _is_plainly_below(recording: Recording, highest_hz: float) -> bool:
    """Tell without a spectrum that under a quarter of the power can lie above `highest_hz`.

    A tone's differences from sample to sample have 4 sin²(π hz / rate) times its power.
    """
    size = _frame_size(recording.rate, highest_hz)
    power = power_of_differences = 0.0
    for block in recording.blocks(recording.rate):
        whole = block[: len(block) // size * size]
        sums, differences = whole.reshape(-1, size).sum(axis=1), whole[1:] - whole[:-1]
        # Without DC and rumble, as in `watch_band`.
        power += float(whole @ whole - sums @ sums / size)
        power_of_differences += float(differences @ differences)
    return power_of_differences < math.sin(math.pi * highest_hz / recording.rate) ** 2 * power


def _frame_size(rate: int, highest_hz: float) -> int:
    return 2 * max(BINS, 1 << round(8 * rate / highest_hz).bit_length())


def watch_band(
    blocks: Iterable[Block], highest_hz: float, times: float = 1, every: int = 4
) -> Iterator[Block]:
    """`require_below` for a stream: passes its blocks on, and raises once they have ended.

    It looks at one frame in `every`.
    """
    for rate, alike in groupby(blocks, lambda block: block.rate):
        if rate <= ROOMY * highest_hz:
            yield from alike
            continue
        size = _frame_size(rate, highest_hz)
        power, taper = np.zeros(size // 2 + 1), np.hanning(size)
        for block in alike:
            yield block
            for channel in block.samples.T:
                frames = channel[: len(channel) // size * size].reshape(-1, size)[::every]
                spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper)
                power += (spectra.real**2 + spectra.imag**2).sum(axis=0)
        # Hiss fills every band, so only what rises well above the lower ones' mean counts.
        below, above = np.split(power, [int(highest_hz / rate * size) + 1])
        if np.maximum(above - 2 * below.mean(), 0).sum() > times * below.sum() + 1e-12:
            raise NothingToHear(
                f"its sound lies mostly above {highest_hz / 1000:.3g} kHz, the top of the "
                f"features' band ({above.sum() / power.sum():.0%} of its power)"
            )
