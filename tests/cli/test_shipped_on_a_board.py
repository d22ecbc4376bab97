"""One virtual iCEBreaker takes each shipped recogniser in turn, and hears real recordings."""

import numpy as np
import pytest

import houghchip as hc
from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.sim.host import backend as driver
from houghchip.sim.host.virtual import Cable, VirtualBoard

RECORDINGS = {
    "words": "words/stop/*.opus",
    "sounds": "esc10/audio/dog/*.ogg",
    "instruments": "notes/iowa/trombone/*.flac",
    "pitch": "solos/trumpet-A4.flac",
}
RATE = 16000


class Plugged(VirtualBoard):
    """It outlives each command, and fails one that would wait for ever."""

    deadline = 0.0

    def read(self):
        assert self.now() < self.deadline, "the board is late, or reports too few spans"
        return super().read()

    def close(self):
        pass


@pytest.fixture(scope="module")
def board():
    circuit = Circuit(find_board("icebreaker"), hc.load_model("instruments").recogniser)
    return Plugged(circuit, Cable(delay=0.016), image=b"")


def short_recording(model, paths, save):
    """The first in whose loudest half second the model names something, and then silence."""
    for path in sorted(paths):
        sound = hc.load(path, RATE) // 4
        start = max(np.abs(sound).argmax() - RATE // 5, 0)
        sound = np.pad(sound[start:][: RATE // 2], (0, 2 * RATE))
        if spans := list(model.detect(save("whole.wav", sound, RATE))):
            ends = range(RATE // 2, len(sound), RATE // 10)
            end = next(
                n for n in ends if list(model.detect(save("cut.wav", sound[:n], RATE))) == spans
            )
            return save("heard.wav", sound[:end], RATE), sound[:end]
    raise AssertionError("the model names nothing in any recording")


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_loaded_model_is_exact_on_the_link_and_at_the_microphone(
    name, board, cli, data_dir, save, monkeypatch
):
    def on_board(*words, seconds):
        board.deadline = board.now() + seconds  # of simulated time
        result = cli(*words, "--port", "board", "--model", name)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    monkeypatch.setattr(driver, "SerialPort", lambda _: board)
    path, sound = short_recording(hc.load_model(name), data_dir.glob(RECORDINGS[name]), save)
    spans = cli("detect", path, "--model", name).stdout
    board.play([sound])

    assert "The icebreaker holds" in on_board("load", seconds=1.5)
    assert ": equal" in on_board("compare", path, "--raw", "--backend", "board", seconds=5)
    assert on_board("listen", "--count", spans.count("\n"), seconds=4) == spans != ""


def test_a_host_streams_faster_than_real_time_through_those_delays(board, note):
    recogniser, second = hc.load_model().recogniser, np.resize(note, RATE)
    host, board.deadline = driver.BoardBackend(board), board.now() + 3
    host.load(recogniser)
    start = board.now()
    assert (
        sum(len(each.scores) for each in host.recognise(recogniser, [second]))
        == RATE // recogniser.step
    )
    assert board.now() - start < 1
