"""A melody with its true notes, and the random tunes and pitch curves that melodies are made of."""

from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from houghchip.classify import augmentation as alter
from houghchip.classify.augmentation import Wave
from houghchip.model.edges import Floats, Integers

INTERVALS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 19])
INTERVAL_SHARES = np.array([24, 30, 10, 8, 7, 2, 5, 2, 2, 1, 7, 1, 1]) / 100


class Melody(NamedTuple):
    sound: Wave
    #: A row for each note: its start and end in seconds, and its pitch as a fractional MIDI key.
    notes: Floats

    @classmethod
    def without_notes(cls, sound: Wave) -> Self:
        return cls(sound, np.empty((0, 3)))

    def transposed(self, semitones: float) -> Self:
        """Played faster or slower, which also moves the formants."""
        slower = 2 ** (-semitones / 12)
        notes = self.notes * (slower, slower, 1) + (0, 0, semitones)
        return type(self)(alter.transposed(self.sound, semitones), notes)


def log_uniform(low: float, high: float, random: Generator) -> float:
    return float(low * (high / low) ** random.random())


def tune(count: int, lowest: int, highest: int, random: Generator) -> Integers:
    """Draw keys that move mostly by step, and often repeat."""
    keys, repeat_share = [random.integers(lowest, highest + 1)], random.choice([0.1, 0.25, 0.5])
    for interval in random.choice(INTERVALS, count - 1, p=INTERVAL_SHARES):
        step = interval * random.choice([-1, 1]) * (random.random() > repeat_share)
        reachable = [k for k in (keys[-1] + step, keys[-1] - step) if lowest <= k <= highest]
        keys.append(reachable[0] if reachable else keys[-1])
    return np.array(keys)


def lengths(count: int, beat: float, random: Generator) -> Floats:
    """Draw the seconds from each note's start to the next one's."""
    return beat * random.choice([0.5, 1, 1, 1, 2, 3], count) * random.uniform(0.88, 1.12, count)


def wander(seconds: Floats, hertz: float, random: Generator) -> Floats:
    """Draw a curve with a spread of about 1 that turns so many times a second."""
    turns = np.arange(-random.random(), (seconds[-1] - seconds[0]) * hertz + 1) / hertz
    return np.interp(seconds - seconds[0], turns, random.normal(size=len(turns)))


def vibrato(seconds: Floats, random: Generator) -> Floats:
    """Draw an uneven vibrato with a depth of about 1, which grows in after a note's start at 0."""
    turns = random.uniform(4.3, 7.2) * seconds + 0.1 * wander(seconds, 3, random) + random.random()
    grown = np.clip(seconds / log_uniform(0.03, 0.6, random), 0, 1)
    return np.asarray(np.sin(2 * np.pi * turns) * grown * (1 + 0.2 * wander(seconds, 3, random)))


def ramp(seconds: Floats, width: float) -> Floats:
    """Rises smoothly from 0 to 1 within `width`, centred on 0."""
    return np.asarray(0.5 + 0.5 * np.sin(np.pi * np.clip(seconds / width, -0.5, 0.5)))
