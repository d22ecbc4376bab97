"""Samples and notes a second on one core, from decoded audio."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import houghchip as hc
from benchmarks import rtl_speed
from benchmarks.measure import Row, median_seconds, some
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.features.spectral import mfcc
from houghchip.classify.loading import load_model
from houghchip.model import engine, fast
from houghchip.model.recogniser import Recognition
from houghchip.sim.rtl.backend import RtlBackend

NOTES = 300
SIMULATED_NOTES = 24


def back_ends(files: list[Path], scratch: Path, runs: int) -> Iterator[Row]:
    notes = [hc.load(path) for path in some(files, NOTES)]
    signals = [(note / 32768).astype("float32") for note in notes]
    mfcc(signals[0])  # librosa loads on first use

    def on(variants: int) -> list[hc.Edges]:
        allowed = engine.variants()[:variants]
        with patch.object(engine, "variants", lambda: allowed):
            return [hc.detect_edges(note) for note in notes]

    seconds = median_seconds(
        {
            "librosa MFCC": lambda: [mfcc(signal) for signal in signals],
            "fast": lambda: [hc.detect_edges(note) for note in notes],
            "fast, no AVX-512": lambda: on(2),
            "fast, portable": lambda: on(1),
            "golden": lambda: [hc.detect_edges(note, backend="golden") for note in notes],
        },
        runs,
    )
    rates = {name: sum(map(len, notes)) / taken for name, taken in seconds.items()}
    few = [hc.load(path) for path in some(files, SIMULATED_NOTES)]
    simulators = {
        "rtl": rtl_speed.prepare_rtl(few),
        "Verilator -O3": rtl_speed.prepare_verilator(few, scratch / "verilator"),
        "cocotb on Icarus": rtl_speed.prepare_cocotb(few, scratch / "cocotb"),
    }
    rounds = [{name: run() for name, run in simulators.items()} for _ in range(runs)]
    rates |= {name: statistics.median(one[name] for one in rounds) for name in simulators}
    for ours, rival, target in [
        ("fast", "librosa MFCC", 12),
        ("fast, no AVX-512", "librosa MFCC", None),
        ("fast, portable", "librosa MFCC", None),
        ("golden", "librosa MFCC", None),
        ("rtl", "Verilator -O3", 2),
        ("rtl", "cocotb on Icarus", 300),
    ]:
        measured = f"{rates[ours] / 1e6:.3g} : {rates[rival] / 1e6:.3g} M samples/s"
        yield Row(f"{ours} : {rival}", measured, rates[ours] / rates[rival], target)


def recogniser_rtl(files: list[Path], _scratch: Path, runs: int) -> Iterator[Row]:
    recogniser, rtl = load_model("instruments").recogniser, RtlBackend()
    notes = [hc.load(path, recogniser.sample_rate) for path in some(files, SIMULATED_NOTES)]
    sound = np.concatenate(notes)
    expected = Recognition.join(fast.FastBackend().recognise(recogniser, [sound]))
    rtl.prepare(recogniser)

    def run() -> None:
        found = Recognition.join(rtl.recognise(recogniser, [sound]))
        assert np.array_equal(found.scores, expected.scores)

    rate = len(sound) / median_seconds({"rtl": run}, runs)["rtl"]
    measured = f"{rate / 1e3:.0f} : {recogniser.sample_rate / 1e3:g} k samples/s"
    yield Row("rtl recogniser : real time", measured, rate / recogniser.sample_rate, 12)


def features(files: list[Path], _scratch: Path, runs: int) -> Iterator[Row]:
    recordings = [hc.Recording(path) for path in some(files, NOTES)]

    def extract(name: str, chosen: list[hc.Recording]) -> None:
        recipe, backend = Recipe((name,)), fast.FastBackend()
        for recording in chosen:
            recipe.features_of(recipe.hear(recording, backend))

    names = ("bank", "mfcc275")
    for name in names:
        extract(name, recordings[:1])
    seconds = median_seconds({name: partial(extract, name, recordings) for name in names}, runs)
    bank, rival = (NOTES / seconds[name] for name in names)
    yield Row("bank : mfcc275", f"{bank:.0f} : {rival:.0f} notes/s", bank / rival, 2)
