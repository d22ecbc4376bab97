"""Prepares yosys's Verilog for a user's tools: it waives lint rules, and mends what no waiver can.

The patterns know only what `to_verilog` writes with `compact`.
"""

import re
import textwrap

MODULE = r"(?ms)^module (\w+).*?^endmodule$"
#: A plain name, or an escaped one with the space that ends it.
NAME = r"(?:\w+|\\\S+ )"
#: Verilator's rules that yosys's output breaks by design. Verilator refuses a rule that it does not
#: know, so these are names that old and new releases share.
WAIVERS = {
    "DECLFILENAME": "all the modules of a core are in this one file",
    "WIDTH": "operands are extended and results are cut by Verilog's own rules",
    "UNUSED": "some bits are rounded off, or belong to a wider port or word",
    "VARHIDDEN": "an instance and a signal inside it may share a name",
    "CASEOVERLAP": "a multiplexer's select is one-hot, so no two of its cases are ever true",
}


def tidy(verilog: str) -> str:
    """Return the same modules with the same logic, but for RAMs that start unknown."""
    modules = re.sub(MODULE, lambda module: _module(module[0]), verilog)
    waivers = "".join(
        f"/* verilator lint_off {rule} */  // {why}\n" for rule, why in WAIVERS.items()
    )
    return (
        f"`timescale 1ns / 1ps\n/* verilator lint_save */\n{waivers}\n"
        f"{modules}/* verilator lint_restore */\n"
    )


def without_initial_values(tidied: str) -> str:
    """Return modules whose registers start unknown, as they do on a chip. Tables keep theirs."""
    return re.sub(rf"(?m)^  initial {NAME} = .*\n", "", tidied)


def _module(text: str) -> str:
    # A newer Verilator reports a value in a declaration, by a rule that an older one lacks.
    text = re.sub(rf"(?m)^(  reg (?:\[\S+ )?({NAME})) = ", r"\1;\n  initial \2 = ", text)
    return _about_memory(text) + _without_zeroed_ram(text)


def _without_zeroed_ram(text: str) -> str:
    """The zeros take a line a word, and keep a RAM out of an iCE40's SPRAM and out of an ASIC."""
    if "write_data" not in text:
        return text
    return re.sub(r"  initial begin\n(    words\[\d+\] = \d+'[hd]0+;\n)+  end\n", "", text)


def _about_memory(text: str) -> str:
    """Return the comment for a memory's module: what a macro in its place must do."""
    size = re.search(r"(?m)^  reg (?:\[(\d+):0\] )?words \[(\d+):0\];", text)
    if size is None:
        return ""
    kind = "RAM" if "write_data" in text else "ROM"
    facts = [f"A {kind} of {int(size[2]) + 1} words of {int(size[1] or 0) + 1} bits."]
    facts.append("Its read is registered." if "posedge" in text else "Its read is not registered.")
    if "read_en" in text:
        facts.append("Without read_en, read_data holds.")
    if "no_rw_check" in text:
        facts.append("What a word reads while it is written does not matter.")
    return "".join(f"// {line}\n" for line in textwrap.wrap(" ".join(facts), 97))
