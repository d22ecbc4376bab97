"""A data set once it has been listened to: which clips were heard, and which are duplicates."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.classify.data.clips import Clip
from houghchip.classify.data.duplicates import find_duplicates, signature
from houghchip.model.backend import Backend
from houghchip.model.edges import Integers
from houghchip.workers import Workers

log = logging.getLogger(__name__)

BATCH = 36  # clips in a job

T = TypeVar("T")
#: Takes what a trainer needs from a clip's sound. It raises NothingToHear to skip the clip.
Measure = Callable[[Clip, Recording], T]


class Heard(NamedTuple, Generic[T]):
    """What came of listening to one clip: a `value`, or the `reason` that there is none."""

    fingerprint: str
    signature: bytes = b""
    value: T | None = None
    reason: str | None = None
    unreadable: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Corpus:
    """The clips of a data set, as splits, trainers and scores see them.

    Attributes
    ----------
    clips : sequence of Clip
        All clips, the skipped among them.
    fingerprints : sequence of str
        One for each clip. They are equal for the same samples, and for a clip and its copies.
    skipped : dict
        By the index of a clip, why nothing could be made of it.
    unreadable : set of int
        The skipped clips whose file could not be read.
    signatures : mapping
        By fingerprint, what finds a recording again at another gain or in another encoding.
    other_labels : sequence of str
        Classes that count although they may have no clips, such as those of a stored model.
    """

    clips: Sequence[Clip]
    fingerprints: Sequence[str]
    skipped: dict[int, str]
    unreadable: frozenset[int] = frozenset()
    signatures: Mapping[str, bytes] = field(default_factory=dict)
    other_labels: Sequence[str] = ()

    @classmethod
    def of(cls, clips: Sequence[Clip], heard: Sequence[Heard[Any]], **more: Any) -> Self:
        """The corpus of `clips`, given what came of each. `more` holds a subclass's fields."""
        return cls(
            clips=clips,
            fingerprints=[one.fingerprint for one in heard],
            skipped={index: one.reason for index, one in enumerate(heard) if one.reason},
            unreadable=frozenset(index for index, one in enumerate(heard) if one.unreadable),
            signatures={one.fingerprint: one.signature for one in heard if one.signature},
            **more,
        )

    @cached_property
    def recordings(self) -> Integers:
        """A number for each clip, shared by the duplicates of one recording and their copies."""
        distinct = list(dict.fromkeys(self.fingerprints))
        numbers = find_duplicates([self.signatures.get(key, b"") for key in distinct])
        number_of = dict(zip(distinct, numbers.tolist(), strict=True))
        return np.array([number_of[key] for key in self.fingerprints])

    @cached_property
    def labels(self) -> list[str]:
        """The names of the classes, sorted."""
        return sorted({clip.label for clip in self.clips}.union(self.other_labels))

    @cached_property
    def clip_classes(self) -> Integers:
        """Each clip's index into `labels`."""
        index = {label: position for position, label in enumerate(self.labels)}
        return np.array([index[clip.label] for clip in self.clips])

    @property
    def families(self) -> dict[str, str]:
        return {c.label: c.details["family"] for c in self.clips if c.details.get("family")}

    @property
    def files(self) -> int:
        """The number of clips, without the augmented copies."""
        return sum(not clip.variant for clip in self.clips)

    def different_clips(self) -> Counter[str]:
        """Count the clips of each class that were heard, with the duplicates of one as one."""
        heard = (index for index in range(len(self.clips)) if index not in self.skipped)
        different = {(self.clips[index].label, self.recordings[index]) for index in heard}
        return Counter(label for label, _ in sorted(different))

    @property
    def skipped_files(self) -> dict[int, str]:
        return {i: reason for i, reason in self.skipped.items() if not self.clips[i].variant}

    def skip_summary(self) -> str:
        reasons = Counter(reason.partition(" (")[0] for reason in self.skipped_files.values())
        return "; ".join(f"{count}: {reason}" for reason, count in reasons.most_common(3))

    def subset(self, clips: Sequence[int]) -> Self:
        """The corpus of `clips`, which are indices in rising order."""
        place = {old: new for new, old in enumerate(clips)}
        return replace(
            self,
            clips=[self.clips[index] for index in clips],
            fingerprints=[self.fingerprints[index] for index in clips],
            skipped={place[index]: why for index, why in self.skipped.items() if index in place},
            unreadable=frozenset(place[index] for index in self.unreadable if index in place),
        )


def hear(
    clips: Sequence[Clip], measure: Measure[T], workers: Workers, description: str = "Listening"
) -> tuple[Corpus, list[T | None]]:
    """Return the corpus of `clips`, and what `measure` made of each: None of a skipped one."""
    by_index = dict(listen(clips, measure, workers, description))
    heard = [by_index[index] for index in range(len(clips))]
    return Corpus.of(clips, heard), [one.value for one in heard]


def listen(
    clips: Sequence[Clip], measure: Measure[T], workers: Workers, description: str
) -> Iterator[tuple[int, Heard[T]]]:
    """Yield each clip's index and what came of it, as the workers finish.

    A worker holds the sound of one clip at a time. A file that cannot be read is named in the log.
    """
    # A worker may have another working folder. The order lets a clip's copies share its decoding.
    jobs = [(index, replace(clip, path=clip.path.absolute())) for index, clip in enumerate(clips)]
    jobs.sort(key=lambda job: _sound_of(job[1]))
    batches = [jobs[start : start + BATCH] for start in range(0, len(jobs), BATCH)]
    for _, batch in workers.map(partial(_listen, measure), batches, description, may_be_quick=True):
        for index, heard in batch:
            if heard.unreadable and not clips[index].variant:
                log.error("houghchip: %s: %s", clips[index].path, heard.reason)
            yield index, heard


def workers_for(backend: Backend, workers: Workers) -> Workers:
    """The workers that can share `backend`: a board serves one process."""
    return workers if backend.parallel else Workers(1, None, workers.progress)


def _sound_of(clip: Clip) -> str:
    return f"{clip.path} from {clip.start} to {clip.end}"


def _listen(measure: Measure[T], batch: list[tuple[int, Clip]]) -> list[tuple[int, Heard[T]]]:
    found = []
    for sound, jobs in groupby(batch, lambda job: _sound_of(job[1])):
        recording, fingerprint = None, sound  # a clip that cannot be opened duplicates no other
        for index, clip in jobs:
            heard = Heard[T](fingerprint)
            try:
                if recording is None:
                    recording = clip.open()
                    fingerprint = recording.fingerprint()
                heard = Heard(fingerprint, b"" if clip.variant else signature(recording))
                heard = heard._replace(value=measure(clip, recording))
            except (AudioError, NothingToHear) as error:
                heard = heard._replace(reason=str(error), unreadable=isinstance(error, AudioError))
            found.append((index, heard))
    return found
