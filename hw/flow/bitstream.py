# amaranth: UnusedElaboratable=no
"""From a circuit to a bitstream, with yosys, nextpnr and a packer."""

import json
import logging
import math
import shlex
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from houghchip import store
from houghchip.hw.board.boardfile import Board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.families import GOWIN
from houghchip.hw.board.pins import Pinned, platform_for
from houghchip.hw.board.top import Top, plan
from houghchip.hw.flow import gowin, toolchain
from houghchip.model.errors import InputError, ToolError

log = logging.getLogger("houghchip")

# Yosys wraps a block RAM in logic so that reading an address while it is written gives the old
# value. It heeds `no_rw_check` only in Verilog; this waives the logic in modules that have it.
WAIVE_COLLISIONS = "setparam -set COLLISION_X_MASK 1 a:no_rw_check %m t:$memrd_v2 %i"
# Amaranth gives every memory contents, which SPRAM cannot have. Those marked never read them.
USE_SPRAM = (
    '\nsetattr -set ram_style "huge" a:single_port; delete a:single_port %m t:$meminit_v2 %i'
)
# A UP5K is short of cells and not of time. A comparison takes fewer cells in LUTs than in a carry
# chain, and `&if -a` maps for area where ABC's usual script maps for speed.
FEWEST_CELLS = """
scratchpad -set abc9.script "+&scorr;&sweep;&dc2;&dch;&if -a;&mfs;&st;&dch;&if -a;&mfs"
proc; flatten; opt; wreduce; opt_clean
alumacc t:$lt t:$le t:$gt t:$ge; techmap t:$alu"""
# Left alone, yosys gives a whole block RAM to a memory of a few hundred bytes.
SMALL_MEMORIES_IN_LOGIC = """
proc; memory_collect
setattr -set ram_style "distributed" t:$mem_v2 r:SIZE<={depth} %i r:WR_PORTS>0 %i
setattr -set ram_style "logic" t:$mem_v2 r:SIZE<={depth} %i r:WR_PORTS=0 %i"""

Report = dict[str, Any]  # the content of report.json
REPORT, IMAGE, NOTICE = "report.json", "model.bin", "model.NOTICE"
RESOURCE_NAMES = {
    "cells": "logic cells",
    "ram_blocks": "block RAMs",
    "dsps": "multipliers",
    "sprams": "SPRAMs",
}


def summary(report: Report) -> str:
    """Return two lines on what a build holds, how large it is and how fast."""
    use = (
        f"{report[key]:,} of {report['available'][key]:,} {name}"
        for key, name in RESOURCE_NAMES.items()
        if report[key]
    )
    return (
        f"{report['board']}: {report['holds']}\n{', '.join(use)}; "
        f"Fmax {report['fmax_mhz']:g} MHz for a clock of {report['clock_mhz']:g} MHz"
    )


def flash_command(circuit: Circuit, folder: Path) -> str | None:
    """Return the shell command that writes what `build` left in `folder` to the board's flash.

    Returns None if the board's file names no program for that.
    """
    board, family = circuit.board, circuit.board.family
    if not board.program:
        return None
    steps: list[tuple[str, str]] = [(board.program, family.bitstream)]
    if circuit.image and board.flash:
        steps.insert(0, (board.flash.program.replace("{offset}", str(family.model_offset)), IMAGE))
    return " && ".join(f"{program} {shlex.quote(str(folder / name))}" for program, name in steps)


def build(circuit: Circuit, folder: Path) -> Report:
    """Write the bitstream, report.json, pins and logs to `folder`, or nothing.

    A model's image and notice go with them. Raises InputError if the circuit is too slow or too
    large, or if a file is in the way that no earlier build wrote. Raises ToolError if timing is
    missed.
    """
    plan(circuit)
    board, family = circuit.board, circuit.board.family
    names = [family.bitstream, family.constraints, "yosys.log", "nextpnr.log"]
    names += [IMAGE, NOTICE] if circuit.image else []
    if family == GOWIN:  # its bitstream cannot be unpacked, so the sign-off simulates this
        names.append(family.placed[1])
    earlier = _earlier_files(folder)
    for name in (*names, REPORT):
        store.require_replaceable(folder / name, "a build's output", lambda p: p.name in earlier)
    earlier.pop(REPORT, None)
    log.info(f"Synthesising for the {board.name}. The first build ever takes a minute or two more.")
    tools = {tool: toolchain.version(tool) for tool in ("yosys", family.placer)}
    folder.mkdir(parents=True, exist_ok=True)
    top = Top(circuit)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        cells = synthesise(top, work)
        used, available = _resources(board, pack(board, work))
        _refuse_if_too_large(circuit, used, available)

        log.info("Placing and routing")
        placed = _nextpnr(board, work, *family.placed, "--timing-allow-fail")
        fmax_mhz = _check_timing(top, placed)
        toolchain.run(*family.packer, family.bitstream, cwd=work)
        # The chip ignores what follows an image, so the notice goes wherever the weights do.
        (work / IMAGE).write_bytes(circuit.image + circuit.notice.encode())
        (work / NOTICE).write_bytes(circuit.notice.encode())

        clock = top.microphone_clock
        report = {
            "board": board.name,
            "holds": str(circuit),
            "bitstream": family.bitstream,
            "fmax_mhz": round(fmax_mhz, 1),
            "clock_mhz": board.clock_hz / 1e6,
            "luts": sum(cells.get(name, 0) for name in family.luts),
            "flip_flops": sum(n for name, n in cells.items() if name.startswith(family.flip_flop)),
            **used,
            "available": available,
            "clocks_per_sample": circuit.clocks_per_sample,
            "microphone_sample_rate": round(clock.sample_rate, 1) if clock else None,
            "baud": board.baud,
            "tools": tools | {name: metadata.version(name) for name in ("amaranth", "houghchip")},
            "files": earlier | {name: store.file_digest(work / name) for name in names},
        }
        with store.all_or_nothing():
            for name in names:
                store.write(folder / name, (work / name).read_bytes())
            store.write(folder / REPORT, json.dumps(report, indent=2) + "\n")
    return report


