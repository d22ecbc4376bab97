"""The recogniser's fast engine: the golden model's stages, from engine/recogniser.c."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from houghchip.model.bank.packing import packed
from houghchip.model.edges import Integers, Samples, as_samples
from houghchip.model.engine import best, call
from houghchip.model.recogniser import golden
from houghchip.model.recogniser.design import (
    BAND_FEATURES,
    FRAME,
    FRAME_FEATURES,
    MAX_SCORE,
    MAX_UNITS,
    MEASURES,
    MOST_ACTIVE,
    FrontEnd,
    Layer,
)
from houghchip.model.recogniser.results import Detection
from houghchip.model.recogniser.stream import Stages

LANES, UNITS = 16, 4  # a layer's inputs and units are padded to multiples of these
NO_SPAN = Detection(0, 0, -1, 0)


def measure(front_end: FrontEnd, samples: Samples) -> Integers:
    samples, frames = as_samples(samples), len(samples) // FRAME
    periods = np.array(front_end.periods, np.int32)
    out = np.empty((frames, len(periods), len(MEASURES)), np.int64)
    call(best("measure"), packed(front_end.bank), periods, samples, frames, out)
    return out


def features(measures: Integers, peak: int = 0) -> tuple[Integers, int]:
    """`golden.features` of one stream."""
    measures, (frames, bands, _) = np.ascontiguousarray(measures, np.int64), measures.shape
    out = np.empty((frames - 1, bands * len(BAND_FEATURES) + len(FRAME_FEATURES)), np.int64)
    return out, call("frame_features", measures, frames, bands, peak, out)


class Network:
    """Turns the next steps' features into scores, and keeps the past that each layer needs."""

    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._layers = [_packed(layer, last=n == len(layers)) for n, layer in enumerate(layers, 1)]
        shapes = [*((x.reach, _width(x)) for x in layers), (0, layers[-1].units)]
        self._pasts = [np.zeros(shape, np.int16) for shape in shapes]

    def __call__(self, values: Integers) -> Integers:
        steps, inputs = values.shape
        known = [np.zeros((len(past) + steps, past.shape[1]), np.int16) for past in self._pasts]
        for rows, past in zip(known, self._pasts, strict=True):
            rows[: len(past)] = past
        new = [rows[len(rows) - steps :] for rows in known]
        new[0][:, :inputs] = values
        for layer, given, made in zip(self._layers, new, new[1:], strict=False):
            call(best("layer"), layer, given, steps, made, made.shape[1])
        self._pasts = [rows[steps:] for rows in known]
        return new[-1].astype(np.int64)


def _width(layer: Layer) -> int:
    return layer.inputs + -layer.inputs % LANES


def _packed(layer: Layer, *, last: bool) -> bytes:
    """`Layer` in engine/recogniser.c."""
    limits = (-MAX_SCORE, MAX_SCORE) if last else (0, MOST_ACTIVE)
    sizes = layer.units, _width(layer), layer.kernel, layer.dilation, layer.depthwise, *limits
    tables = np.zeros((2, MAX_UNITS), np.int32)
    tables[:, : layer.units] = layer.biases, layer.shifts
    weights = layer.weights.T if layer.depthwise else layer.weights.transpose(1, 0, 2)
    spare = 0 if layer.depthwise else -layer.units % UNITS
    rows = np.zeros((len(weights), weights.shape[1] + spare, _width(layer)), np.int16)
    rows[:, : weights.shape[1], : layer.inputs] = weights
    return np.array(sizes, np.int32).tobytes() + tables.tobytes() + rows.tobytes()


class Detector(golden.Detector):
    def hear(self, scores: Integers) -> Iterator[Detection]:
        fields = *astuple(self.rule), self.step, self.best, self.run, *(self.span or NO_SPAN)
        state, closed = np.array(fields, np.int64), np.empty((len(scores), 4), np.int64)
        scores = np.ascontiguousarray(scores, np.int64)
        count = call("follow_rule", state, scores, *scores.shape, closed)
        *_, self.step, self.best, self.run, first, last, label, lead = state.tolist()
        self.span = Detection(first, last, label, lead) if label >= 0 else None
        return map(Detection._make, closed[:count].tolist())


FAST = Stages(measure, features, Network, Detector)
