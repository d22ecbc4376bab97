"""Scores a model's spans in long recordings: the share of sounds found, and the false alarms."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.classify.base.model import Model
from houghchip.classify.base.spans import Detected, wanted_spans
from houghchip.classify.base.trainer import AlarmRate, Trainer
from houghchip.classify.data.clips import UNSURE, Clip
from houghchip.classify.data.corpus import workers_for
from houghchip.classify.data.splits import Fold, make_folds
from houghchip.classify.evaluation.clips import over_folds
from houghchip.classify.evaluation.soundscape import Laid, Soundscape
from houghchip.classify.recogniser.model import ChipModel
from houghchip.classify.recogniser.samples import WithTail
from houghchip.classify.training.alarms import unheard_alarms
from houghchip.classify.training.frames import RATE
from houghchip.classify.training.surroundings import Piece, Surroundings
from houghchip.model.backend import Backend
from houghchip.model.edges import Integers, Samples
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend
from houghchip.model.recogniser import FRONT_END, Detection, Recognition
from houghchip.model.recogniser.fast import Detector
from houghchip.workers import Progress, Workers

WIDE_RATE = 44_100  # of a soundscape for a model of features
SNR_DB = 10.0
HOURS = 3.0  # of pauses between laid clips, in all folds together
POINT_TOLERANCE = 0.2  # seconds by which a span may miss a point label
THRESHOLDS = 0.3, 0.5, 0.6, 0.7, 0.8, 0.87, 0.92, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999


class Tally(NamedTuple):
    """What the spans of one threshold come to."""

    #: The clips that were found, by label.
    found: Counter[str]
    #: False alarms that overlap a clip, by the clip's label, and those in the background alone.
    on_clips: Counter[str]
    in_background: int


@dataclass(frozen=True)
class StreamResult:
    """One model in one long recording."""

    threshold: float
    seconds: float
    #: The clips that it holds, by label.
    clips: Counter[str]
    #: At the model's own threshold, and then at each of THRESHOLDS.
    tallies: list[Tally]
    #: The recorded background into which the clips were laid, if they were.
    pieces: set[Piece] = field(default_factory=set)
    #: By kind, the same model's false alarms in further sound that holds no class.
    other_backgrounds: dict[str, AlarmRate] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class DetectionScores:
    """How a model's spans did in long recordings.

    Attributes
    ----------
    streams : list
        The counts of each fold's stream, or of each labelled recording.
    skipped : list of (Path, Exception)
        The clips that could not be laid, or the recordings that could not be heard, and why.
    snr : float or None
        In dB: a clip's power while it sounds, over the mean power of the background. It is None
        for labelled recordings, which are heard as they are.
    rooms : int
        The number of impulse responses, or 0 for made-up rooms.
    split : str or None
        What was held out of training. It is None for a stored model.
    """

    streams: list[StreamResult]
    skipped: list[tuple[Path, Exception]]
    snr: float | None = None
    rooms: int = 0
    split: str | None = None

    @property
    def hours(self) -> float:
        """The length of all the streams."""
        return sum(stream.seconds for stream in self.streams) / 3600

    @property
    def background_hours(self) -> float:
        """The different recorded background that the clips were laid into."""
        pieces = set[Piece]().union(*(stream.pieces for stream in self.streams))
        return sum(piece.stop - piece.start for piece in pieces) / RATE / 3600

    def alarm_rate(self, alarms: int) -> AlarmRate:
        """Return the rate of so many false `alarms` in these streams."""
        repeats = self.hours / self.background_hours if self.background_hours else 1
        return AlarmRate(alarms, self.hours, max(repeats, 1))

    @property
    def other_backgrounds(self) -> dict[str, AlarmRate]:
        """By kind, the false alarms in sound that holds no class. Every fold hears the same."""
        rates = {}
        for kind in self.streams[0].other_backgrounds:
            own = [stream.other_backgrounds[kind] for stream in self.streams]
            rates[kind] = AlarmRate(sum(r.alarms for r in own), sum(r.hours for r in own), len(own))
        return rates

    def summary(self) -> dict[str, Any]:
        """Return what `houghchip evaluate --streams --json` prints."""
        streams = self.streams
        clips = sum((stream.clips for stream in streams), Counter[str]())
        unsure = clips.pop(UNSURE, 0)
        own, *others = map(_total, zip(*(stream.tallies for stream in streams), strict=True))
        reasons = Counter(str(error).partition(" (")[0] for _, error in self.skipped)

        def rates(tally: Tally) -> dict[str, Any]:
            return {
                "found": tally.found.total() / clips.total() if clips else None,
                **self.alarm_rate(tally.on_clips.total() + tally.in_background).summary(),
                "false_alarms_on_clips": tally.on_clips.total(),
                "false_alarms_on_unsure_clips": tally.on_clips[UNSURE],
                "false_alarms_in_background": tally.in_background,
            }

        return rates(own) | {
            "other_backgrounds": {k: rate.summary() for k, rate in self.other_backgrounds.items()},
            "clips": clips.total(),
            "unsure_clips": unsure,
            "skipped": reasons.total(),
            "skipped_by_reason": dict(reasons),
            "threshold": median_low(stream.threshold for stream in streams),
            "thresholds": [stream.threshold for stream in streams],
            "snr_db": self.snr,
            "split": self.split,
            "background_hours": self.background_hours,
            "rooms": self.rooms,
            "found_by_label": {label: own.found[label] / clips[label] for label in sorted(clips)},
            "curve": [{"threshold": p} | rates(t) for p, t in zip(THRESHOLDS, others, strict=True)],
        }


def score_detection(
    model: Model,
    clips: Sequence[Clip],
    surroundings: Surroundings,
    backend: Backend | None = None,
    *,
    snr: float = SNR_DB,
    hours: float = HOURS,
    seed: int = 0,
) -> DetectionScores:
    """Score a model on clips laid into a `Soundscape`. With none, it is `hours` of background."""
    scape = Soundscape(clips, surroundings, snr, hours, seed, _rate_for(model))
    spans = _spans_by_threshold(model, scape.chunks(), backend or FastBackend())
    result = replace(_result(model, scape.seconds, scape.laid, spans), pieces=scape.pieces)
    if isinstance(model, ChipModel) and model.integers.front_end == FRONT_END:
        result = replace(result, other_backgrounds=unheard_alarms(model))
    return DetectionScores([result], scape.skipped, snr, len(surroundings.rooms))


def _rate_for(model: Model) -> int:
    """A soundscape must have all that the model can hear."""
    return model.integers.sample_rate if isinstance(model, ChipModel) else WIDE_RATE


def score_recordings(
    model: Model, clips: Sequence[Clip], backend: Backend, workers: Workers
) -> DetectionScores:
    """Score a model on the whole recordings of which `clips` are the labelled stretches."""
    in_order = sorted(clips, key=lambda clip: (clip.path, clip.start or 0))
    files = [(path, list(own)) for path, own in groupby(in_order, lambda c: c.path.absolute())]
    work, streams, skipped = partial(_score_recording, model, backend), [], []
    for index, result in workers_for(backend, workers).map(
        work, files, "Detecting", may_be_quick=True
    ):
        if isinstance(result, Exception):
            skipped.append((files[index][0], result))
        else:
            streams.append(result)
    if not streams:
        raise InputError("no recording could be heard ({}: {})".format(*skipped[0]))
    return DetectionScores(streams, skipped)


def _score_recording(
    model: Model, backend: Backend, file: tuple[Path, list[Clip]]
) -> StreamResult | Exception:
    path, clips = file
    try:
        seconds, spans = Recording(path).seconds, _spans_by_threshold(model, path, backend)
    except (AudioError, NothingToHear) as error:
        return error
    for clip in clips:
        if _target(clip, seconds).start >= seconds:
            return AudioError(f"it ends at {seconds:.1f} s, before its span {clip.name}")
    laid = sorted(_target(clip, seconds) for clip in clips)
    return _result(model, seconds, laid, spans)


def _target(clip: Clip, file_seconds: float) -> Laid:
    """Where in its recording a span must lie to find the clip."""
    start = clip.start or 0
    end = file_seconds if clip.end is None else clip.end
    if start == end:
        return Laid(start - POINT_TOLERANCE, end + POINT_TOLERANCE, clip.label)
    return Laid(start, end, clip.label)


def score_spans(
    trainer: Trainer,
    unheard: Surroundings,
    split: str,
    snr: float,
    backend: Backend,
    workers: Workers,
) -> DetectionScores:
    """Train on each fold, and lay its test clips into surroundings that training never heard."""
    corpus = trainer.corpus
    folds = make_folds(corpus, split, 1, trainer.setup.seed)
    tested = [clip for fold in folds for clip in fold.test.tolist()]
    if all(clip in corpus.skipped or corpus.clips[clip].label == UNSURE for clip in tested):
        raise InputError(f"no clip is left to be found ({corpus.skip_summary() or 'too few'})")
    progress = workers.progress if len(folds) == 1 else None
    test = partial(_test, trainer, unheard, snr, HOURS / len(tested), backend, progress)
    scores = over_folds(
        test, corpus, split, folds, workers_for(backend, workers), may_be_quick=False
    )
    streams, skipped = (
        [one.streams[0] for one in scores],
        [x for one in scores for x in one.skipped],
    )
    return replace(scores[0], streams=streams, skipped=skipped, split=split)


def _test(
    trainer: Trainer,
    unheard: Surroundings,
    snr: float,
    hours_a_clip: float,
    backend: Backend,
    progress: Progress | None,
    groups: Integers,
    fold: Fold,
) -> DetectionScores:
    model = trainer.fit(fold.training, groups, progress)
    clips = [trainer.corpus.clips[clip] for clip in fold.test]
    hours, seed = hours_a_clip * len(clips), trainer.setup.seed + int(fold.test[0])
    return score_detection(model, clips, unheard, backend, snr=snr, hours=hours, seed=seed)


def _spans_by_threshold(
    model: Model, sound: Path | Iterator[Samples], backend: Backend
) -> list[list[Detected]]:
    """The spans at the model's own threshold and at each of THRESHOLDS, from one hearing."""
    if not isinstance(model, ChipModel):  # its threshold only drops spans
        detect = partial(model.detect, backend=backend, threshold=1e-9)
        if isinstance(sound, Path):
            spans = list(detect(sound))
        else:
            spans = list(detect((chunk / 32768 for chunk in sound), rate=WIDE_RATE))
        return [[x for x in spans if x.confidence >= p] for p in (model.threshold, *THRESHOLDS)]

    # On the chip a threshold also moves and parts spans, so each has a detector of its own.
    detectors = [Detector(model.with_threshold(p).integers.rule) for p in THRESHOLDS]
    detections: list[list[Detection]] = [[] for _ in detectors]

    if isinstance(sound, Path):
        sound = model.chunks_in(sound, None)
    stream = WithTail(sound, model.tail)

    def pieces() -> Iterator[Recognition]:
        for piece in model.recognise(stream, backend):
            for detector, found in zip(detectors, detections, strict=True):
                found += detector.hear(piece.scores)
            yield piece

    by_threshold = [list(wanted_spans(model.reports_of(pieces(), stream), "end"))]
    for detector, found in zip(detectors, detections, strict=True):
        by_threshold.append(list(model.spans([*found, *detector.close()])))
    return by_threshold


