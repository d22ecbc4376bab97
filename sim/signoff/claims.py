"""What is proved about the array's cores.

An induction starts from any state in which the claims hold, reachable or not. So beside the
claims that matter stand invariants, which rule out the states that cannot be reached.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from amaranth import Array, Cat, Const, Mux, ResetSignal, Signal, Value, signed
from amaranth.lib import wiring

from houghchip.hw.cores import CORES, Flat, FoldedCore, LoadableCore, ParallelCore, flat_core
from houghchip.hw.cores.interface import SAMPLE
from houghchip.hw.cores.level import SerialLevel
from houghchip.hw.cores.parallel import Element, last_look, plane_widths
from houghchip.hw.cores.vectors import most_votes
from houghchip.hw.signals import named
from houghchip.model.config import FULL_SCALE, GAINS, ArraySize, ChipConfig
from houghchip.model.level import FALL_SAMPLES, FALL_SHIFT
from houghchip.sim.signoff.formal import Claims, Proof, in_state, no_path_through


def array_proofs(config: ChipConfig) -> Iterator[Proof]:
    yield from (element(config, lag) for lag in range(1, config.span + 1))
    yield from (parallel(config.bare), folded(config), loadable(config.size), level())
    yield from (no_path_through(name, flat_core(config, name)) for name in CORES)
    yield no_path_through("loadable", Flat(LoadableCore(config.size)))


def stream_rules(core: wiring.Component, restart: Value | int = 0) -> Claims:
    """Begin a core's claims: an offer stands until taken, and a reset or restart withdraws it."""
    claims, o, reset = Claims(core), core.o, ResetSignal() | restart
    waited, payload = claims.past(o.valid & ~o.ready & ~reset), o.payload.as_value()
    claims.when(waited, o.valid, payload == claims.past(payload))
    claims.when(claims.past(reset), ~o.valid)
    return claims


def element(config: ChipConfig, lag: int) -> Proof:
    """The vote is exact, no count passes what its bits hold, and the flags hide no count.

    What is assumed of the column that enters is what is proved of the element before. A column
    with both flags set, as the core sends first, makes the flags sound whatever they were.
    """
    design = Element(config, lag)
    claims, height = Claims(design), config.sine_table[lag - 1]
    past = claims.past
    entering = [getattr(design.i, name) for name in plane_widths(config, lag - 1)]
    leaving = [getattr(design.o, name) for name in plane_widths(config, lag)]
    entered, held = list(map(past, entering)), list(map(past, leaving))
    y, shifted = past(past(past(design.sample))), past(design.shift)
    claims.assume(design.comparing.all())

    def count(planes: list[Signal], c: int) -> Value:
        return Cat(plane[config.classes - c] for plane in planes if config.classes - c < len(plane))

    before, after = most_votes(config, lag - 1).tolist(), most_votes(config, lag).tolist()

    def flagged(column: Any, planes: list[Signal], lags: int) -> Signal:
        """Unless it is tall, a column had no count over 3 as it entered the last look."""
        since = most_votes(config, lags) - most_votes(config, max(last_look(lags) - 1, 0))
        low = Cat(count(planes, c) <= 3 + int(since[c]) for c in range(1, config.classes + 1))
        empty = ~Cat(planes).any()
        return named(claims.m, "flagged", (column.voted | empty) & (column.tall | low.all()))

    sound = flagged(design.o, leaving, lag)
    claims.assume(flagged(design.i, entering, lag - 1))
    trusted = past(sound | design.shift & design.i.voted & design.i.tall)
    claims.when(trusted, sound)
    for c in range(1, config.classes + 1):
        # This is `c == ceil(height / y)` by the definition of the ceiling, and false unless y > 0.
        vote = ((c - 1) * y < height) & (height <= c * y)
        claims.assume(count(entering, c) <= before[c])
        expected = Mux(shifted, count(entered, c) + vote, count(held, c))
        claims.when(trusted, count(leaving, c) == expected)
        claims.when(trusted & shifted, count(leaving, c) <= after[c])
    return claims.from_any_state(f"element-{lag}", clocks=3)


def parallel(config: ChipConfig) -> Proof:
    """The queue never overflows, nor waits for `ready` to offer an edge."""
    core = ParallelCore(config)
    claims, depth = stream_rules(core), core.queue_depth
    inner = claims.inner
    flushing, silence = inner["flushing"], inner["silence"]
    counted, was_read = inner["queue.stored"], inner["queue.was_read"]
    stored = counted - was_read
    claims.always(stored >= 0, counted <= depth, inner["queue.several"] == (stored > 1))
    claims.when(inner["queue.i__valid"], stored < depth)
    claims.when(claims.past((stored != 0) & ~core.o.valid & ~ResetSignal()), core.o.valid)

    # The queue has a place for every step that is under way.
    stages = "has_room", "room", "steps", "picker.valids", "queue.i__valid"
    steps = Cat(inner[name] for name in stages)
    claims.always(stored + sum(steps) <= depth, inner["queue.filled"] == (stored != 0))
    # The words that are counted lie between the two addresses.
    head, tail = inner["queue.ring.write_address"], inner["queue.ring.address"]
    claims.always(head < depth, tail < depth, (tail + stored - head).matches(0, depth))
    claims.when(core.i.ready, inner["room"], ~flushing)
    claims.when(flushing, silence >= 1, silence <= config.span + 2)
    return claims.by_induction("parallel")


