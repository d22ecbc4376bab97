import json
from pathlib import Path
from typing import Any

import click

from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.classify.base.model import Model
from houghchip.classify.base.spans import Detected
from houghchip.classify.base.verdict import Verdict
from houghchip.classify.loading import load_model
from houghchip.classify.melody.keys import KEYS, key_name
from houghchip.classify.melody.midi_file import PROGRAMS
from houghchip.classify.melody.transcription import pitch_of
from houghchip.cli.common import backend_options, for_each_file, model_option
from houghchip.model.backend import Backend
from houghchip.model.errors import InputError

EDGE_FILE_SUFFIXES = (".csv", ".tsv", ".txt")
#: A model with one of these labels is taken for a model of music.
MUSICAL_LABELS = {*PROGRAMS, *map(key_name, KEYS)}


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@model_option("A model file, or a shipped model: instruments, pitch, words, sounds or hough11.")
@click.option("--notes", "solo", is_flag=True, help="List what `detect` finds first.")
@click.option("--pitch", type=float, help="The pitch in Hz, for a model of a single array.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file.")
@backend_options()
def command(
    files: tuple[Path, ...],
    model_name: str,
    solo: bool,
    pitch: float | None,
    as_json: bool,
    backend: Backend,
) -> None:
    """Name the sound in each of FILES: recordings, or the CSV of `houghchip edges`.

    A model of notes that is not for the chip judges the first note and gives its seconds, unless
    --notes is given. Any other model judges all of a file. With a model of instruments or of notes,
    a recording of a single note also gets its pitch.
    """
    model = load_model(model_name)
    model.require_applicable(backend, pitch)
    if solo and pitch:
        raise click.UsageError("--notes takes no --pitch")

    def show(path: Path, verdict: Verdict, notes: list[Detected], key: int | None) -> None:
        key_text = key_name(key) if key else None
        if as_json:
            line = {"path": str(path), **_fields(verdict), "pitch": key_text, "midi": key}
            if solo:
                line["notes"] = list(map(_note_fields, notes))
            click.echo(json.dumps(line))
            return
        for note in notes:
            click.echo(f"{note.start:8.2f} s  {note.label} {note.confidence:.0%}")
        heard = f"  pitch {key_text}" if key_text and key_text != verdict.label else ""
        click.echo(f"{click.format_filename(path)}: {_words(verdict)}{heard}")

    def name(path: Path) -> None:
        try:
            verdict, notes = _judge(model, path, backend, pitch, solo)
            key = _key(model, path, backend) if verdict.candidates else None
            show(path, verdict, notes, key)
        except (AudioError, InputError) as error:
            if as_json:
                show(path, Verdict(None, reason=str(error)), [], None)
            raise

    for_each_file(files, name)


def _judge(
    model: Model, path: Path, backend: Backend, pitch: float | None, solo: bool
) -> tuple[Verdict, list[Detected]]:
    is_edge_file = path.suffix.lower() in EDGE_FILE_SUFFIXES
    if is_edge_file and (solo or backend.name != "fast"):
        raise InputError("--notes and --backend need the audio, not an edge file")
    try:
        if is_edge_file:
            from houghchip.classify.classifiers.edgefile import classify_edges

            return classify_edges(model, path, pitch), []
        if solo:
            return model.classify_solo(Recording(path), backend)
        return model.classify(path, backend, pitch), []
    except NothingToHear as error:
        return Verdict(None, reason=str(error)), []


def _key(model: Model, path: Path, backend: Backend) -> int | None:
    """The MIDI key, if this is a recording of a single note and the model is one of music."""
    is_musical = model.unit == "note" or not MUSICAL_LABELS.isdisjoint(model.labels)
    if not is_musical or path.suffix.lower() in EDGE_FILE_SUFFIXES:
        return None
    # A board holds one model at a time, so the host runs the second.
    return pitch_of(path, None if backend.name == "board" else backend)


def _note_fields(note: Detected) -> dict[str, Any]:
    start, verdict = round(note.start, 3), Verdict(note.label, {note.label: note.confidence})
    return {"seconds": start, "start": start, "end": round(note.end, 3), **_fields(verdict)}


def _fields(verdict: Verdict) -> dict[str, Any]:
    family, family_confidence = verdict.family or (None, None)
    return {
        "label": verdict.label,
        "confidence": verdict.confidence,
        "candidates": list(verdict.candidates),
        "probabilities": list(verdict.candidates.values()),
        "family": family,
        "family_confidence": family_confidence,
        "reason": verdict.reason,
        "judged": verdict.judged and [round(seconds, 3) for seconds in verdict.judged],
    }


def _words(verdict: Verdict) -> str:
    if not verdict.candidates:
        return f"no label, as {verdict.reason}"
    ranked = [f"{label} {chance:.0%}" for label, chance in verdict.candidates.items()]
    family = "; {} {:.0%}".format(*verdict.family) if verdict.family else ""
    part = "  [{:.2f} to {:.2f} s]".format(*verdict.judged) if verdict.judged else ""
    if verdict.label is None:
        return f"unsure, as {verdict.reason}  (nearest {', '.join(ranked)}{family}){part}"
    return f"{ranked[0]}  (then {', '.join(ranked[1:]) or 'nothing'}{family}){part}"
