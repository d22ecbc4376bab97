"""What goes into an array and what comes out, whole or as a stream."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghchip.model.config import FULL_SCALE, ChipConfig
from houghchip.model.errors import InputError

Samples = NDArray[np.int16]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def as_samples(values: ArrayLike) -> Samples:
    """Check that `values` are one channel of 16-bit integers. Nothing is rounded or wrapped."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"samples must be one channel, not an array of shape {array.shape}")
    if array.size and array.dtype != np.int16:
        if array.dtype.kind not in "iu":
            raise InputError(
                f"samples must be 16-bit integers, not {array.dtype}: "
                "read audio with houghchip.load, or scale to 32767 and round"
            )
        if array.min() < -FULL_SCALE or array.max() >= FULL_SCALE:
            raise InputError("samples must lie between -32768 and 32767")
    return np.ascontiguousarray(array, dtype=np.int16)


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of a signal, in order of phase.

    An edge is a rising quarter period of a sine at the array's centre frequency. `len` counts the
    edges, `==` compares them exactly, and a slice or a boolean mask selects some. Iterating gives
    `(phase, amplitude_class, votes)` tuples.

    Attributes
    ----------
    phase : np.ndarray [shape=(n,), dtype=int64]
        The sample at which each edge starts, counted from 0.
    amplitude_class : np.ndarray [shape=(n,), dtype=int64]
        From 1 to the configuration's `classes`. A lower class is a larger amplitude.
    votes : np.ndarray [shape=(n,), dtype=int64]
        The number of samples that lie on the edge, from `threshold` to `span`.
    """

    phase: Integers
    amplitude_class: Integers
    votes: Integers

    @classmethod
    def from_rows(cls, rows: ArrayLike) -> Self:
        """Make edges from a table.

        Parameters
        ----------
        rows : array_like [shape=(n, 3)]
            The phase, amplitude class and votes of each edge.

        Returns
        -------
        Edges
        """
        return cls(*np.array(rows, dtype=np.int64).reshape(-1, 3).T)

    @classmethod
    def join(cls, pieces: Iterable["Edges"]) -> Self:
        """Join the pieces of one stream.

        Parameters
        ----------
        pieces : iterable of Edges
            In order, as `Backend.stream` yields them. Their phases are left as they are.

        Returns
        -------
        Edges
        """
        return cls.from_rows(
            np.concatenate([np.empty((0, 3), np.int64), *(p.rows for p in pieces)])
        )

    @property
    def rows(self) -> Integers:
        """The edges as a table of shape (n, 3): phase, amplitude class and votes."""
        return np.column_stack([self.phase, self.amplitude_class, self.votes])

    def seconds(self, config: ChipConfig) -> Floats:
        """Compute the time at which each edge starts.

        Parameters
        ----------
        config : ChipConfig
            The array that found the edges.

        Returns
        -------
        np.ndarray [shape=(n,)]
            Seconds from the first sample.
        """
        return self.phase / config.sample_rate

    def amplitude(self, config: ChipConfig) -> Floats:
        """Compute the amplitude of each edge's sine, from the middle of its class.

        Parameters
        ----------
        config : ChipConfig
            The array that found the edges.

        Returns
        -------
        np.ndarray [shape=(n,)]
            Amplitudes in units of full scale. All are above 1.
        """
        return config.classes / (self.amplitude_class - 0.5)

    def __len__(self) -> int:
        return len(self.phase)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        return zip(
            self.phase.tolist(), self.amplitude_class.tolist(), self.votes.tolist(), strict=True
        )

    def __getitem__(self, which: slice | NDArray[np.bool_]) -> "Edges":
        return Edges(self.phase[which], self.amplitude_class[which], self.votes[which])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Edges) and np.array_equal(self.rows, other.rows)


def stream_in_blocks(
    find_edges: Callable[[ChipConfig, Samples], Edges],
    config: ChipConfig,
    chunks: Iterable[Samples],
    block: int,
) -> Iterator[Edges]:
    """Run `find_edges` on overlapping blocks of at most `block` columns.

    Whether column p is an edge depends on samples p to p + span + 1 alone.
    """
    held = np.empty(0, np.int16)
    start = 0  # the position of held[0] in the stream
    first = 0  # the first column of `held` that has not been judged

    def edges_before(stop: int) -> Edges:
        edges = find_edges(config, held[: stop + config.span + 1])
        edges = edges[(edges.phase >= first) & (edges.phase < stop)]
        return Edges(edges.phase + start, edges.amplitude_class, edges.votes)

    for chunk in chunks:
        held = np.concatenate([held, as_samples(chunk)])
        while True:
            final_columns = len(held) - config.span - 1
            stop = min(final_columns, block)
            if stop <= first:
                break
            yield edges_before(stop)
            # The last column stays, as the left neighbour of the next.
            held = held[stop - 1 :]
            start += stop - 1
            first = 1
    yield edges_before(len(held))
