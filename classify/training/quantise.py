"""Turns a trained network into the chip's integers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from houghchip.classify.training.shape import Shape
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import Layer
from houghchip.model.recogniser.design import (
    MAX_BIAS,
    MAX_SHIFT,
    MAX_WEIGHT,
    MOST_ACTIVE,
    SCORE_UNIT,
)
from houghchip.model.recogniser.golden import outputs, totals

HEADROOM = 1.1  # over the largest activation that was seen

EPSILON = 1e-4  # added to a variance in batch normalisation

Weights = dict[str, Floats]


class FloatLayer(NamedTuple):
    """As `Layer`, before rounding."""

    weights: Floats
    biases: Floats
    dilation: int
    depthwise: bool


def folded(shapes: Sequence[Shape], weights: Weights) -> list[FloatLayer]:
    """The hidden layers, with the inputs' scaling and the batch normalisation in their weights."""
    layers = []
    for n, (_, kernel, dilation) in enumerate(shapes):
        scale = weights[f"{n}.scale"] / np.sqrt(weights[f"{n}.variance"] + EPSILON)
        taps = weights[f"{n}.taps"].T[..., None] if kernel > 1 else weights[f"{n}.dense"].T[:, None]
        taps = taps * scale[:, None, None]
        biases: Floats = weights[f"{n}.offset"] - weights[f"{n}.mean"] * scale
        if not n:
            taps = taps * weights["gain"]
            biases = biases - taps[:, 0] @ weights["centre"]
        layers.append(FloatLayer(taps, biases, dilation, kernel > 1))
    return layers


def quantise(layers: Sequence[FloatLayer], inputs: Integers) -> tuple[Layer, ...]:
    """`inputs` are steps of a stream like those that the network was trained on.

    Each hidden unit has a step of its own, which the next layer's weights take up. The classes
    share one, so that their scores compare.
    """
    found: list[Layer] = []
    worth = np.ones(inputs.shape[1])  # of 1 in each input
    for weights, biases, dilation, depthwise in layers:
        last, units = len(found) == len(layers) - 1, len(biases)
        weights = weights * (worth[:, None, None] if depthwise else worth)
        steps = np.maximum(
            np.abs(weights).max(axis=(1, 2)) / MAX_WEIGHT, 2 * np.abs(biases) / MAX_BIAS
        )
        steps, shifts = np.maximum(steps, 1e-12), np.zeros(units, np.int64)
        if last:
            shifts = np.floor(-np.log2(steps * SCORE_UNIT)).astype(int).clip(0, MAX_SHIFT - 1)
            steps = 1 / SCORE_UNIT / 2.0**shifts
        exact = weights / steps[:, None, None]
        whole = np.rint(exact).clip(-MAX_WEIGHT, MAX_WEIGHT)
        # The bias makes up for what rounding does to the mean total.
        means = inputs.mean(axis=0)[:, None, None] if depthwise else inputs.mean(axis=0)
        biases = biases / steps + ((exact - whole) * means).sum(axis=(1, 2))
        layer = Layer(whole.astype(np.int8), _whole(biases), shifts, dilation, depthwise)
        past = np.pad(inputs, ((layer.reach, 0), (0, 0)))
        if not last:
            largest = np.maximum(totals(layer, past, np.float64).max(axis=0), 1) * HEADROOM
            shifts = np.ceil(np.log2(largest / MOST_ACTIVE)).astype(int).clip(0, MAX_SHIFT - 1)
        found.append(replace(layer, biases=_whole(biases + (1 << shifts) // 2), shifts=shifts))
        inputs = outputs(found[-1], totals(found[-1], past, np.float64), last=last)
        worth = steps * 2.0**shifts
    return tuple(found)


def _whole(biases: Floats) -> Integers:
    return np.rint(biases).clip(-MAX_BIAS, MAX_BIAS).astype(np.int64)
