"""Finds the first note of a recording, passes over the taps and hum before it, and levels it.

This is part of what a feature set means: stored models rest on these very samples. To find all the
sounds of a recording, use `events`.
"""

import statistics
from typing import NamedTuple

import numpy as np

from houghchip.audio import NothingToHear, Recording, Signal, estimate_pitch
from houghchip.classify.cutting.stretches import (
    LEVELS_A_SECOND,
    SHORTEST_SECONDS,
    SILENCE,
    levels,
    neighbours,
    require_length,
    sounding,
    without_clicks,
)

NOTE_SECONDS = 34000 / 44100  # Röver's window
ATTACK_FRAMES = 70  # a note's level is its loudest frame within this many of its start
ONSET_SHARE = 1 / 8  # of that level
#: The frames in which the onset's sample is sought. Hum can make a note seem to start early.
SEARCH_FRAMES = 4
SEARCH_FRAMES_IN_HUM = 12
#: An onset lies this many times over the crests of hum, unless that raises its level by more than
#: MOST_RAISED times.
CREST_MARGIN = 1.2
MOST_RAISED = 3


class FoundNote(NamedTuple):
    #: In seconds into the recording. It lies before the onset, so it may be negative.
    start: float
    signal: Signal


def find_note(recording: Recording, rate: int, seconds: float = NOTE_SECONDS) -> Signal:
    """The first sound from 10 ms before its onset, for at most `seconds`, with a peak of 1."""
    return locate_note(recording, rate, seconds, isolate=False).signal


