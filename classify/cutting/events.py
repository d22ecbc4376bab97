"""Finds where sounds start and end, and where notes follow one another within a sound.

Only tracks of 100 values a second are ever in memory.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from houghchip.audio.recording import Audio, Recording, as_recording
from houghchip.classify.cutting.stretches import (
    LEVELS_A_SECOND,
    SHORTEST_SECONDS,
    SILENCE,
    Stretch,
    levels,
    neighbours,
    without_clicks,
)
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

NEARBY_SECONDS = 2
SILENCE_DB = 20 * math.log10(SILENCE)
ABOVE_NOISE_DB = 10
MARGIN_SECONDS = 0.03


@dataclass(frozen=True)
class Cutting:
    """What `find_events` counts as one event.

    Parameters
    ----------
    range_db : float
        An event lies within this many dB of the loudest sound within 2 s of it.
    gap : float
        Two sounds less than this many seconds apart count as one event.
    shortest, longest : float
        In seconds. A shorter event is dropped, and a longer one is split evenly.

    Raises
    ------
    InputError
        If a value is out of its range. `longest` is from 0.1 to 600 s.
    """

    range_db: float = 25.0
    gap: float = 0.1
    shortest: float = 0.05
    longest: float = 30.0

    def __post_init__(self) -> None:
        if not (0 < self.range_db < math.inf and 0 <= self.gap < math.inf):
            raise InputError("the range is a number of dB above 0, and the gap 0 s or more")
        if not (0 <= self.shortest <= self.longest and 0.1 <= self.longest <= 600):
            raise InputError("the longest event is 0.1 to 600 s, and no shorter than the shortest")


def find_sounds(decibels: Floats, levels_a_second: float, cutting: Cutting) -> Integers:
    """A row for each sound in a track of levels: its first index, and the one after its last.

    A sound stands out from the noise, and is near the level of its loudest neighbour. A steady
    track is all one sound.
    """
    heard = np.flatnonzero(decibels > SILENCE_DB)
    if not len(heard):
        return np.empty((0, 2), np.int64)
    noise = np.percentile(decibels[heard[0] : heard[-1] + 1], 10)  # padding says nothing about it
    stands_out = min(noise + ABOVE_NOISE_DB, decibels.max() - ABOVE_NOISE_DB)
    reach = round(NEARBY_SECONDS * levels_a_second)
    nearby = neighbours(decibels, reach, reach, -math.inf).max(axis=1)
    loud = decibels > np.maximum(nearby - cutting.range_db, stands_out)
    starts, stops = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2).T
    parted = (starts[1:] - stops[:-1]) / levels_a_second >= cutting.gap
    starts, stops = starts[np.r_[True, parted]], stops[np.r_[parted, True]]
    lasting = (stops - starts) / levels_a_second >= cutting.shortest
    return np.column_stack([starts, stops])[lasting]


def find_events(
    recording: Audio, cutting: Cutting | None = None, *, rate: float | None = None
) -> list[Stretch]:
    """Find the single sounds that stand out from the noise. A steady sound is one event.

    Parameters
    ----------
    recording : path, Recording or array
        The sound.
    cutting : Cutting, optional
        The limits that `houghchip events` takes as options.
    rate : float, optional
        The samples a second of an array.

    Returns
    -------
    list of (int, int)
        Each event's first sample and the one after its last, at the recording's own rate.

    Raises
    ------
    ValueError
        If the recording cannot be read.
    """
    recording = as_recording(recording, rate)
    cutting, frame = cutting or Cutting(), recording.rate // LEVELS_A_SECOND
    envelope = levels(recording, recording.rate)
    if not len(envelope):
        return []
    decibels = 20 * np.log10(without_clicks(np.pad(envelope, 2, "symmetric"))[2:-2] + SILENCE / 10)
    starts, stops = frame * find_sounds(decibels, recording.rate / frame, cutting).T
    # The margins of two events meet halfway at most.
    middles, margin = (starts[1:] + stops[:-1]) // 2, round(MARGIN_SECONDS * recording.rate)
    starts = np.maximum(starts - margin, np.r_[0, middles])
    stops = np.minimum(stops + margin, np.r_[middles, recording.frames])
    events: list[Stretch] = []
    for start, stop in zip(starts, stops, strict=True):
        pieces = math.ceil((stop - start) / int(cutting.longest * recording.rate))
        cuts = np.linspace(start, stop, pieces + 1).astype(int).tolist()
        events += pairwise(cuts)
    return events


# A slurred note brings no rise in level, so notes are told apart by the change in the spectrum.

RATE = 22050
WINDOW = 1024  # samples in a spectrum
HOP = 220  # samples from one spectrum to the next: 10 ms
LOWEST_BIN = 3  # 65 Hz
BINS = 256  # up to 5.5 kHz
BEND = 0.015
LAG = 3  # hops between the two spectra that are compared
APART = 12  # hops from one onset to the next, at least
LEAST_NOVELTY = 0.18
SHORTEST_NOTE_SECONDS = 0.1  # with its margins; the click of a sudden end is an onset too
FAINTEST = 1 / 30  # of the loudest hop


def find_notes(recording: Recording) -> Iterator[tuple[float, float, float]]:
    """The events of one player, split at each onset.

    Yields each note's start, its end and the next onset, in seconds.
    """
    sounds = np.reshape(find_events(recording), (-1, 2)) / recording.rate
    for onset, following in pairwise([*find_onsets(recording).tolist(), recording.seconds]):
        # The next event's margin lies before its onset, so it must not count for this note.
        begun = np.searchsorted(sounds[:, 0], max(following - 2 * MARGIN_SECONDS, onset))
        ends = sounds[begun - 1, 1] if begun else 0
        if ends >= onset + SHORTEST_NOTE_SECONDS and following >= onset + SHORTEST_SECONDS:
            yield onset, min(float(ends), following), following


def find_onsets(recording: Recording) -> Floats:
    """The times in seconds at which much of the spectrum is new."""
    novelty, level = (np.concatenate(track) for track in zip(*_tracks(recording), strict=True))
    nearby = neighbours(novelty * level**0.5, APART, APART)
    is_peak = nearby.argmax(axis=1) == APART
    hops = np.flatnonzero(is_peak & (novelty >= LEAST_NOVELTY) & (level > FAINTEST * level.max()))
    # The novelty peaks when the note is well inside the frame that ends at this hop.
    return np.maximum((hops + 1) * HOP - WINDOW, 0) / RATE


def _tracks(recording: Recording) -> Iterator[tuple[Floats, Floats]]:
    """By hop, the share of the root spectrum that was not there just before, and the level."""
    held, taper = None, np.hanning(WINDOW)
    context = WINDOW + (LAG + 2) * HOP
    bins = np.outer(1 + np.linspace(-BEND, BEND, 5), np.arange(LOWEST_BIN, BINS))
    bent = np.minimum(np.rint(bins).astype(int), BINS - 1) - LOWEST_BIN
    for block in filter(len, recording.blocks(RATE)):
        held = np.concatenate([np.full(context - HOP, block[0]) if held is None else held, block])
        if len(held) < context:
            continue
        frames = sliding_window_view(held, WINDOW)[::HOP]
        spectra = np.abs(np.fft.rfft(frames * taper)[:, LOWEST_BIN:BINS])
        spectra = np.maximum(spectra - 0.01 * spectra.max(axis=1, keepdims=True), 0) ** 0.5
        # Against the most of three earlier frames, each bent up and down, so that beats and
        # vibrato are not new.
        before, now = sliding_window_view(spectra, 3, axis=0).max(axis=2)[:-LAG], spectra[LAG + 2 :]
        before = before[:, bent].max(axis=1)
        novelty = np.maximum(now - before, 0).sum(axis=1) / (now.sum(axis=1) + 1e-9)
        yield novelty, frames[LAG + 2 :].std(axis=1)
        held = held[len(now) * HOP :]
