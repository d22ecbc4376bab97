"""What the front end's definition promises: true levels and periods, bounds, rest and sleep."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import houghchip as hc
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FRAME, FRONT_END, FULL_SCALE_LEVEL, FrontEnd, fast, meter
from houghchip.model.recogniser.front_end import FINE, THIRD_OCTAVES, UNITY, Resonator
from houghchip.model.recogniser.golden import MIDDLE

RATE = FRONT_END.sample_rate
RESONATORS = [resonator for pair in THIRD_OCTAVES for resonator in pair]
IMPULSE = np.eye(1, 2 * FRAME)[0]
#: The sound pressure, in dB SPL, at which an INMP441's samples have an RMS of 1. It is also the
#: level of that microphone's own noise.
MICROPHONE_NOISE = 33


def as_samples(signal):
    return np.rint(signal).astype(np.int16)


def sine(hz, amplitude, frames=24):
    return amplitude * np.sin(2 * np.pi * hz * np.arange(frames * FRAME) / RATE)


def pink_noise(frames, decibels):
    random, hz = np.random.default_rng(0), np.fft.rfftfreq(frames * FRAME, 1 / RATE)
    spectrum = random.normal(size=len(hz)) + 1j * random.normal(size=len(hz))
    noise = np.fft.irfft(spectrum / np.sqrt(np.maximum(hz, 20)))
    return noise / noise.std() * 10 ** ((decibels - MICROPHONE_NOISE) / 20)


def hum(hz, amplitude, frames):
    return sum(sine(hz * harmonic, amplitude / harmonic, frames) for harmonic in (1, 2, 3))


def frames_of(signal):
    return fast.Features(FRONT_END)(fast.measure(FRONT_END, as_samples(signal)))


# Levels and periods


@pytest.mark.parametrize("band", range(len(FRONT_END.bands)))
def test_a_band_has_the_level_of_a_tone_at_its_centre(band):
    hz = FRONT_END.centres_hz[band] * 1.002  # which is no whole fraction of the rate
    for doublings_down in 0, 6, 12:
        tone = as_samples(sine(hz, 32767 / 2**doublings_down))
        levels = fast.measure(FRONT_END, tone)[12:, :, 0].mean(axis=0)
        assert levels[band] == pytest.approx(FULL_SCALE_LEVEL - 16 * doublings_down, abs=2)
        assert np.delete(levels, band).max() < levels[band] - 21  # 8 dB


@pytest.mark.parametrize("amplitude", [32767, 30])
@pytest.mark.parametrize("number", FRONT_END.edge_bands)
def test_periods_are_true_across_a_band_and_beyond(number, amplitude):
    band = FRONT_END.bands[number]
    for semitones in np.arange(-3, 3.1, 0.25):  # a band reaches two semitones to each side
        hz = FRONT_END.centres_hz[number] * 2 ** (semitones / 12)
        terms = fast.measure(FRONT_END, as_samples(sine(hz, amplitude)))[12:, number, 1]
        cents = 1200 * np.log2(RATE * FINE / 2**band.octave / (band.period + terms) / hz)
        assert abs(cents.mean()) < 5
        # A crossing between two frames of different gain is dated less well. That shows in the
        # lowest band, whose frames hold one period and whose level ripples.
        assert np.abs(cents).max() < (7 if number else 50)


@pytest.mark.parametrize("decibels_a_second", [-200, 200])
def test_a_period_is_true_while_a_tone_swells_or_dies(decibels_a_second):
    envelope = 10 ** (decibels_a_second * np.arange(12 * FRAME) / RATE / 20)
    tone = sine(1200, 30000, 12) * envelope / envelope.max()
    periods = FRONT_END.bands[14].period + fast.measure(FRONT_END, as_samples(tone))[1:, 14, 1]
    assert periods == pytest.approx(RATE * FINE / 1200, abs=1)


def test_neither_an_offset_nor_the_sign_changes_a_level(demo_notes):
    note = np.pad(hc.load(demo_notes[0], RATE) // 2, (40 * FRAME, 0))
    plain = fast.measure(FRONT_END, note)[40:]
    assert np.array_equal(fast.measure(FRONT_END, note + np.int16(9001))[40:], plain)
    assert np.array_equal(fast.measure(FRONT_END, -note)[40:, :, 0], plain[..., 0])


def test_the_halving_keeps_aliases_60_db_down():
    for hz in 1 / 2, 1 / 4, 1 / 8:  # shares of the rate that a halving folds to 0 Hz
        alias = as_samples(sine(RATE * hz * (1 - 1 / 10), 32767))
        number = int(np.argmin(np.abs(np.array(FRONT_END.centres_hz) - RATE * hz / 10)))
        assert fast.measure(FRONT_END, alias)[12:, number, 0].max() < FULL_SCALE_LEVEL - 160


# Bounds and rest


def response(resonator, signal):
    gain, feedback, damping = resonator
    return lfilter([gain, 0, -gain], [UNITY, -feedback, damping], signal)


def rounding_response(resonator):
    """The response to an error of 1 in one output. Rounding makes a smaller error in each."""
    return lfilter([UNITY], [UNITY, -resonator.feedback, resonator.damping], IMPULSE)


def bounds(first, second):
    """The largest outputs that any input can give, from the L1 norms of impulse responses."""
    # The halving is a weighted mean, so no octave's samples are larger than the input's.
    largest_input = 32768 << meter.FRACTION_BITS
    paths = [largest_input * response(first, IMPULSE), rounding_response(first)]
    further = [*(response(second, path) for path in paths), rounding_response(second)]
    return np.abs(paths).sum(), np.abs(further).sum()


@pytest.mark.parametrize("pair", THIRD_OCTAVES)
def test_no_input_makes_a_state_or_a_total_overflow(pair):
    outputs = bounds(*pair)
    inputs = 32768 << meter.FRACTION_BITS, outputs[0]
    for resonator, largest_input, largest in zip(pair, inputs, outputs, strict=True):
        assert largest < 2**23
        driven = resonator.gain * 2 * largest_input
        # The engines may add the three products in any order, and all three come to this.
        total = UNITY * (largest + 1)
        partial_sums = [total + driven, total + resonator.damping * largest]
        assert max(*partial_sums, abs(resonator.feedback) * largest + driven) < 2**31
    assert FRAME * outputs[1] / 2**meter.MAGNITUDE_SHIFT < 2**30


@pytest.mark.parametrize("number", range(13, 22))
def test_the_worst_input_comes_close_to_the_bound(number, variant):
    band = FRONT_END.bands[number]
    first, second = band.resonators
    signs = response(second, response(first, IMPULSE))[::-1]
    worst = np.where(signs > 0, 32767, -32768).astype(np.int16)
    inputs = [0, 0, *(worst.astype(int) << meter.FRACTION_BITS).tolist()]
    outputs = meter.resonate(second, meter.resonate(first, inputs, [0, 0]), [0, 0])
    assert 0.99 < outputs[-1] / bounds(first, second)[1] <= 1
    played = np.concatenate([worst, ~worst])
    assert np.array_equal(fast.measure(FRONT_END, played), meter.measure(FRONT_END, played))


def comes_to_rest(resonator):
    """Without input, the linear part dies away and leaves a state within the rounding's bound."""
    bound = int(np.abs(rounding_response(resonator)).sum()) + 1
    newer, older = np.mgrid[-bound : bound + 1, -bound : bound + 1]
    for _ in range(FRAME):
        total = resonator.feedback * newer - resonator.damping * older
        newer, older = np.trunc(total / UNITY), newer
    return not newer.any() and not older.any()


