"""The golden model of the decimator that turns a PDM microphone's bits into samples."""

import numpy as np
from numpy.typing import ArrayLike

from houghchip.model.config import FULL_SCALE
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError

RATIO = 64  # bits a sample
ORDER = 4  # moving sums of RATIO bits, one after the other: a CIC filter
DROPPED_BITS = 8  # of the last sum, which leaves it from 0 to twice FULL_SCALE
OFFSET_BITS = 9  # the DC offset is a running mean over 2 ** this many samples


def decimate(bits: ArrayLike) -> Samples:
    """Turn the bits of a PDM microphone into samples, exactly as a board does.

    Four moving sums of 64 bits filter the stream, before which all bits count as 0. Every 64th
    result is kept, less the microphone's DC offset. Full scale is a density of 0 or 1.

    Parameters
    ----------
    bits : array of 0 and 1
        In the order of time, 64 for each sample. Any that are left over at the end are ignored.

    Returns
    -------
    numpy.ndarray
        16-bit samples.

    Raises
    ------
    InputError
        If `bits` is not one row of 0 and 1.
    """
    sums = np.asarray(bits)
    if sums.ndim != 1 or not np.isin(sums, (0, 1)).all():
        raise InputError("a PDM stream is one row of bits, each 0 or 1")
    for _ in range(ORDER):
        totals = np.cumsum(np.pad(sums.astype(np.int64), (RATIO, 0)))
        sums = totals[RATIO:] - totals[:-RATIO]

    densities = sums[RATIO - 1 :: RATIO] >> DROPPED_BITS
    samples = []
    offset = FULL_SCALE << OFFSET_BITS  # it starts at a density of one half, which is silence
    for density in densities.tolist():
        sample = density - (offset >> OFFSET_BITS)
        offset += sample
        samples.append(sample)
    return np.array(np.clip(samples, -FULL_SCALE, FULL_SCALE - 1), np.int16)
