"""What an evaluation found: each fold's predictions, and the scores over all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode
from typing import Any, Generic, TypeVar

import numpy as np

from houghchip.classify.base.trainer import Setup
from houghchip.classify.classifiers.fitting import Mask, Selection
from houghchip.classify.classifiers.method import Method
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.data.corpus import Corpus
from houghchip.classify.data.splits import DRAWN
from houghchip.classify.evaluation.trainers import trainer_for
from houghchip.classify.features.table import FeatureTable
from houghchip.model.edges import Floats, Integers

C = TypeVar("C", bound=Corpus)

SKIPPED = -1
PREDICTION_COLUMNS = ("path", "label", "predicted", "probability", "repeat", "part", "skipped")


@dataclass(frozen=True, eq=False)
class Outcome:
    """One fold's test rows, and a row for each test clip that was skipped."""

    repeat: int
    name: str
    clips: Integers
    truth: Integers
    #: A column for each label; NaN for a skipped clip.
    probabilities: Floats
    #: What training chose.
    table: int = 0
    settings: dict[str, float | str] = field(default_factory=dict)
    selection: Selection | None = None
    #: For each row, whether the trained model would be unsure. None where that was not worked out.
    unsure: Mask | None = None

    @property
    def predicted(self) -> Integers:
        skipped = np.isnan(self.probabilities[:, 0])
        return np.where(skipped, SKIPPED, self.probabilities.argmax(axis=1))

    @property
    def confusion(self) -> Integers:
        """Counts by true and predicted class. The last column is the skipped."""
        count = self.probabilities.shape[1]
        matrix = np.zeros((count, count + 1), np.int64)
        np.add.at(matrix, (self.truth, self.predicted), 1)
        return matrix


def scores_of(confusion: Integers) -> dict[str, float]:
    """Balanced errors weigh alike every class that was tested."""
    right, judged, tested = confusion.diagonal(), confusion[:, :-1].sum(axis=1), confusion.sum(1)
    recalls = right[judged > 0] / judged[judged > 0]
    return {
        "accuracy": float(right.sum() / max(judged.sum(), 1)),
        "accuracy_with_skips": float(right.sum() / tested.sum()),
        "balanced_error": 1 - float(recalls.mean()) if len(recalls) else 1.0,
        "balanced_error_with_skips": 1 - float((right[tested > 0] / tested[tested > 0]).mean()),
    }


