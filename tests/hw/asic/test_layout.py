"""The files for a layout tool: each form of the core passes the bench, and hold times are met."""

import itertools
import re
import shutil
import subprocess

import numpy as np
import pytest
import yaml

import houghchip as hc
from houghchip.hw.asic import synthesis
from houghchip.hw.asic.layout import layout_files
from houghchip.hw.asic.sources import with_macros
from houghchip.hw.convert import rams_of
from houghchip.hw.cores import Flat, vectors
from houghchip.hw.flow import exports, toolchain
from houghchip.hw.flow.verilog import ExportFiles
from houghchip.hw.recogniser.vectors import BENCH_FRONT_END, scenes, tiny_recogniser
from houghchip.model.recogniser.capacity import Capacity
from houghchip.sim.benches.run import require_icarus
from houghchip.sim.gates.cell_models import cell_models

pytestmark = pytest.mark.fpga
needs_opensta = pytest.mark.skipif(not shutil.which("sta"), reason="needs opensta")

TINY = hc.ChipConfig(2700, classes=6, threshold=1)


def write(folder, export, samples, library):
    """Write what `houghchip asic` does, without its estimate, and with short vectors."""
    files = ExportFiles(folder / "core.v", export, fusesoc=False)
    texts = files.texts("top", [samples])
    sources = with_macros(texts["core"], "top", rams_of(Flat(export.core())), library)
    (folder / "scratch").mkdir()
    netlist = synthesis.synthesise(folder / "scratch", sources, library)
    others = {
        "netlist.v": netlist.verilog("top"),
        "cells.v": cell_models(netlist, sources),
        "macros.v": sources.macros,
        **layout_files(netlist, "top", 12e6),
    }
    files.save(texts | {"core": sources.core}, {folder / x: text for x, text in others.items()})
    return folder, netlist


@pytest.fixture(scope="module")
def array(ihp, tmp_path_factory):
    samples = vectors.rough_edges(TINY, 300, seed=0)
    return write(tmp_path_factory.mktemp("array"), exports.ArrayExport(TINY), samples, ihp)


@pytest.fixture(scope="module")
def recogniser(ihp, tmp_path_factory):
    model = tiny_recogniser(BENCH_FRONT_END)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exports, "USUAL_CAPACITY", Capacity(4096, 1))  # large enough for a macro
        export = exports.RecogniserExport(model, (), loadable=True)
        samples = scenes(0, 1)[: model.step]
        return write(tmp_path_factory.mktemp("recogniser"), export, samples, ihp)


@pytest.fixture(params=["array", "recogniser"])
def design(request):
    return request.getfixturevalue(request.param)


def bench(folder, *files):
    require_icarus()
    subprocess.run(["iverilog", "-o", "bench", "core_bench.v", *files], cwd=folder, check=True)
    return subprocess.run(["vvp", "bench"], cwd=folder, capture_output=True, text=True).stdout


def hold_violations(folder, library, netlist_file="netlist.v"):
    """Return the pins at which OpenSTA finds one, under the exported constraints."""
    cells = re.findall(r"(?m)^module (\w+)", (folder / "cells.v").read_text())
    commands = [
        f"read_liberty {library.main.path}",
        *{f"read_liberty {library.sources[x].path}" for x in cells if library.cells[x].is_memory},
        f"read_verilog {netlist_file}; link_design top; read_sdc constraints.sdc",
        "report_checks -path_delay min -group_count 100000 -format end",
    ]
    (folder / "hold.tcl").write_text("\n".join(commands))
    said = subprocess.check_output(["sta", "-exit", "hold.tcl"], cwd=folder, text=True)
    assert said.count("(MET)") > 500 and not re.search("Error|Warning", said)
    return re.findall(r"(?m)^(\S+) .*\(VIOLATED\)", said)


def test_the_bench_passes_on_the_netlist(design):
    assert bench(design[0], "netlist.v", "cells.v").startswith("PASS")


def test_the_bench_passes_on_the_core_with_its_macros(design):
    folder, _ = design
    text = (folder / "core.v").read_text() + (folder / "macros.v").read_text()
    assert not re.search(r"initial \S+ += ", text), "a register has an initial value"
    assert "else if" not in text, "a reset overrides an enable"
    assert bench(folder, "core.v", "macros.v", "cells.v").startswith("PASS")


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("cells.v", "assign GCLK =", "assign #1 GCLK ="),
        ("netlist.v", r"sg13g2_tiehi (\S+) \(\.L_HI", r"sg13g2_tielo \1 (.L_LO"),
    ],
    ids=["a skewed clock", "a wrong tie"],
)
def test_the_bench_fails_on_a_faulty_netlist(array, file, right, wrong):
    folder, _ = array
    texts = {name: (folder / name).read_text() for name in ("netlist.v", "cells.v")}
    texts[file], count = re.subn(right, wrong, texts[file])
    if "module sg13g2_tielo" not in texts["cells.v"]:
        texts["cells.v"] += "module sg13g2_tielo (output L_LO); assign L_LO = 0; endmodule\n"
    (folder / "faulty.v").write_text(texts["cells.v"] + texts["netlist.v"])
    assert count and "FAIL" in bench(folder, "faulty.v")