def test_every_resonator_comes_to_rest_from_every_state():
    assert all(map(comes_to_rest, RESONATORS))
    assert not comes_to_rest(Resonator(128, 190, 127))  # so the check can find a limit cycle


def test_silence_brings_the_whole_meter_to_rest():
    used, fresh = meter.Meter(FRONT_END), meter.Meter(FRONT_END)
    used(np.random.default_rng(0).choice(np.array([-32768, 32767], np.int16), 4 * FRAME))
    assert used.bands != fresh.bands
    measures = used(np.zeros(24 * FRAME, np.int16))
    assert used.bands == fresh.bands and not np.any(used.pasts) and not measures[-1].any()


# The noise floor and sleep


def feature(frames, name):
    return frames.features[:, FRONT_END.feature_names.index(name)]


def test_a_second_of_hum_has_no_height_left_but_a_note_over_it_has():
    frames = frames_of(hum(50, 500, 60) + np.pad(sine(500, 20000, 18), (42 * FRAME, 0)))
    assert feature(frames, "band0_height")[10] > 100
    assert feature(frames, "band0_height")[40:].max() < 16
    assert feature(frames, "band10_height")[43:].min() > 120


@pytest.mark.parametrize(
    "room",
    [np.zeros(1000 * FRAME), pink_noise(1000, 39), hum(50, 50, 1000), hum(60, 50, 1000)],
    ids=["the microphone's noise", "a quiet room", "50 Hz at -56 dBFS", "60 Hz"],
)
def test_it_sleeps_in_a_quiet_room(room):
    asleep = frames_of(room + np.roll(pink_noise(1000, MICROPHONE_NOISE), 99_999)).asleep
    assert not asleep[:95].any() and asleep[140:].mean() > 0.85


