"""A sweep over the centre frequency, the threshold and the length of a note."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.evaluation.scores import FeatureEvaluation
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.studies.plan import Plan, scored
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)

AXES = ("centre_hz", "threshold", "note_seconds")
LENGTHS = 0.2, 0.4, 0.6, 1.0
Point = tuple[float, int, float]


def point_of(recipe: Recipe) -> Point:
    return recipe.config.centre_hz, recipe.config.threshold, recipe.note_seconds


def sweep_recipes(
    base: Recipe,
    centres: Sequence[float],
    thresholds: Sequence[int],
    lengths: Sequence[float],
    *,
    crossed: bool = False,
) -> list[Recipe]:
    """One axis at a time with the others as in `base`, or `crossed` in every combination."""
    hz, votes, seconds = point_of(base)
    if crossed:
        points = list(product(centres or [hz], thresholds or [votes], lengths or [seconds]))
    else:
        points = [
            *product(sorted({hz, *centres}), [votes], [seconds]),
            *product([hz], thresholds, [seconds]),
            *product([hz], [votes], lengths),
        ]
    return [
        replace(base, config=replace(base.config, centre_hz=hz, threshold=votes), note_seconds=s)
        for hz, votes, s in dict.fromkeys(points)
    ]


def sweep(
    experiment: Experiment,
    centres: Sequence[float],
    thresholds: Sequence[int],
    lengths: Sequence[float] | None = None,
    *,
    crossed: bool = False,
    repeats: int | None = None,
) -> dict[Point, FeatureEvaluation]:
    """The evaluation at each point. One that has none is named in the log."""
    base, repeats = experiment.recipe, experiment.repeats(repeats)
    if not base.reads("edges"):
        raise InputError("a sweep needs the features of a single array, such as hough11")
    if lengths and base.cut != "note":
        raise InputError("--lengths has no effect on whole clips: it applies to notes")
    if lengths is None:
        lengths = LENGTHS if base.cut == "note" else ()
    method, plan, results = experiment.options.method(base), Plan(experiment), {}
    for table in experiment.tables(
        sweep_recipes(base, centres, thresholds, lengths, crossed=crossed)
    ):
        point = point_of(table.recipe)
        results[point] = found = plan.score(table, method, experiment.split, repeats)
        if isinstance(found, str):
            log.warning("No score at %s: %s", dict(zip(AXES, point, strict=True)), found)
    return {point_of(found.table.recipe): found for found in scored(results.values())}
