"""The studies of urban and animal sounds: every classifier and curve on the same folds."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from houghchip.audio import AudioError, NothingToHear
from houghchip.classify.classifiers import Labels
from houghchip.classify.classifiers.estimators import LVQ
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.pipeline import standardise
from houghchip.classify.data import Clip
from houghchip.classify.evaluation.scores import Evaluation, FeatureEvaluation
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.studies.plan import Plan, scored
from houghchip.model.edges import Floats

log = logging.getLogger(__name__)

FEATURES = "mfcc275", "spectral187", "hough62", "bank"
CLASSIFIERS = "svm", "forest", "knn", "tree", "mlp", "lvq"
COMPONENTS = 1, 2, 3, 5, 8, 12, 17, 23, 35, 50, 75, 100

Score = Callable[[FeatureTable, Method], FeatureEvaluation | str]


@dataclass(frozen=True)
class ClipStudy:
    tuned: bool
    tables: list[FeatureTable]
    #: By features and classifier, the evaluation or the reason that there is none.
    results: dict[tuple[str, str], FeatureEvaluation | str]
    best: FeatureEvaluation
    #: The one that the further experiments repeat: the first SVM, or else the best.
    closer: FeatureEvaluation
    #: That SVM after its search for C and γ.
    searched: FeatureEvaluation | None
    #: By features and number of principal components, the accuracy.
    by_components: dict[str, dict[int, float]]
    #: By features, the share of the variance in the first 1, 2, … components.
    variances: dict[str, Floats]
    #: By fold, the accuracy when it is neither trained nor tested on.
    without_fold: dict[str, float]
    #: LVQ on all clips of the first table, with the rows and labels that it was fitted to.
    lvq: tuple[LVQ, Floats, Labels] | None
    #: The length of each clip; 0 if it cannot be read.
    seconds: Floats


def study_clips(plan: Plan) -> ClipStudy:
    experiment, split = plan.experiment, plan.experiment.split
    score = partial(plan.score, split=split, repeats=plan.repeats_for(split))
    tables, results = experiment.tables(plan.recipes(*FEATURES)), {}
    for table, name in product(tables, plan.classifiers or CLASSIFIERS):
        log.info("%s with %s", table.recipe.name, name)
        results[table.recipe.name, name] = score(table, Method(name, tune=plan.full))
    found = scored(results.values())
    best = max(found, key=lambda evaluation: evaluation.score("accuracy_with_skips"))
    # The urban study looks closer at its SVM, which is also quick to refit.
    closer = next((one for one in found if one.method.classifier == "svm"), best)
    name, searched = str(closer.method.classifier), None
    if name == "svm":
        log.info("The SVM's search")
        searched = closer if plan.full else score(closer.table, Method("svm", tune=True))
    log.info("Principal components")
    curves = {t.recipe.name: _by_components(score, t, name) for t in tables if len(t.values) > 2}
    has_folds = split == "folds" and len(best.outcomes) > 2
    lvq = results.get((tables[0].recipe.name, "lvq"))
    return ClipStudy(
        plan.full,
        tables,
        results,
        best,
        closer,
        searched if isinstance(searched, Evaluation) else None,
        {features: curve for features, curve in curves.items() if curve},
        {t.recipe.name: explained_variance(t) for t in tables if curves.get(t.recipe.name)},
        _without_each_fold(score, closer.table, name) if has_folds else {},
        _lvq_on_all(lvq) if isinstance(lvq, Evaluation) else None,
        np.array([_seconds(clip) for clip in best.table.clips]),
    )


def explained_variance(table: FeatureTable) -> Floats:
    variances = np.linalg.svd(standardise(table.values).apply(table.values), compute_uv=False) ** 2
    return np.asarray(np.cumsum(variances) / variances.sum())


def _by_components(score: Score, table: FeatureTable, classifier: str) -> dict[int, float]:
    counts = [count for count in COMPONENTS if count < min(table.values.shape)]
    found = {n: score(table, Method(classifier, components=n)) for n in counts}
    return {n: e.score("accuracy") for n, e in found.items() if isinstance(e, Evaluation)}


def _without_each_fold(score: Score, table: FeatureTable, classifier: str) -> dict[str, float]:
    folds = {clip.fold for clip in table.clips if clip.fold and not clip.training_only}
    accuracies = {}
    for fold in sorted(folds, key=lambda name: (len(name), name)):
        rest = [index for index, clip in enumerate(table.clips) if clip.fold != fold]
        found = score(table.subset(rest), Method(classifier))
        if isinstance(found, Evaluation):
            accuracies[fold] = found.score("accuracy")
    return accuracies


def _lvq_on_all(evaluation: FeatureEvaluation) -> tuple[LVQ, Floats, Labels]:
    table = evaluation.table
    rows = standardise(table.values).apply(table.values)
    labels = np.array(table.labels)[table.classes]
    settings: dict[str, Any] = evaluation.outcomes[0].settings
    return LVQ(**settings, random_state=evaluation.method.seed).fit(rows, labels), rows, labels


def _seconds(clip: Clip) -> float:
    try:
        return clip.open().seconds
    except (AudioError, NothingToHear):  # it is listed among the skipped
        return 0.0
