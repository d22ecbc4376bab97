"""The bank's fast engine: `golden.rises` and `golden.hear`, from engine/bank.c."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from houghchip.model.bank.config import LOOK_BACK, MAX_FRAMES, BankConfig, Note, Trigger
from houghchip.model.bank.packing import packed
from houghchip.model.edges import Edges, Samples, as_samples
from houghchip.model.engine import best, call


@lru_cache(maxsize=16)
def _counting(config: BankConfig) -> NDArray[np.int32]:
    """Return `Counting` of engine/bank.c."""
    fields, first = [config.frames, config.depth, len(config.counter_names)], config.first_bin
    for bounds in config.bounds:
        fields += (first + np.searchsorted(bounds, np.arange(256), side="right")).tolist()
        first += len(bounds) + 1
    for counters in config.stage_of_frame, config.flutter_of_frame:
        fields += counters + [0] * (MAX_FRAMES - config.frames)
    return np.array(fields, np.int32)


def rises(trigger: Trigger, samples: Samples, background: int) -> tuple[NDArray[np.uint8], int]:
    samples = as_samples(samples)
    out = np.empty(max(len(samples) - LOOK_BACK - trigger.look_ahead, 0), np.uint8)
    if len(out):
        settings = np.array([trigger.reach, trigger.floor, trigger.rise, trigger.restart], np.int32)
        scratch = np.empty(2 * len(samples), np.uint32)
        background = call(best("rises"), settings, samples, len(samples), background, scratch, out)
    return out, background


def hear(config: BankConfig, start: int, window: Samples, keep_edges: bool) -> Note:
    window, channels = as_samples(window).reshape(config.window), len(config.channels)
    _, _, width = (counting := _counting(config))[:3]
    gains = np.empty((channels, config.frames), np.int64)
    counters, found = np.zeros((channels, width), np.int64), np.empty(channels, np.int64)
    rows = np.empty((channels, config.window // 2, 3), np.int64) if keep_edges else None
    call(best("hear"), packed(config), counting, window, gains, counters, rows, found)
    if rows is None:
        return Note(start, gains, counters)
    edges = (Edges.from_rows(own[:count]) for own, count in zip(rows, found, strict=True))
    return Note(start, gains, counters, tuple(edges))