def folded(config: ChipConfig) -> Proof:
    """The walk is right, and its table is that of the configuration."""
    claims, height = _walk(FoldedCore(config), config.size)
    inner, table = claims.inner, Array([1, *config.sine_table])
    walking = in_state(inner["array.fsm_state"], "WALK") & inner["array.lags_left"]
    lag = inner["array.lag"]
    claims.when(walking, height == table[lag])
    # An invariant: the ROM's output holds between fetches.
    holding = (walking | inner["array.i__ready"]) & (lag < config.span)
    claims.when(holding, inner["array.rise"] == table[lag + 1] - table[lag])
    return claims.by_induction("folded")


def loadable(size: ArraySize) -> Proof:
    """Each word of the settings goes to its place, and nothing changes them until a reset.

    The RAM of rises may read as anything, so the walk is right for every pattern.
    """
    core, total = LoadableCore(size), 2 * size.span + 2
    claims, _ = _walk(core, size)
    inner, m, i = claims.inner, claims.m, core.i
    taken, word = Signal(range(total + 1)), i.payload.sample.as_unsigned()
    setting = i.valid & i.ready & (taken < total)
    m.d.sync += taken.eq(taken + setting)
    for place, name in enumerate(["array.threshold", "level.first_peak"], start=total - 2):
        given = Signal.like(inner[name])
        m.d.sync += given.eq(Mux(setting & (taken == place), word, given))
        claims.when(taken > place, inner[name] == given)
    claims.always(inner["pattern.write_enable"] == Mux(setting, 1 << taken[0], 0))
    claims.when(setting, inner["pattern.write_address"] == taken >> 1)
    claims.always(inner["pattern.write_data"] == Cat(word, word))
    claims.always(taken <= total, inner["loaded"] == (taken == total))
    claims.when(taken < total, inner["words"] == taken, i.ready, ~inner["level.i__valid"])
    return claims.by_induction("loadable")


def _walk(core: wiring.Component, size: ArraySize) -> tuple[Claims, Signal]:
    """Return the claims about either folded core, and S[lag] as the sum of the rises so far."""
    claims = stream_rules(core)
    # The array's own names take the place of the same names in the core around it.
    names = claims.inner.items()
    inner = claims.inner | {n.removeprefix("array."): x for n, x in names if n.startswith("array.")}
    state, lag = partial(in_state, inner["fsm_state"]), inner["lag"]
    # Invariants of the control.
    claims.always(state("TAKE", "WALK", "JUDGE", "SEND"))
    claims.when(core.o.valid, state("SEND"))
    claims.when(state("SEND"), core.o.payload.last == inner["ended"])
    claims.when(state("SEND", "TAKE"), lag == 0, inner["slack"] == -1)
    claims.when(state("WALK"), inner["amplitude_class"] <= size.classes)
    claims.when(state("WALK") & inner["lags_left"], lag >= 1, lag <= size.span)
    _no_overflow(claims, inner, size)
    return claims, _exact_votes(claims, inner, size.classes)


def _exact_votes(claims: Claims, inner: dict[str, Signal], classes: int) -> Signal:
    """A vote goes to the class `c` with `(c - 1) * y < S <= c * y`, and none is passed over."""
    m, state = claims.m, partial(in_state, inner["fsm_state"])
    level, slack, voting, rise = (inner[name] for name in ("level", "slack", "voting", "rise"))
    y, height = Signal(signed(16)), Signal(range(4 * classes * FULL_SCALE))
    with m.If(inner["i__valid"] & inner["i__ready"]):
        m.d.sync += y.eq(SAMPLE(inner["i__payload"]).sample)

    # c * y is y added c times, since a multiplier chokes the solver.
    c, product = Signal(range(classes + 2)), Signal(range((classes + 1) * FULL_SCALE))
    with m.If(state("TAKE")):
        m.d.sync += [c.eq(0), product.eq(0), height.eq(1 + rise)]
    with m.Elif(voting):
        m.d.sync += height.eq(height + rise)
    with m.Else():
        m.d.sync += [c.eq(c + 1), product.eq(product + level)]
    row_bits, asked = (classes - 1).bit_length(), Signal.like(inner["pattern.address"])
    with m.If(inner["fetching"]):
        m.d.sync += asked.eq(inner["pattern.address"])
    # The rise that is added is the one read for this lag.
    is_read = (asked == inner["lag"]) & (rise == inner["pattern.data"][: len(rise)])
    walking = state("WALK") & inner["lags_left"]
    claims.when(voting, walking, c >= 1, inner["counters.address"][:row_bits] == c[:row_bits])
    claims.when(inner["i__ready"] | state("WALK"), is_read)
    claims.when(walking, product - level < height, voting == (height <= product))
    claims.when(walking, level == y, c == inner["amplitude_class"], slack == product - height)
    claims.when(walking, height >= 1, product <= c * FULL_SCALE)
    return height


