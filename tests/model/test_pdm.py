import numpy as np
import pytest
from scipy import signal

from houghchip.model.errors import InputError
from houghchip.model.pdm import RATIO, TAPS, decimate

RATE, SETTLED = 16000, 2400


def modulate(wave):
    """A sigma-delta modulator of the fourth order, as a microphone has."""
    zeros, poles = signal.butter(4, 0.1, "highpass")
    gains, feedback = (zeros / zeros[0] - poles)[1:].tolist(), poles[1:].tolist()
    (g1, g2, g3, g4), (p1, p2, p3, p4) = gains, feedback
    s1 = s2 = s3 = s4 = 0.0
    bits = []
    for value in wave.tolist():
        bits.append(value + s1 >= 0)
        e, s = 2 * bits[-1] - 1 - (value + s1), s1
        s1, s2, s3 = s2 + g1 * e - p1 * s, s3 + g2 * e - p2 * s, s4 + g3 * e - p3 * s
        s4 = g4 * e - p4 * s
    return np.array(bits)


def heard(hz, alias_hz):
    """The gain in dB from a tone with an offset to the samples at `alias_hz`, and their noise."""
    time = np.arange((SETTLED + 800) * RATIO) / (RATE * RATIO)
    samples = decimate(modulate(0.05 * np.sin(2 * np.pi * hz * time) + 0.03))[SETTLED:] / 32768
    phase = 2 * np.pi * alias_hz * np.arange(len(samples)) / RATE
    weights, (residue,), *_ = np.linalg.lstsq(np.c_[np.sin(phase), np.cos(phase)], samples)
    return 20 * np.log10(np.hypot(*weights) / 0.05), 10 * np.log10(residue / len(samples) / 0.5)


@pytest.mark.parametrize("hz", [100, 1000, 6700])
def test_a_tone_comes_out_clean_and_without_its_offset(hz):
    gain_db, noise_db = heard(hz, hz)
    assert abs(gain_db) < 0.5 and noise_db < -88


@pytest.mark.parametrize("hz", [9300, 12000])
def test_treble_beyond_the_rate_hardly_folds_back(hz):
    assert heard(hz, RATE - hz)[0] < -38


def test_it_is_a_filter_of_253_taps_and_then_one_of_19():
    bits = np.random.default_rng(0).integers(0, 2, RATIO + 5)
    cic = np.convolve(*[np.convolve(np.ones(64, int), np.ones(64, int))] * 2)
    first, second = np.convolve(bits, cic)[[63, 127]] // 256 - 32768
    second -= first // 512  # the offset has begun to follow
    assert decimate(bits).tolist() == [(TAPS[0] * second + TAPS[1] * first + 128) // 256]
    assert len(decimate(bits[: RATIO - 1])) == 0


def test_an_overload_is_clipped_and_never_wraps():
    samples = decimate(np.repeat([0, 1], [100 * RATIO, 20 * RATIO]))
    assert samples.min() == -32768 and (samples[6:100] < -20000).all()
    assert (samples[106:] > 30000).all() and (samples[-6:] == 32767).all()


@pytest.mark.parametrize("bits", [[0, 2], [-1, 1], [[0, 1]], [0.5]])
def test_anything_but_bits_is_refused(bits):
    with pytest.raises(InputError, match="each 0 or 1"):
        decimate(bits)
