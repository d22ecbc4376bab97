"""Times as people and programs write them, and the columns of a table that hold them.

A column that may hold times is either read or refused by its name. To ignore one would turn a
stretch into its whole recording, and nobody would notice.
"""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from houghchip.classify.data.tables import Row, Table, is_given, parse_number
from houghchip.model.errors import InputError

NUMBER = re.compile(
    r"""\+?(
        (\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?   # 62.5 or 62,5 or 6.25E+01
        | \d{1,3}(,\d{3})+\.\d+             # 1,062.5
        | \d{1,3}(\.\d{3})+,\d+             # 1.062,5
    )""",
    re.VERBOSE | re.IGNORECASE,
)
CLOCK = re.compile(r"\d+(:[0-5]?\d){1,2}([.,]\d*)?")
#: A number such as 1,250, whose mark may set off either the decimals or the thousands.
THREE_PLACES = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

#: The name of a column that is read, without its underscores: `starttime`, `onsets`, `tmin`.
#: The group that matches its main word is its role.
TIME_COLUMN = re.compile(
    r"""(event)?(time|t)?
    (
        (?P<start>start|begin|beginning|onset|tmin|xmin|timemin)
        | (?P<end>end|stop|finish|tmax|xmax|timemax)
        | (?P<duration>duration|dur|deltatime)
        | (?P<offset>offset)
        | (?P<file_offset>fileoffset)
        | (?P<paired>from|to|in|out|t[012]|mintime|maxtime|mint|maxt)
    )
    (time|offset)?(in)?
    (
        (?P<seconds>s|secs?|seconds?|h*mmss)
        | (?P<milliseconds>ms|msecs?|millis|milliseconds?)
    )?""",
    re.VERBOSE,
)
ROLES = ("start", "end", "duration", "offset", "file_offset")
#: Words that mean a start and an end only if both are there.
PAIRS = {"from": "to", "in": "out", "t0": "t1", "t1": "t2", "mint": "maxt", "mintime": "maxtime"}

#: Any other column of numbers with one of these words in its title may hold times.
BOUNDARY_WORDS = re.compile(r"start|begin|onset|offset|\b(beg|end|stop|finish|tmin|tmax)\b")
LENGTH_WORDS = re.compile(r"duration|length|\b(dur|len)\b")
#: With one of these words too, it measures something else, or refers to another recording.
OTHER_WORDS = re.compile(
    r"\b(freq\w*|k?hz|pitch|midi|cents|db|dc|gain|date|year|month|day|utc|lat\w*|lon|longitude"
    r"|source|src|orig\w*)\b"
)
INSTANT = re.compile(r"time_?(s|secs?|seconds|ms)?")
DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
RENAME = (
    "Give times in seconds, in columns called start and end. If a column means something else, "
    "rename it"
)


class Times(NamedTuple):
    """The start and end of a stretch in seconds. With no end, it lasts as long as its file."""

    start: float
    end: float | None


def is_time(text: str) -> bool:
    return bool(NUMBER.fullmatch(text) or CLOCK.fullmatch(text))


def parse_seconds(text: str) -> float:
    """Return a time such as `62.5`, `62,5`, `6.25E+01` or `1:02.5` in seconds."""
    text = text.strip()
    seconds = 0.0
    if is_time(text):
        for part in text.split(":"):
            seconds = 60 * seconds + parse_number(part)
    if not is_time(text) or math.isinf(seconds):
        raise InputError(f"{text!r} is not a time in seconds, such as 62.5 or 1:02.5")
    return seconds


def require_order(times: Times) -> None:
    if times.end is not None and times.end < times.start:
        raise InputError(f"the stretch from {times.start:g} to {times.end:g} s needs a later end")


def _match(name: str) -> re.Match[str] | None:
    return TIME_COLUMN.fullmatch(name.replace("_", ""))


