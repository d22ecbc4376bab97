"""Maps a core to a library's cells. yosys runs three times, with its netlist edited in between."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from houghchip.hw.asic.gating import gate_clocks
from houghchip.hw.asic.hold import delay_short_paths
from houghchip.hw.asic.liberty import Library, read_text
from houghchip.hw.asic.netlist import CONTROL, Instance, Json, Label, Netlist, unused_net
from houghchip.hw.asic.sources import Sources
from houghchip.hw.flow import toolchain

#: These modules only hold stages together.
WRAPPERS = "core", "meter"

# Memories become flip-flops or logic. Every cell that this makes is named after its place.
ELABORATE = """
read_verilog core.v macros.v; hierarchy -top {top}; proc -norom; flatten -noscopeinfo
opt_expr -mux_undef; opt_reduce; opt_clean; memory_collect; memory_map
"""
# Any reset that yosys infers becomes part of the enable and the data, so that it passes a gate.
TO_SINGLE_BITS = """
hierarchy -top top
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


def synthesise(
    folder: Path,
    sources: Sources,
    library: Library,
    *,
    gated: bool = True,
    wire_pf: float | None = None,
) -> Netlist:
    """Map a core whose clock is `clk`, with `folder` for scratch files.

    Raises ToolError if yosys fails.
    """
    (folder / "core.v").write_text(sources.core, "utf-8")
    (folder / "macros.v").write_text(sources.macros, "utf-8")
    # yosys sees only the files in its own folder.
    logic = dict.fromkeys(
        library.sources[x.name] for x in library.cells.values() if not x.is_memory
    )
    shapes = [memory.shape for memory in sources.memories if memory.shape]
    macros = dict.fromkeys(library.sources[shape.macro.name] for shape in shapes)
    files = {liberty: f"cells_{n}.lib" for n, liberty in enumerate(logic | macros)}
    for liberty, name in files.items():
        (folder / name).write_text(read_text(liberty.path), "utf-8")
    read_cells = "".join(f"read_liberty -lib -nooverwrite {name}\n" for name in files.values())

    module = _yosys(folder, read_cells + ELABORATE.format(top=sources.top))
    memories = [memory.ram.path for memory in sources.memories]
    for name, cell in module["cells"].items():
        cell["attributes"] = {"src": str(_label(_path(name), memories))}

    module = _yosys(folder, read_cells + TO_SINGLE_BITS, module)
    gates = library.usable("is_clock_gate")
    if gated and gates:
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
    instances = list(_instances(module, library))
    delay_short_paths(instances, library, unused_net(module))
    return Netlist(library, instances, inputs, outputs, wire_pf)


def _yosys(folder: Path, script: str, module: Json | None = None) -> Json:
    """Run a script, on `module` if there is one, and return the top module that it leaves."""
    if module:
        (folder / "in.json").write_text(json.dumps({"modules": {"top": module}}))
        script = f"read_json in.json\n{script}"
    (folder / "script.ys").write_text(f"{script}rename -top top; json -o out.json top")
    toolchain.run("yosys", "-q", "script.ys", cwd=folder)
    result: Json = json.loads((folder / "out.json").read_text())["modules"]["top"]
    return result


def _path(name: str) -> tuple[str, ...]:
    """Return the instances that hold a flattened cell, and then its own name if it has one."""
    hierarchy = re.sub(r"\$(flatten|memory)\b", "", name).lstrip("$").partition("$")[0]
    return tuple(re.findall(r"[a-zA-Z_]\w*", hierarchy))


def _label(path: tuple[str, ...], memories: list[tuple[str, ...]]) -> Label:
    outermost = next((name for name in path if name not in WRAPPERS), CONTROL)
    stage = re.sub(r"_\d+$", "", outermost)  # the elements of an array are one stage
    is_in_memory = any(path[: len(memory)] == memory for memory in memories)
    return Label(stage, "memory" if is_in_memory else "logic")


def _nets(bits: list[int | str]) -> list[int]:
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


def _instances(module: Json, library: Library) -> Iterator[Instance]:
    for name, found in module["cells"].items():
        cell, label = library.cells[found["type"]], Label.of(found)
        nets: dict[str, int] = {}
        for port, bits in found["connections"].items():
            nets |= dict(
                zip([port] if port in cell.pins else cell.bus(port), _nets(bits), strict=False)
            )
        is_labelled = cell.state or cell.is_memory or cell.is_clock_gate
        kind = label.kind if is_labelled else "logic"
        yield Instance(cell, nets, label.stage, kind, name if cell.is_memory else "")
