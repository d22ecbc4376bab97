"""Takes the features of a whole data set, with augmentation, a cache and worker processes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from houghchip.audio import NothingToHear, Recording
from houghchip.classify.cutting.band import require_below
from houghchip.classify.cutting.sound import Sound
from houghchip.classify.data.clips import Clip
from houghchip.classify.data.corpus import Heard, listen, workers_for
from houghchip.classify.features.cache import FeatureCache
from houghchip.classify.features.copies import copy_of
from houghchip.classify.features.recipe import SOUNDS, Recipe
from houghchip.classify.features.table import FeatureTable
from houghchip.model.backend import Backend
from houghchip.model.edges import Floats
from houghchip.model.fast import FastBackend
from houghchip.workers import Workers

CHOICE = "features", "versions"  # the fields of a recipe that do not change how a sound is cut

_require_below = lru_cache(maxsize=4)(require_below)  # a clip's copies ask again


def extract(
    clips: Sequence[Clip],
    recipe: Recipe,
    backend: Backend | None = None,
    workers: Workers | None = None,
) -> FeatureTable:
    """Take the features of `clips`, holding the audio of one at a time.

    Parameters
    ----------
    clips : sequence of Clip
        Such as `open_dataset(path).clips`.
    recipe : Recipe
        Which features to take.
    backend : Backend, optional
        What runs the chip. The default is the fast engine, whose results are cached.
    workers : Workers, optional
        Where the work runs. The default is all cores.

    Returns
    -------
    FeatureTable
        Its `values` have a row for each clip. A clip that gives no features is listed in
        `skipped` with the reason, and a file that cannot be read is also named in the log.
    """
    return extract_each(clips, [recipe], backend, workers)[0]


def extract_each(
    clips: Sequence[Clip],
    recipes: Sequence[Recipe],
    backend: Backend | None = None,
    workers: Workers | None = None,
) -> list[FeatureTable]:
    """A table for each recipe, with each file decoded once."""
    backend = backend or FastBackend()
    workers = workers_for(backend, workers or Workers())
    # A part is a recipe of one feature set, so that joined sets share the cache with lone ones.
    parts = list(dict.fromkeys(part for recipe in recipes for part in _parts_of(recipe)))
    # Whoever names another back end wants it to run, so only the default one is cached.
    cache = FeatureCache(parts) if backend.name == FastBackend.name else None
    found = [cache.get(clip) if cache else {} for clip in clips]
    clips_lacking = defaultdict(list)
    for index, own in enumerate(found):
        lacking = tuple(n for n in range(len(parts)) if n not in own)
        if lacking:
            clips_lacking[lacking].append(index)

    for lacking, indices in clips_lacking.items():
        wanted = {n: parts[n] for n in lacking}
        for design in (design for part in wanted.values() for design in part.designs.values()):
            backend.prepare(design)
        measure = partial(_features_of, backend, wanted)
        for job, heard in listen([clips[i] for i in indices], measure, workers, "Features"):
            by_part = {n: _part_of(heard, n) for n in lacking}
            found[indices[job]] |= by_part
            if cache:
                cache.put(clips[indices[job]], by_part)

    tables = []
    for recipe in recipes:
        own_parts = list(map(parts.index, _parts_of(recipe)))
        tables.append(_table(recipe, clips, [[own[n] for n in own_parts] for own in found]))
    return tables


def _parts_of(recipe: Recipe) -> list[Recipe]:
    return [replace(recipe, features=(name,)) for name in recipe.features]


def _features_of(
    backend: Backend, parts: dict[int, Recipe], clip: Clip, recording: Recording
) -> dict[int, Floats | str]:
    """Each part's rows, or why it has none. Parts that cut the sound alike share that work."""
    found: dict[int, Floats | str] = {}
    sounds: dict[Hashable, Sound] = {}
    for n, part in parts.items():
        cutting = part.cut, *(value for key, value in vars(part).items() if key not in CHOICE)
        try:
            _require_below(recording, part.highest_hz)  # of the file, so its copies go with it
            if cutting not in sounds:
                copy, ratio = copy_of(recording, part, clip.variant)
                pitch_hz = clip.pitch_hz * ratio if clip.pitch_hz and part.given_pitch else None
                sounds[cutting] = SOUNDS[part.cut](copy, part, backend, pitch_hz)
            found[n] = np.atleast_2d(part.sets[0].extract(sounds[cutting]))
        except NothingToHear as error:
            found[n] = str(error)
    return found


def _part_of(heard: Heard[dict[int, Floats | str]], part: int) -> Heard[Floats]:
    result = heard.value[part] if heard.value else str(heard.reason)
    rows, reason = (None, result) if isinstance(result, str) else (result, None)
    return Heard(heard.fingerprint, heard.signature, rows, reason, heard.unreadable)


def _table(recipe: Recipe, clips: Sequence[Clip], found: list[list[Heard[Floats]]]) -> FeatureTable:
    """`found` has the parts of each clip. One that failed skips the clip."""
    heard = [next((part for part in parts if part.reason), parts[0]) for parts in found]
    nothing = np.empty((0, len(recipe.feature_names)))
    blocks = [
        nothing if first.reason else np.hstack([np.asarray(part.value) for part in parts])
        for first, parts in zip(heard, found, strict=True)
    ]
    clip_of_row = np.repeat(np.arange(len(clips)), [len(block) for block in blocks])
    values = np.vstack([nothing, *blocks])
    return FeatureTable.of(clips, heard, recipe=recipe, values=values, clip_of_row=clip_of_row)
