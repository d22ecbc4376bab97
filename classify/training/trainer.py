"""Fits a recogniser to some clips, against the shipped background and the user's own.

Training runs twice. The first run leaves some clips out, which then show what share the network
finds and how sure it may be. The second goes on from there with all clips. Both stop now and then
to search the background for false alarms, and play those more often from then on.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Self

import numpy as np

from houghchip.classify.base.trainer import Setup
from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.data.clips import UNSURE, Clip, Unit
from houghchip.classify.data.corpus import Corpus
from houghchip.classify.data.splits import deal
from houghchip.classify.features import Settings
from houghchip.classify.recogniser.model import ChipModel
from houghchip.classify.training import conditions
from houghchip.classify.training.alarms import (
    AlarmCurve,
    scores_of,
    stranger,
    varied,
    worst_alarms,
)
from houghchip.classify.training.background import OwnBackground, Part, shipped_background
from houghchip.classify.training.conditions import FRAME_RATE, Measures
from houghchip.classify.training.quantise import FloatLayer, folded, quantise
from houghchip.classify.training.scenes import SceneSampler
from houghchip.classify.training.shape import WIDTH, Shape, checked_settings, shapes_for
from houghchip.classify.training.start import NOTICE_FILE, Survey, pretrained
from houghchip.classify.training.surroundings import Surroundings
from houghchip.classify.training.takes import Takes, default_copies, record_takes
from houghchip.classify.training.threshold import HeldOut, Validation, rule_for
from houghchip.model.capacity import Capacity
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FRONT_END, Layer, Recogniser
from houghchip.model.recogniser.design import SCORE_UNIT
from houghchip.workers import Progress, Workers

STEPS_A_SECOND = {"clip": 1.0, "note": 2.5}  # for each second of clips
FEWEST_STEPS, MOST_STEPS = 1200, 25_000
LEARNING_RATE, WARM_UP = 0.012, 30
FIRST_RUN, SECOND_RATE = 0.6, 0.5  # shares of the steps, and of the rate
#: For phrases the pretrained trunk learns at the full rate from this many clips. With fewer it
#: learns more slowly, or it would forget every voice but theirs.
MANY_CLIPS, SLOWEST_TRUNK = 1500, 0.05
#: The network starts from "no sound", so that a class must earn its lead and strange sounds don't.
NO_SOUND_BIAS = 6.0
HELD_OUT, MOST_HELD_OUT_COPIES = 0.15, 4000
#: A search for false alarms comes every so many steps, or less often if that would give too many.
STEPS_A_SEARCH, MOST_SEARCHES, ALARMS_A_SEARCH = 250, 8, 300
#: The held-out background is played so often, at other speeds and through other microphones.
VALIDATION_PLAYS = 4
LEAST_PRESENCE, LEAST_CONFIDENCE = 0.1, 0.2
NOTE_ONSET_WEIGHT = 15.0  # an attack tells more about the instrument, and less about the studio
#: Few clips show less of a class's variety than it has, so its score is raised by this many times
#: the logarithm of how much rarer it is.
RARITY = 0.6


@dataclass(frozen=True, eq=False)
class RecogniserTrainer:
    """All that fitting needs but the choice of clips."""

    corpus: Corpus
    unit: Unit
    takes: Takes
    surroundings: Surroundings
    #: How many augmented takes each clip has.
    copies: int
    shapes: tuple[Shape, ...]
    #: With 0, they go by the size of the data set.
    steps: int
    seed: int
    #: The false alarms an hour that the threshold should allow. With None, the trainer chooses.
    false_alarms: float | None = None

    @classmethod
    def listening_to(
        cls,
        clips: Sequence[Clip],
        *,
        unit: Unit,
        surroundings: Surroundings,
        capacity: Capacity,
        settings: Settings,
        copies: int | None,
        false_alarms: float | None,
        seed: int,
        workers: Workers,
    ) -> Self:
        """Measure the clips and their copies, after checking that the network would fit."""
        settings = checked_settings(settings)
        shapes = shapes_for(int(settings["width"]), len({clip.label for clip in clips}), capacity)
        copies = default_copies(clips) if copies is None else copies
        corpus, takes = record_takes(clips, copies, unit == "note", surroundings, workers)
        steps = int(settings["steps"])
        return cls(corpus, unit, takes, surroundings, copies, shapes, steps, seed, false_alarms)

    @property
    def setup(self) -> Setup:
        return Setup("bank", "recogniser", self.unit, self.copies, self.seed)

    def fit(self, clips: Integers, groups: Integers, progress: Progress | None = None) -> ChipModel:
        """Fit to `clips`. Those with one number in `groups` are held out together."""
        clips = np.setdiff1d(clips, list(self.corpus.skipped))
        if not (names := {self.corpus.clips[clip].label for clip in clips}) - {UNSURE}:
            skipped = f" ({self.corpus.skip_summary()})" if self.corpus.skipped else ""
            raise InputError(
                f"training needs clips of a class to listen for, and has none{skipped}"
            )
        labels = tuple(sorted(names, key=lambda label: (label == UNSURE, label)))
        with closing(OwnBackground(self.surroundings)) as own_background:
            return _Run(self, labels, clips, own_background).model(groups, progress)


class _Run:
    """The training of one model."""

    def __init__(
        self,
        trainer: RecogniserTrainer,
        labels: tuple[str, ...],
        clips: Integers,
        own: OwnBackground,
    ) -> None:
        from houghchip.classify.training import network  # JAX is slow to load

        self._trainer, self._labels, self._clips, self._own = trainer, labels, clips, own
        self._named, takes = len(set(labels) - {UNSURE}), trainer.takes
        self._random = np.random.default_rng(trainer.seed)
        #: The index into `labels` of each clip of the corpus, or -1 if it is not trained on.
        self._classes = np.full(len(trainer.corpus.clips), -1)
        self._classes[clips] = [labels.index(trainer.corpus.clips[clip].label) for clip in clips]
        by_class = [takes.originals(np.flatnonzero(self._classes == c)) for c in range(self._named)]
        self._survey = survey = Survey.of(takes, by_class, notes=trainer.unit == "note")
        self._background = {
            part: shipped_background().of(part, survey.left_out)
            for part in (Part.TRAINING, Part.VALIDATION)
        }
        self._sampler = SceneSampler(
            takes,
            self._classes[takes.clips],
            survey.phrases,
            self._background[Part.TRAINING],
            own.kept,
            notes=trainer.unit == "note",
        )
        scenes = islice(self._sampler.batches(self._classes[takes.clips] >= 0, trainer.seed), 4)
        inputs = (conditions.inputs_of(conditions.mixed(*batch[:2])) for batch in scenes)
        #: Inputs like those to come, by which the integers are scaled.
        self._sample = np.vstack([np.vstack(some) for some in inputs]).astype(np.int64)
        start = dict(pretrained())
        if trainer.shapes[0].units != WIDTH:
            start = {name: start[name] for name in ("centre", "gain")}
        start["gain"] = start["gain"] * ~conditions.inputs_above(survey.bands)
        start["biases"] = np.r_[np.zeros(len(labels)), NO_SOUND_BIAS]
        outputs, loss = len(labels) + 1, network.detection_loss
        self._learner = network.Learner(trainer.shapes, outputs, loss, start, trainer.seed)

    def model(self, groups: Integers, progress: Progress | None) -> ChipModel:
        trainer, steps = self._trainer, self._trainer.steps or self._usual_steps()
        first = round(FIRST_RUN * steps)
        rates = LEARNING_RATE * np.r_[_falling(first), SECOND_RATE * _falling(steps - first)]
        schedule = enumerate(progress(rates, "Training", steps) if progress else rates, 1)
        held_out = _held_out(self._clips, self._classes, groups, trainer.seed)
        self._learn(np.setdiff1d(self._clips, held_out), islice(schedule, first), steps)
        takes = self._validation_takes(held_out)
        self._learn(self._clips, schedule, steps)

        layers, validation = self._validated(takes, caution := 0)
        if self._named > 1:
            # A high threshold would also refuse every sound that might be a neighbouring class.
            # Raising the score of "no sound" by as much refuses the background alone.
            layers, validation = self._validated(takes, caution := validation.threshold(None))
        threshold = validation.threshold(trainer.false_alarms)
        rule = rule_for(self._named, threshold, phrases=all(self._survey.phrases))
        onset_weight = NOTE_ONSET_WEIGHT * (trainer.unit == "note")
        return ChipModel(
            labels=self._labels,
            temperature=validation.temperature(onset_weight, caution),
            thresholds=Thresholds(LEAST_CONFIDENCE, 1.0, 0.0),
            about={
                "settings": {"width": trainer.shapes[0].units, "steps": steps},
                "held_out": len(held_out),
                "expected": validation.expected(threshold),
                "background_left_out": sorted(self._survey.left_out),
                "notice": NOTICE_FILE.read_text(encoding="utf-8"),
            },
            families=trainer.corpus.families,
            integers=Recogniser(FRONT_END, layers, rule),
            timing=validation.timing(rule),
            calibration=replace(validation.calibration, caution=caution),
            least_presence=LEAST_PRESENCE,
            onset_weight=onset_weight,
            snap_to_onsets=trainer.unit == "note",
        )

    def _learn(self, clips: Integers, schedule: Iterator[tuple[int, float]], steps: int) -> None:
        """Train on `clips` at each step and rate of the schedule."""
        allowed = np.isin(self._trainer.takes.clips, clips)
        batches = self._sampler.batches(allowed, int(self._random.integers(1 << 32)))
        trunk_share = min(max(len(clips) / MANY_CLIPS, SLOWEST_TRUNK), 1)
        between_searches = max(STEPS_A_SEARCH, steps // (MOST_SEARCHES + 1) + 1)
        for step, rate in schedule:
            self._learner.learn(
                *next(batches), rate, trunk_share if all(self._survey.phrases) else 1
            )
            if step % between_searches == 0 and step < steps:
                # The user's own background is left as it is, or it might turn into a class.
                shipped = stranger(self._background[Part.TRAINING].chunks(), self._random)
                others = chain([self._sampler.noises()], self._own.chunks(Part.TRAINING))
                chunks = varied(chain(shipped, others), self._random)
                alarms = worst_alarms(self._layers(), self._named, chunks, ALARMS_A_SEARCH)
                self._sampler.remember(alarms)

    def _validated(
        self, takes: list[HeldOut], caution: int
    ) -> tuple[tuple[Layer, ...], Validation]:
        """The network with `caution` added to the score of no sound, and how it does."""
        layers, held = self._layers(caution), partial(self._chunks, Part.VALIDATION)
        again = (varied(held(), self._random) for _ in range(VALIDATION_PLAYS - 1))
        alarms = [AlarmCurve.of(layers, self._named, chunks) for chunks in (held(), *again)]
        raised = np.r_[np.zeros(len(self._labels), np.int64), caution]
        takes = [take._replace(scores=take.scores + raised) for take in takes]
        return layers, Validation(takes, self._named, alarms)

    def _chunks(self, part: Part) -> Iterator[Measures]:
        return chain(self._background[part].chunks(), self._own.chunks(part))

    def _layers(self, caution: int = 0) -> tuple[Layer, ...]:
        """The network so far, in the chip's integers."""
        weights = self._learner.weights
        counts = np.log(np.bincount(self._classes[self._clips])[: self._named])
        bonuses = np.pad(
            RARITY * (counts.mean() - counts), (0, len(self._labels) + 1 - self._named)
        )
        bonuses[-1] = caution / SCORE_UNIT
        last = FloatLayer(weights["last"].T[:, None], weights["biases"] + bonuses, 1, False)
        return quantise([*folded(self._trainer.shapes, weights), last], self._sample)

    def _validation_takes(self, clips: Integers) -> list[HeldOut]:
        takes, layers = self._trainer.takes, self._layers()
        found: list[HeldOut] = []
        originals = takes.originals(clips)
        copies = np.setdiff1d(np.flatnonzero(np.isin(takes.clips, clips)), originals)
        for take in np.r_[originals, self._random.permutation(copies)[:MOST_HELD_OUT_COPIES]]:
            label = self._classes[takes.clips[take]]
            is_phrase = label < self._named and self._survey.phrases[label]
            extent = takes.phrases[take] if is_phrase else takes.extent(take)
            scores = scores_of(layers, takes.measures[takes.frames(take)])
            found.append(HeldOut(scores, label, extent, len(found) < len(originals)))
        return found

    def _usual_steps(self) -> int:
        takes = self._trainer.takes
        seconds = takes.lengths[takes.originals(self._clips)].sum() / FRAME_RATE
        steps = round(STEPS_A_SECOND[self._trainer.unit] * seconds, -2)
        return int(min(max(steps, FEWEST_STEPS), MOST_STEPS))


def _falling(steps: int) -> Floats:
    """The share of the learning rate at each step: a warm-up, and then a straight fall."""
    done = np.arange(steps)
    return np.asarray(np.minimum((done + 1) / WARM_UP, 1 - done / max(steps, 1)))


def _held_out(clips: Integers, classes: Integers, groups: Integers, seed: int) -> Integers:
    """The fold whose size is nearest HELD_OUT, less the classes that would have too few left."""
    folds = deal(groups[clips], classes[clips], round(1 / HELD_OUT), seed)
    sizes = np.bincount(folds)
    held = folds == np.abs(sizes - HELD_OUT * len(clips)).argmin()
    left = np.bincount(classes[clips][~held], minlength=classes.max() + 1)
    return np.asarray(
        clips[held & (2 * left > np.bincount(classes[clips], minlength=len(left)))[classes[clips]]]
    )
