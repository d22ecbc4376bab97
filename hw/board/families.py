"""What the chip's design and its tool flow need to know about each family of FPGA."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Device:
    """One FPGA in one package."""

    part: str  # the maker's part number
    chip: str
    package: str
    options: tuple[str, ...]  # that name it to nextpnr
    ram_blocks: int
    #: Whether it has single-port RAM and multipliers, as an iCE40 UltraPlus does.
    has_spram: bool = False
    #: The pin that belongs to its PLL, if that cannot be an ordinary input while the PLL runs.
    pll_pin: str | None = None


@dataclass(frozen=True)
class Pll:
    """The limits of a PLL, which divides a clock, multiplies it to `vco_hz` and divides that."""

    lowest_reference_hz: float
    vco_hz: tuple[float, float]
    divisors: Sequence[int]
    #: The fastest output that the family's logic can safely count.
    fastest_output_hz: float = 50e6
    #: Whether the output is fed back, which makes it a whole multiple of the reference.
    feeds_output_back: bool = False


@dataclass(frozen=True)
class Family:
    """The facts that all boards with one family of FPGA share."""

    name: str
    #: Returns the device with a part number in capitals, or None if it is not supported.
    find_device: Callable[[str], Device | None] = field(repr=False)
    #: Says which devices are.
    devices: str

    ram_bits: int  # in one block RAM
    ram_depths: tuple[int, ...]  # that a block RAM can have
    deepest_lut_ram: int  # a memory of this depth or less takes no block RAM
    pll: Pll
    model_offset: int  # where a model lies in the flash, past the family's longest bitstream

    placer: str
    constraints: str  # the file of the pins
    placer_options: tuple[str, ...]
    placed: tuple[str, str]  # nextpnr's option for its result, and that file
    packer: tuple[str, ...]  # the command that makes the bitstream of the placer's result
    bitstream: str
    #: nextpnr's names for each resource in report.json, with what one of them counts for.
    resources: dict[str, dict[str, float]] = field(hash=False)
    luts: tuple[str, ...]  # yosys's names for them
    flip_flop: str  # how yosys's names for flip-flops start


def _ice40(part: str) -> Device | None:
    blocks = {"HX1K": 16, "LP1K": 16, "HX4K": 20, "LP4K": 20, "HX8K": 32, "LP8K": 32, "UP5K": 30}
    match = re.fullmatch(rf"ICE40({'|'.join(blocks)})-([A-Z]{{2,3}}\d+)I?", part)
    if not match:
        return None
    size, package = match.groups()
    options = f"--{size.lower()}", "--package", package.lower()
    pll_pin = "35" if (size, package) == ("UP5K", "SG48") else None
    return Device(part, f"iCE40{size}", package, options, blocks[size], size == "UP5K", pll_pin)


def _ecp5(part: str) -> Device | None:
    blocks = {"12": 32, "25": 56, "45": 108, "85": 208}
    packages = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}
    match = re.fullmatch(r"(LFE5U(M|M5G)?-(12|25|45|85)F)-([678])([BMT]G)(\d+)[CI]?", part)
    if not match or (match[2] and match[3] == "12"):
        return None
    chip, serdes, size, speed, case, pins = match.groups()
    die = f"--u{serdes.lower()}-{size}k" if serdes else f"--{size}k"
    options = die, "--package", packages[case] + pins, "--speed", speed
    return Device(part, chip, case + pins, options, blocks[size])


def _gowin(part: str) -> Device | None:
    match = re.fullmatch(r"(GW1NR?)-[LU]V9([A-Z]{2}\d+P?)C\d/I\d", part)
    if not match:
        return None
    return Device(part, f"{match[1]}-9C", match[2], ("--device", part, "-o", "family=GW1N-9C"), 26)


ICE40 = Family(
    name="ice40",
    find_device=_ice40,
    devices="an iCE40 HX or LP of 1K, 4K or 8K, or a UP5K, such as iCE40HX8K-CT256",
    ram_bits=4096,
    ram_depths=(256, 512, 1024, 2048),
    deepest_lut_ram=0,
    pll=Pll(10e6, (533e6, 1066e6), (16, 32, 64)),
    model_offset=256 << 10,
    placer="nextpnr-ice40",
    constraints="top.pcf",
    placer_options=("--json", "top.json", "--pcf", "top.pcf"),
    placed=("--asc", "top.asc"),
    packer=("icepack", "top.asc"),
    bitstream="houghchip.bin",
    resources={
        "cells": {"ICESTORM_LC": 1},
        "ram_blocks": {"ICESTORM_RAM": 1},
        "dsps": {"ICESTORM_DSP": 1},
        "sprams": {"ICESTORM_SPRAM": 1},
    },
    luts=("SB_LUT4",),
    flip_flop="SB_DFF",
)

ECP5 = Family(
    name="ecp5",
    find_device=_ecp5,
    devices="an ECP5 with its speed and package, such as LFE5U-25F-6BG381C",
    ram_bits=18432,
    ram_depths=(512, 1024, 2048, 4096),
    deepest_lut_ram=32,
    pll=Pll(10e6, (400e6, 800e6), range(8, 51)),
    model_offset=3 << 20,
    placer="nextpnr-ecp5",
    constraints="top.lpf",
    placer_options=("--json", "top.json", "--lpf", "top.lpf"),
    placed=("--textcfg", "top.config"),
    packer=("ecppack", "--compress", "top.config"),
    bitstream="houghchip.bit",
    resources={
        "cells": {"TRELLIS_COMB": 1},
        "ram_blocks": {"DP16KD": 1},
        "dsps": {"MULT18X18D": 1},
    },
    luts=("LUT4",),
    flip_flop="TRELLIS_FF",
)

GOWIN = Family(
    name="gowin",
    find_device=_gowin,
    devices="a GW1N-9 or GW1NR-9 of version C, such as GW1NR-LV9QN88PC6/I5",
    ram_bits=18432,
    ram_depths=(512, 1024, 2048, 4096),
    deepest_lut_ram=256,  # which leaves a recogniser's model 20 of the 26 blocks
    pll=Pll(3e6, (400e6, 1200e6), (8, 16, 32, 48, 64), 90e6, feeds_output_back=True),
    model_offset=1 << 20,
    placer="nextpnr-himbaechel-gowin",
    constraints="top.cst",
    # The pins of both SPI ports for configuration become ordinary ones. The flash is on one.
    placer_options=("--json", "top.syn.json", "-o", "cst=top.cst", "-o", "sspi_as_gpio"),
    placed=("--write", "top.placed.json"),
    packer=(
        *("gowin_pack", "--sspi_as_gpio", "--mspi_as_gpio"),
        *("-d", "GW1N-9C", "top.placed.json", "-o"),
    ),
    bitstream="houghchip.fs",
    resources={
        "cells": {"LUT4": 1},
        "ram_blocks": {"BSRAM": 1},
        "dsps": {"MULT18X18": 1, "MULT9X9": 0.5, "MULT36X36": 4},
    },
    luts=("LUT1", "LUT2", "LUT3", "LUT4"),
    flip_flop="DFF",
)

FAMILIES = {family.name: family for family in (ICE40, ECP5, GOWIN)}
