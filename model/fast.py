"""The fast back end: the golden model's edges from a small C core."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges, Samples, as_samples, stream_in_blocks
from houghchip.model.engine import best, call
from houghchip.model.level import FALL_SAMPLES, levelled
from houghchip.model.recogniser import FrontEnd, Recogniser, Recognition
from houghchip.model.recogniser.fast import FAST
from houghchip.model.recogniser.meter import Measures
from houghchip.model.recogniser.stream import frames, recognise, recognise_each

BLOCK = 1 << 17


@lru_cache(maxsize=64)
def _sine_table(config: ChipConfig) -> bytes:
    return np.array(config.sine_table, np.int32).tobytes()


def amplify(samples: Samples, start: int, peak: int, floor: int) -> tuple[Samples, int]:
    """Do what `houghchip.model.level.amplify` does."""
    scaled = np.empty_like(samples)
    start %= FALL_SAMPLES  # a stream's length need not fit a C int
    peak = call("amplify", samples, len(samples), start, peak, floor, scaled)
    return scaled, peak


def find_edges(config: ChipConfig, samples: Samples) -> Edges:
    """Return the edges of a whole signal."""
    (samples,) = levelled(amplify, config, [samples])
    rows = np.empty((len(samples) // 2 + 1, 3), np.int64)  # two neighbours are never both edges
    array = _sine_table(config), config.span, config.classes, config.threshold
    count = call(best("edges"), *array, samples, len(samples), rows)
    return Edges.from_rows(rows[:count])


class FastBackend(Backend):
    name = "fast"

    def stream(self, config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Edges]:
        return stream_in_blocks(find_edges, config.bare, levelled(amplify, config, chunks), BLOCK)

    def edges(self, config: ChipConfig, samples: ArrayLike) -> Edges:
        samples = as_samples(samples)
        if len(samples) <= BLOCK:  # a note costs less to search than to cut up and join
            return find_edges(config, samples)
        return super().edges(config, samples)

    def frames(self, front_end: FrontEnd, chunks: Iterable[Samples]) -> Iterator[Measures]:
        return frames(front_end, chunks, FAST)

    def recognise(
        self, recogniser: Recogniser, chunks: Iterable[Samples], *, trace: bool = False
    ) -> Iterator[Recognition]:
        return recognise(recogniser, chunks, FAST, trace)

    def recognise_each(
        self, recognisers: Sequence[Recogniser], chunks: Iterable[Samples]
    ) -> list[Iterator[Recognition]]:
        return recognise_each(recognisers, chunks, FAST)
