"""Recording conditions, which training draws for the classes and the background alike.

A network takes any short cut: if only the classes have some bandwidth, codec, room or noise, it
listens for that. So every sound that training hears goes through these functions. Those of samples
are slow, and run once for each copy. Those of measures are quick, and run for each scene.
"""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from houghchip.classify import augmentation as alter
from houghchip.classify.augmentation import Wave
from houghchip.classify.training.surroundings import Surroundings
from houghchip.model.bank.config import STEPS
from houghchip.model.bank.golden import LOUDEST
from houghchip.model.recogniser import FRAME, FRONT_END, STEP
from houghchip.model.recogniser.design import MEASURES
from houghchip.model.recogniser.fast import measure
from houghchip.model.recogniser.golden import features

RATE, BANDS = FRONT_END.sample_rate, len(FRONT_END.periods)
FRAME_RATE = RATE / FRAME
#: [frame, band, measure], as the front end gives them. The first measure is the band's level.
Measures = NDArray[np.int16]
SILENCE = np.zeros((1, BANDS, len(MEASURES)), np.int16)  # one frame of it
PEAK = 336  # in gain steps of 0.38 dB: the level at which training keeps every recording

#: The share of copies that get each alteration.
TREBLE_SHARE, ROOM_SHARE, NOISE_SHARE, NARROW_SHARE, CODEC_SHARE = 0.5, 0.55, 0.25, 0.2, 0.12
TREBLE_DB, SNR_DB, LOW_RATES = (-20, 14), (5, 45), (8000, 8000, 16000, 22050)
#: The shipped background is stored in steps of this size, so all measures are rounded to them.
PRECISION = np.array([6, 24, 32, 16], np.int16)
#: In gain steps of 0.38 dB: the waves in a microphone's response, and its tilt from the middle.
RIPPLE, TILT = 2.5, 6.0


def as_recorded(
    sound: Wave, random: Generator, surroundings: Surroundings, room_share: float = ROOM_SHARE
) -> Wave:
    """Return the sound in a room, over noise and from a file."""
    treble, room, noise, narrow = random.random(4)
    if treble < TREBLE_SHARE:
        sound = alter.with_treble(sound, random.uniform(*TREBLE_DB))
    if room < room_share:
        sound = surroundings.in_a_room(sound, random)
    if noise < NOISE_SHARE:
        level = sound.std() * alter.amplitude_of(-random.uniform(*SNR_DB))
        sound = sound + level * surroundings.noise(len(sound), random)
    if narrow < NARROW_SHARE:
        return alter.band_limited(sound, RATE, int(random.choice(LOW_RATES)))
    return alter.through_codec(sound, RATE, random) if narrow > 1 - CODEC_SHARE else sound


def measured(sound: Wave, frames: int | None = None) -> Measures:
    """Return the measures of a sound at full scale, cut or padded to so many frames."""
    length = (len(sound) // FRAME if frames is None else frames) * FRAME
    samples = np.rint(alter.at_peak(sound, LOUDEST)[:length]).astype(np.int16)
    return measure(FRONT_END, np.pad(samples, (0, length - len(samples)))).astype(np.int16)


def rounded(measures: Measures) -> Measures:
    return np.asarray((measures + PRECISION // 2) // PRECISION * PRECISION)


def levelled(measures: Measures, judged_by: Measures | None = None) -> Measures:
    """Return the measures, rounded, with the gain that brings them or `judged_by` to PEAK."""
    gain = PEAK - (measures if judged_by is None else judged_by)[..., 0].max(initial=0)
    louder = measures.copy()
    louder[..., 0] = np.maximum(measures[..., 0] + gain, 0) * (measures[..., 0] > 0)
    return rounded(louder)


def inputs_of(measures: Any) -> Any:
    """[scene, step, feature]: what the chip gives the network for all frames but the first."""
    frames = features(measures)[0]
    return frames.reshape(len(frames), -1, frames.shape[-1] * STEP // FRAME)


def inputs_above(bands: int) -> NDArray[np.bool_]:
    """Mark the network's inputs that tell of other bands than the lowest so many."""
    above = tuple(f"band{number}_" for number in range(bands, BANDS))
    return np.tile([name.startswith(above) for name in FRONT_END.feature_names], STEP // FRAME)


def made_up_noise(number: int, seed: int = 0) -> Wave:
    """Four seconds of steady or swelling noise, hum, or the rumble of wind on a microphone."""
    random, length = np.random.default_rng([seed, number]), 4 * RATE
    sound, swells, depth = alter.new_noise(length, RATE, random), random.integers(3, 12), 0.0
    if number % 8 in (0, 3, 4):
        hum, colour = alter.hum(length, RATE, random, seed), random.normal(0, 4, len(alter.OCTAVES))
        hum = alter.equalised(hum, RATE, colour, 2 ** random.uniform(7, 11))
        sound = sound * 10 ** random.uniform(-5, 0) + hum / hum.std()
    elif number % 4 == 1:
        depth = random.uniform(0.05, 0.4)
    elif number % 8 == 2:
        decibels = -random.uniform(9, 18) * np.maximum(alter.OCTAVES, random.uniform(5, 7))
        sound, swells, depth = alter.equalised(sound, RATE, decibels, np.inf), 5 * swells, 1.0
    swell = np.interp(np.arange(length), np.linspace(0, length, swells), random.normal(size=swells))
    return np.asarray(sound * np.exp(depth * swell), np.float32)


def made_up_tap(number: int, seed: int = 0) -> Wave:
    """A click, or a knock of up to 40 ms, as of a hand on the microphone."""
    random = np.random.default_rng([seed, number, 1])
    length = int(random.choice([1, random.uniform(0.003, 0.04) * RATE], p=[0.15, 0.85]))
    decay = np.exp(-np.arange(length, dtype=np.float32) / length * random.choice([0, 3, 6]))
    knock = alter.new_noise(1 << 12, RATE, random)[:length] * decay
    return np.pad(knock, (int(random.integers(FRAME)), 0)).astype(np.float32)


def microphones(count: int, random: Generator) -> NDArray[np.float32]:
    """Draw [microphone, band]: the gain of each band, in gain steps."""
    orders = np.arange(1, 9)[:, None]
    waves = np.cos(np.pi * orders * np.linspace(0, 1, BANDS))
    depths = np.where(orders == 1, TILT, RIPPLE / orders**0.5)
    return np.asarray(random.standard_normal((count, len(orders))) @ (depths * waves), np.float32)


def mixed(measures: Any, gains: Any) -> Any:
    """Return the measures of tracks that sound together, after a frame of silence.

    `measures` is [track, scene, frame, band, measure], and `gains` lacks the last axis. Powers add,
    and the loudest track in a band sets its edges' timing. JAX runs this, so it uses the array API.
    """
    xp, full_scale = measures.__array_namespace__(), 350  # which keeps the powers within float32
    levels = measures[..., 0].astype(xp.float32)
    powers = xp.exp2((levels + gains - full_scale) * (2 / STEPS)) * (levels > 0)
    total = sum(powers) + 1e-30  # track by track, which JAX does eight times as fast as `xp.sum`
    level = xp.maximum(xp.log2(total) * (STEPS / 2) + full_scale, 0)
    squares = (powers / total) ** 2
    shares = squares / (sum(squares) + 1e-9)
    terms = sum(s[..., None] * track[..., 1:] for s, track in zip(shares, measures, strict=True))
    mix = xp.round(xp.concat([level[..., None], terms], axis=-1)).astype(xp.int32)
    return xp.concat([0 * mix[:, :1], mix], axis=1)
