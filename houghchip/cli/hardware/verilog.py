from pathlib import Path

import click

from houghchip import audio
from houghchip.classify.base.model import Model
from houghchip.classify.loading import load_model
from houghchip.cli import common
from houghchip.designs import notice_of
from houghchip.hw.asic import tiny_tapeout
from houghchip.hw.cores import CORES
from houghchip.hw.flow import verilog
from houghchip.hw.flow.exports import ArrayExport, Export, RecogniserExport
from houghchip.model.config import ChipConfig
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FrontEnd


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A folder or a .v file. A bench, its vectors and a FuseSoC core file go beside the core. "
    "[default: the core alone, on standard output]",
)
@click.option(
    "--model",
    help="Write the recogniser of this model file, or of a shipped model such as instruments.  "
    "[default: an array]",
)
@click.option(
    "--loadable", is_flag=True, help="Take the model, or an array's pattern, at run time."
)
@click.option(
    "--core",
    type=click.Choice(list(CORES)),
    help="Of an array: one sample a clock, or one element and block RAM.  "
    "[default: parallel, or folded if loadable]",
)
@click.option(
    "--bus",
    type=click.Choice(["axi"]),
    help="Wrap the core in AXI4-Stream, with AXI4-Lite registers, an interrupt and a C header.  "
    "[default: plain ports]",
)
@click.option(
    "--tiny-tapeout",
    "shuttle",
    is_flag=True,
    help="Write a project for that shuttle into the folder. Its array has "
    f"other defaults:{tiny_tapeout.SMALL.options}.",
)
@click.option("--prefix", default="houghchip", show_default=True, help="Starts each module's name.")
@click.option(
    "--vectors",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Make the test vectors from this recording instead of from the built-in signals.",
)
@common.config_options
def command(
    output: Path | None,
    model: str | None,
    loadable: bool,
    core: str | None,
    bus: str | None,
    shuttle: bool,
    prefix: str,
    vectors: tuple[Path, ...],
    config: ChipConfig,
) -> None:
    """Write an array or a recogniser as Verilog, with a bench that checks itself."""
    if shuttle:
        others = "model", "loadable", "core", "bus"
        common.refuse_given(others, "--tiny-tapeout has a small parallel array behind its own pins")
        if output is None or output.suffix.lower() in (".v", ".sv"):
            raise click.UsageError("--tiny-tapeout writes a project, which needs -o FOLDER")
        given = click.get_current_context().params
        small = {name: given[name] or vars(tiny_tapeout.SMALL)[name] for name in common.ARRAY_NAMES}
        config = ChipConfig(**small)
        sounds = (audio.load(path, config.sample_rate) for path in vectors)
        for path in tiny_tapeout.write(output, config, prefix, sounds if vectors else None):
            click.echo(path)
        click.echo("The project has not been hardened. Its docs/info.md says how.", err=True)
        return
    export: Export
    if model is None:
        core = core or ("folded" if loadable else "parallel")
        export, rate = ArrayExport(config, core, loadable, axi=bool(bus)), config.sample_rate
    else:
        common.refuse_given((*common.ARRAY_NAMES, "core"), "it applies to an array, not to --model")
        export = recogniser_export(load_model(model), loadable, axi=bool(bus))
        rate = export.recogniser.sample_rate
    if output is None:
        if vectors:
            raise click.UsageError("--vectors applies to the bench, which needs -o FOLDER")
        click.echo(verilog.alone(export, prefix), nl=False)
        return
    # A recogniser hears a recording at its own level, as in `detect`.
    streams = (audio.load(path, rate, raw=model is not None) for path in vectors)
    for path in verilog.write(output, export, prefix, streams if vectors else None):
        click.echo(path)


def recogniser_export(model: Model, loadable: bool = False, axi: bool = False) -> RecogniserExport:
    """Return the export of a model's recogniser, with its labels and its notice."""
    if not model.is_for_chip and any(isinstance(each, FrontEnd) for each in model.designs):
        raise InputError(
            "this model's classifier runs on the host, so it has no hardware of its own. Its "
            "frames come from any loadable recogniser while the port `measuring` is high: use "
            "--model instruments. To put a whole model on the chip, train it with --for-chip"
        )
    recogniser = model.recogniser
    labels = tuple(model.labels[: recogniser.rule.named])
    return RecogniserExport(recogniser, labels, loadable, axi, notice_of(model))
