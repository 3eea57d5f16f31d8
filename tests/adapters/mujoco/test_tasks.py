"""The compiled MuJoCo tasks against Gymnasium's own."""

import copy
import pickle
import subprocess
import sys
import warnings
from ctypes.util import find_library

import gymnasium
import numpy as np
import pytest

import modrl
from modrl.catalog import make_game
from modrl.errors import GameError
from modrl.game import CUT, FAILED, RUNNING
from modrl.session import Session

mujoco = pytest.importorskip("mujoco")

from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv  # noqa: E402

from modrl.adapters.gymnasium import simulator  # noqa: E402
from modrl.adapters.mujoco import MujocoGame  # noqa: E402
from modrl.adapters.mujoco.tasks import TASKS  # noqa: E402

FALLING = {
    "Hopper-v5",
    "Walker2d-v5",
    "Ant-v5",
    "Humanoid-v5",
    "InvertedPendulum-v5",
    "InvertedDoublePendulum-v5",
}


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file.


def game_of(name, **options):
    return make_game(modrl.load_config({"game": name, "options": options}))


def step_both(session, env, action):
    session.buttons.view(np.float64)[:] = action
    status = session.step()
    clipped = action.clip(env.action_space.low, env.action_space.high).astype(np.float32)
    observation, reward, terminated, truncated, _ = env.step(clipped)
    np.testing.assert_array_equal(session.features, observation.astype(np.float32))
    assert session.signals[0] == pytest.approx(reward, rel=1e-6, abs=1e-6)
    assert status == (FAILED if terminated else CUT if truncated else RUNNING)
    return status


@pytest.mark.parametrize("name", TASKS)
def test_steps_match_gymnasium_across_resets(name):
    game, env = game_of(name, max_episode_steps=70), gymnasium.make(name, max_episode_steps=70)
    assert type(game) is MujocoGame
    random, endings = np.random.default_rng(5), []
    with Session(game, seed=3) as session:
        for _ in range(600):
            if not session.exchange.playing:
                session.begin()
                first = env.reset(seed=int(session.state.seed))[0]
                np.testing.assert_array_equal(session.features, first.astype(np.float32))
            action = random.uniform(-1.3, 1.3, len(game.buttons)) * env.action_space.high
            endings.append(step_both(session, env, action))
    assert endings.count(FAILED if name in FALLING else CUT) >= 2


@pytest.mark.parametrize("name", TASKS)
def test_rules_match_in_states_that_random_play_seldom_reaches(name):
    """Large speeds and deep contacts try the clips, the caps on costs and each way of falling."""
    env, random = gymnasium.make(name), np.random.default_rng(6)
    with Session(game_of(name)) as session:
        for trial in range(90):
            session.begin()
            env.reset(seed=int(session.state.seed))
            data = env.unwrapped.data
            position, velocity = data.qpos.copy(), data.qvel.copy()
            position[random.integers(min(3, len(position)))] += random.normal(0, 0.6) * (trial % 2)
            velocity[random.integers(len(velocity))] += random.normal(0, (5, 40, 200)[trial % 3])
            for one in (env.unwrapped, session.engine.keep[0]):
                one.set_state(position, velocity)
            try:
                step_both(session, env, np.zeros(len(session.buttons)))
            except GameError:
                env.step(np.zeros(len(session.buttons), np.float32))
                assert data.warning.number.any()


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("HumanoidStandup-v5", {}, "only these ids are: HalfCheetah-v5"),
        ("Hopper-v5", {"terminate_when_unhealthy": False}, "the option terminate_when_unhealthy"),
    ],
)
def test_other_tasks_and_options_use_gymnasium_and_say_why(name, options, reason):
    with pytest.warns(UserWarning, match=f"{name} is not compiled, because .*{reason}") as caught:
        assert type(game_of(name, **options)).__name__ == "GymnasiumGame"
    assert len(caught) == 1


def test_a_wrapped_task_says_why_it_is_not_compiled():
    with pytest.warns(UserWarning, match="the wrapper ClipAction"):
        make_game(modrl.Config(game=""), gymnasium.wrappers.ClipAction(gymnasium.make("Hopper-v5")))


