"""A band's level in a frame: the sum of its magnitudes, and `meter.log_steps` of that."""

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.parts import LEVEL_BITS, pulse
from houghchip.hw.recogniser.resonators import WAVE
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.front_end import FRAME, OCTAVES, STEPS
from houghchip.model.recogniser.meter import MAGNITUDE_SHIFT

TOTAL_BITS = (FRAME << WAVE.width - 1 - MAGNITUDE_SHIFT).bit_length()
#: A logarithm is made of a total's highest set bit and those that follow it.
LEADING_BITS = STEPS.bit_length()
MOST_DOUBLINGS = TOTAL_BITS - LEADING_BITS + OCTAVES - 1


class Level(wiring.Component):
    """Sums the magnitudes in `i` from `begin` to `end`, and then takes the logarithm.

    For that it doubles the total until its highest bit is set, once a clock. `level` is right from
    when `busy` falls until `begin`.
    """

    i: In(pulse(wave=WAVE))
    begin: In(1)
    end: In(1)
    octave: In(range(OCTAVES))
    trim: In(LEVEL_BITS)
    level: Out(LEVEL_BITS)
    busy: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        total = scratch("total", TOTAL_BITS)
        doublings = scratch("doublings", range(MOST_DOUBLINGS + 1))

        # One adder does both jobs. A negative wave is inverted, and the 1 that this leaves out
        # is a carry. That enters by a bit of its own, because Gowin's adders cannot take one.
        wave = self.i.payload.wave
        negative, low, high = wave[-1], wave[:MAGNITUDE_SHIFT], wave[MAGNITUDE_SHIFT:]
        addend = named(m, "addend", Mux(self.busy, total, Mux(negative, ~high, high)))
        carry = named(m, "carry", ~self.busy & negative & (low == 0))
        is_normal = named(m, "is_normal", total[-1] | (doublings == 0))
        with m.If(self.begin):
            m.d.sync += total.eq(0)
        with m.Elif(self.i.valid | self.busy & ~is_normal):
            m.d.sync += total.eq((Cat(1, total) + Cat(carry, addend))[1:])

        with m.If(self.end):
            m.d.sync += [doublings.eq(TOTAL_BITS - LEADING_BITS + self.octave), self.busy.eq(1)]
        with m.Elif(self.busy):
            with m.If(is_normal):
                m.d.sync += self.busy.eq(0)
            with m.Else():
                m.d.sync += doublings.eq(doublings - 1)

        steps = Mux(total[-1], Cat(total[-LEADING_BITS:-1], doublings), 0)
        trimmed = named(m, "trimmed", steps - self.trim)
        m.d.comb += self.level.eq(Mux(trimmed[-1], 0, trimmed))
        return m
