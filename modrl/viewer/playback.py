"""An episode as it is shown: played frame by frame, rewound, and handed between the agent and a person."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from modrl.agent import Agent
from modrl.errors import InputError
from modrl.game import RUNNING, BaseGame
from modrl.modules.agent import ModularAgent
from modrl.modules.ballot import NOBODY
from modrl.modules.explain import Explainer, Explanation, Opinion, Subject
from modrl.runs.scoring import aside
from modrl.session import SCORE, Session
from modrl.viewer.boards import Boards
from modrl.viewer.keyboard import Keyboard
from modrl.viewer.lineup import line_up
from modrl.viewer.playlists import LEAD_SECONDS, Cue, Playlist

PERSON = -2
"""The owner of the buttons that a person presses."""
SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
END_SECONDS = 1.5
"""How long the end of an episode stays in view."""
_WORK_SECONDS = 0.02


@dataclass(slots=True, eq=False)
class Step:
    """What is kept of each decision. Its buttons are in the session's `presses`."""

    rng: tuple[int, ...]
    """The stream that breaks ties, before the decision."""
    owners: list[int]
    """The module, NOBODY or PERSON, for each button."""
    earners: Sequence[Subject] = ()
    """The copies of modules that were present, and so earn this step's rewards."""
    order: Sequence[Sequence[Subject]] = ()
    """For each module, the order of its rows."""
    crowds: Sequence[int] = ()
    """For each module, the most rows that it has had in this episode so far."""


