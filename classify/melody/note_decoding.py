"""Cuts the scores of the recogniser `pitch` into notes, looking further ahead than the chip can.

For each frame, the network scores the 88 keys and no sound. The chip's rule reads only the
differences between those scores. So the network is also trained to make the score of no
sound, taken by itself, the log odds that a note started ONSET_DELAY frames ago.

The decoder takes a block of frames at a time, in three steps:

1. `_cut_into_segments` cuts wherever a note might start or end: at each peak of the odds of an
   onset, and at each change of the best class.
2. `_likeliest_path` joins those segments into notes and rests, by the Viterbi algorithm.
3. `_describe_notes` gives each note its pitch, its confidence and its power.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from houghchip.classify.base.verdict import softmax
from houghchip.classify.melody.frames import Frames
from houghchip.classify.melody.keys import KEYS
from houghchip.classify.melody.tuning import deviations
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser.design import SCORE_UNIT

#: The frames by which the odds of an onset lag behind the sound. Training puts them there.
ONSET_DELAY = 6
#: The frames by which the scores of the keys lag behind the sound.
KEY_DELAY = 2
#: The frames by which the features lag behind the sound, because of the chip's filters.
FEATURE_DELAY = 1
#: The class of no sound, which follows those of the keys.
REST = len(KEYS)

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class DecoderSettings:
    """All that can be tuned in the decoder. A frame is 24 ms, and logarithms are natural."""

    #: In log odds. An onset above this divides a note although the key stays the same, which is
    #: how a repeated note is found.
    onset_threshold: float = -0.35
    #: In log odds: the cost of starting a note where there is no onset. A slur pays it, so a key
    #: must fit better for several frames before it counts as a new note.
    cost_without_onset: float = 4.0
    #: The share of a frame's log probability that counts. Neighbouring frames make the same
    #: mistakes, so they are worth less than independent ones.
    frame_weight: float = 0.1
    #: Added to each probability, so that one wrong frame cannot rule out a key.
    probability_floor: float = 0.02
    #: The weight of the network's key in a note's pitch. A loud, steady band's period has about 1,
    #: so the network decides only where no band gives a period.
    network_pitch_weight: float = 0.03
    #: In frames. A rest's power is what is still there this much later, so that the end of a note
    #: does not count as the background beside it.
    lasting_frames: int = 4

    # The network doubts a short or low sound, which may be a syllable or hum. But a recording that
    # holds only one short sound is meant to hold a note, so the keys get a bonus there.

    #: In frames: the longest that such a sound may be, which is 1.5 s.
    single_sound_frames: int = 63
    #: The sound lasts while it has this share of its peak power, which is 8 dB under the peak.
    single_sound_power_share: float = 0.16
    #: In frames: how long the bonus goes on after that, while the note fades.
    single_sound_fade_frames: int = 4
    #: In log odds: the bonus of each key over no sound.
    single_sound_bonus: float = 6.0

    #: The frames that are decoded at a time. More are quicker, but notes come later.
    block_frames: int = 1024
    #: The last so many segments of a block are decoded again with the next, which may change them.
    undecided_segments: int = 32


SETTINGS = DecoderSettings()


class DecodedNote(NamedTuple):
    """A note before it is given a key, an instrument and a velocity."""

    #: In frames, with a fraction.
    start: float
    end: float
    #: A MIDI key, with a fraction.
    pitch: float
    #: The mean probability of its key.
    confidence: float
    #: The mean probability that any key sounds.
    pitched_probability: float
    #: The power of its loudest frame.
    power: float
    #: The greater lasting power of the rests before and after it. It is 0 between two notes.
    rest_power: float
    #: The sum of `Frames.instrument_evidence` over its frames.
    instrument_evidence: Floats


class Segments(NamedTuple):
    """Runs of frames that follow one another without a gap. Each field has a row for each run."""

    #: In frames, with a fraction where a segment starts at an onset.
    starts: Floats
    #: What a path gains, in log odds, by starting a note at the start of the segment.
    onset_gains: Floats
    #: The most power of any frame.
    peak_powers: Floats
    #: The most power that is still there after `DecoderSettings.lasting_frames`.
    lasting_powers: Floats

    # The other fields are sums over the segment's frames.

    #: [segment, class], weighted by `DecoderSettings.frame_weight`.
    log_likelihoods: Floats
    #: [segment, class]
    probabilities: Floats
    #: [segment, key]: the two results of `deviations`, under the best key of each frame.
    tuning_weights: Floats
    weighted_deviations: Floats
    instrument_evidence: Floats

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def part(self, which: slice | Integers) -> Self:
        return type(self)(*(field[which] for field in self))

    def merged(self, firsts: Integers) -> Self:
        """Return longer segments, each of which runs from one of `firsts` up to the next."""
        return type(self)(
            starts=self.starts[firsts],
            onset_gains=self.onset_gains[firsts],
            peak_powers=np.maximum.reduceat(self.peak_powers, firsts),
            lasting_powers=np.maximum.reduceat(self.lasting_powers, firsts),
            log_likelihoods=np.add.reduceat(self.log_likelihoods, firsts),
            probabilities=np.add.reduceat(self.probabilities, firsts),
            tuning_weights=np.add.reduceat(self.tuning_weights, firsts),
            weighted_deviations=np.add.reduceat(self.weighted_deviations, firsts),
            instrument_evidence=np.add.reduceat(self.instrument_evidence, firsts),
        )


class _Block(NamedTuple):
    """Frames that are decoded together."""

    #: The number of its first frame in the stream.
    first: int
    #: Its own frames, and then ONSET_DELAY of the next block's, which tell of its last onsets.
    frames: Frames
    is_last: bool

    @property
    def length(self) -> int:
        return len(self.frames.scores) - ONSET_DELAY

    def later(self, delay: int) -> slice:
        """Select the rows that come `delay` frames after its own frames."""
        return slice(delay, delay + self.length)


def decode_notes(stream: Iterable[Frames]) -> Iterator[DecodedNote]:
    """Yield the notes of a stream that ends in silence. The sizes of its pieces change nothing."""
    carried_over: list[Segments] = []
    rest_power_before = 0.0  # of the rest before the segments that are carried over, if any
    for block in _blocks(stream, SETTINGS.block_frames):
        segments = Segments.join([*carried_over, _cut_into_segments(block)])
        firsts, is_note = _likeliest_path(segments)

        decided_count = len(segments.starts)
        if not block.is_last:
            decided_count = max(decided_count - SETTINGS.undecided_segments, 1)
        is_decided = firsts < decided_count
        is_note = is_note[is_decided]
        notes_and_rests = segments.part(slice(decided_count)).merged(firsts[is_decided])

        rest_powers = np.where(is_note, 0, notes_and_rests.lasting_powers)
        rest_powers = np.concatenate([[rest_power_before], rest_powers])
        yield from _describe_notes(notes_and_rests, is_note, rest_powers)

        # The last note or rest may go on. As one segment, it takes no more memory however long.
        unfinished = notes_and_rests.part(slice(-1, None))
        carried_over = [unfinished, segments.part(slice(decided_count, None))]
        rest_power_before = rest_powers[-2]


def _blocks(stream: Iterable[Frames], block_frames: int) -> Iterator[_Block]:
    needed = block_frames + ONSET_DELAY
    first = 0
    waiting: list[Frames] = []
    waiting_count = 0
    for piece in stream:
        waiting.append(piece)
        waiting_count += len(piece.scores)
        while waiting_count > needed:
            frames = Frames.join(waiting)
            yield _Block(first, frames.part(slice(needed)), is_last=False)
            first += block_frames
            waiting = [frames.part(slice(block_frames, None))]
            waiting_count -= block_frames
    if waiting_count > ONSET_DELAY:
        yield _Block(first, Frames.join(waiting), is_last=True)


# Step 1: segments


def _cut_into_segments(block: _Block) -> Segments:
    """Cut a block wherever a note might start or end."""
    frames, own = block.frames, block.later(0)
    scores = frames.scores.astype(np.float32) / SCORE_UNIT
    onsets = _find_onsets(block, scores[:, REST])
    probabilities = _class_probabilities(block, scores)
    tuning_weights, weighted_deviations = _tuning_by_key(block, probabilities)
    later_powers = frames.powers[block.later(SETTINGS.lasting_frames)]
    log_probabilities = np.log(probabilities + SETTINGS.probability_floor)

    one_for_each_frame = Segments(
        starts=np.maximum(block.first + np.arange(block.length) + onsets.offsets, 0),
        onset_gains=onsets.gains,
        peak_powers=frames.powers[own],
        lasting_powers=np.minimum(frames.powers[own], later_powers),
        log_likelihoods=SETTINGS.frame_weight * log_probabilities,
        probabilities=probabilities,
        tuning_weights=tuning_weights,
        weighted_deviations=weighted_deviations,
        instrument_evidence=frames.instrument_evidence[own],
    )
    class_changes = np.diff(probabilities.argmax(axis=1), prepend=-1) != 0
    return one_for_each_frame.merged(np.flatnonzero(onsets.is_peak | class_changes))


class _Onsets(NamedTuple):
    """For each frame of a block, whether a note may start with it."""

    is_peak: Flags
    #: In fractions of a frame: how far the peak lies after the start of the frame.
    offsets: Floats
    #: See `Segments.onset_gains`.
    gains: Floats


def _find_onsets(block: _Block, log_odds: Floats) -> _Onsets:
    # A score belongs to the end of its frame, so that of a frame's start comes one frame sooner.
    delay = ONSET_DELAY - 1
    before = log_odds[block.later(delay - 1)].copy()
    now = log_odds[block.later(delay)]
    after = log_odds[block.later(delay + 1)]
    if block.first == 0:  # a note may start with the recording, so the odds count as rising there
        before[0] = min(before[0], now[0] - 1)

    # A lower peak would gain less than no onset at all.
    lowest_peak = SETTINGS.onset_threshold - SETTINGS.cost_without_onset
    is_peak = (now > before) & (now >= after) & (now > lowest_peak)
    # The top of the parabola through the three values.
    offsets = (after - before) / np.maximum(4 * now - 2 * before - 2 * after, 1e-6)
    return _Onsets(
        is_peak=is_peak,
        offsets=np.where(is_peak, offsets, 0),
        gains=np.where(is_peak, now - SETTINGS.onset_threshold, -SETTINGS.cost_without_onset),
    )


def _class_probabilities(block: _Block, scores: Floats) -> Floats:
    """Return [frame, class]: the probability of each key, and of no sound."""
    class_scores = scores[block.later(KEY_DELAY)].astype(np.float64)
    is_whole_recording = block.first == 0 and block.is_last
    if is_whole_recording:
        sounding = _single_short_sound(block.frames.powers)
        class_scores[sounding, :REST] += SETTINGS.single_sound_bonus
    return softmax(class_scores)


def _single_short_sound(powers: Floats) -> slice:
    """Select the frames of a recording's only sound, or none if its sound is spread out."""
    loud = np.flatnonzero(powers >= SETTINGS.single_sound_power_share * powers.max())
    first, last = loud[0], loud[-1]
    if last - first >= SETTINGS.single_sound_frames:
        return slice(0)
    return slice(first, last + 1 + SETTINGS.single_sound_fade_frames)


