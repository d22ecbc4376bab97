"""From the bands' measures to the network's bytes, and to sleep: `golden.next_features`."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.meter import TERM, measures
from houghchip.hw.recogniser.parts import (
    LEVEL_BITS,
    SinglePort,
    at_least,
    at_most,
    look_up,
    saturate,
    whole_depth,
)
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.front_end import FrontEnd
from houghchip.model.recogniser.golden import (
    CHANGE_SCALE,
    CLEAR,
    DEPTH,
    EARLIER_BLOCKS,
    FAINT,
    FLOOR_BLOCK,
    FRAMES_A_STEP_DOWN,
    MIDDLE,
    QUIETEST,
)
from houghchip.model.recogniser.meter import LARGEST_TERM

#: A feature, and whether its frame is asleep.
FEATURE = data.StructLayout({"byte": 8, "asleep": 1})
#: What is kept of each band. `least` has its least level in each block, the present one first.
BAND = data.StructLayout(
    {
        "level": LEVEL_BITS,
        "change": TERM,
        "period": TERM,
        "least": data.ArrayLayout(LEVEL_BITS, EARLIER_BLOCKS + 1),
    }
)
AFTER_SILENCE = BAND.const({"level": QUIETEST, "least": [QUIETEST] * (EARLIER_BLOCKS + 1)})
LIMIT = range(-1, 1 << LEVEL_BITS)
LIMITS = data.StructLayout({"quiet_level": LIMIT, "quiet_height": LIMIT, "has_edges": 1})
#: The kinds of feature, in the order in which they are sent.
SHAPE, HEIGHT, CHANGE, PERIOD, FALL, RISE = range(6)
WEIGHT_BITS = CLEAR.bit_length()
PEAK_SHIFT = FRAMES_A_STEP_DOWN.bit_length() - 1
#: To take in a band's measures.
CLOCKS_A_BAND = 6


class Features(wiring.Component):
    """Takes the measures of all bands, and then sends the frame's features.

    `level` is the loudest band's in the last frame that has left. `asleep` is of the last frame
    whose measures have all come, from the second clock after that.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end, bands = front_end, len(front_end.bands)
        self.memory = whole_depth(bands), BAND.size
        #: From a frame's last measures to its last feature, if `o` does not wait.
        self.clocks_per_frame = bands * (4 * 4 + 2 * WEIGHT_BITS) + 6
        streams = {"i": In(measures(front_end)), "o": Out(stream.Signature(FEATURE))}
        super().__init__(streams | {"level": Out(LEVEL_BITS), "asleep": Out(1), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bands, heard = self._front_end.bands, self.i.payload
        m.submodules.states = states = SinglePort(self.memory, spram=False)
        band, kind = scratch("band", range(len(bands))), scratch("kind", range(RISE + 1))
        rows = [{name: getattr(each, name) for name, _ in LIMITS} for each in bands]
        limits = look_up(m, "limits", LIMITS, rows, band)
        state = BAND(states.data)
        height = scratch("height", LEVEL_BITS)  # finding the floor takes a UP5K most of a clock

        is_first = Signal(init=1)
        frame_in_block = Signal(range(FLOOR_BLOCK))
        loudest = Signal(LEVEL_BITS)  # among the bands of this frame so far
        has_sound = Signal()  # the same
        quiet_run = Signal(range(self._front_end.frames_to_sleep + 1))
        was_asleep = Signal()
        now = named(m, "now", at_least(loudest, DEPTH))
        peak = Signal(range(FRAMES_A_STEP_DOWN << LEVEL_BITS))
        shape, byte = scratch("shape", range(DEPTH + 1)), scratch("byte", 8)
        weight = scratch("weight", WEIGHT_BITS)
        bits_done = scratch("bits_done", range(WEIGHT_BITS))

        old = BAND(named(m, "old", Mux(is_first, AFTER_SILENCE, state)))
        m.d.comb += states.w_data.eq(_updated(m, old, heard, starts_block=frame_in_block == 0))
        with m.If(self.asleep | was_asleep):  # the array has rested, or is settling
            m.d.comb += BAND(states.w_data).period.eq(0)

        depth = named(m, "depth", now - state.level, LEVEL_BITS)
        fall = named(m, "fall", peak[PEAK_SHIFT:] - now, LEVEL_BITS)
        rise = _change(m, at_least(self.level, DEPTH), now)
        # A term fades by shifts and additions, because an iCE40 has no multiplier left for it.
        addend = Mux(weight[0], Mux(kind == CHANGE, state.change, state.period), 0)
        total = named(m, "total", byte.as_signed() + addend, signed(TERM.width + 1))

        def next_feature() -> None:
            m.next = "RECALL"
            with m.If(band != len(bands) - 1):
                m.d.sync += band.eq(band + 1)
            with m.Else():
                m.d.sync += [band.eq(0), kind.eq(kind + 1)]
                with m.If(kind == PERIOD):
                    m.next = "FALL"

        with m.FSM() as fsm:
            with m.State("WAIT"), m.If(self.i.valid):
                m.d.sync += band.eq(heard.band)
                m.next = "RECALL_OLD"
            with m.State("RECALL_OLD"):
                m.next = "UPDATE"
            with m.State("UPDATE"):
                m.next = "RECALL_NEW"
            with m.State("RECALL_NEW"):
                m.next = "HEIGHT"
            with m.State("HEIGHT"):
                m.next = "JUDGE"
            with m.State("JUDGE"):
                m.d.sync += loudest.eq(at_least(loudest, heard.level))
                with m.If((state.level > limits.quiet_level) | (height > limits.quiet_height)):
                    m.d.sync += has_sound.eq(1)
                m.next = "WAIT"
                with m.If(band == 0):
                    m.next = "FRAME"
            with m.State("FRAME"):
                with m.If(has_sound):
                    m.d.sync += quiet_run.eq(0)
                with m.Elif(~self.asleep):
                    m.d.sync += quiet_run.eq(quiet_run + 1)
                raised = now.shift_left(PEAK_SHIFT)
                m.d.sync += peak.eq(Mux(peak > raised, peak - 1, raised))
                m.d.sync += [has_sound.eq(0), was_asleep.eq(self.asleep), kind.eq(SHAPE)]
                m.d.sync += [is_first.eq(0), frame_in_block.eq(frame_in_block + 1)]
                m.next = "RECALL"

            with m.State("RECALL"):
                m.next = "SHAPE"
            with m.State("SHAPE"):
                m.d.sync += shape.eq(Mux(depth < DEPTH, DEPTH - depth, 0))
                m.next = "CHOOSE"
            with m.State("CHOOSE"):
                with m.If(kind.matches(SHAPE, HEIGHT)):
                    m.d.sync += byte.eq(Mux((kind == HEIGHT) & (height < shape), height, shape))
                    m.next = "SEND"
                with m.Elif((kind == CHANGE) | limits.has_edges):
                    m.d.sync += weight.eq(Mux(shape < FAINT, 0, at_most(shape - FAINT, CLEAR)))
                    m.d.sync += [byte.eq(0), bits_done.eq(0)]
                    m.next = "FADE"
                with m.Else():
                    next_feature()
            with m.State("FADE"):
                m.d.sync += [byte.eq(total >> 1), weight.eq(weight >> 1)]
                m.d.sync += bits_done.eq(bits_done + 1)
                with m.If(bits_done == WEIGHT_BITS - 1):
                    m.d.sync += byte.eq(MIDDLE + total)
                    m.next = "SEND"
            with m.State("FALL"):
                m.d.sync += byte.eq(at_most(fall, DEPTH))
                m.next = "SEND"
            with m.State("RISE"):
                m.d.sync += byte.eq(MIDDLE + rise)
                m.d.sync += kind.eq(RISE)
                m.next = "SEND"
            with m.State("SEND"), m.If(self.o.ready):
                with m.If(kind == FALL):
                    m.next = "RISE"
                with m.Elif(kind == RISE):
                    m.d.sync += [self.level.eq(loudest), loudest.eq(0)]
                    m.next = "WAIT"
                with m.Else():
                    next_feature()

        floor = _floor(m, list(state.least))
        with m.If(fsm.ongoing("HEIGHT") | fsm.ongoing("SHAPE")):
            m.d.sync += height.eq(state.level - floor)

        recalls = (fsm.ongoing(name) for name in ("RECALL_OLD", "RECALL_NEW", "RECALL"))
        m.d.comb += [
            states.addr.eq(band),
            states.read.eq(Cat(recalls).any()),
            states.write.eq(fsm.ongoing("UPDATE")),
            self.i.ready.eq(fsm.ongoing("JUDGE")),
            self.o.valid.eq(fsm.ongoing("SEND")),
            self.o.payload.byte.eq(byte),
            self.o.payload.asleep.eq(self.asleep),
            self.asleep.eq(quiet_run == self._front_end.frames_to_sleep),
            self.idle.eq(fsm.ongoing("WAIT")),
        ]
        return m


def _updated(m: Module, old: data.View, heard: data.View, starts_block: Value) -> Value:
    """Return what is kept of a band after its next measures."""
    level = named(m, "level", at_least(heard.level, QUIETEST))
    present, *earlier = old.least
    in_new_block = Cat(level, present, *earlier[:-1])
    in_same_block = Cat(at_most(present, level), *earlier)
    change = named(m, "change", _change(m, old.level, level), TERM)
    return Cat(level, change, heard.period, Mux(starts_block, in_new_block, in_same_block))


def _floor(m: Module, levels: list[Value]) -> Value:
    """Return the least of `levels`, by a tree of comparisons."""
    if len(levels) == 1:
        return levels[0]
    half = len(levels) // 2
    return named(m, "floor", at_most(_floor(m, levels[:half]), _floor(m, levels[half:])))


def _change(m: Module, before: Value, now: Value) -> Value:
    difference = named(m, "difference", now - before)
    return saturate(difference.shift_left(CHANGE_SCALE.bit_length() - 1), LARGEST_TERM)
