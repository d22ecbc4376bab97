"""The study of notes: the best methods as `evaluate` scores them, then Röver's protocol."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

from joblib import cpu_count

from houghchip.classify.classifiers import classifier
from houghchip.classify.classifiers.fitting import (
    FOLDS,
    SELECTION_FOLDS,
    Selection,
    fit_method,
    losses_from_dropping,
    select_features,
    training_set_of,
)
from houghchip.classify.classifiers.method import Method
from houghchip.classify.data.splits import Fold, groups_of, make_folds
from houghchip.classify.evaluation.clips import judge_fold, over_folds
from houghchip.classify.evaluation.scores import Evaluation, FeatureEvaluation, Outcome
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.studies.plan import Plan, scored
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError
from houghchip.workers import Workers

log = logging.getLogger(__name__)

#: By feature set, the classifiers that do best on it.
LEADING = {"bank": ("net",), "mfcc275": ("net", "svm")}
ROEVER_FEATURES = "occupancy", "hough62"


# Röver's protocol: every classifier on the same folds, with its selection and its curves.

CLASSIFIERS = ("lda", "qda", "bayes", "rda", "svm", "tree", "knn", "poisson")
LAMBDAS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
MOST_VARIABLES = 20
SELECTED_FEATURES = "hough62"  # the others are taken whole


@dataclass(frozen=True)
class Protocol:
    classifiers: Sequence[str] = CLASSIFIERS
    repeats: int = 5
    #: Each classifier selects its own features and is tuned; else RDA selects for all.
    full: bool = False
    seed: int = 0

    def method(self, name: str, table: FeatureTable) -> Method:
        select = MOST_VARIABLES if table.recipe.name == SELECTED_FEATURES else None
        selector = name if self.full or name == "qda" else "rda"  # RDA's choice is too wide for QDA
        return Method(name, tune=self.full, select=select, selector=selector, seed=self.seed)

    def classifiers_for(self, table: FeatureTable) -> list[str]:
        suits = (None, table.recipe.name)
        return [name for name in self.classifiers if classifier(name).raw_features in suits]


@dataclass
class FoldResult:
    """What the classifiers made of one feature set on one fold."""

    #: By classifier; or why it could not be fitted.
    outcomes: dict[str, Outcome | str] = field(default_factory=dict)
    #: By selecting classifier.
    selections: dict[str, Selection] = field(default_factory=dict)
    #: RDA's, on the test fold.
    by_lambda: dict[float, Outcome] = field(default_factory=dict)
    by_variables: dict[int, Outcome] = field(default_factory=dict)
    #: By column, RDA's loss from dropping it, inside the training fold.
    losses: dict[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """The results of one feature set under one split."""

    table: FeatureTable
    split: str
    protocol: Protocol
    folds: Sequence[FoldResult]

    def evaluation(self, name: str) -> FeatureEvaluation | str:
        """A classifier that failed on any fold has no score, only the reason."""
        found = [fold.outcomes[name] for fold in self.folds]
        outcomes = [outcome for outcome in found if isinstance(outcome, Outcome)]
        if len(outcomes) < len(found):
            return next(reason for reason in found if isinstance(reason, str))
        return self._evaluation(name, outcomes)

    @property
    def evaluations(self) -> dict[str, FeatureEvaluation | str]:
        return {name: self.evaluation(name) for name in self.folds[0].outcomes}

    def curve(self, name: str) -> dict[float, float]:
        """RDA's test error along `by_lambda` or `by_variables`, where every fold has the point."""
        points = [getattr(fold, name) for fold in self.folds]
        return {
            x: self._evaluation("rda", [own[x] for own in points]).score("balanced_error")
            for x in points[0]
            if all(x in own for own in points)
        }

    def _evaluation(self, name: str, outcomes: list[Outcome]) -> FeatureEvaluation:
        return Evaluation.of_features(
            [self.table], self.protocol.method(name, self.table), self.split, outcomes
        )


def run_study(table: FeatureTable, split: str, protocol: Protocol, workers: Workers) -> Study:
    folds = make_folds(table, split, protocol.repeats, protocol.seed)
    test, description = partial(_study_fold, table, protocol), f"{table.recipe.name}, {split}"
    return Study(
        table, split, protocol, over_folds(test, table, split, folds, workers, description)
    )


