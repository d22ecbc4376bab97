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
from numpy.typing import NDArray
from scipy import ndimage, signal

from houghchip.audio import Recording
from houghchip.classify.augmentation import Wave, log_uniform
from houghchip.model.edges import Floats
from tools.sources.melodies import (
    Melody,
    drift,
    hertz_of,
    lengths,
    pitch_of,
    ramp,
    sometimes,
    tune,
    vibrato,
)
from tools.sources.soundfont import RATE

VOCODER_RATE = 16_000  # samples a second
FRAMES_A_SECOND = 100
FRAME_MS = 1000 / FRAMES_A_SECOND

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class AnalysisSettings:
    """How an utterance is described, and cut into syllables."""

    #: Only the start of a recording is used, which holds enough syllables for a song.
    seconds: int = 7
    #: The share by which the pitch may jump between frames. WORLD's 0.1 leaves fewer voiced.
    pitch_jump: float = 0.2
    #: Loudness is the power in these bins of the envelope: 250 Hz to 3.1 kHz, where vowels are.
    loudness_bins: tuple[int, int] = (8, 100)
    #: It is averaged over so many frames, so that a ripple is not taken for a syllable.
    loudness_frames: int = 3
    #: A syllable's peak is at most this far under the loudest, which leaves out breaths.
    peak_range_db: float = 18
    #: It stands this far above the troughs beside it.
    peak_prominence_db: float = 4
    #: It is this many frames from the next one, since nobody speaks faster.
    peak_distance: int = 8
    #: The vowel is the part that is this near to the peak, and so steady enough to draw out.
    vowel_range_db: float = 2.5
    #: A syllable with a vowel of fewer frames is dropped.
    shortest_vowel: int = 3
    #: The part that is this near to the peak has an audible pitch, and counts as the note.
    note_range_db: float = 20
    #: The frames kept before that part, which hold a consonant but not a pause.
    opening_frames: int = 14
    #: The frames kept after it. A singer keeps a last consonant short.
    closing_frames: int = 7


@dataclass(frozen=True)
class VocoderSettings:
    """How the vocoder varies a voice."""

    #: The noise in a voiced frame at 0 Hz, from a clear voice to a breathy one.
    low_noise_db: tuple[float, float] = (-50, -18)
    #: The same at `middle_hertz`. From there it rises to pure noise at the top, as in real voices.
    middle_noise_db: tuple[float, float] = (-25, -4)
    middle_hertz: float = 3200
    #: The speed of speech, as a multiple of the speaker's own.
    speech_speed: tuple[float, float] = (0.85, 1.15)
    #: The semitones that are added to speech, so that a raised voice is not taken for song.
    speech_transposition: tuple[float, float] = (-1, 4)


@dataclass(frozen=True)
class RhythmSettings:
    """How syllables are laid out as a song. A range of integers leaves out its upper end."""

    #: The usual length of a note, from patter to a hymn.
    beat_seconds: tuple[float, float] = (0.18, 0.65)
    #: A voice needs about this long to settle on a note.
    shortest_note_seconds: float = 0.11
    #: The vowel keeps at least this many frames for each note, however long its consonants are.
    shortest_vowel: int = 7
    #: The choices of the share of syllables that are a melisma, and so have several notes.
    melisma_shares: tuple[float, ...] = (0.05, 0.2, 0.6)
    #: The number of notes in a melisma.
    melisma_notes: tuple[int, int] = (2, 5)
    #: Consonants are sung a little slower than they are spoken, by this factor.
    consonant_stretch: tuple[float, float] = (1, 1.5)
    #: The frames of silence before the song.
    lead_in_frames: tuple[int, int] = (1, 40)
    #: The share of syllables that a rest follows, as for a breath.
    rest_share: float = 0.15
    #: The length of that rest.
    rest_frames: tuple[int, int] = (4, 60)


