"""A board as data, read from a TOML file of the user's or a built-in one.

The structs below are the file's tables, and docs/board-files.md explains each key.
"""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, replace

from houghchip.hw.board.families import ECP5, FAMILIES, ICE40, Device, Family
from houghchip.model.errors import InputError
from houghchip.model.recogniser.capacity import Capacity

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("files").glob("*.toml"))}
NAME_BYTES = 11  # the room for its name in what a board tells the host
CLOCKS_A_BIT = 4  # the fewest that the UART needs
IO_TYPES = "LVCMOS12", "LVCMOS15", "LVCMOS18", "LVCMOS25", "LVCMOS33"

Kibibytes = Annotated[int, Meta(ge=1, le=1024)]


class Pin(str):
    """A number or a ball's name on the FPGA's package."""

    @property
    def name(self) -> str:
        return self.removeprefix("!")

    @property
    def active_low(self) -> bool:
        return self.startswith("!")


class SignalPin(Pin):
    """An output that a `!` in front of its name makes active low."""


class Command(str):
    """One line for the user's shell."""


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Pins(Table, frozen=True):
    clock: Pin
    rx: Pin
    tx: Pin
    leds: tuple[SignalPin, ...] = ()
    #: Pins that are only held high, by a driver and by a pull-up.
    high: tuple[Pin, ...] = ()
    pulled_up: tuple[Pin, ...] = ()
    strobe: SignalPin | None = None
    code: Annotated[tuple[SignalPin, ...], Meta(max_length=8)] = ()
    midi: SignalPin | None = None


class Room(Table, frozen=True):
    """The largest recogniser that fits."""

    model_kib: Kibibytes
    activation_kib: Kibibytes


class MicrophonePins(Table, frozen=True):
    kind: str
    clock: Pin
    data: Pin
    word_select: Pin | None = None  # which only I2S has

    @property
    def is_pdm(self) -> bool:
        return self.kind.lower() == "pdm"


class Flash(Table, frozen=True):
    """The SPI flash from which a recogniser takes its model."""

    select: Pin
    copi: Pin
    cipo: Pin
    #: Writes a file to it, from the address `{offset}` on.
    program: Command
    clock: Pin | None = None  # an ECP5's is no user pin


class Board(Table, frozen=True, kw_only=True):
    """All that the project knows about a board. `find_board` returns one that is consistent."""

    name: str
    family_name: str = msgspec.field(name="family")
    part_number: str = msgspec.field(name="device")
    #: The UART and the microphone are oversampled, which sets the lowest.
    clock_hz: Annotated[int, Meta(ge=12_000_000, le=400_000_000)]
    baud: Annotated[int, Meta(ge=115_200, le=12_000_000)]
    #: Writes a bitstream to the board, to stay.
    program: Command | None = None
    pins: Pins
    io_types: dict[str, tuple[Pin, ...]] = {}
    recogniser: Room | None = None
    microphone: MicrophonePins | None = None
    flash: Flash | None = None
    #: What a user gives to --board for it. This is no key of the file.
    source: str = ""

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name.lower()]

    @property
    def device(self) -> Device:
        part = self.part_number
        if not (device := self.family.find_device(part.upper())):
            devices = self.family.devices
            raise InputError(f"device must be the part number of {devices}, not {part!r}")
        return device

    @property
    def capacity(self) -> Capacity | None:
        room = self.recogniser
        return Capacity(room.model_kib * 1024, room.activation_kib * 1024) if room else None

    @property
    def has_pdm(self) -> bool:
        return self.microphone is not None and self.microphone.is_pdm

    def io_type(self, pin: Pin) -> str:
        return next((name for name, pins in self.io_types.items() if pin.name in pins), "LVCMOS33")

    def with_microphone(self, kind: str) -> Self:
        """Return the board with an "i2s" or a "pdm" microphone on the pins of its own."""
        if not self.microphone:
            raise InputError(f"the {self.name} has no pins for a microphone")
        return replace(self, microphone=replace(self.microphone, kind=kind))


def read_board(path: Path) -> Board:
    """Return the board that a file describes. Raises InputError, naming the file and the key."""
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        entries = {"name": path.stem} | _entries(own)
        board = msgspec.convert(entries, Board, strict=False, dec_hook=_parse)
        if "midi" not in own.get("pins", {}):
            board = _yield_midi_pin(board)
        source = path.stem if path in BUILT_IN.values() else str(path)
        board = replace(board, name=board.name.lower(), source=source)
        _check_name(board.name, path)
        _check_hardware(board)
        return board
    except OSError as error:
        raise InputError(f"cannot read the board file {path}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"the board file {path} is not TOML in UTF-8: {error}") from error
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"in the board file {path}, {_reworded(str(error))}") from error


def _entries(own: dict[str, Any]) -> dict[str, Any]:
    """Return a file's keys and tables, filled in from the board that it is based on."""
    entries = dict(own)
    if "based_on" in entries:
        base = BUILT_IN[_choice("based_on", str(entries.pop("based_on")), *BUILT_IN)]
        for key, inherited in _entries(tomllib.loads(base.read_text())).items():
            given = entries.setdefault(key, inherited)
            if isinstance(inherited, dict) and isinstance(given, dict):
                entries[key] = inherited | given
    return entries


