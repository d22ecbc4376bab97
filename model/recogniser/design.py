"""A recogniser, described as data. The front end is built into a chip; the rest is loaded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from houghchip.model.bank import BANK, BankConfig
from houghchip.model.bank.config import LOWER, UPPER
from houghchip.model.design import HASH_BYTES, DesignKind, short_hash
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError, require_range

FRAME = 1024  # samples: 23 ms
STEP = 2 * FRAME  # the usual step of a network. Each recogniser has its own in `step`
#: What is measured of each band in a frame.
MEASURES = "level", "period", "jitter", "votes"
#: The network's inputs for each band of a frame. docs/recogniser.md describes them.
BAND_FEATURES = "shape", "change", "period", "jitter", "votes"
#: Its inputs for the frame as a whole.
FRAME_FEATURES = "fall", "rise"
#: A mean over a frame's edges is a whole number in units of 1 / FINE.
FINE = 32
#: A lead of this much makes a class e times as likely as the next.
SCORE_UNIT = 64

# The limits of what a chip can hold.
MAX_PERIOD = 1023  # of a channel, in units of 1 / FINE
MAX_LAYERS = 16
MAX_UNITS = 256  # in a layer, and features in a step
MAX_KERNEL = 16
MAX_DILATION = 16
MAX_WEIGHT = 127
MAX_BIAS = (1 << 23) - 1
MAX_SHIFT = 23
MOST_ACTIVE = 255  # the largest output of a hidden unit
MAX_SCORE = 32767
MAX_PATIENCE = 255  # the longest attack or hold of a rule, in steps
MIDI_KEYS = 128


@dataclass(frozen=True)
class FrontEnd:
    """All that comes before the network: the filters of the bands, and the array behind them."""

    #: Only its channels and its array are used. A recogniser has no trigger and no windows.
    bank: BankConfig
    #: The period at the middle of each channel's band, in units of 1 / FINE of its own samples.
    periods: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.periods) != len(self.bank.channels):
            raise InputError("a front end needs a period for each channel")
        require_range("a channel's period", self.periods, 1, MAX_PERIOD)

    @property
    def sample_rate(self) -> int:
        return self.bank.sample_rate

    @property
    def feature_names(self) -> list[str]:
        """The features of one frame, in order."""
        bands = range(len(self.bank.channels))
        by_band = [f"band{band}_{name}" for band in bands for name in BAND_FEATURES]
        return [*by_band, *FRAME_FEATURES]

    @cached_property
    def identity(self) -> bytes:
        """The first half of a recogniser's identity. Flashed boards depend on the text hashed."""
        channels = [(channel.octave, channel.taps) for channel in self.bank.channels]
        array = self.bank.array
        sizes = array.sample_rate, array.classes, array.threshold
        return short_hash(f"{channels} {array.sine_table} {sizes} {self.periods}")


# The periods with which BANK was designed: two bands in each of seven octaves, and three higher.
_BAND_PERIODS = [LOWER, UPPER] * 7 + [LOWER / 2, UPPER / 2, LOWER / 4]
#: The front end of every board, and of every model that houghchip trains.
FRONT_END = FrontEnd(BANK, tuple(round(FINE * period) for period in _BAND_PERIODS))


@dataclass(frozen=True, eq=False)
class Layer:
    """A convolution over time. Tap k sees the input of `k * dilation` steps ago."""

    #: [unit, tap, input]. In a depthwise layer a unit sees only the input of its own number, and
    #: the last axis has length 1.
    weights: NDArray[np.int8]
    biases: Integers
    #: For each unit, the bits that are dropped from its total.
    shifts: Integers
    dilation: int = 1
    depthwise: bool = False

    def __post_init__(self) -> None:
        arrays: list[NDArray[Any]] = [self.weights, self.biases, self.shifts]
        if not (
            all(array.dtype.kind == "i" for array in arrays)
            and self.weights.ndim == 3
            and self.biases.shape == self.shifts.shape == self.weights.shape[:1]
            and type(self.depthwise) is bool
            and (self.weights.shape[2] == 1 or not self.depthwise)
        ):
            raise InputError(
                "a layer needs whole numbers: weights, a bias and a shift for each unit"
            )
        require_range("a layer's number of units", [self.units], 1, MAX_UNITS)
        require_range("a layer's number of inputs", [self.inputs], 1, MAX_UNITS)
        require_range("a layer's kernel", [self.kernel], 1, MAX_KERNEL)
        require_range("a layer's dilation", [self.dilation], 1, MAX_DILATION)
        require_range("a weight", _extremes(self.weights), -MAX_WEIGHT, MAX_WEIGHT)
        require_range("a bias", _extremes(self.biases), -MAX_BIAS, MAX_BIAS)
        require_range("a shift", _extremes(self.shifts), 0, MAX_SHIFT)

    @property
    def units(self) -> int:
        return len(self.weights)

    @property
    def kernel(self) -> int:
        return int(self.weights.shape[1])

    @property
    def inputs(self) -> int:
        return self.units if self.depthwise else int(self.weights.shape[2])

    @property
    def reach(self) -> int:
        """How many earlier steps of its input it needs."""
        return (self.kernel - 1) * self.dilation


