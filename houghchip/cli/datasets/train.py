from pathlib import Path

import click

from houghchip.classify.evaluation.experiment import Experiment
from houghchip.cli.datasets.options import TRAINING, dataset_command
from houghchip.cli.outputs import MODEL_FILE
from houghchip.report.scores import describe_training


@dataset_command(
    click.option("-o", "--output", type=MODEL_FILE, required=True, help="The model file to write."),
    *TRAINING,
)
def command(experiment: Experiment, output: Path) -> None:
    """Fit a model to DATASET and save it.

    DATASET is a folder with a subfolder for each class, or a manifest. The defaults suit most
    sounds. For a model that listens all the time, such as a wake word, add --for-chip.
    """
    model = experiment.train(output)
    model.save(output)
    click.echo(f"{click.format_filename(output)}: {describe_training(model)}")
