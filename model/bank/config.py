"""A bank as data, the banks that houghchip trains, and what a bank makes of a window."""

from bisect import bisect
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from houghchip.model.config import ChipConfig
from houghchip.model.design import HASH_BYTES, short_hash
from houghchip.model.edges import Edges, Integers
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

    `houghchip.model.bank.BANK` is the default bank, and `SMALL_BANK` one for a small FPGA.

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
    array: ChipConfig = ChipConfig(centre_hz=2205, classes=4, threshold=2)  # noqa: RUF009
    trigger: Trigger | None = Trigger()
    stages: tuple[int, ...] = (2, 2, 4, 8, 8, 8, 16, 16)
    depth: int = 160
    period_bounds: tuple[int, ...] = (8, 10, 12, 14, 17)
    class_bounds: tuple[int, ...] = (4,)
    drift_bounds: tuple[int, ...] = (1, 2, 8)
    flutter_starts: tuple[int, ...] = (2, 16)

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
    def stage_of_frame(self) -> list[int]:
        """The counter that each frame's gain goes to."""
        return [stage for stage, frames in enumerate(self.stages) for _ in range(frames)]

    @property
    def flutter_of_frame(self) -> list[int]:
        """The counter that each frame's change of gain goes to, or 0 for none."""
        parts = (bisect(self.flutter_starts, frame) for frame in range(self.frames))
        return [part and len(self.stages) + part - 1 for part in parts]

    @property
    def counter_names(self) -> list[str]:
        """A channel's counters, in order."""
        sizes = len(self.stages), len(self.flutter_starts), *(len(b) + 1 for b in self.bounds)
        kinds = zip(("gain", "flutter", "period", "class", "drift"), sizes, strict=True)
        return [f"{kind}{index}" for kind, size in kinds for index in range(size)]

    @property
    def identity_text(self) -> str:
        """The text that `identity` is a hash of. Flashed boards depend on each character."""
        array, trigger = self.array, self.trigger
        channels = ", ".join(f"Channel(octave={c.octave}, taps={c.taps})" for c in self.channels)
        onset = trigger and (
            f"Trigger(reach={trigger.reach}, floor={trigger.floor}, rise={trigger.rise}, "
            f"restart={trigger.restart})"
        )
        return (
            f"BankConfig(channels=({channels}{',' * (len(self.channels) == 1)}), "
            f"array=ChipConfig(centre_hz={array.centre_hz}, sample_rate={array.sample_rate}, "
            f"classes={array.classes}, threshold={array.threshold}), trigger={onset}, "
            f"stages={self.stages}, depth={self.depth}, period_bounds={self.period_bounds}, "
            f"class_bounds={self.class_bounds}, drift_bounds={self.drift_bounds}, "
            f"flutter_starts={self.flutter_starts})"
        )

    @property
    def identity(self) -> bytes:
        """A hash of the bank, then zeros where a recogniser has a hash of its own."""
        return short_hash(self.identity_text) + bytes(HASH_BYTES)

    @property
    def description(self) -> str:
        return f"a bank of {len(self.channels)} channels ({self.identity[:4].hex()})"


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
    edges : tuple of Edges
        Those of each channel, in its own samples from the window's start. Empty unless asked for.
    """

    start: int
    gains: Integers
    counters: Integers
    edges: tuple[Edges, ...] = ()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Note)
            and (self.start, self.edges) == (other.start, other.edges)
            and np.array_equal(self.gains, other.gains)
            and np.array_equal(self.counters, other.counters)
        )


# Model files carry a bank's taps, and not the recipe below.
PEAK_GAIN = 1 << 14
#: Half-octave bands, as periods in samples. The array finds one edge in each half of these.
LOWER, UPPER = 2**3.75, 2**3.25


def band_pass(octave: int, period: float, length: int) -> Channel:
    """Return a channel whose taps are a cosine of `period` samples, Hann-windowed, without DC."""
    window = np.hanning(length + 2)[1:-1]
    phase = 2 * np.pi * (np.arange(length) - (length - 1) / 2) / period
    shape = window * (np.cos(phase) - np.average(np.cos(phase), weights=window))
    taps = np.rint(shape * PEAK_GAIN / (shape @ np.cos(phase))).astype(int)
    taps[length // 2] -= taps.sum()
    return Channel(octave, tuple(taps.tolist()))


def _half_octaves(octaves: range, length: int) -> list[Channel]:
    return [band_pass(octave, period, length) for octave in octaves for period in (LOWER, UPPER)]


#: 51 Hz to 13 kHz. The top three have no faster rate to run at, so their periods are shorter.
BANK = BankConfig(
    (
        *_half_octaves(range(6, -1, -1), 64),
        band_pass(0, LOWER / 2, 40),
        band_pass(0, UPPER / 2, 28),
        band_pass(0, LOWER / 4, 20),
    )
)

#: For an iCE40 UP5K: fewer taps a sample, and fewer counters.
SMALL_BANK = BankConfig(
    (
        *_half_octaves(range(6, 0, -1), 48),
        band_pass(0, 2**3.5, 28),
        band_pass(0, 2**2.5, 12),
    ),
    stages=(2, 2, 4, 8, 16, 32),
    class_bounds=(),
    drift_bounds=(2,),
    flutter_starts=(),
)
