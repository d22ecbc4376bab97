"""The golden model of the decimator that turns a PDM microphone's bits into samples."""

import numpy as np
from numpy.typing import ArrayLike

from houghchip.model.config import FULL_SCALE
from houghchip.model.edges import Integers, Samples
from houghchip.model.errors import InputError

CIC_RATIO = 64  # bits for each of the CIC filter's samples
RATIO = 2 * CIC_RATIO  # bits a sample. At 64 the clock would be too slow for many microphones
ORDER = 4  # moving sums of CIC_RATIO bits, one after the other: a CIC filter
DROPPED_BITS = 8  # of the last sum, which leaves it from 0 to twice FULL_SCALE
OFFSET_BITS = 9  # the DC offset is a running mean over 2 ** this many of the CIC filter's samples
#: The low-pass filter before the last halving of the rate. It also lifts the treble, which the CIC
#: filter lowers. Together they are flat within 0.5 dB to 6.7 kHz, and 38 dB down from 9.3 kHz.
TAPS = 7, -3, -10, 0, 19, 0, -36, -10, 88, 146, 88, -10, -36, 0, 19, 0, -10, -3, 7
TAP_BITS = 8  # the taps add up to 2 ** this


def decimate(bits: ArrayLike) -> Samples:
    """Turn the bits of a PDM microphone into samples, exactly as a board does.

    Four moving sums of 64 bits filter the stream, before which all bits count as 0. Every 64th
    result is kept, less the microphone's DC offset. A low-pass filter then halves that rate. Full
    scale is a density of 0 or 1.

    Parameters
    ----------
    bits : array of 0 and 1
        In the order of time, 128 for each sample. Any that are left over at the end are ignored.

    Returns
    -------
    numpy.ndarray
        16-bit samples.

    Raises
    ------
    InputError
        If `bits` is not one row of 0 and 1.
    """
    stream = np.asarray(bits)
    if stream.ndim != 1 or not np.isin(stream, (0, 1)).all():
        raise InputError("a PDM stream is one row of bits, each 0 or 1")
    if len(stream) < RATIO:
        return np.empty(0, np.int16)
    return _halved(_without_offset(_densities(stream)))


def _densities(bits: Integers) -> Integers:
    sums = bits.astype(np.int64)
    for _ in range(ORDER):
        totals = np.cumsum(np.pad(sums, (CIC_RATIO, 0)))
        sums = totals[CIC_RATIO:] - totals[:-CIC_RATIO]
    return sums[CIC_RATIO - 1 :: CIC_RATIO] >> DROPPED_BITS


def _without_offset(densities: Integers) -> Samples:
    samples = []
    offset = FULL_SCALE << OFFSET_BITS  # it starts at a density of one half, which is silence
    for density in densities.tolist():
        sample = density - (offset >> OFFSET_BITS)
        offset += sample
        samples.append(sample)
    return _clipped(samples)


def _halved(samples: Samples) -> Samples:
    totals = np.convolve(samples.astype(np.int64), TAPS)[1 : len(samples) : 2]
    return _clipped(totals + (1 << TAP_BITS - 1) >> TAP_BITS)


def _clipped(samples: ArrayLike) -> Samples:
    return np.array(np.clip(samples, -FULL_SCALE, FULL_SCALE - 1), np.int16)
