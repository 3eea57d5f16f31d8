"""`modrl inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from modrl.cli.common import PATH, json_option, print_json, quiet_stdout

if TYPE_CHECKING:
    from modrl.modules.values.tables.maps import Coverage

_SHOWN = 8


@click.command("inspect")
@click.argument("run", type=PATH)
@click.option("--module", "names", multiple=True, metavar="NAME", help="Only this module; may be repeated.")
@click.option("-x", "across", metavar="FEATURE", help="The feature across the maps.")
@click.option("-y", "upward", metavar="FEATURE", help="The feature up the maps.")
@click.option("--out", type=PATH, metavar="FILE", help="A .png, .svg or .pdf.  [default: a new one in RUN]")
@json_option
def command(
    run: Path, names: tuple[str, ...], across: str | None, upward: str | None, out: Path | None, as_json: bool
) -> None:
    """Draw what each module has learned, and say what it rests on."""
    from modrl.errors import InputError
    from modrl.modules.agent import ModularAgent
    from modrl.modules.atlas import Atlas
    from modrl.modules.explain import action_names
    from modrl.runs.loading import load
    from modrl.viewer import maps
    from modrl.viewer.files import check_target, unused_name

    if out:
        check_target(out, maps.FORMATS)
    with quiet_stdout():
        agent = load(run)
        if not isinstance(agent, ModularAgent):
            raise InputError(f"{run}: this agent is one network, with no modules to map. Try `modrl watch`.")
        atlas = Atlas(agent, names, across, upward)
    out = out or unused_name(run, "inspect", ".png")
    maps.save(atlas.charts, action_names(agent.design), out)
    if as_json:
        print_json({"maps": str(out), "tables": atlas.tables, "steps": atlas.steps, "played": atlas.played})
        return
    if atlas.tables:
        _print_tables(atlas.tables)
    for module in atlas.played:
        strongest = ", ".join(f"{name} {size:.3g}" for name, size in list(module.influence.items())[:_SHOWN])
        share = f"{module.states:,} of {atlas.steps:,} steps of play"
        click.echo(f"{module.module} ({module.values}) had a say in {share}.")
        if strongest:
            click.echo(f"  Moved most by: {strongest}")
    click.echo(f"Saved {out}")


def _print_tables(tables: "list[Coverage]") -> None:
    width = max(len("module"), *(len(table.module) for table in tables))
    click.echo(f"{'module':<{width}} {'states':>15} {'visited':>12} {'share':>7} {'seldom':>7}  features")
    for table in tables:
        click.echo(
            f"{table.module:<{width}} {table.states:>15,} {table.visited:>12,} "
            f"{table.visited / table.states:>7.1%} {table.seldom / max(table.visited, 1):>7.1%}  "
            + ", ".join(table.features)
        )
