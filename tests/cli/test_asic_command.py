"""`houghchip asic`: its report, its files and its refusals."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.fpga

TOY = Path(__file__).parents[1] / "hw/asic/toy.lib"
OSU = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
TINY = "--centre-hz", 2700, "--classes", 6, "--threshold", 1


@pytest.mark.skipif(not OSU.exists(), reason="needs qflow-tech-osu018")
def test_the_command_reports_on_an_array_in_a_library_with_no_gate_or_macro(cli, tmp_path):
    result = cli("asic", "--liberty", OSU, "-o", tmp_path, *TINY)
    assert result.exit_code == 0, result.stderr
    assert "no clock is gated" in result.stderr and "equals the golden model" in result.stdout
    assert {x.name for x in tmp_path.iterdir()} == {"report.json", "netlist.v", "stages.png"}
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["equal_to_golden"]["edges"] > 1000 and report["clock_gates"] == 0
    assert 96e-6 * report["flip_flops"] < report["area_mm2"] < 96e-6 * report["cells"]
    assert 100 < report["fmax_mhz"] < 1000
    assert report["microwatts"] > report["silence_microwatts"] > report["leakage_microwatts"] > 0
    dynamic = report["microwatts"] - report["leakage_microwatts"]
    assert dynamic == pytest.approx(report["picojoules_a_sample"] * 44100e-6, rel=1e-3)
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
    assert "pip install 'houghchip[fpga]'" in refusal()
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / "out/netlist.v").write_text("module mine; endmodule")
    assert "is not an estimate that houghchip wrote" in refusal()
