"""A core behind AXI, driven by cocotbext-axi and by the C driver that is exported with it.

Settings: the `export` and its `samples`, the compiled axi_driver.c in `driver`, and the
number of spans that a recogniser's `queue` holds.
"""

import ctypes
import random
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from houghchip.hw.flow.exports import ArrayExport, Export
from houghchip.hw.records import Kind
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import STEP, Detection, Recognition
from houghchip.sim.benches.run import settings
from houghchip.sim.benches.streams import PERIOD_NS, StreamChecker, at_random, in_bursts
from houghchip.sim.records import read_frames

EXPORT, SAMPLES = settings()["export"], settings()["samples"]
REGISTERS = {register.name: register for register in EXPORT.wrapper.REGISTERS}
BEAT = np.dtype("<i4, <u2, <u2")
LONGEST_NS = PERIOD_NS * (2 * EXPORT.timeout_clocks + 300 * len(SAMPLES) + 20 * len(EXPORT.image))
test = cocotb.test(timeout_time=4 * LONGEST_NS, timeout_unit="ns")


class System:
    """A processor, a source of samples and a sink, each of which pauses at random."""

    def __init__(self, dut: Any) -> None:
        self.dut, rng = dut, random.Random(0)
        clocking = dut.aclk, dut.aresetn, False
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), *clocking)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *clocking)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *clocking)
        writer, reader = self.master.write_if, self.master.read_if
        self._lite = (
            *(writer.aw_channel, writer.w_channel, writer.b_channel),
            *(reader.ar_channel, reader.r_channel),
        )
        for part in writer, reader, self.source, self.sink:
            part.log.setLevel("WARNING")
        self._rng = rng
        Clock(dut.aclk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)

    async def reset(self) -> None:
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    def pause_registers(self, pausing: bool = True) -> None:
        for channel in self._lite:
            channel.set_pause_generator(at_random(self._rng) if pausing else None)
            channel.pause = False

    def pause_streams(self) -> None:
        self.source.set_pause_generator(at_random(self._rng))
        self.sink.set_pause_generator(in_bursts(self._rng))
        cocotb.start_soon(self.watch_output())

    async def watch_output(self) -> None:
        dut, checker = self.dut, StreamChecker()
        while True:
            await RisingEdge(dut.aclk)
            word = int(dut.m_axis_tdata.value), int(dut.m_axis_tlast.value)
            offered = bool(dut.m_axis_tvalid.value)
            checker.clock(word if offered else None, bool(dut.m_axis_tready.value))
            if not offered:
                await RisingEdge(dut.m_axis_tvalid)

    async def read(self, register: str, field: str | None = None) -> int:
        answer = await self.master.read(REGISTERS[register].offset, 4)
        assert answer.resp == AxiResp.OKAY
        value = int.from_bytes(answer.data, "little")
        if field is None:
            return value
        (found,) = (each for each in REGISTERS[register].fields if each.name == field)
        return int(value >> found.low & (1 << found.bits) - 1)

    async def write(self, register: str, value: int | bytes) -> None:
        data = value if isinstance(value, bytes) else value.to_bytes(4, "little")
        assert (await self.master.write(REGISTERS[register].offset, data)).resp == AxiResp.OKAY

    async def play(self, samples: Samples, export: Export = EXPORT) -> None:
        """Send a stream, and check every word that comes back."""
        await self.source.send(samples.astype("<i2").tobytes())
        await self.check(samples, export=export)

    async def check(self, samples: Samples, stale: int = 0, export: Export = EXPORT) -> None:
        beats = np.frombuffer(bytes((await self.sink.recv()).tdata), BEAT).tolist()[stale:]
        expected = [tuple(w[f] for f in EXPORT.wrapper.FIELDS) for w in export.outputs(samples)]
        assert beats == expected, "the words differ from the golden model's"

    async def interrupt(self) -> bool:
        await ClockCycles(self.dut.aclk, 2)
        return bool(self.dut.irq.value)

    async def drive(self, function: str, *arguments: Any) -> int:
        """Call a function of the C driver, whose reads and writes go over the bus."""

        async def read(offset: int) -> int:
            return int(await self.master.read_dword(offset))

        async def write(offset: int, value: int) -> None:
            await self.master.write_dword(offset, value)

        def call() -> int:
            word = ctypes.c_uint32
            reader = ctypes.CFUNCTYPE(word, word)(resume(read))
            writer = ctypes.CFUNCTYPE(None, word, word)(resume(write))
            driver = ctypes.CDLL(settings()["driver"])
            driver.attach(reader, writer)
            return int(driver[function](*arguments))

        return await bridge(call)()

    async def queued_spans(self) -> list[Detection]:
        spans, span = [], (ctypes.c_int32 * 4)()
        while await self.drive("next_span", span):
            spans.append(Detection(*span))
        return spans


