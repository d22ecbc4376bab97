from pathlib import Path

import numpy as np
import pytest

from houghchip.classify.data import Clip
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.table import FeatureTable


@pytest.fixture(scope="session")
def make_table():
    """Made-up `hough11` rows. Variables 3 and 7 tell the classes apart, by `apart` spreads."""

    def make(sizes=(20, 20, 20), apart=4.0, skipped=(), fingerprints=None, seed=0, **columns):
        classes = np.repeat(np.arange(len(sizes)), sizes)
        values = np.random.default_rng(seed).normal(size=(len(classes), 11))
        values[:, 3] += apart * (classes % 2)
        values[:, 7] += apart * (classes // 2)
        clips = [
            Clip(
                Path(f"{n}.wav"), "abcdefgh"[c], f"{n}.wav", **{k: v(n) for k, v in columns.items()}
            )
            for n, c in enumerate(classes)
        ]
        kept = np.setdiff1d(np.arange(len(clips)), skipped)
        prints = fingerprints or [str(n) for n in range(len(clips))]
        reasons = dict.fromkeys(skipped, "too few edges")
        return FeatureTable(
            recipe=Recipe(("hough11",)),
            clips=clips,
            values=values[kept],
            clip_of_row=kept,
            fingerprints=prints,
            skipped=reasons,
        )

    return make
