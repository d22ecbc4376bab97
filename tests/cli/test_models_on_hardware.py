"""What the hardware's commands do with a model of bank features, and with a retired one."""

import re
from pathlib import Path

import pytest

import houghchip as hc
from houghchip.designs import design_for
from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.flow import bitstream
from houghchip.hw.recogniser.vectors import bursts
from houghchip.model.recogniser import FRAME
from houghchip.sim.host import backend as driver
from houghchip.sim.host.virtual import VirtualBoard
from houghchip.sim.rtl.backend import RtlBackend

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def bank_model(tones, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "bank.hcm"
    hc.train(tones, features="bank", classifier="rda", copies=0, jobs=1).save(path)
    return path


def test_its_frames_are_compared_and_a_difference_is_named(cli, save, bank_model, monkeypatch):
    sound = save("a.wav", bursts(0, 3 * FRAME + 5), 16000)
    words = "compare", "--model", bank_model, "--jobs", 1, sound
    assert ": equal, 3 frames compared" in cli(*words).stdout

    honest = RtlBackend.records

    def faulty(*run):
        for batch in honest(*run):
            yield batch | {"value": batch["value"] ^ (batch["index"] == 4) << 16}

    monkeypatch.setattr(RtlBackend, "records", faulty)
    result = cli(*words)
    assert result.exit_code == 1
    assert "first in the measures of frame 0: the period of band 4 should be" in result.stdout


def test_it_gets_the_recognisers_bitstream_and_nothing_for_the_flash(bank_model):
    board = find_board("icebreaker")
    circuit = Circuit(board, design_for(hc.load_model(bank_model)))
    assert circuit.built_in == Circuit(board, hc.load_model("instruments").recogniser).built_in
    assert bitstream.flash_command(circuit, Path("bits")) == "iceprog bits/houghchip.bin"


def test_a_board_with_no_model_gives_the_hosts_verdict(cli, bank_model, tones, monkeypatch):
    circuit = Circuit(find_board("icebreaker"), design_for(hc.load_model(bank_model)))
    monkeypatch.setattr(driver, "SerialPort", lambda _: VirtualBoard(circuit))
    words = "classify", min(tones.glob("*/*.wav")), "--model", bank_model, "--json"
    on_board = cli(*words, "--backend", "board", "--port", "board")
    assert on_board.exit_code == 0 and on_board.stdout == cli(*words).stdout


def test_it_has_no_verilog_or_image_of_its_own(cli, bank_model):
    assert "port `measuring`" in cli("verilog", "--model", bank_model).stderr
    assert "--for-chip" in cli("load", "--port", "unused", "--model", bank_model).stderr


@pytest.mark.parametrize(
    "model", ["version-1/chip.hcm", "version-2/bank-2.hcm", "version-2/recogniser.hcm"]
)
@pytest.mark.parametrize(
    "command",
    [
        "build --board ulx3s",
        "virtual-board",
        "load --port unused",
        "compare a.wav",
        "classify a.wav --backend rtl",
        "verilog -o out",
    ],
)
def test_a_retired_model_must_be_trained_again(cli, save, note, monkeypatch, model, command):
    sound = save("a.wav", note)
    monkeypatch.chdir(sound.parent)
    result = cli(*command.split(), "--model", STORED / model)
    assert result.exit_code == 2
    assert re.search("train (it again|one) with `houghchip train", result.stderr)
    assert list(sound.parent.iterdir()) == [sound]
