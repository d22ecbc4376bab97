"""Finds copies of one recording, whatever their gain, polarity, rate, encoding or padding.

Two takes of a note can have the same spectrum, but their waveforms differ by more than a lossy
codec changes them. So a signature keeps the strongest bins of an excerpt's spectrum with their
phases, and the course of the loudness around that excerpt. The magnitudes alone find each
excerpt's likely copies without trying all pairs. Those are then aligned and subtracted.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from houghchip.audio import Recording
from houghchip.model.edges import Floats, Integers

#: A further rate is used only for sound that lies mostly above the band of the one before.
#: Lengths are in samples; the times and frequencies in the comments are for the first rate.
RATES = (8_000, 32_000, 128_000, 512_000)
LONGEST = 480_000  # a minute
#: An excerpt starts where the power first reaches this share of its peak. There are two, because
#: a sound that just reaches one level in the original may just miss it in a copy.
ONSET_LEVELS = (10**-2.6, 10**-1.0)
#: In a copy, the power at the onset may be this many times higher or lower.
ONSET_POWER_TOLERANCE = 1.25
#: The onset of a copy may always lie so many samples from the original's.
LEAST_SLACK = 4
#: The envelope is the mean power within so many samples, and onsets this close count as one.
ENVELOPE_REACH = 80
#: Half a second. It leaks little, and hides the abrupt start that all made-up tones share.
WINDOW = np.kaiser(4096, 6) * np.hanning(4096)
LEAD = 160  # of the window, before the onset
BINS = np.arange(20, 1820)  # 39 to 3,550 Hz, which a copy at 8 kHz still has
KEPT_BINS = 256
#: Evenly spaced bins show the hiss that the strongest bins of a short beep leave out. Their window
#: is shorter, so that the beep's abrupt end does not fill them.
PROBE_WINDOW = np.kaiser(1536, 9)
PROBES = slice(4, None, 14)
STEPS_PER_DECADE = 40  # of a magnitude: 0.5 dB each
#: Loudness is measured between these distances from the onset.
SPANS = np.concatenate([-np.geomspace(LONGEST, 800, 8), np.geomspace(800, LONGEST, 33)]).astype(int)

EXCERPT = np.dtype(
    [
        ("rate", "<u4"),
        ("whole", "?"),  # false if most of the sound lies above this rate's band
        ("level", "<f4"),  # of the onset
        ("slack", "<u4"),  # how far from here a copy's excerpt may start
        ("kept", "u1", len(BINS) // 8),  # a bit a bin
        ("depth", "u1", KEPT_BINS),  # steps under the strongest bin
        ("phase", "u1", KEPT_BINS),  # 256ths of a turn
        ("probes", "u1", len(BINS[PROBES])),  # their phases
        ("hiss", "<f4"),  # the median magnitude of the faintest eighth, over the strongest bin's
        ("rounding", "<f4"),  # a bin's noise power at 16 bits, over the strongest bin's
        ("loudness", "<f2", len(SPANS) - 1),  # RMS; NaN after the sound's end
    ]
)
Excerpts = NDArray[np.void]
Sketches = NDArray[np.float32]

#: A codec's noise in a bin stays under this share of the power nearby.
MASKED = 10**-2.2
#: Where there is no power nearby, it stays under this share of the strongest bin's.
FLOOR = 1e-8
#: Power counts 15 dB less for each Bark of distance, which is the ratio of two of these values.
SPREAD = 10 ** (1.5 * 7 * np.arcsinh(BINS * RATES[0] / len(WINDOW) / 650))
#: A codec may add or drop a component of this magnitude, the strongest being 1.
FAINT = 7e-4
#: How far copies may differ, as a share of that noise. Of 1,902 real notes the closest two differ
#: by 0.85, and 99 % of lossy copies by less than 0.5.
MOST_DIFFERENCE = 0.6
#: Hiss from this magnitude up survives coding.
CLEAR_HISS = 8e-4
#: Unrelated hiss reaches a likeness of about 0.22.
LEAST_HISS_LIKENESS = 0.35
LEAST_LOUDNESS_LIKENESS = 0.98
LAGS = 16 * len(WINDOW)  # aligns to a sixteenth of a sample

LEAST_SKETCH_LIKENESS = 0.8
#: Each round of the search looks past the copies already found, and so joins clusters of them.
ROUNDS = 3
#: A round sorts the sketches into so many random trees, since one tree may part two copies.
TREES = 4
#: The most sketches in a leaf of a tree, where all pairs are tried.
LEAF = 256
#: How many of its nearest sketches in a leaf each sketch proposes as copies.
NEIGHBOURS = 3
#: Comparisons that an excerpt may fail in one round, which bounds the work on similar clips.
MOST_MISSES = 2


def signature(recording: Recording) -> bytes:
    """Return what `find_duplicates` compares: one or two kilobytes, or nothing for silence.

    It describes the first minute after any digital silence.
    """
    excerpts: list[bytes] = []
    for rate in RATES:
        signal, share = _opening(recording, rate)
        whole = share > 0.1 or rate >= recording.rate
        # Under a thousandth, what is left of a sound may be only the clicks at its ends.
        if share > 1e-3:
            excerpts += _excerpts(signal, rate, whole)
        if whole:
            break
    return b"".join(excerpts)


def find_duplicates(signatures: Sequence[bytes]) -> Integers:
    """Return for each signature the index of the first that is a copy of the same recording.

    A recording whose end was cut off is a copy too, if about half a second of its sound is left.
    An empty signature matches nothing. Time grows as n log n, and memory as n.
    """
    from scipy.cluster.hierarchy import DisjointSet

    # Equal signatures need no comparison, so only the first of each takes part in the search.
    index_of: dict[bytes, int] = {}
    firsts = []
    for index, known in enumerate(signatures):
        firsts.append(index_of.setdefault(known, index) if known else index)
    if not index_of:
        return np.array(firsts, np.int64)
    excerpts = np.frombuffer(b"".join(index_of), EXCERPT)
    owners = []  # for each excerpt, the index of its signature
    for known, index in index_of.items():
        owners += [index] * (len(known) // EXCERPT.itemsize)

    copies = DisjointSet(firsts)
    rng = np.random.default_rng(0)
    sketches = _sketches(excerpts, rng)
    different = set()
    for _ in range(ROUNDS):
        misses = [0] * len(excerpts)
        clusters = np.array([copies[owner] for owner in owners])
        for one, other in _likely_pairs(sketches, clusters, rng):
            pair = frozenset((one, other))
            if misses[one] >= MOST_MISSES or pair in different:
                continue
            if copies.connected(owners[one], owners[other]) or _are_copies(excerpts[[one, other]]):
                copies.merge(owners[one], owners[other])
            else:
                different.add(pair)
                misses[one] += 1
    earliest: dict[int, int] = {}
    return np.array([earliest.setdefault(copies[index], index) for index in firsts], np.int64)


def _opening(recording: Recording, rate: int) -> tuple[Floats, float]:
    """The start of the sound at `rate` without DC, and the share of its energy that is left."""
    blocks = dropwhile(_is_constant, recording.blocks(recording.rate))
    head = next(blocks, None)
    if head is None:
        return np.zeros(1), 0
    resampler = soxr.ResampleStream(recording.rate, rate, 1, dtype="float32")
    offset = head.mean()
    pieces = [np.zeros(2 * LEAD)]
    length = 0
    energy = 0.0
    for block in chain([head], blocks):
        centred = block - offset
        energy += np.square(centred).sum() / recording.rate
        pieces.append(resampler.resample_chunk(centred.astype(np.float32)))
        length += len(pieces[-1])
        if length >= LONGEST:
            break
    pieces.append(resampler.resample_chunk(np.empty(0, np.float32), last=True))
    signal = np.concatenate([*pieces, np.zeros(LEAD)])[:LONGEST]
    return signal, np.square(signal).sum() / rate / (energy or 1)


def _is_constant(block: NDArray[Any]) -> bool:
    return len(block) == 0 or np.ptp(block) == 0


def _moving_mean(values: Floats, reach: int) -> Floats:
    sums = np.cumsum(np.concatenate([np.zeros(reach + 1), values, np.zeros(reach)]))
    return np.asarray((sums[2 * reach + 1 :] - sums[: len(values)]) / (2 * reach + 1))


def _excerpts(signal: Floats, rate: int, whole: bool) -> Iterator[bytes]:
    """An EXCERPT for each of the signal's one or two onsets."""
    power = (signal - _moving_mean(signal, 32)) ** 2  # without rumble
    envelope = _moving_mean(power, ENVELOPE_REACH)
    end = np.flatnonzero(envelope >= 1e-4 * envelope.max())[-1]  # 40 dB under the peak
    energy = np.cumsum(power[: end + 1])

    def reaching(level: float) -> int:
        return int(np.argmax(envelope >= level * envelope.max()))

    low, high = ONSET_LEVELS
    is_sudden = reaching(high) - reaching(low) <= ENVELOPE_REACH
    for level in [high] if is_sudden else [low, high]:
        onset = reaching(level)
        doubt = reaching(level * ONSET_POWER_TOLERANCE) - reaching(level / ONSET_POWER_TOLERANCE)
        excerpt = np.zeros((), EXCERPT)
        excerpt["rate"] = rate
        excerpt["whole"] = whole
        excerpt["level"] = level
        excerpt["slack"] = LEAST_SLACK + doubt
        excerpt["loudness"] = _loudness(energy, onset)
        piece = signal[max(onset - LEAD, 0) :]
        for name, value in _spectral_fields(piece).items():
            excerpt[name] = value
        yield excerpt.tobytes()


