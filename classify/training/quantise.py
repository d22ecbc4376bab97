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

#: A network's arrays by name, so that a pretrained start is a plain file of arrays.
#:
#:     centre, gain                               [input]         standardise the inputs
#:     N.dense                                    [input, unit]   hidden layer N, if it is dense
#:     N.taps                                     [tap, unit]     or if it is depthwise
#:     N.mean, N.variance, N.scale, N.offset      [unit]          its batch normalisation
#:     last, biases                               [unit, output]  the last layer; and [output]
Weights = dict[str, Floats]

EPSILON = 1e-4  # added to a variance in batch normalisation
HEADROOM = 1.1  # a unit's range is this many times the largest activation that was seen


class FloatLayer(NamedTuple):
    """As `Layer`, before rounding."""

    weights: Floats
    biases: Floats
    dilation: int
    depthwise: bool


def to_integers(shapes: Sequence[Shape], weights: Weights, sample: Integers) -> tuple[Layer, ...]:
    """Return the network as the chip runs it. `sample` has inputs like those it was trained on.

    Each hidden unit's integer has a scale of its own, which the next layer's weights make up for.
    The outputs share one scale, so that their scores compare.
    """
    *hidden, last = folded(shapes, weights)
    layers = []
    values = sample
    scales = np.ones(sample.shape[1])  # what 1 stands for in each of the values
    for float_layer in hidden:
        layer, scales = _hidden_layer(_for_inputs_of(scales, float_layer), values)
        values = outputs(layer, _totals(layer, values), last=False)
        layers.append(layer)
    return (*layers, _last_layer(_for_inputs_of(scales, last), values))


def folded(shapes: Sequence[Shape], weights: Weights) -> list[FloatLayer]:
    """Return the layers, with the inputs' scaling and the batch normalisation in their weights.

    A pretrained trunk has no last layer.
    """
    layers = []
    for layer, (_, kernel, dilation) in enumerate(shapes):
        if kernel == 1:
            taps = weights[f"{layer}.dense"].T[:, None, :]
        else:
            taps = weights[f"{layer}.taps"].T[:, :, None]
        scale = weights[f"{layer}.scale"] / np.sqrt(weights[f"{layer}.variance"] + EPSILON)
        taps = taps * scale[:, None, None]
        biases: Floats = weights[f"{layer}.offset"] - weights[f"{layer}.mean"] * scale
        if layer == 0:
            taps = taps * weights["gain"]
            biases = biases - taps[:, 0] @ weights["centre"]
        layers.append(FloatLayer(taps, biases, dilation, depthwise=kernel > 1))
    if "last" in weights:
        taps = weights["last"].T[:, None, :]
        layers.append(FloatLayer(taps, weights["biases"], dilation=1, depthwise=False))
    return layers


def _for_inputs_of(scales: Floats, layer: FloatLayer) -> FloatLayer:
    """Return the layer that gives the same outputs from integers of these scales."""
    return layer._replace(weights=layer.weights * _along_inputs(scales, layer))


def _along_inputs(values: Floats, layer: FloatLayer) -> Floats:
    """Shape a value for each input so that it lines up with the layer's weights."""
    return values[:, None, None] if layer.depthwise else values


def _hidden_layer(layer: FloatLayer, inputs: Integers) -> tuple[Layer, Floats]:
    """Return the layer with the least shifts that keep each unit in a byte, and their scales."""
    scales = _finest_scales(layer)
    unshifted = _rounded(layer, scales, inputs)
    largest = np.maximum(_totals(unshifted, inputs).max(axis=0), 1) * HEADROOM
    shifts = np.ceil(np.log2(largest / MOST_ACTIVE)).astype(int).clip(0, MAX_SHIFT - 1)
    return _shifted(unshifted, shifts), scales * 2.0**shifts


def _last_layer(layer: FloatLayer, inputs: Integers) -> Layer:
    """Return the layer with the finest weights from which a shift gives scores in SCORE_UNITs."""
    spare_bits = -np.log2(_finest_scales(layer) * SCORE_UNIT)
    shifts = np.floor(spare_bits).astype(int).clip(0, MAX_SHIFT - 1)
    return _shifted(_rounded(layer, 2.0**-shifts / SCORE_UNIT, inputs), shifts)


def _finest_scales(layer: FloatLayer) -> Floats:
    """Return the least that 1 in each unit's total can stand for, so that its integers fit."""
    for_weights = np.abs(layer.weights).max(axis=(1, 2)) / MAX_WEIGHT
    for_biases = np.abs(layer.biases) / (MAX_BIAS / 2)  # the other half is for the corrections
    return np.asarray(np.maximum(for_weights, for_biases).clip(min=1e-12))


def _rounded(layer: FloatLayer, scales: Floats, inputs: Integers) -> Layer:
    exact = layer.weights / scales[:, None, None]
    whole = np.rint(exact).clip(-MAX_WEIGHT, MAX_WEIGHT)
    # The bias makes up for what rounding does to the mean total.
    lost = (exact - whole) * _along_inputs(inputs.mean(axis=0), layer)
    biases = np.rint(layer.biases / scales + lost.sum(axis=(1, 2)))
    biases = biases.clip(-MAX_BIAS, MAX_BIAS).astype(np.int64)
    no_shifts = np.zeros_like(biases)
    return Layer(whole.astype(np.int8), biases, no_shifts, layer.dilation, layer.depthwise)


def _shifted(layer: Layer, shifts: Integers) -> Layer:
    half = (1 << shifts) // 2  # so that the shift rounds to the nearest
    return replace(layer, biases=(layer.biases + half).clip(max=MAX_BIAS), shifts=shifts)


def _totals(layer: Layer, inputs: Integers) -> Integers:
    from_silence = np.pad(inputs, ((layer.reach, 0), (0, 0)))
    return totals(layer, from_silence, np.float64)  # which is exact here, and much quicker
