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
    """Yield so many samples: a recording of each folder in turn, each at its recorded level."""
    dice, listed = random.Random(0), [list(audio_files(folder)) for folder in folders]
    if not all(listed):
        raise click.UsageError(f"there are no recordings in {folders[listed.index([])]}")
    for files in cycle(listed):
        for chunk in Recording(dice.choice(files)).chunks(rate, raw=True):
            yield chunk[:samples]
            if (samples := samples - len(chunk)) <= 0:
                return


@click.command()
@click.argument("model")
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=10.0)
def command(model: str, folders: tuple[Path, ...], minutes: float) -> None:
    """Play recordings from FOLDERS to MODEL with no reset. Exits 1 unless equal, with spans."""
    recogniser = load_model(model).recogniser
    rate = recogniser.sample_rate
    samples = round(60 * minutes * rate)
    result = compare_stream(recogniser, lambda: end_to_end(folders, rate, samples), RtlBackend())
    click.echo(f"{minutes:g} minutes: {result}")
    raise SystemExit(not (result.equal and result.counts["span"]))


if __name__ == "__main__":
    command()
