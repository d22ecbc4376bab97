import os
import re
import subprocess
import sys
from collections import defaultdict
from itertools import groupby

import numpy as np
import pytest

import houghchip as hc
from houghchip import store
from houghchip.hw.cores import vectors
from houghchip.hw.recogniser.vectors import BENCH_FRONT_END, scenes, tiny_recogniser
from houghchip.hw.records import Kind
from houghchip.model import golden
from houghchip.model.edges import Edges
from houghchip.model.errors import InputError
from houghchip.model.golden_backend import GoldenBackend
from houghchip.sim.check.comparison import Comparison, Mismatch
from houghchip.sim.check.stretch import Stretch
from houghchip.sim.check.waveform import write_waveform
from houghchip.sim.host.virtual import pseudo_terminal
from houghchip.sim.rtl.backend import RtlBackend

SMALL = hc.ChipConfig(centre_hz=2700, classes=6, threshold=2)
SMALL_OPTIONS = ("--centre-hz", 2700, "--classes", 6, "--threshold", 2)
SIGNAL = vectors.rough_edges(SMALL, 1500, seed=0)
EDGES = list(hc.detect_edges(SIGNAL, SMALL, "golden"))


@pytest.fixture
def spoil(monkeypatch):
    """Makes the RTL back end pass its list of edges through a function."""
    honest = RtlBackend.stream

    def install(change):
        def stream(self, config, chunks):
            yield Edges.from_rows(change(list(Edges.join(honest(self, config, chunks)))))

        monkeypatch.setattr(RtlBackend, "stream", stream)

    return install


def signals(vcd):
    """The values that each signal of a waveform takes, in order, by its path under the chip."""
    head, _, body = vcd.read_text().partition("$enddefinitions $end\n")
    changes = defaultdict(list)
    for bits, bit, code in re.findall(r"(?m)^(?:b([01]+) |([01]))(\S+)$", body):
        changes[code].append(int(bits or bit, 2))
    found, scope = {}, []
    for kind, *words in map(str.split, head.splitlines()):
        scope = scope[:-1] if kind == "$upscope" else scope + words[1:2] * (kind == "$scope")
        if kind == "$var":
            found[".".join([*scope[1:], words[3]])] = changes[words[2]]
    return found


def values(vcd, name):
    return signals(vcd)[name]


def without_repeats(numbers):
    return [number for number, _ in groupby(numbers)]


def test_equal_lists_say_how_much_was_compared():
    result = hc.compare(SIGNAL, SMALL)
    assert (result.equal, result.first_mismatch, result.samples) == (True, None, len(SIGNAL))
    assert result.compared == len(EDGES) > 50


@pytest.mark.parametrize("samples", [[], [0] * 100])
def test_two_empty_lists_say_that_nothing_was_compared(samples, caplog):
    assert hc.compare(samples, SMALL).compared == 0
    assert "nothing was compared" in caplog.text


@pytest.mark.parametrize(
    ("faulty", "index", "expected", "actual"),
    [
        ([*EDGES[:7], (*EDGES[7][:2], 9), *EDGES[8:]], 7, EDGES[7], (*EDGES[7][:2], 9)),
        (EDGES[1:], 0, EDGES[0], EDGES[1]),
        (EDGES[:-1], len(EDGES) - 1, EDGES[-1], None),
        ([*EDGES, (9999, 1, 2)], len(EDGES), None, (9999, 1, 2)),
    ],
    ids=["wrong votes", "first missing", "last missing", "one too many"],
)
def test_the_first_mismatch_is_found(spoil, tmp_path, faulty, index, expected, actual):
    spoil(lambda _: faulty)
    result = hc.compare(SIGNAL, SMALL, waveform=tmp_path / "w.vcd")
    found = result.first_mismatch
    assert not result.equal
    assert (found.index, found.expected, found.actual) == (index, expected, actual)
    shown = values(tmp_path / "w.vcd", "o_phase")
    assert (expected or EDGES[-1])[0] in shown
    assert len(shown) < len(EDGES) / 2


