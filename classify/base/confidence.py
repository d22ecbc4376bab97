"""How sure a model may be, and when it should say that it is not."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # which loads `optimize` only when it is used

from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.classifiers.predictor import softmax
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.features.recipe import Recipe
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

#: Of a bank that names notes. Under it, most verdicts on held-out sources are wrong.
LEAST_CONFIDENCE = 0.3
HOLD_SECONDS = 1.5


def thresholds_for(recipe: Recipe, labels: Sequence[str]) -> Thresholds:
    least = LEAST_CONFIDENCE if recipe.reads("bank") and recipe.cut == "note" else 0.0
    # Classes train with equal priors, but `unsure` stands for a third of all sounds.
    return Thresholds(least, len(set(labels) - {UNSURE}) / 2, HOLD_SECONDS)


def fit_temperature(scores: Floats, classes: Integers) -> float:
    """The divisor of held-out `scores` that makes confidence match how often they are right.

    Targets are softened as by Platt, so that few clips give no certainty.
    """
    tested = ~np.isnan(scores[:, 0])
    if not tested.any():
        raise InputError("none is left to test on")
    scores, classes = scores[tested], classes[tested]
    weights = 1 / np.bincount(classes)[classes]
    doubt = 1 / (len(classes) + 2)
    right = np.where(scores.argmax(axis=1) == classes, 1 - doubt, doubt)

    def loss(log_temperature: float) -> float:
        best = softmax(scores / math.exp(log_temperature)).max(axis=1)
        return float(weights @ (best - right) ** 2)

    # The loss is flat at both ends, so a grid finds the valley first.
    start = min(np.arange(-4, 12, 0.5), key=loss)
    return math.exp(scipy.optimize.minimize_scalar(loss, bounds=(start - 0.5, start + 0.5)).x)
