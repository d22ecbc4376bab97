"""The cores that are mutated, and the scripts that must catch their faults.

A core's scripts come with what catches most for its time first, so that the long ones run once.
"""

import random
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from houghchip.hw.cores import FoldedCore, LoadableCore, ParallelCore, vectors
from houghchip.hw.cores.level import LevelStage, PipelinedLevel, SerialLevel
from houghchip.hw.cores.loadable import settings
from houghchip.hw.records import EDGE_FIELDS, PHASE_BITS
from houghchip.model.config import FULL_SCALE, GAINS, ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.golden import find_edges
from houghchip.model.level import FALL_SAMPLES, amplify
from houghchip.sim.gates.simulator import Script
from houghchip.sim.signoff.equivalence import FORCE
from houghchip.sim.signoff.mutation import Subject
from houghchip.sim.signoff.recogniser_stimulus import recogniser


def parallel(config: ChipConfig, mutants: int = 500, length: int = 150_000) -> Subject:
    core = ParallelCore(config)
    return Subject(core, mutants, _array_scripts(core, config, length), ["core.picker.phase"])


def folded(config: ChipConfig, mutants: int = 300, length: int = 10_000) -> Subject:
    core = FoldedCore(config)
    return Subject(core, mutants, _array_scripts(core, config, length), ["core.array.phase"])


