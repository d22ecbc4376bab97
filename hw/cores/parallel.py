# amaranth: UnusedElaboratable=no
"""The parallel core, a systolic chain that takes one sample a clock, and its three parts."""

from itertools import pairwise

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.hdl import ShapeLike
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.cores.interface import core_signature, edge_layout
from houghchip.hw.cores.level import PipelinedLevel, levelled
from houghchip.hw.records import PHASE_BITS
from houghchip.hw.signals import named, scratch
from houghchip.model.config import FULL_SCALE, ChipConfig

#: An element clocks the planes below this one for any column with a vote, and the rest only for
#: a column whose counts are getting near them.
FIRST_HIGH_PLANE = 3
#: It looks for such counts at one lag in so many. In that time a count of 3 cannot pass 7.
LAGS_A_LOOK = 3
#: So many neighbouring elements share a copy of `shift`, which can then be placed close to them.
ELEMENTS_A_SHIFT = 6


class ParallelCore(wiring.Component):
    """The golden model at one sample a clock.

        i --> sample --+---------+-- ... --+
                       v         v         v
          empty --> [lag 1] -> [lag 2] -> [span] --> picker --> queue --> o

    Nothing inside ever stalls. `i.ready` falls instead, while the queue still has room for
    all that is under way, so every output is a register and no input reaches far. It also
    falls for `span + 2` clocks after a stream's last sample, while silence empties the chain.

    The edge at phase `p` is in `o`, if that is free, `latency` clocks after sample
    `p + span + 1` was taken. A level stage comes before all this, and adds to the latency.

    Nearly every register has an enable that is low unless it may change. In standard cells those
    become clock gates, and the clock is what takes most of the power.
    """

    i: stream.Interface
    o: stream.Interface
    clocks_per_sample = 1
    memories = single_port_memories = ()  # its queue is too small for a block RAM

    def __init__(self, config: ChipConfig) -> None:
        self.config = config
        self._picker = Picker(config)
        self.latency = self._picker.latency + 6
        if config.max_gain > 1:
            self.latency += PipelinedLevel.latency
        # Each step, a sample or a flush, gives at most one output. Between a look at the queue
        # and the last such output lie `has_room`, `room`, the four `steps`, and the picker.
        self._under_way = self._picker.latency + 6
        # There is room while one word at most is stored, which a reader that keeps up ensures.
        self.queue_depth = self._under_way + 2
        super().__init__(core_signature(config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        span, i = self.config.span, levelled(m, self.config, PipelinedLevel, self.i)
        m.submodules.picker = picker = self._picker
        m.submodules.queue = queue = Queue(self.o.payload.shape(), self.queue_depth)
        wiring.connect(m, picker.o, queue.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        # The queue lies at the far end of the chain, so its answer takes a whole clock to come.
        has_room = Signal(init=1)
        room = Signal()
        silence = Signal(range(span + 3))  # steps of it still owed to the stream that ended
        flushing = Signal()
        taken = i.valid & i.ready
        flushed = flushing & room
        ending = taken & i.payload.last
        still_flushing = ending | flushing & ~(room & (silence == 1))
        m.d.sync += [
            has_room.eq(~queue.several),
            room.eq(has_room),
            flushing.eq(still_flushing),
            i.ready.eq(has_room & ~still_flushing),
        ]

        # A negative or small sample has no vote, so of a run of them only the first is compared.
        stepping = named(m, "stepping", taken | flushed)
        small_bits = min(least_samples(self.config, 1), default=1).bit_length() - 1
        is_small = i.payload.sample[small_bits:-1] == 0
        silent = named(m, "silent", flushing | i.payload.sample[-1] | is_small)
        sample = scratch("sample", signed(16))
        was_silent = Signal()
        comparing = Signal(2)
        steps = Signal(4)  # a step: for two clocks it is compared, then counted, and then done
        real = scratch("real", 3)  # whether that sample is the stream's own
        live = Signal(span + 1)  # which columns lie inside the signal; the first is still empty
        m.d.sync += [
            sample.eq(Mux(flushing, 0, i.payload.sample)),
            comparing.eq(Cat(stepping & ~(silent & was_silent), comparing)),
            steps.eq(Cat(stepping, steps)),
            real.eq(Cat(~flushing, real)),
        ]
        with m.If(stepping):
            m.d.sync += [was_silent.eq(silent), silence.eq(Mux(flushing, silence - 1, span + 2))]
        with m.If(steps[2]):
            m.d.sync += live.eq(Cat(real[2], live))

        elements = [Element(self.config, lag) for lag in range(1, span + 1)]
        for lag, element in enumerate(elements, start=1):
            m.submodules[f"element_{lag}"] = element
            m.d.comb += [element.sample.eq(sample), element.comparing.eq(comparing)]
        for first in range(0, span, ELEMENTS_A_SHIFT):
            shift = scratch(f"shift_{first + 1}", 1)
            # Each copy of `steps[2]` has an enable of its own, or synthesis would merge them.
            with m.If(steps[1] | shift):
                m.d.sync += shift.eq(steps[1])
            for element in elements[first : first + ELEMENTS_A_SHIFT]:
                m.d.comb += element.shift.eq(shift)
        m.d.comb += [elements[0].i.voted.eq(~live[0]), elements[0].i.tall.eq(~live[0])]
        for left, right in pairwise(elements):
            wiring.connect(m, left.o, right.i)

        column = elements[-1].o
        m.d.comb += [
            *(
                picker.i.payload[name].eq(getattr(column, name))
                for name in column.signature.members
            ),
            picker.i.valid.eq(steps[3]),
            picker.i.payload.live.eq(live[-1]),
        ]
        return m


def least_samples(config: ChipConfig, lag: int) -> list[int]:
    """Return the least sample of each class that can be reached at `lag`, from the highest class.

    `ceil(S / y) <= c` exactly when `y >= ceil(S / c)`.
    """
    sine = config.sine_table[lag - 1]
    limits = (-(-sine // c) for c in range(config.classes, 0, -1))
    return [limit for limit in limits if limit < FULL_SCALE]


def plane_widths(config: ChipConfig, lags: int) -> dict[str, int]:
    """Return the width of each bit plane of a column that has passed `lags` elements.

    Bit `n` of `plane_b` is bit `b` of the count of class `classes - n`, so one operation on a word
    serves every class. A class that is out of reach at lag `2**b` stays so, never counts that
    high, and has no bit in the plane.
    """
    return {
        f"plane_{bit}": max(1, len(least_samples(config, 1 << bit)))
        for bit in range(lags.bit_length())
    }


def column_widths(config: ChipConfig, lags: int) -> dict[str, int]:
    """Return the fields of such a column: its planes, and two flags that say which may be in use.

    Unless `voted` is set, every count is 0. Unless `tall` is, none was over 3 at the last look.
    """
    return plane_widths(config, lags) | {"voted": 1, "tall": 1}


def last_look(lags: int) -> int:
    """Return the latest of so many lags at which an element looks for counts over 3."""
    return lags - (lags + 1) % LAGS_A_LOOK


def unseen_classes(config: ChipConfig, lags: int) -> int:
    """Return how many classes, from the highest, can have had a vote since that look."""
    return len(least_samples(config, max(last_look(lags), 1)))


class Element(wiring.Component):
    """Adds the vote of `sample` at one lag to the column `i`, and holds the result in `o`.

    There is no divider: the sample is compared with one constant a class, and the lowest class
    that it reaches gets the vote. Elements differ only in those constants and in the width of
    their counts.

    `sample` comes two clocks ahead of `shift` and `i`, and the two bits of `comparing` enable
    those two clocks. Without them, the last vote is given again. `o` changes only on `shift`.

    A plane is not clocked while the flags show that it is 0 and stays so. Nothing is reset: a
    column with both flags set must go ahead of the first real one, to overwrite what is stale.
    """

    sample: Signal
    comparing: Signal
    shift: Signal
    i: wiring.PureInterface
    o: wiring.PureInterface

    def __init__(self, config: ChipConfig, lag: int) -> None:
        if not 1 <= lag <= config.span:
            raise ValueError(f"lag must be from 1 to {config.span}, not {lag}")
        self._limits, self._planes = least_samples(config, lag), plane_widths(config, lag)
        self._watched = unseen_classes(config, lag - 1) if last_look(lag) == lag else 0
        before, after = (
            wiring.Signature({name: Out(width) for name, width in column_widths(config, n).items()})
            for n in (lag - 1, lag)
        )
        controls = {"sample": In(signed(16)), "comparing": In(2), "shift": In(1)}
        super().__init__(controls | {"i": In(before), "o": Out(after)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reached = scratch("reached", max(1, len(self._limits)))
        compared = self._compare(m) if self._limits else 0
        with m.If(self.comparing[1]):
            m.d.sync += reached.eq(compared)

        counts, added = [], reached & ~(reached >> 1)  # the vote, and then each plane's carry
        for name, width in self._planes.items():
            count, plane = getattr(self.i, name, Const(0)), scratch(name, width)
            carry = named(m, f"into_{name}", added, min(len(reached), width))
            m.d.comb += getattr(self.o, name).eq(plane)
            counts.append(plane.eq(count ^ carry))
            added = carry & count[: len(carry)]

        voted, tall = scratch("voted", 1), scratch("tall", 1)
        fours = getattr(self.i, "plane_2", Const(0))[: self._watched]
        m.d.comb += [self.o.voted.eq(voted), self.o.tall.eq(tall)]
        with m.If(self.shift & (self.i.voted | reached[0] | voted)):
            # `~voted` changes nothing here. Without it, synthesis builds the enable from the LUT
            # of this line, and a second LUT before so many flip-flops limits the clock.
            m.d.sync += voted.eq(self.i.voted | reached[0] | ~voted)
            m.d.sync += tall.eq(self.i.tall | fours.any())
            m.d.sync += counts[:FIRST_HIGH_PLANE]
        with m.If(self.shift & (self.i.tall | tall)):
            m.d.sync += counts[FIRST_HIGH_PLANE:]
        return m

    def _compare(self, m: Module) -> Value:
        """Return a bit for each limit, which says whether the last clock's sample reaches it.

        The comparison goes digit by digit, through tables that answer for all limits at once. A
        bit of a table is one 4-input LUT and a flip-flop, which synthesis shares between elements.
        A simulator reads a whole word.
        """
        width = len(self._limits)
        above, at_least = [], []
        for low in range(0, 16, 4):
            digits = [limit >> low & 15 for limit in self._limits]
            looked_up = Signal(2 * width if low else width, name=f"table_{low // 4}")
            with m.Switch(self.sample[low : low + 4]):
                for value in range(-8, 8) if low == 12 else range(16):  # the top one is signed
                    bits = [value < d for d in digits] + [value <= d for d in digits if low]
                    with m.Case(value & 15):
                        m.d.comb += looked_up.eq(sum(bit << n for n, bit in enumerate(bits)))
            verdict = scratch(f"digit_{low // 4}", len(looked_up))
            with m.If(self.comparing[0]):
                # The table holds the opposite answers. If its zeros went straight to a flip-flop,
                # synthesis would make a reset of them, which is slower than the LUT.
                m.d.sync += verdict.eq(~looked_up)
            at_least.append(verdict[:width])
            above.append(verdict[width:])

        def decide(digit: int, on_a_tie: Value) -> Value:
            return above[digit] | at_least[digit] & on_a_tie

        # Byte by byte, because limits that have a byte in common then share its LUT. As a choice
        # by the low byte it stays two LUTs deep, where synthesis makes three of the usual form.
        high_above = decide(3, above[2])
        high_at_least = decide(3, at_least[2])
        low_at_least = named(m, "low_at_least", decide(1, at_least[0]))
        return low_at_least & high_at_least | ~low_at_least & high_above


class Picker(wiring.Component):
    """Finds each column's best count and class, and emits the columns that are edges.

    A column with `live` clear lies outside the signal and counts as 0. Two of those end a
    stream: the first settles the last column, the second brings out the end-of-stream marker.

    It takes a column every clock and never stalls. What a column causes is in `o` after
    `latency` clocks.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, config: ChipConfig) -> None:
        self._config = config
        self._planes = plane_widths(config, config.span)
        column = data.StructLayout({**column_widths(config, config.span), "live": 1})
        self._rounds = max(1, (config.classes - 1).bit_length())
        self.latency = self._rounds + 2
        super().__init__(
            {
                "i": In(stream.Signature(column, always_ready=True)),
                "o": Out(stream.Signature(edge_layout(config), always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        column, threshold = self.i.payload, self._config.threshold
        valids = Signal(self.latency - 1)
        lives = scratch("lives", self.latency - 1)
        # A column under the threshold is no edge and hinders none, so it too may count as 0.
        may_reach = column.voted
        if threshold > 3:
            fours = column.plane_2[: unseen_classes(self._config, self._config.span)]
            may_reach = column.tall | fours.any()
        contends = named(m, "contends", self.i.valid & column.live & may_reach)
        contenders = scratch("contenders", self._rounds)
        m.d.sync += [
            valids.eq(Cat(self.i.valid, valids)),
            lives.eq(Cat(column.live, lives)),
            contenders.eq(Cat(contends, contenders)),
        ]
        votes, amplitude_class = self._best(m, Cat(contends, contenders))
        right_votes = scratch("right_votes", len(self.o.payload.votes))
        right_class = scratch("right_class", len(self.o.payload.amplitude_class))
        with m.If(valids[-2]):
            m.d.sync += [
                right_votes.eq(Mux(contenders[-1], votes, 0)),
                right_class.eq(Mux(contenders[-1], amplitude_class, 0)),
            ]

        # The column held here is judged when its right neighbour arrives.
        held_votes = Signal(len(right_votes))
        held_class = Signal.like(right_class)
        held_live = Signal()
        left_live = Signal()
        rising = Signal()  # the held column reaches the threshold and beats its left neighbour
        beaten = right_votes > held_votes
        ended = left_live & ~held_live
        with m.If(valids[-1]):
            m.d.sync += [
                held_votes.eq(right_votes),
                held_class.eq(right_class),
                held_live.eq(lives[-1]),
                left_live.eq(held_live),
                rising.eq(beaten & (right_votes >= threshold)),
            ]

        # The phase is counted a clock late, so that the counter itself can be the output.
        judged = Signal()
        phase = scratch("phase", PHASE_BITS)
        peak = scratch("peak", len(self.o.payload.as_value()) - PHASE_BITS)
        m.d.sync += [
            judged.eq(valids[-1]),
            self.o.valid.eq(valids[-1] & (rising & ~beaten | ended)),
        ]
        with m.If(valids[-1] & (rising | ended)):
            m.d.sync += peak.eq(Cat(held_class, held_votes, ended))
        with m.If(judged):
            m.d.sync += phase.eq(Mux(left_live, phase + 1, 0))
        m.d.comb += self.o.payload.eq(Cat(phase, peak))
        return m

    def _best(self, m: Module, enables: Value) -> tuple[Value, Value]:
        """Return the largest count and the lowest class that has it, `latency - 2` clocks on.

        `enables` has a bit for each of those clocks.
        """
        planes = [self.i.payload[name] for name in self._planes]
        # Each entry is a count and the low bits of its class's place in the planes.
        entries: list[tuple[Value, Value]] = [
            (Cat(plane[n] for plane in planes if n < len(plane)), Const(0, 0))
            for n in range(len(planes[0]))
        ]

        # A knock-out tournament, a round a clock. The lower class comes later, and wins a tie.
        for stage in range(self._rounds):
            pairs, entries = [entries[n : n + 2] for n in range(0, len(entries), 2)], []
            for n, pair in enumerate(pairs):
                (high, high_place), (low, low_place) = pair[0], pair[-1]
                wins = _at_least(low, high) if len(pair) == 2 else Const(0)
                low_wins = named(m, f"low_wins_{stage}_{n}", wins)
                votes = scratch(f"votes_{stage}_{n}", len(high))
                place = scratch(f"place_{stage}_{n}", stage + 1)
                with m.If(enables[stage]):
                    # The lower class may have fewer bits. It wins only if the others are 0.
                    both, extra = high[: len(low)], high[len(low) :]
                    m.d.sync += votes.eq(Cat(Mux(low_wins, low, both), extra))
                    m.d.sync += place.eq(Cat(Mux(low_wins, low_place, high_place), low_wins))
                entries.append((votes, place))
        return votes, self._config.classes - place


def _at_least(a: Value, b: Value) -> Value:
    """Return `a >= b` in a form that takes no carry chain, which is larger for so few bits."""
    if len(a) <= 4:
        return (a >= b[:4]) & (b[4:] == 0)
    return Mux(a[4:] == b[4:], a[:4] >= b[:4], a[4:] > b[4:])


class Queue(wiring.Component):
    """A FIFO whose writer must see for itself that there is room.

    Amaranth's own FIFOs test for that before each write, which is too slow for the parallel core,
    and synthesis adds logic to them for a collision that cannot happen.

    `filled` says that the RAM holds a word, and `several` that it holds more than one. The word in
    `o` has left the RAM. `stored` counts the words, but is one too high for a clock after each
    read. A word reaches `o` in two clocks.
    """

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self.depth = depth
        super().__init__(
            {
                "i": In(stream.Signature(shape, always_ready=True)),
                "o": Out(stream.Signature(shape)),
                "stored": Out(range(depth + 1)),
                "filled": Out(1),
                "several": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, stored, filled = Value.cast(self.i.payload), self.stored, self.filled
        m.submodules.ring = ring = memory.Memory(
            shape=len(word), depth=self.depth, init=[], attrs={"no_rw_check": 1}
        )
        write = ring.write_port()
        read = ring.read_port()
        m.d.comb += [
            write.en.eq(self.i.valid),
            write.data.eq(word),
            read.en.eq(filled & (~self.o.valid | self.o.ready)),
            self.o.payload.eq(read.data),
        ]
        for port in write, read:
            with m.If(port.en):
                m.d.sync += port.addr.eq(Mux(port.addr == self.depth - 1, 0, port.addr + 1))

        # `read.en` drives every bit of `o`, and so comes too late for a counter in the same clock.
        was_read = Signal()
        m.d.sync += was_read.eq(read.en)
        with m.If(write.en & ~was_read):
            m.d.sync += stored.eq(stored + 1)
        with m.Elif(was_read & ~write.en):
            m.d.sync += stored.eq(stored - 1)
        m.d.comb += self.several.eq(~stored.matches(0, 1) & ~(was_read & (stored == 2)))
        m.d.sync += filled.eq(write.en | self.several | filled & ~read.en)
        m.d.sync += self.o.valid.eq(filled | self.o.valid & ~self.o.ready)
        return m
