"""Trains the network of `pitch`, which takes one frame a step."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.random import Generator

from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.melody.keys import KEYS, key_name
from houghchip.classify.melody.note_decoding import ONSET_DELAY
from houghchip.classify.modelfile.files import SHIPPED
from houghchip.classify.recogniser.model import ChipModel
from houghchip.classify.recogniser.spans import Timing
from houghchip.classify.training import conditions
from houghchip.classify.training.conditions import FRAME_RATE, Measures
from houghchip.classify.training.network import Array, Learner
from houghchip.classify.training.quantise import FloatLayer, Weights, folded, quantise
from houghchip.classify.training.shape import Shape
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import FRONT_END, Recogniser, Rule
from houghchip.model.recogniser.golden import features
from tools.pitch.scenes import Sources
from tools.sources.melodies import Melody

#: The hidden layers' kernels and dilations, which hear 0.8 s in all.
TAPS = (1, 1), (3, 1), (1, 1), (6, 1), (1, 1), (8, 4), (1, 1)
#: Their units at the start, and after the weakest have been dropped to fit the smallest board.
WIDE, NARROW = (
    tuple(Shape(units, *taps) for units, taps in zip(widths, TAPS, strict=True))
    for widths in [(112, 112, 96, 96, 80, 80, 70), (104, 104, 88, 88, 78, 78, 68)]
)
PARTS, SCENES_A_PART, FRAMES = 3, 4000, 128  # ten hours
#: The steps of the wide network, and those of the narrow one, in which the learning rate falls.
STEPS = 6000, 4500
BATCH, LEARNING_RATE, WARM_UP = 24, 0.01, 100
#: A note is asked for so many seconds after its start, when it has passed the filters. Before a
#: repeated note the network must say "no sound" for two frames, since that closes the chip's span.
DELAY, REPEAT_GAP = 0.02, 0.046
#: The widths of the bell curves that stand for a pitch, in semitones, and for an onset, in frames.
PITCH_SPREAD, ONSET_SPREAD = 0.3, 0.9
#: Against an ordinary frame's key: the onsets, the gap before a repeat, and what is added for the
#: key about two frames into a note, which decides how soon the chip answers.
ONSET_WEIGHT, GAP_WEIGHT, EARLY_WEIGHT = 5.0, 2.5, 1.5
RULE = Rule(len(KEYS), threshold=40, attack=1, release=-64, hold=1)
TIMING = Timing(lead=0.08, lag=0.02)


class Targets(NamedTuple):
    """For each frame."""

    #: A fractional MIDI key, or 0 for no sound.
    pitch: Floats
    weight: Floats
    #: Near 1 where a note started ONSET_DELAY frames earlier.
    onset: Floats

    @classmethod
    def of(cls, notes: Floats) -> Self:
        times = (np.arange(FRAMES) + 1) / FRAME_RATE  # at which the frames end
        pitch, weight, onset = np.zeros(FRAMES), np.ones(FRAMES), np.zeros(FRAMES)
        last_end = last_key = -1.0
        for start, end, key in notes:
            ages = times - start
            weight[(times >= end + DELAY) & (times < end + 0.1)] = 0.3  # a release is in doubt
            pitch[sounding := (ages >= DELAY) & (times < end + DELAY)] = key
            weight[sounding] = 1
            if abs(key - last_key) < 0.6 and start - last_end < REPEAT_GAP:
                gap = (ages >= 0) & (ages < REPEAT_GAP)
                pitch[gap], weight[gap] = 0, GAP_WEIGHT
            lateness = (ages * FRAME_RATE - ONSET_DELAY) / ONSET_SPREAD
            onset, last_end, last_key = np.maximum(onset, np.exp(-(lateness**2) / 2)), end, key
        return cls(pitch, weight, onset)


class Examples(NamedTuple):
    #: [scene, frame, band, measure]
    measures: Measures
    #: [scene, field of Targets, frame]
    targets: Floats

    @classmethod
    def of(cls, scenes: Iterable[Melody]) -> Self:
        rows = ((conditions.measured(sound, FRAMES), Targets.of(notes)) for sound, notes in scenes)
        measures, targets = zip(*rows, strict=True)
        return cls(np.array(measures), np.array(targets, np.float32))

    @classmethod
    def made(cls, data: Path, scratch: Path, parts: int = PARTS) -> Self:
        sources, randoms = (
            Sources.for_training(data, scratch),
            map(np.random.default_rng, range(parts)),
        )
        streams = (sources.scenes(FRAMES / FRAME_RATE, random) for random in randoms)
        return cls.of(scene for stream in streams for scene in islice(stream, SCENES_A_PART))

    def batch(self, size: int, random: Generator) -> tuple[Measures, Floats, Floats]:
        """Draw scenes, each with its own microphone and level, as `Learner.learn` takes them."""
        chosen = random.integers(len(self.measures), size=size)
        gains = conditions.microphones(size, random) * random.uniform(0, 2, (size, 1))
        gains -= random.triangular(0, 0, 160, (size, 1))
        gains = gains[None, :, None].astype(np.float32)
        return self.measures[None, chosen], gains, self.targets[chosen]


def frame_inputs(measures: Array) -> Array:
    return features(measures)[0]


def loss(outputs: Array, targets: Array) -> Array:
    """The outputs are each key's log odds against no sound, and then the log odds of an onset."""
    pitch, weight, onset = targets.transpose(1, 0, 2)
    distances = (jnp.array(KEYS) - jnp.clip(pitch, KEYS[0], KEYS[-1])[..., None]) / PITCH_SPREAD
    wanted = jax.nn.softmax(-(distances**2) / 2) * (pitch > 0)[..., None]
    keys = outputs[..., :-1]
    naming = jax.nn.softplus(jax.nn.logsumexp(keys, axis=-1)) - (wanted * keys).sum(axis=-1)
    timing = optax.sigmoid_binary_cross_entropy(outputs[..., -1], onset)
    early = jnp.pad(onset[:, ONSET_DELAY - 2 :], ((0, 0), (0, ONSET_DELAY - 2))) * (pitch > 0)
    return jnp.mean((weight + EARLY_WEIGHT * early) * naming + ONSET_WEIGHT * timing)


