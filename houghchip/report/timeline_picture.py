"""The picture of `detect` and `segment`: the waveform, and a row for each label that was found."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from houghchip.classify.base.spans import Detected, Span
from houghchip.classify.segment.rules import Decisions
from houghchip.model.edges import Floats
from houghchip.report.plots import COLOURS, Peaks, Waveform, panels

CHANCE_SECONDS = 0.02  # the finest that a probability is drawn


class Timeline:
    """Gathers what the picture needs as a stream goes by, in memory that does not grow."""

    def __init__(self, labels: Sequence[str], threshold: float = 0) -> None:
        self.spans: list[Detected | Span] = []
        self._labels, self._threshold = labels, threshold
        self.waveform, self._chances = Waveform(), Peaks(len(labels), CHANCE_SECONDS)

    def watch(self, seconds: Floats, chances: Floats) -> None:
        self._chances.add(seconds, chances)

    def watch_frames(self, frames: Decisions) -> None:
        self.watch(frames.seconds, frames.probabilities)

    def figure(self, title: str) -> Figure:
        (unit, name), (steps, chances) = self.waveform.unit, self._chances.track()
        found = {span.label for span in self.spans}
        shown = [n for n, label in enumerate(self._labels) if label in found]
        shown = shown or [int(chances.max(axis=0, initial=0).argmax())]  # the nearest to a span
        heights = [1.3, 0.2 + 0.42 * len(shown)]
        figure, (above, below) = panels(1, 2, sum(heights) + 1, sharex=True, height_ratios=heights)
        self.waveform.draw(above, 0, self.waveform.seconds)
        above.set_title(f"{title}: {len(self.spans):,} found", loc="left")
        for row, n in enumerate(shown):
            colour, floor = COLOURS[row % len(COLOURS)], -1.2 * row
            own = (span for span in self.spans if span.label == self._labels[n])
            bars = [(span.start / unit, (span.end - span.start) / unit) for span in own]
            for axes, extent in (above, (-1.05, 2.1)), (below, (floor, 1)):
                axes.broken_barh(bars, extent, color=colour, alpha=0.3, linewidth=0.4, zorder=0)
            below.plot(steps / unit, floor + chances[:, n], color=colour, linewidth=1)
            below.axhline(floor + self._threshold, color="0.5", linewidth=0.5, linestyle=":")
        below.set_yticks(0.5 - 1.2 * np.arange(len(shown)), [self._labels[n] for n in shown])
        below.set(xlabel=name, ylim=(1.1 - 1.2 * len(shown), 1.1))
        below.tick_params(axis="y", length=0)
        dots = f"; the dots are the threshold, {self._threshold:.3g}" if self._threshold else ""
        below.set_title(f"Probability from 0 to 1{dots}", loc="right", size=8, color="0.35")
        return figure
