"""Draws the scenes that training hears: takes, near misses and background, over noise.

A scene is mixed from measures, not from samples, so that each step of training gets new ones. All
measures lie in one array at one level, and a sound is a list of indices into it. So a sound is cut,
joined, reversed or slowed by indexing alone.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from houghchip.classify.training import conditions
from houghchip.classify.training.alarms import AFTER, BEFORE
from houghchip.classify.training.background import SPEECH, Background
from houghchip.classify.training.conditions import FRAME_RATE, PEAK, Measures, levelled
from houghchip.classify.training.takes import (
    EITHER,
    EITHER_AFTER,
    NAMED,
    NAMED_AFTER,
    PAUSE,
    VOICE_BANDS,
    Takes,
    Targets,
)
from houghchip.model.edges import Integers

SCENES, FRAMES = 16, 176  # in a batch, and in a scene
LONGEST = 130  # frames of a long take that a scene plays
UNCHANGED = -1  # as a target, it leaves that of the sound before
NOISES, TAPS, HARD_NEGATIVES = 128, 120, 1200

# In gain steps of 0.38 dB:
LEVELS = 195, 350  # of a scene's loudest band
QUIETER = 40  # the most by which a sound falls short of that
DETUNE = 10.0  # of a sound's periods, in their own unit: half a semitone
#: The most by which a sound is slowed or hurried, as a logarithm. People bark a phrase or drawl it.
STRETCH, PHRASE_STRETCH, SYLLABLE_STRETCH = 0.15, 0.33, 0.3

#: Of the scenes, those of background alone. Of those, the hard negatives. Of the rest, the user's
#: own background. And of what is then left, made-up noise.
BACKGROUND_SHARE, HARD_SHARE, OWN_SHARE, NOISE_SHARE = 0.4, 0.5, 0.35, 0.08
#: Of the other scenes, those whose first sound comes after a long quiet, as most real ones do.
WAIT_SHARE = 0.45
#: Of the sounds in those scenes.
TAP_SHARE, EXCERPT_SHARE, NEAR_MISS_SHARE, REPEAT_SHARE, CLOSE_SHARE = 0.06, 0.15, 0.4, 0.3, 0.6
#: Of the phrases: those joined from two takes, and those with speech just after them.
JOINED_SHARE, RUN_ON_SHARE = 0.35, 0.25
#: A phrase this long, or a model's only one, is a wake word: what follows it need not wait. Shorter
#: ones are commands, which count only between pauses, since "no" in a sentence is no command.
WAKE_WORD_SECONDS = 0.6
#: The frames after its end in which a wake word, and a command, must be named.
WAKE_WORD_NAMING, COMMAND_NAMING = (2, 8), (6, 12)
#: A note that holds its level to within SUSTAIN steps may be slurred into, or held for longer by
#: playing its last LOOP frames to and fro.
SLUR_SHARE, HOLD_SHARE, SUSTAIN, LOOP = 0.2, 0.2, 26, 14
#: A class of n clips is drawn n to this power times as often as a class of one.
EVENNESS = 0.3


class Noisiness(NamedTuple):
    #: The share of the scenes that are loud and clean, with a pause after each sound.
    clean: float
    #: How far the noise of the others lies under the sounds, in gain steps.
    under: tuple[int, int]


#: Instruments differ in finer detail than words do, and loud noise hides it.
FOR_CLIPS, FOR_NOTES = Noisiness(0.25, (22, 150)), Noisiness(0.3, (40, 125))


class Labels(NamedTuple):
    """[scene, step]: what each step should be called, and its class."""

    targets: Targets
    classes: NDArray[np.int32]


class Batch(NamedTuple):
    #: [track, scene, frame, band, measure]. Sounds take the first two tracks in turn, so that one
    #: may ring on under the next. The third has the noise.
    measures: Measures
    #: [track, scene, frame, band], in gain steps.
    gains: NDArray[np.float32]
    labels: Labels


class Sound(NamedTuple):
    frames: Integers
    #: After how many of them the next sound may start.
    end: int
    #: None for a sound of no class.
    targets: Targets | None = None
    label: int = 0
    #: By how many gain steps a frame it fades after its end.
    fade: float = 0.0


class SceneSampler:
    def __init__(
        self,
        takes: Takes,
        classes: Integers,
        phrases: Sequence[bool],
        background: Background,
        own_background: Sequence[Measures],
        *,
        notes: bool,
    ) -> None:
        """`classes` has the class of each take, and `phrases` says which classes are spoken."""
        self._takes, self._classes, self._notes = takes, classes, notes
        self._is_phrase = np.append(phrases, all(phrases))  # `unsure` is like the other classes
        hard = np.zeros((HARD_NEGATIVES, BEFORE + AFTER, *conditions.SILENCE.shape[1:]), np.int16)
        stored = [conditions.SILENCE]  # at index 0, which a track plays where it has no sound

        def store(recordings: Sequence[Measures], lengths: Integers | None = None) -> Integers:
            """Return [recording, (start, stop)]. With `lengths`, they come already joined."""
            sizes = np.array([len(one) for one in recordings] if lengths is None else lengths, int)
            stops = sum(map(len, stored)) + np.cumsum(sizes)
            stored.extend(recordings)
            return np.column_stack([stops - sizes, stops])

        self._spans = store([takes.measures], takes.lengths)
        self._shipped = store([background.measures], background.lengths)
        self._hard, self._own = store(list(hard)), store(list(map(levelled, own_background)))
        self._noises, self._taps = map(store, _made_up())
        self._measures = np.concatenate(stored)
        self._speech = self._shipped[background.kinds == SPEECH]
        self._remembered = 0
        self._phrases = takes.phrases + self._spans[:, :1]
        for take in np.flatnonzero(classes >= 0):
            measures, phrase = self._measures[slice(*self._spans[take])], takes.phrases[take]
            spoken = (
                measures[slice(*phrase), VOICE_BANDS] if self._is_phrase[classes[take]] else None
            )
            measures[:] = levelled(measures, spoken)
        of_phrases = np.diff(takes.phrases[(classes >= 0) & self._is_phrase[classes]])
        long = len(of_phrases) and np.median(of_phrases) >= WAKE_WORD_SECONDS * FRAME_RATE
        self._has_wake_words = bool(long or sum(phrases) == 1)

    def remember(self, alarms: Sequence[Measures]) -> None:
        """Play these false alarms often from now on, in place of the oldest."""
        for measures in alarms:
            start, stop = self._hard[self._remembered % HARD_NEGATIVES]
            self._measures[start:stop] = levelled(measures)
            self._remembered += 1

    def noises(self) -> Measures:
        """The made-up noises and hums, each after a silence, as when a recording starts."""
        silence = np.zeros(BEFORE // 2, int)
        frames = np.concatenate([np.r_[silence, a:b] for a, b in self._noises])
        return self._measures.take(frames, axis=0)

    def batches(self, allowed: NDArray[np.bool_], seed: int) -> Iterator[Batch]:
        """Scenes without end, of the `allowed` takes."""
        random, noisiness = np.random.default_rng(seed), FOR_NOTES if self._notes else FOR_CLIPS
        by_class = [
            np.flatnonzero(allowed & (self._classes == c)) for c in range(self._classes.max() + 1)
        ]
        sounds = self._sounds(by_class, random)
        phrases = np.flatnonzero(allowed & self._is_phrase[self._classes])
        while True:
            plan = _Plan()
            for scene in range(SCENES):
                clean = random.random() < noisiness.clean
                level = random.uniform(LEVELS[1] - 60 if clean else LEVELS[0], LEVELS[1])
                if random.random() < BACKGROUND_SHARE:
                    plan.lay((0, scene), 0, Sound(self._background(random), FRAMES), level)
                else:
                    wait = (30, 100) if random.random() < WAIT_SHARE else (-15, 30)
                    time, track = max(int(random.uniform(*wait)), 0), 0
                    while time < FRAMES - PAUSE:
                        sound, quieter = next(sounds), QUIETER * random.random() ** 2
                        plan.lay((track, scene), time, sound, level - quieter)
                        time, track = time + sound.end + self._pause(random) + 10 * clean, 1 - track
                if not clean:
                    noise, under = self._noise(phrases, noisiness, random)
                    start = max(int(random.uniform(-2, 0.5) * FRAMES), 0)
                    plan.lay((2, scene), start, Sound(noise, FRAMES), level - under)
            yield plan.played(self._measures, random)

    def _pause(self, random: Generator) -> int:
        """In frames. Only notes, and sounds that are not speech, may follow at once."""
        least = COMMAND_NAMING[1] if self._is_phrase.any() else 0
        return least + int(random.uniform(*((0, 8) if random.random() < CLOSE_SHARE else (8, 32))))

    def _sounds(self, by_class: Sequence[Integers], random: Generator) -> Iterator[Sound]:
        shares = np.array([len(own) for own in by_class]) ** EVENNESS
        while True:
            for label in random.choice(len(by_class), 1000, p=shares / shares.sum()).tolist():
                own = by_class[label]
                for _ in range(random.geometric(1 - REPEAT_SHARE)):
                    if random.random() < TAP_SHARE:
                        yield Sound(np.arange(*_one_of(self._taps, random)), 2)
                    if random.random() < EXCERPT_SHARE:
                        yield self._excerpt(random)
                    take, other = own[random.integers(len(own), size=2)]
                    if self._is_phrase[label]:
                        yield self._phrase(take, other, random)
                    else:
                        yield self._take(take, random)

    def _background(self, random: Generator) -> Integers:
        """The frames of a whole scene of background."""
        if self._remembered and random.random() < HARD_SHARE:
            hard = self._hard[random.integers(min(self._remembered, HARD_NEGATIVES), size=2)]
            # Each is played for less than its length, so that a scene holds two of the alarms.
            frames = (_stretched(np.arange(*span), random, 0.1)[-FRAMES // 2 :] for span in hard)
            return np.concatenate(list(frames))
        own = len(self._own) and random.random() < OWN_SHARE
        others = self._noises if random.random() < NOISE_SHARE else self._shipped
        spans = self._own if own else others
        return _stretched(_somewhere_in(spans, 2 * FRAMES, random), random)[:FRAMES]

    def _excerpt(self, random: Generator) -> Sound:
        """A little background between pauses, since a start and an end make nothing a class."""
        frames = _somewhere_in(self._shipped, int(random.integers(12, 60)), random)
        return Sound(frames, len(frames) - PAUSE, fade=random.uniform(8, 40))

    def _noise(
        self, phrases: Integers, noisiness: Noisiness, random: Generator
    ) -> tuple[Integers, float]:
        """The frames of a scene's noise, and by how many gain steps it lies under the sounds."""
        way, under = random.random(), random.uniform(*noisiness.under)
        if way < 0.25 and len(phrases):
            # The room before a phrase, or else speech over that noise would always be the phrase.
            take = _one_of(phrases, random)
            room = np.arange(self._spans[take, 0] + 2, self._phrases[take, 0] - PAUSE)
            if len(room) > 2 * PAUSE:
                return np.resize(np.r_[room, room[::-1]], FRAMES), random.uniform(0, 25)
        if way > 0.65 and len(self._own):
            return _somewhere_in(self._own, FRAMES, random), under
        if 0.45 < way < 0.65 and len(self._shipped):
            return _somewhere_in(self._shipped, FRAMES, random), under + 12
        return _somewhere_in(self._noises, FRAMES, random), under

    def _take(self, take: int, random: Generator) -> Sound:
        """A sound that is not speech: a stretch of a long one, or a note that may be cut short."""
        crop, cut, way = random.random(3).tolist()
        every, played = (
            self._takes.targets[self._takes.frames(take)],
            np.arange(self._takes.lengths[take]),
        )
        onset, end = self._takes.extent(take)
        first, level = (
            max(onset - int(8 * crop), 0),
            self._measures[self._spans[take, 0] + end - PAUSE, :, 0].max(),
        )
        if self._notes and end - onset > 2 * LOOP + PAUSE and level > PEAK - SUSTAIN:
            if way < SLUR_SHARE:
                first = int(onset + 2 * PAUSE + 8 * crop)
            elif way > 1 - HOLD_SHARE:
                loops = np.tile(np.abs(np.arange(-LOOP, LOOP)), random.integers(1, 3))
                played, end = (
                    np.insert(played, end - PAUSE, end - PAUSE - LOOP + loops),
                    end + len(loops),
                )
        if end - first > LONGEST:  # the start of a long sound is drawn more often than its middle
            first += max(int((1.2 * crop - 0.2) * (end - first - LONGEST // 2)), 0)
        longest = 10 + int(100 * cut) if self._notes and cut < 0.25 else LONGEST
        speed = math.exp(random.uniform(-STRETCH, STRETCH))
        sounding = max(int(min(end - first, longest) / speed), 1)
        played = played[np.arange(first, len(played) - 1, speed).astype(int)[: sounding + 16]]
        targets, is_cut = every[played], end - first > longest
        if is_cut:
            targets[sounding + NAMED_AFTER :] = np.minimum(
                targets[sounding + NAMED_AFTER :], EITHER
            )
        if first > onset:  # a slur need not break the span, as an attack must
            targets[: PAUSE + 1] = EITHER
        targets[: max(int((onset - first) / speed), 0)] = UNCHANGED
        fade = random.uniform(8, 68) * is_cut
        return Sound(self._spans[take, 0] + played, sounding, targets, self._classes[take], fade)

    def _phrase(self, take: int, other: int, random: Generator) -> Sound:
        """A phrase, which is named once it has been said whole, or a near miss made of it."""
        (first, last), (start, stop) = self._spans[take], self._phrases[take]
        said = np.arange(start, stop)
        before, after = (
            np.arange(max(start - 10, first), start),
            np.arange(stop, min(stop + 16, last)),
        )
        if random.random() < JOINED_SHARE:  # or else a joint would give every near miss away
            share, rest = random.uniform(0.3, 0.7), np.arange(*self._phrases[other])
            said = np.r_[said[: int(share * len(said))], rest[int(share * len(rest)) :]]
        is_miss = random.random() < NEAR_MISS_SHARE * (1 if self._has_wake_words else 0.6)
        if is_miss:
            said = self._near_miss(said, random)
        elif self._has_wake_words and random.random() < RUN_ON_SHARE:
            after = np.r_[
                after[: random.integers(4)], self._talk(int(random.integers(15, 40)), random)
            ]
        syllables = [_stretched(part, random, SYLLABLE_STRETCH) for part in np.array_split(said, 3)]
        said = _stretched(np.concatenate(syllables), random, PHRASE_STRETCH)
        frames, end = np.concatenate([before, said, after]), len(before) + len(said)
        free = max(end, len(frames) - 16)
        if is_miss:
            return Sound(frames, free)
        since, until = WAKE_WORD_NAMING if self._has_wake_words else COMMAND_NAMING
        targets = np.full(end + until + EITHER_AFTER, UNCHANGED, np.int8)
        targets[end + since - 4 - len(said) // 4 :] = EITHER
        targets[end + since : end + until] = NAMED
        return Sound(frames, free, targets, self._classes[take])

    def _near_miss(self, said: Integers, random: Generator) -> Integers:
        """What a phrase is easily taken for. It teaches the whole phrase, and not the voice."""
        length = len(said)
        kept = int(random.uniform(0.25, 0.55) * length)
        talk = self._talk(int((length - kept) * random.uniform(0.7, 1.4)) + 1, random)
        sentence = self._talk(int(random.integers(12, 30)), random)
        ways = [
            said[::-1],
            said[:kept],
            said[length - kept :],
            np.r_[said[:kept], talk],
            np.r_[talk, said[length - kept :]],
            np.r_[said[: kept // 2], talk, said[length - kept // 2 :]],
            np.roll(said, int(random.uniform(0.35, 0.65) * length)),
        ]
        if not self._has_wake_words:
            ways = [*ways[:1], *ways[3:5], *[np.r_[said, sentence], np.r_[sentence, said]] * 2]
        return ways[random.integers(len(ways))]

    def _talk(self, length: int, random: Generator) -> Integers:
        """Speech with no pause in it: the loudest of a few tries."""
        if not len(self._speech):
            return np.zeros(length, int)
        tries = [_somewhere_in(self._speech, length, random) for _ in range(3)]
        return max(tries, key=lambda frames: self._measures[frames[::3], 8, 0].min())


class _Plan:
    """What each track of a batch plays, with room for the last sounds to run past a scene's end."""

    def __init__(self) -> None:
        shape = SCENES, 2 * (FRAMES + LONGEST)
        self._frames, self._owners = np.zeros((2, 3, *shape), np.int32)
        self._fading = np.zeros((3, *shape), np.float32)
        self._targets, self._classes = np.zeros(shape, np.int8), np.zeros(shape, np.int32)
        self._levels = [0.0]

    def lay(self, place: tuple[int, int], time: int, sound: Sound, level: float) -> None:
        """`place` is a track and a scene."""
        frames, number = sound.frames[: FRAMES - time], len(self._levels)
        span = slice(time, time + len(frames))
        self._frames[place][span], self._owners[place][span] = frames, number
        self._fading[place][span] = sound.fade and sound.fade * np.maximum(
            np.arange(len(frames)) - sound.end, 0
        )
        self._levels.append(level - PEAK)
        if sound.targets is not None:
            changed = np.flatnonzero(sound.targets[:FRAMES] != UNCHANGED)
            self._targets[place[1], time + changed] = sound.targets[changed]
            self._classes[place[1], time + changed] = sound.label

    def played(self, measures: Measures, random: Generator) -> Batch:
        """Each sound gets a microphone and a pitch of its own."""
        count, owners = len(self._levels), self._owners[..., :FRAMES]
        gains = conditions.microphones(count, random) + np.array(self._levels, np.float32)[:, None]
        tracks = measures.take(self._frames[..., :FRAMES], axis=0)
        tracks[..., 1] += random.normal(0, DETUNE, count).astype(np.int16).take(owners)[..., None]
        gains = gains.take(owners, axis=0) - self._fading[..., :FRAMES, None]
        steps = np.s_[:, 1:FRAMES:2]  # the second frame of each
        return Batch(tracks, gains, Labels(self._targets[steps], self._classes[steps]))


@cache
def _made_up() -> tuple[list[Measures], list[Measures]]:
    noises = [conditions.measured(conditions.made_up_noise(number)) for number in range(NOISES)]
    taps = [conditions.measured(conditions.made_up_tap(number), 10) for number in range(TAPS)]
    return list(map(levelled, noises)), list(map(levelled, taps))


def _one_of(items: Integers, random: Generator) -> Integers:
    return np.asarray(items[random.integers(len(items))])


def _somewhere_in(spans: Integers, length: int, random: Generator) -> Integers:
    """So many frames in a row of one recording, which is repeated if it has too few."""
    start, stop = spans[random.integers(len(spans))].tolist()
    first = int(random.random() * (stop - start - (length if stop - start > 2 * length else 0)))
    return np.asarray(start + (first + np.arange(length)) % (stop - start))


def _stretched(frames: Integers, random: Generator, most: float = STRETCH) -> Integers:
    speed = math.exp((2 * random.random() - 1) * most)
    return frames.take(np.arange(0, len(frames) - 0.5, speed).astype(int))
