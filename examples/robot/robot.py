"""A two-wheeled robot in MuJoCo, which must cross a room of pillars to its goal without touching anything.

This is an ordinary Gymnasium environment. It reports how an episode ended, and what happened in each step,
through `info`.
"""

import math
from pathlib import Path
from typing import Any

import gymnasium
import mujoco
import numpy as np
import pygame
from gymnasium import spaces

WHEEL_SPEEDS = {"slow": 3.0, "fast": 10.0, "back": -3.0}  # In radians a second.
SENSOR_ANGLES = np.radians([75, 50, 25, 0, -25, -50, -75])  # From left to right.
SENSOR_REACH = 1.0  # Lengths are in metres.
ROOM = 2.0  # From the centre to each wall.
GAP = 0.5  # The least room beside a pillar. The robot is 0.24 wide.
GOAL_RADIUS = 0.2
PHYSICS_STEPS = 5  # For each decision, which then lasts 0.1 seconds.
MAX_STEPS = 400
PICTURE = 480  # In pixels.
OBSTACLES = np.array([0, 1, 0, 0, 0, 0], np.uint8)  # The group of geoms that the sensors see.


class Robot(gymnasium.Env):
    """The action sets each wheel's speed. The robot knows where its goal lies, but has no map."""

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 10,
        "buttons": {"left": list(WHEEL_SPEEDS), "right": list(WHEEL_SPEEDS)},
        "keys": {
            "q": ("left", 1),
            "a": ("left", 2),
            "p": ("right", 1),
            "l": ("right", 2),
        },
    }

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("robot.xml")))
        self.data = mujoco.MjData(self.model)
        self.radius = float(self.model.geom("bumper").size[0])
        self.pillar_radius = float(self.model.geom("pillar00").size[0])
        self.speeds = np.array(list(WHEEL_SPEEDS.values()))
        self.action_space = spaces.MultiDiscrete([len(WHEEL_SPEEDS)] * 2)
        self.observation_space = spaces.Dict(
            bearing=spaces.Box(-math.pi, math.pi, ()),
            distance=spaces.Box(0, 3 * ROOM, ()),
            range=spaces.Box(0, SENSOR_REACH, SENSOR_ANGLES.shape),
        )

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        """Draw a new room, with the robot by one wall and its goal by the opposite one."""
        super().reset(seed=seed)
        side = ROOM - 0.4
        start = (-side, self.np_random.uniform(-side, side))
        self.goal = (side, self.np_random.uniform(-side, side))
        half_turn = self.np_random.uniform(-math.pi, math.pi) / 2
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:2] = start
        self.data.qpos[3:7] = math.cos(half_turn), 0, 0, math.sin(half_turn)
        self._place_pillars(start)
        self.steps, self.trail = 0, []
        return self._sense(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.data.ctrl[:] = self.speeds[action]
        bumped = False
        for _ in range(PHYSICS_STEPS):
            mujoco.mj_step(self.model, self.data)
            bumped = bumped or bool(self.data.sensordata[0])
        self.steps += 1
        before, observation = self.distance, self._sense()
        (x0, y0), (x, y) = self.trail[-2:]
        arrived = self.distance < GOAL_RADIUS and not bumped
        signals = {
            "closer": before - self.distance,
            "forward": (x - x0) * math.cos(self.heading) + (y - y0) * math.sin(self.heading),
            "bumped": bumped,
        }
        info: dict[str, Any] = {"signals": signals, "is_success": arrived}
        if bumped:
            info["failure"] = "collision"
        return observation, float(arrived - bumped), arrived or bumped, self.steps >= MAX_STEPS, info

    def _place_pillars(self, start: tuple[float, float]) -> None:
        """Put pillars on random spots until no room is left. The others wait under the floor."""
        radius = self.pillar_radius
        spots = self.np_random.uniform(-1, 1, (200, 2)) * (ROOM - GAP - radius)
        for place in (start, self.goal):
            spots = spots[np.hypot(*(spots - place).T) > GAP + radius]
        self.data.mocap_pos[:] = 0, 0, -1
        self.pillars = []
        for position in self.data.mocap_pos:
            if len(spots):
                position[:] = *spots[0], 0
                self.pillars.append(spots[0])
                spots = spots[np.hypot(*(spots - spots[0]).T) > GAP + 2 * radius]

    def _sense(self) -> dict[str, np.ndarray]:
        """Return where the goal lies, and how far each sensor sees from the bumper's rim."""
        x, y, _, w, _, _, z = self.data.qpos[:7].tolist()
        self.trail.append((x, y))
        self.heading = 2 * math.atan2(z, w)
        self.distance = math.dist((x, y), self.goal)
        bearing = math.remainder(math.atan2(self.goal[1] - y, self.goal[0] - x) - self.heading, math.tau)
        angles = self.heading + SENSOR_ANGLES
        rays, lengths = np.zeros((len(angles), 3)), np.empty(len(angles))
        rays[:, 0], rays[:, 1] = np.cos(angles), np.sin(angles)
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_multiRay(
            self.model,
            self.data,
            pnt=self.data.qpos[:3],
            vec=rays.ravel(),
            geomgroup=OBSTACLES,
            flg_static=True,
            bodyexclude=-1,
            geomid=np.empty(len(angles), np.int32),
            dist=lengths,
            normal=None,
            nray=len(angles),
            cutoff=3 * ROOM,
        )
        self.ranges = (lengths - self.radius).clip(0, SENSOR_REACH)
        return {
            "bearing": np.array(bearing, np.float32),
            "distance": np.array(self.distance, np.float32),
            "range": self.ranges.astype(np.float32),
        }

    def render(self) -> np.ndarray:
        """Draw the room from above. Circles are smoother for being drawn at twice the size."""
        picture = pygame.Surface((2 * PICTURE, 2 * PICTURE))
        scale = PICTURE / (ROOM + 0.1)

        def pixel(x: float, y: float) -> tuple[float, float]:
            return PICTURE + x * scale, PICTURE - y * scale

        def from_robot(angle: float, length: float, ahead: float = 0) -> tuple[float, float]:
            point = pygame.Vector2(length, 0).rotate_rad(angle) + pygame.Vector2(ahead, 0)
            return pixel(*(point.rotate_rad(self.heading) + self.trail[-1]))

        picture.fill("#3d4451")
        picture.fill("#ece7dc", (pixel(-ROOM, ROOM), (2 * ROOM * scale, 2 * ROOM * scale)))
        pygame.draw.circle(picture, "#4cb782", pixel(*self.goal), GOAL_RADIUS * scale)
        for pillar in self.pillars:
            pygame.draw.circle(picture, "#3d4451", pixel(*pillar), self.pillar_radius * scale)
        for place in self.trail:
            pygame.draw.circle(picture, "#9db8d6", pixel(*place), 4)
        for angle, seen in zip(SENSOR_ANGLES, self.ranges, strict=True):
            colour = "#e0603c" if seen < SENSOR_REACH else "#d5cdbb"
            pygame.draw.line(picture, colour, from_robot(0, 0), from_robot(angle, self.radius + seen), 3)
        pygame.draw.circle(picture, "#2f74c0", from_robot(0, 0), self.radius * scale)
        pygame.draw.circle(picture, "white", from_robot(0, 0.07), 0.025 * scale)
        for side in (math.pi / 2, -math.pi / 2):
            corners = [(0.08, 0.05), (0.12, 0.05), (0.12, -0.05), (0.08, -0.05)]
            pygame.draw.polygon(picture, "#14181f", [from_robot(side, *corner) for corner in corners])
        small = pygame.transform.smoothscale(picture, (PICTURE, PICTURE))
        return pygame.surfarray.array3d(small).swapaxes(0, 1)
