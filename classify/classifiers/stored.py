"""A model of features as a model file holds it. The classes here are that part of its schema."""

from dataclasses import dataclass
from typing import Annotated, Self

from msgspec import Meta

from houghchip.classify.base.model import StoredModel
from houghchip.classify.classifiers.pipeline import Scaling
from houghchip.classify.data.clips import Unit
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.modelfile.format2 import Stored
from houghchip.model.bank import BANK, BankConfig
from houghchip.model.config import ChipConfig


@dataclass
class StoredRecipe:
    #: The version of each feature set, in the order of the columns.
    features: dict[str, int]
    array: ChipConfig
    unit: Unit
    note_seconds: float
    given_pitch: bool
    denoise: bool
    trim: bool
    bank: BankConfig | None

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        named_sets = zip(recipe.features, recipe.sets, strict=True)
        return cls(
            features={name: feature_set.version for name, feature_set in named_sets},
            array=recipe.config,
            unit=recipe.unit,
            note_seconds=recipe.note_seconds,
            given_pitch=recipe.given_pitch,
            denoise=recipe.denoise,
            trim=recipe.trim,
            bank=recipe.bank if recipe.reads("bank") else None,
        )

    def to_recipe(self) -> Recipe:
        if "bank" in self.features and not self.bank:
            raise ValueError("its features need a bank")
        return Recipe(
            features=tuple(self.features),
            config=self.array,
            unit=self.unit,
            note_seconds=self.note_seconds,
            given_pitch=self.given_pitch,
            denoise=self.denoise,
            trim=self.trim,
            bank=self.bank or BANK,
            versions=self.features,
        )


@dataclass
class StoredFeatureModel(StoredModel):
    recipe: StoredRecipe
    scaling: Scaling
    classifier: str
    settings: Stored
    #: The fields of the classifier's predictor.
    parameters: Stored
    #: The fields of a segmenter's `FrameRule`.
    frame_rule: Stored | None
    #: Only a `TriggeredModel` has a board, and models for smaller ones.
    board: str
    smaller: Annotated[list[Stored], Meta(max_length=15)]