def test_the_netlist_has_tie_cells_and_an_ideal_clock(design):
    folder, netlist = design
    text = (folder / "netlist.v").read_text()
    assert "1'b" not in text and "sg13g2_tiehi" in text
    gated = set(re.findall(r"\.GCLK\((\w+)\)", text))
    assert set(re.findall(r"\.(?:[AB]_)?CLK\((\w+)\)", text)) == {"clk", *gated}
    # The estimate still pays for the buffers.
    assert np.count_nonzero(netlist.clocks) > len(gated) + 1


@needs_opensta
def test_opensta_finds_no_hold_violation(design, ihp):
    assert hold_violations(design[0], ihp) == []


@needs_opensta
def test_the_macros_would_break_their_hold_times_without_delay_cells(recogniser, ihp):
    folder, _ = recogniser
    delay = r"sg13g2_dlygate\w+ \w+ \(\.X\((\w+)\), \.A\((\S+)\)\);"
    text = re.sub(delay, r"assign \1 = \2;", (folder / "netlist.v").read_text())
    (folder / "undelayed.v").write_text(text)
    violations = hold_violations(folder, ihp, "undelayed.v")
    assert violations and all(".macro_" in pin for pin in violations)


def test_the_configuration_names_every_file_and_macro(recogniser):
    folder, _ = recogniser
    text = (folder / "librelane.yaml").read_text()
    config = yaml.safe_load(text)
    assert all((folder / name).is_file() for name in re.findall(r" dir::([\w.]+)$", text, re.M))
    assert config["VERILOG_FILES"] == ["dir::core.v", "dir::macros.v"]
    assert config["SYNTH_CLOCKGATE_POSEDGE_ICG"] == "sg13g2_lgcp_1/GATE/CLK/GCLK"
    listed = {(cell, x) for cell, macro in config["MACROS"].items() for x in macro["instances"]}
    assert listed == set(re.findall(r"(RM_\w+) \\(\S+)", (folder / "netlist.v").read_text()))
    for connection in config["PDN_MACRO_CONNECTIONS"]:
        assert all(re.fullmatch(connection.split()[0], instance) for _, instance in listed)


def test_the_gates_that_librelane_would_infer_pass_the_bench(array, ihp):
    """These are its steps from the map of resets on, with this configuration's settings."""
    folder, _ = array
    config = yaml.safe_load((folder / "librelane.yaml").read_text())
    gate, *pins = config["SYNTH_CLOCKGATE_POSEDGE_ICG"].split("/")
    fewest = config["SYNTH_CLOCKGATE_MIN_WIDTH"]
    shutil.copy(ihp.main.path, folder / "cells.lib")
    script = (
        "read_liberty -lib cells.lib; read_verilog core.v; synth -flatten -top top -noabc; "
        "techmap -map resets_map.v; select -assert-none t:$_SDFFE_*; "
        f"clockgate -min_net_size {fewest} -pos {gate} {':'.join(pins)}; "
        "write_verilog -noattr inferred.v"
    )
    toolchain.run("yosys", "-q", "-p", script, cwd=folder)
    assert (folder / "inferred.v").read_text().count(gate) > 20
    assert bench(folder, "inferred.v", "cells.v").startswith("PASS")


def test_the_map_of_resets_keeps_the_logic_and_leaves_nothing_to_gate(array):
    folder, _ = array
    kinds = itertools.product(["r", "!r"], [0, 1], ["e", "!e"])
    registers = [
        f"always @(posedge clk) if ({reset}) q[{n}] <= {start}; else if ({enable}) q[{n}] <= d;"
        for n, (reset, start, enable) in enumerate(kinds)
    ]
    module = f"module gold(input clk, r, e, d, output reg [7:0] q); {' '.join(registers)} endmodule"
    (folder / "registers.v").write_text(module)
    script = (
        "read_verilog registers.v; synth -noabc; select -assert-count 8 t:$_SDFFE_*; "
        "copy gold gate; techmap -map resets_map.v gate; "
        "select -assert-count 8 gate/t:$_SDFF_*; select -assert-count 8 gate/t:$_MUX_; "
        "equiv_make gold gate both; equiv_induct both; equiv_status -assert both"
    )
    toolchain.run("yosys", "-q", "-p", script, cwd=folder)
