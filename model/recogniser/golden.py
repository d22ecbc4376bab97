"""The recogniser's golden model: the specification, from measures to spans.

`meter.py` makes the measures. A stream starts awake, as if digital silence had always come before
it, and with every layer's past at 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from houghchip.model.edges import Integers
from houghchip.model.recogniser.design import MAX_SCORE, MOST_ACTIVE, Layer, Rule
from houghchip.model.recogniser.front_end import FRONT_END, FULL_SCALE_LEVEL, FrontEnd
from houghchip.model.recogniser.meter import LARGEST_TERM
from houghchip.model.recogniser.results import Detection

MIDDLE = 128  # the byte of a term that is 0
# In steps of level, of 0.38 dB each:
QUIETEST = 80  # no band counts as fainter. It is a microphone's own noise, and hides rounding
DEPTH = 160  # a band this far under the loudest has no shape, and no frame counts as fainter
FAINT = 40  # a band's terms start at this shape,
CLEAR = 64  # and are whole this much above it
FRAMES_A_STEP_DOWN = 4  # so the running maximum falls by 4 dB a second
#: A band's noise floor is its least level in the present block of frames and so many blocks before.
#: That is 0.6 to 0.8 s, and it takes a chip only one register for each block.
FLOOR_BLOCK = 8
EARLIER_BLOCKS = 3
#: The array rests during sleep. A frame has no periods if one of so many before it was asleep: one
#: frame passes before the chip knows that a band has risen, and one while the array settles.
WAKING_FRAMES = 2

Array = Any  # of NumPy or JAX. Training runs the features on both, so they use the array API.


class Past(NamedTuple):
    """What a stream's earlier frames leave to its features. Each may have leading batch axes."""

    #: [frame, band], from the first of the floor's earlier blocks on.
    levels: Array
    #: [1]: the running maximum of the loudest band, times FRAMES_A_STEP_DOWN.
    peak: Array
    #: [frame]: how many quiet frames in a row had ended with each of the last WAKING_FRAMES.
    quiet_runs: Array


class Frames(NamedTuple):
    #: [..., frame, feature]: bytes, in the order of `FrontEnd.feature_names`.
    features: Array
    #: [..., frame]
    asleep: Array


def features(measures: Array, front_end: FrontEnd = FRONT_END) -> Frames:
    """The features of all frames but the first, which stands for all that came before them."""
    past = steady_past(measures[..., :1, :, 0])
    return next_features(front_end, measures[..., 1:, :, :], past)[0]


def steady_past(levels: Array) -> Past:
    """The past at the start of a stream, if the frame `levels` had lasted until then."""
    xp, batch = levels.__array_namespace__(), levels.shape[:-2]
    earlier = xp.repeat(xp.maximum(levels, QUIETEST), EARLIER_BLOCKS * FLOOR_BLOCK, axis=-2)
    zeros = xp.zeros((*batch, WAKING_FRAMES), dtype=xp.int32)
    return Past(earlier, zeros[..., :1], zeros)


