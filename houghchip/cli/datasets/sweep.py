import sys
from pathlib import Path
from typing import Any

import click

from houghchip.classify.data.tables import write_rows
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.studies.sweep import AXES, LENGTHS, point_of, sweep
from houghchip.cli.common import Decorator
from houghchip.cli.datasets.options import METHOD, REPEATS, SPLIT, dataset_command
from houghchip.cli.outputs import PICTURE_FILE
from houghchip.report.plots import save_figure
from houghchip.report.score_pictures import sweep_figure

SCORES = ("split", "n", "skipped", "balanced_error", "balanced_error_with_skips", "spread")


def _axis(name: str, kind: type, text: str, default: str | None = None) -> Decorator:
    def parse(_context: click.Context, _option: click.Parameter, given: str | None) -> Any:
        try:
            return None if given is None else [kind(x) for x in given.split(",") if x.strip()]
        except ValueError:
            raise click.BadParameter("give numbers with commas between them") from None

    settings: dict[str, Any] = {"default": default, "show_default": True, "metavar": "LIST"}
    return click.option(name, callback=parse, help=text, **settings)


@dataset_command(*METHOD, SPLIT, REPEATS, features="hough11")
@_axis("--centres", float, "Centre frequencies in Hz.", "16,33,65,130,261,522")
@_axis("--thresholds", int, "Votes that make an edge.", "3,4,5,6,8")
@_axis("--lengths", float, f"Seconds of a note.  [default: {','.join(map(str, LENGTHS))}]")
@click.option("--crossed", is_flag=True, help="Try every combination, not one axis at a time.")
@click.option("--plot", type=PICTURE_FILE, help="Draw the three curves.")
def command(
    experiment: Experiment,
    centres: list[float],
    thresholds: list[int],
    lengths: list[float] | None,
    crossed: bool,
    repeats: int | None,
    plot: Path | None,
) -> None:
    """Score DATASET against centre frequency, threshold and note length, as CSV.

    The least of these test errors is flattering. To choose honestly, repeat --centre-hz in
    `houghchip evaluate`.
    """
    found = sweep(experiment, centres, thresholds, lengths, crossed=crossed, repeats=repeats)
    errors = {
        point: (one.score("balanced_error"), one.score("balanced_error_with_skips"))
        for point, one in found.items()
    }
    rows = (
        [
            *(round(x, 3) for x in point),
            *(one.split, one.table.files, len(one.table.skipped)),
            *(x and round(x, 4) for x in (*errors[point], one.spread("balanced_error"))),
        ]
        for point, one in found.items()
    )
    write_rows(sys.stdout, [*AXES, *SCORES], rows)
    if plot:
        save_figure(sweep_figure(errors, point_of(experiment.recipe)), plot)
