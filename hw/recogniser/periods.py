"""The mean time between a band's edges in a frame: `meter.EdgeTimer`."""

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

        scale -> vote -> date the crossing -> add the period

    `begin` fetches the state of `band`, or silence if `is_first`. `end` starts the division that
    gives `mean`, which is right from when `busy` falls, unless `found` is low. `keep` then stores
    the state, with the gain that `level` sets for the next frame.
    """

    def __init__(self, bands: int) -> None:
        self.memory = whole_depth(bands), STATE.size
        controls = dict.fromkeys(("begin", "end", "keep", "is_first"), In(1))
        inputs = {"i": In(pulse(wave=WAVE)), "band": In(range(bands)), "level": In(LEVEL_BITS)}
        super().__init__(
            controls | inputs | {"mean": Out(TIME_BITS), "found": Out(1), "busy": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.states = states = SinglePort(self.memory, spram=False)
        state = STATE(scratch("state", STATE.size))
        loading, voting, adding, dividing = Signal(), Signal(), Signal(), Signal()
        # What each sample's vote found moves along these, while its crossing is dated.
        samples, crossings, edges = (
            Signal(DATING_CLOCKS + 1, name=name) for name in ("samples", "crossings", "edges")
        )
        crosses, is_edge = Signal(), Signal()
        with m.If(self.busy | self.begin | self.i.valid):
            m.d.sync += [loading.eq(self.begin), voting.eq(self.i.valid), adding.eq(edges[-1])]
            m.d.sync += samples.eq(Cat(voting, samples))
            m.d.sync += [crossings.eq(Cat(crosses, crossings)), edges.eq(Cat(is_edge, edges))]

        now = scratch("now", SCALED)
        with m.If(self.i.valid):
            shifted = named(m, "shifted", self.i.payload.wave >> state.shift)
            m.d.sync += now.eq(saturate(shifted, LARGEST_SCALED))

        m.submodules.array = array = Array()
        height = Mux(now < 0, 0, at_most(now[:-1], FULL_HEIGHT))
        m.d.comb += [array.before.eq(state.columns), array.height.eq(height)]
        with m.If(voting):
            m.d.sync += [state.columns.eq(array.after), state.before.eq(now)]
            m.d.comb += [is_edge.eq(array.is_edge), crosses.eq((state.before <= 0) & (now > 0))]

        rise, rest = scratch("rise", SCALED.width), scratch("rest", SCALED.width + 1)
        fraction = scratch("fraction", FINE.bit_length())
        with m.If(crosses):
            m.d.sync += [rise.eq(now - state.before), rest.eq(now[:-1])]
        with m.Elif(crossings[:DATING_CLOCKS].any()):
            digits, remainder = _divide(m, rest, rise, DIGITS_A_CLOCK)
            m.d.sync += [fraction.eq(Cat(digits, fraction)), rest.eq(remainder.shift_left(1))]
        with m.If(samples[-1]):
            since_crossing = Mux(crossings[-1], fraction, _later(m, state.since_crossing))
            m.d.sync += state.since_crossing.eq(since_crossing)
            m.d.sync += state.since_edge.eq(_later(m, state.since_edge))

        # While dividing, the remainder is in its high bits, and the quotient comes in from below.
        total, count = scratch("total", TIME_BITS + COUNT_BITS), scratch("count", COUNT_BITS)
        bits_done = scratch("bits_done", range(TIME_BITS))
        period = named(m, "period", state.since_edge - state.since_crossing)
        counts = named(m, "counts", adding & (period > 0) & (state.since_edge != LONGEST_TIME))
        with m.If(adding):
            m.d.sync += state.since_edge.eq(state.since_crossing)
        with m.If(counts):
            m.d.sync += count.eq(count + 1)
        with m.If(counts | self.end):
            amount = Mux(self.end, count >> 1, period[:TIME_BITS])  # the mean is rounded
            m.d.sync += total.eq((total[:TOTAL_BITS] + amount)[:TOTAL_BITS])
        with m.If(self.end):
            m.d.sync += [dividing.eq(1), bits_done.eq(0)]
        with m.If(dividing):
            digit, remainder = _divide(m, total[TIME_BITS - 1 :], count, 1)
            m.d.sync += total.eq(Cat(digit, total[: TIME_BITS - 1], remainder))
            m.d.sync += [bits_done.eq(bits_done + 1), dividing.eq(bits_done != TIME_BITS - 1)]

        with m.If(loading):
            m.d.sync += state.eq(Mux(self.is_first, AFTER_SILENCE, states.data))
            m.d.sync += [total.eq(0), count.eq(0)]
        doublings = self.level[STEPS.bit_length() - 1 :]
        shift = Mux(doublings > UNSHIFTED_DOUBLINGS, doublings - UNSHIFTED_DOUBLINGS, 0)
        m.d.comb += [
            states.w_data.eq(state),
            STATE(states.w_data).shift.eq(shift),
            states.addr.eq(self.band),
            states.read.eq(self.begin),
            states.write.eq(self.keep),
            self.mean.eq(total),
            self.found.eq(count != 0),
            self.busy.eq(loading | voting | samples.any() | adding | dividing),
        ]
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
