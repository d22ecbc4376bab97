"""Transcribes a melody: the notes that the recogniser `pitch` hears, and who plays them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np

from houghchip.audio import NothingToHear, Signal
from houghchip.audio.decoding import Block
from houghchip.audio.live import blocks_of
from houghchip.audio.recording import Audio, as_recording
from houghchip.backends import as_backend
from houghchip.classify.base.spans import Source, stream_blocks
from houghchip.classify.melody.keys import key_name
from houghchip.classify.melody.note_decoding import Frames, Tone, tones
from houghchip.classify.melody.players import Players
from houghchip.classify.melody.tuning import nearest_keys
from houghchip.classify.modelfile.files import SHIPPED, SUFFIX
from houghchip.classify.recogniser.model import ChipModel, load_chip_model
from houghchip.classify.recogniser.samples import TAIL
from houghchip.model.backend import Backend
from houghchip.model.edges import Samples
from houghchip.model.recogniser import FRAME, FRONT_END

FRAME_SECONDS = FRAME / FRONT_END.sample_rate
#: A phrase and a passage end at pauses of so many seconds. A passage also ends after so many notes,
#: which keeps memory flat.
PHRASE_PAUSE, PASSAGE_PAUSE, PASSAGE_NOTES = 0.4, 3.0, 512
#: A slide into a note is no note. It is shorter than this, and less sure of its key.
SLIDE_SECONDS, SLIDE_CONFIDENCE = 0.11, 0.6
SHORTEST_SECONDS = 0.055
#: Speech leaves a few short and doubtful notes. So a note is kept only if it stands out of the
#: rests beside it, or if a note within CONTEXT_SECONDS is this surely pitched or lasts this long.
SURE_PRESENCE, SURE_SECONDS, CONTEXT_SECONDS = 0.95, 0.3, 1.5
STANDING_OUT = 2.5  # times their power
LOUDEST_VELOCITY = 110
#: A single note lasts no longer than this, and its key has this share of the time of all notes.
SINGLE_SECONDS, SINGLE_SHARE = 12, 0.85


class Note(NamedTuple):
    """A note of a melody. As text, it is a line of an Audacity label file.

    Attributes
    ----------
    start, end : float
        In seconds from the start of the recording.
    midi : int
        Its key, from 21 to 108. Middle C is 60.
    instrument : str or None
        A label of the model `instruments`. It is None for a voice or an unknown instrument.
    confidence : float
        The probability of its key, averaged over its frames.
    velocity : int
        Its loudness as MIDI gives it. The loudest note of a passage has 110, and one that is 12 dB
        quieter has half as much.
    """

    start: float
    end: float
    midi: int
    instrument: str | None
    confidence: float
    velocity: int

    @property
    def name(self) -> str:
        """The name of its key, such as "C#3"."""
        return key_name(self.midi)

    def __str__(self) -> str:
        return f"{self.start:.3f}\t{self.end:.3f}\t{self.name} {self.instrument or ''}".rstrip()


def transcribe(
    recording: Source | Iterator[Signal],
    backend: str | Backend | None = None,
    *,
    rate: float | None = None,
    instruments: bool = True,
) -> Iterator[Note]:
    """Find the notes of a melody of any length, in flat memory.

    It gives one note at a time, so it cannot transcribe chords.

    Parameters
    ----------
    recording : path, Recording, array, or an iterator of arrays
        The sound. An iterator brings it piece by piece.
    backend : {"golden", "fast", "rtl"} or Backend, optional
        What runs the recogniser `pitch`. The default is "fast". A board comes from `open_backend`.
    rate : float, optional
        The samples a second of an array or an iterator.
    instruments : bool
        Whether to name the instrument. The host does so, from the chip's frames.

    Yields
    ------
    Note
        In order, a passage at a time, up to a pause of three seconds. No two overlap.

    Raises
    ------
    ValueError
        If the recording cannot be read.
    """
    if isinstance(recording, Iterator):
        blocks: Iterable[Block] = stream_blocks(recording, rate)
    else:
        blocks = blocks_of(recording, rate)
    model, players = shipped("pitch"), Players(shipped("instruments")) if instruments else None
    return notes_in(model.chunks_of(blocks), model, as_backend(backend), players)


def pitch_of(
    recording: Audio, backend: Backend | None = None, *, rate: float | None = None
) -> int | None:
    """The MIDI key of a single note, or None for a melody or a sound without a pitch."""
    recording, seconds = as_recording(recording, rate), Counter[int]()
    if recording.seconds > SINGLE_SECONDS:
        return None
    try:
        for note in transcribe(recording, backend, instruments=False):
            seconds[note.midi] += round(1000 * (note.end - note.start) * note.confidence)
    except NothingToHear:
        return None
    return next((key for key, x in seconds.items() if x > SINGLE_SHARE * seconds.total()), None)


@cache
def shipped(name: str) -> ChipModel:
    return load_chip_model(SHIPPED / f"{name}{SUFFIX}")


def notes_in(
    chunks: Iterable[Samples], model: ChipModel, backend: Backend, players: Players | None = None
) -> Iterator[Note]:
    """`transcribe` for samples at the chip's rate, with any model trained as `pitch` is."""
    heard, unmeasured, powers = 0, np.empty(0, np.float32), np.empty(0)

    def measured() -> Iterator[Samples]:
        nonlocal heard, unmeasured, powers
        tail = np.zeros(TAIL, np.int16)
        for chunk in chain(chunks, [tail]):
            heard += len(chunk) * (chunk is not tail)
            samples = np.concatenate([unmeasured, chunk])
            whole, unmeasured = np.split(samples, [len(samples) // FRAME * FRAME])
            rows = whole.reshape(-1, FRAME)
            without_dc = np.vecdot(rows, rows) - rows.sum(axis=1) ** 2 / FRAME
            powers = np.r_[powers, np.maximum(without_dc, 1)]
            yield chunk

    def frames() -> Iterator[Frames]:
        nonlocal powers
        for piece in backend.recognise(model.recogniser, measured(), trace=True):
            own, powers = np.split(powers, [len(piece.scores)])
            assert piece.features is not None
            timbres = players.timbres(piece.features) if players else np.empty((len(own), 0))
            yield Frames(piece.features, piece.scores, own, timbres)

    for passage in filter(None, map(_without_speech, _passages(tones(frames())))):
        keys = nearest_keys(np.array([tone.pitch for tone in passage]))
        loudest = max(tone.power for tone in passage)
        pauses = [(b.start - a.end) * FRAME_SECONDS > PHRASE_PAUSE for a, b in pairwise(passage)]
        timbres, phrases = np.array([tone.timbre for tone in passage]), np.cumsum([0, *pauses])
        named = players.names(timbres, keys, phrases) if players else [None] * len(keys)
        for tone, key, player in zip(passage, keys.tolist(), named, strict=True):
            start, end = tone.start * FRAME_SECONDS, min(tone.end, heard / FRAME) * FRAME_SECONDS
            # General MIDI's amplitude is the square of the velocity.
            velocity = max(round(LOUDEST_VELOCITY * (tone.power / loudest) ** 0.25), 1)
            if end > start:
                yield Note(start, end, key, player, tone.confidence, velocity)


def _passages(found: Iterable[Tone]) -> Iterator[list[Tone]]:
    passage: list[Tone] = []
    for tone in found:
        if passage and _slides_into(passage[-1], tone):
            tone = tone._replace(start=passage.pop().start)
        pause = (tone.start - passage[-1].end) * FRAME_SECONDS if passage else 0
        if pause > PASSAGE_PAUSE or len(passage) == PASSAGE_NOTES:
            yield passage
            passage = []
        passage.append(tone)
    if passage:
        yield passage


def _slides_into(first: Tone, second: Tone) -> bool:
    frames = first.end - first.start
    return (
        first.end == second.start
        and abs(first.pitch - second.pitch) < 2
        and first.confidence < SLIDE_CONFIDENCE
        and frames < min(SLIDE_SECONDS / FRAME_SECONDS, (second.end - second.start) / 2)
    )


def _without_speech(passage: Sequence[Tone]) -> list[Tone]:
    starts, ends, presence = np.array([(x.start, x.end, x.presence) for x in passage]).T
    is_near = np.abs(starts - starts[:, None]) * FRAME_SECONDS < CONTEXT_SECONDS
    seconds = (ends - starts) * FRAME_SECONDS
    is_sure = (presence >= SURE_PRESENCE) | (seconds >= SURE_SECONDS)
    stands_out = [tone.power > STANDING_OUT * tone.rest_power for tone in passage]
    kept = ((is_near & is_sure).any(axis=1) | stands_out) & (seconds >= SHORTEST_SECONDS)
    return list(compress(passage, kept))
