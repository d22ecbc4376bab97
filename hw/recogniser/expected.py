"""The records that the golden model says a core must send."""

from collections.abc import Iterator

from houghchip.hw.records import QUIET_BITS, Kind
from houghchip.model.edges import Samples
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import Detection, Recogniser, Recognition
from houghchip.model.recogniser.golden import Detector
from houghchip.model.recogniser.meter import measure

Record = tuple[Kind, int, int]  # kind, index, value


def golden_records(recogniser: Recogniser, samples: Samples) -> Iterator[Record]:
    """Yield the records of one whole stream without a trace. The last is the one with `last`."""

    def closed(span: Detection, steps: int) -> Record:
        return Kind.CLOSED, span.label, span.lead << QUIET_BITS | steps - 1 - span.last

    scores = Recognition.join(GoldenBackend().recognise(recogniser, [samples])).scores
    levels = measure(recogniser.front_end, samples)[..., 0].max(axis=-1)
    detector = Detector(recogniser.rule)
    for step, row in enumerate(scores):
        yield from ((Kind.SCORE, index, score) for index, score in enumerate(row.tolist()))
        yield from (closed(span, step) for span in detector.hear(row[None]))
        if (span := detector.span) and span.first == step:
            yield Kind.OPENED, span.label, span.lead
        yield Kind.STEP, 0, int(levels[(step + 1) * recogniser.step_frames - 1])
    yield from (closed(span, len(scores)) for span in detector.close())
    yield Kind.START, 0, 0