def _no_overflow(claims: Claims, inner: dict[str, Signal], size: ArraySize) -> None:
    """Between two clearings any counter gets at most `span` votes, and none before the first."""
    m, span, state = claims.m, size.span, partial(in_state, inner["fsm_state"])
    slot, row = map(claims.any_constant, (range(span + 1), range(1, size.classes + 1)))
    addressed = inner["counters.address"] == Cat(row[: (size.classes - 1).bit_length()], slot)
    votes, stale = Signal(range(span + 2)), Signal(init=1)
    with m.If(addressed & inner["voting"]):
        m.d.sync += votes.eq(votes + 1)
    with m.If(addressed & inner["clearing"]):
        m.d.sync += [votes.eq(0), stale.eq(0)]
    claims.when(addressed & inner["voting"], ~stale, votes < span)

    def behind(other: Value) -> Signal:
        gap = inner["oldest"] - other
        return named(m, "distance", Mux(gap < 0, gap + span + 1, gap))

    # Invariants: the votes are bounded by the number of samples since the counter was cleared.
    age, walking, taking, column = behind(slot), state("WALK"), state("TAKE"), inner["column"]
    lags_left, lag, silence = inner["lags_left"], inner["lag"], inner["silence"]
    met = Mux(age == 0, inner["amplitude_class"] >= row, ~lags_left | (lag > age))
    passed = named(m, "passed", Mux(walking, met, ~taking))  # this sample is done with the counter
    since_cleared = Mux((age == 0) & ~passed, span + 1, age)
    silent, quiet = (silence != 0) | inner["ended"], span + 3 - silence + taking
    claims.always(votes <= Mux(since_cleared == 0, 0, since_cleared - 1 + passed))
    claims.when(silent & (quiet > since_cleared), ~stale, votes == 0)
    claims.when(stale, silent, quiet >= 1)
    claims.when(silent & (quiet >= 1) & walking, ~lags_left)
    claims.when(walking & lags_left, behind(column) == lag, column <= span)
    claims.when(inner["ended"], silence == 0, ~taking)
    claims.always(silence <= span + 3, inner["oldest"] <= span)
    claims.when(~claims.past(Const(1)), stale, taking, silence == span + 3)


def level() -> Proof:
    """At any gain, the serial level stage gives `y * 32768 // (peak + 1)` of the true peak."""
    stage = SerialLevel()
    claims = stream_rules(stage)
    inner, m, i, o = claims.inner, claims.m, stage.i, stage.o
    floor = named(m, "floor", FULL_SCALE >> claims.any_constant(range(len(GAINS))))
    m.d.comb += stage.first_peak.eq(floor - 1)

    # The definition. `rest` is `y * 2**steps - share * (peak + 1)`, a step at a time.
    y, peak, earlier = Signal(15), Signal(15), Signal(15)
    n, last, in_stream = Signal(range(FALL_SAMPLES)), Signal(), Signal()
    rest, steps = Signal(signed(18)), Signal(range(16))
    falls = (n == FALL_SAMPLES - 1) & (peak >= floor)
    fallen = named(m, "fallen", Mux(falls, peak - (peak >> FALL_SHIFT) - 1, peak))
    before = named(m, "before", Mux(in_stream, fallen, floor - 1))
    taken = named(m, "taken", Mux(i.payload.sample > 0, i.payload.sample, 0))
    busy, raising, share, digit = (
        inner["busy"],
        inner["raising"],
        inner["share"],
        inner["total"][16],
    )
    stepping = busy & ~raising & ~o.valid
    with m.If(i.valid & i.ready):
        m.d.sync += [y.eq(taken), earlier.eq(before), peak.eq(Mux(taken > before, taken, before))]
        m.d.sync += [n.eq(Mux(in_stream, n + 1, 0)), last.eq(i.payload.last)]
        m.d.sync += [in_stream.eq(~i.payload.last), rest.eq(taken), steps.eq(0)]
    with m.Elif(stepping):
        m.d.sync += [rest.eq(2 * rest - Mux(digit, peak + 1, 0)), steps.eq(steps + 1)]
    claims.when(claims.past(stepping & ~ResetSignal()), share == claims.past(Cat(digit, share)))
    claims.when(busy, rest >= 0, rest <= peak, o.payload.last == last, inner["count"] == n)
    claims.when(o.valid, busy, steps == 15)

    # Invariants.
    held, remainder = ~inner["inverse"], inner["remainder"]
    claims.when(busy, in_stream == ~last)
    claims.when(busy & raising, share == 0, steps == 0, remainder == y, rest == y)
    claims.when(busy & raising, held == earlier, peak == Mux(y > earlier, y, earlier))
    claims.when(busy & ~raising, held == peak, remainder == 2 * rest, share >> steps == 1)
    claims.when(~busy, share == 0, inner["in_stream"] == in_stream)
    claims.when(~busy & in_stream, held == fallen, inner["count"] == (n + 1)[: len(n)])
    claims.when(~claims.past(Const(1)), ~busy, ~in_stream)
    return claims.by_induction("level")