def test_a_waveform_of_a_stretch_has_the_votes_as_numbers(cli, save, tmp_path):
    words = "compare", save("a.wav", SIGNAL), "--raw", *SMALL_OPTIONS, "--waveform"
    result = cli(*words, tmp_path / "w.vcd", "--start", 0.01, "--end", 0.02)
    assert "samples 441 to 881 of " in result.stderr and "0.0100 to 0.0200 s" in result.stderr
    shown = signals(tmp_path / "w.vcd")
    assert shown["sample_number"] == list(range(441, 882))
    assert not [name for name in shown if re.search(r"plane|\$|__", name)]
    # A column is in the last element four clocks after its last sample was offered.
    votes = golden.vote(SMALL, SIGNAL)[441 - SMALL.span - 4 : 882 - SMALL.span - 4]
    assert votes.max() > 2
    for c in range(3, SMALL.classes + 1):
        assert shown[f"core.element_{SMALL.span}.votes_class_{c}"] == without_repeats(votes[:, c])


def test_a_stretch_may_reach_the_end_but_not_lie_beyond_it(tmp_path):
    hc.compare(SIGNAL, SMALL, waveform=tmp_path / "w.vcd", start=0.03, end=99)
    assert values(tmp_path / "w.vcd", "o_phase")[-1] == len(SIGNAL)  # the marker
    with pytest.raises(InputError, match=r"the sound ends at 0\.034"):
        hc.compare(SIGNAL, SMALL, waveform=tmp_path / "w.vcd", start=1)
    with pytest.raises(InputError, match="apply to a waveform"):
        hc.compare(SIGNAL, SMALL, end=1)


def test_a_recognisers_waveform_has_the_step_that_differs(tmp_path):
    recogniser, samples = tiny_recogniser(BENCH_FRONT_END), scenes(0, 4)
    result = Comparison({}, Mismatch("scores", 1, "", "", 0, 1), samples=len(samples))
    given = recogniser, lambda: [samples], RtlBackend(), result, Stretch()
    shown = write_waveform(tmp_path / "w.vcd", *given)
    assert 2 * recogniser.step - 1 in shown and len(shown) < recogniser.step
    pieces = GoldenBackend().recognise(recogniser, [samples])
    scores = np.vstack([piece.scores for piece in pieces]).astype(np.uint32)
    assert set(scores[1]) <= set(values(tmp_path / "w.vcd", "o_value")) and scores[1].any()


def test_only_the_rtl_has_a_waveform(tmp_path):
    with pytest.raises(InputError, match="only the rtl"):
        hc.compare(SIGNAL, SMALL, backend="fast", waveform=tmp_path / "w.vcd")


@pytest.mark.parametrize("core", ["parallel", "folded", "loadable"])
def test_the_command_counts_edges(cli, demo_notes, core):
    result = cli("compare", *demo_notes[:2], "--core", core)
    count = sum(len(hc.detect_edges(hc.load(note))) for note in demo_notes[:2])
    assert result.exit_code == 0
    assert f"2 files, {count} edges compared: 2 equal" in result.stdout


