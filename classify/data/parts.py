"""A data set's own parts for training, validation and testing."""

from collections.abc import Sequence
from dataclasses import replace

from houghchip.classify.data.clips import Clip

#: The fold of the clips that are never tested.
TRAINING_FOLD = "train"
TRAINING_NAMES = {"train", "training"}
VALIDATION_NAMES = {"val", "valid", "validation", "dev", "development"}
TEST_NAMES = {"test", "testing", "eval", "evaluation"}


def part_named(name: str) -> str | None:
    """Return the part that a folder name or a cell stands for, or None if it names no part."""
    name = name.strip().casefold()
    if name in TRAINING_NAMES:
        return TRAINING_FOLD
    if name in VALIDATION_NAMES or name in TEST_NAMES:
        return name
    return None


def in_parts(clips: Sequence[Clip], parts: Sequence[str]) -> list[Clip]:
    """Return the clips with their parts as folds: one is trained on, and the others are tested.

    With no training part, the validation part takes its place, as in `dev` and `eval`. Parts
    that are all of one kind are ordinary folds, and a single part is no fold at all.
    """
    names = set(parts)
    if len(names) < 2:
        return list(clips)
    trained_on = {TRAINING_FOLD} if TRAINING_FOLD in names else names & VALIDATION_NAMES
    are_of_one_kind = not trained_on or trained_on == names
    divided = []
    for clip, part in zip(clips, parts, strict=True):
        if are_of_one_kind:
            divided.append(replace(clip, fold=part))
        elif part in trained_on:
            divided.append(replace(clip, fold=TRAINING_FOLD, training_only=True))
        else:
            divided.append(replace(clip, fold=part, test_only=True))
    return divided
