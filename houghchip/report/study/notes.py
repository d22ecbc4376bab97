"""The report on a data set of notes."""

from collections import defaultdict

import numpy as np
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from houghchip.classify.data.splits import DESCRIPTIONS
from houghchip.classify.evaluation.scores import FeatureEvaluation
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.studies.notes import NoteStudy, Protocol, Study
from houghchip.report import plots
from houghchip.report.study.document import Report, add_confusion, add_files

MARKERS = "o^sDvPX*"
Studies = dict[str, list[Study]]  # by split, one a feature set


def add_note_study(report: Report, study: NoteStudy) -> None:
    ranked = {split: study.evaluations(split) for split in study.roever}
    _add_summary(report, ranked)
    _add_errors(report, study.roever, study.protocol)
    columns = _add_features(report, study.roever)
    _add_lambda(report, study.roever)
    _add_confusions(report, {split: own[0] for split, own in ranked.items()})
    _add_instruments(report, study.occupancy)
    if len(columns) > 1:
        table = next(s.table for own in study.roever.values() for s in own if s.folds[0].losses)
        _add_scatter(report, table, *columns[:2])
    evaluations = [evaluation for own in ranked.values() for evaluation in own]
    add_files(report, evaluations, (evaluation.table for evaluation in evaluations))


def _add_summary(report: Report, ranked: dict[str, list[FeatureEvaluation]]) -> None:
    table, rows = next(iter(ranked.values()))[0].table, []
    report.section("Summary")
    for split, own in ranked.items():
        ours = [one for one in own if one.table.recipe.designs][:1]
        baselines = [one for one in own if not one.table.recipe.designs][:1]
        sentences = [f"With {DESCRIPTIONS[split]}:"]
        for whose, best in (("the chip's", ours), ("the spectral baseline's", baselines)):
            sentences += [
                f"{whose} least error is {one.score('balanced_error'):.1%}, by {one.name};"
                for one in best
            ]
        unscored = ", ".join(f"{name} ({n})" for name, n in own[0].unscored().items())
        report.text(
            " ".join(sentences)[:-1]
            + "."
            + (f" Too few others were left to train on for: {unscored}." if unscored else "")
        )
        for one in ours + baselines:
            errors = (100 * one.score(f"balanced_error{end}") for end in ("", "_with_skips"))
            rows.append((split, one.name, *errors, len(one.table.skipped_files)))
    report.table(
        "summary",
        f"The best methods on {table.files:,} notes of {len(table.labels)} classes. Errors are in "
        f"percent, averaged over the classes; guessing would err on "
        f"{1 - 1 / len(table.labels):.0%}.",
        ["Split", "Method", "Error", "With skips as misses", "Skipped notes"],
        rows,
    )
    report.text(
        "The bank and MFCC run as `houghchip evaluate` runs them, with the same augmentation. "
        "Scaling, selection and tuning see the training set alone. Taking the least of several "
        "errors flatters it a little."
        + (
            " The random split is Röver's. It lets notes of one studio stand on both sides, so "
            "expect the figure of the first split on new recordings."
            if len(ranked) > 1
            else ""
        )
    )


def _add_errors(report: Report, studies: Studies, protocol: Protocol) -> None:
    report.section("Röver's classifiers")
    centre_hz = next(iter(studies.values()))[0].table.recipe.config.centre_hz
    selector = "each classifier" if protocol.full else "RDA for all but QDA, which selects its own"
    report.text(
        f"These follow Röver (2003), with one Hough array at {centre_hz:g} Hz and no augmentation. "
        f"The features of hough62 are selected by {selector}."
    )
    for split, own in studies.items():
        results = [study.evaluations for study in own]
        header, failures = ["Classifier"], {}
        rows: dict[str, list[object]] = {n: [n] for n in own[0].protocol.classifiers}
        for study, evaluations in zip(own, results, strict=True):
            features = study.table.recipe.name
            header += [f"{features}: error", f"{features}: spread", f"{features}: with skips"]
            for name, row in rows.items():
                found = evaluations.get(name, "")
                if isinstance(found, str):
                    failures[f"{name} on {features}"] = found
                    row += [None] * 3
                    continue
                spread = found.spread("balanced_error")
                errors = (found.score(f"balanced_error{end}") for end in ("", "_with_skips"))
                row += [100 * next(errors), spread and 100 * spread, 100 * next(errors)]
        over = {"folds": "folds", "source": "sources"}.get(split, "repeats")
        skipped = " and ".join(f"{len(s.table.skipped)} for {s.table.recipe.name}" for s in own)
        report.table(
            f"errors-{split}",
            f"Error in percent with {DESCRIPTIONS[split]}, its standard deviation over "
            f"{len(own[0].folds)} {over}, and the error with skipped notes ({skipped}) as misses.",
            header,
            rows.values(),
        )
        for what, reason in failures.items():
            if reason:
                report.text(f"No figure for {what}: {reason}.")


def _add_features(report: Report, studies: Studies) -> list[int]:
    """Returns the columns, most missed first."""
    selecting = [study for own in studies.values() for study in own if study.folds[0].losses]
    if not selecting:
        return []
    report.section("Features")
    by_split = {}
    for study in selecting:
        by_split[study.split] = curves = {"rda, test part": study.curve("by_variables")}
        for name in study.folds[0].selections:
            errors = (
                fold.selections[name].errors for fold in study.folds if name in fold.selections
            )
            steps = enumerate(zip(*errors, strict=False), 1)
            curves[f"{name}, inside training"] = {n: float(np.mean(e)) for n, e in steps}
    caption = "Error against the number of features, selected forward from the pitch."
    _add_curves(report, by_split, ("curve", "variables"), "Features", caption)

    parts = [part for study in selecting for part in study.folds]
    losses = defaultdict(list)
    for part in parts:
        for column, loss in part.losses.items():
            losses[column].append(loss)
    ranked = sorted(losses, key=lambda column: -sum(losses[column]))
    names = selecting[0].table.recipe.feature_names
    report.table(
        "variables",
        f"The features that RDA selected in {len(parts)} training sets, and the rise in "
        "cross-validated error when one is dropped. The number is Röver's.",
        ["Variable", "Number", "Times selected", "Loss, points"],
        [(names[c], c + 1, len(losses[c]), 100 * float(np.mean(losses[c]))) for c in ranked[:15]],
    )
    return ranked


