"""The segmenter: a model that classifies every frame, and joins the frames into spans."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from houghchip.audio import Recording, Signal
from houghchip.audio.breaks import DeferredError
from houghchip.classify.base.spans import Detected, Watch
from houghchip.classify.classifiers.model import FeatureModel
from houghchip.classify.classifiers.stored import StoredFeatureModel
from houghchip.classify.classifiers.svm import SupportVectors
from houghchip.classify.cutting.band import require_below
from houghchip.classify.cutting.frames import FRAMES_A_SECOND, RATE
from houghchip.classify.cutting.stretches import require_length
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.features.running import FrameFeatures, track
from houghchip.classify.modelfile.archive import Reader
from houghchip.classify.modelfile.format2 import Stored
from houghchip.classify.segment.rules import (
    MEMORY,
    SILENT,
    Decisions,
    FrameRule,
    RuleName,
    block_means,
    frame_scores,
    join_frames,
)
from houghchip.model.backend import Backend
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError

LONGEST_HOLD_SECONDS = 3600


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmenter(FeatureModel):
    #: How the frames before weigh in a frame's class. Only a model of two classes has one.
    rule: FrameRule | None = None

    @property
    def rules(self) -> list[RuleName]:
        """The rules that it can follow. The last is the default."""
        if self.rule is None:
            return ["plain"]
        if self.rule.shift is None:
            return ["plain", "cmap"]
        return ["plain", "akp", "cmap"]

    def decide(
        self, blocks: Iterable[Signal], backend: Backend, rules: Sequence[RuleName]
    ) -> Iterator[Decisions]:
        """Yield each frame's class by each of `rules`. It depends on no sample after the frame.

        `blocks` are at the sample rate of the frames.
        """
        starts = [part.start for part in self.recipe.sets if isinstance(part, FrameFeatures)]
        past_scores = np.zeros(MEMORY)
        frames_done = 0
        for count, rows in track(starts, self.recipe, backend, blocks):
            seconds = (frames_done + 0.5 + np.arange(count)) / FRAMES_A_SECOND
            frames_done += count
            if rows is None:  # a silence, after which the past counts for nothing
                past_scores = np.zeros(MEMORY)
                classes = np.full((len(rules), count), SILENT)
                chances = np.full((count, len(self.labels)), np.nan)
            elif self.rule:
                scores = frame_scores(self.pipeline, rows)
                means = block_means(scores, past_scores)
                past_scores = np.concatenate([past_scores, scores])[-MEMORY:]
                is_second = [
                    self.rule.decide(name, self.pipeline, rows, scores, means) for name in rules
                ]
                classes = np.array(is_second, np.int64)
                chance_of_second = self.rule.probability(scores)
                chances = np.column_stack([1 - chance_of_second, chance_of_second])
            else:
                chances = self.probabilities(rows)
                classes = chances.argmax(axis=1)[None]
            yield Decisions(seconds, classes, chances)

    def segments(
        self,
        recording: Recording,
        backend: Backend,
        rule: RuleName | None,
        hold: float | None,
        watch: Callable[[Decisions], object],
    ) -> Iterator[Detected]:
        """Yield spans that cover the recording. `houghchip.segment` describes the arguments.

        A span's confidence is the mean probability of its frames. That of a silence is NaN.
        """
        rule = rule or self.rules[-1]
        if rule not in self.rules:
            raise InputError(
                f"the model can follow only {' or '.join(self.rules)}: cmap needs two classes, and "
                "akp an SVM too"
            )
        if hold is None:
            hold = self.thresholds.hold_seconds
        if not 0 <= hold <= LONGEST_HOLD_SECONDS:
            raise InputError(f"the hold is 0 to {LONGEST_HOLD_SECONDS} seconds, not {hold}")
        require_length(recording.seconds, "clip")
        require_below(recording, self.recipe.highest_hz)
        with DeferredError() as deferred:
            blocks = deferred.until_error(recording.blocks(RATE))
            decided = self.decide(blocks, backend, [rule])
            yield from self._joined(decided, recording.seconds, hold, watch)

    def _joined(
        self,
        decided: Iterable[Decisions],
        seconds: float,
        hold: float,
        watch: Callable[[Decisions], object],
    ) -> Iterator[Detected]:
        """Join the frames of a recording of so many `seconds` into spans."""
        waiting: list[Floats] = []  # the probabilities of the frames that are in no span yet

        def classes() -> Iterator[int]:
            for decisions in decided:
                watch(decisions)
                waiting.append(decisions.probabilities.astype(np.float32))
                yield from decisions.classes[0].tolist()

        for first, stop, found in join_frames(classes(), round(hold * FRAMES_A_SECOND)):
            chances, later = np.split(np.vstack(waiting), [stop - first])
            waiting[:] = [later]
            start = first / FRAMES_A_SECOND
            # The last span also gets what is left of the recording after the last whole frame.
            is_last = (stop + 1) / FRAMES_A_SECOND > seconds + 1e-9
            end = seconds if is_last else stop / FRAMES_A_SECOND
            if found == SILENT:
                yield Detected(start, end, "silence", math.nan)
            else:
                yield Detected(start, end, self.labels[found], float(chances[:, found].mean()))

    def _spans(
        self, recording: Recording, backend: Backend, watch: Watch | None
    ) -> Iterator[Detected]:
        def watch_frames(frames: Decisions) -> None:
            if watch:
                watch(frames.seconds, frames.probabilities)

        for span in self.segments(recording, backend, rule=None, hold=None, watch=watch_frames):
            # The NaN of a silence meets no threshold.
            if span.confidence >= self.threshold and span.label != UNSURE:
                yield span

    # Model files

    def stored(self) -> Stored:
        return super().stored() | {"frame_rule": self.rule}

    @classmethod
    def _own_fields(cls, stored: StoredFeatureModel, reader: Reader) -> dict[str, Any]:
        if stored.frame_rule is None:
            return {}
        return {"rule": reader.get(stored.frame_rule, FrameRule)}

    def _fits_together(self) -> bool:
        if self.rule:
            if len(self.labels) != 2 or self.rule.thresholds.shape != (2, 2):
                return False
            has_kernel = isinstance(self.pipeline.predictor, SupportVectors)
            if self.rule.shift is not None and not has_kernel:
                return False
        return super()._fits_together()