@dataclass(frozen=True)
class SingingSettings:
    """How an amateur sings. Pitches are in semitones, and spreads are for the sloppiest singer."""

    #: The least, likeliest and most by which the middle of a song lies above the spoken pitch.
    above_speech: tuple[float, float, float] = (-3, 3, 16)
    #: A tune stays this far under and over its middle, since an amateur has about an octave.
    compass: tuple[int, int] = (5, 6)
    #: The choices of the step that replaces a repeated key in a melisma, where none could be heard.
    melisma_steps: tuple[int, ...] = (-2, -1, 1, 2)
    #: The spread of the error of each note, from a good singer to a poor one.
    note_spread: tuple[float, float] = (0.05, 0.3)
    #: The factor on a singer's drift, jitter, scoops and falls. Nobody is free of them.
    sloppiness: tuple[float, float] = (0.2, 1)

    #: The spread of the slow drift of the pitch, and how many times a second it turns.
    drift_spread: float = 0.3
    drift_hertz: float = 4
    #: The same for its fast jitter.
    jitter_spread: float = 0.12
    jitter_hertz: float = 20

    #: The time that a voice takes to glide from one note to the next.
    glide_seconds: tuple[float, float] = (0.04, 0.17)
    #: The mean and the spread of the seconds by which the middle of a glide is late.
    glide_lag: tuple[float, float] = (0.005, 0.012)
    #: A glide overshoots by this share of its interval.
    overshoot_share: tuple[float, float] = (0, 0.2)
    #: The overshoot is a bell curve. Its top is this many glide times after the glide's middle.
    overshoot_delay: float = 0.7
    #: It falls to 1/e within this many glide times of its top.
    overshoot_width: float = 0.5

    #: The mean and the spread of the scoop with which a syllable starts, mostly from below.
    scoop: tuple[float, float] = (-1.2, 1.3)
    #: The time constant in which the scoop dies away.
    scoop_seconds: tuple[float, float] = (0.02, 0.09)
    #: The mean and the spread of the fall with which a syllable ends, as the breath gives out.
    fall: tuple[float, float] = (-0.6, 1)
    #: The time constant in which the fall sets in.
    fall_seconds: tuple[float, float] = (0.015, 0.06)
    #: The choices of a singer's depth of vibrato, from none to a trained voice's.
    vibrato_depths: tuple[float, ...] = (0, 0.15, 0.3, 0.7)
    #: The factor on that depth for each note.
    vibrato_scale: tuple[float, float] = (0.4, 1.3)
    #: A note's scoop, fall and vibrato fade in and out in this time, so that the pitch has no jump.
    ornament_fade_seconds: float = 0.04
    #: The middle of the fade-in is this long before the note, so that a scoop starts at its depth.
    ornament_lead_seconds: float = 0.02
    #: The middle of the fade-out is this long after the note's last frame.
    ornament_trail_seconds: float = 0.01

    #: Consonants jog the pitch. A jog is the spoken pitch less its median over so many frames.
    jog_frames: int = 11
    #: A jog is cut to this size, since a larger one is an error of the pitch tracker.
    largest_jog: float = 2
    #: The share of the spoken jogs that stays in the song.
    jog_share: tuple[float, float] = (0, 0.8)

    #: The level of a rest, which is as good as silent.
    rest_db: float = -70
    #: The frames in which the level falls into a rest or leaves it, so that there is no click.
    rest_fade_frames: int = 3
    #: The spread of the drift of the level, from a steady singer to an unsteady one.
    level_drift_db: tuple[float, float] = (0, 3)


ANALYSIS = AnalysisSettings()
VOCODER = VocoderSettings()
RHYTHM = RhythmSettings()
SINGING = SingingSettings()


class Syllable(NamedTuple):
    """In frames. It is voiced from `onset` to `offset`, and a singer draws out its vowel."""

    start: int
    onset: int
    vowel_start: int
    vowel_stop: int
    offset: int
    stop: int


class _Note(NamedTuple):
    """A note of a song, from its `start` frame up to its `stop` frame."""

    start: int
    stop: int
    starts_syllable: bool
    ends_syllable: bool


class _Song(NamedTuple):
    """The words and the rhythm of a song, without its pitches."""

    #: For each frame of the song, the fractional frame of the utterance that it is made from.
    spoken_frames: Floats
    #: For each frame of the song, whether it is part of a rest.
    is_rest: Flags
    notes: list[_Note]

    @property
    def times(self) -> Floats:
        """The time of each frame, in seconds."""
        return np.arange(len(self.spoken_frames)) / FRAMES_A_SECOND


