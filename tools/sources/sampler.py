"""A sampler that joins single notes into melodies as players do: slurred, tongued or detached."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage, signal

from houghchip.audio import Recording
from houghchip.audio.pitch import estimate_pitch
from houghchip.classify.augmentation import Wave, amplitude_of, at_peak
from houghchip.classify.data.clips import Clip, midi_to_hz
from houghchip.classify.melody.keys import KEYS
from houghchip.model.edges import Floats
from tools.sources.melodies import Melody, lengths, log_uniform, ramp, tune, vibrato, wander
from tools.sources.soundfont import RATE, render

CONTROL = 32  # samples that share a gain and a speed
#: By their lowest and highest keys, the General MIDI programs that play one clear pitch.
PROGRAMS = {
    (21, 108): (0, 4),
    (36, 96): (5, 6, 7, 19, 20, 21, 46, 48, 80, 81),
    (60, 108): (8, 10, 72, 78, 79),
    (48, 96): (11, 12, 22, 45, 108),
    (40, 86): (24, 25, 26, 27, 28, 29, 105),
    (24, 60): (32, 33, 34, 35, 36, 38, 43, 58),
    (55, 100): (40, 73, 74, 75, 110),
    (48, 88): (41, 52, 53, 56, 59, 64, 65, 68, 69, 71),
    (34, 76): (42, 57, 60, 66, 67, 70),
}
#: Slurred or tied, tongued or bowed anew, and detached: their shares in each manner of playing.
MANNERS = (0.75, 0.2, 0.05), (0.4, 0.5, 0.1), (0.05, 0.8, 0.15), (0.1, 0.2, 0.7)
SLURRED, TONGUED, DETACHED = range(3)


@dataclass(frozen=True, eq=False)
class Sample:
    """One note from its onset on, with a peak of 1."""

    sound: Wave
    #: As a fractional MIDI key.
    pitch: float

    @cached_property
    def seconds(self) -> float:
        """How long it is heard, which is for ever if it is sustained."""
        levels = _levels(self.sound)
        if len(self.sound) > 0.7 * RATE and levels[-100:].mean() > 0.5 * levels.max():
            return np.inf
        return (np.flatnonzero(levels > 0.03 * levels.max())[-1] + 1) * CONTROL / RATE

    @cached_property
    def _loop(self) -> int:
        """Blend the end into the earlier stretch that is most like it, and return how far back."""
        fade = RATE // 12
        end, earlier = self.sound[-fade:], self.sound[-RATE // 2 : -RATE // 4]
        start = int(signal.correlate(earlier, end, "valid").argmax())
        end += (earlier[start : start + fade] - end) * np.linspace(0, 1, fade, dtype=np.float32)
        return RATE // 2 - start - fade

    def read(self, positions: Floats) -> Wave:
        last = len(self.sound) - 1
        if self.seconds == np.inf and positions[-1] > last:
            positions = (
                positions - np.ceil(np.maximum(positions - last, 0) / self._loop) * self._loop
            )
        whole = positions.astype(int)
        before, after = self.sound.take(whole, mode="clip"), self.sound.take(whole + 1, mode="clip")
        return (before + (after - before) * (positions - whole).astype(np.float32)) * (
            whole <= last
        )


Instrument = list[Sample]


def _levels(sound: Wave) -> Wave:
    peaks = np.abs(sound[: len(sound) // CONTROL * CONTROL]).reshape(-1, CONTROL).max(axis=1)
    return np.asarray(ndimage.maximum_filter1d(peaks, 33, origin=16))  # of the last 24 ms


def sampled(clips: Iterable[Clip]) -> dict[str, Instrument]:
    """The notes of each instrument of each source, with their pitches measured to the cent."""
    found = defaultdict(list)
    for clip in clips:
        sound = Recording(clip.path).signal(RATE).astype(np.float32)
        levels = _levels(sound - sound.mean())
        onset = int(np.argmax(levels > 0.1 * levels[: RATE // 3 // CONTROL].max())) * CONTROL
        sound = at_peak(sound[max(onset - 4 * CONTROL, 0) :] - sound.mean())
        hertz, clarity = estimate_pitch(sound[RATE // 20 :].astype(float), RATE)
        named, measured = 69 + 12 * np.log2(np.array([clip.pitch_hz, hertz]) / 440)
        agrees = abs(measured - named) < 0.65
        # The recorded notes were checked by their makers, but a font's may be an octave out.
        if agrees or clip.details:
            name = f"{clip.source}/{clip.details.get('instrument', clip.label)}"
            found[name].append(Sample(sound, measured if agrees and clarity > 0.8 else named))
    return {name: samples for name, samples in found.items() if len(samples) >= 4}


def font_notes(font: Path, folder: Path, programs: Iterable[int] = range(128)) -> Iterator[Clip]:
    parts = {
        str(program): (program, range(lowest + program % 2, highest + 1, 4))
        for (lowest, highest), group in PROGRAMS.items()
        for program in set(group) & set(programs)
    }
    return render(font, parts, font.stem, folder)


def made_up_instrument(random: Generator) -> Instrument:
    """Two notes of a timbre from a sine to a buzz, anywhere on the keyboard."""
    lowest, samples = random.integers(KEYS[0] - 2, KEYS[-1] - 4), []
    seconds = np.arange(RATE, dtype=np.float32) / RATE
    slope, ripple = random.choice([0.3, 1, 1, 2, 3, 20]), random.uniform(0, 1)
    even, fundamental = random.choice([1, 1, 1, 0.1, 0]), random.choice([1, 1, 1, 0.2, 0.03])
    decay, attack = random.choice([0, 0, 2, 6]), log_uniform(0.001, 0.06, random)
    for key in lowest, lowest + 6:
        hertz = round(midi_to_hz(key))  # the sound lasts a second, so that a bin is a hertz
        harmonics = np.arange(1, 16_000 // hertz + 1)
        strengths = np.exp(ripple * random.normal(size=len(harmonics))) / harmonics**slope
        strengths[1::2] *= even
        strengths[0] *= fundamental if slope < 2 else 1
        spectrum = np.zeros(RATE // 2 + 1, np.complex64)
        phases = random.random(len(harmonics)) * random.integers(2)
        spectrum[hertz * harmonics] = strengths * np.exp(2j * np.pi * phases)
        sound = fft.irfft(spectrum) * np.minimum(seconds / attack, 1) * np.exp(-decay * seconds)
        samples.append(Sample(at_peak(sound.astype(np.float32)), 69 + 12 * np.log2(hertz / 440)))
    return samples


class Stroke(NamedTuple):
    """What one breath, bow or blow sounds: a note, and any repeats of it that are tied on."""

    starts: list[float]
    end: float
    key: int
    sample: Sample
    #: How it is joined to the note before, and how the next note is joined to it.
    entry: int
    exit: int


def played(instrument: Instrument, seconds: float, beat: float, random: Generator) -> Melody:
    """A melody of about so many seconds, whose usual note lasts one `beat`."""
    sound, notes = np.zeros(int((seconds + 1) * RATE), np.float32), []
    tuning = random.normal(0, 0.1) if random.random() < 0.85 else random.uniform(-0.5, 0.5)
    depth = random.choice([0, 0, random.uniform(0.05, 0.4)])
    unevenness, release = random.uniform(0, 1), log_uniform(0.008, 0.06, random)
    if random.random() < 0.15:  # as strings that are left to ring, and as synthesisers
        release = log_uniform(0.05, 0.25, random)
    slide_share, key_before = random.choice([0, 0, 0.2, 0.7]), 0
    for starts, end, key, sample, entry, exit in _strokes(instrument, seconds, beat, random):
        # A soft entry skips the sample's own attack, and fades in over the note before.
        is_soft = sample.seconds == np.inf and random.random() < (0.9, 0.35, 0.15)[entry]
        fade, skip = log_uniform(0.015, 0.09, random), random.uniform(0.06, 0.25) * is_soft
        first = starts[0] - is_soft * fade * (0.5 if entry == SLURRED else 0.15)
        heard_end = min(end, starts[0] + sample.seconds)
        let_go = end - (random.uniform(0, 0.02), random.uniform(0, 0.06), 0)[exit]
        stop = min(let_go + 5 * release, len(sound) / RATE - 0.01)
        times = np.arange(max(first, 0), stop, CONTROL / RATE)
        ages = times - starts[0]

        pitch = key + tuning + random.normal(0, 0.08 * unevenness)
        wobble = vibrato(ages, random) * (sample.seconds == np.inf)
        bend = depth * wobble + 0.06 * unevenness * wander(ages, 6, random)
        if is_soft and random.random() < slide_share:
            leap = np.clip(key_before - key, -4, 4) if entry == SLURRED else -random.random()
            bend += leap * (1 - ramp(ages, random.uniform(0.02, 0.12)))
        speeds = np.repeat(2 ** ((pitch + bend - sample.pitch) / 12), CONTROL)
        note = sample.read(skip * RATE + np.cumsum(speeds))

        decibels = 5 * depth * wobble + unevenness * (
            random.normal(0, 4) + 2 * wander(ages, 3, random)
        )
        gains = 10 ** (decibels / 20) * np.exp(-np.maximum(times - let_go, 0) / release)
        gains *= ramp(times - first - fade / 2, fade) ** 0.7 if is_soft else 1
        note *= np.repeat(gains.astype(np.float32), CONTROL)
        for repeat in starts[1:]:
            _tongue(note, int((repeat - times[0]) * RATE), key, random)
        sound[int(times[0] * RATE) :][: len(note)] += note
        notes += [(a, b, pitch) for a, b in zip(starts, [*starts[1:], heard_end], strict=True)]
        key_before = key
    return Melody(sound, np.array(notes))


def _strokes(
    instrument: Instrument, seconds: float, beat: float, random: Generator
) -> Iterator[Stroke]:
    pitches, count = np.array([sample.pitch for sample in instrument]), int(2 * seconds / beat) + 2
    lowest, highest = (
        max(round(pitches.min()) - 1, KEYS[0]),
        min(round(pitches.max()) + 1, KEYS[-1]),
    )
    keys, spans = tune(count, lowest, highest, random), lengths(count, beat, random).clip(0.07)
    joins = random.choice(3, count, p=MANNERS[random.integers(len(MANNERS))])
    time, entry = random.choice([0, random.uniform(0, 0.5)], p=[0.15, 0.85]), DETACHED
    starts: list[float] = []
    for key, following, span, exit in zip(keys, keys[1:], spans, joins, strict=False):
        if not starts:
            sample = instrument[np.abs(pitches - key + random.normal(0, 1)).argmin()]
        starts.append(time)
        end = time = min(time + span, seconds)
        is_last = time > seconds - 0.1
        if exit == SLURRED and key == following:
            if sample.seconds == np.inf and not is_last:
                continue
            exit = TONGUED
        if exit == DETACHED:
            end = max(end - log_uniform(0.03, max(0.7 * span, 0.03), random), starts[-1] + 0.06)
            time += random.uniform(0, 0.7) * (random.random() < 0.25)  # a rest
        yield Stroke(starts, end, key, sample, entry, exit)
        starts, entry = [], exit
        if time > seconds - 0.1:
            return


def _tongue(note: Wave, at: int, key: int, random: Generator) -> None:
    """Repeat a note without stopping it: its level dips, and its overtones dip further."""
    fall, rise = (int(log_uniform(0.02, 0.08, random) * RATE) for _ in range(2))
    fall, at = min(fall, at - RATE // 100), at + int(random.uniform(-0.01, 0.008) * RATE)
    part = note[at - fall : at + rise]
    dip = np.r_[np.linspace(0, 1, fall), np.linspace(1, 0, rise)][: len(part)]
    dip = np.sin(np.pi / 2 * dip) ** 2
    dull = ndimage.uniform_filter1d(part, int(RATE / midi_to_hz(key) * random.uniform(0, 0.5)) + 1)
    scrape = ndimage.uniform_filter1d(random.normal(size=len(part)), random.integers(1, 12))
    scrape *= part.std() * amplitude_of(random.uniform(-50, -18))
    part[:] = (part + dip * (dull - part)) * 10 ** (
        -dip * random.uniform(5, 24) / 20
    ) + dip * scrape
