"""`houghchip asic`: its report, its files and its refusals."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from houghchip import store
from houghchip.cli.hardware import asic as command

pytestmark = pytest.mark.fpga

TOY = Path(__file__).parents[1] / "hw/asic/toy.lib"
OSU = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
TINY = "--centre-hz", 2700, "--classes", 6, "--threshold", 1
FILES = {
    *("report.json", "stages.png", "netlist.v", "cells.v", "core.v", "macros.v"),
    *("core_bench.v", "core_samples.hex", "core_edges.hex"),
    *("constraints.sdc", "librelane.yaml", "resets_map.v"),
}


@pytest.mark.skipif(not OSU.exists(), reason="needs qflow-tech-osu018")
def test_the_command_reports_on_an_array_in_a_library_with_no_gate_or_macro(cli, tmp_path):
    result = cli("asic", "--liberty", OSU, "-o", tmp_path, *TINY)
    assert result.exit_code == 0, result.stderr
    assert "no clock is gated" in result.stderr and "equals the golden model" in result.stdout
    assert "lacks a tie cell" in result.stderr
    assert {x.name for x in tmp_path.iterdir()} == FILES
    assert "CLOCKGATE" not in (tmp_path / "librelane.yaml").read_text()
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["equal_to_golden"]["edges"] > 1000 and report["clock_gates"] == 0
    assert 96e-6 * report["flip_flops"] < report["area_mm2"] < 96e-6 * report["cells"]
    assert 100 < report["fmax_mhz"] < 1000
    assert report["microwatts"] > report["quiet_microwatts"] > report["leakage_microwatts"] > 0
    dynamic = report["microwatts"] - report["leakage_microwatts"]
    assert dynamic == pytest.approx(report["picojoules_a_sample"] * 44100e-6, rel=1e-3)
    logic = report["kinds"]["logic"]
    switching = logic["microwatts"] - logic["leakage_microwatts"]
    assert report["glitch_microwatts"] == pytest.approx(1.4 * switching, rel=1e-3)
    for parts in report["stages"], report["kinds"]:
        for figure in "area_mm2", "microwatts", "idle_microwatts":
            assert sum(x[figure] for x in parts.values()) == pytest.approx(report[figure], rel=1e-3)


def test_the_command_refuses_before_any_work(cli, save, note_path, tmp_path, monkeypatch):
    def refusal(liberty=TOY, sound=note_path):
        result = cli("asic", "--liberty", liberty, "--sound", sound, "-o", tmp_path / "out", *TINY)
        assert result.exit_code == 2 and "Mapping" not in result.stderr
        return result.stderr

    assert "there is no Liberty file or folder" in refusal(tmp_path / "none.lib")
    assert "has no Liberty file" in refusal(tmp_path)
    assert "nothing would be checked" in refusal(sound=save("silent.wav", np.zeros(9000)))
    assert "must last 0.09 s" in refusal(sound=save("short.wav", np.sin(np.arange(900))))
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "needs a C++ compiler" in refusal()
    monkeypatch.setitem(sys.modules, "liberty", None)
    assert "pip install 'houghchip[asic]'" in refusal()
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / "out/netlist.v").write_text("module mine; endmodule")
    assert "is not an estimate that houghchip wrote" in refusal()


@pytest.mark.parametrize("name", ["report.json", "netlist.v", "core.v", "constraints.sdc"])
def test_a_read_only_file_is_refused_before_any_work(cli, tmp_path, name):
    (tmp_path / name).touch(0o444)
    result = cli("asic", "--liberty", TOY, "-o", tmp_path, *TINY)
    assert result.exit_code == 2 and "Standard cells" not in result.stderr
    assert f"{name} cannot be written: it is read-only" in result.stderr


def test_a_folder_that_cannot_be_made_is_refused_before_any_work(cli, tmp_path):
    (tmp_path / "file").write_text("mine")
    result = cli("asic", "--liberty", TOY, "-o", tmp_path / "file" / "out", *TINY)
    assert result.exit_code == 2 and "Standard cells" not in result.stderr
    assert "cannot be written" in result.stderr


@pytest.mark.skipif(not OSU.exists(), reason="needs qflow-tech-osu018")
@pytest.mark.parametrize("failing", ["stages.png", "resets_map.v"])
def test_a_failure_leaves_every_file_as_it_was(cli, tmp_path, monkeypatch, failing):
    def no_picture(*_):
        raise OSError("the disk is full")

    def write(path, content, original=store.write):
        if path.name == failing:
            raise OSError("the disk is full")
        original(path, content)

    old = {
        "report.json": '{ "written_by": "houghchip asic" }',
        "netlist.v": "// Written by houghchip asic, long ago",
    }
    for name, text in old.items():
        (tmp_path / name).write_text(text)
    if failing == "stages.png":
        monkeypatch.setattr(command, "render", no_picture)
    else:
        monkeypatch.setattr(store, "write", write)
    smallest = "--centre-hz", 5000, "--classes", 2, "--threshold", 1
    result = cli("asic", "--liberty", OSU, "-o", tmp_path, *smallest)
    assert result.exit_code == 2 and "the disk is full" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == old
