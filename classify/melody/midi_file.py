"""Writes notes as a standard MIDI file."""

import os
from collections.abc import Iterable, Iterator

import mido

from houghchip import store
from houghchip.classify.melody.transcription import Note

#: The General MIDI program for each label of `instruments`, counted from 1 as the standard does.
PROGRAMS = {
    "piano": 1,
    "glockenspiel": 10,
    "vibraphone": 12,
    "marimba": 13,
    "xylophone": 14,
    "bells": 15,
    "elecguitar": 28,
    "elecguitar-dist": 31,
    "elecbass": 34,
    "synthbass": 39,
    "violin-viola": 41,
    "cello": 43,
    "violin-pizz": 46,
    "trumpet": 57,
    "trombone": 58,
    "tuba": 59,
    "frenchhorn": 61,
    "saxophone": 66,
    "oboe-enghorn": 69,
    "bassoon": 71,
    "clarinet": 72,
    "flute": 74,
}
#: No beat is sought, so the tempo is MIDI's default: 120 beats a minute, in microseconds a beat.
TEMPO, TICKS_A_BEAT = 500_000, 960


def write_midi(notes: Iterable[Note], path: str | os.PathLike[str]) -> None:
    """Write notes as a standard MIDI file with one track.

    The notes keep their times, at a tempo of 120. Each has its velocity, and its instrument's
    General MIDI program. A note without an instrument is played on the piano.

    Parameters
    ----------
    notes : iterable of Note
        Such as `transcribe` yields.
    path : path
        Where to write it. The usual suffix is `.mid`.

    Raises
    ------
    OSError
        If it cannot be written. A file that was there is then left as it was.
    """
    # The text marks the file as ours, which a later run may replace.
    heading = mido.MetaMessage("text", text="houghchip"), mido.MetaMessage("set_tempo", tempo=TEMPO)
    track, now = mido.MidiTrack(heading), 0
    # The sort is stable, so a note ends before the next one starts on the same tick.
    for message in sorted(_messages(notes), key=lambda message: message.time):
        message.time, now = message.time - now, message.time
        track.append(message)
    with store.atomic_path(path) as partial:
        mido.MidiFile(type=0, ticks_per_beat=TICKS_A_BEAT, tracks=[track]).save(partial)


def _messages(notes: Iterable[Note]) -> Iterator[mido.Message]:
    """Their times are in ticks from the start."""
    selected = None
    for note in sorted(notes, key=lambda note: note.start):
        start, end = (mido.second2tick(x, TICKS_A_BEAT, TEMPO) for x in (note.start, note.end))
        program = PROGRAMS.get(note.instrument or "", PROGRAMS["piano"])
        if program != selected:
            selected = program
            yield mido.Message("program_change", program=program - 1, time=start)
        yield mido.Message("note_on", note=note.midi, velocity=note.velocity, time=start)
        yield mido.Message("note_off", note=note.midi, time=end)
