"""A recording as one channel at any rate, read in blocks so that memory stays flat."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghchip.audio.breaks import DeferredError
from houghchip.audio.conversion import covariance, downmix, finite, resample, whole_rate
from houghchip.audio.decoding import BLOCK, AudioFile, Block
from houghchip.audio.errors import AudioError, NotFinite, NothingToHear
from houghchip.audio.level import Flaws, Signal, peak_of, quantise

KEPT_FRAMES = 1 << 21  # a file up to this long is decoded once
SMALL_FILE = 1 << 18  # bytes; such a file is decoded without first asking for its length


class Recording:
    """A sound from a file or an array, which can be read as one channel at any rate.

    A short file is decoded once. A long one is decoded anew each time that it is read, so memory
    stays flat, and damage inside it may come to light only then. Several channels are mixed to
    one, so that each is heard and none cancels another.

    Parameters
    ----------
    source : path or array
        An audio file, whose format is told from its content: WAV, AIFF, FLAC, Ogg, Opus, MP3, M4A
        and others. Or an array of floats with a full scale of 1, or of int16, shaped (frames,),
        (frames, channels) or (channels, frames). The longer axis is time.
    rate : float, optional
        The sample rate of an array in Hz, a whole number from 1,000 to 3,072,000. The default is
        44,100. A file has its own rate, and takes none.
    start, end : float, optional
        Take only this stretch, in seconds. Little more than it is decoded. The default is all.

    Attributes
    ----------
    rate : int
        The sample rate in Hz. Of joined files that differ in rate, it is the highest.
    frames : int
        The number of samples in a channel, at `rate`.

    Raises
    ------
    AudioError
        If the file is missing, not audio, cut off or damaged, or the array or rate is not valid.
    NothingToHear
        If a sample is NaN or infinite.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | ArrayLike,
        rate: float | None = None,
        *,
        start: float = 0,
        end: float | None = None,
    ) -> None:
        self.rate: int
        self.frames: int
        self._kept: list[Block] | None = None
        self._covariances: dict[int, Signal] = {}  # of the whole file, by number of channels
        self._levels: dict[tuple[float, bool], tuple[Flaws | None, float | None]] = {}
        if not 0 <= start < (math.inf if end is None else end):
            raise AudioError(f"a stretch cannot run from {start} to {end} s")
        if not isinstance(source, str | os.PathLike):
            self.rate = whole_rate(44100 if rate is None else rate)
            array = finite(_frames_by_channels(source))
            array = array[round(start * self.rate) : end and round(end * self.rate)]
            self.frames = len(array)
            self._kept = [
                Block(self.rate, array[n : n + BLOCK]) for n in range(0, len(array), BLOCK)
            ]
            return
        if rate is not None:
            raise AudioError("a file has its own sample rate; `rate` is for arrays")
        self._file, self._stretch = AudioFile(Path(source)), (start, end)
        self._measure()

    @property
    def seconds(self) -> float:
        """The length in seconds."""
        return self.frames / self.rate

    def channels(self) -> Iterable[Block]:
        """Return the sound piece by piece as it was recorded, with all of its channels.

        Returns
        -------
        iterable of (int, ndarray of float64)
            The rate of each piece, and its samples as (frames, channels) with a full scale of 1.
        """
        if self._kept is not None:
            return self._kept
        return (Block(rate, finite(samples)) for rate, samples in self._file.blocks(*self._stretch))

    def blocks(self, rate: float) -> Iterator[Signal]:
        """Yield the sound piece by piece, as one channel at its recorded level.

        Parameters
        ----------
        rate : float
            The sample rate to convert to, in Hz.

        Yields
        ------
        ndarray of float64
            Consecutive samples with a full scale of 1. Pieces vary in length, and may be empty.

        Raises
        ------
        AudioError
            If `rate` is not valid, or a long file turns out to be damaged.
        NothingToHear
            If a long file turns out to have NaN or infinite samples.
        """
        for own_rate, blocks in groupby(self.channels(), lambda block: block.rate):
            yield from resample((self._mix(block.samples) for block in blocks), own_rate, rate)

    def signal(self, rate: float, start: int = 0, stop: int | None = None) -> Signal:
        """Return the samples of `blocks`, or a range of them, in one piece.

        Parameters
        ----------
        rate : float
            The sample rate to convert to, in Hz.
        start, stop : int, optional
            The first sample and the one after the last, counted from 0 at `rate`. The default is
            the whole recording.

        Returns
        -------
        ndarray of float64
            One channel at its recorded level, with a full scale of 1.

        Raises
        ------
        AudioError, NothingToHear
            As for `blocks`.
        """
        pieces, position = [np.empty(0)], 0
        for block in self.blocks(rate):
            if position + len(block) > start:
                pieces.append(block[max(start - position, 0) : stop and stop - position])
            position += len(block)
            if stop is not None and position >= stop:
                break
        return np.concatenate(pieces)[: None if stop is None else max(stop - start, 0)]

    def chunks(self, rate: float, *, raw: bool = False) -> Iterator[NDArray[np.int16]]:
        """Return the 16-bit samples for the chip, piece by piece.

        A DC offset and up to 16 isolated clicks are taken out, and the peak of what remains is
        brought to full scale. A recording that has neither is only scaled.

        Parameters
        ----------
        rate : float
            The chip's sample rate, in Hz.
        raw : bool, default False
            Keep the recorded level, offset and clicks. Audio beyond full scale is still scaled
            down to fit.

        Returns
        -------
        iterator of ndarray of int16
            Consecutive samples of one channel.

        Raises
        ------
        AudioError, NothingToHear
            As for `blocks`, but from this call, before the first piece.
        """
        if (rate, raw) not in self._levels:
            self._levels[rate, raw] = self._level(rate, raw)
        flaws, peak = self._levels[rate, raw]
        return (quantise(block, peak) for block in self._without(flaws, rate))

    def samples(self, rate: float, *, raw: bool = False) -> NDArray[np.int16]:
        """Return the samples of `chunks` in one piece.

        Parameters
        ----------
        rate : float
            The chip's sample rate, in Hz.
        raw : bool, default False
            As for `chunks`.

        Returns
        -------
        ndarray of int16
            One channel.

        Raises
        ------
        AudioError, NothingToHear
            As for `blocks`.
        """
        return np.concatenate([np.empty(0, np.int16), *self.chunks(rate, raw=raw)])

    def fingerprint(self) -> str:
        """Return a digest of the samples, whatever their container, name or channel count.

        Returns
        -------
        str
            The SHA-256, in hexadecimal, of the peak-normalised 16-bit samples at their own rate.

        Raises
        ------
        AudioError, NothingToHear
            As for `blocks`.
        """
        digest, peak = hashlib.sha256(), peak_of(self.blocks(self.rate))
        for block in self.blocks(self.rate):
            digest.update(quantise(block, peak).tobytes())
        return digest.hexdigest()

    def _measure(self) -> None:
        """Set the file's rate and frames, by decoding it unless it is long and states them."""
        self._file.require_whole()
        whole = self._stretch == (0, None)
        stated = self._file.stated_length() if whole and self._file.size > SMALL_FILE else None
        if stated and stated[1] > KEPT_FRAMES:
            self.rate, self.frames = whole_rate(stated[0]), stated[1]
        else:
            self._measure_by_decoding()

    def _measure_by_decoding(self) -> None:
        frames_at, kept = Counter[int](), list[Block]()
        for block in self.channels():
            frames_at[whole_rate(block.rate)] += len(block.samples)
            _with_covariance(self._covariances, block)
            if frames_at.total() <= KEPT_FRAMES:
                kept.append(block)
        if not frames_at:
            if self._stretch[0]:
                raise AudioError(f"it ends before {self._stretch[0]} s, where the stretch starts")
            if not (stated := self._file.stated_length()):
                raise NothingToHear("it has no samples")
            frames_at[whole_rate(stated[0])] = 0
        self.rate = max(frames_at)
        self.frames = sum(round(count * self.rate / rate) for rate, count in frames_at.items())
        self._kept = kept if frames_at.total() <= KEPT_FRAMES else None

    def _mix(self, samples: Signal) -> Signal:
        if (channels := samples.shape[1]) == 1:
            return samples[:, 0].copy()
        self._covariances = self._covariances or reduce(_with_covariance, self.channels(), {})
        return samples @ downmix(self._covariances[channels])

    def _level(self, rate: float, raw: bool) -> tuple[Flaws | None, float | None]:
        """Return the flaws to remove, if any, and the peak for `quantise`."""
        if raw:
            peak = peak_of(self.blocks(rate))
            return None, peak if peak > 1 else None
        # Flaws are sought before resampling, which spreads a click and rings at an offset.
        flaws = Flaws(self.rate)
        peak = peak_of(resample(flaws.watch(self.blocks(self.rate)), self.rate, rate))
        return (flaws, peak_of(self._without(flaws, rate))) if flaws.found else (None, peak)

    def _without(self, flaws: Flaws | None, rate: float) -> Iterator[Signal]:
        if flaws is None:
            return self.blocks(rate)
        return resample(map(flaws.remove, self.blocks(self.rate)), self.rate, rate)


