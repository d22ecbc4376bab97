"""The iCEBreaker is built in test_tutorial.py, and test_unpacked.py runs a bitstream."""

import dataclasses
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from houghchip import load_model
from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.flow import bitstream
from houghchip.hw.recogniser.vectors import tiny_recogniser
from houghchip.model.config import ChipConfig
from houghchip.model.errors import ToolError
from houghchip.model.recogniser.image import to_image


@pytest.mark.fpga
def test_the_icestick_bitstream_fits_and_meets_timing(icestick_build):
    folder = icestick_build.folder
    assert f"iceprog '{folder}/houghchip.bin'" in icestick_build.printed
    assert (folder / "houghchip.bin").stat().st_size > 30_000
    report = json.loads((folder / "report.json").read_text())
    assert 0 < report["luts"] <= report["cells"] <= report["available"]["cells"] == 1280
    assert report["fmax_mhz"] >= report["clock_mhz"] == 12
    assert report["clocks_per_sample"] * 44100 <= 12e6
    assert {"yosys", "nextpnr-ice40"} <= set(report["tools"])


@pytest.mark.parametrize("name", ["report.json", "top.pcf", "yosys.log", "houghchip.bin"])
@pytest.mark.parametrize("content", ['{"tools": {"mine": 1}}', "[1]", "set_io clk 21"])
def test_a_file_of_the_users_is_not_replaced(cli, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    result = cli("build", "--board", "icestick", "-o", tmp_path)
    assert result.exit_code == 2
    assert f"{name} exists and is not a build's output" in result.stderr
    assert "Synthesising" not in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


@pytest.mark.fpga
def test_only_what_a_build_wrote_may_be_replaced(cli, icestick_build, tmp_path, monkeypatch):
    def stop(*_):
        raise ToolError("the build has begun")

    def build(board):
        return cli("build", "--board", board, "-o", tmp_path).stderr

    monkeypatch.setattr(bitstream.toolchain, "version", stop)
    shutil.copytree(icestick_build.folder, tmp_path, dirs_exist_ok=True)
    assert "has begun" in build("icestick")
    (tmp_path / "top.lpf").write_text("mine")
    assert "has begun" in build("icebreaker")
    assert "top.lpf exists and is not" in build("ulx3s")
    (tmp_path / "top.pcf").write_text("mine")
    assert "top.pcf exists and is not" in build("icestick")


def test_the_command_for_an_ulx3s_writes_its_flash():
    circuit = Circuit(find_board("ulx3s-12f"), tiny_recogniser())
    assert bitstream.flash_command(circuit, Path("my bits")).split(" && ") == [
        "openFPGALoader -b ulx3s --unprotect-flash -f -o 3145728 'my bits/model.bin'",
        "openFPGALoader -b ulx3s --unprotect-flash -f 'my bits/houghchip.bit'",
    ]


def test_the_tang_nano_has_its_model_and_its_bitstream_in_two_flashes():
    circuit = Circuit(find_board("tangnano9k"), tiny_recogniser())
    assert bitstream.flash_command(circuit, Path("bits")).split(" && ") == [
        "openFPGALoader -b tangnano9k --external-flash -o 1048576 bits/model.bin",
        "openFPGALoader -b tangnano9k -f bits/houghchip.fs",
    ]


@pytest.mark.fpga
def test_the_tang_nanos_bitstream_meets_timing(cli, tmp_path):
    assert cli("build", "--board", "tangnano9k", "-o", tmp_path).exit_code == 0
    assert (tmp_path / "houghchip.fs").stat().st_size > 1_000_000
    report = json.loads((tmp_path / "report.json").read_text())
    assert 0 < report["luts"] <= report["cells"] <= report["available"]["cells"] == 8640
    assert report["fmax_mhz"] >= report["clock_mhz"] == 27
    assert 0 < report["ram_blocks"] <= report["available"]["ram_blocks"] == 26


@pytest.mark.fpga
def test_missed_timing_fails_the_build(tmp_path):
    overclocked = replace(find_board("icestick"), clock_hz=300_000_000)
    with pytest.raises(ToolError, match="timing is not met"):
        bitstream.build(Circuit(overclocked, ChipConfig()), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--centre-hz", 40], "needs 311 clocks a sample, and the icestick has 272"),
        (["--centre-hz", 60, "--classes", 64], "at least 24 block RAMs where there are 16"),
        (["--model", "instruments"], "does not fit the icestick"),
        (["--model", "speech_music"], "need no chip"),
        (["--model", "hough11", "--classes", 8], "it has its own"),
        (["--model", "hough11", "--classes", 32], "--classes has no effect: it applies to"),
        (["--model", "instruments", "--core", "folded"], "--core applies to a single array"),
        (["--model", "instruments", "--threshold", 3], "use `houghchip load --threshold`"),
        (["--pdm"], "--pdm applies to a --model"),
        (["--model", "instruments", "--pdm"], "the icestick has no pins for a microphone"),
        pytest.param(
            ["--centre-hz", 55],
            "block RAMs where there are 16: raise --centre-hz",
            marks=pytest.mark.fpga,
        ),
    ],
)
def test_a_design_that_cannot_run_on_the_board_is_refused(cli, tmp_path, options, reason):
    result = cli("build", "--board", "icestick", "-o", tmp_path, *options)
    assert result.exit_code == 2
    assert reason in result.stderr
    assert "Placing" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_notice_goes_beside_a_model_and_after_its_image(cli, tmp_path, monkeypatch):
    def run(*words, cwd):  # stands for the FPGA tools, which have no part in this
        for name in "houghchip.bin", "top.pcf", "yosys.log", "nextpnr.log":
            (cwd / name).write_text(name)

    report = {"utilization": {}, "fmax": {"clock": {"achieved": 20}}}
    monkeypatch.setattr(bitstream, "synthesise", lambda *_: {})
    monkeypatch.setattr(bitstream, "_nextpnr", lambda *_: report)
    monkeypatch.setattr(bitstream, "toolchain", SimpleNamespace(run=run, version=str))
    model, notice = load_model("words"), "Music by Röver, CC BY-SA 4.0"
    for about, expected in ({"notice": notice}, notice), ({}, "has no notice"):
        dataclasses.replace(model, about=about).save(path := tmp_path / f"{len(about)}.hcm")
        assert cli("build", "--board", "icebreaker", "--model", path, "-o", tmp_path).exit_code == 0
        text = (tmp_path / "model.NOTICE").read_text(encoding="utf-8")
        assert expected in text and "MIT licence of houghchip does not cover" in text
        assert (tmp_path / "model.bin").read_bytes() == to_image(model.recogniser) + text.encode()
