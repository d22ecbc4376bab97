"""Cuts the scores of the recogniser `pitch` into notes, looking further ahead than the chip can.

The chip's rule reads only the differences between scores. That leaves the score of no sound free to
carry something else: the log odds that a note started ONSET_DELAY frames ago. The peaks of those
odds, and each change of the best class, are the places where a note may start or end. The Viterbi
algorithm chooses among them.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from houghchip.classify.base.verdict import softmax
from houghchip.classify.melody.keys import KEYS
from houghchip.classify.melody.tuning import deviations
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser.design import SCORE_UNIT

#: The frames by which the odds of an onset, and the scores of the keys, lag behind the sound.
ONSET_DELAY, KEY_DELAY = 6, 2

#: The log odds at which an onset alone divides a note, and what a note costs that has no onset.
ONSET_THRESHOLD, NO_ONSET_COST = -0.35, 4.0
#: Neighbouring frames make the same mistakes, so each counts for this much, and none is certain.
FRAME_WEIGHT, LEAST_CHANCE = 0.15, 0.02
#: What the network's own reading of a pitch counts in each frame, beside the bands' periods.
NETWORK_WEIGHT = 0.03
#: The network doubts a short or low sound, which may be a syllable or hum. But a recording with one
#: sound of so few frames is meant to hold a note, so its keys get these log odds, until so
#: many frames after it has faded.
LONE_FRAMES, LONE_BONUS, LONE_FADE = 66, 6.0, 4
#: Frames are decoded so many at a time, and the last so many segments wait for the next block.
BLOCK, UNSETTLED = 1024, 32
REST = len(KEYS)


class Frames(NamedTuple):
    """What is known of some frames in a row."""

    #: [frame, feature] and [frame, class], as the chip gives them.
    features: Integers
    scores: Integers
    #: The power of the samples.
    powers: Floats
    #: [frame, anything], which is summed over each note.
    timbres: Floats

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def part(self, start: int, stop: int | None = None) -> Self:
        which = slice(start, stop)
        return type(self)(
            self.features[which], self.scores[which], self.powers[which], self.timbres[which]
        )


class Segments(NamedTuple):
    """Stretches of frames, end to end."""

    #: In frames, with a fraction where a segment starts at an onset.
    starts: Floats
    #: The log odds that a note starts there.
    odds: Floats
    #: [segment, 2]: the most power in a frame, and the most that is still there 0.1 s later.
    powers: Floats
    #: [segment, class]: sums over the frames, of the log likelihood and of the probability.
    fits: Floats
    chances: Floats
    #: [segment, 2, key]: the sums of `deviations` over the frames in which that key was the best.
    readings: Floats
    timbres: Floats

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def part(self, which: slice | Integers) -> Self:
        return type(self)(*(field[which] for field in self))

    def merged(self, firsts: Integers) -> Self:
        """Join each of the segments `firsts` with those that follow it."""
        summed = self.fits, self.chances, self.readings, self.timbres
        sums = (np.add.reduceat(field, firsts) for field in summed)
        powers = np.maximum.reduceat(self.powers, firsts)
        return type(self)(self.starts[firsts], self.odds[firsts], powers, *sums)


class Tone(NamedTuple):
    """A note before its instrument and its tuning are judged."""

    #: In frames.
    start: float
    end: float
    #: A fractional MIDI key.
    pitch: float
    #: The mean probability of its key, and that of any key.
    confidence: float
    presence: float
    #: Of its loudest frame, and of the loudest lasting sound in the rests on either side.
    power: float
    rest_power: float
    timbre: Floats


def tones(stream: Iterable[Frames]) -> Iterator[Tone]:
    """The notes of a stream that ends in silence. How it is cut into pieces changes nothing."""
    held: list[Segments] = []
    before = 0.0  # the power of the rest before those, if there is one
    for first, frames, is_last in _blocks(stream):
        bonuses = LONE_BONUS * (is_last and not first) * _lone_sound(frames.powers)
        segments = Segments.join([*held, _candidates(frames, first, bonuses)])
        firsts, is_note = _best_path(segments)
        settled = len(segments.starts) if is_last else max(len(segments.starts) - UNSETTLED, 1)
        decided = segments.part(slice(settled)).merged(firsts[firsts < settled])
        # The last of these may go on, so it is held as one segment, however long it has lasted.
        held = [decided.part(slice(-1, None)), segments.part(slice(settled, None))]
        yield from _tones(decided, is_note[: len(decided.starts)], before)
        if len(decided.starts) > 1:
            before = decided.powers[-2, 1] * (not is_note[len(decided.starts) - 2])


def _blocks(stream: Iterable[Frames]) -> Iterator[tuple[int, Frames, bool]]:
    """Each block's first frame, its frames and ONSET_DELAY more, and whether it is the last."""
    first, parts, count = 0, [], 0
    for part in stream:
        parts.append(part)
        count += len(part.scores)
        while count > BLOCK + ONSET_DELAY:
            frames = Frames.join(parts)
            yield first, frames.part(0, BLOCK + ONSET_DELAY), False
            first, parts, count = first + BLOCK, [frames.part(BLOCK)], count - BLOCK
    if count > ONSET_DELAY:
        yield first, Frames.join(parts), True