def role_of(name: str) -> str | None:
    """Return which of ROLES a column of this name has, if any."""
    match = _match(name)
    return next((role for role in ROLES if match and match[role]), None)


@dataclass(frozen=True)
class TimeColumn:
    """One column of times."""

    name: str
    title: str
    #: "seconds" or "milliseconds", or None if the title does not say. That means seconds.
    unit: str | None
    #: The point or comma that marks decimals in the rest of the table.
    decimal_mark: str

    def has_value(self, row: Row) -> bool:
        return is_given(row[self.name])

    def seconds(self, row: Row) -> float:
        cell = row[self.name]
        in_milliseconds = self.unit == "milliseconds"
        if THREE_PLACES.fullmatch(cell) and (in_milliseconds or self.decimal_mark not in cell):
            raise InputError(
                f"the {self.title} {cell!r} may have decimals or a thousands separator. Write it "
                "without the separator, or with another number of decimals"
            )
        if in_milliseconds and not NUMBER.fullmatch(cell):
            raise InputError(f"the {self.title} {cell!r} is not a number of milliseconds")
        try:
            number = parse_seconds(cell)
        except InputError as error:
            raise InputError(f"the {self.title} {error}") from None
        return number / 1000 if in_milliseconds else number


@dataclass(frozen=True)
class TimeColumns:
    """The columns that give each row of a table its stretch. A table of whole files has none."""

    #: Every column that is about the stretch, whether it is read or only repeats another.
    names: frozenset[str] = frozenset()
    start: TimeColumn | None = None
    end: TimeColumn | None = None
    duration: TimeColumn | None = None
    #: Raven counts its start and end through a whole series of files. This is the start in one.
    file_offset: TimeColumn | None = None

    def read(self, row: Row) -> Times | None:
        """Return the row's stretch, or None if it stands for a whole file."""
        if not self.start:
            return None
        closing = self.end or self.duration
        if not self.start.has_value(row):
            if closing and closing.has_value(row):
                raise InputError(
                    f"the {self.start.title} is {row[self.start.name] or 'empty'}, but the "
                    f"{closing.title} is given. Give both, or neither for the whole file"
                )
            return None

        start = self.start.seconds(row)
        if self.end and self.end.has_value(row):
            end = self.end.seconds(row)
        elif self.duration and self.duration.has_value(row):
            end = _rounded(start + self.duration.seconds(row))
        elif closing and row[closing.name]:
            raise InputError(
                f"the {closing.title} is {row[closing.name]}. Give it, or leave it empty for the "
                "rest of the file"
            )
        else:
            end = None
        require_order(Times(start, end))

        if self.file_offset:
            in_file = self.file_offset.seconds(row)
            return Times(in_file, None if end is None else _rounded(in_file + end - start))
        return Times(start, end)


def _rounded(seconds: float) -> float:
    """Makes 0.1 + 0.2 the 0.3 that was meant."""
    return round(seconds, 9)


def find_time_columns(table: Table) -> TimeColumns:
    """Work out which columns hold the times. An InputError names any whose meaning is unclear."""
    try:
        return _find_time_columns(table)
    except InputError as error:
        raise InputError(f"{table.path}: {error}. {RENAME}") from None


