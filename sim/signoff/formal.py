"""States claims about a design as a circuit that watches it, and proves them with yosys's SAT."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import Cat, Const, Fragment, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from houghchip.hw.convert import to_rtlil
from houghchip.hw.flow import toolchain

SAT = "sat -set assumed 1 -prove holds 1 -show-public"
SIGNS_OF_SUCCESS = ("no model found: SUCCESS!", "Induction step proven: SUCCESS!", "\n0 objects.")


class Proof(NamedTuple):
    name: str
    netlist: str
    method: str  # yosys commands, of which the last gives the answer


class Claims:
    """What must hold of `design` in every clock, whatever its inputs do within the assumptions.

    `m` takes any logic that the claims need. `inner` has the signals inside the design by their
    paths, which keeps its own code free of hooks for proofs.
    """

    def __init__(self, design: wiring.Component) -> None:
        self.m = Module()
        self.m.submodules.design = fragment = Fragment.get(design, None)
        self.inner = _signals_by_name(fragment)
        #: The signals that the solver is free to drive, unless `m` does.
        self.inputs = [
            Value.cast(value)
            for _, member, value in design.signature.flatten(design)
            if member.flow == wiring.In and not isinstance(value, Const)
        ]
        self._assumed: list[Value] = []
        self._claimed: list[Value] = []

    def always(self, *claims: Value) -> None:
        self._claimed += claims

    def when(self, condition: Value, *claims: Value) -> None:
        self._claimed.append(~condition | Cat(claims).all())

    def assume(self, *assumptions: Value) -> None:
        self._assumed += assumptions

    def past(self, value: Value) -> Signal:
        """Return what `value` was a clock ago, and 0 at power-up."""
        signal = Signal(value.shape(), reset_less=True)
        self.m.d.sync += signal.eq(value)
        return signal

    def any_value(self, shape: Any) -> Signal:
        self.inputs.append(signal := Signal(shape))
        return signal

    def any_constant(self, choices: range) -> Signal:
        signal, started = self.any_value(choices), self.past(Const(1))
        self.assume(signal >= choices[0], signal <= choices[-1])
        self.assume(~started | (signal == self.past(signal)))
        return signal

    def by_induction(self, name: str) -> Proof:
        """Return the proof that the claims hold from power-up, for any number of clocks."""
        return self._proof(name, f"opt -fast; {SAT} -tempinduct -maxsteps 2")

    def from_any_state(self, name: str, clocks: int) -> Proof:
        """Return the proof that the claims hold `clocks` after any state of the registers."""
        steps = f"-seq {clocks + 1} -prove-skip {clocks}"
        return self._proof(name, f"setattr -unset init; opt -fast; {SAT} {steps}")

    def _proof(self, name: str, method: str) -> Proof:
        holds, assumed = Signal(name="holds"), Signal(name="assumed")
        self.m.d.comb += [holds.eq(Cat(self._claimed).all()), assumed.eq(Cat(self._assumed).all())]
        ports = [holds, assumed, *self.inputs]
        return Proof(name, rtlil.convert(self.m, ports=ports, emit_src=False), method)


def no_path_through(name: str, design: wiring.Component) -> Proof:
    """Return the proof that no input of `design` reaches an output through logic alone."""
    method = "opt -fast; select -count i:* %coe* o:* %i"
    return Proof(f"{name}-no-path-through", to_rtlil(design), method)


def prove(proofs: list[Proof], folder: Path) -> dict[str, bool]:
    """Return whether each proof holds. If one fails, `folder/NAME.log` has a counterexample."""
    folder.mkdir(parents=True, exist_ok=True)
    script = []
    for proof in proofs:
        (folder / f"{proof.name}.il").write_text(proof.netlist)
        *preparation, check = proof.method.split("; ")
        script += [
            f"design -reset; read_rtlil {proof.name}.il; hierarchy -top top; proc -norom; flatten",
            # A RAM may read as anything, which is harsher than the truth and quicker to prove.
            "memory_collect; memory_nordff; cutpoint t:$mem_v2 r:WR_PORTS>0 %i; memory_map",
            *preparation,
            f"tee -q -o {proof.name}.log {check}",
        ]
    (folder / "prove.ys").write_text("\n".join(script))
    toolchain.run("yosys", "-l", "yosys.log", "prove.ys", cwd=folder)
    logs = {proof.name: "\n" + (folder / f"{proof.name}.log").read_text() for proof in proofs}
    return {name: any(sign in log for sign in SIGNS_OF_SUCCESS) for name, log in logs.items()}


def in_state(state: Signal, *names: str) -> Value:
    """Return whether the state register of an FSM holds one of these states."""
    codes = {}
    for code in range(1 << len(state)):
        with suppress(KeyError):  # no state has this code
            codes[state.decoder(code).split("/")[0]] = code
    return state.matches(*(codes[name] for name in names))


def _signals_by_name(fragment: Fragment, path: str = "") -> dict[str, Signal]:
    found = {
        path + signal.name: signal
        for statements in fragment.statements.values()
        for signal in (*statements._rhs_signals(), *statements._lhs_signals())
    }
    for port in getattr(fragment, "_read_ports", []):
        found |= {f"{path}address": port._addr, f"{path}data": port._data}
    for port in getattr(fragment, "_write_ports", []):
        parts = {"address": port._addr, "data": port._data, "enable": port._en}
        found |= {f"{path}write_{name}": signal for name, signal in parts.items()}
    for inner, name, _ in fragment.subfragments:
        found |= _signals_by_name(inner, f"{path}{name}.")
    return found