def _tuning_by_key(block: _Block, probabilities: Floats) -> tuple[Floats, Floats]:
    """Return the `deviations` of each frame from its best key, as two arrays of [frame, key].

    They count as much as that key is probable, and are zero for every other key.
    """
    rows = np.arange(block.length)
    best = probabilities[:, :REST].argmax(axis=1)
    features = block.frames.features[block.later(FEATURE_DELAY)]
    weights, weighted_deviations = deviations(features, KEYS[0] + best)

    def under_best_key(values: Floats) -> Floats:
        by_key = np.zeros((block.length, len(KEYS)))
        by_key[rows, best] = probabilities[rows, best] * values
        return by_key

    return under_best_key(weights), under_best_key(weighted_deviations)


# Step 2: the path


def _likeliest_path(segments: Segments) -> tuple[Integers, Flags]:
    """Return the first segment of each note or rest, and which of them are notes.

    At each segment, a path either stays in its class or starts anew in any class. Starting a key
    earns the segment's onset gain, even if the key is the same. Starting a rest is free.
    """
    log_likelihoods = segments.log_likelihoods
    start_gains = np.zeros(log_likelihoods.shape)
    start_gains[:, :REST] = segments.onset_gains[:, None]

    # For each class: the total of the best path that ends in it, and where its last note began.
    totals = start_gains[0] + log_likelihoods[0]
    began = np.zeros(REST + 1, int)
    # For each segment: the first segment and the class of the last note of the best path so far.
    last_notes = []
    for segment in range(1, len(log_likelihoods)):
        best = totals.argmax()
        last_notes.append((began[best], best))
        if_started_anew = totals[best] + start_gains[segment]
        began[if_started_anew > totals] = segment
        totals = np.maximum(totals, if_started_anew) + log_likelihoods[segment]
    best = totals.argmax()
    last_notes.append((began[best], best))

    # Trace the path back from its end.
    path = []
    segment = len(last_notes) - 1
    while segment >= 0:
        first, note_class = last_notes[segment]
        path.append((first, note_class))
        segment = first - 1
    firsts, classes = np.array(path[::-1]).T
    return firsts, classes != REST