def _find_time_columns(table: Table) -> TimeColumns:
    candidates = _names_by_role(table)
    known = {name for names in candidates.values() for name in names}
    others = [name for name in table.titles if name not in known]
    unclear = [name for name in others if _may_hold_times(table, name, BOUNDARY_WORDS)]
    unclear += [name for name in others if _is_an_instant(table, name)]
    # A duration alone is that of the whole file, and says nothing of a stretch.
    positions = {*known, *unclear} - set(candidates["duration"])
    if not any(map(table.cells, positions)):
        return TimeColumns()

    chosen = _one_name_for_each_role(table, candidates)
    if "end" not in chosen and "duration" not in chosen and "start" in chosen:
        unclear += [name for name in others if _may_hold_times(table, name, LENGTH_WORDS)]
    is_complete = "start" in chosen and ("end" in chosen or "duration" in chosen)
    if unclear and not is_complete:
        raise InputError(
            f"the column {table.titles[unclear[0]]!r} may hold times, but its meaning or its unit "
            "is unclear"
        )
    if "start" not in chosen:
        title = table.titles[chosen.get("end") or chosen["file_offset"]]
        raise InputError(f"there is a column {title!r}, but none for the start")

    cells = [cell for name in chosen.values() for cell in table.values(name)]
    decimal_mark = _decimal_mark(cells, table.delimiter)
    columns = {
        role: TimeColumn(name, table.titles[name], _unit_of(name), decimal_mark)
        for role, name in chosen.items()
    }
    title_by_unit = {column.unit: column.title for column in columns.values()}
    if "milliseconds" in title_by_unit and None in title_by_unit:
        raise InputError(
            f"the column {title_by_unit['milliseconds']!r} is in milliseconds, but "
            f"{title_by_unit[None]!r} has no unit"
        )
    return TimeColumns(frozenset({*known, *unclear}), **columns)


def _names_by_role(table: Table) -> dict[str, list[str]]:
    found = {role: [name for name in table.titles if role_of(name) == role] for role in ROLES}
    if not found["start"] and not found["end"]:
        name_by_word = {}
        for name in table.titles:
            match = _match(name)
            if match and match["paired"] and any(map(is_time, table.values(name))):
                name_by_word[match["paired"]] = name
        for start, end in PAIRS.items():
            if start in name_by_word and end in name_by_word:
                found["start"].append(name_by_word[start])
                found["end"].append(name_by_word[end])
    return found


def _one_name_for_each_role(table: Table, candidates: dict[str, list[str]]) -> dict[str, str]:
    """The result has no role `offset`, which is a start in some tools and an end in others."""
    chosen = {}
    for role, all_names in candidates.items():
        names = list(filter(table.cells, all_names)) or all_names[:1]
        if role in names:  # `start` itself outranks `onset`
            chosen[role] = role
        elif len(names) == 1:
            chosen[role] = names[0]
        elif names:
            first, second, *_ = (table.titles[name] for name in names)
            raise InputError(f"the columns {first!r} and {second!r} may both give the {role}")

    offset = chosen.pop("offset", None)
    if not offset or not table.cells(offset):
        return chosen
    start = chosen.get("start")
    if start and "onset" in start and "end" not in chosen:  # as in DCASE's tables
        return chosen | {"end": offset}
    if not start and ("end" in chosen or "duration" in chosen):  # as in librosa and NeMo
        return chosen | {"start": offset}
    raise InputError(f"the column {table.titles[offset]!r} may be a start, an end or a shift")


def _may_hold_times(table: Table, name: str, telling_words: re.Pattern[str]) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", table.titles[name]).lower()
    if not telling_words.search(spaced) or OTHER_WORDS.search(spaced):
        return False
    return any(re.match(r"[+.,]?\d", cell) and not DATE.match(cell) for cell in table.values(name))


def _is_an_instant(table: Table, name: str) -> bool:
    """Whether it is a column `time` of plain numbers. One such as 10:30 is the time of day."""
    return bool(INSTANT.fullmatch(name)) and any(map(NUMBER.fullmatch, table.values(name)))


def _unit_of(name: str) -> str | None:
    match = _match(name)
    return next((unit for unit in ("seconds", "milliseconds") if match and match[unit]), None)


def _decimal_mark(cells: list[str], delimiter: str) -> str:
    """A comma if some time clearly has one, or if nothing speaks against it. Otherwise a point."""
    for cell in cells:
        if cell.rfind(",") > cell.rfind(".") and not THREE_PLACES.fullmatch(cell):
            return ","
    if delimiter == "," or any("." in cell for cell in cells):
        return "."
    return ","
