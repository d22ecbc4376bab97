"""The back end that runs on a board, real or virtual, behind a serial port."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from msgspec import structs

from houghchip.hw.board.boardfile import BOARDS, Board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.top import plan
from houghchip.hw.cores import loadable
from houghchip.hw.cores.interface import edge_layout
from houghchip.hw.link import protocol
from houghchip.hw.link.protocol import RECORD, Descriptor, Detail
from houghchip.model.config import ArraySize, ChipConfig
from houghchip.model.design import Design, DesignKind
from houghchip.model.edges import Samples, as_samples
from houghchip.model.errors import InputError, ToolError
from houghchip.model.recogniser import Detection, FrontEnd, Level, Opening, Recogniser
from houghchip.model.recogniser.image import to_image
from houghchip.sim.host.link import Line, Port, SerialPort, Session
from houghchip.sim.records import Batch, HardwareBackend, read_reports

LARGE_BOARD = next(iter(BOARDS.values()))


class BoardBackend(HardwareBackend):
    """Runs a design on a board. Each stream starts by resetting it and asking what it holds."""

    name = "board"
    parallel = False

    def __init__(self, port: str | Port) -> None:
        self.line = Line(SerialPort(port) if isinstance(port, str) else port)
        #: The model in use, as the command in a refusal should name it.
        self.model_name = "MODEL"
        #: The threshold that the user has put in place of that model's own.
        self.threshold: float | None = None

    def prepare(self, design: Design) -> None:
        self._open(design)

    def records(self, design: Design, chunks: Iterable[Samples], trace: bool) -> Iterator[Batch]:
        if isinstance(design, FrontEnd):
            detail = Detail.RAW
        else:
            detail = Detail.TRACE if trace else Detail.SCORES
        session, layout = self._open(design, detail), RECORD
        if isinstance(design, ChipConfig):
            size = session.descriptor.array_size
            layout = edge_layout(size or design)
            chunks = _after_settings(size, design, chunks) if size else chunks
        for piece in session.exchange(chunks, protocol.size_in_bytes(layout)):
            yield (batch := protocol.unpack(layout, piece))
            if batch["last"][-1]:
                return

    def holds(self, design: Design) -> bool:
        return _serves(Session(self.line).descriptor, design)

    def load(self, recogniser: Recogniser) -> str:
        """Put a model on the board until it loses power, and return the board's name.

        Raises InputError if the board has no room for it, and ToolError if the bitstream is not
        that of its front end. The board then keeps the model that it has.
        """
        held = Session(self.line).descriptor
        if not _can_load(held, recogniser):
            raise self._refusal(held, recogniser)
        if held.board in BOARDS:
            Circuit(BOARDS[held.board], recogniser).require_room()
        Session(self.line, model=True).deliver(to_image(recogniser))
        if not self.holds(recogniser):
            raise ToolError(
                f"the {held.board} on {self.line.port.name} refused the model: it failed its "
                "checksum, or the bitstream was built with less room or by an older release"
            )
        return held.board

    def listen(self, recogniser: Recogniser) -> Iterator[Opening | Detection | Level]:
        """Yield each span that the board's microphone hears as it opens and closes, without end.

        Steps count from this call. A `Level` comes about six times a second.
        """
        session = self._open(recogniser, microphone=True)
        pieces = session.read_microphone(protocol.size_in_bytes(RECORD))
        return read_reports(
            (protocol.unpack(RECORD, piece) for piece in pieces), recogniser.rule.threshold
        )

    def record(self) -> Iterator[Samples]:
        """Yield the samples of the board's microphone, without end. It need not hold a model.

        Raises ToolError if the bitstream is no recogniser's, or if any sample is lost.
        """
        session = Session(self.line, Detail.RAW, microphone=True)
        held = session.descriptor
        if (held.version, held.kind) != (protocol.VERSION, DesignKind.RECOGNISER):
            board = _board_of(held)
            raise ToolError(
                f"{self._holding(held)}, but only this release's recogniser records. "
                + _build_advice(board if board.capacity else LARGE_BOARD, " --model instruments")
            )
        return (
            np.frombuffer(each, "<i2") for each in session.read_microphone(protocol.SAMPLE_BYTES)
        )

    def close(self) -> None:
        with suppress(ToolError):  # a board that has gone needs no goodbye
            self.line.release()
        self.line.port.close()

    def _open(
        self, design: Design, detail: Detail = Detail.RESULTS, microphone: bool = False
    ) -> Session:
        session = Session(self.line, detail, microphone=microphone)
        if not _serves(session.descriptor, design):
            raise self._refusal(session.descriptor, design)
        return session

    def _holding(self, held: Descriptor) -> str:
        return f"the {held.board} on {self.line.port.name} holds {held.description}"

    def _refusal(self, held: Descriptor, design: Design) -> ToolError:
        """Return the error for a board that holds something else, with the command that helps."""
        circuit = Circuit(_board_of(held), design)
        try:
            plan(circuit)
            fits = True
        except InputError:
            circuit, fits = Circuit(LARGE_BOARD, design), False
        if fits and _can_load(held, design):
            words = ["houghchip", "load", "--port", self.line.port.name, "--model", self.model_name]
            words += ["--threshold", str(self.threshold)] if self.threshold else []
            advice = f"Load that with:\n  {shlex.join(words)}"
        elif isinstance(design, ChipConfig):
            advice = _build_advice(circuit.board, design.options)
        else:
            advice = _build_advice(circuit.board, f" --model {shlex.quote(self.model_name)}")
        needed = design.description
        if held.array_size and isinstance(design, ChipConfig) and not design.pattern:
            needed += f", which has {design.span} lags"
        return ToolError(f"{self._holding(held)}, but this needs {needed}. {advice}")


def _board_of(held: Descriptor) -> Board:
    """Of a user's own board only the name is known, which is that of its file by default."""
    own = structs.replace(LARGE_BOARD, name=held.board, source=f"{held.board}.toml")
    return BOARDS.get(held.board, own)


def _build_advice(board: Board, options: str) -> str:
    source, folder = shlex.quote(board.source), shlex.quote(f"build/{board.name}")
    command = f"houghchip build --board {source}{options} -o {folder}"
    return f"Build and flash that with:\n  {command}"


def _after_settings(
    size: ArraySize, config: ChipConfig, chunks: Iterable[Samples]
) -> Iterator[Samples]:
    """Put a loadable core's settings before a stream, unless it has no sample to end with."""
    settings = [loadable.settings(size, config)]
    for chunk in filter(len, map(as_samples, chunks)):
        yield from (*settings, chunk)
        settings.clear()


def _serves(held: Descriptor, design: Design) -> bool:
    if held.array_size and isinstance(design, ChipConfig):
        return held.array_size.holds(design)
    # A front end's identity is the start of its recognisers', so any model or none will do.
    is_same_kind = (held.version, held.kind) == (protocol.VERSION, design.kind)
    return is_same_kind and held.identity.startswith(design.identity)


def _can_load(held: Descriptor, design: Design) -> bool:
    """Tell whether the board differs from the design in its model at most."""
    return isinstance(design, Recogniser) and _serves(held, design.front_end)
