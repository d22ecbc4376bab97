"""The `bank` features: statistics of the frames that the recogniser's front end measures."""

import numpy as np

from houghchip.audio import Signal, quantise
from houghchip.classify.cutting.note import locate_note
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.features import FeatureSet
from houghchip.model.edges import Floats
from houghchip.model.recogniser import FRAME
from houghchip.model.recogniser.front_end import SAMPLE_RATE

STAGES = 1, 1, 2, 4, 4, 4, 8, 8
DEPTH = 160
PERCENTILES = 10, 50, 90, 100


def _names(recipe: SoundRecipe) -> list[str]:
    count = len(STAGES) if recipe.unit == "note" else len(PERCENTILES)
    bands = range(len(recipe.front_end.bands))
    return [f"band{band}_level{n}" for n in range(count) for band in bands]


def _levels(sound: Sound, signal: Signal) -> Floats:
    samples = np.pad(quantise(signal, 1), (0, -len(signal) % FRAME))
    measures = np.concatenate(list(sound.backend.frames(sound.recipe.front_end, [samples])))
    levels = measures[..., 0].astype(float)
    return np.asarray(np.maximum(levels - levels.max() + DEPTH, 0))


def _extract(sound: Sound) -> Floats:
    if sound.recipe.unit == "clip":
        signal = sound.unpadded.recording.signal(SAMPLE_RATE)
        levels = _levels(sound, signal / np.abs(signal).max())
        return np.percentile(levels, PERCENTILES, axis=0).ravel()
    seconds = sum(STAGES) * FRAME / SAMPLE_RATE
    start, signal = locate_note(sound.recording, SAMPLE_RATE, seconds, isolate=True)
    sound.mark_judged(start, len(signal) / SAMPLE_RATE)
    levels = _levels(sound, signal)
    levels = np.pad(levels, ((0, sum(STAGES) - len(levels)), (0, 0)), mode="edge")
    stages = np.split(levels, np.cumsum(STAGES[:-1]))
    return np.concatenate([stage.mean(axis=0) for stage in stages])


BANK = FeatureSet(
    _names,
    _extract,
    classifier="net",
    reads=("bank",),
    highest_hz=22050,
    augmented=True,
    settings={"svm": {"C": 10}, "rda": {"lambda": 0.8, "gamma": 0.15}},
    first_version=3,
)
