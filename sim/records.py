"""Decodes what a core sends, for the rtl and the board back ends."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from houghchip.audio.breaks import DeferredError, interruptible
from houghchip.hw.records import MEASURE_BITS, PHASE_BITS, QUIET_BITS, Kind
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design
from houghchip.model.edges import Edges, Integers, Samples, as_samples
from houghchip.model.errors import ToolError
from houghchip.model.recogniser import Detection, FrontEnd, Level, Opening, Recogniser, Recognition
from houghchip.model.recogniser.meter import Measures

#: Some records of one stream, by field. It may be cut anywhere.
Batch = Mapping[str, Integers]


class HardwareBackend(Backend):
    """A back end that has a core, simulated or real, and so gets its results as records."""

    @abstractmethod
    def records(self, design: Design, chunks: Iterable[Samples], trace: bool) -> Iterator[Batch]:
        """Yield what the core sends. `trace` asks for a recogniser's features."""

    def stream(self, config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Edges]:
        fed = found = 0

        def counted() -> Iterator[Samples]:
            nonlocal fed
            for chunk in map(as_samples, chunks):
                fed += len(chunk)
                yield chunk

        for batch in self.records(config, counted(), False):
            # The core's phase wraps after 27 hours, but it is never far from the input's count.
            least = fed - (1 << PHASE_BITS - 1)
            phases = least + (batch["phase"] - least) % (1 << PHASE_BITS)
            words = Edges(phases, batch["amplitude_class"], batch["votes"])
            if (found := found + len(words)) > fed + 1:
                raise ToolError(f"the chip ran away: it sent {found} edges for {fed} samples")
            if (markers := list(words[batch["last"] == 1])) and markers != [(fed, 0, 0)]:
                raise ToolError(f"the chip marked {markers} as the end of {fed} samples")
            yield words[batch["last"] == 0]

    def frames(self, front_end: FrontEnd, chunks: Iterable[Samples]) -> Iterator[Measures]:
        return read_frames(front_end, self.records(front_end, chunks, False))

    def recognise(
        self, recogniser: Recogniser, chunks: Iterable[Samples], *, trace: bool = False
    ) -> Iterator[Recognition]:
        return read_recognitions(recogniser, self.records(recogniser, chunks, trace), trace)


def read_frames(front_end: FrontEnd, batches: Iterable[Batch]) -> Iterator[Measures]:
    """Yield the frames that each batch completes. Raises ToolError if records are missing."""
    bands, held = len(front_end.bands), np.empty((0, 3), np.int64)
    for batch in batches:
        held = np.concatenate([held, _rows(batch)])
        if frames := len(held) // bands:
            whole, held = np.split(held, [frames * bands])
            by_band = whole.reshape(frames, bands, -1)[:, ::-1]  # the highest band comes first
            values = _table(by_band.reshape(whole.shape), Kind.MEASURE, frames, bands)
            periods, levels = np.divmod(values, 1 << MEASURE_BITS)
            yield np.stack([levels, periods], axis=-1).astype(np.int16)
    if len(held):
        raise ToolError(f"the chip sent only {len(held)} of the {bands} bands of its last frame")


def read_recognitions(
    recogniser: Recogniser, batches: Iterable[Batch], trace: bool = False
) -> Iterator[Recognition]:
    """Yield the steps that each batch completes. Raises ToolError if records are missing."""
    spans, held = Spans(), np.empty((0, 3), np.int64)

    def recognition(rows: Integers) -> Recognition:
        closed = tuple(each for each in spans.follow(rows) if isinstance(each, Detection))
        steps = int(np.count_nonzero(rows[:, 0] == Kind.STEP))
        scores = _table(rows, Kind.SCORE, steps, recogniser.classes)
        features = _table(rows, Kind.FEATURE, steps, recogniser.sizes[0]) if trace else None
        return Recognition(scores, closed, features, spans.opened)

    for batch in batches:
        held = np.concatenate([held, _rows(batch)])
        if len(ends := np.flatnonzero(held[:, 0] == Kind.STEP)):
            whole, held = np.split(held, [ends[-1] + 1])
            yield recognition(whole)
    # What is left may also hold the features of half a step.
    yield recognition(held[held[:, 0] != Kind.FEATURE])
    if spans.opened:
        raise ToolError(f"the chip never closed the span of step {spans.opened.first}")


def read_reports(
    batches: Iterable[Batch], threshold: int = 0
) -> Iterator[Opening | Detection | Level]:
    """Yield each span as it opens and closes, and a board's levels. No scores are needed.

    If the records break off, the open span is closed there, before the error. The chip has not
    sent its peak lead, so it gets the least that it can have, which is the rule's `threshold`.
    """
    spans = Spans()
    with DeferredError() as deferred:
        for batch in deferred.until_error(interruptible(batches)):
            yield from spans.follow(_rows(batch))
        if deferred.error and spans.opened:
            first, label = spans.opened
            yield Detection(first, max(spans.steps - 1, first), label, threshold)


@dataclass
class Spans:
    """Counts the steps of a stream from its first record, and so gives spans their times."""

    steps: int = 0
    opened: Opening | None = None

    def follow(self, rows: Integers) -> Iterator[Opening | Detection | Level]:
        """Take rows of (kind, index, value). Raises ToolError if the spans do not pair up."""
        for kind, label, value in rows[rows[:, 0] >= Kind.CLOSED].tolist():
            if kind == Kind.STEP:
                self.steps += 1
            elif kind == Kind.LEVEL:
                yield Level(value, bool(label))
            elif kind == Kind.OPENED and not self.opened:
                self.opened = Opening(self.steps, label)
                yield self.opened
            elif kind == Kind.CLOSED and self.opened and self.opened.label == label:
                (first, _), self.opened = self.opened, None
                lead, quiet = divmod(value, 1 << QUIET_BITS)
                yield Detection(first, self.steps - 1 - quiet, label, lead)
            else:
                raise ToolError(f"the chip's spans do not pair up at step {self.steps}")


def _rows(batch: Batch) -> Integers:
    """Return the (kind, index, value) of each record but the one that ends the stream."""
    signed = batch["value"].astype(np.int32)  # a simulator reads the port's bits as unsigned
    rows: Integers = np.column_stack([batch["kind"], batch["index"], signed])
    return rows[np.flatnonzero(batch["last"] == 0)]


def _table(rows: Integers, kind: Kind, height: int, width: int) -> Integers:
    """Return the values of one kind of record, whose indices must count through each row."""
    _, indices, values = rows[rows[:, 0] == kind].T
    if len(values) != height * width:
        raise ToolError(f"the chip sent {len(values)} {kind.name} records, not {height * width}")
    if (indices.reshape(height, width) != np.arange(width)).any():
        raise ToolError(f"the chip sent its {kind.name} records out of order")
    return np.reshape(values, (height, width))