def _sample(examples: Examples) -> Integers:
    """Inputs like those to come, which set the scale of the inputs and of the integers."""
    measures, gains, _ = examples.batch(256, np.random.default_rng(0))
    return np.vstack(frame_inputs(conditions.mixed(measures, gains))).astype(np.int64)


def learn(examples: Examples, steps: tuple[int, int] = STEPS, *, edges: bool = True) -> Weights:
    """Without `edges`, the network is told only what comes from the bands' gains."""
    sample, random = _sample(examples), np.random.default_rng(0)
    from_edges = [x.endswith(("period", "jitter", "votes")) for x in FRONT_END.feature_names]
    start = {
        "centre": sample.mean(axis=0),
        "gain": (edges | ~np.array(from_edges)) / sample.std(axis=0),
        "biases": np.r_[np.full(len(KEYS), -4.0), -2.0],
    }
    wide = _trained(WIDE, start, np.ones(steps[0]), examples, random)
    return _trained(NARROW, _pruned(wide), np.linspace(1, 0, steps[1]), examples, random)


def _trained(
    shapes: tuple[Shape, ...], start: Weights, shares: Floats, examples: Examples, random: Generator
) -> Weights:
    """Take a step at each of the `shares` of the learning rate."""
    learner = Learner(shapes, len(KEYS) + 1, loss, start, 0, frame_inputs)
    for step, share in enumerate(shares, 1):
        learner.learn(*examples.batch(BATCH, random), LEARNING_RATE * min(step / WARM_UP, share))
    return learner.weights


def _pruned(wide: Weights) -> Weights:
    """Keep the units that weigh most in the next dense layer."""
    weights = dict(wide)
    for n in range(0, len(TAPS), 2):  # a dense layer, with the depthwise one that follows it
        top, is_last = min(n + 1, len(TAPS) - 1), n == len(TAPS) - 1
        reader = "last" if is_last else f"{n + 2}.dense"
        worth = np.abs(weights[f"{top}.scale"]) * np.linalg.norm(weights[reader], axis=1)
        kept = np.sort(np.argsort(-worth)[: NARROW[n].units])
        own = (f"{n}.", f"{top}.")
        weights |= {name: x[..., kept] for name, x in weights.items() if name.startswith(own)}
        weights[reader] = weights[reader][kept]
    return weights


def as_model(weights: Weights, examples: Examples) -> ChipModel:
    # The rule reads only differences of scores. So with the onset's output added to every key's,
    # it can stand as the score of no sound, and the host gets it at no cost.
    last, biases = weights["last"].copy(), weights["biases"].copy()
    last[:, :-1] += last[:, -1:]
    biases[:-1] += biases[-1]
    layers = [*folded(NARROW, weights), FloatLayer(last.T[:, None], biases, 1, False)]
    return ChipModel(
        labels=tuple(map(key_name, KEYS)),
        temperature=1.0,
        about={"notice": (SHIPPED / "pitch.NOTICE").read_text(encoding="utf-8")},
        thresholds=Thresholds(0.3, 1.0, 0.0),
        integers=Recogniser(FRONT_END, quantise(layers, _sample(examples)), RULE, KEYS[0]),
        timing=TIMING,
        least_presence=0.5,
        onset_weight=0.0,
        snap_to_onsets=False,
    )
