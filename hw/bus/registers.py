"""The register maps, and the AXI4-Lite subordinate that serves one.

The hardware, its description and the C header are all made from these maps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from houghchip.hw.signals import named, scratch

ADDRESS_BITS = 8
OKAY, SLVERR = 0, 2
PORTS: dict[str, Member] = {
    **{"awvalid": In(1), "awready": Out(1), "awaddr": In(ADDRESS_BITS), "awprot": In(3)},
    **{"wvalid": In(1), "wready": Out(1), "wdata": In(32), "wstrb": In(4)},
    **{"bvalid": Out(1), "bready": In(1), "bresp": Out(2)},
    **{"arvalid": In(1), "arready": Out(1), "araddr": In(ADDRESS_BITS), "arprot": In(3)},
    **{"rvalid": Out(1), "rready": In(1), "rdata": Out(32), "rresp": Out(2)},
}


class Field(NamedTuple):
    name: str
    about: str
    low: int
    bits: int = 1


@dataclass(frozen=True)
class Register:
    """32 bits. Without fields it is one number."""

    name: str
    offset: int
    access: Literal["r", "w", "rw"]
    about: str
    fields: tuple[Field, ...] = ()


#: The last letter is the version of the map.
ARRAY_ID, LOADABLE_ARRAY_ID, RECOGNISER_ID = map(int.from_bytes, (b"HCA1", b"HCL1", b"HCR1"))

RESTART = Field("RESTART", "drop the stream under way, and clear the counts", 0)
END = Field("END", "a stream has ended", 0)
EDGE = Field("EDGE", "an edge was found", 1)
IMAGE = (
    Register("IMAGE_FIRST", 0x20, "w", "an image's first bytes, lowest first; it also restarts"),
    Register("IMAGE_NEXT", 0x24, "w", "its next bytes; any after its end are ignored"),
)


def _common(
    identity: int, commands: tuple[Field, ...], events: tuple[Field, ...]
) -> tuple[Register, ...]:
    return (
        Register("ID", 0x00, "r", f"{identity:#x}"),
        Register("COMMAND", 0x04, "w", "a 1 acts once", commands),
        Register("EVENTS", 0x08, "rw", "an event sets its bit, and writing 1 clears it", events),
        Register("IRQ_ENABLE", 0x0C, "rw", "the bits of EVENTS that raise irq; none after a reset"),
        Register("SAMPLES", 0x10, "r", "samples taken since a reset or a restart"),
    )


ARRAY = (
    *_common(ARRAY_ID, (RESTART,), (END, EDGE)),
    Register("EDGES", 0x14, "r", "edges found since a reset or a restart"),
)

_FORGET = RESTART._replace(about="drop the stream under way and the image, and clear the counts")
_LOADED = Field("LOADED", "a whole image has been written; until then samples wait", 0)
LOADABLE_ARRAY = (
    *_common(LOADABLE_ARRAY_ID, (_FORGET,), (END, EDGE)),
    ARRAY[-1],
    Register("STATUS", 0x18, "r", "the present state", (_LOADED,)),
    *IMAGE,
)

RECOGNISER = (
    *_common(
        RECOGNISER_ID,
        (RESTART, Field("NEXT_SPAN", "remove the oldest span from the queue", 1)),
        (
            END,
            Field("OPENED", "a span has opened", 1),
            Field("SPAN", "the queue holds a span; it is set for as long as that is so", 2),
            Field("LOST", "a span closed while the queue was full", 3),
        ),
    ),
    Register("STEPS", 0x14, "r", "steps finished in the present stream"),
    Register(
        "STATUS",
        0x18,
        "r",
        "the present state",
        (
            Field("LOADED", "the last image was accepted", 0),
            Field("FAILED", "the last image was refused", 1),
            Field("SOUNDING", "a span is open", 2),
            Field("LABEL", "the label of that span", 8, 8),
            Field("LEVEL", "of the loudest band, in steps of 0.38 dB", 16, 9),
        ),
    ),
    Register("TRACE", 0x1C, "rw", "1 sends the features too; change it between streams"),
    *IMAGE,
    Register("IDENTITY_LOW", 0x28, "r", "the loaded model's identity, or 0"),
    Register("IDENTITY_HIGH", 0x2C, "r", "its upper half"),
    Register("SPAN_FIRST", 0x30, "r", "the step at which the oldest span in the queue opened"),
    Register("SPAN_LAST", 0x34, "r", "its last step"),
    Register("SPAN_LABEL", 0x38, "r", "its label"),
    Register("SPAN_LEAD", 0x3C, "r", "its largest lead, signed"),
    Register(
        "MEASURING", 0x40, "rw", "1 sends only each frame's measures; change it between streams"
    ),
)


class RegisterFile:
    """Adds to `m` a subordinate that serves one read and one write at a time.

    `bus` has a signal for each name in `PORTS`. Reading has no side effects. An access that the
    map does not allow does nothing, and is answered with SLVERR.
    """

    def __init__(self, m: Module, bus: Any, registers: Sequence[Register]) -> None:
        self._m, self._registers = m, {register.name: register for register in registers}
        self._address = scratch("write_address", ADDRESS_BITS - 2)
        self._data, self._strobes = scratch("write_data", 32), scratch("write_strobes", 4)
        self._values = {r.name: Signal(32, name=r.name.lower()) for r in registers}
        has_address, has_data = Signal(name="has_address"), Signal(name="has_data")
        self._writing = named(m, "writing", has_address & has_data & ~bus.bvalid)
        self._busy = Signal(name="busy")  # the write takes another clock

        m.d.comb += [bus.awready.eq(~has_address), bus.wready.eq(~has_data)]
        with m.If(bus.awvalid & bus.awready):
            m.d.sync += [has_address.eq(1), self._address.eq(bus.awaddr[2:])]
        with m.If(bus.wvalid & bus.wready):
            m.d.sync += [has_data.eq(1), self._data.eq(bus.wdata), self._strobes.eq(bus.wstrb)]
        with m.If(self._writing & ~self._busy):
            allowed = self._address.matches(*(r.offset // 4 for r in registers if "w" in r.access))
            m.d.sync += [has_address.eq(0), has_data.eq(0), bus.bvalid.eq(1)]
            m.d.sync += bus.bresp.eq(Mux(allowed, OKAY, SLVERR))
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)

        m.d.comb += bus.arready.eq(~bus.rvalid)
        with m.If(bus.rvalid):
            m.d.sync += bus.rvalid.eq(~bus.rready)
        with m.Elif(bus.arvalid):
            m.d.sync += [bus.rvalid.eq(1), bus.rdata.eq(0), bus.rresp.eq(SLVERR)]
            with m.Switch(bus.araddr[2:]):
                for register in (r for r in registers if "r" in r.access):
                    with m.Case(register.offset // 4):
                        m.d.sync += [bus.rdata.eq(self._values[register.name]), bus.rresp.eq(OKAY)]

    def show(self, register: str, value: Value | int | None = None, **fields: Value) -> None:
        """Give a register, or each of its fields, the value that a read returns."""
        shown = self._values[register]
        if value is not None:
            self._m.d.comb += shown.eq(value)
        for name, _, low, bits in self._registers[register].fields if fields else ():
            self._m.d.comb += shown[low : low + bits].eq(fields[name])

    def written(self, register: str) -> Value:
        """Return the lowest byte of a write to this register during its one clock, or else 0."""
        return named(
            self._m, f"{register.lower()}_written", Mux(self._hit(register), self._data, 0), 8
        )

    def command(self, name: str) -> Value:
        """Return a pulse for each 1 that is written to this field of COMMAND."""
        (field,) = (field for field in self._registers["COMMAND"].fields if field.name == name)
        return self._hit("COMMAND") & self._data[field.low]

    def setting(self, register: str, bits: int) -> Signal:
        """Return what was last written to this register, which holds at most one byte."""
        value = Signal(bits, name=f"{register.lower()}_value")
        with self._m.If(self._hit(register)):
            self._m.d.sync += value.eq(self._data)
        self.show(register, value)
        return value

    def feed(self, port: Any, first: str, following: str) -> None:
        """Send the strobed bytes of each write to two registers into a stream of (byte, first).

        The write is answered once they have all been taken.
        """
        m, begun = self._m, Signal(name="begun")
        starts = self._to(first)
        m.d.comb += [
            port.valid.eq((starts | self._to(following)) & self._strobes[0]),
            port.payload.eq(Cat(self._data[:8], starts & ~begun)),
        ]
        with m.If((starts | self._to(following)) & self._strobes.any()):
            m.d.comb += self._busy.eq(1)
            with m.If(~port.valid | port.ready):
                m.d.sync += [self._data.eq(self._data[8:]), self._strobes.eq(self._strobes[1:])]
                m.d.sync += begun.eq(begun | port.valid)
        with m.Else():
            m.d.sync += begun.eq(0)

    def _to(self, register: str) -> Value:
        return self._writing & (self._address == self._registers[register].offset // 4)

    def _hit(self, register: str) -> Value:
        return self._to(register) & self._strobes[0]
