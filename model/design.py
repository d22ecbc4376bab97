"""What an array, a recogniser and its front end have in common."""

import hashlib
from collections.abc import Hashable
from enum import IntEnum
from typing import ClassVar, Protocol

HASH_BYTES = 8


class DesignKind(IntEnum):
    """The two kinds of hardware. A board sends these numbers to the host.

    Bitstreams from before the 16 kHz front end send 2 or 3, so those must never be used again.
    """

    ARRAY = 1
    RECOGNISER = 4


class Design(Hashable, Protocol):
    """Something that a back end can run, as data: a `ChipConfig`, `FrontEnd` or `Recogniser`."""

    kind: ClassVar[DesignKind]

    @property
    def sample_rate(self) -> int:
        """The rate of its input, in samples a second."""

    @property
    def identity(self) -> bytes:
        """Bytes that differ between designs of one kind whose results could differ.

        There are 16, but a front end has only the first half of those of its recognisers.

        A bitstream carries them, and the host knows a board by them. They must therefore stay
        the same for the same design, however its class is renamed or rearranged.
        """

    @property
    def description(self) -> str:
        """A phrase that names it in a message, such as "a front end of 22 bands (650a2b81)"."""


def short_hash(text: str) -> bytes:
    """Return the first bytes of the SHA-256 of `text`, which make half an identity."""
    return hashlib.sha256(text.encode()).digest()[:HASH_BYTES]
