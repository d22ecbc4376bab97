"""A board in compiled simulation: its whole top level, the UART's pins included."""

import ctypes
import os
import random
import select
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import mido
import numpy as np

from houghchip.hw.board import midi
from houghchip.hw.board.boardfile import Board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.pll import microphone_clock
from houghchip.hw.board.top import Top, plan
from houghchip.model.edges import Samples, as_samples
from houghchip.model.errors import InputError
from houghchip.sim.host.link import POLL_SECONDS
from houghchip.sim.rtl import cxxrtl

DRIVER = Path(__file__).with_suffix(".cpp")
STEPS_A_SECOND = 2000
QUIET_SECONDS = 0.01  # of simulated silence on the line, after which `serve` waits for the host


@dataclass(frozen=True)
class Cable:
    """What lies between the host and the board's pins. Each fault is in both directions."""

    delay: float = 0.0  # seconds of simulated time
    baud_error: float = 0.0  # of the host's UART: 0.02 is 2 % fast
    loss: float = 0.0  # the chance that a byte vanishes
    damage: float = 0.0  # the chance that one of its bits flips
    seed: int = 0

    def __post_init__(self) -> None:
        for what, value, least, most in (
            ("delay in ms", self.delay * 1000, 0, 100),
            ("baud error", self.baud_error, -0.5, 0.5),
            ("loss", self.loss, 0, 1),
            ("damage", self.damage, 0, 1),
        ):
            if not least <= value <= most:
                raise InputError(f"a cable's {what} must be from {least} to {most}, not {value:g}")


PERFECT = Cable()


class SimulatedPort:
    """A port for `BoardBackend` on which simulated time passes only while the host waits."""

    name = "the virtual port"

    def __init__(self, library: ctypes.CDLL, board: Board, cable: Cable = PERFECT) -> None:
        self.cable, self._library = cable, library
        library.board_new.restype = ctypes.c_void_p
        bauds = board.baud * (1 + cable.baud_error), midi.BAUD
        bits_per_clock = (ctypes.c_double(baud / board.clock_hz) for baud in bauds)
        self._board = ctypes.c_void_p(library.board_new(*bits_per_clock))
        #: What has come from the MIDI pin. A message's `time` is when it ended.
        self.midi: list[mido.Message] = []
        self._midi_parser = mido.Parser()
        self._received = ctypes.create_string_buffer(board.clock_hz // STEPS_A_SECOND)
        self._random = random.Random(cable.seed)
        self._outbound: deque[tuple[float, bytes]] = deque()  # with their times of arrival
        self._inbound: deque[tuple[float, bytes]] = deque()
        self._steps = 0
        self._active_at = 0.0

    def now(self) -> float:
        return self._steps / STEPS_A_SECOND

    def write(self, data: bytes) -> None:
        self._outbound.append((self.now() + self.cable.delay, self._spoil(data)))

    def read(self) -> bytes:
        for _ in range(round(POLL_SECONDS * STEPS_A_SECOND)):
            if arrived := self.step():
                return arrived
        return b""

    def step(self) -> bytes:
        """Let a little time pass. Returns what reached the host."""
        sent = self._arrived(self._outbound)
        unsent = self._library.board_send(self._board, sent, ctypes.c_size_t(len(sent)))
        clocks = ctypes.c_size_t(len(self._received))
        count = self._library.board_run(self._board, clocks, self._received)
        self._steps += 1
        if count:
            self._inbound.append(
                (self.now() + self.cable.delay, self._spoil(self._received.raw[:count]))
            )
        if count := self._library.board_midi(self._board, self._received):
            self._midi_parser.feed(self._received.raw[:count])
            self.midi += [message.copy(time=self.now()) for message in self._midi_parser]
        busy = self._library.board_is_busy(self._board)
        if unsent or busy or self._inbound or self._outbound:
            self._active_at = self.now()
        return self._arrived(self._inbound)

    @property
    def is_quiet(self) -> bool:
        return self.now() - self._active_at > QUIET_SECONDS

    def close(self) -> None:
        self._library.board_free(self._board)
        self._board = ctypes.c_void_p()

    def _arrived(self, way: deque[tuple[float, bytes]]) -> bytes:
        pieces = []
        while way and way[0][0] <= self.now():
            pieces.append(way.popleft()[1])
        return b"".join(pieces)

    def _spoil(self, data: bytes) -> bytes:
        loss, damage, chance = self.cable.loss, self.cable.damage, self._random.random
        if not (loss or damage):
            return data
        kept = (byte for byte in data if chance() >= loss)
        return bytes(byte ^ (chance() < damage) << self._random.randrange(8) for byte in kept)


class VirtualBoard(SimulatedPort):
    """The top level of a circuit's bitstream, compiled, with `cable` between it and the host.

    Its flash holds the circuit's image, or else `image`. Its microphone's data line is stuck low
    until it is given something to `play`.
    """

    def __init__(
        self, circuit: Circuit, cable: Cable = PERFECT, image: bytes | None = None
    ) -> None:
        plan(circuit)
        self.circuit, board = circuit, circuit.board
        what = f"the {board.name} with its {circuit.design.kind.name.lower()}"
        library = cxxrtl.load(
            what, lambda: Top(circuit), DRIVER, parameters=circuit.built_in, rescheduled=True
        )
        super().__init__(library, board, cable)
        image = circuit.image if image is None else image
        sizes = map(ctypes.c_size_t, (len(image), board.family.model_offset))
        library.board_flash(self._board, image, *sizes)
        if circuit.listens:
            self.play([])

    def play(self, recordings: Iterable[Samples], *, alone: bool = False) -> None:
        """Give the microphone recordings, which it plays a second apart whenever a host listens.

        It starts afresh each time. With `alone`, it also plays to a board that has no host.
        """
        board, second = self.circuit.board, self.circuit.design.sample_rate
        bits_per_clock = ctypes.c_double(microphone_clock(board).sck_hz / board.clock_hz)
        sound = b"".join(np.pad(as_samples(each), (0, second)).tobytes() for each in recordings)
        count = ctypes.c_size_t(len(sound) // 2)
        self._library.board_play(self._board, sound, count, bits_per_clock, alone)

    @property
    def outputs(self) -> tuple[bool, int]:
        """The state of the output pins: the strobe, and the code."""
        return bool(self._library.board_strobe(self._board)), self._library.board_code(self._board)

    @property
    def leds(self) -> int:
        """The state of the LEDs, with LED `n` in bit `n`."""
        return int(self._library.board_leds(self._board))


@contextmanager
def pseudo_terminal(link: Path | None = None) -> Iterator[tuple[int, str]]:
    """Open a new serial port, and yield the board's end and the name of the host's end.

    `link` is a second name for the host's end, which lasts as long as the port.
    """
    import tty  # not on Windows

    with ExitStack() as stack:
        ours, theirs = os.openpty()
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)  # held open, so that the port outlives each host
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        if link:
            link.symlink_to(os.ttyname(theirs))
            stack.callback(link.unlink, missing_ok=True)
        yield ours, os.ttyname(theirs)


def serve(board: VirtualBoard, terminal: int) -> None:
    """Run the board behind `terminal` for ever. It sleeps while the line is quiet."""
    while True:
        if select.select([terminal], [], [], None if board.is_quiet else 0)[0]:
            board.write(os.read(terminal, 1 << 16))
        arrived = board.step()
        # What no host reads overflows, as it does in a USB bridge.
        if arrived and select.select([], [terminal], [], 0)[1]:
            os.write(terminal, arrived)
