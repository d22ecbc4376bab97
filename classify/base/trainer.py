"""What the trainer of features and the trainer of the recogniser have in common."""

from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import gammaincinv

from houghchip.classify.base.model import Model
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.data.corpus import Corpus
from houghchip.classify.data.splits import units_of
from houghchip.model.edges import Integers
from houghchip.workers import Progress


class Setup(NamedTuple):
    """What a trainer makes, as scores and model files record it."""

    features: str
    classifier: str
    unit: str
    #: The augmented copies of each clip.
    copies: int
    seed: int


class AlarmRate(NamedTuple):
    """A count of false alarms, with the hours of sound in which they were counted."""

    alarms: int
    hours: float
    #: How often the same sound was played to fill those hours. Playing it again proves no more.
    repeats: float = 1

    @property
    def per_hour(self) -> float:
        return self.alarms / self.hours

    @property
    def upper_bound(self) -> float:
        """The rate an hour that a Poisson process with this count stays under, 95 times in 100."""
        alarms, hours = self.alarms / self.repeats, self.hours / self.repeats
        return float(gammaincinv(alarms + 1, 0.95) / hours)

    def summary(self) -> dict[str, float]:
        return {
            "false_alarms_per_hour": self.per_hour,
            "upper_bound": self.upper_bound,
            "false_alarms": self.alarms,
            "hours": self.hours,
        }

    def __str__(self) -> str:
        heard = f"{self.alarms:,} in {duration(self.hours)}"
        if self.repeats > 1.05:
            heard += f", made of {duration(self.hours / self.repeats)} of sound"
        return f"{self.per_hour:,.1f} an hour ({heard}; 95 % upper bound {self.upper_bound:,.1f})"


def duration(hours: float) -> str:
    return f"{hours:.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"


class Trainer(Protocol):
    """Has listened to a corpus, and fits a model to any part of it. It is sent to workers."""

    @property
    def corpus(self) -> Corpus: ...

    @property
    def setup(self) -> Setup: ...

    @property
    def enough_clips(self) -> int:
        """A class with fewer different clips is reported as having too few."""

    def fit(self, clips: Integers, groups: Integers, progress: Progress | None = None) -> Model:
        """Fit a model to `clips`, which are indices into the corpus. No other clip has a say.

        `groups` has a number for every clip of the corpus. Wherever training holds clips out, those
        with one number stay together.
        """


def train(
    trainer: Trainer, split: str, kept_for_testing: int, progress: Progress | None = None
) -> Model:
    """Fit a model to the whole corpus, and record in its `about` what it was trained on."""
    corpus = trainer.corpus
    different = corpus.different_clips()
    too_few = {
        label: count
        for label, count in different.items()
        if count < trainer.enough_clips and label != UNSURE
    }
    model = trainer.fit(np.arange(len(corpus.clips)), units_of(corpus, split), progress)
    about = {
        "clips": corpus.files,
        "different_clips": sum(different.values()),
        "too_few_clips": too_few,
        "enough_clips": trainer.enough_clips,
        "copies": trainer.setup.copies,
        "skipped": len(corpus.skipped_files),
        "skipped_because": corpus.skip_summary(),
        "kept_for_testing": kept_for_testing,
        "seed": trainer.setup.seed,
        "calibrated_on": split,
        "houghchip": version("houghchip"),
    }
    return replace(model, about=about | model.about)
