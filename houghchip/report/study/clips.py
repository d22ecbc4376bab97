"""The report on a data set of clips."""

import math
from collections import defaultdict

import numpy as np

from houghchip.classify.data.splits import DESCRIPTIONS
from houghchip.classify.evaluation.scores import FeatureEvaluation, scores_of
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.studies.clips import ClipStudy
from houghchip.model.edges import Floats, Integers
from houghchip.report import plots
from houghchip.report.lvq_picture import training_figure
from houghchip.report.study.document import Report, add_confusion, add_files

PARTS_DRAWN = 12


def add_clip_study(report: Report, study: ClipStudy) -> None:
    _add_summary(report, study.best, study.tuned)
    _add_classes(report, study.best.table, study.seconds)
    _add_classifiers(report, study)
    if study.searched:
        _add_search(report, study.closer, study.searched)
    if study.by_components:
        _add_components(report, study)
    _add_folds(report, study)
    if study.lvq:
        report.section("LVQ in training")
        report.figure(
            training_figure(*study.lvq),
            f"LVQ on the {study.tables[0].recipe.name} of all clips: its error, and how far the "
            "prototypes are from the clip that took longest to learn.",
        )
    add_files(report, [study.best], study.tables)


def _add_summary(report: Report, best: FeatureEvaluation, tuned: bool) -> None:
    table = best.table
    report.section("Summary")
    report.text(
        f"{len(table.clips):,} clips of {len(table.labels)} classes were judged whole, with "
        f"{DESCRIPTIONS[str(best.split)]}. The best is {best.name}: {best.score('accuracy'):.1%} "
        f"right, or {best.score('accuracy_with_skips'):.1%} with the {len(table.skipped)} skipped "
        "clips as misses. Taking the best of a table flatters it a little. Scaling, components "
        "and tuning see the training set alone. "
        + ("Every classifier was tuned." if tuned else "With --full every classifier is tuned.")
    )
    if unscored := ", ".join(f"{name} ({count})" for name, count in best.unscored().items()):
        report.text(f"Too few others were left to train on for: {unscored}.")


def _add_classes(report: Report, table: FeatureTable, seconds: Floats) -> None:
    columns = {
        "Clips": np.bincount(table.clip_classes),
        "Minutes": np.bincount(table.clip_classes, seconds) / 60,
    }
    report.section("Classes")
    figure, axes = plots.panels(2, height=1 + 0.22 * len(table.labels), sharey=True)
    for panel, (title, values) in zip(axes, columns.items(), strict=True):
        panel.barh(range(len(values)), values, tick_label=table.labels)
        panel.set(xlabel=title, ylim=(len(values) - 0.5, -0.5))
    report.figure(figure, "The clips and minutes of each class.")
    rows = zip(table.labels, *(values.tolist() for values in columns.values()), strict=True)
    report.table("classes", "Its figures:", ["Label", *columns], rows, shown=False)


def _add_classifiers(report: Report, study: ClipStudy) -> None:
    tables = study.tables
    report.section("Classifiers")
    grid: dict[str, list[object]] = defaultdict(list)
    details, failures = [], defaultdict(list)
    for (features, name), found in study.results.items():
        if isinstance(found, str):
            grid[name].append(None)
            failures[found].append(f"{features} with {name}")
            continue
        grid[name].append(100 * found.score("accuracy_with_skips"))
        scores = [found.score(key) for key in ("accuracy", "balanced_error")]
        details.append((features, name, *scores, *found.probability_scores().values()))
    skipped = ", ".join(f"{len(table.skipped)} for {table.recipe.name}" for table in tables)
    report.table(
        "accuracy",
        f"Percent right, with skipped clips ({skipped}) as misses. Of the features, hough62 and "
        "bank are the chip's; mfcc275 and spectral187 are spectral.",
        ["Classifier", *(table.recipe.name for table in tables)],
        ([name, *row] for name, row in grid.items()),
    )
    for reason, which in failures.items():
        report.text(f"No figure for {', '.join(which)}: {reason}.")
    header = ["Features", "Classifier", "Accuracy", "Balanced error", "ROC AUC", "Cross-entropy"]
    caption = "Over the clips that were not skipped. Probabilities are not calibrated."
    report.table("scores", caption, header, details, digits=3)


