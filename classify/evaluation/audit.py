"""Finds mislabelled, unclear and duplicate clips, by classifiers that never saw them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads `optimize` only when it is used

from houghchip.classify.base.verdict import softmax
from houghchip.classify.classifiers.fitting import fit_method
from houghchip.classify.classifiers.method import Method
from houghchip.classify.data import Clip
from houghchip.classify.data.splits import Fold, dealt_folds, default_split, rotation
from houghchip.classify.evaluation.clips import judge_fold, over_folds
from houghchip.classify.evaluation.scores import Evaluation, FeatureEvaluation, Outcome
from houghchip.classify.features.table import FeatureTable
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError
from houghchip.workers import Workers

RULES = ("own", "other", "wrong")
#: Calibration expects this share of wrong labels, so that they cannot flatten every probability.
LABEL_NOISE = 0.05
KINDS = ("mislabelled", "unclear", "duplicate", "unchecked")


@dataclass(frozen=True)
class Criteria:
    #: A clip is mislabelled if its `own` label is under the cutoff, if an `other` is over it,
    #: or whenever it is named `wrong`.
    rule: str = "own"
    cutoff: float | None = None
    #: A clip is unclear if no label reaches this.
    unclear: float = 0.4
    drop_unclear: bool = False

    def __post_init__(self) -> None:
        if not (0 <= (self.cutoff or 0) <= 1 and 0 <= self.unclear <= 1):
            raise InputError("--cutoff and --unclear are probabilities, from 0 to 1")
        if self.rule == "wrong" and self.cutoff is not None:
            raise InputError("--cutoff applies to the rules own and other")

    def limit(self, classes: int) -> float:
        """Among many classes even a right label is seldom likely, so `own` goes by chance."""
        if self.cutoff is not None:
            return self.cutoff
        return min(0.06, 0.6 / classes) if self.rule == "own" else 0.6


class Finding(NamedTuple):
    clip: int
    kind: str
    #: Whether the cleaned manifest leaves it out.
    dropped: bool
    own_probability: float | None = None
    #: The likeliest other label.
    other: str | None = None
    other_probability: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Audit:
    table: FeatureTable
    #: By kind, the most suspect first. A clip can be of two kinds.
    findings: Sequence[Finding]
    #: On the same unfiltered test clips. For `after`, each training set was audited by itself.
    before: FeatureEvaluation
    after: FeatureEvaluation | None

    @property
    def cleaned(self) -> list[Clip]:
        dropped = {finding.clip for finding in self.findings if finding.dropped}
        return [c for i, c in enumerate(self.table.clips) if i not in dropped and not c.variant]

    def summary(self) -> dict[str, Any]:
        counts, scored = Counter(f.kind for f in self.findings), self.after or self.before
        return {
            "features": self.table.recipe.name,
            "classifier": scored.method.name(self.table.recipe),
            "split": scored.split,
            "n": self.table.files,
            "skipped": len(self.table.skipped_files),
            "kept": len(self.cleaned),
            **{kind: counts[kind] for kind in KINDS},
            "accuracy_before": self.before.score("accuracy"),
            "accuracy_after": scored.score("accuracy"),
        }


def audit(
    table: FeatureTable,
    method: Method | None = None,
    criteria: Criteria | None = None,
    split: str | None = None,
    workers: Workers | None = None,
    *,
    rescore: bool = True,
) -> Audit:
    if table.recipe.cut == "frames":
        raise InputError(f"an audit judges whole clips, and {table.recipe.name} judges frames")
    method, criteria, workers = method or Method(), criteria or Criteria(), workers or Workers()
    split = split or _usual_split(table)
    folds = rotation(table, split, method.seed)

    def evaluation(cleaning: Criteria | None, description: str) -> FeatureEvaluation:
        test = partial(_test, table, method, cleaning)
        outcomes = over_folds(test, table, split, folds, workers, description)
        return Evaluation.of_features([table], method, split, outcomes)

    before = evaluation(None, "Auditing")
    findings = _findings(table, np.arange(len(table.clips)), before.outcomes, criteria)
    return Audit(table, findings, before, evaluation(criteria, "Rescoring") if rescore else None)


def _usual_split(table: FeatureTable) -> str:
    """Never whole sources: every clip of one that is held out would look strange."""
    split = default_split(table.clips)
    if split != "source":
        return split
    return "group" if len({clip.group for clip in table.clips}) > 1 else "random"


def _test(
    table: FeatureTable, method: Method, cleaning: Criteria | None, groups: Integers, fold: Fold
) -> Outcome:
    clips = fold.training
    if cleaning:
        classes = table.clip_classes
        inner = [
            _test(table, method, None, groups, fold)
            for fold in dealt_folds(table, clips, groups, method.seed)
            if len(set(classes[np.setdiff1d(fold.training, list(table.skipped))])) > 1
        ]
        dropped = [f.clip for f in _findings(table, clips, inner, cleaning) if f.dropped]
        names = {table.clips[clip].name for clip in dropped}
        copies = [i for i, clip in enumerate(table.clips) if clip.variant and clip.name in names]
        kept = np.setdiff1d(clips, dropped + copies)
        # A class that would vanish is kept: the test clips still have it.
        clips = np.union1d(kept, clips[~np.isin(classes[clips], classes[kept])])
    return judge_fold(table, fold, fit_method([table], clips, groups, method))


def _findings(
    table: FeatureTable, clips: Integers, outcomes: Sequence[Outcome], criteria: Criteria
) -> list[Finding]:
    chances, findings = _calibrated(table, outcomes), []
    own = chances[np.arange(len(chances)), table.clip_classes]
    limit = criteria.limit(len(table.labels))
    for clip in clips.tolist():
        if np.isnan(own[clip]):
            if not table.clips[clip].training_only:
                reason = table.skipped.get(clip, "the other folds have no clip of its class")
                findings.append(Finding(clip, "unchecked", False, note=reason))
            continue
        others = np.where(
            np.arange(len(table.labels)) == table.clip_classes[clip], -1, chances[clip]
        )
        mine, best = float(own[clip]), float(others.max())
        facts = mine, table.labels[others.argmax()], best
        if {"own": mine < limit, "other": best > limit, "wrong": best > mine}[criteria.rule]:
            findings.append(Finding(clip, "mislabelled", True, *facts))
        elif max(mine, best) < criteria.unclear:
            findings.append(Finding(clip, "unclear", criteria.drop_unclear, *facts))
    findings += _duplicates(table, clips, np.nan_to_num(own))
    return sorted(findings, key=lambda f: (KINDS.index(f.kind), f.own_probability or 0))


def _calibrated(table: FeatureTable, outcomes: Sequence[Outcome]) -> Floats:
    """Each clip's out-of-fold probabilities; NaN where its own label could not be given."""
    scores = np.full((len(table.clips), len(table.labels)), np.nan)
    for outcome in outcomes:
        known = outcome.probabilities.sum(axis=0, where=outcome.probabilities > 0) > 0
        judged = known[outcome.truth]
        scores[outcome.clips[judged]] = np.log(np.maximum(outcome.probabilities[judged], 1e-300))
    tested = ~np.isnan(scores[:, 0])
    own = np.arange(tested.sum()), table.clip_classes[tested]

    def loss(log_temperature: float) -> float:
        chances = softmax(scores[tested] / math.exp(log_temperature))[own]
        return float(-np.log((1 - LABEL_NOISE) * chances + LABEL_NOISE / len(table.labels)).sum())

    return softmax(scores / math.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 8)).x))


def _duplicates(table: FeatureTable, clips: Integers, own: Floats) -> list[Finding]:
    """Of a recording's duplicates the first stays or, if their labels differ, the likeliest."""
    same = defaultdict(list)
    for clip in clips.tolist():
        if clip not in table.unreadable and not table.clips[clip].variant:
            same[table.recordings[clip]].append(clip)
    findings = []
    for copies in (copies for copies in same.values() if len(copies) > 1):
        disputed = len(set(table.clip_classes[copies])) > 1
        kept = max(copies, key=lambda clip: own[clip]) if disputed else copies[0]
        note = f"the same recording as {table.clips[kept].name}"
        note += f", which is labelled {table.clips[kept].label}" if disputed else ""
        findings += [Finding(c, "duplicate", True, note=note) for c in copies if c != kept]
    return findings
