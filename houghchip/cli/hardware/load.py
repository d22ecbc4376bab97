import click

from houghchip.classify.loading import load_model
from houghchip.cli.common import SPAN_THRESHOLD_OPTION, model_option
from houghchip.sim.host.backend import BoardBackend


@click.command()
@click.option("--port", required=True, help="The board's serial port.")
@model_option("A model file, or a shipped model such as instruments, pitch, words or sounds.")
@SPAN_THRESHOLD_OPTION
def command(port: str, model_name: str, threshold: float | None) -> None:
    """Put a model on a running board, until it loses power.

    This needs no FPGA tools. The board checks the model's checksum before it runs it.
    """
    recogniser = load_model(model_name).with_threshold(threshold).recogniser
    with BoardBackend(port) as board:
        board.model_name = model_name
        click.echo(f"The {board.load(recogniser)} holds {recogniser.description}.")
