"""Measures a pitch to a few cents from the time between edges, once its key is roughly known.

Edges are the rising slopes that the chip finds in a band's wave, and follow its strongest
harmonic. The network's key says which harmonic that is, and the band's period then gives the
fundamental.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from houghchip.classify.melody.keys import key_hz
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import FRONT_END
from houghchip.model.recogniser.front_end import FINE
from houghchip.model.recogniser.golden import CLEAR, DEPTH, FAINT, MIDDLE
from houghchip.model.recogniser.meter import LARGEST_TERM

#: The bands that have edges.
BANDS = [FRONT_END.bands[number] for number in FRONT_END.edge_bands]
#: The samples a second of each. Periods are counted in those samples.
BAND_RATES = np.array([FRONT_END.sample_rate / 2**band.octave for band in BANDS])
#: The period at the centre of each, in 1 / FINE of a sample.
CENTRE_PERIODS = np.array([band.period for band in BANDS])


@dataclass(frozen=True)
class TuningSettings:
    """Which bands are trusted to give a period, and how much."""

    #: Higher harmonics lie so close together that one is taken for the next.
    highest_harmonic: int = 8
    #: A band that is further than this from the key follows some other sound.
    most_semitones: float = 0.8
    #: In the units of the feature `shape`: a band counts e times less for each so much that it
    #: lies under the loudest.
    level_scale: int = 20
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

    # The feature is the distance from the period at the band's centre.
    fine_period = CENTRE_PERIODS + period_feature - MIDDLE
    measured_period = np.maximum(fine_period, 1) / FINE
    key_period = BAND_RATES / key_hz(keys)[:, None]
    harmonic = np.maximum(np.rint(key_period / measured_period), 1)
    expected_period = key_period / harmonic
    semitones = 12 * np.log2(expected_period / measured_period)

    is_trusted = (
        (level >= FAINT + CLEAR)  # the chip scales down the features of a fainter band
        & (np.abs(period_feature - MIDDLE) < LARGEST_TERM)  # and clips them there
        & (period_feature != MIDDLE)  # which is also what a frame without edges has
        & (harmonic <= SETTINGS.highest_harmonic)
        & (np.abs(semitones) < SETTINGS.most_semitones)
    )
    weights = np.exp((level - DEPTH) / SETTINGS.level_scale)
    weights = np.where(is_trusted, weights, 0)
    return weights.sum(axis=1), (weights * semitones).sum(axis=1)


def _band_feature(features: Integers, name: str) -> Floats:
    """Return [frame, band] of one kind of feature, for the bands that have edges."""
    return features[:, _columns_of(name)].astype(np.float32)


@cache
def _columns_of(name: str) -> list[int]:
    return [FRONT_END.feature_names.index(f"band{n}_{name}") for n in FRONT_END.edge_bands]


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
