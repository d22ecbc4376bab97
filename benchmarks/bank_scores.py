"""The figures of the bank's features that `houghchip evaluate` does not print.

python -m benchmarks.bank_scores [ablation] [fonts] [inputs] [clip_inputs]
"""

import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from houghchip.audio import NothingToHear, Recording, Signal
from houghchip.classify.classifiers.fitting import fit_method
from houghchip.classify.classifiers.method import Method
from houghchip.classify.classifiers.pipeline import Pipeline
from houghchip.classify.data import Clip, open_dataset
from houghchip.classify.data.splits import groups_of
from houghchip.classify.evaluation.clips import evaluate
from houghchip.classify.features.copies import NOTE_COPIES, default_copies, with_copies
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.model.fast import FastBackend
from houghchip.workers import Workers
from tools.sources import orchestra
from tools.sources.noise import noise as coloured_noise
from tools.sources.soundfont import FONT, RATE, render

DATA = Path(os.environ["HOUGHCHIP_DATA"])
NOTES = open_dataset(DATA / "notes").clips
CONFIRMATION = ("freepats", "freesound", "mtg")
DESIGN = [clip for clip in NOTES if clip.source not in CONFIRMATION]
OTHER_FONT = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")
RECIPE, ONE = Recipe(("bank",)), Workers(1)
PROGRAMS = (
    orchestra.WITHOUT_DEMO_NOTE | orchestra.WITH_DEMO_NOTE | {"saxophone": (65, range(49, 81, 2))}
)

Changes = Mapping[str, Callable[[Signal], Recording]]


def ablation() -> None:
    """What the edges add to the features of clips. Those of notes have none."""
    recipe = Recipe(("bank",), unit="clip")
    is_level = np.array([not name.endswith("_wobble") for name in recipe.feature_names])
    for data in "esc10", "animals", "urban":
        clips = with_copies(open_dataset(DATA / data).clips, default_copies(recipe))
        table = extract(clips, recipe, workers=ONE)
        levels = replace(table, values=table.values * is_level)  # constant features are dropped
        for name, own in ("levels and edges", table), ("levels alone", levels):
            print(f"{data}, {name}: accuracy {evaluate(own, workers=ONE).score('accuracy'):.1%}")


def fonts() -> None:
    """Whether rendered notes help with a source held out, on the design sources alone."""
    with tempfile.TemporaryDirectory() as scratch:
        rendered = [
            replace(clip, training_only=True)
            for font, source in ((FONT, "fluidr3"), (OTHER_FONT, "timgm"))
            for clip in render(font, PROGRAMS, source, Path(scratch))
        ]
        for features in "bank", "mfcc275":
            for extra in [], rendered:
                table = extract(
                    with_copies(DESIGN + extra, NOTE_COPIES), Recipe((features,)), workers=ONE
                )
                error = evaluate(table, Method("net"), "source", workers=ONE).score(
                    "balanced_error"
                )
                print(f"{features} with {len(extra)} rendered notes: source {error:.1%}")


