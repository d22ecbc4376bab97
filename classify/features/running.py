"""Features of frames, for `segment`. None depends on the recording's level.

Each follows one sound from its start, and forgets it at a silence.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from houghchip.audio import NothingToHear, Signal, quantise
from houghchip.classify.cutting.frames import (
    FRAMES_A_SECOND,
    RATE,
    SEGMENT_FRAME,
    Frames,
    Run,
    glide,
    persistence,
    runs,
)
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.cutting.stretches import require_length
from houghchip.classify.features import FeatureSet, Settings
from houghchip.model.backend import Backend
from houghchip.model.edges import Floats

SHORTEST_PERIOD = 20  # samples: 400 Hz
LONGEST_PERIOD = 147  # samples: 54 Hz

#: Takes a sound's runs in turn, and gives a row a frame.
Tracker = Callable[[Run], Floats]
Start = Callable[[SoundRecipe, Backend], Tracker]


@dataclass(frozen=True, kw_only=True)
class FrameFeatures(FeatureSet):
    start: Start


def frame_features(
    names: Sequence[str], start: Start, *, svm: Settings, uses_array: bool = False
) -> FrameFeatures:
    return FrameFeatures(
        lambda _: names,
        lambda sound: _rows_of_clip(sound, start),
        "svm",
        settings={"svm": svm},
        reads=("frames", "edges") if uses_array else ("frames",),
        highest_hz=RATE / 2,
        start=start,
    )


def track(
    starts: Sequence[Start], recipe: SoundRecipe, backend: Backend, blocks: Iterable[Signal]
) -> Iterator[tuple[int, Floats | None]]:
    """Each run's number of frames and, unless it is silence, its rows."""
    trackers: list[Tracker] = []
    for run in runs(blocks):
        if run.silent:
            trackers = []
            yield len(run.frames), None
        else:
            trackers = trackers or [start(recipe, backend) for start in starts]
            yield len(run.frames), np.hstack([tracker(run) for tracker in trackers])


def _rows_of_clip(sound: Sound, start: Start) -> Floats:
    require_length(sound.recording.seconds, "clip")
    found = track([start], sound.recipe, sound.backend, sound.recording.blocks(RATE))
    blocks = [rows for _, rows in found if rows is not None]
    if not blocks:
        raise NothingToHear("it is silent, or only faint noise")
    return np.vstack(blocks)


class RunningMean:
    """`keep` of the old value and the rest of the new. It starts as a plain mean, not from 0."""

    def __init__(self, keep: float) -> None:
        self._keep, self._frames = keep, 0
        self._mean: Floats | float = 0.0

    def __call__(self, values: Floats, where: Iterable[bool] | None = None) -> Floats:
        """Frames outside `where` leave the mean as it is."""
        means = np.empty(values.shape)
        for index, counts in enumerate([True] * len(values) if where is None else where):
            if counts:
                self._frames += 1
                share = max(1 - self._keep, 1 / self._frames)
                self._mean = self._mean + share * (values[index] - self._mean)
            means[index] = self._mean
        return means


