"""A recogniser on a virtual board. Times are simulated, so they repeat."""

from dataclasses import replace
from itertools import islice, takewhile

import numpy as np
import pytest

from houghchip import load_model
from houghchip.designs import design_for
from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.link import protocol
from houghchip.hw.link.protocol import Descriptor
from houghchip.hw.recogniser.vectors import (
    TINY_FRONT_END,
    bursts,
    scripted_recogniser,
    some_bands,
    tiny_recogniser,
)
from houghchip.model.config import ChipConfig
from houghchip.model.errors import InputError, ToolError
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import FRAME, FRONT_END, STEP, Level, Opening, Recognition, Rule
from houghchip.model.recogniser.image import to_image
from houghchip.sim.host import backend as driver
from houghchip.sim.host.backend import BoardBackend
from houghchip.sim.host.link import Session
from houghchip.sim.host.virtual import Cable, VirtualBoard

ICEBREAKER = find_board("icebreaker")
RECOGNISER, OTHER = tiny_recogniser(seed=55), tiny_recogniser(seed=6)
IMAGE = to_image(RECOGNISER)
TOO_LARGE = tiny_recogniser(shapes=[(256, 1, 1, False), (250, 1, 1, False), (4, 1, 1, False)])
CIRCUIT = Circuit(ICEBREAKER, RECOGNISER)
SOUND = bursts(0, 30000)[: 8 * STEP]
GOLDEN = GoldenBackend()
FAULT_LED = 1


def heard(backend, recogniser=RECOGNISER, sound=SOUND, trace=False):
    whole = Recognition.join(backend.recognise(recogniser, [sound], trace=trace))
    return whole.detections, whole.scores.tolist(), trace and whole.features.tolist()


*SPANS, _ = heard(GOLDEN)[0]  # the last is closed only by the end of the stream


def spans_of(events):
    spans = (event for event in islice(events, 9 + len(SPANS)) if not isinstance(event, Level))
    return list(islice(spans, 2 * len(SPANS)))


def outputs_for(port, seconds):
    """Each state of the strobe and the code, while no host does anything."""
    states, end = [port.outputs], port.now() + seconds
    while port.now() < end:
        port.step()
        states += [port.outputs] * (port.outputs != states[-1])
    return states


@pytest.fixture
def board():
    with BoardBackend(VirtualBoard(CIRCUIT)) as board:
        yield board


@pytest.mark.parametrize("trace", [False, True])
def test_the_model_in_the_flash_gives_the_golden_results_through_a_bad_cable(trace):
    with BoardBackend(VirtualBoard(CIRCUIT, Cable(damage=5e-4))) as board:
        assert heard(board, trace=trace) == heard(GOLDEN, trace=trace)
        assert len(SPANS) == 2 and board.line.retries


def test_a_notice_after_the_image_in_the_flash_is_ignored():
    with BoardBackend(VirtualBoard(CIRCUIT, image=IMAGE + b"Music by somebody")) as board:
        assert board.holds(RECOGNISER)


def test_a_load_replaces_the_model_through_a_bad_cable():
    with BoardBackend(VirtualBoard(CIRCUIT, Cable(damage=2e-3))) as board:
        assert board.load(OTHER) == "icebreaker" and board.line.retries
        board.line.port.cable = Cable()
        assert heard(board, OTHER) == heard(GOLDEN, OTHER) != heard(GOLDEN)
        assert not board.holds(RECOGNISER)


@pytest.mark.parametrize(
    "image",
    [b"", bytes(99), IMAGE[:-1], IMAGE[:50] + b"\1\2" + IMAGE[52:], to_image(TOO_LARGE)],
    ids=["erased", "zeros", "cut short", "damaged", "too large"],
)
def test_a_bad_flash_is_not_run_and_a_load_mends_it(image):
    with BoardBackend(VirtualBoard(CIRCUIT, image=image)) as board:
        board.model_name = "my model.hcm"
        advice = r"(?s)with no model.*houghchip load --port .* --model 'my model\.hcm'"
        with pytest.raises(ToolError, match=advice):
            board.prepare(RECOGNISER)
        assert board.line.port.leds == FAULT_LED
        board.load(RECOGNISER)
        assert board.line.port.leds == 0


