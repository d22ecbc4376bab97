"""The triggered recogniser of format 1. Nothing trains it any more, but its files still classify.

Such a model was made for one board, and carries smaller models for the boards with less room.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from houghchip.audio import Recording
from houghchip.classify.base.verdict import Verdict
from houghchip.classify.classifiers.predictor import Finite, Predictor
from houghchip.classify.classifiers.sound_model import Judged, SoundModel
from houghchip.classify.classifiers.stored import StoredFeatureModel
from houghchip.classify.modelfile.archive import Reader
from houghchip.classify.modelfile.format2 import Stored
from houghchip.model.backend import Backend
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError
from houghchip.model.recogniser import Recogniser

#: The name of its classifier in a model file.
TRIGGERED = "chip"


@dataclass(frozen=True, eq=False)
class IntegerNetwork(Predictor):
    """Its network, whose hidden units have eight bits."""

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
class TriggeredModel(SoundModel):
    board: str
    smaller: "tuple[TriggeredModel, ...]"

    @property
    def recogniser(self) -> Recogniser:
        raise InputError(
            "this model is of the triggered recogniser, which boards no longer run: train it "
            "again with `houghchip train --for-chip`. It still classifies on the host"
        )

    def judge(self, recording: Recording, backend: Backend, pitch_hz: float | None) -> Verdict:
        return SoundModel.judge(self._held_by(backend), recording, backend, pitch_hz)

    def _judge_each(self, recording: Recording, backend: Backend) -> Iterator[Judged]:
        return SoundModel._judge_each(self._held_by(backend), recording, backend)

    def _held_by(self, backend: Backend) -> "TriggeredModel":
        """The smaller model whose bank the back end's board holds, or else this one."""
        for model in self.smaller:
            if backend.holds(model.recipe.bank):
                return model
        return self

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
