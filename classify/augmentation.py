"""Augmentation: a sound as another player, room or microphone might have given it.

Each alteration is one function of samples. After them come the copies that the models of features
train on. The recogniser and the test streams combine the same functions in their own ways.
"""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from houghchip.audio import Recording
from houghchip.classify.cutting import frames
from houghchip.classify.cutting.note import locate_note
from houghchip.classify.cutting.sound import whole
from houghchip.classify.cutting.stretches import require_length
from houghchip.classify.data.clips import Clip
from houghchip.classify.features.recipe import Recipe

Wave = NDArray[np.float32]

ECHO_SECONDS = 0.45  # of an impulse response; what follows is far under the direct sound
ECHO_DB = -18, 3  # the power of the echoes against the direct sound
#: How many rooms, noises and hums each seed makes up. Making one costs more than using it.
MADE_UP_ROOMS, MADE_UP_NOISES, MADE_UP_HUMS = 64, 24, 32
LOOP_SECONDS = 2  # of a made-up noise or hum
#: The sample rate, container and codec of lossy files. None of them delays the sound.
CODECS = (
    (8000, "WAV", "GSM610"),
    (8000, "WAV", "ULAW"),
    (16000, "WAV", "IMA_ADPCM"),
    (16000, "OGG", "OPUS"),
    (22050, "OGG", "VORBIS"),
)
OCTAVES = np.arange(4.0, 15.0)  # at which a frequency response is drawn: 16 Hz to 16 kHz


# Level