def _extremes(array: NDArray[Any]) -> list[int]:
    return [int(array.min()), int(array.max())]


@dataclass(frozen=True)
class Rule:
    """When a span opens and closes. A class's lead is its score less the best of all others."""

    #: How many classes, from the first, can open a span. The others are sounds to be ignored.
    named: int
    #: A span opens once the best named class has had this lead for `attack` steps in a row.
    threshold: int
    attack: int
    #: It closes once the lead of its class has been under this for `hold` steps in a row.
    release: int
    hold: int

    def __post_init__(self) -> None:
        require_range("the number of named classes", [self.named], 1, MAX_UNITS - 1)
        require_range("a threshold", [self.threshold], -MAX_SCORE, MAX_SCORE)
        require_range("a release", [self.release], -MAX_SCORE, self.threshold)
        require_range("an attack", [self.attack], 1, MAX_PATIENCE)
        require_range("a hold", [self.hold], 1, MAX_PATIENCE)


@dataclass(frozen=True, eq=False)
class Recogniser:
    """A front end, a network with ReLU between its layers, and the rule that reads its scores.

    In each step the network takes the features of one frame or of two, as its first layer demands.
    """

    kind: ClassVar = DesignKind.RECOGNISER

    front_end: FrontEnd
    layers: tuple[Layer, ...]
    rule: Rule
    #: If the classes are notes a semitone apart, the MIDI key of the first. Otherwise it is 0.
    first_key: int = 0

    def __post_init__(self) -> None:
        require_range("the number of layers", [len(self.layers)], 1, MAX_LAYERS)
        if tuple(layer.inputs for layer in self.layers) != self.sizes[:-1]:
            raise InputError("a recogniser's layers must fit its front end and one another")
        if self.rule.named >= self.classes:
            raise InputError("a recogniser needs a class that stands for no sound")
        if self.first_key:
            require_range("the first key", [self.first_key], 1, MIDI_KEYS - self.rule.named)

    @property
    def sample_rate(self) -> int:
        return self.front_end.sample_rate

    @cached_property
    def step_frames(self) -> int:
        """The frames in a step."""
        return 1 if self.layers[0].inputs == len(self.front_end.feature_names) else 2

    @property
    def step(self) -> int:
        """The samples in a step."""
        return self.step_frames * FRAME

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of features in a step, and then the number of units in each layer."""
        features = len(self.front_end.feature_names) * self.step_frames
        return features, *(layer.units for layer in self.layers)

    @property
    def classes(self) -> int:
        return self.layers[-1].units

    @property
    def weights(self) -> int:
        """The number of weights, which is also the number of multiplications in a step."""
        return sum(layer.weights.size for layer in self.layers)

    @cached_property
    def identity(self) -> bytes:
        """A hash of the front end, then a hash of the network and the rule.

        A `first_key` replaces the last byte, so that a chip needs no other register for it.
        """
        layers = [
            (x.weights.tolist(), x.biases.tolist(), x.shifts.tolist(), x.dilation, x.depthwise)
            for x in self.layers
        ]
        rule = self.rule
        limits = rule.named, rule.threshold, rule.attack, rule.release, rule.hold
        hashes = self.front_end.identity + short_hash(f"{layers} {limits}")
        if self.first_key:
            return hashes[:-1] + bytes([self.first_key])
        return hashes

    @property
    def description(self) -> str:
        return (
            f"a recogniser of {self.rule.named} classes with {self.weights:,} weights "
            f"({self.identity[HASH_BYTES:][:4].hex()})"
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recogniser) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __repr__(self) -> str:
        return f"Recogniser({self.identity.hex()})"
