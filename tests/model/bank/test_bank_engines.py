"""The bank's golden model against what a bank must do, and the fast engine against the model."""

import tracemalloc
from dataclasses import asdict, replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import houghchip as hc
from houghchip.model.bank import BANK, SMALL_BANK, BankConfig, Channel, Trigger, fast, golden
from houghchip.model.bank.config import LEAD_IN, LOOK_BACK
from houghchip.model.bank.golden import features
from houghchip.model.fast import FastBackend
from houghchip.model.golden_backend import GoldenBackend

TINY = replace(SMALL_BANK, stages=(1, 1, 2), trigger=Trigger(reach=256))


def tone(hz=440, peak=8000, length=44100, decay=0.5):
    t = np.arange(length) / 44100
    return peak * np.sin(2 * np.pi * hz * t) * np.exp(-t / decay)


def samples(*parts):
    return np.rint(np.concatenate(parts)).astype(np.int16)


def notes(stream, bank=BANK, backend=FastBackend, **options):
    return list(backend().notes(bank, [stream], **options))


def onsets(stream, bank=BANK):
    return [note.start + LEAD_IN for note in notes(stream, bank)]


@pytest.mark.parametrize("bank", [BANK, SMALL_BANK, replace(BANK, trigger=None)])
def test_fast_equals_golden_on_real_notes(bank, demo_notes, variant):
    stream = np.concatenate([hc.load(path, raw=True) for path in demo_notes[:4]])
    expected = notes(stream, bank, GoldenBackend, edges=True)
    assert len(expected) >= 2
    assert all(sum(map(len, note.edges)) > 100 for note in expected)
    assert notes(stream, bank, edges=True) == expected


@st.composite
def banks(draw):
    def channel():
        taps = draw(st.lists(st.integers(-500, 500), min_size=1, max_size=63).filter(any))
        if draw(st.booleans()):  # symmetric but for the middle, which the engine folds
            side = taps[:30] + [1] * (len(taps[:30]) % 2 == 0)
            return Channel(draw(st.integers(0, 7)), (*side, 7, -7 - 2 * sum(side), *side[::-1]))
        return Channel(draw(st.integers(0, 7)), (*taps, -sum(taps)))

    span = draw(st.integers(1, 16))
    array = hc.ChipConfig(
        44100 / (4 * span + 1), 44100, draw(st.integers(1, 16)), draw(st.integers(1, min(span, 3)))
    )
    bounds = st.sets(st.integers(1, 255), max_size=4).map(sorted).map(tuple)
    return BankConfig(
        tuple(channel() for _ in range(draw(st.integers(1, 3)))),
        array,
        None,
        tuple(draw(st.lists(st.sampled_from([1, 2, 4]), min_size=1, max_size=3))),
        draw(st.integers(1, 255)),
        *(draw(bounds) for _ in range(3)),
        draw(st.sets(st.integers(1, 6), max_size=3).map(sorted).map(tuple)),
    )


