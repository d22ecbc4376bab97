"""The `bank` features: statistics of the frames that the recogniser's front end measures.

A note's are the course of each band's level. A clip's sum up each band's levels and periods,
and the rhythm of groups of bands. docs/bank.md lists the other designs that were compared.
"""

from itertools import pairwise

import numpy as np

from houghchip.audio import Recording, Signal, quantise
from houghchip.classify.cutting.note import locate_note
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.cutting.stretches import KEPT_SECONDS, require_length, sounding_at
from houghchip.classify.features import FeatureSet
from houghchip.model.edges import Floats
from houghchip.model.recogniser import FRAME, FrontEnd
from houghchip.model.recogniser.front_end import SAMPLE_RATE, STEPS
from houghchip.model.recogniser.meter import Measures

#: The range of levels that count, under the loudest of any band and frame: 75 dB.
DEPTH = 200
FEWEST_FRAMES = 3


def _names(recipe: SoundRecipe) -> list[str]:
    bands = range(len(recipe.front_end.bands))
    if recipe.unit == "note":
        return [f"band{band}_{name}" for name in NOTE_SUMMARIES for band in bands]
    groups = [*(f"group{n}" for n in range(_group_count(len(bands)))), "loudest"]
    return [
        *(f"band{band}_{name}" for name in LEVEL_SUMMARIES for band in bands),
        *(f"band{band}_wobble" for band in recipe.front_end.edge_bands),
        *(f"{group}_{name}" for name in RHYTHM_SUMMARIES for group in groups),
    ]


def _extract(sound: Sound) -> Floats:
    return _of_note(sound) if sound.recipe.unit == "note" else _of_clip(sound)


def _measured(sound: Sound, signal: Signal, peak: float, delay: int = 0) -> Measures:
    """The back end's frames of a signal at full scale, which starts after `delay` zeros."""
    samples = np.zeros(max(delay + len(signal), FEWEST_FRAMES * FRAME), np.int16)
    samples[delay : delay + len(signal)] = quantise(signal, peak)
    return np.concatenate(list(sound.backend.frames(sound.recipe.front_end, [samples])))


def _levels(measures: Measures) -> Floats:
    """[frame, band] from 0 to DEPTH, whatever the sound's loudness."""
    levels = measures[..., 0].astype(float)
    return np.asarray(np.maximum(levels + (DEPTH - levels.max()), 0))


# Notes. All their features are whole steps of level, so that faint bands stay faint.

#: The frames of each stage of a note. They are short where a note changes fastest.
STAGES = np.array([1, 1, 2, 4, 4, 4, 8, 8])
NOTE_FRAMES = int(STAGES.sum())
STAGE_STARTS = np.cumsum(STAGES) - STAGES
#: With this many samples before a cut note, the first frame holds only 6 ms of its attack.
NOTE_DELAY = 128
#: The frames of the attack. The first has no flutter, since all that it shows is the onset.
ATTACK_FRAMES = 8
#: A mean change of level is multiplied by this before its logarithm is taken.
ATTACK_FLUTTER_SCALE = 14
SUSTAIN_FLUTTER_SCALE = 48
#: Of a short note's last slope, since most decays slow down.
DECAY_KEPT = 0.5
NOTE_SUMMARIES = (
    *(f"level{stage}" for stage in range(len(STAGES))),
    *("attack_flutter", "sustain_flutter"),
)


