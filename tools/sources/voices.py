"""Amateur singing made from read speech, and speech that has been through the same vocoder.

If only the singing were vocoded, a network would learn that natural voices never sing.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyworld
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from houghchip.audio import Recording
from houghchip.classify.augmentation import Wave
from houghchip.model.edges import Floats
from tools.sources.melodies import Melody, lengths, log_uniform, ramp, tune, vibrato, wander
from tools.sources.soundfont import RATE

VOCODER_RATE, FRAMES_A_SECOND, HEARD_SECONDS = 16_000, 100, 7
LONGEST_CONSONANT = 14  # frames


class Syllable(NamedTuple):
    """In frames. It is voiced from `onset` to `offset`, and a singer draws out its vowel."""

    start: int
    onset: int
    vowel_start: int
    vowel_stop: int
    offset: int
    stop: int


@dataclass(frozen=True, eq=False)
class Voice:
    """An utterance as the WORLD vocoder describes it, frame by frame."""

    #: As a fractional MIDI key, and interpolated where it is not voiced.
    pitch: Floats
    voiced: Floats
    #: [frame, frequency]: the logarithm of the power.
    envelope: Wave
    syllables: list[Syllable]

    @classmethod
    def of(cls, path: Path) -> Self:
        sound = Recording(path).signal(VOCODER_RATE, 0, HEARD_SECONDS * VOCODER_RATE).astype(float)
        period = 1000 / FRAMES_A_SECOND
        hertz, times = pyworld.dio(sound, VOCODER_RATE, frame_period=period, allowed_range=0.2)
        power = pyworld.cheaptrick(sound, hertz, times, VOCODER_RATE)[:, ::2]
        voiced = hertz > 0
        pitch = np.interp(times, times[voiced], 69 + 12 * np.log2(hertz[voiced] / 440))
        decibels = ndimage.uniform_filter1d(10 * np.log10(power[:, 8:100].sum(axis=1)), 3)
        envelope = np.log(power).astype(np.float32)
        return cls(pitch, voiced.astype(float), envelope, _syllables(decibels, voiced))

    def spoken(self, seconds: float, random: Generator) -> Melody:
        count, speed = int(seconds * FRAMES_A_SECOND), random.uniform(0.85, 1.15)
        frames = (random.integers(len(self.pitch)) + speed * np.arange(count)) % (
            len(self.pitch) - 1
        )
        pitch = self.pitch[frames.round().astype(int)] + random.uniform(-1, 4)
        return Melody.without_notes(self._vocoded(frames, pitch, np.zeros(count), random))

    def sung(self, seconds: float, random: Generator) -> Melody:
        frames, audible, bounds, syllable_starts = self._timed(seconds, random)
        times, count = np.arange(len(frames)) / FRAMES_A_SECOND, len(bounds)
        middle = round(np.median(self.pitch[self.voiced > 0]) + random.triangular(-3, 3, 16))
        keys = tune(count, middle - 5, middle + 6, random)
        for n in range(1, count):  # only a new syllable can repeat a note
            if keys[n] == keys[n - 1] and not syllable_starts[n]:
                keys[n] += random.choice([-2, -1, 1, 2])
        aims = keys + random.uniform(-0.5, 0.5) + random.normal(0, random.uniform(0.05, 0.3), count)

        sloppiness, depth = random.uniform(0.2, 1), random.choice([0, 0.15, 0.3, 0.7])
        pitch = aims[0] + sloppiness * (
            0.3 * wander(times, 4, random) + 0.12 * wander(times, 20, random)
        )
        for n, (start, stop) in enumerate(bounds):
            ages, left = times - times[start], times[stop - 1] - times
            if n:
                width, leap = log_uniform(0.04, 0.17, random), aims[n] - aims[n - 1]
                lag = random.normal(0.005, 0.012)
                overshoot = random.uniform(0, 0.2) * np.exp(
                    -(((ages - lag) / width - 0.7) ** 2) * 4
                )
                pitch += leap * (ramp(ages - lag, width) + overshoot)
            within = ramp(ages + 0.02, 0.04) * ramp(left + 0.01, 0.04)
            scoop = sloppiness * random.normal(-1.2, 1.3) * syllable_starts[n]
            fall = sloppiness * random.normal(-0.6, 1) * (n + 1 == count or syllable_starts[n + 1])
            pitch += within * (
                scoop * np.exp(-np.maximum(ages, 0) / log_uniform(0.02, 0.09, random))
                + fall * np.exp(-np.maximum(left, 0) / log_uniform(0.015, 0.06, random))
                + depth * random.uniform(0.4, 1.3) * vibrato(ages, random)
            )
        # Consonants jog the pitch, in song as in speech.
        jogs = np.clip(self.pitch - ndimage.median_filter(self.pitch, 11), -2, 2)
        pitch += random.uniform(0, 0.8) * np.interp(frames, np.arange(len(jogs)), jogs)

        decibels = ndimage.uniform_filter1d(np.where(audible, 0.0, -70), 3)
        decibels += random.uniform(0, 3) * wander(times, 4, random)
        notes = [(times[a], times[b - 1] + 0.005, np.median(pitch[a:b])) for a, b in bounds]
        return Melody(self._vocoded(frames, pitch, decibels, random), np.array(notes))

    def _timed(
        self, seconds: float, random: Generator
    ) -> tuple[Floats, list[bool], list[tuple[int, int]], list[bool]]:
        """For each frame of a song, the spoken frame and whether it is heard.

        Then, for each note, its frames and whether it starts a syllable.
        """
        frames, audible, bounds, syllable_starts = [], [], [], []
        beat, melisma_share = log_uniform(0.18, 0.65, random), random.choice([0.05, 0.2, 0.6])
        number, rest = random.integers(len(self.syllables)), random.integers(1, 40)
        while len(frames) < seconds * FRAMES_A_SECOND:
            part = self.syllables[(number := number + 1) % len(self.syllables)]
            count = random.integers(2, 5) if random.random() < melisma_share else 1
            stops = np.cumsum(lengths(count, beat, random).clip(0.11) * FRAMES_A_SECOND).astype(int)
            slower = random.uniform(1, 1.5)  # than the consonants were spoken
            before = np.arange(part.start, part.vowel_start, 1 / slower)
            after = np.arange(part.vowel_stop, part.stop, 1 / slower)
            held = max(stops[-1] - len(before) - len(after), 7 * count)
            sung = np.r_[before, np.linspace(part.vowel_start, part.vowel_stop, held), after]
            onset, offset = np.searchsorted(sung, [part.onset, part.offset])
            changes = len(before) + held * stops[:-1] // stops[-1]
            cuts = len(frames) + rest + np.r_[onset, changes, offset]
            bounds += pairwise(cuts.tolist())
            syllable_starts += [True] + [False] * (count - 1)
            frames += [part.start] * rest + sung.tolist()
            audible += [False] * rest + [True] * len(sung)
            rest = random.integers(4, 60) * (random.random() < 0.15)
        return np.array(frames), audible, bounds, syllable_starts

    def _vocoded(self, frames: Floats, pitch: Floats, decibels: Floats, random: Generator) -> Wave:
        before = np.minimum(frames.astype(int), len(self.pitch) - 2)
        share = (frames - before)[:, None]
        envelope = (1 - share) * self.envelope[before] + share * self.envelope[before + 1]
        power = np.exp(envelope + decibels[:, None] * np.log(10) / 10)
        voiced = self.voiced[frames.round().astype(int)]
        breath_db = [random.uniform(-50, -18), random.uniform(-25, -4), 0]
        breath = 10 ** (np.interp(np.linspace(0, 1, power.shape[1]), [0, 0.4, 1], breath_db) / 20)
        breath = np.where(voiced[:, None], breath, 1.0)
        hertz = 440 * 2 ** ((pitch - 69) / 12) * voiced
        sound = pyworld.synthesize(hertz, power, breath, VOCODER_RATE, 1000 / FRAMES_A_SECOND)
        return np.asarray(soxr.resample(sound.astype(np.float32), VOCODER_RATE, RATE, "MQ"))


def _syllables(decibels: Floats, voiced: Floats) -> list[Syllable]:
    """Each is a voiced peak of loudness, from the trough before it to the trough after it."""
    peaks, _ = signal.find_peaks(decibels, decibels.max() - 18, prominence=4, distance=8)
    ends = [0, *peaks, len(decibels) - 1]
    troughs = [a + int(decibels[a : b + 1].argmin()) for a, b in pairwise(ends)]
    found = []
    for peak, (start, stop) in zip(peaks, pairwise(troughs), strict=True):

        def around(depth: float, peak: int = peak, start: int = start, stop: int = stop) -> range:
            outside = np.flatnonzero((decibels < decibels[peak] - depth) | (voiced == 0))
            first, last = outside[outside < peak].max(initial=-1), outside[outside > peak]
            return range(max(first + 1, start), last.min(initial=stop))

        vowel, heard = around(2.5), around(20)
        if voiced[peak] and len(vowel) >= 3:
            start = max(start, heard.start - LONGEST_CONSONANT)
            stop = min(stop, heard.stop + LONGEST_CONSONANT // 2)
            found.append(Syllable(start, heard.start, vowel[0], vowel[-1], heard.stop, stop))
    return found
