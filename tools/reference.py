"""Writes docs/reference from the docstrings, signatures and click options: `make reference`."""

import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import click
from docstring_parser import Docstring, DocstringMeta, DocstringStyle, parse

from houghchip.cli import COMMANDS, main

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = """\
<!-- `make reference` writes this page from the code. Edit the code, not the page. -->
<!-- fmt:off -->"""

#: By section: the names of `houghchip`, and with their modules those that live deeper. List only
#: what a user calls, builds or gets back, because a listed name cannot move.
API = {
    "Recordings": ["load", "Recording"],
    "Edges and back ends": [
        *("ChipConfig", "detect_edges", "Edges", "compare", "sim.check.comparison:Comparison"),
        *("open_backend", "model.backend:Backend"),
    ],
    "Naming sounds": [
        *("load_model", "Model", "classify.base.verdict:Verdict"),
        *("classify.base.spans:Detected", "segment", "classify.segment.spans:Span"),
        *("find_events", "classify.cutting.events:Cutting"),
    ],
    "Melodies": ["transcribe", "Note", "write_midi"],
    "Training and scoring": [
        *("open_dataset", "classify.data:Dataset", "classify.data:Clip", "train", "evaluate"),
        *("classify.evaluation.scores:Evaluation", "classify.evaluation.detection:DetectionScores"),
    ],
    "scikit-learn estimators": [
        *("Features", "Net", "RDA", "LVQ", "PoissonModel", "report.lvq_picture:training_figure"),
    ],
    "Hardware": [
        "hw.recogniser.core:RecogniserCore",
        "hw.cores.loadable:settings",
        "model.pdm:decimate",
    ],
    "Errors": [
        *("model.errors:InputError", "model.errors:ToolError"),
        *("audio:AudioError", "audio:NothingToHear"),
    ],
}
#: Users get these back and never import them, so their modules are not published.
RESULTS = {"Comparison", "Backend", "Verdict", "Detected", "Span", "Evaluation", "DetectionScores"}
#: Classes of which only these members are public. The others serve the package itself.
MEMBERS = {
    "Model": ["classify", "detect", "save", "recogniser"],
    "Evaluation": ["summary", "score", "spread", "confusion", "predictions", "unscored"],
    "ChipConfig": ["span", "sine_table"],
    "Backend": ["edges", "stream", "recognise"],
    "RecogniserCore": [],
}
API_INTRODUCTION = """\
The short names are those of `import houghchip as hc`. [The Python guide](../python.md) has
examples."""
COMMANDS_INTRODUCTION = """\
`houghchip COMMAND --help` prints the same text. Results go to standard output, and progress and
messages to standard error. A command exits with 0 if all went well, 1 if a comparison found a
difference, and 2 if an input or option was bad."""


class Entry(NamedTuple):
    """A public function, class, method or property. `module` is empty for `houghchip` itself."""

    name: str
    module: str
    value: Any


def entry(place: str) -> Entry:
    module, _, name = place.rpartition(":")
    return Entry(name, module, pkgutil.resolve_name(f"houghchip{module and '.'}{module}:{name}"))


def members(owner: Entry) -> list[Entry]:
    """Return the public methods and properties of a class, without those of other libraries."""
    bases = (c for c in getattr(owner.value, "__mro__", ()) if c.__module__.startswith("houghchip"))
    kinds = property, cached_property, classmethod
    names = (
        name
        for base in bases
        for name, value in vars(base).items()
        if name[0] != "_" and (inspect.isfunction(value) or isinstance(value, kinds))
    )
    return [
        Entry(f"{owner.name}.{name}", owner.module, getattr(owner.value, name))
        for name in MEMBERS.get(owner.name, dict.fromkeys(names))
    ]


def parameters(value: Any) -> list[inspect.Parameter]:
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return []
    return [p for p in inspect.signature(value).parameters.values() if p.name != "self"]


def docstring(value: Any) -> Docstring:
    text = value.__doc__ or ""
    made_up = inspect.isclass(value) and text.startswith(f"{value.__name__}(")  # by dataclass
    return parse("" if made_up else text, DocstringStyle.NUMPYDOC)


def described_names(value: Any) -> set[str]:
    """Return the names under Parameters and Attributes."""
    lists = (item.arg_name.split(",") for item in docstring(value).params)
    return {name.strip(" *") for names in lists for name in names}


def faults(public: Entry) -> list[str]:
    """Return what a docstring lacks. A parameter needs an entry, or its `name` in the text."""
    doc, given = docstring(public.value), parameters(public.value)
    if not doc.description:
        return [f"{public.name} has no docstring"]
    known = described_names(public.value) | set(re.findall(r"`(\w+)`", doc.description))
    names = [p.name for p in given if p.kind is not p.VAR_KEYWORD]
    found = [f"{public.name} does not describe {name}" for name in names if name not in known]
    if len(names) == len(given):
        listed = (x.arg_name.split(", ") for x in doc.params if x.args[0] == "param")
        gone = {name for item in listed for name in item} - set(names)
        found += [f"{public.name} has no parameter {name}" for name in sorted(gone)]
    return found