@dataclass(frozen=True, eq=False)
class Voice:
    """An utterance as the WORLD vocoder describes it, frame by frame."""

    #: As a fractional MIDI key, and interpolated where it is not voiced.
    pitch: Floats
    voiced: Flags
    #: [frame, frequency]: the natural logarithm of the power.
    envelope: Wave
    syllables: list[Syllable]

    @classmethod
    def of(cls, path: Path) -> Self:
        """Analyse the start of a recording of speech."""
        samples = ANALYSIS.seconds * VOCODER_RATE
        sound = Recording(path).signal(VOCODER_RATE, 0, samples).astype(float)
        hertz, times = pyworld.dio(
            sound, VOCODER_RATE, frame_period=FRAME_MS, allowed_range=ANALYSIS.pitch_jump
        )
        voiced = hertz > 0
        pitch = np.interp(times, times[voiced], pitch_of(hertz[voiced]))
        # The envelope is smooth, so each second bin is enough, and the synthesis is then faster.
        power = pyworld.cheaptrick(sound, hertz, times, VOCODER_RATE)[:, ::2]
        return cls(pitch, voiced, np.log(power).astype(np.float32), _syllables(power, voiced))

    def spoken(self, seconds: float, random: Generator) -> Melody:
        """Draw so many seconds of speech at RATE. It starts anywhere, and loops."""
        count = int(seconds * FRAMES_A_SECOND)
        speed = random.uniform(*VOCODER.speech_speed)
        first = random.integers(len(self.pitch))
        frames = (first + speed * np.arange(count)) % (len(self.pitch) - 1)
        transposition = random.uniform(*VOCODER.speech_transposition)
        pitch = self.pitch[frames.round().astype(int)] + transposition
        return Melody.without_notes(self._vocoded(frames, pitch, np.zeros(count), random))

    def sung(self, seconds: float, random: Generator) -> Melody:
        """Draw a song of at least so many seconds at RATE, on the syllables of the utterance."""
        song = _song(self.syllables, seconds, random)
        targets = _target_pitches(song.notes, np.median(self.pitch[self.voiced]), random)
        pitch = _pitch_curve(song, targets, random)
        pitch += random.uniform(*SINGING.jog_share) * self._jogs(song.spoken_frames)
        decibels = _level_curve(song, random)
        sound = self._vocoded(song.spoken_frames, pitch, decibels, random)

        times = song.times
        half_frame = 0.5 / FRAMES_A_SECOND
        notes = []
        for note in song.notes:
            heard_pitch = np.median(pitch[note.start : note.stop])
            notes.append((times[note.start], times[note.stop - 1] + half_frame, heard_pitch))
        return Melody(sound, np.array(notes))

    def _jogs(self, frames: Floats) -> Floats:
        """Return the semitones by which consonants jog the spoken pitch at these frames."""
        jogs = self.pitch - ndimage.median_filter(self.pitch, SINGING.jog_frames)
        jogs = np.clip(jogs, -SINGING.largest_jog, SINGING.largest_jog)
        return np.asarray(np.interp(frames, np.arange(len(jogs)), jogs))

    def _vocoded(self, frames: Floats, pitch: Floats, decibels: Floats, random: Generator) -> Wave:
        """Synthesise fractional frames of the utterance, each with a new pitch and a gain."""
        before = np.minimum(frames.astype(int), len(self.pitch) - 2)
        fraction = (frames - before)[:, None]
        envelope = (1 - fraction) * self.envelope[before] + fraction * self.envelope[before + 1]
        power = np.exp(envelope + decibels[:, None] * np.log(10) / 10)

        voiced = self.voiced[frames.round().astype(int)]
        hertz = np.where(voiced, hertz_of(pitch), 0)
        aperiodicity = np.where(voiced[:, None], _aperiodicity(power.shape[1], random), 1.0)
        sound = pyworld.synthesize(hertz, power, aperiodicity, VOCODER_RATE, FRAME_MS)
        return np.asarray(soxr.resample(sound.astype(np.float32), VOCODER_RATE, RATE, "MQ"))


def _aperiodicity(bins: int, random: Generator) -> Floats:
    """Draw how much of each bin of a voiced frame is noise, as an amplitude up to 1."""
    low_db = random.uniform(*VOCODER.low_noise_db)
    middle_db = random.uniform(*VOCODER.middle_noise_db)
    middle = VOCODER.middle_hertz / (VOCODER_RATE / 2)
    decibels = np.interp(np.linspace(0, 1, bins), [0, middle, 1], [low_db, middle_db, 0])
    return np.asarray(10 ** (decibels / 20))


