"""What `train` makes by default gives the same label to a sound as users' files hold it."""

import json

import numpy as np
import pytest
import soundfile
import soxr

import houghchip as hc
from houghchip.classify.features.recipe import Recipe
from houghchip.model.fast import FastBackend

RATE = 44100
SECONDS = np.arange(3 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=3 * RATE)


def after_tap(x):
    tap = NOISE[:1323] / np.abs(NOISE[:1323]).max() * np.abs(x).max() * 10 ** (-10 / 20)
    return np.r_[np.zeros(2205), tap, np.zeros(RATE - 3528), x]


def in_hum(x, hertz=50.05, seconds=3):
    hum = sum(np.sin(2 * np.pi * hertz * k * SECONDS + k) / k for k in (1, 2, 3, 5))
    hum *= np.abs(x).max() / hum.std() * 10 ** (-35 / 20) * (seconds > SECONDS)
    return np.pad(x, (RATE, 0)) + hum[: RATE + len(x)]


#: Each puts the note a second into the recording.
BEFORE = {
    "a tap": after_tap,
    "hum of 50 Hz": in_hum,
    "hum of 60 Hz": lambda x: in_hum(x, 59.95),
    "hum that stops": lambda x: in_hum(x, seconds=1),
    "hum and hiss": lambda x: in_hum(x) + NOISE[: RATE + len(x)] * np.abs(x).max() / 300,
    "a tap in hum": lambda x: in_hum(x) + after_tap(x) - np.pad(x, (RATE, 0)),
    "room noise": lambda x: np.pad(x, (RATE, 0)) + NOISE[: RATE + len(x)] * np.abs(x).max() / 500,
    "a click": lambda x: np.r_[np.zeros(4000), 3 * np.abs(x).max(), np.zeros(RATE - 4001), x],
}
AROUND = {
    "cut to 0.25 s": lambda x: x[: RATE // 4],
    "cut and padded": lambda x: np.pad(x[: RATE // 4], RATE),
    "quieter, inverted, with DC": lambda x: 0.1 - x / 31.6,
    "a louder sound after": lambda x: np.r_[x, NOISE[:RATE] * np.abs(x).max()],
}


def heard(features, signal, rate=RATE, **recipe):
    sound = Recipe((features,), **recipe).hear(hc.Recording(signal, rate), FastBackend())
    return sound.recipe.features_of(sound)[0], sound.judged


@pytest.fixture(scope="module")
def notes(demo_notes):
    return {path.stem: soundfile.read(path)[0] for path in demo_notes}


@pytest.fixture(scope="module")
def model(notes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for label, signal in notes.items():
        (folder / label).mkdir()
        for rate in 39_000, 42_000, 46_000, 49_000:  # so, transposed
            soundfile.write(folder / label / f"{rate}.wav", soxr.resample(signal, RATE, rate), RATE)
    return hc.train(folder, unit="note", jobs=1)


@pytest.mark.parametrize("change", BEFORE | AROUND)
def test_a_note_keeps_its_label_and_the_verdict_says_where_it_is(model, notes, change):
    for label, signal in notes.items():
        verdict = model.classify((BEFORE | AROUND)[change](signal), rate=RATE)
        assert verdict.label == label
        start = float(change in BEFORE or change == "cut and padded")
        length = 0.25 if change.startswith("cut") else 0.75
        assert verdict.judged == pytest.approx((start, start + length), abs=0.06)


def test_hum_is_taken_out_of_the_note(notes):
    def distance(x):
        return np.abs(heard("bank", x)[0] - heard("bank", notes["flute"])[0]).mean()

    hummed = in_hum(notes["flute"])
    assert distance(hummed) < distance(hummed[RATE:]) / 3  # without the hum alone, it stays in


@pytest.mark.parametrize(
    "sound",
    [np.sin(2 * np.pi * 98 * SECONDS[:RATE]), np.sin(2 * np.pi * 440 * SECONDS[:RATE])],
    ids=["G2, beside the hum of 100 Hz", "A4"],
)
def test_a_held_note_before_a_louder_sound_is_not_hum(sound):
    assert heard("bank", np.r_[sound, 8 * NOISE[:RATE]])[1][0] == 0


def test_a_knock_alone_is_the_note():
    knock = NOISE[:2000] * np.exp(-np.arange(2000) / 500)
    signal = np.pad(knock, RATE) + NOISE[: 2 * RATE + 2000] / 1000
    assert heard("bank", signal)[1][0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("options", [{}, {"trim": True}])
def test_the_seconds_count_from_the_start_of_the_file(notes, options):
    for features in "bank", "mfcc275", "hough11":
        judged = heard(features, np.pad(notes["saxophone"], (RATE, 0)), **options)[1]
        assert judged == pytest.approx((1, 1.75), abs=0.06)


def test_classify_prints_the_part_that_it_judged(cli, model, notes, save, tmp_path):
    model.save(tmp_path / "m.hcm")
    path = save("two.wav", np.r_[np.zeros(RATE), notes["piano"], notes["flute"]], RATE)
    line = json.loads(cli("classify", path, "--model", tmp_path / "m.hcm", "--json").stdout)
    assert line["label"] == "piano" and line["judged"] == pytest.approx([1, 1.74], abs=0.02)
    words = cli("classify", path, "--model", tmp_path / "m.hcm").stdout
    assert words.endswith("[{:.2f} to {:.2f} s]\n".format(*model.classify(path).judged))


@pytest.mark.parametrize("features", ["bank", "mfcc275", "spectral187"])
def test_padding_changes_no_feature(notes, features):
    signal = notes["piano"][: RATE // 2]
    for rate in RATE, 16000:
        plain, judged = heard(features, signal, rate, unit="clip")
        assert judged is None
        for padding in (777, 0), (0, 5 * rate):
            padded = np.pad(signal, padding)
            assert np.array_equal(heard(features, padded, rate, unit="clip")[0], plain)
    if features != "bank":
        first = heard(features, padded, rate, unit="clip", versions={features: 1})[0]
        assert not np.array_equal(first, plain)
    note = heard(features, np.pad(signal, (0, RATE)))[0]
    assert note == pytest.approx(heard(features, signal)[0], abs=1e-6)


@pytest.mark.parametrize(
    ("features", "rate", "faint"), [("bank", 8000, 0.025), ("mfcc275", 16000, 0.04)]
)
def test_a_clip_keeps_its_label_at_a_rate_that_loses_its_treble(
    features, rate, faint, save, tmp_path
):
    def clip(label, seed):
        """Only the treble tells hiss from its dull twin, but for a faint tone."""
        noise = np.random.default_rng(seed).normal(0, 0.1, RATE // 2)
        dull = soxr.resample(soxr.resample(noise, RATE, rate), rate, RATE)[: len(noise)]
        tone = faint * np.sin(2 * np.pi * 1000 * SECONDS[: len(noise)])
        return noise + tone if label == "hiss" else dull

    for label in "hiss", "dull":
        for seed in range(12):
            save(f"{label}/{seed}.wav", clip(label, seed + 50 * (label == "hiss")), RATE)
    low = soxr.resample(clip("hiss", 99), RATE, rate)
    for copies, label in (None, "hiss"), (0, "dull"):
        model = hc.train(tmp_path, features=features, unit="clip", copies=copies, jobs=1)
        assert model.classify(low, rate=rate).label == label
