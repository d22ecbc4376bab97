"""A model for the chip: the always-on recogniser, and the host's reading of its integers."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain, dropwhile, islice
from typing import Annotated, ClassVar, Self, cast

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from houghchip.audio import NothingToHear, Recording
from houghchip.audio.decoding import Block
from houghchip.audio.live import blocks_of, live_chunks
from houghchip.classify.base.model import Detected, Model, Source, Watch, When, chosen
from houghchip.classify.base.verdict import UNLIKE, Verdict
from houghchip.classify.classifiers.predictor import softmax
from houghchip.classify.cutting.band import require_below, watch_band
from houghchip.classify.cutting.events import find_onsets
from houghchip.classify.cutting.stretches import bank_samples, require_length
from houghchip.model.backend import Backend
from houghchip.model.design import Design
from houghchip.model.edges import Floats, Integers, Samples
from houghchip.model.recogniser import STEP, Detection, Opening, Recogniser, Recognition
from houghchip.model.recogniser.design import MAX_SCORE, SCORE_UNIT

#: Of silence after a recording, in which the recogniser finishes with its last sound.
TAIL = 8 * STEP
#: Blocks of a file that go to the chip at once, since the fast engine repeats the end of the last.
GATHERED = 8
ONSET_STEPS = 6
NEAR_ONSET = 0.25  # seconds: the most by which the start of a span may miss that of its note


@dataclass(frozen=True)
class Timing:
    """A recogniser answers late, so a span is dated back by so many seconds at each end."""

    lead: Annotated[float, Meta(ge=0, le=60)]
    lag: Annotated[float, Meta(ge=0, le=60)]


@dataclass(frozen=True)
class Calibration:
    """A logistic map from the peak lead of a span to the probability that its label is right."""

    slope: Annotated[float, Meta(ge=1e-3, le=1e3)] = 1.0
    offset: Annotated[float, Meta(ge=-1e3, le=1e3)] = 0.0
    #: What training added to the score of no sound, to keep spans out of the background.
    caution: Annotated[int, Meta(ge=0, le=MAX_SCORE)] = 0

    def confidence(self, leads: ArrayLike) -> Floats:
        log_odds = self.slope * np.asarray(leads) / SCORE_UNIT + self.offset
        return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))

    def lead(self, confidence: float) -> int:
        log_odds = math.log(confidence / (1 - confidence))
        lead = round(SCORE_UNIT * (log_odds - self.offset) / self.slope)
        return min(max(lead, -MAX_SCORE), MAX_SCORE)


class ChipSpan(Detected):
    #: The peak lead of its score, in the chip's integers. A span still unpacks to four.
    margin: int


def leads_of(scores: Integers) -> Integers:
    """For each step and class, its score less the best of all others."""
    second, first = np.sort(scores)[:, -2:].T[..., None]
    return np.asarray(scores - np.where(scores == first, second, first))


class Pool:
    """Pools a stream's scores over the steps in which something sounds.

    The start of a sound counts `onset_weight` times more, which fades over ONSET_STEPS. A clip
    is meant to hold a sound, so the `caution` in the score of no sound is taken off again.
    """

    def __init__(self, onset_weight: float, caution: int = 0) -> None:
        self._onset_weight, self._caution, self._age = onset_weight, caution, 0.0
        #: The highest probability of any step that it holds a sound of some class.
        self.presence = 0.0
        self._sum: Floats | float = 0.0
        self._weight = 0.0
        self._step_leads: Integers = np.array(-2 * MAX_SCORE)
        self._span_leads: dict[int, int] = {}

    def add(self, scores: Integers, spans: Iterable[Detection] = ()) -> Self:
        for span in spans:
            known = self._span_leads.get(span.label, span.lead)
            self._span_leads[span.label] = max(known, span.lead)
        if len(scores):
            self._step_leads = np.maximum(self._step_leads, leads_of(scores).max(axis=0))
            plain = np.c_[scores[:, :-1], scores[:, -1] - self._caution]
            presence = softmax(plain / SCORE_UNIT)[:, :-1].sum(axis=1)
            ages = list(accumulate(presence.tolist(), _older, initial=self._age))[1:]
            fresh, self._age = np.exp(-np.array(ages) / ONSET_STEPS), ages[-1]
            weights = presence**2 * (1 + self._onset_weight * fresh) + 1e-30
            logs = np.log(softmax(scores[:, :-1] / SCORE_UNIT) + 1e-300)
            self._sum, self._weight = self._sum + weights @ logs, self._weight + weights.sum()
            self.presence = max(self.presence, presence.max())
        return self

    @property
    def scores(self) -> Floats:
        """The mean log probability of each class but the last, which stands for no sound."""
        return np.asarray(self._sum / self._weight)

    def peak_lead(self, label: int) -> int:
        """That of the label's surest span or, if it opened none, of its best step."""
        return self._span_leads.get(label, int(self._step_leads[label]))


