"""The part of a recording that is judged: its first note, or the whole clip after cleaning."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Protocol

import numpy as np

from houghchip.audio import NothingToHear, Recording, Signal, estimate_pitch, quantise
from houghchip.classify.cutting.note import locate_note
from houghchip.classify.cutting.stretches import SILENCE, Stretch, require_length, sounding
from houghchip.classify.data.clips import Unit
from houghchip.classify.data.manifest import HIGHEST_PITCH_HZ, LOWEST_PITCH_HZ
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges
from houghchip.model.errors import InputError, ToolError
from houghchip.model.recogniser import FrontEnd

LONGEST_CLIP_SECONDS = 600


class SoundRecipe(Protocol):
    """The part of a `Recipe` that says how a sound is cut and heard, whatever its features."""

    @property
    def config(self) -> ChipConfig: ...
    @property
    def front_end(self) -> FrontEnd: ...
    @property
    def unit(self) -> Unit: ...
    @property
    def note_seconds(self) -> float: ...
    @property
    def denoise(self) -> bool: ...
    @property
    def trim(self) -> bool: ...


class Sound(ABC):
    """A recording as a recipe cuts it. Feature sets share what is worked out here."""

    #: The start and end in seconds of the note that features have read. A clip has none.
    judged: tuple[float, float] | None = None

    def __init__(
        self, recording: Recording, recipe: SoundRecipe, backend: Backend, pitch_hz: float | None
    ) -> None:
        self.original = recording
        self.recipe = recipe
        self.backend = backend
        self.rate = recipe.config.sample_rate
        self._given_pitch = pitch_hz

    @property
    def recording(self) -> Recording:
        """At its recorded level, after the recipe's noise reduction and trimming."""
        return self._cleaned[0]

    @cached_property
    def unpadded(self) -> "Sound":
        """The whole recording as a clip, without the digital silence at its ends."""
        return ClipSound(unpadded(whole(self.original)), self.recipe, self.backend, None)

    @cached_property
    def isolated_signal(self) -> Signal:
        """As `signal`, without digital silence at its ends, or taps and hum before a note."""
        return self.unpadded.signal

    @cached_property
    def signal(self) -> Signal:
        """What is judged, at `rate`, with no DC and a peak of 1."""
        return self._cut()

    @cached_property
    def edges(self) -> Edges:
        """The edges that the recipe's single array finds in the signal."""
        return self.backend.edges(self.recipe.config, quantise(self.signal, 1))

    @cached_property
    def pitch_hz(self) -> float:
        return self._given_pitch or self._estimate_pitch()

    def mark_judged(self, start: float, seconds: float) -> None:
        """Widens `judged` to hold so many `seconds` from `start` of `recording`."""
        recording, trimmed = self._cleaned
        first, last = trimmed + max(start, 0), trimmed + min(start + seconds, recording.seconds)
        known = self.judged or (first, last)
        self.judged = min(first, known[0]), max(last, known[1])

    @cached_property
    def _cleaned(self) -> tuple[Recording, float]:
        if not (self.recipe.denoise or self.recipe.trim):
            return self._uncut(), 0
        return clean(whole(self.original), denoise=self.recipe.denoise, trim=self.recipe.trim)

    def _uncut(self) -> Recording:
        return self.original

    @abstractmethod
    def _cut(self) -> Signal: ...

    def _estimate_pitch(self) -> float:
        return estimate_pitch(self.signal, self.rate)[0]


class NoteSound(Sound):
    def _cut(self) -> Signal:
        return self._note(isolate=False)

    @cached_property
    def isolated_signal(self) -> Signal:
        return self._note(isolate=True)

    def _note(self, *, isolate: bool) -> Signal:
        note = locate_note(self.recording, self.rate, self.recipe.note_seconds, isolate=isolate)
        self.mark_judged(note.start, len(note.signal) / self.rate)
        return note.signal


