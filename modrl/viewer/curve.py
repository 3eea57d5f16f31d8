"""The learning curve of an agent in training."""

import pygame

from modrl.agent import Agent
from modrl.viewer.theme import CARD, DIM, INK, RAISED, SOFT, module_colour, number, write

HEIGHT = 116


def draw_curve(surface: pygame.Surface, area: pygame.Rect, agent: Agent) -> None:
    """Draw the clear rate of the training episodes, or their return if the game cannot be cleared."""
    clears, total = agent.game.clears, max(1, agent.config.total_steps)
    key = "clear_rate" if clears else "return_mean"
    points = [(row["steps"] or 0, value) for row in agent.metrics if (value := row[key]) is not None]
    values = [value for _, value in points] or [0.0]
    low, high = (0.0, 1.0) if clears else (min(values), max(values))

    def text(value: float) -> str:
        return f"{value:.0%}" if clears else number(value)

    pygame.draw.rect(surface, CARD, area, border_radius=6)
    plot = pygame.Rect(area.left + 50, area.top + 34, max(1, area.width - 62), area.height - 48)
    steps = f"{agent.steps:,} of {total:,} steps"
    right = write(surface, steps, (plot.right, area.top + 15), SOFT, 11, anchor="midright").left
    title = f"{'clear rate' if clears else 'return'} while exploring: {text(values[-1]) if points else '…'}"
    write(surface, title, (area.left + 10, area.top + 15), INK, 12, bold=True, room=right - area.left - 16)
    for share in (0, 0.5, 1):
        y = plot.bottom - round(share * plot.height)
        surface.fill(RAISED, (plot.left, y, plot.width, 1))
        write(surface, text(low + share * (high - low)), (plot.left - 6, y), DIM, 10, anchor="midright")
    surface.fill(DIM, (plot.left + plot.width * min(agent.steps, total) // total, plot.top, 1, plot.height))
    line = [
        (plot.left + plot.width * step / total, plot.bottom - plot.height * (value - low) / (high - low or 1))
        for step, value in points
    ]
    if len(line) > 1:
        pygame.draw.lines(surface, module_colour(1), False, line, 2)
