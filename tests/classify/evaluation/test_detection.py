"""Scores in long recordings: how they are laid, how spans count, and what training may hear."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soundfile

import houghchip as hc
from houghchip.classify.base.spans import Detected
from houghchip.classify.base.trainer import AlarmRate
from houghchip.classify.data import Clip
from houghchip.classify.evaluation import detection
from houghchip.classify.evaluation.detection import score_detection, tally
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.evaluation.soundscape import Laid, Soundscape, active_power
from houghchip.classify.training.frames import RATE
from houghchip.classify.training.surroundings import Surroundings
from houghchip.classify.training.trainer import RecogniserTrainer
from houghchip.report.scores import describe


@pytest.fixture
def save(save):
    """Writes at the chip's rate, in which these tests count samples."""
    return partial(save, rate=RATE)


@pytest.fixture
def whistles(whistle_model, tone, save):
    """Four clips of each class, with padding that must not count."""
    return [
        Clip(save(f"set/{label}/{n}.wav", np.pad(tone(hz + n, 0.5, RATE), RATE)), label, str(n))
        for label, hz in whistle_model[1].items()
        for n in range(4)
    ]


@pytest.fixture
def hiss(save):
    return save("hiss.wav", np.random.default_rng(0).normal(0, 0.05, 6 * RATE))


def test_spans_count_as_defined():
    laid = [Laid(1, 2, "a"), Laid(5, 6, "a"), Laid(9, 10, "unsure"), Laid(13, 14, "b")]
    spans = [
        (0.5, 1.1, "a"),  # finds the first
        (1.5, 1.8, "a"),  # a second span on it
        (4, 5, "a"),  # touches the next, but does not overlap it
        (5.2, 5.8, "b"),  # the wrong label
        (9, 10, "a"),
        (13.9, 15, "b"),
    ]
    counts = tally(laid, [Detected(*span, 0.9) for span in spans])
    assert counts == ({"a": 1, "b": 1}, {"a": 2, "unsure": 1}, 1)
    assert tally(laid, [Detected(0, 20, "a", 0.9)]).found == {"a": 1}
    nested = [Laid(0, 20, "a"), Laid(1, 2, "b"), Laid(3, 4, "b")]
    assert tally(nested, [Detected(9, 10, x, 0.9) for x in "ab"]) == ({"a": 1}, {"a": 1}, 0)


def test_sound_that_is_heard_again_does_not_lower_the_bound(whistle_model, hiss):
    model, surroundings = hc.load_model(whistle_model[0]), Surroundings.of([hiss], [])
    scores = score_detection(model, [], surroundings, hours=0.01)
    assert scores.hours > 2 * scores.background_hours and not scores.summary()["false_alarms"]
    assert scores.summary()["upper_bound"] == pytest.approx(3 * 3600 / 6, rel=0.01)
    fold = replace(scores.streams[0], other_backgrounds={"speech": AlarmRate(10, 2)})
    text = describe(replace(scores, streams=[fold] * 3))
    assert "5.0 an hour (30 in 6.0 hours, made of 2.0 hours of sound; 95 % upper bound 8.5)" in text


@pytest.mark.parametrize("snr", [0, 10, 30])
def test_clips_lie_where_they_are_said_to_at_the_snr(whistles, hiss, snr):
    scape = Soundscape(whistles, Surroundings.of([hiss], []), snr, hours=0, seed=0)
    sound = np.concatenate(list(scape.chunks())) / 32768
    assert len(sound) / RATE == pytest.approx(scape.seconds) and len(scape.laid) == 12
    levels, ratios = [], []
    for start, end, _ in scape.laid:
        assert end - start == pytest.approx(0.5, abs=0.01)
        noise = sound[round((start - 0.02) * RATE) : round(start * RATE)].var()
        own = sound[round(start * RATE) : round(end * RATE)].var() - noise
        levels.append(10 * np.log10(own))
        ratios.append(10 * np.log10(own / noise))
    assert np.median(ratios) == pytest.approx(snr + 0.75, abs=1)  # the echoes' tail is weaker
    assert min(levels) > -52 and max(levels) < -17 and np.ptp(levels) > 12


