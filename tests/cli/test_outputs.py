"""No command writes over what the user has, or works for an output that it cannot write."""

import errno
import io
import json
import os
import re
import shutil
import subprocess
import sys

import click
import pytest
from matplotlib.figure import Figure

import houghchip as hc
from houghchip import store
from houghchip.cli import main
from houghchip.cli.commands import COMMANDS
from houghchip.cli.outputs import OutputFile

HOUGH11 = "--features hough11 --jobs 1"


@pytest.fixture
def folder(tones, tmp_path, monkeypatch):
    shutil.copytree(tones, tmp_path, dirs_exist_ok=True)
    rows = [f"{p.relative_to(tmp_path)},{p.parent.name}" for p in sorted(tmp_path.glob("*/*.wav"))]
    for name in "m.csv", "instruments.csv", "manifest.csv":
        (tmp_path / name).write_text("\n".join(["path,label", *rows]))
    for name in "a.wav", "b.wav", "sound.png", "held/9.mkv":
        shutil.copy(tones / "held" / "0.wav", tmp_path / name)
    hc.load_model("speech_music").save(tmp_path / "model.svg")
    (tmp_path / "link.hcm").symlink_to("m.csv")
    os.link(tmp_path / "m.csv", tmp_path / "twin.hcm")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "compare a.wav --waveform a.wav",
        "compare --waveform a.wav b.wav",
        "compare held --waveform held/0.wav",
        "train m.csv -o m.csv",
        "train m.csv -o held/../m.csv",
        "train m.csv -o absent/../m.csv",
        "train m.csv -o link.hcm",
        "train m.csv -o twin.hcm",
        "train . -o manifest.csv",
        "train m.csv -o reedy/3.wav",
        "features m.csv -o m.csv",
        "features m.csv -o held/9.mkv",
        "evaluate m.csv --predictions m.csv",
        "audit m.csv -o m.csv",
        "sweep m.csv --plot link.hcm",
        "study instruments.csv -o .",
        "study m.csv -o held",
        "edges sound.png --plot sound.png",
        "picture sound.png -o sound.png",
        "segment a.wav --model model.svg --plot model.svg",
        "demo --picture a.wav",
    ],
)
def test_an_input_is_never_replaced(cli, folder, line):
    before, result = contents(folder), cli(*line.split())
    assert result.exit_code == 2 and re.search("name (another|a new)", result.stderr)
    assert not result.stdout and contents(folder) == before


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"train m.csv {HOUGH11} -o", "out.hcm"),
        (f"features m.csv {HOUGH11} -o", "out.csv"),
        (f"evaluate m.csv {HOUGH11} --repeats 1 --predictions", "out.csv"),
        (f"audit m.csv {HOUGH11} -o", "out.csv"),
        ("compare a.wav --centre-hz 2700 --classes 6 --threshold 2 --waveform", "out.vcd"),
        *(("edges a.wav --plot", f"out.{kind}") for kind in ("png", "svg", "pdf")),
    ],
)
def test_only_an_empty_file_or_an_earlier_result_is_replaced(cli, folder, line, name):
    picture = io.BytesIO()
    Figure().savefig(picture, format=name[4:] if "plot" in line else "png")
    predictions = b"path,label,predicted,probability,repeat,part,skipped\n"
    other_kind = b"path,label,mean,skipped\n" if "evaluate" in line else predictions
    for content in b"My thesis", (folder / "m.csv").read_bytes(), picture.getvalue(), other_kind:
        (folder / name).write_bytes(content)
        result = cli(*line.split(), name)
        assert result.exit_code == 2 and "that houghchip wrote" in result.stderr
        assert (folder / name).read_bytes() == content and not result.stdout
    (folder / name).write_bytes(b"")
    for _ in range(2):
        before = (folder / name).stat().st_ino
        assert cli(*line.split(), name).exit_code == 0 and (folder / name).stat().st_ino != before


def test_a_report_replaces_an_earlier_one_but_not_what_the_user_put_there(cli, folder):
    words = f"study m.csv {HOUGH11} --classifier lda --repeats 1 -o out".split()
    assert cli(*words).exit_code == 0 and (folder / "out" / "errors-random.csv").exists()
    assert cli(*words[:-4], "--unit", "clip", "--repeats", 1, "-o", "out").exit_code == 0
    assert not (folder / "out" / "errors-random.csv").exists()
    (folder / "out" / "notes.txt").write_text("mine")
    before, result = contents(folder), cli(*words)
    assert result.exit_code == 2 and "notes.txt" in result.stderr and contents(folder) == before


