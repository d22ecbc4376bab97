"""The `bank` features say what their names say, and come from any back end's frames."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import houghchip as hc
from houghchip.audio import NothingToHear
from houghchip.classify.features.bank import DEPTH
from houghchip.classify.features.recipe import Recipe
from houghchip.model.fast import FastBackend
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import FRONT_END
from houghchip.sim.rtl.backend import RtlBackend

RATE = 44100
SECONDS = np.arange(2 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(SECONDS))
BAND = 13  # that of 1 kHz
TONE = np.sin(2 * np.pi * 1000 * SECONDS)


def features(signal, unit, backend=None, **options):
    recipe = Recipe(("bank",), unit=unit, **options)
    sound = recipe.hear(hc.Recording(signal, RATE), backend or FastBackend())
    return dict(zip(recipe.feature_names, recipe.features_of(sound)[0], strict=True))


def values(*arguments, **options):
    return np.array(list(features(*arguments, **options).values()))


def with_tremolo(hertz):
    return TONE * (1 + 0.5 * np.sin(2 * np.pi * hertz * SECONDS))


@pytest.fixture(scope="module")
def piano(demo_notes):
    return soundfile.read(demo_notes[0].with_name("piano.flac"))[0]


def test_a_notes_levels_follow_its_pitch_and_its_decay():
    found = features(TONE * 10**-SECONDS, "note")  # 20 dB a second
    assert np.argmax([found[f"band{band}_level4"] for band in range(22)]) == BAND
    assert found[f"band{BAND}_level2"] == pytest.approx(DEPTH, abs=4)
    # The middles of the last two stages are 0.192 s apart, and a step is 0.38 dB.
    fall = found[f"band{BAND}_level6"] - found[f"band{BAND}_level7"]
    assert fall == pytest.approx(20 * 0.192 / 0.38, abs=1.5)


def test_flutter_tells_tremolo_from_a_steady_tone_even_in_a_short_note():
    name = f"band{BAND}_sustain_flutter"
    steady, whole = features(TONE, "note")[name], features(with_tremolo(9), "note")[name]
    assert whole > steady + 50
    assert features(with_tremolo(9)[: RATE // 4], "note")[name] == pytest.approx(whole, abs=10)


def test_a_short_note_gets_nearly_the_features_of_the_whole_one(piano):
    whole, other = values(piano, "note"), values(TONE, "note")
    short = values(piano[: RATE // 4], "note")
    assert np.abs(short - whole).mean() < np.abs(other - whole).mean() / 5


def test_a_clips_modulation_has_the_rate_of_its_tremolo():
    for hertz, lowest in (3, 2), (10, 8):
        found = features(with_tremolo(hertz), "clip")
        by_range = {n: found[f"loudest_modulation{n}"] for n in (0, 1, 2, 4, 8, 14)}
        assert max(by_range, key=by_range.get) == lowest


def test_a_clips_wobble_tells_noise_from_a_tone():
    name = f"band{BAND}_wobble"
    assert features(NOISE, "clip")[name] > features(TONE, "clip")[name] + 2


@pytest.mark.parametrize("unit", ["note", "clip"])
def test_polarity_level_dc_and_silence_change_no_feature(piano, unit):
    plain = values(piano, unit)
    for changed in -piano, piano / 32, np.pad(piano, 12_345):
        assert np.array_equal(values(changed, unit), plain)
    assert values(piano + 0.25, unit) == pytest.approx(plain, abs=1e-6)


def test_the_note_of_a_long_recording_is_found_without_holding_it(piano, monkeypatch):
    plain = values(piano, "note")
    monkeypatch.setattr("houghchip.classify.features.bank.KEPT_SECONDS", 1)
    assert np.abs(values(np.pad(piano, RATE), "note") - plain).mean() < 3


@pytest.mark.parametrize("unit", ["note", "clip"])
def test_the_recipe_carries_its_front_end_to_the_back_end(unit):
    front_end = replace(FRONT_END, bands=FRONT_END.bands[BAND:18:2])
    signal = (TONE + NOISE / 9)[: RATE // 3]
    fast = values(signal, unit, front_end=front_end)
    assert len(fast) < len(values(signal, unit)) / 3 and fast.std() > 1
    assert np.array_equal(values(signal, unit, GoldenBackend(), front_end=front_end), fast)


@pytest.mark.parametrize("unit", ["note", "clip"])
def test_the_rtl_gives_the_same_features(piano, unit):
    signal = piano[: RATE // 3]
    assert np.array_equal(values(signal, unit, RtlBackend()), values(signal, unit))


@pytest.mark.parametrize("unit", ["note", "clip"])
@pytest.mark.parametrize("samples", [2300, 3000, 4500, 33_000, 33_600])
def test_a_sound_of_any_length_has_finite_features(unit, samples):
    assert np.isfinite(values(NOISE[:samples], unit)).all()


@pytest.mark.parametrize("unit", ["note", "clip"])
@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (np.zeros(RATE), "silent"),
        (np.full(RATE, 0.3), "silent"),
        (TONE[:1000], "too short"),
        (np.sin(2 * np.pi * 12_000 * SECONDS), "mostly above 8 kHz"),
    ],
)
def test_what_it_cannot_hear_gets_the_reason(unit, signal, reason):
    with pytest.raises(NothingToHear, match=reason):
        features(signal, unit)


@pytest.mark.parametrize("where", [0, 20_000, RATE - 1])
def test_a_click_is_no_note(where):
    with pytest.raises(NothingToHear, match=r"clicks|too short"):
        features(np.eye(1, RATE, where)[0], "note")
