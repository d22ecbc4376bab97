"""CSV as spreadsheets save it, and as they can safely open it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TextIO, TypeVar

from houghchip import store
from houghchip.model.errors import InputError

DELIMITERS = ",;\t|"
TITLE_ROWS = 50  # how far down the header may be
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
#: What people and programs write, in lower case, where they have no value.
NOT_GIVEN = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}

#: The cells of a row, by the names of their columns.
Row = dict[str, str]
#: The number of the line on which a row starts, and its cells.
Record = tuple[int, list[str]]
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """The rows of a CSV file, whose columns go by the `column_name` of their titles."""

    path: Path
    delimiter: str
    #: Each column's title as the file spells it, by the column's name.
    titles: dict[str, str]
    #: The rows under the header, by their line numbers.
    rows: dict[int, Row]

    def cells(self, column: str) -> list[str]:
        """Return the cells of a column that are not empty. A column that is missing has none."""
        return [row[column] for row in self.rows.values() if row.get(column)]

    def values(self, column: str) -> list[str]:
        """Return the cells of a column that hold a value, and not a mark such as `n/a`."""
        return list(filter(is_given, self.cells(column)))

    def read_each(self, read: Callable[[Row], T]) -> list[T]:
        """Apply `read` to each row, and add the file and the line to any InputError."""
        results = []
        for line, row in self.rows.items():
            try:
                results.append(read(row))
            except InputError as error:
                raise InputError(f"{self.path}, line {line}: {error}") from None
        return results


def is_given(cell: str) -> bool:
    return cell.lower() not in NOT_GIVEN


def parse_number(text: str) -> float:
    """A point or a comma marks the decimals; where both occur, the later one does."""
    text = re.sub(r"[\s'’]", "", text)
    thousands = "." if text.rfind(",") > text.rfind(".") else ","
    return float(text.replace(thousands, "").replace(",", "."))


def write_rows(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    for row in chain([header], rows):
        writer.writerow(map(_escaped, row))


def save_rows(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with (
        store.atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_rows(file, header, rows)


def _escaped(cell: object) -> object:
    if isinstance(cell, str) and FORMULA.match(cell):
        return f"'{cell}"
    return cell


def _unescaped(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).strip()
    if cell.startswith("'") and FORMULA.match(cell):
        return cell[1:]
    return cell


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        advice = 'Save it as UTF-8, which a spreadsheet calls "CSV UTF-8"'
        raise InputError(f"{path}, line {line}: not UTF-8 text. {advice}") from None


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Table:
    """Read a CSV file. An InputError names the line that cannot be read.

    The header is the first row that has the `required` columns, under whichever delimiter. A
    column whose name is in `aliases` gets the name that it stands for, unless another has that.
    """
    text = read_text(path)
    for delimiter in DELIMITERS:
        records = _records(path, text, delimiter)
        for line, titles in islice(records, TITLE_ROWS):
            names = _column_names(titles, aliases or {})
            if set(required) <= set(names):
                by_name = _titles_by_name(path, names, titles)
                rows = _rows(path, [(line, titles), *records], names, required, delimiter)
                return Table(path, delimiter, by_name, rows)
    raise InputError(f"{path}: no header row with the columns {', '.join(required)}")


def column_name(title: str) -> str:
    """Return `begin_time_s` for `Begin Time (s)`."""
    return re.sub(r"[\W_]+", "_", title.lower()).strip("_")


def _column_names(titles: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = list(map(column_name, titles))
    usable = {alias: name for alias, name in aliases.items() if name not in names}
    return [usable.get(name, name) for name in names]


def _titles_by_name(path: Path, names: list[str], titles: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, title in zip(names, titles, strict=True):
        if name in found:
            raise InputError(
                f"{path}: the column {name} is there twice, as {found[name]!r} and {title!r}"
            )
        if name:
            found[name] = title.strip()
    return found


def _records(path: Path, text: str, delimiter: str) -> Iterator[Record]:
    # The empty row at the end gives a quote that is never closed something to swallow.
    lines = io.StringIO(f"{text}\n{delimiter * 1000}")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quote left open?") from None


def _rows(
    path: Path, records: list[Record], names: list[str], required: Sequence[str], delimiter: str
) -> dict[int, Row]:
    """The first of the `records` is the header. Repeats of it and blank rows are left out."""
    _, header = records[0]
    rows = {}
    for line, cells in records:
        if _swallows_rows(cells, names, required, delimiter):
            raise InputError(
                f"{path}, line {line}: a quote opens here and runs on into the next line. Close "
                "or remove the quote, or take the line break out of the cell"
            )
        if cells == header or _are_blank(cells):
            continue
        if not _are_blank(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(names)} column names. "
                "Put quotes around a value that holds the delimiter"
            )
        pairs = zip_longest(names, cells, fillvalue="")
        rows[line] = {name: _unescaped(cell) for name, cell in pairs if name}
    return rows


def _are_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _swallows_rows(
    cells: list[str], names: list[str], required: Sequence[str], delimiter: str
) -> bool:
    """Whether a quoted cell runs on through other rows, and is not just a remark of two lines."""
    for column, (name, cell) in enumerate(zip_longest(names, cells, fillvalue="")):
        if "\n" not in cell:
            continue
        if len(cells) > len(names) or (name in required and "\n" in cell.strip()):
            return True
        delimiters_by_line = [line.count(delimiter) for line in cell.split("\n")]
        holds_whole_row = max(delimiters_by_line) >= len(names) - 1
        # A stray quote in the same column of a later row has as many delimiters before it.
        ends_in_later_row = column > 0 and max(delimiters_by_line[1:]) >= column
        if holds_whole_row or ends_in_later_row:
            return True
    return False
