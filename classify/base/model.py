"""What every trained model does: name a recording, find the sounds in one, and save itself."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta

from houghchip.audio import NothingToHear, Recording, Signal
from houghchip.audio.recording import Audio, as_recording
from houghchip.backends import as_backend
from houghchip.classify.base.spans import (
    Detected,
    Report,
    Source,
    Watch,
    When,
    stream_blocks,
    wanted_spans,
)
from houghchip.classify.base.verdict import Thresholds, Verdict
from houghchip.classify.cutting.events import Cutting
from houghchip.classify.cutting.sound import require_pitch
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.modelfile.files import write_model
from houghchip.classify.modelfile.format2 import Stored
from houghchip.model.backend import Backend
from houghchip.model.design import Design
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError
from houghchip.model.recogniser import Recogniser

NOT_FOR_CHIP = "the model is no always-on recogniser: train one with `houghchip train --for-chip`"


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained model. Get one from `train` or `load_model`.

    Attributes
    ----------
    labels : tuple of str
        The names of the classes, in the order of the scores.
    is_for_chip : bool
        Whether it is an always-on recogniser, which runs wholly on a board. One that release 0.3.0
        or an earlier one trained is not, though it still listens live on the host.
    temperature : float
        The divisor of the scores that makes confidence match how often held-out clips were right.
    thresholds : Thresholds
        When the model is unsure.
    about : dict
        How it was trained and, as "notice", the terms of its data. Nothing here affects a verdict.
    families : dict
        The family of each label, from the manifest's `family` column.
    cutting : Cutting or None
        The limits by which a model of clips finds its events, if not the defaults. Never stored.
    """

    is_for_chip: ClassVar[bool] = False

    labels: tuple[str, ...]
    temperature: float
    thresholds: Thresholds
    about: dict[str, Any] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)
    cutting: Cutting | None = None

    def classify(
        self,
        recording: Audio,
        backend: str | Backend | None = None,
        pitch_hz: float | None = None,
        *,
        rate: float | None = None,
    ) -> Verdict:
        """Name a sound.

        Parameters
        ----------
        recording : path, Recording or array
            The sound. A model for the chip judges all of it, and a model of notes its first note.
        backend : {"golden", "fast", "rtl"} or Backend, optional
            What runs the chip. The default is "fast". A board comes from `open_backend`.
        pitch_hz : float, optional
            The pitch, from 8 to 20,000 Hz, in place of the estimate. Only the features of a
            single array use it.
        rate : float, optional
            The samples a second of an array.

        Returns
        -------
        Verdict
            The label or, if there is nothing to hear or the model is unsure, the reason.

        Raises
        ------
        ValueError
            If the file cannot be read, or the back end or pitch does not apply to this model.
        """
        backend = as_backend(backend)
        self.require_applicable(backend, pitch_hz)
        try:
            return self.judge(as_recording(recording, rate), backend, pitch_hz)
        except NothingToHear as error:
            return Verdict(None, reason=str(error))

    def detect(
        self,
        recording: Source | Iterator[Signal],
        backend: str | Backend | None = None,
        *,
        rate: float | None = None,
        threshold: float | None = None,
        when: When = "end",
        watch: Watch | None = None,
    ) -> Iterator[Detected]:
        """Find and name each sound of a recording of any length, in flat memory.

        A model for the chip hears it as a board would, in one pass and at its recorded level. Any
        other model judges its notes, events or frames, and so reads a stream to its end first.

        Parameters
        ----------
        recording : path, Recording, array, or an iterator of arrays
            The sound. An iterator is a live stream, which brings it piece by piece.
        backend : {"golden", "fast", "rtl"} or Backend, optional
            What runs the chip. The default is "fast". A board comes from `open_backend`.
        rate : float, optional
            The samples a second of an array or an iterator.
        threshold : float, optional
            The confidence, between 0 and 1, that a span needs. The default is the model's own.
        when : "end", "start" or "both"
            When a sound is reported. The report of a start has an infinite `end`. From a model for
            the chip, its confidence is the threshold, which is the least that the span will have.
        watch : callable, optional
            Is given an array of times as they pass, and the confidence of each label at them.

        Yields
        ------
        Detected
            `(start, end, label, confidence)`, as the recording is read.

        Raises
        ------
        ValueError
            If the recording cannot be read, or an argument does not apply. If the sound breaks
            off, the spans up to there come first.
        """
        backend = as_backend(backend)
        self.require_applicable(backend)
        if isinstance(recording, Iterator):
            recording = stream_blocks(recording, rate)
        reports = self.with_threshold(threshold).reports(recording, rate, backend, watch)
        return wanted_spans(reports, when)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `load_model` and the commands read.

        Parameters
        ----------
        path : path
            Where to write it. The usual suffix is `.hcm`.

        Raises
        ------
        OSError
            If it is read-only or cannot be written. A file that was there is then left as it was.
        """
        write_model(self.stored(), path)

    @property
    def recogniser(self) -> Recogniser:
        """The integers that go on the chip. Raises ValueError unless the model `is_for_chip`."""
        raise InputError(NOT_FOR_CHIP)

    # The members below serve the package itself.

    def with_threshold(self, threshold: float | None) -> Self:
        """The same model, whose spans need this confidence. None changes nothing."""
        if threshold is None:
            return self
        if not 0 < threshold < 1:
            raise InputError(
                f"this threshold is a probability between 0 and 1, not {threshold:g}. The votes "
                "that make an edge are the threshold of ChipConfig"
            )
        return self._with_threshold(threshold)

    def require_supported(self, backend: Backend) -> None:  # noqa: B027
        """Refuse a back end that cannot run the model's part on the chip."""

    def require_applicable(self, backend: Backend, pitch_hz: float | None = None) -> None:
        """Refuse that, and a back end or a pitch that would have no effect."""
        self.require_supported(backend)
        require_pitch(pitch_hz)
        if pitch_hz:
            raise InputError(
                "this model needs no pitch: --pitch applies to those of a single array, such as "
                "hough11"
            )

    def classify_solo(
        self, recording: Recording, backend: Backend
    ) -> tuple[Verdict, list[Detected]]:
        """The verdict on all the notes of a recording, and the spans of `detect`."""
        return self.judge(recording, backend, None), list(self.detect(recording, backend))

    def verdict(self, chances: Floats) -> Verdict:
        """The verdict on a probability for each label."""
        by_label = dict(zip(self.labels, chances.tolist(), strict=True))
        return self.thresholds.judge(by_label, self.families)

    @property
    def description(self) -> str:
        return " with ".join(self.made_of)

    def stored(self) -> Stored:
        """Its object in a model file. Each kind of model adds its own keys to these."""
        return {
            "labels": self.labels,
            "families": self.families,
            "temperature": self.temperature,
            "thresholds": self.thresholds,
            "about": self.about,
        }

    # What each kind of model must define.

    @property
    @abstractmethod
    def made_of(self) -> tuple[str, str]:
        """The names of its features and its classifier."""

    @property
    @abstractmethod
    def unit(self) -> str:
        """What `classify` judges: the first "note" of a recording, or the whole "clip"."""

    @property
    @abstractmethod
    def designs(self) -> list[Design]:
        """What it runs on the chip. Raises InputError if that is nothing."""

    @property
    @abstractmethod
    def threshold(self) -> float:
        """The confidence that a span needs."""

    @abstractmethod
    def _with_threshold(self, threshold: float) -> Self: ...

    @abstractmethod
    def judge(self, recording: Recording, backend: Backend, pitch_hz: float | None) -> Verdict:
        """`classify`, but raises NothingToHear where there is nothing to judge."""

    @abstractmethod
    def reports(
        self, sound: Source, rate: float | None, backend: Backend, watch: Watch | None
    ) -> Iterator[Report]:
        """Report the start of each sound, and then its span."""


@dataclass
class StoredModel:
    """The keys that every model file has, with their types and ranges."""

    labels: tuple[str, ...]
    families: dict[str, str]
    temperature: Annotated[float, Meta(ge=1e-6, le=1e12)]
    thresholds: Thresholds
    about: Stored

    def common_fields(self) -> dict[str, Any]:
        """The arguments that every kind of model takes."""
        if len(set(self.labels)) < len(self.labels) or not set(self.labels) - {UNSURE}:
            raise ValueError("it needs labels, each once")
        return {name: getattr(self, name) for name in StoredModel.__dataclass_fields__}
