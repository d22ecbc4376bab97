"""The Hough array and peak picker that all bands share: `find_edges`, a sample at a time."""

from functools import reduce

from amaranth import Cat, Const, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.recogniser.parts import at_least
from houghchip.hw.signals import named
from houghchip.model.config import FULL_SCALE
from houghchip.model.recogniser.front_end import ARRAY
from houghchip.model.recogniser.meter import DRIVE

#: A scaled sample of this height drives the array to full scale.
FULL_HEIGHT = FULL_SCALE // DRIVE
LAGS, CLASSES = range(1, ARRAY.span + 1), range(1, ARRAY.classes + 1)


def voters(lag: int, amplitude_class: int) -> list[int]:
    """Return the heights that vote for a class at a lag."""
    samples = {height: min(height * DRIVE, FULL_SCALE - 1) for height in range(1, FULL_HEIGHT + 1)}
    sine = ARRAY.sine_table[lag - 1]
    return [height for height, y in samples.items() if -(-sine // y) == amplitude_class]


def cell(lag: int, amplitude_class: int) -> str:
    return f"lag_{lag}_class_{amplitude_class}"


def most_votes(lag: int, amplitude_class: int) -> int:
    return sum(1 for earlier in LAGS[:lag] if voters(earlier, amplitude_class))


#: The counters of the columns within the array, the votes of the last one to leave it, and whether
#: that one is an edge unless the next beats it. All are 0 after silence.
COLUMNS = data.StructLayout(
    {cell(lag, c): range(most_votes(lag, c) + 1) for lag in LAGS[:-1] for c in CLASSES}
    | {"votes": range(ARRAY.span + 1), "rising": 1}
)


class Array(wiring.Component):
    """Moves the columns one element on, and adds the votes of a sample. It has no registers.

    `is_edge` says that this sample decides an edge, which lies `span + 1` samples back. The array
    is so small that a vote is a table of the sample's `height`.
    """

    before: In(COLUMNS)
    height: In(range(FULL_HEIGHT + 1))
    after: Out(COLUMNS)
    is_edge: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cells: dict[str, Value] = {}
        for lag in LAGS:
            for c in CLASSES:
                count = self.before[cell(lag - 1, c)] if lag > 1 else Const(0)
                if heights := voters(lag, c):
                    table = Const(sum(1 << height for height in heights), FULL_HEIGHT + 1)
                    count += table.bit_select(self.height, 1)
                cells[cell(lag, c)] = named(m, cell(lag, c), count, range(most_votes(lag, c) + 1))

        def larger(a: Value, b: Value) -> Value:
            return named(m, "larger", at_least(a, b))

        votes = reduce(larger, (cells[cell(ARRAY.span, c)] for c in CLASSES))
        votes = named(m, "votes", votes, range(ARRAY.span + 1))
        beaten = named(m, "beaten", votes > self.before.votes)
        cells |= {"votes": votes, "rising": beaten & (votes >= ARRAY.threshold)}
        m.d.comb += [
            self.after.eq(Cat(cells[name] for name, _ in COLUMNS)),
            self.is_edge.eq(self.before.rising & ~beaten),
        ]
        return m
