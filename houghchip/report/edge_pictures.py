"""Pictures of a recording's edges."""

from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from houghchip.classify.studies.clusters import OUTLIER, Clusters
from houghchip.model import fast
from houghchip.model.backend import Backend
from houghchip.model.config import FULL_SCALE, ChipConfig
from houghchip.model.edges import Edges, Samples
from houghchip.model.level import levelled
from houghchip.report.plots import Peaks, panels
from houghchip.sim.check.stretch import excerpt

WAVE, EDGE = "#44546a", "#e4572e"
OUTLINE_POINTS = 400
MOST_DOTS = 20_000
CLOSE_UP_SPANS = 20


class EdgePicture:
    """Gathers what the picture needs as a stream goes by, in memory that does not grow."""

    def __init__(self, config: ChipConfig) -> None:
        self.config = config
        self.outline = Peaks(2, 1 / config.sample_rate, OUTLINE_POINTS)  # above 0, and below
        self.seen = self.edge_count = 0
        self.dots = Edges.join([])
        self.dot_stride = 1

    def _outlined(self, chunks: Iterable[Samples]) -> Iterator[Samples]:
        for chunk in chunks:
            times = (self.seen + np.arange(len(chunk))) / self.config.sample_rate
            self.outline.add(times, np.outer(chunk, [1 / FULL_SCALE, -1 / FULL_SCALE]))
            self.seen += len(chunk)
            yield chunk

    def stream(self, chunks: Iterable[Samples], backend: Backend) -> Iterator[Edges]:
        """Yield the edges of `chunks`, and keep what the picture needs of both."""
        for edges in backend.stream(self.config, self._outlined(chunks)):
            kept = edges[-self.edge_count % self.dot_stride :: self.dot_stride]
            self.dots, self.edge_count = Edges.join([self.dots, kept]), self.edge_count + len(edges)
            while len(self.dots) > MOST_DOTS:
                self.dots, self.dot_stride = self.dots[::2], 2 * self.dot_stride
            yield edges

    def draw(self, title: str, chunks: Iterable[Samples], backend: Backend) -> Figure:
        """`chunks` is the same stream again, for a close-up around the middle edge."""
        config, rate = self.config, self.config.sample_rate
        figure, (whole, close) = panels(rows=2, height=6)
        thinned = f", one in {self.dot_stride} shown" if self.dot_stride > 1 else ""
        whole.set_title(f"{title}: {self.edge_count:,} edges{thinned}", loc="left")
        times, peaks = self.outline.track()
        whole.fill_between(times, -peaks[:, 1], peaks[:, 0], color=WAVE, alpha=0.25, lw=0)
        whole.set(xlabel="Seconds", ylabel="Sample", ylim=(-1.05, 1.05))
        whole.set_xlim(0, max(self.seen, 1) / rate)
        classes = whole.twinx()
        classes.scatter(self.dots.seconds(config), self.dots.amplitude_class, 5, EDGE, linewidth=0)
        classes.set_ylabel("Amplitude class of each edge", color=EDGE)
        classes.set_ylim(config.classes + 1, 0)
        classes.spines["top"].set_visible(False)

        width = CLOSE_UP_SPANS * max(config.span, 10)
        middle = self.dots.phase[len(self.dots) // 2] if len(self.dots) else 0
        start = max(int(middle) - width // 2, 0)
        whole.axvspan(start / rate, (start + width) / rate, color="gold", alpha=0.5, linewidth=0)
        if config.max_gain > 1:  # the close-up shows what leaves the level stage
            chunks, backend = levelled(fast.amplify, config, chunks), fast.FastBackend()
        pieces = excerpt(chunks, start, start + width + config.span + 1)
        samples = np.concatenate([np.empty(0, np.int16), *pieces])
        close.plot((start + np.arange(len(samples))) / rate, samples / FULL_SCALE, color=WAVE)
        edges = backend.edges(config.bare, samples)  # `dots` may have been thinned
        edges = edges[(edges.phase >= min(start, 1)) & (edges.phase < width)]
        edges = Edges(edges.phase + start, edges.amplitude_class, edges.votes)
        draw_arcs(close, edges, config)
        shape = "the pattern" if config.pattern else f"a quarter of a {config.centre_hz:g} Hz sine"
        stage = " after the level stage" * (config.max_gain > 1)
        close.set_title(f"Close-up{stage}: each edge is {shape}", loc="left")
        close.set(xlabel="Seconds", ylabel="Sample", ylim=(-1.05, 1.3))
        close.set_xlim(start / rate, (start + width) / rate)
        close.ticklabel_format(useOffset=False)
        return figure


def draw_arcs(axes: Axes, edges: Edges, config: ChipConfig) -> None:
    """Draw the curve that each edge stands for, with a dot at its phase."""
    lags = np.arange(config.span + 1) / config.sample_rate
    heights = np.array([0, *config.sine_table]) / (config.classes * FULL_SCALE)
    arcs = [
        np.column_stack([time + lags, amplitude * heights])
        for time, amplitude in zip(edges.seconds(config), edges.amplitude(config), strict=True)
    ]
    axes.add_collection(LineCollection(arcs, colors=EDGE, linewidth=1.4))
    axes.scatter(edges.seconds(config), np.zeros(len(edges)), 18, EDGE, zorder=3)


def cluster_figure(clusters: Clusters, title: str) -> Figure:
    figure, (plane, by_time) = panels(2, height=4.2, sharey=True)
    figure.suptitle(title)
    for number in sorted(set(clusters.numbers.tolist())):
        own = clusters.numbers == number
        colour = "0.7" if number == OUTLIER else f"C{number - 1}"
        name = f"{'Outliers' if number == OUTLIER else f'Cluster {number}'} ({own.sum()})"
        plane.scatter(clusters.gap[own], clusters.amplitude[own], 16, colour, alpha=0.6, label=name)
        by_time.scatter(clusters.seconds[own], clusters.amplitude[own], 8, colour)
    plane.set(xlabel="Gap to the edge before, log2 of periods", ylabel="Amplitude class")
    plane.invert_yaxis()
    plane.locator_params(axis="y", integer=True)
    by_time.set(xlabel="Seconds")
    figure.legend(loc="outside right center", frameon=False)
    return figure
