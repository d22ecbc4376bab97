"""A band's filter: `meter.resonate`, twice, with one pair of multipliers."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.octaves import INPUTS
from houghchip.hw.recogniser.parts import SinglePort, look_up, pulse, whole_depth
from houghchip.hw.signals import named, scratch
from houghchip.model.recogniser.front_end import THIRD_OCTAVES, UNITY, Resonator

WAVE = signed(24)
UNITY_SHIFT = UNITY.bit_length() - 1
#: A gain is a power of two, and so a shift. Only the bits by which the shifts differ take logic.
SHIFTS = {each.gain: each.gain.bit_length() - 1 for both in THIRD_OCTAVES for each in both}
LEAST_SHIFT = min(SHIFTS.values())
COEFFICIENTS = data.StructLayout(
    {
        "shift": range(max(SHIFTS.values()) - LEAST_SHIFT + 1),
        "feedback": range(-2 * UNITY, 2 * UNITY),
        "negated_damping": range(-UNITY, 0),
    }
)
#: Of a band's state: the last two outputs of each resonator.
WORDS = 4
MULTIPLIERS = 2


class Resonators(wiring.Component):
    """Runs a sample through the first resonator of `band`, and a clock later through the second.

    `filter` is the place of the band's resonators in THIRD_OCTAVES.
    The result is in `o` two clocks after `i`, and stays for at least two. `begin` fetches the
    band's state in eight clocks, or silence if `is_first`. `end` stores it again, in four.
    """

    def __init__(self, bands: int) -> None:
        self.memory = whole_depth(bands) * WORDS, WAVE.width
        controls = dict.fromkeys(("begin", "end", "is_first"), In(1))
        numbers = {"band": In(range(bands)), "filter": In(range(len(THIRD_OCTAVES)))}
        streams = {"i": In(INPUTS), "o": Out(pulse(wave=WAVE))}
        super().__init__(streams | controls | numbers | {"busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.states = states = SinglePort(self.memory, spram=False)
        # Each resonator's last outputs, the newest first. The second needs the slope of the first.
        firsts = [scratch(f"first_{n}", WAVE) for n in range(3)]
        seconds = [scratch(f"second_{n}", WAVE) for n in range(2)]
        word = Signal(range(WORDS))
        continuing = Signal()  # the second resonator's turn

        # A state moves in and out along the same way as the outputs, the older word first.
        with m.FSM() as fsm:
            with m.State("RUN"):
                with m.If(self.begin):
                    m.next = "FETCH"
                with m.Elif(self.end):
                    m.next = "STORE"
            with m.State("FETCH"):
                m.next = "LOAD"
            with m.State("LOAD"):
                m.next = "FETCH"
                with m.If(word == WORDS - 1):
                    m.next = "RUN"
            with m.State("STORE"), m.If(word == WORDS - 1):
                m.next = "RUN"
        loading, storing = fsm.ongoing("LOAD"), fsm.ongoing("STORE")
        moving = named(m, "moving", loading | storing)
        with m.If(moving):
            m.d.sync += word.eq(word + 1)

        is_second = named(m, "is_second", continuing | (word >= WORDS // 2))
        rows = [[_coefficients(each) for each in both] for both in THIRD_OCTAVES]
        both = look_up(m, "coefficients", data.ArrayLayout(COEFFICIENTS, 2), rows, self.filter)
        coefficients = COEFFICIENTS(named(m, "chosen", Mux(is_second, both[1], both[0])))
        now = Mux(is_second, firsts[0], self.i.payload.now)
        slope = named(m, "slope", now - Mux(is_second, firsts[2], self.i.payload.two_ago))
        one_ago = named(m, "one_ago", Mux(is_second, seconds[0], firsts[0]))
        two_ago = named(m, "two_ago", Mux(is_second, seconds[1], firsts[1]))
        output = _add_resonator(m, coefficients, slope, one_ago, two_ago)

        stored = Mux(self.is_first, 0, states.data)
        newest = named(m, "newest", Mux(moving, stored, output), WAVE)
        with m.If(self.i.valid | moving & ~is_second):
            m.d.sync += [x.eq(newer) for x, newer in zip(firsts, [newest, *firsts], strict=False)]
        with m.If(continuing | moving & is_second):
            m.d.sync += [seconds[0].eq(newest), seconds[1].eq(seconds[0])]
        m.d.sync += [continuing.eq(self.i.valid), self.o.valid.eq(continuing)]

        m.d.comb += [
            states.addr.eq(Cat(word, self.band)),
            states.read.eq(fsm.ongoing("FETCH")),
            states.write.eq(storing),
            states.w_data.eq(two_ago),
            self.o.payload.wave.eq(seconds[0]),
            self.busy.eq(continuing | self.o.valid | ~fsm.ongoing("RUN")),
        ]
        return m


def _coefficients(resonator: Resonator) -> dict[str, int]:
    gain, feedback, damping = resonator
    return {"shift": SHIFTS[gain] - LEAST_SHIFT, "feedback": feedback, "negated_damping": -damping}


def _add_resonator(
    m: Module, coefficients: data.View, slope: Value, one_ago: Value, two_ago: Value
) -> Value:
    """Return the next output. The sums may wrap on the way, since the result is known to fit."""
    shape = signed(WAVE.width + UNITY_SHIFT)
    driven = named(m, "driven", (slope << coefficients.shift).shift_left(LEAST_SHIFT), shape)
    fed_back = named(m, "fed_back", one_ago * coefficients.feedback, shape)
    damped = named(m, "damped", two_ago * coefficients.negated_damping, shape)
    total = named(m, "total", driven + fed_back + damped, shape)
    # A shift alone would round a negative total away from zero.
    return (total + Mux(total[-1], UNITY - 1, 0)).shift_right(UNITY_SHIFT)
