"""The commands behind sim/signoff.mk. Each works in FOLDER, and exits 1 if its check fails."""

from collections import Counter
from pathlib import Path

import click

from houghchip import audio
from houghchip.hw.cores import CORES
from houghchip.hw.flow.verilog import core_verilog
from houghchip.model.config import ChipConfig
from houghchip.model.errors import HoughchipError
from houghchip.model.golden import find_edges
from houghchip.model.recogniser import FRONT_END
from houghchip.model.recogniser.image import USUAL_CAPACITY
from houghchip.sim.signoff import claims, formal, mutation, netlist, stimulus
from houghchip.sim.signoff.recogniser_claims import recogniser_proofs

CONFIG = ChipConfig()
PATH = click.Path(path_type=Path)

commands = click.Group(help=__doc__)


@commands.command()
@click.argument("folder", type=PATH)
def prove(folder: Path) -> None:
    """Prove the claims about the default array and the recogniser."""
    proofs = [*claims.array_proofs(CONFIG), *recogniser_proofs(FRONT_END, USUAL_CAPACITY)]
    results = formal.prove(proofs, folder)
    for name, holds in results.items():
        click.echo(f"{name}: {'proved' if holds else f'FAILED, see {folder / name}.log'}")
    raise SystemExit(not all(results.values()))


@commands.command()
@click.argument("folder", type=PATH)
@click.argument("cores", nargs=-1, type=click.Choice(list(stimulus.SUBJECTS)))
def mutate(folder: Path, cores: tuple[str, ...]) -> None:
    """Plant faults in CORES, or in all. Each must be caught, or be unable to change an output."""
    missed = 0
    for core in cores or stimulus.SUBJECTS:
        mutants = mutation.mutate(folder / core, stimulus.SUBJECTS[core]())
        click.echo(f"{core}: {len(mutants)} mutants")
        for fate, count in Counter(mutant.fate for mutant in mutants).most_common():
            click.echo(f"{count:6}  {fate}")
        for mutant in mutants:
            if mutant.fate == mutation.MISSED:
                click.echo(f"missed: `{mutant.key}`, {mutant.fault}")
                missed += 1
    raise SystemExit(missed > 0)


@commands.command("netlist")
@click.argument("folder", type=PATH)
@click.argument("note", type=PATH)
@click.option("--built", is_flag=True, help="Take what `houghchip build` left in FOLDER instead.")
def check_netlist(folder: Path, note: Path, built: bool) -> None:
    """Synthesise the default array for ECP5. The netlist must give the golden edges of NOTE."""
    samples = audio.load(note)
    if not (edges := len(find_edges(CONFIG, samples))):
        raise click.ClickException(f"{note} has no edge, so nothing would be compared")
    if built:
        netlist.check_board(folder, CONFIG, samples)
    else:
        netlist.synthesise_for_ecp5(folder, core_verilog(CONFIG))
        netlist.check_core(folder, netlist.ECP5_CELLS, CONFIG, samples)
    click.echo(f"The netlist gives the {edges} golden edges of {len(samples)} samples.")


@commands.command()
@click.argument("folder", type=PATH)
@click.option("--core", type=click.Choice(list(CORES)), default="parallel")
@click.option(
    "--seed", "seeds", multiple=True, default=(1, 2, 3), help="Of the placer. Repeatable."
)
def fmax(folder: Path, core: str, seeds: tuple[int, ...]) -> None:
    """Place and route the default array on an ECP5. It must reach 170 MHz at every seed."""
    netlist.synthesise_alone(folder, CORES[core](CONFIG))
    speeds = []
    for seed in seeds:
        mhz, used = netlist.route_for_ecp5(folder, seed)
        speeds.append(mhz)
        click.echo(
            f"{core} core on LFE5U-25F-6, seed {seed}: {mhz:.1f} MHz, {used['TRELLIS_COMB']} LUTs, "
            f"{used['TRELLIS_FF']} flip-flops, {used['DP16KD']} block RAMs"
        )
    raise SystemExit(min(speeds) < netlist.TARGET_MHZ)


if __name__ == "__main__":
    try:
        commands()
    except HoughchipError as error:
        raise SystemExit(f"Error: {error}") from None
