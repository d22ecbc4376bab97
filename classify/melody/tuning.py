"""Measures a pitch to a few cents from the time between edges, once its key is roughly known.

Edges are the rising slopes that the chip finds in a band's wave, and follow its strongest
harmonic. The network's key says which harmonic that is, and the band's period then gives the
fundamental.
"""

from dataclasses import dataclass

import numpy as np

from houghchip.classify.melody.keys import key_hz
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import FRONT_END
from houghchip.model.recogniser.design import BAND_FEATURES, FINE
from houghchip.model.recogniser.golden import CLEAR, DEPTH, FAINT, LARGEST_TERM, MIDDLE

#: The samples a second of each band. Periods are counted in those samples.
BAND_RATES = np.array([FRONT_END.sample_rate / 2**band.octave for band in FRONT_END.bank.channels])


@dataclass(frozen=True)
class TuningSettings:
    """Which bands are trusted to give a period, and how much."""

    #: In a band's samples. In shorter periods the array finds extra edges, and reads up to 1.6
    #: semitones sharp.
    shortest_period: float = 10.8
    #: Higher harmonics lie so close together that one is taken for the next.
    highest_harmonic: int = 8
    #: A band that is further than this from the key follows some other sound.
    most_semitones: float = 1.3
    #: In the units of the feature `jitter`: a band counts e times less for each so much, since
    #: uneven periods come from noise or from two harmonics.
    jitter_scale: int = 12
    #: In the units of the feature `shape`: a band counts e times less for each so much that it
    #: lies under the loudest.
    level_scale: int = 50
    #: In semitones: the most by which a passage's own tuning moves the boundaries between keys.
    most_passage_detuning: float = 0.25


SETTINGS = TuningSettings()


def deviations(features: Integers, keys: Integers) -> tuple[Floats, Floats]:
    """Measure by how many semitones each frame lies above its key.

    Returns each frame's weight, and that weight times the semitones, so that both can be summed
    over a note. The arrays within are [frame, band].
    """
    level = _band_feature(features, "shape")
    period_feature = _band_feature(features, "period")
    jitter = _band_feature(features, "jitter") - MIDDLE

    # The feature is the distance from the band's usual period. The chip rounds it down, which
    # takes half a unit off on average.
    fine_period = np.array(FRONT_END.periods) + period_feature - MIDDLE + 0.5
    measured_period = np.maximum(fine_period, 1) / FINE
    key_period = BAND_RATES / key_hz(keys)[:, None]
    harmonic = np.maximum(np.rint(key_period / measured_period), 1)
    expected_period = key_period / harmonic
    semitones = 12 * np.log2(expected_period / measured_period)

    is_trusted = (
        (level >= FAINT + CLEAR)  # the chip scales down the features of a fainter band
        & (np.abs(period_feature - MIDDLE) < LARGEST_TERM)  # and clips them there
        & (np.minimum(measured_period, expected_period) > SETTINGS.shortest_period)
        & (harmonic <= SETTINGS.highest_harmonic)
        & (np.abs(semitones) < SETTINGS.most_semitones)
    )
    weights = np.exp((level - DEPTH) / SETTINGS.level_scale - jitter / SETTINGS.jitter_scale)
    weights = np.where(is_trusted, weights, 0)
    return weights.sum(axis=1), (weights * semitones).sum(axis=1)


def _band_feature(features: Integers, name: str) -> Floats:
    """Return [frame, band] for one of BAND_FEATURES, which a frame has for each band in turn."""
    stride = len(BAND_FEATURES)
    columns = slice(BAND_FEATURES.index(name), len(BAND_RATES) * stride, stride)
    return features[:, columns].astype(np.float32)


def nearest_keys(pitches: Floats) -> Integers:
    """Round a passage's pitches to keys, allowing for it if all of them are sharp or flat."""
    # One more note, which is in tune, keeps a short passage from setting its own tuning.
    with_one_in_tune = np.append(pitches, 0)
    # A semitone is one turn of a circle. The angle of the mean is then the notes' common distance
    # from their keys, and its length, from 0 to 1, is how well they agree on that.
    mean = np.exp(2j * np.pi * with_one_in_tune).mean()
    most = SETTINGS.most_passage_detuning
    detuning = np.clip(np.angle(mean) / (2 * np.pi), -most, most)
    agreement = abs(mean) ** 2
    return np.asarray(np.rint(pitches - detuning * agreement), np.int64)
