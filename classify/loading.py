"""Opens a model file as the kind of model that it holds."""

import os

from houghchip.classify.base.model import Model
from houghchip.classify.modelfile.archive import Reader
from houghchip.classify.modelfile.files import read_model
from houghchip.classify.modelfile.format2 import Stored, holds_recogniser
from houghchip.classify.modelfile.format3 import holds_fir_filters
from houghchip.classify.recogniser.model import ChipModel


def load_model(name: str | os.PathLike[str] = "instruments") -> Model:
    """Read a model file of any released format.

    Parameters
    ----------
    name : path or str
        A model file, or a shipped model: "instruments", "pitch", "words", "sounds", "hough11" or
        "speech_music".

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is missing, damaged, of a later format, or unpacks to more than 2 GiB.
    """
    return read_model(name, _build)


def _build(stored: Stored, reader: Reader) -> Model:
    if holds_fir_filters(stored):
        return _build_retired_model(stored, reader)
    if holds_recogniser(stored):
        return ChipModel.from_stored(stored, reader)
    return _build_feature_model(stored, reader)


def _build_feature_model(stored: Stored, reader: Reader) -> Model:
    # Imported here, so that a model for the chip starts without features and classifiers.
    from houghchip.classify.classifiers.sound_model import SoundModel
    from houghchip.classify.classifiers.stored import StoredFeatureModel
    from houghchip.classify.segment.model import Segmenter

    parts = reader.get(stored, StoredFeatureModel)
    if parts.recipe.to_recipe().cut == "frames":
        return Segmenter.from_stored(parts, reader)
    return SoundModel.from_stored(parts, reader)


def _build_retired_model(stored: Stored, reader: Reader) -> Model:
    if holds_recogniser(stored):
        from houghchip.classify.retired.fir_recogniser import FirModel

        return FirModel.from_stored(stored, reader)

    from houghchip.classify.classifiers.stored import StoredFeatureModel
    from houghchip.classify.retired.bank_models import TRIGGERED, BankModel, TriggeredModel

    parts = reader.get(stored, StoredFeatureModel)
    kind = TriggeredModel if parts.classifier == TRIGGERED else BankModel
    return kind.from_stored(parts, reader)
