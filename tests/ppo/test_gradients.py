"""The kernels' losses and gradients, against plain float64 NumPy and its central differences."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import modrl
from modrl.catalog import make_agent
from modrl.compiled.vectors import padded
from modrl.ppo.state import ENDS, GOES_ON
from modrl.rng import below


class Mixed(gymnasium.Env):
    """Two continuous buttons and a whole one. Episodes end in both ways."""

    observation_space = spaces.Box(-np.inf, np.inf, (5,))
    action_space = spaces.Tuple([spaces.Box(-2, 4, (2,)), spaces.Discrete(3)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.normal(size=5).astype(np.float32), {}

    def step(self, action):
        luck = self.np_random.random()
        reward = 0.0 if luck > 0.8 else float(self.np_random.normal() + action[0][0] - action[1])
        return self.np_random.normal(size=5).astype(np.float32), reward, luck < 0.08, 0.08 < luck < 0.16, {}


class Masked(Mixed):
    """Rules out, in most steps, one value of the whole button."""

    def reset(self, **keys):
        self.barred = 1
        return super().reset(**keys)

    def step(self, action):
        assert action[1] != self.barred
        self.barred = self.np_random.integers(4)
        return super().step(action)

    def action_masks(self):
        return np.arange(3) != self.barred


def prepared(kind, env=Mixed, **learner):
    """An agent with a full rollout, whose weights have since been shaken so that PPO's clip acts."""
    base = {"kind": kind, "envs": 2, "rollout_steps": 45, "minibatch": 90, "hidden": [21, 35], "epochs": 1}
    agent = make_agent(
        modrl.load_config({"game": "", "learner": base | {"learning_rate": 0} | learner}), 1, env()
    )
    agent.learn(2 * agent.settings.rollout - 1)
    agent._kernels["collect"](1)  # `learn` would go on to the update.
    random = np.random.default_rng(0)
    for view in agent.layout.views(agent.layout.network.weights).values():
        view += random.normal(0, 0.06, view.shape).astype(np.float32)
    return agent


def weights(agent):
    return {
        name: view.astype(float) for name, view in agent.layout.views(agent.layout.network.weights).items()
    }


def dense(w, name, x):
    return x @ w[f"{name}.weights"] + w[f"{name}.biases"]


def trunk(w, name, x):
    name = name if f"{name}0.biases" in w else "actor"
    return np.tanh(dense(w, f"{name}1", np.tanh(dense(w, f"{name}0", x[:, :5]))))


def value(w, x):
    return dense(w, "value", trunk(w, "critic", x))[:, 0]


def log_softmax(x):
    return x - np.log(np.exp(x).sum(axis=1, keepdims=True))


def over_legal(logits, barred):
    """Return log-probabilities, in which a barred value has no weight."""
    return log_softmax(np.where(barred[:, 2:], -200, logits))


def policy(w, x, actions, barred):
    """Return the log-probabilities of actions, and the entropies."""
    out, std = dense(w, "policy", trunk(w, "actor", x)), np.exp(w["log_std.biases"][:2])
    density = np.exp(-(((actions[:, :2] - out[:, :2]) / std) ** 2) / 2) / (std * math.sqrt(math.tau))
    logs = over_legal(out[:, 2:], barred)
    entropy = np.log(std * math.sqrt(math.tau * math.e)).sum() - (np.exp(logs) * logs).sum(axis=1)
    return np.log(density).sum(axis=1) + logs[np.arange(len(x)), actions[:, 2].astype(int)], entropy


def assert_gradient(agent, w, loss):
    """Compare the slope along random directions within each array of weights."""
    random = np.random.default_rng(1)
    for name, gradient in agent.layout.views(agent.layout.optimiser.gradients).items():
        for direction in random.normal(size=(3, *gradient.shape)):
            up, down = (loss(w | {name: w[name] + sign * 1e-6 * direction}) for sign in (1, -1))
            expected = (up - down) / 2e-6
            if expected or name.startswith("actor"):
                error = abs((gradient * direction).sum() - expected)
                assert error <= 3e-4 * np.linalg.norm(gradient), name


