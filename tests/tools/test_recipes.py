"""Every recipe runs at a tiny size, records how its file was made, and is not run again."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import houghchip as hc
from houghchip.classify.modelfile.files import SHIPPED
from houghchip.classify.training.background import Part
from houghchip.classify.training.pretrained import Pretrained
from houghchip.hw.board.boardfile import BOARDS
from houghchip.model.errors import InputError
from tools.recipes.__main__ import RECIPES, main
from tools.recipes.job import ROOT, Input, Job, Places, Recipe
from tools.recipes.rebuild import provenance_of, rebuild


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_every_shipped_file_has_a_recipe():
    files = [path for path in SHIPPED.rglob("*") if path.suffix in (".hcm", ".npz")]
    names = {path.relative_to(SHIPPED).as_posix() for path in files}
    assert names == {recipe.file for recipe in RECIPES.values()}


def test_every_recipe_runs_at_a_tiny_size(data_dir, demo_notes, tmp_path):
    needs = [x for recipe in RECIPES.values() for x in recipe.inputs if x.origin == "debian"]
    missing = sorted({x.package for x in needs if not (ROOT / x.path).exists()})
    if missing or not shutil.which("fluidsynth"):
        pytest.skip(f"needs fluidsynth {' '.join(missing)}")
    output = tmp_path / "shipped"
    words = data_dir, "--size", 0.02, "--output", output, "--work", tmp_path / "work"
    result = run(*words)
    assert result.exit_code == 0 and result.output.count("was made") == len(RECIPES), result.output

    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    for recipe in RECIPES.values():
        provenance = provenance_of(output / recipe.file)
        assert (ROOT / provenance["recipe"]).is_file() and provenance["commit"].startswith(commit)
        assert provenance["seed"] == recipe.seed and len(provenance["data_sha256"]) == 64
    for name in "words", "sounds", "instruments", "pitch", "hough11", "speech_music":
        made, shipped = hc.load_model(output / f"{name}.hcm"), hc.load_model(name)
        assert made.labels == shipped.labels and made.classify(demo_notes[0]).candidates
        if made.is_for_chip:
            rooms = [board.capacity for board in BOARDS.values() if board.capacity]
            assert all(room.has_room(made.recogniser) for room in rooms)
            assert made.about["notice"].startswith((SHIPPED / f"{name}.NOTICE").read_text("utf-8"))
    pretrained = Pretrained(output)
    assert all("speech" in pretrained.background.of(part).kinds for part in Part)
    assert pretrained.kinds.labels == Pretrained().kinds.labels
    assert pretrained.start.keys() == Pretrained().start.keys()
    assert run(*words).output.count("is up to date") == len(RECIPES)


NUMBERS = Input("data", "numbers.txt")
TOTAL = Input("rebuilt", "total.npz")


def total(job):
    return {"value": np.loadtxt(job.path(NUMBERS)).sum()}


def double(job):
    return {"value": 2 * np.load(job.path(TOTAL))["value"]}


def interrupted(_):
    raise KeyboardInterrupt


def test_a_run_goes_on_where_it_stopped_and_follows_its_data(tmp_path):
    places = Places(tmp_path, tmp_path / "out", tmp_path / "work")
    first, second = Recipe("total.npz", total, (NUMBERS,)), Recipe("double.npz", double, (TOTAL,))

    def made(*recipes):
        return ["was made" in line for line in rebuild(recipes, places, 1)]

    (tmp_path / "numbers.txt").write_text("1 2")
    with pytest.raises(KeyboardInterrupt):
        made(first, replace(second, make=interrupted))
    assert made(first, second) == [False, True]
    assert made(first, second) == [False, False]
    assert made(first, replace(second, seed=1)) == [False, True]
    (tmp_path / "numbers.txt").write_text("1 3")
    assert made(first, replace(second, seed=1)) == [True, True]
    assert np.load(tmp_path / "out" / "double.npz")["value"] == 8


def test_a_missing_input_shows_before_any_work(tmp_path):
    font = Input("debian", str(tmp_path / "font.sf2"), "some-font")
    recipes = Recipe("a.npz", interrupted, ()), Recipe("b.npz", interrupted, (font,))
    with pytest.raises(InputError, match="apt install some-font"):
        list(rebuild(recipes, Places(tmp_path, tmp_path, tmp_path), 1))


def test_a_recipe_reads_only_what_it_lists(tmp_path):
    with pytest.raises(LookupError, match="does not list"):
        total(Job(Recipe("total.npz", total, ()), Places(tmp_path, tmp_path, tmp_path)))


def test_a_trial_cannot_replace_the_shipped_files(tmp_path):
    result = run(tmp_path, "--size", 0.02)
    assert result.exit_code == 2 and "give --output" in result.output
