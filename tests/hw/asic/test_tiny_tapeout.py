"""The shuttle's project, run as the shuttle runs it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import houghchip as hc
from houghchip.cli import main
from houghchip.hw.asic.tiny_tapeout import SMALL
from houghchip.hw.flow import toolchain
from houghchip.sim.benches.run import require_icarus

#: In square micrometres, from the shuttle's table of tile sizes for IHP's SG13G2.
TILES_3X2 = 636.96 * 313.74
#: The share of that to which the shuttle's template tells the placer to fill it.
DENSITY = 0.6
#: The area of sg13g2_dlygate4sd3_1, which layout may put before each flip-flop.
HOLD_BUFFER = 16.33


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shuttle")
    assert CliRunner().invoke(main, ["verilog", "--tiny-tapeout", "-o", str(folder)]).exit_code == 0
    return folder


@pytest.fixture
def project(written, tmp_path):
    return shutil.copytree(written, tmp_path / "my project")


def run_its_test(project):
    require_icarus()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    given = {"env": os.environ | {"PATH": path}, "capture_output": True, "text": True}
    return subprocess.run(["make"], cwd=project / "test", **given)


@pytest.mark.cocotb
def test_it_passes_its_own_test_from_unknown_registers(project):
    assert not re.search(r"initial (?!wake)|reg .* = ", (project / "src/project.v").read_text())
    assert not re.search(r"(import|from) houghchip", (project / "test/test.py").read_text())
    result = run_its_test(project)
    assert "TESTS=2 PASS=2" in result.stdout and not result.returncode


@pytest.mark.cocotb
def test_its_test_finds_a_fault(project):
    text = (source := project / "src/project.v").read_text()
    source.write_text(text.replace("right_votes > held_votes", "right_votes >= held_votes"))
    result = run_its_test(project)
    assert re.search(r"stream \d+ gave", result.stdout) and result.returncode


def test_it_has_what_the_shuttle_asks_for(written):
    info = yaml.safe_load((written / "info.yaml").read_text())
    about = info["project"]
    assert info["yaml_version"] == 6 and about["tiles"] == "3x2" and about["clock_hz"] > 0
    assert all(about[key] for key in ("title", "author", "description", "language"))
    assert list(info["pinout"]) == [f"{bus}[{n}]" for bus in ("ui", "uo", "uio") for n in range(8)]

    (source,) = (written / "src" / name for name in about["source_files"])
    assert about["top_module"].startswith("tt_um_")
    top = re.search(rf"(?s)module {about['top_module']}\(.*?endmodule", source.read_text())[0]
    assert set(re.findall(r"(?m)^  ((?:in|out)put .*);", top)) == {
        *(f"input {name}" for name in ("clk", "ena", "rst_n", "[7:0] ui_in", "[7:0] uio_in")),
        *(f"output [7:0] {name}" for name in ("uo_out", "uio_out", "uio_oe")),
    }
    linted = subprocess.run(["verilator", "--lint-only", "-Wall", source], capture_output=True)
    assert (linted.returncode, linted.stderr) == (0, b"")

    sheet = (written / "docs/info.md").read_text()
    assert re.findall(r"(?m)^## (.*)", sheet) == [
        "How it works",
        "How to test",
        "External hardware",
    ]
    assert "has not been hardened" in sheet
    assert all(f"`{name.rstrip('01234567')}`" in sheet for name in info["pinout"].values() if name)


@pytest.mark.fpga
@pytest.mark.skipif("HOUGHCHIP_CELLS" not in os.environ, reason="HOUGHCHIP_CELLS is not set")
def test_its_cells_leave_room_to_route_and_a_reset_leaves_none_unknown(project):
    liberty = Path(os.environ["HOUGHCHIP_CELLS"], "sg13g2_stdcell_typ_1p20V_25C.lib")
    shutil.copy(liberty, project / "cells.lib")
    script = (
        "read_verilog src/project.v; synth -flatten -auto-top -noabc; check -assert; dffunmap; "
        "select -assert-count 6 t:$_DFF_P_; "  # the three synchronisers
        "dfflibmap -liberty cells.lib; abc -liberty cells.lib; opt_clean -purge; "
        "tee -o cells.json stat -json -liberty cells.lib"
    )
    toolchain.run("yosys", "-q", "-p", script, cwd=project)
    found = json.loads((project / "cells.json").read_text())["design"]
    flip_flops = sum(n for name, n in found["num_cells_by_type"].items() if "_df" in name)
    assert flip_flops > 500
    assert found["area"] + flip_flops * HOLD_BUFFER < DENSITY * TILES_3X2


def test_the_header_repeats_it_and_a_recording_gives_its_vectors(cli, project, written, note_path):
    again = re.search(r"//   houghchip (.*) FOLDER", (project / "src/project.v").read_text())[1]
    assert cli(*again.split(), project, "--vectors", note_path).exit_code == 0
    assert (project / "src/project.v").read_text() == (written / "src/project.v").read_text()
    (case,) = json.loads((project / "test/vectors.json").read_text())["cases"]
    edges = hc.detect_edges(hc.load(note_path, SMALL.sample_rate), SMALL)
    assert case["words"] == [*map(list, edges), [len(case["samples"]), 0, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sample-rate 44100 -o out", "which has 42 lags"),
        ("--classes 32 -o out", "tiles hold up to"),
        ("--max-gain 4 -o out", "with no level stage"),
        ("--model words -o out", "--model has no effect"),
        ("--bus axi -o out", "--bus has no effect"),
        ("", "needs -o FOLDER"),
        ("-o .", "info.yaml exists and is not part of a project"),
    ],
)
def test_what_cannot_work_is_refused(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    Path("info.yaml").write_text("# mine")
    result = cli("verilog", "--tiny-tapeout", *options.split())
    assert result.exit_code == 2 and message in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]
