"""What a microphone gives in a quiet room: its own noise, and the room's."""

import librosa
import numpy as np

from houghchip.model.edges import Floats, Samples

#: The microphone is an INMP441, of which the chip takes the top 16 bits. A sound of 94 dB SPL
#: gives it 26 dB less than a full-scale sine.
RMS_AT_94_DB = 32768 / np.sqrt(2) * 10 ** (-26 / 20)
#: Its own noise, taken to be white, in dBA.
MICROPHONE_DBA = 33
#: The noise of a quiet bedroom, taken to be pink, in dBA.
ROOM_DBA = 30
#: The microphone's band, outside which there is taken to be no noise.
LOWEST_HZ, HIGHEST_HZ = 60, 15_000


def quiet_room(sample_rate: int, length: int) -> Samples:
    """Return `length` samples of the noise, which are the same at every call."""
    band = np.arange(LOWEST_HZ, HIGHEST_HZ + 1, dtype=float)  # a value for each hertz
    white, pink = np.ones_like(band), 1 / band
    density = _at_level(white, band, MICROPHONE_DBA) + _at_level(pink, band, ROOM_DBA)

    frequencies = np.fft.rfftfreq(length, 1 / sample_rate)
    wanted = np.interp(frequencies, band, density, left=0, right=0)
    # Noise of unit variance has its power spread evenly up to half the rate.
    gains = np.sqrt(wanted * sample_rate / 2)
    noise = np.random.default_rng(0).standard_normal(length)
    return np.round(np.fft.irfft(np.fft.rfft(noise) * gains, length)).astype(np.int16)


def _at_level(density: Floats, band: Floats, dba: float) -> Floats:
    """Scale a spectrum's power in each hertz so that it measures `dba`."""
    weighted_power = np.sum(density * 10 ** (librosa.A_weighting(band) / 10))
    wanted_power = RMS_AT_94_DB**2 * 10 ** ((dba - 94) / 10)
    return np.asarray(density * wanted_power / weighted_power)
