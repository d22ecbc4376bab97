"""Scores a method on clips that its training never saw, and audits a data set's labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from houghchip.audio import Recording
from houghchip.classify.base.confidence import fit_temperature
from houghchip.classify.base.model import Model
from houghchip.classify.base.trainer import Setup, Trainer
from houghchip.classify.base.verdict import Verdict, softmax
from houghchip.classify.classifiers.fitting import Fit, fit_method
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.trainer import FeatureTrainer, thresholds_for
from houghchip.classify.data import Clip
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.data.corpus import Corpus, hear, workers_for
from houghchip.classify.data.splits import Fold, default_split, groups_of, make_folds
from houghchip.classify.evaluation.scores import C, Evaluation, FeatureEvaluation, Outcome
from houghchip.classify.evaluation.trainers import trainer_for
from houghchip.classify.features.table import FeatureTable
from houghchip.model.backend import Backend
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend
from houghchip.workers import Progress, Workers

REPEATS = 10

T = TypeVar("T")


def evaluate(
    tables: FeatureTable | Sequence[FeatureTable],
    method: Method | None = None,
    split: str | None = None,
    repeats: int = REPEATS,
    workers: Workers | None = None,
) -> FeatureEvaluation:
    """Score a method on a table of features. `houghchip.evaluate` starts from the audio.

    Parameters
    ----------
    tables : FeatureTable, or a sequence of them
        From `extract`. Of several tables of the same clips, each fold's training chooses one.
    method : Method, optional
        The classifier and how it is fitted.
    split : "folds", "source", "group" or "random", optional
        What is held out. The default is the first of these that the clips allow.
    repeats : int
        How often a group or random split is drawn.
    workers : Workers, optional
        Where the folds run. The default is all cores.

    Returns
    -------
    Evaluation

    Raises
    ------
    ValueError
        If the split cannot be made, the classifier cannot be fitted, or every clip is skipped.
    """
    tables = [tables] if isinstance(tables, FeatureTable) else tables
    trainer = trainer_for(tables, method or Method())
    split = split or default_split(trainer.corpus.clips)
    return score_clips(trainer, split, repeats, FastBackend(), workers or Workers())


def score_clips(
    trainer: Trainer, split: str, repeats: int, backend: Backend, workers: Workers
) -> Evaluation[Any]:
    """Train on each fold of a split, and name its test clips."""
    folds = make_folds(trainer.corpus, split, repeats, trainer.setup.seed)
    if isinstance(trainer, FeatureTrainer):  # which has the features of the test clips already
        outcomes = over_folds(
            partial(_test_rows, trainer, folds), trainer.corpus, split, folds, workers
        )
        outcomes = [
            _with_doubt(trainer.tables[own.table], own, partial(_other_folds, outcomes, fold))
            for fold, own in zip(folds, outcomes, strict=True)
        ]
        evaluation: Evaluation[Any] = Evaluation.of_features(
            trainer.tables, trainer.method, split, outcomes
        )
    else:
        test = partial(_test_model, trainer, backend, workers.progress if len(folds) == 1 else None)
        outcomes = over_folds(
            test, trainer.corpus, split, folds, workers_for(backend, workers), may_be_quick=False
        )
        evaluation = Evaluation([trainer.corpus], trainer.setup, split, outcomes)
    return _unless_all_skipped(evaluation)


def score_stored(
    model: Model, clips: Sequence[Clip], backend: Backend, workers: Workers
) -> Evaluation[Corpus]:
    """Name every clip with a model that is already trained, as `classify` does."""
    judge = partial(_verdict, model, backend)
    corpus, verdicts = hear(clips, judge, workers_for(backend, workers), "Classifying")
    corpus = replace(corpus, other_labels=model.labels)
    fold = Fold(0, "all", np.empty(0, np.int64), np.arange(len(clips)))
    copies, seed = model.about.get("copies", 0), model.about.get("seed", 0)
    setup = Setup(*model.made_of, model.unit, copies, seed)
    outcome = _outcome_of(corpus, fold, model, verdicts)
    return _unless_all_skipped(Evaluation([corpus], setup, None, [outcome]))


def _verdict(model: Model, backend: Backend, _clip: Clip, recording: Recording) -> Verdict:
    return model.judge(recording, backend, None)


def _unless_all_skipped(evaluation: Evaluation[C]) -> Evaluation[C]:
    if not evaluation.confusion[:, :-1].any():
        raise InputError(f"every test clip was skipped ({evaluation.table.skip_summary()})")
    return evaluation


def over_folds(
    test: Callable[[Integers, Fold], T],
    corpus: Corpus,
    split: str,
    folds: Sequence[Fold],
    workers: Workers,
    description: str = "Training",
    *,
    may_be_quick: bool = True,
) -> list[T]:
    """The one loop of every evaluation: the result of `test` on each fold, in order.

    `test` also gets a number for each clip, shared by those that inner folds must keep together.
    """
    work = partial(test, groups_of(corpus, split))
    return [
        result for _, result in workers.map(work, folds, description, may_be_quick=may_be_quick)
    ]


def _test_model(
    trainer: Trainer, backend: Backend, progress: Progress | None, groups: Integers, fold: Fold
) -> Outcome:
    model, corpus = trainer.fit(fold.training, groups, progress), trainer.corpus
    verdicts = [
        None if clip in corpus.skipped else model.classify(corpus.clips[clip].open(), backend)
        for clip in fold.test.tolist()
    ]
    return _outcome_of(corpus, fold, model, verdicts)


def _outcome_of(
    corpus: Corpus, fold: Fold, model: Model, verdicts: Sequence[Verdict | None]
) -> Outcome:
    """The outcome of a model's verdict on each test clip. None stands for a skipped one."""
    chances = np.full((len(verdicts), len(corpus.labels)), np.nan)
    # A model without the class `unsure` has only one way to say it: by giving no label.
    abstains = UNSURE in corpus.labels and UNSURE not in model.labels
    for row, verdict in enumerate(verdicts):
        if verdict:
            given = {UNSURE: 1.0} if abstains and not verdict.label else verdict.probabilities
            chances[row] = [given.get(label, 0) for label in corpus.labels]
    unsure = np.array([not (verdict and verdict.label) for verdict in verdicts])
    truth, settings = corpus.clip_classes[fold.test], model.about.get("settings", {})
    return Outcome(
        fold.repeat, fold.name, fold.test, truth, chances, settings=settings, unsure=unsure
    )