def _yield_midi_pin(board: Board) -> Board:
    """Drop an inherited MIDI output if the file has another use for its pin."""
    without = replace(board, pins=replace(board.pins, midi=None))
    is_taken = any(pin.name == board.pins.midi for _, pin in _used_pins(without))
    return without if is_taken else board


def _parse(kind: type, value: Any) -> Any:
    """Make a `Pin` or a `Command` of what the file has. msgspec adds the key to an error."""
    if kind is Command:
        if not (isinstance(value, str) and value.strip() and value.isprintable()):
            raise InputError(f"must be one line of text in quotes, not {value!r}")
        return Command(value.strip())
    if not re.fullmatch(r"!?[A-Z]{0,2}[1-9][0-9]{0,2}", pin := kind(str(value).upper())):
        raise InputError(f'must name a pin of the FPGA, such as 35 or "B10", not {value!r}')
    if pin.active_low and kind is not SignalPin:
        raise InputError("cannot have a !, which is for pins.leds, strobe, code and midi")
    return pin


def _reworded(message: str) -> str:
    """Put the key first in a message of msgspec's, and suggest one for a key that is unknown."""
    cause, _, where = message.partition(" - at `$.")
    key = where.removesuffix("`")
    if not (unknown := re.fullmatch(r"(?s)Object contains unknown field `(.*)`", cause)):
        return f"{key}: {cause}" if key else cause
    tables = {"pins": Pins, "recogniser": Room, "microphone": MicrophonePins, "flash": Flash}
    keys = ["based_on", *Board.__struct_encode_fields__[:-1]]
    if unknown[1] in keys:  # TOML puts every key after a heading into that table
        return f"there is no key {key}.{unknown[1]}: move {unknown[1]} above the first [heading]"
    keys += [f"{name}.{each}" for name, table in tables.items() for each in table.__struct_fields__]
    key = f"{key}.{unknown[1]}".removeprefix(".")
    near = [each for each in keys if each.endswith(f".{key}")]
    near += difflib.get_close_matches(key, keys, cutoff=0)
    return f"there is no key {key}: did you mean {near[0]}?"


def _choice(key: str, value: str, *choices: str) -> str:
    if value.lower() not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
    return value.lower()


def _check_name(name: str, path: Path) -> None:
    if not re.fullmatch(rf"[a-z0-9][a-z0-9_-]{{0,{NAME_BYTES - 1}}}", name):
        raise InputError(
            f"the board's name cannot be {name!r}: set name to at most {NAME_BYTES} letters, "
            "digits, - and _"
        )
    # A host takes what it knows about a running board from its name.
    if name in BUILT_IN and not path.samefile(BUILT_IN[name]):
        raise InputError(f"the name {name!r} is a built-in board's: set name to another")


def _check_hardware(board: Board) -> None:
    """Raises InputError if keys that are each well formed do not go together."""
    _choice("family", board.family_name, *FAMILIES)
    _ = board.device
    if board.clock_hz < CLOCKS_A_BIT * board.baud:
        raise InputError(f"baud is at most {board.clock_hz // CLOCKS_A_BIT:_} with this clock_hz")
    if board.io_types and board.family == ICE40:
        raise InputError("[io_types] has no effect: an iCE40's pins follow their bank's supply")
    if not set(board.io_types) <= set(IO_TYPES):
        raise InputError(f"the keys of [io_types] are {', '.join(IO_TYPES)}")
    if bool(board.recogniser) != bool(microphone := board.microphone):
        raise InputError("[recogniser] and [microphone] need each other: give both or neither")
    is_i2s = microphone and _choice("microphone.kind", microphone.kind, "i2s", "pdm") == "i2s"
    if microphone and is_i2s and not microphone.word_select:
        raise InputError("word_select is missing from [microphone]")
    if board.flash and "{offset}" not in board.flash.program:
        raise InputError("flash.program must have {offset} where the model's address goes")
    if board.flash and bool(board.flash.clock) == (board.family == ECP5):
        raise InputError("flash.clock is needed, except on an ECP5, which has its own pin for that")
    users: dict[str, str] = {}
    for key, pin in _used_pins(board):
        if key == "microphone.word_select" and not is_i2s:
            continue  # a PDM board may inherit that pin, and leaves it free
        if pin.name in users:
            raise InputError(f"pin {pin.name} is used twice: by {users[pin.name]} and by {key}")
        users[pin.name] = key


def _used_pins(board: Board) -> Iterator[tuple[str, Pin]]:
    for name in "pins", "microphone", "flash":
        for key, value in asdict(getattr(board, name) or Table()).items():
            pins = value if isinstance(value, tuple) else [value]
            yield from ((f"{name}.{key}", pin) for pin in pins if isinstance(pin, Pin))


#: By name. The first is suggested for a design that another board has no room for.
BOARDS = {name: read_board(BUILT_IN[name]) for name in dict.fromkeys(["ulx3s", *BUILT_IN])}
BOARDS["ulx3s-25f"] = BOARDS["ulx3s"]


def find_board(name: str) -> Board:
    """Return the built-in board of this name, in any case, or else the one in this file.

    Raises InputError if there is neither, or if the file is wrong.
    """
    if name.lower() in BOARDS:
        return BOARDS[name.lower()]
    if not (name.lower().endswith(".toml") or Path(name).is_file()):
        raise InputError(
            f"there is no board {name!r}: choose from {', '.join(sorted(BOARDS))}, or name a "
            "board file"
        )
    return read_board(Path(name))
