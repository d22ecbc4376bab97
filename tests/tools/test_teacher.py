"""The teacher's packing of signals into windows, with a stand-in for Whisper's encoder."""

from pathlib import Path

import numpy as np
import pytest

from tools.sources import teacher
from tools.sources.teacher import TEACHER_RATE, Teacher

RATE = 8000
LOUDNESS, POSITION = 0, 1  # the dimensions of the stand-in's vectors


class Encoder:
    """Gives, 50 times a second, the loudest band of its input and the position in the window."""

    def __init__(self):
        self.windows = 0

    def run(self, _, inputs):
        self.windows += 1
        (mel,) = inputs["input_features"]
        assert mel.shape == (80, 3000)
        states = np.zeros((1, 1500, 384), np.float32)
        states[0, :, LOUDNESS] = mel.max(axis=0)[::2]
        states[0, :, POSITION] = np.linspace(-1, 1, 1500)
        return [states]


@pytest.fixture
def encoder(monkeypatch):
    encoder = Encoder()
    monkeypatch.setattr(teacher.onnxruntime, "InferenceSession", lambda *_: encoder)
    return encoder


def with_a_click(seconds, at):
    signal = np.zeros(int(seconds * RATE), np.float32)
    signal[int(at * RATE)] = 1
    return signal


def test_signals_share_windows_and_each_gets_its_own_vectors(encoder):
    seconds = [10, 7.31, 12, 45, 10, 10, 10]
    clicks = [2, 7, 1, 29, 3, 4, 5]
    heard = Teacher(Path()).hear(list(map(with_a_click, seconds, clicks)), RATE)
    assert encoder.windows == 3
    assert [len(vectors) for vectors in heard] == [250, 182, 300, 750, 250, 250, 250]
    assert [vectors[:, LOUDNESS].argmax() / TEACHER_RATE for vectors in heard] == clicks


def test_the_effect_of_position_is_taken_off(encoder):
    windows = 30
    heard = Teacher(Path()).hear([with_a_click(10, 5)] * 3 * windows, RATE)
    left = teacher.PRIOR_WINDOWS / (teacher.PRIOR_WINDOWS + windows)
    positions = np.concatenate(heard[:3])[:, POSITION]
    assert positions == pytest.approx(left * np.linspace(-1, 1, 750), abs=0.01)