def estimate_seconds(table: FeatureTable, split: str, protocol: Protocol) -> float:
    """Processor time of `run_study`, from one fit of each classifier and the number of fits."""
    folds = make_folds(table, split, protocol.repeats, protocol.seed)
    groups = groups_of(table, split)
    width, seconds = len(table.recipe.feature_names), 0.0
    steps = min(MOST_VARIABLES, width)
    for name in protocol.classifiers_for(table):
        kind, method = classifier(name), protocol.method(name, table)
        points = math.prod(map(len, kind.grid(width).values()))
        fits = 1 + FOLDS * points * (method.tune or kind.always_tuned)
        if method.select and protocol.full and not kind.as_rda:
            fits += SELECTION_FOLDS * sum(range(width - steps + 1, width))
        half = Selection.of(range(steps // 2))
        plain = Method(name, dict.fromkeys(kind.grid(width), 0) if kind.always_tuned else {})
        start = time.process_time()
        try:
            fit = fit_method(
                [table], folds[0].training, groups, plain, half if method.select else None
            )
        except InputError:
            continue
        fit.pipeline.scores(table.values[: len(table.values) // SELECTION_FOLDS])
        seconds += fits * (time.process_time() - start)
    return seconds * len(folds)


def _study_fold(
    table: FeatureTable, protocol: Protocol, groups: Integers, fold: Fold
) -> FoldResult:
    result, training_set = FoldResult(), training_set_of(table, fold.training, groups)

    def selection_for(method: Method) -> Selection | None:
        selector = str(method.selector)
        if method.select and selector not in result.selections:
            result.selections[selector] = select_features(table, training_set, method)
        return result.selections.get(selector)

    def test(method: Method, selection: Selection | None = None) -> Outcome | str:
        try:
            chosen = selection or selection_for(method)
            return judge_fold(
                table, fold, fit_method([table], fold.training, groups, method, chosen)
            )
        except InputError as error:
            return str(error)

    for name in protocol.classifiers_for(table):
        result.outcomes[name] = test(protocol.method(name, table))
    rda = replace(protocol.method("rda", table), tune=False)
    for value in LAMBDAS:
        outcome = test(replace(rda, settings={"lambda": value}))
        if isinstance(outcome, Outcome):
            result.by_lambda[value] = outcome
    selection = result.selections.get("rda")
    if selection:
        for count in range(1, len(selection.columns) + 1):
            first = Selection.of(selection.columns[:count])
            outcome = test(rda, first)
            if isinstance(outcome, Outcome):
                result.by_variables[count] = outcome
        settings, columns = rda.starting_settings(table.recipe), selection.best
        losses = losses_from_dropping(training_set, "rda", settings, columns, rda.seed)
        result.losses = dict(zip(columns, losses, strict=True))
    return result


# The whole study.


@dataclass(frozen=True)
class NoteStudy:
    protocol: Protocol
    #: By split, the leading methods at their defaults, with augmentation.
    leading: dict[str, list[FeatureEvaluation]]
    #: By split, Röver's protocol on each feature set.
    roever: dict[str, list[Study]]
    occupancy: FeatureTable

    def evaluations(self, split: str) -> list[FeatureEvaluation]:
        """All that have a score, the least error first. Skipped notes count as misses."""
        others = (found for study in self.roever[split] for found in study.evaluations.values())
        found = scored([*self.leading[split], *others])
        return sorted(found, key=lambda one: one.score("balanced_error_with_skips"))


def study_notes(plan: Plan) -> NoteStudy:
    experiment, options = plan.experiment, plan.experiment.options
    # The split that cannot leak comes first, and Röver's own stands beside it.
    splits = [options.split] if options.split else list(dict.fromkeys([experiment.split, "random"]))
    repeats = plan.repeats_for(*splits)
    protocol = Protocol(plan.classifiers or CLASSIFIERS, repeats, plan.full, options.seed)
    counted = replace(experiment.recipe, features=("occupancy",))
    occupancy, *tables = experiment.tables([counted, *plan.recipes(*ROEVER_FEATURES)])
    if plan.full:
        seconds = sum(estimate_seconds(t, split, protocol) for split in splits for t in tables)
        cores = experiment.workers.jobs or cpu_count()
        minutes = max(seconds / cores / 60, 1)
        span = f"{minutes / 60:.0f} hours" if minutes > 120 else f"{minutes:.0f} min"
        log.info("Time estimate: about %s on %d of these cores (see --repeats)", span, cores)

    leading: dict[str, list[FeatureEvaluation]] = {split: [] for split in splits}
    for table in experiment.tables(plan.recipes(*LEADING), augmented=True):
        best = LEADING.get(table.recipe.name, [table.recipe.widest_set.classifier])
        for name, split in product(plan.classifiers or best, splits):
            if classifier(name).raw_features in (None, table.recipe.name):
                log.info("%s with %s, %s split", table.recipe.name, name, split)
                found = plan.score(table, Method(name), split, repeats)
                if isinstance(found, str):
                    log.warning("No score: %s", found)
                else:
                    leading[split].append(found)
    roever = {s: [run_study(t, s, protocol, experiment.workers) for t in tables] for s in splits}
    return NoteStudy(protocol, leading, roever, occupancy)
