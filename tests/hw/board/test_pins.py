"""The microphone's clock, and the cocotb bench at a board's pins."""

import dataclasses

import pytest
from msgspec.structs import replace

from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.pll import microphone_clock
from houghchip.hw.recogniser.vectors import bursts, tiny_recogniser
from houghchip.model.errors import InputError
from houghchip.sim.benches.run import BenchFailure
from houghchip.sim.signoff import board as bench

STORED = dataclasses.replace(tiny_recogniser(seed=6), first_key=60)
OTHER, SOUND = tiny_recogniser(seed=4), bursts(0, 10240)
ICEBREAKER = Circuit(find_board("icebreaker"), STORED)


@pytest.mark.parametrize("name", ["icebreaker", "ulx3s"])
@pytest.mark.parametrize("rate", [16000, 22050, 32000, 44100, 48000])
def test_the_rate_is_within_a_thousandth(name, rate):
    assert microphone_clock(find_board(name), rate).sample_rate == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize("mhz", [12, 16, 25, 48, 50, 100])
def test_an_ice40s_pll_is_set_within_its_limits_for_any_usual_clock(mhz):
    clock = microphone_clock(replace(find_board("icebreaker"), clock_hz=mhz * 10**6), 44100)
    reference = mhz / clock.reference_divisor
    assert 10 <= reference <= 133 and 533 <= reference * clock.multiplier <= 1066
    sck_hz = reference * 1e6 * clock.multiplier / clock.pll_divisor / clock.sck_divisor
    assert sck_hz == pytest.approx(64 * 44100, rel=1e-3)


def test_a_clock_from_which_the_pll_cannot_reach_the_rate_is_refused():
    with pytest.raises(InputError, match="from its clock of 27 MHz: take another clock"):
        microphone_clock(replace(find_board("icebreaker"), clock_hz=27_000_000), 44100)


def test_the_tang_nanos_pll_makes_48_mhz_as_27_times_16_over_9():
    clock = microphone_clock(find_board("tangnano9k"), 44100)
    assert (clock.multiplier / clock.pll_divisor, clock.reference_divisor) == (16, 9)
    assert 400 <= 48 * clock.pll_divisor <= 1200 and clock.sck_divisor == 17


@pytest.mark.parametrize(
    ("kind", "rate", "reason"),
    [
        ("i2s", 4000, "INMP441 needs a clock of 0.5 to 3.2 MHz: .* 16,000 to 50,000 samples"),
        ("i2s", 8000, "SPH0645 needs a clock of 1.024 to 4.096 MHz: .* 16,000 to 50,000 samples"),
        ("i2s", 15999, "SPH0645"),
        ("i2s", 50001, "INMP441"),
        ("i2s", 96000, "INMP441"),
        ("pdm", 16000, "MP34DT05-A needs a clock of 1.2 to 3.25 MHz: .* 18,750 to 50,781 samples"),
        ("pdm", 50782, "MP34DT05-A"),
    ],
)
def test_a_rate_that_a_microphone_lacks_is_refused_with_the_limits(kind, rate, reason):
    with pytest.raises(InputError, match=f"cannot run a microphone at {rate:,} .*{reason}"):
        microphone_clock(find_board("ulx3s").with_microphone(kind), rate)


@pytest.mark.parametrize("name", ["icebreaker", "ulx3s", "tangnano9k"])
@pytest.mark.parametrize(
    ("kind", "rate", "slowest_mhz", "fastest_mhz"),
    [("i2s", 16000, 1.024, 3.2), ("i2s", 50000, 1.024, 3.2), ("pdm", 18750, 1.2, 3.25)],
)
def test_the_true_clock_stays_in_range_at_the_limits(name, kind, rate, slowest_mhz, fastest_mhz):
    clock = microphone_clock(find_board(name).with_microphone(kind), rate)
    assert slowest_mhz <= clock.pll_hz / clock.sck_divisor / 1e6 <= fastest_mhz


@pytest.mark.cocotb
@pytest.mark.parametrize("name", ["icebreaker", "ulx3s", "tangnano9k"])
def test_a_board_keeps_the_inmp441s_timing(name, tmp_path):
    circuit = Circuit(find_board(name), STORED)
    assert bench.check(circuit, bench.rtl(circuit), OTHER, SOUND, tmp_path, only="timing") == {}


@pytest.mark.cocotb
def test_the_life_of_a_board(tmp_path):
    latency = bench.check(
        ICEBREAKER, bench.rtl(ICEBREAKER), OTHER, SOUND, tmp_path, hurried=True, only="life"
    )
    assert set(latency) == {"strobe", "uart", "midi"}


@pytest.mark.cocotb
def test_a_flash_that_is_left_asleep_fails_the_bench(tmp_path, monkeypatch):
    monkeypatch.setattr("houghchip.hw.board.flash.RELEASE_POWER_DOWN", 0xAA)
    with pytest.raises(BenchFailure, match="not running the model"):
        bench.check(
            ICEBREAKER, bench.rtl(ICEBREAKER), OTHER, SOUND, tmp_path, hurried=True, only="life"
        )