def _lone_sound(powers: Floats) -> Floats:
    """1 from the first to the last frame within 8 dB of the loudest, if that stretch is short."""
    first, last = np.flatnonzero(powers >= 0.16 * powers.max())[[0, -1]]
    marks = np.zeros(len(powers))
    marks[first : last + 1 + LONE_FADE] = last - first < LONE_FRAMES
    return marks


def _candidates(frames: Frames, first: int, bonuses: Floats) -> Segments:
    """Cut a block wherever a note might start or end."""
    count, scores = len(frames.scores) - ONSET_DELAY, frames.scores.astype(np.float32) / SCORE_UNIT
    # A step ends with its frame, so the odds of an onset at a frame's start come one step sooner.
    before, odds, after = (scores[ONSET_DELAY - n :][:count, REST] for n in (2, 1, 0))
    if not first:
        before = np.r_[min(before[0], odds[0] - 1), before[1:]]
    is_peak = (odds > before) & (odds >= after) & (odds > ONSET_THRESHOLD - NO_ONSET_COST)
    vertices = (after - before) / np.maximum(4 * odds - 2 * before - 2 * after, 1e-6)

    raised = np.outer(bonuses[:count], np.arange(REST + 1) < REST)
    chances = softmax(scores[KEY_DELAY:][:count] + raised)
    keys, readings = chances[:, :REST].argmax(axis=1), np.zeros((count, 2, REST))
    each = np.arange(count)
    read = deviations(frames.features[1:][:count], KEYS[0] + keys)  # the filters lag by a frame
    readings[each, :, keys] = (chances[each, keys] * read).T
    each_frame = Segments(
        np.maximum(first + each + np.where(is_peak, vertices, 0), 0),
        np.where(is_peak, odds - ONSET_THRESHOLD, -NO_ONSET_COST),
        np.c_[frames.powers[:count], np.minimum(frames.powers[:count], frames.powers[4:][:count])],
        FRAME_WEIGHT * np.log(chances + LEAST_CHANCE),
        chances,
        readings,
        frames.timbres[:count],
    )
    changes = np.diff(chances.argmax(axis=1), prepend=-1) != 0
    return each_frame.merged(np.flatnonzero(is_peak | changes))


def _best_path(segments: Segments) -> tuple[Integers, Integers]:
    """The first segment of each note or rest on the likeliest path, and which of them are notes."""
    entries = np.zeros(segments.fits.shape)
    entries[:, :REST] = segments.odds[:, None]
    # For each class: the best path that is in it now, and the segment at which it came in.
    totals, began, leaders = entries[0] + segments.fits[0], np.zeros(REST + 1, int), []
    for n in range(1, len(entries)):
        leaders.append((began[best := totals.argmax()], best))
        entering = totals[best] + entries[n]
        began[entering > totals] = n
        totals = np.maximum(totals, entering) + segments.fits[n]
    path = [(began[best := totals.argmax()], best)]
    while path[-1][0]:
        path.append(leaders[path[-1][0] - 1])
    firsts, classes = np.array(path[::-1]).T
    return firsts, classes != REST


def _tones(segments: Segments, is_note: Integers, before: float) -> Iterator[Tone]:
    """The notes among all but the last of the segments."""
    notes, rests = np.flatnonzero(is_note[:-1]), np.r_[before, segments.powers[:, 1] * ~is_note]
    chances, (weights, offsets) = segments.chances[notes], segments.readings[notes].swapaxes(0, 1)
    shares, keys = chances / chances.sum(axis=1, keepdims=True), np.array(KEYS)
    best = chances[:, :REST].argmax(axis=1)
    is_near = np.abs(keys - keys[best, None]) <= 1
    weights = is_near * (weights + NETWORK_WEIGHT * chances[:, :REST] + 1e-12)
    pitches = (weights @ keys + (is_near * offsets).sum(axis=1)) / weights.sum(axis=1)
    numbers = (
        *(segments.starts[notes], segments.starts[notes + 1], pitches.clip(keys[0], keys[-1])),
        *(shares[:, :REST].max(axis=1), 1 - shares[:, REST], segments.powers[notes, 0]),
        np.maximum(rests[notes], rests[notes + 2]),
    )
    return map(Tone, *(column.tolist() for column in numbers), segments.timbres[notes])
