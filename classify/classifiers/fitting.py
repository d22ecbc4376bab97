"""Fits a method to training clips: inner folds, tuning, and the selection of features.

Every choice is made here, on those clips alone.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from houghchip.classify.classifiers import Classifier, Grid, Labels, classifier
from houghchip.classify.classifiers.gaussian import class_gaussians
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.pipeline import Pipeline, Scaling, standardise, with_components
from houghchip.classify.data.splits import deal
from houghchip.classify.features import Settings
from houghchip.classify.features.hough import PITCH
from houghchip.classify.features.table import FeatureTable
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

Mask = NDArray[np.bool_]

FOLDS = 5
#: Neighbouring frames are nearly alike, and an SVM's work grows with the square of their number.
MOST_FRAMES = 12_000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    values: Floats
    labels: Labels
    #: Rows with one number stay on one side of every inner split.
    groups: Integers
    #: Rows that may be tested on.
    testable: Mask

    @cached_property
    def names(self) -> list[str]:
        return list(np.unique(self.labels).tolist())

    @cached_property
    def classes(self) -> Integers:
        return np.unique(self.labels, return_inverse=True)[1]

    def take(self, rows: Mask) -> "TrainingSet":
        return TrainingSet(
            self.values[rows], self.labels[rows], self.groups[rows], self.testable[rows]
        )

    def with_columns(self, columns: list[int]) -> "TrainingSet":
        return replace(self, values=self.values[:, columns])

    def folds(self, count: int, seed: int) -> Iterator[tuple[Mask, Mask]]:
        """Training and test rows. A row whose class is missing from training is not tested."""
        fold_of_row = deal(self.groups, self.classes, count, seed)
        for fold in range(count):
            training = fold_of_row != fold
            known = np.unique(self.classes[training])
            test = ~training & self.testable & np.isin(self.classes, known)
            if len(known) > 1 and test.any():
                yield training, test

    def class_errors(self, scores: Floats) -> Floats:
        """Of out-of-fold scores, by class; NaN for a class that was never tested."""
        tested = ~np.isnan(scores[:, 0])
        classes = self.classes[tested]
        wrong = np.bincount(classes, scores[tested].argmax(axis=1) != classes, len(self.names))
        counts = np.bincount(classes, minlength=len(self.names))
        return np.where(counts, wrong / np.maximum(counts, 1), np.nan)


def training_set_of(table: FeatureTable, clips: Integers, groups: Integers) -> TrainingSet:
    rows = table.rows_of(clips)
    if table.recipe.cut == "frames":
        rows = rows[:: len(rows) // MOST_FRAMES + 1]
    of_row = table.clip_of_row[rows]
    testable = np.array([not clip.training_only for clip in table.clips])[of_row]
    training_set = TrainingSet(
        table.values[rows],
        np.array(table.labels)[table.classes[rows]],
        groups[of_row],
        testable if testable.any() else ~testable,
    )
    if len(training_set.names) < 2:
        skipped = f" ({len(table.skipped_files)} were skipped; {table.skip_summary()})"
        raise InputError(
            "training needs clips of two or more classes, and has "
            f"{f'only {training_set.names[0]}' if training_set.names else 'none'}"
            f"{skipped if table.skipped else ''}"
        )
    return training_set


def fit_pipeline(
    training_set: TrainingSet,
    settings: Settings,
    *,
    name: str,
    seed: int,
    columns: list[int] | None = None,
    components: int | None = None,
    alike: bool = False,
) -> Pipeline:
    """Scales the `columns`, keeps so many principal `components`, and fits the classifier."""
    kind, values = classifier(name), training_set.values
    if kind.raw_features:
        width = values.shape[1]
        scaling = Scaling(np.arange(width), np.zeros(width), np.ones(width))
    else:
        scaling = standardise(values, columns, alike)
    if components:
        scaling = with_components(scaling, values, components)
    rows = scaling.apply(values)
    settings = dict(kind.settle(settings, rows.shape))
    try:
        predictor = kind.fit(rows, training_set.labels, settings, seed)
    except ValueError as error:  # scikit-learn's word on rows that it cannot fit is clear enough
        raise InputError(str(error)) from None
    return Pipeline(tuple(training_set.names), scaling, name, predictor, settings)


Fitter = Callable[[TrainingSet, Settings], Pipeline]


def out_of_fold(
    training_set: TrainingSet, fitter: Fitter, settings: Settings, seed: int, folds: int = FOLDS
) -> Floats:
    """Each row's scores by a classifier that did not see it; NaN where there was none."""
    scores = np.full((len(training_set.labels), len(training_set.names)), np.nan)
    for training, test in training_set.folds(folds, seed):
        pipeline = fitter(training_set.take(training), settings)
        scores[test] = pipeline.scores(training_set.values[test], training_set.names)
    return scores


