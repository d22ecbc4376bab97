"""The level stage, which brings live sound to full scale without looking ahead."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from houghchip.model.config import FULL_SCALE, ChipConfig
from houghchip.model.edges import Samples, as_samples

#: After every FALL_SAMPLES, the peak loses 2**-FALL_SHIFT of itself: 23 dB a second at 44.1 kHz.
FALL_SAMPLES = 64
FALL_SHIFT = 8

Amplify = Callable[[Samples, int, int, int], tuple[Samples, int]]


def amplify(samples: Samples, start: int, peak: int, floor: int) -> tuple[Samples, int]:
    """Scale `samples` so that their running peak is full scale. Return them and the last peak.

    `start` is the position of the first one in its stream. A peak under `floor` falls no further,
    which limits the gain. Only positive samples vote, so the others become 0.
    """
    scaled = []
    for count, sample in enumerate(np.maximum(samples, 0).tolist(), start=start + 1):
        peak = max(peak, sample)
        scaled.append(sample * FULL_SCALE // (peak + 1))
        if count % FALL_SAMPLES == 0 and peak >= floor:
            peak -= (peak >> FALL_SHIFT) + 1
    return np.array(scaled, np.int16), peak


def levelled(engine: Amplify, config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Samples]:
    """Yield each chunk of a stream after the level stage. `engine` is `amplify` or its C twin."""
    floor = FULL_SCALE // config.max_gain
    start = 0
    peak = floor - 1
    for chunk in map(as_samples, chunks):
        if config.max_gain > 1:  # otherwise each positive sample would come out as it went in
            chunk, peak = engine(chunk, start, peak, floor)
            start += len(chunk)
        yield chunk
