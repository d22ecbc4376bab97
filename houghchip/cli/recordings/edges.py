import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import click

from houghchip.audio import Recording, quantise
from houghchip.classify.classifiers.edgefile import of_one_array, window_facts, write_edges
from houghchip.classify.loading import load_model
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
from houghchip.model.edges import Samples


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--raw", is_flag=True, help="Leave the level alone.")
@click.option("--plot", type=PICTURE_FILE, help="Draw the waveform with its edges.")
@click.option("--model", help="List exactly the edges that this model of one array would judge.")
@config_options
@backend_options()
def command(
    file: Path,
    raw: bool,
    plot: Path | None,
    model: str | None,
    config: ChipConfig,
    backend: Backend,
) -> None:
    """List the edges of FILE as CSV.

    Its peak is brought to full scale first, unless you give --raw or --max-gain.
    """
    if model:
        refuse_given(["raw", *ARRAY_NAMES], "a model brings its own level and configuration")
    recipe = of_one_array(load_model(model)).recipe if model else None
    config = recipe.config if recipe else config

    def list_edges(path: Path) -> None:
        recording, facts = Recording(path), {}
        chunks: Callable[[], Iterable[Samples]]
        if recipe:
            sound = recipe.hear(recording, backend)
            chunks, facts = lambda: [quantise(sound.signal, 1)], window_facts(sound)
        else:
            chunks = partial(recording.chunks, config.sample_rate, raw=raw or config.max_gain > 1)
        backend.prepare(config)
        if plot:
            from houghchip.report.edge_pictures import EdgePicture
            from houghchip.report.plots import save_figure

            picture = EdgePicture(config)
            count = write_edges(sys.stdout, picture.stream(chunks(), backend), config, facts)
            save_figure(picture.draw(click.format_filename(file.name), chunks(), backend), plot)
        else:
            count = write_edges(sys.stdout, backend.stream(config, chunks()), config, facts)
        if not count:
            why = "the sound is too quiet, low or short for this array"
            why = why if recording.frames else "no samples"
            click.echo(f"{click.format_filename(file)}: no edges: {why}", err=True)

    for_each_file([file], list_edges)
