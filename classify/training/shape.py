"""The shape of the recogniser's network, and the settings that size it for a board."""

from typing import NamedTuple

import numpy as np

from houghchip.classify.classifiers import checked
from houghchip.classify.features import Settings
from houghchip.model.capacity import Capacity
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FRAME, FRONT_END, STEP, Layer, Recogniser, Rule
from houghchip.model.recogniser.design import MAX_UNITS

INPUTS = len(FRONT_END.feature_names) * STEP // FRAME
#: The hidden layers' kernels and dilations. Those with a kernel are depthwise. The trunk hears
#: half a second, and is pretrained to tell what sounds. The head matches 1.4 s of that to a class.
TRUNK = (1, 1), (3, 1), (1, 1), (3, 1), (1, 1), (4, 2), (1, 1)
HEAD = (16, 2), (1, 1)
#: Of the pretrained trunk; and the most units in the last hidden layer.
WIDTH, TOP_WIDTH = 80, 48
#: With 0, `width` is the most up to WIDTH that fits, and `steps` go by the size of the data set.
DEFAULTS = {"width": 0, "steps": 0}
LIMITS = {"width": (0, MAX_UNITS), "steps": (0, 1_000_000)}


class Shape(NamedTuple):
    """Of one hidden layer."""

    units: int
    kernel: int
    dilation: int


def shapes_for(width: int, classes: int, capacity: Capacity) -> tuple[Shape, ...]:
    """The hidden layers. Many classes take room from the last. Raises InputError if none fit."""
    if classes >= MAX_UNITS:
        raise InputError(f"the chip tells at most {MAX_UNITS - 1} classes apart, not {classes}")
    for units in [width] if width else range(WIDTH, 0, -1):
        for top in range(min(units, TOP_WIDTH), min(units, TOP_WIDTH) // 3, -1):
            *lower, last = (Shape(units, *taps) for taps in TRUNK + HEAD)
            shapes = (*lower, last._replace(units=top))
            if capacity.has_room(blank := _blank(shapes, classes)):
                return shapes
    capacity.require_room(blank)
    raise AssertionError("there was no room")


def checked_settings(given: Settings) -> Settings:
    if unknown := sorted(set(given) - set(DEFAULTS)):
        raise InputError(
            f"the recogniser has no setting {unknown[0]!r}; it has {', '.join(DEFAULTS)}"
        )
    return checked(given, DEFAULTS, LIMITS)


def _blank(shapes: tuple[Shape, ...], classes: int) -> Recogniser:
    layers, inputs = [], INPUTS
    for units, kernel, dilation in (*shapes, Shape(classes + 1, 1, 1)):
        zeros = np.zeros(units, np.int64)
        weights = np.zeros((units, kernel, inputs if kernel == 1 else 1), np.int8)
        layers.append(Layer(weights, zeros, zeros, dilation, kernel > 1))
        inputs = units
    return Recogniser(FRONT_END, tuple(layers), Rule(1, 0, 1, 0, 1))
