"""Writes docs/reference from the docstrings, signatures and click options: `make reference`."""

import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import click
from docstring_parser import Docstring, DocstringMeta, DocstringParam, DocstringStyle, parse

from houghchip.cli import main
from houghchip.cli.commands import COMMANDS

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
SIGNATURE_COLUMNS = 90  # a longer signature is wrapped
NOTICE = """\
<!-- `make reference` writes this page from the code. Edit the code, not the page. -->
<!-- fmt:off -->"""

#: By section: the names of `houghchip`, and with their modules those that live deeper. List only
#: what a user calls, builds or gets back, because a listed name cannot move.
API = {
    "Recordings": ["load", "Recording"],
    "Edges and back ends": [
        "ChipConfig",
        "detect_edges",
        "Edges",
        "compare",
        "sim.check.comparison:Comparison",
        "open_backend",
        "model.backend:Backend",
    ],
    "Naming sounds": [
        "load_model",
        "Model",
        "classify.base.verdict:Verdict",
        "classify.base.spans:Detected",
        "segment",
        "classify.base.spans:Span",
        "find_events",
        "classify.cutting.events:Cutting",
    ],
    "Melodies": ["transcribe", "Note", "write_midi"],
    "Training and scoring": [
        "open_dataset",
        "classify.data:Dataset",
        "classify.data:Clip",
        "train",
        "evaluate",
        "classify.evaluation.scores:Evaluation",
        "classify.evaluation.detection:DetectionScores",
    ],
    "scikit-learn estimators": [
        "Features",
        "Net",
        "RDA",
        "LVQ",
        "PoissonModel",
        "report.lvq_picture:training_figure",
    ],
    "Hardware": [
        "hw.recogniser.core:RecogniserCore",
        "hw.cores.loadable:settings",
        "model.pdm:decimate",
    ],
    "Errors": [
        "model.errors:InputError",
        "model.errors:ToolError",
        "audio:AudioError",
        "audio:NothingToHear",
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
    """Look up a name of API, which is either `name` or `module:name`."""
    module, _, name = place.rpartition(":")
    full_module = f"houghchip.{module}" if module else "houghchip"
    return Entry(name, module, pkgutil.resolve_name(f"{full_module}:{name}"))


def members(owner: Entry) -> list[Entry]:
    """Return the public methods and properties of a class, and none for a function."""
    if not inspect.isclass(owner.value):
        return []
    names = MEMBERS.get(owner.name, _member_names(owner.value))
    return [
        Entry(f"{owner.name}.{name}", owner.module, getattr(owner.value, name)) for name in names
    ]


def _member_names(cls: type) -> list[str]:
    """Return the names of a class's public members, without those of other libraries' bases."""
    names = []
    for base in cls.__mro__:
        if not base.__module__.startswith("houghchip"):
            continue
        for name, value in vars(base).items():
            is_member = isinstance(value, FunctionType | classmethod | property | cached_property)
            if is_member and not name.startswith("_") and name not in names:
                names.append(name)
    return names


def parameters(value: Any) -> list[inspect.Parameter]:
    """Return what a caller passes to a function or class. A property or an error has nothing."""
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if is_error or not callable(value):
        return []
    found = inspect.signature(value).parameters.values()
    return [parameter for parameter in found if parameter.name != "self"]


def docstring(value: Any) -> Docstring:
    text = value.__doc__ or ""
    if inspect.isclass(value) and text.startswith(f"{value.__name__}("):
        text = ""  # a dataclass with no docstring has its signature there
    return parse(text, DocstringStyle.NUMPYDOC)


def _kind(item: DocstringMeta) -> str:
    """Return the section that an item of a docstring is in, such as `param` or `returns`."""
    return item.args[0]


def _names_of(item: DocstringParam) -> list[str]:
    """Return the names of a parameter or attribute, of which `low, high : int` has two."""
    return [name.strip() for name in item.arg_name.split(",")]


def described_names(value: Any) -> set[str]:
    """Return the names under Parameters and Attributes."""
    return {name.lstrip("*") for item in docstring(value).params for name in _names_of(item)}


def faults(public: Entry) -> list[str]:
    """Return what a docstring lacks. A parameter needs an entry, or its `name` in the text."""
    doc = docstring(public.value)
    if not doc.description:
        return [f"{public.name} has no docstring"]
    given = parameters(public.value)
    names = [parameter.name for parameter in given if parameter.kind != parameter.VAR_KEYWORD]
    described = described_names(public.value) | set(re.findall(r"`(\w+)`", doc.description))
    found = [f"{public.name} does not describe {name}" for name in names if name not in described]

    takes_any_keyword = len(names) < len(given)
    if not takes_any_keyword:
        items = [item for item in doc.params if _kind(item) == "param"]
        gone = {name for item in items for name in _names_of(item)} - set(names)
        found += [f"{public.name} has no parameter {name}" for name in sorted(gone)]
    return found


def api_page() -> str:
    sections = {title: list(map(entry, places)) for title, places in API.items()}
    contents = [
        (_link(title), ", ".join(_link(f"`{_title(public)}`") for public in entries))
        for title, entries in sections.items()
    ]
    blocks = ["# API reference", NOTICE, API_INTRODUCTION, _table(["Section", "Names"], contents)]
    for title, entries in sections.items():
        blocks.append(f"## {title}")
        for public in entries:
            blocks += [f"### `{_title(public)}`", *_describe(public, _usage(public))]
            for member in members(public):
                blocks += [f"#### `{member.name}`", *_describe(member, _member_usage(member))]
    return "\n\n".join(blocks) + "\n"


def _title(public: Entry) -> str:
    return public.name if public.module else f"hc.{public.name}"


def _usage(public: Entry) -> list[str]:
    """Return the code that imports and calls a function or class, as far as a user does either."""
    if public.name in RESULTS:
        return []
    code = []
    if public.module:
        code.append(f"from houghchip.{public.module} import {public.name}")
    # A class that lists only its attributes is a result too, which no caller builds.
    is_result = {_kind(item) for item in docstring(public.value).params} == {"attribute"}
    if parameters(public.value) and not is_result:
        code.append(_signature(_title(public), public.value))
    return code


def _member_usage(member: Entry) -> list[str]:
    """Return the call of a method, and nothing for a property."""
    if not callable(member.value):
        return []
    _, name = member.name.split(".")
    return [_signature(name, member.value)]


def _describe(public: Entry, usage: list[str]) -> Iterator[str]:
    """Yield the blocks of Markdown that follow a heading."""
    doc = docstring(public.value)
    if usage:
        yield _code_block("py", usage)
    yield (doc.description or "").strip()
    for kind, items in groupby(doc.meta, _kind):
        yield _section(kind, list(items))


def _signature(name: str, value: Any) -> str:
    """Return a call with its defaults and without types, wrapped between parameters."""
    signature = inspect.Signature([_plain(parameter) for parameter in parameters(value)])
    text = str(signature).replace("'", '"')
    lines = []
    line = name
    for part in re.split(r"(?<=, )(?=[*a-zA-Z])", text):  # after a comma, and before a name
        if len(line + part) > SIGNATURE_COLUMNS:
            lines.append(line.rstrip())
            line = " " * len(f"{name}(")
        line += part
    return "\n".join([*lines, line])


def _plain(parameter: inspect.Parameter) -> inspect.Parameter:
    """Return the parameter without its type, and with `...` for a default that would not read."""
    default = repr(parameter.default)
    is_placeholder = re.match(r"<(?!class)", default)  # such as <factory> or <function f at 0x…>
    is_long_call = re.match(r"\w+\(.{20}", default)  # such as a whole design
    if is_placeholder or is_long_call:
        parameter = parameter.replace(default=_Omitted())
    return parameter.replace(annotation=parameter.empty)


class _Omitted:
    def __repr__(self) -> str:
        return "..."


def _section(kind: str, items: list[Any]) -> str:
    """Return the items of one section of a docstring as Markdown."""
    if kind in ("param", "attribute"):
        heading = "Parameter" if kind == "param" else "Attribute"
        rows = [(_code_list(_names_of(item)), item.type_name, item.description) for item in items]
        return _table([heading, "Type", "Meaning"], rows)
    if kind == "examples":
        parts = [part for item in items for part in (item.snippet, item.description) if part]
        return _code_block("pycon", parts)
    return "\n\n".join(f"**{kind.capitalize()}** {_outcome(item)}" for item in items)


def _outcome(item: DocstringMeta) -> str:
    """Return what is returned or raised: its type, its description, or both."""
    parts = []
    type_name = getattr(item, "type_name", None)
    if type_name:
        parts.append(f"`{type_name}`")
    if item.description:
        parts.append(item.description)
    return ": ".join(parts)


def commands_page() -> str:
    contents = [
        (_link(f"`{name}`"), summary)
        for section in COMMANDS.values()
        for name, summary in section.items()
    ]
    blocks = ["# Command reference", NOTICE, COMMANDS_INTRODUCTION]
    blocks.append(_table(["Command", "What it does"], contents))
    for title, names in COMMANDS.items():
        blocks.append(f"## {title}")
        for name in names:
            blocks += _describe_command(name)
    return "\n\n".join(blocks) + "\n"


def _describe_command(name: str) -> Iterator[str]:
    root = click.Context(main, info_name="houghchip")
    command = main.get_command(root, name)
    assert command
    context = command.context_class(command, root, name, **command.context_settings)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    options = [part for part in command.params if isinstance(part, click.Option)]
    records = [option.get_help_record(context) for option in options]  # None for a hidden one

    yield f"### `{name}`"
    yield _code_block("text", [usage])
    yield inspect.cleandoc(command.help or "")
    rows = [_option_row(*record) for record in records if record]
    yield _table(["Option", "Meaning", "Default"], rows)


def _option_row(usage: str, text: str) -> tuple[str, str, str]:
    """Return an option, its meaning and its default, from the two columns of click's help.

    `usage` may end in choices such as `[a|b]`, and `text` in notes such as `[default: 4; x>=1]`.
    """
    meaning = re.sub(r"\[.*?\]", "", text)
    choices = re.search(r" \[(.*)\]", usage)
    if choices:
        usage = usage.replace(choices[0], " NAME")
        meaning += f" One of {_code_list(choices[1].split('|'))}."

    defaults = []
    for notes in re.findall(r"\[(.*?)\]", text):
        for note in notes.split("; "):
            if note.startswith("x>="):
                meaning += f" At least {note.removeprefix('x>=')}."
            else:
                defaults.append(note.removeprefix("default: "))
    return f"`{usage.removesuffix(' RANGE')}`", meaning, "; ".join(defaults)


def _code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _code_block(language: str, lines: list[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def _link(heading: str) -> str:
    """Return a link to a heading of the same page."""
    anchor = heading.strip("`").lower().replace(".", "").replace(" ", "-")
    return f"[{heading}](#{anchor})"


def _table(header: list[str], rows: Iterable[Iterable[str | None]]) -> str:
    rule = "|---" * len(header) + "|"
    return "\n".join([_row(header), rule, *map(_row, rows)])


def _row(cells: Iterable[str | None]) -> str:
    return "| " + " | ".join(_cell(text or "") for text in cells) + " |"


def _cell(text: str) -> str:
    """Return the text on one line, as a cell of a table must be. A list keeps its line breaks."""
    words = text.replace("\n- ", "<br>• ").split()
    return " ".join(words).replace("|", r"\|")


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for page, render in PAGES.items():
        (FOLDER / page).write_text(render(), encoding="utf-8")
