"""What every implementation of the chip offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

from numpy.typing import ArrayLike

from houghchip.model.branches import branches
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design
from houghchip.model.edges import Edges, Samples, as_samples
from houghchip.model.recogniser import FrontEnd, Recogniser, Recognition
from houghchip.model.recogniser.meter import Measures


class Backend(ABC):
    """Something that runs the chip: the golden model, the fast engine, the RTL or a board.

    Get one from `houghchip.open_backend`, in a `with` block so that a board's port is released.
    All back ends give the same results, bit for bit.

    The methods that take `chunks` treat them as one stream. Chunks may have any length, zero
    included, without changing the result, and memory does not grow with the stream.

    Attributes
    ----------
    name : str
        "golden", "fast", "rtl" or "board".
    parallel : bool
        Whether pickled copies may run side by side in other processes.
    """

    name: ClassVar[str]
    parallel: ClassVar[bool] = True

    @abstractmethod
    def stream(self, config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Edges]:
        """Run an array on a stream, and yield its edges as they become final.

        Parameters
        ----------
        config : ChipConfig
            The array.
        chunks : iterable of np.ndarray [shape=(n,), dtype=int16]
            The samples, at `config.sample_rate`.

        Yields
        ------
        Edges
            The next edges, perhaps none. Phases count from the start of the stream.

        Raises
        ------
        InputError
            If a chunk is not one channel of 16-bit integers.
        ToolError
            If the compiler, the simulator or the board fails, or the board holds another design.
        """

    def edges(self, config: ChipConfig, samples: ArrayLike) -> Edges:
        """Run an array on a whole signal.

        Parameters
        ----------
        config : ChipConfig
            The array.
        samples : array_like [shape=(n,)]
            Integers from -32768 to 32767, at `config.sample_rate`.

        Returns
        -------
        Edges
            All the edges, in order of phase.

        Raises
        ------
        InputError, ToolError
            As `stream` does.
        """
        return Edges.join(self.stream(config, [as_samples(samples)]))

    @abstractmethod
    def frames(self, front_end: FrontEnd, chunks: Iterable[Samples]) -> Iterator[Measures]:
        """Run a recogniser's front end alone on a stream, and yield what it measures.

        A board needs a recogniser's bitstream for this, with any model or none.

        Parameters
        ----------
        front_end : FrontEnd
            The bands, such as `houghchip.model.recogniser.FRONT_END`.
        chunks : iterable of np.ndarray [shape=(n,), dtype=int16]
            The samples, at `front_end.sample_rate`. Those short of a last whole frame are dropped.

        Yields
        ------
        np.ndarray [shape=(frames, bands, 2), dtype=int16]
            The level and the period of each band, from the lowest, in the next frames. The level
            is in steps of 0.38 dB. The period is the mean time between the band's edges less
            `Band.period`, or 0 if it had none.

        Raises
        ------
        InputError, ToolError
            As `stream` does.
        """

    @abstractmethod
    def recognise(
        self, recogniser: Recogniser, chunks: Iterable[Samples], *, trace: bool = False
    ) -> Iterator[Recognition]:
        """Run a recogniser on a stream, and yield its scores and spans as they become final.

        Parameters
        ----------
        recogniser : Recogniser
            The front end, network and rule of a model that was trained for the chip.
        chunks : iterable of np.ndarray [shape=(n,), dtype=int16]
            The samples, at `recogniser.sample_rate`. Those short of a last whole step are dropped.
        trace : bool
            Whether each result also carries the features of its steps.

        Yields
        ------
        Recognition
            The integer scores of the next steps, perhaps none, and the spans that closed in them.

        Raises
        ------
        InputError, ToolError
            As `stream` does.
        """

    def recognise_each(
        self, recognisers: Sequence[Recogniser], chunks: Iterable[Samples]
    ) -> list[Iterator[Recognition]]:
        """Run several recognisers on one stream.

        The golden and the fast back end run each distinct front end only once.

        Parameters
        ----------
        recognisers : sequence of Recogniser
            They must have one sample rate. A board can run only one.
        chunks : iterable of np.ndarray [shape=(n,), dtype=int16]
            The samples, which are read once.

        Returns
        -------
        list of iterator of Recognition
            What `recognise` gives for each. Read them side by side, or memory grows.
        """
        return list(map(self.recognise, recognisers, branches(chunks, len(recognisers))))

    def holds(self, design: Design) -> bool:
        """Tell whether this back end is a board that holds a given design.

        Parameters
        ----------
        design : ChipConfig, FrontEnd or Recogniser
            The design to look for.

        Returns
        -------
        bool
            Always False for a back end that is not a board.

        Raises
        ------
        ToolError
            If the board does not answer.
        """
        return False

    def prepare(self, design: Design) -> None:  # noqa: B027
        """Do the slow work of a first use now, so that worker processes find it done.

        The rtl back end compiles the design, and the board back end checks that it is flashed.

        Parameters
        ----------
        design : ChipConfig, FrontEnd or Recogniser
            What will be run.

        Raises
        ------
        ToolError
            If the design cannot be compiled, or the board holds another.
        """

    def close(self) -> None:  # noqa: B027
        """Release a board's serial port, and leave the board to its microphone."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
