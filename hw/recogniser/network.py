"""The network, as a machine that runs an image."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.features import FEATURE
from houghchip.hw.recogniser.parts import SinglePort, pulse, whole_depth
from houghchip.hw.recogniser.units import JOB, LANES, SCORE, WORD_BITS, Units
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.capacity import WORD_BYTES, Capacity
from houghchip.model.recogniser.design import (
    MAX_DILATION,
    MAX_KERNEL,
    MAX_LAYERS,
    MAX_UNITS,
    SLEEP_SCORE,
)
from houghchip.model.recogniser.image import NETWORK_START

#: The two words with which a layer starts.
SIZES = data.StructLayout({"last_unit": 8, "last_line": 8, "last_tap": 8, "dilation": 8})
KIND = data.StructLayout({"depthwise": 8, "stride": 8, "unused": 16})
#: Between two layers the pipeline empties, and the next one's shape is read.
CLOCKS_A_LAYER = 8


def model_words(capacity: Capacity) -> int:
    return -(-capacity.model_bytes // WORD_BYTES)


class Network(wiring.Component):
    """Takes a step's features up to `last_feature`, and then reads the image, a word every clock.

    `word` is the image at the `address` of the last clock with `fetching`. `o` has each feature,
    and then each score. `waiting` is high when it has nothing to do until the next feature.

    Each input of each layer has a delay line, newest first, and these lie end to end in a ring.
    At each step all move up by one, because their origin moves down. So the oldest value of one
    line makes room for the newest of the next, and no address needs a multiplication. In a
    step that sleeps the origin stays, so that its features are written over by the next.

        read an activation -> fetch a word -> multiply, or add a bias -> scale -> write

    Most of its energy goes into reading its two RAMs. So four units share each activation, and
    their word is not fetched if that is 0. In a depthwise layer units share nothing, and run one
    at a time in the first lane.
    """

    def __init__(self, capacity: Capacity) -> None:
        self.activations = whole_depth(capacity.activation_bytes), 8
        # Beside the words, a clock goes to each value that is written and to most depthwise
        # weights. Each of those has an activation of its own, unless it is a score.
        others = capacity.activation_bytes + MAX_UNITS + MAX_LAYERS * CLOCKS_A_LAYER
        #: The most from a step's last feature until it takes the next.
        self.clocks_per_step = model_words(capacity) + others
        super().__init__(
            {
                "i": In(stream.Signature(FEATURE)),
                "last_feature": In(range(MAX_UNITS)),
                "feature_stride": In(8),
                "last_class": In(range(MAX_UNITS)),
                "o": Out(pulse(value=SCORE, index=range(MAX_UNITS), is_score=1, last=1)),
                "address": Out(range(model_words(capacity)), init=NETWORK_START // WORD_BYTES),
                "fetching": Out(1),
                "word": In(WORD_BITS),
                "waiting": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.activations = activations = SinglePort(self.activations)
        m.submodules.units = units = Units()
        ring = len(activations.addr)
        origin, writing = Signal(ring, name="origin"), Signal(ring, name="writing")
        first, reading = scratch("first", ring), scratch("reading", ring)

        # The layer's shape, and the place within it.
        last_unit, unit = scratch("last_unit", range(MAX_UNITS)), scratch("unit", range(MAX_UNITS))
        last_line = scratch("last_line", range(MAX_UNITS))
        last_tap = scratch("last_tap", range(MAX_KERNEL))
        line = Signal(range(MAX_UNITS))
        tap = Signal(range(MAX_KERNEL))
        dilation = scratch("dilation", range(MAX_DILATION + 1))
        depthwise, stride = scratch("depthwise", 1), scratch("stride", 8)
        # What `units` puts out: whether features or scores, and which of them.
        hearing, scoring = scratch("hearing", 1), scratch("scoring", 1)
        index = scratch("index", range(MAX_UNITS))
        is_last = named(m, "is_last", index == self.last_class)
        asleep, given = scratch("asleep", 1), units.given

        # The job of this clock, and that of the last, whose activation has been read.
        job = Signal(JOB)
        due = Signal(JOB)
        drained = named(m, "drained", ~due.weighs & ~due.ends_unit & ~units.busy)
        with m.If(job.weighs | job.ends_unit | ~drained):
            m.d.sync += due.eq(job)
        with m.If(units.o.valid):
            m.d.sync += [index.eq(index + 1), writing.eq(writing + stride)]

        with m.FSM() as fsm:
            with m.State("CLEAR"):
                m.d.sync += writing.eq(writing + 1)
                with m.If(writing.all()):
                    m.next = "START"
            with m.State("START"):
                m.d.sync += [writing.eq(origin), reading.eq(origin)]
                m.d.sync += [stride.eq(self.feature_stride), index.eq(0)]
                m.d.sync += [hearing.eq(1), scoring.eq(0)]
                m.next = "FEATURES"
            with m.State("FEATURES"):
                with m.If(self.i.valid & self.i.ready):
                    m.d.comb += [given.valid.eq(1), given.payload.value.eq(self.i.payload.byte)]
                    m.d.sync += asleep.eq(self.i.payload.asleep)
                with m.If(units.o.valid & (index == self.last_feature)):
                    with m.If(asleep):
                        m.d.sync += [index.eq(0), hearing.eq(0), scoring.eq(1)]
                        m.next = "SLEEP"
                    with m.Else():
                        m.d.sync += origin.eq(origin - 1)
                        m.next = "LAYER"
            with m.State("SLEEP"):
                m.d.comb += given.valid.eq(~units.o.valid)
                m.d.comb += given.payload.value.eq(Mux(is_last, SLEEP_SCORE, 0))
                with m.If(units.o.valid & is_last):
                    m.next = "START"

            with m.State("LAYER"):
                m.next = "SIZES"
            with m.State("SIZES"):
                sizes = SIZES(self.word)
                m.d.sync += [last_unit.eq(sizes.last_unit), last_line.eq(sizes.last_line)]
                m.d.sync += [last_tap.eq(sizes.last_tap), dilation.eq(sizes.dilation)]
                m.next = "KIND"
            with m.State("KIND"):
                kind = KIND(self.word)
                m.d.sync += [depthwise.eq(kind.depthwise), stride.eq(kind.stride)]
                m.d.sync += [hearing.eq(0), scoring.eq(kind.stride == 0)]
                m.d.sync += [first.eq(reading), unit.eq(0), index.eq(0)]
                m.next = "WEIGHTS"
            with m.State("WEIGHTS"), m.If(~units.o.valid):  # a write needs the RAM's one port
                m.d.comb += [job.weighs.eq(1), job.lane.eq(Mux(depthwise, tap, 0))]
                with m.If(tap != last_tap):
                    m.d.sync += [tap.eq(tap + 1), reading.eq(reading + dilation)]
                with m.Elif(line != last_line):
                    m.d.sync += [tap.eq(0), line.eq(line + 1), reading.eq(reading + 1)]
                with m.Else():
                    m.d.sync += [tap.eq(0), line.eq(0), reading.eq(reading + 1)]
                    m.next = "BIASES"
            with m.State("BIASES"):
                lane = Mux(depthwise, 0, unit[: len(job.lane)])
                ends_group = depthwise | (lane == LANES - 1) | (unit == last_unit)
                m.d.comb += [job.ends_unit.eq(1), job.ends_group.eq(ends_group), job.lane.eq(lane)]
                m.d.sync += unit.eq(unit + 1)
                with m.If(unit == last_unit):
                    m.next = "DRAIN"
                with m.Elif(job.ends_group):
                    with m.If(~depthwise):
                        m.d.sync += reading.eq(first)
                    m.next = "WEIGHTS"
            with m.State("DRAIN"), m.If(drained):
                m.next = "LAYER"
                with m.If(scoring):
                    m.d.sync += self.address.eq(self.address.init)
                    m.next = "START"

        # A word is passed over if its only use is with an activation of 0.
        in_shape = fsm.ongoing("LAYER") | fsm.ongoing("SIZES")
        passing = named(m, "passing", in_shape | due.ends_unit | due.weighs & (due.lane == 0))
        is_idle = named(m, "is_idle", due.weighs & (activations.data == 0))
        with m.If(passing):
            m.d.sync += self.address.eq(self.address + 1)

        m.d.comb += [
            self.fetching.eq(passing & (depthwise | ~is_idle)),
            units.job.eq(due),
            units.job.weighs.eq(due.weighs & ~is_idle),
            units.activation.eq(activations.data),
            units.word.eq(self.word),
            units.scoring.eq(scoring),
            activations.read.eq(job.weighs),
            activations.write.eq(fsm.ongoing("CLEAR") | units.o.valid & ~scoring),
            activations.addr.eq(Mux(job.weighs, reading, writing)),
            activations.w_data.eq(units.o.payload.value),
            self.waiting.eq(fsm.ongoing("FEATURES") & ~units.o.valid),
            self.i.ready.eq(self.waiting),
            self.o.valid.eq(units.o.valid & (hearing | scoring)),
            self.o.payload.eq(Cat(units.o.payload.value, index, scoring, is_last)),
        ]
        return m
