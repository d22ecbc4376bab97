import json
import logging
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

import houghchip
from houghchip import audio, store
from houghchip.classify.data.folders import audio_files
from houghchip.classify.loading import load_model
from houghchip.cli import common
from houghchip.cli.outputs import OUTPUT_FOLDER, PICTURE_FILE
from houghchip.hw.asic.liberty import Library, read_library
from houghchip.hw.asic.memories import ports_of
from houghchip.hw.cores import CORES
from houghchip.hw.flow.exports import ArrayExport, RecogniserExport
from houghchip.model.config import ChipConfig
from houghchip.model.errors import InputError
from houghchip.model.recogniser import Recogniser
from houghchip.report.asic_picture import draw, rounded
from houghchip.report.plots import save_figure
from houghchip.sim.gates.estimate import Report, estimate
from houghchip.sim.gates.simulator import LANES

log = logging.getLogger(__name__)

#: Each file that is written, and how an earlier one is known.
OUTPUTS = {
    "report.json": rb'\A{\s+"written_by": "houghchip asic"',
    "netlist.v": rb"\A// Written by houghchip asic",
    "stages.png": PICTURE_FILE.mark,
}
COLUMNS = {
    "area_mm2": "Area\nmm²",
    "microwatts": "Sound\nµW",
    "silence_microwatts": "Silence\nµW",
    "idle_microwatts": "Idle\nµW",
    "leakage_microwatts": "Leakage\nµW",
    "picojoules_a_sample": "A sample\npJ",
}


@click.command()
@click.option(
    "--liberty",
    type=click.Path(path_type=Path),
    multiple=True,
    required=True,
    help="A Liberty file of standard cells or SRAM macros, or a folder of them. May be repeated.",
)
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FOLDER,
    default="build/asic",
    show_default=True,
    help="The folder for report.json, stages.png and netlist.v.",
)
@click.option(
    "--model",
    help="Take the recogniser of this model file, or of a shipped model such as words.  "
    "[default: an array]",
)
@click.option("--core", type=click.Choice(list(CORES)), help="Of an array.  [default: parallel]")
@click.option(
    "--sound",
    type=click.Path(path_type=Path),
    multiple=True,
    help="A recording to play, or a folder of them. May be repeated.  [default: the demo notes]",
)
@click.option(
    "--gating/--no-gating",
    default=True,
    show_default=True,
    help="Gate the clocks, and shape the memories for low power.",
)
@click.option(
    "--wire-ff",
    type=click.FloatRange(0, 1000),
    help="Femtofarads of wire for each input pin.  [default: by the size of the cells]",
)
@common.config_options
def command(
    liberty: tuple[Path, ...],
    output: Path,
    model: str | None,
    core: str | None,
    sound: tuple[Path, ...],
    gating: bool,
    wire_ff: float | None,
    config: ChipConfig,
) -> None:
    """Estimate the area, speed and power of an array or a recogniser in standard cells.

    The mapped netlist is simulated on sound, on silence and with no samples, and must give the
    golden model's output. The figures are estimates before layout.
    """
    design: ChipConfig | Recogniser = config
    if model is None:
        name, hardware = (
            f"The {core or 'parallel'} array",
            ArrayExport(config, core or "parallel").core(),
        )
    else:
        common.refuse_given((*common.ARRAY_NAMES, "core"), "it applies to an array, not to --model")
        design = load_model(model).recogniser
        name = f"The recogniser with {Path(model).stem}"
        hardware = RecogniserExport(design, (), loadable=True).core()
    for file, mark in OUTPUTS.items():
        store.require_replaceable(output / file, "an estimate", mark)

    paths = sound or [Path(houghchip.__file__).with_name("demo")]
    files = [file for path in paths for file in (audio_files(path) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"there is no recording in {paths[0]}")
    files = files[:: -(-len(files) // LANES)]  # no more can be heard
    # A recogniser hears a recording at its own level, as in `detect`.
    samples = [audio.load(file, design.sample_rate, raw=model is not None) for file in files]
    library = read_library(liberty)
    _describe(library)
    output.mkdir(parents=True, exist_ok=True)

    wire_pf = None if wire_ff is None else wire_ff / 1000
    report, netlist = estimate(design, hardware, library, np.concatenate(samples), gating, wire_pf)
    report |= {"design": name, "sound": [str(path) for path in sound] or ["the demo notes"]}
    store.write(
        output / "netlist.v", netlist.verilog(f"houghchip_{'recogniser' if model else 'array'}")
    )
    save_figure(draw(report, f"{name} in {library.main.path.stem}"), output / "stages.png")
    store.write(output / "report.json", json.dumps(report, indent=2) + "\n")
    _print(report)
    click.echo(f"These are estimates before layout. {output} has {', '.join(OUTPUTS)}.")


def _describe(library: Library) -> None:
    log.info(f"Standard cells: {library.main.path}, at {library.main.corner}")
    if others := [source.path.name for source in library.passed_over]:
        more = f" and {len(others) - 3} more" * (len(others) > 3)
        log.info(f"Passed over: {', '.join(others[:3])}{more}. Name a file to choose it.")
    macros = library.usable("is_memory")
    known = [macro for macro in macros if ports_of(macro)]
    corners = sorted({library.sources[macro.name].corner for macro in known})
    log.info(f"SRAM macros: {len(known)}, at {' or '.join(corners)}" if known else "No SRAM macros")
    if unknown := [macro.name for macro in macros if macro not in known]:
        log.info(f"Passed over, because their pins are not named as IHP's: {', '.join(unknown)}")
    if not library.usable("is_clock_gate"):
        log.info("The library has no clock-gating cell, so no clock is gated.")


def _print(report: Report) -> None:
    click.echo(
        f"{report['design']}: {report['cells']:,} cells, with {report['flip_flops']:,} flip-flops "
        f"and {report['clock_gates']:,} clock gates"
    )
    for memory in report["memories"]:
        click.echo("  {name}, {words:,} words of {bits} bits: {built_of}".format_map(memory))
    table = Table("", *(Column(x, justify="right") for x in COLUMNS.values()), box=box.HORIZONTALS)
    stages = sorted(report["stages"].items(), key=lambda stage: -stage[1]["microwatts"])
    for section in stages, report["kinds"].items(), [("total", report)]:
        for name, figures in section:
            table.add_row(name, *(rounded(round(figures[key], 4)) for key in COLUMNS))
        table.add_section()
    Console().print(table)
    checked = " in ".join(f"{count:,} {what}" for what, count in report["equal_to_golden"].items())
    click.echo(
        f"Sound and silence come at {report['sample_rate']:,} samples a second, with a clock of "
        f"{rounded(report['clock_mhz'])} MHz.\nIdle is a clock of {report['idle_clock_mhz']:g} MHz "
        f"and no samples.\nFmax is {rounded(report['fmax_mhz'])} MHz, set by the stage "
        f'"{report["slowest_stage"]}". With room to route, the area is '
        f"{rounded(report['placed_area_mm2'])} mm²."
    )
    click.echo(f"The netlist equals the golden model: {checked}.")
