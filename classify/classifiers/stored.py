"""A model of features as a model file holds it. The classes here are that part of its schema."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from msgspec import Meta

from houghchip.classify.base.model import StoredModel
from houghchip.classify.classifiers.pipeline import Scaling
from houghchip.classify.data.clips import Unit
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.modelfile.format2 import Stored
from houghchip.model.config import ChipConfig
from houghchip.model.recogniser import FrontEnd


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
    #: The FIR bank of a retired model, and otherwise None.
    bank: Any
    #: That of the `bank` features, if the recipe has them.
    front_end: FrontEnd | None = None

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
            bank=None,
            front_end=recipe.front_end if recipe.reads("bank") else None,
        )

    def arguments(self) -> dict[str, Any]:
        """Those of `Recipe`, but for the front end."""
        return {
            "features": tuple(self.features),
            "config": self.array,
            "unit": self.unit,
            "note_seconds": self.note_seconds,
            "given_pitch": self.given_pitch,
            "denoise": self.denoise,
            "trim": self.trim,
            "versions": self.features,
        }

    def to_recipe(self) -> Recipe:
        if self.front_end:
            return Recipe(**self.arguments(), front_end=self.front_end)
        recipe = Recipe(**self.arguments())
        if recipe.reads("bank"):
            raise ValueError("its features need a front end")
        return recipe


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
    #: Only a triggered recogniser of format 1 has a board, and models for smaller ones.
    board: str
    smaller: Annotated[list[Stored], Meta(max_length=15)]