@pytest.mark.parametrize(
    "steady",
    [pink_noise(300, 50), sine(1000, 10, 300), sine(440, 20, 300), sine(55, 300, 300)],
    ids=["rain at 50 dB SPL", "1 kHz at 50 dB", "440 Hz at 56 dB", "55 Hz at -41 dBFS"],
)
def test_a_steady_sound_keeps_it_awake(steady):
    assert not frames_of(steady).asleep.any()


def test_a_note_at_50_db_spl_wakes_it_at_once(demo_notes):
    for n, path in enumerate(demo_notes):
        note = hc.load(path, RATE)[: 20 * FRAME].astype(float)
        loudest = np.sqrt(np.convolve(note**2, np.ones(RATE // 10) / (RATE // 10)).max())
        start = 120 * FRAME + 37 * n % FRAME
        heard = np.pad(note / loudest * 10 ** ((50 - MICROPHONE_NOISE) / 20), (start, 0))
        heard = np.pad(heard, (0, 142 * FRAME - len(heard)))
        asleep = frames_of(heard + pink_noise(142, MICROPHONE_NOISE)).asleep
        powers = (heard.reshape(-1, FRAME) ** 2).mean(axis=1)
        onset = np.argmax(powers > 10)  # 10 dB over the noise
        assert asleep[119] and not asleep[onset + 1 :].any(), path.name


def test_the_two_frames_that_wake_it_have_no_period():
    frames = frames_of(np.pad(sine(1050, 1000, 4), (100 * FRAME, 0)))
    assert frames.asleep[94:].tolist() == [False] + [True] * 5 + [False] * 4
    assert (feature(frames, "band13_period")[100:] == MIDDLE).tolist() == [True, True, False, False]


@pytest.mark.parametrize("number", range(4, 16))
def test_an_array_that_rested_has_settled_after_one_frame(number):
    """So a chip may stop the array of these bands during sleep, in any state."""
    random, length = np.random.default_rng(number), FRAME >> FRONT_END.bands[number].octave
    for _ in range(20):
        wave = np.convolve(
            random.normal(0, 40, 3 * length), np.ones(random.integers(1, 16)), "same"
        )
        before, waking, after = np.rint(wave).astype(int).reshape(3, -1).tolist()
        rested, running = meter.EdgeTimer(), meter.EdgeTimer()
        running.periods(before, 0)
        for timer in rested, running:
            timer.periods(waking, 0)
        assert rested.periods(after, 0) == running.periods(after, 0)


@pytest.mark.parametrize(
    "make",
    [
        lambda bands: FrontEnd(bands[::-1]),
        lambda bands: FrontEnd((bands[1],) * 5),
        lambda bands: FrontEnd((bands[21],) * 13),
        lambda bands: FrontEnd((bands[13],) * 5),
        lambda bands: FrontEnd(bands, frames_to_sleep=0),
        lambda bands: replace(bands[0], octave=6),
        lambda bands: replace(bands[0], resonators=(Resonator(128, 255, 127),) * 2),
    ],
)
def test_a_front_end_that_the_engines_cannot_run_is_refused(make):
    with pytest.raises(InputError):
        make(FRONT_END.bands)
