"""Checks what synthesis and routing make of the array: its speed, and its edges.

The netlist of a bare core goes to the gate simulator. That of a whole board is compiled in place
of a virtual board's RTL, and the real host talks to it through its UART pins.
"""

import json
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring

from houghchip.hw.board.boardfile import Board, find_board
from houghchip.hw.board.families import GOWIN, ICE40
from houghchip.hw.convert import to_verilog
from houghchip.hw.cores import Flat
from houghchip.hw.flow import toolchain
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError, ToolError
from houghchip.model.golden import find_edges
from houghchip.sim.gates.simulator import Gates, Script
from houghchip.sim.host.backend import BoardBackend
from houghchip.sim.host.virtual import DRIVER, SimulatedPort
from houghchip.sim.rtl import cxxrtl

TOP = "houghchip_array"
TARGET_MHZ = 170
#: The yosys commands that read the models of a library's cells.
ECP5_CELLS = "read_verilog -DNO_INCLUDES +/ecp5/cells_sim.v"
ICE40_CELLS = "read_verilog -defer -DNO_ICE40_DEFAULT_ASSIGNMENTS +/ice40/cells_sim.v"
GOWIN_CELLS = "read_verilog +/gowin/cells_sim.v; read_verilog -overwrite gowin_cells.v"


class Registered(wiring.Component):
    """A register on each port and on the reset, so that the paths through them are timed too."""

    def __init__(self, inner: wiring.Component) -> None:
        self._inner = inner
        super().__init__({**inner.signature.members, "reset": wiring.In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reset = Signal(reset_less=True, name="inner_reset")
        m.d.sync += reset.eq(self.reset)
        m.submodules.inner = ResetInserter(reset)(self._inner)
        for name, port in self._inner.signature.members.items():
            ends = getattr(self, name), getattr(self._inner, name)
            source, sink = ends if port.flow == wiring.In else reversed(ends)
            m.d.sync += sink.eq(source)
        return m


def synthesise_for_ecp5(folder: Path, verilog: str, top: str = TOP) -> None:
    """Leave the netlist of the module `top` in `folder`, as netlist.v and top.json."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "top.v").write_text(verilog)
    script = f"synth_ecp5 -top {top} -json top.json; write_verilog -noattr netlist.v"
    toolchain.run("yosys", "-l", "synthesis.log", "-p", f"read_verilog top.v; {script}", cwd=folder)


def synthesise_alone(folder: Path, core: wiring.Component) -> None:
    """Leave in `folder` the ECP5 netlist of a core that has a register on each port."""
    synthesise_for_ecp5(folder, to_verilog(Registered(Flat(core)), "top", compact=True), "top")


def route_for_ecp5(folder: Path, seed: int) -> tuple[float, dict[str, int]]:
    """Place and route that netlist on an ECP5-25F. Returns its Fmax in MHz, and its cells."""
    options = (
        f"--25k --package CABGA381 --speed 6 --freq {TARGET_MHZ} --seed {seed} --timing-allow-fail "
        f"--json top.json --report report.json --log nextpnr-{seed}.log"
    )
    toolchain.run("nextpnr-ecp5", *options.split(), cwd=folder)
    report = json.loads((folder / "report.json").read_text())
    mhz = min(clock["achieved"] for clock in report["fmax"].values())
    return mhz, {cell: count["used"] for cell, count in report["utilization"].items()}


def check_core(folder: Path, cells: str, config: ChipConfig, samples: Samples) -> None:
    """Raise ToolError unless `folder/netlist.v`, made of `cells`, gives the golden edges."""
    script = Script("netlist", idle=0.02, stall=0.5)
    script.hold(1, rst=1)
    script.play(config, samples)
    Gates(folder, f"{cells}; read_verilog netlist.v; hierarchy -top {TOP}; proc").run(script)


def check_board(folder: Path, config: ChipConfig, samples: Samples) -> None:
    """Raise ToolError unless what `houghchip build` left in `folder` gives the golden edges."""
    board = find_board(json.loads((folder / "report.json").read_text())["board"])
    library = cxxrtl.load("the routed netlist", lambda: _board_netlist(board, folder), DRIVER)
    with BoardBackend(SimulatedPort(library, board)) as backend:
        if backend.edges(config, samples) != find_edges(config, samples):
            raise ToolError(f"the {board.name}'s edges are DIFFERENT from the golden model's")


def _board_netlist(board: Board, folder: Path) -> str:
    """Return the RTLIL of a board's routed array, with the ports of a virtual board."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for file in (*Path(__file__).parent.glob("*.v"), *filter(Path.is_file, folder.iterdir())):
            shutil.copy(file, work)
        if board.family == ICE40:
            _unpack_ice40(work, board.device.package.lower())
            read = f"{ICE40_CELLS}; read_verilog chip.v"
        elif board.family == GOWIN:
            _adapt_gowin(work)
            read = f"{GOWIN_CELLS}; read_json chip.json"
        else:
            raise InputError(f"only an iCE40 or a Gowin can be simulated, not the {board.name}")
        # On a Gowin an input with no wire reads as 1, so that a stray carry into an adder shows.
        floating = "setundef -undriven -one; " if board.family == GOWIN else ""
        script = (
            f"{read}; read_verilog board_ports.v; hierarchy -check -top top; proc; flatten; "
            f"{floating}opt -fast; memory_share; opt -full -purge; "
            "select top; write_rtlil -readable -selected top.il"
        )
        toolchain.run("yosys", "-q", "-p", script, cwd=work)
        return (work / "top.il").read_text()


def _unpack_ice40(work: Path, package: str) -> None:
    """Turn the very file that would be flashed back into Verilog, as chip.v."""
    if not shutil.which("icebox_vlog"):
        raise ToolError("icebox_vlog is missing: apt install fpga-icestorm fpga-icestorm-chipdb")
    toolchain.run("iceunpack", ICE40.bitstream, "chip.asc", cwd=work)
    with (work / "chip.v").open("w") as verilog:
        command = ["icebox_vlog", "-s", "-d", package, "-p", ICE40.constraints, "chip.asc"]
        subprocess.run(command, stdout=verilog, cwd=work, check=True)


def _adapt_gowin(work: Path) -> None:
    """Write nextpnr's routed netlist as chip.json, with cells that fit their models."""
    chip = json.loads((work / "top.placed.json").read_text())["modules"]["top"]
    del chip["netnames"]  # some are also the names of cells, which yosys does not allow
    for cell in chip["cells"].values():
        # These only instruct the packer. An array needs nothing in its block RAMs at power-up.
        ignored = "NET_", "CIN_NETTYPE", "INIT_RAM_", "BOTTOM_IO_"
        for key in "parameters", "connections":
            cell[key] = {name: x for name, x in cell[key].items() if not name.startswith(ignored)}
        if cell["type"] == "RAM16SDP4":
            del cell["connections"]["CE"]  # nextpnr adds this port, and ties it high
        # nextpnr splits a block RAM's buses into single wires, and drops those that are unused.
        buses: dict[str, dict[int, object]] = defaultdict(dict)
        for port in list(cell["connections"]):
            if wire := re.fullmatch(r"((?:AD|DI|DO|BLKSEL)[AB])(\d+)", port):
                buses[wire[1]][int(wire[2])] = next(iter(cell["connections"].pop(port)), "x")
        for bus, wires in buses.items():
            cell["connections"][bus] = [wires.get(n, "x") for n in range(max(wires) + 1)]
    (work / "chip.json").write_text(json.dumps({"modules": {"chip": chip}}))
