"""Trains a segmenter: a classifier of frames, and then the rule by which earlier frames count.

The rule has Platt's sigmoid, four thresholds and a shift of the kernel. All are fitted to frames
that are held out of the training clips.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import scipy  # which loads `optimize` only when it is used

from houghchip.classify.classifiers.fitting import Fit
from houghchip.classify.classifiers.pipeline import Pipeline
from houghchip.classify.classifiers.svm import SupportVectors
from houghchip.classify.classifiers.trainer import FeatureTrainer
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.segment.model import Segmenter
from houghchip.classify.segment.rules import (
    FrameRule,
    Mask,
    adapted_scores,
    block_means,
    frame_scores,
)
from houghchip.model.edges import Floats, Integers

FOLDS = 3
FRAMES_A_FOLD = 15_000
SHIFTS = (0.06, -0.06, 0.25, -0.25, 0.6, -0.6)
SHIFT_STRIDE = 4  # each shift costs a pass through the kernel
LEVELS = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05)


class SegmenterTrainer(FeatureTrainer):
    def uncalibrated(self, fit: Fit, clips: Integers, groups: Integers) -> Segmenter:
        rule = fit_rule(self.tables[fit.choice], fit, groups, self.method.seed, clips)
        return Segmenter(**self._model_fields(fit), rule=rule)


def fit_rule(
    table: FeatureTable, fit: Fit, groups: Integers, seed: int, clips: Integers
) -> FrameRule | None:
    """None unless there are two classes, and enough `clips` to hold some out."""
    if len(fit.pipeline.labels) != 2:
        return None
    second = table.classes == table.labels.index(fit.pipeline.labels[1])
    folds = list(_held_out(table, fit, groups, clips, seed))
    if len({bool(value) for _, rows in folds for value in np.unique(second[rows])}) < 2:
        return None
    truth = np.concatenate([second[rows] for _, rows in folds])
    scores = [frame_scores(pipeline, table.values[rows]) for pipeline, rows in folds]
    # The clips follow each other, so that thresholds which never let go pay for it at each join.
    blocks = [block_means(part) for part in scores]
    rule = FrameRule(*fit_sigmoid(np.concatenate(scores), truth), np.full((2, 2), 0.5), None)
    rule = replace(rule, thresholds=_thresholds(rule, np.hstack(scores), np.vstack(blocks), truth))
    if not isinstance(fit.pipeline.predictor, SupportVectors):
        return rule

    def misses(shift: float) -> int:
        count = 0
        for (pipeline, rows), past in zip(folds, blocks, strict=True):
            some, after_second = rows[::SHIFT_STRIDE], past[::SHIFT_STRIDE, 0] > 0
            adapted = adapted_scores(pipeline, table.values[some], after_second, shift)
            count += int(((rule.probability(adapted) > 0.5) != second[some]).sum())
        return count

    return replace(rule, shift=min(SHIFTS, key=misses))


def fit_sigmoid(scores: Floats, truth: Mask) -> tuple[float, float]:
    """Platt's slope and offset, with his softened targets and with equal priors."""
    counts = np.bincount(truth)[truth.astype(int)]
    target, spread = np.where(truth, counts + 1, 1) / (counts + 2), scores.std() or 1.0

    def loss(line: Floats) -> float:
        odds = line[0] * scores / spread + line[1]
        return float(((np.logaddexp(0, odds) - target * odds) / counts).sum())

    slope, offset = scipy.optimize.minimize(loss, [1.0, 0.0]).x
    return float(slope / spread), float(offset)


def _thresholds(rule: FrameRule, scores: Floats, blocks: Floats, truth: Mask) -> Floats:
    """The four of least error; of equals, those nearest a half. They fall as the past, and the
    nearer past above all, speaks for the second label: left free, they follow noise."""
    chance, weights = rule.probability(scores), rule.pair_weights(blocks)
    candidates = np.array(list(combinations_with_replacement(LEVELS, 4)))
    misses = [np.count_nonzero((chance > weights @ four) != truth) for four in candidates]
    best = np.lexsort((np.abs(candidates - 0.5).sum(axis=1), misses))[0]
    return np.asarray(candidates[best].reshape(2, 2))


def _held_out(
    table: FeatureTable, fit: Fit, groups: Integers, clips: Integers, seed: int
) -> Iterator[tuple[Pipeline, Integers]]:
    """For each inner fold, a classifier and the rows of clips that it never saw, shuffled."""
    training_set, random = fit.training_set, np.random.default_rng(seed)
    starts = np.searchsorted(table.clip_of_row, np.arange(len(table.clips) + 1)).tolist()
    for kept, tested in training_set.folds(FOLDS, seed):
        unseen = random.permutation(clips[np.isin(groups[clips], training_set.groups[tested])])
        # Of a long clip only the start, so that every fold holds many joins.
        rows = [np.arange(starts[clip], starts[clip + 1])[: FRAMES_A_FOLD // 10] for clip in unseen]
        pipeline = fit.fitter(training_set.take(kept), fit.pipeline.settings)
        yield pipeline, np.concatenate(rows)[:FRAMES_A_FOLD]
