"""The microphone's clock, which no board's oscillator divides to."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from amaranth import ClockDomain, ClockSignal, Const, Instance, Module, ResetSignal, Signal, Value
from amaranth.build import Platform
from amaranth.lib import cdc, io

from houghchip.hw.board.boardfile import Board
from houghchip.hw.board.families import ECP5, GOWIN, ICE40
from houghchip.hw.board.microphone import FRAME_BITS, MICROPHONES
from houghchip.model import pdm
from houghchip.model.errors import InputError
from houghchip.model.recogniser.front_end import SAMPLE_RATE

TOLERANCE = 0.001  # of the microphone's sample rate, which puts a pitch 1.7 cents off
SLOWEST_OUTPUT_HZ = 16e6  # that an iCE40's PLL has
MOST_DIVIDED = 16  # on the way into a PLL
RAM_WAKES_SECONDS = 15e-6  # an iCE40's block RAM reads as 0 for some microseconds after loading
ICE40_FILTERS = 17e6, 26e6, 44e6, 66e6, 101e6  # the references at which icepll takes the next


@dataclass(frozen=True)
class MicrophoneClock:
    """SCK is the board's clock times `multiplier`, over all three divisors."""

    board: Board
    reference_divisor: int
    multiplier: int
    pll_divisor: int
    sck_divisor: int

    @property
    def pll_hz(self) -> float:
        return self.board.clock_hz * self.multiplier / (self.reference_divisor * self.pll_divisor)

    @property
    def sck_hz(self) -> float:
        return self.pll_hz / self.sck_divisor

    @property
    def sample_rate(self) -> float:
        return self.sck_hz / _bits_a_sample(self.board)

    def add_domains(self, m: Module, platform: Platform) -> None:
        """Clock `sync` from the board's oscillator, and `microphone` from the PLL."""
        m.domains.sync = ClockDomain()
        m.domains.microphone = ClockDomain(reset_less=True)
        board, pin, locked = self.board, platform.request(platform.default_clk, dir="-"), Signal()
        if board.pins.clock == board.device.pll_pin:
            # The PLL takes over the oscillator's pad, and passes its clock through on port A.
            m.submodules.pll = Instance(
                "SB_PLL40_2_PAD",
                i_PACKAGEPIN=pin.io,
                o_PLLOUTGLOBALA=ClockSignal("sync"),
                o_PLLOUTGLOBALB=ClockSignal("microphone"),
                **self._ice40_settings(locked),
            )
        else:
            m.submodules.oscillator = oscillator = io.Buffer("i", pin)
            m.d.comb += ClockSignal("sync").eq(oscillator.i)
            pll = {ICE40: self._ice40, ECP5: self._ecp5, GOWIN: self._gowin}[board.family]
            m.submodules.pll = pll(oscillator.i, locked)

        m.domains.waking = ClockDomain(async_reset=True, local=True)
        m.d.comb += ClockSignal("waking").eq(ClockSignal("sync"))
        m.submodules.lock = cdc.ResetSynchronizer(~locked, domain="waking")
        clocks = round(RAM_WAKES_SECONDS * board.clock_hz)
        awake, asleep = Signal(range(clocks + 1)), Signal(init=1)
        m.d.waking += [awake.eq(awake + (awake != clocks)), asleep.eq(awake != clocks)]
        m.d.comb += ResetSignal("sync").eq(asleep)

    def _ice40_settings(self, locked: Signal) -> dict[str, object]:
        reference_hz = self.board.clock_hz / self.reference_divisor
        return {
            "p_FEEDBACK_PATH": "SIMPLE",
            "p_DIVR": self.reference_divisor - 1,
            "p_DIVF": self.multiplier - 1,
            "p_DIVQ": self.pll_divisor.bit_length() - 1,
            "p_FILTER_RANGE": 1 + bisect(ICE40_FILTERS, reference_hz),
            "i_RESETB": 1,
            "i_BYPASS": 0,
            "o_LOCK": locked,
        }

    def _ice40(self, clock: Value, locked: Signal) -> Instance:
        return Instance(
            "SB_PLL40_CORE",
            i_REFERENCECLK=clock,
            o_PLLOUTGLOBAL=ClockSignal("microphone"),
            **self._ice40_settings(locked),
        )

    def _ecp5(self, clock: Value, locked: Signal) -> Instance:
        feedback = Signal()
        return Instance(
            "EHXPLLL",
            a_ICP_CURRENT="12",  # the loop filter that Project Trellis's ecppll chooses
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_FEEDBK_PATH="CLKOP",
            p_CLKI_DIV=self.reference_divisor,
            p_CLKFB_DIV=1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOP_DIV=self.multiplier,
            p_CLKOP_CPHASE=self.multiplier - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOS_DIV=self.pll_divisor,
            p_CLKOS_CPHASE=self.pll_divisor - 1,
            i_RST=0,
            i_STDBY=0,
            i_CLKI=clock,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=ClockSignal("microphone"),
            o_LOCK=locked,
        )

    def _gowin(self, clock: Value, locked: Signal) -> Instance:
        unused = {"RESET": 1, "RESET_P": 1, "CLKFB": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6}
        unused |= {"PSDA": 4, "DUTYDA": 4, "FDLY": 4}
        return Instance(
            "rPLL",
            p_DEVICE=self.board.device.chip,
            p_FCLKIN=f"{self.board.clock_hz / 1e6:g}",
            p_IDIV_SEL=self.reference_divisor - 1,
            p_FBDIV_SEL=self.multiplier // self.pll_divisor - 1,
            p_ODIV_SEL=self.pll_divisor,
            i_CLKIN=clock,
            o_CLKOUT=ClockSignal("microphone"),
            o_LOCK=locked,
            **{f"i_{name}": Const(0, width) for name, width in unused.items()},
        )


