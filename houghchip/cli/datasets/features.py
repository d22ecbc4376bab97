import sys
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from houghchip.classify.data.tables import save_rows, write_rows
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.features.table import FeatureTable
from houghchip.cli.datasets.options import dataset_command
from houghchip.cli.outputs import FEATURES_FILE


@dataset_command()
@click.option(
    "-o", "--output", type=FEATURES_FILE, help="The CSV to write.  [default: standard output]"
)
def command(experiment: Experiment, output: Path | None) -> None:
    """Export the features of DATASET as CSV, with a row for each clip.

    A skipped clip has empty cells, and the reason under `skipped`.
    """
    (table,) = experiment.tables([experiment.recipe])
    header = ["path", "label", *table.recipe.feature_names, "skipped"]
    if output:
        save_rows(output, header, _rows(table))
    else:
        write_rows(sys.stdout, header, _rows(table))
    if table.skipped:
        click.echo(f"{len(table.skipped)} skipped ({table.skip_summary()})", err=True)


def _rows(table: FeatureTable) -> Iterator[list[object]]:
    starts = np.searchsorted(table.clip_of_row, np.arange(len(table.clips) + 1))
    whole = table.values.astype(np.int32)  # as the bank's are, and those print faster
    numbers = whole if np.array_equal(whole, table.values) else table.values
    for index, clip in enumerate(table.clips):
        rows = numbers[starts[index] : starts[index + 1]].tolist()
        for values in rows or [[""] * table.values.shape[1]]:
            yield [clip.name, clip.label, *values, table.skipped.get(index, "")]
