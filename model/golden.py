"""The golden model of one array: the specification that every back end must equal bit for bit."""

import numpy as np

from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges, Integers, Samples
from houghchip.model.level import amplify, levelled

BLOCK = 8192  # columns of a stream that are held in memory at once


def vote(config: ChipConfig, samples: Samples) -> Integers:
    """Return the histogram `votes[column, amplitude class]` of a signal followed by silence."""
    votes = np.zeros((len(samples), config.classes + 1), np.int64)
    positive = np.flatnonzero(samples > 0)
    for lag, sine in enumerate(config.sine_table, start=1):
        n = positive[positive >= lag]  # sample n votes in column n - lag
        amplitude_class = -(-sine // samples[n].astype(np.int64))  # ceiling division
        counted = amplitude_class <= config.classes
        votes[n[counted] - lag, amplitude_class[counted]] += 1
    return votes


def pick_peaks(config: ChipConfig, votes: Integers) -> Edges:
    """Return the columns that reach the threshold, and are local maxima of the votes."""
    best = votes.max(axis=1)
    padded = np.pad(best, 1)  # columns outside the signal count as 0
    left = padded[:-2]
    right = padded[2:]
    is_edge = (best >= config.threshold) & (best > left) & (best >= right)
    phase = np.flatnonzero(is_edge)
    return Edges(phase, votes[phase].argmax(axis=1), best[phase])  # argmax takes the lowest class


def find_edges(config: ChipConfig, samples: Samples) -> Edges:
    """Return the edges of a whole signal, after the level stage if there is one."""
    (amplified,) = levelled(amplify, config, [samples])
    return pick_peaks(config, vote(config, amplified))
