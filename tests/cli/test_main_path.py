import csv
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

import houghchip as hc
from houghchip.cli.commands import COMMANDS

HOUGH11 = ("--features", "hough11", "--classifier", "rda", "--jobs", 1)


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def verdicts(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def imported_by(*words):
    command = [sys.executable, "-X", "importtime", "-m", "houghchip", *map(str, words)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


@pytest.fixture(scope="module")
def model(cli, tones, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tones.hcm"
    assert cli("train", tones, *HOUGH11, "--set", "lambda=0.9", "-o", path).exit_code == 0
    return path


@pytest.mark.parametrize("name", [name for section in COMMANDS.values() for name in section])
def test_every_command_has_help(cli, name):
    assert "Usage:" in cli(name, "--help").stdout


def test_help_and_classify_import_little(demo_notes):
    helping = imported_by("--help")
    assert "click" in helping and "numpy" not in helping
    naming = imported_by("classify", demo_notes[0])
    assert "numpy" in naming and not naming & {"sklearn", "librosa", "scipy", "amaranth"}


def test_edges_are_csv(cli, demo_notes, tmp_path):
    note = next(path for path in demo_notes if path.stem == "flute")
    result = cli("edges", note, "--plot", tmp_path / "edges.png")
    assert result.stdout.startswith("phase,seconds,amplitude_class,amplitude,votes\n")
    rows = rows_of(result.stdout)
    listed = [(int(r["phase"]), int(r["amplitude_class"]), int(r["votes"])) for r in rows]
    assert len(listed) > 100 and listed == list(hc.detect_edges(hc.load(note), backend="golden"))
    assert (tmp_path / "edges.png").read_bytes().startswith(b"\x89PNG")


def test_raw_leaves_a_quiet_note_without_edges(cli, save):
    path = save("quiet.wav", 0.01 * np.sin(np.arange(9000) * 0.04))
    assert rows_of(cli("edges", path).stdout)
    result = cli("edges", path, "--raw")
    assert not rows_of(result.stdout) and "no edges" in result.stderr


def test_classify_names_good_files_and_reports_bad_ones(cli, model, tones, tmp_path, save):
    (tmp_path / "text.wav").write_text("not audio")
    silent = save("silent.wav", np.zeros(30000))
    nan = save("nan.wav", np.full(30000, np.nan), subtype="FLOAT")
    files = [tmp_path / "absent.wav", tmp_path / "text.wav", silent, nan, tones / "reedy" / "1.wav"]
    result = cli("classify", *files, "--model", model, "--json")
    *bad, good = verdicts(result)
    assert result.exit_code == 2 and "absent.wav" in result.stderr and "text.wav" in result.stderr
    assert [verdict["label"] for verdict in bad] == [None] * 4
    assert "silent" in bad[2]["reason"] and "NaN" in bad[3]["reason"]
    assert good["label"] == good["candidates"][0] == "reedy" and 0.5 < good["confidence"] <= 1
    assert len(good["candidates"]) == 3


def test_another_rate_gives_the_same_label(cli, model, tones, save):
    files = [
        save(
            f"{label}.wav",
            soxr.resample(soundfile.read(tones / label / "2.wav")[0], 44100, rate),
            rate,
        )
        for label, rate in [("held", 48000), ("plucked", 22050), ("reedy", 96000)]
    ]
    found = verdicts(cli("classify", *files, "--model", model, "--json"))
    assert [verdict["label"] for verdict in found] == ["held", "plucked", "reedy"]


def test_an_edge_file_is_read_back_by_the_front_end_that_made_it(cli, model, tones, tmp_path):
    note, stored = tones / "plucked" / "3.wav", tmp_path / "edges.csv"

    def through_a_file(*options):
        stored.write_text(cli("edges", note, *options).stdout)
        return cli("classify", stored, "--model", model, "--json")

    (direct,) = verdicts(cli("classify", note, "--model", model, "--json"))
    of_the_file = {"path": str(stored), "judged": None}  # it holds nothing but the note
    of_the_file |= {"pitch": None, "midi": None}  # which need the audio
    assert verdicts(through_a_file("--model", model)) == [direct | of_the_file]
    assert verdicts(through_a_file())[0]["label"] == "plucked"
    other = through_a_file("--centre-hz", 250)
    assert other.exit_code == 2 and "did not make these edges" in other.stderr
    bank = cli("classify", stored)
    assert bank.exit_code == 2 and "did not make" in bank.stderr


def test_features_have_a_row_a_clip(cli, tones, tmp_path, save):
    folder = shutil.copytree(tones, tmp_path / "set")
    save("set/=1+1/silent.wav", np.zeros(30000))
    (folder / "held" / "broken.wav").write_text("")
    result = cli("features", folder, "--features", "hough11+occupancy", "--jobs", 1)
    rows = rows_of(result.stdout)
    assert result.exit_code == 2 and "broken.wav" in result.stderr
    assert len(rows) == 26 and len(rows[0]) == 2 + 11 + 34 + 1
    assert rows[0]["label"] == "'=1+1" and "silent" in rows[0]["skipped"]
    assert sum(bool(row["hough11.amplitude_mean"]) for row in rows) == 24


def test_evaluate_is_the_same_on_the_rtl(cli, tones, tmp_path):
    words = ("evaluate", tones, *HOUGH11, "--repeats", 3)
    (fast,) = verdicts(cli(*words, "--json", "--predictions", tmp_path / "each.csv"))
    assert verdicts(cli(*words, "--json", "--backend", "rtl")) == [fast]
    assert (fast["n"], fast["skipped"], fast["split"]) == (24, 0, "random")
    rows = rows_of((tmp_path / "each.csv").read_text())
    assert len(rows) == 18
    assert np.mean([r["label"] == r["predicted"] for r in rows]) == pytest.approx(fast["accuracy"])
    assert f"{fast['balanced_error']:.1%}" in cli(*words).stdout and fast["balanced_error"] < 0.2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--features", "hough12"), "choose from"),
        (("--features", "hough11", "--classifier", "poisson"), "occupancy"),
        (("--features", "hough11", "--set", "k=3"), "no setting 'k'"),
        (("--features", "hough11", "--set", "lambda=2"), "from 0 to 1"),
        (("--features", "hough11", "--split", "source"), "source column"),
        (("--features", "hough11", "--classifier", "qda"), "singular"),
        (("--centre-hz", "0.5"), "1024"),
    ],
)
def test_mistakes_exit_2_with_the_cause(cli, tones, words, message):
    result = cli("evaluate", tones, *words)
    assert result.exit_code == 2 and message in result.stderr


def test_the_studys_final_model_on_real_notes(cli, data_dir):
    result = cli("evaluate", data_dir / "notes", *HOUGH11, "--split", "random", "--json")
    (summary,) = verdicts(result)
    assert summary["n"] == 1902 and summary["skipped"] <= 0.12 * 1902
    assert summary["balanced_error"] <= 0.5


def test_demo(cli, tmp_path):
    result = cli("demo", "--picture", tmp_path / "demo.png")
    assert result.exit_code == 0 and "all equal" in result.stdout
    assert result.stdout.count(" equal ") >= 10 and (tmp_path / "demo.png").exists()
    played, heard = re.findall(r"(?m)^(?:Played|Transcribed).*: +(.*)", result.stdout)
    assert played == heard and (tmp_path / "demo-melody.png").exists()
