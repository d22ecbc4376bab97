"""The area and the power of each stage of a chip, divided among clock, logic and memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from houghchip.report.plots import panels

COLOURS = {"clock": "#e69f00", "logic": "#0072b2", "memory": "#009e73"}


def draw(report: Mapping[str, Any], title: str) -> Figure:
    """Draw the report of `houghchip.sim.gates.estimate`, with the hungriest stage on top."""
    stages = dict(sorted(report["stages"].items(), key=lambda stage: stage[1]["microwatts"]))
    columns = {
        "area_mm2": ("Area", "mm²"),
        "microwatts": ("On sound", "µW"),
        "quiet_microwatts": ("In a quiet room", "µW"),
        "idle_microwatts": (f"Idle at {report['idle_clock_mhz']:g} MHz", "µW"),
    }
    figure, all_axes = panels(len(columns), height=1.7 + 0.25 * len(stages), sharey=True)
    all_axes[2].sharex(all_axes[1])
    for axes, (key, (heading, unit)) in zip(all_axes, columns.items(), strict=True):
        left = np.zeros(len(stages))
        for kind, colour in COLOURS.items():
            widths = [stage["kinds"][kind][key] for stage in stages.values()]
            axes.barh(list(stages), widths, left=left, color=colour, label=kind)
            left += widths
        axes.use_sticky_edges = False
        axes.set_title(f"{heading}: {rounded(report[key])} {unit}", size=10)
        axes.set_xlabel(unit)
    for axes in all_axes:
        axes.set_xlim(left=0)
    handles, labels = all_axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(COLOURS), frameon=False)
    figure.suptitle(f"{title}: estimates before layout", size=11)
    return figure


def rounded(value: float) -> str:
    """Return three figures of a value, with no exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")
