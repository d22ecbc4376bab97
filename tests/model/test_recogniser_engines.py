"""The recogniser's golden model against hand-worked values, and the fast engine against it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import houghchip as hc
from houghchip.model.bank import SMALL_BANK, BankConfig
from houghchip.model.bank.config import band_pass
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import (
    FRAME,
    FRONT_END,
    STEP,
    FrontEnd,
    Layer,
    Recogniser,
    Recognition,
    Rule,
    fast,
    golden,
    stream,
)

OTHER = FrontEnd(
    replace(SMALL_BANK, array=hc.ChipConfig(1500, classes=6, threshold=2)), (300,) * 14
)
#: The lowest octave has only eight samples in a frame.
DEEP = FrontEnd(
    BankConfig((band_pass(7, 5, 63), band_pass(7, 11, 30), band_pass(1, 4, 9))),
    (160, 350, 128),
)


def random_recogniser(front_end=FRONT_END, seed=0):
    random, inputs, layers = np.random.default_rng(seed), 2 * len(front_end.feature_names), []
    for units, kernel, dilation, depthwise in (12, 1, 1, False), (12, 3, 2, True), (4, 2, 3, False):
        weights = random.integers(-127, 128, (units, kernel, 1 if depthwise else inputs), np.int8)
        biases = -100 * weights.sum(axis=(1, 2), dtype=int) + 8000
        layers.append(Layer(weights, biases, np.full(units, 7), dilation, depthwise))
        inputs = units
    return Recogniser(front_end, tuple(layers), Rule(3, 0, 1, -20, 2))


@pytest.fixture(scope="module")
def sound(demo_notes):
    noise = np.random.default_rng(0).integers(-32768, 32768, 9000).astype(np.int16)
    square = np.where(np.arange(9000) % 900 < 450, 32767, -32768).astype(np.int16)
    notes = [hc.load(path) >> n for n, path in enumerate(demo_notes[:6])]
    return np.concatenate([notes[0], noise, np.zeros(20000, np.int16), square, *notes[1:]])


@pytest.mark.parametrize("front_end", [FRONT_END, OTHER, DEEP], ids=["usual", "other", "deep"])
def test_the_fast_engine_measures_the_same(sound, front_end, variant):
    expected = golden.measure(front_end, sound)
    assert (expected.std(axis=0) > 0).all()
    assert np.array_equal(fast.measure(front_end, sound), expected)


@pytest.mark.parametrize("hz", [110, 440, 1000, 3000])
def test_edges_give_a_tones_frequency_within_its_band(hz):
    tone = np.rint(9000 * np.sin(2 * np.pi * hz * np.arange(44100) / 44100)).astype(np.int16)
    levels, periods, jitters, _ = golden.measure(FRONT_END, tone)[10:].mean(axis=0).T
    band = levels.argmax()
    samples = (
        (periods[band] + FRONT_END.periods[band]) / 32 * 2 ** FRONT_END.bank.channels[band].octave
    )
    assert 44100 / samples == pytest.approx(hz, rel=0.01) and jitters[band] < 32


def test_features_by_hand():
    measures = np.array([[[200, 0, 0, 0], [0] * 4], [[300, 9, 20, -8], [212, 64, -3, 0]]])
    first, peak = golden.features(measures, 1700)
    assert first.tolist() == [[160, 255, 137, 148, 120, 72, 191, 160, 126, 128, 124, 255]]
    assert peak == 1699


@settings(max_examples=8)
@given(st.lists(st.integers(0, 200_000), max_size=12))
def test_chunks_and_engines_change_nothing(sound, cuts):
    recogniser = random_recogniser()
    measures = fast.measure(
        FRONT_END, np.pad(sound, (FRAME, 0))[: len(sound) // STEP * STEP + FRAME]
    )
    whole = golden.features(measures)[0].reshape(len(sound) // STEP, -1)
    chunks = np.split(sound, sorted(cuts))
    found = Recognition.join(FastBackend().recognise(recogniser, chunks, trace=True))
    assert np.array_equal(found.features, whole)
    assert np.array_equal(found.scores, stream.Network(recogniser.layers)(whole))


def test_both_back_ends_find_the_same_spans(sound):
    fast_one, golden_one = (
        Recognition.join(backend.recognise(random_recogniser(), np.array_split(sound, pieces)))
        for backend, pieces in ((FastBackend(), 150), (GoldenBackend(), 1))
    )
    assert np.array_equal(fast_one.scores, golden_one.scores)
    assert fast_one.detections == golden_one.detections and len(golden_one.detections) > 2


@given(seed=st.integers(0, 2**32 - 1))
def test_the_fast_network_and_rule_are_the_golden_ones(variant, seed):
    random, layers = np.random.default_rng(seed), []
    first = inputs = int(random.choice([1, 16, 37, 256]))
    for _ in range(random.integers(1, 4)):
        depthwise, (kernel, dilation) = bool(random.integers(2)), random.integers(1, 17, 2).tolist()
        units = inputs if depthwise else int(random.choice([1, 5, 48, 256]))
        weights = random.integers(-127, 128, (units, kernel, 1 if depthwise else inputs), np.int8)
        biases = random.integers(-(2**23) + 1, 2**23, units) >> random.integers(0, 16, units)
        layers.append(Layer(weights, biases, random.integers(0, 16, units), dilation, depthwise))
        inputs = units
    pieces = np.split(random.integers(0, 256, (20, first)), [0, 1, 7])
    ours, theirs = (
        fast.Network(tuple(layers)),
        stream.GOLDEN.network(tuple(layers)),
    )
    assert all(np.array_equal(ours(piece), theirs(piece)) for piece in pieces)

    named, attack, hold, threshold = random.integers([1, 1, 1, -1], [4, 4, 4, 2]).tolist()
    rule = Rule(named, threshold, attack, threshold - int(random.integers(3)), hold)
    pieces = np.split(random.integers(-2, 3, (200, 4)), [0, 1, 50, 51])  # with many ties
    ours, theirs = fast.Detector(rule), golden.Detector(rule)
    for piece in pieces:
        assert list(ours.hear(piece)) == list(theirs.hear(piece)) and vars(ours) == vars(theirs)


def test_a_layer_by_hand():
    layer = Layer(np.array([[[1], [-2]], [[3], [0]]]), np.array([5, 0]), np.array([1, 0]), 2, True)
    totals = golden.totals(layer, np.array([[10, 1], [20, 2], [30, 3], [7, 100]]))
    assert totals.tolist() == [[15, 9], [-28, 300]]
    assert golden.outputs(layer, totals, last=False).tolist() == [[7, 9], [0, 255]]
    assert golden.outputs(layer, totals, last=True).tolist() == [[7, 9], [-14, 300]]


def test_the_rule_by_hand():
    first = [9, 0, 5, 5, 7, -9, 1, -9, -9, -9, -9, 5, 5]
    second = [-9] * 8 + [6, 6, 0, -9, -9]
    detector = golden.Detector(Rule(named=2, threshold=5, attack=2, release=0, hold=2))
    found = [*detector.hear(np.column_stack([first, second, [0] * 13])), *detector.close()]
    assert found == [(3, 6, 0, 7), (9, 10, 1, 6), (12, 12, 0, 5)]


@pytest.mark.parametrize(
    "change",
    [
        {"dilation": 17},
        {"shifts": np.full(12, 24)},
        {"biases": np.full(12, 1 << 23)},
        {"depthwise": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_layer_that_the_chip_cannot_hold_is_refused(change):
    with pytest.raises(InputError):
        replace(random_recogniser().layers[0], **change)
