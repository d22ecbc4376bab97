"""The back ends by name. Each is imported only when asked for."""

from collections.abc import Iterator
from contextlib import contextmanager

from numpy.typing import ArrayLike

from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges
from houghchip.model.errors import InputError

DEFAULT = ChipConfig()


def _create(name: str, port: str | None) -> Backend:
    if port is not None and name != "board":
        raise InputError(f"a port is for the board back end, not for {name}: add --backend board")
    match name:
        case "golden":
            from houghchip.model.golden_backend import GoldenBackend

            return GoldenBackend()
        case "fast":
            from houghchip.model.fast import FastBackend

            return FastBackend()
        case "rtl":
            from houghchip.sim.rtl.backend import RtlBackend

            return RtlBackend()
        case "board":
            from houghchip.sim.host.backend import BoardBackend

            if port is None:
                raise InputError("the board back end needs a port, such as --port /dev/ttyUSB1")
            return BoardBackend(port)
    raise InputError(f"there is no back end {name!r}: choose golden, fast, rtl or board")


def as_backend(backend: str | Backend | None) -> Backend:
    """The back end that a call was given: itself, by its name, or by default the fast engine.

    Only a board holds something that must be released, so only it needs `open_backend`.
    """
    if isinstance(backend, Backend):
        return backend
    if backend == "board":
        raise InputError(
            'a board needs its port: pass what `with open_backend("board", port)` gives'
        )
    return _create("fast" if backend is None else backend, port=None)


@contextmanager
def open_backend(backend: str | Backend = "fast", port: str | None = None) -> Iterator[Backend]:
    """Open a back end for the length of a `with` block.

    Parameters
    ----------
    backend : {"golden", "fast", "rtl", "board"} or Backend
        The NumPy model that specifies the chip, the fast engine in C, the compiled RTL, or a
        board. A `Backend` is passed through, and is left open afterwards.
    port : str, optional
        The board's serial port, such as "/dev/ttyUSB1". Only "board" takes one, and needs it.

    Yields
    ------
    Backend

    Raises
    ------
    InputError
        If there is no such back end, or `port` is missing or does not apply.
    ToolError
        If the port cannot be opened.

    Examples
    --------
    >>> with open_backend("golden") as backend:
    ...     len(backend.edges(ChipConfig(), [0] * 100))
    0
    """
    if isinstance(backend, Backend):
        if port is not None:
            raise InputError('a port applies to backend="board", not to a back end that is open')
        yield backend
    else:
        with _create(backend, port) as created:
            yield created


def detect_edges(
    samples: ArrayLike,
    config: ChipConfig | None = None,
    backend: str | Backend = "fast",
    *,
    port: str | None = None,
) -> Edges:
    """Find the rising edges of a signal.

    Parameters
    ----------
    samples : array_like [shape=(n,)]
        Integers from -32768 to 32767, at `config.sample_rate`. They are taken as they are, and a
        quiet signal has no edges. `houghchip.load` reads a file and brings it to full scale.
    config : ChipConfig, optional
        The array. The default is `ChipConfig()`.
    backend : {"golden", "fast", "rtl", "board"} or Backend
        What runs the array. Every back end gives the same edges.
    port : str, optional
        The serial port of the "board" back end.

    Returns
    -------
    Edges
        The edges, in order of phase.

    Raises
    ------
    InputError
        If `samples` are not one channel of 16-bit integers, or `backend` or `port` is wrong.
    ToolError
        If the compiler, the simulator or the board fails, or the board holds another design.
    """
    with open_backend(backend, port) as opened:
        return opened.edges(config or DEFAULT, samples)
