"""Groups decoded notes into passages and phrases, and drops those that are slides or speech.

A passage is the notes between two long pauses. They are tuned and given an instrument together. A
phrase is the notes between two short pauses.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from houghchip.classify.melody.frames import FRAME_SECONDS
from houghchip.classify.melody.note_decoding import DecodedNote
from houghchip.model.edges import Integers


@dataclass(frozen=True)
class PassageSettings:
    """Where passages and phrases end, and what does not count as a note."""

    #: A longer pause ends a phrase. It is about a breath, in which another player may take over.
    phrase_pause_seconds: float = 0.4
    #: A longer pause ends a passage.
    passage_pause_seconds: float = 3.0
    #: A passage also ends after so many notes, which keeps memory flat.
    most_passage_notes: int = 512

    # A singer slides into a note. The slide is decoded as a short and doubtful note just before it.

    #: A slide is shorter than this.
    slide_seconds: float = 0.11
    #: It also lasts less than this share of the note that it leads to.
    slide_share_of_note: float = 0.5
    #: It lies closer than this to that note.
    slide_semitones: float = 2.0
    #: The probability of its key is lower than this.
    slide_confidence: float = 0.6

    # Speech leaves a few short and doubtful notes. So a note is kept only if a sure note is near,
    # which may be the note itself, or if it stands out of the rests beside it.

    #: A note is sure if some key sounds with this mean probability.
    sure_pitched_probability: float = 0.95
    #: A note is also sure if it lasts this long, as a syllable seldom does at one pitch.
    sure_seconds: float = 0.3
    #: Notes are near if they start less than this apart.
    near_seconds: float = 1.5
    #: A note stands out if it has more than so many times the power of the rests, which is 4 dB.
    standing_out_power_ratio: float = 2.5
    #: A shorter note is never kept, since it rests on two frames or fewer.
    shortest_seconds: float = 0.055

    # The network grows sure of a held note. A long sound that it goes on doubting is mains hum.

    #: A note is dropped if it lasts this long, and the probability of its key is lower than this.
    #: Under one in two hundred held notes has less.
    hum_seconds: float = 1.0
    hum_confidence: float = 0.4


SETTINGS = PassageSettings()


def passages_of(notes: Iterable[DecodedNote]) -> Iterator[list[DecodedNote]]:
    """Yield the notes that were played or sung, a passage at a time. No passage is empty."""
    for passage in _split_at_long_pauses(notes):
        played = _without_speech_and_hum(passage)
        if played:
            yield played


def phrase_numbers(passage: Sequence[DecodedNote]) -> Integers:
    """Return the number of each note's phrase, counted from 0."""
    numbers = [0]
    for earlier, later in pairwise(passage):
        if _pause_seconds(earlier, later) > SETTINGS.phrase_pause_seconds:
            numbers.append(numbers[-1] + 1)
        else:
            numbers.append(numbers[-1])
    return np.array(numbers)


def _pause_seconds(earlier: DecodedNote, later: DecodedNote) -> float:
    return (later.start - earlier.end) * FRAME_SECONDS


def _split_at_long_pauses(notes: Iterable[DecodedNote]) -> Iterator[list[DecodedNote]]:
    """On the way, each slide becomes the start of the note that it leads to."""
    passage: list[DecodedNote] = []
    for note in notes:
        if passage and _slides_into(passage[-1], note):
            slide = passage.pop()
            note = note._replace(start=slide.start)
        if passage:
            is_full = len(passage) == SETTINGS.most_passage_notes
            if is_full or _pause_seconds(passage[-1], note) > SETTINGS.passage_pause_seconds:
                yield passage
                passage = []
        passage.append(note)
    if passage:
        yield passage


def _slides_into(first: DecodedNote, second: DecodedNote) -> bool:
    first_frames = first.end - first.start
    second_frames = second.end - second.start
    return (
        first.end == second.start
        and first_frames < SETTINGS.slide_seconds / FRAME_SECONDS
        and first_frames < SETTINGS.slide_share_of_note * second_frames
        and abs(first.pitch - second.pitch) < SETTINGS.slide_semitones
        and first.confidence < SETTINGS.slide_confidence
    )


def _without_speech_and_hum(passage: Sequence[DecodedNote]) -> list[DecodedNote]:
    starts = np.array([note.start for note in passage])
    seconds = np.array([note.end - note.start for note in passage]) * FRAME_SECONDS
    pitched = np.array([note.pitched_probability for note in passage])

    is_sure = (pitched >= SETTINGS.sure_pitched_probability) | (seconds >= SETTINGS.sure_seconds)
    seconds_to_sure_notes = np.abs(starts[:, None] - starts[is_sure]) * FRAME_SECONDS
    is_near_a_sure_note = (seconds_to_sure_notes < SETTINGS.near_seconds).any(axis=1)
    ratio = SETTINGS.standing_out_power_ratio
    stands_out = np.array([note.power > ratio * note.rest_power for note in passage])
    is_long_enough = seconds >= SETTINGS.shortest_seconds
    confidences = np.array([note.confidence for note in passage])
    is_hum = (seconds >= SETTINGS.hum_seconds) & (confidences < SETTINGS.hum_confidence)
    return list(compress(passage, is_long_enough & ~is_hum & (is_near_a_sure_note | stands_out)))