@dataclass(frozen=True, eq=False)
class Evaluation(Generic[C]):
    """The scores of clips, as `evaluate` returns them. `summary` gives them all.

    Attributes
    ----------
    tables : sequence of FeatureTable
        The features that training chose between: a table for each centre frequency. For a
        recogniser or a stored model there is one, which has the clips but no features.
    setup : Setup
        The names of the `features` and the `classifier`, the `unit`, `copies` and `seed`.
    split : str or None
        What was held out: "folds", "source", "group" or "random". None for a stored model.
    outcomes : sequence of Outcome
        For each fold, the `probabilities` of its test `clips` and the `settings` that it chose.
    method : Method
        How the classifier of features was fitted.
    """

    tables: Sequence[C]
    setup: Setup
    split: str | None
    outcomes: Sequence[Outcome]
    method: Method = field(default_factory=Method)

    @staticmethod
    def of_features(
        tables: Sequence[FeatureTable], method: Method, split: str, outcomes: Sequence[Outcome]
    ) -> "FeatureEvaluation":
        return Evaluation(tables, trainer_for(tables, method).setup, split, outcomes, method)

    @property
    def table(self) -> C:
        """The features. Of several tables, it is the one that training chose most often."""
        return self.tables[mode(outcome.table for outcome in self.outcomes)]

    @property
    def copies(self) -> int:
        """The augmented copies of each clip that training had."""
        return self.setup.copies

    @property
    def confusion(self) -> Integers:
        """Counts by true and predicted label, over all folds. The last column is the skipped."""
        return np.asarray(np.sum([outcome.confusion for outcome in self.outcomes], axis=0))

    @property
    def name(self) -> str:
        return f"{self.setup.features} with {self.setup.classifier}"

    @property
    def repeats(self) -> list[int]:
        return sorted({outcome.repeat for outcome in self.outcomes})

    def score(self, name: str) -> float:
        """A score from 0 to 1, as the mean over the repeats.

        `name` is "balanced_error" or "accuracy". With "_with_skips" added, skipped clips count as
        misses.
        """
        by_repeat = (
            np.sum([o.confusion for o in self.outcomes if o.repeat == repeat], axis=0)
            for repeat in self.repeats
        )
        return float(np.mean([scores_of(confusion)[name] for confusion in by_repeat]))

    def spread(self, name: str) -> float | None:
        """The standard deviation of the score `name` over the folds, or None with only one."""
        values = [scores_of(outcome.confusion)[name] for outcome in self.outcomes]
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    def unscored(self) -> dict[str, int]:
        """By label, the clips that this split can never test, for want of others to train on."""
        table = self.table
        untested = np.array([not clip.training_only for clip in table.clips])
        for outcome in self.outcomes:
            untested[outcome.clips] = False
        if self.split in DRAWN:
            untested &= self.confusion.sum(axis=1)[table.clip_classes] == 0
        counts = np.bincount(table.clip_classes[untested], minlength=len(table.labels)).tolist()
        return {label: count for label, count in zip(table.labels, counts, strict=True) if count}

    def probability_scores(self) -> dict[str, float | None]:
        """ROC AUC, the mean over classes of each against the rest, and cross-entropy."""
        from sklearn.metrics import roc_auc_score

        judged = np.concatenate([outcome.predicted for outcome in self.outcomes]) != SKIPPED
        truth = np.concatenate([outcome.truth for outcome in self.outcomes])[judged]
        chances = np.vstack([outcome.probabilities for outcome in self.outcomes])[judged]
        classes = np.unique(truth)
        if len(classes) < 2:
            return {"roc_auc": None, "cross_entropy": None}
        own = np.maximum(chances[np.arange(len(truth)), truth], 1e-15)
        return {
            "roc_auc": float(np.mean([roc_auc_score(truth == c, chances[:, c]) for c in classes])),
            "cross_entropy": float(-np.log(own).mean()),
        }

    def unsure_scores(self) -> dict[str, float | None]:
        """How often a trained model would give a known sound no label, and be right otherwise."""
        labels, verdicts = np.array(self.table.labels), [np.empty((2, 0), bool)]
        for outcome in self.outcomes:
            if outcome.unsure is not None:
                known = (outcome.predicted != SKIPPED) & (labels[outcome.truth] != UNSURE)
                best = np.where(labels == UNSURE, -1, outcome.probabilities).argmax(axis=1)
                verdicts.append(np.array([outcome.unsure, best == outcome.truth])[:, known])
        unsure, right = np.hstack(verdicts)
        return {
            "unsure": float(unsure.mean()) if len(unsure) else None,
            "accuracy_when_sure": None if unsure.all() else float(right[~unsure].mean()),
        }

    def summary(self) -> dict[str, Any]:
        """The object that `houghchip evaluate --json` prints."""
        table, confusion = self.table, self.confusion
        real = {index for index, clip in enumerate(table.clips) if not clip.training_only}
        return {
            **self.setup._asdict(),
            "split": self.split,
            "repeats": len(self.repeats),
            "n": len(real),
            "skipped": len(real & set(table.skipped)),
            "unscored": self.unscored(),
            **{name: self.score(name) for name in scores_of(confusion)},
            "balanced_error_spread": self.spread("balanced_error"),
            **self.unsure_scores(),
            **self.probability_scores(),
            "accuracy_by_label": {
                label: float(row[index] / row[:-1].sum())
                for index, (label, row) in enumerate(zip(table.labels, confusion, strict=True))
                if row[:-1].any()
            },
            "parts": [self._fold_summary(outcome) for outcome in self.outcomes],
        }

    def predictions(self) -> Iterator[tuple[object, ...]]:
        """A row for each test: path, label, prediction, probability, repeat, fold, why skipped."""
        for outcome in self.outcomes:
            table = self.tables[outcome.table]
            rows = zip(outcome.clips, outcome.predicted, outcome.probabilities, strict=True)
            for index, best, chances in rows:
                clip, judged = table.clips[index], best != SKIPPED
                guess = (table.labels[best], round(float(chances[best]), 4)) if judged else ("", "")
                reason = table.skipped.get(index, "")
                yield clip.name, clip.label, *guess, outcome.repeat + 1, outcome.name, reason

    def _fold_summary(self, outcome: Outcome) -> dict[str, Any]:
        table = self.tables[outcome.table]
        summary = {"name": outcome.name, "n": len(outcome.clips), **scores_of(outcome.confusion)}
        summary["settings"] = outcome.settings
        if isinstance(table, FeatureTable):
            if len(self.tables) > 1:
                summary["centre_hz"] = table.recipe.config.centre_hz
            if outcome.selection:
                summary["variables"] = [
                    table.recipe.feature_names[c] for c in outcome.selection.best
                ]
        return summary


FeatureEvaluation = Evaluation[FeatureTable]
