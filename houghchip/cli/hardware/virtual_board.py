import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from houghchip import audio
from houghchip.cli.hardware.circuit import circuit_options
from houghchip.hw.board.circuits import Circuit
from houghchip.model.errors import InputError
from houghchip.sim.host.virtual import Cable, VirtualBoard, pseudo_terminal, serve


@click.command()
@circuit_options(default_board="ulx3s")
@click.option("--link", type=click.Path(path_type=Path), help="Also give the port this name.")
@click.option(
    "--microphone",
    "sounds",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A recording that each `listen` or `record` hears from its start. Repeat it for more.",
)
@click.option("--delay-ms", default=0.0, help="Delay each way, up to 100.")
@click.option("--baud-error", default=0.0, help="From -0.5 to 0.5; 0.02 is a host 2 % fast.")
@click.option("--loss", default=0.0, help="Share of bytes lost, from 0 to 1.")
@click.option("--damage", default=0.0, help="Share of bytes damaged, from 0 to 1.")
def command(
    circuit: Circuit,
    link: Path | None,
    sounds: tuple[Path, ...],
    delay_ms: float,
    **faults: float,
) -> None:
    """Run a simulated board behind a serial port, until interrupted.

    The port's name is printed once it is ready. Give it to any command's --port.
    """
    cable = Cable(delay_ms / 1000, faults["baud_error"], faults["loss"], faults["damage"])
    if sounds and not circuit.listens:
        raise click.UsageError("--microphone applies to a --model that runs on the recogniser")
    if link and (link.exists() or link.is_symlink()):
        raise InputError(f"{link} exists: remove it, or choose another --link")
    recordings = [audio.load(path, circuit.design.sample_rate, raw=True) for path in sounds]
    board = circuit.board
    if board.microphone:
        board = board.with_microphone("i2s")  # recordings are samples, which I2S carries
    virtual = VirtualBoard(replace(circuit, board=board), cable, None if board.flash else b"")
    if recordings:
        virtual.play(recordings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), pseudo_terminal(link) as (terminal, port):
        click.echo(port)
        click.echo(f"The {circuit.board.name} holds {circuit}. Stop it with Ctrl-C.", err=True)
        serve(virtual, terminal)
