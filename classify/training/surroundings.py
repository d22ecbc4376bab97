"""What a microphone hears besides the classes: rooms, noise, hum and the user's backgrounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from houghchip import store
from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.classify.augmentation import (
    ECHO_DB,
    ECHO_SECONDS,
    Wave,
    hum,
    made_up_echoes,
    noise,
    reverberated,
)
from houghchip.classify.cutting.stretches import cut_out
from houghchip.classify.data.folders import audio_files
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FRONT_END

RATE = FRONT_END.sample_rate
PIECE_SECONDS = 6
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
    #: Made-up noise and rooms differ from one seed to another.
    seed: int = 0

    @classmethod
    def of(cls, backgrounds: Iterable[store.PathLike], rooms: Iterable[store.PathLike]) -> Self:
        """Each path is a recording, or a folder of them. Raises InputError for any other."""
        pieces, size = [], PIECE_SECONDS * RATE
        for path in _recordings(backgrounds):
            length = int(_opened(path).seconds * RATE)
            count = max(round(length / size), 1) if length >= RATE // 10 else 0
            cuts = np.linspace(0, length, count + 1).astype(int).tolist()
            pieces += [Piece(path, start, stop) for start, stop in pairwise(cuts)]
        surroundings = cls(tuple(pieces), tuple(_recordings(rooms)))
        for path in surroundings.rooms:
            _response(path)
        return surroundings

    def split(self, share: float = TEST_SHARE) -> "tuple[Surroundings, Surroundings]":
        """One part to train with, and a `share` that it never hears.

        Each folder gives its last recordings to that share, and a lone recording its last part.
        """
        unheard: list[Piece] = []
        for _, group in groupby(self.pieces, lambda piece: piece.path.parent):
            own = list(group)
            last = own[round(len(own) * (1 - share)) :]
            whole_files = [p for p in own if last and p.path >= last[0].path]
            unheard += whole_files if len(whole_files) < len(own) else last
        heard, rooms = sorted(set(self.pieces) - set(unheard)), round(len(self.rooms) * (1 - share))
        return (
            Surroundings(tuple(heard), self.rooms[:rooms], self.seed),
            Surroundings(tuple(unheard), self.rooms[rooms:], self.seed + 1),
        )

    def in_a_room(self, signal: Wave, random: np.random.Generator) -> Wave:
        """The sound with the echoes of a room, from 18 dB under the direct sound to 3 dB over."""
        if self.rooms:
            echoes = _response(self.rooms[random.integers(len(self.rooms))])
        else:
            echoes = made_up_echoes(RATE, random, self.seed)
        return reverberated(signal, echoes, random.uniform(*ECHO_DB))

    def noise(self, length: int, random: np.random.Generator) -> Wave:
        """Made-up noise of any colour, or hum, with a power of 1."""
        signal = noise(length, RATE, random, self.seed)
        return _under_hum(signal, random, self.seed) if random.random() < 0.25 else signal


def pieces_of(path: Path, pieces: Sequence[Piece]) -> Iterator[Wave]:
    """The samples of pieces of one file, which are in order."""
    for signal in cut_out(_opened(path), RATE, [piece[1:] for piece in pieces]):
        yield (signal - signal.mean()).astype(np.float32)


def _under_hum(signal: Wave, random: np.random.Generator, seed: int) -> Wave:
    """Hum with up to as much of the noise, together of a power of 1."""
    share = 10 ** random.uniform(-4, 0)
    return np.asarray(
        (share * signal + hum(len(signal), RATE, random, seed)) / (1 + share**2) ** 0.5
    )


@lru_cache(maxsize=256)
def _response(path: Path) -> Wave:
    """The echoes in a file's impulse response, without the direct sound, and as strong as that."""
    signal = _opened(path).signal(RATE, 0, 10 * RATE)
    tail = signal[int(np.abs(signal).argmax()) if len(signal) else 0 :][: int(ECHO_SECONDS * RATE)]
    tail[: RATE // 500] = 0
    if not tail.any():
        raise InputError(f"{path} is no impulse response: it has no echoes")
    return np.asarray(tail / np.linalg.norm(tail), np.float32)


def _recordings(paths: Iterable[store.PathLike]) -> list[Path]:
    found: list[Path] = []
    for path in map(Path, paths):
        if not (files := list(audio_files(path)) if path.is_dir() else [path]):
            raise InputError(f"there are no recordings in {path}")
        found += files
    return sorted({path.absolute() for path in found})


def _opened(path: Path) -> Recording:
    try:
        return Recording(path)
    except (AudioError, NothingToHear) as error:
        raise InputError(f"{path}: {error}") from None
