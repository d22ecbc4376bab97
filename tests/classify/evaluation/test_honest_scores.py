import json
from dataclasses import replace

import numpy as np
import pytest

import houghchip as hc
from houghchip.classify.base.confidence import fit_temperature
from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.classifiers import classifier, gaussian
from houghchip.classify.classifiers.fitting import (
    fit_method,
    losses_from_dropping,
    select_forward,
    training_set_of,
)
from houghchip.classify.classifiers.method import Method
from houghchip.classify.data.splits import default_split, groups_of, make_folds
from houghchip.classify.evaluation.clips import evaluate
from houghchip.classify.evaluation.scores import scores_of
from houghchip.classify.evaluation.trainers import train_model
from houghchip.model.errors import InputError


def whole_sample(table):
    return training_set_of(table, np.arange(len(table.clips)), groups_of(table, "random"))


def test_random_split_holds_out_a_quarter_of_each_class(make_table):
    table = make_table((40, 8, 2))
    parts = make_folds(table, "random", 5, 0)
    assert len({tuple(part.test) for part in parts}) == 5
    for part in parts:
        assert np.bincount(table.clip_classes[part.test]).tolist() == [10, 2, 1]
        assert sorted([*part.training, *part.test]) == list(range(50))


@pytest.mark.parametrize("split", ["random", "group", "folds", "source"])
def test_no_split_puts_one_recording_on_both_sides(make_table, split):
    prints = [str(n // 2 if n % 10 < 2 else 100 + n) for n in range(120)]
    table = make_table(
        (40, 40, 40),
        fingerprints=prints,
        group=lambda n: str(n // 3),
        fold=lambda n: str(n // 5 % 4),
        source=lambda n: str(n // 5 % 4),
    )
    for part in make_folds(table, split, 5, 0):
        assert len(part.test) and len(part.training)
        assert not {prints[n] for n in part.training} & {prints[n] for n in part.test}
        assert split == "random" or not set(part.training // 3) & set(part.test // 3)


def test_the_default_split_is_the_one_that_cannot_leak(make_table):
    columns = dict.fromkeys(["fold", "source", "group"], lambda n: str(n % 3))
    for expected in ["folds", "source", "group", "random"]:
        assert default_split(make_table(**columns).clips) == expected
        columns.pop(next(iter(columns), None), None)


def test_a_split_that_cannot_be_made_says_why(make_table):
    with pytest.raises(InputError, match="fold column"):
        evaluate(make_table(), split="folds")
    with pytest.raises(InputError, match="more than one source"):
        evaluate(make_table(source=lambda n: str(n // 20)))


def test_a_class_of_one_source_is_listed_apart(make_table):
    table = make_table((24, 24, 20), source=lambda n: str(n % 3) if n < 48 else "0")
    summary = evaluate(table).summary()
    assert summary["unscored"] == {"c": 20} and list(summary["accuracy_by_label"]) == ["a", "b"]


def test_a_training_only_fold_is_never_tested(make_table):
    table = make_table(
        fold=lambda n: "train" if n % 4 else "test", training_only=lambda n: n % 4 > 0
    )
    (part,) = make_folds(table, "folds", 10, 0)
    assert (len(part.training), len(part.test)) == (45, 15)


def test_scores_with_and_without_skips():
    assert scores_of(np.array([[8, 0, 2], [1, 1, 0]])) == pytest.approx(
        {
            "accuracy": 9 / 10,
            "accuracy_with_skips": 9 / 12,
            "balanced_error": (0 + 0.5) / 2,
            "balanced_error_with_skips": (0.2 + 0.5) / 2,
        }
    )


def test_a_class_that_is_all_skipped_counts_as_missed(make_table):
    summary = evaluate(make_table(apart=30, skipped=range(40, 60))).summary()
    assert (summary["n"], summary["skipped"], summary["balanced_error"]) == (60, 20, 0)
    assert summary["balanced_error_with_skips"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "method", [Method("rda", tune=True, select=4), Method("svm", components=3), Method("tree")]
)
def test_test_clips_have_no_say_in_training(make_table, method):
    table = make_table(apart=1.5)
    (part,), groups = make_folds(table, "random", 1, 0), groups_of(table, "random")
    spoiled = table.values.copy()
    spoiled[part.test] = 1e6
    clean, other = (
        fit_method([t], part.training, groups, method).pipeline.scores(table.values)
        for t in (table, replace(table, values=spoiled))
    )
    assert np.ptp(clean) > 1 and np.array_equal(clean, other)


def test_noise_scores_as_chance(make_table):
    evaluation = evaluate(make_table((100, 100), apart=0), Method("lda", select=5))
    assert 0.4 < evaluation.score("balanced_error") < 0.6


def test_training_chooses_among_tables_with_skips_as_misses(make_table):
    weak, good = make_table(apart=0.3), make_table(apart=5)
    perfect_but_deaf = make_table(apart=50, skipped=range(0, 60, 2))
    evaluation = evaluate([weak, perfect_but_deaf, good], Method("lda"), repeats=3)
    assert {outcome.table for outcome in evaluation.outcomes} == {2}


@pytest.mark.parametrize("name", ["rda", "lda", "qda", "bayes", "knn"])
def test_selection_starts_from_the_pitch_and_finds_what_matters(make_table, name):
    sample, kind = whole_sample(make_table((30, 30, 30))), classifier(name)
    selection = select_forward(sample, name, kind.defaults, 3, 0, 0)
    assert selection.columns[0] == 0 and set(selection.columns[1:]) == {3, 7}
    pitch, *others = losses_from_dropping(sample, name, kind.defaults, selection.columns, 0)
    assert pitch < 0.05 < min(others)


@pytest.mark.parametrize(("name", "settings"), [("rda", {"lambda": 0.3, "gamma": 0}), ("lda", {})])
def test_quick_selection_equals_fitting_every_candidate(make_table, name, settings, monkeypatch):
    sample, kind = whole_sample(make_table((31, 37, 41), apart=1.5)), classifier(name)
    quick = select_forward(sample, name, settings, 4, 0, 0)
    monkeypatch.setattr(gaussian, name.upper(), replace(kind, as_rda=None))
    slow = select_forward(sample, name, settings, 4, 0, 0)
    assert quick.columns == slow.columns and quick.errors == pytest.approx(slow.errors, abs=0.01)


def test_tuning_leaves_given_settings_alone(make_table):
    table = make_table((60, 60), apart=1.5)
    clips, groups = np.arange(120), groups_of(table, "random")
    assert fit_method([table], clips, groups, Method("knn", tune=True)).pipeline.settings["k"] > 1
    fixed = Method("rda", {"lambda": "0.123"}, tune=True)
    assert fit_method([table], clips, groups, fixed).pipeline.settings["lambda"] == 0.123


def test_calibration_finds_the_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 4)) * 2
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * 7, classes) == pytest.approx(7, rel=0.1)


def test_clips_for_testing_are_never_trained_on(make_table):
    parts = ["train", "train", "val", "test"]
    table = make_table(
        fold=lambda n: parts[n % 4],
        training_only=lambda n: n % 4 < 2,
        test_only=lambda n: n % 4 > 1,
    )
    folds = make_folds(table, "folds", 1, 0)
    assert [(fold.name, len(fold.test)) for fold in folds] == [("val", 15), ("test", 15)]
    assert all(set(fold.training % 4) == {0, 1} for fold in folds)
    about = train_model(table, Method("lda")).about
    assert (about["clips"], about["kept_for_testing"]) == (30, 30)


@pytest.mark.parametrize("split", ["random", "folds"])
def test_evaluation_says_how_often_a_model_would_be_unsure(make_table, monkeypatch, split):
    def summary(apart):
        held = {
            "fold": lambda n: "train" if n % 3 else "test",
            "training_only": lambda n: n % 3 > 0,
        }
        table = make_table((90,) * 4, apart, **(held if split == "folds" else {}))
        return evaluate(table, Method("lda"), split).summary()

    assert summary(1)["unsure"] == 0
    doubting = lambda *_: Thresholds(0.5, 0, 0)  # noqa: E731
    monkeypatch.setattr("houghchip.classify.evaluation.clips.thresholds_for", doubting)
    clear, mixed, chance = map(summary, (9, 1.5, 0))
    assert clear["unsure"] == 0 < mixed["unsure"] < 0.9 < chance["unsure"]
    assert mixed["accuracy_when_sure"] > mixed["accuracy"]


@pytest.mark.parametrize("kind", ["gain", "mp3"])
def test_near_copies_do_not_leak_and_the_audit_lists_them(cli, data_dir, save, tmp_path, kind):
    for index, clip in enumerate(hc.open_dataset(data_dir / "notes").clips[::48]):
        signal, label = hc.Recording(clip.path).signal(44100), "ab"[index % 2]
        save(f"{label}/{index}.wav", signal)
        save(f"{label}/{index}-copy.{'mp3' if kind == 'mp3' else 'wav'}", signal * 0.7)
    options = {"classifier": "knn", "unit": "note", "jobs": 1}
    assert hc.evaluate(tmp_path, copies=0, **options).score("balanced_error") > 0.35
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    audited = cli("audit", tmp_path, "--features", "bank", *words, "--json")
    assert json.loads(audited.stdout)["duplicate"] == 40
