"""Gathers the recordings of the pretraining in a folder: `python -m tools.pretraining.sources`.

Its arguments are the folder of the data sets, the root under which Debian's packages are
installed, and the folder to fill. A recording lies at `SOURCE/GROUP-NUMBER.flac`, and those of one
group, such as a speaker, are held out together.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

import houghchip as hc
from houghchip.audio import Recording, Signal
from tools.pitch.scenes import voices
from tools.shipping import licensed
from tools.sources import synthesis
from tools.sources.soundfont import RATE

SECONDS = 10  # short recordings are joined, and long ones cut, to about this length
#: The word that tests a start on voices and a word that it never heard.
UNHEARD_WORD = "happy"
#: The telephone prompts that are silence or tones.
NOT_SPOKEN = re.compile(r"/(silence/\w+|beep(err)?|\w+-2tone|confbridge-(join|leave))\.g722$")

Sounds = Iterable[tuple[str, Signal]]  # each with its group


def sources(data: Path, root: Path) -> dict[str, tuple[Sounds, float]]:
    """By name, the sounds of each source, and the most minutes to take of them."""
    shared, talk = root / "usr/share", sorted((data / "talk").glob("*.opus"))

    def prompts(voice: str) -> Sounds:
        paths = sorted((shared / "asterisk/sounds" / voice).rglob("*.g722"))
        spoken = (path for path in paths if not NOT_SPOKEN.search(path.as_posix()))
        return _numbered(_joined(map(_telephone_prompt, spoken)))

    words = hc.open_dataset(data / "words").clips
    words = [c for c in words if c.fold == "train" and c.details["word"] != UNHEARD_WORD]
    words = [words[n].path for n in np.random.default_rng(0).permutation(len(words))]
    noises = sorted(licensed(hc.open_dataset(data / "esc10").clips), key=lambda clip: clip.label)
    songs = sorted((shared / "games/fretsonfire/data/songs/sectoid").glob("*/song.ogg"))
    pieces = licensed(hc.open_dataset(data / "speech_music").clips)
    pieces = [clip.path for clip in pieces if clip.path.name.startswith("librosa")]
    samples = sorted((shared / "sonic-pi/samples").glob("*.flac"))
    random = np.random.default_rng(0)
    found: dict[str, tuple[Sounds, float]] = {
        "talk": (_whole(talk), 60),
        "words": (_numbered(_joined(map(_read, words))), 100),
        "italian": (prompts("it_IT_m_Carlo"), 30),
        "russian": (prompts("ru_RU_f_IvrvoiceRU"), 30),
        "english": (prompts("en_US_f_Allison"), 12),
        "spanish": (prompts("es_MX_f_Allison"), 12),
        "french": (prompts("fr_CA_f_June"), 12),
        "song": (_numbered(voice.sung(SECONDS, random).sound for voice in voices(talk[::3])), 9),
        "synthesiser": (_numbered(synthesis.music()), 20),
        "rock": (((path.parent.name[:3], _read(path)[30 * RATE : 70 * RATE]) for path in songs), 3),
        "pieces": (_whole(pieces), 3),
        "samples": (_numbered(_joined(map(_read, samples))), 8),
    }
    for path in sorted((data / "backgrounds").glob("*.flac")):
        if path.stem != "running_tap":  # which scores the shipped models
            found[path.stem] = _numbered(_joined(map(_read, [path]))), 2
    for label, clips in groupby(noises, lambda clip: clip.label):
        found[f"esc10_{label}"] = [(str(clip.group), _read(clip.path)) for clip in clips], 4
    for voice in synthesis.VOICES:
        found[f"phrases_{voice}"] = _numbered(synthesis.speech(voice, phrases=True)), 14
        found[f"sentences_{voice}"] = _numbered(synthesis.speech(voice, phrases=False)), 20
    return found


def gather(data: Path, root: Path, folder: Path) -> None:
    for name, (sounds, minutes) in sources(data, root).items():
        if (folder / name).exists():
            continue
        (partial := folder / f".{name}").mkdir(parents=True, exist_ok=True)
        for number, (group, signal) in enumerate(sounds):
            signal = 0.9 * signal / np.abs(signal).max()
            soundfile.write(partial / f"{group}-{number}.flac", signal, RATE, compression_level=0)
            if (minutes := minutes - len(signal) / RATE / 60) <= 0:
                break
        partial.rename(folder / name)


def _read(path: Path) -> Signal:
    return Recording(path).signal(RATE)


def _telephone_prompt(path: Path) -> Signal:
    with av.open(path, format="g722") as file:
        signal = np.concatenate([frame.to_ndarray()[0] for frame in file.decode()] or [[0]])
    return soxr.resample(signal.astype(np.float32), 16_000, RATE)


def _whole(paths: list[Path]) -> Sounds:
    return ((f"{number}", _read(path)) for number, path in enumerate(paths))


def _numbered(signals: Iterable[Signal]) -> Sounds:
    return ((f"{number}", signal) for number, signal in enumerate(signals))


def _joined(signals: Iterable[Signal]) -> Iterator[Signal]:
    """The signals at one level, with a short pause after each, in lengths of SECONDS."""
    pending = np.zeros(0)
    for signal in signals:
        levelled = signal / max(np.abs(signal).max(), 1e-9)
        pending = np.concatenate([pending, levelled, np.zeros(RATE // 8)])
        while len(pending) >= SECONDS * RATE:
            yield pending[: SECONDS * RATE]
            pending = pending[SECONDS * RATE :]


if __name__ == "__main__":
    gather(*map(Path, sys.argv[1:]))
