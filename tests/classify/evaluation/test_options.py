"""What is asked is done, or refused."""

import json

import numpy as np
import pytest
import soundfile

import houghchip as hc

QUICK = {"features": "hough11", "jobs": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --split source", "source column"),
        ("train --split folds", "fold column"),
        ("train --centre-hz 65 --centre-hz 130", "--centre-hz has no effect on bank"),
        ("train --threshold 4", "--threshold has no effect on bank"),
        ("train --note-seconds 0.3", "--note-seconds has no effect on bank"),
        ("train --sample-rate 16000", "--sample-rate has no effect on bank"),
        ("features --features mfcc275 --classes 16", "--classes has no effect on mfcc275"),
        ("features --features mfcc275 --estimate-pitch", "--estimate-pitch has no effect"),
        ("features --features mfcc275 --backend rtl", "does not use the chip"),
        ("features --features hough11 --unit clip --note-seconds 1", "features of clips"),
        ("features --features smv6 --unit note", "--unit has no effect"),
        ("train --classifier lda --tune", "nothing left to choose"),
        ("train --tune --set dropout=0.1", "nothing left to choose"),
        ("train --features hough11 --pca 12", "more than the 11"),
        ("train --set layers=10000000", "1 to 4096 units"),
        ("train --set steps=1000000000000", "steps is from 0 to 1,000,000"),
        ("train --classifier svm --set C=nan", "C is from"),
        ("train --classifier forest --set trees=100000000", "trees is from"),
        ("train --for-chip --board icebreaker --set width=200", "the board has room for"),
        ("train --for-chip --board icestick", "no recogniser fits"),
        ("train --for-chip --tune", "takes no --tune"),
        ("train --for-chip --classifier svm", "takes no --classifier"),
        ("train --for-chip --features mfcc275", "takes no --features"),
        ("train --for-chip --denoise", "takes no --denoise"),
        ("train --for-chip --sample-rate 8000", "takes no --sample-rate"),
        ("train --for-chip --set bits=4", "has no setting 'bits'"),
        ("train --for-chip --background absent.wav", "no such file"),
        ("train --board icebreaker", "needs --for-chip"),
        ("train --false-alarms 1", "--false-alarms needs --for-chip"),
        ("train --for-chip --false-alarms 0", "an hour above 0"),
        ("train --threshold 0.9", "whole number of votes"),
        ("train --background .", "needs --for-chip"),
        ("evaluate --streams", "features of frames"),
        ("audit --rule wrong --cutoff 0.5", "--cutoff applies"),
        ("audit --cutoff nan", "from 0 to 1"),
        ("sweep --unit clip --lengths 1", "--lengths has no effect"),
    ],
)
def test_an_option_without_effect_is_refused_before_any_work(
    cli, tones, tmp_path, monkeypatch, line, message
):
    monkeypatch.setattr("houghchip.classify.evaluation.experiment.extract_each", None)
    monkeypatch.setattr("houghchip.classify.training.trainer.record_takes", None)
    command, *words = line.split()
    output = ("-o", tmp_path / "m.hcm") if command == "train" else ()
    result = cli(command, tones, *words, *output)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify --pitch nan --model hough11", "a pitch is 8 to"),
        ("classify --pitch 440", "needs no pitch"),
        ("picture --pitch nan -o OUT", "a pitch is 8 to"),
        ("picture --unit clip --centre-hz 65 -o OUT", "--centre-hz has no effect"),
        ("edges --model hough11 --threshold 4", "--threshold has no effect"),
        ("segment --backend rtl", "does not use the chip"),
        ("segment --hold nan", "the hold is"),
    ],
)
def test_commands_on_recordings_refuse_too(cli, demo_notes, tmp_path, line, message):
    result = cli(*line.replace("OUT", str(tmp_path / "a.png")).split(), demo_notes[0])
    assert result.exit_code == 2 and message in result.stderr and not result.stdout


def test_repeats_are_refused_where_nothing_is_drawn(beeps):
    with pytest.raises(ValueError, match="no effect on the folds split"):
        hc.evaluate(beeps, repeats=3)


def test_python_does_what_the_commands_do(cli, tones, tmp_path):
    words = "--features", "hough11", "--jobs", 1, "--set", "lambda=0.5", "--centre-hz", 130
    options = QUICK | {"settings": {"lambda": 0.5}, "centre_hz": 130}
    printed = json.loads(cli("evaluate", tones, *words, "--json").stdout)
    assert printed == hc.evaluate(tones, **options).summary() and printed["n"] == 24
    cli("train", tones, *words, "-o", tmp_path / "a.hcm")
    model = hc.train(hc.open_dataset(tones), **options)
    model.save(tmp_path / "b.hcm")
    assert (tmp_path / "a.hcm").read_bytes() == (tmp_path / "b.hcm").read_bytes()
    path = tones / "reedy" / "0.wav"
    signal = soundfile.read(path)[0]
    sounds = path, str(path), hc.Recording(path)
    verdicts = [*map(model.classify, sounds), model.classify(np.array([signal] * 2), rate=44100.0)]
    assert verdicts == [verdicts[0]] * 4 and verdicts[0].label == "reedy"


def test_a_model_records_what_was_held_out(tones, tmp_path):
    def trained(source):
        paths = sorted(tones.glob("*/*.wav"))
        rows = [f"{path},{path.parent.name},{source(path)}" for path in paths]
        (tmp_path / "m.csv").write_text("\n".join(["path,label,source", *rows]))
        return hc.train(tmp_path / "m.csv", **QUICK)

    assert trained(lambda path: int(path.stem) % 2).about["calibrated_on"] == "source"
    assert trained(lambda path: path.parent.name == "held").about["calibrated_on"] is None
    assert hc.train(tones, **QUICK).about["calibrated_on"] == "random"
