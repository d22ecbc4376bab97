"""Drives and checks any design with the flat ports of `houghchip.hw.cores.Flat`."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, RisingEdge, Timer

from houghchip.hw.records import FIELDS
from houghchip.model.edges import Samples
from houghchip.sim.records import Batch

PERIOD_NS = 10
Word = tuple[int, ...]
#: Says for each clock whether to pause.
Pattern = Callable[[random.Random], Iterator[bool]]


def never(_: random.Random) -> Iterator[bool]:
    return itertools.repeat(False)


def always(_: random.Random) -> Iterator[bool]:
    return itertools.repeat(True)


def at_first(_: random.Random) -> Iterator[bool]:
    return itertools.chain([True] * 400, itertools.repeat(False))


def at_random(rng: random.Random) -> Iterator[bool]:
    while True:
        yield rng.random() < 0.5


def in_bursts(rng: random.Random) -> Iterator[bool]:
    while True:
        yield from [True] * rng.randint(1, 80)
        yield from [False] * rng.randint(1, 20)


PATTERNS = [never, at_random, in_bursts]


class StreamChecker:
    """What is offered stays offered, and the same, until it is taken."""

    def __init__(self) -> None:
        self._waiting: Word | None = None

    def clock(self, offered: Word | None, ready: bool) -> None:
        if self._waiting is not None and offered != self._waiting:
            raise AssertionError(f"{self._waiting} was not taken, but became {offered}")
        self._waiting = None if ready else offered


class StreamBench:
    """Words are tuples of unsigned fields. The last field of an output word ends a stream.

    An output that is X or Z fails, and so do `patience` clocks without a transfer. `events`
    gathers what has happened at the handshakes, for coverage.
    """

    def __init__(
        self, dut: Any, inputs: Iterable[str], outputs: Iterable[str], patience: int, seed: int = 0
    ) -> None:
        self.dut = dut
        self.events: set[str] = set()
        #: For the latest `play`: the clock of each transfer.
        self.sent_at: list[int] = []
        self.received_at: list[int] = []
        self._inputs = [getattr(dut, f"i_{field}") for field in inputs]
        self._outputs = [getattr(dut, f"o_{field}") for field in outputs]
        self._i_ready, self._o_ready = (getattr(dut, f"{side}_ready", None) for side in "io")
        self._patience = patience
        self._rng = random.Random(seed)
        self._edge = RisingEdge(dut.clk)
        self._checker = StreamChecker()
        Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)

    async def reset(self, port: Any = None) -> None:
        """Raise `rst`, or another port that withdraws an offer, for one clock."""
        port = self.dut.rst if port is None else port
        port.value, self.dut.i_valid.value = 1, 0
        await self._edge
        port.value = 0
        self._checker = StreamChecker()

    async def play(
        self,
        words: Sequence[Word],
        ends: int,
        idle: Pattern = never,
        stall: Pattern = never,
        until: Callable[[], object] = lambda: False,
    ) -> list[Word]:
        """Send `words` and return what comes out, until `ends` streams have ended or `until()`."""
        dut, idles, stalls = self.dut, idle(self._rng), stall(self._rng)
        received: list[Word] = []
        self.sent_at, self.received_at = [], []
        sent_at, received_at = self.sent_at, self.received_at
        offering, progress_at = False, now()
        while (ends or len(sent_at) < len(words)) and not until():
            if not offering:
                offering = len(sent_at) < len(words) and not next(idles)
                dut.i_valid.value = offering
                for field, port in enumerate(self._inputs):  # noise while idle must not matter
                    value = words[len(sent_at)][field] if offering else self._rng.getrandbits(64)
                    port.value = value & (1 << len(port)) - 1
            taking = self._o_ready is None or not next(stalls)
            if self._o_ready is not None:
                self._o_ready.value = taking

            await self._edge
            ready = self._i_ready is None or bool(self._i_ready.value)
            word = tuple(int(port.value) for port in self._outputs) if dut.o_valid.value else None
            self._checker.clock(word, taking)
            self._note(offering, ready, word, taking)
            if word and taking:
                received.append(word)
                received_at.append(progress_at := now())
                ends -= word[-1]
            if offering and ready:
                sent_at.append(progress_at := now())
                offering = False
            elif not word and (offering or len(sent_at) == len(words)):
                await self._sleep(self._patience, offering)
            assert now() - progress_at < self._patience, f"hung after {len(sent_at)} words"
        dut.i_valid.value = 0
        return received

    async def wait(self, clocks: int) -> None:
        for _ in range(clocks):
            await self._edge

    async def expect_nothing(self, clocks: int) -> None:
        await self._edge
        assert not self.dut.o_valid.value, "an output too many"
        await self._sleep(clocks, False)
        assert not self.dut.o_valid.value, "an output too many"

    async def _sleep(self, clocks: int, offering: bool) -> None:
        """A slow design spends most clocks with nothing to see, and Python need not watch."""
        wakers: list[Any] = [self.dut.o_valid, *[self._i_ready] * offering]
        await First(Timer(clocks * PERIOD_NS + 1, "ns"), *map(RisingEdge, wakers))

    def _note(self, offering: bool, ready: bool, word: Word | None, taking: bool) -> None:
        if offering != ready:
            self.events.add("input waits" if offering else "input idle")
        if word and not taking:
            self.events.add("end marker waits" if word[-1] else "output waits")
            if offering and not ready:
                self.events.add("both wait")


def sample_words(samples: Samples, ends: bool = True) -> list[Word]:
    """Return the input words of a stream or, without `ends`, of its beginning."""
    return [(y, ends and n == len(samples)) for n, y in enumerate(samples.tolist(), start=1)]


def as_batch(records: Sequence[Word]) -> Batch:
    """Return the words of a recogniser as `houghchip.sim.records` reads them."""
    return dict(zip(FIELDS, np.array(records).T, strict=True))


def now() -> int:
    """Clocks since the simulation began."""
    return round(get_sim_time("ns")) // PERIOD_NS
