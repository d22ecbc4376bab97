"""What is particular to the network of `pitch`: its layers, targets, loss and rule.

It takes one frame a step. Its outputs are each key's log odds against no sound, and then the log
odds that a note started ONSET_DELAY frames earlier.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from houghchip.classify.melody.keys import KEYS
from houghchip.classify.melody.note_decoding import ONSET_DELAY
from houghchip.classify.recogniser.spans import Timing
from houghchip.classify.training.alarms import spans_in
from houghchip.classify.training.frames import FRAME_RATE, Array, Measures
from houghchip.classify.training.quantise import Weights
from houghchip.classify.training.scenes import Targets
from houghchip.classify.training.shape import Shape
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import Layer, Rule, fast
from houghchip.model.recogniser.design import SCORE_UNIT


def _layers(first: int, second: int, third: int, top: int) -> tuple[Shape, ...]:
    """Three pairs of a dense and a depthwise layer, which hear 0.8 s in all, and a top."""
    return (
        Shape(first),
        Shape(first, kernel=3),
        Shape(second),
        Shape(second, kernel=6),
        Shape(third),
        Shape(third, kernel=8, dilation=4),
        Shape(top),
    )


#: Training starts wide, and then drops the weakest units to fit the smallest board.
WIDE = _layers(112, 96, 80, 72)
NARROW = _layers(104, 88, 76, 68)


@dataclass(frozen=True)
class PitchTargetSettings:
    #: A note is asked for this long after its start, when it has passed the filters.
    delay_seconds: float = 0.02
    #: Where a note ends is in doubt, so this long after it counts for less.
    release_seconds: float = 0.1
    release_weight: float = 0.3
    #: Before a repeat within this interval, the network must say "no sound" for two frames, since
    #: only that closes the chip's span. Those frames are few, so they count for more.
    repeat_semitones: float = 0.6
    repeat_gap_seconds: float = 0.046
    repeat_gap_weight: float = 2.5
    #: The key this far into a note counts for more, since it decides how soon a board plays.
    early_frames: float = 2
    early_weight: float = 1.5
    #: The widths of the bell curves that stand for a pitch and for an onset.
    pitch_semitones: float = 0.3
    onset_frames: float = 0.9
    #: Of the onset's loss, against that of the key.
    onset_weight: float = 5.0


SETTINGS = PitchTargetSettings()
NO_PITCH = 0.0
#: "pitch" is a fractional MIDI key, "weight" is that of its loss, and "onset" is a probability.
SILENT_TARGETS = {
    "pitch": np.array(NO_PITCH, np.float32),
    "weight": np.array(1, np.float32),
    "onset": np.array(0, np.float32),
}

#: A span opens and closes at once, since a player must not wait. Validation sets its threshold.
RULE = Rule(named=len(KEYS), threshold=0, attack=1, release=-SCORE_UNIT, hold=1)
THRESHOLDS = range(0, 3 * SCORE_UNIT, SCORE_UNIT // 8)
#: A span may still open this long after the end of its note.
GRACE_SECONDS = 0.05


def targets_of(notes: Floats, frames: int) -> Targets:
    """`notes` has a row for each: its start and end in seconds, and its pitch."""
    times = np.arange(1, frames + 1) / FRAME_RATE  # at which the frames end
    pitch, weight, onset = (np.full(frames, value) for value in SILENT_TARGETS.values())
    early = np.zeros(frames)
    last_end = last_key = -np.inf
    for start, end, key in notes:
        since_start = times - start
        since_end = times - end
        has_ended = since_end >= SETTINGS.delay_seconds
        weight[has_ended & (since_end < SETTINGS.release_seconds)] = SETTINGS.release_weight
        sounding = (since_start >= SETTINGS.delay_seconds) & ~has_ended
        pitch[sounding] = key
        weight[sounding] = 1

        is_same_key = abs(key - last_key) < SETTINGS.repeat_semitones
        if is_same_key and start - last_end < SETTINGS.repeat_gap_seconds:
            gap = (since_start >= 0) & (since_start < SETTINGS.repeat_gap_seconds)
            pitch[gap] = NO_PITCH
            weight[gap] = SETTINGS.repeat_gap_weight

        frames_since_start = since_start * FRAME_RATE
        onset = np.maximum(onset, _bell(frames_since_start - ONSET_DELAY))
        early = np.maximum(early, _bell(frames_since_start - SETTINGS.early_frames))
        last_end, last_key = end, key
    weight += np.where(pitch == NO_PITCH, 0, SETTINGS.early_weight * early)
    return {"pitch": pitch, "weight": weight, "onset": onset}


def _bell(frames: Floats) -> Floats:
    return np.exp(-((frames / SETTINGS.onset_frames) ** 2) / 2)


def loss(outputs: Array, targets: Targets) -> Array:
    key_log_odds = outputs[..., :-1]
    pitch = jnp.clip(targets["pitch"], KEYS[0], KEYS[-1])
    distances = (jnp.array(KEYS) - pitch[..., None]) / SETTINGS.pitch_semitones
    has_pitch = targets["pitch"] != NO_PITCH
    wanted = jnp.where(has_pitch[..., None], jax.nn.softmax(-(distances**2) / 2), 0)
    # This is the cross-entropy over the keys and a class of no sound, whose log odds are 0.
    log_total = jax.nn.softplus(jax.nn.logsumexp(key_log_odds, axis=-1))
    wrong_key = log_total - (wanted * key_log_odds).sum(axis=-1)
    wrong_onset = optax.sigmoid_binary_cross_entropy(outputs[..., -1], targets["onset"])
    return jnp.mean(targets["weight"] * wrong_key + SETTINGS.onset_weight * wrong_onset)


def pruned(wide: Weights) -> Weights:
    """Return the weights of NARROW: those of the units that weigh most in the next dense layer."""
    weights = dict(wide)
    for dense in range(0, len(NARROW), 2):
        is_top = dense == len(NARROW) - 1
        # A depthwise layer has the units of the dense one before it.
        layers = [dense] if is_top else [dense, dense + 1]
        reader = "last" if is_top else f"{dense + 2}.dense"
        importance = np.abs(weights[f"{layers[-1]}.scale"]) * np.linalg.norm(
            weights[reader], axis=1
        )
        kept = np.sort(np.argsort(-importance)[: NARROW[dense].units])
        for name in weights:
            if name.startswith(tuple(f"{layer}." for layer in layers)):
                weights[name] = weights[name][..., kept]
        weights[reader] = weights[reader][kept]
    return weights


def with_onset_as_no_sound(weights: Weights) -> Weights:
    """Add the onset's output to every key's output.

    The chip takes the last output for the score of no sound, and reads only differences of scores.
    After this, a key's score less the last is its log odds, and the host still sees the onset.
    """
    last = weights["last"].copy()
    biases = weights["biases"].copy()
    last[:, :-1] += last[:, -1:]
    biases[:-1] += biases[-1]
    return weights | {"last": last, "biases": biases}


class _Trial(NamedTuple):
    f_measure: float
    rule: Rule
    timing: Timing


def best_rule(
    layers: tuple[Layer, ...], melodies: Sequence[tuple[Measures, Floats]]
) -> tuple[Rule, Timing]:
    """Return the rule whose spans match these melodies' notes best, and how late its spans are."""
    scored = [(fast.scores(layers, measures), notes) for measures, notes in melodies]
    trials = [_trial(replace(RULE, threshold=threshold), scored) for threshold in THRESHOLDS]
    best = max(trials, key=lambda trial: trial.f_measure)
    return best.rule, best.timing


def _trial(rule: Rule, scored: Sequence[tuple[Integers, Floats]]) -> _Trial:
    """A note is found by the first span that opens within it and has its key."""
    lateness = []
    spans_and_notes = 0
    for scores, notes in scored:
        spans = spans_in(scores, rule)
        spans_and_notes += len(spans) + len(notes)
        for start, end, pitch in notes:
            for span in spans:
                opened = (span.first + 1) / FRAME_RATE
                if start < opened < end + GRACE_SECONDS and abs(KEYS[span.label] - pitch) <= 0.5:
                    lateness.append((opened - start, (span.last + 1) / FRAME_RATE - end))
                    spans.remove(span)
                    break
    lead, lag = np.median(lateness or [(0, 0)], axis=0).clip(min=0).round(3).tolist()
    return _Trial(2 * len(lateness) / max(spans_and_notes, 1), rule, Timing(lead, lag))
