"""The choice among Liberty files, and the refusal of those that cannot serve."""

import gzip
import re
from pathlib import Path

import pytest

from houghchip.hw.asic.liberty import read_library
from houghchip.model.errors import InputError

pytestmark = pytest.mark.fpga

TOY = Path(__file__).with_name("toy.lib")


def test_a_folder_gives_its_typical_corner_unless_another_is_named(tmp_path):
    slow = TOY.read_text().replace("nom_voltage : 2", "nom_voltage : 1.6")
    (tmp_path / "a_slow.lib").write_text(slow.replace("\n", "\r\n"), "utf-8-sig")
    (tmp_path / "b_typ.lib.gz").write_bytes(gzip.compress(TOY.read_bytes()))
    (tmp_path / "._b_typ.lib").write_bytes(b"\0\5\26\7")
    (tmp_path / "spice.lib").write_text(".model nmos nmos level=1")
    library = read_library([tmp_path])
    assert library.main.volts == 2 and [x.path.name for x in library.passed_over] == ["a_slow.lib"]
    library = read_library([tmp_path, tmp_path / "a_slow.lib"])
    assert library.main.volts == 1.6 and len(library.passed_over) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"(?s).*", "", "is not a Liberty file"),
        (r"(?s)  cell \(GATE.*", "", "is damaged or cut short: line 43"),
        (r"(?s)    pin \(Q.*", "", "is damaged or cut short"),
        (r'"20, 70", ', "", "the cell INVERTER cannot be read"),
        (r"area : 5", "area : five", "the cell GATE cannot be read"),
        (r"!\(A B\)", "!(A B", "the cell NAND cannot be read"),
        (r'related_pin : "A"', 'related_pin : "Z"', "the cell INVERTER cannot be read"),
        (r'"1ps"', '"1 furlong"', "its header cannot be read"),
        (r"nom_voltage : 2;", "", "states no supply voltage"),
        (r"ff \(IQ", "latch (IQ", "there is no flip-flop"),
        (r"area : 3;", "dont_use : true;", "has no buffer cell"),
        (r"pin \(A, B\)", "pin (A)", "has no logic gate"),
        (r"internal_power", "other_power", "has no tables of internal power"),
    ],
)
def test_a_damaged_or_unfit_liberty_file_is_named_with_the_cause(tmp_path, old, new, message):
    (path := tmp_path / "cells.lib").write_text(re.sub(old, new, TOY.read_text()))
    with pytest.raises(InputError, match=message) as raised:
        read_library([path])
    assert str(path) in str(raised.value)
