"""The votes that `picture` draws are the chip's, for any stretch and from either back end."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import houghchip as hc
from houghchip.hw.cores import vectors
from houghchip.model import golden
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.level import amplify, levelled
from houghchip.report.vote_picture import vote_figure
from houghchip.sim.check.votes import gather_votes
from houghchip.sim.rtl.backend import RtlBackend

SMALL = hc.ChipConfig(centre_hz=2700, classes=6, threshold=2)  # other tests compile it too
SMALL_OPTIONS = ("--centre-hz", 2700, "--classes", 6, "--threshold", 2)
SIGNAL = np.tile(vectors.rough_edges(SMALL, 1999, seed=0), 36)  # longer than any block
GOLDEN = GoldenBackend()


def source():
    return np.split(SIGNAL, [0, 1, 700, 700, 9000])


def assert_shows(view, config, phases):
    (heard,) = levelled(amplify, config, [SIGNAL])
    edges = golden.find_edges(config, SIGNAL)
    picked = np.zeros((len(SIGNAL), config.classes + 1), int)
    picked[edges.phase, edges.amplitude_class] = 1
    starts, part = np.arange(0, len(phases), view.stride), slice(phases.start, phases.stop)
    assert (view.counts == np.maximum.reduceat(golden.vote(config, heard)[part], starts)).all()
    assert (view.edges == np.add.reduceat(picked[part], starts)).all()
    assert (view.low == np.minimum.reduceat(heard[part], starts)).all()
    assert (view.high == np.maximum.reduceat(heard[part], starts)).all()


@pytest.mark.parametrize("backend", [GOLDEN, RtlBackend()], ids=["golden", "rtl"])
@pytest.mark.parametrize(
    ("phases", "bins"),
    [
        (range(len(SIGNAL)), len(SIGNAL)),
        (range(333, 70_001), 100),
        (range(len(SIGNAL) - 9, len(SIGNAL)), 100),
        (range(1), 100),
    ],
)
def test_any_stretch_has_the_votes_and_edges_of_the_whole(backend, phases, bins):
    view = gather_votes(SMALL, source, backend, phases, bins)
    assert len(view.counts) <= bins
    assert_shows(view, SMALL, phases)


def test_a_level_stage_remembers_what_came_before_the_stretch():
    config, phases = replace(SMALL, max_gain=16), range(9001, 9400)
    assert_shows(gather_votes(config, source, GOLDEN, phases, 400), config, phases)


def test_the_rtls_votes_do_not_come_from_the_model(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(golden, "vote", None)
        view = gather_votes(SMALL, source, RtlBackend(), range(500), 500)
    assert_shows(view, SMALL, range(500))


@pytest.mark.parametrize("phases", [range(5000, 5400), range(len(SIGNAL))])
def test_each_edge_is_ringed_in_its_cell(phases):
    figure = vote_figure(partial(gather_votes, SMALL, source, GOLDEN), phases, "")
    axes = [axes for axes in figure.axes if axes.images][-1]  # the close-up, if there is one
    first, stop = (round(x * SMALL.sample_rate + 0.5) for x in axes.get_xlim())
    assert np.array_equal(axes.images[0].get_array().T, golden.vote(SMALL, SIGNAL)[first:stop, 1:])
    edges = golden.find_edges(SMALL, SIGNAL)
    most, edges = edges.votes.max(), edges[(edges.phase >= first) & (edges.phase < stop)]
    assert edges.votes.max() == most or len(phases) == 400
    rings = axes.collections[0].get_offsets()
    assert rings.tolist() == np.c_[edges.seconds(SMALL), edges.amplitude_class].tolist()


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ("--votes", "the golden model: {} edges"),
        ("--start 1.5 --end 1.51 --backend rtl", "the RTL: {} edges"),
    ],
)
def test_the_command_draws_the_stretch(cli, save, tmp_path, options, title):
    file, picture = save("a.wav", SIGNAL), tmp_path / "a.svg"
    result = cli("picture", file, "-o", picture, "--raw", *SMALL_OPTIONS, *options.split())
    phases = hc.detect_edges(SIGNAL, SMALL).phase
    count = np.sum((phases >= 66150) & (phases < 66591)) if "start" in options else len(phases)
    assert result.exit_code == 0 and title.format(f"{count:,}") in picture.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--start 5", "the sound ends at 0.1 s"),
        ("--start -1", "a stretch starts at 0 or later"),
        ("--end 0", "not 0 s to 0 s"),
        ("--votes --backend fast", "only the golden and rtl back ends show their votes"),
        ("--end 1 --unit clip", "--unit has no effect"),
        ("--raw", "--raw has no effect"),
    ],
)
def test_what_cannot_be_drawn_is_refused(cli, save, tmp_path, options, message):
    file = save("a.wav", SIGNAL[:4410])
    result = cli("picture", file, "-o", tmp_path / "a.png", *options.split())
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "a.png").exists()