class ClipSound(Sound):
    def _uncut(self) -> Recording:
        return whole(self.original)

    def _cut(self) -> Signal:
        require_length(self.recording.seconds, "clip")
        signal = self.recording.signal(self.rate)
        signal -= signal.mean()
        peak = np.abs(signal).max()
        if peak < SILENCE:
            raise NothingToHear("it is silent")
        signal /= peak
        return signal

    def _estimate_pitch(self) -> float:
        """A clip may start with silence, so its pitch is taken where it is loudest."""
        loudest = int(np.abs(self.signal).argmax())
        start = max(min(loudest - self.rate // 10, len(self.signal) - self.rate // 2), 0)
        return estimate_pitch(self.signal[start:], self.rate)[0]


def require_pitch(pitch_hz: float | None) -> None:
    if pitch_hz is not None and not LOWEST_PITCH_HZ <= pitch_hz <= HIGHEST_PITCH_HZ:
        raise InputError(f"a pitch is {LOWEST_PITCH_HZ} to {HIGHEST_PITCH_HZ} Hz, not {pitch_hz}")


def whole(recording: Recording) -> Recording:
    """The same recording. Raises NothingToHear if it is too long to hold."""
    if recording.seconds > LONGEST_CLIP_SECONDS:
        raise NothingToHear(
            f"it is too long to judge whole ({recording.seconds:.0f} s; the limit is "
            f"{LONGEST_CLIP_SECONDS} s): cut it up with `houghchip events`"
        )
    return recording


# Cleaning drops a clip's padding and, as Aicardi and De Cola (2016) did, its noise and quiet ends.

TRIM_RATE = 22050  # at which their frames are given
TRIM_FRAME = 512  # samples
TRIM_HOP = 64  # samples
TRIM_DB = 20
SHORTEST_TRIMMED_SECONDS = 0.1
NOISE_FRAME_SECONDS = 0.05
NOISE_SHARE = 0.15
#: Unless the loudest frame is this far above the noise sample, the sample is the sound itself.
LEAST_CONTRAST_DB = 10


def unpadded(recording: Recording) -> Recording:
    """Without digital silence at either end, but long enough to judge."""
    require_length(recording.seconds, "clip")
    signal = recording.signal(recording.rate)
    if np.ptp(signal) < SILENCE:
        raise NothingToHear("it is silent")
    signal = signal[slice(*sounding(signal))]
    missing = round(SHORTEST_TRIMMED_SECONDS * recording.rate) - len(signal)
    return Recording(np.pad(signal, (0, missing)) if missing > 0 else signal, recording.rate)


def clean(recording: Recording, *, denoise: bool, trim: bool) -> tuple[Recording, float]:
    """The cleaned recording, and the seconds that were trimmed from its start."""
    require_length(recording.seconds, "clip")
    signal = recording.signal(recording.rate)
    signal = signal - signal.mean()
    if np.abs(signal).max() < SILENCE:
        raise NothingToHear("it is silent")
    if denoise:
        signal = reduce_noise(signal, recording.rate)
    start, stop = loud_stretch(signal, recording.rate) if trim else (0, len(signal))
    return Recording(signal[start:stop], recording.rate), start / recording.rate


def noise_sample(signal: Signal, rate: int) -> Signal | None:
    """The quietest frames that are not digital silence, joined; None in a steady sound."""
    size = round(NOISE_FRAME_SECONDS * rate)
    frames = signal[: len(signal) // size * size].reshape(-1, size)
    frames = frames[frames.std(axis=1) > SILENCE]
    if len(frames) < 6:
        return None
    levels = frames.std(axis=1)
    quietest = np.sort(np.argsort(levels)[: max(round(NOISE_SHARE * len(frames)), 2)])
    if levels.max() < levels[quietest].max() * 10 ** (LEAST_CONTRAST_DB / 20):
        return None
    return np.ravel(frames[quietest])


def reduce_noise(signal: Signal, rate: int) -> Signal:
    """A spectral gate, set by the clip's own `noise_sample`."""
    try:
        import noisereduce
    except ImportError:
        raise ToolError("--denoise needs noisereduce: pip install 'houghchip[denoise]'") from None
    noise = noise_sample(signal, rate)
    if noise is None:
        return signal
    # The gate's smoothing needs windows of about the same duration at every rate.
    window = 2 ** ((rate // 24).bit_length() - 1)
    peak = np.abs(signal).max()
    gated = noisereduce.reduce_noise(
        signal / peak,
        rate,
        stationary=True,
        y_noise=noise / peak,
        n_fft=window,
        freq_mask_smooth_hz=None,  # across frequency, it would pull a tone down with its neighbours
    )
    return np.asarray(gated * peak)


def loud_stretch(signal: Signal, rate: int) -> Stretch:
    """All but the ends that are TRIM_DB under the loudest frame, and enough to judge."""
    import librosa

    frame, hop = (max(round(size * rate / TRIM_RATE), 1) for size in (TRIM_FRAME, TRIM_HOP))
    _, (start, stop) = librosa.effects.trim(
        signal / np.abs(signal).max(), top_db=TRIM_DB, frame_length=frame, hop_length=hop
    )
    least = round(SHORTEST_TRIMMED_SECONDS * rate)
    return max(min(int(start), len(signal) - least), 0), int(max(stop, start + least))
