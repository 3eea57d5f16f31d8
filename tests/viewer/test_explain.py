"""The panel's data is what the gate used, as rebuilt from the saved tables."""

import numpy as np
import pytest

import modrl
from modrl.game import Feature
from modrl.modules.explain import action_names, value_text
from modrl.viewer import columns, panel


def decisions(playback_of, agent, episodes=4):
    for episode in range(episodes):
        playback = playback_of(agent, episode=episode)
        while not playback.ended and playback.exchange.length < 120:
            yield playback
            playback.step_forward()


def look_up(agent, saved, seat, values):
    """Return a module's Q-values, and the updates and gate's memory of its first table."""
    module, seen, rows = agent.design.modules[seat.module], dict(zip(seat.features, values, strict=True)), []
    store = agent.model.store_of(module)
    for table in store.shapes.tables[module]:
        bins = [sum(seen[axis.name.split("/")[0]] >= edge for edge in axis.edges) for axis in table.axes]
        state = np.ravel_multi_index(bins, [axis.bins for axis in table.axes])
        number = store.tables.index(table)
        rows.append((saved["table"] == number) & (saved["state"] == state))
    q = sum(saved["q"][row].sum(axis=0) for row in rows)
    return q, saved["visits"][rows[0]].sum(), saved["gate"][rows[0]].sum(axis=0)


def test_the_values_are_the_tables_and_the_action_follows_from_them(agent, playback_of):
    saved, second_enemies = agent.arrays(), 0
    for playback in decisions(playback_of, agent):
        explanation, seats, total = playback.explanation, playback.explainer.seats, np.zeros(8)
        features = dict(zip(agent.game.all_features, playback.session.features.tolist(), strict=True))
        slots = sorted((features[f"enemy{i}_distance"], i) for i in range(6) if features[f"enemy{i}_id"])
        assert [seat.name for seat in seats] == ["pit", "enemy", "run"]
        assert list(map(len, explanation.opinions)) == [features["pit_in_view"], min(len(slots), 2), 1]
        second_enemies += len(slots) > 1
        for seat, opinions in zip(seats, explanation.opinions, strict=True):
            for rank, opinion in enumerate(opinions):
                own = f"enemy{slots[rank][1]}_" if seat.name == "enemy" else ""
                assert opinion.values == [features[name.replace("enemy_", own)] for name in seat.features]
                q, updates, _ = look_up(agent, saved, seat, opinion.values)
                assert opinion.q == pytest.approx(q)
                assert (opinion.updates, opinion.q[opinion.proposal]) == (updates, opinion.q.max())
                stake = seat.weight * np.abs(q - q[explanation.action]).sum() / 7
                assert opinion.stake == pytest.approx(stake, abs=1e-6)
                total += seat.weight * q
        assert explanation.total == pytest.approx(total, abs=1e-6)
        assert explanation.total[explanation.action] == explanation.total.max()
        assert explanation.action == playback.session.buttons @ [1, 2, 4]
    assert second_enemies


@pytest.mark.parametrize("gate", ["takeover", "vote", "priority", "w", "arbi"])
def test_each_button_has_the_value_that_its_owner_proposed(config, playback_of, gate):
    changes = {"gate.kind": gate, "gate.margin": 0.01, "gate.state": ["pit_in_view", "enemy_in_view"]}
    agent = modrl.train(modrl.load_config(config, changes), steps=5000)
    saved, owners = agent.arrays(), set()
    for playback in decisions(playback_of, agent, 3):
        opinions, seats = playback.explanation.opinions, playback.explainer.seats
        for button, owner in enumerate(playback.explanation.owners):
            proposed = [opinion.proposal >> button & 1 for opinion in opinions[owner] if opinion.owns]
            assert playback.session.buttons[button] in proposed
        owners.update(playback.explanation.owners)
        if gate in ("w", "arbi"):
            voters = [(seat, o) for seat, own in zip(seats, opinions, strict=True) for o in own if o.voting]
            for seat, own in voters:
                keeper, seen, column = (
                    (seat, own, 0) if gate == "w" else (seats[-1], opinions[-1][0], own.copy)
                )
                assert own.claim == look_up(agent, saved, keeper, seen.values)[2][column]
            assert max(voters, key=lambda v: v[1].claim * (v[0].weight if gate == "w" else 1))[1].owns
    assert len(owners) > 1


def test_the_reward_is_the_last_steps(agent, playback_of):
    log = modrl.evaluate(agent, 60).log
    playback = playback_of(agent, episode=int(np.argmax(log["status"] == agent.game.endings.index("fell"))))
    assert playback.rewards == {}
    while not playback.ended:
        playback.step_forward()
    progress = playback.session.signals[agent.game.all_signals.index("progress")]
    [pit], _, [run] = playback.explanation.opinions
    assert (playback.rewards[pit.subject], playback.rewards[run.subject]) == (
        -1,
        pytest.approx(0.03 * progress),
    )


def test_the_panel_writes_the_explanation(agent, playback_of, drive, monkeypatch):
    playback = next(p for p in decisions(playback_of, agent) if all(p.explanation.opinions[:2]))
    written, write = [], panel.write
    for part in panel, columns:
        monkeypatch.setattr(
            part, "write", lambda s, words, *a, **k: written.append(words) or write(s, words, *a, **k)
        )
    drive(playback)
    [pit], _, [run] = playback.explanation.opinions
    start = written.index("run") - 8
    assert [float(text) for text in written[start : start + 8]] == pytest.approx(run.q, abs=0.05)
    assert f"{pit.values[0]:.3g} px" in written
    assert action_names(agent.design)[playback.explanation.action] in written


def test_names_and_units(agent):
    assert action_names(agent.design)[::3] == ["no button", "right+jump", "jump+dash"]
    assert value_text(Feature(-1, 1, whole=True, labels=("left", "still", "right")), -1) == "left"
    assert value_text(Feature(0, 9, unit="px"), 1.23456) == "1.23 px"
    assert value_text(Feature(0, 1, labels=("no", "yes")), float("nan")) == "nan"
