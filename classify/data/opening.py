"""Finds out what kind of data set a path holds, and hands it to that kind's reader."""

import os
from pathlib import Path

from houghchip.classify.data.clips import Dataset
from houghchip.classify.data.folders import is_recording, read_class_folders
from houghchip.classify.data.layouts import read_public
from houghchip.classify.data.manifest import read_manifest
from houghchip.model.errors import InputError


def open_dataset(location: str | os.PathLike[str]) -> Dataset:
    """List the labelled recordings of a data set, without reading their audio.

    Parameters
    ----------
    location : str or path
        One of these, tried in this order:

        - A manifest: a CSV file with the columns `path` and `label`, or a folder that holds one
          called `manifest.csv`.
        - A folder with ESC-50, UrbanSound8K, TinySOL, NSynth or Audio Cats and Dogs as their
          makers lay them out.
        - A folder of class folders, as in `flute/a4.wav`. Files in a folder below their class,
          as in `dog/garden/1.wav`, form a group that a split keeps on one side.
        - A folder of the takes of one class, which is named for the folder.

        With the manifest columns `start` and `end`, or with an Audacity label track or a Raven
        selection table beside a recording, the clips are stretches of that recording.

    Returns
    -------
    Dataset
        The clips, in the order of the manifest or of their paths. A data set's own parts (folders
        such as `train`, `val` and `test`, or a `split` column) become their folds.

    Raises
    ------
    InputError
        If there is no data set at `location`, or if it can be read in more than one way. The
        message names the cause and, for a manifest, the line.
    """
    path = Path(location)
    if path.is_file():
        if is_recording(path):
            raise InputError(f"{path} is one recording; a data set is a folder or a manifest")
        return read_manifest(path)
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder")
    for entry in sorted(path.iterdir()):
        if entry.name.lower() == "manifest.csv":
            return read_manifest(entry)
    return read_public(path) or read_class_folders(path)
