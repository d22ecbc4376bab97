"""A recording as frames of 20 ms at 8 kHz, and which of them are silent. Nothing looks ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from houghchip.audio import Signal
from houghchip.model.edges import Floats

RATE = 8000
SEGMENT_FRAME = 160  # samples: 20 ms
FRAMES_A_SECOND = RATE // SEGMENT_FRAME
PAST = 5 * SEGMENT_FRAME  # samples that a frame can see before its own
BATCH = 500  # frames

#: A pause this long is a silence, and what follows is a new sound.
PAUSE_FRAMES = 30
NOTHING_DB = -85
#: A frame that is this far under the recent peak is quiet, whatever it holds.
DROWNED_DB = 42
#: A frame is faint if it is this far under the recent peak, or under ALWAYS_FAINT_DB.
FAINT_DB = 22
ALWAYS_FAINT_DB = -48
PEAK_DECAY_DB = 0.5 / FRAMES_A_SECOND
#: A faint frame is quiet unless it is RISE_DB over the lowest of the last FLOOR_FRAMES,
#: or the mean `persistence` of the last TONAL_FRAMES reaches TONAL.
FLOOR_FRAMES = 50
RISE_DB = 5
TONAL_FRAMES = 10
TONAL = 0.2
#: Louder noise is quiet too, if the last HISS_FRAMES lie within HISS_DB of each other, and their
#: mean `persistence` is under HISS_TONAL.
HISS_FRAMES = 25
HISS_DB = 4
HISS_TONAL = 0.1


@dataclass(frozen=True, eq=False)
class Frames:
    #: The frames' samples, after the PAST samples before them.
    samples: Signal

    def __len__(self) -> int:
        return max(len(self.samples) - PAST, 0) // SEGMENT_FRAME

    def part(self, start: int, stop: int) -> "Frames":
        return Frames(self.samples[start * SEGMENT_FRAME : PAST + stop * SEGMENT_FRAME])

    def recent(self, size: int, earlier: int = 0) -> Floats:
        """A row a frame: the `size` samples that end with it, without DC. The rows of so many
        `earlier` frames come first."""
        first = PAST + (1 - earlier) * SEGMENT_FRAME - size
        windows = sliding_window_view(self.samples[first:], size)[::SEGMENT_FRAME]
        return np.asarray(windows - windows.mean(axis=1, keepdims=True))

    def power(self, size: int, earlier: int = 0) -> Floats:
        spectrum = np.fft.rfft(self.recent(size, earlier) * np.hanning(size))
        return np.asarray(spectrum.real**2 + spectrum.imag**2)

    @cached_property
    def decibels(self) -> Floats:
        return np.asarray(10 * np.log10((self.recent(SEGMENT_FRAME) ** 2).mean(axis=1) + 1e-14))


def persistence(power: Floats, *lags: int) -> Floats:
    """How well each spectrum's fine structure matches those `lags` frames before: 0 for noise.

    `power` starts with the rows of as many earlier frames as the longest lag.
    """
    fine, first = _fine_structure(power), max(lags)
    matches = (np.einsum("fb,fb->f", fine[first:], fine[first - lag : -lag]) for lag in lags)
    return np.column_stack(list(matches))


def glide(power: Floats, lag: int) -> Floats:
    """The best such match with the earlier spectrum moved in pitch, as a speaker's harmonics
    move; and by how much that beats the match in place."""
    fine = _fine_structure(power)
    offset, bins = power.shape[1] // 40 + 5, np.arange(fine.shape[1])
    matches = []
    for ratio in (1, 0.91, 0.94, 0.97, 1.03, 1.06, 1.09):
        source = np.clip((bins + offset) * ratio - offset, 0, len(bins) - 1.001)
        below, share = source.astype(int), source % 1
        moved = fine[:-lag, below] * (1 - share) + fine[:-lag, below + 1] * share
        matches.append(np.einsum("fb,fb->f", fine[lag:], moved))
    best = np.max(matches[1:], axis=0)
    return np.column_stack([best, np.maximum(best - matches[0], 0)])


def _fine_structure(power: Floats) -> Floats:
    """The log spectrum from 100 Hz to 2 kHz less its local mean, at unit length."""
    bins = power.shape[1]
    power = power[:, bins // 40 : bins // 2]
    spectrum = np.log(power + 1e-5 * power.mean(axis=1, keepdims=True) + 1e-30)
    sums = np.cumsum(spectrum, axis=1)
    fine = spectrum[:, 5:-4] - (sums[:, 9:] - sums[:, :-9]) / 9
    return np.asarray(fine / (np.linalg.norm(fine, axis=1, keepdims=True) + 1e-6))


@dataclass(frozen=True, eq=False)
class Run:
    """Frames in a row that are all silence, or all of one sound."""

    frames: Frames
    silent: bool
    #: Each frame's level under the recent peak, in dB.
    under_peak: Floats


class History:
    """The last values of a series that comes in pieces."""

    def __init__(self, length: int, start: float) -> None:
        self._last = np.full(length - 1, start)

    def windows(self, values: Floats) -> Floats:
        """For each value, the `length` that end with it."""
        known = np.concatenate([self._last, values])
        self._last = known[len(values) :]
        return sliding_window_view(known, len(self._last) + 1)


def runs(blocks: Iterable[Signal]) -> Iterator[Run]:
    """All whole frames of a signal at RATE. How it is cut into blocks changes nothing."""
    beds, tones = History(FLOOR_FRAMES, np.nan), History(HISS_FRAMES, 0)
    pauses, peak = History(PAUSE_FRAMES, 1), float(NOTHING_DB)
    for frames in _batches(blocks):
        level, decay = frames.decibels, PEAK_DECAY_DB * np.arange(1, len(frames) + 1)
        peaks = np.maximum(np.maximum.accumulate(level + decay), peak) - decay
        peak = peaks[-1]
        power = frames.power(2 * SEGMENT_FRAME, 2)
        # The mean over frequency of decibels hardly moves in steady noise, whatever its colour.
        bed = 10 * np.log10(power[2:, 4:-16] + 1e-14).mean(axis=1)
        # A window that starts in digital silence says nothing of the noise.
        filled = frames.recent(SEGMENT_FRAME // 4, 2)[:-2].std(axis=1) > 10 ** (NOTHING_DB / 20)
        past = beds.windows(np.where(filled, bed, np.nan))
        tonal = tones.windows(persistence(power, 2)[:, 0])
        faint = level < np.maximum(peaks - FAINT_DB, ALWAYS_FAINT_DB)
        rises = bed - np.fmin.reduce(past, axis=1) > RISE_DB
        noise = faint & ~rises & (tonal[:, -TONAL_FRAMES:].mean(axis=1) < TONAL)
        hiss = (np.ptp(past[:, -HISS_FRAMES:], axis=1) < HISS_DB) & (
            tonal.mean(axis=1) < HISS_TONAL
        )
        quiet = noise | hiss | (level < np.maximum(peaks - DROWNED_DB, NOTHING_DB))
        silent = pauses.windows(quiet.astype(float)).min(axis=1)
        changes = (np.flatnonzero(np.diff(silent)) + 1).tolist()
        for start, stop in zip([0, *changes], [*changes, len(frames)], strict=True):
            yield Run(frames.part(start, stop), bool(silent[start]), (level - peaks)[start:stop])


def _batches(blocks: Iterable[Signal]) -> Iterator[Frames]:
    held = np.empty(0)
    for block in blocks:
        if not len(held):  # the first value, so that a DC offset makes no step
            held = np.repeat(block[:1], PAST)
        held = np.concatenate([held, block])
        while len(Frames(held)) >= BATCH:
            yield Frames(held).part(0, BATCH)
            held = held[BATCH * SEGMENT_FRAME :]
    if len(held) >= PAST + SEGMENT_FRAME:
        yield Frames(held)