def _older(age: float, presence: float) -> float:
    """The steps for which a sound has lasted. A pause starts the count again."""
    return (age + 1) * presence


@dataclass(frozen=True, eq=False, kw_only=True)
class ChipModel(Model):
    """Its scores are the chip's, whichever back end runs it."""

    is_for_chip: ClassVar[bool] = True

    #: A class for each label, and a last one for no sound.
    integers: Recogniser
    timing: Timing
    #: A recording in which no step is this likely to hold a sound gets no label.
    least_presence: float
    #: How much more the start of each sound counts in a recording's label.
    onset_weight: float
    #: Without one, a span's confidence is against the next best class, and a verdict's is pooled.
    calibration: Calibration | None = None

    @property
    def recogniser(self) -> Recogniser:
        return self.integers

    @property
    def made_of(self) -> tuple[str, str]:
        return "bank", "recogniser"

    @property
    def description(self) -> str:
        return f"an always-on recogniser of {self.integers.weights:,} weights"

    @property
    def designs(self) -> list[Design]:
        return [self.integers]

    def confidence(self, lead: int) -> float:
        return float(self._map.confidence(lead))

    @property
    def _map(self) -> Calibration:
        return self.calibration or Calibration()

    @property
    def threshold(self) -> float:
        return self.confidence(self.integers.rule.threshold)

    def _with_threshold(self, threshold: float) -> Self:
        lead, rule = self._map.lead(threshold), self.integers.rule
        rule = replace(rule, threshold=lead, release=min(rule.release, lead))
        return replace(self, integers=replace(self.integers, rule=rule))

    def judge(self, recording: Recording, backend: Backend, pitch_hz: float | None) -> Verdict:
        return self.verdict_on(self.pool(recording, backend))

    def classify_solo(
        self, recording: Recording, backend: Backend
    ) -> tuple[Verdict, list[Detected]]:
        """The chip is late by a time that varies, so a span of a note is moved to its onset."""
        verdict, spans = super().classify_solo(recording, backend)
        if not (self.onset_weight and self.calibration and spans):
            return verdict, spans
        onsets, notes, last_end = find_onsets(recording), [], 0.0
        for span in spans:
            misses = np.abs(onsets - span.start)
            fits = (misses < NEAR_ONSET) & (onsets >= last_end) & (onsets < span.end)
            start = float(onsets[fits][misses[fits].argmin()]) if fits.any() else span.start
            notes.append(Detected(start, last_end := span.end, span.label, span.confidence))
        return verdict, notes

    def pool(self, recording: Recording, backend: Backend) -> Pool:
        pool = Pool(self.onset_weight, self._map.caution)
        chunks = whole_sound(recording, self.integers.sample_rate)
        for heard in backend.recognise(self.integers, chunks):
            pool.add(heard.scores, heard.detections)
        return pool

    def verdict_on(self, pool: Pool) -> Verdict:
        """The pooled scores rank the labels. The best one has the confidence of its span."""
        chances, presence = softmax(pool.scores / self.temperature), pool.presence
        if self.calibration and (label := self.verdict(chances).label):
            best = self.labels.index(label)
            confidence = self.confidence(pool.peak_lead(best))
            # The others share what is left, but stay under the best. The rest is for no sound.
            others = np.delete(chances, best)
            room = (1 - confidence) / (others.sum() + 1e-300)
            chances *= min(room, 0.99 * confidence / (others.max(initial=0) + 1e-300))
            # One label stands out of the others, so any doubt is whether there is a sound at all.
            chances[best], presence = confidence, min(presence, confidence)
        verdict = self.verdict(chances)
        if presence < self.least_presence:
            reason = f"{UNLIKE}: it is only noise or clicks"
            return replace(verdict, label=None, family=None, reason=reason)
        return verdict

    def reports(
        self, sound: Source, rate: float | None, backend: Backend, watch: Watch | None
    ) -> Iterator[Detected]:
        steps = 0

        def show(piece: Recognition) -> None:
            nonlocal steps
            first, steps = steps, steps + len(piece.scores)
            if watch:
                times = (np.arange(first, steps) + 0.5) * self._step_seconds - self.timing.lag
                watch(times, self._map.confidence(leads_of(piece.scores)[:, :-1]))

        if isinstance(sound, Iterator):
            return self.detect_in(self.chunks_of(sound, live=True), backend, show, "both")
        return self.detect_in(self.chunks_of(blocks_of(sound, rate)), backend, show, "both")

    @property
    def _step_seconds(self) -> float:
        return self.integers.step / self.integers.sample_rate

    def chunks_of(self, blocks: Iterable[Block], *, live: bool = False) -> Iterator[Samples]:
        """What `detect` gives the chip. At its end it raises if there was nothing to hear."""
        rate, count = self.integers.sample_rate, 0
        chunks = live_chunks(watch_band(blocks, rate / 2), rate)
        while some := list(islice(chunks, 1 if live else GATHERED)):
            count += sum(map(len, some))
            yield np.concatenate(some)
        if not count:
            raise NothingToHear("it has no samples")

    def detect_in(
        self,
        chunks: Iterable[Samples],
        backend: Backend,
        watch: Callable[[Recognition], object] | None = None,
        when: When = "end",
    ) -> Iterator[Detected]:
        """`detect` for samples at the recogniser's rate, which may come from a live source.

        `watch` sees each of the back end's results before the spans that closed in it.
        """
        heard = 0

        def counted() -> Iterator[Samples]:
            nonlocal heard
            for chunk in chunks:
                heard += len(chunk)
                yield chunk
            yield np.zeros(TAIL, np.int16)

        def detections() -> Iterator[Detection | Opening]:
            for piece in backend.recognise(self.integers, counted()):
                if watch:
                    watch(piece)
                yield from piece.detections
                if piece.open:
                    yield piece.open

        return self.spans(detections(), when, lambda: heard / self.integers.sample_rate)

    def spans(
        self,
        found: Iterable[Detection | Opening],
        when: When = "end",
        heard: Callable[[], float] = lambda: math.inf,
    ) -> Iterator[Detected]:
        """The chip's reports in seconds and words. No span starts before the last one's end.

        Nor does one run on into the TAIL, past the seconds that have been `heard`.
        """

        def reports() -> Iterator[Detected]:
            step, end, opened = self._step_seconds, 0.0, None
            for span in found:
                start = min(max((span.first + 1) * step - self.timing.lead, end), heard())
                if span.first != opened:
                    opened = span.first
                    yield self._report(start, math.inf, span.label, self.integers.rule.threshold)
                if isinstance(span, Detection):
                    end = min(max((span.last + 1) * step - self.timing.lag, start + step), heard())
                    yield self._report(start, end, span.label, span.lead)

        return chosen(reports(), when)

    def _report(self, start: float, end: float, label: int, lead: int) -> Detected:
        span = ChipSpan(start, end, self.labels[label], self.confidence(lead))
        span.margin = lead
        return span


def for_chip(model: Model) -> ChipModel:
    """The same model. Raises InputError, saying how to get one, if it is not for the chip."""
    model.recogniser  # noqa: B018
    return cast(ChipModel, model)


def whole_sound(recording: Recording, rate: int) -> Iterator[Samples]:
    """What `classify` gives the chip: all of the sound at full scale, whatever zeros come first."""
    require_length(recording.seconds, "clip")
    require_below(recording, rate / 2)
    chunks = dropwhile(lambda chunk: not chunk.any(), bank_samples(recording, rate))
    first = next(chunks)
    return chain([np.trim_zeros(first, "f")], chunks, [np.zeros(TAIL, np.int16)])