@pytest.mark.filterwarnings("error:.*not compiled")
def test_an_instance_that_was_only_played_is_compiled():
    env = gymnasium.make("Hopper-v5", render_mode="rgb_array")
    env.reset(seed=1)
    env.step(env.action_space.sample())
    assert type(make_game(modrl.Config(game=""), env)) is MujocoGame


@pytest.mark.parametrize(
    "alter",
    [
        lambda env: env.model.body("object").mass.__imul__(50),
        lambda env: setattr(env.model.opt, "tolerance", 1.1e-8),
        lambda env: setattr(env, "close", lambda: None),
    ],
)
def test_an_altered_instance_is_played_itself(alter):
    env = gymnasium.make("Pusher-v5")
    alter(env.unwrapped)
    with pytest.warns(UserWarning, match="this instance differs"):
        agent = modrl.train({"learner": {"kind": "ppo"}}, env=env, steps=5)
    assert agent.sessions[0].engine.keep.env is env.unwrapped
    assert agent.config.game == "an instance of PusherEnv"
    for twin in copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        model = twin.game.instance.unwrapped.model
        assert model is not env.unwrapped.model
        assert pickle.dumps(model) == pickle.dumps(env.unwrapped.model)


def test_another_release_of_gymnasium_uses_gymnasium(monkeypatch):
    monkeypatch.setattr(gymnasium, "__version__", "1.99.0")
    with pytest.warns(UserWarning, match="not 1.99.0"):
        assert type(game_of("Hopper-v5")) is not MujocoGame


@pytest.mark.parametrize(
    ("member", "replacement"),
    [
        ("control_cost", lambda self, action: 0.0),
        ("is_healthy", True),
        ("_get_obs", lambda self: self.state_vector()[1:] * 1.001),
    ],
)
def test_changed_rules_are_noticed(monkeypatch, member, replacement):
    monkeypatch.setattr(f"gymnasium.envs.mujoco.hopper_v5.HopperEnv.{member}", replacement)
    with pytest.warns(UserWarning, match="other results"):
        assert type(game_of("Hopper-v5")) is not MujocoGame


class Own(HalfCheetahEnv):
    """A user's subclass, which no compiled task stands for."""


@pytest.mark.parametrize("compiled", [True, False])
def test_an_unstable_simulation_stops_and_leaves_no_log(tmp_path, capfd, compiled):
    gymnasium.register("Own-v0", Own, max_episode_steps=9)
    with Session(game_of("HalfCheetah-v5" if compiled else "Own-v0")) as session:
        session.begin()
        session.engine.keep.env.unwrapped.data.qvel[4] = 1e20
        with pytest.raises(modrl.InputError, match="unstable: the velocity of degree of freedom 4"):
            session.step()
        session.begin()
        assert session.step() == RUNNING
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_a_warning_in_the_users_own_simulation_is_still_shown_and_logged(tmp_path, capfd):
    game_of("Reacher-v5")
    env = gymnasium.make("Reacher-v5").unwrapped
    env.data.qvel[0] = np.nan
    mujoco.mj_step(env.model, env.data)
    assert "unstable" in capfd.readouterr().err
    assert "unstable" in (tmp_path / "MUJOCO_LOG.TXT").read_text()


def test_a_saved_agent_scores_the_same_in_gymnasium(tmp_path):
    modrl.train(modrl.load_config("ppo-aux", {"game": "Hopper-v5"}), steps=6200, out=tmp_path / "run")
    agent, env = modrl.load(tmp_path / "run"), gymnasium.make("Hopper-v5")
    result = modrl.evaluate(agent, 3, seed=4)
    with Session(agent.game, seed=4) as session:
        for episode in result.log:
            session.begin()
            observation, rewards, over = env.reset(seed=int(session.state.seed))[0], [], False
            while not over:
                observation, reward, *endings, _ = env.step(agent.act(observation))
                rewards.append(reward)
                over = any(endings)
            assert (len(rewards), sum(rewards)) == (episode["length"], pytest.approx(episode["reward"]))


@pytest.mark.parametrize("kind", ["ppo-aux", "unreal"])
def test_resuming_in_mid_episode_is_exact(tmp_path, kind):
    config = modrl.load_config(
        kind, {"game": "HalfCheetah-v5", "learner.envs": 2, "learner.rollout_steps": 100}
    )
    modrl.train(config, steps=2333, out=tmp_path / "run")
    resumed = modrl.train(config, steps=2800, out=tmp_path / "run", resume=True)
    np.testing.assert_equal(resumed.arrays(), modrl.train(config, steps=2800).arrays())


