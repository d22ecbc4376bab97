"""A pattern as a user writes it down."""

import re
from pathlib import Path

from houghchip.model.errors import InputError

MOST_BYTES = 1 << 20


def read_pattern(given: str) -> tuple[float, ...]:
    """Return the heights that `given` lists, or else those in the text file that it names.

    Commas, semicolons or white space separate them, and `#` starts a comment. Raises InputError if
    there is no such file, or if it holds anything else. `ChipConfig` checks the values.
    """
    try:
        # Here `#` starts no comment, or a file named "1#2.txt" would be read as the number 1.
        return _heights(given.replace("#", "?"))
    except ValueError:
        pass
    try:
        with Path(given).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"the pattern {given!r} is neither numbers nor a file to read: {error.strerror}"
        ) from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{given} is too large to be a pattern")
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    heights: list[float] = []
    for number, line in enumerate(content.decode(encoding, "replace").splitlines(), start=1):
        try:
            heights += _heights(line)
        except ValueError:
            raise InputError(
                f"{given}, line {number}: a pattern has only numbers, not {line[:40]!r}"
            ) from None
    return tuple(heights)


def _heights(line: str) -> tuple[float, ...]:
    return tuple(map(float, re.findall(r"[^\s,;]+", line.partition("#")[0])))