def judge_fold(table: FeatureTable, fold: Fold, fit: Fit) -> Outcome:
    rows, skipped = table.rows_of(fold.test), fold.test[np.isin(fold.test, list(table.skipped))]
    chances = softmax(fit.pipeline.scores(table.values[rows], table.labels))
    clips = np.concatenate([table.clip_of_row[rows], skipped])
    return Outcome(
        fold.repeat,
        fold.name,
        clips,
        table.clip_classes[clips],
        np.vstack([chances, np.full((len(skipped), len(table.labels)), np.nan)]),
        fit.choice,
        fit.pipeline.settings,
        fit.selection,
    )


def _test_rows(trainer: FeatureTrainer, folds: list[Fold], groups: Integers, fold: Fold) -> Outcome:
    tables, method = trainer.tables, trainer.method
    fit = fit_method(tables, fold.training, groups, method)
    outcome = judge_fold(tables[fit.choice], fold, fit)
    # Calibrating costs five more fits, unless the other folds test this one's training clips.
    if any(np.isin(other.test, fold.training).any() for other in folds):
        return outcome
    held_out = lambda: (fit.out_of_fold(method.seed), fit.training_set.classes)  # noqa: E731
    return _with_doubt(tables[fit.choice], outcome, held_out)


def _other_folds(outcomes: Sequence[Outcome], fold: Fold) -> tuple[Floats, Integers]:
    """Held-out scores and classes of a fold's training clips, which the other folds supply."""
    pairs = [(outcome, np.isin(outcome.clips, fold.training)) for outcome in outcomes]
    chances = np.vstack([outcome.probabilities[own] for outcome, own in pairs])
    return _logarithm(chances), np.concatenate([outcome.truth[own] for outcome, own in pairs])


def _with_doubt(
    table: FeatureTable, outcome: Outcome, held_out: Callable[[], tuple[Floats, Integers]]
) -> Outcome:
    """Marks the rows that a model would leave without a label, once `held_out` calibrates it."""
    if outcome.unsure is not None:
        return outcome
    thresholds = thresholds_for(table.recipe, table.labels)
    if not thresholds.least_confidence and UNSURE not in table.labels:
        return replace(outcome, unsure=np.zeros(len(outcome.clips), bool))
    try:
        temperature = fit_temperature(*held_out())
    except InputError:  # a trained model would not be calibrated either
        temperature = 1.0
    rows = softmax(_logarithm(outcome.probabilities) / temperature).tolist()
    verdicts = (thresholds.judge(dict(zip(table.labels, row, strict=True)), {}) for row in rows)
    return replace(outcome, unsure=np.array([verdict.label is None for verdict in verdicts]))


def _logarithm(chances: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(chances, 1e-300)))
