"""A board's top level: a circuit behind the serial link."""

from amaranth import Cat, Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.board.boardfile import Board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.listener import PINS, Listener
from houghchip.hw.board.pll import microphone_clock
from houghchip.hw.link.endpoint import Endpoint
from houghchip.hw.link.protocol import BLOCK_SAMPLES, Descriptor
from houghchip.model.errors import InputError

#: Blocks in the inbox and bytes in the outbox. The first that leaves the circuit its RAM is taken.
BUFFERS = ((32, 16384), (32, 4096), (16, 2048), (16, 1024), (8, 1024), (8, 512), (4, 512))


def ram_blocks(board: Board, memories: list[tuple[int, int]]) -> int:
    """Estimate the block RAMs that `memories` take. Synthesis may manage with fewer."""
    depths, bits = board.family.ram_depths, board.family.ram_bits
    return sum(
        min(-(-depth // rows) * -(-width * rows // bits) for rows in depths)
        for depth, width in memories
    )


def plan(circuit: Circuit) -> Descriptor:
    """Size the link's buffers, and return the descriptor that the board will send.

    Raises InputError if the circuit is too slow or plainly too large for its board.
    """
    board, design = circuit.board, circuit.design
    circuit.require_room()
    clocks = board.clock_hz // design.sample_rate
    if circuit.clocks_per_sample > clocks:
        raise InputError(
            f"{circuit} needs {circuit.clocks_per_sample} clocks a sample, and the {board.name} "
            f"has {clocks} at {board.clock_hz / 1e6:g} MHz: {circuit.advice}"
        )
    least = -(-sum(depth * width for depth, width in circuit.memories) // board.family.ram_bits)
    if least > board.device.ram_blocks:
        raise InputError(
            f"{circuit} does not fit the {board.name}. It needs at least {least:,} block RAMs "
            f"where there are {board.device.ram_blocks}: {circuit.advice}"
        )
    if circuit.listens:
        microphone_clock(board)
    for blocks, outbox_bytes in BUFFERS:
        link = [(blocks * BLOCK_SAMPLES, 16), (outbox_bytes, 8)]
        if ram_blocks(board, link + circuit.memories) <= board.device.ram_blocks:
            break
    return Descriptor(design.kind, blocks, outbox_bytes, board.name, circuit.built.identity)


class Top(wiring.Component):
    """All of a bitstream but its I/O cells and clocks. The virtual board runs this.

    Only a circuit that listens uses the `PINS`. The last two ports go to no pin: they tell a
    simulated microphone whether its samples are taken, and whether a host is attached.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.descriptor = plan(circuit)
        self.circuit = circuit
        self.board = board = circuit.board
        self.microphone_clock = microphone_clock(board) if circuit.listens else None
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "leds": Out(max(len(board.pins.leds), 2) if circuit.listens else 2),
                **PINS,
                "listening": Out(1),
                "attended": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        endpoint = Endpoint(
            self.board.clock_hz / self.board.baud, self.descriptor, self.circuit.record
        )
        m.submodules.endpoint, link = endpoint, endpoint.link
        m.d.comb += [endpoint.rx.eq(self.rx), self.tx.eq(endpoint.tx)]
        if self.circuit.listens:
            m.submodules.listener = listener = Listener(self.board, self.circuit.component())
            wiring.connect(m, link, listener.link)
            wiring.connect(m, wiring.flipped(self.i2s), listener.i2s)
            wiring.connect(m, wiring.flipped(self.flash), listener.flash)
            m.d.comb += [
                self.leds.eq(listener.leds),
                self.strobe.eq(listener.strobe),
                self.code.eq(listener.code),
                self.midi.eq(listener.midi),
                self.listening.eq(link.microphone & ~link.restart),
                self.attended.eq(link.attended),
            ]
            return m

        m.submodules.circuit = circuit = ResetInserter(link.restart)(self.circuit.component())
        wiring.connect(m, link.samples, circuit.i)
        wiring.connect(m, circuit.o, link.records)
        m.d.comb += self.leds.eq(Cat(~endpoint.tx, 1))
        return m
