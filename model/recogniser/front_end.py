"""The front end, described as data: its bands, and the array that they share."""

import json
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from houghchip.model.config import ChipConfig
from houghchip.model.design import DesignKind, short_hash
from houghchip.model.errors import InputError, require_range

SAMPLE_RATE = 16000
FRAME = 384  # samples: 24 ms
OCTAVES = 6  # each runs at half the rate of the one before
STEPS = 16  # of level in a doubling: 0.38 dB each
#: The level of a full-scale sine at the centre of any band. That of silence is 0.
FULL_SCALE_LEVEL = 357
FINE = 32  # times count in 1 / FINE of a band's sample
UNITY = 128  # a coefficient of this size means 1
#: The Hough array of every band. It looks for a rise over five of the band's samples.
ARRAY = ChipConfig(centre_hz=2205, classes=4, threshold=2)

#: What is measured of each band in a frame. A band without edges has only the first.
MEASURES = "level", "period"
#: What the network is told of each band and of the frame. Only a band with edges has a period.
BAND_FEATURES = "shape", "height", "change", "period"
FRAME_FEATURES = "fall", "rise"

MAX_PERIOD = 1023
MAX_LEVEL = 511
# The fast engine has room for so many bands. In each octave, the first four may have edges.
MAX_BANDS = 22
MAX_FULL_RATE_BANDS = 12
MAX_BANDS_IN_A_LOWER_OCTAVE = 4


class Resonator(NamedTuple):
    """y[n] = (gain (x[n] - x[n-2]) + feedback y[n-1] - damping y[n-2]) / UNITY, towards zero."""

    gain: int
    feedback: int
    damping: int


#: Fourth-order Butterworth band-passes, a third of an octave wide, at the full rate. Each has the
#: whole coefficients that come nearest to that response. The second resonator's gain is the largest
#: power of two that no input can make overflow 24 bits.
THIRD_OCTAVES = (
    (Resonator(128, 226, 120), Resonator(8, 232, 120)),  # 1 kHz
    (Resonator(128, 211, 118), Resonator(16, 222, 119)),
    (Resonator(128, 189, 115), Resonator(16, 206, 117)),
    (Resonator(128, 157, 111), Resonator(32, 181, 114)),  # 2 kHz
    (Resonator(128, 112, 108), Resonator(64, 146, 110)),
    (Resonator(128, 49, 103), Resonator(64, 95, 105)),
    (Resonator(128, 27, 99), Resonator(128, -32, 99)),  # 4 kHz
    (Resonator(128, -56, 90), Resonator(128, -125, 95)),
    (Resonator(128, -136, 73), Resonator(256, -208, 97)),
)


@dataclass(frozen=True)
class Band:
    """Two resonators in a row, which filter the input after `octave` halvings of its rate."""

    octave: int
    resonators: tuple[Resonator, Resonator]
    #: The period at its centre, in 1 / FINE of its own samples.
    period: int
    #: Whether its wave goes through the array.
    has_edges: bool
    #: The steps that are taken off its level, which even out the filters' gains.
    trim: int
    #: A level or a height over the noise floor beyond these keeps the chip awake.
    quiet_level: int
    quiet_height: int

    def __post_init__(self) -> None:
        if self.resonators not in THIRD_OCTAVES:  # others might overflow, or never come to rest
            raise InputError("a band's resonators must be those of a third-octave filter")
        require_range("a band's octave", [self.octave], 0, OCTAVES - 1)
        require_range("a band's period", [self.period], 1, MAX_PERIOD)
        require_range("a band's trim", [self.trim], 0, MAX_LEVEL)
        limits = [self.quiet_level, self.quiet_height]
        require_range("a band's limit of quiet", limits, -1, MAX_LEVEL)


@dataclass(frozen=True)
class FrontEnd:
    """The bands of a recogniser, from the lowest, and when it sleeps."""

    #: A back end runs a front end alone on the recogniser's own hardware.
    kind: ClassVar = DesignKind.RECOGNISER

    bands: tuple[Band, ...]
    #: It sleeps from this many quiet frames in a row on. 96 are 2.3 s, more than a network's reach.
    frames_to_sleep: int = 96

    def __post_init__(self) -> None:
        octaves = [band.octave for band in self.bands]
        require_range("a front end's number of bands", [len(octaves)], 1, MAX_BANDS)
        if octaves != sorted(octaves, reverse=True):
            raise InputError("a front end's bands must start with those of the lowest rate")
        at_full_rate, *lower = (octaves.count(octave) for octave in range(OCTAVES))
        require_range("the number of full-rate bands", [at_full_rate], 0, MAX_FULL_RATE_BANDS)
        require_range("the number of bands in an octave", lower, 0, MAX_BANDS_IN_A_LOWER_OCTAVE)
        places = [n - octaves.index(octaves[n]) for n in self.edge_bands]
        if max(places, default=0) >= MAX_BANDS_IN_A_LOWER_OCTAVE:
            raise InputError("only the first four bands of an octave can have edges")
        require_range("the number of frames before sleep", [self.frames_to_sleep], 1, 255)

    @property
    def sample_rate(self) -> int:
        return SAMPLE_RATE

    @property
    def centres_hz(self) -> list[float]:
        return [SAMPLE_RATE * FINE / (band.period << band.octave) for band in self.bands]

    @property
    def edge_bands(self) -> list[int]:
        """The numbers of the bands that have edges."""
        return [n for n, band in enumerate(self.bands) if band.has_edges]

    @property
    def feature_names(self) -> list[str]:
        """The features of one frame, in order."""
        names = []
        for name in BAND_FEATURES:
            bands = self.edge_bands if name == "period" else range(len(self.bands))
            names += [f"band{n}_{name}" for n in bands]
        return [*names, *FRAME_FEATURES]

    @cached_property
    def identity(self) -> bytes:
        """The first half of a recogniser's identity. Flashed boards depend on the text hashed."""
        return short_hash(json.dumps(astuple(self)))

    @property
    def description(self) -> str:
        return f"a recogniser's front end of {len(self.bands)} bands ({self.identity[:4].hex()})"


#: `Band.trim` from the lowest band up: the level of a full-scale sine, less FULL_SCALE_LEVEL.
TRIMS = 18, 24, 29, 18, 24, 29, 18, 24, 29, 18, 25, 29, 19, 25, 30, 20, 26, 32, 22, 29, 19, 26
#: Above it, edges did not help to name the top keys.
HIGHEST_EDGES_HZ = 1800


def _third_octave(number: int) -> Band:
    """The band that lies so many thirds of an octave over 50 Hz."""
    thirds_over_1_khz = number - 13
    octave = max(-(thirds_over_1_khz // 3), 0)  # lower bands are those from 1 kHz at a lower rate
    centre_hz = 1000 * 2 ** (thirds_over_1_khz / 3)
    return Band(
        octave=octave,
        resonators=THIRD_OCTAVES[thirds_over_1_khz + 3 * octave],
        period=round(FINE * SAMPLE_RATE / 2**octave / centre_hz),
        has_edges=centre_hz < HIGHEST_EDGES_HZ,
        trim=TRIMS[number],
        # 34 dB SPL at an INMP441 from 1 kHz up. Lower down, a quiet room has hum and rumble.
        quiet_level=128 + 24 * octave,
        # Steady noise wavers more in a narrower band. It rarely goes beyond this.
        quiet_height=round(30 * (1000 / centre_hz) ** 0.375),
    )


#: The front end of every board, and of every model that houghchip trains: 50 Hz to 6.35 kHz.
FRONT_END = FrontEnd(tuple(map(_third_octave, range(len(TRIMS)))))