def _with_covariance(sums: dict[int, Signal], block: Block) -> dict[int, Signal]:
    if (channels := block.samples.shape[1]) > 1:
        sums[channels] = covariance(block.samples) + sums.get(channels, 0)
    return sums


def load(
    path: str | os.PathLike[str], sample_rate: float = 44100, *, raw: bool = False
) -> NDArray[np.int16]:
    """Read an audio file as the samples that the chip takes.

    The channels are mixed to one and resampled. A DC offset and isolated clicks are taken out, and
    the peak is brought to full scale. For a file too long to hold, use `Recording.chunks`.

    Parameters
    ----------
    path : str or path
        An audio file of any format that `Recording` reads.
    sample_rate : float, default 44100
        The chip's sample rate, in Hz.
    raw : bool, default False
        Keep the recorded level, offset and clicks, so that a 16-bit mono file at `sample_rate`
        gives exactly its samples. Audio beyond full scale is still scaled down to fit.

    Returns
    -------
    ndarray of int16
        One channel at `sample_rate`.

    Raises
    ------
    AudioError
        If the file is missing, not audio, cut off or damaged, or the rate is not valid. The
        message names the file.
    NothingToHear
        If a sample is NaN or infinite.
    """
    try:
        return Recording(path).samples(sample_rate, raw=raw)
    except (AudioError, NothingToHear) as error:
        raise type(error)(f"{os.fspath(path)}: {error}") from None