class Playback:
    """Plays the episodes of a playlist. Left alone, they are those that `evaluate` scores with `seed`.

    Between steps the next decision is made already, so the picture and `explanation` belong together.
    A game that draws from the global generators finds them the same each time that an episode is played,
    whatever is drawn between its steps.
    """

    def __init__(self, game: BaseGame, agent: Agent | None, seed: int, playlist: Playlist) -> None:
        if not (game.view or game.boards):
            raise InputError(
                "this game cannot draw itself. Give it a View or a board, or if it is a Gymnasium "
                "environment, the render mode rgb_array."
            )
        self.game, self.agent, self.seed, self.playlist = game, agent, seed, playlist
        self.boards = Boards(game)  # Measuring may start and close a copy of the game, so it comes first.
        self.view, self.size = self.boards.view, self.boards.view.size
        self.keyboard = Keyboard(game, self.view)
        self.session = Session(game, seed, drawing=game.view is not None)
        self.exchange = self.session.exchange
        self.explainer = Explainer(agent) if isinstance(agent, ModularAgent) else None
        self.cue = Cue(0)
        self.steps: list[Step] = []
        self.explanation: Explanation | None = None
        self.rows: list[list[Opinion]] = []
        """Each module's opinions, with those that mattered first."""
        self.rewards: dict[Subject, float] = {}
        """What each copy of a module earned in the last step."""
        self.muted: set[str] = set()
        self.person = agent is None
        """Whether the keyboard presses the buttons."""
        self.paused = False
        self.speed: float = 1
        self.searching = True
        """Whether the playlist has yet to name the next episode."""
        self.altered = False
        """Whether a person or a mute has made this episode differ from the scored one."""
        self.version = 0
        """Goes up with each change to the picture."""
        self._skip_to = 0
        self._owed = self._lingered = 0.0

    def close(self) -> None:
        """Let the game go. That may quit pygame, so close any window first."""
        self.session.close()

    @property
    def ended(self) -> bool:
        return bool(self.exchange.status != RUNNING)

    @property
    def frames(self) -> int:
        """Frames played in this episode, counting a step that ended it as whole."""
        return int(self.exchange.length * self.game.frame_skip + self.exchange.frame)

    def wait_for_episode(self) -> bool:
        """Go to where the playlist's next episode starts to be shown. Return False if it has none."""
        for cue in self.playlist:
            if cue:
                self.start(cue)
                self._skip(math.inf)
                return True
        return False

    def start(self, cue: Cue) -> None:
        self.cue, self.searching, self.altered = cue, False, False
        lead = math.ceil(LEAD_SECONDS * self.view.fps / self.game.frame_skip)
        self._skip_to = max(0, (cue.last_step or 0) - lead)
        self.person &= cue.last_step is None  # Only the agent's own presses lead to where it lost.
        self.steps.clear()
        if self.explainer and not all(seat.tabular for seat in self.explainer.seats):
            self.explainer.survey(self.session)
        self.seek(0)
        self.boards.follow(self.session.features)

    def seek(self, step: int) -> None:
        """Go back to the start of a step of this episode, and decide it afresh."""
        self._chance = aside(self.game, SCORE, self.seed, self.cue.episode)
        with self._chance:
            self.session.begin(self.cue.episode, step)
        if step < len(self.steps):
            self.exchange.player_rng = self.steps[step].rng
        del self.steps[step:]
        self._owed = self._lingered = 0.0
        self._arrive()

    def _arrive(self) -> None:
        """Note the rewards of the step that has just ended, and decide the next."""
        self.version += 1
        if self.explainer:
            earned = (self.explainer.rewards @ self.session.signals).tolist()
            self.rewards = {who: earned[who[0]] for who in self.steps[-1].earners} if self.steps else {}
        if self.ended:
            return
        step = Step(self.exchange.player_rng.item(), [NOBODY] * len(self.game.buttons))
        with self._muting():
            if self.agent:
                self.agent.decide(self.session)
            if self.explainer:
                self._explain(self.explainer, step)
        self.steps.append(step)
        if self.person:
            self._hand_over()
        self.session.presses[self.exchange.length] = self.session.buttons

    def _explain(self, explainer: Explainer, step: Step) -> None:
        """Explain the decision. Its rows depend only on the steps before, so going back restores them."""
        self.explanation = explanation = explainer.explain(self.session)
        seats, last = explainer.seats, self.steps[-1] if self.steps else None
        orders, crowds = (last.order, last.crowds) if last else ([()] * len(seats), [0] * len(seats))
        self.rows = list(map(line_up, seats, explanation.opinions, orders))
        step.owners, step.earners = explanation.owners, [who for own in explanation.present for who in own]
        step.order = [[opinion.subject for opinion in rows] for rows in self.rows]
        step.crowds = [max(len(rows), crowd) for rows, crowd in zip(self.rows, crowds, strict=True)]

    @contextmanager
    def _muting(self) -> Iterator[None]:
        """Mute modules for one decision only, as others may score or save the same agent."""
        self._set_muted(True)
        try:
            yield
        finally:
            self._set_muted(False)

    def _set_muted(self, muted: bool) -> None:
        for module in self.muted:
            assert isinstance(self.agent, ModularAgent)
            self.agent.mute(module, muted)

    def _hand_over(self) -> None:
        self.session.buttons[:] = self.keyboard.held(self.session.mask) or 0
        self.session.keep_legal()
        self.steps[-1].owners = [PERSON] * len(self.game.buttons)

    @property
    def awaited(self) -> bool:
        """Whether the next step waits for a person's key."""
        deciding = self.person and not self.ended and self.exchange.frame == 0
        return bool(deciding and self.keyboard.held(self.session.mask) is None)

    def play_frame(self) -> None:
        if self.ended or self.awaited:
            return
        if self.person and self.exchange.frame == 0:
            self._hand_over()
            self.keyboard.forget_taps()
        self.altered |= self.agent is not None and (self.person or bool(self.muted))
        with self._chance:
            self.session.step(frames=1)
        self.version += 1
        if self.exchange.frame == 0:
            self._arrive()

    def step_forward(self) -> None:
        self.play_frame()
        while self.exchange.frame:
            self.play_frame()

    def step_back(self) -> None:
        self.go_to(max(0, int(self.exchange.length) - (self.exchange.frame == 0)))

    def go_to(self, step: int) -> None:
        """Go to the start of a step of this episode, or to its end if that comes first."""
        self._skip_to = 0
        if step < self.exchange.length + (self.exchange.frame > 0):
            self.seek(step)
        while self.exchange.length < step and not (self.ended or self.awaited):
            self.step_forward()

    def toggle_mute(self, module: str) -> None:
        self.muted ^= {module}
        self._reconsider()

    def toggle_person(self) -> None:
        self.person = not self.person
        self.keyboard.forget_taps()
        self._reconsider()

    def _reconsider(self) -> None:
        """Decide this step again. While the game runs, one that is under way is left to finish."""
        if not self.ended and self.exchange.frame == 0:
            self.exchange.player_rng = self.steps.pop().rng
            self._arrive()
        elif not self.ended and self.paused:
            self.seek(int(self.exchange.length))

    def change_speed(self, notches: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + notches, 0), len(SPEEDS) - 1)]

    def tick(self, seconds: float) -> None:
        """Let time pass. This returns within a few hundredths of a second, unless one step takes longer."""
        deadline = time.perf_counter() + _WORK_SECONDS
        if self.searching:
            if cue := next(self.playlist):
                self.start(cue)
        elif self.exchange.length < self._skip_to and not self.ended:
            self._skip(deadline)
        elif self.paused:
            self._owed = 0.0
        elif self.ended:
            self._lingered += seconds * max(self.speed, 1)
            self.searching = self._lingered >= END_SECONDS
        elif self.awaited:
            self.keyboard.forget_taps()
            self._owed = 1.0
        else:
            self._owed += seconds * self.speed * self.view.fps
            # Rounding down would make a clock that runs a shade fast skip frames and then double them.
            while self._owed > 0.75 and time.perf_counter() < deadline:
                self.play_frame()
                self._owed -= 1
                if self.awaited:
                    break
            self._owed = min(self._owed, 0.75)

    def _skip(self, deadline: float) -> None:
        while self.exchange.length < self._skip_to and not self.ended and time.perf_counter() < deadline:
            self.step_forward()
