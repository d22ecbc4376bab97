"""Ways to split clips into training and test. None puts one recording on both sides."""

import logging
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from houghchip.classify.data.clips import Clip, first_few
from houghchip.classify.data.corpus import Corpus
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError

log = logging.getLogger(__name__)

#: The column that each split goes by. The default is the first that the data set has.
COLUMNS = {"folds": "fold", "source": "source", "group": "group"}
DESCRIPTIONS = {
    "folds": "the data's own folds",
    "source": "each source held out in turn",
    "group": "a quarter of the groups held out",
    "random": "a random quarter of each class held out, duplicates kept together",
}
#: What to do if a split leaves nothing to test.
ADVICE = {
    "group": ". A group is one recording or speaker. Add more of them, or use --split random, "
    "whose score is too good because it tests on the recordings that it trained on",
    "folds": ". A group that lies in two folds or parts counts for one only: if its name stands "
    "for different recordings there, name them apart",
}
SHARED = "The test on %s does not train on %d clips that share a group or a recording with it"
#: The splits that are drawn at random, and so can be repeated.
DRAWN = ("group", "random")
#: The share of each class that a drawn split tests.
TEST_SHARE = 1 / 4
#: The number of folds where the data has none of its own.
DEALT_FOLDS = 5
#: A held-out source is scored for the classes that the others have this many clips of.
FEWEST_FROM_OTHERS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """Clip indices. The folds of one repeat are scored together."""

    repeat: int
    name: str
    training: Integers
    test: Integers


def default_split(clips: Sequence[Clip]) -> str:
    for split, column in COLUMNS.items():
        if len({getattr(clip, column) for clip in clips} - {None}) > 1:
            return split
    return "random"


def require_split(clips: Sequence[Clip], split: str) -> None:
    if split not in DESCRIPTIONS:
        raise InputError(f"there is no split {split!r}: choose from {', '.join(DESCRIPTIONS)}")
    if split in COLUMNS and len({getattr(c, COLUMNS[split]) for c in clips} - {None}) < 2:
        raise InputError(
            f"the {split} split needs a manifest whose {COLUMNS[split]} column has two or more "
            "values"
        )


def groups_of(corpus: Corpus, split: str) -> Integers:
    """A number for each clip, shared by those that stay together in a fold of a training set."""
    # Of two sources, a training set has only one, and so nothing to split by.
    if split == "source" and len({clip.source for clip in corpus.clips}) > 2:
        return units_of(corpus, split)
    return _relatives(corpus, by_group=split != "random")


def units_of(corpus: Corpus, split: str) -> Integers:
    """A number for each clip, shared by those that `split` holds out together."""
    require_split(corpus.clips, split)
    if split in DRAWN:
        return groups_of(corpus, split)
    return _numbered([getattr(clip, COLUMNS[split]) for clip in corpus.clips])


def _relatives(corpus: Corpus, by_group: bool = True) -> Integers:
    """A number for each clip, shared by duplicates, by stretches that overlap, and by a group."""
    groups = [clip.group if by_group else None for clip in corpus.clips]
    return _linked([corpus.recordings.tolist(), _overlaps(corpus.clips), groups])


def _overlaps(clips: Sequence[Clip]) -> list[int]:
    """For each clip, the first of a run of overlapping stretches of its file."""
    firsts = list(range(len(clips)))
    latest_runs: dict[Path, tuple[int, float]] = {}  # by file: the run's first clip, and its end
    for index in sorted(firsts, key=lambda index: clips[index].start or 0):
        clip = clips[index]
        first, end = latest_runs.get(clip.path, (index, 0))
        firsts[index] = first if (clip.start or 0) < end else index
        latest_runs[clip.path] = firsts[index], max(end, clip.end or math.inf)
    return firsts


def make_folds(corpus: Corpus, split: str, repeats: int, seed: int) -> list[Fold]:
    require_split(corpus.clips, split)
    if split not in DRAWN:
        folds = list(_leave_one_out(corpus, split))
    else:
        groups = groups_of(corpus, split)
        folds = [_quarter(corpus, groups, repeat, seed) for repeat in range(repeats)]
    folds = [fold for fold in folds if len(fold.test)]
    if not folds:
        unit = {"random": "different recording", "folds": "fold"}.get(split, split)
        raise InputError(
            f"the {split} split leaves nothing to test: a class needs more than one {unit}, "
            f"and none of {first_few(corpus.labels)} has{ADVICE.get(split, '')}"
        )
    return folds


def _numbered(keys: Sequence[Hashable]) -> Integers:
    """Equal keys get equal numbers, and each None its own."""
    numbers: dict[Hashable, int] = {}
    return np.array(
        [numbers.setdefault(object() if key is None else key, len(numbers)) for key in keys]
    )


