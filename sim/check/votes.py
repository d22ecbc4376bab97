"""An array's votes and edges in a stretch of a stream, from the golden model or from the RTL."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghchip.model import fast, golden
from houghchip.model.backend import Backend
from houghchip.model.config import FULL_SCALE, ChipConfig
from houghchip.model.edges import Edges, Integers, Samples
from houghchip.model.errors import InputError
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.level import amplify, levelled
from houghchip.sim.check.stretch import Source, excerpt
from houghchip.sim.rtl import probe
from houghchip.sim.rtl.backend import RtlBackend


@dataclass(frozen=True)
class Votes:
    """A stretch in bins of `stride` columns. Its size does not grow with the stretch."""

    config: ChipConfig
    phases: range
    stride: int
    #: The lowest and the highest sample of each bin, as the array gets them.
    low: Integers
    high: Integers
    #: `counts[bin, class]` is the highest count in any of the bin's columns. Class 0 is empty.
    counts: Integers
    #: `edges[bin, class]` is the number of edges that were picked there.
    edges: Integers
    #: `edge_votes[bin]` has the votes of the strongest of them.
    edge_votes: Integers
    #: The phase of the strongest edge of all or, if there is none, the stretch's middle.
    strongest: int


def gather_votes(
    config: ChipConfig, source: Source, backend: Backend, phases: range, bins: int
) -> Votes:
    """Run `backend`, and return the columns `phases` in at most `bins` bins.

    Raises InputError unless it is the golden or the rtl back end: the others show only edges.
    """
    if not isinstance(backend, GoldenBackend | RtlBackend):
        raise InputError(
            f"only the golden and rtl back ends show their votes, and this is {backend.name}"
        )
    stride = -(-len(phases) // bins)
    size = -(-len(phases) // stride)
    low, high = np.full(size, FULL_SCALE), np.full(size, -FULL_SCALE)
    counts, edges = np.zeros((2, size, config.classes + 1), np.int64)
    edge_votes, strongest = np.zeros(size, np.int64), phases[len(phases) // 2]

    def pool(extreme: np.ufunc, into: Integers, rows: NDArray[Any], first: int) -> int:
        """Fold rows that start at column `first` into their bins, and return the next column."""
        inside = range(max(first, phases.start), min(first + len(rows), phases.stop))
        own = (np.arange(inside.start, inside.stop) - phases.start) // stride
        if inside:
            starts = np.flatnonzero(np.diff(own, prepend=-1))
            pooled = extreme.reduceat(rows[inside.start - first : inside.stop - first], starts)
            into[own[starts]] = extreme(into[own[starts]], pooled)
        return first + len(rows)

    # An edge depends on the column before it and on `span + 1` samples after it. Only a level
    # stage remembers more.
    first = 0 if config.max_gain > 1 else max(phases.start - 1, 0)
    stop, position = phases.stop + config.span + 1, first
    for chunk in levelled(fast.amplify, config, excerpt(source(), first, stop)):
        pool(np.minimum, low, chunk, position)
        position = pool(np.maximum, high, chunk, position)

    run, position = probe.columns if isinstance(backend, RtlBackend) else _golden_columns, first
    for piece in run(config, excerpt(source(), first, stop)):
        if isinstance(piece, Edges):
            phase = piece.phase + first
            kept = piece[(phase >= phases.start) & (phase < phases.stop)]
            own = (kept.phase + first - phases.start) // stride
            if kept.votes.max(initial=0) > edge_votes.max():
                strongest = first + int(kept.phase[kept.votes.argmax()])
            np.add.at(edges, (own, kept.amplitude_class), 1)
            np.maximum.at(edge_votes, own, kept.votes)
        else:
            position = pool(np.maximum, counts, piece, position)
    return Votes(config, phases, stride, low, high, counts, edges, edge_votes, strongest)


def _golden_columns(config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Integers | Edges]:
    """Yield the golden model's edges and `votes[column, class]`, as `probe.columns` does."""
    held, start = np.empty(0, np.int16), 0

    def settle(stop: int) -> Iterator[Integers | Edges]:
        done = min(start, 1)  # after the first block, held[0] is only a left neighbour
        votes = golden.vote(config, held[: stop + config.span + 1])
        edges = golden.pick_peaks(config, votes)
        edges = edges[(edges.phase >= done) & (edges.phase < stop)]
        yield Edges(edges.phase + start, edges.amplitude_class, edges.votes)
        yield votes[done:stop]

    for chunk in levelled(amplify, config, chunks):
        held = np.concatenate([held, chunk])
        while len(held) > golden.BLOCK + config.span:
            yield from settle(golden.BLOCK)
            held, start = held[golden.BLOCK - 1 :], start + golden.BLOCK - 1
    yield from settle(len(held))
