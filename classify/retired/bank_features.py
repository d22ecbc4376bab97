"""Versions 1 and 2 of the `bank` features.

A note's come from the counters of one window. A clip's sum up the gains and counters of all its
windows.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import Protocol, cast

import numpy as np

from houghchip.audio import NothingToHear, Recording, estimate_pitch
from houghchip.classify.cutting.note import LEAST_CLARITY, locate_note
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.cutting.stretches import at_full_scale, require_length
from houghchip.classify.features import FeatureSet
from houghchip.classify.retired.bank import features, hear
from houghchip.classify.retired.bank_config import BANK_FRAME, STEPS, BankConfig, Note
from houghchip.classify.retired.windows import windows
from houghchip.model.edges import Floats

LATER_ONSET_SECONDS = 0.15  # by which the bank's trigger may follow the host's onset
FEWEST_FRAMES = 3
DECAY_KEPT = 0.5  # of a short note's last slope, since most decays slow down
PERCENTILES = (10, 50, 90, 100)
LAGS = (1, 3, 9)  # frames
GAIN_SUMMARIES = (
    *(f"p{percent}" for percent in PERCENTILES),
    *(f"change{lag}" for lag in LAGS),
    *("attack", "shape", "shape_spread", "slope", "slope_spread", "slope_change"),
)


class HasBank(Protocol):
    bank: BankConfig


def _bank_of(recipe: SoundRecipe) -> BankConfig:
    return cast(HasBank, recipe).bank


def _notes(recording: Recording, bank: BankConfig) -> Iterator[Note]:
    sound = at_full_scale(lambda: recording.blocks(bank.sample_rate), recording.seconds)
    # One sample at rest comes first, so that silence before the sound changes nothing.
    for start, window in windows(bank, chain([np.zeros(1, np.int16)], sound)):
        yield hear(bank, start, window)


def _names(recipe: SoundRecipe) -> list[str]:
    bank = _bank_of(recipe)
    names = bank.counter_names
    if recipe.unit == "clip":
        names = [*(f"gain_{name}" for name in GAIN_SUMMARIES), *names[bank.first_bin :]]
    return [f"band{band}_{name}" for band in range(len(bank.channels)) for name in names]


def _as_recorded(sound: Sound) -> Floats:
    """Version 1: the bank hears the whole recording, and its trigger alone finds a note."""
    if sound.recipe.unit == "clip":
        return _of_clip(sound)
    bank = _bank_of(sound.recipe)
    note = first_window(sound.recording, bank)
    sound.mark_judged(note.start / bank.sample_rate, bank.window / bank.sample_rate)
    return features(bank, note).ravel().astype(float)


def _isolated(sound: Sound) -> Floats:
    """Version 2: the host first cuts the note out, or the padding off a clip."""
    if sound.recipe.unit == "clip":
        return _of_clip(sound.unpadded)
    bank = _bank_of(sound.recipe)
    rate = bank.sample_rate
    seconds = bank.window / rate + LATER_ONSET_SECONDS
    start, signal = locate_note(sound.recording, rate, seconds, isolate=True)
    note = first_window(Recording(signal, rate), bank)
    heard = min(len(signal) - note.start, bank.window)
    sound.mark_judged(start + note.start / rate, heard / rate)
    return features(bank, _continued(bank, note, heard // BANK_FRAME)).ravel().astype(float)


def _continued(bank: BankConfig, note: Note, frames: int) -> Note:
    """A note that ends after so many frames, as if it had gone on to the end of its window.

    Each band holds its level or goes on decaying, and flutter and edges keep their rates.
    """
    frames = max(frames, FEWEST_FRAMES)
    if frames >= bank.frames:
        return note
    heard, third = note.gains[:, :frames], frames // 3
    slope = (heard[:, -third:] - heard[:, -2 * third : -third]).mean(axis=1) / third
    fall = np.outer(DECAY_KEPT * np.minimum(slope, 0), np.arange(bank.frames - frames))
    later = heard[:, -min(third, 4) :].mean(axis=1, keepdims=True) + fall
    gains = np.hstack([heard, np.maximum(later, heard.max() - bank.depth).astype(np.int64)])

    changes = np.abs(np.diff(heard))
    flutter = [
        changes[:, (first if last <= frames else min(first, frames // 2)) - 1 : last - 1].mean(1)
        * (last - first)
        for first, last in pairwise(np.minimum((*bank.flutter_starts, bank.frames), bank.frames))
    ]
    stages = np.add.reduceat(gains, np.cumsum((0, *bank.stages[:-1])), axis=1)
    edges = note.counters[:, bank.first_bin :] * (bank.frames - 1) // frames
    return Note(note.start, gains, np.column_stack([stages, *flutter, edges]).astype(np.int64))


def _of_clip(sound: Sound) -> Floats:
    bank, recording = _bank_of(sound.recipe), sound.recording
    require_length(recording.seconds, "clip")
    notes = list(_notes(recording, bank))
    return np.hstack([_gain_summaries(bank, notes), _edge_shares(bank, notes)]).ravel()


def _gain_summaries(bank: BankConfig, windows: list[Note]) -> Floats:
    """GAIN_SUMMARIES by channel. Loud frames count most, and silence at either end not at all."""
    gains = np.hstack([window.gains for window in windows]).astype(np.float64)
    gains = np.maximum(gains - gains.max() + bank.depth, 0.0)
    heard = np.flatnonzero(gains.any(axis=0))
    gains = np.pad(gains[:, heard[0] : heard[-1] + 1], ((0, 0), (max(LAGS), 1)))
    weights = 2 ** (gains.max(axis=0) / (2 * STEPS))

    def mean(tracks: Floats) -> Floats:
        return np.average(tracks, axis=1, weights=weights[-tracks.shape[1] :])

    def spread(tracks: Floats) -> Floats:
        return np.sqrt(mean((tracks - mean(tracks)[:, None]) ** 2))

    def change(tracks: Floats, lag: int) -> Floats:
        return np.log2(1 + mean(np.abs(tracks[:, lag:] - tracks[:, :-lag])))

    steps = gains[:, 2:] - gains[:, :-2]
    up, down = (1 + (np.maximum(sign * steps, 0) ** 2).mean(axis=1) for sign in (1, -1))
    shape, slope = gains - gains.mean(axis=0), gains - np.roll(gains, 1, axis=0)
    return np.column_stack(
        [
            *np.percentile(gains[:, max(LAGS) :], PERCENTILES, axis=1),
            *(change(gains, lag) for lag in LAGS),
            *(np.log2(up / down), mean(shape), spread(shape)),
            *(mean(slope), np.log2(1 + spread(slope)), change(slope, 1)),
        ]
    )


def _edge_shares(bank: BankConfig, windows: list[Note]) -> Floats:
    """The root of each bin's share of its histogram. Loud windows count most."""
    levels = np.array([window.gains.max(axis=1, keepdims=True) for window in windows])
    counters = np.array([window.counters for window in windows])
    pooled = (counters * 2 ** ((levels - levels.max()) / (2 * STEPS))).sum(axis=0)
    starts = np.cumsum([bank.first_bin, *(len(bounds) + 1 for bounds in bank.bounds[:-1])])
    histograms = np.split(pooled, starts, axis=1)[1:]
    return np.hstack([np.sqrt(h / (h.sum(axis=1, keepdims=True) + 1)) for h in histograms])


