import json
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from houghchip import Recording, load_model, open_backend
from houghchip.classify.cutting.frames import PAST, PAUSE_FRAMES, RATE, SEGMENT_FRAME, Frames, runs
from houghchip.classify.evaluation import streams
from houghchip.classify.features import feature_set
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.running import reflection_coefficients, track
from houghchip.classify.segment.rules import (
    LAG_FRAMES,
    SILENT,
    FrameRule,
    block_means,
    join_frames,
)
from houghchip.classify.segment.segmenting import segment
from houghchip.classify.segment.trainer import fit_sigmoid
from houghchip.model.fast import FastBackend

FEATURES = ("smv6", "running_mfcc", "running_edges")


def babble(seconds, seed=0):
    """Syllables with a gliding pitch and a moving formant."""
    random, syllables = np.random.default_rng(seed), []
    while sum(map(len, syllables)) < seconds * RATE:
        size = int(random.uniform(0.1, 0.2) * RATE)
        cycles = np.cumsum(np.linspace(*random.uniform(100, 200, 2), size)) / RATE
        angle = random.uniform(0.3, 1.4)
        voice = lfilter([1], [1, -1.9 * np.cos(angle), 0.9], np.diff(cycles // 1, prepend=0))
        syllables += [voice * np.hanning(size) / 8, random.normal(0, 0.003, size // 2)]
    return np.concatenate(syllables)[: round(seconds * RATE)]


def chords(seconds, seed=0):
    random, time = np.random.default_rng(seed), np.arange(RATE // 2) / RATE
    pitches = 220 * 2 ** (random.integers(30, size=(round(2 * seconds), 6, 1)) / 12)
    return np.sin(2 * np.pi * pitches * time).sum(axis=1).ravel() / 30


def hiss(seconds):
    return np.random.default_rng(1).normal(0, 3e-4, round(seconds * RATE))


SHOW = np.concatenate([hiss(1), babble(4), hiss(2), chords(5), babble(4, 1)])


def rows(name, blocks, backend=None):
    found = track([feature_set(name).start], Recipe((name,)), backend or FastBackend(), blocks)
    return np.vstack([values for _, values in found if values is not None])


@pytest.mark.parametrize("name", FEATURES)
def test_features_see_no_future_no_blocks_and_no_level(name):
    whole = rows(name, [SHOW])
    assert whole.shape[1] == len(Recipe((name,)).feature_names) and (whole.std(axis=0) > 0).all()
    assert np.array_equal(rows(name, np.split(SHOW, [0, 1, 777, 90_000])), whole)
    start = rows(name, [SHOW[: 9 * RATE + 50]])
    assert len(start) > 300 and start == pytest.approx(whole[: len(start)], abs=1e-6)
    # The gate knows a quiet sound a few frames later, so compare when the windows have filled.
    loud, quiet = (rows(name, [gain * chords(6)])[-20:] for gain in (1, 0.03))
    assert quiet == pytest.approx(loud, abs=0.05)


def test_edge_features_are_the_same_from_the_golden_model():
    with open_backend("golden") as golden:
        found = rows("running_edges", [babble(0.5)], golden)
    assert np.array_equal(found, rows("running_edges", [babble(0.5)]))
    assert found[-1, Recipe(("running_edges",)).feature_names.index("edges_mean")] > 0.5


def test_reflection_coefficients_solve_the_normal_equations():
    frames = Frames(babble(1)[: PAST + SEGMENT_FRAME])
    window = frames.recent(240)[0] * np.hamming(240)
    products = np.correlate(window, window, "full")[239:250] * np.r_[1.0001, np.ones(10)]
    expected = [solve_toeplitz(products[:n], products[1 : n + 1])[-1] for n in range(1, 11)]
    assert reflection_coefficients(frames)[0] == pytest.approx(expected)


@pytest.mark.parametrize("colour", [0, 0.995])
def test_faint_noise_is_silence_and_music_as_faint_is_not(colour):
    def silent(signal):
        signal = signal / signal.std() * 10 ** (-56 / 20)
        return sum(len(run.frames) for run in runs([signal]) if run.silent)

    assert silent(lfilter([1], [1, -colour], hiss(4))) == 200
    assert silent(chords(4)) < 10


def test_steady_noise_is_silence_at_any_level():
    spans = list(segment(Recording(hiss(5) * 200, RATE), load_model("speech_music")))
    assert spans[-1].label == "silence" and spans[-1].start < 0.6


def test_platts_sigmoid_recovers_the_odds():
    random = np.random.default_rng(0)
    truth = random.random(20_000) < 0.2  # priors do not count
    assert fit_sigmoid(random.normal(2 * truth), truth) == pytest.approx((2, -2), abs=0.1)


def test_conditional_map_mixes_the_threshold_of_the_last_two_blocks():
    rule = FrameRule(1, 0, np.array([[0.808, 0.708], [0.630, 0.193]]), None)
    blocks = block_means(np.repeat([-30.0, -30, 30, 30, -30, 0], 20))[[0, 40, 60, 80, 100]]
    mixed = rule.pair_weights(blocks) @ rule.thresholds.ravel()
    assert mixed == pytest.approx([rule.thresholds.mean(), 0.808, 0.630, 0.193, 0.708])
    doubtful = np.zeros(5) - 0.1
    assert rule.decide("cmap", None, None, doubtful, blocks).tolist() == [0, 0, 0, 1, 0]
    assert not rule.decide("plain", None, None, doubtful, blocks).any()


def test_each_rule_is_causal_and_its_own():
    model, rules = load_model("speech_music"), ["plain", "akp", "cmap"]
    blend = np.concatenate([SHOW, babble(10, 2) * np.linspace(1, 0, 10 * RATE) + chords(10) / 3])

    def classes(signal):
        return np.hstack([some.classes for some in model.decide([signal], FastBackend(), rules)])

    whole = classes(blend)
    assert np.array_equal(classes(blend[: 13 * RATE]), whole[:, :650])
    assert len({tuple(row) for row in whole}) == 3


def test_spans_ignore_a_flicker_and_date_a_change_back():
    classes = [1] * 5 + [0] * 100 + [1] * 20 + [0] * 100 + [1] * 200 + [SILENT] * 10
    change, pause = 225 - LAG_FRAMES, 425 - PAUSE_FRAMES + 1
    assert list(join_frames(classes, 75)) == [(0, change, 0), (change, pause, 1), (pause, 435, -1)]
    assert len(list(join_frames(classes, 0))) == 6


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(1, 90)), max_size=20), st.integers(0, 80))
def test_spans_cover_every_frame_once(stretches, hold):
    classes = []
    for found, count in stretches:
        if classes and found == SILENT != classes[-1]:  # as the gate does: a pause comes first
            classes += classes[-1:] * PAUSE_FRAMES
        classes += [found] * count
    spans = list(join_frames(classes, hold))
    assert [f for start, stop, _ in spans for f in range(start, stop)] == list(range(len(classes)))
    assert all(start < stop for start, stop, _ in spans)
    assert all(a[2] != b[2] for a, b in pairwise(spans))


def labels_of(output):
    lines = [line.split("\t") for line in output.splitlines()]
    return [label for *_, label in lines], [float(end) for _, end, _ in lines]


@pytest.mark.parametrize(("rate", "gain", "offset"), [(8000, 1, 0), (44100, 0.03, 0.1)])
def test_the_shipped_model_labels_a_show(cli, save, tmp_path, rate, gain, offset):
    signal = soxr.resample(SHOW[:-7], RATE, rate) * gain
    show = save("$show$.wav", np.column_stack([signal + offset, -signal]), rate, subtype="FLOAT")
    result = cli("segment", show, "--plot", tmp_path / "show.svg")
    labels, ends = labels_of(result.stdout)
    assert labels == ["silence", "speech", "silence", "music", "speech"]
    assert ends == pytest.approx([1, 5, 7, 12, 16], abs=0.4) and ends[-1] == 15.999
    assert "Probability" in (tmp_path / "show.svg").read_text()


def test_bad_input(cli, save, beeps, tmp_path):
    assert cli("segment", save("quiet.wav", np.zeros(44100))).stdout == "0.000\t1.000\tsilence\n"
    good, whole = beeps / "200-0.wav", tmp_path / "whole.hcm"
    cli("train", beeps, "--features", "mfcc275", "--unit", "clip", "--jobs", 1, "-o", whole)
    train = ["train", beeps, "--jobs", 1, "-o", whole, "--features"]
    for words, reason in [
        (["segment", save("none.wav", np.zeros(0))], "no samples"),
        (["segment", save("nan.wav", np.full(9000, np.nan), subtype="FLOAT")], "NaN"),
        (["segment", beeps / "manifest.csv"], "cannot read"),
        (["segment", good, "--hold", "nan"], "hold"),
        (["segment", good, "--plot", tmp_path / "a.doc"], ".png"),
        (["segment", good, "--model", whole], "running_mfcc"),
        ([*train, "smv6+mfcc275"], "frames"),
        ([*train, "smv6", "--trim"], "look ahead"),
    ]:
        result = cli(*words)
        assert (result.exit_code, result.stdout) == (2, "") and reason in result.stderr


def test_memory_does_not_grow_with_the_file(save):
    def peak(minutes):
        path = save(f"{minutes}.wav", np.tile(np.pad(chords(15), (0, 45 * RATE)), minutes), RATE)
        recording = Recording(path)
        tracemalloc.start()
        assert sum(span.label == "music" for span in segment(recording, model)) == minutes
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    model = load_model("speech_music")
    assert peak(6) < 1.2 * peak(1)


@pytest.fixture
def talk(save, tmp_path):
    lines = ["path,label,genre"]
    for seed in range(5):
        save(f"talk/s{seed}.wav", babble(2, seed), RATE)
        save(f"talk/m{seed}.wav", chords(2, seed), RATE)
        lines += [f"s{seed}.wav,speech,", f"m{seed}.wav,music,{'organ' if seed % 2 else 'synth'}"]
    (tmp_path / "talk/manifest.csv").write_text("\n".join(lines))
    return tmp_path / "talk"


@pytest.mark.parametrize(("features", "classifier"), [("smv6", "lda"), ("running_edges", "svm")])
def test_users_train_their_own(cli, save, talk, tmp_path, features, classifier):
    options = ["--features", features, "--classifier", classifier, "--jobs", 1]
    assert cli("train", talk, *options, "--copies", 0, "-o", tmp_path / "m").exit_code == 0
    show = save("show.wav", np.concatenate([babble(3, 9), hiss(2), chords(3, 9)]), RATE)
    labels, _ = labels_of(cli("segment", show, "--model", tmp_path / "m").stdout)
    assert labels[-3:] == ["speech", "silence", "music"] and len(labels) <= 4
    adapted = cli("segment", show, "--model", tmp_path / "m", "--rule", "akp")
    assert adapted.exit_code == (0 if classifier == "svm" else 2)


def test_more_than_two_classes(cli, beeps, tmp_path):
    cli("train", beeps, "--features", "smv6", "--copies", 0, "--jobs", 1, "-o", tmp_path / "m")
    assert cli("segment", beeps / "200-0.wav", "--model", tmp_path / "m").stdout.count("\t") == 2
    assert load_model(tmp_path / "m").rule is None


def test_streams_test_each_clip_once_and_never_a_trained_one(cli, talk, monkeypatch):
    tested, test = [], streams._test

    def watched(trainer, backend, groups, part):
        table = trainer.corpus
        assert not {table.clips[i].path for i in part.training} & {
            table.clips[i].path for i in part.test
        }
        tested.extend(part.test.tolist())
        return test(trainer, backend, groups, part)

    monkeypatch.setattr(streams, "_test", watched)
    result = cli("evaluate", talk, "--features", "smv6", "--streams", "--jobs", 1, "--json")
    apart = json.loads(result.stdout)["streams"]["apart"]
    assert sorted(tested) == list(range(10)) and list(apart) == ["organ", "synth", "all"]
    assert list(apart["all"]) == ["plain", "akp", "cmap", "spans"]
    assert 900 < apart["all"]["cmap"]["frames"] <= 1000 and apart["all"]["cmap"]["error"] < 0.2
    assert apart["all"]["spans"]["found"]["silence"] > 0.98


def test_a_study_of_speech_and_music_is_on_streams(cli, talk, tmp_path):
    options = ["--features", "smv6", "--classifier", "lda", "--jobs", 1, "-o", tmp_path]
    assert cli("study", talk, *options).exit_code == 0
    assert "organ,Plain" in (tmp_path / "smv6-lda-joined.csv").read_text()
