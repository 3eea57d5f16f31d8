"""The window: its keys, its clock and its events."""

import time

import pygame

from modrl.viewer.scene import Scene
from modrl.viewer.screen import Screen

_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
_REPEATING = {pygame.K_LEFT, pygame.K_RIGHT, pygame.K_UP, pygame.K_DOWN, pygame.K_COMMA, pygame.K_PERIOD}
_MOST_LAG = 0.25
"""After a longer stall, such as dragging the window, the game does not rush to catch up."""


class Window:
    """Shows a scene. `run` keeps it going until it is closed; `update` gives it one turn."""

    def __init__(self, scene: Scene, size: tuple[int, int] | None = None) -> None:
        self.scene, self.playback = scene, scene.playback
        scene.controls = self._controls()
        if size is None:
            (width, height), desktop = scene.natural_size(), pygame.display.get_desktop_sizes()[0]
            seen = pygame.display.get_driver() != "dummy"
            size = (min(width, desktop[0]), min(height, desktop[1] - 48)) if seen else (width, height)
        self.screen = Screen(f"modrl: {scene.title}", size)
        self.open = True
        self._held: set[int] = set()
        self._last = time.perf_counter()

    def run(self) -> None:
        try:
            while self.update():
                time.sleep(max(0, self._last + 1 / 120 - time.perf_counter()))
        finally:
            self.close()

    def update(self) -> bool:
        """Handle events, play what is due and draw it. Return whether the window is still open."""
        now = time.perf_counter()
        seconds, self._last = min(now - self._last, _MOST_LAG), now
        for event in self.screen.events() if self.open else ():
            self._handle(event)
        if self.open:
            self.playback.tick(seconds)
            self.scene.controls = self._controls()
            if self.scene.draw(self.screen.canvas()):
                self.screen.show()
        return self.open

    def close(self) -> None:
        if self.open:
            self.open = False
            self.screen.close()

    def _handle(self, event: pygame.event.Event) -> None:
        playback, panel = self.playback, self.scene.panel
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.close()
        elif event.type in (pygame.WINDOWSIZECHANGED, pygame.WINDOWEXPOSED):
            self.scene.invalidate()
        elif event.type == pygame.KEYUP:
            playback.keyboard.release(event.key)
            self._held.discard(event.key)
        elif event.type == pygame.KEYDOWN and playback.person and event.key in playback.keyboard.bindings:
            playback.keyboard.press(event.key)
        elif event.type == pygame.KEYDOWN and (event.key in _REPEATING or event.key not in self._held):
            self._held.add(event.key)
            self._command(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            self._select(-event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT and panel:
            panel.click(event.pos)

    def _command(self, key: int) -> None:
        playback, panel = self.playback, self.scene.panel
        match key:
            case pygame.K_ESCAPE | pygame.K_q:
                self.close()
            case pygame.K_SPACE | pygame.K_p:
                playback.paused = not playback.paused
            case pygame.K_RIGHT | pygame.K_PERIOD if key == pygame.K_PERIOD or not playback.person:
                playback.paused = True
                playback.step_forward()
            case pygame.K_LEFT | pygame.K_COMMA if key == pygame.K_COMMA or not playback.person:
                playback.paused = True
                playback.step_back()
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                playback.change_speed(1)
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                playback.change_speed(-1)
            case pygame.K_n:
                playback.searching = True
            case pygame.K_r:
                playback.start(playback.cue)
            case pygame.K_t if playback.agent and playback.keyboard.bindings:
                playback.toggle_person()
            case pygame.K_UP | pygame.K_DOWN:
                self._select(1 if key == pygame.K_DOWN else -1)
            case pygame.K_m if panel:
                playback.toggle_mute(panel.seats[panel.selected].name)
            case _ if panel and 0 <= key - pygame.K_1 < min(9, len(panel.design.modules)):
                playback.toggle_mute(panel.design.modules[key - pygame.K_1].name)

    def _select(self, rows: int) -> None:
        if panel := self.scene.panel:
            panel.move(rows)

    def _controls(self) -> list[tuple[str, str]]:
        playback, panel, legend = self.playback, self.scene.panel, self.playback.keyboard.legend
        if playback.person:
            keys = {
                meaning: " ".join(_ARROWS.get(name, name.title()) for name in names)
                for meaning, names in legend.items()
            }
            controls = [*((key, meaning) for meaning, key in keys.items()), ("P", "pause"), (", .", "step")]
        else:
            controls = [("Space", "pause"), ("← →", "step")]
        controls += [("- +", "speed"), ("N", "next"), ("R", "restart")]
        if panel and not playback.person:
            count = min(9, len(panel.design.modules))
            controls += [("↑ ↓", "select"), (f"M 1-{count}" if count > 1 else "M", "mute")]
        if playback.agent and legend:
            controls.append(("T", "hand back" if playback.person else "take over"))
        return [*controls, ("Esc", "close")]
