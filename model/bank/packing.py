"""A bank's filters and array, laid out as the fast engine's C code reads them."""

from functools import lru_cache

import numpy as np

from houghchip.model.bank.config import DRIVE, MAX_ARRAY, MAX_CHANNELS, MAX_TAPS, STEPS, BankConfig
from houghchip.model.config import FULL_SCALE

MAX_LIMITS = 128

#: `Bands` in engine/bands.h.
BANDS = np.dtype(
    [
        ("sizes", np.int32, 6),
        ("octave", np.int32, MAX_CHANNELS),
        ("length", np.int32, MAX_CHANNELS),  # with a zero before an odd number of taps
        ("lags", np.int32, MAX_ARRAY),  # by class: how many lags can vote for it or a lower one
        ("taps", np.int16, (MAX_CHANNELS, MAX_TAPS)),  # the oldest first
        ("folded", np.int16, (MAX_CHANNELS, MAX_TAPS)),  # half of the taps for the differences
        ("limits", np.int8, (STEPS, MAX_LIMITS)),  # before the drive, by the low bits of a gain
        ("rank", np.int8, (MAX_ARRAY, MAX_ARRAY)),  # by class and lag: which limit a vote exceeds
    ]
)


@lru_cache(maxsize=16)
def packed(bank: BankConfig) -> bytes:
    """Return the filters and the array of a bank as C reads them."""
    bands, array, symmetric = np.zeros((), BANDS), bank.array, True
    for c, channel in enumerate(bank.channels):
        taps = [0] * (len(channel.taps) % 2) + [*reversed(channel.taps)]
        half = len(taps) // 2
        bands["octave"][c], bands["length"][c] = channel.octave, len(taps)
        # The middle two may differ. The engine takes half of the taps in pairs.
        symmetric &= taps[: half - 1] == taps[:half:-1] and half % 2 == 0
        bands["taps"][c, : len(taps)] = taps
        bands["folded"][c, :half] = -np.cumsum(taps[:half])
    # A sample over `under[c, k]` votes at lag k + 1 for class c + 1 or a lower one.
    under = (np.array(array.sine_table) - 1) // np.arange(1, array.classes + 1)[:, None]
    possible = under < FULL_SCALE - 1
    limits = np.unique(under[possible])
    sizes = array.span, array.classes, array.threshold
    bands["sizes"] = len(bank.channels), *sizes, len(limits), symmetric
    bands["lags"][: array.classes] = possible.sum(axis=1)
    bands["limits"][:, : len(limits)] = limits // np.array(DRIVE)[:, None]
    bands["rank"][: array.classes, : array.span] = np.searchsorted(limits, under)
    return bands.tobytes()
