import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from itertools import islice, repeat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import houghchip as hc
from houghchip.hw.cores import vectors
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges
from houghchip.model.errors import InputError, ToolError
from houghchip.model.golden_backend import GoldenBackend
from houghchip.sim.rtl import backend as rtl
from houghchip.sim.rtl.backend import RtlBackend

DEFAULT = ChipConfig()
golden = GoldenBackend().edges


@pytest.mark.parametrize(
    ("core", "config"),
    [
        ("parallel", DEFAULT),
        ("folded", DEFAULT),
        ("parallel", ChipConfig(centre_hz=2700, classes=256, threshold=1)),
        ("parallel", ChipConfig(centre_hz=2000, classes=1, threshold=1)),
        ("parallel", ChipConfig(pattern=[1e-5, 0.4, 0.4, 1, 1], classes=3, threshold=1)),
    ],
    ids=["parallel", "folded", "most classes", "one class", "pattern"],
)
def test_corners_and_random_edges_are_golden(core, config):
    streams = [*vectors.corners(config).values(), vectors.rough_edges(config, 20_000, seed=1)]
    expected = [golden(config, samples) for samples in streams]
    assert [RtlBackend(core).edges(config, samples) for samples in streams] == expected
    assert sum(map(len, expected)) > 100


def test_real_notes_are_golden(demo_notes):
    notes = list(map(hc.load, demo_notes))
    expected = [golden(DEFAULT, note) for note in notes]
    assert [hc.detect_edges(note, backend="rtl") for note in notes] == expected
    assert sum(map(len, expected)) > 1000


def test_the_reference_vectors():
    lines = (
        (Path(__file__).parents[2] / "reference" / "edge_vectors.jsonl").read_text().splitlines()
    )
    for vector in map(json.loads, lines):
        assert RtlBackend().edges(DEFAULT, vector["samples"]).rows.tolist() == vector["edges"]
    assert len(lines) == 6


@given(st.lists(st.integers(0, 300)))
def test_chunks_do_not_matter(cuts):
    samples = vectors.rough_edges(DEFAULT, 300, seed=2)
    edges = Edges.join(RtlBackend().stream(DEFAULT, np.split(samples, sorted(cuts))))
    assert edges == golden(DEFAULT, samples)
    assert len(edges)


def test_no_samples_give_no_edges():
    assert len(RtlBackend().edges(DEFAULT, [])) == 0


def test_streams_in_turn_share_nothing():
    signals = [vectors.rough_edges(DEFAULT, 1000, seed) for seed in (3, 4)]
    streams = [RtlBackend().stream(DEFAULT, np.split(signal, 10)) for signal in signals]
    pieces = zip(*zip(*streams, strict=True), strict=True)
    assert list(map(Edges.join, pieces)) == [golden(DEFAULT, signal) for signal in signals]


def test_memory_does_not_grow_with_the_stream():
    chunk = vectors.dense(DEFAULT, rtl.BLOCK)
    RtlBackend().prepare(DEFAULT)

    def peak(chunks):
        tracemalloc.start()
        assert sum(map(len, RtlBackend().stream(DEFAULT, repeat(chunk, chunks)))) > chunks * 30_000
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20) < 1.1 * peak(3)


def test_phases_go_on_where_the_cores_counter_wraps():
    class After27Hours(RtlBackend):
        """It skips 2**32 samples, so the core's own counter reads 0, as it would by then."""

        def records(self, design, chunks, trace):
            return super().records(design, islice(chunks, 2**12, None), trace)

    samples, silence = vectors.dense(DEFAULT, 200), [np.zeros(2**20, np.int16)] * 2**12
    phases = Edges.join(After27Hours().stream(DEFAULT, [*silence, samples])).phase
    assert phases.tolist() == (golden(DEFAULT, samples).phase + 2**32).tolist() != []


@pytest.mark.parametrize(("extra", "message"), [(1, r"\(201, 0, 0\).* of 200"), (5000, "ran away")])
def test_a_core_that_miscounts_its_samples_is_an_error(extra, message):
    class Miscounting(RtlBackend):
        def records(self, design, chunks, trace):
            return super().records(design, [*chunks, vectors.dense(DEFAULT, extra)], trace)

    with pytest.raises(ToolError, match=message):
        Miscounting().edges(DEFAULT, vectors.dense(DEFAULT, 200))


def test_it_can_be_sent_to_a_worker_after_use():
    backend, samples = RtlBackend("folded"), vectors.dense(DEFAULT, 200)
    edges = backend.edges(DEFAULT, samples)
    copy = pickle.loads(pickle.dumps(backend))
    assert (copy.core, copy.edges(DEFAULT, samples)) == ("folded", edges)


def test_an_unknown_core_is_refused():
    with pytest.raises(InputError, match="parallel or folded"):
        RtlBackend("serial").edges(DEFAULT, [1])


def test_the_cache_is_shared_warm_and_mended(tmp_path):
    program = (
        "import logging, sys, houghchip as hc; logging.basicConfig(level='INFO');"
        "config = hc.ChipConfig(centre_hz=6000, classes=3, threshold=1);"
        "print(len(hc.detect_edges([0, 32767] * 5, config, 'rtl')), 'amaranth' in sys.modules)"
    )

    def start():
        environment = os.environ | {"HOUGHCHIP_CACHE": str(tmp_path)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", program], env=environment, **options)

    for racer in [start(), start()]:
        assert racer.communicate()[0].startswith("5 ")
    assert start().communicate() == ("5 False\n", "")
    for library in tmp_path.rglob("*.so"):
        library.write_bytes(library.read_bytes()[:1000])
    output, messages = start().communicate()
    assert output == "5 True\n"
    assert "Compiling" in messages


@pytest.mark.parametrize(
    ("compiler", "message"), [("no-such-c++", "apt install g++"), ("false", "could not compile")]
)
def test_a_missing_or_failing_compiler_is_named(cli, demo_notes, monkeypatch, compiler, message):
    monkeypatch.setenv("CXX", compiler)
    result = cli("compare", demo_notes[0], "--centre-hz", 5000, "--threshold", 1)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
