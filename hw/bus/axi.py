"""A core between two AXI4-Streams, with AXI4-Lite registers and an interrupt."""

from types import SimpleNamespace
from typing import ClassVar

from amaranth import Cat, ClockDomain, Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import data, fifo, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.bus import registers
from houghchip.hw.bus.registers import PORTS, RegisterFile
from houghchip.hw.recogniser.spans import LEAD
from houghchip.hw.records import INDEX_BITS, QUIET_BITS, Kind
from houghchip.hw.signals import named, scratch

#: The bits of the three numbers in `m_axis_tdata`, from the lowest.
SLOTS = 32, 16, 16
SPAN = data.StructLayout({"first": 32, "last": 32, "label": INDEX_BITS, "lead": LEAD})


class AxiCore(wiring.Component):
    """What the wrappers share. No logic runs from an input to an output.

    A word of the core's waits in a register on its way to `m_axis`, so that a restart withdraws
    no offer. The registers and the interrupt learn of a word as it enters there.
    """

    IDENTITY: ClassVar[int]
    REGISTERS: ClassVar[tuple[registers.Register, ...]]
    #: The field of the core's output that goes into each of `SLOTS`.
    FIELDS: ClassVar[tuple[str, str, str]]

    def __init__(self, core: wiring.Component) -> None:
        self.core = core
        samples = {"tvalid": In(1), "tready": Out(1), "tdata": In(16), "tlast": In(1)}
        results = {"tvalid": Out(1), "tready": In(1), "tdata": Out(sum(SLOTS)), "tlast": Out(1)}
        buses = {"s_axis": samples, "m_axis": results, "s_axi": PORTS}
        ports = {f"{bus}_{name}": port for bus in buses for name, port in buses[bus].items()}
        super().__init__({"aclk": In(1), "aresetn": In(1), **ports, "irq": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        m.d.comb += [domain.clk.eq(self.aclk), domain.rst.eq(~self.aresetn)]
        bus = SimpleNamespace(**{name: getattr(self, f"s_axi_{name}") for name in PORTS})
        file = RegisterFile(m, bus, self.REGISTERS)
        i, o, restart = self.core.i, self.core.o, Signal(name="restart")
        m.d.comb += [
            restart.eq(file.command("RESTART")),
            i.valid.eq(self.s_axis_tvalid & ~restart),
            i.payload.eq(Cat(self.s_axis_tdata, self.s_axis_tlast)),
            self.s_axis_tready.eq(i.ready & ~restart),
            o.ready.eq(~self.m_axis_tvalid | self.m_axis_tready),
        ]
        if "image" in self.core.signature.members:
            file.feed(self.core.image, "IMAGE_FIRST", "IMAGE_NEXT")
            with m.If(self.core.image.valid & self.core.image.payload.first):
                m.d.comb += restart.eq(1)
        passing = named(m, "passing", o.valid & o.ready & ~restart)
        with m.If(o.ready):
            m.d.sync += self.m_axis_tvalid.eq(passing)
        with m.If(passing):
            slots = (named(m, f, o.payload[f], n) for f, n in zip(self.FIELDS, SLOTS, strict=True))
            m.d.sync += [self.m_axis_tdata.eq(Cat(slots)), self.m_axis_tlast.eq(o.payload.last)]
        file.show("ID", self.IDENTITY)
        file.show("SAMPLES", _count(m, "samples_taken", i.valid & i.ready, restart))

        events = Signal(4, name="pending")
        happening, lasting = self._add_core(m, file, passing, restart)
        m.d.sync += events.eq(events & ~file.written("EVENTS") | happening)
        file.show("EVENTS", events | lasting)
        m.d.sync += self.irq.eq(((events | lasting) & file.setting("IRQ_ENABLE", 4)).any())
        return m

    def _add_core(
        self, m: Module, file: RegisterFile, passing: Value, restart: Signal
    ) -> tuple[Value, Value | int]:
        """Return the bits of EVENTS that are set now, and those that are set only for now."""
        raise NotImplementedError


class AxiArray(AxiCore):
    """Takes a core of `houghchip.hw.cores.CORES`."""

    IDENTITY, REGISTERS = registers.ARRAY_ID, registers.ARRAY
    FIELDS = "phase", "amplitude_class", "votes"

    def _add_core(
        self, m: Module, file: RegisterFile, passing: Value, restart: Signal
    ) -> tuple[Value, Value | int]:
        m.submodules.core = ResetInserter(file.command("RESTART"))(self.core)
        last = self.core.o.payload.last
        file.show("EDGES", _count(m, "edges_found", passing & ~last, restart))
        return Cat(passing & last, passing & ~last), 0


class AxiLoadableArray(AxiArray):
    """Takes an `ArrayWithImage`."""

    IDENTITY, REGISTERS = registers.LOADABLE_ARRAY_ID, registers.LOADABLE_ARRAY

    def _add_core(
        self, m: Module, file: RegisterFile, passing: Value, restart: Signal
    ) -> tuple[Value, Value | int]:
        file.show("STATUS", LOADED=self.core.loaded)
        return super()._add_core(m, file, passing, restart)


class AxiRecogniser(AxiCore):
    """Takes a loadable `RecogniserCore`, and also queues its spans for the processor.

    A full queue loses the newest span and holds nothing up, since a system may read only `m_axis`.
    """

    IDENTITY, REGISTERS = registers.RECOGNISER_ID, registers.RECOGNISER
    FIELDS = "value", "index", "kind"
    QUEUED_SPANS = 16

    def _add_core(
        self, m: Module, file: RegisterFile, passing: Value, restart: Signal
    ) -> tuple[Value, Value | int]:
        m.submodules.core = core = self.core
        m.d.comb += [
            core.restart.eq(restart),
            core.trace.eq(file.setting("TRACE", 1)),
            core.measuring.eq(file.setting("MEASURING", 1)),
        ]
        label, identity = Mux(core.sounding, core.label, 0), Mux(core.loaded, core.identity, 0)
        flags = {"LOADED": core.loaded, "FAILED": core.failed, "SOUNDING": core.sounding}
        file.show("STATUS", **flags, LABEL=label, LEVEL=core.level)
        file.show("IDENTITY_LOW", identity[:32])
        file.show("IDENTITY_HIGH", identity[32:])

        record = core.o.payload
        ended, closed, opened, stepped = (
            named(m, f"passing_{kind.name.lower()}", passing & (record.kind == kind))
            for kind in (Kind.START, Kind.CLOSED, Kind.OPENED, Kind.STEP)
        )
        steps, first = _count(m, "steps_done", stepped, restart | ended), scratch("first", 32)
        file.show("STEPS", steps)
        with m.If(opened):
            m.d.sync += first.eq(steps)
        queue = fifo.SyncFIFOBuffered(width=SPAN.size, depth=self.QUEUED_SPANS)
        m.submodules.queue = ResetInserter(restart)(queue)
        quiet, lead = record.value[:QUIET_BITS], record.value[QUIET_BITS:]
        last = named(m, "last", steps - 1 - quiet, signed(32))
        m.d.comb += [
            queue.w_en.eq(closed),
            queue.w_data.eq(Cat(first, last, record.index, lead)),
            queue.r_en.eq(file.command("NEXT_SPAN")),
        ]
        oldest = SPAN(named(m, "oldest", Mux(queue.r_rdy, queue.r_data, 0)))
        for name, _ in SPAN:
            file.show(f"SPAN_{name.upper()}", oldest[name])
        return Cat(ended, opened, 0, closed & ~queue.w_rdy), Cat(0, 0, queue.r_rdy)


def _count(m: Module, name: str, event: Value, clear: Value) -> Signal:
    count = Signal(32, name=name)
    with m.If(clear):
        m.d.sync += count.eq(0)
    with m.Elif(event):
        m.d.sync += count.eq(count + 1)
    return count
