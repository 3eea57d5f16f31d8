"""`modrl inspect`."""

from pathlib import Path

import click

from modrl.cli.common import PATH, json_option, print_json, quiet_stdout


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
    """Draw what each module has learned, and say how much of its tables training visited."""
    from modrl.errors import InputError
    from modrl.modules.agent import ModularAgent
    from modrl.modules.explain import action_names
    from modrl.modules.values.tables.maps import TableMaps
    from modrl.modules.values.tables.store import Tables
    from modrl.runs.loading import load
    from modrl.viewer import maps
    from modrl.viewer.files import check_target, unused_name

    if out:
        check_target(out, maps.FORMATS)
    with quiet_stdout():
        agent = load(run)
    if not isinstance(agent, ModularAgent):
        raise InputError(f"{run}: this agent is a network, and has no tables to map. Try `modrl watch`.")
    store = agent.model.stores[0]
    others = [module.name for module in agent.design.modules if module not in store.plan.modules]
    if refused := [name for name in others if name in names or not store.plan.modules]:
        raise InputError(f"{run}: the module {refused[0]} has no tables to map. Try `modrl watch`.")
    assert isinstance(store, Tables)
    table_maps = TableMaps(store, agent.model.known)
    modules = table_maps.select(names, [name for name in (across, upward) if name])
    charts = [table_maps.chart(module, across, upward) for module in modules]
    out = out or unused_name(run, "inspect", ".png")
    maps.save(charts, action_names(agent.design), out)
    tables = [table for module in modules for table in table_maps.coverage(module)]
    if as_json:
        print_json({"maps": str(out), "tables": tables})
        return
    width = max(len("module"), *(len(table.module) for table in tables))
    click.echo(f"{'module':<{width}} {'states':>15} {'visited':>12} {'share':>7} {'seldom':>7}  features")
    for table in tables:
        click.echo(
            f"{table.module:<{width}} {table.states:>15,} {table.visited:>12,} "
            f"{table.visited / table.states:>7.1%} {table.seldom / max(table.visited, 1):>7.1%}  "
            + ", ".join(table.features)
        )
    if others and not names:
        click.echo(f"Not drawn, since they have no tables: {', '.join(others)}.")
    click.echo(f"Saved {out}")
