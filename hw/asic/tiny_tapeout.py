# amaranth: UnusedElaboratable=no
"""A project for the Tiny Tapeout shuttle: a small array, its data sheet and its test."""

import json
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import numpy as np
from amaranth import Array, Cat, ClockDomain, Fragment, Module, Signal
from amaranth.lib import cdc, memory, wiring
from amaranth.lib.wiring import In, Out

from houghchip import store
from houghchip.hw.convert import to_verilog
from houghchip.hw.cores import ParallelCore, vectors
from houghchip.hw.flow.exports import ArrayExport, words
from houghchip.hw.flow.tidy import tidy, without_initial_values
from houghchip.hw.flow.verilog import render, top_name
from houghchip.hw.signals import named
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError

#: The usual array, which is also the largest. Any pattern of this size fits.
SMALL = ChipConfig(centre_hz=261, sample_rate=11_025, classes=8, threshold=3)
TILES, CLOCK_HZ = "3x2", 12_000_000
PHASE_BITS = 16
#: The bidirectional pins from uio[0] on. The low four are inputs, and the high four outputs.
HANDSHAKES = "in_request", "in_last", "out_ack", "", "in_ack", "out_request", "out_first", ""
#: Every file has these words near its start.
MARK = rb"\A(.*\n)?.*Written by houghchip "


class ShuttleArray(wiring.Component):
    """The parallel core behind the shuttle's byte-wide pins, for a host with a clock of its own.

    In each direction a byte is on offer while the request differs from the acknowledgement. A
    sample is two bytes and an edge is four: its phase, class and votes. The low byte comes first.
    """

    ui_in: In(8)
    uo_out: Out(8)
    uio_in: In(8)
    uio_out: Out(8)
    uio_oe: Out(8)
    ena: In(1)
    clk: In(1)
    rst_n: In(1)

    def __init__(self, config: ChipConfig) -> None:
        self.config = config
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Every flip-flop of the process has an asynchronous reset, so using it costs nothing.
        m.domains.sync = domain = ClockDomain(async_reset=True)
        m.d.comb += domain.clk.eq(self.clk)
        core = ParallelCore(self.config)
        m.submodules.core = _reset_throughout(Fragment.get(core, RegisterFiles()))

        # The other inputs are steady by the time that these have passed two flip-flops.
        pin = dict(zip(HANDSHAKES, self.uio_in, strict=True))
        in_request = Signal()
        out_ack = Signal()
        m.submodules.reset_stages = cdc.FFSynchronizer(~self.rst_n, domain.rst)
        m.submodules.request_stages = cdc.FFSynchronizer(pin["in_request"], in_request)
        m.submodules.ack_stages = cdc.FFSynchronizer(pin["out_ack"], out_ack)

        in_ack = Signal()  # a sample has two bytes, so this is also high between them
        low_byte = Signal(8)
        offered = named(m, "offered", in_request != in_ack)
        m.d.comb += [
            core.i.valid.eq(offered & in_ack),
            core.i.payload.eq(Cat(low_byte, self.ui_in, pin["in_last"])),
        ]
        with m.If(offered & ~in_ack):
            m.d.sync += [low_byte.eq(self.ui_in), in_ack.eq(1)]
        with m.Elif(offered & core.i.ready):
            m.d.sync += in_ack.eq(0)

        # A byte is on the pins for a whole clock before its request.
        edge = core.o.payload
        fields = named(m, "edge_class", edge.amplitude_class, 8), named(m, "votes", edge.votes, 8)
        word = named(m, "word", Cat(edge.phase[:PHASE_BITS], *fields))
        place = Signal(2)
        out_request = Signal()
        waiting = Signal()
        with m.If(~waiting & core.o.valid):
            m.d.sync += [out_request.eq(~out_request), waiting.eq(1)]
        with m.Elif(waiting & (out_ack == out_request)):
            m.d.sync += [place.eq(place + 1), waiting.eq(0)]
            m.d.comb += core.o.ready.eq(place.all())
        m.d.comb += [
            self.uo_out.eq(word.word_select(place, 8)),
            self.uio_out[HANDSHAKES.index("in_ack") :].eq(Cat(in_ack, out_request, place == 0)),
            self.uio_oe.eq(0xF0),
        ]
        return m


class RegisterFiles:
    """An Amaranth platform that builds each RAM of registers, which a reset can reach."""

    def get_memory(self, ram: memory.Memory) -> Module:
        m = Module()
        words = Array(Signal(ram.shape, name=f"word_{n}") for n in range(ram.depth))
        (write,), (read,) = ram.write_ports, ram.read_ports
        with m.If(write.en):
            m.d.sync += words[write.addr].eq(write.data)
        with m.If(read.en):
            m.d.sync += read.data.eq(words[read.addr])
        return m


def _reset_throughout(fragment: Fragment) -> Fragment:
    """Give a reset to the registers that need none.

    The shuttle simulates the hardened netlist, in which an unknown value passes through logic
    that would mask any real one.
    """
    for statement in fragment.statements.get("sync", ()):
        for signal in statement._lhs_signals():
            signal._reset_less = False
    for child, *_ in fragment.subfragments:
        _reset_throughout(child)
    return fragment


def write(
    folder: Path, config: ChipConfig, prefix: str, streams: Iterable[Samples] | None
) -> list[Path]:
    """Write the project, and return its paths. The test plays `streams`, or signals of its own.

    Raises InputError, before any work, if the array is too large for the tiles, or a file is in
    the way that an earlier call did not write.
    """
    if config.span > SMALL.span or config.classes > SMALL.classes or config.max_gain > 1:
        raise InputError(
            f"{TILES} tiles hold up to {SMALL.span} lags and {SMALL.classes} classes, with no "
            f"level stage. This is {config.description}, which has {config.span} lags"
        )
    export = ArrayExport(config)
    top = f"tt_um_{top_name(export, prefix)}"
    tests = "Makefile", "requirements.txt", "tb.v", "test.py", "vectors.json"
    names = ["info.yaml", "docs/info.md", "src/project.v", *(f"test/{name}" for name in tests)]
    for name in names:
        store.require_replaceable(folder / name, "part of a project", MARK)

    if streams is None:
        streams = [*vectors.corners(config).values(), vectors.rough_edges(config, 300, 0)]
    streams = [samples for samples in streams if len(samples)]
    one_edge = np.array(vectors.ramp(config, config.classes), np.int16)

    def case(samples: Samples) -> dict[str, object]:
        fields = ((w["phase"], w["amplitude_class"], w["votes"]) for w in export.outputs(samples))
        wrapped = [[phase % 2**PHASE_BITS, *rest] for phase, *rest in fields]
        return {"samples": samples.tolist(), "words": wrapped}

    modules = tidy(to_verilog(ShuttleArray(config), top, compact=True))
    given = {
        "top": top,
        "prefix": prefix,
        "config": config,
        "version": metadata.version("houghchip"),
        "tiles": TILES,
        "clock_hz": CLOCK_HZ,
        "handshakes": HANDSHAKES,
        "summary": export.summary(words(export, streams)[1]),
        "cases": ",\n".join(json.dumps(case(samples)) for samples in streams),
        "example": case(one_edge),
        # A chip has no initial values, so its simulation must start without them too.
        "modules": without_initial_values(modules),
    }
    with store.all_or_nothing():
        for name in names:
            template = f"tiny_tapeout/{Path(name).name}.j2"
            store.write(folder / name, render(template, given, "houghchip.hw.asic"))
    return [folder / name for name in names]
