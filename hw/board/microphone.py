"""An I2S or a PDM microphone: its clocks, and the samples that it sends."""

from typing import NamedTuple

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import cdc, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.signals import named
from houghchip.model.config import FULL_SCALE
from houghchip.model.pdm import CIC_RATIO, DROPPED_BITS, OFFSET_BITS, ORDER, TAP_BITS, TAPS

FRAME_BITS = 64  # of I2S: a slot of 32 for each channel
WORD_BITS = 24  # that an I2S microphone drives in its slot

#: `ws` changes as `sck` falls. `sd` is the latched data, so it changes as `sck` rises.
BUS = wiring.Signature({"sck": Out(1), "ws": Out(1), "sd": Out(1)})


class Microphone(NamedTuple):
    """A microphone that the boards support, and the range of clocks that its maker allows."""

    name: str
    is_pdm: bool
    slowest_clock_hz: int
    fastest_clock_hz: int

    def allows(self, clock_hz: float) -> bool:
        return self.slowest_clock_hz <= clock_hz <= self.fastest_clock_hz


#: A bitstream must suit all those of its kind, since it cannot tell which one is on its pins.
MICROPHONES = (
    Microphone("INMP441", is_pdm=False, slowest_clock_hz=500_000, fastest_clock_hz=3_200_000),
    Microphone("SPH0645", is_pdm=False, slowest_clock_hz=1_024_000, fastest_clock_hz=4_096_000),
    Microphone("MP34DT05-A", is_pdm=True, slowest_clock_hz=1_200_000, fastest_clock_hz=3_250_000),
)


