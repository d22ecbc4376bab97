"""A long recording whose truth is known: clips laid into a background, through rooms."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from houghchip.audio import AudioError, NothingToHear, quantise
from houghchip.classify.augmentation import Wave
from houghchip.classify.cutting.stretches import SILENCE
from houghchip.classify.data import Clip
from houghchip.classify.recogniser.samples import whole_sound
from houghchip.classify.training.frames import RATE
from houghchip.classify.training.surroundings import Piece, Surroundings, pieces_of
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError

#: The RMS of a clip, or of the background if that is louder, in dB against full scale.
LEVELS_DB = -50, -20
#: A clip sounds in those stretches of 10 ms that are within this many dB of its loudest.
ACTIVE_DB = 20
PAUSE_SECONDS = 3, 30  # the limits of the mean pause between clips
PAUSE_SPREAD = 0.6  # of that mean, to either side
NOISE_SECONDS = 12  # of one made-up noise
FADE_SECONDS = 0.005  # at the ends of a piece of background, so that a join makes no click


class Laid(NamedTuple):
    """Where a clip lies, in seconds and without its echoes."""

    start: float
    end: float
    label: str


class Soundscape:
    """Each clip once, in random order, with pauses that fill about `hours` if their limits allow.

    The SNR is the power of a clip and its echoes while it sounds, over the background's mean power.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        surroundings: Surroundings,
        snr: float,
        hours: float,
        seed: int,
        rate: int = RATE,
    ) -> None:
        self._rate = rate
        #: These fill as `chunks` is read.
        self.laid: list[Laid] = []
        self.skipped: list[tuple[Path, Exception]] = []
        self.pieces: set[Piece] = set()
        self.seconds = 0.0
        self._surroundings, self._snr = surroundings, snr
        self._random, noise_random = np.random.default_rng(seed).spawn(2)
        self._pause = float(np.clip(3600 * hours / max(len(clips), 1), *PAUSE_SECONDS))
        order = [clips[n] for n in self._random.permutation(len(clips))]
        self._order = [*order, None] if clips else [None] * math.ceil(3600 * hours / self._pause)
        self._backgrounds, self._held = self._endless(noise_random), np.empty(0, np.float32)

    def chunks(self) -> Iterator[Samples]:
        """The background glides during each pause to the level that suits the next clip."""
        random, before = self._random, None
        for clip in self._order:
            try:
                dry = _sound_of(clip, self._rate) if clip else None
            except (AudioError, NothingToHear) as error:
                assert clip
                self.skipped.append((clip.path, error))
                continue
            level = 10 ** ((random.uniform(*LEVELS_DB) - max(self._snr, 0)) / 20)
            length = int(self._rate * self._pause * (1 + PAUSE_SPREAD * random.uniform(-1, 1)))
            glide = np.linspace(before or level, level, length, dtype=np.float32)
            before = level
            yield self._played(glide * self._background(length))
            if clip and dry is not None:
                wet = self._surroundings.in_a_room(dry, self._rate, random)
                wet *= 10 ** (self._snr / 20) / math.sqrt(active_power(wet, self._rate))
                self.laid.append(
                    Laid(self.seconds, self.seconds + len(dry) / self._rate, clip.label)
                )
                yield self._played(level * (wet + self._background(len(wet))))

    def _played(self, signal: Wave) -> Samples:
        self.seconds += len(signal) / self._rate
        return quantise(signal.astype(float))

    def _background(self, length: int) -> Wave:
        parts = [self._held]
        while sum(map(len, parts)) < length:
            parts.append(next(self._backgrounds))
        taken, self._held = np.split(np.concatenate(parts), [length])
        return taken

    def _endless(self, random: np.random.Generator) -> Iterator[Wave]:
        """Pieces with a power of 1. Every recording is played before any is played again."""
        by_file = groupby(self._surroundings.pieces, lambda piece: piece.path)
        files = [(path, list(pieces)) for path, pieces in by_file]
        while not files:
            yield self._faded(
                self._surroundings.noise(NOISE_SECONDS * self._rate, self._rate, random)
            )
        while True:
            for path, pieces in (files[n] for n in random.permutation(len(files))):
                for piece, signal in zip(pieces, pieces_of(path, pieces, self._rate), strict=True):
                    rms = signal.std()
                    if rms > SILENCE:
                        self.pieces.add(piece)
                        yield self._faded(signal / rms)
            if not self.pieces:
                raise InputError("the backgrounds that are kept for testing are silent")

    def _faded(self, signal: Wave) -> Wave:
        ramp = np.linspace(0, 1, round(FADE_SECONDS * self._rate), dtype=np.float32)
        signal[: len(ramp)] *= ramp
        signal[-len(ramp) :] *= ramp[::-1]
        return signal


def active_power(signal: Wave, rate: int) -> float:
    """The mean power while it sounds, which silence around a sound does not change."""
    size = rate // 100
    powers = (np.pad(signal, (0, -len(signal) % size)).reshape(-1, size) ** 2).mean(axis=1)
    return float(powers[powers >= powers.max() * 10 ** (-ACTIVE_DB / 10)].mean())


def _sound_of(clip: Clip, rate: int) -> Wave:
    recording = clip.open()
    samples = np.trim_zeros(np.concatenate(list(whole_sound(recording, rate))))
    # That starts upwards. A single array tells polarities apart, so the clip gets its own back.
    polarity = np.sign(np.trim_zeros(recording.signal(recording.rate), "f")[0])
    return np.asarray(polarity * samples, np.float32)