def _loudness(energy: Floats, onset: int) -> Floats:
    """The RMS in each of SPANS, over the highest. `energy` is the running sum up to the end."""
    end = len(energy) - 1
    bounds = onset + SPANS
    loudness = np.sqrt(np.diff(energy[np.clip(bounds, 0, end)]) / np.diff(bounds))
    return np.where(bounds[1:] > end, np.nan, loudness / loudness.max())


def _spectral_fields(piece: Floats) -> dict[str, Any]:
    """The fields of EXCERPT that describe the spectrum at the start of `piece`."""
    spectrum = _spectrum(piece, WINDOW)
    magnitude = np.abs(spectrum) + 1e-20
    kept = np.zeros(len(BINS), bool)
    kept[np.argpartition(magnitude, -KEPT_BINS)[-KEPT_BINS:]] = True
    depth = STEPS_PER_DECADE * np.log10(magnitude.max() / magnitude[kept])

    brief = _spectrum(piece, PROBE_WINDOW)
    faintest_eighth = np.median(np.abs(brief).reshape(8, -1), axis=1).min()
    # Rounding to an integer adds noise whose power is a twelfth of the step's square.
    rounding = np.square(WINDOW).sum() / 12 / (32768 * magnitude.max()) ** 2
    return {
        "kept": np.packbits(kept),
        "depth": np.rint(depth).clip(0, 255),
        "phase": _phases(spectrum[kept]),
        "probes": _phases(brief[PROBES]),
        "hiss": faintest_eighth / (np.abs(brief).max() or 1),
        "rounding": min(rounding, 1e-3),
    }