def amplitude_of(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def at_peak(signal: Wave, peak: float = 1.0) -> Wave:
    """Return the signal scaled to `peak`. Silence stays silence."""
    return signal * (peak / max(float(np.abs(signal).max()), 1e-9))


# Pitch, bandwidth and length


def transposed(signal: Wave, semitones: float) -> Wave:
    """Return the signal played faster or slower, so that its length changes with its pitch."""
    return np.asarray(soxr.resample(signal, 2 ** (semitones / 12), 1, "MQ"))


def band_limited(signal: Wave, rate: int, low_rate: int) -> Wave:
    """Return the signal as it comes back from a file at `low_rate`."""
    low = soxr.resample(signal, rate, low_rate, "MQ")
    return np.asarray(soxr.resample(low, low_rate, rate, "MQ"))


def with_treble(signal: Wave, decibels: float) -> Wave:
    """Return the signal with the treble that a narrow file lacks, made from its highest sounds."""
    treble = np.diff(np.abs(np.diff(np.pad(signal, 3), 2)), 4)
    return np.asarray(signal + treble * amplitude_of(decibels))


def through_codec(signal: Wave, rate: int, random: Generator) -> Wave:
    """Return the signal as it comes back from one of the CODECS."""
    low_rate, container, codec = CODECS[random.integers(len(CODECS))]
    file, low = io.BytesIO(), at_peak(soxr.resample(signal, rate, low_rate, "MQ"), 0.5)
    soundfile.write(file, low, low_rate, codec, format=container)
    file.seek(0)
    decoded = soundfile.read(file, len(low), dtype="float32")[0]
    return np.asarray(soxr.resample(decoded, low_rate, rate, "MQ"))


def equalised(signal: Wave, rate: int, decibels: NDArray[np.float64], cutoff_hz: float) -> Wave:
    """Return the signal through a microphone with a gain in dB at each of OCTAVES.

    Above `cutoff_hz`, which may be infinite, it falls by 36 dB an octave. The filter is
    circular, so pad a signal whose end must not ring into its start.
    """
    size = fft.next_fast_len(len(signal), real=True)
    octaves = np.arange(OCTAVES[0], OCTAVES[-1] + 1, 1 / 64)
    gains = 10 ** (np.interp(octaves, OCTAVES, decibels - decibels.max()) / 20)
    gains /= np.sqrt(1 + (2**octaves / cutoff_hz) ** 12)
    # A gain for each 64th of an octave is as good as one for each bin, and much quicker.
    first_bins = np.minimum(np.ceil(2 ** octaves[1:] * size / rate).astype(int), size // 2 + 1)
    response = np.repeat(gains.astype(np.float32), np.diff([0, *first_bins, size // 2 + 1]))
    return np.asarray(fft.irfft(fft.rfft(signal, size) * response, size)[: len(signal)])


def released(signal: Wave, start: int, decay: float) -> Wave:
    """Return the signal dying away from sample `start`, by a factor e every `decay` samples."""
    past_release = np.maximum(np.arange(len(signal), dtype=np.float32) - start, 0)
    return np.asarray(signal * np.exp(-past_release / decay))


# Rooms


def reverberated(signal: Wave, echoes: Wave, decibels: float) -> Wave:
    """Return the signal with `echoes` at so many dB against it. It grows by their length."""
    length = len(signal) + len(echoes)
    size = fft.next_fast_len(length, real=True)
    wet = fft.irfft(fft.rfft(signal, size) * fft.rfft(echoes, size), size)[:length]
    wet *= amplitude_of(decibels)
    wet[: len(signal)] += signal
    return np.asarray(wet)


def made_up_echoes(rate: int, random: Generator, seed: int = 0, *, white: bool = False) -> Wave:
    """Draw the echoes of a room, with an energy of 1. No two seeds share a room.

    A room loses its treble first, so its energy lies where most sounds have theirs, and they echo
    about 10 dB more than in a `white` one. That hides the detail that tells instruments apart.
    """
    return _room(rate, seed, int(random.integers(MADE_UP_ROOMS)), white)


@cache
def _room(rate: int, seed: int, number: int, white: bool) -> Wave:
    random = np.random.default_rng([seed, number, 3])
    seconds, decay = np.arange(int(ECHO_SECONDS * rate)) / rate, random.uniform(0.15, 1.5)
    bright, dull = random.normal(size=(2, len(seconds)))
    smoothing = max(rate // 2750, 1)  # which leaves what is under about 1.4 kHz
    dull = np.convolve(dull, np.ones(smoothing) / smoothing**0.5, "same")
    envelope = 1000 ** (-seconds / decay)
    tail = (bright if white else bright * envelope + dull) * envelope
    tail[seconds < random.uniform(0.002, 0.02)] = 0  # until the first reflection
    return np.asarray(tail / np.linalg.norm(tail), np.float32)


# Noise and hum


def noise(length: int, rate: int, random: Generator, seed: int = 0) -> Wave:
    """Draw steady noise with a power of 1, from blue to brown. No two seeds share a noise."""
    return _excerpt(_noise_loop(rate, seed, int(random.integers(MADE_UP_NOISES))), length, random)


def hum(length: int, rate: int, random: Generator, seed: int = 0) -> Wave:
    """Draw the hum of 50 or 60 Hz mains with a power of 1, from nearly pure to a buzz."""
    return _excerpt(_hum_loop(rate, seed, int(random.integers(MADE_UP_HUMS))), length, random)


def new_noise(length: int, rate: int, random: Generator) -> Wave:
    """As `noise`, but of a colour that is drawn anew, which is slower."""
    slope_db, ripple_db = random.uniform(-1, 7), random.uniform(0, 5)
    # A microphone does not pass the lowest octaves, in which brown noise has nearly all its power.
    octaves = np.maximum(OCTAVES, np.log2(random.uniform(20, 100)))
    decibels = random.normal(0, ripple_db, len(OCTAVES)) - slope_db * octaves
    cutoff_hz = 2 ** random.uniform(11, 14) if random.random() < 0.3 else np.inf
    signal = equalised(random.standard_normal(length, np.float32), rate, decibels, cutoff_hz)
    return np.asarray(signal / signal.std())


@cache
def _noise_loop(rate: int, seed: int, number: int) -> Wave:
    # The filter is circular at a power of two, so the noise loops without a click.
    length = 1 << (LOOP_SECONDS * rate).bit_length()
    return new_noise(length, rate, np.random.default_rng([seed, number, 2]))


@cache
def _hum_loop(rate: int, seed: int, number: int) -> Wave:
    random, harmonics = np.random.default_rng([seed, number, 4]), np.arange(1, 21)
    strengths = random.normal(size=(len(harmonics), 2)) @ (1, 1j)
    spectrum = np.zeros(rate // 2 + 1, complex)  # of one second, so that a bin is a hertz
    spectrum[(50, 60)[number % 2] * harmonics] = strengths / harmonics ** random.uniform(0.5, 3)
    second = fft.irfft(spectrum, rate)
    return np.asarray(second / second.std(), np.float32)


def _excerpt(loop: Wave, length: int, random: Generator) -> Wave:
    return np.resize(np.roll(loop, random.integers(len(loop))), length)


# The copies that models of features train on

NOTE_COPIES, CLIP_COPIES, FRAME_COPIES = 8, 1, 2
MOST_NOTE_COPIES = 40_000  # in all: a large data set has variety of its own
NOTE_SEMITONES = 3.0  # the most by which a note is transposed, up or down
LONGEST_FRAME_SECONDS = 120


def default_copies(recipe: Recipe, clips: int = 1) -> int:
    if recipe.cut == "frames":
        return FRAME_COPIES
    if not all(part.augmented for part in recipe.sets):
        return 0
    return min(NOTE_COPIES, MOST_NOTE_COPIES // clips) if recipe.cut == "note" else CLIP_COPIES


def with_copies(clips: Sequence[Clip], copies: int) -> list[Clip]:
    """Return the clips, and then their copies.

    A copy keeps its original's fingerprint, group and source, so every split keeps them together.
    """
    trained, variants = [clip for clip in clips if not clip.test_only], range(1, copies + 1)
    return [*clips, *(replace(c, variant=v, training_only=True) for c in trained for v in variants)]


def copy_of(recording: Recording, recipe: Recipe, variant: int) -> tuple[Recording, float]:
    """Return copy number `variant` and the ratio of its pitch to that of the original, number 0."""
    if not variant:
        return recording, 1.0
    random = np.random.default_rng([_seed_of(recording), variant])
    if recipe.cut == "note":
        return _copy_of_note(recording, recipe, random)
    if recipe.cut == "frames":
        return _copy_for_frames(recording, random), 1.0
    # A clip only loses its treble, so that a model can do without. 16 kHz is the commonest case.
    rate = min(16000 if variant == 1 else 1000 * int(random.integers(8, 32)), recording.rate)
    return Recording(whole(recording).signal(rate), rate), 1.0


def _copy_of_note(
    recording: Recording, recipe: Recipe, random: Generator
) -> tuple[Recording, float]:
    rate = max(recipe.config.sample_rate, recipe.bank.sample_rate)
    # A copy holds the window, and room for a later onset.
    seconds = max(recipe.note_seconds, recipe.bank.window / recipe.bank.sample_rate) + 0.15
    semitones = random.uniform(-NOTE_SEMITONES, NOTE_SEMITONES)
    ratio = 2 ** (semitones / 12)
    signal = _note_of(recording, rate, seconds * 2 ** (NOTE_SEMITONES / 12))
    if random.random() < 0.3:  # as if the file were cut short
        seconds = random.uniform(0.15, 0.45)
    if random.random() < 0.1:
        release = round(random.uniform(0.2, 0.7) * rate)
        signal = released(signal, release, decay=random.uniform(0.01, 0.1) * rate)
    signal = transposed(signal[: round(seconds * rate * ratio)], semitones)
    length = len(signal)

    ripple_db, tilt_db = random.normal(0, 4, len(OCTAVES)), random.normal(0, 1.5) * OCTAVES
    cutoff_hz = 2 ** random.uniform(12, 14) if random.random() < 0.3 else np.inf
    signal = equalised(np.pad(signal, (0, rate // 20)), rate, ripple_db + tilt_db, cutoff_hz)
    if random.random() < 0.4:
        echoes = made_up_echoes(rate, random, white=True)
        signal = reverberated(signal, echoes, random.uniform(*ECHO_DB))
    signal = at_peak(signal[:length], float(random.choice([-1, 1])))  # in either polarity
    if random.random() < 0.5:
        signal += noise(length, rate, random) * amplitude_of(random.uniform(-70, -40))
    if random.random() < 0.2:
        signal += hum(length, rate, random) * amplitude_of(random.uniform(-50, -28))
    return Recording(signal, rate), ratio


def _copy_for_frames(recording: Recording, random: Generator) -> Recording:
    """Speech and music in other rooms. Without these, echo and noise pass for music."""
    require_length(recording.seconds, "clip")
    rate = frames.RATE
    signal = recording.signal(rate, 0, LONGEST_FRAME_SECONDS * rate).astype(np.float32)
    signal = transposed(signal - signal.mean(), random.uniform(-1.8, 2.4))
    length = len(signal)
    if random.random() < 0.65:
        echoes = made_up_echoes(rate, random, white=True)
        signal = reverberated(signal, echoes, random.uniform(-12, 3))[:length]
    if random.random() < 0.65:
        level = signal.std() * amplitude_of(random.uniform(-30, -5))
        signal = signal + level * new_noise(length, rate, random)
    return Recording(signal, rate)


# A recording's copies are made one after another, and share these two.
@lru_cache(maxsize=1)
def _seed_of(recording: Recording) -> int:
    return int(recording.fingerprint()[:16], 16)


@lru_cache(maxsize=1)
def _note_of(recording: Recording, rate: int, seconds: float) -> Wave:
    return locate_note(recording, rate, seconds, isolate=True).signal.astype(np.float32)
