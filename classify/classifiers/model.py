"""A model that takes features of a note, a clip or frames, and classifies them on the host."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import soundfile

from houghchip.audio import NothingToHear, Recording, Signal
from houghchip.audio.decoding import Block
from houghchip.audio.live import live_chunks
from houghchip.audio.recording import as_recording
from houghchip.classify.base.model import NOT_OF_ONE_ARRAY, Detected, Model, Source, Watch
from houghchip.classify.base.verdict import Verdict
from houghchip.classify.classifiers.edgefile import StoredSound
from houghchip.classify.classifiers.pipeline import Pipeline
from houghchip.classify.classifiers.predictor import softmax
from houghchip.classify.cutting.band import require_below, watch_band
from houghchip.classify.cutting.events import Cutting, find_events, find_notes
from houghchip.classify.cutting.frames import FRAMES_A_SECOND, RATE
from houghchip.classify.cutting.sound import Sound, require_pitch
from houghchip.classify.cutting.stretches import cut_out, require_length
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.running import FrameFeatures, track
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
from houghchip.model.design import Design
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError
from houghchip.model.recogniser import Recogniser

log = logging.getLogger(__name__)

SLOW_ATTACK_SECONDS = 0.2  # by which a note's window may start after its onset
RELEASE_SECONDS = 0.02  # a note is faded out, so that the cut makes no click


class Judged(NamedTuple):
    """A note or an event, in seconds, with the probability of each label."""

    start: float
    end: float
    chances: Floats
    samples: int


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureModel(Model):
    recipe: Recipe
    pipeline: Pipeline
    #: How a model of frames in two classes weighs the frames before.
    rule: FrameRule | None = None
    #: Of the triggered recognisers that format 1 can hold: the board that this one was made for,
    #: and those for boards with less room.
    board: str = ""
    smaller: "tuple[FeatureModel, ...]" = ()

    @property
    def recogniser(self) -> Recogniser:
        if self.board:
            raise InputError(
                "this model is of the triggered recogniser, which boards no longer run: train it "
                "again with `houghchip train --for-chip`. It still classifies on the host"
            )
        return super().recogniser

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
    def for_boards(self) -> dict[str, Model]:
        return {model.board: model for model in self.smaller}

    @property
    def threshold(self) -> float:
        return self.thresholds.least_confidence

    def _with_threshold(self, threshold: float) -> Self:
        return replace(self, thresholds=replace(self.thresholds, least_confidence=threshold))

    def with_cutting(self, cutting: Cutting) -> Self:
        return replace(self, cutting=cutting) if self.recipe.cut == "clip" else self

    def require_applicable(self, backend: Backend, pitch_hz: float | None = None) -> None:
        self.recipe.require_hardware(backend)
        require_pitch(pitch_hz)
        super().require_applicable(backend, None if self.recipe.reads("pitch") else pitch_hz)

    def judge(self, recording: Recording, backend: Backend, pitch_hz: float | None) -> Verdict:
        model = self._held_by(backend)
        sound = model.recipe.hear(recording, backend, pitch_hz)
        verdict = model.verdict(model.chances(sound))
        return replace(verdict, judged=sound.judged)

    @property
    def array_recipe(self) -> Recipe:
        if all("edges" in part.reads and "frames" not in part.reads for part in self.recipe.sets):
            return self.recipe
        return super().array_recipe

    def classify_edges(self, path: Path, pitch_hz: float | None) -> Verdict:
        recipe = self.array_recipe
        if recipe.denoise or recipe.trim:
            raise InputError(NOT_OF_ONE_ARRAY.format("it cleans the sound first"))
        return self.verdict(self.chances(StoredSound(path, recipe, pitch_hz)))

    def chances(self, sound: Sound) -> Floats:
        return np.asarray(self.probabilities(sound.features()).mean(axis=0))

    def probabilities(self, rows: Floats) -> Floats:
        return softmax(self.pipeline.scores(rows) / self.temperature)

    def _held_by(self, backend: Backend) -> "FeatureModel":
        return next((model for model in self.smaller if backend.holds(model.recipe.bank)), self)

    def reports(
        self, sound: Source, rate: float | None, backend: Backend, watch: Watch | None
    ) -> Iterator[Detected]:
        if isinstance(sound, Iterator):
            with self._in_a_file(sound) as path:
                yield from self.reports(path, None, backend, watch)
            return
        recording, show = as_recording(sound, rate), watch or (lambda *_: None)
        spans: Iterator[Detected]
        if self.recipe.cut == "frames":
            segments = self.segments(
                recording,
                backend,
                None,
                None,
                lambda frames: show(frames.seconds, frames.probabilities),
            )
            spans = (x for x in segments if x.confidence >= self.threshold and x.label != UNSURE)
        else:
            spans = self._named(self._sounds(recording, backend), show)
        for span in spans:
            yield span._replace(end=math.inf)
            yield span

    @contextmanager
    def _in_a_file(self, blocks: Iterable[Block]) -> Iterator[str]:
        """Sounds are found against the noise of the whole stream, so all of it must be kept."""
        log.info("This model reports when the stream ends. To report live, train --for-chip.")
        rate = max(self.recipe.config.sample_rate, self.recipe.bank.sample_rate)
        with tempfile.TemporaryDirectory() as folder:
            with soundfile.SoundFile(path := f"{folder}/stream.rf64", "w", rate, 1) as file:
                for chunk in live_chunks(watch_band(blocks, self.recipe.highest_hz), rate):
                    file.write(chunk)
            yield path

    # Notes and clips

    def classify_solo(
        self, recording: Recording, backend: Backend
    ) -> tuple[Verdict, list[Detected]]:
        """A model of notes judges only one at a time, so each counts by its length."""
        if self.recipe.cut != "note":
            return super().classify_solo(recording, backend)
        if not (notes := list(self._sounds(recording, backend))):
            raise NothingToHear("it has no notes")
        chances = np.average([x.chances for x in notes], 0, [x.samples for x in notes])
        return self.verdict(chances), list(self._named(notes, lambda *_: None))

    def _named(self, sounds: Iterable[Judged], watch: Watch) -> Iterator[Detected]:
        for start, end, chances, _ in sounds:
            watch(np.array([start, end]), np.array([chances, chances]))
            if label := (verdict := self.verdict(chances)).label:
                yield Detected(start, end, label, verdict.candidates[label])

    def _sounds(self, recording: Recording, backend: Backend) -> Iterator[Judged]:
        require_length(recording.seconds, self.unit)
        require_below(recording, self.recipe.highest_hz)
        model, of_notes = self._held_by(backend), self.recipe.cut == "note"
        rate = self.recipe.config.sample_rate if of_notes else recording.rate
        if of_notes:
            notes = np.reshape(list(find_notes(recording)), (-1, 3))
            longest = notes[:, 0] + self.recipe.note_seconds + SLOW_ATTACK_SECONDS
            times, judged = notes[:, :2], np.c_[notes[:, 0], np.minimum(notes[:, 2], longest)]
        else:
            times = judged = np.reshape(find_events(recording, self.cutting), (-1, 2)) / rate
        signals = cut_out(recording, rate, np.rint(judged * rate).astype(int).tolist())
        for (start, end), signal in zip(times.tolist(), signals, strict=True):
            if of_notes:
                to_end = np.arange(len(signal))[::-1] / (RELEASE_SECONDS * rate)
                signal = (signal - signal.mean()) * np.minimum(to_end, 1)
            with suppress(NothingToHear):
                chances = model.chances(model.recipe.hear(Recording(signal, rate), backend))
                yield Judged(start, end, chances, len(signal))

    # Frames

    @property
    def rules(self) -> list[RuleName]:
        """Those that a model of frames can follow. The last is the default."""
        if self.rule is None:
            return ["plain"]
        return ["plain", "cmap"] if self.rule.shift is None else ["plain", "akp", "cmap"]

    def decide(
        self, blocks: Iterable[Signal], backend: Backend, rules: Sequence[RuleName]
    ) -> Iterator[Decisions]:
        """A frame's class depends on no sample after it. `blocks` are at the frames' rate."""
        starts = [part.start for part in self.recipe.sets if isinstance(part, FrameFeatures)]
        past, done = np.zeros(MEMORY), 0
        for count, rows in track(starts, self.recipe, backend, blocks):
            seconds, done = (done + 0.5 + np.arange(count)) / FRAMES_A_SECOND, done + count
            if rows is None:
                past, unknown = np.zeros(MEMORY), np.full((count, len(self.labels)), np.nan)
                yield Decisions(seconds, np.full((len(rules), count), SILENT), unknown)
            elif rule := self.rule:
                scores = frame_scores(self.pipeline, rows)
                means, past = block_means(scores, past), np.concatenate([past, scores])[-MEMORY:]
                second = [rule.decide(name, self.pipeline, rows, scores, means) for name in rules]
                chance = rule.probability(scores)
                yield Decisions(seconds, np.array(second, np.int64), np.c_[1 - chance, chance])
            else:
                chances = self.probabilities(rows)
                yield Decisions(seconds, chances.argmax(axis=1)[None], chances)

    def segments(
        self,
        recording: Recording,
        backend: Backend,
        rule: RuleName | None,
        hold: float | None,
        watch: Callable[[Decisions], object],
    ) -> Iterator[Detected]:
        """A span's confidence is its frames' mean probability."""
        if self.recipe.cut != "frames":
            super().segments(recording, backend, rule, hold, watch)  # which refuses
        rule, hold = rule or self.rules[-1], self.thresholds.hold_seconds if hold is None else hold
        if rule not in self.rules:
            raise InputError(
                f"the model can follow only {' or '.join(self.rules)}: cmap needs two classes, and "
                "akp an SVM too"
            )
        if not 0 <= hold <= 3600:
            raise InputError(f"the hold is 0 to 3600 seconds, not {hold}")
        require_length(recording.seconds, "clip")
        require_below(recording, self.recipe.highest_hz)
        waiting: list[Floats] = []  # the probabilities of the frames that are in no span yet

        def classes() -> Iterator[int]:
            for decisions in self.decide(recording.blocks(RATE), backend, [rule]):
                watch(decisions)
                waiting.append(decisions.probabilities.astype(np.float32))
                yield from decisions.classes[0].tolist()

        for first, stop, found in join_frames(classes(), round(hold * FRAMES_A_SECOND)):
            own, rest = np.split(np.vstack(waiting), [stop - first])
            waiting[:] = [rest]
            # The last span gets the part frame at the end.
            is_last = (stop + 1) / FRAMES_A_SECOND > recording.seconds + 1e-9
            times = (
                first / FRAMES_A_SECOND,
                recording.seconds if is_last else stop / FRAMES_A_SECOND,
            )
            if found == SILENT:
                yield Detected(*times, "silence", math.nan)  # which meets no threshold
            else:
                yield Detected(*times, self.labels[found], float(own[:, found].mean()))
