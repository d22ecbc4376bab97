"""The FIR front end of a stored recogniser: from samples at 44.1 kHz to the features of frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from houghchip.classify.retired.bank import amplify, log_steps, magnitudes
from houghchip.classify.retired.bank_config import BANK_FRAME, HALF_BAND, BankConfig
from houghchip.model.design import short_hash
from houghchip.model.edges import Integers, Samples, as_samples
from houghchip.model.errors import InputError, require_range
from houghchip.model.golden import find_edges

FRAME = 1024  # samples: 23 ms
BLOCK = 128 * FRAME  # samples that are measured at once
#: The network's inputs for each band of a frame, and for the frame as a whole.
BAND_FEATURES = "shape", "change", "period", "jitter", "votes"
FRAME_FEATURES = "fall", "rise"
#: A mean over a frame's edges is a whole number in units of 1 / FINE.
FINE = 32
MAX_PERIOD = 1023  # of a channel, in units of 1 / FINE
#: A longer period counts as this long. It is in a band's own samples.
LONGEST_PERIOD = 31
#: The mean votes of a frame's edges are given as their distance from this, in units of 1 / FINE.
USUAL_VOTES = 80
#: A term is a signed feature. It is clipped to this size, and MIDDLE is added to make it a byte.
LARGEST_TERM = 127
MIDDLE = 128
#: A change of level is multiplied by this, so that it uses more of a term's range.
CHANGE_SCALE = 4

# Levels are logarithms, in steps of 0.38 dB.
#: The range of levels that the features describe, 60 dB. A band's shape is DEPTH if it is the
#: loudest, and 0 if it lies this far under the loudest. No frame counts as quieter than DEPTH.
DEPTH = 160
#: A band whose shape is FAINT or less is mostly noise, so its terms are 0. They fade in as the
#: shape rises, and have their full size from FAINT + CLEAR on.
FAINT = 40
CLEAR = 64
#: The running maximum of the level falls by one step in this many frames, or 4 dB a second.
FRAMES_A_STEP_DOWN = 4


@dataclass(frozen=True)
class FirFrontEnd:
    """All that comes before the network: the filters of the bands, and the array behind them."""

    #: Only its channels and its array are used. A recogniser has no trigger and no windows.
    bank: BankConfig
    #: The period at the middle of each channel's band, in units of 1 / FINE of its own samples.
    periods: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.periods) != len(self.bank.channels):
            raise InputError("a front end needs a period for each channel")
        require_range("a channel's period", self.periods, 1, MAX_PERIOD)

    @property
    def sample_rate(self) -> int:
        return self.bank.sample_rate

    @property
    def feature_names(self) -> list[str]:
        """The features of one frame, in order."""
        bands = range(len(self.bank.channels))
        by_band = [f"band{band}_{name}" for band in bands for name in BAND_FEATURES]
        return [*by_band, *FRAME_FEATURES]

    @cached_property
    def identity(self) -> bytes:
        """The first half of a recogniser's identity."""
        channels = [(channel.octave, channel.taps) for channel in self.bank.channels]
        array = self.bank.array
        sizes = array.sample_rate, array.classes, array.threshold
        return short_hash(f"{channels} {array.sine_table} {sizes} {self.periods}")


def features_of(front_end: FirFrontEnd, chunks: Iterable[Samples], step: int) -> Iterator[Integers]:
    """Yield [frame, feature] for each next whole `step` of samples, or for several at once."""
    peak = 0
    for measures in _measure_in_blocks(front_end, chunks, step):
        features, peak = _features(measures, peak)
        yield features


def _samples_remembered(front_end: FirFrontEnd) -> int:
    """Return how many samples before a frame its measures can depend on, in whole frames."""
    bank = front_end.bank
    # An edge depends on the array's span and a column on each side, and its jitter on two periods.
    edge_reach = bank.array.span + 2 + 2 * LONGEST_PERIOD
    reach = max(
        (len(HALF_BAND) + len(channel.taps) + edge_reach) << channel.octave
        for channel in bank.channels
    )
    frames = reach // FRAME + 1
    return (frames + 1) * FRAME  # the level of one more frame sets the gain of the first