def newest(agent):
    return (np.arange(agent.settings.rollout) + agent.settings.rollout) % len(agent.memory.steps)


def scaled_rewards(agent):
    return np.clip(agent.memory.steps["reward"] / math.sqrt(agent.state["return_variance"]), -10, 10)


def test_sampled_actions_have_the_stored_log_probability():
    agent = make_agent(
        modrl.load_config({"game": "", "learner": {"kind": "ppo", "hidden": [21, 35]}}), 1, Mixed()
    )
    agent.layout.views(agent.layout.network.weights)["policy.biases"][:] = [0.3, -0.2, 0.0, 1.0, -1.0]
    agent.learn(2000)
    memory = agent.memory
    expected, _ = policy(weights(agent), memory.inputs[:2000], memory.actions[:2000], memory.barred[:2000])
    assert memory.steps["log_probability"][:2000] == pytest.approx(expected, abs=1e-4)
    assert memory.actions[:2000, :2].mean(axis=0) == pytest.approx([0.3, -0.2], abs=0.04)
    assert memory.actions[:2000, :2].std(axis=0) == pytest.approx(
        [math.exp(agent.settings.log_std)] * 2, rel=0.05
    )
    shares = np.bincount(memory.actions[:2000, 2].astype(int)) / 2000
    assert shares == pytest.approx(np.exp([0, 1, -1]) / np.exp([0, 1, -1]).sum(), abs=0.03)


@pytest.mark.parametrize("normalize", [False, True])
def test_advantages_are_the_weighted_sum_of_td_errors_within_an_episode(normalize):
    agent = prepared("ppo-aux", gamma=0.9, gae_lambda=0.8, normalize_advantages=normalize)
    agent.learn(1, updates=1)  # At a learning rate of 0.
    w, memory, rows = weights(agent), agent.memory, newest(agent)
    ending, values = memory.steps["ending"][rows], value(w, memory.inputs[rows])
    assert set(ending) == {0, 1, 2}
    errors = scaled_rewards(agent)[rows] + 0.9 * (ending != ENDS) * value(w, memory.outcomes[rows]) - values
    expected = np.zeros(len(rows))
    for first in range(len(rows)):
        for age, later in enumerate(range(first, len(rows), 2)):
            expected[first] += (0.9 * 0.8) ** age * errors[later]
            if ending[later] != GOES_ON:
                break
    assert memory.steps["target"][rows] == pytest.approx(expected + values, abs=1e-4)
    expected = (expected - expected.mean()) / expected.std() if normalize else expected
    assert memory.steps["advantage"][rows] == pytest.approx(expected, abs=1e-4)
    assert sorted(memory.order) == rows.tolist() != memory.order.tolist()


def test_a_masked_step_keeps_its_mask_and_its_log_probability_among_legal_values():
    agent = make_agent(
        modrl.load_config({"game": "", "learner": {"kind": "ppo", "hidden": [21, 35]}}), 1, Masked()
    )
    agent.layout.views(agent.layout.network.weights)["policy.biases"][:] = [0.3, -0.2, 0.0, 1.0, -1.0]
    agent.learn(2000)
    inputs, actions, steps, barred = (
        getattr(agent.memory, k)[:2000] for k in ("inputs", "actions", "steps", "barred")
    )
    assert steps["log_probability"] == pytest.approx(
        policy(weights(agent), inputs, actions, barred)[0], abs=1e-4
    )
    assert barred.any(axis=1).mean() == pytest.approx(0.8, abs=0.05)
    assert (actions[barred[:, 3] == 1, 2] == 0).mean() == pytest.approx(1 / (1 + math.exp(-1)), abs=0.05)


