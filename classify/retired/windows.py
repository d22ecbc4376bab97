"""The FIR bank's trigger, which cuts a stream into windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from houghchip.classify.retired.bank_config import (
    BRIEF,
    DC_SAMPLES,
    LEAD_IN,
    LOOK_BACK,
    BankConfig,
    Trigger,
)
from houghchip.model.edges import Integers, Samples, as_samples

Window = tuple[int, Samples]  # with the position of its first sample in the stream

BLOCK = 1 << 16


def windows(config: BankConfig, chunks: Iterable[Samples]) -> Iterator[Window]:
    """Yield each window of a stream, with its position.

    The stream is extended at both ends by repeating its first and its last sample.
    """
    blocks = (
        chunk[at : at + BLOCK]
        for chunk in map(as_samples, chunks)
        for at in range(0, len(chunk), BLOCK)
    )
    if config.trigger is None:
        return _tiles(config.window, blocks)
    return _triggered(config.window, config.trigger, blocks)


def rises(trigger: Trigger, samples: Samples, background: int) -> tuple[Integers, int]:
    """Return 1 where a sample may open a window, 2 where it may also restart one, and else 0.

    The first LOOK_BACK and last `look_ahead` samples are context, and get no answer.
    `background` is a leaky sum of the magnitude, carried from call to call; it starts at 0.
    Three more sums lie around sample n, which is the last one of `now`:

        | now: BRIEF | BRIEF | ahead: reach, whose first half is `soon` |
    """
    x, reach = samples.astype(np.int64), trigger.reach
    dc = np.convolve(x, np.ones(DC_SAMPLES, np.int64))[: len(x)]
    magnitude = np.abs(DC_SAMPLES * x - dc) // DC_SAMPLES
    total = np.cumsum(magnitude)
    n = np.arange(LOOK_BACK, len(x) - trigger.look_ahead)
    now = total[n] - total[n - BRIEF]
    soon = total[n + BRIEF + reach // 2] - total[n + BRIEF]
    ahead = total[n + BRIEF + reach] - total[n + BRIEF]
    backgrounds = []
    for sample in magnitude[n].tolist():
        background += sample - background // reach
        backgrounds.append(background)
    before = np.array(backgrounds)

    here = np.minimum(now * (reach // BRIEF), 2 * soon)  # a click is in only one of the two
    sounding = (4 * here >= ahead) & (ahead >= trigger.floor * reach)
    opens = sounding & (np.minimum(here, ahead) >= trigger.rise * before)
    restarts = opens & (ahead >= trigger.restart * before)
    return np.select([restarts, opens], [2, 1]), background


def _tiles(length: int, blocks: Iterator[Samples]) -> Iterator[Window]:
    held, start = np.empty(0, np.int16), 0
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= length:
            yield start, held[:length]
            held, start = held[length:], start + length
    if len(held):
        yield start, np.pad(held, (0, length - len(held)), mode="edge")


def _triggered(length: int, trigger: Trigger, blocks: Iterator[Samples]) -> Iterator[Window]:
    """Yield the windows that onsets open.

    With no window open, a rise of 1 is an onset. From `hold_off` after an onset to the end of its
    window, a rise of 2 is one too. It abandons that window, unless the window's last sample has
    come by the time that the onset is known.
    """
    held, first = np.empty(0, np.int16), -LEAD_IN  # held[0] is at `first` in the stream
    judged = 0  # samples before this are known to be onsets or not
    deaf_until = background = 0
    start: int | None = None  # of the open window

    def window(start: int) -> Window:
        samples = held[start - first : start - first + length]
        return start, np.concatenate([samples, np.full(length - len(samples), held[-1])])

    for block in _extended(blocks, LEAD_IN, trigger.look_ahead):
        held = np.concatenate([held, block])
        context = held[judged - LOOK_BACK - first :]
        if len(context) <= LOOK_BACK + trigger.look_ahead:
            continue
        rise, background = rises(trigger, context, background)
        while (at := max(deaf_until - judged, 0)) < len(rise):
            stop, needed = (len(rise), 1) if start is None else (start + length - judged, 2)
            found = rise[at:stop] >= needed
            if found.any():
                onset = judged + at + int(found.argmax())
                if start is not None and onset + trigger.look_ahead >= start + length:
                    yield window(start)
                start, deaf_until = onset - LEAD_IN, onset + trigger.hold_off
            elif start is not None and stop <= len(rise):
                yield window(start)
                deaf_until = start + length
                start = None
            else:
                break
        judged += len(rise)
        keep = judged - LEAD_IN if start is None else start
        held, first = held[keep - first :], keep
    if start is not None:
        yield window(start)


def _extended(blocks: Iterator[Samples], before: int, after: int) -> Iterator[Samples]:
    """Yield the blocks, with the stream's first sample repeated before and its last one after."""
    if (block := next(blocks, None)) is None:
        return
    yield np.concatenate([np.full(before, block[0]), block])
    for block in blocks:
        yield block
    yield np.full(after, block[-1])
