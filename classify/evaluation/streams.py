"""Lim and Chang's test: streams joined from clips that training never saw, scored by genre."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from houghchip.audio import Signal
from houghchip.classify.classifiers.fitting import fit_method
from houghchip.classify.cutting.frames import FRAMES_A_SECOND, RATE, SEGMENT_FRAME
from houghchip.classify.data.corpus import workers_for
from houghchip.classify.data.splits import Fold, rotation
from houghchip.classify.evaluation.clips import over_folds
from houghchip.classify.features.table import FeatureTable
from houghchip.classify.segment.rules import RULES, join_frames
from houghchip.classify.segment.trainer import SegmenterTrainer
from houghchip.model.backend import Backend
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError
from houghchip.workers import Workers

PIECES_A_STREAM = 5
SILENCE_SECONDS = 3, 15
SILENCE_DB = -70
#: Labels are by clip, so a clip's own pauses are not scored: frames this far under its level.
PAUSE_DB = -30
LAYOUTS = {
    "apart": "with silences between the clips",
    "joined": "with no silence between the clips",
}
TITLES = {str(name): title for name, title in RULES.items()} | {"spans": "Spans"}
ALL = "all"


@dataclass(frozen=True, eq=False)
class StreamScores:
    table: FeatureTable
    #: By layout, genre and rule: frames by true and found class. The last of each is silence.
    confusions: dict[str, dict[str, dict[str, Integers]]]

    def summary(self) -> dict[str, Any]:
        """A frame with sound that is called silence counts as an error."""
        labels = [*self.table.labels, "silence"]

        def scores(confusion: Integers) -> dict[str, Any]:
            right, frames = confusion.diagonal(), confusion.sum(axis=1)
            return {
                "found": {
                    n: float(right[i] / frames[i]) for i, n in enumerate(labels) if frames[i]
                },
                "error": 1 - float(right[:-1].sum() / frames[:-1].sum()),
                "frames": int(frames[:-1].sum()),
            }

        return {
            layout: {
                genre: {rule: scores(confusion) for rule, confusion in by_rule.items()}
                for genre, by_rule in by_genre.items()
            }
            for layout, by_genre in self.confusions.items()
        }

    def rows(self, layout: str) -> list[list[str]]:
        """A table with its header."""
        labels = self.table.labels
        rows = [["Genre", "Rule", *(f"{label} found" for label in labels), "Error"]]
        for genre, by_rule in self.summary()[layout].items():
            for index, (rule, score) in enumerate(by_rule.items()):
                found = (f"{score['found'][n]:.1%}" if n in score["found"] else "" for n in labels)
                rows.append(["" if index else genre, TITLES[rule], *found, f"{score['error']:.1%}"])
        return rows

    def to_json(self) -> dict[str, Any]:
        counts = {"n": self.table.files, "skipped": len(self.table.skipped_files)}
        return {"features": self.table.recipe.name, **counts, "streams": self.summary()}


def score_streams(
    trainer: SegmenterTrainer, split: str, backend: Backend, workers: Workers
) -> StreamScores:
    """Every clip is tested once. Genres are the `genre` column of music, or of the first label."""
    table, test = trainer.corpus, partial(_test, trainer, backend)
    folds = rotation(table, split, trainer.method.seed)
    totals: dict[str, dict[str, dict[str, Any]]] = {layout: {} for layout in LAYOUTS}
    for found in over_folds(test, table, split, folds, workers_for(backend, workers)):
        for layout, genre, rule, confusion in found:
            for name in {genre, ALL}:
                by_rule = totals[layout].setdefault(name, {})
                by_rule[rule] = by_rule.get(rule, 0) + confusion
    if not totals["apart"]:
        raise InputError(f"no clip is left to test on ({table.skip_summary() or 'too few'})")
    in_order = sorted(totals["apart"], key=lambda genre: (genre == ALL, genre))
    return StreamScores(table, {k: {g: found[g] for g in in_order} for k, found in totals.items()})


def _genre(table: FeatureTable, clip: int) -> str:
    return table.clips[clip].details.get("genre") or ALL


def _test(
    trainer: SegmenterTrainer, backend: Backend, groups: Integers, fold: Fold
) -> list[tuple[str, str, str, Integers]]:
    table, method = trainer.corpus, trainer.method
    fit = fit_method([table], fold.training, groups, method)
    model = trainer.uncalibrated(fit, fold.training, groups)
    rules, size = model.rules, len(table.labels)
    in_table = np.array([*map(table.labels.index, model.labels), size])  # SILENT picks the last
    random, results = np.random.default_rng([method.seed, *fold.test[:1]]), []
    for genre, clips in _programmes(table, fold.test, random):
        for layout in LAYOUTS:
            truths: list[Integers] = []
            blocks = _stream(table, clips, layout == "apart", random, truths)
            classes = np.hstack([some.classes for some in model.decide(blocks, backend, rules)])
            spans = join_frames(
                classes[-1].tolist(), round(model.thresholds.hold_seconds * FRAMES_A_SECOND)
            )
            marked = np.concatenate([np.full(stop - start, c) for start, stop, c in spans])
            truth = np.concatenate(truths)
            for name, found in zip([*rules, "spans"], [*classes, marked], strict=True):
                confusion = np.zeros((size + 1, size + 1), np.int64)
                np.add.at(confusion, (truth[truth <= size], in_table[found[truth <= size]]), 1)
                results.append((layout, genre, name, confusion))
    return results


def _programmes(
    table: FeatureTable, clips: Integers, random: np.random.Generator
) -> Iterator[tuple[str, list[int]]]:
    """Streams of a few pieces of one genre, each piece followed by its share of the other clips."""
    leading = "music" if "music" in table.labels else table.labels[0]
    pieces: dict[str, list[int]] = defaultdict(list)
    others: list[int] = []
    for clip in random.permutation([c for c in clips.tolist() if c not in table.skipped]).tolist():
        is_piece = table.clips[clip].label == leading
        (pieces[_genre(table, clip)] if is_piece else others).append(clip)
    count = sum(map(len, pieces.values()))
    if not count:
        if others:
            yield ALL, others
        return
    shares = (others[index::count] for index in range(count))
    for genre, members in pieces.items():
        for start in range(0, len(members), PIECES_A_STREAM):
            few = members[start : start + PIECES_A_STREAM]
            yield genre, [clip for piece in few for clip in (piece, *next(shares))]


def _stream(
    table: FeatureTable,
    clips: Sequence[int],
    apart: bool,
    random: np.random.Generator,
    truths: list[Integers],
) -> Iterator[Signal]:
    """Adds each fold's true classes to `truths`; frames that are not scored get too high a one."""
    silence = len(table.labels)
    for clip in clips:
        signal = table.clips[clip].open().signal(RATE)
        frames = signal[: len(signal) // SEGMENT_FRAME * SEGMENT_FRAME].reshape(-1, SEGMENT_FRAME)
        loud = frames.std(axis=1) > signal.std() * 10 ** (PAUSE_DB / 20)
        truths.append(np.where(loud, table.clip_classes[clip], silence + 1))
        yield frames.ravel()
        if apart:
            count = round(random.uniform(*SILENCE_SECONDS) * FRAMES_A_SECOND)
            truths.append(np.full(count, silence))
            yield random.normal(0, 10 ** (SILENCE_DB / 20), count * SEGMENT_FRAME)