def wild(seed, length):
    """Stretches of silence, of noise at any level, and of both extremes."""
    random = np.random.default_rng(seed)
    levels = random.choice([0, 0, 1, 30, 1000, 1e7], length // 300 + 1).repeat(300)[:length]
    return samples(np.clip(random.normal(size=length) * levels, -32768, 32767))


@given(bank=banks(), seed=st.integers(0, 1000))
def test_fast_equals_golden_for_any_bank(variant, bank, seed):
    window = wild(seed, bank.window)
    assert fast.hear(bank, 0, window, True) == golden.hear(bank, 0, window, True)
    assert msgspec.json.decode(msgspec.json.encode(bank), type=BankConfig) == bank


def test_the_widest_taps_do_not_overflow(variant):
    bank = BankConfig((Channel(0, (32767, -32767)), Channel(7, (32767, -32767))), stages=(128,))
    window = np.resize(np.int16([32767, -32768]), bank.window)
    expected = golden.hear(bank, 0, window, True)
    assert expected.gains.max() >= 399
    assert fast.hear(bank, 0, window, True) == expected


@pytest.mark.parametrize("step", [16383, 16384, 65535])
def test_folded_filters_hold_on_both_sides_of_the_steepest_slope_that_they_take(variant, step):
    bank = replace(BANK, trigger=None, stages=(32, 4))
    window = (np.random.default_rng(0).integers(0, 2, bank.window) * step - 32768).astype(np.int16)
    assert fast.hear(bank, 0, window, True) == golden.hear(bank, 0, window, True)


@pytest.mark.parametrize("trigger", [Trigger(), Trigger(256, 20, 1, 3), Trigger(1024, 1, 3, 6)])
def test_fast_trigger_equals_golden(trigger, variant):
    stream = wild(1, 200_000)
    expected, background = golden.rises(trigger, stream, 77)
    assert set(expected) == {0, 1, 2}
    found, found_background = fast.rises(trigger, stream, 77)
    assert np.array_equal(found, expected)
    assert found_background == background


def starts_sample_by_sample(bank, stream):
    trigger, found, onset = bank.trigger, [], None
    padded = np.pad(stream, (LOOK_BACK, trigger.look_ahead), mode="edge")
    for n, rise in enumerate(golden.rises(trigger, padded, 0)[0].tolist()):
        if onset is not None and n == onset - LEAD_IN + bank.window:
            found.append(onset - LEAD_IN)
            onset = None
        if rise if onset is None else rise == 2 and n >= onset + trigger.hold_off:
            if onset is not None and n + trigger.look_ahead >= onset - LEAD_IN + bank.window:
                found.append(onset - LEAD_IN)
            onset = n
    return found if onset is None else [*found, onset - LEAD_IN]


@given(st.integers(0, 1000), st.lists(st.integers(0, 20_000), max_size=30), st.booleans())
def test_chunks_do_not_matter(seed, cuts, clips):
    bank, stream = replace(TINY, trigger=None) if clips else TINY, wild(seed, 20_000)
    whole = notes(stream, bank)
    starts = range(0, 20_000, bank.window) if clips else starts_sample_by_sample(bank, stream)
    assert [note.start for note in whole] == list(starts) != []
    assert list(FastBackend().notes(bank, np.split(stream, sorted(cuts)))) == whole


@pytest.mark.parametrize("bank", [SMALL_BANK, replace(SMALL_BANK, trigger=None)])
def test_memory_does_not_grow_with_the_stream(bank):
    chunk, peaks = samples(tone(decay=0.1)), []
    for seconds in 10, 100:
        tracemalloc.start()
        assert sum(1 for _ in FastBackend().notes(bank, [chunk] * seconds)) >= seconds
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_note_is_out_once_the_look_ahead_has_passed():
    chunks = iter(np.split(samples(tone(), np.zeros(44100)), 882))
    note = next(FastBackend().notes(BANK, chunks))
    taken = 88200 - 100 * len(list(chunks))
    assert 0 <= taken - (note.start + BANK.window + BANK.trigger.look_ahead) <= 100


@pytest.mark.parametrize("index", range(14))
def test_a_tone_is_loudest_in_its_band_and_gives_two_edges_a_period(index):
    hz = 44100 / 2**9.75 * 2 ** (index / 2)
    (note,) = notes(samples(tone(hz, decay=9)), edges=True)
    assert note.gains[:, 20].argmax() == index
    assert len(note.edges[index]) == pytest.approx(2 * hz * BANK.window / 44100, rel=0.08)


def test_flutter_tells_tremolo_from_a_steady_tone_and_the_attack_from_the_sustain():
    steady, time = tone(decay=99), np.arange(44100) / 44100
    late = steady * (1 + 0.3 * np.sin(2 * np.pi * 6 * time) * (time > 0.25))
    band, first = 6, BANK.counter_names.index("flutter0")
    plain, wavering = (notes(samples([0], w))[0].counters[band, first:][:2] for w in (steady, late))
    assert wavering[0] == plain[0]
    assert wavering[1] > plain[1] + 50


def test_inversion_and_leading_silence_change_nothing(demo_notes):
    for path in demo_notes:
        stream = samples([0], hc.load(path))
        note = notes(stream, edges=True)[0]
        assert notes(-stream, edges=True)[0] == note
        later = notes(samples(np.zeros(12345), stream), edges=True)[0]
        assert later == replace(note, start=note.start + 12345)


def test_features_hardly_depend_on_level_or_dc():
    wave = tone() + tone(1320, 3000)
    loud, quiet, raised, other = (
        features(BANK, notes(samples(w))[0]) for w in (wave, wave / 16, wave + 5000, tone(300))
    )
    assert 0 <= loud.min() < loud.max() <= 255
    assert max(np.abs(quiet - loud).mean(), np.abs(raised - loud).mean()) < 1
    assert np.abs(other - loud).mean() > 10


@pytest.mark.parametrize("peak", [100, 30_000])  # -50 dBFS and up
def test_the_trigger_finds_each_note_after_noise_and_a_click(peak):
    room = np.random.default_rng(0).normal(0, peak / 100, 150_000)
    room[10_000] = peak
    for onset in 22_050, 90_000:
        room[onset : onset + 44100] += tone(peak=peak, decay=0.2)
    assert onsets(samples(room)) == pytest.approx([22_050, 90_000], abs=130)


def test_a_new_note_abandons_the_open_window_but_not_a_finished_one():
    quiet, loud = tone(peak=500), tone(peak=30_000)
    assert onsets(samples(quiet[:20_000], loud)) == pytest.approx([20_000], abs=130)
    assert onsets(samples(quiet[:30_000], loud)) == pytest.approx([0, 30_000], abs=130)


@pytest.mark.parametrize("stream", [[], [5], [900] * 9000, [0] * 5000 + [32767] + [0] * 5000])
def test_silence_and_clicks_are_no_notes(stream):
    assert notes(np.int16(stream)) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stages": [3]}, "power of two"),
        ({"stages": [128, 1]}, "frames"),
        ({"stages": [1]}, "reach"),
        ({"channels": []}, "channels"),
        ({"channels": [{"octave": 0, "taps": [1, 1]}]}, "DC"),
        ({"channels": [{"octave": 8, "taps": [1, -1]}]}, "octave"),
        ({"array": {}}, "span"),
        ({"period_bounds": [5, 5]}, "rise"),
        ({"depth": 1.5}, "depth"),
    ],
)
def test_a_bank_that_cannot_work_is_refused(change, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert(asdict(BANK) | change, BankConfig)