# The syllables of an utterance


def _syllables(power: Floats, voiced: Flags) -> list[Syllable]:
    """Find the voiced peaks of loudness, each from the trough before it to the trough after it."""
    vowel_power = power[:, slice(*ANALYSIS.loudness_bins)].sum(axis=1)
    decibels = ndimage.uniform_filter1d(10 * np.log10(vowel_power), ANALYSIS.loudness_frames)
    peaks, _ = signal.find_peaks(
        decibels,
        height=decibels.max() - ANALYSIS.peak_range_db,
        prominence=ANALYSIS.peak_prominence_db,
        distance=ANALYSIS.peak_distance,
    )
    between_peaks = pairwise([0, *peaks, len(decibels) - 1])
    troughs = [first + int(decibels[first : last + 1].argmin()) for first, last in between_peaks]

    found = []
    for peak, (start, stop) in zip(peaks, pairwise(troughs), strict=True):
        under_peak = decibels[peak] - decibels
        vowel = _run_around(peak, voiced & (under_peak <= ANALYSIS.vowel_range_db), start, stop)
        note = _run_around(peak, voiced & (under_peak <= ANALYSIS.note_range_db), start, stop)
        if voiced[peak] and len(vowel) >= ANALYSIS.shortest_vowel:
            syllable = Syllable(
                start=max(start, note.start - ANALYSIS.opening_frames),
                onset=note.start,
                vowel_start=vowel[0],
                vowel_stop=vowel[-1],
                offset=note.stop,
                stop=min(stop, note.stop + ANALYSIS.closing_frames),
            )
            found.append(syllable)
    return found


def _run_around(peak: int, is_inside: Flags, start: int, stop: int) -> range:
    """Return the unbroken run of frames around the peak that are inside, within start and stop."""
    first = peak
    while first > start and is_inside[first - 1]:
        first -= 1
    end = peak + 1
    while end < stop and is_inside[end]:
        end += 1
    return range(first, end)


# The rhythm of a song


def _song(syllables: list[Syllable], seconds: float, random: Generator) -> _Song:
    """Draw out the syllables in turn, from a random one on, until they fill so many seconds."""
    beat = log_uniform(*RHYTHM.beat_seconds, random)
    melisma_share = random.choice(RHYTHM.melisma_shares)
    number = int(random.integers(len(syllables)))
    rest = int(random.integers(*RHYTHM.lead_in_frames))

    spoken_frames: list[float] = []
    is_rest: list[bool] = []
    notes = []
    while len(spoken_frames) < seconds * FRAMES_A_SECOND:
        number = (number + 1) % len(syllables)
        spoken_frames += [syllables[number].start] * rest
        is_rest += [True] * rest

        is_melisma = random.random() < melisma_share
        count = int(random.integers(*RHYTHM.melisma_notes)) if is_melisma else 1
        note_seconds = lengths(count, beat, random).clip(min=RHYTHM.shortest_note_seconds)
        frames, bounds = _drawn_out(syllables[number], note_seconds, random)
        first = len(spoken_frames)
        for place, (start, stop) in enumerate(pairwise(bounds)):
            notes.append(_Note(first + start, first + stop, place == 0, place == count - 1))
        spoken_frames += frames.tolist()
        is_rest += [False] * len(frames)

        rest = int(sometimes(int(random.integers(*RHYTHM.rest_frames)), RHYTHM.rest_share, random))
    return _Song(np.array(spoken_frames), np.array(is_rest), notes)


def _drawn_out(
    syllable: Syllable, note_seconds: Floats, random: Generator
) -> tuple[Floats, list[int]]:
    """Stretch a syllable's vowel, so that the syllable lasts as long as its notes.

    Return the spoken frame for each sung frame, and the sung frames that bound the notes.
    """
    note_ends = np.cumsum(note_seconds * FRAMES_A_SECOND).astype(int)
    total = note_ends[-1]
    consonant_speed = 1 / random.uniform(*RHYTHM.consonant_stretch)
    opening = np.arange(syllable.start, syllable.vowel_start, consonant_speed)
    closing = np.arange(syllable.vowel_stop, syllable.stop, consonant_speed)
    held = max(total - len(opening) - len(closing), RHYTHM.shortest_vowel * len(note_seconds))
    vowel = np.linspace(syllable.vowel_start, syllable.vowel_stop, held)
    frames = np.concatenate([opening, vowel, closing])

    onset, offset = np.searchsorted(frames, [syllable.onset, syllable.offset])
    changes = len(opening) + held * note_ends[:-1] // total  # the notes share the vowel
    return frames, [onset, *changes, offset]