def test_a_load_that_fails_its_checksum_is_an_error(board, monkeypatch):
    monkeypatch.setattr(driver, "to_image", lambda _: IMAGE[:50] + b"\1\2" + IMAGE[52:])
    with pytest.raises(ToolError, match="refused the model"):
        board.load(RECOGNISER)
    board.line.release()
    board.line.session = None
    assert board.holds(RECOGNISER)  # from the flash again


def test_a_model_that_cannot_run_there_is_refused_and_the_old_one_stays(board):
    with pytest.raises(InputError, match=r"does not fit the icebreaker.*room for 53,248"):
        board.load(TOO_LARGE)
    with pytest.raises(ToolError, match="houghchip build --board ulx3s"):
        board.prepare(TOO_LARGE)
    with pytest.raises(ToolError, match="houghchip build --board icebreaker --model MODEL"):
        board.load(tiny_recogniser(FRONT_END))
    with pytest.raises(ToolError, match=r"(?s)holds a recogniser .*--model MODEL -o"):
        board.prepare(FRONT_END)
    assert board.holds(RECOGNISER)


@pytest.mark.parametrize("kind", [2, 3], ids=["bank", "recogniser at 44.1 kHz"])
def test_a_bitstream_of_an_earlier_release_must_be_built_again(board, monkeypatch, kind):
    honest = Descriptor.from_bytes
    monkeypatch.setattr(Descriptor, "from_bytes", lambda sent: replace(honest(sent), kind=kind))
    uses = (
        lambda: board.load(RECOGNISER),
        lambda: board.listen(RECOGNISER),
        lambda: list(board.frames(TINY_FRONT_END, [SOUND])),
        board.record,
    )
    for use in uses:
        with pytest.raises(
            ToolError, match=r"(?s)earlier release.*flash.*build --board icebreaker"
        ):
            use()


def test_a_bitstream_of_another_protocol_must_be_built_again(board, monkeypatch):
    monkeypatch.setattr(protocol, "VERSION", protocol.VERSION + 1)
    for use in (lambda: board.load(OTHER), lambda: board.listen(RECOGNISER), board.record):
        with pytest.raises(ToolError, match=r"(?s)another version.*houghchip build --board icebr"):
            use()


@pytest.mark.parametrize("delay", [0, 0.06])
def test_each_listener_hears_the_microphone_afresh(delay):
    opened_and_closed = [each for span in SPANS for each in (Opening(span.first, span.label), span)]
    with BoardBackend(VirtualBoard(CIRCUIT, Cable(delay, damage=1e-3))) as board:
        board.line.port.play([SOUND])
        for _ in range(2):
            assert spans_of(board.listen(RECOGNISER)) == opened_and_closed


def test_the_level_is_the_peak_since_the_last_report(board):
    sound = np.zeros(9000, np.int16)
    sound[[10, 20, 3300, 3301, 6200]] = 500, -32768, -70, 69, 32767
    board.line.port.play([sound])
    levels = (event for event in board.listen(RECOGNISER) if isinstance(event, Level))
    assert list(islice(levels, 4)) == [(32768, False), (70, False), (32767, False), (0, False)]
    assert not board.line.port.leds & FAULT_LED


def test_a_stuck_data_line_is_reported(board):
    assert Level(0, True) in islice(board.listen(RECOGNISER), 3)
    assert board.line.port.leds & FAULT_LED