def _of_note(sound: Sound) -> Floats:
    heard = _levels(_measured(sound, _note_of(sound), 1, NOTE_DELAY))
    stages = np.add.reduceat(_continued(heard), STAGE_STARTS) / STAGES[:, None]

    changes = np.abs(heard[1:] - heard[:-1])
    # In a short note, the second half stands for the sustain.
    sustain_start = max(min(ATTACK_FRAMES, len(heard) // 2) - 1, 1)
    attack = ATTACK_FLUTTER_SCALE * changes[1 : ATTACK_FRAMES - 1].mean(axis=0)
    sustain = SUSTAIN_FLUTTER_SCALE * changes[sustain_start:].mean(axis=0)
    # A faint band flutters with the studio's noise, so it loses as much as it is faint.
    flutter = STEPS * np.log2(1 + np.array([attack, sustain])) - (DEPTH - stages.max(axis=0))
    features: Floats = np.concatenate([stages, np.maximum(flutter, 0)])
    return features.round().ravel()


def _note_of(sound: Sound) -> Signal:
    """The first note at the front end's rate, without the taps and hum before it."""
    recording, skipped = sound.recording, 0.0
    require_length(recording.seconds)
    if recording.seconds < KEPT_SECONDS:  # the search reads it twice, so it is resampled first
        skipped, signal = sounding_at(recording, SAMPLE_RATE)
        recording = Recording(signal, SAMPLE_RATE)
    seconds = (NOTE_FRAMES * FRAME - NOTE_DELAY) / SAMPLE_RATE
    start, note = locate_note(recording, SAMPLE_RATE, seconds, isolate=True, over_hum=True)
    sound.mark_judged(skipped + start, len(note) / SAMPLE_RATE)
    return note


def _continued(levels: Floats) -> Floats:
    """A note that ends early, as if each band had held its level or gone on decaying."""
    missing, third = NOTE_FRAMES - len(levels), len(levels) // 3
    if not missing:
        return levels
    slope = (levels[-third:] - levels[-2 * third : -third]).mean(axis=0) / third
    fall = np.outer(np.arange(missing), DECAY_KEPT * np.minimum(slope, 0))
    later = levels[-min(third, 2) :].mean(axis=0) + fall
    return np.concatenate([levels, np.maximum(later, 0)])


# Clips. A frame weighs the root of its amplitude, so pauses count for little.

PERCENTILES = 10, 50, 90, 100
LAGS = 1, 2, 5  # frames
LEVEL_SUMMARIES = (
    *(f"p{percent}" for percent in PERCENTILES),
    *(f"change{lag}" for lag in LAGS),
    *("attack", "shape", "shape_spread", "slope", "slope_spread", "slope_change"),
)
#: The limits of a change of period from frame to frame, in cents. A smaller one is rounding, and
#: a larger one is noise.
LEAST_WOBBLE = 4
MOST_WOBBLE = 300
#: Rhythm is measured in so many groups of neighbouring bands, and in the loudest band.
GROUPS = 4
#: The borders of the ranges in which the modulation of a group's level is measured.
MODULATION_HZ = 0, 1, 2, 4, 8, 14, 22
#: A shorter clip is padded to so many frames, so that its spectrum has a line in each range.
FEWEST_MODULATION_FRAMES = 64
#: A weaker modulation counts as none. It is a share of the group's power.
LEAST_MODULATION = 1e-3
JUMP_PERCENTILES = 25, 50, 75, 95
RHYTHM_SUMMARIES = (
    *(f"modulation{hertz}" for hertz in MODULATION_HZ[:-1]),
    *(f"jump_p{percent}" for percent in JUMP_PERCENTILES),
    "jump_kurtosis",
)


def _of_clip(sound: Sound) -> Floats:
    signal = sounding_at(sound.unpadded.recording, SAMPLE_RATE)[1]
    if np.dot(signal**2, signal) < 0:  # only rising edges are timed, so each clip gets one polarity
        signal = -signal
    measures = _measured(sound, signal, np.abs(signal).max())
    levels = _levels(measures)
    wobble = _wobble(sound.recipe.front_end, measures, levels)
    return np.concatenate([_level_summaries(levels).ravel(), wobble, _rhythm(levels).ravel()])


def _weights(levels: Floats) -> Floats:
    return np.asarray(2 ** (levels / (2 * STEPS)))


def _level_summaries(heard: Floats) -> Floats:
    """[summary, band], in the order of LEVEL_SUMMARIES."""
    levels = np.pad(heard, ((max(LAGS), 1), (0, 0)))  # a clip starts and ends in silence
    weights = _weights(levels.max(axis=1))

    def mean(tracks: Floats) -> Floats:
        return np.asarray(np.average(tracks, axis=0, weights=weights[-len(tracks) :]))

    def spread(tracks: Floats) -> Floats:
        return np.sqrt(mean((tracks - mean(tracks)) ** 2))

    def change(tracks: Floats, lag: int) -> Floats:
        return np.log2(1 + mean(np.abs(tracks[lag:] - tracks[:-lag])))

    steps = np.diff(levels, axis=0)
    rises = 1 + (np.maximum(steps, 0) ** 2).mean(axis=0)
    falls = 1 + (np.minimum(steps, 0) ** 2).mean(axis=0)
    shape = levels - levels.mean(axis=1, keepdims=True)
    slope = levels - np.roll(levels, 1, axis=1)
    return np.array(
        [
            *np.percentile(heard, PERCENTILES, axis=0),
            *(change(levels, lag) for lag in LAGS),
            *(np.log2(rises / falls), mean(shape), spread(shape)),
            *(mean(slope), np.log2(1 + spread(slope)), change(slope, 1)),
        ]
    )


def _wobble(front_end: FrontEnd, measures: Measures, levels: Floats) -> Floats:
    """How much the period of each band with edges changes. That tells tones from noise."""
    bands = np.array(front_end.edge_bands, int)
    centres = np.array([band.period for band in front_end.bands])[bands]
    cents = 1200 * np.log2(np.maximum(centres + measures[:, bands, 1], 1))
    changes = LEAST_WOBBLE + np.minimum(np.abs(np.diff(cents, axis=0)), MOST_WOBBLE)
    weights = _weights(levels[1:, bands])
    return np.asarray((np.log2(changes) * weights).sum(axis=0) / weights.sum(axis=0))


def _group_count(bands: int) -> int:
    return min(GROUPS, bands)


def _rhythm(levels: Floats) -> Floats:
    """[summary, group], in the order of RHYTHM_SUMMARIES. A jump is a change between frames."""
    groups = np.array_split(levels, _group_count(levels.shape[1]), axis=1)
    tracks = np.column_stack([*(group.mean(axis=1) for group in groups), levels.max(axis=1)])

    envelopes, size = _weights(tracks), max(len(tracks), FEWEST_MODULATION_FRAMES)
    spectra = np.abs(np.fft.rfft(envelopes - envelopes.mean(axis=0), size, axis=0)) ** 2
    shares = spectra / (envelopes**2).sum(axis=0)
    hertz = np.fft.rfftfreq(size, FRAME / SAMPLE_RATE)
    modulation = [
        np.log(LEAST_MODULATION + shares[(low <= hertz) & (hertz < high)].mean(axis=0))
        for low, high in pairwise(MODULATION_HZ)
    ]

    jumps = np.abs(np.diff(tracks, axis=0))
    usual_jumps = np.log2(1 + np.percentile(jumps, JUMP_PERCENTILES, axis=0))
    variance = (jumps**2).mean(axis=0) + 0.1  # a steady tone has none
    kurtosis = np.log(1 + (jumps**4).mean(axis=0) / variance**2)
    return np.array([*modulation, *usual_jumps, kurtosis])


BANK = FeatureSet(
    _names,
    _extract,
    classifier="net",
    reads=("bank",),
    highest_hz=SAMPLE_RATE / 2,
    augmented=True,
    settings={"svm": {"C": 10}, "rda": {"lambda": 0.8, "gamma": 0.15}},
    first_version=3,
)