def loadable(config: ChipConfig, mutants: int = 300, length: int = 10_000) -> Subject:
    core = LoadableCore(config.size)
    scripts = [*_array_scripts(core, config, length // 2), _settings(core, length)]
    return Subject(core, mutants, scripts, ["core.array.phase"])


def level(stage: type[LevelStage], mutants: int = 300, streams: int = 180) -> Subject:
    return Subject(stage(), mutants, _level_scripts(streams))


SUBJECTS: dict[str, Callable[[], Subject]] = {
    "parallel": lambda: parallel(ChipConfig()),
    "folded": lambda: folded(ChipConfig()),
    "loadable": lambda: loadable(ChipConfig()),
    "serial-level": lambda: level(SerialLevel),
    "pipelined-level": lambda: level(PipelinedLevel),
    "recogniser": recogniser,
}
Array = ParallelCore | FoldedCore | LoadableCore


def _array_scripts(core: Array, config: ChipConfig, length: int) -> Iterator[Script]:
    """Yield the benches' corners, pauses and resets, and then some `length` samples."""
    span, rng, pace = config.span, random.Random(0), core.clocks_per_sample
    dense = vectors.dense(config, span + 40)

    def set_up(script: Script) -> Script:
        if isinstance(core, LoadableCore):
            script.feed(settings(core.size, config))
        return script

    def reset(script: Script) -> None:
        script.hold(rng.randrange(pace))
        script.hold(1, rst=1)
        script.stall = 0
        set_up(script).play(config, np.array(vectors.ramp(config, config.classes), np.int16))

    script = set_up(Script("corners"))
    script.play(config, *vectors.corners(config).values())
    yield script

    script = set_up(Script("pauses"))
    for seed, (script.idle, script.stall) in enumerate([(0.5, 0.5), (0.9, 0.9), (0, 0.99)]):
        rough = vectors.rough_edges(config, 3 * span, seed)
        script.play(config, rough, dense, vectors.noise(span, seed))
    yield script

    script = set_up(Script("late phases"))
    for bit in range(8, PHASE_BITS + 1):
        # The phase soon carries into this bit. Those above it are all clear, and then all set.
        for higher in 0, (1 << PHASE_BITS) - (2 << bit):
            _play_late(script, config, pace, (1 << bit) - 32 | max(higher, 0))
    yield script

    script = set_up(Script("resets"))
    # Between them, these edges have every bit of the votes and of the class set.
    ramps = vectors.ramp(config, config.classes), vectors.ramp(config, config.classes - 1, 31)
    for ramp, cut in product(ramps, range(span, span + 6 + 24 // pace)):
        script.feed(np.resize(ramp, cut).astype(np.int16))
        reset(script)
    for script.stall in [0, 1] * (50 if pace == 1 else 8):
        # A stalled core takes no more samples, so these are offered without waiting for it.
        for n in range(rng.randint(1, len(dense) + span + 20)):
            sample, left = dense[n % len(dense)], len(dense) - n
            script.hold(pace, i_sample=sample, i_valid=left > 0, i_last=left == 1)
        reset(script)
    yield script

    # An element clocks only columns that have votes, so each must see a column's first few.
    script = set_up(Script("late first votes"))
    for _ in range(length // 200):
        ramp = vectors.ramp(config, rng.randint(1, config.classes))
        start = rng.randrange(len(ramp))
        script.play(config, np.array([0] * start + ramp[start:], np.int16))
    yield script

    if isinstance(core, ParallelCore):
        script = Script("close contests")
        script.play(config, *_close_contests(config))
        yield script

    for seed, samples in enumerate([length // 10, length], start=8):
        script = set_up(Script("random edges", idle=0.01))
        script.play(config, vectors.rough_edges(config, samples, seed))
        script.play(config, *_near_limits(config, samples // 2, seed))
        yield script


def _close_contests(config: ChipConfig) -> Iterator[Samples]:
    """Yield edges in which two classes have the same number of votes, or differ by one.

    The classes are a power of two apart, so that they meet in each round of the picker. The lower
    class gets the first lags, because it cannot reach the later ones.
    """
    distances = [1 << bit for bit in range(config.classes.bit_length())]
    for low, distance in product(range(1, config.classes), distances):
        if low + distance > config.classes:
            continue
        low_ramp = vectors.ramp(config, low)
        high_ramp = vectors.ramp(config, low + distance)
        for low_votes in range(config.threshold, len(low_ramp)):
            for high_votes in low_votes - 1, low_votes, low_votes + 1:
                end = 1 + low_votes + high_votes
                if end <= len(high_ramp):
                    edge = low_ramp[: 1 + low_votes] + high_ramp[1 + low_votes : end]
                    yield np.array(edge, np.int16)


def _near_limits(config: ChipConfig, length: int, seed: int) -> list[Samples]:
    """Return edges of every class, whose samples share some hexadecimal digits with its limits.

    Each is a stream of its own, so that no column before it can hide it.
    """
    classes, rng = range(1, config.classes + 1), np.random.default_rng(seed)
    limits = np.resize([y for c in classes for y in vectors.ramp(config, c)], length)
    places = 16 ** np.arange(4)
    changed = rng.random((length, 4)) < [0.7, 0.6, 0.4, 0.2]  # most votes stay near their class
    steps = rng.choice([-1, 1] * 8 + [*range(16)], (length, 4)) * changed
    samples = (limits[:, None] // places + steps) % 16 @ places * (limits > 0)
    return np.split(samples.astype(np.uint16).view(np.int16), np.flatnonzero(limits == 0)[1:])


def _play_late(script: Script, config: ChipConfig, pace: int, skipped: int) -> None:
    """Play edges as if `skipped` more samples of silence came first, which is a multiple of 32.

    No simulation reaches the top of the phase, so its bits are set while one sample passes.
    """
    silence = np.zeros(config.span + 10, np.int16)
    edges = np.concatenate([vectors.dense(config, 40), vectors.rough_edges(config, 40, skipped)])
    for samples, script.standing[FORCE] in (silence[1:], 0), (silence[:1], skipped):
        script.feed(samples)
        script.hold(3 * pace + 30)
    script.standing[FORCE] = 0
    stream = np.concatenate([silence, edges])
    words = np.array(vectors.output_words(find_edges(config, stream), len(stream)))
    words[:, 0] = (words[:, 0] + skipped) % (1 << PHASE_BITS)
    script.play(dict(zip(EDGE_FIELDS, words.T, strict=True)), edges)


def _settings(core: LoadableCore, length: int) -> Script:
    """Return a script that loads random patterns, thresholds and gains, and plays to each."""
    script, size, rng = Script("settings", 0.2, 0.2), core.size, np.random.default_rng(0)
    for seed in range(length // 400):
        span = size.span if seed % 2 else int(rng.integers(2, size.span))
        pattern = np.cumsum(1e-4 + rng.random(span) ** rng.choice([1, 30]))
        config = ChipConfig(
            classes=size.classes,
            threshold=int(rng.integers(1, span + 1) if seed % 3 == 0 else rng.integers(1, 3)),
            pattern=tuple(pattern / pattern[-1]),
            max_gain=GAINS[seed % len(GAINS)],
        )
        script.feed(settings(size, config)[: rng.integers(2 * size.span + 2)])  # and start again
        script.hold(1, rst=1)
        script.feed(settings(size, config))
        edges = vectors.rough_edges(config, 300, seed)
        script.play(config, edges // config.max_gain, _levels(rng, config.max_gain))
        script.hold(1, rst=1)
    return script


def _level_scripts(streams: int) -> Iterator[Script]:
    rng = np.random.default_rng(0)
    for count in len(GAINS), streams:
        script = Script("peaks and shares")
        for n in range(count):
            gain, (script.idle, script.stall) = GAINS[n % len(GAINS)], rng.choice([0, 0.5], 2)
            floor, pair = FULL_SCALE // gain, (_levels(rng, gain), _levels(rng, gain))
            script.standing["first_peak"] = floor - 1
            script.hold(1)
            if n % 2:  # a reset cuts a stream short
                script.feed(_levels(rng, gain))
                script.hold(int(rng.integers(20)))
                script.hold(1, rst=1)
            shares = np.concatenate([amplify(x, 0, floor - 1, floor)[0] for x in pair])
            script.play({"sample": shares.astype(np.int64)}, *pair)
        yield script


def _levels(rng: np.random.Generator, gain: int) -> Samples:
    """Return samples whose peak rises by any amount, or falls, at times to its floor.

    Most are within 1 of a round share of the peak, which gives the divider its longest carries.
    """
    floor, length = FULL_SCALE // gain, int(rng.integers(1, 4 * FALL_SAMPLES))
    peak, samples = floor - 1, []
    for n in range(length):
        bits = int(rng.integers(16))
        sample = (peak + 1) * int(rng.integers((1 << bits) + 1)) // (1 << bits)
        if rng.random() < (0.01 if n else 0.6):
            sample = peak + int(2 ** rng.uniform(0, 15))
        elif rng.random() < 0.05:
            sample = -int(rng.integers(FULL_SCALE))
        samples.append(min(sample + int(rng.integers(-1, 2)), FULL_SCALE - 1))
        _, peak = amplify(np.array(samples[-1:]), n, peak, floor)
    return np.array(samples, np.int16)