def cross_validated_error(
    training_set: TrainingSet, fitter: Fitter, settings: Settings, seed: int, folds: int = FOLDS
) -> float:
    """The balanced error, which is infinite for settings that cannot be fitted."""
    try:
        errors = training_set.class_errors(out_of_fold(training_set, fitter, settings, seed, folds))
    except InputError:
        return math.inf
    return 1.0 if np.isnan(errors).all() else float(np.nanmean(errors))


def tune(
    training_set: TrainingSet, fitter: Fitter, settings: Settings, grid: Grid, seed: int
) -> Settings:
    """`settings` with the point of the grid that has the least cross-validated error."""
    points = ({**settings, **dict(zip(grid, at, strict=True))} for at in product(*grid.values()))
    return min(points, key=lambda point: cross_validated_error(training_set, fitter, point, seed))


# Forward selection of features, and the loss from dropping each.

SELECTION_FOLDS = 10
LEAST_NEW_VARIANCE = 1e-6  # a standardised feature that adds less is a function of the others


@dataclass(frozen=True)
class Selection:
    """Columns in the order taken, and the cross-validated error after each."""

    columns: list[int]
    errors: list[float]

    @classmethod
    def of(cls, columns: Iterable[int]) -> "Selection":
        """Exactly these."""
        return cls(list(columns), [])

    @property
    def best(self) -> list[int]:
        return self.columns[: int(np.argmin(self.errors)) + 1] if self.errors else self.columns


def select_forward(
    training_set: TrainingSet,
    name: str,
    settings: Settings,
    most: int,
    first: int | None,
    seed: int,
) -> Selection:
    """Start from column `first`, if any, and keep adding the feature that errs least."""
    folds = list(training_set.folds(SELECTION_FOLDS, seed))
    if not folds:
        raise InputError("there are too few training clips to select features by")
    kind = classifier(name)
    candidates = standardise(training_set.values).columns.tolist()
    quick = [_GaussianFold(training_set, *fold, kind, settings) for fold in folds if kind.as_rda]
    tested = np.concatenate([training_set.classes[test] for _, test in folds])
    weights = 1 / (np.bincount(tested)[tested] * len(np.unique(tested)))
    columns: list[int] = []
    errors: list[float] = []
    while candidates and len(columns) < most:
        tried = [c for c in candidates if c == first] or candidates
        if quick:
            wrong = np.vstack([fold.misses(tried) for fold in quick])
            found = np.where(np.isnan(wrong).any(axis=0), np.inf, weights @ wrong)
        else:
            found = np.array(
                [_error(training_set, name, settings, [*columns, c], seed) for c in tried]
            )
        if np.isinf(found.min()):
            if tried is candidates:
                break
            first = None
            continue
        columns.append(tried[int(found.argmin())])
        errors.append(float(found.min()))
        candidates.remove(columns[-1])
        for fold in quick:
            fold.add(columns[-1])
    if not columns:
        label = training_set.names[np.bincount(training_set.classes).argmin()]
        raise InputError(f"no feature can be fitted alone: class {label} needs more clips")
    return Selection(columns, errors)


def losses_from_dropping(
    training_set: TrainingSet, name: str, settings: Settings, columns: list[int], seed: int
) -> Iterator[float]:
    """For each of `columns`, how much the error rises without it."""
    whole = _error(training_set, name, settings, columns, seed)
    for dropped in columns:
        rest = [column for column in columns if column != dropped]
        chance = 1 - 1 / len(training_set.names)
        yield (_error(training_set, name, settings, rest, seed) if rest else chance) - whole


def _error(
    training_set: TrainingSet, name: str, settings: Settings, columns: list[int], seed: int
) -> float:
    fit = partial(fit_pipeline, name=name, seed=seed)
    return cross_validated_error(
        training_set.with_columns(columns), fit, settings, seed, SELECTION_FOLDS
    )


