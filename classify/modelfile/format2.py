"""Format 2, which docs/formats.md describes: a model to and from its JSON object.

The classes here are the file's schema. The designs, thresholds, rules and predictors in it are
stored by the names of their own fields, and state their own limits.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from houghchip.classify.base.model import Model
from houghchip.classify.base.verdict import Probability, Thresholds, Weight
from houghchip.classify.classifiers import classifier
from houghchip.classify.classifiers.model import FeatureModel
from houghchip.classify.classifiers.pipeline import Pipeline, Scaling
from houghchip.classify.classifiers.svm import SupportVectors
from houghchip.classify.data.clips import UNSURE, Unit
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.modelfile.archive import Reader
from houghchip.classify.modelfile.format1 import TRIGGERED, IntegerNetwork
from houghchip.classify.recogniser.model import Calibration, ChipModel, Timing
from houghchip.classify.segment.rules import FrameRule
from houghchip.model.bank import BANK, BankConfig
from houghchip.model.config import ChipConfig
from houghchip.model.recogniser import FrontEnd, Layer, Recogniser, Rule

Stored = dict[str, Any]


@dataclass
class StoredModel:
    labels: tuple[str, ...]
    families: dict[str, str]
    temperature: Annotated[float, Meta(ge=1e-6, le=1e12)]
    thresholds: Thresholds
    about: Stored

    def common(self) -> dict[str, Any]:
        """The arguments that every kind of model takes."""
        if len(set(self.labels)) < len(self.labels) or not set(self.labels) - {UNSURE}:
            raise ValueError("it needs labels, each once")
        return _common(self)


@dataclass
class StoredChipModel(StoredModel):
    front_end: FrontEnd
    layers: tuple[Layer, ...]
    rule: Rule
    timing: Timing
    least_presence: Probability
    onset_weight: Weight
    calibration: Calibration | None = None
    first_key: int = 0


@dataclass
class StoredRecipe:
    features: dict[str, int]
    array: ChipConfig
    unit: Unit
    note_seconds: float
    given_pitch: bool
    denoise: bool
    trim: bool
    bank: BankConfig | None


@dataclass
class StoredFeatureModel(StoredModel):
    recipe: StoredRecipe
    scaling: Scaling
    classifier: str
    settings: Stored
    parameters: Stored
    frame_rule: FrameRule | None
    board: str
    smaller: Annotated[list[Stored], Meta(max_length=15)]


def encode(model: Model) -> Stored:
    """Return the parts of `model` by their keys, for `Writer.put`."""
    if isinstance(model, ChipModel):
        return _common(model) | {
            "front_end": model.recogniser.front_end,
            "layers": model.recogniser.layers,
            "rule": model.recogniser.rule,
            "timing": model.timing,
            "least_presence": model.least_presence,
            "onset_weight": model.onset_weight,
            "calibration": model.calibration,
            "first_key": model.recogniser.first_key,
        }
    assert isinstance(model, FeatureModel)
    recipe, pipeline = model.recipe, model.pipeline
    versions = {name: part.version for name, part in zip(recipe.features, recipe.sets, strict=True)}
    bank = recipe.bank if recipe.reads("bank") else None
    return _common(model) | {
        "recipe": {"features": versions, "array": recipe.config, **_cutting(recipe), "bank": bank},
        "scaling": pipeline.scaling,
        "classifier": pipeline.classifier,
        "settings": pipeline.settings,
        "parameters": pipeline.predictor,
        "frame_rule": model.rule,
        "board": model.board,
        "smaller": list(map(encode, model.smaller)),
    }


def decode(stored: Stored, reader: Reader) -> Model:
    """Raises InputError, or whatever a wrong type or shape causes, unless the model can judge."""
    if "front_end" in stored:
        return _chip_model(reader.get(stored, StoredChipModel))
    return _feature_model(reader.get(stored, StoredFeatureModel), reader)


def _common(model: Model | StoredModel) -> Stored:
    return {name: getattr(model, name) for name in StoredModel.__dataclass_fields__}


def _cutting(recipe: Recipe | StoredRecipe) -> Stored:
    names = "unit", "note_seconds", "given_pitch", "denoise", "trim"
    return {name: getattr(recipe, name) for name in names}


def _chip_model(stored: StoredChipModel) -> ChipModel:
    recogniser = Recogniser(stored.front_end, stored.layers, stored.rule, stored.first_key)
    if recogniser.classes != len(stored.labels) + 1:
        raise ValueError("its recogniser does not have a class for each label")
    return ChipModel(
        **stored.common(),
        integers=recogniser,
        timing=stored.timing,
        least_presence=stored.least_presence,
        onset_weight=stored.onset_weight,
        calibration=stored.calibration,
    )


def _feature_model(stored: StoredFeatureModel, reader: Reader) -> FeatureModel:
    name = stored.classifier
    if any(other["smaller"] for other in stored.smaller):
        raise ValueError("it holds too many models")
    if stored.board and name != TRIGGERED:
        raise ValueError("it names a board, but holds no recogniser")
    kind = IntegerNetwork if name == TRIGGERED else classifier(name).predictor
    predictor = reader.get(stored.parameters, kind)
    smaller = [reader.get(other, StoredFeatureModel) for other in stored.smaller]
    model = FeatureModel(
        **stored.common(),
        recipe=_recipe(stored.recipe),
        pipeline=Pipeline(stored.labels, stored.scaling, name, predictor, stored.settings),
        rule=stored.frame_rule,
        board=stored.board,
        smaller=tuple(_feature_model(other, reader) for other in smaller),
    )
    _try_out(model)
    return model


def _recipe(stored: StoredRecipe) -> Recipe:
    if "bank" in (versions := stored.features) and not stored.bank:
        raise ValueError("its features need a bank")
    bank = stored.bank or BANK
    return Recipe(tuple(versions), stored.array, **_cutting(stored), bank=bank, versions=versions)


def _try_out(model: FeatureModel) -> None:
    """A trial on made-up features shows whether the arrays fit together."""
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        trial = model.probabilities(np.ones((1, len(model.recipe.feature_names))))
    fits = trial.shape == (1, len(model.labels)) and bool(np.isfinite(trial).all())
    if rule := model.rule:
        has_kernel = isinstance(model.pipeline.predictor, SupportVectors)
        fits &= rule.thresholds.shape == (2, 2) and len(model.labels) == 2
        fits &= has_kernel or rule.shift is None
    fits &= all(other.labels == model.labels for other in model.smaller)
    if not fits:
        raise ValueError("its parts do not fit together")