def inputs() -> None:
    """Each quarter of the notes as users' files might hold them, by a model of the other three."""
    random, room = np.random.default_rng(0), coloured_noise(0)
    room = np.tile(room / room.std(), 4)

    def in_room(x: Signal, seconds: float, decibels: float) -> Signal:
        x = np.pad(x, (round(seconds * RATE), 0))
        return np.asarray(x + room[: len(x)] * np.abs(x).max() * 10 ** (decibels / 20))

    def clicked(x: Signal) -> Signal:
        return np.concatenate([np.zeros(4000), [3 * np.abs(x).max()], np.zeros(4000), x])

    def followed(x: Signal) -> Signal:
        return np.concatenate([x, np.zeros(RATE - len(x)), room[:RATE] * np.abs(x).max() * 3])

    def tapped(x: Signal) -> Signal:
        tap = random.normal(size=round(0.03 * RATE))
        tap *= np.abs(x).max() / np.abs(tap).max() * 10 ** (-10 / 20)
        return np.concatenate([np.zeros(2000), tap, np.zeros(random.integers(2000, RATE)), x])

    def in_hum(x: Signal, *, runs_on: bool) -> Signal:
        x = np.pad(x, (RATE, 0))
        hertz, steepness = random.choice([50, 60]) + random.uniform(-0.1, 0.1), random.uniform(1, 2)
        angle = 2 * np.pi * hertz * np.arange(len(x) if runs_on else RATE) / RATE
        hum = np.sum([np.sin(k * angle + k) / k**steepness for k in (1, 2, 3, 5, 7)], axis=0)
        x[: len(hum)] += hum / hum.std() * np.abs(x).max() * 10 ** (-35 / 20)
        return x

    changes: Changes = {
        "as it is": Recording,
        "cut to 0.25 s": lambda x: Recording(x[: RATE // 4]),
        "a 30 ms tap at -10 dB before": lambda x: Recording(tapped(x)),
        "hum at -35 dB, from 1 s before": lambda x: Recording(in_hum(x, runs_on=True)),
        "hum at -35 dB, for 1 s before": lambda x: Recording(in_hum(x, runs_on=False)),
        "inverted": lambda x: Recording(-x),
        "30 dB quieter": lambda x: Recording(x / 10**1.5),
        "peak at -50 dBFS, in 16 bits": lambda x: Recording(np.rint(104 * x / np.abs(x).max())),
        "DC offset": lambda x: Recording(x + 0.1),
        "0.5 s of silence before": lambda x: Recording(np.pad(x, (RATE // 2, 0))),
        "room noise at -50 dB, from 0.5 s before": lambda x: Recording(in_room(x, 0.5, -50)),
        "room noise at -40 dB, from 0.5 s before": lambda x: Recording(in_room(x, 0.5, -40)),
        "room noise at -30 dB, from 0.5 s before": lambda x: Recording(in_room(x, 0.5, -30)),
        "a click before": lambda x: Recording(clicked(x)),
        "a louder sound after": lambda x: Recording(followed(x)),
        "48 kHz": lambda x: Recording(soxr.resample(x, RATE, 48000), 48000),
        "16 kHz": lambda x: Recording(soxr.resample(x, RATE, 16000), 16000),
    }
    _print_changed(NOTES, np.arange(len(NOTES)) % 4, RECIPE, changes)


def clip_inputs() -> None:
    """The folds of ESC-10 with padding, and at lower rates."""
    clips = open_dataset(DATA / "esc10").clips
    changes: Changes = {
        "as it is": Recording,
        "5 s of zeros, before and after": lambda x: Recording(np.pad(x, (2 * RATE, 3 * RATE))),
        "16 kHz": lambda x: Recording(soxr.resample(x, RATE, 16000), 16000),
        "8 kHz": lambda x: Recording(soxr.resample(x, RATE, 8000), 8000),
    }
    for features in "bank", "mfcc275":
        _print_changed(clips, [c.fold for c in clips], Recipe((features,), unit="clip"), changes)


def _print_changed(
    clips: Sequence[Clip], folds: ArrayLike, recipe: Recipe, changes: Changes
) -> None:
    """Scores each change of the held-out clips. One that gives no features counts as a miss."""
    table = extract(with_copies(clips, default_copies(recipe)), recipe, workers=ONE)
    folds, groups, backend = np.asarray(folds), groups_of(table, "random"), FastBackend()
    of_all = np.resize(folds, len(table.clips))
    of_all[len(clips) :] = np.repeat(folds, default_copies(recipe))
    pipelines = {
        fold: fit_method([table], np.flatnonzero(of_all != fold), groups, Method()).pipeline
        for fold in np.unique(folds)
    }

    def label(recording: Recording, pipeline: Pipeline) -> str:
        try:
            row = recipe.features_of(recipe.hear(recording, backend))
        except NothingToHear:
            return ""
        return pipeline.labels[pipeline.scores(row).argmax()]

    signals = (Recording(clip.path).signal(RATE) for clip in clips)
    found = np.array(
        [
            [label(change(signal), pipelines[fold]) for change in changes.values()]
            for signal, fold in zip(signals, folds, strict=True)
        ]
    )
    truth = np.array([clip.label for clip in clips])
    for name, best in zip(changes, found.T, strict=True):
        error = np.mean([(best[truth == known] != known).mean() for known in set(truth)])
        same = (best == found[:, 0]).mean()
        print(f"{recipe.name}, {name}: error {error:.1%}, same label {same:.1%}", flush=True)


if __name__ == "__main__":
    for job in ablation, fonts, inputs, clip_inputs:
        if job.__name__ in sys.argv or len(sys.argv) == 1:
            job()