def test_silence_does_not_change_a_clips_power(tone):
    assert active_power(np.pad(tone(1000, 0.3, RATE), 9 * RATE // 100), RATE) == pytest.approx(
        0.125
    )


def test_a_model_that_is_right_finds_all_and_one_that_is_wrong_none(
    whistle_model, whistles, hiss, save, tmp_path
):
    model, surroundings = hc.load_model(whistle_model[0]), Surroundings.of([hiss], [])
    bad = [Clip(save("0.wav", np.zeros(RATE)), "low", "0"), Clip(tmp_path / "gone", "low", "1")]
    right = score_detection(model, whistles + bad, surroundings, hours=0).summary()
    counts = "found", "false_alarms", "clips", "unsure_clips", "skipped"
    assert [right[name] for name in counts] == [1, 0, 8, 4, 2]

    other = {"low": "unsure", "high": "low", "unsure": "high"}
    mislabelled = [Clip(clip.path, other[clip.label], clip.name) for clip in whistles]
    wrong = score_detection(model, mislabelled, surroundings, hours=0).summary()
    places = "on_clips", "on_unsure_clips", "in_background"
    assert wrong["found"] == 0 and [wrong[f"false_alarms_{x}"] for x in places] == [8, 4, 0]
    assert wrong["false_alarms_per_hour"] == 8 / wrong["hours"]


def test_the_curve_is_what_each_threshold_gives(whistle_model, whistles, hiss):
    model, surroundings = hc.load_model(whistle_model[0]), Surroundings.of([hiss], [])

    def summary(model):
        return score_detection(model, whistles, surroundings, snr=-6, hours=0).summary()

    loose, *_, strict = summary(model)["curve"]
    assert loose["found"] > strict["found"]
    for point in loose, strict:
        own = summary(model.with_threshold(point.pop("threshold")))
        assert point == {name: own[name] for name in point}


def test_a_background_alone_gives_its_false_alarms(whistle_model, hiss, tone, save):
    sound = soundfile.read(hiss)[0] + np.pad(tone(410, 1, RATE), (2 * RATE, 3 * RATE))
    model, kettle = hc.load_model(whistle_model[0]), Surroundings.of([save("k.wav", sound)], [])
    summary = score_detection(model, [], kettle, hours=0.02).summary()
    assert summary["found"] is None and summary["background_hours"] == 6 / 3600
    assert summary["false_alarms_per_hour"] == pytest.approx(600, rel=0.1)
    with pytest.raises(ValueError, match="silent"):
        score_detection(model, [], Surroundings.of([save("0.wav", 0 * sound)], []))


def test_training_hears_nothing_of_the_test(
    cli, whistle_model, whistles, save, tmp_path, monkeypatch
):
    random, heard, tested = np.random.default_rng(0), [], []
    for n in range(3):
        save(f"home/{n}.wav", random.normal(0, 0.05, RATE))
        save(f"rooms/{n}.wav", random.normal(0, 0.1, 4000) * np.geomspace(1, 1e-3, 4000))
    for clip, hz in zip(whistles, random.uniform(0.93, 1.07, 12), strict=True):  # no duplicates
        time = np.arange(random.integers(RATE // 3, RATE)) / RATE
        wave = np.sin(2 * np.pi * hz * whistle_model[1][clip.label] * time) / 2
        soundfile.write(clip.path, wave + random.normal(0, 0.003, len(time)), RATE)
    prepare = Experiment.trainer

    def trainer(self, clips, surroundings):
        heard.append(surroundings)
        return prepare(self, clips, surroundings)

    def fit(self, clips, *_, **__):
        heard.append({self.corpus.clips[clip] for clip in clips})
        return hc.load_model(whistle_model[0])

    def soundscape(clips, surroundings, *rest):
        tested.extend([surroundings, set(clips)])
        return Soundscape(clips, surroundings, *rest)

    monkeypatch.setattr(Experiment, "trainer", trainer)
    monkeypatch.setattr(RecogniserTrainer, "fit", fit)
    monkeypatch.setattr(detection, "Soundscape", soundscape)
    given = {"background": tmp_path / "home", "rooms": tmp_path / "rooms", "snr": 20, "copies": 0}
    words = [word for name, value in given.items() for word in (f"--{name}", value)]
    words = ["evaluate", tmp_path / "set", "--for-chip", "--streams", "--jobs", 1, *words]
    text = cli(*words, "--plot", tmp_path / "curve.svg").stdout
    assert [piece.path.name for piece in tested[0].pieces] == ["2.wav"]
    assert [piece.path.name for piece in heard[0].pieces] == ["0.wav", "1.wav"]
    assert not set(heard[0].rooms) & set(tested[0].rooms) and heard[0].seed != tested[0].seed
    assert (len(heard[1]), len(tested[1]), len(heard[1] | tested[1])) == (9, 3, 12)
    assert "2 clips to find and 1 to ignore" in text and "20 dB under the clips" in text
    assert "False alarms an hour" in (tmp_path / "curve.svg").read_text()
    summary = hc.evaluate(tmp_path / "set", for_chip=True, streams=True, jobs=1, **given).summary()
    assert summary == json.loads(cli(*words, "--json").stdout)
    assert (summary["found"], summary["false_alarms_per_hour"]) == (1, 0)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--snr 5", "--snr has no effect"),
        ("--for-chip --snr 5", "--snr has no effect"),
        ("--streams --features smv6 --plot a.png", "--plot has no effect"),
        ("--for-chip --streams --snr nan", "from -20 to 60 dB"),
        ("--for-chip --streams --plot a.doc", ".png, .svg or .pdf"),
    ],
)
def test_options_without_effect_are_refused(cli, tones, words, cause):
    result = cli("evaluate", tones, *words.split())
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize("options", [{"for_chip": True}, {"streams": True, "features": "smv6"}])
def test_so_is_an_snr_from_python(tones, options):
    with pytest.raises(ValueError, match="--snr has no effect"):
        hc.evaluate(tones, snr=5, **options)
