"""The trainer of features: fits a classifier, then sets its confidence on held-out clips."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from houghchip.classify.base.confidence import fit_temperature, thresholds_for
from houghchip.classify.base.model import Model
from houghchip.classify.base.trainer import Setup, train
from houghchip.classify.classifiers.fitting import Fit, fit_method
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.model import FeatureModel
from houghchip.classify.data.splits import default_split
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.segment.fitting import fit_rule
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError
from houghchip.workers import Progress

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FeatureTrainer:
    #: Of the same clips, such as one for each centre frequency. Each fit chooses between them.
    tables: Sequence[FeatureTable]
    method: Method

    @property
    def corpus(self) -> FeatureTable:
        return self.tables[0]

    @property
    def setup(self) -> Setup:
        recipe, copies = self.corpus.recipe, max(clip.variant for clip in self.corpus.clips)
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

    def uncalibrated(self, fit: Fit, clips: Integers, groups: Integers) -> FeatureModel:
        """The model of a fit to `clips`. Its labels are final, but its confidence is not."""
        table = self.tables[fit.choice]
        return FeatureModel(
            labels=fit.pipeline.labels,
            temperature=1.0,
            thresholds=thresholds_for(table.recipe, fit.pipeline.labels),
            about={"skipped": len(table.skipped_files), "skipped_because": table.skip_summary()},
            families=table.families,
            recipe=table.recipe,
            pipeline=fit.pipeline,
            rule=fit_rule(table, fit, groups, self.method.seed, clips),
        )


def train_model(
    tables: FeatureTable | Sequence[FeatureTable],
    method: Method | None = None,
    split: str | None = None,
) -> Model:
    """Fit and calibrate a model on a table of features. `houghchip.train` starts from the audio.

    Parameters
    ----------
    tables : FeatureTable, or a sequence of them
        From `extract`. Of several tables of the same clips, cross-validation chooses one.
    method : Method, optional
        The classifier and how it is fitted.
    split : "folds", "source", "group" or "random", optional
        What tuning, selection and calibration hold out together. The default is the first of
        these that the clips allow.

    Returns
    -------
    Model
        Trained on every clip but those that the data set keeps for testing.

    Raises
    ------
    ValueError
        If the split cannot be made, or the classifier cannot be fitted.
    """
    tables = [tables] if isinstance(tables, FeatureTable) else tables
    trained = [index for index, clip in enumerate(tables[0].clips) if not clip.test_only]
    trainer = FeatureTrainer([table.subset(trained) for table in tables], method or Method())
    split = split or default_split(trainer.corpus.clips)
    return train(trainer, split, len(tables[0].clips) - len(trained))
