"""Measures a pitch to a few cents from the time between edges, once its key is roughly known.

A band's edges follow its strongest overtone. The network says which overtone that is, and the
band's period then gives the fundamental.
"""

import numpy as np

from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import FRONT_END
from houghchip.model.recogniser.design import BAND_FEATURES, FINE
from houghchip.model.recogniser.golden import CLEAR, DEPTH, FAINT, LARGEST_TERM, MIDDLE

BAND_RATES = np.array([FRONT_END.sample_rate / 2**c.octave for c in FRONT_END.bank.channels])
#: In a band's samples. In shorter periods the array finds extra edges, and reads up to 1.6
#: semitones sharp.
SHORTEST_PERIOD = 10.8
HIGHEST_OVERTONE, MOST_SEMITONES = 8, 1.3
#: A band counts e times less for this much jitter, and for so many gain steps under the loudest.
JITTER_SCALE, LEVEL_SCALE = 12, 50
#: In semitones: the most by which a passage's tuning moves the boundaries between keys.
MOST_TUNING = 0.25


def deviations(features: Integers, keys: Integers) -> tuple[Floats, Floats]:
    """Each frame's weight, and that weight times the semitones by which it is above its key."""
    bands = features[:, : len(BAND_RATES) * len(BAND_FEATURES)].astype(np.float32)
    shape, _, period, jitter, _ = (bands[:, n :: len(BAND_FEATURES)] for n in range(5))
    # The chip rounds its means down.
    measured = np.maximum(np.array(FRONT_END.periods) + period - MIDDLE + 0.5, 1) / FINE
    fundamental = BAND_RATES / (440 * 2 ** ((keys[:, None] - 69) / 12))
    overtones = np.maximum(np.rint(fundamental / measured), 1)
    semitones = 12 * np.log2(fundamental / overtones / measured)
    is_true = (
        (shape >= FAINT + CLEAR)  # a fainter band's terms are scaled down
        & (np.abs(period - MIDDLE) < LARGEST_TERM)
        & (np.minimum(measured, fundamental / overtones) > SHORTEST_PERIOD)
        & (overtones <= HIGHEST_OVERTONE)
        & (np.abs(semitones) < MOST_SEMITONES)
    )
    weights = is_true * np.exp((shape - DEPTH) / LEVEL_SCALE - (jitter - MIDDLE) / JITTER_SCALE)
    return weights.sum(axis=1), (weights * semitones).sum(axis=1)


def nearest_keys(pitches: Floats) -> Integers:
    """Round a passage's pitches. If they agree that all are sharp or flat, that is allowed for."""
    # One more note, in tune, keeps a short passage from setting its own tuning.
    mean = np.exp(2j * np.pi * np.r_[pitches, 0]).mean()
    tuning = np.clip(np.angle(mean) / (2 * np.pi), -MOST_TUNING, MOST_TUNING) * abs(mean) ** 2
    return np.asarray(np.rint(pitches - tuning), np.int64)