class _GaussianFold:
    """One fold's normal densities, conditioned on the features taken so far.

    A further feature then adds one term to each log density, so that all candidates are tried
    at once and nothing is fitted again. RDA's sphere is sized once, on all features.
    """

    def __init__(
        self,
        training_set: TrainingSet,
        training: Mask,
        test: Mask,
        kind: Classifier,
        settings: Settings,
    ) -> None:
        assert kind.as_rda
        known, classes = np.unique(training_set.classes[training], return_inverse=True)
        rows = training_set.values - training_set.values[training].mean(axis=0)
        rows /= np.maximum(rows[training].std(axis=0), 1e-12)
        means, self.covariances = class_gaussians(rows[training], classes, *kind.as_rda(settings))
        if kind.diagonal:
            self.covariances *= np.eye(rows.shape[1])
        self.truth = np.searchsorted(known, training_set.classes[test])
        self.residuals = rows[test] - means[:, None, :]  # class, row, feature
        self.costs = np.zeros(self.residuals.shape[:2])

    def misses(self, columns: list[int]) -> Floats:
        """By test row and candidate; NaN for a candidate that makes a covariance singular."""
        variances = self.covariances[:, columns, columns]
        usable = (variances > LEAST_NEW_VARIANCE).all(axis=0)
        costs = self.costs[:, :, None] + self._costs(columns, np.where(usable, variances, 1))
        return np.where(usable, costs.argmin(axis=0) != self.truth[:, None], np.nan)

    def add(self, column: int) -> None:
        shared = self.covariances[:, column].copy()
        variances = shared[:, [column]]
        self.costs += self._costs([column], variances)[:, :, 0]
        slopes = (shared / variances)[:, None, :]
        self.residuals -= self.residuals[:, :, [column]] * slopes
        self.covariances -= shared[:, :, None] * slopes

    def _costs(self, columns: list[int], variances: Floats) -> Floats:
        by_row = variances[:, None, :]
        return np.asarray(self.residuals[:, :, columns] ** 2 / by_row + np.log(by_row))


# A whole method.


@dataclass(frozen=True, eq=False)
class Fit:
    """A pipeline, with what it was fitted to and how."""

    #: Which of the candidate tables was chosen.
    choice: int
    training_set: TrainingSet
    #: Fits the same features and classifier to other rows.
    fitter: Fitter
    pipeline: Pipeline
    selection: Selection | None

    def out_of_fold(self, seed: int) -> Floats:
        """Scores of the training rows, with the chosen features and settings."""
        return out_of_fold(self.training_set, self.fitter, self.pipeline.settings, seed)


def select_features(table: FeatureTable, training_set: TrainingSet, method: Method) -> Selection:
    selector = method.for_selection(table.recipe)
    names = [name.rpartition(".")[2] for name in table.recipe.feature_names]
    return select_forward(
        training_set,
        selector.name(table.recipe),
        selector.starting_settings(table.recipe),
        method.select or len(names),
        names.index(PITCH) if PITCH in names else None,
        method.seed,
    )


def fit_method(
    tables: Sequence[FeatureTable],
    clips: Integers,
    groups: Integers,
    method: Method,
    selection: Selection | None = None,
) -> Fit:
    """Fit to `clips`. Of several tables, such as one a centre frequency, the one of least
    cross-validated error before tuning is taken, its skipped clips counted as misses.

    `groups` has a number a clip, and inner splits keep equal numbers together. A `selection`
    must have been made on the same clips.
    """
    if len(tables) == 1:
        return _fit_table(0, tables[0], clips, groups, method, selection)
    ranked, failure = [], None
    for index, table in enumerate(tables):
        try:
            fit = _fit_table(index, table, clips, groups, replace(method, tune=False), None)
            ranked.append((_error_with_skips(table, clips, fit, method.seed), index, fit))
        except InputError as error:
            failure = error
    if failure and not ranked:
        raise failure
    _, index, best = min(ranked)
    if not method.tune:
        return best
    return _fit_table(index, tables[index], clips, groups, method, best.selection)


def _fit_table(
    choice: int,
    table: FeatureTable,
    clips: Integers,
    groups: Integers,
    method: Method,
    selection: Selection | None,
) -> Fit:
    kind = classifier(method.name(table.recipe))
    settings = method.starting_settings(table.recipe)
    training_set = training_set_of(table, clips, groups)
    if method.select and not selection:
        selection = select_features(table, training_set, method)
    columns = selection.best if selection else None
    fitter = partial(
        fit_pipeline,
        name=method.name(table.recipe),
        seed=method.seed,
        columns=columns,
        components=method.components,
        alike=table.recipe.has_one_unit,
    )
    tunable = (method.tune or kind.always_tuned) and any(training_set.folds(FOLDS, method.seed))
    if method.tune and not tunable:
        raise InputError("there are too few training clips to tune by")
    if tunable:
        width = method.components or len(columns or table.recipe.feature_names)
        for search in (lambda _: kind.grid(width), kind.fine_grid):
            grid = {k: values for k, values in search(settings).items() if k not in method.settings}
            if grid:
                settings = dict(tune(training_set, fitter, settings, grid, method.seed))
    return Fit(choice, training_set, fitter, fitter(training_set, settings), selection)


def _error_with_skips(table: FeatureTable, clips: Integers, fit: Fit, seed: int) -> float:
    errors = np.nan_to_num(fit.training_set.class_errors(fit.out_of_fold(seed)), nan=1)
    right = dict(zip(fit.training_set.names, 1 - errors, strict=True))
    classes, heard = table.clip_classes[clips], ~np.isin(clips, list(table.skipped))
    recalls = [heard[classes == c].mean() * right.get(table.labels[c], 0) for c in set(classes)]
    return 1 - float(np.mean(recalls))
