# amaranth: UnusedElaboratable=no
"""From samples to what is measured of each band in a frame: `meter.Meter`."""

from typing import NamedTuple

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser import levels, octaves, periods, resonators
from houghchip.hw.recogniser.parts import LEVEL_BITS, look_up, saturate
from houghchip.hw.signals import named
from houghchip.model.recogniser.front_end import FRAME, OCTAVES, THIRD_OCTAVES, FrontEnd
from houghchip.model.recogniser.meter import LARGEST_TERM

TERM = signed(LARGEST_TERM.bit_length() + 1)
#: Around a pass: to start it, to empty the pipeline, to take the logarithm and to send the result.
CLOCKS_A_PASS = levels.MOST_DOUBLINGS + 15


class Pass(NamedTuple):
    """One run through a frame at the rate of `octave`. By default it only halves."""

    octave: int
    halving: bool = True
    has_band: bool = False
    band: int = 0
    filter: int = 0
    has_edges: bool = False
    #: Whether its array may stop during sleep, because it settles again within a frame.
    may_rest: bool = False
    trim: int = 0
    period: int = 0


def passes(front_end: FrontEnd) -> list[Pass]:
    """Return a pass for each band, from the highest, and one for each octave that has none."""
    found = []
    for octave in range(front_end.bands[0].octave + 1):
        numbers = [n for n, band in enumerate(front_end.bands) if band.octave == octave]
        for n in reversed(numbers):
            band = front_end.bands[n]
            found.append(
                Pass(
                    octave=octave,
                    halving=n == numbers[0],
                    has_band=True,
                    band=n,
                    filter=THIRD_OCTAVES.index(band.resonators),
                    has_edges=band.has_edges,
                    may_rest=FRAME >> octave >= periods.SETTLING,
                    trim=band.trim,
                    period=band.period,
                )
            )
        if not numbers:
            found.append(Pass(octave))
    return found


def measures(front_end: FrontEnd) -> stream.Signature:
    """Return a stream of each band's measures. A frame's last are those of band 0."""
    fields = {"band": range(len(front_end.bands)), "level": LEVEL_BITS, "period": TERM}
    return stream.Signature(data.StructLayout(fields))


class Meter(wiring.Component):
    """Waits for a whole frame, and then measures it for one band after another.

        octaves -> resonators -> level
                       +-------> periods, with the array -> mean

    So a band's state is fetched and stored once a frame, where a sample at a time would spend most
    of the energy on that. `idle` is high while it has no whole frame to work on. While `asleep`,
    and for one frame after, the periods mean nothing.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end, self._passes = front_end, passes(front_end)
        self._resonators = resonators.Resonators(len(front_end.bands))
        self._periods = periods.Periods(max(front_end.edge_bands, default=0) + 1)
        self.memories = [*octaves.Octaves.memories, self._resonators.memory, self._periods.memory]

        def clocks(some: list[Pass]) -> int:
            return sum(octaves.clocks_of_pass(each.octave) + CLOCKS_A_PASS for each in some)

        # A sample that comes meanwhile holds a pass at the full rate up for a clock.
        #: The most from a frame's last sample to its last measures, if `o` does not wait.
        self.clocks_per_frame = clocks(self._passes) + octaves.SPARE
        #: The same until the frame's samples make room for others.
        self.clocks_at_full_rate = (
            clocks([x for x in self._passes if x.octave == 0]) + octaves.SPARE
        )
        streams = {"i": In(stream.Signature(signed(16))), "o": Out(measures(front_end))}
        super().__init__(streams | {"asleep": In(1), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.octaves = rings = octaves.Octaves()
        m.submodules.resonators = filters = self._resonators
        m.submodules.levels = level = levels.Level()
        m.submodules.periods = timer = self._periods
        m.submodules.mean = mean = periods.Mean()

        number = Signal(range(len(self._passes)))
        layout = data.StructLayout(
            {
                "octave": range(OCTAVES),
                "halving": 1,
                "has_band": 1,
                "band": range(len(self._front_end.bands)),
                "filter": range(len(THIRD_OCTAVES)),
                "has_edges": 1,
                "may_rest": 1,
                "trim": LEVEL_BITS,
                "period": periods.TIME_BITS,
            }
        )
        current = look_up(m, "passes", layout, [x._asdict() for x in self._passes], number)
        busy = named(m, "busy", rings.busy | filters.busy | level.busy | timer.busy | mean.busy)
        beginning = Signal()
        ending = Signal()

        with m.FSM() as fsm:
            with m.State("WAIT"), m.If(rings.filled):
                m.next = "BEGIN"
            with m.State("BEGIN"):
                m.d.comb += [rings.begin.eq(1), beginning.eq(current.has_band)]
                m.next = "RUN"
            with m.State("RUN"), m.If(~busy):
                m.d.comb += ending.eq(current.has_band)
                m.next = "FINISH"
            with m.State("FINISH"), m.If(~busy):
                m.next = "SEND"
            with m.State("SEND"), m.If(self.o.ready | ~current.has_band):
                m.d.comb += timer.keep.eq(current.has_edges)
                with m.If(number == len(self._passes) - 1):
                    m.d.comb += rings.next_frame.eq(1)
                    m.d.sync += number.eq(0)
                    m.next = "WAIT"
                with m.Else():
                    m.d.sync += number.eq(number + 1)
                    m.next = "BEGIN"

        wiring.connect(m, wiring.flipped(self.i), rings.i)
        wiring.connect(m, filters.o, level.i)
        wiring.connect(m, timer.o, mean.i)
        resting = self.asleep & current.may_rest
        timing = named(m, "timing", current.has_edges & ~resting)
        deviation = named(m, "deviation", mean.mean - current.period)
        has_period = current.has_edges & mean.found
        m.d.comb += [
            rings.octave.eq(current.octave),
            rings.halving.eq(current.halving),
            filters.i.valid.eq(rings.o.valid & current.has_band),
            filters.i.payload.eq(rings.o.payload),
            filters.band.eq(current.band),
            filters.filter.eq(current.filter),
            filters.begin.eq(beginning),
            filters.end.eq(ending),
            filters.is_first.eq(rings.is_first),
            level.begin.eq(beginning),
            level.end.eq(ending),
            level.octave.eq(current.octave),
            level.trim.eq(current.trim),
            timer.i.valid.eq(filters.o.valid & timing),
            timer.i.payload.eq(Mux(timing, filters.o.payload, 0)),
            timer.band.eq(current.band),
            timer.begin.eq(beginning & current.has_edges),
            timer.is_first.eq(rings.is_first),
            timer.level.eq(level.level),
            mean.begin.eq(timer.begin),
            mean.end.eq(ending & current.has_edges),
            self.o.valid.eq(fsm.ongoing("SEND") & current.has_band),
            self.o.payload.band.eq(current.band),
            self.o.payload.level.eq(level.level),
            self.o.payload.period.eq(Mux(has_period, saturate(deviation, LARGEST_TERM), 0)),
            self.idle.eq(fsm.ongoing("WAIT") & ~rings.filled),
        ]
        return m
