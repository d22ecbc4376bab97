"""Trains the pretrained start: `python -m tools.pretraining.start DATA FOLDER`.

The trunk of the recogniser hears altered copies of each recording, and learns to give what the
teacher heard in the clean one. So it learns speech sounds, and to ignore voices, rooms and noise.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from houghchip.classify import augmentation as alter
from houghchip.classify.training import conditions
from houghchip.classify.training.conditions import RATE
from houghchip.classify.training.network import Learner
from houghchip.classify.training.shape import TRUNK, WIDTH, Shape
from houghchip.classify.training.start import SPEECH_BANDS, START_FILE
from houghchip.classify.training.surroundings import Surroundings
from houghchip.model.recogniser import FRAME
from tools import shipping
from tools.pretraining import TEACHER_RATE, is_speech, taught

COPIES, SEMITONES, DIMENSIONS = 2, 3.0, 64
STEPS, LEARNING_RATE, SCENES, FRAMES = 20_000, 0.012, 24, 96
DELAY = 7  # frames by which the trunk may lag, and so hear what follows a sound


def targets_of(paths: Sequence[Path]) -> list[np.ndarray]:
    """The teacher's principal components, without what it owes to the position and the speaker."""
    vectors = [np.load(path.with_suffix(".npy")) for path in paths]
    sums, counts = np.zeros((max(map(len, vectors)), vectors[0].shape[1])), 0
    for own in vectors:
        sums[: len(own)] += own - own.mean(axis=0, dtype=np.float32)
        counts += np.arange(len(sums)) < len(own)
    by_position = (sums / (counts[:, None] + 10)).astype(np.float32)
    means = np.array([own.mean(axis=0, dtype=np.float32) for own in vectors])
    spoken = np.array([is_speech(path) for path in paths])
    means[~spoken] = means[spoken].mean(axis=0)

    def centred(number: int) -> np.ndarray:
        return vectors[number] - by_position[: len(vectors[number])] - means[number]

    sample = np.vstack([centred(number)[::8] for number in np.flatnonzero(spoken)])
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    # Half whitened, so that the strongest components count more but do not drown the others.
    variances, axes = variances[-DIMENSIONS:], axes[:, -DIMENSIONS:]
    projection = axes / variances**0.25 / np.sqrt(np.sqrt(variances).mean())
    return [(centred(n) @ projection).clip(-5, 5).astype(np.float16) for n in range(len(paths))]


def listen(paths: Sequence[Path], rooms: Surroundings) -> tuple[np.ndarray, ...]:
    """The measures of all copies end to end; for each frame its target's row; and the targets."""
    random, targets, measures, rows, row = np.random.default_rng(0), targets_of(paths), [], [], 0
    for path, own in zip(paths, targets, strict=True):
        signal = soundfile.read(path, dtype="float32")[0][: len(own) * RATE // TEACHER_RATE]
        for _ in range(COPIES + 2 * (path.parent.name == "talk")):  # real speakers are scarce
            dry = alter.transposed(signal, random.uniform(-1, 1) * SEMITONES)
            frames = len(dry) // FRAME
            measures.append(conditions.measured(conditions.as_recorded(dry, random, rooms), frames))
            rows.append(row + (np.arange(frames) + 0.5) * len(own) // frames)
        row += len(own)
    return np.concatenate(measures), np.concatenate(rows).astype(np.int32), np.vstack(targets)


def batches(
    measures: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    noises: np.ndarray,
    starts: np.ndarray,
) -> Iterator[tuple[np.ndarray, ...]]:
    """Stretches from any of the `starts`, at any speed and level, over the `noises`."""
    random, frames = np.random.default_rng(1), np.arange(FRAMES)
    while True:
        speeds = np.exp(random.uniform(-0.25, 0.2, (SCENES, 1)))
        played = random.choice(starts, (SCENES, 1)) + frames * speeds
        under = random.integers(len(noises) - FRAMES, size=(SCENES, 1)) + frames
        tracks = np.stack([measures[played := played.astype(int)], noises[under]])
        tracks[:, ::2] = conditions.rounded(tracks[:, ::2])
        levels = random.uniform(195, 350, SCENES)
        levels = np.stack([levels, levels - 10 - 200 * random.random(SCENES) ** 1.3])
        gains = (levels - tracks[..., 0].max(axis=(2, 3)))[..., None].astype(np.float32)
        gains = gains + conditions.microphones(2 * SCENES, random).reshape(2, SCENES, -1)
        yield tracks, gains[:, :, None], targets[rows[played[:, 1 : FRAMES - DELAY : 2]]]


def loss(outputs, targets):
    return ((outputs[:, -targets.shape[1] :] - targets)[:, 2:] ** 2).mean()


def pretrain(heard: tuple[np.ndarray, ...], noises: np.ndarray, steps: int = STEPS) -> dict:
    stream = batches(*heard, noises, np.arange(len(heard[0]) - 2 * FRAMES))
    sample = np.vstack(
        [np.vstack(conditions.inputs_of(conditions.mixed(*next(stream)[:2]))) for _ in range(20)]
    )
    start = {"centre": sample.mean(axis=0), "gain": 1 / sample.std(axis=0).clip(12, 60)}
    deaf = conditions.inputs_above(SPEECH_BANDS)
    shapes = [Shape(WIDTH, *taps) for taps in TRUNK]
    learner = Learner(shapes, DIMENSIONS, loss, start | {"gain": start["gain"] * ~deaf}, 0)
    losses = []
    for step in range(steps):
        rate = LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
        losses.append(learner.learn(*next(stream), rate))
        if len(losses) == 1000:
            print(step + 1, f"{np.mean(losses):.4f}", flush=True)
            losses.clear()
    weights = learner.weights | start
    weights["0.dense"][deaf] = 0
    return {name: array for name, array in weights.items() if name not in ("last", "biases")}


def noises_in(paths: Sequence[Path]) -> np.ndarray:
    """The measures of made-up noise, and of some of the sounds that are not a voice."""
    others = [path for path in paths if not is_speech(path) and path.parent.name != "song"]
    sounds = [soundfile.read(path, dtype="float32")[0] for path in others[::3]]
    sounds += map(conditions.made_up_noise, range(400))
    return np.concatenate([conditions.measured(sound) for sound in sounds])


if __name__ == "__main__":
    recordings, rooms = taught(Path(sys.argv[2])), shipping.rooms(Path(sys.argv[1]))
    weights = pretrain(listen(recordings, Surroundings.of([], rooms)), noises_in(recordings))
    np.savez_compressed(START_FILE, **{name: np.float32(array) for name, array in weights.items()})
