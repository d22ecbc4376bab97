"""Estimates a core's area, speed and power in standard cells, from its activity on real sound."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from amaranth.lib import wiring

from houghchip.hw.asic import timing
from houghchip.hw.asic.liberty import Library
from houghchip.hw.asic.netlist import KINDS, Netlist
from houghchip.hw.asic.sources import Memory, Sources
from houghchip.hw.asic.synthesis import WRAPPERS, synthesise
from houghchip.hw.flow import toolchain
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Floats, Samples
from houghchip.model.errors import InputError
from houghchip.model.golden import find_edges
from houghchip.model.recogniser import FRAME, STEP, Recogniser
from houghchip.model.recogniser.golden import EARLIER_BLOCKS, FLOOR_BLOCK
from houghchip.model.recogniser.image import to_image
from houghchip.sim.gates import power
from houghchip.sim.gates.activity import measure
from houghchip.sim.gates.quiet_room import quiet_room
from houghchip.sim.gates.simulator import LANES, PATIENCE, Run, Script
from houghchip.sim.rtl.cxxrtl import compiler

log = logging.getLogger(__name__)

Report = dict[str, Any]  # the content of report.json
Figures = dict[str, Floats]  # for each of KINDS, a value for each instance

#: A stream has two stretches. The first fills the core, and the second is measured. An array's have
#: this many samples each, and a recogniser's are whole steps.
ARRAY_STRETCH = 2048
FILLING_STEPS, MEASURED_STEPS = 8, 4
#: The clock that runs on while no samples come, which is that of the boards.
IDLE_HZ = 12e6
IDLE_CLOCKS = 1000
#: Lanes that hear different sound may end their streams this many clocks apart.
LANE_SKEW = 100
#: The share of a placed block that its standard cells fill.
UTILISATION = 0.7
#: The simulation has no delays, and so no glitches. With them a multiplier, which is the deepest
#: logic, took up to this many times as much energy.
GLITCH_FACTOR = 2.4


def estimate(
    design: ChipConfig | Recogniser,
    core: wiring.Component,
    sources: Sources,
    library: Library,
    sound: Samples,
    gated: bool = True,
    wire_pf: float | None = None,
) -> tuple[Report, Netlist]:
    """Map the `sources` of `core`, play `sound` and a quiet room through it, and give the figures.

    Raises InputError if the sound would check nothing, and ToolError if a tool is missing or the
    cells' output differs from the golden model's.
    """
    streams = _streams(sound, design)
    if isinstance(design, Recogniser):
        checked = {"steps": streams.size // design.step}
    else:
        checked = {"edges": sum(len(find_edges(design, stream)) for stream in streams)}
    if not (streams.any() and all(checked.values())):
        lack = "has no edge" if streams.any() else "is silent"
        raise InputError(f"the sound {lack}, so nothing would be checked: give another --sound")
    # A missing tool must show before the work.
    toolchain.find("yosys")
    compiler()

    script, parts = _script(design, core, streams)
    with tempfile.TemporaryDirectory() as scratch:
        log.info("Mapping to cells. The first run ever takes a minute or two more.")
        netlist = synthesise(Path(scratch), sources, library, gated=gated, wire_pf=wire_pf)
        log.info(f"Simulating {len(netlist.instances):,} cells")
        activities = measure(Path(scratch), netlist, script, parts)

    paths = timing.analyse(netlist)
    cells = [instance.cell for instance in netlist.instances]
    areas = _by_kind(netlist, np.array([cell.area for cell in cells]) / 1e6)
    leakage = _by_kind(netlist, np.array([cell.leakage for cell in cells]))
    on_sound, in_quiet, idle = (
        _by_kind(netlist, *power.energy(netlist, paths.slews, x)) for x in activities
    )
    clock_hz = core.clocks_per_sample * design.sample_rate
    if clock_hz > 1e9 / paths.period:
        log.warning(
            f"These cells are too slow for the {clock_hz / 1e6:.3g} MHz that the core needs."
        )

    def microwatts(picojoules: Figures, hertz: float) -> Figures:
        return {kind: picojoules[kind] * hertz / 1e6 + leakage[kind] for kind in KINDS}

    figures = {
        "area_mm2": areas,
        "microwatts": microwatts(on_sound, clock_hz),
        "quiet_microwatts": microwatts(in_quiet, clock_hz),
        "idle_microwatts": microwatts(idle, IDLE_HZ),
        "leakage_microwatts": leakage,
        "picojoules_a_sample": {x: on_sound[x] * core.clocks_per_sample for x in KINDS},
    }
    stages = np.array([instance.stage for instance in netlist.instances])

    def summed(kinds: Sequence[str], chosen: Any = ...) -> dict[str, float]:
        return {
            name: _round(sum(x[kind][chosen].sum() for kind in kinds))
            for name, x in figures.items()
        }

    def with_kinds(chosen: Any = ...) -> Report:
        return summed(KINDS, chosen) | {"kinds": {kind: summed([kind], chosen) for kind in KINDS}}

    placed = sum(cell.area / (1 if cell.is_memory else UTILISATION) for cell in cells)
    logic_microwatts = on_sound["logic"].sum() * clock_hz / 1e6
    report = {
        "written_by": "houghchip asic",
        "note": "These are estimates before layout.",
        "fmax_mhz": _round(1000 / paths.period),
        "slowest_stage": paths.stage,
        "placed_area_mm2": _round(placed / 1e6),
        **with_kinds(),
        "glitch_microwatts": _round(logic_microwatts * (GLITCH_FACTOR - 1)),
        "stages": {str(stage): with_kinds(stages == stage) for stage in np.unique(stages)},
        "gating": gated,
        "sample_rate": design.sample_rate,
        "clock_mhz": clock_hz / 1e6,
        "idle_clock_mhz": IDLE_HZ / 1e6,
        "equal_to_golden": checked | {"samples": streams.size},
        **_contents(netlist, sources.memories),
    }
    return report, netlist


def _round(value: float) -> float:
    return float(f"{value:.5g}")


def _stretches(design: ChipConfig | Recogniser) -> tuple[int, int]:
    """Return how many samples fill the core, and how many are measured."""
    if isinstance(design, Recogniser):
        return FILLING_STEPS * STEP, MEASURED_STEPS * STEP
    return ARRAY_STRETCH, ARRAY_STRETCH


def _falling_asleep(design: ChipConfig | Recogniser) -> int:
    """Return the samples after which the noise floors have found steady noise, and it may sleep."""
    if isinstance(design, Recogniser):
        return FRAME * ((EARLIER_BLOCKS + 1) * FLOOR_BLOCK + design.front_end.frames_to_sleep)
    return 0


def _streams(sound: Samples, design: ChipConfig | Recogniser) -> Samples:
    """Return a stream for each lane, from places spread evenly over the sound."""
    length = sum(_stretches(design))
    if len(sound) < length:
        raise InputError(f"the sound must last {length / design.sample_rate:.2f} s or more")
    starts = np.linspace(0, len(sound) - length, LANES).astype(int)
    return np.stack([sound[start : start + length] for start in starts])


def _script(
    design: ChipConfig | Recogniser, core: wiring.Component, streams: Samples
) -> tuple[Script, list[range]]:
    """Return a script at the pace of real time, and its actions for sound, quiet and idling."""
    script, parts = Script("the netlist of standard cells"), []

    def hold(clocks: int, samples: Samples, offered: bool = False) -> range:
        # Between their words the inputs keep still, as a register's outputs would.
        inputs: dict[str, Any] = {
            "i_sample": samples,
            "i_last": 0,
            "image_byte": 0,
            "image_first": 0,
        }
        script.hold(clocks, "i_ready" if offered else "never", i_valid=offered, **inputs)
        return range(len(script.actions) - 1, len(script.actions))

    def feed(lanes: Samples) -> range:
        first = len(script.actions)
        for samples in lanes.T:
            hold(PATIENCE, samples, offered=True)
            hold(core.clocks_per_sample - 1, samples)
        return range(first, len(script.actions))

    script.hold(1, rst=1)
    if isinstance(design, Recogniser):
        script.load(to_image(design))
    filling, measured = _stretches(design)
    # A quiet room is steady, so all lanes hear one stream, which may start faster than real time.
    quiet = quiet_room(design.sample_rate, _falling_asleep(design) + filling + measured)[None]
    for ends, lanes in enumerate([streams, quiet], start=1):
        first = len(script.actions)
        for samples in lanes[:, : -filling - measured].T:
            hold(PATIENCE, samples, offered=True)
        feed(lanes[:, -filling - measured : -measured])
        parts.append(feed(lanes[:, -measured:]))
        if lanes is streams:  # a pause, of which the start lets the core finish its work
            hold(getattr(core, "latency", 0) + core.clocks_per_sample + IDLE_CLOCKS, lanes[:, -1])
            idle = hold(IDLE_CLOCKS, lanes[:, -1])
        script.hold(PATIENCE, "i_ready", i_valid=1, i_sample=0, i_last=1)
        script.hold(PATIENCE, "always", ends)
        script.hold(LANE_SKEW)
        actions, ended = range(first, len(script.actions)), np.pad(lanes, [(0, 0), (0, 1)])
        script.runs += [Run(design, [x], actions, lane) for lane, x in enumerate(ended)]
    return script, [*parts, idle]


def _by_kind(netlist: Netlist, values: Floats, of_clocks: Floats | float = 0) -> Figures:
    kinds = np.array([instance.kind for instance in netlist.instances])
    figures = {kind: np.where(kinds == kind, values, 0.0) for kind in KINDS}
    figures["clock"] += of_clocks
    return figures


def _contents(netlist: Netlist, memories: list[Memory]) -> Report:
    library, cells = netlist.library, [instance.cell for instance in netlist.instances]
    sources = dict.fromkeys([library.main, *(library.sources[cell.name] for cell in cells)])
    return {
        "liberty": {str(source.path): source.corner for source in sources},
        "wire_femtofarads": _round(netlist.wire_pf * 1000),
        "cells": len(cells),
        "flip_flops": sum(bool(cell.state) for cell in cells),
        "clock_gates": sum(cell.is_clock_gate for cell in cells),
        "memories": [
            {
                "name": ".".join(name for name in ram.path if name not in WRAPPERS),
                "words": ram.used_words,
                "bits": ram.width,
                "built_of": str(shape or "flip-flops"),
            }
            for ram, shape in memories
        ],
    }
