"""The network, as a machine that runs an image: `golden.totals` and `golden.outputs`."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.bank.parts import SinglePort, pulse, whole_depth
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.capacity import Capacity
from houghchip.model.recogniser.design import (
    MAX_DILATION,
    MAX_KERNEL,
    MAX_SCORE,
    MAX_SHIFT,
    MAX_UNITS,
    MOST_ACTIVE,
)
from houghchip.model.recogniser.image import BIAS_BYTES, NETWORK_START

#: No bytes at all can take a total further from 0 than this.
LARGEST_TOTAL = (1 << 8 * BIAS_BYTES - 1) + MAX_UNITS * MAX_KERNEL * 128 * MOST_ACTIVE
TOTAL = range(-LARGEST_TOTAL, LARGEST_TOTAL + 1)
SCORE = signed(16)


class Network(wiring.Component):
    """Takes a step's features up to `last_feature`, and then reads the image, a byte every clock.

    `byte` is the image at the `address` of the last clock with `fetching`. `o` has each feature,
    and then each score. `waiting` is high when it has nothing to do until the next feature.

    Each input of each layer has a delay line, newest first, and these lie end to end in a ring.
    At each step all move up by one, because their origin moves down. So the oldest value of one
    line makes room for the newest of the next, and no address needs a multiplication.
    """

    def __init__(self, capacity: Capacity) -> None:
        self.activations = whole_depth(capacity.activation_bytes), 8
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "last_feature": In(range(MAX_UNITS)),
                "o": Out(pulse(value=SCORE, index=range(MAX_UNITS), is_score=1, last=1)),
                "address": Out(range(capacity.model_bytes), init=NETWORK_START),
                "fetching": Out(1),
                "byte": In(8),
                "waiting": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.activations = activations = SinglePort(self.activations)
        byte, ring = self.byte, len(activations.addr)
        origin, writing = Signal(ring, name="origin"), Signal(ring, name="writing")
        first, reading = scratch("first", ring), scratch("reading", ring)
        # The layer's shape, in the order of the image, and the place within it.
        shape = {
            "LAST_UNIT": (last_unit := scratch("last_unit", range(MAX_UNITS))),
            "LAST_LINE": (last_line := scratch("last_line", range(MAX_UNITS))),
            "LAST_TAP": (last_tap := scratch("last_tap", range(MAX_KERNEL))),
            "DILATION": (dilation := scratch("dilation", range(MAX_DILATION + 1))),
            "DEPTHWISE": (depthwise := scratch("depthwise", 1)),
        }
        stride, unit = scratch("stride", 8), scratch("unit", range(MAX_UNITS))
        line, tap = Signal(range(MAX_UNITS), name="line"), Signal(range(MAX_KERNEL), name="tap")
        hearing, scoring = scratch("hearing", 1), scratch("scoring", 1)  # what `result` is

        previous = scratch("previous", 8)
        total = scratch("total", TOTAL)
        result = Signal(SCORE)
        weighing, multiplying, scaling, done = (
            Signal(name=name) for name in ("weighing", "multiplying", "scaling", "done")
        )
        clearing = Signal()
        paused = Signal()

        # A unit's result is written while the next one's bias goes by, so no read is in its way.
        m.d.sync += [multiplying.eq(weighing), scaling.eq(0), done.eq(scaling)]
        with m.If(multiplying):
            m.d.sync += total.eq(total + previous.as_signed() * activations.data)
        with m.If(scaling):
            scaled = named(m, "scaled", total >> previous[: MAX_SHIFT.bit_length()])
            negative, low, high = scaled[-1], scaled[: len(result) - 1], scaled[len(result) - 1 :]
            m.d.sync += result.eq(scaled)
            with m.If(~scoring & scaled[MOST_ACTIVE.bit_length() :].any()):
                m.d.sync += result.eq(Mux(negative, 0, MOST_ACTIVE))
            with m.Elif(Mux(negative, ~high.all() | ~low.any(), high.any())):
                m.d.sync += result.eq(Mux(negative, -MAX_SCORE, MAX_SCORE))
        with m.If(done):
            m.d.sync += [unit.eq(unit + 1), writing.eq(writing + stride)]
        with m.If(self.fetching):
            m.d.sync += [self.address.eq(self.address + 1), previous.eq(byte)]

        with m.FSM() as fsm:
            with m.State("CLEAR"):
                m.d.comb += [clearing.eq(1), paused.eq(1)]
                m.d.sync += writing.eq(writing + 1)
                with m.If(writing.all()):
                    m.next = "START"
            with m.State("START"):
                m.d.sync += [writing.eq(origin), reading.eq(origin), origin.eq(origin - 1)]
                m.next = "FEATURE_STRIDE"
            with m.State("FEATURE_STRIDE"):
                m.d.comb += paused.eq(1)
                m.d.sync += [stride.eq(byte), unit.eq(0), scoring.eq(0), hearing.eq(1)]
                m.next = "FEATURES"
            with m.State("FEATURES"):
                m.d.comb += paused.eq(1)
                with m.If(self.i.valid & self.i.ready):
                    m.d.sync += [result.eq(self.i.payload), done.eq(1)]
                    with m.If(unit == self.last_feature):
                        m.d.comb += paused.eq(0)
                        m.next = "LAST_UNIT"

            for (state, field), following in zip(
                shape.items(), [*shape, "STRIDE"][1:], strict=True
            ):
                with m.State(state):
                    m.d.sync += field.eq(byte)
                    m.next = following
            with m.State("STRIDE"):
                m.d.sync += [stride.eq(byte), unit.eq(0), scoring.eq(byte == 0), hearing.eq(0)]
                m.d.sync += first.eq(reading)
                m.next = "BIAS_0"

            for n in range(BIAS_BYTES):
                with m.State(f"BIAS_{n}"):
                    m.d.sync += total.eq(Cat(total[8 : 8 * BIAS_BYTES], byte).as_signed())
                    with m.If(~depthwise):
                        m.d.sync += reading.eq(first)
                    m.next = f"BIAS_{n + 1}" if n + 1 < BIAS_BYTES else "WEIGHTS"
            with m.State("WEIGHTS"):
                m.d.comb += weighing.eq(1)
                ends_line = named(m, "ends_line", tap == last_tap)
                m.d.sync += reading.eq(reading + Mux(ends_line, 1, dilation))
                m.d.sync += tap.eq(tap + 1)
                with m.If(ends_line):
                    m.d.sync += [tap.eq(0), line.eq(line + 1)]
                    with m.If(line == last_line):
                        m.d.sync += line.eq(0)
                        m.next = "SHIFT"
            with m.State("SHIFT"):
                m.d.sync += scaling.eq(1)
                with m.If(unit != last_unit):
                    m.next = "BIAS_0"
                with m.Elif(~scoring):
                    m.next = "LAST_UNIT"
                with m.Else():
                    m.next = "FINISH"
            with m.State("FINISH"):
                m.d.sync += self.address.eq(NETWORK_START)
                with m.If(done):
                    m.next = "START"

        m.d.comb += [
            self.fetching.eq(~paused),
            activations.read.eq(weighing),
            activations.write.eq(clearing | done & ~scoring),
            activations.addr.eq(Mux(weighing, reading, writing)),
            activations.w_data.eq(result),
            self.waiting.eq(fsm.ongoing("FEATURES") & ~done),
            self.i.ready.eq(self.waiting),
            self.o.valid.eq(done & (hearing | scoring)),
            self.o.payload.eq(Cat(result, unit, scoring, fsm.ongoing("FINISH"))),
        ]
        return m
