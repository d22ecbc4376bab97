import shutil
from dataclasses import replace

import numpy as np
import pytest

from houghchip.classify.data import Clip, open_dataset
from houghchip.classify.features import cache as feature_cache
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.model.config import ChipConfig
from houghchip.model.golden_backend import GoldenBackend
from houghchip.workers import Workers

RECIPE = Recipe(("hough11",))


@pytest.fixture
def clips(tones, tmp_path, monkeypatch):
    monkeypatch.setenv("HOUGHCHIP_CACHE", str(tmp_path / "cache"))
    return open_dataset(shutil.copytree(tones, tmp_path / "tones")).clips


@pytest.fixture
def decoded(monkeypatch):
    paths, opened = [], Clip.open
    monkeypatch.setattr(Clip, "open", lambda clip: paths.append(clip.path) or opened(clip))
    return paths


def test_the_cache_goes_by_content_and_recipe(clips, decoded):
    first = extract(clips, RECIPE)
    assert np.array_equal(extract(clips, RECIPE).values, first.values) and len(decoded) == 24
    shutil.copy(clips[20].path, clips[0].path)
    changed = extract(clips, RECIPE)
    assert np.array_equal(changed.values[0], first.values[20]) and len(decoded) == 24
    assert changed.fingerprints[0] == changed.fingerprints[20] != changed.fingerprints[1]
    lower = extract(clips[1:2], replace(RECIPE, config=ChipConfig(130)))
    assert not np.array_equal(lower.values[0], first.values[1])
    assert extract([replace(clips[1], pitch_hz=880)], RECIPE).values[0, 0] == 1


def test_a_named_back_end_always_runs(clips, decoded):
    cached = extract(clips[:3], RECIPE)
    assert np.array_equal(extract(clips[:3], RECIPE, GoldenBackend()).values, cached.values)
    assert len(decoded) == 6


def test_processes_give_the_same_table(clips, monkeypatch):
    monkeypatch.setattr("houghchip.workers.STARTING_SECONDS", 0)
    spread = extract(clips * 5, RECIPE, workers=Workers(2))
    assert np.array_equal(spread.values[96:], extract(clips, RECIPE, GoldenBackend()).values)


def test_changed_code_meets_no_stale_features(clips, decoded, monkeypatch):
    watched = {path.name for path in feature_cache.source_files()}
    assert watched >= {"recording.py", "recipe.py", "running.py", "golden.py", "augmentation.py"}
    assert any(name.endswith(".c") for name in watched)
    extract(clips[:3], RECIPE)
    monkeypatch.setattr(feature_cache, "code_digest", lambda: "edited")
    extract(clips[:3], RECIPE)
    assert len(decoded) == 6
