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
OTHER, SOUND = tiny_recogniser(seed=4), bursts(0, 3840)
ICEBREAKER = Circuit(find_board("icebreaker"), STORED)


@pytest.mark.parametrize("name", ["icebreaker", "ulx3s", "tangnano9k"])
@pytest.mark.parametrize(("kind", "bits", "slowest_mhz"), [("i2s", 64, 1.024), ("pdm", 128, 1.2)])
def test_the_rate_is_within_a_thousandth_and_suits_each_microphone(name, kind, bits, slowest_mhz):
    clock = microphone_clock(find_board(name).with_microphone(kind))
    sck_hz = clock.pll_hz / clock.sck_divisor
    assert sck_hz / bits == clock.sample_rate == pytest.approx(16000, rel=1e-3)
    assert slowest_mhz <= sck_hz / 1e6 <= 3.2


@pytest.mark.parametrize("mhz", [12, 16, 25, 27, 48, 50, 100])
def test_an_ice40s_pll_is_set_within_its_limits_for_any_usual_clock(mhz):
    clock = microphone_clock(replace(find_board("icebreaker"), clock_hz=mhz * 10**6))
    reference = mhz / clock.reference_divisor
    assert 10 <= reference <= 133 and 533 <= reference * clock.multiplier <= 1066
    sck_hz = reference * 1e6 * clock.multiplier / clock.pll_divisor / clock.sck_divisor
    assert 64 * 16000 <= sck_hz <= 64 * 16016


def test_a_clock_from_which_the_pll_cannot_reach_the_rate_is_refused():
    with pytest.raises(InputError, match=r"from its clock of 16\.38 MHz: take another clock"):
        microphone_clock(replace(find_board("icebreaker"), clock_hz=16_380_000))


def test_the_tang_nanos_pll_makes_its_clock_as_27_mhz_times_11_over_5():
    clock = microphone_clock(find_board("tangnano9k"))
    assert (clock.multiplier / clock.pll_divisor, clock.reference_divisor) == (11, 5)
    assert 400 <= 59.4 * clock.pll_divisor <= 1200 and clock.sck_divisor == 58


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
