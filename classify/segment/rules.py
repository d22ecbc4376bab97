"""From frames' scores to their classes, and from those to spans that a person would mark.

A rule decides between two classes, with the past but never the future. Its score is how far the
second label is ahead of the first.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from houghchip.classify.classifiers.pipeline import Pipeline
from houghchip.classify.classifiers.svm import SupportVectors
from houghchip.classify.cutting.frames import PAUSE_FRAMES
from houghchip.model.edges import Floats, Integers

Mask = NDArray[np.bool_]
RuleName = Literal["plain", "akp", "cmap"]
RULES: dict[RuleName, str] = {"plain": "Plain", "akp": "AKP", "cmap": "Conditional MAP"}
BLOCK = 20  # frames
MEMORY = 2 * BLOCK
SILENT = -1
#: Running features show a change about this late.
LAG_FRAMES = 20

#: The first frame, the frame after the last, and the class.
ClassRun = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Decisions:
    """Of some frames in a row."""

    #: The middle of each.
    seconds: Floats
    #: A row a rule: an index into the model's labels, or SILENT.
    classes: Integers
    #: A row a frame, a column a label; NaN in silence.
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class FrameRule:
    #: Platt's sigmoid.
    slope: Annotated[float, Meta(ge=-1e12, le=1e12)]
    offset: Annotated[float, Meta(ge=-1e12, le=1e12)]
    #: Conditional MAP: the probability that the second label needs, by the class of the last
    #: block and then of the one before.
    thresholds: Floats
    #: AKP: the share by which γ grows after a block of the first label, and shrinks after one of
    #: the second. None where there is no RBF kernel.
    shift: Annotated[float, Meta(ge=-0.99, le=0.99)] | None

    def probability(self, scores: Floats) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh((self.slope * scores + self.offset) / 2))

    def pair_weights(self, blocks: Floats) -> Floats:
        """The probability of each pair of classes, in the order of `thresholds`."""
        second = self.probability(blocks)
        last, earlier = (np.column_stack([1 - p, p]) for p in second.T)
        return np.asarray((last[:, :, None] * earlier[:, None, :]).reshape(-1, 4))

    def decide(
        self, name: RuleName, pipeline: Pipeline, rows: Floats, scores: Floats, blocks: Floats
    ) -> Mask:
        """True for the second label. `blocks` are the `block_means` of `scores`."""
        if name == "cmap":
            return self.probability(scores) > self.pair_weights(blocks) @ self.thresholds.ravel()
        if name == "akp":
            scores = adapted_scores(pipeline, rows, blocks[:, 0] > 0, self.shift or 0)
        return self.probability(scores) > 0.5


def frame_scores(pipeline: Pipeline, rows: Floats) -> Floats:
    return np.diff(pipeline.scores(rows))[:, 0]


def block_means(scores: Floats, past: Floats | None = None) -> Floats:
    """For each frame, the mean score of the block before it and of the block before that.

    `past` are the MEMORY scores before these; where a sound starts, they are 0.
    """
    known = np.concatenate([np.zeros(MEMORY) if past is None else past, scores])
    means = sliding_window_view(known, BLOCK).mean(axis=1)
    return np.column_stack([means[BLOCK:-1], means[: len(scores)]])


def adapted_scores(pipeline: Pipeline, rows: Floats, after_second: Mask, shift: float) -> Floats:
    machine = pipeline.predictor
    assert isinstance(machine, SupportVectors)
    scores = np.empty(len(rows))
    for chosen, factor in ((after_second, 1 - shift), (~after_second, 1 + shift)):
        adapted = replace(pipeline, predictor=replace(machine, gamma=machine.gamma * factor))
        scores[chosen] = frame_scores(adapted, rows[chosen])
    return scores


def join_frames(classes: Iterable[int], hold: int) -> Iterator[ClassRun]:
    """With a `hold` of 0, the frames' own classes.

    Else a class takes over once it has won `hold` frames more than the present one, and is
    dated back to where its lead began; and a silence starts where its pause did.
    """
    stretches = _stretches(classes)
    if not hold:
        yield from stretches
        return
    for silent, part in groupby(_with_pauses(stretches), lambda stretch: stretch[2] == SILENT):
        yield from part if silent else _steady(part, hold)  # noqa: B031


def _stretches(classes: Iterable[int]) -> Iterator[ClassRun]:
    start = 0
    for found, same in groupby(classes):
        stop = start + sum(1 for _ in same)
        yield start, stop, int(found)
        start = stop


def _with_pauses(stretches: Iterable[ClassRun]) -> Iterator[ClassRun]:
    """Gives a silence the quiet frames that it took to know it for one."""
    waiting: list[ClassRun] = []
    for start, stop, found in stretches:
        cut = max((start if found == SILENT else stop) - PAUSE_FRAMES + 1, 0)
        if found == SILENT:
            yield from ((a, min(b, cut), kind) for a, b, kind in waiting if a < cut)
            yield cut, stop, SILENT
            waiting = []
        else:
            waiting.append((start, stop, found))
            while waiting[0][1] <= cut:
                yield waiting.pop(0)
    yield from waiting


def _steady(stretches: Iterator[ClassRun], hold: int) -> Iterator[ClassRun]:
    """One sound's spans. It starts with the first class to lead all others by `hold`."""
    first, stop, found = next(stretches)
    won = Counter({found: stop - first})
    while _lead_over_all_others(won) < hold:
        following = next(stretches, None)
        if following is None:
            break
        start, stop, found = following
        won[found] += stop - start
    present = won.most_common(1)[0][0]
    leads: dict[int, tuple[int, int]] = {}  # by class: since which frame, and by how many
    for start, stop, found in stretches:
        if found == present:
            lost = stop - start
            leads = {c: (since, lead - lost) for c, (since, lead) in leads.items() if lead > lost}
            continue
        since, lead = leads.get(found, (start, 0))
        leads[found] = since, lead + stop - start
        if leads[found][1] >= hold:
            change = max(since - LAG_FRAMES, (first + since + 1) // 2)
            yield first, change, present
            first, present, leads = change, found, {}
    yield first, stop, present


def _lead_over_all_others(won: Counter[int]) -> int:
    most = max(won.values())
    return most - (won.total() - most)
