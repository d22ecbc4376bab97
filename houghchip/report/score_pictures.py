"""Pictures of scores: the trade-off of `evaluate --streams`, and the curves of `sweep`."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from houghchip.classify.base.trainer import duration
from houghchip.classify.evaluation.detection import DetectionScores
from houghchip.classify.studies.sweep import Point
from houghchip.model.errors import InputError
from houghchip.report.plots import curves, panels

SWEEP_AXES = ("Centre frequency, Hz", "Threshold, votes", "Note length, s")


def trade_off_figure(scores: DetectionScores) -> Figure:
    """The share found against the false alarms an hour, as the threshold moves."""
    summary = scores.summary()
    figure, (axes,) = panels(height=4.6)
    if summary["found"] is None:
        raise InputError("--plot needs clips to find, and there are only `unsure` ones")
    points = [(one["false_alarms_per_hour"], one["found"]) for one in summary["curve"]]
    axes.plot(*zip(*points, strict=True), marker="o", markersize=3.5, label="Other thresholds")
    for one in {one["false_alarms"]: one for one in reversed(summary["curve"])}.values():
        text, point = f"{one['threshold']:g}", (one["false_alarms_per_hour"], one["found"])
        axes.annotate(text, point, (5, -10), textcoords="offset points", size=7, color="0.35")
    own = f"The threshold from training, {summary['threshold']:.3g}"
    axes.plot(summary["false_alarms_per_hour"], summary["found"], "*", markersize=13, label=own)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set(xlabel="False alarms an hour", ylabel="Clips found", ylim=(-0.03, 1.03))
    axes.set_xlim(-0.1, max(10, 1.5 * max(rate for rate, _ in points)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    title = f"{summary['clips']:,} clips in {duration(scores.hours)} of sound"
    axes.set_title(
        title + ("" if scores.snr is None else f", at {scores.snr:g} dB SNR"), loc="left"
    )
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure


def sweep_figure(errors: Mapping[Point, tuple[float, float]], base: Point) -> Figure:
    """`errors` are without and with skips. Each panel is a cut through `base` or, where that was
    not scored, through the best point."""
    through = base if base in errors else min(errors, key=lambda point: errors[point][1])
    figure, axes = panels(3, height=3.3, sharey=True)
    for axis, (panel, title) in enumerate(zip(axes, SWEEP_AXES, strict=True)):
        cut = sorted(p for p in errors if all(p[a] == through[a] for a in range(3) if a != axis))
        xs = [point[axis] for point in cut]
        lines = {
            name: (xs, [100 * errors[point][which] for point in cut])
            for which, name in enumerate(["Without skipped notes", "Skipped notes as misses"])
        }
        curves(panel, lines, title, "" if axis else "Error, %")
        panel.legend(frameon=False).set_visible(axis == 0)
        panel.set_xscale("linear" if axis else "log")
        panel.set_xticks(xs, [f"{round(x, 2):g}" for x in xs])
        panel.minorticks_off()
    return figure
