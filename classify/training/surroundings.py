"""What a microphone hears besides the classes: rooms, noise, hum and the user's backgrounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from houghchip import store
from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.classify import augmentation
from houghchip.classify.augmentation import ECHO_DB, Wave
from houghchip.classify.cutting.stretches import cut_out
from houghchip.classify.data.folders import audio_files
from houghchip.classify.training.frames import RATE
from houghchip.model.errors import InputError

PIECE_SECONDS = 6
SHORTEST_SECONDS = 0.1  # a shorter recording gives no piece
TEST_SHARE = 1 / 3


class Piece(NamedTuple):
    """A few seconds of a background recording."""

    path: Path
    #: In samples at RATE.
    start: int
    stop: int


@dataclass(frozen=True)
class Surroundings:
    #: Of recordings in which none of the classes occurs, in order.
    pieces: tuple[Piece, ...] = ()
    #: Files of impulse responses. Made-up rooms stand in if there are none.
    rooms: tuple[Path, ...] = ()
    #: Made-up noise and rooms differ from one seed to another. Training hears those of seed 0.
    seed: int = 0

    @classmethod
    def of(cls, backgrounds: Iterable[store.PathLike], rooms: Iterable[store.PathLike]) -> Self:
        """Each path is a recording, or a folder of them. Raises InputError for any other."""
        pieces = [piece for path in _recordings(backgrounds) for piece in _cut(path)]
        responses = _recordings(rooms)
        for path in responses:
            augmentation.recorded_echoes(path, RATE)  # a bad file shows before the long work
        return cls(tuple(pieces), tuple(responses))

    def split(self) -> "tuple[Surroundings, Surroundings]":
        """Return one part to train with, and TEST_SHARE that it never hears.

        Each folder gives its last recordings to that share. If those would be over half of it, as
        with one long recording, it gives only its last part.
        """
        unheard: list[Piece] = []
        for _, group in groupby(self.pieces, lambda piece: piece.path.parent):
            of_folder = list(group)
            last_part = of_folder[round(len(of_folder) * (1 - TEST_SHARE)) :]
            last_paths = {piece.path for piece in last_part}
            last_files = [piece for piece in of_folder if piece.path in last_paths]
            leaves_enough = len(last_files) <= len(of_folder) / 2
            unheard += last_files if leaves_enough else last_part
        heard = sorted(set(self.pieces) - set(unheard))
        heard_rooms = round(len(self.rooms) * (1 - TEST_SHARE))
        return (
            Surroundings(tuple(heard), self.rooms[:heard_rooms], self.seed),
            Surroundings(tuple(unheard), self.rooms[heard_rooms:], self.seed + 1),
        )

    def in_a_room(self, signal: Wave, rate: int, random: Generator) -> Wave:
        """Return the sound with the echoes of one of the rooms."""
        echoes = augmentation.echoes_of(self.rooms, rate, random, self.seed)
        return augmentation.reverberated(signal, echoes, random.uniform(*ECHO_DB))

    def noise(self, length: int, rate: int, random: Generator) -> Wave:
        return augmentation.noise_or_hum(length, rate, random, self.seed)


def pieces_of(path: Path, pieces: Sequence[Piece], rate: int = RATE) -> Iterator[Wave]:
    """Yield the samples of pieces of one file, which are in order."""
    stretches = [(piece.start * rate // RATE, piece.stop * rate // RATE) for piece in pieces]
    for signal in cut_out(_opened(path), rate, stretches):
        yield (signal - signal.mean()).astype(np.float32)


def _cut(path: Path) -> list[Piece]:
    """Divide a recording evenly into pieces of about PIECE_SECONDS."""
    seconds = _opened(path).seconds
    if seconds < SHORTEST_SECONDS:
        return []
    count = max(round(seconds / PIECE_SECONDS), 1)
    cuts = np.linspace(0, int(seconds * RATE), count + 1).astype(int).tolist()
    return [Piece(path, start, stop) for start, stop in pairwise(cuts)]


def _recordings(paths: Iterable[store.PathLike]) -> list[Path]:
    found: list[Path] = []
    for path in map(Path, paths):
        files = list(audio_files(path)) if path.is_dir() else [path]
        if not files:
            raise InputError(f"there are no recordings in {path}")
        found += files
    return sorted({path.absolute() for path in found})


def _opened(path: Path) -> Recording:
    try:
        return Recording(path)
    except (AudioError, NothingToHear) as error:
        raise InputError(f"{path}: {error}") from None
