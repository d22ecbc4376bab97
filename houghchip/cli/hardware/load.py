import click

from houghchip.classify.loading import load_model
from houghchip.cli.common import detection_options
from houghchip.sim.host.backend import BoardBackend


@click.command()
@click.option("--port", required=True, help="The board's serial port.")
@detection_options
def command(port: str, model_name: str, threshold: float | None) -> None:
    """Put a model on a running board, until it loses power.

    This needs no FPGA tools. The board checks the model's checksum before it runs it.
    """
    recogniser = load_model(model_name).with_threshold(threshold).recogniser
    with BoardBackend(port) as board:
        board.model_name = model_name
        click.echo(f"The {board.load(recogniser)} holds {recogniser.description}.")
