"""A core's Verilog for a chip: SRAM macros, no initial values, and clocks that can be gated."""

import re
from typing import NamedTuple

from houghchip.hw.asic.liberty import Library
from houghchip.hw.asic.memories import MacroMemory, Shape, best_shape
from houghchip.hw.convert import Ram, to_verilog
from houghchip.hw.flow.tidy import tidy, without_initial_values
from houghchip.model.errors import InputError

#: A larger memory is refused without a macro: it would take an hour, and nobody would build it so.
MOST_BITS_IN_CELLS = 32_768
#: This follows the export's own description.
CHANGES = """\
// houghchip asic has changed this export for a chip. No register has an initial value, a reset is
// part of its register's enable, and a RAM either has only the words in use or is in macros.v.
"""


class Memory(NamedTuple):
    ram: Ram
    #: None for flip-flops.
    shape: Shape | None


class Sources(NamedTuple):
    top: str
    #: The exported core, without the modules of the RAMs that macros replace.
    core: str
    #: Those modules, with the same names and ports, as wrappers of the macros.
    macros: str
    memories: list[Memory]


def with_macros(
    exported: str, top: str, rams: list[Ram], library: Library, save_power: bool = True
) -> Sources:
    """Build each RAM of an exported core from macros, unless flip-flops are smaller.

    Raises InputError if a large one fits no macro.
    """
    memories = [Memory(ram, _shape(ram, library, save_power)) for ram in rams]
    core = _with_resets_inside_enables(exported).replace("`timescale", f"{CHANGES}`timescale", 1)
    wrappers = []
    for ram, shape in memories:
        name = ram.module_name(top)
        (module,) = re.findall(rf"(?ms)^(?:// [^\n]*\n)*module {name}\(.*?^endmodule\n", core)
        if shape is None:
            core = core.replace(module, _with_used_words_only(module, ram))
        else:
            core = core.replace(module, f"// {name} is in macros.v.\n")
            wrapper = to_verilog(MacroMemory(shape, ram.ports), name, compact=True)
            about = f"// {ram.used_words} words of {ram.width} bits, in {shape}.\n"
            wrappers.append(wrapper.replace("module ", f"{about}module ", 1))
    macros = "// Written by houghchip asic. Each module is a RAM of core.v, made of SRAM macros.\n"
    macros += tidy("".join(wrappers)) if wrappers else "// This core needs none.\n"
    return Sources(top, without_initial_values(core), without_initial_values(macros), memories)


def _with_resets_inside_enables(text: str) -> str:
    """A gated clock must run during a reset too. Yosys's `clockgate` does not see to that."""
    register = (
        r"(?m)^    if \((?P<reset>.*)\) (?P<name>.*) <= (?P<start>.*);\n"
        r"    else if \((?P<enable>.*)\) (?P=name) <= (?P<next>.*);$"
    )
    gated = r"    if (\g<reset> || \g<enable>) \g<name> <= \g<reset> ? \g<start> : \g<next>;"
    return re.sub(register, gated, text)


def _shape(ram: Ram, library: Library, save_power: bool) -> Shape | None:
    shape = None
    if ram.is_plain:
        shape = best_shape(library, ram.used_words, ram.width, "addr" in ram.ports, save_power)
    bits = ram.used_words * ram.width
    if shape is None and bits > MOST_BITS_IN_CELLS:
        raise InputError(
            f"the memory {'.'.join(ram.path)} has {bits:,} bits, too many for flip-flops, and no "
            "SRAM macro in the Liberty files fits it. Add those of macros with IHP's pins"
        )
    return shape


def _with_used_words_only(module: str, ram: Ram) -> str:
    """The RTL rounds a depth up to a power of two, which is free only in a block RAM."""
    module = module.replace(f"A RAM of {ram.depth} words", f"A RAM of {ram.used_words} words")
    return module.replace(f"words [{ram.depth - 1}:0];", f"words [{ram.used_words - 1}:0];")