def bit(register: str, field: str) -> int:
    return sum(1 << each.low for each in REGISTERS[register].fields if each.name == field)


def golden_spans(samples: Samples) -> list[Detection]:
    found = Recognition.join(GoldenBackend().recognise(EXPORT.recogniser, [samples])).detections
    assert found, "there is no span to compare"
    return list(found)


async def start(dut: Any) -> System:
    system = System(dut)
    await system.reset()
    return system


@test
async def registers(dut: Any) -> None:
    """Reads and writes overlap, and each of the five channels pauses."""
    system = await start(dut)
    system.pause_registers()

    async def identify() -> None:
        for _ in range(20):
            assert await system.read("ID") == EXPORT.wrapper.IDENTITY

    reader = cocotb.start_soon(identify())
    for value in range(16):
        await system.write("IRQ_ENABLE", value)
        assert await system.read("IRQ_ENABLE") == value
    await reader
    await system.master.write(REGISTERS["IRQ_ENABLE"].offset + 1, bytes(3))
    assert await system.read("IRQ_ENABLE") == 15, "a byte without its strobe was written"

    allowed = {register.offset: register.access for register in REGISTERS.values()}
    for offset in (*range(0, 0x48, 4), 0x8C, 0xFC):
        if "w" not in allowed.get(offset, ""):
            assert (await system.master.write(offset, bytes(4))).resp == AxiResp.SLVERR
        answer = await system.master.read(offset, 4)
        assert (answer.resp == AxiResp.OKAY) == ("r" in allowed.get(offset, ""))
    assert await system.read("IRQ_ENABLE") == 15
    system.pause_registers(False)
    await system.reset()
    assert await system.read("IRQ_ENABLE") == 0


@test
async def array_edges(dut: Any) -> None:
    system = await start(dut)
    await system.play(SAMPLES)
    assert not await system.interrupt()
    system.pause_streams()
    await system.play(SAMPLES)
    edges = len(list(EXPORT.outputs(SAMPLES))) - 1
    assert edges and await system.read("EDGES") == 2 * edges
    assert await system.read("SAMPLES") == 2 * len(SAMPLES)
    for event in "EDGE", "END":
        await system.write("IRQ_ENABLE", bit("EVENTS", event))
        assert await system.interrupt()
        await system.write("EVENTS", bit("EVENTS", event))
        assert not await system.interrupt()


@test
async def array_restart(dut: Any) -> None:
    """It comes while the output is blocked, and the word that is offered there stays."""
    system = await start(dut)
    system.sink.pause = True
    cocotb.start_soon(system.watch_output())
    await system.source.send(SAMPLES.astype("<i2").tobytes())
    await RisingEdge(dut.m_axis_tvalid)
    await ClockCycles(dut.aclk, 2000)
    taken = await system.read("SAMPLES")
    assert 0 < taken < len(SAMPLES), "a blocked output must hold the input back"
    await system.write("COMMAND", bit("COMMAND", "RESTART"))
    system.sink.pause = False
    await system.check(SAMPLES[taken:], stale=1)
    assert await system.read("SAMPLES") == len(SAMPLES) - taken


