"""The FIR bank's arithmetic, from a window of samples to its counters and features."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from houghchip.classify.retired.bank_config import (
    BAND_SHIFT,
    BANK_FRAME,
    DRIVE,
    HALF_BAND,
    HALF_BAND_SHIFT,
    RUN,
    STEPS,
    BankConfig,
    Note,
)
from houghchip.model.config import FULL_SCALE
from houghchip.model.edges import Edges, Integers, Samples
from houghchip.model.golden import find_edges

LOUDEST = FULL_SCALE - 1


def log_steps(values: ArrayLike) -> Integers:
    """Return about 16 log2(value / 16), or 0 under 16, from a shift count and four leading bits."""
    values = np.maximum(values, STEPS)
    shift = np.searchsorted(2 * STEPS << np.arange(32), values, side="right")
    return np.asarray(STEPS * shift + (values >> shift) - STEPS, np.int64)


def magnitudes(config: BankConfig, window: Samples) -> list[Integers]:
    """Return each channel's band, rectified so that the array finds edges of both polarities."""

    def fir(taps: tuple[int, ...], x: Integers) -> Integers:
        rest = np.full(len(taps) - 1, window[0])  # as if the first sample had always been
        return np.convolve(np.concatenate([rest, x]), taps, mode="valid")

    octaves = [window.astype(np.int64)]
    for _ in range(max(channel.octave for channel in config.channels)):
        total = fir(HALF_BAND, octaves[-1])[1::2]
        # Halves round away from zero, so that an inverted note gives the same magnitudes.
        rounded = (total + (1 << HALF_BAND_SHIFT - 1) - (total < 0)) >> HALF_BAND_SHIFT
        octaves.append(np.clip(rounded, -LOUDEST, LOUDEST))
    return [np.abs(fir(c.taps, octaves[c.octave])) >> BAND_SHIFT for c in config.channels]


def find_gains(config: BankConfig, bands: list[Integers]) -> Integers:
    """Return each frame's log level, held within `depth` of the loudest of any band so far."""
    sums = [band.reshape(config.frames, -1).sum(axis=1) for band in bands]
    levels = log_steps([s << c.octave for s, c in zip(sums, config.channels, strict=True)])
    loudest: Integers = np.maximum.accumulate(levels.max(axis=0))
    return levels.clip(min=loudest - config.depth)


def amplify(band: Integers, gains: Integers) -> Samples:
    """Scale each frame so that the previous one's mean would be full scale. Silence the first."""
    frames = band.reshape(len(gains), -1)
    shift, step = np.divmod(gains[:-1, None], STEPS)
    coarse = np.minimum((frames[1:] * 4 * BANK_FRAME) >> shift, 255)
    scaled = np.minimum(coarse * np.array(DRIVE)[step], LOUDEST)
    return np.concatenate([np.zeros_like(frames[0]), scaled.ravel()]).astype(np.int16)


def count(config: BankConfig, gains: Integers, edges: Edges) -> Integers:
    """Return a channel's counters: sums of its gains and their changes, and edge histograms."""
    phase = np.concatenate([[0, 0], edges.phase])
    periods = phase[2:] - phase[:-2]  # a rectified wave has two edges a period
    runs = np.diff(edges.phase[RUN - 1 :: RUN], prepend=0)
    drifts = np.abs(np.diff(runs, prepend=0))
    histograms = [
        np.bincount(np.searchsorted(bounds, values, side="right"), minlength=len(bounds) + 1)
        for bounds, values in zip(
            config.bounds, (periods, edges.amplitude_class, drifts), strict=True
        )
    ]
    by_stage = np.add.reduceat(gains, np.cumsum((0, *config.stages[:-1])))
    changes = np.abs(np.diff(gains, prepend=0))
    flutter = [changes[a:b].sum() for a, b in pairwise((*config.flutter_starts, None))]
    return np.concatenate([by_stage, np.array(flutter, np.int64), *histograms])


def hear(config: BankConfig, start: int, window: Samples) -> Note:
    bands = magnitudes(config, window)
    gains = find_gains(config, bands)
    edges = []
    for band, gain in zip(bands, gains, strict=True):
        found = find_edges(config.array, amplify(band, gain))
        # The array is not flushed: an edge counts if the window holds all that decides it.
        edges.append(found[found.phase + config.array.span + 1 < len(band)])
    counters = np.array([count(config, *channel) for channel in zip(gains, edges, strict=True)])
    return Note(start, gains, counters)


MOST_FLUTTER = (1 << 16) - 1


def features(config: BankConfig, note: Note) -> Integers:
    """Return a note's features as [channel, counter], from 0 to 255, whatever its loudness.

    A stage's feature is its mean gain, on a scale where the note's highest gain is `depth`. Every
    other count is turned into a logarithm. A quiet channel's logarithms are then lowered by its
    distance from the loudest channel, because they are mostly noise.
    """
    stages, drifts = len(config.stages), len(config.drift_bounds) + 1
    means = note.counters[:, :stages] // config.stages
    levels = np.maximum(means - note.gains.max() + config.depth, 0)

    flutter = np.minimum(note.counters[:, stages : config.first_bin] * STEPS, MOST_FLUTTER)
    bins = note.counters[:, config.first_bin :] << [[channel.octave] for channel in config.channels]
    bins[:, -drifts:] *= RUN
    logs = log_steps(np.hstack([flutter, bins])) + levels.max(axis=1, keepdims=True) - config.depth
    return np.hstack([levels, np.maximum(logs, 0)])
