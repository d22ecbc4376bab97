"""Augmentation: a sound as another player, room or microphone might have given it.

`augmented` is the one chain of alterations, and every model trains on what it makes. They differ
only in their `Augmentation`. The single alterations follow it.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.model.errors import InputError

T = TypeVar("T")
Wave = NDArray[np.float32]

ECHO_SECONDS = 0.45  # of an impulse response; what follows is far under the direct sound
ECHO_DB = (-18, 3)  # the least and most power of the echoes, against the direct sound
# Making up a room, a noise or a hum costs more than using it, so each seed has only so many.
MADE_UP_ROOMS = 64
MADE_UP_NOISES = 24
MADE_UP_HUMS = 32
LOOP_SECONDS = 2  # of a made-up noise or hum
#: The sample rate, container and codec of lossy files. None of them delays the sound.
CODECS = (
    (8000, "WAV", "GSM610"),
    (8000, "WAV", "ULAW"),
    (16000, "WAV", "IMA_ADPCM"),
    (16000, "OGG", "OPUS"),
    (22050, "OGG", "VORBIS"),
)
TELEPHONE_RATE = 8000
OCTAVES = np.arange(4.0, 15.0)  # at which a frequency response is drawn: 16 Hz to 16 kHz


# The chain


class Sometimes(NamedTuple):
    """An alteration that only a share of the copies get, by an amount between two limits."""

    share: float
    low: float = 0.0
    high: float = 0.0

    def happens(self, random: Generator) -> bool:
        return self.share > 0 and random.random() < self.share

    def amount(self, random: Generator) -> float:
        return random.uniform(self.low, self.high)


NEVER = Sometimes(0)
NOISE_UNDER_HUM_DB = Sometimes(0.25, -80, 0)


@dataclass(frozen=True)
class Augmentation:
    """Which alterations a copy may get, in the order in which they are made."""

    #: The most by which it is transposed, down and up. Its length changes with its pitch.
    semitones: tuple[float, float] = (0, 0)
    #: It is cut off after this long.
    longest_seconds: float = math.inf
    #: It is cut off this soon after its onset, as if the file were short.
    cut_seconds: Sometimes = NEVER
    #: The player lets go of it this soon after its onset.
    release_seconds: Sometimes = NEVER
    #: The time constant with which it then dies away.
    decay_seconds: tuple[float, float] = (0.01, 0.1)
    #: Silence is added, in which the room rings on and the noise is heard alone.
    tail_seconds: float = 0.0
    #: The standard deviation of a microphone's gain in each octave. With 0, there is no microphone,
    #: and the next two have no effect.
    ripple_db: float = 0.0
    #: The standard deviation of that microphone's slope, in dB an octave.
    tilt_db: float = 0.0
    #: That microphone falls steeply above this frequency.
    cutoff_hz: Sometimes = NEVER
    #: The power of a room's echoes against the direct sound.
    echo_db: Sometimes = NEVER
    #: Whether made-up rooms keep their treble. See `made_up_echoes`.
    white_rooms: bool = False
    #: The RMS of steady noise and of mains hum, against the level that `noise_against` names.
    noise_db: Sometimes = NEVER
    hum_db: Sometimes = NEVER
    noise_against: Literal["peak", "rms"] = "rms"
    #: It is saved at TELEPHONE_RATE or, failing that, through one of the CODECS.
    telephone: Sometimes = NEVER
    codec: Sometimes = NEVER


class Copy(NamedTuple):
    #: As it was played, which tells when it sounds.
    dry: Wave
    #: As it was recorded, with its tail.
    sound: Wave
    semitones: float


def augmented(
    signal: Wave,
    rate: int,
    settings: Augmentation,
    random: Generator,
    rooms: Sequence[Path] = (),
    onset: int = 0,
) -> Copy:
    """Draw a copy of a signal whose sound starts at sample `onset`.

    `rooms` are files of impulse responses. Without them, rooms are made up.
    """
    semitones = random.uniform(*settings.semitones)
    dry = _played(signal, rate, onset, semitones, settings, random)
    with_tail = np.pad(dry, (0, round(settings.tail_seconds * rate)))
    sound = _at_the_microphone(with_tail, rate, rooms, settings, random)
    sound = _over_noise(sound, rate, settings, random)
    if settings.telephone.happens(random):
        sound = band_limited(sound, rate, TELEPHONE_RATE)
    elif settings.codec.happens(random):
        sound = through_codec(sound, rate, random)
    return Copy(dry, sound, semitones)


def _played(
    signal: Wave, rate: int, onset: int, semitones: float, settings: Augmentation, random: Generator
) -> Wave:
    seconds = settings.longest_seconds
    if settings.cut_seconds.happens(random):
        seconds = settings.cut_seconds.amount(random)
    if settings.release_seconds.happens(random):
        release = onset + round(settings.release_seconds.amount(random) * rate)
        signal = released(signal, release, random.uniform(*settings.decay_seconds) * rate)
    if seconds < math.inf:
        speed = 2 ** (semitones / 12)
        signal = signal[: onset + round(seconds * rate * speed)]
    return transposed(signal, semitones) if semitones else signal


def _at_the_microphone(
    sound: Wave, rate: int, rooms: Sequence[Path], settings: Augmentation, random: Generator
) -> Wave:
    """Return the sound at its own length, with a peak of 1 and in either polarity."""
    length = len(sound)
    if settings.ripple_db:
        ripple_db = random.normal(0, settings.ripple_db, len(OCTAVES))
        tilt_db = random.normal(0, settings.tilt_db) * OCTAVES
        cutoff_hz = math.inf
        if settings.cutoff_hz.happens(random):
            cutoff_hz = log_uniform(settings.cutoff_hz.low, settings.cutoff_hz.high, random)
        room_to_ring = np.pad(sound, (0, rate // 20))
        sound = equalised(room_to_ring, rate, ripple_db + tilt_db, cutoff_hz)
    if settings.echo_db.happens(random):
        echoes = echoes_of(rooms, rate, random, white=settings.white_rooms)
        sound = reverberated(sound, echoes, settings.echo_db.amount(random))
    polarity = float(random.choice([-1, 1]))
    return at_peak(sound[:length], polarity)


def _over_noise(sound: Wave, rate: int, settings: Augmentation, random: Generator) -> Wave:
    level = 1.0 if settings.noise_against == "peak" else float(sound.std())
    for draw, decibels in (noise, settings.noise_db), (hum, settings.hum_db):
        if decibels.happens(random):
            added = draw(len(sound), rate, random)
            sound = sound + added * (level * amplitude_of(decibels.amount(random)))
    return sound


def one_of(items: Sequence[T], random: Generator) -> T:
    return items[int(random.integers(len(items)))]


def log_uniform(low: float, high: float, random: Generator) -> float:
    """Draw a number between two limits, with every octave equally likely."""
    return float(low * (high / low) ** random.random())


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


def through_codec(signal: Wave, rate: int, random: Generator) -> Wave:
    """Return the signal as it comes back from one of the CODECS."""
    low_rate, container, codec = one_of(CODECS, random)
    low = at_peak(soxr.resample(signal, rate, low_rate, "MQ"), 0.5)
    file = io.BytesIO()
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


def echoes_of(
    rooms: Sequence[Path], rate: int, random: Generator, seed: int = 0, *, white: bool = False
) -> Wave:
    """Draw the echoes of one of the files `rooms` or, if there are none, of a made-up room."""
    if rooms:
        return recorded_echoes(one_of(rooms, random), rate)
    return made_up_echoes(rate, random, seed, white=white)


@lru_cache(maxsize=256)
def recorded_echoes(path: Path, rate: int) -> Wave:
    """Return a file's impulse response without the direct sound, and with an energy of 1."""
    try:
        response = Recording(path).signal(rate, 0, 10 * rate)
    except (AudioError, NothingToHear) as error:
        raise InputError(f"{path}: {error}") from None
    direct = int(np.abs(response).argmax()) if len(response) else 0
    echoes = response[direct : direct + int(ECHO_SECONDS * rate)]
    echoes[: rate // 500] = 0  # the direct sound lasts 2 ms
    if not echoes.any():
        raise InputError(f"{path} is no impulse response: it has no echoes")
    return np.asarray(echoes / np.linalg.norm(echoes), np.float32)


def made_up_echoes(rate: int, random: Generator, seed: int = 0, *, white: bool = False) -> Wave:
    """Draw the echoes of a room, with an energy of 1. No two seeds share a room.

    A real room's echoes are dull, as most sounds are. At the same energy, a sound therefore echoes
    about 10 dB more than in a `white` room, which hides the detail that tells instruments apart.
    """
    return _room(rate, seed, int(random.integers(MADE_UP_ROOMS)), white)


@cache
def _room(rate: int, seed: int, number: int, white: bool) -> Wave:
    random = np.random.default_rng([seed, number, 3])
    seconds = np.arange(int(ECHO_SECONDS * rate)) / rate
    reverberation_seconds = random.uniform(0.15, 1.5)  # in which the echoes fall by 60 dB
    bright, dull = random.normal(size=(2, len(seconds)))
    smoothing = max(rate // 2750, 1)  # which leaves what is under about 1.4 kHz
    dull = np.convolve(dull, np.ones(smoothing) / smoothing**0.5, "same")
    envelope = 1000 ** (-seconds / reverberation_seconds)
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


def noise_or_hum(length: int, rate: int, random: Generator, seed: int = 0) -> Wave:
    """Draw steady noise or, sometimes, hum over such noise, with a power of 1."""
    steady = noise(length, rate, random, seed)
    if not NOISE_UNDER_HUM_DB.happens(random):
        return steady
    gain = amplitude_of(NOISE_UNDER_HUM_DB.amount(random))
    return np.asarray((gain * steady + hum(length, rate, random, seed)) / (1 + gain**2) ** 0.5)


def new_noise(length: int, rate: int, random: Generator) -> Wave:
    """As `noise`, but of a colour that is drawn anew, which is slower."""
    slope_db = random.uniform(-1, 7)  # the fall in each octave: 0 is white, and 6 is brown
    ripple_db = random.uniform(0, 5)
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
    random = np.random.default_rng([seed, number, 4])
    mains_hz = 60 if number % 2 else 50
    harmonics = np.arange(1, 21)
    real, imaginary = random.normal(size=(len(harmonics), 2)).T
    spectrum = np.zeros(rate // 2 + 1, complex)  # of one second, so that a bin is a hertz
    spectrum[mains_hz * harmonics] = (real + 1j * imaginary) / harmonics ** random.uniform(0.5, 3)
    second = fft.irfft(spectrum, rate)
    return np.asarray(second / second.std(), np.float32)


def _excerpt(loop: Wave, length: int, random: Generator) -> Wave:
    return np.resize(np.roll(loop, random.integers(len(loop))), length)
