import sys

import librosa
import numpy as np
import pytest

from houghchip import Features, Recording
from houghchip.audio import NothingToHear
from houghchip.classify.cutting.sound import clean, noise_sample
from houghchip.classify.cutting.stretches import sounding
from houghchip.classify.data import open_dataset
from houghchip.classify.evaluation.clips import evaluate
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.model.errors import ToolError
from houghchip.workers import Workers

RATE = 22050


def features(name, signal, rate):
    return Features(name, unit="clip", rate=rate).transform([signal])[0]


def test_mfcc275_summarises_librosas_coefficients():
    from scipy import stats

    signal = np.random.default_rng(0).normal(size=44100) * np.linspace(0, 1, 44100)
    signal = (signal - signal.mean()) / np.abs(signal - signal.mean()).max()
    heard = signal[slice(*sounding(signal))]  # the first samples of the fade count as padding
    assert len(heard) > len(signal) - 100
    c = librosa.feature.mfcc(y=heard, sr=44100, n_mfcc=25, n_fft=1024, n_mels=40)[3]
    expected = [c.min(), c.max(), np.median(c), c.mean(), c.var(), stats.skew(c), stats.kurtosis(c)]
    expected += [f(np.diff(c, n)) for n in (1, 2) for f in (np.mean, np.var)]
    found = features("mfcc275", signal, 44100)
    assert len(found) == 275 and found[33:44] == pytest.approx(expected, abs=1e-3)


def test_spectral187_finds_a_tones_chroma_and_band(tone):
    found = features("spectral187", tone(440, 1), RATE)
    assert len(found) == 187 and found[40:52].argmax() == 9  # A
    hertz = librosa.mel_frequencies(130, fmax=RATE / 2)[1:-1]
    assert hertz[found[52:180].argmax()] == pytest.approx(440, abs=20)
    assert features("spectral187", tone(440, 1) / 30, RATE)[40:52] == pytest.approx(
        found[40:52], abs=1e-3
    )


def test_the_shortest_clip_has_finite_features(tone):
    assert np.isfinite(features("mfcc275+spectral187", tone(440, 0.05, 8000), 8000)).all()


@pytest.mark.parametrize("rate", [8000, 48000])
def test_noise_reduction_removes_the_noise_and_keeps_the_call(tone, rate):
    call = np.pad(tone(900, 0.5, rate), rate)
    noisy = call + np.random.default_rng(0).normal(0, 0.02, len(call))
    assert noise_sample(noisy, rate).std() == pytest.approx(0.02, rel=0.1)
    gated = clean(Recording(noisy, rate), denoise=True, trim=False)[0].signal(rate)
    assert gated[: rate // 2].std() < 0.005
    assert gated[rate : rate * 3 // 2].std() == pytest.approx(0.35, rel=0.15)


def test_a_steady_sound_is_not_taken_for_its_own_noise():
    rain = np.random.default_rng(0).normal(0, 0.1, RATE)
    cleaned = clean(Recording(rain, RATE), denoise=True, trim=True)[0]
    assert cleaned.signal(RATE) == pytest.approx(rain - rain.mean())


def test_trimming_keeps_the_sound_and_enough_of_a_knock(tone):
    def trimmed(sound):
        signal = np.pad(sound, RATE) + 0.1
        return clean(Recording(signal, RATE), denoise=False, trim=True)[0].seconds

    assert trimmed(tone(440, 0.5)) == pytest.approx(0.5, abs=0.04)
    assert trimmed(tone(440, 0.005)) == pytest.approx(0.1)
    with pytest.raises(NothingToHear, match="silent"):
        trimmed(np.zeros(10))


def test_the_missing_extra_is_named(monkeypatch, tone):
    monkeypatch.setitem(sys.modules, "noisereduce", None)
    with pytest.raises(ToolError, match=r"houghchip\[denoise\]"):
        clean(Recording(tone(440, 1), RATE), denoise=True, trim=False)


def test_a_clips_picture(cli, save, tone, tmp_path):
    clip = save("a.wav", tone(440, 1), RATE)
    assert cli("picture", clip, "--unit", "clip", "-o", tmp_path / "a.svg").exit_code == 0
    assert all(word in (tmp_path / "a.svg").read_text() for word in ("Chroma", "MFCC", "Contrast"))


def test_mfcc275_with_the_svm_on_esc10(data_dir):
    clips, workers = open_dataset(data_dir / "esc10").clips, Workers(1)
    table = extract(clips, Recipe(("mfcc275",), unit="clip"), workers=workers)
    assert not table.skipped and evaluate(table, workers=workers).score("accuracy") >= 0.78
