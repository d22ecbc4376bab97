import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import houghchip as hc
from houghchip import store
from houghchip.cli.hardware import verilog as command
from houghchip.hw.cores import vectors
from houghchip.hw.flow import exports, toolchain
from houghchip.hw.recogniser.vectors import BENCH_FRONT_END, tiny_recogniser
from houghchip.model.recogniser.capacity import Capacity
from houghchip.model.recogniser.image import to_image
from houghchip.sim.benches.run import require_icarus

SMALL = ("--centre-hz", 1300, "--classes", 12, "--threshold", 2)
AWKWARD_LABELS = 'a "b"\\', "*/ ??/\n`define x\x001", "Flöte %s {{ 1 }}"
AWKWARD_NOTICE = (
    "Music by Röver, CC BY-SA 4.0\nsynthesis translate_off\rverilator lint_bad\f*/ /* ??/\n"
    f'`error "x"\\\n#error x\x00\ud800 {{{{ 1 }}}} {"long" * 9000}'
)


def simulate(folder, *options):
    require_icarus()
    subprocess.run(
        ["iverilog", *options, "-o", "bench", *folder.glob("*.v")], cwd=folder, check=True
    )
    return subprocess.run(["vvp", "bench"], cwd=folder, capture_output=True, text=True)


def lint(*words):
    ran = subprocess.run(["verilator", "--lint-only", "-Wall", *words], capture_output=True)
    return ran.returncode, ran.stderr.decode()


def assert_ports_are_documented(text, name):
    top = re.search(rf"(?s)module {name}\(.*?endmodule", text)[0]
    declared = re.findall(r"(in|out)put (?:\[(\d+):0\] )?(\w+);", top)
    documented = re.findall(r"(?m)^// (\w+) +(in|out) +(\d+) ", text)
    assert sorted(documented) == sorted(
        (n, way, str(int(high or 0) + 1)) for way, high, n in declared
    )


@pytest.fixture
def small_model(monkeypatch):
    """Stands for any --model. Its front end is quick to simulate."""
    model = SimpleNamespace(
        recogniser=tiny_recogniser(BENCH_FRONT_END),
        labels=AWKWARD_LABELS,
        is_for_chip=True,
        about={"notice": AWKWARD_NOTICE},
    )
    monkeypatch.setattr(exports, "USUAL_CAPACITY", Capacity(1, 1))  # so it has just the room needed
    monkeypatch.setattr(command, "load_model", lambda _: model)
    return model.recogniser


@pytest.mark.parametrize(
    "options", ["--core parallel", "--core folded", "--loadable", "--loadable --bus axi"]
)
def test_the_bench_passes_and_notices_a_wrong_answer(cli, tmp_path, options):
    assert cli("verilog", "-o", tmp_path, *options.split(), *SMALL).exit_code == 0
    assert_ports_are_documented((tmp_path / "houghchip_array.v").read_text(), "houghchip_array")
    assert re.match(r"PASS: \d\d+ edges", simulate(tmp_path, "-g2005").stdout)

    answers = tmp_path / "houghchip_array_edges.hex"
    lines = answers.read_text().splitlines()
    lines[20] = f"{int(lines[20], 16) ^ 1:x}"
    answers.write_text("\n".join(lines))
    result = simulate(tmp_path)
    assert result.returncode
    assert "FAIL: output 20 " in result.stdout

    answers.unlink()
    assert "FAIL: cannot read" in simulate(tmp_path).stdout


def test_vectors_from_a_recording_go_beside_a_named_file(cli, save, tmp_path):
    config = hc.ChipConfig(1300, classes=12, threshold=2)
    note = save("note.wav", vectors.rough_edges(config, 300, seed=0))
    result = cli("verilog", "-o", tmp_path / "my chip.v", "--vectors", note, *SMALL)
    names = [Path(line).name for line in result.stdout.splitlines()]
    endings = ".v", "_bench.v", "_samples.hex", "_edges.hex", ".core"
    assert names == [f"my chip{ending}" for ending in endings]
    edges = hc.detect_edges(hc.load(note), config)
    assert simulate(tmp_path).stdout.startswith(f"PASS: {len(edges)} edges in 300 samples")


