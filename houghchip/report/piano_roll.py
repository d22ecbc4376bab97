"""The picture of `transcribe`: a piano roll over the waveform, in lines as a score is."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from houghchip.classify.melody.keys import key_name
from houghchip.classify.melody.notes import Note
from houghchip.report.plots import COLOURS, WIDTH, Waveform, panels

#: A line holds at most so many seconds, until there are MOST_LINES. Then the lines hold more.
LINE_SECONDS = 20
MOST_LINES = 6
ROLL_INCHES = 2.0
WAVEFORM_INCHES = 0.5
FEWEST_KEYS = 13  # on the axis
MOST_NAMED_KEYS = 28  # on the axis. Of more keys, only each C is named
MOST_NAMED_NOTES = 80  # in a line
MOST_OUTLINES = 2000  # in a vector picture. More notes are drawn as pixels, to keep it small
LETTER_INCHES = 0.06
NO_INSTRUMENT = "voice or unknown"


def piano_roll(notes: Sequence[Note], waveform: Waveform, title: str) -> Figure:
    """Its size is bounded, however long the recording is."""
    lines = min(max(math.ceil(waveform.seconds / LINE_SECONDS), 1), MOST_LINES)
    heights = [ROLL_INCHES, WAVEFORM_INCHES] * lines
    figure, axes = panels(1, 2 * lines, sum(heights) + 0.4 * lines + 0.6, height_ratios=heights)
    instruments = dict.fromkeys(note.instrument for note in notes)
    colours = {name: COLOURS[n % len(COLOURS)] for n, name in enumerate(instruments)}
    keys = _keys_for(notes)
    unit, unit_name = waveform.unit
    length = waveform.seconds / lines
    for line, (roll, below) in enumerate(zip(axes[::2], axes[1::2], strict=True)):
        start, end = line * length, (line + 1) * length
        own = [note for note in notes if note.end > start and note.start < end]
        roll.sharex(below)
        waveform.draw(below, start, end)
        _draw_keyboard(roll, keys)
        _draw_notes(roll, own, colours, unit, as_pixels=len(notes) > MOST_OUTLINES)
        if len(own) <= MOST_NAMED_NOTES:
            _name_notes(roll, own, start, end, unit)
    noun = "note" if len(notes) == 1 else "notes"
    axes[0].set_title(f"{title}: {len(notes):,} {noun}", loc="left")
    axes[-1].set_xlabel(unit_name)
    key = [Patch(color=colour, label=name or NO_INSTRUMENT) for name, colour in colours.items()]
    figure.legend(handles=key, loc="outside lower right", ncols=6, frameon=False, fontsize=8)
    return figure


def _keys_for(notes: Sequence[Note]) -> range:
    """All that are played, with room above for their names."""
    played = [note.midi for note in notes] or [60]
    low, high = min(played), max(played)
    spare = max(math.ceil((FEWEST_KEYS - (high - low + 1)) / 2), 2, (high - low) // 12)
    return range(low - spare, high + spare + 1)


def _draw_keyboard(axes: Axes, keys: range) -> None:
    black = [key for key in keys if "#" in key_name(key)]
    for key in black:
        axes.axhspan(key - 0.5, key + 0.5, color="0.94", linewidth=0, zorder=0)
    white = [key for key in keys if key not in black]
    named = white if len(keys) <= MOST_NAMED_KEYS else [key for key in keys if key % 12 == 0]
    axes.set_yticks(named, map(key_name, named), size=7)
    axes.set_ylim(keys[0] - 0.5, keys[-1] + 0.5)
    axes.tick_params(labelbottom=False, length=2)


def _draw_notes(
    axes: Axes,
    notes: Sequence[Note],
    colours: Mapping[str | None, ColorType],
    unit: int,
    as_pixels: bool,
) -> None:
    bars = []
    for note in notes:
        left, right = note.start / unit, note.end / unit
        bottom, top = note.midi - 0.5, note.midi + 0.5
        bars.append([(left, bottom), (left, top), (right, top), (right, bottom)])
    faces = [colours[note.instrument] for note in notes]
    # A dark outline parts repeated notes. Where they are too dense for that, one of their own
    # colour keeps the shortest in sight.
    edges = "0.15" if len(notes) <= 3 * MOST_NAMED_NOTES else faces
    drawn = PolyCollection(
        bars, facecolors=faces, edgecolors=edges, linewidths=0.5, rasterized=as_pixels
    )
    axes.add_collection(drawn, autolim=False)


def _name_notes(axes: Axes, notes: Sequence[Note], start: float, end: float, unit: int) -> None:
    """Only those that are as wide as their names, so that no two names overlap."""
    for note in notes:
        left, right = max(note.start, start), min(note.end, end)
        if (right - left) / (end - start) * WIDTH >= LETTER_INCHES * len(note.name):
            place = (left + right) / 2 / unit, note.midi + 0.6
            axes.text(*place, note.name, size=6, ha="center", va="bottom")
