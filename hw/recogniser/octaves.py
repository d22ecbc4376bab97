"""Keeps a frame at each rate, and plays it back for one band after another: `meter.halve`."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.parts import SinglePort, pulse, whole_depth
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.front_end import FRAME, OCTAVES
from houghchip.model.recogniser.meter import FRACTION_BITS, HALVING, HALVING_SHIFT

#: A pass starts with so many samples of the frame before.
PAST = len(HALVING) - 1
#: The words in the ring of the full rate. Each lower octave's has half as many as the one before.
RING = whole_depth(FRAME + PAST)
#: So many samples of the next frame may come before the passes at the full rate must be over.
SPARE = RING - FRAME - PAST
CLOCKS_A_SAMPLE = 2
SAMPLE = signed(16 + FRACTION_BITS)
#: What a resonator needs of its input.
INPUTS = pulse(now=SAMPLE, two_ago=SAMPLE)


def clocks_of_pass(octave: int) -> int:
    return CLOCKS_A_SAMPLE * (PAST + (FRAME >> octave))


class Octaves(wiring.Component):
    """Takes samples into a ring, and raises `filled` when it has a whole frame of them.

    `begin` starts a pass over the frame at the rate of `octave`, during which `busy` is high. The
    first sample is in `o` ten clocks later or more, and no two are in successive clocks. An
    octave's last pass must have `halving`, which makes the frame of the next. `next_frame` follows
    the last pass of all. `is_first` is high during a stream's first frame, whose past is silence.

    Each ring lies from the address of its length to twice that. So shifting an address to the
    right gives that of the same moment an octave lower.
    """

    i: In(stream.Signature(signed(16)))
    o: Out(INPUTS)
    filled: Out(1)
    begin: In(1)
    octave: In(range(OCTAVES))
    halving: In(1)
    busy: Out(1)
    next_frame: In(1)
    is_first: Out(1, init=1)

    memories = (RING, 16), (RING, SAMPLE.width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Only the lower octaves have fractions. Apart, each RAM takes less energy for a read.
        m.submodules.full_rate = full_rate = SinglePort(self.memories[0], spram=False)
        m.submodules.lower = lower = SinglePort(self.memories[1], spram=False)
        head = Signal(range(RING))  # where the next sample goes
        stored = Signal(range(RING))  # the samples from the start of the frame on
        frame_start = Signal(range(RING))
        # In samples of the full rate, from the start of the frame.
        offset = scratch("offset", range(-PAST << OCTAVES - 1, FRAME + 1))
        following = named(m, "following", offset + (1 << self.octave))
        place = named(m, "place", frame_start + offset, range(RING))
        address = named(m, "address", Cat(place, 1) >> self.octave)
        is_past, is_full_rate = offset < 0, named(m, "is_full_rate", self.octave == 0)
        taking = named(m, "taking", self.i.valid & self.i.ready)
        releasing = Signal()

        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(self.begin):
                m.d.sync += offset.eq(-PAST << self.octave)
                m.next = "READ"
            with m.State("READ"), m.If(~(is_full_rate & taking)):  # the RAM has one port
                m.next = "PLAY"
            with m.State("PLAY"):
                m.d.sync += offset.eq(following)
                m.next = "READ"
                with m.If(following >= FRAME):
                    m.d.comb += releasing.eq(is_full_rate & self.halving)
                    m.next = "IDLE"
        reading, playing = fsm.ongoing("READ"), fsm.ongoing("PLAY")

        with m.If(taking):
            m.d.sync += head.eq(head + 1)
        with m.If(taking | releasing):
            m.d.sync += stored.eq(stored + Mux(releasing, Mux(taking, 1 - FRAME, -FRAME), 1))
        with m.If(self.next_frame):
            m.d.sync += [frame_start.eq(frame_start + FRAME), self.is_first.eq(0)]

        word = Mux(is_full_rate, full_rate.data.shift_left(FRACTION_BITS), lower.data)
        now = named(m, "now", Mux(self.is_first & is_past, 0, word), SAMPLE)
        one_ago, two_ago = scratch("one_ago", SAMPLE), scratch("two_ago", SAMPLE)
        with m.If(playing):
            m.d.sync += [one_ago.eq(now), two_ago.eq(one_ago)]

        halving = named(m, "halves", playing & self.halving)
        m.d.comb += [
            full_rate.write.eq(taking),
            full_rate.w_data.eq(self.i.payload),
            full_rate.read.eq(reading & is_full_rate),
            full_rate.addr.eq(Mux(taking, head, place)),
            lower.write.eq(halving & address[0] & ~is_past),
            lower.w_data.eq(_add_low_pass(m, halving, now, one_ago)),
            lower.read.eq(reading & ~is_full_rate),
            lower.addr.eq(Mux(halving, address[1:], address)),
            self.o.valid.eq(playing & ~is_past),
            self.o.payload.now.eq(now),
            self.o.payload.two_ago.eq(two_ago),
            self.i.ready.eq(stored < FRAME + SPARE),
            self.filled.eq(stored >= FRAME),
            self.busy.eq(~fsm.ongoing("IDLE")),
        ]
        return m


def _add_low_pass(m: Module, enable: Signal, now: Signal, one_ago: Signal) -> Signal:
    """Return the filter HALVING of the samples with `enable`, rounded to odd.

    Its taps are binomial, so it is a chain of stages that each add their last two inputs.
    """
    total = named(m, "low_pass_1", Mux(enable, now + one_ago, 0))  # else the others keep still
    for stage in range(2, len(HALVING)):
        before = scratch(f"before_{stage}", total.shape())
        with m.If(enable):
            m.d.sync += before.eq(total)
        total = named(m, f"low_pass_{stage}", total + before)
    odd = total[: HALVING_SHIFT + 1].any()
    return named(m, "halved", Cat(odd, total[HALVING_SHIFT + 1 :]))