@test
async def patterns(dut: Any) -> None:
    """The C driver loads the exported array, and then a shorter pattern with a gain."""
    system = await start(dut)
    playing = cocotb.start_soon(system.play(SAMPLES))
    await ClockCycles(dut.aclk, 100)
    assert not await system.read("STATUS", "LOADED") and not await system.read("SAMPLES")
    assert await system.drive("load")
    await playing

    other = ChipConfig(
        pattern=[0.3, 0.3, 0.9], classes=EXPORT.config.classes, threshold=2, max_gain=8
    )
    heights = ctypes.c_uint32 * other.span
    assert not await system.drive("load_pattern", heights(3, 2, 1), other.span, 2, 8)
    assert await system.read("EDGES"), "a falling pattern was written"
    assert await system.drive("load_pattern", heights(*other.sine_table), other.span, 2, 8)
    await system.play(SAMPLES // 8, ArrayExport(other))
    assert await system.read("EDGES") and await system.read("SAMPLES") == len(SAMPLES)
    await system.write("COMMAND", bit("COMMAND", "RESTART"))
    assert not await system.read("STATUS", "LOADED")


@test
async def recogniser_spans(dut: Any) -> None:
    """The C driver loads the model and, woken by the interrupt, reads the golden spans."""
    system = await start(dut)
    assert await system.drive("load")
    halves = [await system.read(f"IDENTITY_{half}") for half in ("LOW", "HIGH")]
    assert halves[1] << 32 | halves[0] == EXPORT.constants["identity"]
    await system.write("IRQ_ENABLE", bit("EVENTS", "SPAN"))
    system.sink.set_pause_generator(in_bursts(random.Random(0)))
    cocotb.start_soon(system.watch_output())
    playing, spans = cocotb.start_soon(system.play(SAMPLES)), list[Detection]()
    while len(spans) < len(expected := golden_spans(SAMPLES)):
        if not await system.interrupt():
            await with_timeout(RisingEdge(dut.irq), LONGEST_NS, "ns")
        spans += await system.queued_spans()
    await playing
    assert spans == expected, "the queue differs from the golden model's spans"
    assert not await system.interrupt()
    assert await system.read("EVENTS") == bit("EVENTS", "END") | bit("EVENTS", "OPENED")
    assert (await system.read("SAMPLES"), await system.read("STEPS")) == (len(SAMPLES), 0)


@test
async def recogniser_measures(dut: Any) -> None:
    """They need no model."""
    system, front_end = await start(dut), EXPORT.recogniser.front_end
    await system.write("MEASURING", 1)
    await system.source.send(SAMPLES[:STEP].astype("<i2").tobytes())
    beats = np.frombuffer(bytes((await system.sink.recv()).tdata), BEAT)
    records = {name: beats[f"f{n}"] for n, name in enumerate(EXPORT.wrapper.FIELDS)}
    (found,) = read_frames(front_end, [records | {"last": records["kind"] == Kind.START}])
    (expected,) = GoldenBackend().frames(front_end, [SAMPLES[:STEP]])
    assert expected.any() and np.array_equal(found, expected), "the measures differ"


@test
async def recogniser_unattended(dut: Any) -> None:
    """Nobody empties the queue. Before that, a damaged image is refused."""
    system, image = await start(dut), EXPORT.image

    async def load(image: bytes) -> tuple[int, int]:
        await system.master.write(REGISTERS["IMAGE_FIRST"].offset + 1, image[:2])
        for at in range(2, len(image), 3):
            await system.write("IMAGE_NEXT", image[at : at + 3])
        return await system.read("STATUS", "LOADED"), await system.read("STATUS", "FAILED")

    system.pause_registers()
    assert await load(image[:-1] + bytes([image[-1] ^ 1])) == (0, 1)
    assert await system.read("IDENTITY_LOW") == 0
    assert await load(image) == (1, 0)
    system.pause_registers(False)

    spans, room = golden_spans(SAMPLES), settings()["queue"]
    playing = cocotb.start_soon(system.play(SAMPLES))
    await system.write("IRQ_ENABLE", bit("EVENTS", "OPENED"))
    await RisingEdge(dut.irq)
    await ClockCycles(dut.aclk, 200)
    status = [await system.read("STATUS", field) for field in ("SOUNDING", "LABEL", "LEVEL")]
    level = next(
        word["value"] for word in EXPORT.outputs(SAMPLES[:STEP]) if word["kind"] == Kind.STEP
    )
    assert (status, await system.read("STEPS")) == ([1, spans[0].label, level], 1)
    await playing
    assert len(spans) > room and await system.read("EVENTS", "LOST")
    assert await system.read("SPAN_LAST") == spans[0].last
    await system.write("COMMAND", bit("COMMAND", "NEXT_SPAN"))
    assert await system.read("SPAN_FIRST") == spans[1].first

    await system.write("TRACE", 1)
    assert await load(image) == (1, 0)
    assert not await system.queued_spans(), "spans outlived their model"
    await system.source.send(SAMPLES[:STEP].astype("<i2").tobytes())
    await system.check(SAMPLES[:STEP], stale=EXPORT.recogniser.sizes[0])