def _linked(keys: list[Sequence[Hashable]]) -> Integers:
    """Joins clips that share any one of the keys."""
    # In the graph, each clip is joined to a hub for each of its keys.
    size = len(keys[0])
    hubs = np.concatenate([_numbered(column) + size * (1 + n) for n, column in enumerate(keys)])
    clips = np.tile(np.arange(size), len(keys))
    graph = coo_array((np.ones(len(hubs)), (clips, hubs)), shape=(size * (1 + len(keys)),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][:size], np.int64)


def _testable(corpus: Corpus) -> np.typing.NDArray[np.bool_]:
    return np.array([not clip.training_only for clip in corpus.clips])


def _fold(corpus: Corpus, repeat: int, name: str, training: Integers, test: Integers) -> Fold:
    """Leaves out of each side the clips that the data set keeps for the other."""
    trainable = np.array([not clip.test_only for clip in corpus.clips])
    return Fold(repeat, name, training[trainable[training]], test[_testable(corpus)[test]])


def _leave_one_out(corpus: Corpus, split: str) -> Iterator[Fold]:
    names = np.array([getattr(clip, COLUMNS[split]) or "" for clip in corpus.clips])
    relatives, classes, testable = _relatives(corpus), corpus.clip_classes, _testable(corpus)
    fewest = 1
    if split == "source" and np.median(np.bincount(classes[testable])) >= 4 * FEWEST_FROM_OTHERS:
        fewest = FEWEST_FROM_OTHERS
    for name in sorted(set(names[testable].tolist()), key=lambda name: (len(name), name)):
        held = names == name
        others = ~held & [not clip.test_only for clip in corpus.clips]
        training = others & ~np.isin(relatives, relatives[held])
        shared = (others & ~training & [not clip.variant for clip in corpus.clips]).sum()
        if shared:
            log.info(SHARED, name, shared)
        # Copies made for training do not make a class known well enough to be scored.
        counted = training & testable if split == "source" else training
        known = np.bincount(classes[counted], minlength=len(corpus.labels)) >= fewest
        test = held & testable & known[classes]
        yield Fold(0, name, np.flatnonzero(training), np.flatnonzero(test))


def _quarter(corpus: Corpus, groups: Integers, repeat: int, seed: int) -> Fold:
    """Groups in random order go to the test side while that brings their classes nearer a
    quarter, and leaves each some to train on."""
    classes, testable = corpus.clip_classes, _testable(corpus)
    members: dict[int, list[int]] = {}
    for group, label in zip(groups[testable].tolist(), classes[testable].tolist(), strict=True):
        members.setdefault(group, []).append(label)
    sizes = np.bincount(classes[testable], minlength=len(corpus.labels))
    taken, held = np.zeros_like(sizes), []
    for group in np.random.default_rng([seed, repeat]).permutation(list(members)).tolist():
        own, counts = np.unique(members[group], return_counts=True)
        missing = (sizes[own] * TEST_SHARE - taken[own]).sum()
        comes_nearer = counts.sum() <= 2 * missing
        has_untested_class = not taken[own].all()
        leaves_some = (taken[own] + counts < sizes[own]).all()
        if (comes_nearer or has_untested_class) and leaves_some:
            taken[own] += counts
            held.append(group)
    is_held = np.isin(groups, held)
    return _fold(corpus, repeat, str(repeat + 1), np.flatnonzero(~is_held), np.flatnonzero(is_held))


def deal(groups: Integers, strata: Integers, count: int, seed: int) -> Integers:
    """Each item's fold, of `count`. Whole groups are dealt out in turn, stratum by stratum."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).random(len(first))
    turns = np.lexsort((shuffled, strata[first])).argsort()
    return np.asarray(turns[group] % count)


def rotation(corpus: Corpus, split: str, seed: int) -> list[Fold]:
    """Folds that test every clip once: the data's own folds or sources, or else dealt groups."""
    folds = make_folds(corpus, split, 1, seed)  # it also says why a split cannot be made
    if split not in DRAWN:
        return folds
    return dealt_folds(corpus, np.arange(len(corpus.clips)), groups_of(corpus, split), seed)


def dealt_folds(corpus: Corpus, clips: Integers, groups: Integers, seed: int) -> list[Fold]:
    """Five folds of `clips`, each with its share of every class and genre."""
    strata = _numbered([(clip.label, clip.details.get("genre")) for clip in corpus.clips])
    numbers = deal(groups[clips], strata[clips], DEALT_FOLDS, seed)
    can_be_tested = np.isin(groups[clips], groups[_testable(corpus)])
    folds = []
    for number in range(DEALT_FOLDS):
        held = can_be_tested & (numbers == number)
        folds.append(_fold(corpus, 0, str(number + 1), clips[~held], clips[held]))
    return [fold for fold in folds if len(fold.test)]
