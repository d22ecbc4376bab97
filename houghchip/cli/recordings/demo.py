from collections import deque
from functools import partial
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import houghchip
from houghchip import store
from houghchip.audio import Recording, Signal
from houghchip.audio.live import blocks_of
from houghchip.classify.data import open_dataset
from houghchip.classify.loading import load_model
from houghchip.classify.melody.keys import key_name
from houghchip.classify.melody.transcription import transcribe
from houghchip.cli.common import backend_options, progress
from houghchip.cli.outputs import PICTURE_FILE
from houghchip.model.backend import Backend
from houghchip.model.config import FULL_SCALE, ChipConfig
from houghchip.model.golden_backend import GoldenBackend
from houghchip.report.edge_pictures import EdgePicture
from houghchip.report.piano_roll import piano_roll
from houghchip.report.plots import Waveform, save_figure
from houghchip.sim.check.comparison import compare_stream

FOLDER = Path(houghchip.__file__).with_name("demo")
PICTURED = "saxophone"
#: The start of Beethoven's Ode to Joy, as keys and beats.
MELODY = [(key, 1.0) for key in (66, 66, 67, 69, 69, 67, 66, 64, 62, 62, 64, 66)]
MELODY += [(66, 1.5), (64, 0.5), (64, 2)]
PLAYER = "piano"
PLAYERS_KEY = 62
RATE = 44100
BEAT_SECONDS = 0.35
RELEASE_SECONDS = 0.04


@click.command()
@click.option(
    "--picture",
    type=PICTURE_FILE,
    default="edges.png",
    show_default=True,
    help="Where to draw one note's edges. The piano roll goes beside it.",
)
@backend_options(default="rtl")
def command(picture: Path, backend: Backend) -> None:
    """Take the bundled notes through the golden model and the RTL, and name them.

    The model that names them was trained without them. Then transcribe a melody that is played
    with one of them.
    """
    roll = picture.with_stem(f"{picture.stem}-melody")
    store.require_replaceable(roll, PICTURE_FILE.kind, PICTURE_FILE.mark)
    with store.all_or_nothing():
        are_equal = _name_notes(picture, backend), _transcribe_melody(roll, backend)
    if not all(are_equal):
        raise SystemExit(1)


def _name_notes(picture: Path, backend: Backend) -> bool:
    """Return whether the back end's edges are those of the golden model."""
    clips = open_dataset(FOLDER).clips
    model, config = load_model(), ChipConfig()
    table = Table("True label", "Edges", f"golden = {backend.name}", "Named as", "", box=box.SIMPLE)
    results, right = [], 0
    for clip in progress(clips, "Notes", len(clips)):
        recording = Recording(clip.path)
        source = partial(recording.chunks, config.sample_rate)
        result = compare_stream(config, source, backend)
        results.append(result)
        verdict = model.classify(recording, backend)
        if verdict.label == clip.label:
            right += 1
        agreement = "[green]equal" if result.compared else "no edge"
        table.add_row(
            clip.label,
            str(result.compared),
            agreement if result.equal else f"[red]{result.first_mismatch}",
            f"[{'green' if verdict.label == clip.label else 'yellow'}]{verdict.label or 'unsure'}",
            f"{verdict.confidence or 0:.0%}",
        )
    Console().print(table)
    equal = all(result.equal for result in results)
    click.echo(
        f"{sum(result.compared for result in results):,} edges compared, "
        f"{'all equal' if equal else 'SOME DIFFERENT'}. {right} of {len(clips)} notes named right "
        f"by the shipped model, whose front end and network ran on the {backend.name} back end."
    )

    samples = [houghchip.load(next(clip.path for clip in clips if clip.label == PICTURED))]
    drawing = EdgePicture(config)
    list(drawing.stream(samples, backend))
    save_figure(drawing.draw(PICTURED.capitalize(), samples, backend), picture)
    click.echo(f"Picture: {picture}")
    return equal


def _transcribe_melody(picture: Path, backend: Backend) -> bool:
    """Return whether the back end's notes are those of the golden model."""
    melody = Recording(np.concatenate([_played(*note) for note in MELODY]), RATE)
    notes = list(transcribe(melody, backend))
    equal = notes == list(transcribe(melody, GoldenBackend()))
    click.echo(f"\nPlayed on the {PLAYER}: {' '.join(key_name(key) for key, _ in MELODY)}")
    click.echo(f"{'Transcribed:':{len(PLAYER) + 15}} {' '.join(note.name for note in notes)}")
    click.echo(
        f"The notes from the {backend.name} back end {'equal' if equal else 'DIFFER FROM'} "
        "the golden model's."
    )
    waveform = Waveform()
    deque(waveform.watch(blocks_of(melody)), 0)
    save_figure(piano_roll(notes, waveform, "Ode to Joy"), picture)
    click.echo(f"Piano roll: {picture}")
    return equal


def _played(key: int, beats: float) -> Signal:
    """The player's one note, played faster or slower as a sampler does, and faded out."""
    rate = round(RATE / 2 ** ((key - PLAYERS_KEY) / 12))
    samples = houghchip.load(FOLDER / f"{PLAYER}.flac", rate)[: round(beats * BEAT_SECONDS * RATE)]
    to_end = np.arange(len(samples))[::-1] / (RELEASE_SECONDS * RATE)
    return np.asarray(0.5 * samples / FULL_SCALE * np.minimum(to_end, 1))
