from dataclasses import replace
from pathlib import Path

import click

from houghchip.cli.hardware.circuit import circuit_options
from houghchip.cli.outputs import OUTPUT_FOLDER
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.flow import bitstream
from houghchip.hw.link.protocol import BAUD


@click.command()
@circuit_options(default_board=None)
@click.option(
    "--pdm", is_flag=True, help="The microphone is a PDM one, on the pins of its clock and data."
)
@click.option(
    "-o", "--output", type=OUTPUT_FOLDER, help="The folder to write.  [default: build/BOARD]"
)
def command(circuit: Circuit, pdm: bool, output: Path | None) -> None:
    """Make a bitstream for a board, and report.json with its size and speed.

    A recogniser's bitstream runs any model. The one given goes in model.bin, for the board's flash,
    with the notice of its training data. A model of bank features gets the same bitstream, which
    then sends its frames to the host.
    """
    if pdm:
        if not circuit.listens:
            raise click.UsageError("--pdm applies to a --model that runs on the recogniser")
        circuit = replace(circuit, board=circuit.board.with_microphone("pdm"))
    folder = output or Path("build", circuit.board.name)
    click.echo(bitstream.summary(bitstream.build(circuit, folder)))
    flash = bitstream.flash_command(circuit, folder)
    if flash:
        click.echo(f"Flash it with: {flash}")
    else:
        click.echo(f"The bitstream is {folder / circuit.board.family.bitstream}.")
    if circuit.board.baud != BAUD:
        click.echo(f"Give its port with the baud rate: --port PORT@{circuit.board.baud}")
    if circuit.listens and not circuit.image:
        click.echo("This model's classifier runs on the host: use it with --backend board.")
    elif circuit.listens and not circuit.board.flash:
        click.echo("The board has no flash for a model: give it one with `houghchip load`.")
