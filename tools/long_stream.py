"""Runs one long stream of real sound through the recogniser's RTL, beside the golden model."""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import click

from houghchip.audio import Recording
from houghchip.classify.data.folders import audio_files
from houghchip.classify.loading import load_model
from houghchip.model.edges import Samples
from houghchip.sim.check.comparison import compare_stream
from houghchip.sim.rtl.backend import RtlBackend


def end_to_end(folders: Sequence[Path], rate: int, samples: int) -> Iterator[Samples]:
    """Yield so many samples: a random recording of each folder in turn, at its recorded level."""
    listings = []
    for folder in folders:
        files = list(audio_files(folder))
        if not files:
            raise click.UsageError(f"there are no recordings in {folder}")
        listings.append(files)

    generator = random.Random(0)
    remaining = samples
    for files in cycle(listings):
        for chunk in Recording(generator.choice(files)).chunks(rate, raw=True):
            yield chunk[:remaining]
            remaining -= len(chunk)
            if remaining <= 0:
                return


@click.command()
@click.argument("model")
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=10.0, help="The length of the stream.")
def command(model: str, folders: tuple[Path, ...], minutes: float) -> None:
    """Play recordings from FOLDERS to MODEL with no reset.

    Exits with 1 if the RTL differs from the golden model, or if there was no span to compare.
    """
    recogniser = load_model(model).recogniser
    rate = recogniser.sample_rate
    samples = round(60 * minutes * rate)
    result = compare_stream(recogniser, lambda: end_to_end(folders, rate, samples), RtlBackend())
    click.echo(f"{minutes:g} minutes: {result}")
    if not result.equal or result.counts["span"] == 0:
        raise SystemExit(1)


if __name__ == "__main__":
    command()
