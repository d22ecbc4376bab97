"""`pitch`: the piano's keys in each frame, from ten hours of made-up melodies, speech and noise."""

import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from houghchip.classify.base.model import Model
from houghchip.classify.base.verdict import Thresholds
from houghchip.classify.melody.keys import KEYS, key_name
from houghchip.classify.recogniser.model import ChipModel
from houghchip.classify.training.frames import FRAME_RATE, RATE, Measures, frames_in, measured
from houghchip.classify.training.network import Learner, falling_rates, input_scaling
from houghchip.classify.training.quantise import to_integers
from houghchip.classify.training.scenes import batches, sample_inputs
from houghchip.classify.training.settings import SceneSettings
from houghchip.model.edges import Floats
from houghchip.model.recogniser import FRONT_END, Recogniser
from tools.recipes import for_chip, pitch_network
from tools.recipes.excerpts import Excerpts, Labelled
from tools.recipes.inputs import CSOUND_FONT, ESC10, FLUID_FONT, HOUSEHOLD, NOTES, ROOMS, TALK
from tools.recipes.job import Job, Recipe
from tools.sources import performances, public, sampler

MELODIES = 12_000
VALIDATION_MELODIES = 400
#: The melodies bring their own made-up noise, so only a few scenes get a recorded one.
SCENES = SceneSettings(
    scenes=24,
    seconds=2.97,
    clean_share=0.85,
    clean_level_dbfs=(-61, -3),
    noise_under_db=(5, 50),
    detune_semitones=0,
)
#: The steps of the wide network, and those of the narrow one, in which the learning rate falls.
WIDE_STEPS = 6000
NARROW_STEPS = 4500
LEARNING_RATE = 0.01
WARM_UP_STEPS = 100
#: The network starts from "no sound" and "no onset", with these log odds against them.
KEY_LOG_ODDS = -4.0
ONSET_LOG_ODDS = -2.0
UNPITCHED = ("clock_tick", "crackling_fire", "dog", "helicopter", "rain", "sea_waves", "sneezing")


class Heard(NamedTuple):
    """A melody as the front end measured it, with its notes as `Melody` has them."""

    measures: Measures
    notes: Floats


class Material(NamedTuple):
    training: list[Heard]
    validation: list[Heard]
    noises: list[Measures]


def make(job: Job) -> Model:
    return train(job, material(job))


def material(job: Job) -> Material:
    notes = [x for x in public.notes(job.path(NOTES)) if x.source not in performances.TEST_SOURCES]
    programs = job.some(range(128), fewest=4)
    with tempfile.TemporaryDirectory() as scratch:
        fonts = map(job.path, [FLUID_FONT, CSOUND_FONT])
        rendered = [x for font in fonts for x in sampler.font_notes(font, Path(scratch), programs)]
        font_instruments = sampler.sampled(rendered)
    noises = [x.path for x in public.licensed(job.path(ESC10)) if x.label in UNPITCHED][::2]
    noises += [job.path(HOUSEHOLD) / f"{x}.flac" for x in ("doing_the_dishes", "exercise_bike")]
    performers = performances.Performers(
        recorded=list(sampler.sampled(notes[: job.scaled(len(notes))]).values()),
        rendered=list(font_instruments.values()),
        voices=performances.voices(job.some(public.speakers(job.path(TALK)))),
        noises=[performances.read(path) for path in job.some(noises)],
        rooms=public.rooms(job.path(ROOMS)),
    )

    def heard(count: int, random: Generator) -> list[Heard]:
        frames = frames_in(SCENES.seconds)
        melodies = islice(performers.melodies(frames / FRAME_RATE, RATE, random), count)
        return [Heard(measured(melody.sound, frames), melody.notes) for melody in melodies]

    for_training, for_validation = np.random.default_rng(job.seed).spawn(2)
    return Material(
        heard(job.scaled(MELODIES), for_training),
        heard(job.scaled(VALIDATION_MELODIES), for_validation),
        [measured(performances.at_rate(noise, RATE)) for noise in performers.noises],
    )


def train(job: Job, material: Material, unused_features: Sequence[str] = ()) -> ChipModel:
    """`unused_features` are kept from the network, such as "period", to measure what they add."""
    random = np.random.default_rng(job.seed)
    examples = [
        Labelled(measures, pitch_network.targets_of(notes, len(measures)))
        for measures, notes in material.training
    ]
    source = Excerpts(examples, material.noises, pitch_network.SILENT_TARGETS)
    scenes = batches(source, SCENES, random)
    sample = sample_inputs(scenes, 10, step_frames=1)

    start = input_scaling(sample)
    start["gain"][[name.endswith(tuple(unused_features)) for name in FRONT_END.feature_names]] = 0
    start["biases"] = np.append(np.full(len(KEYS), KEY_LOG_ODDS), ONSET_LOG_ODDS)
    outputs = len(KEYS) + 1
    wide = Learner(pitch_network.WIDE, outputs, pitch_network.loss, start, random)
    steady = falling_rates(job.scaled(WIDE_STEPS), LEARNING_RATE, WARM_UP_STEPS, last_share=1)
    wide.learn(scenes, steady)
    start = pitch_network.pruned(wide.weights)
    narrow = Learner(pitch_network.NARROW, outputs, pitch_network.loss, start, random)
    narrow.learn(scenes, falling_rates(job.scaled(NARROW_STEPS), LEARNING_RATE, WARM_UP_STEPS))

    weights = pitch_network.with_onset_as_no_sound(narrow.weights)
    layers = to_integers(pitch_network.NARROW, weights, sample)
    rule, timing = pitch_network.best_rule(layers, material.validation)
    return ChipModel(
        labels=tuple(map(key_name, KEYS)),
        temperature=1.0,
        about={"notice": for_chip.notice(job)},
        thresholds=Thresholds(least_confidence=0.3, unsure_weight=1.0, hold_seconds=0.0),
        integers=Recogniser(FRONT_END, layers, rule, KEYS[0]),
        timing=timing,
        least_presence=0.5,
        onset_weight=0.0,
        snap_to_onsets=False,
    )


RECIPE = Recipe("pitch.hcm", make, (NOTES, TALK, ESC10, HOUSEHOLD, ROOMS, FLUID_FONT, CSOUND_FONT))
