"""The MIDI output of a board: a note-on and a note-off for each span of a model of pitches."""

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.link.line import UartTransmitter
from houghchip.hw.recogniser.parts import LEVEL_BITS
from houghchip.hw.signals import named
from houghchip.model.recogniser import FULL_SCALE_LEVEL

BAUD = 31_250
NOTE_OFF, NOTE_ON, CONTROL_CHANGE = 0x80, 0x90, 0xB0  # on channel 1
ALL_NOTES_OFF = 123  # a controller
PLAIN_RELEASE = 64  # the velocity of a note-off from a sender that measures none
SOFTEST, LOUDEST = 16, 127
#: A tone of -20 dBFS, which an INMP441 gives at 100 dB SPL, has the highest velocity.
HEADROOM = 54  # steps of level, of 0.38 dB each
#: Velocity rises by one for each step above this level.
BASE_LEVEL = FULL_SCALE_LEVEL - HEADROOM - LOUDEST


class MidiOutput(wiring.Component):
    """Plays `key` on the pin `tx` while `gate` is high. A message takes 0.96 ms.

    Each rise of `gate` is a new note, however short the gap was, and the note before it is ended
    first. A reset loses the key that was playing, so All Notes Off follows it.
    """

    gate: In(1)
    key: In(7)
    level: In(LEVEL_BITS)
    tx: Out(1, init=1)

    def __init__(self, clock_hz: int) -> None:
        self.clocks_per_bit = clock_hz / BAUD
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.uart = uart = UartTransmitter(self.clocks_per_bit)
        m.d.comb += self.tx.eq(uart.tx)
        key, released, part = Signal.like(self.key), Signal(), Signal(range(3))
        over = named(m, "over", self.level - BASE_LEVEL)
        velocity = Mux(over < SOFTEST, SOFTEST, Mux(over > LOUDEST, LOUDEST, over))
        with m.If(~self.gate):
            m.d.sync += released.eq(1)

        def send(status: int, first: Value | int, second: Value | int, then: str) -> None:
            m.d.comb += [
                uart.i.payload.eq(Array([status, first, second])[part]),
                uart.i.valid.eq(1),
            ]
            with m.If(uart.i.ready & (part == 2)):
                m.d.sync += part.eq(0)
                m.next = then
            with m.Elif(uart.i.ready):
                m.d.sync += part.eq(part + 1)

        with m.FSM():
            # A reset may cut a byte short, and the receiver must get to the end of that one first.
            with m.State("PAUSE"):
                clocks = Signal(range(round(10 * self.clocks_per_bit)))
                m.d.sync += clocks.eq(clocks + 1)
                with m.If(clocks.all()):
                    m.next = "ALL_NOTES_OFF"
            with m.State("ALL_NOTES_OFF"):
                send(CONTROL_CHANGE, ALL_NOTES_OFF, 0, then="SILENT")
            with m.State("SILENT"), m.If(self.gate):
                m.d.sync += [key.eq(self.key), released.eq(0)]
                m.next = "NOTE_ON"
            with m.State("NOTE_ON"):
                send(NOTE_ON, key, velocity, then="PLAYING")
            with m.State("PLAYING"), m.If(released):
                m.next = "NOTE_OFF"
            with m.State("NOTE_OFF"):
                send(NOTE_OFF, key, PLAIN_RELEASE, then="SILENT")
        return m
