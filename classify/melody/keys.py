"""The piano's keys, as MIDI numbers, names and frequencies."""

import numpy as np

from houghchip.model.edges import Floats, Integers

KEYS = range(21, 109)
NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
A4_KEY = 69
A4_HZ = 440


def key_name(key: int) -> str:
    """Return a name such as "A4", which is key 69."""
    return f"{NAMES[key % 12]}{key // 12 - 1}"


def key_hz(keys: Integers) -> Floats:
    """Return the frequency of each key, in equal temperament."""
    return np.asarray(A4_HZ * 2 ** ((keys - A4_KEY) / 12))