def test_a_recording_has_every_sample_however_long_the_cable():
    with BoardBackend(VirtualBoard(CIRCUIT, Cable(0.016), image=b"")) as board:
        port, noise = board.line.port, np.random.default_rng(0).integers(-32768, 32768, 2000)
        port.play([noise])
        samples = np.concatenate(list(takewhile(lambda _: port.now() < 0.25, board.record())))
        assert np.array_equal(samples[: len(noise)], noise)


def test_a_recording_that_loses_samples_ends_in_an_error(board):
    chunks = board.record()
    board.line.port.cable = Cable(loss=1e-2)
    with pytest.raises(ToolError, match="were lost on the way"):
        list(islice(chunks, 100))


def test_samples_dropped_while_the_host_sleeps_are_an_error(board):
    session = Session(board.line, protocol.Detail.TRACE, microphone=True)
    outputs_for(board.line.port, 0.7)
    with pytest.raises(ToolError, match="dropped samples"):
        list(islice(session.read_microphone(1), 1000))


def pulses(states):
    return [code for high, code in states if high]


def test_a_board_with_no_host_drives_its_pins_and_leds():
    port = VirtualBoard(CIRCUIT)
    port.play([SOUND], alone=True)
    states = outputs_for(port, 0.34)
    assert pulses(states) == [span.label + 1 for span in SPANS]
    assert states[-1] == (False, SPANS[-1].label + 1) and port.leds == states[-1][1] << 2


def test_a_file_from_a_host_switches_nothing(board):
    port, states = board.line.port, []
    step, port.step = port.step, lambda: states.append(port.outputs) or step()
    assert heard(board)[0] and not pulses(states)


def test_a_board_whose_host_dies_in_a_load_goes_back_to_its_flash_and_microphone(board):
    port = board.line.port
    port.play([SOUND], alone=True)
    Session(board.line, model=True).deliver(to_image(OTHER)[:300])
    assert outputs_for(port, 1.3) == [(False, 0)] and port.leds & FAULT_LED
    assert pulses(outputs_for(port, 0.44)) == [span.label + 1 for span in SPANS]


def test_a_board_that_has_fallen_asleep_shows_no_fault_and_wakes_for_a_sound():
    front_end = some_bands(7, 10, 19, frames_to_sleep=2)
    model = scripted_recogniser(front_end, [[50, 0]], Rule(1, 10, 1, 0, 1), step_frames=1)
    port = VirtualBoard(Circuit(ICEBREAKER, model))
    port.play([np.pad(SOUND[:STEP] | 1, (7 * FRAME, 0))], alone=True)
    # It starts awake, and so with a span, which sleep closes.
    assert pulses(outputs_for(port, 0.15)) == [1] and port.outputs == (False, 1)
    assert port.leds == 1 << 2
    assert pulses(outputs_for(port, 0.06)) == [1]


def measured(backend):
    return np.concatenate(list(backend.frames(TINY_FRONT_END, [SOUND[: 3 * FRAME + 9]]))).tolist()


@pytest.mark.parametrize("design", [TINY_FRONT_END, RECOGNISER], ids=["no model", "a model"])
def test_a_board_gives_the_golden_frames_through_a_bad_cable(design):
    with BoardBackend(VirtualBoard(Circuit(ICEBREAKER, design), Cable(damage=2e-3))) as board:
        assert measured(board) == measured(GOLDEN) and board.line.retries
        assert board.holds(design) and board.holds(TINY_FRONT_END) and not board.holds(FRONT_END)


def test_a_board_gets_the_part_of_a_model_that_it_can_run():
    assert design_for(load_model("hough11")) == ChipConfig()
    assert design_for(load_model("pitch")) == load_model("pitch").recogniser


def test_a_refusal_names_a_board_that_has_room():
    with BoardBackend(VirtualBoard(Circuit(find_board("icestick"), ChipConfig()))) as board:
        for design in FRONT_END, RECOGNISER:
            with pytest.raises(ToolError, match="build --board ulx3s --model MODEL"):
                board.prepare(design)
        with pytest.raises(ToolError, match="recogniser records"):
            board.record()