def _measure_in_blocks(
    front_end: FirFrontEnd, chunks: Iterable[Samples], step: int
) -> Iterator[Integers]:
    """Yield the measures of whole steps, as soon as their samples have come.

    Each block starts with the last frame of the block before, which `_features` needs.
    """
    most_past = _samples_remembered(front_end) + FRAME
    # The first `past` samples of `held` have been measured already. A stream starts from silence.
    past = FRAME
    held = np.zeros(past, np.int16)
    for chunk in chunks:
        held = np.concatenate([held, as_samples(chunk)])
        while len(held) - past >= step:
            whole_steps = (len(held) - past) // step
            end = past + min(whole_steps * step, BLOCK)
            yield _measure(front_end, held[:end])[past // FRAME - 1 :]
            past = min(end, most_past)
            held = held[end - past :]


def _measure(front_end: FirFrontEnd, samples: Samples) -> Integers:
    """Return the level, period, jitter and votes of each band, as [frame, band, measure]."""
    bank = front_end.bank
    # A band's gain comes from its level in the frame before, so a silent frame goes first.
    frames = 1 + len(samples) // FRAME
    bands = magnitudes(bank, np.pad(samples, (FRAME, 0))[: frames * FRAME])

    measures = []
    for channel, usual_period, band in zip(bank.channels, front_end.periods, bands, strict=True):
        # Each octave down has half the samples. The sum is scaled to the bank's shorter frame.
        sums = band.reshape(frames, -1).sum(axis=1)
        levels = log_steps((sums << channel.octave) // (FRAME // BANK_FRAME))
        edges = find_edges(bank.array, amplify(band, levels))
        # An edge belongs to the frame of the last sample that it depends on.
        frame_of_edge = (edges.phase + bank.array.span + 1) // (FRAME >> channel.octave)
        periods, jitters = _periods_and_jitters(edges.phase)
        period = _mean_by_frame(periods, usual_period, frame_of_edge, frames)
        jitter = _mean_by_frame(jitters, 0, frame_of_edge, frames)
        votes = _mean_by_frame(edges.votes, USUAL_VOTES, frame_of_edge, frames)
        measures.append([levels, period, jitter, votes])
    return np.array(measures).transpose(2, 0, 1)[1:]


def _periods_and_jitters(phases: Integers) -> tuple[Integers, Integers]:
    """Return the period that ends at each edge, and how much it differs from the one before."""
    # A rectified wave has two edges in a period. The first two edges have none to look back to.
    periods = np.full(len(phases), LONGEST_PERIOD)
    periods[2:] = np.minimum(phases[2:] - phases[:-2], LONGEST_PERIOD)
    changes = np.abs(np.diff(periods, prepend=LONGEST_PERIOD))
    # After a long gap the jitter is 0. Otherwise it would depend on sound from any time ago.
    jitters = np.where(periods < LONGEST_PERIOD, changes, 0)
    return periods, jitters


def _mean_by_frame(values: Integers, usual: int, frame_of_edge: Integers, frames: int) -> Integers:
    """Return each frame's mean of a value of its edges, less `usual`, in units of 1 / FINE.

    A frame without edges gets 0.
    """
    counts = np.bincount(frame_of_edge, minlength=frames)[:frames]
    sums = np.bincount(frame_of_edge, values, minlength=frames)[:frames].astype(np.int64)
    means = FINE * sums // np.maximum(counts, 1)
    return np.where(counts > 0, (means - usual).clip(-LARGEST_TERM, LARGEST_TERM), 0)


def _features(measures: Integers, peak: int) -> tuple[Integers, int]:
    """Turn measures [frame, band, measure] into the network's bytes [frame, feature].

    The first frame gets no features, and is only there for the second to be compared with.
    `peak` is the running maximum of the loudest band's level, times FRAMES_A_STEP_DOWN. Its value
    after the last frame is returned too.
    """

    def change(levels: Integers, axis: int) -> Integers:
        changes: Integers = CHANGE_SCALE * np.diff(levels, axis=axis)
        return changes.clip(-LARGEST_TERM, LARGEST_TERM)

    levels_with_first = measures[..., 0]
    loudest_with_first = np.maximum(levels_with_first.max(axis=-1), DEPTH)
    levels = levels_with_first[..., 1:, :]
    loudest = loudest_with_first[..., 1:]

    # The features of each band, in the order of BAND_FEATURES.
    shape = np.maximum(levels - loudest[..., None] + DEPTH, 0)[..., None]
    level_change = change(levels_with_first, axis=-2)[..., None]
    edge_means = measures[..., 1:, :, 1:]
    terms = np.concat([level_change, edge_means], axis=-1)
    weight = np.clip(shape - FAINT, 0, CLEAR)
    by_band = np.concat([shape, MIDDLE + terms * weight // CLEAR], axis=-1)

    # In each frame, peak = max(peak - 1, FRAMES_A_STEP_DOWN * loudest). With the number of frames
    # added to both sides that is a plain running maximum, which needs no loop.
    elapsed = np.arange(1, loudest.shape[-1] + 1, dtype=loudest.dtype)
    highest = np.maximum.accumulate(FRAMES_A_STEP_DOWN * loudest + elapsed, axis=-1)
    peaks = np.maximum(highest, peak) - elapsed

    # The features of the whole frame, in the order of FRAME_FEATURES.
    fall = np.minimum(peaks // FRAMES_A_STEP_DOWN - loudest, DEPTH)
    rise = MIDDLE + change(loudest_with_first, axis=-1)
    by_frame = np.stack([fall, rise], axis=-1)

    all_bands = by_band.reshape(*loudest.shape, -1)
    return np.concat([all_bands, by_frame], axis=-1), int(peaks[-1])
