"""What a study is asked to do, and the scoring that all studies share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from houghchip.classify.classifiers.method import Method
from houghchip.classify.evaluation.clips import evaluate
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.evaluation.scores import Evaluation, FeatureEvaluation
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.table import FeatureTable
from houghchip.model.errors import InputError

REPEATS = 5
FULL_REPEATS = 100


@dataclass(frozen=True)
class Plan:
    """What is None or empty is left to the study's own choice."""

    experiment: Experiment
    classifiers: Sequence[str] = ()
    repeats: int | None = None
    #: Tune every classifier, and let each select its own features.
    full: bool = False

    def recipes(self, *defaults: str) -> list[Recipe]:
        """The features that were asked for, or else a recipe for each of `defaults`."""
        asked = self.experiment.recipe
        if self.experiment.options.features:
            return [asked]
        return [replace(asked, features=(name,)) for name in defaults]

    def repeats_for(self, *splits: str) -> int:
        return self.experiment.repeats(self.repeats, splits, FULL_REPEATS if self.full else REPEATS)

    def score(
        self, table: FeatureTable, method: Method, split: str, repeats: int
    ) -> FeatureEvaluation | str:
        """The evaluation or, if the method cannot be fitted, the reason."""
        try:
            seeded = replace(method, seed=self.experiment.options.seed)
            return evaluate(table, seeded, split, repeats, self.experiment.workers)
        except InputError as error:
            return str(error)


def scored(results: Iterable[FeatureEvaluation | str]) -> list[FeatureEvaluation]:
    """Those that have a score. Raises InputError, with the first reason, if none has."""
    results = list(results)
    found = [result for result in results if isinstance(result, Evaluation)]
    if not found:
        reason = next(iter(results), "none suits the features")
        raise InputError(f"no classifier could be fitted: {reason}")
    return found
