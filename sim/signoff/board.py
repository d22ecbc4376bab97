"""Runs the cocotb bench of a recogniser's board at its pins, on the RTL or on the netlist."""

import json
import re
from pathlib import Path

import numpy as np

from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.microphone import BusDriver
from houghchip.hw.board.pll import microphone_clock
from houghchip.hw.board.top import Top
from houghchip.hw.convert import to_verilog
from houghchip.hw.flow import bitstream, toolchain
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import Recogniser, Recognition
from houghchip.sim.benches.run import run_bench

HARNESS = Path(__file__).parents[1] / "benches" / "board.v"
#: Only the harness's own signals are reached from Python, and all others may be optimised away.
VERILATOR_ARGS = "--no-public-flat-rw", "-O3", "-MAKEFLAGS", "OPT_FAST=-O2"
SPRAM_CELLS = "reg [15:0] mem [0:16383];"
WRITE_NETLIST = (
    "read_json top.json; chtype -map SB_PLL40_2_PAD bench_pll; delete t:$scopeinfo; "
    "select top; splitnets; rename -hide w:* c:*; opt_clean -purge; "
    "write_verilog -noattr -selected netlist.v; "
    "write_file cells.v +/ice40/cells_sim.v"
)


def rtl(circuit: Circuit) -> str:
    """Return the Verilog of a board's top level and of its microphone's clock."""
    divisor = microphone_clock(circuit.board).sck_divisor
    return to_verilog(Top(circuit), "top") + to_verilog(BusDriver(divisor), "bus_driver")


def netlist(circuit: Circuit, folder: Path) -> str:
    """Return the iCEBreaker's netlist as it goes to the placer, with yosys's models of its cells.

    Its SPRAM starts with random contents, as the real one does.
    """
    if circuit.board.name != "icebreaker":
        raise InputError("the bench has the pins of the icebreaker's netlist only")
    folder.mkdir(parents=True, exist_ok=True)
    bitstream.synthesise(Top(circuit), folder)
    toolchain.run("yosys", "-q", "-p", WRITE_NETLIST, cwd=folder)
    # Verilator cannot ask whether an input floats, and none of these does.
    models = re.sub(r"\w+ === 1'bz", "1'b0", (folder / "cells.v").read_text())
    before, after = models.split(SPRAM_CELLS)
    scramble = "initial for (integer n = 0; n < 16384; n = n + 1) mem[n] = $random;"
    cells = "`define NO_ICE40_DEFAULT_ASSIGNMENTS", before, SPRAM_CELLS, scramble, after
    return "\n".join([*cells, (folder / "netlist.v").read_text()])


def check(
    circuit: Circuit,
    verilog: str,
    other: Recogniser,
    sound: Samples,
    folder: Path,
    *,
    hurried: bool = False,
    only: str = "timing|life",
) -> dict[str, float]:
    """Run the bench, and return the most seconds that a span took to the strobe and the UART.

    The circuit's model is in the flash, and a host loads `other`. `sound` is cut after its first
    span. With `hurried` it comes several times too fast, and the times mean nothing.
    Raises BenchFailure if the board is wrong, and InputError if there is no span.
    """
    model = circuit.design
    assert isinstance(model, Recogniser)
    sound = np.pad(sound, (0, model.sample_rate))
    spans = Recognition.join(GoldenBackend().recognise(model, [sound])).detections
    if not spans:
        raise InputError("the model finds nothing in this sound, so there is nothing to compare")
    length = (spans[0].last + model.rule.hold + 1) * model.step
    sound = np.pad(sound, (0, length))[:length]
    _run(circuit, verilog, sound, folder, only, other, hurried)
    return dict(json.loads((folder / "latency.json").read_text()))


def check_recording(
    circuit: Circuit, verilog: str, sound: Samples, folder: Path, microphone: str
) -> Samples:
    """Play `sound` on the pins with a microphone's timing, and return what a host recorded.

    `microphone` is "INMP441", "SPH0645" or "PDM". For the last, `sound` is bits, and the first
    must be 0. Raises BenchFailure unless the recording is a stretch of the right samples.
    """
    _run(circuit, verilog, sound, folder, "recording", microphone=microphone)
    return np.fromfile(folder / "recorded.bin", "<i2")


def _run(
    circuit: Circuit,
    verilog: str,
    sound: Samples,
    folder: Path,
    only: str,
    other: Recogniser | None = None,
    hurried: bool = False,
    microphone: str = "INMP441",
) -> None:
    board, model = circuit.board, circuit.design
    clock = microphone_clock(board)
    settling = (clock.sck_divisor // 2 - clock.sck_divisor / 5) / clock.pll_hz
    macros = {
        "CLOCK_HALF_PS": 0.5e12 / board.clock_hz,
        "PLL_HALF_PS": 0.5e12 / clock.pll_hz,
        "SD_DELAY_PS": 1e12 * (0.2 / board.clock_hz if hurried else settling),
        "LEDS": len(board.pins.leds),
        "SAMPLES": len(sound),
        "IMAGE_BYTES": len(circuit.image),
        "IMAGE_OFFSET": board.family.model_offset,
    }
    macros |= {"NETLIST": 1} if "bench_pll" in verilog else {}
    macros[microphone] = 1
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "sound.hex", sound.view(np.uint16), "%x")
    (folder / "image.hex").write_text(circuit.image.hex("\n"))
    (folder / "latency.json").write_text("{}")
    defines = (f"`define {name} {round(value)}" for name, value in macros.items())
    run_bench(
        "houghchip.sim.benches.board",
        "\n".join([*defines, HARNESS.read_text(), verilog]),
        "bench",
        folder,
        only=only,
        verilator_args=VERILATOR_ARGS,
        model=model,
        other=other,
        sound=sound,
        baud=board.baud,
        hurried=hurried,
        microphone=microphone,
        boot_us=round(40e6 * len(circuit.image) / board.clock_hz),
    )
