"""The recogniser's golden model: the specification, from samples to spans.

    samples -> measure -> features -> totals and outputs of each layer -> Detector -> spans

A stream starts as if digital silence had always come before it, with every layer's past at 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from houghchip.model.bank import BANK_FRAME
from houghchip.model.bank.golden import amplify, log_steps, magnitudes
from houghchip.model.edges import Integers, Samples
from houghchip.model.golden import find_edges
from houghchip.model.recogniser.design import (
    FINE,
    FRAME,
    MAX_SCORE,
    MOST_ACTIVE,
    FrontEnd,
    Layer,
    Rule,
)
from houghchip.model.recogniser.results import Detection

#: A longer period counts as this long. It is in a band's own samples.
LONGEST_PERIOD = 31
#: The mean votes of a frame's edges are given as their distance from this, in units of 1 / FINE.
USUAL_VOTES = 80
#: A term is a signed feature. It is clipped to this size, and MIDDLE is added to make it a byte.
LARGEST_TERM = 127
MIDDLE = 128
#: A change of level is multiplied by this, so that it uses more of a term's range.
CHANGE_SCALE = 4

# Levels are logarithms, in steps of 0.38 dB.
#: The range of levels that the features describe, 60 dB. A band's shape is DEPTH if it is the
#: loudest, and 0 if it lies this far under the loudest. No frame counts as quieter than DEPTH.
DEPTH = 160
#: A band whose shape is FAINT or less is mostly noise, so its terms are 0. They fade in as the
#: shape rises, and have their full size from FAINT + CLEAR on.
FAINT = 40
CLEAR = 64
#: The running maximum of the level falls by one step in this many frames, or 4 dB a second.
FRAMES_A_STEP_DOWN = 4


def measure(front_end: FrontEnd, samples: Samples) -> Integers:
    """Return the `MEASURES` of each band in each whole frame, as [frame, band, measure]."""
    bank = front_end.bank
    # A band's gain comes from its level in the frame before, so a silent frame goes first.
    frames = 1 + len(samples) // FRAME
    bands = magnitudes(bank, np.pad(samples, (FRAME, 0))[: frames * FRAME])

    measures = []
    for channel, usual_period, band in zip(bank.channels, front_end.periods, bands, strict=True):
        # Each octave down has half the samples. The sum is scaled to the bank's shorter frame.
        sums = band.reshape(frames, -1).sum(axis=1)
        levels = log_steps((sums << channel.octave) // (FRAME // BANK_FRAME))
        edges = find_edges(bank.array, amplify(band, levels))
        # An edge belongs to the frame of the last sample that it depends on.
        frame_of_edge = (edges.phase + bank.array.span + 1) // (FRAME >> channel.octave)
        periods, jitters = _periods_and_jitters(edges.phase)
        period = _mean_by_frame(periods, usual_period, frame_of_edge, frames)
        jitter = _mean_by_frame(jitters, 0, frame_of_edge, frames)
        votes = _mean_by_frame(edges.votes, USUAL_VOTES, frame_of_edge, frames)
        measures.append([levels, period, jitter, votes])
    return np.array(measures).transpose(2, 0, 1)[1:]


def _periods_and_jitters(phases: Integers) -> tuple[Integers, Integers]:
    """Return the period that ends at each edge, and how much it differs from the one before."""
    # A rectified wave has two edges in a period. The first two edges have none to look back to.
    periods = np.full(len(phases), LONGEST_PERIOD)
    periods[2:] = np.minimum(phases[2:] - phases[:-2], LONGEST_PERIOD)
    changes = np.abs(np.diff(periods, prepend=LONGEST_PERIOD))
    # After a long gap the jitter is 0. Otherwise it would depend on sound from any time ago.
    jitters = np.where(periods < LONGEST_PERIOD, changes, 0)
    return periods, jitters


def _mean_by_frame(values: Integers, usual: int, frame_of_edge: Integers, frames: int) -> Integers:
    """Return each frame's mean of a value of its edges, less `usual`, in units of 1 / FINE.

    A frame without edges gets 0.
    """
    counts = np.bincount(frame_of_edge, minlength=frames)[:frames]
    sums = np.bincount(frame_of_edge, values, minlength=frames)[:frames].astype(np.int64)
    means = FINE * sums // np.maximum(counts, 1)
    return np.where(counts > 0, (means - usual).clip(-LARGEST_TERM, LARGEST_TERM), 0)


def features(measures: Any, peak: Any = 0) -> tuple[Any, Any]:
    """Turn measures [..., frame, band, measure] into the network's bytes [..., frame, feature].

    The first frame gets no features, and is only there for the second to be compared with.
    `peak` is the running maximum of the loudest band's level, times FRAMES_A_STEP_DOWN. Its value
    after the last frame is returned too. Training runs this on JAX's arrays, so it uses the array
    API.
    """
    xp = measures.__array_namespace__()

    def change(levels: Any, axis: int) -> Any:
        return xp.clip(CHANGE_SCALE * xp.diff(levels, axis=axis), -LARGEST_TERM, LARGEST_TERM)

    levels_with_first = measures[..., 0]
    loudest_with_first = xp.maximum(levels_with_first.max(axis=-1), DEPTH)
    levels = levels_with_first[..., 1:, :]
    loudest = loudest_with_first[..., 1:]

    # The features of each band, in the order of BAND_FEATURES.
    shape = xp.maximum(levels - loudest[..., None] + DEPTH, 0)[..., None]
    level_change = change(levels_with_first, axis=-2)[..., None]
    edge_means = measures[..., 1:, :, 1:]
    terms = xp.concat([level_change, edge_means], axis=-1)
    weight = xp.clip(shape - FAINT, 0, CLEAR)
    by_band = xp.concat([shape, MIDDLE + terms * weight // CLEAR], axis=-1)

    # In each frame, peak = max(peak - 1, FRAMES_A_STEP_DOWN * loudest). With the number of frames
    # added to both sides that is a plain running maximum, which needs no loop.
    elapsed = xp.arange(1, loudest.shape[-1] + 1, dtype=loudest.dtype)
    highest = xp.maximum.accumulate(FRAMES_A_STEP_DOWN * loudest + elapsed, axis=-1)
    peaks = xp.maximum(highest, peak) - elapsed

    # The features of the whole frame, in the order of FRAME_FEATURES.
    fall = xp.minimum(peaks // FRAMES_A_STEP_DOWN - loudest, DEPTH)
    rise = MIDDLE + change(loudest_with_first, axis=-1)
    by_frame = xp.stack([fall, rise], axis=-1)

    all_bands = by_band.reshape(*loudest.shape, -1)
    return xp.concat([all_bands, by_frame], axis=-1), peaks[..., -1]


def totals(layer: Layer, inputs: Integers, dtype: type = np.int64) -> Integers:
    """Return each unit's bias plus its weighted inputs, as [step, unit].

    The first `layer.reach` steps of `inputs` get no totals, and are only the past of the others.
    The products are worked out in `dtype`.
    """
    weights: Any = layer.weights.astype(dtype)
    inputs = inputs.astype(dtype)
    steps = len(inputs) - layer.reach
    sums: Any = 0
    for tap in range(layer.kernel):
        start = layer.reach - tap * layer.dilation
        delayed = inputs[start:][:steps]
        if layer.depthwise:
            sums += delayed * weights[:, tap, 0]
        else:
            sums += delayed @ weights[:, tap].T
    return np.asarray(sums, np.int64) + layer.biases


def outputs(layer: Layer, totals: Integers, *, last: bool) -> Integers:
    """Scale and clip a layer's totals: to bytes, which is a ReLU, or to the `last` one's scores."""
    scaled = totals >> layer.shifts
    if last:
        return scaled.clip(-MAX_SCORE, MAX_SCORE)
    return scaled.clip(0, MOST_ACTIVE)


def _leads(scores: Integers) -> Integers:
    """Return each class's score less the best of all the other classes, as [step, class]."""
    ranked = np.sort(scores)
    best = ranked[:, -1:]
    second_best = ranked[:, -2:-1]
    return scores - np.where(scores == best, second_best, best)


