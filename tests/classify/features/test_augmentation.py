"""Copies, the network and the bank's feature sets."""

from dataclasses import replace

import numpy as np
import pytest

import houghchip as hc
from houghchip.audio import estimate_pitch
from houghchip.classify.classifiers.method import Method
from houghchip.classify.data import Clip
from houghchip.classify.data.splits import make_folds
from houghchip.classify.evaluation.clips import evaluate
from houghchip.classify.features.copies import copy_of, default_copies, with_copies
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.loading import load_model
from houghchip.model.fast import FastBackend
from houghchip.workers import Workers
from tools.sources.noise import noise as coloured_noise

RECIPE = Recipe(("bank",))
SECONDS = np.arange(44100) / 44100


def tone(hz, harmonics=1):
    return sum(0.2 * np.sin(2 * np.pi * hz * k * SECONDS) / k for k in range(1, harmonics + 1))


@pytest.fixture
def clips(save):
    return [
        Clip(save(f"{label}/{n}.wav", tone(200 + 31 * n, harmonics)), label, "", source=str(n % 3))
        for label, harmonics in (("pure", 1), ("bright", 12))
        for n in range(6)
    ]


def test_a_copy_depends_on_its_seed_alone_and_has_the_pitch_that_it_says():
    note = hc.Recording(tone(440, 4))
    ratios = set()
    for seed in range(1, 9):
        copy, ratio = copy_of(note, RECIPE, seed)
        assert copy.fingerprint() == copy_of(note, RECIPE, seed)[0].fingerprint()
        assert estimate_pitch(copy.signal(44100), 44100)[0] == pytest.approx(440 * ratio, rel=0.01)
        ratios.add(ratio)
    assert len(ratios) > 4


def test_the_rival_gets_the_same_copies():
    counts = [default_copies(Recipe(f)) for f in [("bank",), ("mfcc275",), ("bank", "mfcc275")]]
    assert counts == [8, 8, 8]
    assert [default_copies(RECIPE, clips) for clips in (1902, 19_000, 300_000)] == [8, 2, 0]
    assert [default_copies(Recipe((f,), unit="clip")) for f in ("bank", "mfcc275")] == [1, 1]
    assert default_copies(Recipe(("hough11",))) == 0


@pytest.mark.parametrize("split", ["random", "source"])
def test_copies_leave_training_with_their_original(clips, split):
    table = extract(with_copies(clips, 2), RECIPE)
    assert len(np.unique(table.values, axis=0)) == 36 and table.files == 12
    for part in make_folds(table, split, 3, 0):
        tested = {table.clips[i].path for i in part.test}
        assert not any(table.clips[i].variant for i in part.test)
        assert not tested & {table.clips[i].path for i in part.training}
        assert len(part.training) == 3 * (12 - len(tested))


def test_a_folder_becomes_a_model_with_an_unsure_class(cli, clips, save, tmp_path):
    for seed in range(4):
        save(f"unsure/{seed}.wav", coloured_noise(seed) / np.abs(coloured_noise(seed)).max())
    result = cli("train", tmp_path, "--unit", "note", "--jobs", 1, "-o", tmp_path / "m.hcm")
    assert "from 16 notes; 0 skipped" in result.stdout
    model = load_model(tmp_path / "m.hcm")
    sounds = tone(290), tone(290, 12), coloured_noise(9)
    assert [model.classify(hc.Recording(x)).label for x in sounds] == ["pure", "bright", None]


@pytest.mark.parametrize("signal", [np.eye(1, 4000, 3999)[0], tone(50)[:4000], np.eye(1, 10**5)[0]])
def test_odd_clips_have_finite_features(signal):
    recipe = replace(RECIPE, unit="clip")
    assert np.isfinite(recipe.features_of(recipe.hear(hc.Recording(signal), FastBackend()))).all()


def test_real_notes_are_all_heard_and_mostly_named(data_dir, monkeypatch):
    # Calibration takes five more fits, and has no part in the balanced error.
    monkeypatch.setattr("houghchip.classify.evaluation.clips._with_doubt", lambda _, own, __: own)
    clips = with_copies(hc.open_dataset(data_dir / "notes").clips, 1)
    table = extract(clips, RECIPE, workers=Workers(1))
    assert not table.skipped_files
    assert evaluate(table, Method(), "random", repeats=1).score("balanced_error") < 0.09
