"""`modrl eval`."""

from pathlib import Path

import click

from modrl.cli.common import (
    PATH,
    game_option,
    json_option,
    level_option,
    print_json,
    quiet_stdout,
    seed_option,
)


@click.command("eval")
@click.argument("run", type=PATH)
@click.option(
    "--episodes",
    type=click.IntRange(1),
    metavar="N",
    help="Episodes to play.  [default: each level once, or 1,000; 100 if the game cannot be cleared]",
)
@seed_option
@level_option
@game_option
@json_option
def command(
    run: Path,
    episodes: int | None,
    seed: int,
    level: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Score a saved agent on episodes that it has never seen."""
    from modrl.runs.loading import load
    from modrl.runs.scoring import evaluate
    from modrl.settings import parse_assignments

    with quiet_stdout():
        agent = load(run)
        options = parse_assignments(assignments)
        result = evaluate(agent, episodes, seed=seed, level=level, options=options)
    if agent.game.episodes and level is None and options.keys().isdisjoint(["level", *agent.game.overridden]):
        click.echo("These are the levels that it trained on. Name unseen ones with --level.", err=True)
    if as_json:
        print_json(result.summary())
        return
    lines = {"episodes": f"{result.episodes:,}"}
    if result.clear_rate is not None:
        lines["clear rate"] = _estimate(result.clear_rate, result.clear_rate_ci95, ".1%")
    lines["mean return"] = _estimate(result.return_mean, result.return_ci95, ",.3f")
    lines["mean length"] = f"{result.length_mean:,.1f} steps"
    endings = ", ".join(f"{name}: {count:,}" for name, count in result.failures.items())
    lines["failures" if agent.game.clears else "endings"] = endings or "none"
    for name, text in lines.items():
        click.echo(f"{name:<12} {text}")


def _estimate(value: float, interval: tuple[float, float] | None, form: str) -> str:
    spread = f"  (95% interval {interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return f"{value:{form}}{spread}"
