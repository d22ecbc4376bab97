"""What the models that classify features on the host share, be they of notes, clips or frames."""

import logging
import math
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import soundfile

from houghchip.audio import Recording
from houghchip.audio.breaks import DeferredError
from houghchip.audio.decoding import Block
from houghchip.audio.live import live_chunks
from houghchip.audio.recording import readable_part
from houghchip.classify.base.model import Model
from houghchip.classify.base.spans import Detected, Report, Source, Watch
from houghchip.classify.base.verdict import Verdict, softmax
from houghchip.classify.classifiers import classifier
from houghchip.classify.classifiers.pipeline import Pipeline
from houghchip.classify.classifiers.predictor import Predictor
from houghchip.classify.classifiers.stored import StoredFeatureModel, StoredRecipe
from houghchip.classify.cutting.band import watch_band
from houghchip.classify.cutting.sound import Sound, require_pitch
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.modelfile.archive import Reader
from houghchip.classify.modelfile.format2 import Stored
from houghchip.model.backend import Backend
from houghchip.model.design import Design
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureModel(Model):
    """A recipe that turns sound into rows of features, and a pipeline that scores those rows."""

    recipe: Recipe
    pipeline: Pipeline

    @property
    def made_of(self) -> tuple[str, str]:
        return self.recipe.name, self.pipeline.classifier

    @property
    def unit(self) -> str:
        return self.recipe.unit

    @property
    def designs(self) -> list[Design]:
        if not self.recipe.designs:
            raise InputError(f"the model has {self.recipe.name} features, which need no chip")
        return list(self.recipe.designs.values())

    @property
    def threshold(self) -> float:
        return self.thresholds.least_confidence

    def _with_threshold(self, threshold: float) -> Self:
        return replace(self, thresholds=replace(self.thresholds, least_confidence=threshold))

    def require_applicable(self, backend: Backend, pitch_hz: float | None = None) -> None:
        self.require_supported(backend)
        self.recipe.require_hardware(backend)
        if self.recipe.reads("pitch"):
            require_pitch(pitch_hz)
        else:
            super().require_applicable(backend, pitch_hz)

    # Naming a sound

    def judge(self, recording: Recording, backend: Backend, pitch_hz: float | None) -> Verdict:
        sound = self.recipe.hear(recording, backend, pitch_hz)
        verdict = self.verdict(self.chances(sound))
        return replace(verdict, judged=sound.judged)

    def chances(self, sound: Sound) -> Floats:
        """The probability of each label. Where a sound has several rows, it is their mean."""
        rows = self.recipe.features_of(sound)
        return np.asarray(self.probabilities(rows).mean(axis=0))

    def probabilities(self, rows: Floats) -> Floats:
        return softmax(self.pipeline.scores(rows) / self.temperature)

    # Finding sounds

    def reports(
        self, sound: Source, rate: float | None, backend: Backend, watch: Watch | None
    ) -> Iterator[Report]:
        if isinstance(sound, Iterator):
            yield from self._reports_after(sound, backend, watch)
            return
        with readable_part(sound, rate) as recording:
            for span in self._spans(recording, backend, watch):
                yield Report(span.start, span._replace(end=math.inf))
                yield Report(span.end, span)

    def _reports_after(
        self, stream: Iterator[Block], backend: Backend, watch: Watch | None
    ) -> Iterator[Report]:
        """Keep a stream in a file, since sounds are found against the noise of all of it."""
        log.info(
            "A model of features reports when the stream ends. To report live, train --for-chip."
        )
        rate = self.recipe.working_rate
        with tempfile.TemporaryDirectory() as folder, DeferredError() as deferred:
            path = f"{folder}/stream.rf64"
            chunks = live_chunks(watch_band(stream, self.recipe.highest_hz), rate)
            with soundfile.SoundFile(path, "w", rate, channels=1) as file:
                for chunk in deferred.until_error(chunks):
                    file.write(chunk)
                    yield Report(known_at=(file.frames + 1) / rate)
            # Models that report live finish before this one starts its long work.
            yield Report(known_at=math.inf)
            for report in self.reports(path, None, backend, watch):
                yield Report(math.inf, report.span)

    @abstractmethod
    def _spans(
        self, recording: Recording, backend: Backend, watch: Watch | None
    ) -> Iterator[Detected]:
        """The sounds of which the model is sure enough, in order."""

    # Model files

    def stored(self) -> Stored:
        return super().stored() | {
            "recipe": StoredRecipe.of(self.recipe),
            "scaling": self.pipeline.scaling,
            "classifier": self.pipeline.classifier,
            "settings": self.pipeline.settings,
            "parameters": self.pipeline.predictor,
            "frame_rule": None,
            "board": "",
            "smaller": [],
        }

    @classmethod
    def from_stored(cls, stored: StoredFeatureModel, reader: Reader) -> Self:
        """Build the model. Raises what a wrong type or shape causes, unless it can judge."""
        predictor = reader.get(stored.parameters, cls._predictor_type(stored.classifier))
        pipeline = Pipeline(
            stored.labels, stored.scaling, stored.classifier, predictor, stored.settings
        )
        own_fields = cls._own_fields(stored, reader)
        if (stored.board or stored.smaller) and "board" not in own_fields:
            raise ValueError("it names a board, but holds no recogniser")
        if stored.frame_rule is not None and "rule" not in own_fields:
            raise ValueError("it has a rule for frames, but no features of frames")
        recipe = cls._recipe_of(stored.recipe, reader)
        model = cls(**stored.common_fields(), **own_fields, recipe=recipe, pipeline=pipeline)
        if not model._fits_together():
            raise ValueError("its parts do not fit together")
        return model

    @classmethod
    def _recipe_of(cls, stored: StoredRecipe, reader: Reader) -> Recipe:
        return stored.to_recipe()

    @staticmethod
    def _predictor_type(name: str) -> type[Predictor]:
        return classifier(name).predictor

    @classmethod
    def _own_fields(cls, stored: StoredFeatureModel, reader: Reader) -> dict[str, Any]:
        """The values of the fields that a subclass adds."""
        return {}

    def _fits_together(self) -> bool:
        """A trial on made-up features shows whether the arrays have the right shapes."""
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            trial = self.probabilities(np.ones((1, len(self.recipe.feature_names))))
        return trial.shape == (1, len(self.labels)) and bool(np.isfinite(trial).all())
