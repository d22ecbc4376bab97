# amaranth: UnusedElaboratable=no
"""The whole bank: samples in, records out."""

from math import ceil

from amaranth import Cat, EnableInserter, Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.bank.array import SharedArray
from houghchip.hw.bank.counters import Counters
from houghchip.hw.bank.filters import Filters
from houghchip.hw.bank.gains import Gains
from houghchip.hw.bank.windows import Tiles, Triggered
from houghchip.hw.cores.interface import SAMPLE
from houghchip.hw.records import EDGE_BITS, VALUE_BITS, Kind
from houghchip.hw.signals import named
from houghchip.model.bank import BANK_FRAME, BankConfig
from houghchip.model.bank.config import MAX_CHANNELS

RECORD = data.StructLayout(
    {"kind": 2, "index": range(MAX_CHANNELS), "value": signed(VALUE_BITS), "last": 1}
)


class BankCore(wiring.Component):
    """The same notes as `houghchip.model.bank.golden`, as records (`houghchip.hw.records`).

        windows -> filters -> gains -> array -> counters

    All after the windows is one pipeline, which stands still while a record waits in `o`. It
    is emptied after each frame, to settle the gains, and cleared before each window. The core
    takes no sample while it fills its rings with a stream's first, and is fresh after its last.
    `lanes` is the number of multipliers in the filters: it changes the speed, not the records.
    """

    def __init__(self, config: BankConfig, lanes: int) -> None:
        self.config = config
        self._windows = windows = (Triggered if config.trigger else Tiles)(config)
        self._parts = Filters(config, lanes), Gains(config), SharedArray(config), Counters(config)
        filters = self._parts[0]
        self.memories = [size for part in self._parts[1:] for size in part.memories]
        self.single_port_memories = [*windows.memories, filters.delay_lines]
        band_samples = sum(2.0**-channel.octave for channel in config.channels)
        settling = 8 * len(config.channels) + 16
        pipeline = filters.mean_clocks + settling / BANK_FRAME + band_samples / 2
        #: What it needs to keep up, if `o` does not wait.
        self.clocks_per_sample = ceil(pipeline * windows.catching_up) + windows.clocks_per_sample
        super().__init__({"i": In(stream.Signature(SAMPLE)), "o": Out(stream.Signature(RECORD))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, windows = self.config, self._windows
        filters, gains, array, counters = self._parts
        moving = named(m, "moving", ~self.o.valid)
        ending = Signal()
        m.submodules.windows = ResetInserter(ending)(windows)
        for name, part in zip(("filters", "gains", "array", "counters"), self._parts, strict=True):
            m.submodules[name] = EnableInserter(moving)(part)
        wiring.connect(m, wiring.flipped(self.i), windows.i)
        wiring.connect(m, filters.o, gains.i)
        wiring.connect(m, gains.o, array.i)
        wiring.connect(m, gains.gains, counters.gains)
        wiring.connect(m, array.o, counters.edges)

        # One count serves as the address of the clearing sweep, and as channel and counter.
        counter_bits, channel_bits = len(counters.counter), len(counters.channel)
        sweep = Signal(max(counter_bits + channel_bits, len(filters.sweep)))
        counter, channel = sweep[:counter_bits], sweep[counter_bits:][:channel_bits]
        frame = Signal.like(counters.frame)
        clear = Signal()
        cleared = Signal()
        idle = named(m, "idle", ~Cat(part.busy for part in self._parts).any())
        last_channel = named(m, "last_channel", channel == len(config.channels) - 1)
        m.d.comb += [part.clear.eq(clear) for part in self._parts]
        m.d.comb += [part.channel.eq(channel) for part in (gains, array, counters)]
        m.d.comb += [filters.sweep.eq(sweep), counters.counter.eq(counter)]
        m.d.comb += [counters.frame.eq(frame), filters.i.payload.eq(windows.o.payload.sample)]

        def send(kind: Kind, index: Value | int, value: Value | int, last: bool = False) -> None:
            m.d.sync += [
                self.o.valid.eq(1),
                self.o.payload.kind.eq(kind.value),
                self.o.payload.index.eq(index),
                self.o.payload.value.eq(value),
                self.o.payload.last.eq(last),
            ]

        def next_channel(then: str) -> None:
            m.d.sync += channel.eq(Mux(last_channel, 0, channel + 1))
            with m.If(last_channel):
                m.next = then

        with m.If(moving):
            with m.FSM():
                with m.State("FEED"):
                    with m.If(windows.o.valid & (cleared | ~windows.o.payload.first)):
                        m.d.comb += [filters.i.valid.eq(1), windows.o.ready.eq(filters.i.ready)]
                        with m.If(filters.i.ready):
                            m.d.sync += cleared.eq(0)
                            with m.If(filters.taken[: BANK_FRAME.bit_length() - 1].all()):
                                m.next = "MEASURE"
                    with m.Elif(windows.o.valid & idle):
                        send(Kind.START, 0, windows.start)
                        m.next = "CLEAR"
                    with m.Elif(windows.ended & idle):
                        send(Kind.START, 0, 0, last=True)
                        m.d.comb += ending.eq(1)
                with m.State("CLEAR"):
                    m.d.comb += clear.eq(1)
                    m.d.sync += [sweep.eq(sweep + 1), frame.eq(0), cleared.eq(1)]
                    with m.If(sweep.all()):
                        m.next = "FEED"
                with m.State("MEASURE"), m.If(idle):
                    m.d.comb += gains.measure.eq(1)
                    next_channel("LIMIT")
                with m.State("LIMIT"), m.If(idle):
                    m.d.comb += gains.limit.eq(1)
                    next_channel("NEXT_FRAME")
                with m.State("NEXT_FRAME"), m.If(idle):
                    m.d.sync += frame.eq(frame + 1)
                    m.next = "FEED"
                    with m.If(frame == config.frames - 1):
                        m.next = "REPORT"
                with m.State("REPORT"), m.If(idle):
                    m.d.comb += counters.report.eq(1)
                    m.d.sync += counter.eq(counter + 1)
                    with m.If(counter == len(config.counter_names) - 1):
                        m.d.sync += counter.eq(0)
                        next_channel("FEED")

            with m.If(gains.gains.valid):
                send(Kind.GAIN, gains.gains.payload.channel, gains.gains.payload.gain)
            with m.If(counters.o.valid):
                send(Kind.COUNTER, counters.o.payload.channel, counters.o.payload.count)
            edge = array.o.payload
            fields = zip((edge.phase, edge.amplitude_class, edge.votes), EDGE_BITS, strict=True)
            with m.If(array.o.valid):
                send(Kind.EDGE, edge.channel, Cat(named(m, "field", *f) for f in fields))
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        return m
