"""A take is one rendition of a clip as the front end measures it, with a target for each frame."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.classify import augmentation as alter
from houghchip.classify.augmentation import Wave
from houghchip.classify.cutting.events import Cutting, find_sounds
from houghchip.classify.cutting.sound import whole
from houghchip.classify.data.clips import Clip
from houghchip.classify.data.corpus import Corpus, hear
from houghchip.classify.recogniser.samples import TAIL, whole_sound
from houghchip.classify.training import conditions
from houghchip.classify.training.conditions import FRAME_RATE, RATE, Measures
from houghchip.classify.training.surroundings import Surroundings
from houghchip.model.bank.config import STEPS
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import FRAME
from houghchip.workers import Workers

#: What a frame should be called: no sound, the take's class, or either of them.
NOTHING, EITHER, NAMED = range(3)
Targets = NDArray[np.int8]

# In frames:
PAUSE = 4  # a shorter one does not end a sound; and a sound's first frames are of no sound
LATEST_NAMING, NOTE_NAMING = 14, 8  # from an onset until the class must be known
NAMED_AFTER, EITHER_AFTER = 4, 10  # how long after its end a sound is named, and may be
#: A burst that is so much fainter than its neighbour, and so near, belongs to it.
FAINTER_DB, LONGEST_CLOSURE = 5, 13

SOUND = Cutting(range_db=25, gap=PAUSE / FRAME_RATE, shortest=0)
#: A phrase goes on through the closure of a stop, and through the pause after "hey".
PHRASE = Cutting(range_db=18, gap=0.33, shortest=0)
#: From 290 Hz to 6.5 kHz. Wind and handling noise lie below, and are often louder than the voice.
VOICE_BANDS = slice(5, 15)

SEMITONES, NOTE_SEMITONES = 2.5, 3.0  # the most by which a copy is transposed, up or down
NOTE_ROOM_SHARE, SHORT_NOTE_SHARE = 0.4, 0.3
MOST_COPIES, FEWEST_COPIES, COPIED_SECONDS = 32, 2, 45_000


class Take(NamedTuple):
    measures: Measures
    targets: Targets
    #: The first frame of its strongest sound in the bands of the voice, and that after the last.
    phrase: tuple[int, int]
    #: The share of the take's power in those bands that lies there.
    phrase_share: float


@dataclass(frozen=True, eq=False)
class Takes:
    """Takes end to end. A clip's own take comes first, and its altered copies follow."""

    measures: Measures
    targets: Targets
    #: For each take: its first frame, its number of frames, and its clip.
    starts: Integers
    lengths: Integers
    clips: Integers
    #: For each take, as `Take` has them.
    phrases: Integers
    phrase_shares: Floats

    @classmethod
    def join(cls, by_clip: Sequence[Sequence[Take] | None]) -> Self:
        takes = [take for own in by_clip for take in own or ()]
        lengths = np.array([len(take.targets) for take in takes], np.int64)
        return cls(
            np.concatenate([conditions.SILENCE[:0], *(take.measures for take in takes)]),
            np.concatenate([np.zeros(0, np.int8), *(take.targets for take in takes)]),
            np.cumsum(lengths) - lengths,
            lengths,
            np.repeat(np.arange(len(by_clip)), [len(own or ()) for own in by_clip]),
            np.array([take.phrase for take in takes]),
            np.array([take.phrase_share for take in takes]),
        )

    def frames(self, take: int) -> slice:
        return slice(self.starts[take], self.starts[take] + self.lengths[take])

    def extent(self, take: int) -> tuple[int, int]:
        """The frame at which the first sound of a take starts, and at which its last ends."""
        targets = self.targets[self.frames(take)]
        onset, named = max(int(np.argmax(targets != NOTHING)) - PAUSE, 0), targets == NAMED
        return onset, max(len(named) - int(named[::-1].argmax()) - NAMED_AFTER, onset + 1)

    def originals(self, clips: Integers) -> Integers:
        """The unaltered take of each clip."""
        return np.searchsorted(self.clips, clips)


