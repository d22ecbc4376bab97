"""Training notes rendered from a General MIDI sound font, by FluidSynth."""

import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import soundfile

from houghchip import store
from houghchip.audio import Signal
from houghchip.classify.data.clips import Clip, midi_to_hz
from houghchip.model.errors import InputError, ToolError

FONT = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
RATE = 44100
SLOT_SECONDS = 2  # a note is held for the first half of its slot, then cut off
VELOCITIES = (60, 110)  # in turn

#: A General MIDI program, counted from 0, and the keys to play.
Part = tuple[int, range]


def play(font: Path, score: Path) -> Signal:
    """A MIDI file as dry sound at RATE."""
    if not shutil.which("fluidsynth"):
        raise ToolError("rendering needs fluidsynth: apt install fluidsynth")
    if not font.is_file():
        raise InputError(f"{font}: no such sound font (apt install fluid-soundfont-gm)")
    audio = score.with_suffix(".wav")
    options = ["-niq", "-R0", "-C0", "-g0.5", f"-r{RATE}", "-Ofloat", "-F", str(audio)]
    options += ["-o", "synth.dynamic-sample-loading=1"]
    subprocess.run(["fluidsynth", *options, font.absolute(), score], check=True)
    return soundfile.read(audio)[0].mean(axis=1)


def render(font: Path, parts: Mapping[str, Part], source: str, folder: Path) -> Iterator[Clip]:
    """Writes dry notes under `folder`, a label a part."""
    for label, (program, keys) in parts.items():
        with tempfile.TemporaryDirectory() as scratch:
            (score := Path(scratch, "score.mid")).write_bytes(_score(program, keys))
            signal = play(font, score)
        for slot, key in enumerate(keys):
            name = f"{source}/{label}/{key:03}.flac"
            note = signal[slot * SLOT_SECONDS * RATE :][:RATE]
            if not note.any():  # a key outside the instrument's range
                continue
            with store.atomic_path(folder / name) as partial:
                soundfile.write(partial, 0.9 * note / abs(note).max(), RATE)
            yield Clip(folder / name, label, name, midi_to_hz(key), source=source)


def _score(program: int, keys: range) -> bytes:
    """A MIDI file with 20 ticks a second: 10 a beat, at the default 120 beats a minute."""
    half_slot, all_sound_off = SLOT_SECONDS * 10, (0xB0, 120, 0)
    track = [0, 0xC0, program]
    for slot, key in enumerate(keys):
        velocity = VELOCITIES[slot % len(VELOCITIES)]
        track += [half_slot - 2 if slot else 0, 0x90, key, velocity, half_slot + 2, *all_sound_off]
    track += [half_slot, 0xFF, 0x2F, 0]
    return struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, 10, b"MTrk", len(track)) + bytes(track)
