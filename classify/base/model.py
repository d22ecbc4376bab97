"""What every trained model does: name a recording, find the sounds in one, and save itself."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from houghchip.audio import NothingToHear, Recording, Signal
from houghchip.audio.decoding import Block
from houghchip.audio.live import blocks_of
from houghchip.audio.recording import Audio, as_recording
from houghchip.classify.base.verdict import Thresholds, Verdict
from houghchip.classify.cutting.events import Cutting
from houghchip.classify.cutting.sound import require_pitch
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.segment.rules import Decisions, RuleName
from houghchip.model.backend import Backend
from houghchip.model.design import Design
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend
from houghchip.model.recogniser import Detection, Opening, Recogniser

NOT_FOR_CHIP = "the model is no always-on recogniser: train one with `houghchip train --for-chip`"
NOT_OF_ONE_ARRAY = (
    "an edge file holds the edges of one array, and this model's front end did not make it ({}). "
    "Give the audio, or a model of one array, such as --model hough11"
)

#: A recording, or a stream that can be read only once.
Source = Audio | Iterator[Block]
When = Literal["end", "start", "both"]
#: Takes times in seconds, and a row for each with the confidence of every label.
Watch = Callable[[Floats, Floats], object]


class Detected(NamedTuple):
    """A sound that a model found in a stream.

    Attributes
    ----------
    start, end : float
        In seconds from the start of the stream. In the report of a start, `end` is infinite.
    label : str
        Its name.
    confidence : float
        The probability that the label is right.
    """

    start: float
    end: float
    label: str
    confidence: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained model. Get one from `train` or `load_model`.

    Attributes
    ----------
    labels : tuple of str
        The names of the classes, in the order of the scores.
    is_for_chip : bool
        Whether it is an always-on recogniser, which runs wholly on a board, and can listen live.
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
        backend: Backend | None = None,
        pitch_hz: float | None = None,
        *,
        rate: float | None = None,
    ) -> Verdict:
        """Name a sound.

        Parameters
        ----------
        recording : path, Recording or array
            The sound. A model for the chip judges all of it, and a model of notes its first note.
        backend : Backend, optional
            What runs the chip, from `open_backend`. The default is the fast engine.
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
        self.require_applicable(backend := backend or FastBackend(), pitch_hz)
        try:
            return self.judge(as_recording(recording, rate), backend, pitch_hz)
        except NothingToHear as error:
            return Verdict(None, reason=str(error))

    def detect(
        self,
        recording: Source | Iterator[Signal],
        backend: Backend | None = None,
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
        backend : Backend, optional
            What runs the chip, from `open_backend`. The default is the fast engine.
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
            If the recording cannot be read, or an argument does not apply.
        """
        self.require_applicable(backend := backend or FastBackend())
        if isinstance(recording, Iterator):
            recording = stream_blocks(recording, rate)
        return chosen(self.with_threshold(threshold).reports(recording, rate, backend, watch), when)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `load_model` and the commands read.

        Parameters
        ----------
        path : path
            Where to write it. The usual suffix is `.hcm`.

        Raises
        ------
        OSError
            If it cannot be written. A file that was there is then left as it was.
        """
        from houghchip.classify.modelfile import save_model  # which builds on this module

        save_model(self, path)

    @property
    def recogniser(self) -> Recogniser:
        """The integers that go on the chip. Raises ValueError unless the model `is_for_chip`."""
        raise InputError(NOT_FOR_CHIP)

    @property
    @abstractmethod
    def threshold(self) -> float:
        """The confidence that a span needs."""

    def with_threshold(self, threshold: float | None) -> Self:
        if threshold is None:
            return self
        if not 0 < threshold < 1:
            raise InputError(
                f"this threshold is a probability between 0 and 1, not {threshold:g}. The votes "
                "that make an edge are the threshold of ChipConfig"
            )
        return self._with_threshold(threshold)

    def require_applicable(self, backend: Backend, pitch_hz: float | None = None) -> None:
        """Refuses a back end or a pitch that would have no effect."""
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
        by_label = dict(zip(self.labels, chances.tolist(), strict=True))
        return self.thresholds.judge(by_label, self.families)

    # What each kind of model brings.

    @property
    @abstractmethod
    def made_of(self) -> tuple[str, str]:
        """The names of its features and its classifier."""

    @property
    def description(self) -> str:
        return " with ".join(self.made_of)

    @property
    @abstractmethod
    def designs(self) -> list[Design]:
        """What it runs on the chip. Raises InputError if that is nothing."""

    @abstractmethod
    def judge(self, recording: Recording, backend: Backend, pitch_hz: float | None) -> Verdict:
        """`classify`, but raises NothingToHear where there is nothing to judge."""

    @abstractmethod
    def reports(
        self, sound: Source, rate: float | None, backend: Backend, watch: Watch | None
    ) -> Iterator[Detected]:
        """The start of each sound, and then its span."""

    @abstractmethod
    def _with_threshold(self, threshold: float) -> Self: ...

    # What only some models have.

    @property
    def unit(self) -> str:
        """What it was trained on: "note" or "clip"."""
        return "clip"

    @property
    def for_boards(self) -> "dict[str, Model]":
        """By board, the lesser models that a triggered recogniser of format 1 carries."""
        return {}

    def spans(self, found: Iterable[Detection | Opening], when: When = "end") -> Iterator[Detected]:
        """The reports of a board that runs its `recogniser`, in seconds and words."""
        raise InputError(NOT_FOR_CHIP)

    @property
    def array_recipe(self) -> Recipe:
        """Its recipe, if its features rest on nothing but what an edge file holds."""
        raise InputError(NOT_OF_ONE_ARRAY.format(self.description))

    def classify_edges(self, path: Path, pitch_hz: float | None) -> Verdict:
        """`judge` for an edge file that its `array_recipe` made."""
        raise InputError(NOT_OF_ONE_ARRAY.format(self.description))

    def segments(
        self,
        recording: Recording,
        backend: Backend,
        rule: RuleName | None,
        hold: float | None,
        watch: Callable[[Decisions], object],
    ) -> Iterator[Detected]:
        """Spans that cover the recording, from a model of frames. `segment` has the arguments."""
        raise InputError(
            f"the model ({self.description}) names whole sounds: use `houghchip detect`. To "
            "segment, train one with --features running_mfcc, smv6 or running_edges"
        )

    def with_cutting(self, cutting: Cutting) -> Self:
        """A model of clips will take its events from `cutting`. Any other has no use for it."""
        return self


def stream_blocks(pieces: Iterator[Block | Signal], rate: float | None) -> Iterator[Block]:
    return chain.from_iterable([x] if isinstance(x, Block) else blocks_of(x, rate) for x in pieces)


def chosen(reports: Iterable[Detected], when: When) -> Iterator[Detected]:
    if when not in get_args(When):
        raise InputError(f"a sound is reported at its start, its end or both, not {when!r}")
    return (x for x in reports if when in ("both", "start" if math.isinf(x.end) else "end"))