@dataclass
class Detector:
    """Applies a rule to the scores of one stream, which opens and closes its spans."""

    rule: Rule
    #: The number of steps so far.
    step: int = 0
    #: The named class with the largest lead in the last step.
    best: int = 0
    #: For how many steps in a row that class has been the best, and has met the threshold.
    run: int = 0
    #: The span that is open.
    span: Detection | None = None

    def hear(self, scores: Integers) -> Iterator[Detection]:
        """Take the next steps' scores, and yield each span as it closes."""
        rule = self.rule
        for leads in _leads(scores)[:, : rule.named].tolist():
            best = leads.index(max(leads))
            if leads[best] < rule.threshold:
                self.run = 0
            elif best == self.best:
                self.run += 1
            else:
                self.run = 1
            self.best = best

            span = self.span
            if span and leads[span.label] >= rule.release:
                self.span = span._replace(last=self.step, lead=max(span.lead, leads[span.label]))
            elif span and self.step - span.last >= rule.hold:
                yield from self.close()

            if not self.span and self.run >= rule.attack:
                self.span = Detection(first=self.step, last=self.step, label=best, lead=leads[best])
            self.step += 1

    def close(self) -> Iterator[Detection]:
        """Close the open span and yield it, if there is one. The end of a stream does this too."""
        span = self.span
        self.span = None
        if span:
            yield span
