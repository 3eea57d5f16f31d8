import csv
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from modrl.experiments.runner import bench

HALL = """
import os
import time
from pathlib import Path

import gymnasium
from hall_rules import PRIZE


class Hall(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(5)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, fault="", hold=""):
        self.fault, self.hold, self.steps = fault, hold, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.length = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps > 100 and self.fault == "raise":
            raise ValueError("the floor gave way")
        if self.steps > 100 and self.fault == "crash":
            os._exit(9)
        if self.steps > 100 and self.hold and Path(self.hold).exists():
            Path(f"{self.hold}-{os.getpid()}").touch()
            time.sleep(0.02)
        self.length += 1
        self.place = max(0, self.place + (1 if action and self.np_random.random() < 0.8 else -1))
        return self.place, PRIZE * (self.place == 4) - 0.1, self.place == 4, self.length >= 20, {}
"""
HEAD = """
game = "hall:Hall"
steps = 400
seeds = 2
evaluation = { every = 200, episodes = 3, final_episodes = 5 }
"""


class Lab:
    """A user's folder, with a game of two files."""

    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "trial.toml", folder / "out"
        self.started = []
        (folder / "hall.py").write_text(HALL)
        (folder / "hall_rules.py").write_text("PRIZE = 1.0\n")

    def write(self, text, head=HEAD):
        self.file.write_text(head + text, encoding="utf-8")
        return self.file

    def rows(self, out=None):
        with ((out or self.out) / "results.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def start(self, module, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, "-m", module, *map(str, arguments)]
        self.started.append(subprocess.Popen(command, start_new_session=True, **options))
        return self.started[-1]

    def held(self, count):
        """Wait until so many processes are in mid-job, and return them."""
        self.until(lambda: len(list(self.folder.glob("hold-*"))) >= count)
        return [psutil.Process(int(path.name[5:])) for path in self.folder.glob("hold-*")]

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "lab").mkdir()
    lab = Lab(tmp_path / "lab")
    yield lab
    for process in lab.started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.communicate()


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("modrl.experiments.report.plot", lambda game, summaries: b"")


SHOP = """
import functools, glob, os, pathlib, random
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np

HERE = pathlib.Path(__file__).parent


def read(file="prize.txt"):
    return float(pathlib.Path(file).read_text())

{top}

class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, file="prize.txt"):
        self.file = file
        {init}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {{}}

    def step(self, action):
        # Planning takes a few steps. Only a job itself gets as far as the prize.
        planning = os.environ.get("SHOP_PLANNER") == str(os.getpid())
        return 1, 0 if planning else {prize}, True, False, {{}}

    def close(self):
        {close}
"""


class Shop:
    """A user's current folder, with a game of one step whose reward shows what it read."""

    VERSIONS = "[methods.a]\nbase = 'v1/shop.toml'\n[methods.b]\nbase = 'v2/shop.toml'\n"

    def __init__(self, folder):
        self.folder = folder
        self.put("prize.txt", "1")

    def put(self, name, text):
        path = (self.folder / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def game(self, name="shop.py", top="", init="", prize=1, close="pass"):
        self.put(name, SHOP.format(top=top, init=init, prize=prize, close=close))

    def versions(self):
        for number in 1, 2:
            self.game(f"v{number}/shop.py", top="from rules import PRIZE", prize="PRIZE")
            self.put(f"v{number}/rules.py", f"PRIZE = {number}")
            self.put(f"v{number}/shop.toml", "game = 'shop:Shop'")

    def bench(self, methods="[methods.a]", game="shop:Shop", **options):
        head = "steps = 4\nseeds = 2\nevaluation = {every = 4, episodes = 1, final_episodes = 2}\n"
        file = self.put("e.toml", head + f"game = '{game}'\n" * bool(game) + methods)
        return bench(file, self.folder / "out", **{"processes": 1} | options)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = Shop(tmp_path / "shop")
    monkeypatch.chdir(shop.folder)
    monkeypatch.setenv("SHOP_PLANNER", str(os.getpid()))
    return shop