@pytest.mark.parametrize(("shared", "env"), [(False, Mixed), (True, Mixed), (False, Masked)])
@pytest.mark.parametrize("kind", ["ppo", "unreal"])
def test_policy_value_and_entropy_gradients(kind, shared, env):
    agent = prepared(kind, env, shared=shared, entropy_weight=0.3, value_weight=0.7)
    agent.learn(1, updates=1)
    rows = newest(agent)
    x, actions, steps = agent.memory.inputs[rows], agent.memory.actions[rows], agent.memory.steps[rows]

    def terms(w):
        logs, entropy = policy(w, x, actions, agent.memory.barred[rows])
        ratio, advantage = np.exp(logs - steps["log_probability"]), steps["advantage"]
        gain = (
            np.minimum(ratio * advantage, ratio.clip(0.8, 1.2) * advantage)
            if kind == "ppo"
            else logs * advantage
        )
        return -gain.mean(), ((value(w, x) - steps["target"]) ** 2).mean(), entropy.mean()

    logged = agent.diagnostics()
    assert [logged["policy_loss"], logged["value_loss"], logged["entropy"]] == pytest.approx(
        terms(weights(agent)), abs=1e-4
    )
    assert kind == "unreal" or 0.1 < logged["clip_fraction"] < 0.9
    assert_gradient(agent, weights(agent), lambda w: np.dot(terms(w), [1, 0.7, -0.3]))


def replayed(agent):
    """Do the update, and return the times of the steps that its one auxiliary minibatch drew."""
    agent.learn(1, updates=1)
    rng = agent.states.copy()[0].rng
    agent.learn(1)
    return np.array([179 - below(rng, min(180, agent.settings.replay_steps)) for _ in range(90)])