# The pitch and the level of a song


def _target_pitches(notes: list[_Note], spoken_pitch: float, random: Generator) -> Floats:
    """Draw the pitch that the singer aims at in each note, as a fractional MIDI key."""
    middle = round(spoken_pitch + random.triangular(*SINGING.above_speech))
    under, over = SINGING.compass
    keys = tune(len(notes), middle - under, middle + over, random)
    for number, note in enumerate(notes):
        if not note.starts_syllable and keys[number] == keys[number - 1]:
            keys[number] += random.choice(SINGING.melisma_steps)
    tuning = random.uniform(-0.5, 0.5)  # without an instrument, a song is anywhere between keys
    errors = random.normal(0, random.uniform(*SINGING.note_spread), len(notes))
    return keys + tuning + errors


def _pitch_curve(song: _Song, targets: Floats, random: Generator) -> Floats:
    """Draw the pitch of each frame, as a fractional MIDI key."""
    times = song.times
    sloppiness = random.uniform(*SINGING.sloppiness)
    vibrato_depth = random.choice(SINGING.vibrato_depths)
    slow = SINGING.drift_spread * drift(times, SINGING.drift_hertz, random)
    fast = SINGING.jitter_spread * drift(times, SINGING.jitter_hertz, random)
    pitch: Floats = targets[0] + sloppiness * (slow + fast)
    for number, note in enumerate(song.notes):
        if number > 0:
            interval = targets[number] - targets[number - 1]
            pitch += interval * _glide(times - times[note.start], random)
        pitch += _ornaments(note, times, sloppiness, vibrato_depth, random)
    return pitch


def _glide(ages: Floats, random: Generator) -> Floats:
    """Draw a move from 0 to 1 that overshoots, at these seconds from a note's start."""
    seconds = log_uniform(*SINGING.glide_seconds, random)
    from_middle = ages - random.normal(*SINGING.glide_lag)
    from_top = (from_middle / seconds - SINGING.overshoot_delay) / SINGING.overshoot_width
    overshoot = random.uniform(*SINGING.overshoot_share) * np.exp(-(from_top**2))
    return np.asarray(ramp(from_middle, seconds) + overshoot)


def _ornaments(
    note: _Note, times: Floats, sloppiness: float, vibrato_depth: float, random: Generator
) -> Floats:
    """Draw the semitones of one note's scoop, fall and vibrato, for each frame of the song."""
    ages = times - times[note.start]
    remaining = times[note.stop - 1] - times
    scoop_size = sloppiness * random.normal(*SINGING.scoop)
    fall_size = sloppiness * random.normal(*SINGING.fall)
    scoop_seconds = log_uniform(*SINGING.scoop_seconds, random)
    fall_seconds = log_uniform(*SINGING.fall_seconds, random)

    semitones = np.zeros(len(times))
    if note.starts_syllable:
        semitones += scoop_size * np.exp(-np.maximum(ages, 0) / scoop_seconds)
    if note.ends_syllable:
        semitones += fall_size * np.exp(-np.maximum(remaining, 0) / fall_seconds)
    semitones += vibrato_depth * random.uniform(*SINGING.vibrato_scale) * vibrato(ages, random)

    fade_in = ramp(ages + SINGING.ornament_lead_seconds, SINGING.ornament_fade_seconds)
    fade_out = ramp(remaining + SINGING.ornament_trail_seconds, SINGING.ornament_fade_seconds)
    return fade_in * fade_out * semitones


def _level_curve(song: _Song, random: Generator) -> Floats:
    """Draw the gain of each frame, in decibels."""
    rests = np.where(song.is_rest, SINGING.rest_db, 0.0)
    decibels: Floats = ndimage.uniform_filter1d(rests, SINGING.rest_fade_frames)
    spread = random.uniform(*SINGING.level_drift_db)
    return decibels + spread * drift(song.times, SINGING.drift_hertz, random)
