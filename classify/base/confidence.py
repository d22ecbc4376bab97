"""Fits the temperature, which makes a model's confidence match how often it is right."""

import math

import numpy as np
import scipy  # which loads `optimize` only when it is used

from houghchip.classify.base.verdict import softmax
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

#: Between the logarithms of the temperatures that are tried first.
GRID_STEP = 0.5


def fit_temperature(scores: Floats, classes: Integers) -> float:
    """The divisor of held-out `scores` that makes confidence match how often they are right.

    Targets are softened as by Platt, so that few clips give no certainty. A row of NaN is of a
    clip that was not tested.
    """
    tested = ~np.isnan(scores[:, 0])
    if not tested.any():
        raise InputError("none is left to test on")
    scores, classes = scores[tested], classes[tested]
    weights = 1 / np.bincount(classes)[classes]  # every class counts the same
    softening = 1 / (len(classes) + 2)
    is_right = scores.argmax(axis=1) == classes
    targets = np.where(is_right, 1 - softening, softening)

    def loss(log_temperature: float) -> float:
        confidences = softmax(scores / math.exp(log_temperature)).max(axis=1)
        return float(weights @ (confidences - targets) ** 2)

    # The loss is flat at both ends, so a grid finds the valley first.
    start = min(np.arange(-4, 12, GRID_STEP), key=loss)
    best = scipy.optimize.minimize_scalar(loss, bounds=(start - GRID_STEP, start + GRID_STEP))
    return math.exp(best.x)