def test_raw_leaves_a_quiet_file_without_edges(cli, save):
    quiet = save("quiet.wav", SIGNAL // 100)
    assert ": equal, " in cli("compare", quiet, *SMALL_OPTIONS).stdout
    assert "nothing was compared" in cli("compare", quiet, "--raw", *SMALL_OPTIONS).stdout


def test_a_difference_exits_1_with_the_waveform_of_that_file(cli, save, spoil, tmp_path):
    spoil(lambda edges: edges[:50])
    files = save("short.wav", SIGNAL[:100]), save("long.wav", SIGNAL)
    result = cli("compare", *files, "--raw", "--waveform", tmp_path / "w.vcd", *SMALL_OPTIONS)
    assert result.exit_code == 1
    assert f"edge 50 (phase, class, votes) should be {EDGES[50]} but is absent" in result.stdout
    assert "1 equal, 1 different" in result.stdout
    assert EDGES[50][0] in values(tmp_path / "w.vcd", "o_phase")


def test_a_bad_file_is_named_and_the_others_are_done(cli, save, tmp_path):
    files = tmp_path / "gone.wav", save("good.wav", SIGNAL), save("silent.wav", np.zeros(50))
    result = cli("compare", *files, *SMALL_OPTIONS)
    assert result.exit_code == 2
    assert "gone.wav: no such file" in result.stderr
    assert "1 equal, 0 different, 1 with no edge" in result.stdout


def test_a_folder_resumes_but_for_what_changed_or_differed(cli, save, spoil, tmp_path, monkeypatch):
    shared = store.cache_dir
    monkeypatch.setattr(
        store, "cache_dir", lambda kind: shared(kind) if kind == "rtl" else tmp_path
    )
    for name, length in (("a", 100), ("b", 120), ("c", 1500)):
        save(f"notes/{name}.wav", SIGNAL[:length])
    words = ("compare", tmp_path / "notes", "--resume", "--jobs", 1, *SMALL_OPTIONS)
    spoil(lambda edges: edges[:50])
    first, second = cli(*words), cli(*words)
    assert "earlier run" not in first.stderr
    assert "2 of 3 files passed in an earlier run" in second.stderr
    assert (second.exit_code, second.stdout) == (1, first.stdout)

    save("notes/a.wav", SIGNAL[:110])
    assert "1 of 3 files passed" in cli(*words).stderr
    for other in ("--raw", "--core=folded", "--no-resume"):
        assert "earlier run" not in cli(*words, other).stderr
    assert len(cli(*words, "--quiet").stdout.splitlines()) == 2


def test_a_recogniser_is_compared_stage_by_stage(cli, save, note_path, monkeypatch):
    words = "compare", "--model", "instruments", "--jobs", 1, note_path, save("a.wav", SIGNAL[:900])
    for rerun in False, True:
        result = cli(*words, "--resume")
        assert result.exit_code == 0
        assert re.search(r": equal, \d+ steps and \d+ spans? compared", result.stdout)
        assert "a.wav: nothing was compared" in result.stdout
        assert "steps compared: 1 equal, 0 different, 1 with no step" in result.stdout
        assert "earlier run" in result.stderr or not rerun

    honest = RtlBackend.records

    def faulty(*run):
        for batch in honest(*run):
            yield batch | {"value": batch["value"] ^ (batch["kind"] == Kind.SCORE)}

    monkeypatch.setattr(RtlBackend, "records", faulty)
    result = cli(*words)
    assert result.exit_code == 1
    assert "DIFFERENT, first in the scores of step 0: class 0 should be" in result.stdout


def test_a_folder_without_recordings_is_refused(cli, tmp_path):
    result = cli("compare", tmp_path)
    assert result.exit_code == 2
    assert "no recordings" in result.stderr


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--backend", "fast", "--resume"], "only the rtl back end has --resume"),
        (["--backend", "golden", "--core", "parallel"], "only the rtl back end has a choice"),
        (["--model", "instruments", "--threshold", 4], "--threshold has no effect: it applies to"),
        (["--model", "instruments", "--core", "parallel"], "--core has no effect: it applies to"),
        (["--start", 1], "--start has no effect: it applies to --waveform"),
        (["--waveform", "unused.vcd", "--start", 2, "--end", 1], "not 2 s to 1 s"),
        (["--waveform", "unused.vcd", "--start", "nan"], "a stretch starts at 0 or later"),
        (["--board", "ulx3s"], "--board applies to --model"),
        (["--model", "instruments", "--board", "icestick"], "does not fit the icestick"),
    ],
)
def test_an_option_with_no_effect_is_refused(cli, note_path, options, reason):
    result = cli("compare", note_path, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr


@pytest.mark.parametrize("option", ["--jobs=2", "--scheduler=unused"])
def test_a_board_takes_no_workers(cli, note_path, option):
    with pseudo_terminal() as (_, port):
        result = cli("compare", note_path, "--backend", "board", "--port", port, option)
    assert result.exit_code == 2
    assert "a board takes one file at a time" in result.stderr


def test_a_cache_that_cannot_be_written_costs_only_time(save):
    """No folder can be made under a file, even by root. Every tool's cache is put there."""
    blocked = save("a.wav", SIGNAL)
    files = blocked, save("b.wav", SIGNAL[:700]), save("c.wav", SIGNAL[:900])
    eager = "from houghchip import cli, workers; workers.STARTING_SECONDS = 0; cli.main()"
    words = ("compare", *files, "--raw", "--resume", "--jobs", 2, *SMALL_OPTIONS)
    result = subprocess.run(
        [sys.executable, "-c", eager, *map(str, words)],
        env=os.environ | dict.fromkeys(("HOUGHCHIP_CACHE", "XDG_CACHE_HOME"), str(blocked)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "3 equal, 0 different" in result.stdout
    assert "cannot be written" in result.stderr
