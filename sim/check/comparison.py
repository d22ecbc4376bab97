"""Runs a back end beside the golden model, and finds the first stage and place that differ."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design
from houghchip.model.edges import Samples
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import MEASURES, Detection, FrontEnd, Recogniser, Recognition
from houghchip.model.recogniser.meter import Measures
from houghchip.sim.check.stretch import Source
from houghchip.sim.records import Batch, read_recognitions


@dataclass(frozen=True)
class Mismatch:
    """The first difference in the earliest stage that has one. A missing value is None."""

    stage: str
    #: The number of the edge, frame or step, and then the same in words, such as "step 3".
    index: int
    when: str
    #: Which of its values differs.
    place: str
    expected: object
    actual: object

    def __str__(self) -> str:
        expected, actual = ("absent" if v is None else v for v in (self.expected, self.actual))
        return (
            f"first in the {self.stage} of {self.when}: "
            f"{self.place} should be {expected} but is {actual}"
        )


@dataclass(frozen=True)
class Comparison:
    """The result of comparing a back end with the golden model.

    Attributes
    ----------
    counts : dict of str to int
        How much was compared: each "edge" of an array, each "frame" of a front end, or each
        "step" and "span" of a recogniser.
    first_mismatch : Mismatch or None
        The first difference, with its `stage`, its `index`, and the `expected` and `actual` value.
    first_edge : tuple of int, or None
        The golden model's first edge of an array.
    samples : int
        The length of the signal.
    """

    counts: dict[str, int]
    first_mismatch: Mismatch | None
    first_edge: tuple[int, int, int] | None = None
    samples: int = 0

    @property
    def equal(self) -> bool:
        """Whether the two sides are the same."""
        return self.first_mismatch is None

    @property
    def compared(self) -> int:
        """The number of edges, frames or steps. If it is 0, `equal` proves nothing."""
        return next(iter(self.counts.values()))

    def __str__(self) -> str:
        if self.first_mismatch:
            return f"DIFFERENT, {self.first_mismatch}"
        counts = " and ".join(f"{n} {unit}{'s' * (n != 1)}" for unit, n in self.counts.items())
        if not self.compared:
            return f"nothing was compared: each side has {counts} in {self.samples} samples"
        return f"equal, {counts} compared in {self.samples} samples"


def compare_stream(design: Design, source: Source, backend: Backend) -> Comparison:
    """Run the golden model and `backend` on the stream of `source`, and compare every stage."""
    samples = 0

    def counted() -> Iterator[Samples]:
        nonlocal samples
        for chunk in source():
            samples += len(chunk)
            yield chunk

    sides = _run(GoldenBackend(), design, counted()), _run(backend, design, source())
    return replace(compare_results(design, *sides), samples=samples)


def compare_records(recogniser: Recogniser, samples: Samples, records: Batch) -> Comparison:
    """Compare what a tracing core sent for one whole stream."""
    golden = _run(GoldenBackend(), recogniser, [samples])
    result = compare_results(recogniser, golden, read_recognitions(recogniser, [records], True))
    return replace(result, samples=len(samples))


def _run(backend: Backend, design: Design, chunks: Iterable[Samples]) -> Iterator[Any]:
    if isinstance(design, Recogniser):
        return backend.recognise(design, chunks, trace=True)
    if isinstance(design, FrontEnd):
        return backend.frames(design, chunks)
    assert isinstance(design, ChipConfig)
    return backend.stream(design, chunks)


def compare_results(design: Design, golden: Iterable[Any], other: Iterable[Any]) -> Comparison:
    """Compare the traced results of two back ends, which may be cut into pieces differently."""
    if isinstance(design, Recogniser):
        spans: tuple[list[Detection], list[Detection]] = [], []
        steps, first = _scan(partial(_in_step, design), *map(_steps, (golden, other), spans))
        count, in_spans = _scan(_in_span, *spans)
        return Comparison({"step": steps, "span": count}, first or in_spans)
    if isinstance(design, FrontEnd):
        count, first = _scan(_in_frame, _frames(golden), _frames(other))
        return Comparison({"frame": count}, first)
    golden, other = chain.from_iterable(golden), chain.from_iterable(other)
    first_edge = next(golden, None)
    count, first = _scan(_in_edge, chain([first_edge] if first_edge else [], golden), other)
    return Comparison({"edge": count}, first, first_edge)


def _scan(
    locate: Callable[[int, Any, Any], Any], golden: Iterable[Any], other: Iterable[Any]
) -> tuple[int, Any]:
    """Return the length of the longer list, and what `locate` makes of their first difference."""
    count, first = 0, None
    for count, (expected, actual) in enumerate(zip_longest(golden, other), start=1):
        if first is None and expected != actual:
            first = locate(count - 1, expected, actual)
    return count, first


def _in_edge(index: int, expected: object, actual: object) -> Mismatch:
    place = f"edge {index} (phase, class, votes)"
    return Mismatch("edges", index, "the array", place, expected, actual)


def _frames(pieces: Iterable[Measures]) -> Iterator[list[int]]:
    """Yield each frame's measures as one row, band after band."""
    for frame in chain.from_iterable(pieces):
        yield frame.ravel().tolist()


def _in_frame(frame: int, expected: list[int] | None, actual: list[int] | None) -> Mismatch:
    if not expected or not actual:
        sides = (row and "present" for row in (expected, actual))
        return Mismatch("measures", frame, f"frame {frame}", "the frame", *sides)
    n, *values = _scan(lambda *difference: difference, expected, actual)[1]
    band, measure = divmod(n, len(MEASURES))
    place = f"the {MEASURES[measure]} of band {band}"
    return Mismatch("measures", frame, f"frame {frame}", place, *values)


def _steps(pieces: Iterable[Recognition], spans: list[Detection]) -> Iterator[list[int]]:
    """Yield each step's features and scores as one row, and add the spans to `spans`."""
    for piece in pieces:
        assert piece.features is not None, "a recognition without its trace"
        spans += piece.detections
        yield from np.hstack([piece.features, piece.scores]).tolist()


def _in_step(
    recogniser: Recogniser, step: int, expected: list[int] | None, actual: list[int] | None
) -> Mismatch:
    if not expected or not actual:
        sides = (row and "present" for row in (expected, actual))
        return Mismatch("features", step, f"step {step}", "the step", *sides)
    n, *values = _scan(lambda *difference: difference, expected, actual)[1]
    if n >= recogniser.sizes[0]:
        return Mismatch("scores", step, f"step {step}", f"class {n - recogniser.sizes[0]}", *values)
    names = recogniser.front_end.feature_names
    frame, feature = divmod(n, len(names))
    when = f"frame {step * recogniser.step_frames + frame} (step {step})"
    return Mismatch("features", step, when, _in_words(names[feature]), *values)


def _in_words(feature_name: str) -> str:
    band, _, kind = feature_name.rpartition("_")
    return f"the {kind} of band {band.removeprefix('band')}" if band else f"the {kind}"


def _in_span(_: int, expected: Detection | None, actual: Detection | None) -> Mismatch:
    step = min(span.first for span in (expected, actual) if span)
    return Mismatch("spans", step, f"step {step}", "the span", expected, actual)