def auxiliary_losses(agent, times):
    """Return a function from weights to the three losses. Targets stay as the present weights give them."""
    memory, rows = agent.memory, times % len(agent.memory.steps)
    x, actions, rewards = memory.inputs[rows], memory.actions[rows], memory.steps["reward"]
    targets, after = np.zeros(len(times)), value(weights(agent), memory.outcomes)
    for i, time in enumerate(times):
        for age, row in enumerate(np.arange(time, 180, 2)[:4] % len(memory.steps)):
            targets[i] += 0.9**age * scaled_rewards(agent)[row]
            if memory.steps["ending"][row] != GOES_ON:
                break
        targets[i] += 0.9 ** (age + 1) * after[row] * (memory.steps["ending"][row] != ENDS)
    ordered = np.sort(rewards[:180])
    low, high = (
        (0, 0) if agent.settings.rp_classes == "sign" else ordered[[len(ordered) // 3, len(ordered) * 2 // 3]]
    )
    labels = 1 + (rewards[rows] > high).astype(int) - (rewards[rows] < low)
    assert set(labels) == {0, 1, 2}
    shown = np.c_[
        np.zeros((len(x), padded(35) - 35)), actions[:, :2].clip(-1, 1), np.eye(3)[actions[:, 2].astype(int)]
    ]

    def losses(w):
        top, found = trunk(w, "actor", x), {}
        if agent.settings.vr_weight:
            heads = [value(w, x)] + ([] if agent.settings.shared else [dense(w, "replay_value", top)[:, 0]])
            found["vr"] = sum(((head - targets) ** 2).mean() for head in heads)
        if agent.settings.pc_weight:
            q = dense(w, "control", np.tanh(dense(w, "control0", np.c_[top, shown])))
            found["pc"] = ((q - abs(memory.outcomes[rows] - x)[:, :5]) ** 2).sum(axis=1).mean()
        if agent.settings.rp_weight:
            found["rp"] = -log_softmax(dense(w, "reward", top))[np.arange(len(x)), labels].mean()
        return found

    return losses


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("tasks", "more"),
    [
        ({"vr": 0.6}, {}),
        ({"vr": 0.6}, {"replay_steps": 70}),
        ({"pc": 0.2}, {}),
        ({"rp": 1.5}, {}),
        ({"rp": 1.5}, {"rp_classes": "sign"}),
        ({"vr": 0.6, "pc": 0.2, "rp": 1.5}, {}),
    ],
)
def test_auxiliary_gradients_are_right_and_reach_the_layers_of_the_policy(tasks, more, shared):
    task_weights = {f"{task}_weight": tasks.get(task, 0) for task in ("vr", "pc", "rp")}
    agent = prepared(
        "ppo-aux", shared=shared, anchor_weight=0, vr_steps=4, vr_gamma=0.9, **task_weights, **more
    )
    losses = auxiliary_losses(agent, replayed(agent))
    logged = {
        name[:2]: loss for name, loss in agent.diagnostics().items() if name[:3] in ("vr_", "pc_", "rp_")
    }
    assert logged == pytest.approx(losses(weights(agent)), rel=1e-4)
    assert_gradient(
        agent, weights(agent), lambda w: sum(tasks[task] * loss for task, loss in losses(w).items())
    )
    gradients = agent.layout.views(agent.layout.optimiser.gradients)
    assert min(np.linalg.norm(gradients[f"actor{depth}.weights"]) for depth in (0, 1)) > 1e-3


@pytest.mark.parametrize("env", [Mixed, Masked])
def test_the_anchor_pulls_the_policy_back_to_where_it_was(env):
    agent = prepared(
        "ppo-aux", env, anchor_weight=0.4, vr_weight=0, pc_weight=0, rp_weight=1e-9, replay_batches=2
    )
    old = weights(agent)
    agent.learn(1, updates=2)
    rng = agent.states.copy()[0].rng
    for name, view in agent.layout.views(agent.layout.network.weights).items():
        view *= 1 if name == "log_std.biases" else 1.5
    agent.learn(1)
    rows = [179 - below(rng, 180) for _ in range(90)]
    x, barred = agent.memory.inputs[rows], agent.memory.barred[rows]

    def divergence(w):
        before, after = (dense(one, "policy", trunk(one, "actor", x)) for one in (old, w))
        p, q = over_legal(before[:, 2:], barred), over_legal(after[:, 2:], barred)
        gaussian = ((after - before)[:, :2] / np.exp(old["log_std.biases"][:2])) ** 2 / 2
        return (gaussian.sum() + (np.exp(p) * (p - q)).sum()) / 90

    # The mean over both minibatches, in the first of which nothing had moved.
    assert agent.diagnostics()["anchor_loss"] == pytest.approx(divergence(weights(agent)) / 2, rel=1e-4)
    assert_gradient(agent, weights(agent), lambda w: 0.4 * divergence(w))


@pytest.mark.parametrize("limit", [0.05, 1000])
def test_steps_follow_adam_with_a_clipped_gradient_and_a_falling_rate(limit):
    learner = {"kind": "ppo", "rollout_steps": 50, "epochs": 1, "hidden": [128, 9], "learning_rate": 0.01}
    learner |= {"max_gradient": limit, "decay_steps": 150, "decay_to": 0.25}
    agent = make_agent(modrl.load_config({"game": "", "learner": learner}), 1, Mixed())
    expected, mean, square = agent.layout.network.weights.astype(float), 0, 0
    for step, rate in enumerate([0.0075, 0.005, 0.0025, 0.0025], 1):
        agent.learn(50)
        gradient = agent.layout.optimiser.gradients.astype(float)
        gradient *= min(1, limit / np.linalg.norm(gradient))
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-5)
        np.testing.assert_allclose(agent.layout.network.weights, expected, atol=1e-6)
    named = agent.layout.views(agent.layout.network.weights).values()
    assert np.count_nonzero(agent.layout.network.weights) == sum(map(np.count_nonzero, named)), (
        "padding moved"
    )
