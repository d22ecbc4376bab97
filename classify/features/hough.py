"""Röver's features, from the edges of one array.

Rates, frequencies and ratios are skewed, so they are taken in log2.
"""

import math
from typing import Final

import numpy as np

from houghchip.audio import NothingToHear
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.features import FeatureSet
from houghchip.classify.features.statistics import concentration, describe, kendall_tau_a, shifts
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges, Floats

FEWEST_EDGES = 6
PITCH = "log_pitch"
READS: Final = "signal", "edges", "pitch"


def _of(quantity: str, statistics: str) -> list[str]:
    return [f"{quantity}_{statistic}" for statistic in statistics.split()]


_RATIO_STATISTICS = "mean median p25 p75 p5 p95 sd iqr range90 yule_skew kurtosis"
#: In the order of his table A.3: feature n is NAMES[n - 1].
NAMES = (
    *["pitch_hz", PITCH, "log_edges_a_period", "log_edges_a_second"],
    *_of("amplitude", "mean median mode p5 p25 p75 sd deviation iqr pearson_skew yule_skew"),
    *_of("amplitude", "kurtosis log_kurtosis herfindahl log_herfindahl mode_share log_mode_share"),
    *_of("amplitude", "lag_tau mean_shift spread_shift"),
    *_of("frequency", "mean median p5 p95 p25 p75 sd iqr yule_skew kurtosis"),
    *_of("frequency", "mean_shift spread_shift"),
    "amplitude_frequency_tau",
    *_of("amplitude_ratio", _RATIO_STATISTICS),
    *_of("gap_ratio", _RATIO_STATISTICS),
    *["ratio_tau", "log_first_edge", "last_edge"],
)
FINAL_MODEL = (2, 4, 5, 11, 17, 23, 25, 31, 37, 61, 62)


def require_edges(edges: Edges, fewest: int) -> None:
    if len(edges) < fewest:
        raise NothingToHear(f"too few edges ({len(edges)}; the features need {fewest})")


def characteristics(edges: Edges, config: ChipConfig, pitch_hz: float) -> Floats:
    """All 62 features."""
    require_edges(edges, FEWEST_EDGES)
    times, amplitude = edges.seconds(config), edges.amplitude_class.astype(np.float64)
    gaps = np.diff(edges.phase)  # whole samples, so that equal gaps tie exactly
    frequency = np.log2(config.sample_rate / gaps)
    amplitude_ratio = np.log2(amplitude[1:] / amplitude[:-1])
    gap_ratio = np.log2(gaps[1:] / gaps[:-1])
    rate = len(gaps) / (times[-1] - times[0])
    phase, middle = edges.phase.astype(np.float64), (edges.phase[0] + edges.phase[-1]) / 2
    values = {
        "pitch_hz": pitch_hz,
        PITCH: math.log2(pitch_hz / 440),
        "log_edges_a_period": math.log2(rate / pitch_hz),
        "log_edges_a_second": math.log2(rate),
        "amplitude_lag_tau": kendall_tau_a(amplitude[1:], amplitude[:-1]),
        "amplitude_frequency_tau": kendall_tau_a(amplitude[1:], frequency),
        "ratio_tau": kendall_tau_a(amplitude_ratio[1:], gap_ratio),
        "log_first_edge": math.log(times[0] + 1 / config.sample_rate),  # it can be at time 0
        "last_edge": times[-1],
    }
    summaries = {
        "amplitude": describe(amplitude)
        | concentration(amplitude)
        | shifts(amplitude, phase, middle),
        "frequency": describe(frequency) | shifts(frequency, phase[1:], middle),
        "amplitude_ratio": describe(amplitude_ratio),
        "gap_ratio": describe(gap_ratio),
    }
    for quantity, summary in summaries.items():
        values |= {f"{quantity}_{statistic}": value for statistic, value in summary.items()}
    return np.array([values[name] for name in NAMES])


def occupancy(edges: Edges, config: ChipConfig, pitch_hz: float) -> Floats:
    """The count of each amplitude class, the pitch and the duration."""
    require_edges(edges, 2)
    counts = np.bincount(edges.amplitude_class - 1, minlength=config.classes)
    duration = (edges.phase[-1] - edges.phase[0]) / config.sample_rate
    return np.array([*counts, math.log2(pitch_hz / 440), duration])


def _occupancy_names(recipe: SoundRecipe) -> list[str]:
    return [*(f"class_{c + 1}" for c in range(recipe.config.classes)), PITCH, "duration"]


def _all(sound: Sound) -> Floats:
    return characteristics(sound.edges, sound.recipe.config, sound.pitch_hz)


_CHOSEN = np.array(FINAL_MODEL) - 1

OCCUPANCY = FeatureSet(
    _occupancy_names,
    lambda sound: occupancy(sound.edges, sound.recipe.config, sound.pitch_hz),
    classifier="forest",
    reads=READS,
)
HOUGH11 = FeatureSet(
    lambda _: [NAMES[index] for index in _CHOSEN],
    lambda sound: _all(sound)[_CHOSEN],
    classifier="rda",
    reads=READS,
)
HOUGH62 = FeatureSet(lambda _: NAMES, _all, classifier="svm", reads=READS)
