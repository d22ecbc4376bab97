"""Writes notes as a standard MIDI file."""

import os
from collections.abc import Iterable, Iterator

import mido

from houghchip import store
from houghchip.classify.melody.notes import Note, on_one_scale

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
TEMPO = 500_000
#: At that tempo, a tick is half a millisecond.
TICKS_A_BEAT = 960


def write_midi(notes: Iterable[Note], path: str | os.PathLike[str]) -> None:
    """Write notes as a standard MIDI file with one track.

    The notes keep their times, at a tempo of 120. Each has its velocity, and its instrument's
    General MIDI program. A note without an instrument is played on the piano.

    The notes of a live stream came before the loudest one was known. So the velocities of notes
    from `transcribe` are worked out again, unless you have changed or added any note.

    Parameters
    ----------
    notes : iterable of Note
        Such as `transcribe` yields.
    path : path
        Where to write it. The usual suffix is `.mid`.

    Raises
    ------
    OSError
        If it is read-only or cannot be written. A file that was there is then left as it was.
    """
    track = mido.MidiTrack()
    # The text marks the file as ours, which a later run may replace.
    track.append(mido.MetaMessage("text", text="houghchip"))
    track.append(mido.MetaMessage("set_tempo", tempo=TEMPO))
    # The sort is stable, so a note ends before the next one starts on the same tick.
    messages = sorted(_messages(on_one_scale(notes)), key=lambda message: message.time)
    last_tick = 0
    for message in messages:
        tick = message.time
        message.time = tick - last_tick  # a file holds the ticks between messages
        track.append(message)
        last_tick = tick
    with store.atomic_path(path) as partial:
        mido.MidiFile(type=0, ticks_per_beat=TICKS_A_BEAT, tracks=[track]).save(partial)


def _messages(notes: Iterable[Note]) -> Iterator[mido.Message]:
    """Yield the messages that play the notes, with their times in ticks from the start."""
    current_program = None
    for note in sorted(notes, key=lambda note: note.start):
        start = mido.second2tick(note.start, TICKS_A_BEAT, TEMPO)
        end = mido.second2tick(note.end, TICKS_A_BEAT, TEMPO)
        program = PROGRAMS.get(note.instrument or "", PROGRAMS["piano"])
        if program != current_program:
            current_program = program
            yield mido.Message("program_change", program=program - 1, time=start)
        yield mido.Message("note_on", note=note.midi, velocity=note.velocity, time=start)
        yield mido.Message("note_off", note=note.midi, time=end)
