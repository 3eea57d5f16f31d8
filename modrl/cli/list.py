"""`modrl list`."""

from pathlib import Path

import click

from modrl.cli.common import json_option, print_json


@click.command("list")
@json_option
def command(as_json: bool) -> None:
    """List the games, gates, configs and experiments."""
    from modrl.config.reading import built_in
    from modrl.modules.gates import GATES
    from modrl.usercode.plugins import installed

    def origins(kind: str) -> dict[str, str]:
        return {name: entry.value for name, entry in sorted(installed(kind).items())}

    groups = {
        "games": origins("games"),
        "gates": origins("gates") | {name: gate.about for name, gate in GATES.items()},
        "configs": {name: _headline(path) for name, path in built_in().items()},
        "experiments": {name: _headline(path) for name, path in built_in("experiments").items()},
    }
    if as_json:
        print_json({group: list(entries) for group, entries in groups.items()})
        return
    width = max(len(name) for entries in groups.values() for name in entries)
    for group, entries in groups.items():
        click.echo(group.capitalize())
        for name, about in entries.items():
            click.echo(f"  {name:<{width}}  {about}".rstrip())
        click.echo("  Any Gymnasium id, such as Taxi-v4, is a game too.\n" if group == "games" else "")


def _headline(path: Path) -> str:
    """Return the first sentence of a file's opening comment."""
    first = path.read_text(encoding="utf-8").partition("\n")[0]
    return first.lstrip("# ").partition(". ")[0].rstrip(".") if first.startswith("#") else ""
