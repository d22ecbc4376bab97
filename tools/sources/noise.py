"""Noise for tests and benchmarks, which owes nothing to the noise that training hears."""

import numpy as np

from houghchip.audio import Signal

RATE = 44_100


def noise(seed: int) -> Signal:
    """Return a second of any colour from blue to brown, steady or dying away."""
    random = np.random.default_rng(seed)
    spectrum = np.fft.rfft(random.normal(size=RATE))
    spectrum /= np.maximum(np.arange(len(spectrum)), 20) ** random.uniform(-0.3, 1.3)
    decay = np.exp(-np.arange(RATE) / RATE * random.choice([0, 0, 3, 20]))
    return np.asarray(np.fft.irfft(spectrum) * decay)
