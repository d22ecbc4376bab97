"""The times between a band's edges, as in `meter.EdgeTimer`, and their mean in a frame."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.array import COLUMNS, FULL_HEIGHT, Array
from houghchip.hw.recogniser.parts import (
    LEVEL_BITS,
    SinglePort,
    at_most,
    pulse,
    saturate,
    whole_depth,
)
from houghchip.hw.recogniser.resonators import WAVE
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.front_end import ARRAY, FINE, FRAME, STEPS
from houghchip.model.recogniser.meter import LARGEST_SCALED, LONGEST_TIME, UNSHIFTED_DOUBLINGS

SCALED = signed(LARGEST_SCALED.bit_length() + 1)
TIME_BITS = LONGEST_TIME.bit_length()
#: Two columns side by side cannot both be edges.
MOST_EDGES = FRAME // 2
COUNT_BITS = MOST_EDGES.bit_length()
#: A frame's periods lie end to end, and the first began at most LONGEST_TIME before it.
TOTAL_BITS = (FINE * FRAME + LONGEST_TIME + MOST_EDGES // 2).bit_length()
#: What a band keeps from frame to frame.
STATE = data.StructLayout(
    {
        "columns": COLUMNS,
        "before": SCALED,
        "since_crossing": TIME_BITS,
        "since_edge": TIME_BITS,
        "shift": range(WAVE.width),
    }
)
AFTER_SILENCE = STATE.const({"since_crossing": LONGEST_TIME, "since_edge": LONGEST_TIME})
#: After so many samples the state no longer depends on what it was before them.
SETTLING = ARRAY.span + 2 + (LONGEST_TIME + 1) // FINE
#: A crossing is dated by a division, which is over before the next can come, four clocks later.
DATING_CLOCKS = 3
DIGITS_A_CLOCK = FINE.bit_length() // DATING_CLOCKS


class Periods(wiring.Component):
    """Times the edges of the wave in `i`, whose samples must not come in successive clocks.

        scale -> vote -> date the crossing -> send the period

    `begin` fetches the state of `band`, or silence if `is_first`. `keep` stores it again, with the
    gain that `level` sets for the next frame. `busy` is high while a sample is on its way.
    """

    def __init__(self, bands: int) -> None:
        self.memory = whole_depth(bands), STATE.size
        controls = dict.fromkeys(("begin", "keep", "is_first"), In(1))
        inputs = {"i": In(pulse(wave=WAVE)), "band": In(range(bands)), "level": In(LEVEL_BITS)}
        super().__init__(controls | inputs | {"o": Out(pulse(period=TIME_BITS)), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.states = states = SinglePort(self.memory, spram=False)
        m.submodules.array = array = Array()
        state = [scratch(name, field.shape) for name, field in STATE]
        columns, before, since_crossing, since_edge, shift = state

        loading = Signal()
        voting = Signal()
        crosses = Signal()
        # What each sample's vote found moves along these, while its crossing is dated.
        samples = Signal(DATING_CLOCKS + 1)
        crossings = Signal(DATING_CLOCKS + 1)
        edges = Signal(DATING_CLOCKS + 2)
        with m.If(self.busy | self.begin | self.i.valid):
            m.d.sync += [loading.eq(self.begin), voting.eq(self.i.valid)]
            m.d.sync += [samples.eq(Cat(voting, samples)), crossings.eq(Cat(crosses, crossings))]
            m.d.sync += edges.eq(Cat(voting & array.is_edge, edges))

        now = scratch("now", SCALED)
        shifted = named(m, "shifted", self.i.payload.wave >> shift)
        with m.If(self.i.valid):
            m.d.sync += now.eq(saturate(shifted, LARGEST_SCALED))

        height = Mux(now < 0, 0, at_most(now[:-1], FULL_HEIGHT))
        m.d.comb += [array.before.eq(columns), array.height.eq(height)]
        with m.If(voting):
            m.d.sync += [columns.eq(array.after), before.eq(now)]
            m.d.comb += crosses.eq((before <= 0) & (now > 0))

        rise, rest = scratch("rise", SCALED.width), scratch("rest", SCALED.width + 1)
        fraction = scratch("fraction", FINE.bit_length())
        digits, remainder = _divide(m, rest, rise, DIGITS_A_CLOCK)
        with m.If(crosses):
            m.d.sync += [rise.eq(now - before), rest.eq(now[:-1])]
        with m.Elif(crossings[:DATING_CLOCKS].any()):
            m.d.sync += [fraction.eq(Cat(digits, fraction)), rest.eq(remainder.shift_left(1))]
        crossing_later, edge_later = _later(m, since_crossing), _later(m, since_edge)
        with m.If(samples[-1]):
            m.d.sync += since_crossing.eq(Mux(crossings[-1], fraction, crossing_later))
            m.d.sync += since_edge.eq(edge_later)

        period = named(m, "period", since_edge - since_crossing)
        with m.If(edges[-1]):
            m.d.comb += self.o.valid.eq((period > 0) & (since_edge != LONGEST_TIME))
            m.d.sync += since_edge.eq(since_crossing)

        with m.If(loading):
            m.d.sync += Cat(state).eq(Mux(self.is_first, AFTER_SILENCE, states.data))
        doublings = self.level[STEPS.bit_length() - 1 :]
        next_shift = Mux(doublings > UNSHIFTED_DOUBLINGS, doublings - UNSHIFTED_DOUBLINGS, 0)
        m.d.comb += [
            states.addr.eq(self.band),
            states.read.eq(self.begin),
            states.write.eq(self.keep),
            states.w_data.eq(Cat(columns, before, since_crossing, since_edge, next_shift)),
            self.o.payload.period.eq(period),
            self.busy.eq(loading | voting | samples.any() | edges[-1]),
        ]
        return m


class Mean(wiring.Component):
    """Sums the periods in `i` from `begin` to `end`, and then divides, a bit in each clock.

    `mean` is rounded. It is right from when `busy` falls until `begin`, unless `found` is low.
    """

    i: In(pulse(period=TIME_BITS))
    begin: In(1)
    end: In(1)
    mean: Out(TIME_BITS)
    found: Out(1)
    busy: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # While dividing, the remainder is in its high bits, and the quotient comes in from below.
        total = scratch("total", TIME_BITS + COUNT_BITS)
        count, bits_done = scratch("count", COUNT_BITS), scratch("bits_done", range(TIME_BITS))

        digit, remainder = _divide(m, total[TIME_BITS - 1 :], count, 1)
        with m.If(self.begin):
            m.d.sync += [total.eq(0), count.eq(0)]
        with m.Elif(self.i.valid | self.end):
            amount = Mux(self.end, count >> 1, self.i.payload.period)
            m.d.sync += total.eq((total + amount)[:TOTAL_BITS])
            with m.If(self.end):
                m.d.sync += [self.busy.eq(1), bits_done.eq(0)]
            with m.Else():
                m.d.sync += count.eq(count + 1)
        with m.Elif(self.busy):
            m.d.sync += total.eq(Cat(digit, total[: TIME_BITS - 1], remainder))
            m.d.sync += [bits_done.eq(bits_done + 1), self.busy.eq(bits_done != TIME_BITS - 1)]

        m.d.comb += [self.mean.eq(total), self.found.eq(count != 0)]
        return m


def _later(m: Module, time: Value) -> Value:
    """Return a time one sample later, or LONGEST_TIME."""
    later = named(m, "later", time + FINE)
    return Mux(later[TIME_BITS], LONGEST_TIME, later[:TIME_BITS])


def _divide(m: Module, dividend: Value, divisor: Value, bits: int) -> tuple[Value, Value]:
    """Return the quotient and remainder of `dividend << bits - 1`, by long division.

    The dividend must be under twice the divisor.
    """
    digits: list[Value] = []
    for _ in range(bits):
        difference = named(m, "difference", dividend - divisor)
        digits.insert(0, ~difference[-1])
        remainder = named(m, "remainder", Mux(difference[-1], dividend, difference), len(divisor))
        dividend = remainder.shift_left(1)
    return Cat(digits), remainder
