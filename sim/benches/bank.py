"""A bank, through its ports alone.

Settings: `bank`, and the samples of a `note`.
"""

from typing import Any

import cocotb
import numpy as np

from houghchip.hw.recogniser.vectors import bursts
from houghchip.hw.records import FIELDS
from houghchip.model.edges import Samples
from houghchip.model.golden_backend import GoldenBackend
from houghchip.sim.benches.run import settings
from houghchip.sim.benches.streams import (
    Pattern,
    StreamBench,
    always,
    as_batch,
    at_random,
    in_bursts,
    never,
    sample_words,
)
from houghchip.sim.check.comparison import compare_results
from houghchip.sim.records import read_notes

BANK = settings()["bank"]
NOTE = np.pad(settings()["note"][: BANK.window], (1, 0))
PATIENCE = 200_000


async def start(dut: Any) -> StreamBench:
    bench = StreamBench(dut, ["sample", "last"], FIELDS, PATIENCE)
    await bench.reset()
    return bench


async def play(
    bench: StreamBench, samples: Samples, idle: Pattern = never, stall: Pattern = never
) -> None:
    received = as_batch(await bench.play(sample_words(samples), 1, idle, stall))
    golden = GoldenBackend().notes(BANK, [samples], edges=True)
    result = compare_results(BANK, golden, read_notes(BANK, [received], edges=True))
    assert result.equal, str(result)
    assert result.compared > 20, "too few edges: this would check little"
    await bench.expect_nothing(100)


@cocotb.test()
async def real_note(dut: Any) -> None:
    await play(await start(dut), NOTE)


@cocotb.test()
async def streams_with_pauses(dut: Any) -> None:
    """No reset comes between them, and the first ends in the middle of a window."""
    bench = await start(dut)
    await play(bench, bursts(4, 700), at_random, at_random)
    await play(bench, NOTE[:600], never, in_bursts)
    assert {"input waits", "input idle", "output waits"} <= bench.events


@cocotb.test()
async def reset_while_stalled(dut: Any) -> None:
    bench = await start(dut)
    await bench.play(sample_words(bursts(4, 2000)), 1, until=lambda: len(bench.received_at) > 30)
    await bench.play([], 1, stall=always, until=lambda: "output waits" in bench.events)
    await bench.reset()
    await play(bench, NOTE[:600])
