# amaranth: UnusedElaboratable=no
"""The built-in boards."""

import pkgutil
import subprocess
import sys

import pytest
from msgspec.structs import astuple

from houghchip import load_model
from houghchip.hw.board.boardfile import BOARDS
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.listener import SETTLING_BITS
from houghchip.hw.board.top import plan, ram_blocks
from houghchip.hw.link.protocol import BLOCK_SAMPLES
from houghchip.hw.recogniser.vectors import USUAL_NETWORK, tiny_recogniser
from houghchip.model.recogniser import FRONT_END

PLATFORMS = {
    "icestick": "icestick:ICEStickPlatform",
    "icebreaker": "icebreaker:ICEBreakerPlatform",
    "tangnano9k": "tang_nano_9k:TangNano9kPlatform",
    "ulx3s": "ulx3s:ULX3S_25F_Platform",
    **{f"ulx3s-{size}f": f"ulx3s:ULX3S_{size}F_Platform" for size in (12, 25, 45, 85)},
}


@pytest.mark.parametrize("name", BOARDS)
def test_a_board_agrees_with_amaranth_boards(name):
    board, platform = BOARDS[name], pkgutil.resolve_name(f"amaranth_boards.{PLATFORMS[name]}")()
    platform.add_resources(getattr(platform, "break_off_pmod", []))

    def theirs(resource, number=0, part=None):
        ios = platform.lookup(resource, number).ios
        (pins,) = next(each.ios for each in ios if each.name == part) if part else ios
        return *pins.map_names(platform._conn_pins, None), pins.invert

    assert platform.default_clk_frequency == board.clock_hz
    assert board.device.chip == getattr(platform, "device", None) or platform.family == "GW1NR-9C"
    assert board.device.package == platform.package
    assert theirs(platform.default_clk)[0] == board.pins.clock
    assert [theirs("uart", part=p)[0] for p in ("rx", "tx")] == [board.pins.rx, board.pins.tx]
    assert [theirs("led", n) for n in range(len(board.pins.leds))] == [
        (pin.name, pin.active_low) for pin in board.pins.leds
    ]
    if flash := board.flash:
        resource = "spi_flash_1x" if flash.clock else "spi_flash"
        ours = {"cs": flash.select, "copi": flash.copi, "cipo": flash.cipo, "clk": flash.clock}
        assert all(theirs(resource, part=p)[0] == pin.name for p, pin in ours.items() if pin)
    if board.capacity and platform.connectors:
        _, *microphone = astuple(board.microphone)
        free = (*microphone, board.pins.strobe, board.pins.midi, *board.pins.code)
        assert {pin.name for pin in free} <= set(platform._conn_pins.values())


@pytest.mark.parametrize("name", [name for name, board in BOARDS.items() if board.capacity])
def test_a_board_has_the_ram_and_the_time_for_its_capacity(name):
    circuit = Circuit(BOARDS[name], tiny_recogniser(FRONT_END, USUAL_NETWORK))
    board, held = circuit.board, plan(circuit)
    link = [(held.blocks * BLOCK_SAMPLES, 16), (held.outbox_bytes, 8)]
    assert ram_blocks(board, circuit.memories + link) <= board.device.ram_blocks
    assert held.blocks * BLOCK_SAMPLES / FRONT_END.sample_rate > 2 * 0.016 + 0.005
    assert (circuit.component().latency + (2 << SETTLING_BITS)) / board.clock_hz < 0.005


@pytest.mark.parametrize("model", ["instruments", "pitch", "sounds", "words"])
def test_each_shipped_recogniser_fits_every_board_that_has_room(model):
    recogniser = load_model(model).recogniser
    for board in filter(lambda board: board.capacity, BOARDS.values()):
        Circuit(board, recogniser).require_room()


def test_the_table_needs_no_amaranth():
    program = "import sys, houghchip.hw.board.boardfile; sys.exit('amaranth' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
