"""Packs the shipped background: `python -m tools.pretraining.background DATA FOLDER`."""

import sys
import zipfile
from pathlib import Path

import numpy as np
import soundfile

from houghchip.classify import augmentation as alter
from houghchip.classify.training import conditions
from houghchip.classify.training.background import FILE, SPEECH, Background, Part
from houghchip.classify.training.conditions import PEAK, PRECISION
from houghchip.classify.training.surroundings import Surroundings
from houghchip.classify.training.takes import SEMITONES
from tools import shipping
from tools.pretraining import UNHEARD, is_speech

KINDS = {"synthesiser": "music", "rock": "music", "pieces": "music", "samples": "drums_and_effects"}
#: In gain steps. The network is told nothing of the edges of a band so far under the loudest, and
#: nothing at all of one so far under a recording's peak. Leaving both out saves room.
FAINT, INAUDIBLE = 120, 216


def listen(folder: Path, rooms: Surroundings) -> Background:
    """Each recording once, in the conditions that the copies of a user's clips get too."""
    random, measures, kinds, parts = np.random.default_rng(0), [], [], []
    # A user's own word may be one of Speech Commands, so those only pretrain.
    for source in sorted(set(folder.iterdir()) - {folder / "words"}):
        paths = sorted(source.glob("*.flac"))
        groups = sorted({path.stem.partition("-")[0] for path in paths})
        for path in paths:
            sound = soundfile.read(path, dtype="float32")[0]
            if source.name in UNHEARD:
                parts.append(Part.TEST)
            else:
                parts.append(Part(groups.index(path.stem.partition("-")[0]) % 5 == 4))
                semitones = SEMITONES * (1.5 if "_" in source.name and is_speech(path) else 1)
                sound = alter.transposed(sound, random.uniform(-semitones, semitones))
                sound = conditions.as_recorded(sound, random, rooms)
            levelled = conditions.levelled(conditions.measured(sound))
            heard = np.flatnonzero(levelled[..., 0].max(axis=1) > PEAK - 130)
            measures.append(levelled[: heard[-1] + 16])
            name = source.name.removeprefix("esc10_")
            kinds.append(SPEECH if is_speech(path) else KINDS.get(name, name))
    lengths = np.array([len(own) for own in measures])
    return Background(np.concatenate(measures), lengths, np.array(kinds), np.array(parts, np.int8))


def save(background: Background, path: Path) -> None:
    """Writes what `Background.load` reads."""
    measures, levels = background.measures.copy(), background.measures[..., 0]
    measures[levels < levels.max(axis=1, keepdims=True) - FAINT, 1:] = 0
    measures[levels < PEAK - INAUDIBLE] = 0
    steps = (measures // PRECISION).astype(np.int8).T.copy()
    steps[0] = np.diff(steps[0], prepend=0)
    arrays = {"steps": steps, "lengths": background.lengths}
    arrays |= {"kinds": background.kinds, "parts": background.parts}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:  # a tenth less than deflate
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array)


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:])
    save(listen(folder, Surroundings.of([], shipping.rooms(data))), FILE)