def _add_search(report: Report, plain: FeatureEvaluation, tuned: FeatureEvaluation) -> None:
    report.section("The SVM's search")
    report.table(
        "svm-search",
        f"On {plain.table.recipe.name}, each training set chooses C and γ from an exponential "
        f"grid and then from a linear one around its best. That gets {tuned.score('accuracy'):.1%} "
        "right" + ("." if tuned is plain else f", and the defaults {plain.score('accuracy'):.1%}."),
        ["Part", "C", "γ", "Right, %"],
        (
            (o.name, *(f"{o.settings[key]:.3g}" for key in ("C", "gamma")), _right(o.confusion))
            for o in tuned.outcomes
        ),
    )


def _right(confusion: Integers) -> float:
    return 100 * scores_of(confusion)["accuracy"]


def _add_components(report: Report, study: ClipStudy) -> None:
    name, rows = study.closer.method.classifier, []
    figure, (left, right) = plots.panels(2, sharex=True)
    for features, accuracy in study.by_components.items():
        variance = study.variances[features][: max(accuracy)]
        left.plot(np.arange(len(variance)) + 1, 100 * variance, label=features)
        right.plot(list(accuracy), [100 * share for share in accuracy.values()], ".-")
        rows += [(features, n, float(variance[:n][-1]), share) for n, share in accuracy.items()]
    left.set(xlabel="Components", ylabel="Variance kept, %")
    right.set(xlabel="Components", ylabel="Right, %")
    left.legend(frameon=False)
    report.section("Principal components")
    report.figure(figure, f"Variance of the standardised features, and the accuracy of {name}.")
    header = ["features", "components", "variance", "accuracy"]
    report.table("components", "Its figures:", header, rows, shown=False)


def _add_folds(report: Report, study: ClipStudy) -> None:
    best = study.best
    labels = best.table.labels
    part = {"folds": "Fold", "source": "Source"}.get(str(best.split), "Draw")
    matrices = {f"{part} {outcome.name}": outcome.confusion for outcome in best.outcomes}
    drawn = dict(list(matrices.items())[:PARTS_DRAWN])
    report.section(f"{part}s and classes")
    shown = {**drawn, "All": best.confusion}
    with np.errstate(invalid="ignore"):
        recalls = np.array([100 * m.diagonal() / m[:, :-1].sum(axis=1) for m in shown.values()])
    rows = [[label, *row] for label, row in zip(labels, recalls.T.tolist(), strict=True)]
    rows.append(["All", *map(_right, shown.values())])
    caption = f"Percent right by class and {part.lower()}, for {best.name}."
    report.table("accuracy-by-part", caption, ["Label", *shown], rows)
    if study.without_fold:
        report.table(
            "without-one-fold",
            f"{study.closer.name} at its defaults, with one fold neither trained nor tested on.",
            ["Fold left out", "Right, %"],
            ((fold, 100 * share) for fold, share in study.without_fold.items()),
        )

    report.section("Confusion")
    add_confusion(report, best)
    lines = math.ceil(len(drawn) / 3)
    figure, axes = plots.panels(3, lines, 3.4 * lines, sharey=True)
    for panel, (title, matrix) in zip(axes, drawn.items(), strict=False):
        percent = 100 * matrix[:, :-1] / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        if len(labels) <= 12:
            plots.heat_map(panel, percent, labels, labels)
        else:  # in the order of the picture above
            panel.imshow(percent, cmap="Blues", vmin=0, aspect="auto", interpolation="none")
        panel.set_title(title)
    for panel in axes[len(drawn) :]:
        panel.set_axis_off()
    report.figure(figure, f"The same, a {part.lower()} at a time.")
    counts = [
        [title, label, *row]
        for title, matrix in matrices.items()
        for label, row in zip(labels, matrix.tolist(), strict=True)
    ]
    header = ["part", "true class", *labels, "skipped"]
    report.table("confusion", "The counts:", header, counts, shown=False)
