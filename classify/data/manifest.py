"""A manifest: a CSV file with a row for each clip."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from houghchip.classify.data.clips import (
    Clip,
    Dataset,
    dataset_of,
    identifier,
    midi_to_hz,
    require_one_spelling,
    speaker_of,
    stretch_of,
)
from houghchip.classify.data.parts import TRAINING_FOLD, in_parts, part_named
from houghchip.classify.data.tables import (
    Row,
    Table,
    column_name,
    is_given,
    parse_number,
    read_table,
    save_rows,
)
from houghchip.classify.data.times import RENAME, TimeColumns, find_time_columns, is_time
from houghchip.classify.data.tracks import LABEL_COLUMNS, find_tracks, is_raven_table, with_tracks
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)

ALIASES = {
    **dict.fromkeys(["file", "filename", "file_name", "filepath", "file_path"], "path"),
    **dict.fromkeys(["class", "category", "event_label"], "label"),
    "pitchhz": "pitch_hz",
}
#: A selection table of Raven's is a manifest if it names its recordings.
RAVEN_ALIASES = {"begin_file": "path", **dict.fromkeys(LABEL_COLUMNS, "label")}
SPLIT_COLUMNS = ("fold", "group", "source")
#: These do not go into a clip's `details`, and neither do the columns of times and parts.
READ_COLUMNS = ("path", "label", "start", "end", "pitch_hz", *SPLIT_COLUMNS, "written_by")
#: `split` always holds parts; the others do if most of their values name one.
PART_COLUMNS = ("split", "subset", "set", "partition")
#: The first of these that has a value gives the pitch.
PITCH_COLUMNS = ("pitch_hz", "pitch_midi", "pitch")
LOWEST_PITCH_HZ = 8
HIGHEST_PITCH_HZ = 20_000
HIGHEST_MIDI = 127
NOTE_NAME = re.compile(r"(?P<letter>[a-g])(?P<sharp>[#♯]?)(?P<flat>[b♭]?)(?P<octave>-1|\d)")
SEMITONES = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}


def read_manifest(path: Path) -> Dataset:
    """Return the clips that a manifest lists. An InputError names the line that is unclear."""
    aliases = ALIASES | RAVEN_ALIASES if is_raven_table(path) else ALIASES
    table = read_table(path, ["path", "label"], aliases)
    filled_splits = [name for name in SPLIT_COLUMNS if table.cells(name)]
    part_columns = [name for name in PART_COLUMNS if _holds_parts(table, name)]
    parts = _parts(table, part_columns, has_folds="fold" in filled_splits)
    times = find_time_columns(table)
    pitch_column, pitch_in_hz = _pitch_column(table)
    read_columns = {*READ_COLUMNS, *times.names}
    if len(set(parts)) > 1:
        read_columns.update(part_columns)

    def clip_of(row: Row) -> Clip:
        _require_cells(row, ["path", "label", *filled_splits])
        pitch_hz = _pitch_hz(pitch_column, row[pitch_column], pitch_in_hz) if pitch_column else None
        whole = _whole_clip(path.parent, row, pitch_hz, read_columns)
        stretch = times.read(row)
        return stretch_of(whole, *stretch) if stretch else whole

    clips = table.read_each(clip_of)
    places = [f"line {line}" for line in table.rows]
    require_one_spelling(path, zip(places, (clip.label for clip in clips), strict=True))
    _require_times_within_files(table, times)
    _require_clear_repeats(table, times, {*read_columns, *PITCH_COLUMNS})

    tracks = find_tracks(clip.path for clip in clips if clip.start is None)
    clips = with_tracks(in_parts(clips, parts), tracks)
    name = path.resolve().parent.name if path.stem.lower() == "manifest" else path.stem
    has_pitch = any(clip.pitch_hz for clip in clips)
    tables = [path, *(track.path for track in tracks.values())]
    return dataset_of(name, clips, "note" if has_pitch else None, tables)


def write_manifest(path: Path, clips: Sequence[Clip]) -> None:
    """Write the clips so that `open_dataset` reads them back, with paths relative to `path`."""
    folder = path.resolve().parent
    has_parts = any(clip.test_only for clip in clips)

    def fold_or_part(clip: Clip) -> dict[str, str | None]:
        if not has_parts:
            return {"fold": TRAINING_FOLD if clip.training_only else clip.fold}
        if clip.test_only:
            return {"split": part_named(clip.fold or "") or "test"}
        return {"split": TRAINING_FOLD}

    rows = [
        {
            "path": Path(os.path.relpath(clip.path.resolve(), folder)).as_posix(),
            "label": clip.label,
            "start": clip.start,
            "end": clip.end,
            "pitch_hz": clip.pitch_hz,
            **fold_or_part(clip),
            "group": clip.group,
            "source": clip.source,
            **clip.details,
        }
        for clip in clips
    ]
    filled = [name for row in rows for name, value in row.items() if value is not None]
    header = list(dict.fromkeys(["path", "label", *filled]))
    # The last column tells this manifest from a user's own, which no command may replace.
    lines = ([*map(row.get, header), "houghchip"] for row in rows)
    save_rows(path, [*header, "written_by"], lines)


def _require_cells(row: Row, columns: Sequence[str]) -> None:
    for column in columns:
        if not row[column]:
            raise InputError(f"the {column} is empty")


def _whole_clip(
    folder: Path, row: Row, pitch_hz: float | None, read_columns: Collection[str]
) -> Clip:
    name = row["path"].replace("\\", "/")
    fold = identifier(row.get("fold", ""))
    return Clip(
        path=_on_disk(folder, name),
        label=row["label"],
        name=name,
        pitch_hz=pitch_hz,
        fold=fold,
        group=identifier(row.get("group", "")) or speaker_of(name),
        source=identifier(row.get("source", "")),
        training_only=fold == TRAINING_FOLD,
        details={column: cell for column, cell in row.items() if column not in read_columns},
    )


def _on_disk(folder: Path, name: str) -> Path:
    """A Mac stores an accent apart from its letter."""
    decomposed = folder / unicodedata.normalize("NFD", name)
    return decomposed if not name.isascii() and decomposed.exists() else folder / name


def _require_times_within_files(table: Table, times: TimeColumns) -> None:
    """Raven counts its times from the start of the first of the files that it has open."""
    is_from_raven = column_name(table.titles["path"]) == "begin_file"
    if is_from_raven and len(set(table.values("path"))) > 1 and not times.file_offset:
        raise InputError(
            f"{table.path}: its times may run on from one recording to the next. Add Raven's "
            "measurement File Offset or, if each file's times start at 0, call the column "
            "'Begin File' path"
        )


def _require_clear_repeats(table: Table, times: TimeColumns, read_columns: Collection[str]) -> None:
    """Raise InputError if a file has several rows that seem to be stretches, but lack their times.

    This catches columns of times whatever their names, in any language.
    """
    rows_by_file: dict[str, dict[int, Row]] = defaultdict(dict)
    for line, row in table.rows.items():
        rows_by_file[row["path"]][line] = row
    for file, rows in rows_by_file.items():
        if len(rows) == 1:
            continue
        several = f"{table.path}, line {min(rows)}: {file} has {len(rows)} rows"
        if not times.start:
            for name, title in table.titles.items():
                if name not in read_columns and _are_times(name, {r[name] for r in rows.values()}):
                    raise InputError(f"{several}, whose {title!r} may be a time. {RENAME}")
            continue
        starts = {line: row[times.start.name] for line, row in rows.items()}
        given = set(filter(is_given, starts.values()))
        if len(given) > 1 and not (times.end or times.duration):
            raise InputError(f"{several} with a {times.start.title!r}, but no end. {RENAME}")
        for line, start in starts.items():
            if given and start and not is_given(start):
                raise InputError(
                    f"{table.path}, line {line}: the {times.start.title} is {start}, but the other "
                    f"rows of {file} are stretches. Give its times, or remove the row"
                )


def _are_times(column: str, cells: set[str]) -> bool:
    """Whether these cells of one file differ as times would. Whole numbers may just count rows."""
    if len(cells) < 2 or not all(map(is_time, cells)):
        return False
    return "time" in column or not all(cell.isdigit() for cell in cells)


def _holds_parts(table: Table, column: str) -> bool:
    cells = table.cells(column)
    if column == "split":
        return bool(cells)
    return len(list(filter(part_named, cells))) > len(cells) / 2


def _parts(table: Table, part_columns: list[str], has_folds: bool) -> list[str]:
    """The part of each row, or an empty list if the manifest has no parts."""
    if part_columns:
        columns = [*part_columns, "fold"] if has_folds else part_columns
        return table.read_each(lambda row: _part_in_columns(row, columns))
    if has_folds:
        return []
    parts = list(filter(None, map(_part_in_path, table.rows.values())))
    return parts if len(parts) == len(table.rows) else []


def _part_in_columns(row: Row, columns: list[str]) -> str:
    """The part that the first of the columns names, and that the others must name too."""
    column, *others = columns
    _require_cells(row, [column])
    part = part_named(row[column])
    if not part:
        raise InputError(
            f"the {column} {row[column]!r} is not train, val or test. For folds that are each "
            "tested in turn, call the column fold"
        )
    for other in others:
        if part_named(row[other]) != part:
            raise InputError(
                f"the {column} is {row[column]!r} but the {other} is {row[other]!r}, and only one "
                "of them can divide the data. Delete or rename the other column"
            )
    return part


def _part_in_path(row: Row) -> str | None:
    """The innermost folder that names a part. The folder of a class called `train` does not."""
    *folders, _ = re.split(r"[/\\]", row["path"].casefold())
    folders.reverse()
    if row["label"].casefold() in folders:
        folders.remove(row["label"].casefold())
    return next(filter(None, map(part_named, folders)), None)


def _pitch_column(table: Table) -> tuple[str | None, bool]:
    """The column that gives the pitch, and whether its plain numbers are known to be in Hz."""
    column = next((name for name in PITCH_COLUMNS if table.values(name)), None)
    if column != "pitch":
        return column, column == "pitch_hz"
    for cell in table.values(column):
        whole_part = re.match(r"\d+", cell)
        if whole_part and int(whole_part[0]) > HIGHEST_MIDI:
            log.info("The column pitch has numbers over %d, so they are read as Hz", HIGHEST_MIDI)
            return column, True
    return column, False


def _pitch_hz(column: str, cell: str, in_hz: bool) -> float | None:
    if not is_given(cell):
        return None
    text = cell.lower()
    note = NOTE_NAME.fullmatch(text)
    if column == "pitch" and note:
        semitone = SEMITONES[note["letter"]] + len(note["sharp"]) - len(note["flat"])
        return midi_to_hz(12 * (int(note["octave"]) + 1) + semitone)
    try:
        number = parse_number(text if column == "pitch_midi" else text.removesuffix("hz"))
    except ValueError:
        message = f"{column} {cell!r} is not a number"
        if column == "pitch":
            message += " or a note such as C#4. If the column means something else, rename it"
        raise InputError(message) from None
    if column == "pitch_midi":
        if not 0 <= number <= HIGHEST_MIDI:
            raise InputError(f"{column} {cell!r} is outside 0 to {HIGHEST_MIDI}")
        return midi_to_hz(number)
    if not (in_hz or text.endswith("hz")):
        raise InputError(
            f"pitch {cell!r} may be in Hz or a MIDI number. Call the column pitch_hz or pitch_midi"
        )
    if not LOWEST_PITCH_HZ <= number <= HIGHEST_PITCH_HZ:
        raise InputError(
            f"{column} {cell!r} reads as {number:g}, outside {LOWEST_PITCH_HZ} to "
            f"{HIGHEST_PITCH_HZ} Hz. Write it without a thousands separator, or leave it empty"
        )
    return number