def microphone_clock(board: Board) -> MicrophoneClock:
    """Return a PLL setting that brings the microphone near to the recogniser's sample rate.

    The fastest reference that comes close enough is taken, since it has the least jitter.
    Raises InputError if none does.
    """
    microphones = [each for each in MICROPHONES if each.is_pdm == board.has_pdm]

    def error(clock: MicrophoneClock) -> float:
        return abs(clock.sample_rate / SAMPLE_RATE - 1)

    def suits(clock: MicrophoneClock) -> bool:
        # The rate is the lowest that an SPH0645 has, so the tolerance must not lead under it.
        return error(clock) <= TOLERANCE and all(x.allows(clock.sck_hz) for x in microphones)

    most_divided = min(int(board.clock_hz / board.family.pll.lowest_reference_hz), MOST_DIVIDED)
    for reference_divisor in range(1, most_divided + 1):
        close = list(filter(suits, _settings(board, reference_divisor)))
        if close:
            return min(close, key=lambda each: (error(each), each.pll_hz))
    raise InputError(
        f"the {board.name} cannot run a microphone within {TOLERANCE:.1%} of {SAMPLE_RATE:,} "
        f"samples a second from its clock of {board.clock_hz / 1e6:g} MHz: take another clock"
    )


def _bits_a_sample(board: Board) -> int:
    return pdm.RATIO if board.has_pdm else FRAME_BITS


def _settings(board: Board, reference_divisor: int) -> Iterator[MicrophoneClock]:
    """Yield each setting at which the PLL locks, with the divisor for SCK that suits it best."""
    pll = board.family.pll
    slowest, fastest = pll.vco_hz
    reference_hz = board.clock_hz / reference_divisor
    for multiplier, divisor in product(range(1, int(fastest / reference_hz) + 1), pll.divisors):
        vco_hz = reference_hz * multiplier
        can_lock = vco_hz >= slowest and not (pll.feeds_output_back and multiplier % divisor)
        if can_lock and SLOWEST_OUTPUT_HZ <= vco_hz / divisor <= pll.fastest_output_hz:
            sck_divisor = round(vco_hz / divisor / _bits_a_sample(board) / SAMPLE_RATE)
            yield MicrophoneClock(board, reference_divisor, multiplier, divisor, sck_divisor)
