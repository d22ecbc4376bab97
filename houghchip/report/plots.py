"""Charts that several reports share. No window opens, and matplotlib's settings are left alone."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike

from houghchip import store
from houghchip.audio.conversion import finite
from houghchip.audio.decoding import Block
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)

WIDTH = 9.5  # inches
#: The strong shades first, and then the pale ones.
COLOURS = [matplotlib.colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2))]
COLUMNS = 2400  # across a picture, at most
PEAK_SECONDS = 0.005  # the finest that a waveform is drawn


class Peaks:
    """The highest values over time of a stream of any length, in a fixed number of columns."""

    def __init__(self, width: int, seconds_a_column: float, columns: int = COLUMNS) -> None:
        self._peaks, self._seconds = np.full((columns, width), np.nan), seconds_a_column

    def add(self, times: Floats, rows: Floats) -> None:
        """`times` are in seconds, and in order. A row of NaN counts for nothing."""
        if not len(times):
            return
        while times[-1] / self._seconds >= len(self._peaks):
            halved = np.fmax(self._peaks[::2], self._peaks[1::2])
            self._peaks, self._seconds = np.vstack([halved, np.nan * halved]), 2 * self._seconds
        columns = np.maximum(times / self._seconds, 0).astype(int)
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))
        np.fmax.at(self._peaks, columns[firsts], np.fmax.reduceat(rows, firsts))

    def track(self) -> tuple[Floats, Floats]:
        """The middle in seconds of each column that is in use, and its values."""
        used = np.flatnonzero(~np.isnan(self._peaks[:, 0]))
        return (used + 0.5) * self._seconds, self._peaks[used]


class Waveform:
    """The outline of a stream of any length, in enough detail for so many `lines` of a picture."""

    def __init__(self, lines: int = 1) -> None:
        self.seconds, self._peaks = 0.0, Peaks(1, PEAK_SECONDS, lines * COLUMNS)

    def watch(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            times = self.seconds + np.arange(len(block.samples)) / block.rate
            self._peaks.add(times, np.abs(finite(block.samples)).max(axis=1, keepdims=True))
            self.seconds += len(times) / block.rate
            yield block

    @property
    def unit(self) -> tuple[int, str]:
        """The seconds in a unit of the time axis, and its name."""
        return (60, "Minutes") if self.seconds > 600 else (1, "Seconds")

    def draw(self, axes: Axes, start: float, end: float) -> None:
        """Draw the part between two times in seconds, against the peak of the whole."""
        (times, peaks), (unit, _) = self._peaks.track(), self.unit
        shown = (start <= times) & (times <= end)
        heights = peaks[shown, 0] / (peaks.max(initial=0) or 1)
        axes.fill_between(times[shown] / unit, -heights, heights, color="0.2", linewidth=0.3)
        axes.set(ylim=(-1.05, 1.05), yticks=[], xlim=(start / unit, end / unit))


def panels(
    columns: int = 1, rows: int = 1, height: float = 3.6, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curves(axes: Axes, lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x: str, y: str) -> None:
    for name, (xs, ys) in lines.items():
        axes.plot(xs, ys, marker="o", markersize=3.5, label=name)
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend(frameon=False)


def heat_map(axes: Axes, percent: ArrayLike, columns: Sequence[str], rows: Sequence[str]) -> None:
    """Cells are numbered while there is room."""
    cells = np.asarray(percent)
    axes.imshow(cells, cmap="Blues", vmin=0, aspect="auto", interpolation="none")
    size = min(9, 400 / max(len(columns), len(rows)))
    axes.set_xticks(range(len(columns)), columns, rotation=90, size=size)
    axes.set_yticks(range(len(rows)), rows, size=size)
    if len(columns) <= 34:
        for row, column in np.argwhere(cells >= 0.5):
            colour = "white" if cells[row, column] > 0.55 * cells.max() else "black"
            value = f"{cells[row, column]:.0f}"
            axes.text(column, row, value, ha="center", va="center", size=7, color=colour)


#: It marks a picture as ours, which a later run may replace.
METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": "houghchip"},
    "svg": {"Creator": "houghchip", "Date": None},
    "pdf": {"Creator": "houghchip"},
}


def render(figure: Figure, file: IO[bytes] | Path, kind: str) -> None:
    texts = figure.findobj(Text)
    families, missing = _fonts_for("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(parse_math=False, fontfamily=families)  # a label with dollar signs is no formula
    if missing and kind != "svg":
        log.warning("No installed font has %s. Install one, such as Noto, or draw an .svg", missing)
    with matplotlib.rc_context(
        {
            "svg.hashsalt": "houghchip",
            "text.parse_math": False,
            "font.family": families,
            "svg.fonttype": "none" if missing else "path",  # text for the viewer, not outlines
        }
    ):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(file, format=kind, dpi=130, metadata=METADATA.get(kind))


def _fonts_for(text: str) -> tuple[list[str], str]:
    """The installed families that it takes to write `text`, and the characters that none has."""
    families, missing = ["sans-serif"], set(text) - {"\n"}
    usual = font_manager.FontEntry(
        font_manager.findfont(font_manager.FontProperties(family=families))
    )
    upright = (font for font in font_manager.fontManager.ttflist if font.style == "normal")
    for font in usual, *sorted(upright, key=lambda font: (font.weight != 400, font.fname)):
        # Last Resort has a box for every character.
        if missing and "Last Resort" not in font.name and Path(font.fname).is_file():
            glyphs = font_manager.get_font(font.fname).get_charmap()
            if found := {character for character in missing if ord(character) in glyphs}:
                families += [font.name] if font is not usual else []
                missing -= found
    return families, "".join(sorted(missing))


def picture_format(path: Path) -> str:
    kind = path.suffix[1:].lower() or "png"
    if kind not in FigureCanvasAgg.get_supported_filetypes():
        raise InputError(f"{path}: a picture's name ends in .png, .svg or .pdf")
    return kind


def save_figure(figure: Figure, path: Path) -> None:
    with store.atomic_path(path) as partial:
        render(figure, partial, picture_format(path))
