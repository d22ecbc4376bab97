"""A core as Verilog for other designs, with a bench and vectors to check it by."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
from amaranth import Shape
from amaranth.lib import data, wiring

from houghchip import store
from houghchip.hw.bus.axi import SLOTS
from houghchip.hw.convert import to_verilog
from houghchip.hw.cores import Flat
from houghchip.hw.cores.interface import SAMPLE
from houghchip.hw.flow.exports import ArrayExport, Export, Word, words
from houghchip.hw.flow.tidy import tidy
from houghchip.hw.link.protocol import pack
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError
from houghchip.model.recogniser.capacity import WORD_BYTES

#: By its role, how the name of each file beside the core ends.
ENDINGS = {
    "bench": "_bench.v",
    "samples": "_samples.hex",
    "edges": "_edges.hex",
    "records": "_records.hex",
    "notice": ".NOTICE",
    "image": "_image.hex",
    "fusesoc": ".core",
    "driver": ".h",
}
#: How the templates start, in every version.
HEADERS = {
    "core": rb"\A// \w+_(array|recogniser): .*\n// Written by houghchip ",
    "bench": rb"\A// Plays samples into \w+ and checks its output against the golden model",
    "fusesoc": rb"\ACAPI=2:\n# Written by houghchip ",
    "driver": rb"\A/\* \w+_(array|recogniser): .*\n \* Written by houghchip ",
}


def write(
    output: Path, export: Export, prefix: str, streams: Iterable[Samples] | None
) -> list[Path]:
    """Write a core and all that goes with it, or nothing if that fails, and return the paths.

    `output` is the core's .v or .sv file, or a folder for it. The vectors come from `streams` or,
    if that is None, from the export's own. Raises InputError, before any work, if a file is in
    the way that an earlier call did not write.
    """
    top = top_name(export, prefix)
    if output.suffix.lower() not in (".v", ".sv"):
        output /= f"{top}.v"
    files = ExportFiles(output, export)
    files.save(files.texts(top, streams))
    return list(files.paths.values())


class ExportFiles:
    """The files of an export, which lie beside its `core` and start with that file's stem.

    Raises InputError if a file is in the way that no export wrote, and CannotWrite if one cannot
    be written.
    """

    def __init__(self, core: Path, export: Export, *, fusesoc: bool = True) -> None:
        if not re.fullmatch(r"[ !#-\[\]-~]+", core.stem):
            raise InputError(
                f'Verilog cannot open files named {core.stem!r}: use plain ASCII, no " or \\'
            )
        self._export = export
        self._possible = {role: core.with_name(core.stem + x) for role, x in ENDINGS.items()}
        self._possible["core"] = core
        roles = ["core", "bench", "samples"]
        roles += ["edges"] if isinstance(export, ArrayExport) else ["records", "notice"]
        roles += ["image"] if export.image else []
        roles += ["fusesoc"] if fusesoc else []
        roles += ["driver"] if export.axi else []
        self.paths = {role: self._possible[role] for role in roles}
        for role in roles:
            self._require_replaceable(role)

        #: An earlier export's files that this one lacks. They would not fit the new core.
        self._outdated = []
        for role, path in self._possible.items():
            if role not in roles and path.is_file() and path.stat().st_size:
                with suppress(InputError, store.CannotWrite):  # the user's own, or protected
                    self._require_replaceable(role)
                    self._outdated.append(path)

    def _require_replaceable(self, role: str) -> None:
        def is_listed(path: Path) -> bool:  # a file with no header is known by its bench
            bench = self._possible["bench"]
            return bench.is_file() and path.name.encode() in bench.read_bytes()

        store.require_replaceable(self._possible[role], "an export", HEADERS.get(role, is_listed))

    def texts(self, top: str, streams: Iterable[Samples] | None) -> dict[str, str]:
        """Return the text for each role. Raises InputError if the bench would check nothing."""
        export = self._export
        inputs, outputs = words(export, export.usual_streams() if streams is None else streams)
        summary = export.summary(outputs)
        given = _context(export, top)
        word = given["core"].o.payload.shape()
        if export.axi:
            slots = dict(zip(export.wrapper.FIELDS, SLOTS, strict=True))
            word = data.StructLayout(slots | {"last": 1})
        expected = "edges" if isinstance(export, ArrayExport) else "records"
        names = {role: path.name for role, path in self.paths.items()}
        given |= {
            "samples": len(inputs),
            "outputs": len(outputs),
            "summary": summary,
            "files": names | {"expected": names[expected]},
            "word": {name: field.width for name, field in word},
        }
        return {
            "core": _core(given),
            "bench": render("bench.v.j2", given),
            "samples": _hex(inputs, SAMPLE),
            expected: _hex(outputs, word),
            "image": _image_hex(export),
            "notice": getattr(export, "notice", ""),
            "fusesoc": render("fusesoc.core.j2", given),
            "driver": render("driver.h.j2", given) if export.axi else "",
        }

    def save(self, texts: Mapping[str, str], others: Mapping[Path, str | bytes] = {}) -> None:
        """Write the export and any `others`, or nothing if one of them fails."""
        contents = {**{path: texts[role] for role, path in self.paths.items()}, **others}
        with store.all_or_nothing():
            for path, content in contents.items():
                store.write(path, content)
        for path in self._outdated:
            path.unlink(missing_ok=True)


def top_name(export: Export, prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,199}", prefix):
        raise InputError(
            f"a prefix is a letter, then up to 199 letters, digits or underscores, not {prefix!r}"
        )
    return f"{prefix.rstrip('_')}_{export.name}"


def alone(export: Export, prefix: str = "houghchip") -> str:
    """Return a core as Verilog-2005, with its ports described. Modules start with `prefix`."""
    top = top_name(export, prefix)
    if export.has_rom:
        raise InputError("the model's ROM is a second file: name a folder with -o")
    return _core(_context(export, top))


def core_verilog(config: ChipConfig, core: str = "parallel") -> str:
    """Return an array as the module houghchip_array."""
    return alone(ArrayExport(config, core))


def _context(export: Export, top: str) -> dict[str, Any]:
    """Return the export's hardware, and all else that the templates need to describe it."""
    hardware = export.wrapper(export.core()) if export.axi else Flat(export.core())
    ports = {
        name: ("in" if member.flow == wiring.In else "out", Shape.cast(member.shape).width)
        for name, member in hardware.signature.members.items()
    }
    return {
        "export": export,
        "hardware": hardware,
        "core": hardware.core,
        "top": top,
        "prefix": top.rpartition("_")[0],
        "ports": ({} if export.axi else {"clk": ("in", 1), "rst": ("in", 1)}) | ports,
        "offsets": {register.name: register.offset for register in export.wrapper.REGISTERS},
        "version": metadata.version("houghchip"),
    }


