import io
import json
import logging
import math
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
from houghchip.cli.hardware.verilog import recogniser_export
from houghchip.cli.outputs import OUTPUT_FOLDER, PICTURE_FILE
from houghchip.hw.asic import layout
from houghchip.hw.asic.liberty import Library, read_library
from houghchip.hw.asic.memories import ports_of
from houghchip.hw.asic.sources import with_macros
from houghchip.hw.convert import rams_of
from houghchip.hw.cores import CORES, Flat
from houghchip.hw.flow.exports import ArrayExport, Export
from houghchip.hw.flow.verilog import ExportFiles, top_name
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError
from houghchip.model.recogniser import Recogniser
from houghchip.report.asic_picture import draw, rounded
from houghchip.report.plots import render
from houghchip.sim.gates.cell_models import cell_models
from houghchip.sim.gates.estimate import IDLE_HZ, Report, estimate
from houghchip.sim.gates.simulator import LANES

log = logging.getLogger(__name__)

#: Each file that is written beside the export of core.v, and how an earlier one is known.
OUTPUTS = {
    "report.json": rb'\A{\s+"written_by": "houghchip asic"',
    "stages.png": PICTURE_FILE.mark,
    **dict.fromkeys(
        ["netlist.v", "macros.v", "cells.v", *layout.FILES], rb"\A(//|#) Written by houghchip asic"
    ),
}
COLUMNS = {
    "area_mm2": "Area\nmm²",
    "microwatts": "Sound\nµW",
    "quiet_microwatts": "Quiet\nµW",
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
    help="The folder for the report, the netlist and the files for a layout tool.",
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

    The mapped netlist is simulated on sound, on a microphone's noise in a quiet room and with no
    samples, and must give the golden model's output. The figures are estimates before layout. It
    also writes the core with SRAM macros, timing constraints and a configuration for LibreLane.
    """
    design: ChipConfig | Recogniser
    export: Export
    if model is None:
        export = ArrayExport(config, core or "parallel")
        design, name = config, f"The {export.kind} array"
    else:
        common.refuse_given((*common.ARRAY_NAMES, "core"), "it applies to an array, not to --model")
        export = recogniser_export(load_model(model), loadable=True)
        design, name = export.recogniser, f"The recogniser with {Path(model).stem}"
    for file, mark in OUTPUTS.items():
        store.require_replaceable(output / file, "an estimate", mark)
    files = ExportFiles(output / "core.v", export, fusesoc=False)

    # A recogniser hears a recording at its own level, as in `detect`.
    samples = _load(sound, design.sample_rate, raw=model is not None)
    library = read_library(liberty)
    _describe(library)

    top = top_name(export, "houghchip")
    texts = files.texts(top, None)
    sources = with_macros(texts["core"], top, rams_of(Flat(export.core())), library, gating)
    wire_pf = None if wire_ff is None else wire_ff / 1000
    report, netlist = estimate(design, export.core(), sources, library, samples, gating, wire_pf)
    report |= {"design": name, "sound": [str(path) for path in sound] or ["the demo notes"]}

    picture = io.BytesIO()
    render(draw(report, f"{name} in {library.main.path.stem}"), picture, "png")
    contents: dict[str, str | bytes] = {
        "report.json": json.dumps(report, indent=2) + "\n",
        "stages.png": picture.getvalue(),
        "netlist.v": netlist.verilog(top),
        "macros.v": sources.macros,
        "cells.v": cell_models(netlist, sources),
        # An array's own clock is far slower than any that a layout is timed for.
        **layout.layout_files(netlist, top, max(report["clock_mhz"] * 1e6, IDLE_HZ)),
    }
    files.save(texts | {"core": sources.core}, {output / x: contents[x] for x in OUTPUTS})
    _print(report)
    click.echo(
        f"These are estimates before layout. {output} has report.json, stages.png, netlist.v and "
        "the files for a layout tool."
    )


def _load(sound: tuple[Path, ...], sample_rate: int, raw: bool) -> Samples:
    paths = sound or [Path(houghchip.__file__).with_name("demo")]
    files = [file for path in paths for file in (audio_files(path) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"there is no recording in {paths[0]}")
    files = files[:: math.ceil(len(files) / LANES)]  # no more can be heard
    return np.concatenate([audio.load(file, sample_rate, raw=raw) for file in files])


def _describe(library: Library) -> None:
    log.info(f"Standard cells: {library.main.path}, at {library.main.corner}")
    others = [source.path.name for source in library.passed_over]
    if others:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        log.info(f"Passed over: {', '.join(others[:3])}{more}. Name a file to choose it.")
    macros = library.usable("is_memory")
    known = [macro for macro in macros if ports_of(macro)]
    corners = sorted({library.sources[macro.name].corner for macro in known})
    log.info(f"SRAM macros: {len(known)}, at {' or '.join(corners)}" if known else "No SRAM macros")
    unknown = [macro.name for macro in macros if macro not in known]
    if unknown:
        log.info(f"Passed over, because their pins are not named as IHP's: {', '.join(unknown)}")
    if not library.usable("is_clock_gate"):
        log.info("The library has no clock-gating cell, so no clock is gated.")
    if {cell.tied_to for cell in library.usable("tied_to")} != {"0", "1"}:
        log.info("The library lacks a tie cell, so the netlist has constants in its place.")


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
        f"Sound and the quiet room come at {report['sample_rate']:,} samples a second, with a "
        f"clock of {rounded(report['clock_mhz'])} MHz.\n"
        f"Idle is a clock of {report['idle_clock_mhz']:g} MHz and no samples.\n"
        f'Fmax is {rounded(report["fmax_mhz"])} MHz, set by the stage "{report["slowest_stage"]}". '
        f"With room to route, the area is {rounded(report['placed_area_mm2'])} mm²."
    )
    click.echo(f"Glitches may add up to {rounded(report['glitch_microwatts'])} µW on sound.")
    click.echo(f"The netlist equals the golden model: {checked}.")
