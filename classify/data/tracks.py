"""Label tracks: the files in which Audacity and Raven mark the stretches of a recording."""

import csv
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from houghchip.classify.data.clips import (
    AUDIO_SUFFIXES,
    UNSURE,
    Clip,
    first_few,
    identifier,
    stretch_of,
)
from houghchip.classify.data.tables import (
    DELIMITERS,
    Row,
    Table,
    column_name,
    read_table,
    read_text,
)
from houghchip.classify.data.times import (
    Times,
    find_time_columns,
    is_time,
    parse_seconds,
    require_order,
    role_of,
)
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)

HEAD_BYTES = 4096  # of a text file, in which it must show that it is a track
#: The columns in which Raven's users and BirdNET put the label.
LABEL_COLUMNS = (
    "label",
    "annotation",
    "class",
    "category",
    "species",
    "common_name",
    "event_label",
)
#: The columns that name a selection's recording, and other text that is no label.
FILE_COLUMNS = ("begin_file", "begin_path", "path", "file", "filename")
REMARK_COLUMNS = ("view", "end_file", "end_path", "note", "notes", "comment", "comments")


class Span(NamedTuple):
    """One line of a track. Its text may be empty."""

    line: int
    times: Times
    text: str


@dataclass(frozen=True)
class Track:
    path: Path
    spans: list[Span]

    @property
    def regions(self) -> list[Span]:
        """The spans that have a length. The others are points."""
        return [span for span in self.spans if span.times.start != span.times.end]

    @property
    def labels(self) -> set[str]:
        """The texts of the regions, in one spelling. Points are often mere bookmarks."""
        return {identifier(span.text) or "" for span in self.regions} - {""}

    @property
    def has_only_times(self) -> bool:
        """Whether it marks regions, but leaves their label to the folder or the manifest."""
        return bool(self.regions) and not self.labels


def find_tracks(recordings: Iterable[Path]) -> dict[Path, Track]:
    """Read the track of each recording that has one. An empty `talk.txt` is a track with no spans.

    Audacity's track for `talk.wav` is `talk.txt`. A table, which has a header, may have more
    between the dots, as Raven's `talk.Table.1.selections.txt` does.
    """
    by_folder = defaultdict(list)
    for recording in dict.fromkeys(recordings):
        by_folder[recording.parent].append(recording)
    tracks = {}
    for folder, members in by_folder.items():
        texts = _texts_by_stem(folder, members)
        for recording in members:
            track = _only_track(recording, texts.get(_composed(recording.stem), []))
            if track:
                tracks[recording] = track
    return tracks


def _only_track(recording: Path, texts: Sequence[Path]) -> Track | None:
    found = list(filter(None, (_read_track(text, recording) for text in texts)))
    filled = [track for track in found if track.spans]
    if len(filled) > 1:
        raise InputError(
            f"{recording} has more than one label track: {filled[0].path.name} and "
            f"{filled[1].path.name}. Merge them, or move all but one away"
        )
    return next(iter(filled or found), None)


