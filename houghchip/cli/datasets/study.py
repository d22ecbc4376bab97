import shlex
import sys
from pathlib import Path

import click

from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.studies.clips import study_clips
from houghchip.classify.studies.notes import study_notes
from houghchip.classify.studies.plan import Plan
from houghchip.classify.studies.streams import is_of_streams, study_streams
from houghchip.cli.datasets.options import CLASSIFIER, COUNT, SEED, SPLIT, dataset_command
from houghchip.cli.outputs import OUTPUT_FOLDER, protect
from houghchip.report.study.clips import add_clip_study
from houghchip.report.study.document import Report, add_provenance, earlier_tables
from houghchip.report.study.notes import add_note_study
from houghchip.report.study.streams import add_stream_study

#: An option applies to a study if it applies to any of its features, and these read them all.
FEATURES = "hough62"


@dataset_command(SPLIT, SEED, features=FEATURES, shown="all of the study's")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FOLDER,
    default="study",
    show_default=True,
    help="A new folder, or that of an earlier report.",
)
@click.option(
    "--classifier",
    "names",
    type=CLASSIFIER,
    multiple=True,
    help="Compare only these.  [default: all of the study's]",
)
@click.option(
    "--repeats", type=COUNT, help="How often a split is drawn.  [default: 5; 100 with --full]"
)
@click.option("--full", is_flag=True, help="Tune every classifier, and let each select for itself.")
def command(
    experiment: Experiment, output: Path, names: tuple[str, ...], repeats: int | None, full: bool
) -> None:
    """Run the whole study on DATASET. Writes report.html and its tables as CSV.

    Notes get the best methods and Röver's study; clips get the studies of urban and animal sounds.
    """
    for table in earlier_tables(output):  # which refuses a folder that holds the user's files
        protect(table, experiment.dataset.tables)
    plan, report = Plan(experiment, names, repeats, full), Report(experiment.dataset.name)
    if is_of_streams(plan):
        add_stream_study(report, study_streams(plan))
    elif experiment.recipe.cut == "note":
        add_note_study(report, study_notes(plan))
    else:
        add_clip_study(report, study_clips(plan))
    add_provenance(report, experiment, shlex.join(["houghchip", *sys.argv[1:]]))
    click.echo(report.save(output))