def next_features(front_end: FrontEnd, measures: Array, past: Past) -> tuple[Frames, Past]:
    """The features of [..., frame, band, measure], which has one frame or more, and its past."""
    xp, frames = measures.__array_namespace__(), measures.shape[-3]
    known = xp.concat([past.levels, xp.maximum(measures[..., 0], QUIETEST)], axis=-2)
    levels = known[..., -frames:, :]
    heights = levels - noise_floors(known)[..., -frames:, :]
    runs = xp.concat([past.quiet_runs, quiet_runs(front_end, levels, heights, past)], axis=-1)
    asleep = runs >= front_end.frames_to_sleep
    waking = asleep[..., :-2] | asleep[..., 1:-1]

    since_last_frame = known[..., -frames - 1 :, :]
    loudest = xp.maximum(xp.max(since_last_frame, axis=-1), DEPTH)
    now, fallen = loudest[..., 1:], xp.arange(1, frames + 1, dtype=xp.int32)
    highest = xp.maximum.accumulate(FRAMES_A_STEP_DOWN * now + fallen, axis=-1)
    peaks = xp.maximum(highest, past.peak) - fallen
    shape = xp.maximum(levels - now[..., None] + DEPTH, 0)

    def change(track: Array, axis: int) -> Array:
        return xp.clip(4 * xp.diff(track, axis=axis), -LARGEST_TERM, LARGEST_TERM)

    def faded(terms: Array) -> Array:
        """A faint band says little."""
        return MIDDLE + terms * xp.clip(shape - FAINT, 0, CLEAR) // CLEAR

    periods = faded(xp.where(waking[..., None], 0, measures[..., 1]))
    in_order = [
        shape,
        xp.minimum(heights, shape),  # so a sound over silence has one height at any loudness
        faded(change(since_last_frame, -2)),
        periods[..., np.array(front_end.edge_bands, int)],
        xp.minimum(peaks // FRAMES_A_STEP_DOWN - now, DEPTH)[..., None],
        MIDDLE + change(loudest, -1)[..., None],
    ]
    first_kept = (known.shape[-2] // FLOOR_BLOCK - EARLIER_BLOCKS) * FLOOR_BLOCK
    left = Past(known[..., first_kept:, :], peaks[..., -1:], runs[..., -WAKING_FRAMES:])
    return Frames(xp.concat(in_order, axis=-1), asleep[..., WAKING_FRAMES:]), left


def noise_floors(levels: Array) -> Array:
    """[..., frame, band] of all frames but those of the first EARLIER_BLOCKS."""
    xp, (*batch, frames, bands) = levels.__array_namespace__(), levels.shape
    spare = xp.full((*batch, -frames % FLOOR_BLOCK, bands), FULL_SCALE_LEVEL, dtype=levels.dtype)
    blocks = xp.concat([levels, spare], axis=-2).reshape(*batch, -1, FLOOR_BLOCK, bands)
    so_far = xp.minimum.accumulate(blocks, axis=-2)
    floors = so_far[..., EARLIER_BLOCKS:, :, :]
    for back in range(1, EARLIER_BLOCKS + 1):
        floors = xp.minimum(floors, so_far[..., EARLIER_BLOCKS - back : -back, -1:, :])
    return floors.reshape(*batch, -1, bands)[..., : frames - EARLIER_BLOCKS * FLOOR_BLOCK, :]


def quiet_runs(front_end: FrontEnd, levels: Array, heights: Array, past: Past) -> Array:
    """[..., frame]: how many quiet frames in a row end with each, up to `frames_to_sleep`."""
    xp, bands = levels.__array_namespace__(), front_end.bands
    is_loud = levels > xp.asarray([band.quiet_level for band in bands])
    has_risen = heights > xp.asarray([band.quiet_height for band in bands])
    numbers = xp.arange(1, levels.shape[-2] + 1, dtype=xp.int32)
    sounds = xp.where(xp.any(is_loud | has_risen, axis=-1), numbers, -past.quiet_runs[..., -1:])
    last_sound = xp.maximum.accumulate(sounds, axis=-1)
    return xp.minimum(numbers - last_sound, front_end.frames_to_sleep)


def totals(layer: Layer, inputs: Integers, dtype: type = np.int64) -> Integers:
    """[step, unit] for all but the first `layer.reach` steps of `inputs`, which are their past."""
    weights: Any = layer.weights.astype(dtype)
    steps, inputs = len(inputs) - layer.reach, inputs.astype(dtype)
    taps = (inputs[layer.reach - k * layer.dilation :][:steps] for k in range(layer.kernel))
    products = (
        past * weights[:, k, 0] if layer.depthwise else past @ weights[:, k].T
        for k, past in enumerate(taps)
    )
    return np.asarray(sum(products), np.int64) + layer.biases


def outputs(layer: Layer, totals: Integers, *, last: bool) -> Integers:
    """Hidden units are bytes, and the last layer's scores have 16 bits."""
    least, most = (-MAX_SCORE, MAX_SCORE) if last else (0, MOST_ACTIVE)
    return np.asarray(np.clip(totals >> layer.shifts, least, most))


@dataclass
class Detector:
    """Follows a rule through the scores of one stream."""

    rule: Rule
    step: int = 0
    #: The best named class of the last step, and for how many steps in a row it met the threshold.
    best: int = 0
    run: int = 0
    span: Detection | None = None

    def hear(self, scores: Integers) -> Iterator[Detection]:
        """Take the next steps' scores, and yield each span as it closes."""
        rule, (second, first) = self.rule, np.sort(scores)[:, -2:].T[..., None]
        for leads in (scores - np.where(scores == first, second, first))[:, : rule.named].tolist():
            best = leads.index(max(leads))
            self.run = (self.run * (best == self.best) + 1) * (leads[best] >= rule.threshold)
            self.best = best
            if (span := self.span) and leads[span.label] >= rule.release:
                self.span = span._replace(last=self.step, lead=max(span.lead, leads[span.label]))
            elif span and self.step - span.last >= rule.hold:
                yield from self.close()
            if not self.span and self.run >= rule.attack:
                self.span = Detection(self.step, self.step, best, leads[best])
            self.step += 1

    def close(self) -> Iterator[Detection]:
        """Yield the open span, if there is one. The end of a stream closes it too."""
        span, self.span = self.span, None
        if span:
            yield span
