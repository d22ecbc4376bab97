"""Transcribes a melody: the notes that the recogniser `pitch` hears, and their instrument.

sound -> frames -> decoded notes -> passages -> notes with keys, instruments and velocities
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from houghchip.audio import NothingToHear, Signal
from houghchip.audio.breaks import DeferredError
from houghchip.audio.live import blocks_of
from houghchip.audio.recording import Audio, as_recording
from houghchip.backends import as_backend
from houghchip.classify.base.spans import Source, stream_blocks
from houghchip.classify.melody.frames import FRAME_SECONDS, frames_of
from houghchip.classify.melody.instruments import InstrumentNamer
from houghchip.classify.melody.note_decoding import DecodedNote, decode_notes
from houghchip.classify.melody.notes import Note, measured, on_one_scale
from houghchip.classify.melody.passages import passages_of, phrase_numbers
from houghchip.classify.melody.tuning import nearest_keys
from houghchip.classify.modelfile.files import SHIPPED, SUFFIX
from houghchip.classify.recogniser.model import ChipModel, load_chip_model
from houghchip.classify.recogniser.samples import WithTail
from houghchip.model.backend import Backend
from houghchip.model.edges import Samples
from houghchip.model.recogniser import FRAME

#: A longer recording is not taken for a single note.
SINGLE_NOTE_SECONDS = 12
#: The key of a single note has more than this share of the time of all the notes that are found.
SINGLE_NOTE_SHARE = 0.85


def transcribe(
    recording: Source | Iterator[Signal],
    backend: str | Backend | None = None,
    *,
    rate: float | None = None,
    instruments: bool = True,
) -> Iterator[Note]:
    """Find the notes of a melody of any length. Only the notes take memory, not the sound.

    It gives one note at a time, so it cannot transcribe chords.

    Parameters
    ----------
    recording : path, Recording, array, or an iterator of arrays
        The sound. An iterator is a live stream, which brings it piece by piece.
    backend : {"golden", "fast", "rtl"} or Backend, optional
        What runs the recogniser `pitch`. The default is "fast". A board comes from `open_backend`.
    rate : float, optional
        The samples a second of an array or an iterator.
    instruments : bool
        Whether to name the instrument. The host does so, from the chip's frames.

    Yields
    ------
    Note
        In order, and no two overlap. Those of a recording come once all of it has been heard, since
        its loudest note sets every velocity. Those of a live stream come a passage at a time, once
        a later note or the stream's end shows that a pause of three seconds has ended it.

    Raises
    ------
    ValueError
        If the recording cannot be read. If it is cut off or damaged, the notes up to there come
        first. So they do before any error that an iterator raises, KeyboardInterrupt included.
    """
    model = shipped("pitch")
    backend = as_backend(backend)
    namer = InstrumentNamer(shipped("instruments")) if instruments else None
    if isinstance(recording, Iterator):
        return notes_in(model.chunks_of(stream_blocks(recording, rate)), model, backend, namer)
    notes = notes_in(model.chunks_of(blocks_of(recording, rate)), model, backend, namer)
    return _when_all_are_heard(notes)


def _when_all_are_heard(notes: Iterable[Note]) -> Iterator[Note]:
    with DeferredError() as deferred:
        yield from on_one_scale(deferred.until_error(notes))


def pitch_of(
    recording: Audio, backend: Backend | None = None, *, rate: float | None = None
) -> int | None:
    """Return the MIDI key of a single note, or None for a melody or a sound without a pitch."""
    recording = as_recording(recording, rate)
    if recording.seconds > SINGLE_NOTE_SECONDS:
        return None
    milliseconds = Counter[int]()  # of each key. A doubtful note counts for less
    try:
        for note in transcribe(recording, backend, instruments=False):
            milliseconds[note.midi] += round(1000 * (note.end - note.start) * note.confidence)
    except NothingToHear:
        return None
    for key, own in milliseconds.items():
        if own > SINGLE_NOTE_SHARE * milliseconds.total():
            return key
    return None


@cache
def shipped(name: str) -> ChipModel:
    """Load a shipped model, even if the working folder has a file of that name."""
    return load_chip_model(SHIPPED / f"{name}{SUFFIX}")


def notes_in(
    chunks: Iterable[Samples],
    model: ChipModel,
    backend: Backend,
    namer: InstrumentNamer | None = None,
) -> Iterator[Note]:
    """`transcribe` a live stream at the chip's rate, with any model that is trained as `pitch` is.

    If the sound or the back end breaks off, the notes up to there come first, and then the error.
    """
    with DeferredError() as deferred:
        stream = WithTail(deferred.until_error(chunks))
        frames = deferred.until_error(frames_of(stream, model.recogniser, backend, namer))
        loudest_power = 0.0
        for passage in passages_of(decode_notes(frames)):
            loudest_power = max(loudest_power, *(note.power for note in passage))
            yield from _notes_of(passage, namer, loudest_power, stream.samples / FRAME)


def _notes_of(
    passage: Sequence[DecodedNote],
    namer: InstrumentNamer | None,
    loudest_power: float,
    frames_heard: float,
) -> Iterator[Note]:
    """Give the notes of a passage their times in seconds, keys, instruments and velocities."""
    keys = nearest_keys(np.array([note.pitch for note in passage]))
    instruments: list[str | None] = [None] * len(passage)
    if namer:
        evidence = np.array([note.instrument_evidence for note in passage])
        instruments = namer.names(evidence, keys, phrase_numbers(passage))

    for decoded, key, instrument in zip(passage, keys.tolist(), instruments, strict=True):
        start = decoded.start * FRAME_SECONDS
        # No note runs on into the silence that was added after the sound.
        end = min(decoded.end, frames_heard) * FRAME_SECONDS
        if end > start:
            note = Note(start, end, key, instrument, decoded.confidence, velocity=0)
            yield measured(note, decoded.power, loudest_power)
