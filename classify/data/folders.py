"""Class folders: `class/*.wav`, with a folder for each recording or part where there are any."""

import logging
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from houghchip.audio import is_audio
from houghchip.classify.data.clips import (
    AUDIO_SUFFIXES,
    UNSURE,
    Clip,
    Dataset,
    dataset_of,
    first_few,
    identifier,
    speaker_of,
)
from houghchip.classify.data.parts import in_parts, part_named
from houghchip.classify.data.tracks import (
    Track,
    find_tracks,
    is_audacity_track,
    is_raven_table,
    with_tracks,
)
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)

#: A folder with such a name that holds all clips of a class is not one recording or speaker.
GENERAL_NAMES = frozenset(
    {"audio", "clips", "data", "files", "recordings", "samples", "sounds", "takes", "wavs"}
    | {"wav", "flac", "mp3", "ogg"}
)
TEXT_SUFFIXES = frozenset({".txt", ".tsv", ".csv"})


@dataclass(frozen=True)
class Entry:
    """A recording, and its place in the data set's folders."""

    path: Path
    #: Its path within the data set.
    name: str
    #: The folders that lead to it. Once that of its part is taken out, the first is its class.
    folders: tuple[str, ...]
    part: str = ""


def is_recording(path: Path) -> bool:
    """A file that is only named like audio counts too, so that its failure is reported."""
    return path.suffix.lower() in AUDIO_SUFFIXES or (os.access(path, os.R_OK) and is_audio(path))


def audio_files(folder: Path) -> Iterator[Path]:
    """Yield every recording under a folder, in the order of their paths."""
    return filter(is_recording, _files(folder))


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file under a folder, through links, without what file managers leave there."""
    real = folder.resolve()
    if real in above:  # a link that leads in a circle
        return
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        if entry.is_dir():
            yield from _files(entry, above | {real})
        else:
            yield entry


def read_class_folders(folder: Path) -> Dataset:
    """Return the recordings under `folder`, each labelled by its label track or its folder."""
    title = unicodedata.normalize("NFC", _printable(Path(folder.resolve().name)))
    entries, other_files = [], []
    for path in _files(folder):
        if is_recording(path):
            name = _printable(path.relative_to(folder))
            *folders, _ = unicodedata.normalize("NFC", name).split("/")
            entries.append(Entry(path, name, tuple(folders)))
        else:
            other_files.append(path)
    tracks = find_tracks(entry.path for entry in entries)
    has_spans = any(track.spans for track in tracks.values())
    try:
        entries = _with_parts(entries, has_spans)
        labels = _labels(entries, title, tracks)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    if not labels:
        raise InputError(f"{folder} has no manifest.csv, and no recordings")

    unlabelled = [entry.path for entry in entries if entry not in labels]
    _warn(folder, unlabelled, "recordings have no class folder and no label track")
    track_files = dict.fromkeys(track.path for track in tracks.values())
    unread = [path for path in other_files if path not in track_files]
    _report_unread(folder, unread, all_are_tracked=len(tracks) == len(entries))

    groups = _groups(labels)
    clips = [Clip(e.path, label, e.name, group=groups[e]) for e, label in labels.items()]
    clips = in_parts(clips, [entry.part for entry in labels])
    return dataset_of(title, with_tracks(clips, tracks), None, track_files)


def _printable(path: Path) -> str:
    """A path as text that can be printed, even if its bytes are not UTF-8."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _labels(entries: Sequence[Entry], title: str, tracks: dict[Path, Track]) -> dict[Entry, str]:
    """The label of each recording that is used. It is empty where only the track can give one."""
    loose = [entry for entry in entries if not entry.folders]
    has_classes = any(e.folders and identifier(e.folders[0]) != UNSURE for e in entries)
    # With no class folder but `unsure`, the folder itself is the class of the files in it.
    own_class = "" if has_classes else title
    are_takes = not has_classes and _are_takes(loose, title, tracks)
    has_spans = any(track.spans for track in tracks.values())

    labels = {}
    for entry in entries:
        track = tracks.get(entry.path)
        if entry.folders:
            labels[entry] = entry.folders[0]
        elif are_takes or (track and track.has_only_times):
            labels[entry] = own_class
        elif track and has_spans:
            labels[entry] = ""
    return labels


def _are_takes(entries: Sequence[Entry], title: str, tracks: dict[Path, Track]) -> bool:
    """Whether the files of one folder are takes of one class, and not recordings with tracks."""
    found = [tracks[entry.path] for entry in entries if entry.path in tracks]
    if not any(track.spans for track in found):
        return True
    if len(found) >= len(entries) / 2:
        return False
    filled = [track for track in found if track.regions]
    if filled:
        raise InputError(
            f"only {len(found)} of its {len(entries)} recordings have a label track, such as "
            f"{filled[0].path.name}. If all are takes of {title!r}, remove the tracks. If only "
            "the tracks count, move the other recordings away"
        )
    return True


