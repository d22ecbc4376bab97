"""The cores that are mutated, and the scripts that must catch their faults.

A core's scripts come with what catches most for its time first, so that the long ones run once.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from houghchip.hw.cores import FoldedCore, LoadableCore, ParallelCore, vectors
from houghchip.hw.cores.level import LevelStage, PipelinedLevel, SerialLevel
from houghchip.hw.cores.loadable import settings
from houghchip.hw.recogniser.core import RecogniserCore
from houghchip.hw.recogniser.loader import HEADER
from houghchip.hw.recogniser.vectors import (
    Shape,
    bad_images,
    bursts,
    extreme_recogniser,
    scenes,
    scripted_recogniser,
    tiny_recogniser,
)
from houghchip.hw.records import EDGE_FIELDS, INDEX_BITS, PHASE_BITS
from houghchip.model.bank import BANK, BankConfig, Channel
from houghchip.model.bank.config import BAND_SHIFT, LOWER, UPPER, band_pass
from houghchip.model.config import FULL_SCALE, GAINS, ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.golden import find_edges
from houghchip.model.level import FALL_SAMPLES, amplify
from houghchip.model.recogniser import FRAME, FrontEnd, Layer, Recogniser, Rule
from houghchip.model.recogniser.design import (
    MAX_BIAS,
    MAX_DILATION,
    MAX_KERNEL,
    MAX_PATIENCE,
    MAX_SCORE,
    MAX_SHIFT,
    MAX_UNITS,
)
from houghchip.model.recogniser.image import NETWORK_START, PREFIX_BYTES, USUAL_CAPACITY, to_image
from houghchip.sim.gates.simulator import LANES, PATIENCE, Run, Script
from houghchip.sim.signoff.equivalence import FORCE
from houghchip.sim.signoff.mutation import Subject

#: Every stage and width of `FRONT_END`'s core, with a tenth of its clocks a sample.
CHANNELS = (
    band_pass(6, LOWER, 64),
    band_pass(4, LOWER, 28),
    band_pass(4, UPPER, 28),
    Channel(0, (5461, 8191, 2730, -2730, -8191, -5461)),
)
SMALL_FRONT_END = FrontEnd(replace(BANK, channels=CHANNELS), (431, 431, 305, 108))


def parallel(config: ChipConfig, mutants: int = 500, length: int = 150_000) -> Subject:
    core = ParallelCore(config)
    return Subject(core, mutants, _array_scripts(core, config, length), "core.picker.phase")


def folded(config: ChipConfig, mutants: int = 300, length: int = 10_000) -> Subject:
    core = FoldedCore(config)
    return Subject(core, mutants, _array_scripts(core, config, length), "core.array.phase")


def loadable(config: ChipConfig, mutants: int = 300, length: int = 10_000) -> Subject:
    core = LoadableCore(config.size)
    scripts = [*_array_scripts(core, config, length // 2), _settings(core, length)]
    return Subject(core, mutants, scripts, "core.array.phase")


def level(stage: type[LevelStage], mutants: int = 300, streams: int = 180) -> Subject:
    return Subject(stage(), mutants, _level_scripts(streams))


def recogniser(mutants: int = 300) -> Subject:
    core, scripts = RecogniserCore(SMALL_FRONT_END), _recogniser_scripts(SMALL_FRONT_END)
    return Subject(
        core, mutants, scripts, "core.frames.filters.taken", _faint_sounds(SMALL_FRONT_END)
    )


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


def _recogniser_scripts(front_end: FrontEnd) -> Iterator[Script]:
    rng = np.random.default_rng(0)
    models = [tiny_recogniser(front_end, step_frames=frames) for frames in (1, 2)]
    script = Script("sounds", stall=0.5)
    script.load(to_image(models[0]))
    script.play(models[0], bursts(0, 2 * FRAME))
    yield script

    script = Script("networks", stall=0.3)
    for hidden in False, True:
        _play_silence(script, _every_shift(front_end, rng, hidden), 1)
    yield script

    yield _bad_images(front_end)

    script = Script("sounds")
    script.load(to_image(models[0]))
    script.play(models[0], _jumps(rng, 12))
    yield script

    script = Script("powers of two")
    script.load(to_image(models[0]))
    script.play(models[0], _powers_of_two(front_end.bank))
    yield script

    script = Script("networks", stall=0.3)
    for seed in range(12):
        _play_silence(script, tiny_recogniser(front_end, _shapes(rng), seed, 1 + seed % 2), 24)
    yield script

    script = Script("rules", stall=0.3)
    for bits in 14 * np.arange(0, 1, 0.01) ** 2:
        _play_silence(script, _close_contest(front_end, rng, bits), MAX_KERNEL)
    # From step to step one bit of the leader's number changes, so no attack of 2 is ever met.
    leaders = np.bitwise_xor.accumulate(1 << np.arange(MAX_KERNEL) % INDEX_BITS) ^ 0x55
    for attack in 1, 2:
        scores, rule = np.eye(MAX_UNITS, dtype=int)[leaders], Rule(MAX_UNITS - 1, 0, attack, 0, 1)
        model = scripted_recogniser(front_end, scores, rule, step_frames=1)
        _play_silence(script, model, MAX_KERNEL)
    _play_silence(script, _lowest_scores(front_end), MAX_KERNEL)
    yield script

    script = Script("patient rules")
    for attack, hold in (MAX_PATIENCE, 1), (1, MAX_PATIENCE), (0x55, 0xAA), (0xAA, 0x55):
        rule, rows = Rule(1, 0, attack, 0, hold), -(-attack // MAX_DILATION)
        scores = [[9, 0]] * min(rows, MAX_KERNEL - 1) + [[9, 0] if hold == 1 else [0, 9]]
        model = scripted_recogniser(front_end, scores, rule, 1, MAX_DILATION, step_frames=1)
        _play_silence(script, model, rows * MAX_DILATION + hold + 1)
    yield script

    script = Script("interruptions")
    for n in range(45):
        # Frames of two samples keep every stage at work, so a cut meets each in all its states.
        script.load(to_image(models[0]))
        script.hold(USUAL_CAPACITY.activation_bytes)  # it clears its activations
        script.standing[FORCE] = FRAME - 2
        script.feed(vectors.noise(12, n))
        script.hold(int(rng.integers(1, 2000)))
        script.stall, script.standing[FORCE] = n % 2, 0
        script.hold(int(rng.integers(1, 40)))
        script.hold(1, restart=n % 3 == 1, rst=n % 3 == 2)
        script.stall = 0
        _play_silence(script, models[0], 2, load=n % 3 != 1)
    yield script

    script = Script("sounds", idle=0.02, stall=0.9)
    script.load(to_image(models[1]))
    script.play(models[1], scenes(0, 8))
    script.trace = False
    script.play(None, scenes(1, 1))
    yield script

    script = Script("networks")
    _play_silence(script, extreme_recogniser(front_end), 16)
    # The origin of the delay lines goes half way round their ring.
    model = tiny_recogniser(front_end, [(2, 2, 3, False)], step_frames=1)
    _play_silence(script, model, USUAL_CAPACITY.activation_bytes // 2 + 8)
    yield script


def _bad_images(front_end: FrontEnd) -> Script:
    """Return a script of the benches' bad images, and of headers with each bit wrong in turn."""
    script = Script("bad images", idle=0.2, stall=0.5)
    model = scripted_recogniser(front_end, [[9, 0]], Rule(1, 0, 1, 0, 1))
    good = to_image(model)
    for bad in [*bad_images(model, USUAL_CAPACITY).values(), good[:-1]]:
        script.load(good)
        script.load(bad)
        script.play(None, np.zeros(2, np.int16))
    capacity = USUAL_CAPACITY
    largest = HEADER.const(
        {"activation_bytes": capacity.activation_bytes, "length": capacity.model_bytes}
    )
    for header in (
        good[PREFIX_BYTES:NETWORK_START],
        largest.as_bits().to_bytes(HEADER.size // 8, "little"),
    ):
        right = int.from_bytes(good[:PREFIX_BYTES] + header, "little")
        for bit in range(8 * NETWORK_START):
            script.load((right ^ 1 << bit).to_bytes(NETWORK_START + 2, "little"))
    return script


def _play_silence(script: Script, model: Recogniser, steps: int, load: bool = True) -> None:
    """Load a model and play it silence, of which the core is made to skip nearly all.

    With the high bits of its count of samples set, a frame ends after two. Silence leaves the
    front end as it finds it, so the records are those of whole frames.
    """
    if load:
        script.load(to_image(model))
    script.standing[FORCE] = FRAME - 2
    script.play(model, np.zeros(2 * steps * model.step_frames, np.int16))
    script.standing[FORCE] = 0
    script.runs[-1] = script.runs[-1]._replace(streams=[np.zeros(steps * model.step, np.int16)])


def _faint_sounds(front_end: FrontEnd) -> Script:
    """Return a script with other sound in each lane, of which half is barely more than silence.

    An error in a low bit of a filter reaches a feature only now and then, and most often in these.
    """
    script, model = Script("64 sounds at once"), tiny_recogniser(front_end, step_frames=1)
    rng, frames = np.random.default_rng(0), 6
    hiss = rng.normal(size=(LANES // 2, frames * FRAME)) * 2 ** rng.uniform(-1, 4, (LANES // 2, 1))
    streams = np.array([*np.rint(hiss), *(_jumps(rng, frames) for _ in hiss)], np.int16)
    script.load(to_image(model))
    for n, samples in enumerate(streams.T, start=1):
        script.hold(PATIENCE, "i_ready", i_valid=1, i_sample=samples, i_last=n == frames * FRAME)
    script.hold(PATIENCE, "always", 1)
    script.hold(100)  # the other lanes may have more records of spans to send
    actions = range(len(script.actions))
    script.runs += [Run(model, [samples], actions, lane) for lane, samples in enumerate(streams)]
    return script


def _every_shift(front_end: FrontEnd, rng: np.random.Generator, hidden: bool) -> Recogniser:
    """Return a recogniser whose scores or hidden units are in range, or out by one high bit."""
    units, inputs = MAX_UNITS // (1 + hidden), len(front_end.feature_names)
    shifts = np.arange(units) % (MAX_SHIFT + 1)
    least, most = (0, 1 << 8) if hidden else (-MAX_SCORE, MAX_SCORE)
    biases = rng.integers(least << shifts, most << shifts)
    biases ^= (rng.random(units) < 0.3) << rng.integers(MAX_SHIFT, size=units)
    biases = np.sign(biases) * (abs(biases) & MAX_BIAS)
    layers = [Layer(np.zeros((units, 1, inputs), np.int8), biases, shifts)]
    if hidden:
        zeros = np.zeros(units, int)
        layers.append(Layer(np.ones((units, 1, 1), np.int8), zeros, zeros, depthwise=True))
    return Recogniser(front_end, tuple(layers), Rule(1, 0, 1, 0, 1))


def _shapes(rng: np.random.Generator) -> list[Shape]:
    """Return three layers of any kernel and dilation, which fit the usual capacity."""
    units = rng.integers(2, 7, 3).tolist()
    kernels = rng.integers(1, [5, MAX_KERNEL + 1, MAX_KERNEL + 1]).tolist()
    dilations = rng.integers(1, MAX_DILATION + 1, 3).tolist()
    depthwise = False, bool(rng.integers(2)), False
    units[1] = units[0] if depthwise[1] else units[1]
    return list(zip(units, kernels, dilations, depthwise, strict=True))


def _close_contest(front_end: FrontEnd, rng: np.random.Generator, bits: float) -> Recogniser:
    """Return a recogniser whose scores, leads and rule lie within about 2**bits of each other."""
    gain, spread = int(2 ** min(bits, 7.9)), int(2 ** max(bits - 8, 1))
    classes = int(rng.integers(2, 7))
    named = int(rng.integers(1, classes))
    scores = rng.integers(-spread, spread + 1, (MAX_KERNEL, classes))
    # All scores share any high bits, and the named classes may be far ahead of the rest or behind.
    common, advantage = rng.integers(-(1 << 14), 1 << 14, 2) * [1, rng.integers(3)]
    biases = common + rng.integers(gain, size=classes) + advantage * (np.arange(classes) < named)
    lead = advantage if advantage < 0 or named == 1 else 0
    limits = lead + rng.integers(-spread * gain, spread * gain + 1, 2)
    release, threshold = sorted(limits.clip(-MAX_SCORE, MAX_SCORE).tolist())
    attack, hold = rng.choice([1, 1, 2, 3], 2).tolist()
    rule = Rule(named, threshold, attack, release, hold)
    model = scripted_recogniser(front_end, scores, rule, gain, step_frames=1)
    return replace(model, layers=(model.layers[0], replace(model.layers[1], biases=biases)))


def _lowest_scores(front_end: FrontEnd) -> Recogniser:
    """Return a recogniser whose scores are the lowest there are in every second step.

    In the steps between, a score has its low bits set, of which nothing may stay in the maxima.
    """
    scores = [[0, 126], [0, 0]] * (MAX_KERNEL // 2)
    model = scripted_recogniser(front_end, scores, Rule(1, 0, 1, 0, 1), step_frames=1)
    scorer = replace(model.layers[1], biases=np.full(2, -MAX_SCORE))
    return replace(model, layers=(model.layers[0], scorer))


def _powers_of_two(bank: BankConfig) -> Samples:
    """Return a frame of pulses, which give the last band each magnitude that has a single bit set.

    At the start of a stream the gain is highest, so that bit alone must saturate the amplifier.
    """
    taps, pulses = np.array(bank.channels[-1].taps[::-1]), []
    offsets = np.random.default_rng(0).integers(-500, 500, (50_000, len(taps)))
    for bit in range(magnitude_bits(bank)):
        nearby = (1 << bit + BAND_SHIFT) // abs(taps).sum() * np.sign(taps) + offsets
        pulses.append(nearby[nearby @ taps >> BAND_SHIFT == 1 << bit][0])
    return np.resize(np.pad(pulses, [(0, 0), (0, 7)]), FRAME).astype(np.int16)


def _jumps(rng: np.random.Generator, frames: int) -> Samples:
    """Return frames of tones at any level, of which half swell from there to clipping."""
    n = np.arange(frames * FRAME)
    level = np.repeat(2 ** rng.uniform(-1, 15, frames), FRAME)
    swell = 2 ** (n % FRAME / FRAME * np.repeat(rng.choice([0, 16], frames), FRAME))
    period = np.repeat(rng.choice([3.4, 6.7, 152, 215, 860], frames), FRAME)
    wave = level * swell * np.sin(2 * np.pi * np.cumsum(1 / period))
    return np.asarray(np.rint(wave).clip(-FULL_SCALE, FULL_SCALE - 1), np.int16)
