"""The teacher of the pretraining, which is the encoder of Whisper tiny."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import librosa
import numpy as np
import onnxruntime
import soxr
from numpy.typing import NDArray

from houghchip.classify.augmentation import Wave

TEACHER_RATE = 25  # vectors a second, which is half of Whisper's own rate

# Whisper fixes these.
WHISPER_RATE = 16_000  # samples a second
WINDOW_SECONDS = 30  # the encoder takes no other length
FFT_SAMPLES = 400
HOP_SAMPLES = 160
MEL_BANDS = 80
MEL_RANGE_DB = 80  # anything further under the window's loudest band is raised to this floor
MEL_UNIT_DB = 40  # the decibels that make a difference of 1 in the input
DIMENSIONS = 384

WINDOW_SAMPLES = WINDOW_SECONDS * WHISPER_RATE
WINDOW_VECTORS = WINDOW_SECONDS * TEACHER_RATE
VECTOR_SAMPLES = WHISPER_RATE // TEACHER_RATE

#: The mean of a few windows is mostly their own sound, and taking it off would erase that sound.
#: So the mean at each position counts this many more windows, in which position has no effect.
PRIOR_WINDOWS = 10

Vectors = NDArray[np.float16]  # [vector, dimension]


class Teacher:
    """Runs the file `onnx/encoder_model.onnx` of the model `Xenova/whisper-tiny`, on one thread."""

    def __init__(self, encoder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(encoder, options)

    def hear(self, signals: Sequence[Wave], rate: int) -> list[Vectors]:
        """Return TEACHER_RATE vectors a second for each signal, up to its first 30 seconds.

        What the vectors owe to their position in the encoder's window is taken off. It is
        estimated from these signals, so pass them all in one call. Each is read once, in order.
        """
        resampled = (_resampled(signal, rate) for signal in signals)
        windows = []
        vector_counts = []
        for group in _grouped_into_windows(resampled):
            windows.append(self._encode(np.concatenate(group)))
            vector_counts.append([len(signal) // VECTOR_SAMPLES for signal in group])

        position_effect = _position_effect(windows)
        heard = []
        for window, counts in zip(windows, vector_counts, strict=True):
            window -= position_effect[: len(window)]
            heard += np.split(window, np.cumsum(counts)[:-1])
        return heard

    def _encode(self, signal: Wave) -> Vectors:
        """Return the vectors of a signal that starts a window. Silence fills the rest."""
        window = np.pad(signal, (0, WINDOW_SAMPLES - len(signal)))
        inputs = {"input_features": _log_mel(window)[np.newaxis]}
        (states,) = self._session.run(["last_hidden_state"], inputs)
        vectors: Vectors = states.reshape(WINDOW_VECTORS, -1, DIMENSIONS).mean(axis=1)
        return vectors[: len(signal) // VECTOR_SAMPLES].astype(np.float16)


def _resampled(signal: Wave, rate: int) -> Wave:
    """Return at most one window of the signal at Whisper's rate, cut to whole vectors."""
    start = signal[: WINDOW_SECONDS * rate].astype(np.float32)
    resampled: Wave = soxr.resample(start, rate, WHISPER_RATE)
    return resampled[: len(resampled) // VECTOR_SAMPLES * VECTOR_SAMPLES]


def _grouped_into_windows(signals: Iterable[Wave]) -> Iterator[list[Wave]]:
    """Group consecutive signals, as many as fit in a window, since each window costs the same."""
    group: list[Wave] = []
    for signal in signals:
        if sum(map(len, group)) + len(signal) > WINDOW_SAMPLES:
            yield group
            group = []
        group.append(signal)
    if group:
        yield group


def _log_mel(window: Wave) -> NDArray[np.float32]:
    """Return Whisper's input, as [band, frame]."""
    power = librosa.feature.melspectrogram(
        y=window,
        sr=WHISPER_RATE,
        n_fft=FFT_SAMPLES,
        hop_length=HOP_SAMPLES,
        n_mels=MEL_BANDS,
        pad_mode="reflect",
    )
    frames = WINDOW_SAMPLES // HOP_SAMPLES
    decibels = librosa.power_to_db(power[:, :frames], top_db=MEL_RANGE_DB)
    return np.asarray(1 + decibels / MEL_UNIT_DB, np.float32)


def _position_effect(windows: Sequence[Vectors]) -> NDArray[np.float64]:
    """Return, for each position in a window, how far its mean vector is from the mean of all."""
    sums = np.zeros((WINDOW_VECTORS, DIMENSIONS))
    counts = np.zeros((WINDOW_VECTORS, 1))
    for window in windows:
        sums[: len(window)] += window
        counts[: len(window)] += 1
    overall_mean = sums.sum(axis=0) / max(counts.sum(), 1)
    return np.asarray((sums - counts * overall_mean) / (counts + PRIOR_WINDOWS))
