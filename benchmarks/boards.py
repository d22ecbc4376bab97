"""The figures of docs/boards.md that come from simulation. All times are simulated ones."""

from itertools import pairwise
from pathlib import Path

import click
import numpy as np

import houghchip
from houghchip.cli.hardware.circuit import circuit_options
from houghchip.hw.board.pll import microphone_clock
from houghchip.hw.recogniser.vectors import USUAL_NETWORK, tiny_recogniser
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import FRAME, Recogniser, Recognition
from houghchip.sim.host.backend import BoardBackend
from houghchip.sim.host.virtual import Cable, VirtualBoard
from houghchip.sim.signoff import board as bench

DEMO = Path(houghchip.__file__).parent / "demo"
BOOT_SECONDS = 0.15  # in which a board has read its flash


@click.group()
def main():
    pass


@main.command()
@circuit_options(default_board="icestick")
def link(circuit):
    """How much faster than real time two notes go through the link, opening included."""
    design = circuit.design
    paths = [DEMO / f"{name}.flac" for name in ("marimba", "violin-viola")]
    notes = [houghchip.load(path, design.sample_rate) for path in paths]
    seconds = sum(map(len, notes)) / design.sample_rate

    def run(backend):
        if isinstance(design, houghchip.ChipConfig):
            return [backend.edges(design, note) for note in notes]
        if isinstance(design, Recogniser):
            return [Recognition.join(backend.recognise(design, [n])).scores.tolist() for n in notes]
        return [np.concatenate(list(backend.frames(design, [n]))).tolist() for n in notes]

    for delay in (0, 0.016):
        with BoardBackend(VirtualBoard(circuit, Cable(delay))) as backend:
            backend.prepare(design)
            start = (clock := backend.line.port.now)()
            assert run(backend) == run(GoldenBackend())
            report = (
                f"{delay * 1000:2.0f} ms each way: {seconds / (clock() - start):.2f} x real time"
            )
            if circuit.image:
                start = clock()
                backend.load(design)
                report += f"; a load of {len(circuit.image):,} bytes takes {clock() - start:.2f} s"
        click.echo(report)


@main.command()
@circuit_options(default_board="icebreaker")
@click.option("--sound", default=DEMO / "xylophone.flac", type=click.Path(path_type=Path))
@click.option("--netlist", is_flag=True, help="Run the synthesised netlist in place of the RTL.")
def pins(circuit, sound, netlist):
    """Runs the cocotb bench at a board's pins, and prints how late a span is."""
    if not circuit.image:
        raise click.UsageError("give a --model that was trained --for-chip")
    folder = Path("build", "board-netlist" if netlist else "microphone")
    verilog = bench.netlist(circuit, folder) if netlist else bench.rtl(circuit)
    samples = np.trim_zeros(houghchip.load(sound, circuit.design.sample_rate) // 4, "f")
    other = tiny_recogniser(circuit.design.front_end, USUAL_NETWORK)
    latest = bench.check(circuit, verilog, other, samples, folder)
    click.echo("Scores, spans and pins are those of the golden model, and coverage is full.")
    for pin, seconds in latest.items():
        click.echo(f"A span reaches the {pin} at most {seconds * 1000:.2f} ms after its step.")


@main.command()
@circuit_options(default_board="icebreaker")
@click.argument("notes", default=DEMO, type=click.Path(path_type=Path))
@click.option("--count", default=40, help="The most notes to play.")
def midi(circuit, notes, count):
    """How long after a note's onset its note-on has left the MIDI pin. Give --model pitch.

    NOTES is a data set with `pitch_hz`, of which those above 200 Hz are played to the microphone.
    """
    random, rate = np.random.default_rng(0), circuit.design.sample_rate
    clips = [clip for clip in houghchip.open_dataset(notes).clips if (clip.pitch_hz or 0) > 200]
    clips = [clips[n] for n in random.permutation(len(clips))[:count]]
    # Each note comes at a random place within a frame.
    takes = [np.pad(_attack(x.path, rate), (0, rate // 8 + random.integers(FRAME))) for x in clips]
    board = VirtualBoard(circuit)
    while board.now() < BOOT_SECONDS:
        board.step()
    board.play([np.concatenate(takes)], alone=True)
    true_rate = microphone_clock(circuit.board).sample_rate
    onsets = board.now() + np.cumsum([0, *map(len, takes)]) / true_rate
    while board.now() < onsets[-1]:
        board.step()

    delays, right_at_once = [], 0
    for clip, (onset, end) in zip(clips, pairwise(onsets), strict=True):
        key = round(69 + 12 * np.log2(clip.pitch_hz / 440))
        sent = [x for x in board.midi if x.type == "note_on" and onset < x.time <= end]
        delays.append(next((x.time - onset for x in sent if x.note == key), np.inf))
        right_at_once += bool(sent) and sent[0].note == key
    click.echo(
        f"Of {len(clips)} notes, {np.isfinite(delays).sum()} got their key, and {right_at_once} "
        f"with their first note-on. The median delay of the right key, with a miss as endless, is "
        f"{1000 * np.median(delays):.0f} ms."
    )


def _attack(path, rate):
    """A quarter of a second at -20 dBFS, from the first sample within 30 dB of the note's peak."""
    note = houghchip.load(path, rate) / 10
    note = note[np.argmax(np.abs(note) > np.abs(note).max() * 10 ** (-30 / 20)) :][: rate // 4]
    return np.int16(note * np.minimum(np.arange(len(note))[::-1] / (0.01 * rate), 1))


if __name__ == "__main__":
    main()
