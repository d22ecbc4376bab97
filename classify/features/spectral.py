"""The chip's baselines: spectral features, on librosa."""

from dataclasses import replace

import librosa
import numpy as np
import soxr

from houghchip.classify.features import FeatureSet
from houghchip.model.edges import Floats

MFCC_RATE = 44100
COEFFICIENTS = 25
SUMMARIES = (
    *("min", "max", "median", "mean", "variance", "skew", "kurtosis"),
    *("d1_mean", "d1_variance", "d2_mean", "d2_variance"),
)


def mfcc(signal: Floats) -> Floats:
    """Frames of 23.2 ms, half overlapped; 40 mel bands to 22,050 Hz. A row a coefficient."""
    return np.asarray(
        librosa.feature.mfcc(
            y=signal.astype(np.float32),
            sr=MFCC_RATE,
            n_mfcc=COEFFICIENTS,
            n_fft=1024,
            hop_length=512,
            n_mels=40,
        ),
        np.float64,
    )


def summarise(tracks: Floats) -> Floats:
    """SUMMARIES of each row over time."""
    mean, variance = tracks.mean(axis=1), tracks.var(axis=1)
    standard = (tracks - mean[:, None]) / np.sqrt(variance + 1e-12)[:, None]
    first, second = np.diff(tracks), np.diff(tracks, 2)
    return np.column_stack(
        [
            *(tracks.min(axis=1), tracks.max(axis=1), np.median(tracks, axis=1), mean, variance),
            *((standard**3).mean(axis=1), (standard**4).mean(axis=1) - 3),
            *(first.mean(axis=1), first.var(axis=1), second.mean(axis=1), second.var(axis=1)),
        ]
    ).ravel()


def _mfcc275(signal: Floats, rate: int) -> Floats:
    return summarise(mfcc(_resampled(signal, rate, MFCC_RATE)))


FIRST_MFCC275 = FeatureSet(
    lambda _: [f"mfcc{index}_{name}" for index in range(COEFFICIENTS) for name in SUMMARIES],
    lambda sound: _mfcc275(sound.signal, sound.rate),
    classifier="svm",
    highest_hz=MFCC_RATE / 2,
    augmented=True,
    settings={"svm": {"C": 10}, "rda": {"lambda": 0.8, "gamma": 0.15}, "knn": {"k": 4}},
)
MFCC275 = replace(
    FIRST_MFCC275,
    extract=lambda sound: _mfcc275(sound.isolated_signal, sound.rate),
    earlier=FIRST_MFCC275,
)


SPECTRAL_RATE = 22050
WINDOW = 2048
HOP = 512
SILENT = 1e-6
TRACKS = {"mfcc": 40, "chroma": 12, "mel": 128, "contrast": 7}


def spectral_tracks(signal: Floats, rate: int) -> dict[str, Floats]:
    """Each of TRACKS, with a column a frame. `mel` is power."""
    signal = _at_least(_resampled(signal, rate, SPECTRAL_RATE), WINDOW)
    magnitude = np.abs(librosa.stft(signal.astype(np.float32), n_fft=WINDOW, hop_length=HOP))
    # Digital silence, less the clip's DC, is a constant. Chroma would scale that up to a chord.
    magnitude *= magnitude[2:].max(axis=0) > SILENT * magnitude.max()
    mel = librosa.feature.melspectrogram(S=magnitude**2, sr=SPECTRAL_RATE, n_mels=TRACKS["mel"])
    return {
        "mfcc": librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=TRACKS["mfcc"]),
        # Animals keep no concert pitch, so none is estimated.
        "chroma": librosa.feature.chroma_stft(S=magnitude, sr=SPECTRAL_RATE, tuning=0),
        "mel": mel,
        "contrast": librosa.feature.spectral_contrast(S=magnitude, sr=SPECTRAL_RATE),
    }


def time_means(tracks: dict[str, Floats]) -> dict[str, Floats]:
    """The mel bands' means are given in dB: as powers, a few loud clips would set their scale."""
    means = {name: track.mean(axis=1, dtype=np.float64) for name, track in tracks.items()}
    return means | {"mel": librosa.power_to_db(means["mel"])}


def _spectral187(signal: Floats, rate: int) -> Floats:
    return np.concatenate(list(time_means(spectral_tracks(signal, rate)).values()))


FIRST_SPECTRAL187 = FeatureSet(
    lambda _: [f"{name}{index}" for name, count in TRACKS.items() for index in range(count)],
    lambda sound: _spectral187(sound.signal, sound.rate),
    classifier="mlp",
    highest_hz=SPECTRAL_RATE / 2,
    settings={"svm": {"C": 10}, "rda": {"lambda": 0.8, "gamma": 0.15}, "knn": {"k": 4}},
)
SPECTRAL187 = replace(
    FIRST_SPECTRAL187,
    extract=lambda sound: _spectral187(sound.isolated_signal, sound.rate),
    earlier=FIRST_SPECTRAL187,
)


def _at_least(signal: Floats, samples: int) -> Floats:
    return np.pad(signal, (0, max(samples - len(signal), 0)))


def _resampled(signal: Floats, rate: int, new_rate: int) -> Floats:
    return signal if rate == new_rate else soxr.resample(signal, rate, new_rate)
