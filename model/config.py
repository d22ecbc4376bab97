"""The one configuration from which every table and width of an array derives."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import ClassVar, Self

from houghchip.model.design import DesignKind, short_hash
from houghchip.model.errors import InputError

FULL_SCALE = 32768
MAX_SPAN = 1024
MAX_CLASSES = 256
MAX_SAMPLE_RATE = 768_000
MAX_GAIN = 256
GAINS = tuple(1 << bit for bit in range(MAX_GAIN.bit_length()))
#: The identity of a plain array: its centre frequency, sample rate, classes and threshold.
IDENTITY = struct.Struct("<dIHH")


@dataclass(frozen=True)
class ChipConfig:
    """The configuration of one Hough array, which looks for rising edges of one shape.

    The shape is a quarter period of a sine, unless you give a `pattern`. The defaults are those of
    Röver (2003).

    Parameters
    ----------
    centre_hz : float
        The frequency of the sine, in Hz. It must give a `span` of 1 to 1,024.
    sample_rate : int
        The rate of the input, in samples a second, up to 768,000.
    classes : int
        The number of amplitude classes, from 1 to 256.
    threshold : int
        The number of votes that make an edge, from 1 to `span`.
    pattern : sequence of float, optional
        The height of the edge at each lag from 1 on, as a share of its amplitude. There may be 1 to
        1,024 heights, above 0 and at most 1, and they must never fall. A pattern takes the place
        of the sine, so `centre_hz` cannot be given with it.
    max_gain : int
        For live sound, how far a level stage in front of the array may amplify: a power of two up
        to 256. The default of 1 is no level stage.

    Raises
    ------
    InputError
        If a value is out of its range. The message gives the limit.

    Examples
    --------
    >>> ChipConfig(centre_hz=440).span
    25
    >>> ChipConfig(pattern=[0.25, 0.5, 0.75, 1], classes=2).sine_table
    (16384, 32768, 49152, 65536)
    """

    kind: ClassVar = DesignKind.ARRAY

    centre_hz: float = 261.0
    sample_rate: int = 44100
    classes: int = 32
    threshold: int = 4
    pattern: Sequence[float] | None = None
    max_gain: int = 1

    def __post_init__(self) -> None:
        self._set_count("sample_rate", MAX_SAMPLE_RATE)
        self._set_count("classes", MAX_CLASSES)
        if self.pattern is None:
            self._set_centre()
        else:
            self._set_pattern(self.pattern)
        self._set_count("threshold", self.span, " (the span: no cell gets more votes)")
        if not isinstance(self.max_gain, Integral) or self.max_gain not in GAINS:
            raise InputError(
                f"max_gain must be a power of two from 1 to {MAX_GAIN}, not {self.max_gain!r}"
            )
        object.__setattr__(self, "max_gain", int(self.max_gain))

    def _set_centre(self) -> None:
        lowest = self.sample_rate / (4 * (MAX_SPAN + 1))
        highest = self.sample_rate / 4
        if not isinstance(self.centre_hz, Real) or not lowest < self.centre_hz <= highest:
            raise InputError(
                f"centre_hz must be above {lowest:.4g} and at most {highest:g} at "
                f"{self.sample_rate} samples a second (a span of 1 to {MAX_SPAN} elements), "
                f"not {self.centre_hz!r}"
            )
        object.__setattr__(self, "centre_hz", float(self.centre_hz))

    def _set_pattern(self, pattern: Sequence[float]) -> None:
        if self.centre_hz != ChipConfig.centre_hz:
            raise InputError(
                "a pattern takes the place of the sine: give it or centre_hz, not both"
            )
        try:
            heights = tuple(pattern)
        except TypeError:
            heights = None
        if heights is None or not all(isinstance(height, Real) for height in heights):
            raise InputError("a pattern must be a sequence of numbers, such as [0.2, 0.6, 0.9, 1]")
        if not 1 <= len(heights) <= MAX_SPAN:
            raise InputError(f"a pattern must have 1 to {MAX_SPAN} heights, not {len(heights)}")
        least = 0.5 / (self.classes * FULL_SCALE)  # anything less is 0 in the table
        for lag, height in enumerate(heights, start=1):
            if not least <= height <= 1:
                advice = ""
                if height > 1:
                    advice = ". Divide them by the largest"
                elif lag == 1 and height == 0:
                    advice = ". Leave out lag 0"
                raise InputError(
                    f"a pattern's heights must be from {least:.2g} to 1, but that at lag {lag} is "
                    f"{height}{advice}"
                )
            if lag > 1 and height < heights[lag - 2]:
                raise InputError(
                    f"a pattern must rise, but it falls from {heights[lag - 2]} to {height} at "
                    f"lag {lag}"
                )
        object.__setattr__(self, "centre_hz", ChipConfig.centre_hz)
        object.__setattr__(self, "pattern", tuple(map(float, heights)))

    def _set_count(self, name: str, limit: int, reason: str = "") -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or not 1 <= int(value) <= limit:
            raise InputError(
                f"{name} must be a whole number from 1 to {limit}{reason}, not {value!r}"
            )
        object.__setattr__(self, name, int(value))

    @property
    def span(self) -> int:
        """The length of the array: the samples in a quarter period, or in the pattern."""
        if self.pattern:
            return len(self.pattern)
        return math.floor(self.sample_rate / (4 * self.centre_hz))

    @cached_property
    def sine_table(self) -> tuple[int, ...]:
        """The sine or the pattern at lags 1 to `span`, times `classes * 32768`.

        Lag k is at index k - 1. Computing this table is the chip's only use of floating point.
        """
        angles = (
            2 * math.pi * self.centre_hz * lag / self.sample_rate for lag in range(1, self.span + 1)
        )
        heights = self.pattern or map(math.sin, angles)
        return tuple(math.floor(self.classes * FULL_SCALE * height + 0.5) for height in heights)

    @property
    def size(self) -> "ArraySize":
        """The smallest loadable core that runs this array."""
        return ArraySize(self.span, self.classes)

    @property
    def bare(self) -> Self:
        """This array without its level stage."""
        return self if self.max_gain == 1 else replace(self, max_gain=1)

    @property
    def is_plain(self) -> bool:
        """Whether it has the sine, and no level stage."""
        return self.pattern is None and self.max_gain == 1

    @property
    def options(self) -> str:
        """The options that give this array on the command line, each after a space."""
        values = {
            "centre-hz": (self.centre_hz, ChipConfig.centre_hz),
            "sample-rate": (self.sample_rate, ChipConfig.sample_rate),
            "classes": (self.classes, ChipConfig.classes),
            "threshold": (self.threshold, ChipConfig.threshold),
            "pattern": (",".join(map(repr, self.pattern or ())), ""),
            "max-gain": (self.max_gain, ChipConfig.max_gain),
        }
        return "".join(f" --{name} {x}" for name, (x, default) in values.items() if x != default)

    @property
    def identity(self) -> bytes:
        """The 16 bytes by which a board tells the host that it holds this array."""
        if self.is_plain:
            return IDENTITY.pack(self.centre_hz, self.sample_rate, self.classes, self.threshold)
        # A hash takes the place of the centre frequency. A sample rate of 0 marks that.
        shape = short_hash(f"{self.sine_table} {self.max_gain}")
        return shape + IDENTITY.pack(0, 0, self.classes, self.threshold)[len(shape) :]

    @classmethod
    def from_identity(cls, identity: bytes) -> Self:
        """Return the plain array that has this `identity`. Raises InputError if there is none."""
        centre_hz, sample_rate, classes, threshold = IDENTITY.unpack(identity)
        return cls(centre_hz, sample_rate, classes, threshold)

    @property
    def description(self) -> str:
        """A phrase that names this array in a message."""
        shape = f"a pattern of {self.span} lags" if self.pattern else f"{self.centre_hz:.15g} Hz"
        level = f", behind a gain of up to {self.max_gain}" if self.max_gain > 1 else ""
        return (
            f"an array for {shape} at {self.sample_rate} samples a second, "
            f"with {self.classes} classes and threshold {self.threshold}{level}"
        )


@dataclass(frozen=True)
class ArraySize:
    """All that is built into a loadable core. The rest of a `ChipConfig` comes at run time."""

    span: int
    classes: int

    def holds(self, config: ChipConfig) -> bool:
        """Tell whether a core of this size can run `config`."""
        return config.span <= self.span and config.classes == self.classes

    @property
    def identity(self) -> bytes:
        """The 16 bytes by which a board tells the host that it holds a core of this size."""
        # No fixed array has a centre frequency of 0. The span takes the threshold's place.
        return IDENTITY.pack(0, 0, self.classes, self.span)

    @classmethod
    def from_identity(cls, identity: bytes) -> Self | None:
        """Return the size that has this `identity`, or None if it is that of a fixed array."""
        *_, classes, span = IDENTITY.unpack(identity)
        size = cls(span, classes)
        return size if size.identity == identity else None

    @property
    def description(self) -> str:
        """A phrase that names a core of this size in a message."""
        return f"a loadable array of {self.span} lags and {self.classes} classes"
