"""Runs a recogniser along a stream, with the same result however that is divided into chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from houghchip.model.branches import branches
from houghchip.model.edges import Integers, Samples, as_samples
from houghchip.model.recogniser.design import SLEEP_SCORE, Layer, Recogniser, Rule
from houghchip.model.recogniser.front_end import FRAME, FrontEnd
from houghchip.model.recogniser.golden import (
    Detector,
    Frames,
    next_features,
    outputs,
    steady_past,
    totals,
)
from houghchip.model.recogniser.meter import Measures, Meter
from houghchip.model.recogniser.results import Opening, Recognition

BLOCK = 1024 * FRAME  # the most samples that are measured at once, in whole steps


class Stages(NamedTuple):
    """The stages of the golden model or of the fast engine. Each keeps the state of one stream."""

    meter: Callable[[FrontEnd], Callable[[Samples], Measures]]
    features: Callable[[FrontEnd], Callable[[Measures], Frames]]
    network: Callable[[tuple[Layer, ...]], Callable[[Integers], Integers]]
    detector: Callable[[Rule], Detector]


def in_whole_steps(chunks: Iterable[Samples], step: int) -> Iterator[Samples]:
    """Yield a stream's samples as they come. Those short of a last whole step are dropped."""
    held = np.empty(0, np.int16)
    for chunk in map(as_samples, chunks):
        held = np.concatenate([held, chunk]) if len(held) else chunk
        whole = len(held) // step * step
        for start in range(0, whole, BLOCK):
            yield held[start : min(start + BLOCK, whole)]
        held = held[whole:].copy()  # the caller may use its chunk again


def frames(front_end: FrontEnd, chunks: Iterable[Samples], stages: Stages) -> Iterator[Measures]:
    """Yield the measures of a stream's whole frames."""
    return map(stages.meter(front_end), in_whole_steps(chunks, FRAME))


class Scorer:
    """Runs a network on a stream's next frames. A frame may wait for the rest of its step."""

    def __init__(self, layers: tuple[Layer, ...], stages: Stages) -> None:
        self._network = stages.network(layers)
        self._inputs = layers[0].inputs
        self._classes = layers[-1].units
        self._waiting: Integers | None = None

    def __call__(self, frames: Frames) -> tuple[Integers, Integers]:
        """Return the inputs and the scores of the steps that these frames complete.

        A step sleeps if its last frame does. The network then does not hear it at all.
        """
        features = frames.features
        step_frames = self._inputs // features.shape[1]
        waited = 0
        if self._waiting is not None:
            waited = len(self._waiting)
            features = np.concatenate([self._waiting, features])
        whole = len(features) // step_frames * step_frames
        self._waiting = features[whole:] if whole < len(features) else None

        inputs = features[:whole].reshape(-1, self._inputs)
        awake = ~frames.asleep[step_frames - 1 - waited :: step_frames]
        if awake.all():
            return inputs, self._network(inputs)
        scores = np.zeros((len(inputs), self._classes), np.int64)
        scores[:, -1] = SLEEP_SCORE
        scores[awake] = self._network(inputs[awake])
        return inputs, scores


def recognise(
    recogniser: Recogniser, chunks: Iterable[Samples], stages: Stages, trace: bool
) -> Iterator[Recognition]:
    """Do what `Backend.recognise` describes."""
    blocks = _features(recogniser.front_end, chunks, stages, recogniser.step)
    return _recognise_frames(recogniser, blocks, stages, trace)


def recognise_each(
    recognisers: Sequence[Recogniser], chunks: Iterable[Samples], stages: Stages
) -> list[Iterator[Recognition]]:
    """Do what `Backend.recognise_each` describes, with one pass of each distinct front end."""
    users: dict[FrontEnd, list[Recogniser]] = {}
    for recogniser in recognisers:
        users.setdefault(recogniser.front_end, []).append(recogniser)

    frames_for: dict[FrontEnd, list[Iterator[Frames]]] = {}
    for front_end, own_chunks in zip(users, branches(chunks, len(users)), strict=True):
        shortest_step = min(recogniser.step for recogniser in users[front_end])
        blocks = _features(front_end, own_chunks, stages, shortest_step)
        frames_for[front_end] = branches(blocks, len(users[front_end]))
    return [
        _recognise_frames(recogniser, frames_for[recogniser.front_end].pop(), stages, trace=False)
        for recogniser in recognisers
    ]


def _features(
    front_end: FrontEnd, chunks: Iterable[Samples], stages: Stages, step: int
) -> Iterator[Frames]:
    """Run a front end on whole steps of so many samples, and yield the features of their frames."""
    meter = stages.meter(front_end)
    features = stages.features(front_end)
    for samples in in_whole_steps(chunks, step):
        yield features(meter(samples))


def _recognise_frames(
    recogniser: Recogniser, blocks: Iterable[Frames], stages: Stages, trace: bool
) -> Iterator[Recognition]:
    """Run a recogniser's network and its rule on the features of its front end."""
    scorer = Scorer(recogniser.layers, stages)
    detector = stages.detector(recogniser.rule)
    for block in blocks:
        features, scores = scorer(block)
        closed = tuple(detector.hear(scores))
        span = detector.span
        still_open = Opening(span.first, span.label) if span else None
        yield Recognition(scores, closed, features.astype(np.int64) if trace else None, still_open)

    # The end of the stream adds no step, but closes the open span.
    no_scores = np.empty((0, recogniser.classes), np.int64)
    no_features = np.empty((0, recogniser.sizes[0]), np.int64)
    yield Recognition(no_scores, tuple(detector.close()), no_features if trace else None)


class Features:
    """Turns the next frames' measures into features, and keeps their past."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._past = steady_past(np.zeros((1, len(front_end.bands)), np.int64))

    def __call__(self, measures: Measures) -> Frames:
        frames, self._past = next_features(self._front_end, measures, self._past)
        return frames


class Network:
    """Turns the next steps' features into scores, and keeps the past that each layer needs."""

    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._layers = layers
        self._pasts = [np.zeros((layer.reach, layer.inputs), np.int64) for layer in self._layers]

    def __call__(self, values: Integers) -> Integers:
        for n, layer in enumerate(self._layers):
            inputs = np.vstack([self._pasts[n], values])
            self._pasts[n] = inputs[len(values) :]
            last = n == len(self._layers) - 1
            values = outputs(layer, totals(layer, inputs), last=last)
        return values


GOLDEN = Stages(Meter, Features, Network, Detector)
