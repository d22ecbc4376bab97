"""The sound in which no class occurs: what the package ships, and what the user adds.

The package holds hours of speech, music and household sound as the front end's measures, which take
less room than any codec and need no decoding. `tools/pretraining` makes that file.
"""

import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from houghchip.classify import augmentation as alter
from houghchip.classify.modelfile.files import SHIPPED
from houghchip.classify.training import conditions
from houghchip.classify.training.conditions import BANDS, PRECISION, Measures
from houghchip.classify.training.surroundings import Surroundings, pieces_of
from houghchip.model.edges import Integers

PRETRAINED = SHIPPED / "pretrained"
FILE = PRETRAINED / "background.npz"
SPEECH, SONG, MUSIC = "speech", "song", "music"  # among its kinds
CHUNK_FRAMES = 1 << 14  # six minutes, which are scored at once
#: Of the user's background, training holds so many pieces in memory: twenty minutes. The search
#: for false alarms reads all the rest from a temporary file.
KEPT_PIECES = 200
SEMITONES = 4.0


class Part(IntEnum):
    """No speaker or piece of music is in two parts."""

    TRAINING = 0
    #: Sets the threshold.
    VALIDATION = 1
    #: Is for `evaluate`, and has no say in a model.
    TEST = 2


@dataclass(frozen=True, eq=False)
class Background:
    """Recordings end to end."""

    measures: Measures
    #: For each recording: its number of frames, its kind, such as "speech" or "dog", and its part.
    lengths: Integers
    kinds: NDArray[np.str_]
    parts: Integers

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            steps = file["steps"].astype(np.int16)  # [measure, band, frame]
            np.cumsum(steps[0], axis=-1, out=steps[0])  # levels are stored as changes
            measures = np.ascontiguousarray(steps.T)
            measures *= PRECISION
            return cls(measures, file["lengths"], file["kinds"], file["parts"])

    def of(self, part: Part, without: Collection[str] = ()) -> Self:
        """The recordings of one part, less some kinds."""
        kept = (self.parts == part) & ~np.isin(self.kinds, list(without))
        measures = self.measures[np.repeat(kept, self.lengths)]
        return type(self)(measures, self.lengths[kept], self.kinds[kept], self.parts[kept])

    def chunks(self) -> Iterator[Measures]:
        return (
            self.measures[n : n + CHUNK_FRAMES] for n in range(0, len(self.measures), CHUNK_FRAMES)
        )


@cache
def shipped_background() -> Background:
    return Background.load(FILE)


class OwnBackground:
    """The user's recordings, however long, in temporary files. Each fifth minute is held out."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._files: dict[Part, IO[bytes]] = {
            part: tempfile.TemporaryFile()  # noqa: SIM115
            for part in (Part.TRAINING, Part.VALIDATION)
        }
        #: Pieces from all over the training part, each as it is and in other conditions.
        self.kept: list[Measures] = []
        count, number = len(surroundings.pieces), 0
        run, random = min(count // 10 + 1, 10), np.random.default_rng(surroundings.seed)
        for path, pieces in groupby(surroundings.pieces, lambda piece: piece.path):
            for signal in pieces_of(path, list(pieces)):
                held_out, measures = number // run % 5 == 4, conditions.measured(signal)
                self._files[Part(held_out)].write(measures.tobytes())
                if not held_out and number % (count // KEPT_PIECES + 1) == 0:
                    other = alter.transposed(signal, random.uniform(-SEMITONES, SEMITONES))
                    other = conditions.as_recorded(other, random, surroundings)
                    self.kept += [measures, conditions.measured(other)]
                number += 1

    def chunks(self, part: Part) -> Iterator[Measures]:
        (file := self._files[part]).seek(0)
        while data := file.read(CHUNK_FRAMES * conditions.SILENCE.nbytes):
            yield np.frombuffer(data, np.int16).reshape(-1, BANDS, len(PRECISION))

    def close(self) -> None:
        for file in self._files.values():
            file.close()
