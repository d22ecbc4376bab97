import json
from pathlib import Path

import click

from houghchip.classify.data.tables import save_rows
from houghchip.classify.evaluation.detection import DetectionScores
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.evaluation.scores import PREDICTION_COLUMNS, Evaluation
from houghchip.classify.evaluation.streams import StreamScores
from houghchip.cli.common import refuse_given
from houghchip.cli.datasets.options import JSON, REPEATS, TRAINING, dataset_command
from houghchip.cli.outputs import PICTURE_FILE, PREDICTIONS_FILE
from houghchip.report.scores import describe


@dataset_command(*TRAINING, REPEATS, JSON)
@click.option("--model", help="Score this model file or shipped model, and train nothing.")
@click.option("--predictions", type=PREDICTIONS_FILE, help="Write each test clip's verdict as CSV.")
@click.option(
    "--streams/--no-streams",
    default=None,
    help="Test in long recordings, or on clips.  [default: clips, but for --model on label tracks]",
)
@click.option(
    "--snr",
    type=float,
    metavar="DB",
    help="The power of a clip while it sounds, over the background that it is laid into.  "
    "[default: 10]",
)
@click.option("--plot", type=PICTURE_FILE, help="Draw the share found against the false alarms.")
def command(
    experiment: Experiment,
    repeats: int | None,
    as_json: bool,
    predictions: Path | None,
    streams: bool | None,
    snr: float | None,
    plot: Path | None,
) -> None:
    """Score a way of training on clips of DATASET that it never saw, or score a stored model."""
    streams = experiment.in_streams(streams)
    if streams:
        refuse_given(["predictions"], "it applies to clips, and not to --streams")
    if not (streams and (experiment.options.for_chip or experiment.options.model)):
        refuse_given(["plot"], "it applies to --streams with --for-chip or --model")
    scores = experiment.score(repeats, streams, snr)
    summary = scores.to_json if isinstance(scores, StreamScores) else scores.summary
    click.echo(json.dumps(summary()) if as_json else describe(scores))
    if plot and isinstance(scores, DetectionScores):
        from houghchip.report.plots import save_figure  # matplotlib is slow to load
        from houghchip.report.score_pictures import trade_off_figure

        save_figure(trade_off_figure(scores), plot)
    if predictions and isinstance(scores, Evaluation):
        save_rows(predictions, PREDICTION_COLUMNS, scores.predictions())
