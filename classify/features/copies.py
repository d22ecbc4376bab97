"""The augmented copies that models of features train on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from houghchip.audio import Recording
from houghchip.classify.augmentation import (
    ECHO_DB,
    TELEPHONE_RATE,
    Augmentation,
    Sometimes,
    Wave,
    augmented,
)
from houghchip.classify.cutting import frames
from houghchip.classify.cutting.note import NOTE_SECONDS, locate_note
from houghchip.classify.cutting.sound import whole
from houghchip.classify.cutting.stretches import require_length
from houghchip.classify.data.clips import Clip
from houghchip.classify.features.recipe import Recipe

NOTE_COPIES = 8
CLIP_COPIES = 1
FRAME_COPIES = 2
MOST_NOTE_COPIES = 40_000  # in all: a large data set has variety of its own
LONGEST_FRAME_SECONDS = 120
WIDEBAND_RATE = 16000
LATE_ONSET_SECONDS = 0.15  # a copy of a note holds its window, and this much for a later onset

#: Notes from other studios. Loud noise would hide the detail that tells instruments apart.
FOR_NOTES = Augmentation(
    semitones=(-3, 3),
    cut_seconds=Sometimes(0.3, 0.15, 0.45),
    release_seconds=Sometimes(0.1, 0.2, 0.7),
    ripple_db=4,
    tilt_db=1.5,
    cutoff_hz=Sometimes(0.3, 4096, 16384),
    echo_db=Sometimes(0.4, *ECHO_DB),
    white_rooms=True,
    noise_db=Sometimes(0.5, -70, -40),
    hum_db=Sometimes(0.2, -50, -28),
    noise_against="peak",
)
#: Speech and music in other rooms. Without these, echo and noise pass for music.
FOR_FRAMES = Augmentation(
    semitones=(-1.8, 2.4),
    echo_db=Sometimes(0.65, -12, 3),
    white_rooms=True,
    noise_db=Sometimes(0.65, -30, -5),
)


def default_copies(recipe: Recipe, clips: int = 1) -> int:
    if recipe.cut == "frames":
        return FRAME_COPIES
    if not all(part.augmented for part in recipe.sets):
        return 0
    return min(NOTE_COPIES, MOST_NOTE_COPIES // clips) if recipe.cut == "note" else CLIP_COPIES


def with_copies(clips: Sequence[Clip], copies: int) -> list[Clip]:
    """Return the clips, and then their copies.

    A copy keeps its original's fingerprint, group and source, so every split keeps them together.
    """
    trained = [clip for clip in clips if not clip.test_only]
    variants = range(1, copies + 1)
    return [*clips, *(replace(c, variant=v, training_only=True) for c in trained for v in variants)]


def copy_of(recording: Recording, recipe: Recipe, variant: int) -> tuple[Recording, float]:
    """Return copy number `variant` and the ratio of its pitch to that of the original, number 0."""
    if not variant:
        return recording, 1.0
    random = np.random.default_rng([_seed_of(recording), variant])
    if recipe.cut == "note":
        return _copy_of_note(recording, recipe, random)
    if recipe.cut == "frames":
        return _copy_for_frames(recording, random), 1.0
    # A clip only loses its treble, so that a model can do without. The first copy has the commonest
    # rate at which the features miss any.
    if recipe.highest_hz > WIDEBAND_RATE / 2:
        rate = WIDEBAND_RATE if variant == 1 else 1000 * int(random.integers(8, 32))
    else:
        rate = TELEPHONE_RATE if variant == 1 else 1000 * int(random.integers(8, 14))
    rate = min(rate, recording.rate)
    return Recording(whole(recording).signal(rate), rate), 1.0


def _copy_of_note(
    recording: Recording, recipe: Recipe, random: Generator
) -> tuple[Recording, float]:
    rate = recipe.working_rate
    window_seconds = max(recipe.note_seconds, NOTE_SECONDS)
    settings = replace(FOR_NOTES, longest_seconds=window_seconds + LATE_ONSET_SECONDS)
    fastest = 2 ** (max(settings.semitones) / 12)
    note = _note_of(recording, rate, settings.longest_seconds * fastest)
    copy = augmented(note, rate, settings, random)
    return Recording(copy.sound, rate), 2 ** (copy.semitones / 12)


def _copy_for_frames(recording: Recording, random: Generator) -> Recording:
    require_length(recording.seconds, "clip")
    rate = frames.RATE
    signal = recording.signal(rate, 0, LONGEST_FRAME_SECONDS * rate).astype(np.float32)
    return Recording(augmented(signal - signal.mean(), rate, FOR_FRAMES, random).sound, rate)


# A recording's copies are made one after another, and share these two.
@lru_cache(maxsize=1)
def _seed_of(recording: Recording) -> int:
    return int(recording.fingerprint()[:16], 16)


@lru_cache(maxsize=1)
def _note_of(recording: Recording, rate: int, seconds: float) -> Wave:
    return locate_note(recording, rate, seconds, isolate=True).signal.astype(np.float32)
