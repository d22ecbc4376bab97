from dataclasses import replace
from pathlib import Path

import click

from houghchip.classify.data.folders import audio_files
from houghchip.cli import common
from houghchip.cli.outputs import WAVEFORM_FILE
from houghchip.comparison import FileCheck, Regression, checks_of, require_rtl
from houghchip.hw.board.boardfile import find_board
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.errors import InputError
from houghchip.sim.check.stretch import Stretch
from houghchip.workers import Workers


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--model",
    "model_name",
    help="Check this model's hardware, and name the first stage that differs.",
)
@click.option("--board", help="Also check that this board has room for the model.")
@click.option("--raw", is_flag=True, help="Leave the level alone.")
@click.option(
    "--waveform",
    type=WAVEFORM_FILE,
    help="Write a VCD file around the first mismatch or, with none, the first edge, frame or step.",
)
@click.option("--start", type=float, metavar="SECONDS", help="Start the waveform here instead.")
@click.option("--end", type=float, metavar="SECONDS", help="End the waveform here instead.")
@click.option(
    "--core",
    type=click.Choice(["parallel", "folded", "loadable"]),
    help="The core that the rtl back end runs.  [default: parallel]",
)
@click.option("-q", "--quiet", is_flag=True, help="Name only the files that differ.")
@click.option(
    "--resume/--no-resume",
    default=None,
    help="Skip files that the same RTL has passed.  [default: only with --scheduler]",
)
@common.worker_options
@common.config_options
@common.backend_options(default="rtl")
def command(
    files: tuple[Path, ...],
    model_name: str | None,
    board: str | None,
    raw: bool,
    waveform: Path | None,
    start: float | None,
    end: float | None,
    core: str | None,
    quiet: bool,
    resume: bool | None,
    workers: Workers,
    config: ChipConfig,
    backend: Backend,
) -> None:
    """Check the RTL, or a board, against the golden model, edge by edge.

    FILES may be folders. Exits 0 if all are equal, 1 if any differ, and 2 if a file cannot be read.
    """
    if model_name:
        common.refuse_given(
            ("core", *common.ARRAY_NAMES), "it applies to a single array, not to --model"
        )
    elif board:
        raise click.UsageError("--board applies to --model")
    if core:
        backend = replace(require_rtl(backend, "a choice of --core"), core=core)
    if waveform:
        require_rtl(backend, "a --waveform")
    else:
        common.refuse_given(("start", "end"), "it applies to --waveform")
    stretch = Stretch(start, end)
    paths = [file for path in files for file in (audio_files(path) if path.is_dir() else [path])]
    if not paths:
        raise InputError(f"there are no recordings in {', '.join(map(str, files))}")
    checks = {"": FileCheck(config, backend, raw or config.max_gain > 1)}
    if model_name:
        from houghchip.classify.loading import load_model

        checks = checks_of(
            load_model(model_name), backend, raw, find_board(board) if board else None
        )

    runs = {name: Regression(check, paths, workers, resume) for name, check in checks.items()}
    for name, run in runs.items():
        show(run, f"{name}: " if len(runs) > 1 else "", quiet)
    run = max(runs.values(), key=lambda run: run.different)
    if waveform and run.results:
        (path, shown), rate = run.write_waveform(waveform, stretch), run.check.design.sample_rate
        click.echo(
            f"Wrote {waveform}: samples {shown[0]} to {shown[-1]} of {path}, "
            f"{shown.start / rate:.4f} to {shown.stop / rate:.4f} s",
            err=True,
        )
    raise SystemExit(max(2 if run.unreadable else min(run.different, 1) for run in runs.values()))


def show(run: Regression, prefix: str, quiet: bool) -> None:
    for path, result in run:
        if isinstance(result, str):
            click.echo(f"houghchip: {click.format_filename(path)}: {result}", err=True)
        elif not (quiet and result.equal):
            click.echo(f"{click.format_filename(path)}: {prefix}{result}")
    if quiet or len(run.results) > 1:
        click.echo(f"{prefix}{run}")