# The window of the bank's trigger that holds the note.

FIRST_NOTES = 8  # among which a recording's note is sought
# In gain steps of 0.38 dB:
FAINT_STEPS = 96  # this far under a later sound, any sound is background
FAINT_HISS_STEPS = 16  # and hiss is background from this far
STRONG_STEPS = 48  # a strong band is within this of the strongest
STEADY_STEPS = 12  # and hiss holds its level within this


def first_window(recording: Recording, bank: BankConfig) -> Note:
    """The first window that is more than the room's noise, even if a louder sound follows."""
    require_length(recording.seconds)
    notes = list(islice(_notes(recording, bank), FIRST_NOTES))
    if not notes:
        raise NothingToHear("it is silent, or only clicks")
    if len(notes) == 1:
        return notes[0]
    loudest = max(note.gains.max() for note in notes)

    def is_background(note: Note) -> bool:
        under = loudest - note.gains.max()
        if FAINT_HISS_STEPS <= under < FAINT_STEPS:
            return _is_hiss(recording, bank, note)
        return bool(under >= FAINT_STEPS)

    return next(note for note in notes if not is_background(note))


def _is_hiss(recording: Recording, bank: BankConfig, note: Note) -> bool:
    """Its strong bands hold their level, and it has no pitch."""
    bands = note.gains.mean(axis=1)
    strong = note.gains[bands > bands.max() - STRONG_STEPS].mean(axis=0)
    parts = [part.mean() for part in np.array_split(strong, min(8, bank.frames))]
    if max(parts) - min(parts[1:]) >= STEADY_STEPS:  # the first is lower, as the filters fill
        return False
    signal = recording.signal(bank.sample_rate, max(note.start, 0), note.start + bank.window)
    return estimate_pitch(signal - signal.mean(), bank.sample_rate)[1] < LEAST_CLARITY


FIRST = FeatureSet(_names, _as_recorded, classifier="net", reads=("bank",), highest_hz=22050)
BY_VERSION = {1: FIRST, 2: replace(FIRST, extract=_isolated, earlier=FIRST)}
