"""Tells a data set of single notes from one of whole clips, by listening to a sample."""

import logging
import math

import numpy as np

from houghchip.audio import AudioError, NothingToHear, estimate_pitch
from houghchip.classify.cutting.note import find_note
from houghchip.classify.data.clips import Clip, Dataset, Unit

log = logging.getLogger(__name__)

RATE = 22050
SAMPLE = 24
CLEAR = 0.7  # nine notes in ten are clearer than this; most field recordings are far below
LONGEST_NOTE_SECONDS = 60


def find_unit(dataset: Dataset) -> Unit:
    if dataset.unit:
        return dataset.unit
    step = math.ceil(len(dataset.clips) / SAMPLE)
    sampled = map(_is_one_note, dataset.clips[::step])
    verdicts = [verdict for verdict in sampled if verdict is not None]
    if sum(verdicts) <= 0.6 * len(verdicts):
        return "clip"
    log.info(
        "%d of %d sampled files hold one clear pitch, so each is judged as a note, by its start. "
        "--unit clip judges all of it",
        sum(verdicts),
        len(verdicts),
    )
    return "note"


def _is_one_note(clip: Clip) -> bool | None:
    """It has a clear pitch, and still has it in its last loud half second."""
    try:
        recording = clip.open()
        if recording.seconds > LONGEST_NOTE_SECONDS:
            return False
        pitch, clarity = estimate_pitch(find_note(recording, RATE), RATE)
        signal = recording.signal(RATE)
    except (AudioError, NothingToHear):
        return None
    signal = signal - signal.mean()
    end = int(np.flatnonzero(np.abs(signal) >= np.abs(signal).max() / 10)[-1])
    if end < RATE:
        return clarity > CLEAR
    late_pitch, late_clarity = estimate_pitch(signal[end - RATE // 2 : end], RATE)
    octaves = math.log2(late_pitch / pitch)
    return min(clarity, late_clarity) > CLEAR and abs(octaves - round(octaves)) < 1 / 12
