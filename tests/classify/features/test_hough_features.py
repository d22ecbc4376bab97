import math
import statistics
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import houghchip as hc
from houghchip.audio import NothingToHear
from houghchip.classify.features.hough import NAMES, characteristics, occupancy
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.statistics import describe, kendall_tau_a
from houghchip.classify.studies.clusters import OUTLIER, find_clusters
from houghchip.model.errors import InputError

CONFIG = hc.ChipConfig(centre_hz=10, sample_rate=1000)
PHASES = [0, 10, 30, 40, 80, 90, 110, 200]
CLASSES = [8, 4, 8, 16, 8, 2, 32, 16]


def edges_of(phases, classes):
    return hc.Edges.from_rows([(p, c, 4) for p, c in zip(phases, classes, strict=True)])


def tau(x, y):
    pairs = list(combinations(zip(x, y, strict=True), 2))
    return sum(np.sign(a - c) * np.sign(b - d) for (a, b), (c, d) in pairs) / len(pairs)


def test_all_62_variables_against_values_worked_out_apart():
    a = CLASSES  # in order: 2 4 8 8 8 16 16 32; the middle in time is 100
    f = [math.log2(hertz) for hertz in (100, 50, 100, 25, 100, 50, 1000 / 90)]
    alpha = [-1, 1, 1, -1, -2, 4, -1]  # in order: -2 -1 -1 -1 1 1 4
    delta = [1, -1, 2, -2, 1, math.log2(4.5)]  # in order: -2 -1 1 1 2 2.17
    mean, sd, d = statistics.mean, statistics.stdev, statistics.pstdev

    def ratio(x, median, p25, p75, p5, p95):
        shape = [3 * (mean(x) - median) / d(x), stats.kurtosis(x)]
        return [mean(x), median, p25, p75, p5, p95, sd(x), p75 - p25, p95 - p5, *shape]

    expected = [
        *(220, -1, math.log2(35 / 220), math.log2(35)),
        *(11.75, 8, 8, 2, 4, 16, sd(a), 50 / 8, 12, 3.75 / d(a), 3 * 3.75 / d(a)),
        *(stats.kurtosis(a), math.log(stats.kurtosis(a, fisher=False))),
        *(1 / 4, math.log(1 / 4), 3 / 8, math.log(3 / 8), tau(a[1:], a[:-1])),
        *(24 - 46 / 6, sd(a[6:]) - sd(a[:6])),
        *(mean(f), f[1], f[6], f[0], f[3], f[0], sd(f), 2, 3 * (mean(f) - f[1]) / d(f)),
        *(stats.kurtosis(f), mean(f[5:]) - mean(f[:5]), sd(f[5:]) - sd(f[:5])),
        tau(a[1:], f),
        *ratio(alpha, -1, -1, 1, -2, 4),
        *ratio(delta, 1, -1, 2, -2, delta[5]),
        *(tau(alpha[1:], delta), math.log(0.001), 0.2),
    ]
    found = characteristics(edges_of(PHASES, CLASSES), CONFIG, 220)
    assert len(expected) == 62
    assert dict(zip(NAMES, found, strict=True)) == pytest.approx(
        dict(zip(NAMES, expected, strict=True))
    )


def test_hough11_is_the_studys_final_model():
    assert Recipe(("hough11",)).feature_names == [
        *("log_pitch", "log_edges_a_second", "amplitude_mean", "amplitude_sd"),
        *("amplitude_log_kurtosis", "amplitude_mean_shift", "frequency_mean", "frequency_sd"),
        *("amplitude_frequency_tau", "log_first_edge", "last_edge"),
    ]


def test_occupancy():
    *counts, pitch, duration = occupancy(edges_of(PHASES, CLASSES), CONFIG, 880)
    assert {c + 1: n for c, n in enumerate(counts) if n} == {2: 1, 4: 1, 8: 3, 16: 2, 32: 1}
    assert (pitch, duration) == (1, 0.2)


def test_quantiles_are_order_statistics():
    summary = describe(np.arange(1.0, 31))
    assert [summary[name] for name in ("p5", "p25", "p75", "p95")] == [2, 8, 23, 29]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 6)), min_size=2, max_size=25))
def test_tau_a_counts_ties(pairs):
    x, y = np.array(pairs, float).T
    assert kendall_tau_a(x, y) == pytest.approx(tau(x, y))


def test_tau_a_of_many_distinct_values():
    x, noise = np.random.default_rng(0).integers(0, 900, (2, 1000)).astype(float)
    signs = np.sign(x[:, None] - x) * np.sign((x + noise)[:, None] - (x + noise))
    assert kendall_tau_a(x, x + noise) == pytest.approx(signs.sum() / (1000 * 999))


def test_perfectly_regular_edges_give_finite_values():
    assert np.isfinite(characteristics(edges_of(range(0, 70, 7), [5] * 10), CONFIG, 100)).all()


def test_too_few_edges():
    with pytest.raises(NothingToHear, match="too few edges"):
        characteristics(edges_of(PHASES[:5], CLASSES[:5]), CONFIG, 100)


def test_clusters_and_outliers():
    phases = np.cumsum([0, *[2, 8] * 20, 300])
    clusters = find_clusters(edges_of(phases, [5, *[30, 5] * 20, 18]), CONFIG, 100)
    assert clusters.numbers[-1] == OUTLIER
    assert sorted(row[1:6] for row in clusters.statistics()[:2]) == [
        (20, 0.488, 5, 0, -0.322),
        (20, 0.488, 30, 0, -2.322),
    ]


def test_features_are_a_transformer(tones):
    files = sorted(tones.glob("*/*.wav"))
    labels = [path.parent.name for path in files]
    pipeline = make_pipeline(hc.Features("hough11"), StandardScaler(), hc.RDA(0.9, 0.2))
    assert pipeline.fit(files[::2], labels[::2]).score(files[1::2], labels[1::2]) > 0.9
    assert np.isnan(hc.Features("hough11", skipped="nan").transform([np.zeros(9999)])).all()
    with pytest.raises(InputError, match=r"signal 0.*silent"):
        hc.Features("hough11").transform([np.zeros(9999)])