@pytest.mark.parametrize(
    "options", [SMALL, ("--pattern", "0.1,0.2,0.3,0.4,0.5,1", "--max-gain", 4, "--bus", "axi")]
)
def test_the_text_is_prefixed_documented_and_repeatable(cli, options):
    text = cli("verilog", "--prefix", "left_", *options).stdout
    modules = re.findall(r"(?m)^module (\S+?)\(", text)
    assert len(modules) > 8
    assert all(re.fullmatch(r"left_array\w*", name) for name in modules)

    assert_ports_are_documented(text, "left_array")
    assert not re.search(r"\.py\b|site-packages", text)
    assert sys.prefix not in text
    assert cli(*re.search(r"//   houghchip (.*)", text)[1].split()).stdout == text


@pytest.mark.parametrize("prefix", ["", "9lives", "a b", "a;b", "../up", "é"])
def test_a_prefix_that_is_no_name_is_refused(cli, tmp_path, prefix):
    result = cli("verilog", "--prefix", prefix, "-o", tmp_path / "out")
    assert result.exit_code == 2
    assert "a prefix is" in result.stderr
    assert not any(tmp_path.iterdir())


def test_vectors_without_an_edge_are_refused(cli, save, tmp_path):
    result = cli("verilog", "-o", tmp_path / "out", "--vectors", save("s.wav", np.zeros(99)))
    assert result.exit_code == 2
    assert "would check nothing" in result.stderr


@pytest.mark.parametrize(
    "name", ["top.v", "top_bench.v", "top_samples.hex", "top_edges.hex", "top.core", "top.h"]
)
def test_a_file_of_the_users_is_not_replaced(cli, tmp_path, name):
    (tmp_path / name).write_text("// mine")
    result = cli("verilog", "-o", tmp_path / "top.v", "--bus", "axi", *SMALL)
    assert result.exit_code == 2
    assert f"{name} exists and is not an export" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["// mine"]


def test_earlier_output_is_replaced(cli, tmp_path):
    for prefix in ("first", "second"):
        assert cli("verilog", "-o", tmp_path / "top.v", "--prefix", prefix, *SMALL).exit_code == 0
    assert "module second_array(" in (tmp_path / "top.v").read_text()


def test_a_failure_leaves_the_earlier_export_whole(cli, tmp_path, monkeypatch):
    def write(path, content, original=store.write):
        if path.suffix == ".core":
            raise OSError("the disk is full")
        original(path, content)

    assert cli("verilog", "-o", tmp_path / "top.v", "--bus", "axi", *SMALL).exit_code == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(store, "write", write)
    assert cli("verilog", "-o", tmp_path / "top.v", "--core", "folded").exit_code == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_file_of_an_earlier_export_stays_beside_a_new_core(cli, tmp_path, small_model):
    assert cli("verilog", "-o", tmp_path / "top.v", "--model=m", "--bus=axi").exit_code == 0
    written = cli("verilog", "-o", tmp_path / "top.v", *SMALL).stdout.splitlines()
    assert set(tmp_path.iterdir()) == set(map(Path, written))
    for name in "top.h", "top_image.hex":
        (tmp_path / name).write_text("// mine")
    (tmp_path / "top.h").chmod(0o444)
    assert cli("verilog", "-o", tmp_path / "top.v", *SMALL).exit_code == 0
    assert (tmp_path / "top.h").read_text() == (tmp_path / "top_image.hex").read_text() == "// mine"


def test_an_earlier_bench_vouches_only_for_its_own_vectors(cli, tmp_path, small_model):
    assert cli("verilog", "-o", tmp_path / "top.v", *SMALL).exit_code == 0
    (mine := tmp_path / "top_image.hex").write_text("00")
    result = cli("verilog", "-o", tmp_path / "top.v", "--model", "m")
    assert (result.exit_code, mine.read_text()) == (2, "00")
    mine.unlink()
    for _ in range(2):
        assert cli("verilog", "-o", mine.with_name("top.v"), "--model=m", "--bus=axi").stdout