class RecentMean:
    """The mean of the last so many frames, or of all there have been."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._last: list[Floats] = []

    def __call__(self, values: Floats) -> Floats:
        known = np.vstack([*self._last, values])
        self._last = [known[-self._frames :]]
        sums = np.pad(np.cumsum(known, axis=0), ((1, 0), (0, 0)))
        stop = np.arange(len(known) - len(values), len(known)) + 1
        start = np.maximum(stop - self._frames, 0)
        return np.asarray((sums[stop] - sums[start]) / (stop - start)[:, None])


def _autocorrelation(samples: Floats) -> Floats:
    spectrum = np.fft.rfft(samples, 512)
    products = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[:, : LONGEST_PERIOD + 1]
    return np.asarray(products / (products[:, :1] + 1e-20))


def pitch_correlation(frames: Frames) -> Floats:
    overlap = 1 - np.arange(LONGEST_PERIOD + 1) / (2 * SEGMENT_FRAME)
    unbiased = _autocorrelation(frames.recent(2 * SEGMENT_FRAME)) / overlap
    return np.asarray(unbiased[:, SHORTEST_PERIOD:].max(axis=1))


# Lim and Chang's six, after the SMV codec.

ORDER = 10
NOISE_DB = -18  # under the recent peak
PERIODIC = 0.5
STEADY = 0.35  # the distance between two frames' reflection coefficients


def reflection_coefficients(frames: Frames) -> Floats:
    """By Levinson and Durbin, on the last 30 ms."""
    products = _autocorrelation(frames.recent(240) * np.hamming(240))
    predictor, error = np.empty((len(frames), 0)), np.full(len(frames), 1.0001)
    found = []
    for order in range(1, ORDER + 1):
        k = (products[:, order] - (predictor * products[:, order - 1 : 0 : -1]).sum(axis=1)) / error
        predictor = np.column_stack([predictor - k[:, None] * predictor[:, ::-1], k])
        error = error * (1 - k**2)
        found.append(k)
    return np.column_stack(found)


class _Smv:
    """Running means of six measures. Lim and Chang do not define them all, so these are ours.

    Energy is in dB under the recent peak, and residual energy is what tenth-order prediction leaves
    of it. The reflection coefficients are those of frames in noise. Pitch correlation is the
    highest from 54 to 400 Hz, and periodicity is whether that tops PERIODIC. Music continuity is
    the log of a counter that rises with each steady frame, and halves in noise.
    """

    def __init__(self, _recipe: SoundRecipe, _backend: Backend) -> None:
        self._energy, self._noise = RunningMean(0.75), RunningMean(0.75)
        self._residual, self._pitch = RunningMean(0.9), RunningMean(0.8)
        self._periodicity, self._continuity = RunningMean(0.98), RunningMean(0.9)
        self._reflection, self._count = np.zeros((1, ORDER)), 0.0

    def __call__(self, run: Run) -> Floats:
        reflection, pitch = reflection_coefficients(run.frames), pitch_correlation(run.frames)
        residual = run.under_peak + 10 * np.log10(1 - reflection**2).sum(axis=1)
        noise = run.under_peak < NOISE_DB
        change = np.linalg.norm(np.diff(reflection, axis=0, prepend=self._reflection), axis=1)
        self._reflection, counts = reflection[-1:], []
        for is_noise, is_steady in zip(noise, change < STEADY, strict=True):
            self._count = self._count / 2 if is_noise else min(self._count + is_steady, 100)
            counts.append(self._count)
        return np.column_stack(
            [
                self._energy(run.under_peak),
                self._noise(reflection, noise),
                self._residual(residual),
                self._pitch(pitch),
                self._periodicity((pitch > PERIODIC).astype(float)),
                self._continuity(np.log1p(counts)),
            ]
        )


SMV6 = frame_features(
    [
        *("energy", *(f"noise_reflection{index + 1}" for index in range(ORDER))),
        *("residual_energy", "pitch_correlation", "periodicity", "music_continuity"),
    ],
    _Smv,
    svm={"C": 1},
)


# Statistics of the last second.

WINDOW = 50  # frames
LEAST_SPREAD = 0.12  # else a synthesiser's steady tone lies far from all that training saw


def _statistics(measure: Callable[[Frames], Floats], spread_only: int) -> Tracker:
    """Each measure's spread and, but for the first `spread_only`, its mean."""
    recent, heard = RecentMean(WINDOW), 0

    def track(run: Run) -> Floats:
        nonlocal heard
        values = measure(run.frames)
        mean, square = np.hsplit(recent(np.hstack([values, values**2])), 2)
        spread = np.log(np.sqrt(np.maximum(square - mean**2, 0)) + LEAST_SPREAD)
        age = np.minimum(heard + 1 + np.arange(len(values)), WINDOW)
        heard += len(values)
        return np.column_stack([spread, mean[:, spread_only:], np.log(age)])

    return track


def _statistics_names(measures: list[str], spread_only: int) -> list[str]:
    means = (f"{name}_mean" for name in measures[spread_only:])
    return [*(f"{name}_spread" for name in measures), *means, "age"]


BANDS = 24
COEFFICIENTS = 6
MEL_SAMPLES = 256
CHANGE_FRAMES = 3
#: By the window in samples, how many frames back the other windows end.
PERSISTENCES = {320: (1, 2, 4), 480: (3,), 640: (2,)}
_CORNERS = 700 * (np.geomspace(1 + 100 / 700, 1 + 3700 / 700, BANDS + 2) - 1)
_HERTZ = np.fft.rfftfreq(MEL_SAMPLES, 1 / RATE)
_MEL = np.column_stack([np.interp(_HERTZ, _CORNERS[b : b + 3], [0, 1, 0]) for b in range(BANDS)])
_DCT = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(COEFFICIENTS))) / BANDS


