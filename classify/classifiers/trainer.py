"""The trainer of features: fits a classifier, then sets its confidence on held-out clips."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from houghchip.classify.base.confidence import fit_temperature
from houghchip.classify.base.model import Model
from houghchip.classify.base.trainer import Setup
from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.classifiers.fitting import Fit, fit_method
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.model import FeatureModel
from houghchip.classify.classifiers.sound_model import SoundModel
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.table import FeatureTable
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError
from houghchip.workers import Progress

log = logging.getLogger(__name__)

#: Of a bank that names notes. Under it, most verdicts on held-out sources are wrong.
LEAST_CONFIDENCE = 0.3
HOLD_SECONDS = 1.5


def thresholds_for(recipe: Recipe, labels: Sequence[str]) -> Thresholds:
    is_bank_of_notes = recipe.reads("bank") and recipe.cut == "note"
    return Thresholds(
        least_confidence=LEAST_CONFIDENCE if is_bank_of_notes else 0.0,
        # Classes train with equal priors, but `unsure` stands for a third of all sounds.
        unsure_weight=len(set(labels) - {UNSURE}) / 2,
        hold_seconds=HOLD_SECONDS,
    )


@dataclass(frozen=True, eq=False)
class FeatureTrainer(ABC):
    #: Of the same clips, such as one for each centre frequency. Each fit chooses between them.
    tables: Sequence[FeatureTable]
    method: Method

    #: Confidence is calibrated on held-out clips, so a class needs some to spare.
    enough_clips: ClassVar[int] = 3

    @property
    def corpus(self) -> FeatureTable:
        return self.tables[0]

    @property
    def setup(self) -> Setup:
        recipe = self.corpus.recipe
        copies = max(clip.variant for clip in self.corpus.clips)
        return Setup(recipe.name, self.method.name(recipe), recipe.unit, copies, self.method.seed)

    def fit(self, clips: Integers, groups: Integers, progress: Progress | None = None) -> Model:
        fit = fit_method(self.tables, clips, groups, self.method)
        model = self.uncalibrated(fit, clips, groups)
        for label in sorted(set(self.corpus.labels) - set(model.labels)):
            log.warning("Every clip of %s was skipped, so the model cannot name it", label)
        try:
            scores = fit.out_of_fold(self.method.seed)
            return replace(model, temperature=fit_temperature(scores, fit.training_set.classes))
        except InputError as error:
            log.warning("Confidence is not calibrated. When clips are held out, %s", error)
            return replace(model, about=model.about | {"calibrated_on": None})

    @abstractmethod
    def uncalibrated(self, fit: Fit, clips: Integers, groups: Integers) -> FeatureModel:
        """The model of a fit to `clips`. Its labels are final, but its confidence is not."""

    def _model_fields(self, fit: Fit) -> dict[str, Any]:
        """The arguments that every model of features takes."""
        table = self.tables[fit.choice]
        return {
            "labels": fit.pipeline.labels,
            "temperature": 1.0,
            "thresholds": thresholds_for(table.recipe, fit.pipeline.labels),
            "about": {"skipped": len(table.skipped_files), "skipped_because": table.skip_summary()},
            "families": table.families,
            "recipe": table.recipe,
            "pipeline": fit.pipeline,
        }


class SoundTrainer(FeatureTrainer):
    """Trains a model of notes or of clips."""

    def uncalibrated(self, fit: Fit, clips: Integers, groups: Integers) -> SoundModel:
        return SoundModel(**self._model_fields(fit))
