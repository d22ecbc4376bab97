"""A real scheduler and two worker processes, on loopback."""

import os
import shutil
import signal
from functools import partial

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

from houghchip.classify.data import open_dataset
from houghchip.classify.data.corpus import BATCH
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.model.golden_backend import GoldenBackend
from houghchip.workers import Workers

RECIPE = Recipe(("hough11",))


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # On a busy machine, a killed worker needs more than the usual 15 s to come back.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"})
    with patience, LocalCluster(n_workers=2, **settings) as local:
        yield local


@pytest.fixture
def notes(tmp_path, save, monkeypatch):
    """Six batches of different notes, and an empty cache."""
    monkeypatch.setenv("HOUGHCHIP_CACHE", str(tmp_path / "cache"))
    time = np.arange(9000) / 44100
    for index in range(6 * BATCH):
        wave = np.sin(2 * np.pi * (250 + index) * time) * np.exp(-time * 5 * (index % 2))
        save(f"notes/{index % 2}/{index}.wav", wave / 2)
    return tmp_path / "notes"


def watching(on_result, seen):
    def progress(results, _description, total):
        seen.append(total)
        for count, result in enumerate(results, start=1):
            yield result
            on_result(count)

    return progress


@pytest.mark.parametrize(
    "words",
    [
        ("features", "--features", "hough11"),
        ("sweep", "--centres", "130", "--thresholds", "", "--lengths", "", "--repeats", "2"),
    ],
    ids=["features", "sweep"],
)
def test_results_equal_a_local_runs(cli, cluster, notes, tmp_path, words):
    local = cli(*words, notes, "--jobs", 1)
    shutil.rmtree(tmp_path / "cache")
    finished = cluster.scheduler.n_tasks
    remote = cli(*words, notes, "--scheduler", cluster.scheduler_address)
    assert local.exit_code == 0 and local.stdout.count("\n") > 2 and remote.stdout == local.stdout
    assert cluster.scheduler.n_tasks - finished >= 6


def test_a_regression_equals_a_local_one(cli, cluster, tones):
    local = cli("compare", tones, "--jobs", 1)
    finished = cluster.scheduler.n_tasks
    remote = cli("compare", tones, "--scheduler", cluster.scheduler_address, "--no-resume")
    assert "24 equal" in local.stdout and cluster.scheduler.n_tasks > finished
    assert sorted(remote.stdout.splitlines()) == sorted(local.stdout.splitlines())


def test_a_killed_worker_loses_nothing(cluster, notes):
    clips = open_dataset(notes).clips
    with Client(cluster, set_as_default=False) as client:
        victim = next(iter(client.run(os.getpid).values()))
        kill = watching(lambda count: count == 1 and os.kill(victim, signal.SIGKILL), [])
        workers = Workers(scheduler=cluster.scheduler_address, progress=kill)
        table = extract(clips, RECIPE, GoldenBackend(), workers)
        client.wait_for_workers(2, timeout=300)
        assert victim not in client.run(os.getpid).values()
    assert len(table.values) == len(clips)
    assert np.array_equal(table.values, extract(clips, RECIPE, workers=Workers(1)).values)


def test_an_interrupted_run_resumes_from_the_cache(cluster, notes):
    def interrupt(count):
        if count == 2:
            raise KeyboardInterrupt

    clips, totals = open_dataset(notes).clips, []
    workers = partial(Workers, None, cluster.scheduler_address)
    with pytest.raises(KeyboardInterrupt):
        extract(clips, RECIPE, workers=workers(watching(interrupt, totals)))

    # Any two batches may have come first, and a later one that is cached comes back empty.
    def counting(results, _description, _total):
        for index, batch in results:
            redone.extend(batch)
            yield index, batch

    redone = []
    resumed = extract(clips, RECIPE, workers=workers(counting))
    assert totals == [6] and len(redone) == 4 * BATCH
    assert np.array_equal(
        resumed.values, extract(clips, RECIPE, GoldenBackend(), Workers(1)).values
    )