def _spectral_measures(frames: Frames) -> Floats:
    mel = frames.power(MEL_SAMPLES, CHANGE_FRAMES) @ _MEL
    mel = np.log(mel + 1e-4 * mel.mean(axis=1, keepdims=True) + 1e-12)
    bands = mel[CHANGE_FRAMES:]
    change = np.clip(bands - mel[:-CHANGE_FRAMES], -4, 4)
    flux = [np.maximum(change, 0).mean(1), np.maximum(-change, 0).mean(1), change.std(axis=1)]
    return np.column_stack(
        [
            *(frames.decibels / 4, bands @ _DCT, np.abs(change @ _DCT[:, 1:]), *flux),
            *(persistence(frames.power(n, max(lags)), *lags) for n, lags in PERSISTENCES.items()),
            *(glide(frames.power(480, 2), 2), pitch_correlation(frames)),
        ]
    )


#: The means of the level and the coefficients tell more of the microphone than of the sound.
_COLOUR = ["level", *(f"mfcc{index}" for index in range(COEFFICIENTS))]
_MOVEMENT = [
    *(f"mfcc{index}_change" for index in range(1, COEFFICIENTS)),
    *("rise", "fall", "reshaping"),
    *(f"persistence{size}_{lag}" for size, lags in PERSISTENCES.items() for lag in lags),
    *("glide", "glide_gain", "pitch_correlation"),
]
RUNNING_MFCC = frame_features(
    _statistics_names(_COLOUR + _MOVEMENT, len(_COLOUR)),
    lambda _recipe, _backend: _statistics(_spectral_measures, len(_COLOUR)),
    svm={"C": 10, "gamma": 0.005},  # a wide kernel still points the right way far from the data
)


# The chip's edges.

_EDGE_MEASURES = [
    *("edges", "class", "class_sd", "votes", "gap", "gap_sd"),
    *("edges_change", "class_change", "votes_change", "gap_change"),
]


def _edges_by_frame(frames: Frames, recipe: SoundRecipe, backend: Backend) -> Floats:
    """Each frame goes to the array at its own gain, after enough silence to empty it."""
    config, samples = recipe.config, frames.recent(SEGMENT_FRAME)
    times = np.linspace(0, SEGMENT_FRAME - 1, max(round(config.sample_rate / FRAMES_A_SECOND), 1))
    before = np.minimum(times.astype(int), SEGMENT_FRAME - 2)
    samples = samples[:, before] + (times - before) * np.diff(samples)[:, before]
    samples /= np.abs(samples).max(axis=1, keepdims=True) + 1e-12
    spaced = np.pad(samples, ((0, 0), (config.span + 2, 0)))
    edges = backend.edges(config, quantise(spaced.ravel(), 1))
    frame = edges.phase // spaced.shape[1]

    def describe(values: Floats, of_frame: np.typing.NDArray[np.int64]) -> tuple[Floats, Floats]:
        count = np.maximum(np.bincount(of_frame, minlength=len(frames)), 1)
        mean, square = (np.bincount(of_frame, v, len(frames)) / count for v in (values, values**2))
        return mean, np.sqrt(np.maximum(square - mean**2, 0))

    inside = np.diff(frame) == 0
    return np.column_stack(
        [
            np.log1p(np.bincount(frame, minlength=len(frames))),
            *describe(np.log(edges.amplitude_class), frame),
            describe(np.log(edges.votes), frame)[0],
            *describe(np.log(np.diff(edges.phase)[inside]), frame[1:][inside]),
        ]
    )


def _start_edges(recipe: SoundRecipe, backend: Backend) -> Tracker:
    last = np.zeros((1, 6))

    def measure(frames: Frames) -> Floats:
        nonlocal last
        values = _edges_by_frame(frames, recipe, backend)
        change, last = np.abs(np.diff(values, axis=0, prepend=last)), values[-1:]
        return np.column_stack([frames.decibels / 4, values, change[:, [0, 1, 3, 4]]])

    return _statistics(measure, 1)


RUNNING_EDGES = frame_features(
    _statistics_names(["gain", *_EDGE_MEASURES], 1),
    _start_edges,
    svm={"C": 1},
    uses_array=True,
)