@pytest.mark.parametrize(
    ("options", "damage"),
    [("", "FAIL: output "), ("--loadable", "is refused"), ("--bus axi", "is refused")],
)
def test_a_recognisers_bench_passes_and_notices_a_damaged_model(
    cli, tmp_path, small_model, options, damage
):
    assert cli("verilog", "--model", "m", "-o", tmp_path, *options.split()).exit_code == 0
    text = (tmp_path / "houghchip_recogniser.v").read_text()
    assert_ports_are_documented(text, "houghchip_recogniser")
    rules = "-g2012" if options else "-g2005"
    assert re.match(r"PASS: 8 scores and [1-9] spans? in 1536 ", simulate(tmp_path, rules).stdout)

    lines = (image := tmp_path / "houghchip_recogniser_image.hex").read_text().split()
    at = -5 if options else -2  # the last class's shift is a byte of its own, or the top of a word
    lines[at] = "00" + lines[at][2:]
    image.write_text("\n".join(lines))
    assert damage in simulate(tmp_path).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--loadable --core parallel", "only the folded core"),
        ("--model m --core folded -o out", "applies to an array"),
        ("--model m --threshold 3 -o out", "applies to an array"),
        ("--model m", "name a folder with -o"),
        ("--model m --vectors short.wav -o out", "shorter than one step"),
    ],
)
def test_options_that_cannot_work(cli, save, monkeypatch, tmp_path, small_model, options, message):
    monkeypatch.chdir(save("short.wav", np.ones(767) / 4, 16000).parent)
    result = cli("verilog", *options.split())
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "most_lines"),
    [
        ("--bus axi", 12_000),
        ("--loadable --bus axi", 2000),
        ("--pattern 0.1,0.7 --threshold 2 --max-gain 16", 2000),
        ("--core folded", 1000),
        ("--centre-hz 10000 --classes 2 --threshold 1", 1000),
        ("--core folded --centre-hz 10000 --classes 2 --threshold 1 --bus axi", 1500),
        ("--model instruments", 5000),
        ("--model instruments --bus axi", 6000),
    ],
)
def test_it_is_short_passes_the_lint_and_has_a_module_for_each_memory(
    cli, tmp_path, options, most_lines
):
    written = cli("verilog", "-o", tmp_path, *options.split()).stdout.splitlines()
    core, bench = map(Path, written[:2])
    assert lint(core) == lint("--timing", core, bench) == (0, "")
    text = core.read_text()
    assert text.count("\n") < most_lines
    waived = {"DECLFILENAME", "WIDTH", "UNUSED", "VARHIDDEN", "CASEOVERLAP"}
    assert set(re.findall(r"lint_off (\w+)", text)) == waived
    assert all("\n`timescale 1ns / 1ps\n" in file.read_text() for file in (core, bench))

    modules = re.findall(r"(?ms)^module \w+\((.*?)\);(.*?)^endmodule", text)
    memories = [module for module in modules if re.search(r"reg .* \[\d+:0\];", module[1])]
    assert len(memories) == len(re.findall(r"(?m)^// A R[AO]M of \d+ words of \d+ bits", text)) > 0
    for ports, body in memories:
        assert re.fullmatch(r"((clk|addr|(read|write)\d?_(addr|data|en))(, |$))+", ports)
        assert "write_data" not in ports or "initial begin" not in body, "a RAM starts unknown"
        assert len(re.findall(r"words\[\d+\] = ", body)) < 2000, "a line for each byte of a model"


def test_the_waivers_end_with_the_core_and_leave_other_faults_in_sight(cli, tmp_path):
    text, core = cli("verilog", "--core", "folded", *SMALL).stdout, tmp_path / "mine.v"
    core.write_text(f"{text}module mine;\n  wire a = 0;\nendmodule\n")
    assert "Signal is not used: 'a'" in lint("--top-module", "mine", core)[1]
    core.write_text(text.replace("endmodule", "wire a;\nwire b = a;\nendmodule", 1))
    assert "Signal is not driven: 'a'" in lint(core)[1]