def test_loading_a_model_prints_nothing_and_leaves_no_log(tmp_path, capfd):
    game_of("HalfCheetah-v5")
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def _no_screen(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for variable in ("MUJOCO_GL", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.setenv(variable, "")


@pytest.mark.usefixtures("_no_screen")
@pytest.mark.parametrize("name", ["Reacher-v5", "mo_gymnasium:mo-hopper-v5"])
def test_drawing_without_osmesa_names_the_package(monkeypatch, name):
    monkeypatch.setattr(simulator, "find_library", lambda name: None)
    with pytest.raises(modrl.InputError, match="libosmesa6"):
        Session(game_of(name), drawing=True)


needs_osmesa = pytest.mark.skipif(not find_library("OSMesa"), reason="needs the system package libosmesa6")


@needs_osmesa
@pytest.mark.usefixtures("_no_screen")
def test_the_camera_follows_a_runner_and_the_process_ends_quietly():
    script = """if True:
        from modrl.adapters.gymnasium.making import Maker

        env = Maker("Hopper-v5", {"width": 96, "height": 96}, {}).take(drawing=True)
        env.reset(seed=0)
        env.unwrapped.set_state(env.unwrapped.init_qpos + [9, 0, 0, 0, 0, 0], env.unwrapped.init_qvel)
        frame = env.render().astype(int)
        print((frame[..., 0] > frame[..., 2] + 40).sum())
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert int(done.stdout) > 50  # Pixels of the hopper's orange.
    assert done.stderr == ""


@needs_osmesa
@pytest.mark.usefixtures("_no_screen")
def test_a_drawn_episode_is_the_scored_one():
    import pygame

    game = game_of("Reacher-v5")
    surface, frames = pygame.Surface(game.view.size), []
    with Session(game, drawing=True) as drawn, Session(game) as scored:
        for step in range(12):
            for session in (drawn, scored):
                session.buttons.view(np.float64)[:] = 0.5
                (session.step if step else session.begin)()
            if step in (0, 11):
                game.view.draw(surface, drawn.state)
                frames.append(pygame.surfarray.array3d(surface))
        np.testing.assert_array_equal(drawn.features, scored.features)
    assert frames[0].std() > 10
    assert (frames[0] != frames[1]).any()


@needs_osmesa
@pytest.mark.usefixtures("_no_screen")
@pytest.mark.filterwarnings("ignore:.*not compiled")
def test_an_instance_still_draws_after_a_copy_of_it_has():
    simulator._choose_opengl()
    env = gymnasium.make("Reacher-v5", render_mode="rgb_array", width=64, height=64)
    env.reset(seed=0)
    env.unwrapped.init_qvel += 0.1
    before = env.render()
    assert make_game(modrl.Config(game=""), env).view.size == (64, 64)
    np.testing.assert_array_equal(env.render(), before)


@pytest.mark.parametrize(
    ("name", "alter"),
    [
        ("_reward_dist_weight", lambda env: setattr(env.unwrapped, "_reward_dist_weight", 1000.0)),
        ("model.body_mass", lambda env: env.unwrapped.model.body_mass.fill(2)),
        ("model.opt.timestep", lambda env: setattr(env.unwrapped.model.opt, "timestep", 0.001)),
        ("time limit", lambda env: setattr(env, "_max_episode_steps", 70)),
    ],
)
def test_an_instance_that_is_altered_after_training_began_is_refused(folder, name, alter):
    env = gymnasium.make("Pusher-v5")
    agent = modrl.train({"learner": {"kind": "ppo"}}, env=env, steps=5)
    env.step(agent.act(env.reset(seed=1)[0]))
    agent.learn(5)
    alter(env)
    for use in agent.learn, lambda count: modrl.evaluate(agent, count):
        with pytest.raises(modrl.InputError, match=f"{name} has changed"):
            use(1)
    agent.save("run")
    with warnings.catch_warnings(action="ignore"):
        carried_on = modrl.load("run", env=env)
    carried_on.learn(5)
    assert carried_on.game.instance is env or carried_on.game.max_steps == 70
