"""The pretrained start, and what can be told about the user's classes before training.

The start is the trunk of the network, trained once on hours of speech. A second network knows the
kinds of the shipped background. Together they say which classes are spoken phrases, and which kinds
of background are really one of the classes, and so must not be taught as "no sound".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from houghchip.classify.base.verdict import softmax
from houghchip.classify.recogniser.model import load_chip_model
from houghchip.classify.training.alarms import scores_of
from houghchip.classify.training.background import (
    MUSIC,
    PRETRAINED,
    SONG,
    SPEECH,
    Part,
    shipped_background,
)
from houghchip.classify.training.conditions import BANDS, FRAME_RATE, PEAK, Measures, inputs_of
from houghchip.classify.training.quantise import Weights, folded, quantise
from houghchip.classify.training.shape import TRUNK, WIDTH, Shape
from houghchip.classify.training.takes import NAMED, Takes
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser import FRAME, STEP, Layer
from houghchip.model.recogniser.design import SCORE_UNIT

START_FILE, KINDS_FILE = PRETRAINED / "start.npz", PRETRAINED / "kinds.hcm"
#: The terms that every recogniser inherits. Its model file and its exports carry them.
NOTICE_FILE = PRETRAINED / "NOTICE"
DELAY = 7  # the frames by which both networks lag, so that they hear what follows a sound
#: The bands up to 8 kHz, above which the shipped speech has nothing real; and those up to 4 kHz.
SPEECH_BANDS, TELEPHONE_BANDS = 15, 13
ABSENT = 132  # a take lacks a band that lies this far under its loudest, in gain steps: 50 dB
SAMPLED = 60  # takes of each class
#: A class is short if its usual take has one sound of at most this length, with this much power.
LONGEST_PHRASE_SECONDS, LEAST_PHRASE_SHARE = 1.7, 0.8
#: A class is like a kind from this probability on. A voice is the commonest false alarm, so it
#: takes more to leave speech or song out.
ALIKE, ALIKE_OF = 0.25, {SPEECH: 0.55, SONG: 0.7}
#: Takes of one phrase have a variety of 0.1 to 0.45, and excerpts of any speech 0.6 to 0.8.
PHRASE_VARIETY, FEWEST_COMPARED = 0.57, 10


@cache
def pretrained() -> Weights:
    with np.load(START_FILE) as file:
        return {name: array.astype(np.float64) for name, array in file.items()}


@dataclass(frozen=True)
class Survey:
    #: For each class, whether its clips each hold one word or short phrase.
    phrases: tuple[bool, ...]
    #: The kinds of background that sound like one of the classes.
    left_out: frozenset[str]
    #: How many bands, from the lowest, the network may hear. Spoken classes are heard only in the
    #: bands that all of them and the shipped speech have, so bandwidth cannot tell them apart.
    bands: int

    @classmethod
    def of(cls, takes: Takes, by_class: Sequence[Integers], *, notes: bool) -> Self:
        """`by_class` has the unaltered takes of each class that opens spans."""
        model, random = load_chip_model(KINDS_FILE), np.random.default_rng(0)
        layers, phrases, left_out, bands = model.recogniser.layers, [], set(), []
        for every in by_class:
            own = random.permutation(every)[:SAMPLED]
            short = np.median(np.diff(takes.phrases[own])) <= LONGEST_PHRASE_SECONDS * FRAME_RATE
            short &= np.median(takes.phrase_shares[own]) >= LEAST_PHRASE_SHARE
            chances = np.mean([_kind_of(layers, takes, take, short) for take in own], axis=0)
            chance = dict(zip(model.labels, chances, strict=True))
            alike = {kind for kind in chance if chance[kind] >= ALIKE_OF.get(kind, ALIKE)}
            # Wind on the microphone, or a drawl, makes a phrase sound a little like song.
            is_spoken = chance[SPEECH] + min(chance[SONG], chance[SPEECH]) >= ALIKE_OF[SPEECH]
            is_phrase = is_spoken and short and not notes
            is_phrase = is_phrase and _variety(takes, own, random) < PHRASE_VARIETY
            phrases.append(bool(is_phrase))
            left_out |= set() if is_phrase else alike | ({MUSIC} if notes else set())
            bands.append(_bands_of(takes, own) if is_spoken else BANDS)
        return cls(tuple(phrases), frozenset(left_out), BANDS if BANDS in bands else min(bands))


def _kind_of(layers: tuple[Layer, ...], takes: Takes, take: int, short: bool) -> Floats:
    """The probability of each kind, over a take's one sound or over all of its sounds."""
    chances = softmax(scores_of(layers, takes.measures[takes.frames(take)])[:, :-1] / SCORE_UNIT)
    frames = np.flatnonzero(takes.targets[takes.frames(take)] == NAMED)
    if short or not len(frames):
        start, stop = takes.phrases[take] + DELAY
        frames = np.arange((start + stop) // 2, stop + 1)  # by when it has heard enough
    return np.asarray(chances.take(frames * FRAME // STEP, axis=0, mode="clip").mean(axis=0))


def _variety(takes: Takes, own: Integers, random: Generator) -> float:
    """How far a take lies from its nearest neighbour, against as many stretches of any speech."""

    def usual_distance(embeddings: list[Floats]) -> float:
        distances = cdist(embeddings, embeddings, "cosine")
        np.fill_diagonal(distances, np.inf)
        return float(np.median(distances.min(axis=1)))

    if len(own) < FEWEST_COMPARED:
        return 0.0
    speech, lengths, of_speech = _speech(), np.diff(takes.phrases[own])[:, 0], []
    loud = np.flatnonzero(speech[:, :, 0].max(axis=1) > PEAK - 40)
    for starts in random.choice(loud, (4, len(own))):
        spans = zip(starts, starts + lengths, strict=True)
        of_speech.append(usual_distance([_embedding(speech, *span) for span in spans]))
    spoken = [_embedding(takes.measures[takes.frames(t)], *takes.phrases[t]) for t in own]
    return usual_distance(spoken) / float(np.mean(of_speech))


@cache
def _trunk() -> tuple[Layer, ...]:
    sample = inputs_of(shipped_background().measures[None, : 4096 + 1])[0].astype(np.int64)
    return quantise(folded([Shape(WIDTH, *taps) for taps in TRUNK], pretrained()), sample)


@cache
def _speech() -> Measures:
    background = shipped_background().of(Part.VALIDATION)
    return background.measures.compress(
        np.repeat(background.kinds == SPEECH, background.lengths), 0
    )


def _embedding(measures: Measures, start: int, stop: int) -> Floats:
    """The trunk's mean output in each quarter of some frames."""
    first = max(start - 20, 0)
    heard = np.maximum(scores_of(_trunk(), measures[first : stop + 2 * DELAY]), 0)
    steps = (np.linspace(start, stop, 16) - first + DELAY).astype(int) * FRAME // STEP
    return np.asarray(
        heard.take(steps, axis=0, mode="clip").reshape(4, 4, -1).mean(1).ravel() + 1e-9
    )


def _bands_of(takes: Takes, own: Integers) -> int:
    """Those of speech, or of a telephone if most of these takes have nothing above that."""
    peaks = np.array([takes.measures[takes.frames(take), :, 0].max(axis=0) for take in own])
    is_narrow = np.median(peaks.max(axis=1) - peaks[:, SPEECH_BANDS - 1]) > ABSENT
    return TELEPHONE_BANDS if is_narrow else SPEECH_BANDS
