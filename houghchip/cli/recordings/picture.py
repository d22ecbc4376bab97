import sys
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from houghchip.audio import Recording
from houghchip.classify.cutting.sound import require_pitch
from houghchip.classify.data.clips import Unit
from houghchip.classify.data.tables import write_rows
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.studies.clusters import COLUMNS, find_clusters
from houghchip.cli.common import (
    ARRAY_NAMES,
    backend_options,
    config_options,
    for_each_file,
    refuse_given,
)
from houghchip.cli.outputs import PICTURE_FILE
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.golden_backend import GoldenBackend
from houghchip.report.edge_pictures import cluster_figure
from houghchip.report.plots import save_figure
from houghchip.report.vote_picture import vote_figure
from houghchip.sim.check.stretch import Stretch
from houghchip.sim.check.votes import gather_votes


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=PICTURE_FILE, required=True, help="A .png, .svg or .pdf.")
@click.option("--votes", is_flag=True, help="Draw the samples, the votes and the edges.")
@click.option("--start", type=float, metavar="SECONDS", help="Draw the votes from here on.")
@click.option("--end", type=float, metavar="SECONDS", help="Draw the votes up to here.")
@click.option("--raw", is_flag=True, help="Leave the level alone, for the votes.")
@click.option(
    "--unit",
    type=click.Choice(["note", "clip"]),
    default="note",
    show_default=True,
    help="What to draw, if not the votes.",
)
@click.option("--pitch", type=float, help="The note's pitch in Hz, in place of the estimate.")
@config_options
@backend_options()
def command(
    file: Path,
    output: Path,
    votes: bool,
    start: float | None,
    end: float | None,
    raw: bool,
    unit: Unit,
    pitch: float | None,
    config: ChipConfig,
    backend: Backend,
) -> None:
    """Draw the Hough transform of a recording, a note's clusters or a clip's features.

    With --votes, --start or --end, draw the samples, the votes by phase and class, and the edges
    that were picked. The votes are the golden model's or, with --backend rtl, the core's own.

    Otherwise, draw the clusters of the first note's edges and list their statistics as CSV. With
    --unit clip, draw the spectral features of the whole clip.
    """
    name, stretch = click.format_filename(file.name), Stretch(start, end)
    votes = votes or stretch != Stretch()
    if votes:
        refuse_given(["unit", "pitch"], "it does not apply to a picture of the votes")
        if click.get_current_context().get_parameter_source("backend") is ParameterSource.DEFAULT:
            backend = GoldenBackend()  # the fast engine keeps no votes
    else:
        refuse_given(["raw"], "it applies to --votes")
    require_pitch(pitch)
    if unit == "clip":
        refuse_given(["pitch", "backend", *ARRAY_NAMES], "it applies to --unit note")

    def draw_votes(path: Path) -> None:
        rate = config.sample_rate
        source = partial(Recording(path).chunks, rate, raw=raw or config.max_gain > 1)
        phases = stretch.samples(rate, sum(map(len, source())))
        engine = "the RTL" if backend.name == "rtl" else "the golden model"
        gather = partial(gather_votes, config, source, backend)
        save_figure(vote_figure(gather, phases, f"{name} in {engine}"), output)

    def draw_sound(path: Path) -> None:
        recipe = Recipe(("hough62" if unit == "note" else "spectral187",), config, unit)
        sound = recipe.hear(Recording(path), backend, pitch)
        if unit == "clip":
            from houghchip.report.clip_picture import clip_figure

            save_figure(clip_figure(sound), output)
            return
        clusters = find_clusters(sound.edges, config, sound.pitch_hz)
        assert sound.judged
        title = (
            f"{name} from {sound.judged[0]:.2f} to {sound.judged[1]:.2f} s, "
            f"at {'a given' if pitch else 'an estimated'} pitch of {sound.pitch_hz:.0f} Hz"
        )
        click.echo(f"Drew {title}. For any stretch, give --votes, --start or --end.", err=True)
        save_figure(cluster_figure(clusters, title), output)
        write_rows(sys.stdout, COLUMNS, clusters.statistics())

    for_each_file([file], draw_votes if votes else draw_sound)
