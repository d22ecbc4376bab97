"""Maps a core to a library's cells. yosys runs three times, with its netlist edited in between."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from houghchip.hw.asic.gating import gate_clocks
from houghchip.hw.asic.liberty import Library, read_text
from houghchip.hw.asic.memories import MacroMemory, Shape, best_shape
from houghchip.hw.asic.netlist import CONTROL, Instance, Json, Label, Netlist
from houghchip.hw.convert import to_rtlil
from houghchip.hw.flow import toolchain
from houghchip.model.errors import InputError

#: A larger memory is refused without a macro: it would take an hour, and nobody would build it so.
MOST_BITS_IN_CELLS = 32_768
#: These modules only hold stages together.
WRAPPERS = "core", "frames"

# A chip has no initial values, and the cores need none. ROMs become logic.
ELABORATE = """
hierarchy -auto-top; proc -norom; flatten -noscopeinfo; setattr -unset init
memory_collect; opt_clean; memory_map -rom-only
"""
# A reset becomes part of the enable and of the data, so that it passes a clock gate.
TO_SINGLE_BITS = """
hierarchy -top top; proc -norom; flatten -noscopeinfo; setattr -unset init; memory_map
{label_memories}
opt; wreduce; peepopt; alumacc; opt -fast -full; techmap; opt -fast
dfflegalize -cell $_DFF_P_ x -cell $_DFFE_PP_ x -cell $_SDFF_PP?_ x -cell $_SDFFCE_PP?P_ x
dffunmap -srst-only; opt_merge; opt_clean -purge
"""
TO_CELLS = """
hierarchy -top top; techmap; dffunmap; dfflibmap {liberty}
abc {liberty} -script abc.script -constr abc.constr; opt_clean -purge
"""
# For the least area, since the clock is slow. Buffers keep every fan-out small.
ABC_SCRIPT = "strash\ndch\nmap -a\ntopo\nbuffer -p -N 10\n"


class Memory(NamedTuple):
    name: str
    depth: int
    width: int
    #: None for flip-flops.
    shape: Shape | None


def synthesise(
    source: Path, library: Library, *, gated: bool = True, wire_pf: float | None = None
) -> tuple[Netlist, list[Memory]]:
    """Map a file of RTLIL or Verilog, whose clock is `clk`. Its folder serves for scratch files.

    Unless `gated`, nothing is done to save power. Raises InputError if a large memory fits no
    macro, and ToolError if yosys fails.
    """
    folder, language = source.parent, "rtlil" if source.suffix == ".il" else "verilog"
    module = _yosys(folder, f"read_{language} {source.name}{ELABORATE}")

    memories: list[Memory] = []
    read_macros = label_memories = ""
    for name, cell in list(module["cells"].items()):
        path = _path(name)
        stage = re.sub(r"_\d+$", "", next((x for x in path if x not in WRAPPERS), CONTROL))
        if cell["type"] != "$mem_v2":
            cell["attributes"] = {"src": str(Label(stage, "logic"))}
            continue
        # Whatever the memory becomes has this tag in its name, and so can be labelled.
        tag = f"memory_{len(memories)}_"
        label_memories += f'setattr -set src "{Label(stage, "memory")}" c:*{tag}*\n'
        memories.append(_plan(".".join(x for x in path if x not in WRAPPERS), cell, library, gated))
        del module["cells"][name]
        module["cells"][tag] = _built(memories[-1], cell, folder / f"{tag}.il")
        read_macros += f"read_rtlil {tag}.il\n" if memories[-1].shape else ""

    # yosys sees only the files in its own folder.
    logic = dict.fromkeys(
        library.sources[x.name] for x in library.cells.values() if not x.is_memory
    )
    macros = dict.fromkeys(library.sources[x.shape.macro.name] for x in memories if x.shape)
    files = {liberty: f"cells_{n}.lib" for n, liberty in enumerate(logic | macros)}
    for liberty, name in files.items():
        (folder / name).write_text(read_text(liberty.path), "utf-8")
    read_cells = "".join(f"read_liberty -lib -nooverwrite {name}\n" for name in files.values())

    script = read_cells + read_macros + TO_SINGLE_BITS.format(label_memories=label_memories)
    module = _yosys(folder, script, module)
    if gated and (gates := library.usable("is_clock_gate")):
        gate_clocks(module, gates[0])

    (folder / "abc.script").write_text(ABC_SCRIPT)
    # Unless it knows what drives them, abc leaves the flip-flops' outputs without buffer trees.
    driver = library.usable("is_buffer")[0].name
    (folder / "abc.constr").write_text(f"set_driving_cell {driver}\nset_load 10\n")
    options = " ".join(f"-liberty {files[liberty]}" for liberty in logic)
    module = _yosys(folder, read_cells + TO_CELLS.format(liberty=options), module)

    inputs, outputs = (
        {name: _nets(x["bits"]) for name, x in module["ports"].items() if x["direction"] == side}
        for side in ("input", "output")
    )
    return Netlist(library, list(_instances(module, library)), inputs, outputs, wire_pf), memories


def _yosys(folder: Path, script: str, module: Json | None = None) -> Json:
    """Run a script, on `module` if there is one, and return the top module that it leaves."""
    if module:
        (folder / "in.json").write_text(json.dumps({"modules": {"top": module}}))
        script = f"read_json in.json\n{script}"
    (folder / "script.ys").write_text(f"{script}rename -top top; json -o out.json top")
    toolchain.run("yosys", "-q", "script.ys", cwd=folder)
    result: Json = json.loads((folder / "out.json").read_text())["modules"]["top"]
    return result


def _path(name: str) -> list[str]:
    """Return the instances that hold a flattened cell, and for a memory also its own name."""
    hierarchy = re.sub(r"\$(flatten|memory)\b", "", name).lstrip("$").partition("$")[0]
    return re.findall(r"[a-zA-Z_]\w*", hierarchy)


def _plan(name: str, cell: Json, library: Library, gated: bool) -> Memory:
    def number(key: str) -> int:
        return int(cell["parameters"][key], 2)

    pins, width = cell["connections"], number("WIDTH")
    # The RTL rounds a depth up to a power of two, and may say how much of that it uses.
    depth = int(cell["attributes"].get("used_words", cell["parameters"]["SIZE"]), 2)
    is_plain = (
        number("RD_PORTS") == number("WR_PORTS") == number("RD_CLK_ENABLE") == 1
        and not number("RD_TRANSPARENCY_MASK")
        and len(set(pins["WR_EN"])) == 1
    )
    single_port = pins["RD_ADDR"] == pins["WR_ADDR"]
    shape = best_shape(library, depth, width, single_port, gated) if is_plain else None
    if not shape and depth * width > MOST_BITS_IN_CELLS:
        raise InputError(
            f"the memory {name} has {depth * width:,} bits, too many for flip-flops, and no SRAM "
            "macro in the Liberty files fits it. Add those of macros with IHP's pins"
        )
    return Memory(name, depth, width, shape)


def _built(memory: Memory, cell: Json, file: Path) -> Json:
    """Return what replaces a memory's cell. Macros go into `file`, as a module of that name."""
    pins = cell["connections"]
    if memory.shape:
        macros = MacroMemory(memory.shape, len(pins["RD_ADDR"]), memory.width)
        file.write_text(to_rtlil(macros, file.stem))
        return {"type": file.stem, "connections": {x: pins[x] for x in macros.signature.members}}
    changes = {"MEMID": f"\\{file.stem}", "SIZE": memory.depth}
    changes |= {"INIT": "x", "RD_INIT_VALUE": "x" * len(pins["RD_DATA"])}
    return cell | {"parameters": cell["parameters"] | changes}


def _nets(bits: list[int | str]) -> list[int]:
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


def _instances(module: Json, library: Library) -> Iterator[Instance]:
    for found in module["cells"].values():
        cell, label = library.cells[found["type"]], Label.of(found)
        nets: dict[str, int] = {}
        for port, bits in found["connections"].items():
            nets |= dict(
                zip([port] if port in cell.pins else cell.bus(port), _nets(bits), strict=False)
            )
        is_labelled = cell.state or cell.is_memory or cell.is_clock_gate
        yield Instance(cell, nets, label.stage, label.kind if is_labelled else "logic")
