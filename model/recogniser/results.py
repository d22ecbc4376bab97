"""The results of a recogniser: its scores, its spans and the level at a board's microphone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from houghchip.model.edges import Integers


class Detection(NamedTuple):
    """A span as the chip reports it, in steps from the start of the stream."""

    #: The step at which it opened.
    first: int
    #: The last step at which the lead of its class was at least the rule's `release`.
    last: int
    #: The number of its class.
    label: int
    #: The largest lead of its class from the first step on.
    lead: int


class Opening(NamedTuple):
    """A span that has opened and not yet closed."""

    first: int
    label: int


@dataclass(frozen=True, eq=False)
class Recognition:
    """The next steps of a stream, perhaps none, and the spans that closed in them."""

    #: [step, class]
    scores: Integers
    detections: tuple[Detection, ...]
    #: [step, feature], where a trace was asked for.
    features: Integers | None = None
    #: The span that is still open after these steps.
    open: Opening | None = None

    @classmethod
    def join(cls, pieces: Iterable["Recognition"]) -> "Recognition":
        """Join the pieces that a back end yields for one stream. There must be at least one."""
        pieces = list(pieces)
        traced = [piece.features for piece in pieces if piece.features is not None]
        return cls(
            np.vstack([piece.scores for piece in pieces]),
            tuple(found for piece in pieces for found in piece.detections),
            np.vstack(traced) if traced else None,
        )


class Level(NamedTuple):
    """What a board's microphone has sent since the last report."""

    #: The largest magnitude of its 16-bit samples.
    peak: int
    #: Whether its data line never changed, as with a loose wire. A silent room still has noise.
    stuck: bool
