"""The piano's keys, as MIDI numbers and as names."""

KEYS = range(21, 109)
NAMES = "C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"


def key_name(key: int) -> str:
    """Return a name such as "A4", which is key 69."""
    return f"{NAMES[key % 12]}{key // 12 - 1}"