def _earlier_files(folder: Path) -> dict[str, str]:
    """Return the hash of each file in `folder` that is still as an earlier build left it."""
    try:
        report = json.loads((folder / REPORT).read_bytes())
        _, listed = report["tools"]["houghchip"], dict(report["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    found = {n: store.file_digest(folder / n) for n in (*listed, REPORT) if (folder / n).is_file()}
    return {name: digest for name, digest in found.items() if listed.get(name, digest) == digest}


def synthesise(top: Top, work: Path) -> dict[str, int]:
    """Leave the netlist and the pins' file in `work`. Returns the number of each type of cell."""
    board, options, script = top.board, "", WAIVE_COLLISIONS
    if board.device.has_spram:
        options, script = "-dsp", script + USE_SPRAM + FEWEST_CELLS
    elif board.family == GOWIN:  # whose wide LUTs take far more cells than they save
        options = "-nowidelut"
        script += SMALL_MEMORIES_IN_LOGIC.format(depth=GOWIN.deepest_lut_ram)
    platform_for(board).prepare(
        Pinned(top),
        synth_opts=options,
        script_after_read=script,
        script_after_synth="tee -o cells.json stat -json",
    ).extract(work)
    toolchain.run("yosys", "-q", "-l", "yosys.log", "top.ys", cwd=work)
    return dict(json.loads((work / "cells.json").read_text())["design"]["num_cells_by_type"])


def pack(board: Board, work: Path) -> Any:
    """Pack the netlist in `work` into the FPGA's own cells, and return nextpnr's report."""
    if board.family != GOWIN:
        return _nextpnr(board, work, "--pack-only")
    report = _nextpnr(board, work, "--pack-only", "--write", "top.packed.json")
    gowin.refuse_carries_from_logic(work / "top.packed.json")
    return report


def _nextpnr(board: Board, work: Path, *options: str) -> Any:
    toolchain.run(
        board.family.placer,
        *board.device.options,
        *board.family.placer_options,
        *("--freq", f"{board.clock_hz / 1e6}", "--seed", "1"),
        *("--report", "nextpnr.json", "--log", "nextpnr.log", "--quiet"),
        *options,
        cwd=work,
    )
    return json.loads((work / "nextpnr.json").read_text())


def _check_timing(top: Top, report: Any) -> float:
    """Return the circuit's Fmax in MHz. Raises ToolError if any clock misses timing."""
    circuit_mhz = []
    for name, clock in report["fmax"].items():
        if top.microphone_clock and "microphone" in name:
            needed = top.microphone_clock.pll_hz / 1e6
        else:
            needed = top.board.clock_hz / 1e6
            circuit_mhz.append(float(clock["achieved"]))
        if clock["achieved"] < needed:
            raise ToolError(
                f"timing is not met on the {top.board.name}: {clock['achieved']:.1f} MHz for a "
                f"clock of {needed:.1f} MHz. No bitstream was written"
            )
    return min(circuit_mhz)


def _resources(board: Board, report: Any) -> tuple[dict[str, int], dict[str, int]]:
    """Return how much of each resource is used, and how much there is."""
    used, available = dict.fromkeys(RESOURCE_NAMES, 0), dict.fromkeys(RESOURCE_NAMES, 0)
    for key, weights in board.family.resources.items():
        found = {name: each for name, each in report["utilization"].items() if name in weights}
        used[key] = math.ceil(sum(each["used"] * weights[name] for name, each in found.items()))
        available[key] = found.get(next(iter(weights)), {}).get("available", 0)
    available["ram_blocks"] = board.device.ram_blocks  # nextpnr takes a 12F for a 25F
    return used, available


def _refuse_if_too_large(circuit: Circuit, used: dict[str, int], available: dict[str, int]) -> None:
    excess = [
        f"{used[key]:,} {name} where there are {available[key]:,}"
        for key, name in RESOURCE_NAMES.items()
        if used[key] > available[key]
    ]
    if excess:
        raise InputError(
            f"{circuit} does not fit the {circuit.board.name}. It needs {' and '.join(excess)}: "
            f"{circuit.advice}"
        )