def _spectrum(piece: Floats, window: Floats) -> NDArray[Any]:
    head = piece[: len(window)]
    return np.fft.rfft(head * window[: len(head)], len(WINDOW))[BINS]


def _phases(spectrum: NDArray[Any]) -> Floats:
    """In 256ths of a turn."""
    return np.asarray(np.rint(np.angle(spectrum) * 128 / np.pi) % 256)


def _magnitudes(excerpts: Excerpts) -> NDArray[np.float32]:
    return np.asarray(10 ** (excerpts["depth"] / np.float32(-STEPS_PER_DECADE)), np.float32)


def _in_bins(excerpts: Excerpts, values: NDArray[Any]) -> NDArray[Any]:
    """Each excerpt's values at their bins, with zeros in those that were not kept."""
    kept = np.unpackbits(excerpts["kept"], axis=1).view(bool)
    spectra = np.zeros(kept.shape, values.dtype)
    spectra[kept] = values.ravel()
    return spectra


def _sketches(excerpts: Excerpts, rng: np.random.Generator) -> Sketches:
    """Short unit vectors, close together where the magnitudes are alike."""
    projection = rng.standard_normal((len(BINS), 64), np.float32)
    sketches = []
    for batch in np.array_split(excerpts, len(excerpts) // 1024 + 1):
        magnitudes = _magnitudes(batch) ** 0.7
        # The weakest count for nothing, because which of them are kept is down to chance.
        magnitudes -= 0.99 * magnitudes.min(axis=1, keepdims=True)
        sketch = _in_bins(batch, magnitudes) @ projection
        sketches.append(sketch / np.linalg.norm(sketch, axis=1, keepdims=True))
    return np.concatenate(sketches)


def _leaves(sketches: Sketches, members: Integers, rng: np.random.Generator) -> Iterator[Integers]:
    """Halves the members along random directions, which seldom parts two that are close."""
    if len(members) <= LEAF:
        yield members
        return
    one, other = sketches[rng.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(sketches[members] @ (one - other))], 2):
        yield from _leaves(sketches, half, rng)


