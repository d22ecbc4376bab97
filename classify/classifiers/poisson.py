"""Röver's Poisson model of how many edges fall in each amplitude class."""

from dataclasses import dataclass

import numpy as np

from houghchip.classify.classifiers import Classifier, Labels, class_numbers
from houghchip.classify.classifiers.predictor import Finite, Predictor, most_by_class
from houghchip.classify.features import Settings
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError


@dataclass(frozen=True, eq=False)
class PoissonNotes(Predictor):
    """Each training note is a Poisson model of the counts; the likeliest near in pitch wins.

    A row is the counts, the pitch in octaves, and the duration.
    """

    rates: Floats
    octaves: Floats
    classes: Integers
    semitones: Finite

    def scores(self, rows: Floats) -> Floats:
        counts, octaves, durations = rows[:, :-2], rows[:, -2:-1], rows[:, -1:]
        likelihood = counts @ np.log(self.rates).T - durations * self.rates.sum(axis=1)
        apart = 12 * np.abs(octaves - self.octaves)
        # With no note within reach, the nearest in pitch stand in.
        reach = np.maximum(self.semitones, apart.min(axis=1, keepdims=True)) + 0.01
        beyond = np.ptp(likelihood, axis=1, keepdims=True) + 50
        return most_by_class(likelihood - np.where(apart > reach, beyond, 0), self.classes)


def _fit(rows: Floats, labels: Labels, settings: Settings, _seed: int) -> PoissonNotes:
    counts, durations = rows[:, :-2], rows[:, -1:]
    if ((np.hstack([counts, durations]) if counts.size else rows) < 0).any():
        raise InputError("Negative values in data: occupancy rows are counts, pitch and duration")
    # A note without edges, or without length, still needs a rate that has a logarithm.
    total, durations = (
        np.maximum(counts.sum(axis=1, keepdims=True), 0.5),
        np.maximum(durations, 1e-6),
    )
    rates = total / durations * ((counts + 0.5) / (total + counts.shape[1] / 2))
    return PoissonNotes(rates, rows[:, -2], class_numbers(labels), float(settings["m"]))


POISSON = Classifier(
    _fit,
    PoissonNotes,
    {"m": 2.0},
    {"m": (0, 1000)},
    grid=lambda _: {"m": [0, 1, 2, 3, 5, 8, 12]},
    raw_features="occupancy",
)
