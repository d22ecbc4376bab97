"""The golden model of the filters and the array: from samples to each frame's measures.

A stream starts as if digital silence had always come before it.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from houghchip.model.config import FULL_SCALE
from houghchip.model.edges import Integers, Samples
from houghchip.model.golden import find_edges
from houghchip.model.recogniser.front_end import (
    ARRAY,
    FINE,
    FRAME,
    MEASURES,
    OCTAVES,
    STEPS,
    UNITY,
    Band,
    FrontEnd,
    Resonator,
)

FRACTION_BITS = 2  # of an octave's samples, which so have 18 bits
HALVING = 1, 4, 6, 4, 1  # the low-pass filter before each halving of the rate
HALVING_SHIFT = 4
MAGNITUDE_SHIFT = 2  # keeps a frame's sum of magnitudes within 30 bits
#: A wave is shifted down by a bit for each doubling of its level beyond so many. That leaves a
#: steady tone an amplitude of 80 to 300, and the array finds one edge a period from 30 up.
UNSHIFTED_DOUBLINGS = 7
LARGEST_SCALED = 2047
DRIVE = 1024  # from a scaled sample to the array's input
LONGEST_TIME = 1023  # in 1 / FINE of a sample
LARGEST_TERM = 127

#: [frame, band, measure]
Measures = NDArray[np.int16]


def log_steps(value: int) -> int:
    """Return about 16 log2(value / 16), or 0 under 16, from a shift count and four leading bits."""
    value = max(value, STEPS)
    shift = value.bit_length() - STEPS.bit_length()
    return STEPS * shift + (value >> shift) - STEPS


def halve(samples: Integers) -> Integers:
    """Return the next octave's samples. The first four of `samples` are only their past."""
    totals = np.convolve(samples, HALVING, "valid")[1::2]
    halved, rest = np.divmod(totals, 1 << HALVING_SHIFT)
    # Rounding to the odd neighbour treats a sound alike whatever its sign and its DC offset.
    return np.where(rest, halved | 1, halved)


def resonate(resonator: Resonator, inputs: list[int], past: list[int]) -> list[int]:
    """Return the outputs. They start with the two of `past`, as `inputs` starts with their own."""
    gain, feedback, damping = resonator
    outputs = list(past)
    for before, now in zip(inputs, inputs[2:], strict=False):
        total = gain * (now - before) + feedback * outputs[-1] - damping * outputs[-2]
        outputs.append(int(total / UNITY))  # rounding towards zero lets silence bring it to rest
    return outputs


@dataclass
class EdgeTimer:
    """Finds the rising edges of a band's wave, and measures the time between them.

    The array says where there is an edge, but only to a whole sample. So an edge takes its time
    from the last rise through zero before it was decided, which is interpolated.
    """

    #: The last scaled samples, on which the array has yet to decide.
    past: list[int] = field(default_factory=lambda: [0] * (ARRAY.span + 2))
    since_crossing: int = LONGEST_TIME
    since_edge: int = LONGEST_TIME

    def periods(self, wave: list[int], level: int) -> list[int]:
        """Return those that end in this frame. `level` is that of the frame before."""
        shift = max(level // STEPS - UNSHIFTED_DOUBLINGS, 0)
        scaled = np.clip(np.array(wave) >> shift, -LARGEST_SCALED, LARGEST_SCALED).tolist()
        known = self.past + scaled
        heard = np.clip(DRIVE * np.array(known), 0, FULL_SCALE - 1).astype(np.int16)
        # An edge is decided `span + 1` samples after its column.
        decided = set(find_edges(ARRAY, heard).phase + ARRAY.span + 1)
        periods = []
        for n in range(len(self.past), len(known)):
            before, now = known[n - 1], known[n]
            self.since_crossing = min(self.since_crossing + FINE, LONGEST_TIME)
            self.since_edge = min(self.since_edge + FINE, LONGEST_TIME)
            if before <= 0 < now:
                self.since_crossing = FINE * now // (now - before)
            if n in decided:
                if self.since_crossing < self.since_edge < LONGEST_TIME:
                    periods.append(self.since_edge - self.since_crossing)
                self.since_edge = self.since_crossing
        self.past = known[len(scaled) :]
        return periods


@dataclass
class BandMeter:
    """Filters one band, and measures it."""

    band: Band
    #: The last two outputs of each resonator.
    first: list[int] = field(default_factory=lambda: [0, 0])
    second: list[int] = field(default_factory=lambda: [0, 0])
    level: int = 0
    timer: EdgeTimer = field(default_factory=EdgeTimer)

    def measure(self, inputs: list[int]) -> tuple[int, int]:
        """Return the MEASURES of a frame of its octave's samples, given after two earlier ones.

        The period is the mean one less that at the band's centre, or 0 in a frame that has none.
        """
        band = self.band
        first = resonate(band.resonators[0], inputs, self.first)
        second = resonate(band.resonators[1], first, self.second)
        self.first, self.second, wave = first[-2:], second[-2:], second[2:]
        periods = self.timer.periods(wave, self.level) if band.has_edges else []
        magnitudes = sum(abs(sample) >> MAGNITUDE_SHIFT for sample in wave)
        self.level = max(log_steps(magnitudes << band.octave) - band.trim, 0)
        if not periods:
            return self.level, 0
        mean = (sum(periods) + len(periods) // 2) // len(periods)
        return self.level, min(max(mean - band.period, -LARGEST_TERM), LARGEST_TERM)


class Meter:
    """Turns the next whole frames of a stream into [frame, band, measure]."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.pasts = [np.zeros(len(HALVING) - 1, np.int64) for _ in range(OCTAVES)]
        self.bands = [BandMeter(band) for band in front_end.bands]

    def __call__(self, samples: Samples) -> Measures:
        measures = [self._measure(frame) for frame in samples.reshape(-1, FRAME)]
        return np.array(measures, np.int16).reshape(-1, len(self.bands), len(MEASURES))

    def _measure(self, frame: Samples) -> list[tuple[int, int]]:
        octaves, samples = [], frame.astype(np.int64) << FRACTION_BITS
        for octave, past in enumerate(self.pasts):
            known = np.concatenate([past, samples])
            octaves.append(known[len(past) - 2 :].tolist())
            self.pasts[octave] = known[len(samples) :]
            samples = halve(known)
        return [meter.measure(octaves[meter.band.octave]) for meter in self.bands]


def measure(front_end: FrontEnd, samples: Samples) -> Measures:
    """Return the measures of a whole signal. Samples short of a last frame are dropped."""
    return Meter(front_end)(samples[: len(samples) // FRAME * FRAME])
