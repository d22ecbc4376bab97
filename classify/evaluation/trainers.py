"""Chooses the trainer that suits a table of features."""

from collections.abc import Sequence

from houghchip.classify.base.model import Model
from houghchip.classify.base.trainer import train
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.trainer import FeatureTrainer, SoundTrainer
from houghchip.classify.data.splits import default_split
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.segment.trainer import SegmenterTrainer


def trainer_for(tables: Sequence[FeatureTable], method: Method) -> FeatureTrainer:
    if tables[0].recipe.cut == "frames":
        return SegmenterTrainer(tables, method)
    return SoundTrainer(tables, method)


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
    trainer = trainer_for([table.subset(trained) for table in tables], method or Method())
    split = split or default_split(trainer.corpus.clips)
    return train(trainer, split, len(tables[0].clips) - len(trained))
