"""Plays a script through the gates of any core, and checks the output against the golden model.

The gates may be a netlist of any library's cells, and may hold mutants. These run in lockstep
beside the fault-free core, each in one of the simulator's lanes. Or else each lane hears samples of
its own, and the simulator counts how often each node toggles.
"""

import io
import platform
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from houghchip.hw.cores.vectors import output_words
from houghchip.hw.flow import toolchain
from houghchip.hw.records import EDGE_FIELDS
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Integers, Samples
from houghchip.model.errors import ToolError
from houghchip.model.golden import find_edges
from houghchip.model.recogniser import Recogniser
from houghchip.sim.check.comparison import compare_records
from houghchip.sim.records import Batch
from houghchip.sim.rtl.cxxrtl import compiler

#: The yosys commands that turn the top module into AND gates and flip-flops.
WRITE_GATES = (
    "flatten; memory; techmap; opt -fast -nodffe -nosdff; dffunmap; setundef -undriven -zero; "
    "setundef -zero -init; aigmap; opt_clean -purge; write_aiger -ascii -symbols -zinit gates.aag"
)
#: The input that selects a mutant by its number, or none by 0.
SELECT = "mutant"
#: A RAM that `expose -evert` has turned into these ports is played by the simulator itself.
RAM_PORTS = "RD_EN", "RD_ADDR", "RD_DATA", "WR_EN", "WR_ADDR", "WR_DATA"
HANDSHAKE = "o_valid", "o_ready", "rst", "restart"
#: Outputs that mean something only while another is high. The fields of `o` do so too.
MEANINGFUL_WHEN = {"identity": "loaded", "label": "sounding"}
LANES = 64
MUTANTS_AT_ONCE = LANES - 1
PATIENCE = 1 << 20  # clocks, after which a core counts as hung


class Action(NamedTuple):
    """The `inputs` stay for `clocks`, or until the output `until` is high.

    That wait also lasts until `ends` streams have ended since the latest reset or restart. An
    input may be an array, with a value for each lane.
    """

    inputs: dict[str, int | Samples]
    clocks: int
    stall: float
    until: str
    ends: int


class Run(NamedTuple):
    """Whole streams whose output is checked, against a design or against the very words.

    With neither, only their ends are counted.
    """

    design: ChipConfig | Recogniser | Batch | None
    streams: Sequence[Samples]
    actions: range
    lane: int = 0


class Script:
    """What is done to a core from power-up. A stream's fields carry noise between its words.

    `idle` is the chance of a pause before a word, and `stall` that of a low `o_ready` in a clock.
    These, `trace` for a recogniser, and any other inputs in `standing`, may be changed between
    calls.
    """

    def __init__(self, name: str, idle: float = 0, stall: float = 0) -> None:
        self.name, self.idle, self.stall, self.trace = name, idle, stall, True
        self.standing: dict[str, int] = {}
        self.actions: list[Action] = []
        self.runs: list[Run] = []
        self._ends = 0
        self._random = random.Random(name)

    def hold(self, clocks: int, until: str = "never", ends: int = 0, **inputs: Any) -> None:
        if inputs.get("rst") or inputs.get("restart"):
            self._ends = 0
        inputs |= {"trace": self.trace, **self.standing}
        self.actions.append(Action(inputs, clocks, self.stall, until, ends))

    def load(self, image: bytes) -> None:
        for n, byte in enumerate(image):
            self._offer("image", image_byte=byte, image_first=n == 0)

    def feed(self, samples: Samples, ends: bool = False) -> None:
        for n, sample in enumerate(samples.tolist(), start=1):
            self._offer("i", i_sample=sample, i_last=ends and n == len(samples))
        self._ends += ends

    def play(self, design: ChipConfig | Recogniser | Batch | None, *streams: Samples) -> None:
        """Send whole streams back to back, and expect what `design` makes of them."""
        first = len(self.actions)
        for samples in streams:
            self.feed(samples, ends=True)
        self.hold(PATIENCE, "always", self._ends)
        self.runs.append(Run(design, streams, range(first, len(self.actions))))

    def _offer(self, port: str, **payload: int) -> None:
        if self._random.random() < self.idle:
            self.hold(self._random.choice([1, 1, 2, self._random.randint(3, 40)]))
        self.hold(PATIENCE, f"{port}_ready", **payload, **{f"{port}_valid": 1})


class Graph(NamedTuple):
    """A circuit as in AIGER. A literal is twice a node's number, and 1 more if it is inverted."""

    nodes: int
    #: Rows of an output and its two operands, each row after those that it reads.
    ands: Integers
    #: Rows of an output and its next value. All start at 0.
    flops: Integers
    #: The literals of each port, lowest bit first.
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]


