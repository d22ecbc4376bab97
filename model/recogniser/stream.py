"""Runs a recogniser along a stream, with the same result however that is divided into chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from houghchip.model.bank.config import HALF_BAND
from houghchip.model.branches import branches
from houghchip.model.edges import Integers, Samples, as_samples
from houghchip.model.recogniser import golden
from houghchip.model.recogniser.design import FRAME, STEP, FrontEnd, Layer, Recogniser, Rule
from houghchip.model.recogniser.golden import LONGEST_PERIOD, Detector, outputs, totals
from houghchip.model.recogniser.results import Opening, Recognition

BLOCK = 256 * STEP  # samples that are measured at once

Measure = Callable[[FrontEnd, Samples], Integers]


class Stages(NamedTuple):
    """The stages of a recogniser, from the golden model or from the fast engine."""

    measure: Measure
    features: Callable[[Integers, int], tuple[Integers, int]]
    network: Callable[[tuple[Layer, ...]], Callable[[Integers], Integers]]
    detector: Callable[[Rule], Detector]


def _samples_remembered(front_end: FrontEnd) -> int:
    """Return how many samples before a frame its measures can depend on, in whole frames."""
    bank = front_end.bank
    # An edge depends on the array's span and a column on each side, and its jitter on two periods.
    edge_reach = bank.array.span + 2 + 2 * LONGEST_PERIOD
    reach = max(
        (len(HALF_BAND) + len(channel.taps) + edge_reach) << channel.octave
        for channel in bank.channels
    )
    frames = reach // FRAME + 1
    return (frames + 1) * FRAME  # the level of one more frame sets the gain of the first


def _measure_in_blocks(
    front_end: FrontEnd, chunks: Iterable[Samples], measure: Measure, step: int
) -> Iterator[Integers]:
    """Yield the measures of whole steps, as soon as their samples have come.

    Each block starts with the last frame of the block before, which `features` needs.
    """
    most_past = _samples_remembered(front_end) + FRAME
    # The first `past` samples of `held` have been measured already. A stream starts from silence.
    past = FRAME
    held = np.zeros(past, np.int16)
    for chunk in chunks:
        held = np.concatenate([held, as_samples(chunk)])
        while len(held) - past >= step:
            whole_steps = (len(held) - past) // step
            end = past + min(whole_steps * step, BLOCK)
            yield measure(front_end, held[:end])[past // FRAME - 1 :]
            past = min(end, most_past)
            held = held[end - past :]


def _frames(
    front_end: FrontEnd, chunks: Iterable[Samples], stages: Stages, step: int
) -> Iterator[Integers]:
    """Run a front end, and yield the features of its frames, in whole steps of so many samples."""
    peak = 0
    for measures in _measure_in_blocks(front_end, chunks, stages.measure, step):
        frames, peak = stages.features(measures, peak)
        yield frames


def recognise(
    recogniser: Recogniser, chunks: Iterable[Samples], stages: Stages, trace: bool
) -> Iterator[Recognition]:
    """Do what `Backend.recognise` describes, with the given stages."""
    frames = _frames(recogniser.front_end, chunks, stages, recogniser.step)
    return _recognise_frames(recogniser, frames, stages, trace)


def recognise_each(
    recognisers: Sequence[Recogniser], chunks: Iterable[Samples], stages: Stages
) -> list[Iterator[Recognition]]:
    """Do what `Backend.recognise_each` describes, with one pass of each distinct front end."""
    users: dict[FrontEnd, list[Recogniser]] = {}
    for recogniser in recognisers:
        users.setdefault(recogniser.front_end, []).append(recogniser)

    frames_for: dict[FrontEnd, list[Iterator[Integers]]] = {}
    for front_end, own_chunks in zip(users, branches(chunks, len(users)), strict=True):
        shortest_step = min(recogniser.step for recogniser in users[front_end])
        frames = _frames(front_end, own_chunks, stages, shortest_step)
        frames_for[front_end] = branches(frames, len(users[front_end]))
    return [
        _recognise_frames(recogniser, frames_for[recogniser.front_end].pop(), stages, trace=False)
        for recogniser in recognisers
    ]


def _whole_steps(blocks: Iterable[Integers], features_a_step: int) -> Iterator[Integers]:
    """Turn a row for each frame into a row for each step. A frame may wait for the next block."""
    waiting = np.empty(0, np.int64)
    for frames in blocks:
        features = np.concatenate([waiting, frames.ravel()]) if len(waiting) else frames.ravel()
        in_whole_steps = len(features) // features_a_step * features_a_step
        waiting = features[in_whole_steps:]
        if in_whole_steps:
            yield features[:in_whole_steps].reshape(-1, features_a_step)


def _recognise_frames(
    recogniser: Recogniser, frames: Iterable[Integers], stages: Stages, trace: bool
) -> Iterator[Recognition]:
    """Run a recogniser's network and its rule on the features of its front end."""
    network = stages.network(recogniser.layers)
    detector = stages.detector(recogniser.rule)
    features_a_step = recogniser.sizes[0]
    for by_step in _whole_steps(frames, features_a_step):
        scores = network(by_step)
        closed = tuple(detector.hear(scores))
        span = detector.span
        still_open = Opening(span.first, span.label) if span else None
        yield Recognition(scores, closed, by_step if trace else None, still_open)

    # The end of the stream adds no step, but closes the open span.
    no_scores = np.empty((0, recogniser.classes), np.int64)
    no_features = np.empty((0, features_a_step), np.int64)
    yield Recognition(no_scores, tuple(detector.close()), no_features if trace else None)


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


GOLDEN = Stages(golden.measure, golden.features, Network, Detector)