def _core(given: dict[str, Any]) -> str:
    top, export = given["top"], given["export"]
    modules = tidy(to_verilog(given["hardware"], top, compact=True))
    if export.has_rom:
        rom_words = len(export.image) // WORD_BYTES
        modules = _with_rom_in_a_file(modules, top, given["files"]["image"], rom_words)
    return render(f"{export.name}.v.j2", given) + "\n" + modules


def _with_rom_in_a_file(text: str, top: str, name: str, size: int) -> str:
    """Replace a line for each word of the model by a parameter that names their file."""
    contents = rf"(?s)(\nmodule {top}_core_model\(.*?)  initial begin\n.*?  end\n"
    text = re.sub(contents, rf"\1  initial $readmemh(IMAGE_FILE, words, 0, {size - 1});\n", text)
    text = re.sub(rf"(?m)^  {top}_core(_model)? ", r"\g<0>#(.IMAGE_FILE(IMAGE_FILE)) ", text)
    parameter = f'  parameter IMAGE_FILE = "{name}";\n'
    heads = rf"(?m)^module {top}(_core|_core_model)?\(.*\n"
    return re.sub(heads, lambda line: line[0] + parameter, text)


def _image_hex(export: Export) -> str:
    """Return a line for each byte of the image or, for a ROM, for each of its words."""
    size, image = WORD_BYTES if export.has_rom else 1, export.image
    return "".join(f"{image[at : at + size][::-1].hex()}\n" for at in range(0, len(image), size))


def _hex(rows: Iterable[Word], layout: data.Layout) -> str:
    """Return a line for each row, with its first field in the lowest bits."""
    digits = -(-layout.size // 4)
    return "".join(f"{pack(layout, row):0{digits}x}\n" for row in rows)


def _c_string(text: str) -> str:
    """Return a literal in which no user's text can end the string or form a trigraph."""
    escaped = re.sub(rb"[^\w .,()+-]", lambda byte: b"\\%03o" % ord(byte[0]), text.encode())
    return f'"{escaped.decode()}"'


def render(template: str, given: Mapping[str, Any], package: str = "houghchip.hw.flow") -> str:
    """Fill in a file of the folder `templates` of `package`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    # A user's text goes into a comment only in quotes, so that it cannot be code or a pragma.
    environment.filters |= {"quoted": json.dumps, "c_string": _c_string}
    return environment.get_template(template).render(given)
