"""The feature sets, which turn a sound into numbers. Each is imported only when asked for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError

Settings = Mapping[str, float | str]

#: The module of each feature set. It holds the set under its name in capitals.
MODULES = {
    "occupancy": "hough",
    "hough11": "hough",
    "hough62": "hough",
    "bank": "bank",
    "mfcc275": "spectral",
    "spectral187": "spectral",
    "smv6": "running",
    "running_mfcc": "running",
    "running_edges": "running",
}


@dataclass(frozen=True)
class FeatureSet:
    """Stored models rest on these values, so a change to them is a new version."""

    names: Callable[[SoundRecipe], Sequence[str]]
    #: One row, or a row for each frame. Raises NothingToHear where the sound cannot be judged.
    extract: Callable[[Sound], Floats]
    #: The classifier that suits it best.
    classifier: str
    #: By classifier, the settings that suit it better than the classifier's own defaults.
    settings: Mapping[str, Settings] = field(default_factory=dict)
    #: What it reads of a sound. An option applies only to the sets that read what it changes.
    reads: tuple[Literal["signal", "edges", "pitch", "bank", "frames"], ...] = ("signal",)
    #: It hears nothing above this, whatever the recipe's sample rate.
    highest_hz: float = math.inf
    #: Whether notes and clips are augmented for it by default.
    augmented: bool = False
    #: The version before this one, which is kept for the models that were trained on it.
    earlier: "FeatureSet | None" = None
    #: Its version if it has no `earlier` one. Those before are in `classify/retired`.
    first_version: int = 1

    @property
    def version(self) -> int:
        return self.earlier.version + 1 if self.earlier else self.first_version


def feature_set(name: str, version: int | None = None) -> FeatureSet:
    """The latest version of a feature set, or the one that a stored model asks for."""
    if name not in MODULES:
        raise InputError(f"there are no features {name!r}: choose from {', '.join(MODULES)}")
    found: FeatureSet = getattr(import_module(f"{__name__}.{MODULES[name]}"), name.upper())
    while found.earlier and version not in (None, found.version):
        found = found.earlier
    if version not in (None, found.version):
        raise InputError(f"it needs version {version} of the {name} features: upgrade houghchip")
    return found