def locate_note(
    recording: Recording, rate: int, seconds: float, *, isolate: bool, over_hum: bool = False
) -> FoundNote:
    """The signal of `find_note`, which has no DC, and where it starts.

    With `isolate`, taps and hum before the note are passed over, that hum is taken out of the note,
    and digital silence after it is left out. Stored models rest on the samples of both ways.
    With `over_hum`, the crests of loud hum are not taken for the onset either.
    """
    frame = rate // LEVELS_A_SECOND
    require_length(recording.seconds)
    envelope = without_clicks(levels(recording, rate))
    if envelope.max() < SILENCE:
        raise NothingToHear("it is silent, or only clicks")
    if isolate:
        lasting = without_taps(envelope)
        earliest, background = background_end(recording, rate, lasting)
        first = _first_sound(lasting, earliest, lasting.max() * FAINT)
    else:
        earliest, background, first = 0, 0.0, _first_sound(envelope, 0, envelope.max() / 30)
    onset_frame, least = _onset_frame(envelope, first, background)

    # To the sample, so that what comes before the note cannot shift its window.
    length = round(seconds * rate)
    start = max(onset_frame - 2, 0) * frame
    search_frames = SEARCH_FRAMES_IN_HUM if over_hum and background else SEARCH_FRAMES
    signal = recording.signal(rate, start, start + max(length, rate // 2) + search_frames * frame)
    if isolate:
        signal = signal[: max(sounding(signal)[1], round(SHORTEST_SECONDS * rate) + 4 * frame)]
    if background:
        end = (earliest - 1) * frame
        before = recording.signal(rate, max(end - rate, 0), end)
        signal = without_hum(signal, before, rate)
        if over_hum:
            steady = before[len(before) // 2 :][: 2 * frame]  # a whole period of the mains
            crest = np.abs(steady - steady.mean()).max()
            least = min(max(least, CREST_MARGIN * crest), MOST_RAISED * least)
    offset = signal[onset_frame * frame - start :][: rate // 2].mean()
    loud = np.abs(signal[: search_frames * frame] - offset) >= least
    run, counts = frame // 2, np.append(0, loud.cumsum())  # a click does not last for a run
    lasts = np.append(counts[run:], np.full(run - 1, counts[-1])) - counts[:-1] >= run / 3
    onset = int(np.argmax(loud & lasts))
    require_length((len(signal) - onset) / rate)
    note = signal[max(onset - frame, 0) : max(onset - frame + length, 1)]
    note = np.concatenate([np.zeros(max(frame - onset, 0)), note - note.mean()])
    return FoundNote((start + onset - frame) / rate, _level(note, frame // 2))


def _first_sound(envelope: Signal, earliest: int, loud: float) -> int:
    """The first sound is the note, even if a louder one follows; steady noise is no sound."""
    # Three frames in a row, so that a codec's or resampler's fade-in is not taken for the floor.
    steady = neighbours(envelope, 0, 2).max(axis=1)
    floor = np.minimum.accumulate(np.where(envelope < SILENCE, np.inf, steady))
    stands_out = (envelope >= 8 * floor) & (envelope >= envelope.max() / 100)
    return earliest + int(np.argmax((stands_out | (envelope >= loud))[earliest:]))


def _onset_frame(envelope: Signal, first: int, background: float) -> tuple[int, float]:
    """Where the sound at frame `first` begins, and the level that marks its beginning."""
    attack = envelope[first : first + ATTACK_FRAMES]
    level = float(attack.max())
    least = max(level * ONSET_SHARE, 2 * background)
    rise = first + int(np.argmax(attack >= level / 3))
    quiet = np.flatnonzero(envelope[:rise] < least)
    return (int(quiet[-1]) + 1 if len(quiet) else 0), least


def _level(note: Signal, frame: int) -> Signal:
    """Scale to a peak of 1. A click that towers over the rest is clipped and sets no level."""
    peaks = np.sort(np.maximum.reduceat(np.abs(note), np.arange(0, len(note), frame)))
    third = peaks[-3:][0]
    peak = third if peaks[-1] > 2 * third else peaks[-1]
    if peak < SILENCE:
        raise NothingToHear("it is silent, or only clicks")
    return np.asarray(np.clip(note / peak, -1, 1))


# What comes before the note: taps, hum and a room's noise.

TAP_FRAMES = 7  # a tap is over sooner
LEAST_LASTING = 1 / 8  # of the loudest level; if nothing lasts at this, the taps are the sound
STEADY_FRAMES = 15  # a background holds its level for this long
STEADY_RATIO = 2.5  # and stays within this factor of it
LEAST_RISE = 3  # from a background to the note
FAINT = 1 / 60  # of a later sound; what is under this is background, whatever its pitch
LEAST_CLARITY = 0.5  # of a pitch
MAINS_HZ = 50, 60
MAINS_TOLERANCE = 0.012  # the nearest notes are 2 % away
HUM_HARMONICS = 40


def without_taps(envelope: Signal) -> Signal:
    """The envelope with each peak of under TAP_FRAMES cut off. A longer sound keeps its onset."""
    lows = neighbours(envelope, 0, TAP_FRAMES - 1).min(axis=1)
    lasting: Signal = neighbours(lows, TAP_FRAMES - 1, 0).max(axis=1)
    return lasting if lasting.max() >= LEAST_LASTING * envelope.max() else envelope


def background_end(recording: Recording, rate: int, envelope: Signal) -> tuple[int, float]:
    """The frame at which a louder sound rises out of hum or noise, and the level of that noise.

    Both are 0 if the recording starts with anything else, such as a held note.
    """
    start = int(np.argmax(envelope >= SILENCE))
    level = statistics.median(envelope[start : start + STEADY_FRAMES].tolist())
    settled = start + STEADY_FRAMES // 3  # past a fade-in
    unsteady = (envelope > level * STEADY_RATIO) | (envelope < level / STEADY_RATIO)
    if not unsteady[settled:].any():
        return 0, 0.0
    end = settled + int(np.argmax(unsteady[settled:]))
    following = envelope[end:].max()
    if end - start < STEADY_FRAMES or envelope[end] < level or following < LEAST_RISE * level:
        return 0, 0.0
    frame = rate // LEVELS_A_SECOND
    is_held_note = level > FAINT * following and _is_note(
        recording.signal(rate, start * frame, min(end, start + LEVELS_A_SECOND) * frame), rate
    )
    return (0, 0.0) if is_held_note else (end, level)


def _is_note(steady: Signal, rate: int) -> bool:
    """It has a clear pitch, which is not one of the first three harmonics of the mains."""
    steady, hums = steady - steady.mean(), np.outer(MAINS_HZ, (1, 2, 3))
    pitch, clarity = estimate_pitch(steady, rate)
    if pitch < 1.2 * hums.max():  # hiss and taps bend a low pitch by more than the tolerance
        pitch = estimate_pitch(np.convolve(steady, np.hanning(rate // 200), "valid"), rate)[0]
    return clarity >= LEAST_CLARITY and bool(np.abs(pitch / hums - 1).min() > MAINS_TOLERANCE)


def without_hum(signal: Signal, background: Signal, rate: int) -> Signal:
    """The signal less each harmonic of the mains, but by no more than `background` holds of it.

    The phases are fitted to the signal itself, so hum that has stopped is not put back.
    """
    size, harmonics = 16 * rate, np.arange(1, min(HUM_HARMONICS, rate // 125) + 1)
    taper = np.hanning(len(background))
    spectrum = np.abs(np.fft.rfft((background - background.mean()) * taper, size)) / taper.sum()
    trials = np.outer(MAINS_HZ, 1 + np.linspace(-1, 1, 241) * MAINS_TOLERANCE).ravel()
    strengths = spectrum[np.rint(np.outer(trials, harmonics) * size / rate).astype(int)]
    best = (strengths**2).sum(axis=1).argmax()

    taper = np.hanning(len(signal))
    weighted = (signal - signal.mean()) * taper / taper.sum()
    fundamental = np.exp(2j * np.pi * trials[best] * np.arange(len(signal)) / rate)
    wave = np.ones_like(fundamental)
    for most in strengths[best]:
        wave *= fundamental
        found = np.vdot(wave, weighted)
        signal = signal - 2 * (wave * found * most / max(abs(found), most, SILENCE)).real
    return signal
