"""`evaluate --model`: a model of any kind, on clips, in laid streams and in labelled recordings."""

import json
import shutil

import numpy as np
import pytest
import soundfile

import houghchip as hc
from houghchip.classify.training.surroundings import Surroundings

RATE = 44100


@pytest.fixture
def whistles(whistle_model, tone, save, tmp_path):
    for label, hz in whistle_model[1].items():
        for n in range(2):
            save(f"set/{label}/{n}.wav", tone(hz + n, 0.5, RATE))
    return tmp_path / "set"


@pytest.fixture
def talk(whistle_model, tone, save, tmp_path):
    """A minute with a sound at 5, 15, 25 and 35 s. Its track has one wrong, and one more."""
    sound = np.random.default_rng(0).normal(0, 1e-3, 60 * RATE)
    for second, label in {5: "low", 15: "high", 25: "low", 35: "high"}.items():
        sound[second * RATE :][: RATE // 2] += tone(whistle_model[1][label], 0.5, RATE)
    save("long/talk.wav", sound)
    track = "5\t5.5\tLow\n15\t15.5\thigh\n25\t25.5\thigh\n50\t51\thigh\n"
    (tmp_path / "long" / "talk.txt").write_text(track)
    return tmp_path / "long"


@pytest.fixture(scope="module")
def feature_model(tones):
    return hc.train(tones, features="hough11", jobs=1)


def test_a_recogniser_is_scored_on_clips(cli, whistle_model, whistles):
    words = "evaluate", whistles, "--model", whistle_model[0]
    summary = json.loads(cli(*words, "--json").stdout)
    assert summary == hc.evaluate(whistles, model=whistle_model[0]).summary()
    assert (summary["n"], summary["accuracy"], summary["split"]) == (6, 1, None)
    shutil.copy(whistles / "low" / "0.wav", whistles / "high" / "0.wav")
    (whistles / "low" / "bad.wav").write_text("no audio")
    result = cli(*words)
    assert result.exit_code == 2 and "bad.wav" in result.stderr
    assert ["Accuracy", "83.3%"] in map(str.split, result.stdout.splitlines())


def test_a_label_that_the_data_set_lacks_is_still_a_mistake(feature_model, tones, tmp_path):
    shutil.copytree(tones / "held", tmp_path / "set" / "held")
    shutil.copy(tones / "reedy" / "0.wav", tmp_path / "set" / "held" / "0.wav")
    evaluation = hc.evaluate(tmp_path / "set", model=feature_model)
    assert evaluation.name == "hough11 with rda" and evaluation.score("accuracy") == 7 / 8
    assert next(evaluation.predictions())[:3] == ("held/0.wav", "held", "reedy")


def test_a_class_that_the_model_lacks_must_get_no_label(cli, whistle_model, whistles, tones):
    (whistles / "high").rename(whistles / "kettle")
    result = cli("evaluate", whistles, "--model", whistle_model[0], "--json")
    assert "no class kettle" in result.stderr
    assert json.loads(result.stdout)["accuracy_by_label"] == {"low": 1, "unsure": 0.5}
    with pytest.raises(ValueError, match="none of the classes held, plucked, reedy"):
        hc.evaluate(tones, model=whistle_model[0])


def test_a_data_sets_training_part_is_not_scored(whistle_model, whistles, tmp_path):
    shutil.copytree(whistles, tmp_path / "parts" / "train")
    shutil.copytree(whistles / "low", tmp_path / "parts" / "test" / "low")
    assert hc.evaluate(tmp_path / "parts", model=whistle_model[0]).summary()["n"] == 2


def test_a_labelled_recording_is_heard_whole(cli, whistle_model, talk):
    words = "evaluate", talk, "--model", whistle_model[0]
    summary = json.loads(cli(*words, "--json").stdout)
    assert summary["found_by_label"] == {"low": 1, "high": 1 / 3}
    assert (summary["false_alarms_on_clips"], summary["false_alarms_in_background"]) == (1, 1)
    assert "120.0 an hour (2 in 1.0 minutes; 95 % upper bound 377.7)" in cli(*words).stdout
    assert json.loads(cli(*words, "--no-streams", "--json").stdout)["n"] == 4


def test_an_unreadable_recording_is_named_and_left_out(cli, whistle_model, talk):
    (talk / "bad.wav").write_text("no audio")
    (talk / "bad.txt").write_text("1\t2\tLow\n")
    result = cli("evaluate", talk, "--model", whistle_model[0], "--json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 2 and "bad.wav" in result.stderr
    assert (summary["skipped"], summary["clips"]) == (1, 4)


def test_a_model_of_features_is_scored_on_spans_too(feature_model, tones, save, tmp_path):
    labels = "held", "reedy", "plucked"
    notes = [np.pad(soundfile.read(tones / x / "0.wav")[0], (RATE, RATE // 2)) for x in labels]
    save("long/solo.wav", np.concatenate(notes))
    (tmp_path / "long" / "solo.txt").write_text("1\t1.5\theld\n3\t3.5\treedy\n5\t5.5\theld\n")
    summary = hc.evaluate(tmp_path / "long", model=feature_model).summary()
    assert (summary["found"], summary["false_alarms"]) == (2 / 3, 1)


def test_clips_are_laid_into_a_stream_for_a_stored_model(whistle_model, whistles, monkeypatch):
    monkeypatch.setattr("houghchip.classify.evaluation.soundscape.PAUSE_SECONDS", (2, 2))
    loud, buried = (
        hc.evaluate(whistles, model=whistle_model[0], streams=True, snr=snr).summary()
        for snr in (30, -20)
    )
    assert loud["clips"] == 4 and loud["found"] == 1 > buried["found"]


def test_so_they_are_for_a_model_of_features(feature_model, tones, monkeypatch):
    monkeypatch.setattr("houghchip.classify.evaluation.soundscape.PAUSE_SECONDS", (1, 1))
    # This model was trained on dry notes alone.
    monkeypatch.setattr(Surroundings, "in_a_room", lambda _, signal, _rate, _random: signal)
    summary = hc.evaluate(tones, model=feature_model, streams=True, snr=50).summary()
    assert summary["clips"] == 24 and summary["found"] > 0.9


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--features mfcc275", "--features has no effect with --model"),
        ("--set k=3", "--set has no effect with --model"),
        ("--for-chip", "--for-chip has no effect with --model"),
        ("--repeats 2", "--repeats has no effect"),
        ("--snr 5", "--snr has no effect"),
        ("--background .", "--background and --rooms have no effect"),
        ("--plot a.png", "--plot has no effect"),
    ],
)
def test_options_without_effect_are_refused(cli, whistle_model, tones, words, cause):
    result = cli("evaluate", tones, "--model", whistle_model[0], *words.split())
    assert result.exit_code == 2 and cause in result.stderr
