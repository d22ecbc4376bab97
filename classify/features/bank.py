"""The edge bank's features. A note's come from the counters of one window; a clip's sum up
the gains and counters of all its windows.

These choices were compared on the seven sources of notes that served for the design:

- Faint bands stay faint. All of a note's features share one scale, and a band's flutter counts for
  less if the band is quiet. Whitening the features, or counting flutter at any level, does better
  on random splits but about 5 points worse on a held-out source, because faint detail tells more
  about the studio than about the instrument.
- The resolution is coarse. Third-octave bands, finer period bins or more stages gain under one
  point, and need more counters.
- The network is small. A wider or deeper one gives no reliable gain on a held-out source. Nor does
  mixup, or weighting the notes by source.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from houghchip.audio import Recording
from houghchip.classify.cutting.note import first_window, locate_note
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.cutting.stretches import bank_samples, require_length
from houghchip.classify.features import FeatureSet
from houghchip.model.bank import BankConfig, Note
from houghchip.model.bank.config import BANK_FRAME, STEPS
from houghchip.model.bank.golden import features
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


def _names(recipe: SoundRecipe) -> list[str]:
    names = recipe.bank.counter_names
    if recipe.unit == "clip":
        names = [*(f"gain_{name}" for name in GAIN_SUMMARIES), *names[recipe.bank.first_bin :]]
    return [f"band{band}_{name}" for band in range(len(recipe.bank.channels)) for name in names]


def _as_recorded(sound: Sound) -> Floats:
    """Version 1: the bank hears the whole recording, and its trigger alone finds a note."""
    if sound.recipe.unit == "clip":
        return _of_clip(sound)
    bank = sound.recipe.bank
    note = first_window(sound.recording, bank, sound.backend)
    sound.mark_judged(note.start / bank.sample_rate, bank.window / bank.sample_rate)
    return features(bank, note).ravel().astype(float)


def _isolated(sound: Sound) -> Floats:
    """Version 2: the host first cuts the note out, or the padding off a clip."""
    if sound.recipe.unit == "clip":
        return _of_clip(sound.unpadded)
    bank, rate = sound.recipe.bank, sound.recipe.bank.sample_rate
    seconds = bank.window / rate + LATER_ONSET_SECONDS
    start, signal = locate_note(sound.recording, rate, seconds, isolate=True)
    note = first_window(Recording(signal, rate), bank, sound.backend)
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
    bank, recording = sound.recipe.bank, sound.recording
    require_length(recording.seconds, "clip")
    windows = list(sound.backend.notes(bank, bank_samples(recording, bank.sample_rate)))
    return np.hstack([_gain_summaries(bank, windows), _edge_shares(bank, windows)]).ravel()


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


FIRST_BANK = FeatureSet(
    _names,
    _as_recorded,
    classifier="net",
    reads=("bank",),
    highest_hz=22050,
    augmented=True,
    settings={"svm": {"C": 10}, "rda": {"lambda": 0.8, "gamma": 0.15}},
)
BANK = replace(FIRST_BANK, extract=_isolated, earlier=FIRST_BANK)