def _result(
    model: Model, seconds: float, laid: Sequence[Laid], spans: list[list[Detected]]
) -> StreamResult:
    clips = Counter(clip.label for clip in laid)
    return StreamResult(model.threshold, seconds, clips, [tally(laid, own) for own in spans])


def tally(laid: Sequence[Laid], spans: Iterable[Detected]) -> Tally:
    """A span finds one clip of its label that it overlaps. Any other span is a false alarm.

    The clips are in the order of their starts, and may overlap.
    """
    starts, latest_ends = [x.start for x in laid], list(accumulate((x.end for x in laid), max))
    found, on_clips, in_background = set[int](), Counter[str](), 0
    for span in spans:
        near = range(bisect_right(latest_ends, span.start), bisect_left(starts, span.end))
        under = [n for n in near if laid[n].end > span.start]
        new = [n for n in under if laid[n].label == span.label and n not in found]
        if new:
            found.add(new[0])
        elif under:
            on_clips[laid[under[0]].label] += 1
        else:
            in_background += 1
    return Tally(Counter(laid[n].label for n in found), on_clips, in_background)


def _total(tallies: Sequence[Tally]) -> Tally:
    found, on_clips, in_background = zip(*tallies, strict=True)
    return Tally(sum(found, Counter()), sum(on_clips, Counter()), sum(in_background))