class BusDriver(wiring.Component):
    """Divides its clock by `divisor` for `sck`, and latches the microphone's `data` pin.

    Every period of `sck` is the same: it clocks the microphone's sigma-delta converter, where the
    jitter of a fractional divider would turn into noise.

    `data` is latched by the clock edge that raises `sck`, before that rise can reach the
    microphone. No other moment suits them all: an INMP441 changes its data after `sck` falls, an
    SPH0645 right after it rises, and a PDM microphone then lets go of the line.
    """

    bus: Out(BUS)
    data: In(1)

    def __init__(self, divisor: int) -> None:
        self.divisor = divisor
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clocks = Signal(range(self.divisor))
        bit = Signal(range(FRAME_BITS))
        m.d.comb += self.bus.ws.eq(bit[-1])
        m.d.sync += clocks.eq(clocks + 1)
        with m.If(clocks == self.divisor // 2 - 1):
            m.d.sync += [self.bus.sck.eq(1), self.bus.sd.eq(self.data)]
        with m.If(clocks == self.divisor - 1):
            m.d.sync += [clocks.eq(0), self.bus.sck.eq(0), bit.eq(bit + 1)]
        return m


class Receiver(wiring.Component):
    """Turns the bus into an endless stream of samples.

    The bus is asynchronous and is oversampled, so each half of a period of `sck` must last well
    over a clock. Each wire is read at the edge of `sck` at which it does not change. A sample that
    is not taken in time makes the next one get lost, and `overrun` then stays high until `restart`.
    `toggled` is high for a clock whenever two of the microphone's bits differ.
    """

    bus: In(BUS)
    restart: In(1)
    o: Out(stream.Signature(signed(16)))
    overrun: Out(1)
    toggled: Out(1)

    def synchronise(self, m: Module) -> tuple[Signal, Signal, Signal, Signal]:
        """Return a pulse for each rise of `sck` and one for each fall, and then `ws` and `sd`."""
        sck, ws, sd, sck_before = Signal(), Signal(), Signal(), Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(
            Cat(self.bus.sck, self.bus.ws, self.bus.sd), Cat(sck, ws, sd)
        )
        m.d.sync += sck_before.eq(sck)
        return named(m, "rising", sck & ~sck_before), named(m, "falling", ~sck & sck_before), ws, sd


class I2sReceiver(Receiver):
    """The top 16 bits of each word of the left channel. A restart waits for the next word."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rising, falling, ws, sd = self.synchronise(m)
        ws_before, starting, sd_before = Signal(), Signal(), Signal()
        bit = Signal(range(WORD_BITS + 1), init=WORD_BITS)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(rising):
            m.d.sync += [ws_before.eq(ws), starting.eq(ws_before & ~ws)]
        with m.If(falling):
            with m.If(starting & self.o.valid):
                m.d.sync += self.overrun.eq(1)
            with m.Elif(starting):  # the top bit follows one period later
                m.d.sync += bit.eq(0)
            with m.Elif(bit != WORD_BITS):
                m.d.sync += [bit.eq(bit + 1), sd_before.eq(sd)]
                m.d.comb += self.toggled.eq((bit != 0) & (sd != sd_before))
                with m.If(bit < len(self.o.payload)):
                    m.d.sync += self.o.payload.eq(Cat(sd, self.o.payload))
                    m.d.sync += self.o.valid.eq(bit == len(self.o.payload) - 1)
        with m.If(self.restart):
            m.d.sync += [self.o.valid.eq(0), self.overrun.eq(0), bit.eq(WORD_BITS)]
        return m


class PdmReceiver(Receiver):
    """The decimator of `houghchip.model.pdm`. It needs five clocks a bit.

    `restart` leaves the filter alone, since each start of it makes a click.

    The CIC filter has its combs first, where the signal is one bit wide and their delays fit in
    one small RAM. Each integrator then needs only the width of its moving sum.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        _, arriving, _, sd = self.synchronise(m)
        m.submodules.delays = delays = memory.Memory(
            shape=ORDER, depth=CIC_RATIO, init=[], attrs={"no_rw_check": 1}
        )
        read, write = delays.read_port(), delays.write_port()
        bit, position, filled = Signal(), Signal(range(CIC_RATIO)), Signal()
        # By clock since a bit came: each integrator, and then the sample if it was the last.
        stage = Signal(ORDER + 1)
        is_last = position == CIC_RATIO - 1
        ending = named(m, "ending", stage[-2] & (position == 0))
        m.d.sync += stage.eq(Cat(arriving, stage[:-2], ending))
        with m.If(arriving):
            m.d.sync += bit.eq(sd)
            m.d.comb += self.toggled.eq(sd != bit)

        taps = named(m, "taps", Cat(bit, Mux(filled, read.data, 0)), ORDER + 1)
        m.d.comb += [read.addr.eq(position), write.addr.eq(position)]
        m.d.comb += [write.data.eq(taps), write.en.eq(stage[0])]
        with m.If(stage[0]):
            m.d.sync += [position.eq(position + 1), filled.eq(filled | is_last)]

        # All four combs at once: the binomial coefficients, with signs that alternate.
        term = named(
            m, "combed", taps[0] + 6 * taps[2] + taps[4] - 4 * (taps[1] + taps[3]), signed(5)
        )
        for n in range(ORDER):
            # The moving sums so far, through the combs whose integrators are yet to come.
            most = CIC_RATIO ** (n + 1) << max(ORDER - n - 2, 0)
            total = Signal(range(-most * (n < ORDER - 1), most + 1), name=f"total_{n}")
            with m.If(stage[n]):
                m.d.sync += total.eq(total + term)
            term = total

        offset = Signal(range((2 * FULL_SCALE + 1) << OFFSET_BITS), init=FULL_SCALE << OFFSET_BITS)
        sample = named(m, "sample", term[DROPPED_BITS:] - offset[OFFSET_BITS:], signed(18))
        with m.If(stage[-1]):
            m.d.sync += offset.eq(offset + sample)

        m.submodules.halver = halver = Halver()
        m.d.comb += [halver.i.payload.eq(_clipped(sample)), halver.i.valid.eq(stage[-1])]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(halver.o.valid & self.o.valid):
            m.d.sync += self.overrun.eq(1)
        with m.Elif(halver.o.valid):
            m.d.sync += [self.o.payload.eq(halver.o.payload), self.o.valid.eq(1)]
        with m.If(self.restart):
            m.d.sync += [self.o.valid.eq(0), self.overrun.eq(0)]
        return m


class Halver(wiring.Component):
    """Filters `i` with `TAPS`, and gives a sample for every second one, 531 clocks later.

    The recogniser takes all of a UP5K's multipliers, so this adds each sample as many times as its
    tap says. The samples before the first are the zeros with which its RAM starts.
    """

    i: In(stream.Signature(signed(16), always_ready=True))
    o: Out(stream.Signature(signed(16), always_ready=True))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth = 1 << len(TAPS).bit_length()
        m.submodules.past = past = memory.Memory(
            shape=signed(16), depth=depth, init=[], attrs={"no_rw_check": 1}
        )
        read, write = past.read_port(), past.write_port()
        m.d.comb += [write.data.eq(self.i.payload), write.en.eq(self.i.valid)]
        position, address = Signal(range(depth)), Signal(range(depth))
        m.d.comb += [write.addr.eq(position), read.addr.eq(address)]
        with m.If(self.i.valid):
            m.d.sync += position.eq(position + 1)

        tap, repeats = Signal(range(len(TAPS))), Signal(range(max(TAPS) + 1))
        is_negative = named(m, "is_negative", Array([each < 0 for each in TAPS])[tap])
        is_counted = named(m, "is_counted", repeats == Array(map(abs, TAPS))[tap])
        total = Signal(signed(16 + sum(map(abs, TAPS)).bit_length()))
        # A sample is subtracted by adding its inverse, which is 1 short each time.
        shortfall = sum(-each for each in TAPS if each < 0)
        term = Mux(is_negative, ~read.data, read.data)
        m.d.comb += self.o.payload.eq(_clipped(total[TAP_BITS:]))

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [tap.eq(0), total.eq(shortfall + (1 << TAP_BITS - 1))]
                with m.If(self.i.valid & position[0]):
                    m.d.sync += address.eq(position)
                    m.next = "READ"
            with m.State("READ"):
                m.d.sync += repeats.eq(0)
                m.next = "ADD"
            with m.State("ADD"):
                with m.If(~is_counted):
                    m.d.sync += [repeats.eq(repeats + 1), total.eq(total + term)]
                with m.Elif(tap == len(TAPS) - 1):
                    m.next = "DONE"
                with m.Else():
                    m.d.sync += [tap.eq(tap + 1), address.eq(address - 1)]
                    m.next = "READ"
            with m.State("DONE"):
                m.d.comb += self.o.valid.eq(1)
                m.next = "IDLE"
        return m


def _clipped(value: Value) -> Value:
    """Return the 16 bits that are nearest to a signed number of more."""
    fits = value[15:].all() | ~value[15:].any()
    return Mux(fits, value, Mux(value[-1], -FULL_SCALE, FULL_SCALE - 1))[:16]
