"""A model of notes or of clips, which takes one row of features from each whole sound."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from houghchip.audio import NothingToHear, Recording, Signal
from houghchip.classify.base.spans import Detected, Watch
from houghchip.classify.base.verdict import Verdict
from houghchip.classify.classifiers.model import FeatureModel
from houghchip.classify.cutting.band import require_below
from houghchip.classify.cutting.events import find_events, find_notes
from houghchip.classify.cutting.stretches import cut_out, require_length
from houghchip.model.backend import Backend
from houghchip.model.edges import Floats

#: A note's window may start this long after its onset.
SLOW_ATTACK_SECONDS = 0.2
#: A note is faded out for this long, so that the cut makes no click.
RELEASE_SECONDS = 0.02


class Excerpt(NamedTuple):
    """A note or an event: its span in seconds, and the part of it that is judged."""

    start: float
    end: float
    sound: Recording


class Judged(NamedTuple):
    """The span of an excerpt, its number of samples, and the probability of each label."""

    start: float
    end: float
    samples: int
    chances: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class SoundModel(FeatureModel):
    """In a long recording, it first finds each note or event, and then judges that alone."""

    def classify_solo(
        self, recording: Recording, backend: Backend
    ) -> tuple[Verdict, list[Detected]]:
        """A model of notes judges only one at a time, so each counts by its length."""
        if self.unit == "clip":
            return super().classify_solo(recording, backend)
        notes = list(self._judge_each(recording, backend))
        if not notes:
            raise NothingToHear("it has no notes")
        lengths = [note.samples for note in notes]
        chances = np.average([note.chances for note in notes], axis=0, weights=lengths)
        return self.verdict(chances), list(self._named(notes))

    def _spans(
        self, recording: Recording, backend: Backend, watch: Watch | None
    ) -> Iterator[Detected]:
        return self._named(self._judge_each(recording, backend), watch)

    def _named(self, sounds: Iterable[Judged], watch: Watch | None = None) -> Iterator[Detected]:
        for sound in sounds:
            if watch:
                watch(np.array([sound.start, sound.end]), np.array([sound.chances, sound.chances]))
            verdict = self.verdict(sound.chances)
            if verdict.label:
                confidence = verdict.candidates[verdict.label]
                yield Detected(sound.start, sound.end, verdict.label, confidence)

    def _judge_each(self, recording: Recording, backend: Backend) -> Iterator[Judged]:
        require_length(recording.seconds, self.unit)
        require_below(recording, self.recipe.highest_hz)
        excerpts = self._notes(recording) if self.unit == "note" else self._events(recording)
        for start, end, sound in excerpts:
            try:
                chances = self.chances(self.recipe.hear(sound, backend))
            except NothingToHear:
                continue
            yield Judged(start, end, sound.frames, chances)

    def _events(self, recording: Recording) -> Iterator[Excerpt]:
        rate = recording.rate
        events = find_events(recording, self.cutting)
        for (start, stop), signal in zip(events, cut_out(recording, rate, events), strict=True):
            yield Excerpt(start / rate, stop / rate, Recording(signal, rate))

    def _notes(self, recording: Recording) -> Iterator[Excerpt]:
        rate = self.recipe.config.sample_rate
        notes = list(find_notes(recording))
        stretches = []
        for start, _, latest_end in notes:
            end = min(latest_end, start + self.recipe.note_seconds + SLOW_ATTACK_SECONDS)
            stretches.append((round(start * rate), round(end * rate)))
        signals = cut_out(recording, rate, stretches)
        for (start, end, _), signal in zip(notes, signals, strict=True):
            yield Excerpt(float(start), float(end), Recording(_faded_out(signal, rate), rate))


def _faded_out(signal: Signal, rate: int) -> Signal:
    samples_left = np.arange(len(signal))[::-1]
    gains = np.minimum(samples_left / (RELEASE_SECONDS * rate), 1)
    return np.asarray((signal - signal.mean()) * gains)