def read_graph(folder: Path, read: str) -> Graph:
    """Return the top module that the yosys commands `read` leave."""
    toolchain.run("yosys", "-l", "gates.log", "-p", f"{read}; {WRITE_GATES}", cwd=folder)
    header, *lines = (folder / "gates.aag").read_text().splitlines()
    highest_node, *counts = map(int, header.split()[1:6])
    rows = iter(lines)
    inputs, flops, outputs, ands = (
        np.array([next(rows).split() for _ in range(count)], np.int64) for count in counts
    )
    ports: dict[str, dict[str, dict[int, int]]] = {"i": {}, "o": {}}
    for side, index, names in re.findall(r"(?m)^([io])(\d+) (.*)", "\n".join(rows)):
        for name, bit in re.findall(r"([\w.$]+)(?:\[(\d+)\])?", names):
            literal = (inputs if side == "i" else outputs)[int(index), 0]
            ports[side].setdefault(name, {})[int(bit or 0)] = int(literal)
    sides = ({name: [x[n] for n in sorted(x)] for name, x in ports[side].items()} for side in "io")
    return Graph(highest_node + 1, ands, flops, *sides)


class Gates:
    """A graph, or the top module that some yosys commands leave, to be simulated in `folder`."""

    def __init__(self, folder: Path, read: Graph | str) -> None:
        self._graph = graph = read if isinstance(read, Graph) else read_graph(folder, read)
        self._program, source = folder.resolve() / "gates", Path(__file__).with_suffix(".cpp")
        options = ["-O2", "-std=c++17", *["-mpopcnt"] * (platform.machine() == "x86_64")]
        subprocess.run([*compiler(), *options, source, "-o", self._program], check=True)

        #: For each mutant, the rows of the graph's flip-flops that it has ever made differ.
        self.disturbed: dict[int, set[int]] = defaultdict(set)
        constants: dict[str, list[int]] = {"never": [0], "always": [1], "restart": [0], SELECT: []}
        self._ports = constants | graph.inputs | graph.outputs
        self._rams = [x.removesuffix("RD_EN") for x in graph.outputs if x.endswith("RD_EN")]
        not_scripted = (*self._rams, "clk", "o_ready", SELECT)
        self._inputs, self._outputs = (
            [name for name in side if not name.startswith(not_scripted)]
            for side in (graph.inputs, graph.outputs)
        )
        fields = {name for name in self._outputs if name.startswith("o_")} - {"o_valid", "o_last"}
        self._fields = "o_last", *sorted(fields)

    def run(self, script: Script, mutants: Sequence[int] = ()) -> list[int]:
        """Return those of the `mutants` whose outputs never differ from the fault-free core's.

        Raises ToolError if that core hangs, withdraws an offer or differs from the golden model.
        """
        survivors, actions = [], self._encode(script.actions)
        for at in range(0, max(len(mutants), 1), MUTANTS_AT_ONCE):
            batch = mutants[at : at + MUTANTS_AT_ONCE]
            trace, _, (alive,), disturbed = self._simulate(actions, batch, ())
            for lane, mutant in enumerate(batch, start=1):
                self.disturbed[mutant].update(np.flatnonzero(disturbed >> lane & 1).tolist())
            survivors += [mutant for lane, mutant in enumerate(batch, start=1) if alive >> lane & 1]
        if fault := self._fault(script, trace):
            raise ToolError(f"{script.name}: with no fault planted, {fault}")
        return survivors

    def fails(self, script: Script, mutant: int) -> bool:
        """Return whether a mutant is wrong in any lane of a script with samples for each lane."""
        trace, *_ = self._simulate(self._encode(script.actions), [mutant] * MUTANTS_AT_ONCE, ())
        try:
            return self._fault(script, trace) is not None
        except ToolError:  # its records cannot even be read
            return True

    def count(self, script: Script, marks: Sequence[int]) -> tuple[Integers, Integers]:
        """Return each node's toggles and its clocks at 1, before each of the actions `marks`.

        Both are summed over the lanes, and have a row for each mark. Raises ToolError as `run`.
        """
        trace, activity, *_ = self._simulate(self._encode(script.actions), (), marks)
        if fault := self._fault(script, trace):
            raise ToolError(f"{script.name}: {fault}")
        toggles, high = activity.reshape(len(marks), -1, 2).transpose(2, 0, 1)
        return toggles, high

    def _literals(self, *names: str) -> list[int]:
        return [literal for name in names for literal in self._ports[name]]

    def _encode(self, actions: Sequence[Action]) -> tuple[Integers, Integers]:
        """Return a row for each action, and the lanes in which each input differs from lane 0."""
        varied = any(isinstance(x, np.ndarray) for a in actions for x in a.inputs.values())
        rng = np.random.default_rng(0)
        inputs = np.zeros((len(actions), LANES if varied else 1), np.int64)
        for name in reversed(self._inputs):
            bits = len(self._ports[name])
            is_field = name.startswith(("i_", "image_")) and not name.endswith("_valid")
            values = np.empty_like(inputs)
            values[:] = rng.integers(0, 1 << bits, (len(actions), 1)) * is_field
            for n, action in enumerate(actions):
                if name in action.inputs:
                    values[n] = action.inputs[name]
            inputs = inputs << bits | values % (1 << bits)
        inputs <<= 1  # the simulator sets the lowest, o_ready
        rest = [(a.clocks, round(256 * a.stall), self._ports[a.until][0], a.ends) for a in actions]
        differing, width = inputs ^ inputs[:, :1], len(self._literals("o_ready", *self._inputs))
        deviations = [(differing >> n & 1) @ (1 << np.arange(LANES)) for n in range(width * varied)]
        return np.column_stack([inputs[:, 0], rest]), np.array(deviations, np.int64).T

    def _simulate(
        self, actions: Sequence[Integers], mutants: Sequence[int], marks: Sequence[int]
    ) -> list[Integers]:
        literals, when = self._literals, MEANINGFUL_WHEN | dict.fromkeys(self._fields, "o_valid")
        watches = [
            (output, *literals(when.get(name, "always")))
            for name in self._outputs
            for output in literals(name)
        ]
        nodes, ands, flops, *_ = self._graph
        core = [nodes], ands, flops, literals("o_ready", *self._inputs), watches
        lanes = literals(*HANDSHAKE, *self._fields), literals(SELECT), [0, *mutants]
        rams = [len(self._rams)], *(literals(ram + x) for ram in self._rams for x in RAM_PORTS)
        lists: list[NDArray[Any]] = [np.array(each, np.uint32) for each in (*core, *lanes, *rams)]
        lists += [*actions, np.array(marks, np.uint32)]
        job = b"".join(np.int64(each.nbytes).tobytes() + each.tobytes() for each in lists)
        result = subprocess.run(self._program, input=job, stdout=subprocess.PIPE, check=True)
        read = io.BytesIO(result.stdout).read
        return [
            np.frombuffer(read(np.frombuffer(read(8), np.int64)[0]), np.int64) for _ in range(4)
        ]

    def _fault(self, script: Script, trace: Integers) -> str | None:
        """Return what is wrong with the trace of the fault-free lanes, if anything is."""
        rows = trace.reshape(-1, 3)
        action, lane, traced = rows[np.argsort(rows[:, 1], kind="stable")].T
        valid, ready, rst, restart = (traced >> n & 1 == 1 for n in range(len(HANDSHAKE)))
        words, offered = traced >> len(HANDSHAKE), valid & ~rst & ~restart
        if ((offered & ~ready)[:-1] & ~(valid[1:] & (words[1:] == words[:-1]))).any():
            return "an offer is withdrawn"
        for run in script.runs:
            during = (run.actions.start <= action) & (action < run.actions.stop)
            taken, fields = words[offered & ready & during & (lane == run.lane)], {}
            for name in self._fields:
                taken, fields[name.removeprefix("o_")] = divmod(taken, 1 << len(self._ports[name]))
            if difference := _difference(run, fields):
                return difference
        return None


def _difference(run: Run, fields: Batch) -> str | None:
    if fields["last"].sum() != len(run.streams):
        return f"{fields['last'].sum()} of {len(run.streams)} streams ended"
    if isinstance(run.design, Mapping):
        equal = all(np.array_equal(fields[name], words) for name, words in run.design.items())
        return None if equal else "the words are DIFFERENT from the golden model's"
    if isinstance(run.design, Recogniser):
        (samples,) = run.streams
        result = compare_records(run.design, samples, fields)
        return None if result.equal else f"the gates are {result}"
    if run.design:
        golden = [w for x in run.streams for w in output_words(find_edges(run.design, x), len(x))]
        words = np.column_stack([fields[x] for x in EDGE_FIELDS])
        if not np.array_equal(words, golden):
            return "the edges are DIFFERENT from the golden model's"
    return None