def _composed(text: str) -> str:
    """A Mac stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)


def _texts_by_stem(folder: Path, recordings: Sequence[Path]) -> dict[str, list[Path]]:
    """The `.txt` files of a folder, by the stem of the recording whose name they start with."""
    try:
        entries = sorted(folder.iterdir())
    except (OSError, ValueError):  # the recordings in it are reported when they are opened
        return {}
    # A manifest may list only some of the folder's recordings.
    all_audio = [entry for entry in entries if entry.suffix.lower() in AUDIO_SUFFIXES]
    stems = {_composed(path.stem) for path in [*recordings, *all_audio]}
    found = defaultdict(list)
    for entry in entries:
        if entry.suffix.lower() == ".txt" and entry.is_file():
            # The longest stem wins: `talk.2.txt` belongs to `talk.2.wav`, and not to `talk.wav`.
            stem = _composed(entry.stem)
            while stem and stem not in stems:
                stem = stem.rpartition(".")[0]
            found[stem].append(entry)
    return found


def _first_lines(path: Path) -> list[str]:
    """The first lines that are not blank, as ASCII. They tell what kind of file it is."""
    with path.open("rb") as file:
        # Without its zeros UTF-16 is recognised too, so that it is refused and not overlooked.
        head = file.read(HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
    return [line for line in head.splitlines() if line.strip()]


def _start_column(lines: Sequence[str]) -> str | None:
    """The name of the column of starts, if one of the lines is the header of a table of times."""
    for line in lines:
        names = map(column_name, re.split(f"[{DELIMITERS}]", line))
        name_by_role = {role_of(name): name for name in names}
        name_by_role.pop(None, None)
        if len(name_by_role) > 1:
            return name_by_role.get("start") or name_by_role.get("offset")
    return None


def is_raven_table(path: Path) -> bool:
    return _start_column(_first_lines(path)) == "begin_time_s"


def is_audacity_track(path: Path) -> bool:
    return _delimiter(_first_lines(path)) is not None


def _delimiter(lines: Sequence[str]) -> str | None:
    """What stands between the two times that start an Audacity label, if the lines are such."""
    if any(_starts_with_times(line, "\t") for line in lines):
        return "\t"
    # A track may also have been through a spreadsheet, or be typed by hand. Then a time must have
    # decimals, because a transcript may start with two whole numbers.
    first = lines[0] if lines else ""
    for delimiter in ";, ":
        start, end, _ = _cells(first, delimiter)
        if _starts_with_times(first, delimiter) and re.search(r"\d[.,:]\d", f"{start} {end}"):
            return delimiter
    return None


def _starts_with_times(line: str, delimiter: str) -> bool:
    start, end, _ = _cells(line, delimiter)
    # A negative time is refused later, with its line.
    return is_time(start.removeprefix("-")) and is_time(end.removeprefix("-"))


def _cells(line: str, delimiter: str) -> list[str]:
    """The start, the end and the text of a label. Audacity itself quotes nothing."""
    if delimiter == " ":
        cells = line.split(maxsplit=2)
    elif delimiter == "\t" and not line.startswith('"'):
        cells = line.split("\t")
    else:
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
    return [cell.strip() for cell in [*cells, "", "", ""][:3]]


def _read_track(path: Path, recording: Path) -> Track | None:
    """None for any other text beside a recording, such as a transcript."""
    lines = _first_lines(path)
    start_column = _start_column(lines)
    if start_column:
        return Track(path, _table_spans(read_table(path, [start_column])))
    if _composed(path.stem) != _composed(recording.stem):
        return None
    delimiter = _delimiter(lines)
    if delimiter:
        return Track(path, _audacity_spans(path, delimiter))
    is_empty = not lines and not path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    return Track(path, []) if is_empty else None


def _audacity_spans(path: Path, delimiter: str) -> list[Span]:
    spans = []
    for number, line in enumerate(_composed(read_text(path)).split("\n"), 1):
        # A backslash starts the frequencies of a spectral selection.
        if not line.strip() or line.lstrip().startswith("\\"):
            continue
        start, end, text = _cells(line, delimiter)
        try:
            times = Times(parse_seconds(start), parse_seconds(end))
            require_order(times)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        spans.append(Span(number, times, text))
    return spans


def _table_spans(table: Table) -> list[Span]:
    for column in FILE_COLUMNS:
        if len(set(table.values(column))) > 1:
            raise InputError(
                f"{table.path}: the column {table.titles[column]!r} names several recordings. "
                "Give this table itself as the data set, or save a table for each recording"
            )
    columns = find_time_columns(table)
    label_column = _label_column(table)

    def times_of(row: Row) -> Times:
        times = columns.read(row)
        if not times:
            raise InputError("the span has no times")
        return times

    spans = []
    for (line, row), times in zip(table.rows.items(), table.read_each(times_of), strict=True):
        spans.append(Span(line, times, row[label_column] if label_column else ""))
    return spans


def _label_column(table: Table) -> str | None:
    """Raven lets its users name the columns that they fill in. None if they filled in none."""
    usual = [name for name in LABEL_COLUMNS if table.values(name)]
    if "label" in usual or len(usual) == 1:
        return usual[0]
    others = [name for name in table.titles if name not in (*FILE_COLUMNS, *REMARK_COLUMNS)]
    candidates = usual or [name for name in others if any(map(_is_word, table.values(name)))]
    if candidates:
        titles = " or ".join(repr(table.titles[name]) for name in candidates)
        raise InputError(
            f"{table.path}: the labels may be in the column {titles}. Call the right one Label "
            "or, if none is, call it Notes"
        )
    return None


def _is_word(cell: str) -> bool:
    return cell[0].isalpha() and cell.lower() not in ("inf", "infinity")


def with_tracks(clips: Sequence[Clip], tracks: dict[Path, Track]) -> list[Clip]:
    """Replace each whole file that has a track by the stretches and points of that track.

    Such a file comes with the label of its folder or its row, or with an empty one. That label
    may be a class, such as `dog`, or only a heading, such as `monday`. Raises InputError if a
    track contradicts a class.
    """
    own_tracks = [tracks.get(clip.path) if clip.start is None else None for clip in clips]
    pairs = list(zip(clips, own_tracks, strict=True))
    # A label is a class if some clip keeps it, or if some track uses it.
    kept = {identifier(clip.label) for clip, track in pairs if not track or track.has_only_times}
    kept -= {None, UNSURE}
    classes = {UNSURE, *kept, *(label for track in tracks.values() for label in track.labels)}

    headings = set()
    for clip, track in pairs:
        if not track or not clip.label:
            continue
        others = track.labels - {identifier(clip.label), UNSURE}
        # Beside class folders, a folder whose tracks bring unknown labels is likely a class too.
        brings_new_classes = bool(kept) and not others <= kept
        if others and (identifier(clip.label) in classes or brings_new_classes):
            raise _contradiction(clip, track, others)
        if others:
            headings.add(clip.label)

    found, still_whole = [], []
    for clip, track in pairs:
        has_class = bool(clip.label) and (identifier(clip.label) in classes or not headings)
        if not track:
            found.append(clip)
        elif has_class and not track.regions:
            # A bookmark, or a `detect` that found nothing, takes no clip away from its class.
            found.append(clip)
            still_whole.append(str(track.path))
        elif track.spans:
            found += _clips_of(track, clip)
        else:
            found.append(stretch_of(replace(clip, label=UNSURE), 0.0, None))

    if len(tracks) > len(still_whole):
        count = len(tracks) - len(still_whole)
        log.info("The clips of %d recordings are the spans of their label tracks", count)
    if headings:
        names = first_few(sorted(headings))
        log.warning("The label tracks give the labels, so these are not classes: %s", names)
    if still_whole:
        log.warning(
            "%d label tracks are empty or have only points, so their recordings stay whole: %s",
            len(still_whole),
            first_few(still_whole),
        )
    return found


def _contradiction(whole: Clip, track: Track, other_labels: set[str]) -> InputError:
    span = next(span for span in track.regions if identifier(span.text) in other_labels)
    return InputError(
        f"{track.path}, line {span.line}: the label track says {span.text!r}, but the folder or "
        f"the manifest gives {whole.name} the class {whole.label!r}. If the class is right, remove "
        "the track. If the track is, move both files out of the class folder, or list the "
        "stretches in the manifest"
    )


def _clips_of(track: Track, whole: Clip) -> list[Clip]:
    """If no region has a text, they all get the label of the whole file."""
    default = "" if track.labels else whole.label
    clips = []
    for line, times, text in track.spans:
        label = text or default
        if identifier(label) == identifier(whole.label):
            label = whole.label
        if not label and times.start != times.end:
            raise InputError(f"{track.path}, line {line}: the span has no label")
        clips.append(stretch_of(replace(whole, label=label), *times))
    return clips
