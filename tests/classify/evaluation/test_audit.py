import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from houghchip import open_dataset
from houghchip.classify.evaluation import audit as auditing
from houghchip.classify.evaluation.audit import Criteria, audit
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.workers import Workers

OPTIONS = ("--features", "mfcc275", "--unit", "clip", "--jobs", 1)


@pytest.fixture
def spoiled(beeps):
    """One label is wrong, one clip is there twice, and one is silent."""
    manifest = beeps / "manifest.csv"
    shutil.copy(beeps / "700-0.wav", beeps / "copy.wav")
    (beeps / "empty.wav").write_bytes((beeps / "700-0.wav").read_bytes()[:44] + bytes(13230))
    text = manifest.read_text().replace("200-4.wav,low", "200-4.wav,=mid")
    manifest.write_text(text + "\ncopy.wav,=mid,2\nempty.wav,low,1\n")
    return beeps


def test_it_ranks_and_cleans_and_touches_no_file(cli, spoiled, tmp_path):
    before = {path: path.read_bytes() for path in spoiled.iterdir()}
    result = cli("audit", spoiled, *OPTIONS, "-o", tmp_path / "clean.csv")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(row["path"], row["finding"]) for row in rows] == [
        ("200-4.wav", "mislabelled"),
        ("copy.wav", "duplicate"),
        ("empty.wav", "unchecked"),
    ]
    assert (rows[0]["label"], rows[0]["other"]) == ("'=mid", "low")
    assert "700-0.wav" in rows[1]["note"] and "after cleaning" in result.stderr
    kept = {clip.path.resolve() for clip in open_dataset(tmp_path / "clean.csv").clips}
    assert {path.name for path in set(before) - kept} == {"200-4.wav", "copy.wav", "manifest.csv"}
    assert before == {path: path.read_bytes() for path in spoiled.iterdir()}


@pytest.mark.parametrize("name", ["manifest.csv", "copy.wav"])
def test_the_output_never_replaces_the_data(cli, spoiled, name):
    before = (spoiled / name).read_bytes()
    result = cli("audit", spoiled, *OPTIONS, "-o", spoiled / name)
    assert result.exit_code == 2 and (spoiled / name).read_bytes() == before


def test_the_studys_rules_are_options(cli, spoiled):
    def summary(*options):
        return json.loads(cli("audit", spoiled, *OPTIONS, "--json", *options).stdout)

    assert summary("--rule", "other")["mislabelled"] == 1
    assert summary("--rule", "wrong")["mislabelled"] == 1
    assert summary("--rule", "other", "--cutoff", 1)["mislabelled"] == 0
    strict = summary("--unclear", 1, "--drop-unclear")
    assert strict["unclear"] > 0 and strict["kept"] == 27 - strict["unclear"]


def test_the_score_after_cleaning_never_saw_a_test_clip(spoiled, monkeypatch):
    table = extract(
        open_dataset(spoiled).clips, Recipe(("mfcc275",), unit="clip"), None, Workers(1)
    )
    trained, train = [], auditing.fit_method

    def watched(tables, clips, *rest):
        trained.append(set(clips.tolist()))
        return train(tables, clips, *rest)

    monkeypatch.setattr(auditing, "fit_method", watched)
    result = audit(table, workers=Workers(1))
    assert len(trained) == 3 + 3 * 6
    for number, outcome in enumerate(result.after.outcomes):
        assert not set.union(*trained[3 + 6 * number :][:6]) & set(outcome.clips.tolist())
    assert sum(len(outcome.clips) for outcome in result.after.outcomes) == len(table.clips)
    assert 4 in trained[0] and 4 not in trained[8]  # the wrong label, before and after


def test_swapped_labels_in_esc10_are_found(data_dir):
    recipe, workers = Recipe(("mfcc275", "spectral187"), unit="clip"), Workers(1)
    table = extract(open_dataset(data_dir / "esc10").clips, recipe, workers=workers)
    found, alarms = [], []
    for draw in range(20):
        random, clips = np.random.default_rng(draw), list(table.clips)
        swapped = set(random.choice(400, 20, replace=False).tolist())
        for index in sorted(swapped):
            others = [label for label in table.labels if label != clips[index].label]
            clips[index] = replace(clips[index], label=others[random.integers(9)])
        result = audit(replace(table, clips=clips), None, Criteria(), None, workers, rescore=False)
        flagged = {finding.clip for finding in result.findings if finding.dropped}
        found.append(len(flagged & swapped) / 20)
        alarms.append(len(flagged - swapped) / 380)
    print(f"found {np.mean(found):.1%}, false alarms {np.mean(alarms):.1%}")
    assert np.mean(found) >= 0.85 and np.mean(alarms) <= 0.06
