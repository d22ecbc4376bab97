"""Models of versions 1 and 2 of the `bank` features, and the triggered recogniser of format 1."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from houghchip.classify.classifiers.predictor import Finite, Predictor
from houghchip.classify.classifiers.sound_model import SoundModel
from houghchip.classify.classifiers.stored import StoredFeatureModel, StoredRecipe
from houghchip.classify.features import FeatureSet
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.modelfile.archive import Reader
from houghchip.classify.modelfile.format2 import Stored
from houghchip.classify.retired.bank_config import BankConfig, Trigger
from houghchip.classify.retired.bank_features import BY_VERSION
from houghchip.classify.retired.refusal import refusal, require_host
from houghchip.model.backend import Backend
from houghchip.model.design import Design
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import Recogniser

#: The name of a triggered recogniser's classifier in a model file.
TRIGGERED = "chip"


@dataclass(frozen=True, kw_only=True)
class BankRecipe(Recipe):
    """A recipe whose `bank` features come from the FIR bank, and not from its `front_end`."""

    bank: BankConfig

    def __post_init__(self) -> None:
        super().__post_init__()
        # The trigger finds the start of a note. A clip is heard whole, and needs none.
        if self.unit == "clip":
            object.__setattr__(self, "bank", replace(self.bank, trigger=None))
        elif self.bank.trigger is None:
            object.__setattr__(self, "bank", replace(self.bank, trigger=Trigger()))

    def _set_of(self, name: str) -> FeatureSet:
        return BY_VERSION[self.versions[name]] if name == "bank" else super()._set_of(name)


@dataclass(frozen=True, eq=False, kw_only=True)
class BankModel(SoundModel):
    recipe: BankRecipe

    _training_command: ClassVar[str] = "houghchip train"

    @property
    def designs(self) -> list[Design]:
        raise refusal(self._training_command)

    def require_supported(self, backend: Backend) -> None:
        require_host(backend, self._training_command)

    def stored(self) -> Stored:
        recipe = replace(StoredRecipe.of(self.recipe), bank=self.recipe.bank, front_end=None)
        return super().stored() | {"recipe": recipe}

    @classmethod
    def _recipe_of(cls, stored: StoredRecipe, reader: Reader) -> Recipe:
        if stored.bank is None:
            raise ValueError("its features need a bank")
        return BankRecipe(**stored.arguments(), bank=reader.get(stored.bank, BankConfig))


@dataclass(frozen=True, eq=False)
class IntegerNetwork(Predictor):
    """The network of a triggered recogniser, whose hidden units have eight bits."""

    #: Each is the weights by unit and input, the biases, and the bits dropped from a hidden total.
    layers: tuple[tuple[Integers, Integers, Annotated[int, Meta(ge=0, lt=30)]], ...]
    #: The worth of 1 in a score.
    step: Finite

    def scores(self, rows: Floats) -> Floats:
        values = totals = rows.astype(np.int64)
        for weights, biases, shift in self.layers:
            totals = values @ weights.T + biases
            values = np.clip(totals >> shift, 0, 255)
        return np.asarray(self.step * totals)


@dataclass(frozen=True, eq=False, kw_only=True)
class TriggeredModel(BankModel):
    """It was made for one board, and carries smaller models for the boards that had less room."""

    board: str
    smaller: "tuple[TriggeredModel, ...]"

    _training_command: ClassVar[str] = "houghchip train --for-chip"

    @property
    def recogniser(self) -> Recogniser:
        raise refusal(self._training_command)

    def stored(self) -> Stored:
        smaller = [model.stored() for model in self.smaller]
        return super().stored() | {"board": self.board, "smaller": smaller}

    @staticmethod
    def _predictor_type(name: str) -> type[Predictor]:
        return IntegerNetwork

    @classmethod
    def _own_fields(cls, stored: StoredFeatureModel, reader: Reader) -> dict[str, Any]:
        if any(other["smaller"] for other in stored.smaller):
            raise ValueError("it holds too many models")
        smaller = [reader.get(other, StoredFeatureModel) for other in stored.smaller]
        return {
            "board": stored.board,
            "smaller": tuple(cls.from_stored(other, reader) for other in smaller),
        }

    def _fits_together(self) -> bool:
        has_same_labels = all(model.labels == self.labels for model in self.smaller)
        return has_same_labels and super()._fits_together()
