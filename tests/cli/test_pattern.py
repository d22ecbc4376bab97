"""A user's pattern and gain, from the command line to pictures, edge files and model files."""

import json
import zipfile

import pytest

import houghchip as hc
from houghchip.classify.classifiers.method import Method
from houghchip.classify.evaluation.trainers import train_model
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe

HEIGHTS = [k / 32 for k in range(1, 25)]
LISTED = ",".join(map(str, HEIGHTS))
CONFIG = hc.ChipConfig(pattern=HEIGHTS, max_gain=4)


@pytest.mark.parametrize(
    "content",
    [
        LISTED.encode(),
        "\r\n".join(map(str, HEIGHTS)).encode("utf-8-sig"),
        "\t".join(map(str, HEIGHTS)).encode("utf-16"),
        f"# a ramp\n\n{LISTED.replace(',', '; ')}  # of 24 lags\n".encode(),
    ],
)
def test_a_pattern_comes_from_a_list_or_a_file(cli, note_path, note, tmp_path, content):
    (path := tmp_path / "ramp #1.txt").write_bytes(content)
    listed = cli("edges", note_path, "--pattern", LISTED).stdout
    assert cli("edges", note_path, "--pattern", path).stdout == listed
    phases = [int(line.partition(",")[0]) for line in listed.splitlines()[1:]]
    assert phases == hc.detect_edges(note, CONFIG.bare).phase.tolist() != []


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--pattern", "gone.txt"], "neither numbers nor a file"),
        (["--pattern", "."], "neither numbers nor a file"),
        (["--pattern", __file__], "line 1: a pattern has only numbers"),
        (["--pattern", ""], "1 to 1024 heights, not 0"),
        (["--pattern", "0.1,0.9,0.8,1"], "falls from 0.9 to 0.8"),
        (["--pattern", LISTED, "--centre-hz", 261], "--centre-hz has no effect"),
        (["--pattern", LISTED, "--model", "hough11"], "--pattern has no effect"),
        (["--max-gain", 20], "power of two"),
    ],
)
def test_a_bad_pattern_or_gain_is_refused_with_the_cause(cli, note_path, words, reason):
    result = cli("edges", note_path, *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in result.stderr


def test_the_level_stage_hears_a_file_at_its_own_level(cli, note, save, tmp_path):
    words = "edges", save("quiet.wav", note // 100), "--max-gain"
    assert "no edges" in cli(*words, 2).stderr
    loud = cli(*words, 128, "--plot", tmp_path / "edges.svg").stdout
    assert (
        loud.count("\n") - 1 == len(hc.detect_edges(note // 100, hc.ChipConfig(max_gain=128))) > 9
    )
    assert "after the level stage" in (tmp_path / "edges.svg").read_text()


def test_model_files_and_edge_files_carry_the_pattern(cli, tones, tmp_path):
    table = extract(hc.open_dataset(tones).clips, Recipe(("occupancy",), CONFIG))
    train_model(table, Method("poisson")).save(model := tmp_path / "ramp.hcm")
    assert hc.load_model(model).recipe.config == CONFIG
    sound, edges = tones / "reedy" / "0.wav", tmp_path / "edges.csv"

    def judge(lines, model=model):
        edges.write_text("\n".join(lines))
        return cli("classify", edges, "--model", model, "--json")

    header, first, *rest = cli("edges", sound, "--model", model).stdout.splitlines()
    of_audio = json.loads(cli("classify", sound, "--model", model, "--json").stdout)
    assert of_audio["label"] == "reedy"
    of_edges = json.loads(judge([header, *rest, first]).stdout)
    assert of_edges == of_audio | {"path": str(edges), "judged": None, "pitch": None, "midi": None}
    assert "another pattern" in judge([header, first, *rest], "hough11").stderr
    assert "another pattern" in judge([header, first.replace(" 0.75", " 0.8"), *rest]).stderr
    assert "another pattern" in judge(cli("edges", sound).stdout.splitlines()).stderr
    assert (
        "max_gain 1" in judge(cli("edges", sound, "--pattern", LISTED).stdout.splitlines()).stderr
    )
    assert "keep the row that has the pattern" in judge([header, *rest]).stderr


def test_a_model_of_the_sine_is_stored_as_before(tmp_path):
    hc.load_model("hough11").save(tmp_path / "model.hcm")
    recipe = json.loads(zipfile.ZipFile(tmp_path / "model.hcm").read("model.json"))["model"][
        "recipe"
    ]
    assert list(recipe["array"]) == ["centre_hz", "sample_rate", "classes", "threshold"]
