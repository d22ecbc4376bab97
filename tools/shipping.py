"""Chooses the clips that the shipped models are trained on, and those that test them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import soundfile

from houghchip.audio import Signal
from houghchip.classify.data import Clip, Dataset, open_dataset
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.data.tables import read_table
from houghchip.model.errors import InputError
from tools.sources.soundfont import FONT, RATE, Part, render

SECOND_FONT = FONT.with_name("sf_GMbank.sf2")
ANY_USE = re.compile(r"CC0|MIT|[Pp]ublic domain|CC-BY-[34]\.0(?!.*Sampling)|.*without restrictions")
#: Also free for any use, but a model that hears it is offered under the same terms.
SHARE_ALIKE = re.compile(r"CC-BY-SA-[34]\.0")
FAMILIES = {
    "woodwind": ("bassoon", "clarinet", "flute", "oboe-enghorn", "saxophone"),
    "brass": ("frenchhorn", "trombone", "trumpet", "tuba"),
    "strings": ("cello", "violin-pizz", "violin-viola"),
    "guitars and basses": ("elecbass", "elecguitar", "elecguitar-dist", "synthbass"),
    "mallets": ("bells", "glockenspiel", "marimba", "vibraphone", "xylophone"),
    "keyboard": ("piano",),
}
#: Known instruments from the font, so that its sound alone does not mean "unsure". None has a
#: demo note, whose sample the font would play again; its bassoon and cello are another source's.
KNOWN: dict[str, Part] = {
    "bells": (14, range(60, 78)),
    "clarinet": (71, range(50, 91, 2)),
    "synthbass": (38, range(28, 56, 2)),
    "trombone": (57, range(40, 73, 2)),
    "trumpet": (56, range(54, 85, 2)),
    "tuba": (58, range(28, 59, 2)),
    "vibraphone": (11, range(53, 90, 2)),
    "violin-pizz": (45, range(55, 89, 2)),
}
#: The other known instruments, for a font that has no sample in common with the demo notes.
OTHERS_KNOWN: list[dict[str, Part]] = [
    {
        **{"piano": (0, range(28, 100, 4)), "glockenspiel": (9, range(79, 109, 2))},
        **{"marimba": (12, range(45, 97, 3)), "xylophone": (13, range(65, 108, 3))},
        **{"elecguitar": (27, range(40, 84, 3)), "elecguitar-dist": (30, range(40, 84, 3))},
        **{"elecbass": (33, range(28, 60, 2)), "violin-viola": (40, range(55, 94, 2))},
        **{"cello": (42, range(36, 76, 2)), "frenchhorn": (60, range(41, 77, 2))},
        **{"saxophone": (65, range(49, 81, 3)), "oboe-enghorn": (68, range(58, 90, 2))},
        **{"bassoon": (70, range(34, 72, 2)), "flute": (73, range(60, 96, 2))},
    },
    {
        **{"violin-viola": (41, range(48, 85, 3)), "saxophone": (66, range(44, 76, 3))},
        "oboe-enghorn": (69, range(52, 82, 3)),
    },
]
#: General MIDI programs: harpsichord, organs, free reeds, timpani, voices, leads, sitar, drums...
OTHER_PROGRAMS = (6, 16, 18, 19, 21, 22, 47, 52, 53, 55, 78, 80, 81, 104, 105, 109, 114, 115, 116)


def licensed_notes(data: Path) -> list[Clip]:
    """Those free for any use, without the demo notes."""
    demo = open_dataset(str(files("houghchip") / "demo")).clips
    samples = {f"debian:fluid-soundfont-gm:{clip.details['sample']}" for clip in demo}
    notes = open_dataset(data / "notes").clips
    kept = [clip for clip in notes if clip.details["origin"] not in samples]
    if len(notes) - len(kept) != len(demo):
        raise InputError("the demo notes were not all found, so they cannot be left out")
    return licensed(kept)


def speakers(data: Path) -> tuple[list[Clip], list[Clip]]:
    """Half to train on, and half to test with."""
    speech = [clip for clip in open_dataset(data / "speech_music").clips if clip.label == "speech"]
    return licensed(speech[::2]), speech[1::2]


def foreign_sounds(data: Path, folder: Path) -> Iterator[Clip]:
    from tools.pitch.scenes import speakers, voices  # only this needs pyworld

    (folder / "song").mkdir()
    for number, voice in enumerate(2 * voices(speakers(data))):
        sung = voice.sung(3, np.random.default_rng(number)).sound[: 3 * RATE]
        soundfile.write(path := folder / f"song/{number}.flac", 0.9 * sung / abs(sung).max(), RATE)
        yield Clip(path, UNSURE, f"song/{number}", source="song")
    for clip in licensed(open_dataset(data / "esc10").clips)[::4]:
        yield Clip(clip.path, UNSURE, clip.name, source="esc10")
    parts = {f"program{n}": (n, range(45 + n % 5, 85, 5)) for n in OTHER_PROGRAMS}
    yield from (replace(clip, label=UNSURE) for clip in render(FONT, parts, "fluidr3", folder))


def noise(seed: int) -> Signal:
    """A second of any colour from blue to brown, steady or dying away."""
    random = np.random.default_rng(seed)
    spectrum = np.fft.rfft(random.normal(size=RATE))
    spectrum /= np.maximum(np.arange(len(spectrum)), 20) ** random.uniform(-0.3, 1.3)
    decay = np.exp(-np.arange(RATE) / RATE * random.choice([0, 0, 3, 20]))
    return np.asarray(np.fft.irfft(spectrum) * decay)


def licensed(clips: Sequence[Clip], *, share_alike: bool = False) -> list[Clip]:
    allowed = [ANY_USE, SHARE_ALIKE] if share_alike else [ANY_USE]
    return [c for c in clips if any(terms.match(c.details["licence"]) for terms in allowed)]


def rendered_notes(folder: Path) -> list[Clip]:
    """Notes of the known instruments, from both sound fonts."""
    clips = list(render(FONT, KNOWN, "fluidr3", folder))
    for number, parts in enumerate([KNOWN, *OTHERS_KNOWN]):
        clips += render(SECOND_FONT, parts, "gmbank", folder / str(number))
    return clips


def instruments(data: Path, folder: Path) -> Dataset:
    family = {label: name for name, labels in FAMILIES.items() for label in labels}
    known = [*licensed_notes(data), *rendered_notes(folder)]
    clips = [replace(clip, details={"family": family[clip.label]}) for clip in known]
    return Dataset("instruments", (*clips, *foreign_sounds(data, folder)), "note")


def words(data: Path) -> Dataset:
    """The speakers of the fold `train`, so that the fold `test` scores the shipped model."""
    clips = open_dataset(data / "words").clips
    trained = (replace(c, fold=None, training_only=False) for c in clips if c.fold == "train")
    return Dataset("words", tuple(trained), "clip")


def sounds(data: Path) -> Dataset:
    return Dataset("sounds", tuple(licensed(open_dataset(data / "esc10").clips)), "clip")


def voices(data: Path) -> list[Path]:
    """Single words and calls, which are more like a note or a bark than read speech is."""
    clips = [*words(data).clips[::8], *open_dataset(data / "wake").clips]
    return [clip.path for clip in clips]


def rooms(data: Path, *, heard: bool = True) -> list[Path]:
    """The impulse responses of the places that training hears, or else of the others."""
    rows = read_table(data / "rooms" / "rooms.csv", ["path", "group"]).rows.values()
    unheard = sorted({row["group"] for row in rows})[::3]
    return [data / "rooms" / row["path"] for row in rows if (row["group"] not in unheard) == heard]
