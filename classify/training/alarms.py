"""Runs a network over background in the chip's integers, to find and to count its false alarms."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d

from houghchip.classify.base.trainer import AlarmRate
from houghchip.classify.recogniser.confidence import leads_of
from houghchip.classify.recogniser.model import ChipModel
from houghchip.classify.training import conditions
from houghchip.classify.training.background import SPEECH, Part, shipped_background
from houghchip.classify.training.conditions import BANDS, FRAME_RATE, Measures
from houghchip.classify.training.shape import INPUTS
from houghchip.model.edges import Integers
from houghchip.model.recogniser import FRAME, STEP, Detection, Layer, Rule
from houghchip.model.recogniser.fast import Detector, Network, features

ATTACK = 2  # the steps for which a class must lead before its span opens
APART = 12  # steps: two peaks that are nearer are one false alarm
BEFORE, AFTER = 112, 16  # the frames that are kept around a false alarm
TAIL_PEAKS = 40  # the highest peaks, from which the rate of still higher ones is estimated

BACKWARDS_SHARE, BANDS_UP = 0.25, (-1, 0, 0, 0, 1, 1, 2)
CROWD_SHARE, CROWD_RANGE = 0.25, 40  # the second in gain steps


def scores_of(layers: tuple[Layer, ...], measures: Measures) -> Integers:
    """[step, class] of a stream that starts from silence."""
    frames = features(np.concatenate([conditions.SILENCE, measures]))[0]
    steps = len(frames) * FRAME // STEP
    return Network(layers)(frames[: steps * STEP // FRAME].reshape(steps, INPUTS))


def spans_in(scores: Integers, rule: Rule) -> list[Detection]:
    """All spans of a whole stream, the one that is open at its end included."""
    detector = Detector(rule)
    return [*detector.hear(scores), *detector.close()]


def sustained_leads(scores: Integers, named: int) -> Integers:
    """[step, class]: the lead that each named class holds from a step on for ATTACK steps."""
    leads = leads_of(scores)[:, :named]
    return np.minimum(leads[1:], leads[:-1])


def varied(chunks: Iterable[Measures], random: Generator) -> Iterator[Measures]:
    """Each chunk at another speed and through another microphone, so that it holds new alarms."""
    for chunk in chunks:
        played = chunk[np.arange(0, len(chunk) - 1, np.exp(random.uniform(-0.2, 0.1))).astype(int)]
        gains = conditions.microphones(1, random)[0].astype(np.int16)
        played[..., 0] = np.maximum(played[..., 0] + gains, 0)
        yield played


def stranger(chunks: Iterable[Measures], random: Generator) -> Iterator[Measures]:
    """Some chunks as sound that the background lacks: other voices, other languages and crowds."""
    for chunk in chunks:
        if random.random() < BACKWARDS_SHARE:
            chunk = chunk[::-1]
        # A band is half an octave, so two bands up a reader is a shouting child.
        chunk = chunk[:, (np.arange(BANDS) - random.choice(BANDS_UP)).clip(0, BANDS - 1)]
        if random.random() < CROWD_SHARE:
            tracks = np.stack([np.roll(chunk, random.integers(len(chunk)), 0) for _ in range(3)])
            gains = -random.uniform(0, CROWD_RANGE, (len(tracks), 1, 1, 1)).astype(np.float32)
            chunk = conditions.mixed(tracks[:, None], gains)[0, 1:].astype(np.int16)
        yield chunk


def _peaks(layers: tuple[Layer, ...], named: int, chunk: Measures) -> tuple[Integers, Integers]:
    """The frames at which a low threshold would open a span, and the highest that still would."""
    sustained = sustained_leads(scores_of(layers, chunk), named).max(axis=1)
    highest = sustained == maximum_filter1d(sustained, 2 * APART + 1)
    steps = np.flatnonzero(highest)
    steps = steps[np.diff(steps, prepend=-2 * APART) > APART]  # a plateau is one peak
    return (steps + ATTACK) * STEP // FRAME, sustained[steps]


def worst_alarms(
    layers: tuple[Layer, ...], named: int, chunks: Iterable[Measures], count: int
) -> list[Measures]:
    """The stretches of background that come nearest to opening a span: hard negatives."""
    worst: list[tuple[int, Measures]] = []
    for chunk in chunks:
        frames, leads = _peaks(layers, named, chunk)
        around = np.arange(-BEFORE, AFTER)
        highest = np.argsort(-leads)[:count]
        found = [(leads[n], chunk.take(frames[n] + around, axis=0, mode="clip")) for n in highest]
        worst = heapq.nlargest(count, worst + found, key=lambda alarm: alarm[0])
    return [measures for _, measures in worst]


@dataclass(frozen=True)
class AlarmCurve:
    """How often each threshold is passed in some background."""

    #: The leads of the highest peaks, falling, and the hours in which they lay.
    leads: Integers
    hours: float

    @classmethod
    def of(cls, layers: tuple[Layer, ...], named: int, chunks: Iterable[Measures]) -> Self:
        leads, frames = [np.zeros(0, np.int64)], 0
        for chunk in chunks:
            leads.append(_peaks(layers, named, chunk)[1])
            frames += len(chunk)
        return cls(-np.sort(-np.concatenate(leads)), frames / FRAME_RATE / 3600)

    @classmethod
    def join(cls, curves: Sequence[Self]) -> Self:
        leads = np.concatenate([curve.leads for curve in curves])
        return cls(-np.sort(-leads), sum(curve.hours for curve in curves))

    def count(self, threshold: int) -> int:
        return int((self.leads >= threshold).sum())

    def an_hour(self, threshold: int) -> float:
        """Counted where there are many. Rarer alarms follow an exponential fit to the highest."""
        tail = self.leads[:TAIL_PEAKS]
        if len(tail) < 2 or threshold <= tail[-1]:
            return self.count(threshold) / self.hours
        scale = max(float(np.mean(tail[:-1] - tail[-1])), 1.0)
        return float(len(tail) * np.exp((tail[-1] - threshold) / scale) / self.hours)


def unheard_alarms(model: ChipModel) -> dict[str, AlarmRate]:
    """By kind, a model's false alarms in shipped background that no training ever hears."""
    if SPEECH in model.about.get("background_left_out", ()):  # speech is one of its classes
        return {}
    recogniser, speech = model.recogniser, shipped_background().of(Part.TEST).measures
    spans = spans_in(scores_of(recogniser.layers, speech), recogniser.rule)
    return {"unheard speech": AlarmRate(len(spans), len(speech) / FRAME_RATE / 3600)}