def api_page() -> str:
    sections = {title: list(map(entry, places)) for title, places in API.items()}
    contents = [
        (_link(title), ", ".join(_link(_title(public), code=True) for public in entries))
        for title, entries in sections.items()
    ]
    blocks = ["# API reference", NOTICE, API_INTRODUCTION, _table(["Section", "Names"], contents)]
    for title, entries in sections.items():
        blocks.append(f"## {title}")
        for public in entries:
            blocks += [f"### `{_title(public)}`", *_describe(public, imported=True)]
            for member in members(public):
                blocks += [f"#### `{member.name}`", *_describe(member)]
    return "\n\n".join(blocks) + "\n"


def _title(public: Entry) -> str:
    return public.name if public.module else f"hc.{public.name}"


def _describe(public: Entry, imported: bool = False) -> Iterator[str]:
    doc = docstring(public.value)
    code = []
    if imported and public.module and public.name not in RESULTS:
        code.append(f"from houghchip.{public.module} import {public.name}")
    # A class that lists only its attributes is a result, which no caller builds.
    is_result = {item.args[0] for item in doc.params} == {"attribute"}
    is_result |= public.name in RESULTS
    if callable(public.value) and not is_result and (parameters(public.value) or not imported):
        code.append(_signature(_title(public) if imported else public.name.split(".")[1], public))
    if code:
        yield "```py\n" + "\n".join(code) + "\n```"
    yield doc.description.strip() if doc.description else ""
    for kind, items in groupby(doc.meta, lambda item: item.args[0]):
        yield _section(kind, list(items))


def _signature(name: str, public: Entry) -> str:
    def plain(parameter: inspect.Parameter) -> inspect.Parameter:
        # A factory or a whole design is too long to print, and a function's repr is an address.
        is_long = re.match(r"<(?!class)|\w+\(.{20}", repr(parameter.default))
        default = _Text("...") if is_long else parameter.default
        return parameter.replace(annotation=parameter.empty, default=default)

    parts = str(inspect.Signature(list(map(plain, parameters(public.value))))).replace("'", '"')
    lines = [name]
    for part in re.split(r"(?<=, )(?=[*a-zA-Z])", parts):
        if len(lines[-1] + part) > 90:
            lines[-1:] = lines[-1].rstrip(), " " * (len(name) + 1)
        lines[-1] += part
    return "\n".join(lines)


class _Text(str):
    __repr__ = str.__str__


def _section(kind: str, items: list[Any]) -> str:
    if kind in ("param", "attribute"):
        rows = [
            (", ".join(f"`{n}`" for n in x.arg_name.split(", ")), x.type_name or "", x.description)
            for x in items
        ]
        return _table(["Parameter" if kind == "param" else "Attribute", "Type", "Meaning"], rows)
    if kind == "examples":
        lines = (part for x in items for part in (x.snippet, x.description) if part)
        return "```pycon\n" + "\n".join(lines) + "\n```"
    return "\n\n".join(f"**{kind.capitalize()}** {_outcome(item)}" for item in items)


def _outcome(item: DocstringMeta) -> str:
    kind = getattr(item, "type_name", None)
    return ": ".join(filter(None, [kind and f"`{kind}`", item.description]))


def commands_page() -> str:
    contents = [
        (_link(name, code=True), text) for part in COMMANDS.values() for name, text in part.items()
    ]
    blocks = ["# Command reference", NOTICE, COMMANDS_INTRODUCTION]
    blocks.append(_table(["Command", "What it does"], contents))
    root = click.Context(main, info_name="houghchip")
    for title, names in COMMANDS.items():
        blocks.append(f"## {title}")
        for name in names:
            command = main.get_command(root, name)
            assert command
            context = command.context_class(command, root, name, **command.context_settings)
            usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
            options = (part for part in command.params if isinstance(part, click.Option))
            records = filter(None, (option.get_help_record(context) for option in options))
            blocks += [f"### `{name}`", f"```text\n{usage}\n```"]
            blocks.append(inspect.cleandoc(command.help or ""))
            blocks.append(_table(["Option", "Meaning", "Default"], map(_option, records)))
    return "\n\n".join(blocks) + "\n"


def _option(record: tuple[str, str]) -> tuple[str, str, str]:
    """Split a line of click's help, which ends in notes such as `[default: 4; x>=1]`."""
    usage, text = record
    notes = [part for found in re.findall(r"\[(.*?)\]", text) for part in found.split("; ")]
    limits = [note for note in notes if note.startswith("x>=")]
    default = "; ".join(note.removeprefix("default: ") for note in notes if note not in limits)
    meaning = re.sub(r"\[.*?\]", "", text)
    if choices := re.search(r" \[(.*)\]", usage):
        usage = usage.replace(choices[0], " NAME")
        meaning += f" One of {', '.join(f'`{name}`' for name in choices[1].split('|'))}."
    meaning += "".join(f" At least {limit.removeprefix('x>=')}." for limit in limits)
    return f"`{usage.removesuffix(' RANGE')}`", meaning, default


def _link(heading: str, code: bool = False) -> str:
    anchor = heading.lower().replace(".", "").replace(" ", "-")
    return f"[`{heading}`](#{anchor})" if code else f"[{heading}](#{anchor})"


def _table(header: list[str], rows: Iterable[Iterable[str | None]]) -> str:
    def cell(text: str | None) -> str:
        return " ".join((text or "").replace("\n- ", "<br>• ").split()).replace("|", r"\|")

    lines = ["| " + " | ".join(map(cell, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for page, render in PAGES.items():
        (FOLDER / page).write_text(render(), encoding="utf-8")
