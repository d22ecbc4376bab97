"""The network's arithmetic, for four units at a time: `golden.totals` and `golden.outputs`."""

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.parts import pulse, saturate
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.capacity import WORD_BYTES
from houghchip.model.recogniser.design import (
    MAX_BIAS,
    MAX_KERNEL,
    MAX_SCORE,
    MAX_SHIFT,
    MAX_UNITS,
    MOST_ACTIVE,
)
from houghchip.model.recogniser.image import BIAS_BYTES

#: A lane is a multiplier with its sum, and takes one byte of each word.
LANES = WORD_BYTES
WORD_BITS = 8 * WORD_BYTES
WEIGHTS = data.ArrayLayout(signed(8), LANES)
SCALING = data.StructLayout({"bias": signed(8 * BIAS_BYTES), "shift": 8})

#: No bytes at all can take a lane's sum further from 0 than this.
LARGEST_SUM = MAX_UNITS * MAX_KERNEL * 128 * MOST_ACTIVE
SUM = range(-LARGEST_SUM, LARGEST_SUM + 1)
TOTAL = range(-LARGEST_SUM - MAX_BIAS - 1, LARGEST_SUM + MAX_BIAS + 1)
SCORE = signed(16)

JOB = data.StructLayout(
    {
        # The word has weights. The first lane takes that of `lane`, and the others their own.
        "weighs": 1,
        # The word has the bias and the shift for the sum in `lane`.
        "ends_unit": 1,
        # After that all sums start again from 0.
        "ends_group": 1,
        "lane": range(LANES),
    }
)


class Units(wiring.Component):
    """Takes a `job` and its `activation` in every clock, and its `word` a clock later.

    A unit's value is in `o` three clocks after the job that ends it: a score if `scoring`, and
    otherwise a byte. One that is `given` goes straight there. `busy` is high while anything is
    on its way.
    """

    job: In(JOB)
    activation: In(8)
    word: In(WORD_BITS)
    scoring: In(1)
    given: In(pulse(value=SCORE))
    o: Out(pulse(value=SCORE))
    busy: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, activation = Signal(JOB, name="current"), scratch("factor", 8)
        sums = [Signal(SUM, name=f"sum_{lane}") for lane in range(LANES)]
        total, shift = scratch("total", TOTAL), scratch("shift", range(MAX_SHIFT + 1))
        scaling = Signal()

        m.d.comb += self.busy.eq(job.weighs | job.ends_unit | scaling | self.o.valid)
        with m.If(self.busy | self.job.weighs | self.job.ends_unit | self.given.valid):
            m.d.sync += [job.eq(self.job), scaling.eq(job.ends_unit)]
            m.d.sync += self.o.valid.eq(scaling | self.given.valid)
        with m.If(self.job.weighs):
            m.d.sync += activation.eq(self.activation)

        weights = WEIGHTS(self.word)
        for lane, each in enumerate(sums):
            weight = weights[lane] if lane else weights[job.lane]
            product = named(m, f"product_{lane}", weight * activation)
            with m.If(job.ends_group):
                m.d.sync += each.eq(0)
            with m.Elif(job.weighs):
                m.d.sync += each.eq(each + product)

        word, chosen = SCALING(self.word), named(m, "chosen", Array(sums)[job.lane])
        with m.If(job.ends_unit):
            m.d.sync += [total.eq(chosen + word.bias), shift.eq(word.shift)]

        scaled = named(m, "scaled", total >> shift)
        with m.If(scaling):
            value = Mux(self.scoring, saturate(scaled, MAX_SCORE), _byte(scaled))
            m.d.sync += self.o.payload.value.eq(value)
        with m.Elif(self.given.valid):
            m.d.sync += self.o.payload.value.eq(self.given.payload.value)
        return m


def _byte(scaled: Value) -> Value:
    """Clip to the range from 0 to MOST_ACTIVE. Testing bits takes less logic than comparing."""
    bits = MOST_ACTIVE.bit_length()
    return Mux(scaled[bits:].any(), Mux(scaled[-1], 0, MOST_ACTIVE), scaled[:bits])
