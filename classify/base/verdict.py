"""From a model's scores to its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated

import numpy as np
from msgspec import Meta

from houghchip.classify.data.clips import UNSURE
from houghchip.classify.modelfile.format2 import Probability, Weight
from houghchip.model.edges import Floats

CANDIDATES = 3
UNLIKE = "it is unlike the sounds that the model knows"


def softmax(scores: Floats) -> Floats:
    """Turn each row of log probabilities, known up to a constant, into probabilities."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Verdict:
    """What a model makes of one sound.

    Attributes
    ----------
    label : str or None
        The name of the sound. It is None if there is nothing to hear, or the model is unsure.
    candidates : dict
        The best three labels, best first, with their probabilities.
    reason : str or None
        Why there is no label.
    family : (str, float) or None
        The likeliest family and its probability, if the model has families.
    judged : (float, float) or None
        The start and end in seconds of the part that was judged, if the model takes only the first
        note of a recording. None means all of it.
    probabilities : dict
        The probability of every label, `unsure` included. It is empty if there was nothing to hear.
    """

    label: str | None
    candidates: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    family: tuple[str, float] | None = None
    judged: tuple[float, float] | None = None
    probabilities: Mapping[str, float] = field(default_factory=dict, repr=False)

    @property
    def confidence(self) -> float | None:
        """The probability of the best candidate, or None if there was nothing to hear."""
        return next(iter(self.candidates.values()), None)


@dataclass(frozen=True)
class Thresholds:
    """Every limit between a model's probabilities and its answers. A model file stores them.

    Attributes
    ----------
    least_confidence : float
        With less confidence than this, the model is unsure.
    unsure_weight : float
        It is also unsure if the `unsure` class, times this, is likelier than the best label.
    hold_seconds : float
        In `segment`, a class takes over once it has led for this long.
    """

    least_confidence: Probability
    unsure_weight: Weight
    hold_seconds: Annotated[float, Meta(ge=0, le=3600)]

    def judge(self, chances: Mapping[str, float], families: Mapping[str, str]) -> Verdict:
        """The verdict on a probability for each label."""
        ranked = dict(sorted(chances.items(), key=lambda item: -item[1]))
        chance_of_unsure = ranked.pop(UNSURE, 0.0)
        candidates = dict(islice(ranked.items(), CANDIDATES))
        label, confidence = next(iter(candidates.items()))
        if chance_of_unsure * self.unsure_weight > confidence:
            return Verdict(None, candidates, UNLIKE, probabilities=chances)
        family = _likeliest_family(ranked, families)
        if confidence < self.least_confidence:
            return Verdict(None, candidates, "no label stands out", family, probabilities=chances)
        return Verdict(label, candidates, None, family, probabilities=chances)


def _likeliest_family(
    chances: Mapping[str, float], families: Mapping[str, str]
) -> tuple[str, float] | None:
    by_family: dict[str, float] = {}
    for label, family in families.items():
        by_family[family] = by_family.get(family, 0) + chances.get(label, 0)
    return max(by_family.items(), key=lambda item: item[1], default=None)
