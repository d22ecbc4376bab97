# amaranth: UnusedElaboratable=no
"""The PDM decimator against its golden model, and each kind of microphone at a board's pins."""

import re

import numpy as np
import pytest
from amaranth.sim import Simulator

from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.microphone import PdmReceiver
from houghchip.hw.board.pins import Pinned, platform_for
from houghchip.hw.board.top import Top
from houghchip.hw.recogniser.vectors import tiny_recogniser
from houghchip.model.pdm import RATIO, decimate
from houghchip.sim.benches.run import BenchFailure
from houghchip.sim.signoff import board as bench

CIRCUIT = Circuit(find_board("icebreaker").with_microphone("pdm"), tiny_recogniser())
I2S_CIRCUIT = Circuit(find_board("icebreaker"), tiny_recogniser())
NOISE = np.random.default_rng(0).integers(-32768, 32768, 96).astype(np.int16)


def wild_bits(samples):
    """Noise whose density leaps about, between stretches of each full scale."""
    random = np.random.default_rng(0)
    densities = np.resize([0, 0.5, 1, 0.1, 0.9, 0.45], samples // 5).repeat(5 * RATIO)
    return (random.random(len(densities)) < densities).astype(np.int16)


def run(bits, ready=lambda _: True, restart_at=None):
    """With five clocks a bit, the fewest. Returns the samples, the overruns and the toggles."""
    microphone, samples, overruns, toggles = PdmReceiver(), [], [], []

    async def play(context):
        for clock, bit in enumerate(np.pad(bits, (0, RATIO - 1), "edge").repeat(5).tolist()):
            context.set(microphone.bus.sck, clock % 5 < 2)
            context.set(microphone.bus.sd, bit)
            context.set(microphone.o.ready, ready(clock))
            context.set(microphone.restart, clock == restart_at)
            watched = microphone.o.valid, microphone.o.payload, microphone.overrun
            *_, valid, sample, overrun, toggled = await context.tick().sample(
                *watched, microphone.toggled
            )
            samples.extend([sample] * (valid and ready(clock)))
            overruns.append(overrun)
            toggles.append(toggled)

    simulator = Simulator(microphone)
    simulator.add_clock(1e-7)
    simulator.add_testbench(play)
    simulator.run()
    return samples, overruns, sum(toggles)


def test_the_rtl_gives_the_golden_samples():
    bits = wild_bits(25)
    samples, overruns, toggles = run(bits, ready=lambda clock: clock % 7 == 0 or clock > 16000)
    assert samples == decimate(bits).tolist() and not any(overruns)
    assert (min(samples), max(samples)) == (-32768, 32767)
    assert toggles == np.count_nonzero(np.diff(bits))


def test_an_overrun_lasts_until_a_restart_which_leaves_the_filter_alone():
    bits = wild_bits(10)[4 * RATIO :]
    samples, overruns, _ = run(bits, ready=lambda clock: clock > 2600, restart_at=2600)
    assert (overruns[1500], overruns[2599], overruns[-1]) == (0, 1, 0)
    assert samples == decimate(bits)[3:].tolist()


@pytest.mark.cocotb
def test_a_host_records_the_golden_samples_from_the_pins(tmp_path):
    recorded = bench.check_recording(CIRCUIT, bench.rtl(CIRCUIT), wild_bits(140), tmp_path, "PDM")
    assert len(recorded) > 64 and len(set(recorded)) > 45


@pytest.fixture(scope="module")
def i2s_verilog():
    return bench.rtl(I2S_CIRCUIT)


@pytest.mark.cocotb
@pytest.mark.parametrize("microphone", ["INMP441", "SPH0645"])
def test_one_bitstream_reads_either_i2s_microphone(i2s_verilog, microphone, tmp_path):
    recorded = bench.check_recording(I2S_CIRCUIT, i2s_verilog, NOISE, tmp_path, microphone)
    assert len(set(recorded)) > 45


@pytest.mark.cocotb
def test_a_board_that_latches_just_after_the_rise_misreads_the_sph0645(
    i2s_verilog, tmp_path, monkeypatch
):
    harness = bench.HARNESS.read_text()
    right = ".i2s__sd(hurried ? latched_in_a_hurry : latched)", "(posedge sck) latched_in"
    assert all(harness.count(each) == 1 for each in right)
    late = harness.replace(right[0], ".i2s__sd(latched_in_a_hurry === 1'b1)")
    (tmp_path / "late.v").write_text(late.replace(right[1], "(posedge sck) #40_000 latched_in"))
    monkeypatch.setattr(bench, "HARNESS", tmp_path / "late.v")
    with pytest.raises(BenchFailure, match="the samples differ"):
        bench.check_recording(I2S_CIRCUIT, i2s_verilog, NOISE, tmp_path, "SPH0645")


def test_an_ice40_does_not_let_the_data_pin_float():
    netlist = platform_for(I2S_CIRCUIT.board).prepare(Pinned(Top(I2S_CIRCUIT))).files["top.il"]
    cells = re.findall(r"(?s)cell \\SB_IO .*?\n +end", netlist)
    (cell,) = (cell for cell in cells if "microphone_data" in cell)
    assert re.search(r"PULLUP 1\n", cell)