def _report_unread(folder: Path, files: Sequence[Path], all_are_tracked: bool) -> None:
    """Name the files that are neither audio nor the track of a recording."""
    stray_tracks, others = [], []
    for path in files:
        is_text = (
            path.suffix.lower() in TEXT_SUFFIXES and path.is_file() and os.access(path, os.R_OK)
        )
        if is_text and is_raven_table(path) and not all_are_tracked:
            raise InputError(
                f"{path} is a Raven selection table, but is not named for a recording beside it, "
                "as talk.Table.1.selections.txt is for talk.wav. Rename it or move it. If it has "
                "the column Begin File, give the table itself as the data set"
            )
        if is_text and (is_raven_table(path) or is_audacity_track(path)):
            stray_tracks.append(path)
        else:
            others.append(path)
    _warn(folder, stray_tracks, "label tracks are not named for a recording")
    _warn(folder, others, "files are not audio")


def _warn(folder: Path, files: Sequence[Path], reason: str) -> None:
    if files:
        names = first_few([_printable(path.relative_to(folder)) for path in files])
        log.warning("%s: %d %s, and are left out: %s", folder, len(files), reason, names)


def _find_part_folders(entries: Sequence[Entry]) -> tuple[int, list[str]]:
    """The depth of the folders such as `train` and `test`, and their names, if there are any."""
    deepest = max((len(entry.folders) for entry in entries), default=0)
    for depth in range(deepest):
        names = {entry.folders[depth] for entry in entries if len(entry.folders) > depth}
        parts = sorted(filter(part_named, names))
        # One such name among others is a class, as `train` is beside `car`.
        are_several = len(set(map(part_named, parts))) > 1
        holds_everything = depth == 0 and len(names) == len(parts) == 1 and deepest > 1
        if are_several or holds_everything:
            return depth, parts
    return 0, []


def _with_parts(entries: list[Entry], has_spans: bool) -> list[Entry]:
    """Give each recording its part, and take the part's folder out of its `folders`."""
    depth, part_folders = _find_part_folders(entries)
    if not part_folders:
        return entries
    paths = [entry.folders for entry in entries if entry.folders]
    for folders in paths:
        if len(folders) <= depth or folders[depth] not in part_folders:
            raise InputError(
                f"the folders {' and '.join(part_folders)} look like parts of the data set, but "
                f"the recordings in {'/'.join(folders[: depth + 1])} are in no part. Move them "
                "into one or, if these names are not parts, list the files in a manifest"
            )
    # A folder around all parts, such as `audio`, is no class if class folders follow.
    have_one_parent = len({folders[:depth] for folders in paths}) == 1
    classes_follow = have_one_parent and any(len(folders) > depth + 1 for folders in paths)

    divided = []
    for entry in entries:
        if not entry.folders:
            divided.append(entry)
            continue
        above = () if classes_follow else entry.folders[:depth]
        below = entry.folders[depth + 1 :]
        part = part_named(entry.folders[depth]) or ""
        divided.append(replace(entry, folders=above + below, part=part))

    labelled_parts = {entry.part for entry in divided if entry.folders or has_spans}
    for name in part_folders:
        if part_named(name) not in labelled_parts:
            raise InputError(
                f"the folder {name} looks like a part of the data set, but has no class "
                "folders, so its recordings have no labels. Sort them into class folders, name a "
                "labelled part as the data set, or list the files in a manifest"
            )
    return divided


def _groups(labels: dict[Entry, str]) -> dict[Entry, str | None]:
    """The group of each recording: its speaker, or else a folder below its class.

    A name is one group in all classes and parts, as a speaker's is.
    """
    by_class = defaultdict(list)
    for entry, label in labels.items():
        by_class[UNSURE if identifier(label) == UNSURE else label].append(entry)
    folders: dict[Entry, str] = {}
    for label, members in by_class.items():
        folders |= _group_folders(label, members)
    return {entry: speaker_of(entry.name) or identifier(folders.get(entry, "")) for entry in labels}


def _group_folders(label: str, members: Sequence[Entry]) -> dict[Entry, str]:
    """The first folder that tells a class's recordings apart, or else the one that has them all."""
    shared = []
    for level in zip(*(entry.folders[1:] for entry in members), strict=False):
        if len(set(level)) > 1:
            break
        shared.append(level[0])
    depth = 1 + len(shared)
    folders = {entry: entry.folders[depth] for entry in members if len(entry.folders) > depth}
    if folders:
        # A whole recording may lie beside the folder of its slices.
        names = set(folders.values())
        beside = {entry: entry.path.stem for entry in members if entry.path.stem in names}
        return beside | folders
    specific = [
        name for name in shared if name.casefold() not in {*GENERAL_NAMES, label.casefold()}
    ]
    return dict.fromkeys(members, specific[-1]) if specific else {}