def _likely_pairs(
    sketches: Sketches, groups: Integers, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Each excerpt with its nearest ones in other groups, the closest pairs first."""
    found = []
    for _ in range(TREES):
        for leaf in _leaves(sketches, np.arange(len(sketches)), rng):
            likeness = sketches[leaf] @ sketches[leaf].T
            likeness[groups[leaf, None] == groups[leaf]] = 0
            rows = np.arange(len(leaf))
            for _ in range(NEIGHBOURS):
                nearest = likeness.argmax(axis=1)
                best = likeness[rows, nearest]
                close = best > LEAST_SKETCH_LIKENESS
                found.append((best[close], leaf[close], leaf[nearest[close]]))
                likeness[rows, nearest] = 0
    likenesses, ones, others = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-likenesses, kind="stable")
    return zip(map(int, ones[order]), map(int, others[order]), strict=True)


def _are_copies(pair: Excerpts) -> bool:
    return bool(
        pair["rate"][0] == pair["rate"][1]
        and pair["level"][0] == pair["level"][1]
        and pair["whole"].any()  # or they may share only a hum under different sounds
        and _loudness_likeness(pair) > LEAST_LOUDNESS_LIKENESS
        and not _hiss_differs(pair)
        and _difference(pair) < MOST_DIFFERENCE
    )


def _have_hiss(pair: Excerpts) -> bool:
    """Whether both have hiss that a codec would keep."""
    return bool(pair["hiss"].min() >= max(CLEAR_HISS, 3 * np.sqrt(pair["rounding"].max())))


def _hiss_differs(pair: Excerpts) -> bool:
    """Whether both have hiss, and it is unrelated at every lag."""
    if not _have_hiss(pair):
        return False
    turns = np.exp(np.subtract(*pair["probes"].astype(float)) * (1j * np.pi / 128))
    return bool(np.abs(np.fft.fft(turns, 1024)).max() < LEAST_HISS_LIKENESS * len(turns))


def _loudness_likeness(pair: Excerpts) -> float:
    """The cosine between the two courses of loudness, as far as the shorter one goes."""
    common = ~np.isnan(pair["loudness"]).any(axis=0)
    if not common[SPANS[1:] > 0].any():
        return 1
    one, other = pair["loudness"][:, common].astype(float)
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))


def _difference(pair: Excerpts) -> float:
    """What is left when one is aligned and subtracted from the other, over a codec's noise."""
    magnitudes = _magnitudes(pair)
    one, other = _in_bins(pair, magnitudes * np.exp(pair["phase"] * (1j * np.pi / 128)))
    shared = one * other != 0
    if not shared.any():
        return np.inf
    power = (np.abs(one) ** 2 + np.abs(other) ** 2) / 2
    from_below = np.cumsum(power * SPREAD) / SPREAD
    from_above = np.cumsum((power / SPREAD)[::-1])[::-1] * SPREAD
    nearby = from_below + from_above - power  # both sums hold the bin's own power
    rounding = 8 * pair["rounding"].max()
    noise = MASKED * nearby + FLOOR + rounding
    weights = np.where(shared, 1 / (power + noise), 0)

    # At any lag, a glide without hiss would pass for a copy of one that starts a little higher.
    slack = len(WINDOW) if _have_hiss(pair) else int(pair["slack"].max())
    lag, polarity = _best_lag(one * other.conj() * weights, slack)
    gain = np.sqrt(weights @ np.abs(one) ** 2 / (weights @ np.abs(other) ** 2))
    other *= gain * polarity * np.exp(-2j * np.pi * BINS * lag / LAGS)

    # A bin that only one kept may be just under the weakest that the other kept.
    weakest = magnitudes.min(axis=1) * [1, gain]
    allowance = np.where(shared, 0, max(*weakest, FAINT))
    error = np.maximum(np.abs(one - other) - allowance, 0)
    difference = float((error**2 / noise).sum() / (power / (power + noise)).sum())

    # Two takes of a steady tone may differ in little but their hiss. A codec can replace the hiss
    # too, but with narrower or louder noise, and it keeps the tone far better than it must.
    hiss = (power > rounding) & (power < 10 * weakest.prod())
    agreeing = np.cos(np.angle(one * other.conj())[hiss & shared]).sum()
    has_little_hiss = hiss.sum() < 200  # bins
    if has_little_hiss or agreeing > 0.06 * hiss.sum():
        return difference
    kept_by_eighth = (np.array([one, other]) != 0).reshape(2, 8, -1).sum(axis=2)
    is_broad = kept_by_eighth.min(axis=0).clip(max=KEPT_BINS // 5).sum() > 0.75 * KEPT_BINS
    is_as_loud = weakest.max() < 2.5 * weakest.min()
    if is_broad and is_as_loud:  # the hiss of another take
        return np.inf
    return 3 * difference  # perhaps a codec's noise, but then the tone must agree closely


def _best_lag(cross_spectrum: NDArray[Any], slack: int) -> tuple[int, float]:
    """The lag within `slack` samples at which two excerpts agree best, and their polarity there.

    The lag counts in steps of which LAGS make up the window.
    """
    from_dc = np.concatenate([np.zeros(BINS[0]), cross_spectrum])
    correlation = np.fft.irfft(from_dc.astype(np.complex64), LAGS)
    reach = min(slack * LAGS // len(WINDOW), LAGS // 2)
    lags = np.arange(-reach, reach)
    lag = lags[np.abs(correlation[lags]).argmax()]
    return int(lag), float(np.sign(correlation[lag]))
