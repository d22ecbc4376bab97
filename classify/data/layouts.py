"""Public data sets as their makers lay them out. Each reader gives None for another's folder."""

import re
from pathlib import Path

import msgspec

from houghchip.classify.data.clips import Clip, Dataset, midi_to_hz
from houghchip.classify.data.parts import in_parts
from houghchip.classify.data.tables import read_table
from houghchip.model.errors import InputError


def _find(folder: Path, relative: str) -> Path | None:
    """Look in the folder, and then in the one that an archive unpacked to inside it."""
    matches = [*folder.glob(relative), *sorted(folder.glob(f"[!._]*/{relative}"))]
    return matches[0] if matches else None


def read_esc50(folder: Path) -> Dataset | None:
    table = _find(folder, "meta/esc50.csv")
    if not table:
        return None
    clips = []
    for row in read_table(table, ["filename", "category", "fold", "src_file"]).rows.values():
        name = f"audio/{row['filename']}"
        path = table.parents[1] / name
        clips.append(Clip(path, row["category"], name, fold=row["fold"], group=row["src_file"]))
    return Dataset("ESC-50", tuple(clips), "clip", (table,))


def read_urbansound8k(folder: Path) -> Dataset | None:
    """Its columns `start` and `end` say where a file was cut from, so they are not read."""
    table = _find(folder, "metadata/UrbanSound8K.csv")
    if not table:
        return None
    clips = []
    for row in read_table(table, ["slice_file_name", "class", "fold", "fsid"]).rows.values():
        name = f"audio/fold{row['fold']}/{row['slice_file_name']}"
        path = table.parents[1] / name
        clips.append(Clip(path, row["class"], name, fold=row["fold"], group=row["fsid"]))
    return Dataset("UrbanSound8K", tuple(clips), "clip", (table,))


def read_first_esc_release(folder: Path) -> Dataset | None:
    """It has no table: `101 - Dog/<fold>-<recording>-<take>.ogg`."""
    clips = []
    for path in sorted(folder.glob("[0-9][0-9][0-9] - */[!.]*.ogg")):
        match = re.fullmatch(r"(?P<fold>\d)-(?P<recording>\d+)-[A-Z]", path.stem)
        if not match:
            return None
        _, _, label = path.parent.name.partition(" - ")
        name = path.relative_to(folder).as_posix()
        clips.append(Clip(path, label, name, fold=match["fold"], group=match["recording"]))
    return Dataset("ESC", tuple(clips), "clip") if clips else None


def read_tinysol(folder: Path) -> Dataset | None:
    table = _find(folder, "TinySOL_metadata.csv")
    if not table:
        return None
    columns = ["path", "fold", "family", "instrument_in_full", "pitch_id"]
    rows = read_table(table, columns).rows.values()
    # The table is a download of its own, so the audio lies beside it or a folder further in.
    root = table.parent.parent if table.parent.name == "annotation" else table.parent
    for candidate in root, root / "audio", root / "TinySOL", root / "audio" / "TinySOL":
        if any((candidate / row["path"]).exists() for row in rows):
            root = candidate
            break
    clips = (
        Clip(
            root / row["path"],
            row["instrument_in_full"],
            row["path"],
            midi_to_hz(msgspec.convert(row["pitch_id"], int, strict=False)),
            row["fold"],
            details={"family": row["family"]},
        )
        for row in rows
    )
    return Dataset("TinySOL", tuple(clips), "note", (table,))


class NSynthNote(msgspec.Struct):
    instrument_family_str: str
    instrument_str: str
    pitch: int


def read_nsynth(folder: Path) -> Dataset | None:
    """The validation and test parts share instruments, so they are folds only beside `train`."""
    tables = [*folder.glob("examples.json"), *sorted(folder.glob("nsynth-*/examples.json"))]
    clips, parts = [], []
    for table in tables:
        notes = msgspec.json.decode(table.read_bytes(), type=dict[str, NSynthNote])
        for key, note in sorted(notes.items()):
            path = table.parent / "audio" / f"{key}.wav"
            pitch = midi_to_hz(note.pitch)
            name = path.relative_to(folder).as_posix()
            clips.append(
                Clip(path, note.instrument_family_str, name, pitch, group=note.instrument_str)
            )
            parts.append(table.parent.name.removeprefix("nsynth-"))
    if "train" in parts:
        clips = in_parts(clips, parts)
    return Dataset("NSynth", tuple(clips), "note", tuple(tables)) if tables else None


def read_cats_and_dogs(folder: Path) -> Dataset | None:
    """Kaggle's set holds each file twice, and a folder of dogs is called `test`."""
    if not _find(folder, "cats_dogs") and folder.resolve().name != "cats_dogs":
        return None
    by_name = {path.name: path for path in sorted(folder.rglob("*.wav"))}
    clips = [
        Clip(path, name[:3], path.relative_to(folder).as_posix())
        for name, path in sorted(by_name.items())
        if re.fullmatch(r"(cat|dog_barking)_\d+\.wav", name)
    ]
    return Dataset("Audio Cats and Dogs", tuple(clips), "clip") if clips else None


READERS = (
    read_esc50,
    read_urbansound8k,
    read_tinysol,
    read_nsynth,
    read_first_esc_release,
    read_cats_and_dogs,
)


def read_public(folder: Path) -> Dataset | None:
    for read in READERS:
        try:
            dataset = read(folder)
        except (msgspec.DecodeError, OverflowError) as error:
            raise InputError(f"{folder}: the data set's own table is damaged ({error})") from None
        if dataset:
            return dataset
    return None