@pytest.mark.fpga
@pytest.mark.parametrize(
    ("options", "ram", "sprams"),
    [
        ("--core folded", "counters", 0),
        ("--loadable", "pattern", 0),
        ("--model instruments --loadable", "states", 2),
    ],
)
def test_yosys_puts_every_ram_in_block_ram(cli, tmp_path, options, ram, sprams):
    (tmp_path / "core.v").write_text(cli("verilog", *options.split()).stdout)
    script = (
        "read_verilog core.v; synth_ice40 -spram -run :map_ffram; "
        "select -assert-none t:$mem_v2 r:WR_PORTS>0 %i; "
        f"select -assert-min 1 t:SB_RAM40_4K c:*{ram}* %i; "
        f"select -assert-min {sprams} t:SB_SPRAM256KA"
    )
    toolchain.run("yosys", "-q", "-p", script, cwd=tmp_path)


@pytest.mark.parametrize("compiler", ["cc -std=c99 -x c", "c++ -std=c++11 -x c++"])
def test_the_c_headers_compile_and_hold_the_model(cli, tmp_path, small_model, compiler):
    for options in ["--model", "m"], ["--loadable"]:
        assert cli("verilog", "-o", tmp_path, "--bus", "axi", *options).exit_code == 0
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "houghchip_array.h"
        #include "houghchip_recogniser.h"
        int main(void) {
            fwrite(houghchip_recogniser_image, 1, sizeof houghchip_recogniser_image, stdout);
            for (int n = 0; n < HOUGHCHIP_RECOGNISER_LABELS; n++)
                puts(houghchip_recogniser_labels[n]);
            return sizeof(struct houghchip_array_edge) != 8 || HOUGHCHIP_ARRAY_EDGES != 0x14;
        }
    """)
    strict = "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"
    subprocess.run([*compiler.split(), *strict, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    manual = (Path(__file__).parents[2] / "docs" / "verilog.md").read_text()
    (tmp_path / "manual.c").write_text(re.search(r"(?s)```c\n(.*?)```", manual)[1])
    subprocess.run([*compiler.split(), *strict, "-c", "manual.c"], cwd=tmp_path, check=True)
    labels = "".join(label.partition("\0")[0] + "\n" for label in AWKWARD_LABELS)
    assert subprocess.check_output([tmp_path / "main"]) == to_image(small_model) + labels.encode()


@pytest.mark.parametrize("options", ["", "--bus axi"])
def test_the_notice_goes_with_the_weights_as_text(cli, tmp_path, small_model, options):
    """Icarus, Verilator and the C compilers read the same notice in the other tests."""
    for _ in range(2):
        assert cli("verilog", "--model=m", "-o", tmp_path / "a.v", *options.split()).exit_code == 0
    notice = (tmp_path / "a.NOTICE").read_bytes().decode()
    assert "does not cover this model's weights" in notice
    assert AWKWARD_NOTICE.replace("\ud800", "?") in notice
    for name in ("a.v", "a.h") if options else ("a.v",):
        text = (tmp_path / name).read_text(encoding="ascii")
        quoted = "".join(map(json.loads, re.findall(r'(?m)^//   (".*")$', text)))
        assert "".join(quoted.split()) == "".join(notice.split()) and "(MIT licence)" not in text
    assert "a.NOTICE" in (tmp_path / "a.core").read_text()


def test_fusesoc_runs_the_bench_and_the_lint(cli, tmp_path, small_model):
    def run(target):
        fusesoc = Path(sys.executable).with_name("fusesoc")
        words = "--cores-root", "core", "run", "--target", target, "houghchip_recogniser"
        homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
        given = {"cwd": tmp_path, "env": os.environ | homes, "capture_output": True, "text": True}
        return subprocess.run([fusesoc, *words], **given)

    assert cli("verilog", "--model", "m", "-o", tmp_path / "core").exit_code == 0
    assert "PASS: 8 scores" in (result := run("sim")).stdout and not result.returncode
    assert not run("lint").returncode
    (tmp_path / "core" / "houghchip_recogniser_records.hex").write_text("0")
    assert run("sim").returncode