def _add_lambda(report: Report, studies: Studies) -> None:
    report.section("Regularisation")
    by_split = {
        split: {study.table.recipe.name: study.curve("by_lambda") for study in own}
        for split, own in studies.items()
    }
    caption = "RDA's error on the test folds against λ. No choice was made by it."
    _add_curves(report, by_split, ("features", "lambda"), "λ (0 is QDA, 1 is LDA)", caption)


def _add_curves(
    report: Report,
    by_split: dict[str, dict[str, dict[float, float]]],
    columns: tuple[str, str],
    axis: str,
    caption: str,
) -> None:
    """A panel of errors for each split. In the table, `columns` name the curve and its x."""
    figure, axes = plots.panels(len(by_split))
    rows: list[tuple[object, ...]] = []
    for (split, curves), panel in zip(by_split.items(), axes, strict=True):
        lines = {name: (list(c), [100 * e for e in c.values()]) for name, c in curves.items()}
        plots.curves(panel, lines, axis, "Error, %")
        panel.set_title(f"{split} split")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=3))
        rows += [(split, n, *at) for n, line in lines.items() for at in zip(*line, strict=True)]
    report.figure(figure, caption)
    header = ["split", *columns, "error"]
    report.table(f"{columns[1]}-curve", "Its figures:", header, rows, shown=False)


def _add_confusions(report: Report, best: dict[str, FeatureEvaluation]) -> None:
    report.section("Confusion")
    for split, evaluation in best.items():
        labels, confusion = evaluation.table.labels, evaluation.confusion
        add_confusion(report, evaluation)
        rows = [[label, *row] for label, row in zip(labels, confusion.tolist(), strict=True)]
        header = ["true class", *labels, "skipped"]
        report.table(f"confusion-{split}", "Its counts:", header, rows, shown=False)


def _add_instruments(report: Report, occupancy: FeatureTable) -> None:
    """From the `occupancy` features: counts by amplitude class, the pitch, the duration."""
    present = np.unique(occupancy.classes)
    labels = [occupancy.labels[c] for c in present]
    members = [occupancy.values[occupancy.classes == c] for c in present]
    pitches = [440 * 2 ** own[:, -2] for own in members]
    edges = [own[:, :-2].sum(axis=1) for own in members]
    height = min(1.6 + 0.24 * len(labels), 11)
    report.section("Instruments")

    figure, (by_pitch, by_edges) = plots.panels(2, height=height, sharey=True)
    for axes, values, title in (
        (by_pitch, pitches, "Pitch, Hz"),
        (by_edges, edges, "Edges a note"),
    ):
        axes.boxplot(values, orientation="horizontal", whis=(0, 100), widths=0.6)
        axes.set(xscale="log", xlabel=title)
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(axis="x", alpha=0.3)
    by_pitch.set_yticks(range(1, len(labels) + 1), labels)
    by_pitch.invert_yaxis()
    report.figure(figure, "Pitch and edges of the notes with two or more: range and quartiles.")
    totals = np.bincount(occupancy.clip_classes)[present].tolist()
    report.table(
        "instruments",
        "The same in figures.",
        ["Class", "Notes", "Skipped", "Lowest Hz", "Highest Hz", "Median edges", "Most edges"],
        [
            (label, n, n - len(e), p.min(), p.max(), float(np.median(e)), e.max())
            for label, n, p, e in zip(labels, totals, pitches, edges, strict=True)
        ],
        digits=0,
    )

    shares = np.array(
        [
            (100 * own[:, :-2] / e[:, None]).mean(axis=0)
            for own, e in zip(members, edges, strict=True)
        ]
    )
    classes = [str(number + 1) for number in range(shares.shape[1])]
    figure, (axes,) = plots.panels(height=height)
    plots.heat_map(axes, shares, classes, labels)
    axes.tick_params(axis="x", rotation=0)
    axes.set_xlabel("Amplitude class (1 is the steepest edge)")
    report.figure(figure, "Class occupancy: the mean percentage of a note's edges in each class.")
    rows = [[label, *row] for label, row in zip(labels, shares.tolist(), strict=True)]
    report.table("occupancy", "Its figures:", ["class", *classes], rows, shown=False)


def _add_scatter(report: Report, table: FeatureTable, across: int, up: int) -> None:
    figure, (axes,) = plots.panels(height=6)
    points = [
        axes.scatter(
            table.values[table.classes == index, across],
            table.values[table.classes == index, up],
            s=16,
            color=f"C{index % 10}",
            marker=MARKERS[index // 10 % len(MARKERS)],
            alpha=0.7,
            linewidth=0,
            rasterized=True,
        )
        for index in range(len(table.labels))
    ]
    names = table.recipe.feature_names
    axes.set(xlabel=names[across], ylabel=names[up])
    columns = 1 + len(points) // 28
    figure.legend(points, table.labels, loc="outside right center", frameon=False, ncols=columns)
    report.figure(figure, "The two features whose loss costs most, against each other.")
