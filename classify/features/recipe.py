"""Everything that decides the features of a recording. A model file carries it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from houghchip.audio import Recording
from houghchip.classify.cutting.band import require_below
from houghchip.classify.cutting.note import NOTE_SECONDS
from houghchip.classify.cutting.sound import ClipSound, NoteSound, Sound
from houghchip.classify.data.clips import Unit
from houghchip.classify.features import FeatureSet, feature_set
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend
from houghchip.model.recogniser import FRONT_END, FrontEnd

#: The limits of `note_seconds`.
SHORTEST_WINDOW = 0.05
LONGEST_WINDOW = 30.0
#: Sound is kept at this rate at least until its features are taken, so that it loses no treble.
LEAST_WORKING_RATE = 44100

#: How a recording becomes rows: one for its first note, one for all of it, or one for each frame.
Cut = Literal["note", "clip", "frames"]
SOUNDS: dict[Cut, type[Sound]] = {"note": NoteSound, "clip": ClipSound, "frames": ClipSound}


@dataclass(frozen=True)
class Recipe:
    """Which features are taken, and of which part of a recording.

    Parameters
    ----------
    features : tuple of str
        Names of feature sets, whose columns are joined.
    config : ChipConfig
        The single array. Its sample rate is also that of the spectral features' signal.
    unit : "note" or "clip"
        Whether a recording is judged by its first note, or whole.
    note_seconds : float
        The length of a note, from 0.05 to 30 s. The bank has a window of its own.
    given_pitch : bool
        Whether a pitch that the data set gives is used in place of the estimate.
    denoise, trim : bool
        Whether steady noise is reduced first, and silence cut from both ends.
    front_end : FrontEnd
        The front end of the `bank` features.
    versions : mapping
        The version of a feature set by its name. A set that is not named has its latest.

    Raises
    ------
    ValueError
        If a name is unknown, or the parameters do not go together.
    """

    features: tuple[str, ...]
    config: ChipConfig = field(default_factory=ChipConfig)
    unit: Unit = "note"
    note_seconds: float = NOTE_SECONDS
    given_pitch: bool = True
    denoise: bool = False
    trim: bool = False
    front_end: FrontEnd = FRONT_END
    versions: Mapping[str, int] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if not self.sets or len(set(self.features)) < len(self.features):
            raise InputError("name one or more feature sets, each once")
        if self.unit not in ("note", "clip"):
            raise InputError(f"the unit is note or clip, not {self.unit!r}")
        if self.reads("frames"):
            if not all("frames" in part.reads for part in self.sets):
                raise InputError(f"{self.name} joins features of frames with those of whole sounds")
            if self.denoise or self.trim:
                raise InputError(
                    "--denoise and --trim look ahead, so features of frames cannot use them"
                )
            object.__setattr__(self, "unit", "clip")
        if not SHORTEST_WINDOW <= self.note_seconds <= LONGEST_WINDOW:
            raise InputError(
                f"a note's window is {SHORTEST_WINDOW} to {LONGEST_WINDOW:g} s, "
                f"not {self.note_seconds}"
            )

    @property
    def name(self) -> str:
        return "+".join(self.features)

    @property
    def sets(self) -> list[FeatureSet]:
        return list(map(self._set_of, self.features))

    def _set_of(self, name: str) -> FeatureSet:
        return feature_set(name, self.versions.get(name))

    @property
    def widest_set(self) -> FeatureSet:
        """Of joined sets, this one chooses the default classifier and its settings."""
        return max(self.sets, key=lambda part: len(part.names(self)))

    @property
    def feature_names(self) -> list[str]:
        """The name of each column. Those of joined sets start with their set's name."""
        return [
            f"{prefix}.{name}" if len(self.features) > 1 else name
            for prefix, part in zip(self.features, self.sets, strict=True)
            for name in part.names(self)
        ]

    @property
    def cut(self) -> Cut:
        return "frames" if self.reads("frames") else self.unit

    def reads(self, *what: str) -> bool:
        """Whether any feature set reads any of `what`, as `FeatureSet.reads` names it."""
        return any(name in part.reads for part in self.sets for name in what)

    @property
    def designs(self) -> dict[str, Design]:
        """By name, the hardware that the features need."""
        designs: dict[str, Design] = {}
        if self.reads("bank"):
            designs["bank"] = self.front_end
        if self.reads("edges"):
            designs["array"] = self.config
        return designs

    @property
    def has_one_unit(self) -> bool:
        """Whether all features count in steps of level, as the bank's do for a note.

        Scaling each of those by itself would blow up the faint ones, which tell more of the studio
        than of the instrument.
        """
        return self.features == ("bank",) and self.cut == "note"

    @property
    def highest_hz(self) -> float:
        """The top of the band that every feature set hears."""
        nyquist = self.config.sample_rate / 2 if self.reads("signal") else math.inf
        return min(nyquist, *(part.highest_hz for part in self.sets))

    @property
    def working_rate(self) -> int:
        """The sample rate of an augmented copy, and of a stream that is kept for later."""
        return max(self.config.sample_rate, LEAST_WORKING_RATE)

    def require_hardware(self, backend: Backend) -> None:
        """Refuses a back end that was asked for and would never run."""
        if backend.name != FastBackend.name and not self.designs:
            raise InputError(
                f"--backend applies to the chip's features, and {self.name} does not use the chip"
            )

    def hear(self, recording: Recording, backend: Backend, pitch_hz: float | None = None) -> Sound:
        """The part of `recording` that is judged. Raises NothingToHear if it is out of band."""
        require_below(recording, self.highest_hz)
        return SOUNDS[self.cut](recording, self, backend, pitch_hz)

    def features_of(self, sound: Sound) -> Floats:
        """The features of a sound from `hear`, as one row or a row for each frame."""
        return np.hstack([np.atleast_2d(part.extract(sound)) for part in self.sets])
