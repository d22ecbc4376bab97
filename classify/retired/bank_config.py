"""The FIR bank as a model file holds it, and what it makes of a window."""

from dataclasses import dataclass, field
from itertools import pairwise

from houghchip.model.config import ChipConfig
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError, require_range

BANK_FRAME = 512  # input samples that share a gain
MAX_FRAMES = 128  # keeps every counter within 16 bits
MAX_CHANNELS = 32
MAX_OCTAVE = 7
MAX_TAPS = 64
MAX_ARRAY = 16  # both span and classes
MAX_BOUNDS = 15

#: The low-pass before each halving of the rate. Its taps add up to 1 << HALF_BAND_SHIFT.
HALF_BAND = (3, 0, -25, 0, 150, 256, 150, 0, -25, 0, 3)
HALF_BAND_SHIFT = 9
BAND_SHIFT = 11  # leaves a band's magnitude 20 bits
STEPS = 16  # of gain in a doubling: 0.38 dB each
#: By the low four bits of a gain: what brings the mean magnitude, 64 to 127, to full scale.
DRIVE = tuple(8192 // (STEPS + step) for step in range(STEPS))
RUN = 16  # edges in a run; drift is the change in length from one run to the next

DC_SAMPLES = 64  # the trigger takes their mean for DC
BRIEF = 128  # samples in the trigger's short sum, and in the gap after it
LOOK_BACK = DC_SAMPLES + BRIEF
LEAD_IN = 256  # a window starts this long before its onset


def _require_powers_of_two(what: str, values: tuple[int, ...], least: int, most: int) -> None:
    require_range(f"a bank's {what}", values, least, most)
    if any(value.bit_count() != 1 for value in values):
        raise InputError(f"a bank's {what} must be a power of two")


@dataclass(frozen=True)
class Channel:
    """An FIR filter on the input after `octave` halvings of its rate. `taps[0]` is the newest."""

    octave: int
    taps: tuple[int, ...]

    def __post_init__(self) -> None:
        require_range("a bank's octave", (self.octave,), 0, MAX_OCTAVE)
        require_range("a bank's number of taps", (len(self.taps),), 2, MAX_TAPS)
        require_range("a bank's tap", self.taps, -32767, 32767)
        require_range("a bank's sum of tap magnitudes", (sum(map(abs, self.taps)),), 1, 65535)
        if sum(self.taps):
            raise InputError("a channel's taps must add up to 0, so that no DC passes")


@dataclass(frozen=True)
class Trigger:
    """When a note starts. Levels are mean magnitudes without DC."""

    reach: int = 4096  # samples in the level ahead, and the memory of the background
    floor: int = 2  # the least level ahead
    rise: int = 2  # how many times the background opens a window
    restart: int = 3  # how many times the background abandons an open one for a new note

    def __post_init__(self) -> None:
        _require_powers_of_two("reach", (self.reach,), 2 * BRIEF, 4096)
        require_range("a bank's floor", (self.floor,), 1, 32767)
        require_range("a bank's rise", (self.rise,), 1, 15)
        require_range("a bank's restart", (self.restart,), self.rise, 15)

    @property
    def look_ahead(self) -> int:
        """Samples after an onset that decide it."""
        return BRIEF + self.reach

    @property
    def hold_off(self) -> int:
        """Samples after an onset in which there is no other, while the background catches up."""
        return 2 * self.reach


@dataclass(frozen=True)
class BankConfig:
    """Channels that share one array, and what is counted in each.

    Parameters
    ----------
    channels : tuple of Channel
        The filter of each band.
    array : ChipConfig
        The array at the input's rate. A channel of octave n runs it at 1 / 2^n of that rate.
    trigger : Trigger or None
        When a note starts. With None, windows follow one another from the first sample.
    stages : tuple of int
        The window's parts, in frames of 512 samples. Each has a sum of gains.
    depth : int
        The gain steps under the loudest band at which a band stops being raised.
    period_bounds, class_bounds, drift_bounds : tuple of int
        The bounds of each histogram of edges. A value's bin is the number of bounds it reaches.
    flutter_starts : tuple of int
        The frames at which each sum of a band's changes of gain starts: attack, then sustain.

    Raises
    ------
    InputError
        If a value is out of its range. The message gives the limit.
    """

    channels: tuple[Channel, ...] = field(hash=False)  # a thousand taps are slow to hash
    array: ChipConfig
    trigger: Trigger | None
    stages: tuple[int, ...]
    depth: int
    period_bounds: tuple[int, ...]
    class_bounds: tuple[int, ...]
    drift_bounds: tuple[int, ...]
    flutter_starts: tuple[int, ...]

    def __post_init__(self) -> None:
        require_range("a bank's number of channels", (len(self.channels),), 1, MAX_CHANNELS)
        require_range(
            "a bank's span or number of classes",
            (self.array.span, self.array.classes),
            1,
            MAX_ARRAY,
        )
        if not self.array.is_plain:
            raise InputError(
                "a bank's array takes no pattern and no max_gain: it has its own gains"
            )
        _require_powers_of_two("stage", self.stages, 1, MAX_FRAMES)
        require_range("a bank's number of frames", (self.frames,), 1, MAX_FRAMES)
        require_range("a bank's depth", (self.depth,), 1, 255)
        for bounds in *self.bounds, self.flutter_starts:
            require_range("a bank's number of histogram bounds", (len(bounds),), 0, MAX_BOUNDS)
            require_range("a bank's histogram bound", bounds, 1, 255)
            if any(low >= high for low, high in pairwise(bounds)):
                raise InputError("a bank's histogram bounds must rise")
        if self.trigger and self.trigger.hold_off > self.window - LEAD_IN:
            raise InputError("a bank's window must be over twice its trigger's reach")

    @property
    def sample_rate(self) -> int:
        return self.array.sample_rate

    @property
    def frames(self) -> int:
        return sum(self.stages)

    @property
    def window(self) -> int:
        """Input samples in a note."""
        return self.frames * BANK_FRAME

    @property
    def bounds(self) -> tuple[tuple[int, ...], ...]:
        return self.period_bounds, self.class_bounds, self.drift_bounds

    @property
    def first_bin(self) -> int:
        """A channel's counters before this one come from its gains, and the rest from its edges."""
        return len(self.stages) + len(self.flutter_starts)

    @property
    def counter_names(self) -> list[str]:
        """A channel's counters, in order."""
        sizes = len(self.stages), len(self.flutter_starts), *(len(b) + 1 for b in self.bounds)
        kinds = zip(("gain", "flutter", "period", "class", "drift"), sizes, strict=True)
        return [f"{kind}{index}" for kind, size in kinds for index in range(size)]


@dataclass(frozen=True, eq=False)
class Note:
    """What a bank makes of one window.

    Attributes
    ----------
    start : int
        The window's first sample in the stream. It lies before the onset, so it may be negative.
    gains : ndarray
        By channel and frame, the level that the next frame is divided by, in steps of 0.38 dB.
    counters : ndarray
        By channel and counter, named by `BankConfig.counter_names`.
    """

    start: int
    gains: Integers
    counters: Integers
