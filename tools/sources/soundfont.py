"""Training notes rendered from a General MIDI sound font, by FluidSynth."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from itertools import cycle
from pathlib import Path

import mido
import soundfile

from houghchip import store
from houghchip.audio import Signal
from houghchip.classify.data.clips import Clip, midi_to_hz
from houghchip.model.errors import InputError, ToolError

FONT = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
RATE = 44100

NOTE_SECONDS = 1  # what is kept of each note
HELD_SECONDS = 1.1  # a note is cut off after this time, so that the cut is not in what is kept
SLOT_SECONDS = 2  # from one note's start to the next one's
VELOCITIES = (60, 110)  # in turn, because many fonts have a soft and a loud recording
PEAK = 0.9  # of each written note, a little under full scale

TICKS_A_SECOND = 20
BEATS_A_SECOND = 2  # the tempo of a MIDI file that sets none
ALL_SOUND_OFF = 120  # the MIDI controller that stops a note with no release

FLUIDSYNTH_OPTIONS = [
    "--no-midi-in",
    "--no-shell",
    "--quiet",
    "--reverb=0",
    "--chorus=0",
    "--gain=0.5",
    f"--sample-rate={RATE}",
    "--audio-file-format=float",
    "-osynth.dynamic-sample-loading=1",  # reads only the instruments that are played
]

#: A General MIDI program, counted from 0, and the keys to play.
Part = tuple[int, range]


def play(font: Path, score: Path) -> Signal:
    """Return a MIDI file as dry sound at RATE. This leaves a WAV file beside the score."""
    if not shutil.which("fluidsynth"):
        raise ToolError("rendering needs fluidsynth: apt install fluidsynth")
    if not font.is_file():
        raise InputError(f"{font}: no such sound font (apt install fluid-soundfont-gm)")
    audio = score.with_suffix(".wav")
    options = [*FLUIDSYNTH_OPTIONS, f"--fast-render={audio}"]
    subprocess.run(["fluidsynth", *options, font.absolute(), score], check=True)
    stereo, _ = soundfile.read(audio)
    mono: Signal = stereo.mean(axis=1)
    return mono


def render(font: Path, parts: Mapping[str, Part], source: str, folder: Path) -> Iterator[Clip]:
    """Write each note of each part to `folder/source/label/key.flac`, and yield its clip.

    The keys of `parts` are the labels.
    """
    for label, (program, keys) in parts.items():
        with tempfile.TemporaryDirectory() as scratch:
            score = Path(scratch, "score.mid")
            _score(program, keys).save(score)
            signal = play(font, score)
        for slot, key in enumerate(keys):
            start = slot * SLOT_SECONDS * RATE
            note = signal[start : start + NOTE_SECONDS * RATE]
            if not note.any():  # the key is outside the instrument's range
                continue
            name = f"{source}/{label}/{key:03}.flac"
            with store.atomic_path(folder / name) as partial:
                soundfile.write(partial, PEAK * note / abs(note).max(), RATE)
            yield Clip(folder / name, label, name, midi_to_hz(key), source=source)


def _score(program: int, keys: range) -> mido.MidiFile:
    """Return a score with each key in a slot of its own."""
    held_ticks = round(HELD_SECONDS * TICKS_A_SECOND)
    silent_ticks = SLOT_SECONDS * TICKS_A_SECOND - held_ticks
    score = mido.MidiFile(type=0, ticks_per_beat=TICKS_A_SECOND // BEATS_A_SECOND)
    track = score.add_track()
    track.append(mido.Message("program_change", program=program))
    wait = 0  # a message's time counts from the message before
    for key, velocity in zip(keys, cycle(VELOCITIES)):
        track.append(mido.Message("note_on", note=key, velocity=velocity, time=wait))
        track.append(mido.Message("control_change", control=ALL_SOUND_OFF, time=held_ticks))
        wait = silent_ticks
    track.append(mido.MetaMessage("end_of_track", time=wait))
    return score