def default_copies(clips: Sequence[Clip]) -> int:
    """So many that a small data set gets variety, and a large one no needless work."""
    sampled = []
    for clip in clips[:: len(clips) // 24 + 1]:
        with suppress(AudioError, NothingToHear):
            sampled.append(clip.open().seconds + TAIL / RATE)
    seconds = len(clips) * float(np.mean(sampled or [1]))
    # A hundred clips and more have variety of their own.
    most = MOST_COPIES if len(clips) < 100 else MOST_COPIES // 2
    return min(max(round(COPIED_SECONDS / seconds), FEWEST_COPIES), most)


def record_takes(
    clips: Sequence[Clip], copies: int, notes: bool, surroundings: Surroundings, workers: Workers
) -> tuple[Corpus, Takes]:
    """Listen to each clip and to its copies. Only `notes` may be cut short."""
    corpus, heard = hear(clips, partial(_takes_of, copies, notes, surroundings), workers)
    return corpus, Takes.join(heard)


def _takes_of(
    copies: int, notes: bool, surroundings: Surroundings, clip: Clip, recording: Recording
) -> list[Take]:
    signal = np.concatenate(list(whole_sound(whole(recording), RATE)))[:-TAIL].astype(np.float32)
    random = np.random.default_rng(int(recording.fingerprint()[:16], 16))
    measures = conditions.measured(signal, (len(signal) + TAIL) // FRAME)
    phrase, share = _phrase_in(measures[: len(signal) // FRAME + 1])
    naming = NOTE_NAMING if notes else LATEST_NAMING
    takes = [Take(measures, targets_of(signal, len(measures), naming), phrase, share)]
    for _ in range(0 if clip.test_only else copies):
        dry = alter.transposed(signal, random.uniform(-1, 1) * (SEMITONES, NOTE_SEMITONES)[notes])
        start, stop = (round(frame * len(dry) / len(signal)) for frame in phrase)
        if notes and random.random() < SHORT_NOTE_SHARE:
            dry = _cut_short(dry, random)
        dry = np.pad(dry, (int(random.integers(FRAME // 2)), 0))  # frames fall anywhere in a sound
        room_share = NOTE_ROOM_SHARE if notes else conditions.ROOM_SHARE
        wet = conditions.as_recorded(np.pad(dry, (0, TAIL)), random, surroundings, room_share)
        frames = (len(dry) + TAIL) // FRAME
        measures, targets = conditions.measured(wet, frames), targets_of(dry, frames, naming)
        takes.append(Take(measures, targets, (start, max(stop, start + 1)), share))
    return takes


def _cut_short(note: Wave, random: Generator) -> Wave:
    onset = int(np.argmax(np.abs(note) > np.abs(note).max() / 10))
    release = onset + int(random.uniform(0.12, 0.65) * RATE)
    decay = 10 ** random.uniform(-4.5, -1.5) * RATE
    return alter.released(note[: release + int(5 * decay)], release, decay)


def targets_of(dry: Wave, frames: int, naming: int = LATEST_NAMING) -> Targets:
    """Every sound is named from shortly after its onset until shortly after its end."""
    powers = np.resize(np.pad(dry, (0, frames * FRAME - len(dry))), (frames, FRAME)).var(axis=1)
    decibels = 10 * np.log10(powers / max(powers.max(), 1e-30) + 1e-30)
    # What hardly tops the noise, or is far under the clip's peak, may be called either.
    nearby = maximum_filter1d(decibels, round(4 * FRAME_RATE))
    faint = (decibels > nearby - SOUND.range_db) & (decibels > -2 * SOUND.range_db)
    targets = np.where(faint, EITHER, NOTHING).astype(np.int8)
    sounds: list[list[int]] = []
    for start, stop in find_sounds(np.where(decibels > -80, decibels, -999), FRAME_RATE, SOUND):
        if not faint[start:stop].any():
            continue
        is_near = sounds and start - sounds[-1][1] < LONGEST_CLOSURE
        if (
            is_near
            and abs(decibels[start:stop].max() - decibels[slice(*sounds[-1])].max()) > FAINTER_DB
        ):
            sounds[-1][1] = stop
        else:
            sounds.append([start, stop])
    for start, stop in sounds:
        named = start + max(min(int(0.7 * (stop - start)), naming), PAUSE)
        targets[start : stop + EITHER_AFTER] = EITHER
        targets[named : max(stop, named + 2) + NAMED_AFTER] = NAMED
        if start < PAUSE or not faint[start - PAUSE : start].all():
            targets[start : start + PAUSE] = NOTHING  # so a repeated sound gets a span of its own
    return targets


def _phrase_in(measures: Measures) -> tuple[tuple[int, int], float]:
    """Where a spoken phrase would be, among clicks, breath and noise, and its share of power."""
    powers = np.exp2((measures[:, VOICE_BANDS, 0] - float(measures.max())) * (2 / STEPS))
    # Each band's own noise is taken off, so that a fan in a few bands does not hide the others.
    excess = np.maximum(powers - 2 * np.percentile(powers, 20, axis=0), 0).sum(axis=1)
    excess = uniform_filter1d(excess, 2) + 1e-12
    sounds = find_sounds(10 * np.log10(excess), FRAME_RATE, PHRASE).tolist() or [(0, len(excess))]
    start, stop = max(sounds, key=lambda sound: excess[slice(*sound)].sum())
    return (start, stop), float(excess[start:stop].sum() / excess.sum())