# Step 3: notes


def _describe_notes(
    notes_and_rests: Segments, is_note: Flags, rest_powers: Floats
) -> Iterator[DecodedNote]:
    """Yield the notes that have ended, which leaves out the last segment.

    `rest_powers` has a value for what came before the segments, and then one for each of them.
    """
    indices = np.flatnonzero(is_note[:-1])
    notes = notes_and_rests.part(indices)
    ends = notes_and_rests.starts[indices + 1]
    pitches = _pitches(notes)
    mean_probabilities = notes.probabilities / notes.probabilities.sum(axis=1, keepdims=True)
    confidences = mean_probabilities[:, :REST].max(axis=1)
    rests_beside = np.maximum(rest_powers[indices], rest_powers[indices + 2])
    for n in range(len(indices)):
        yield DecodedNote(
            start=float(notes.starts[n]),
            end=float(ends[n]),
            pitch=float(pitches[n]),
            confidence=float(confidences[n]),
            pitched_probability=float(1 - mean_probabilities[n, REST]),
            power=float(notes.peak_powers[n]),
            rest_power=float(rests_beside[n]),
            instrument_evidence=notes.instrument_evidence[n],
        )


def _pitches(notes: Segments) -> Floats:
    """Return each note's mean pitch, over its frames within a semitone of its likeliest key."""
    keys = np.array(KEYS)
    key_probabilities = notes.probabilities[:, :REST]
    likeliest = keys[key_probabilities.argmax(axis=1)]
    is_near = np.abs(keys - likeliest[:, None]) <= 1

    weights = notes.tuning_weights + SETTINGS.network_pitch_weight * key_probabilities
    weights = np.where(is_near, weights + 1e-12, 0)
    weighted_deviations = np.where(is_near, notes.weighted_deviations, 0)
    pitches = (weights @ keys + weighted_deviations.sum(axis=1)) / weights.sum(axis=1)
    return np.asarray(pitches.clip(KEYS[0], KEYS[-1]))
