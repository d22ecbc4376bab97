"""Trains the network that names kinds of sound: `python -m tools.pretraining.kinds DATA FOLDER`.

Training asks it what a user's classes sound like. It hears the shipped background, and single words
too, since a word between pauses is as short as a bark.
"""

import sys
from pathlib import Path

import jax
import numpy as np
import soundfile
from scipy.ndimage import maximum_filter1d

from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.recogniser.model import ChipModel
from houghchip.classify.recogniser.spans import Timing
from houghchip.classify.training import conditions
from houghchip.classify.training.background import SPEECH, Part, shipped_background
from houghchip.classify.training.network import Learner
from houghchip.classify.training.quantise import FloatLayer, folded, quantise
from houghchip.classify.training.shape import HEAD, TOP_WIDTH, TRUNK, WIDTH, Shape
from houghchip.classify.training.start import KINDS_FILE, pretrained
from houghchip.classify.training.surroundings import Surroundings
from houghchip.classify.training.threshold import rule_for
from houghchip.model.recogniser import FRONT_END, Recogniser
from tools import shipping
from tools.pretraining import taught
from tools.pretraining.start import FRAMES, batches

STEPS, LEARNING_RATE, WORD_FILES = 2500, 0.01, 200
LOUD = conditions.PEAK - 55  # a frame within 20 dB of its recording's peak has a kind
#: A kind of n frames is drawn n to this power times as often as a kind of one.
EVENNESS = 0.5
SHAPES = *(Shape(WIDTH, *taps) for taps in TRUNK + HEAD[:1]), Shape(TOP_WIDTH, *HEAD[1])


def loss(scores, kinds):
    """The last class, that of no sound, is never the answer."""
    logs = jax.nn.log_softmax(scores[:, -kinds.shape[1] :])
    return -(jax.nn.one_hot(kinds, logs.shape[-1]) * logs).sum() / kinds.size


def train(folder: Path, rooms: Surroundings) -> ChipModel:
    random, background = np.random.default_rng(0), shipped_background().of(Part.TRAINING)
    paths = [path for path in taught(folder) if path.parent.name == "words"][:WORD_FILES]
    sounds = (soundfile.read(path, dtype="float32")[0] for path in paths)
    words = [conditions.measured(conditions.as_recorded(s, random, rooms)) for s in sounds]
    measures = np.concatenate([background.measures, *map(conditions.levelled, words)])
    labels, kinds = np.unique(background.kinds, return_inverse=True)
    kinds, speech = np.repeat(kinds, background.lengths), list(labels).index(SPEECH)
    kinds = np.pad(kinds, (0, len(measures) - len(kinds)), constant_values=speech)
    chances = np.bincount(kinds)[kinds] ** (EVENNESS - 1)
    chances[len(background.measures) :] *= 6
    chances[-2 * FRAMES :] = 0
    starts = random.choice(len(kinds), 1 << 20, p=chances / chances.sum())
    kinds[maximum_filter1d(measures[:, 3:, 0].max(axis=1), 3) < LOUD] = -1
    noises = np.concatenate([conditions.measured(conditions.made_up_noise(n)) for n in range(100)])
    stream = batches(measures, np.arange(len(kinds)), kinds, noises, starts)
    learner = Learner(SHAPES, len(labels) + 1, loss, pretrained(), 0)
    for step in range(STEPS):
        learner.learn(*next(stream), LEARNING_RATE * min((step + 1) / 50, 1 - step / STEPS))
    weights = learner.weights
    last = FloatLayer(weights["last"].T[:, None], weights["biases"], 1, False)
    sample = [
        np.vstack(conditions.inputs_of(conditions.mixed(*next(stream)[:2]))) for _ in range(8)
    ]
    layers = quantise([*folded(SHAPES, weights), last], np.vstack(sample).astype(np.int64))
    return ChipModel(
        labels=tuple(labels.tolist()),
        temperature=1.0,
        thresholds=Thresholds(0.0, 1.0, 0.0),
        integers=Recogniser(FRONT_END, layers, rule_for(len(labels), 0, phrases=False)),
        timing=Timing(0.0, 0.0),
        least_presence=0.0,
        onset_weight=0.0,
        snap_to_onsets=False,
    )


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:])
    train(folder, Surroundings.of([], shipping.rooms(data))).save(KINDS_FILE)
