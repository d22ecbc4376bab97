import librosa
import numpy as np
import pytest

from houghchip.sim.gates.quiet_room import quiet_room


def test_it_measures_as_the_microphone_and_the_room_together():
    samples = quiet_room(44100, 1 << 17)
    frequencies = np.fft.rfftfreq(len(samples), 1 / 44100)[1:]
    weighted = np.fft.rfft(samples)[1:] * 10 ** (librosa.A_weighting(frequencies) / 20)
    rms = np.sqrt(2 * np.sum(np.abs(weighted) ** 2)) / len(samples)
    # 60 dB SPL has an RMS of 23. 33 and 30 dBA make 34.8, and the rounding to 16 bits adds 0.1.
    assert 60 + 20 * np.log10(rms / 23.2) == pytest.approx(34.9, abs=0.15)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 96000])
def test_it_is_faint_but_never_silent_at_any_rate(rate):
    samples = quiet_room(rate, 8192)
    assert 0.9 < samples.std() < 1.7 and abs(samples.mean()) < 0.05
    assert np.array_equal(samples, quiet_room(rate, 8192))
