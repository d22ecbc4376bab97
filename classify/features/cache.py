"""Keeps features by the content of their file, their recipe and the code that took them."""

import json
from functools import cache
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

from houghchip import store
from houghchip.classify.data.clips import Clip
from houghchip.classify.data.corpus import Heard
from houghchip.classify.features.recipe import Recipe
from houghchip.model.edges import Floats

#: All that a feature's value can depend on: modules and packages of ours, and libraries.
MODULES = (
    "audio",
    "model",
    "classify.augmentation",
    "classify.cutting",
    "classify.data",
    "classify.features",
)
LIBRARIES = ("av", "librosa", "noisereduce", "numpy", "scipy", "soundfile", "soxr")


def source_files() -> list[Path]:
    files: list[Path] = []
    for name in MODULES:
        file = Path(str(import_module(f"houghchip.{name}").__file__))
        files += sorted(file.parent.rglob("*")) if file.name == "__init__.py" else [file]
    return [file for file in files if file.suffix in (".py", ".c", ".h")]


@cache
def code_digest() -> str:
    """Changes with the code, so that neither an edit nor an upgrade meets stale features."""
    versions = [found.version for name in LIBRARIES for found in distributions(name=name)]
    return store.digest(list(map(store.file_digest, source_files())), versions)


class FeatureCache:
    """What each of `recipes` made of a clip, by the recipe's index."""

    def __init__(self, recipes: list[Recipe]) -> None:
        self._cache, self._file_digest = store.Cache("features"), cache(store.file_digest)
        self._recipe_keys = [store.digest(code_digest(), recipe) for recipe in recipes]

    def get(self, clip: Clip) -> dict[int, Heard[Floats]]:
        stored = enumerate(map(self._cache.get, self._keys(clip)))
        return {index: _decode(entry) for index, entry in stored if entry}

    def put(self, clip: Clip, found: dict[int, Heard[Floats]]) -> None:
        for index, key in enumerate(self._keys(clip)):
            if index in found and not found[index].unreadable:
                self._cache.put(key, _encode(found[index]))

    def _keys(self, clip: Clip) -> list[str]:
        """A key for each recipe, or none at all for a file that cannot be read."""
        try:  # reading a pipe would use it up
            content = clip.path.is_file() and self._file_digest(clip.path)
        except OSError:
            return []
        sound = content, clip.start, clip.end, clip.pitch_hz, clip.variant
        return [store.digest(sound, key) for key in self._recipe_keys if content]


def _encode(heard: Heard[Floats]) -> bytes:
    values = np.empty(0) if heard.value is None else heard.value
    head = json.dumps([heard.fingerprint, heard.signature.hex(), values.shape, heard.reason])
    return head.encode() + b"\n" + values.astype("<f8").tobytes()


def _decode(entry: bytes) -> Heard[Floats]:
    head, _, body = entry.partition(b"\n")
    fingerprint, signature, shape, reason = json.loads(head)
    values = None if reason else np.frombuffer(body, "<f8").reshape(shape)
    return Heard(fingerprint, bytes.fromhex(signature), values, reason)