@pytest.mark.parametrize("name", [name for section in COMMANDS.values() for name in section])
def test_every_option_that_names_a_file_to_write_is_guarded(name, monkeypatch):
    command = main.get_command(None, name)
    files = [p for p in command.params if isinstance(p.type, click.Path) and not p.type.dir_okay]
    assert all(isinstance(part.type, OutputFile) for part in files)
    monkeypatch.setattr("houghchip.cli.outputs.guard", lambda *_: sys.exit("guarded"))
    with pytest.raises(SystemExit, match="guarded"):
        command.invoke(click.Context(command))


WRITE_A_FILE = [
    "train m.csv -o {}.hcm",
    "features m.csv -o {}.csv",
    "evaluate m.csv --predictions {}.csv",
    "evaluate m.csv --streams --for-chip --plot {}.png",
    "audit m.csv -o {}.csv",
    "sweep m.csv --plot {}.png",
    "compare a.wav --waveform {}.vcd",
    "record --port absent -o {}.wav",
    "demo --picture {}.png",
    "edges a.wav --plot {}.png",
    "picture a.wav -o {}.png",
    "segment a.wav --plot {}.png",
    "detect a.wav --plot {}.png",
    "transcribe a.wav -o {}.mid",
    "transcribe a.wav --plot {}.png",
    "verilog -o {}.v",
]
WRITE_A_FOLDER = [
    "study m.csv -o {}",
    "events a.wav -o {}",
    "events m.csv -o {}",
    "build --board icestick -o {}",
    "asic --liberty m.csv -o {}",
    "verilog -o {}",
    "verilog --tiny-tapeout -o {}",
]
#: Runs command lines as an ordinary user would, since root may write to any folder. It gives up
#: all of root's capabilities but keeps its user number, so that it can still read this checkout.
WITHOUT_PRIVILEGES = """
import ctypes, json, sys
header, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
assert ctypes.CDLL(None).capset(header, no_capabilities) == 0
from click.testing import CliRunner
from houghchip.cli import main
results = [CliRunner().invoke(main, line.split()) for line in sys.argv[1:]]
print(json.dumps([[result.exit_code, result.stdout, result.stderr] for result in results]))
"""


def test_a_read_only_output_is_refused_before_any_work(cli, folder):
    for line in WRITE_A_FILE:
        words = line.format("kept").split()
        (folder / words[-1]).touch(0o444)
        result = cli(*words)
        assert (result.exit_code, result.stdout) == (2, ""), line
        assert result.stderr == f"houghchip: {words[-1]} cannot be written: it is read-only\n"
        assert not (folder / words[-1]).read_bytes()


def test_an_output_under_a_file_is_refused_before_any_work(cli, folder):
    for line in WRITE_A_FILE + WRITE_A_FOLDER:
        result = cli(*line.format("b.wav/new/out").split())
        assert (result.exit_code, result.stdout) == (2, ""), line
        assert re.fullmatch(r".* cannot be written: .*b.wav is not a folder\n", result.stderr)


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(folder):
    (folder / "locked").mkdir(0o555)
    lines = [line.format("locked") for line in WRITE_A_FOLDER]
    for path in "locked/out", "locked/new/out":
        lines += [line.format(path) for line in WRITE_A_FILE + WRITE_A_FOLDER]
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PRIVILEGES, *lines])
    for line, (code, stdout, stderr) in zip(lines, json.loads(printed), strict=True):
        assert (code, stdout) == (2, ""), line
        assert re.fullmatch(r".* cannot be written: .*locked \(Permission denied\)\n", stderr)


@pytest.mark.parametrize(
    ("line", "last"),
    [
        ("transcribe a.wav -o out/notes.mid --plot out/roll.png", "roll.png"),
        ("verilog --centre-hz 2700 --classes 6 --threshold 2 -o out/core.v", "core.core"),
        ("verilog --tiny-tapeout -o out", "vectors.json"),
        ("demo --backend fast --picture out/edges.png", "edges-melody.png"),
        (f"study m.csv {HOUGH11} --classifier lda --repeats 1 -o out", "errors-random.csv"),
    ],
)
def test_no_output_is_replaced_if_a_later_one_fails(cli, folder, monkeypatch, line, last):
    def inodes():
        return {path: path.stat().st_ino for path in (folder / "out").rglob("*")}

    def fill_the_disk(path):
        if path.name == last:
            raise OSError(errno.ENOSPC, "No space left on device")
        return atomic_path(path)

    assert cli(*line.split()).exit_code == 0
    before, atomic_path = inodes(), store.atomic_path
    monkeypatch.setattr(store, "atomic_path", fill_the_disk)
    result = cli(*line.split())
    assert result.exit_code == 2 and "No space left" in result.stderr
    assert inodes() == before