#: What the public functions take as a sound.
Audio = Recording | str | os.PathLike[str] | ArrayLike


def as_recording(source: Audio, rate: float | None = None) -> Recording:
    """Return a path, an array or a `Recording` as a `Recording`.

    Parameters
    ----------
    source : Recording, path or array
        A `Recording` is returned as it is. See `Recording` for the others.
    rate : float, optional
        The sample rate of an array, in Hz. An array needs it, and the others have their own.

    Returns
    -------
    Recording

    Raises
    ------
    AudioError
        If `rate` is missing or out of place, or `source` cannot be read as audio.
    NothingToHear
        If a sample is NaN or infinite.
    """
    if isinstance(source, Recording):
        if rate is not None:
            raise AudioError("a Recording has its own sample rate; `rate` is for arrays")
        return source
    if rate is None and not isinstance(source, str | os.PathLike):
        raise AudioError("an array needs its sample rate, such as rate=44100")
    return Recording(source, rate)


class _ReadablePart(Recording):
    """A file up to where it is cut off or damaged. The error of that goes to `deferred`."""

    def __init__(self, path: str | os.PathLike[str], deferred: DeferredError) -> None:
        self._deferred = deferred
        super().__init__(path)

    def channels(self) -> Iterator[Block]:
        try:
            yield from super().channels()
        except (AudioError, NotFinite) as error:
            self._deferred.keep(error)

    def _measure(self) -> None:
        self._deferred.keep(self._file.interruption)
        self._measure_by_decoding()  # a damaged file holds less than it states


@contextmanager
def readable_part(source: Audio, rate: float | None = None) -> Iterator[Recording]:
    """Give `as_recording`, but of a file that breaks off, the part before the break.

    The error is then raised at the end of the block, so that the block's work is not lost.
    """
    if rate is not None or not isinstance(source, str | os.PathLike):
        yield as_recording(source, rate)
        return
    with DeferredError() as deferred:
        yield _ReadablePart(source, deferred)


def _frames_by_channels(source: ArrayLike) -> Signal:
    array = np.asarray(source)
    if array.ndim not in (1, 2) or (array.dtype.kind != "f" and array.dtype != np.int16):
        raise AudioError(
            "audio in memory must be floats or int16 in one or two dimensions, "
            f"not {array.dtype} of shape {array.shape}"
        )
    if not array.size:
        return np.empty((0, 1))
    array = array.reshape(len(array), -1)
    if array.shape[0] < array.shape[1]:
        array = array.T
    scale = 1 / 32768 if array.dtype == np.int16 else 1
    return np.asarray(np.multiply(array, scale, dtype=np.float64, order="C"))
