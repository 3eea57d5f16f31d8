"""Which rows a board activates, and how their weights are kept."""

import grids
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modrl
from modrl.catalog import make_agent
from modrl.modules.values.boards import rows
from modrl.modules.values.boards.hashing import tag_of
from modrl.modules.values.boards.table import FIRST_PULL, PATIENCE, PULL, Table
from modrl.session import Session

SIZE = 30


def store_for(game, module, **options):
    config = grids.config(game, {"footprints": False, **module}, options)
    return make_agent(modrl.load_config(config)).model.stores[1]


@pytest.fixture(scope="module")
def stores():
    players = {"marked": {"player": 2}, "none": {"player": False}, "goals": {"player": 2, "channels": [3]}}
    return {name: store_for("Room", module, size=SIZE) for name, module in players.items()}


def tags(store, cells):
    """The active rows for a board with these values at these (y, x)."""
    board = np.zeros((SIZE, SIZE), np.float32)
    for cell, value in cells.items():
        board[cell] = value
    return tags_for(store, board)


def tags_for(store, board):
    key = np.zeros(store.key_length(store.plan.modules[0]) + 8, np.int64)
    rows.locate(store.data, 0, board.reshape(-1), key[:-8], False)
    assert key[2] <= store.sights[0].most_rows
    assert not key[-8:].any()
    return rows.tags_in(key).tolist()


def test_a_player_and_one_thing_have_the_rows_that_the_manual_lists(stores):
    around_player, of_cells, of_lone_cells, of_the_type = 4 + 8 + 4, 2, 2 * 2, 4
    active = tags(stores["marked"], {(15, 15): 2, (13, 19): 3})
    assert len(set(active)) == len(active) == around_player + of_cells + of_lone_cells + of_the_type


def test_moving_everything_changes_only_the_rows_that_hold_a_position(stores):
    here, there = (set(tags(stores["marked"], {(y, 15): 2, (y - 2, 19): 3})) for y in (15, 16))
    position, with_patch, vertical_rays, lone_cells, with_count = 1, 1, 2, 2, 1
    assert len(here - there) == position + with_patch + vertical_rays + lone_cells + with_count


def test_a_module_is_blind_to_the_values_that_it_does_not_list(stores):
    plain = {(15, 15): 2, (13, 19): 3}
    assert tags(stores["goals"], plain) == tags(stores["goals"], plain | {(15, 16): 1})
    assert tags(stores["goals"], plain) != tags(stores["goals"], plain | {(15, 16): 3})


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 200), st.floats(0, 1))
def test_no_board_overfills_a_key(stores, seed, kinds, density):
    random = np.random.default_rng(seed)
    values = np.append(random.integers(-100, 100, kinds), [np.nan, np.inf])
    board = np.where(random.random((SIZE, SIZE)) <= density, random.choice(values, (SIZE, SIZE)), 0)
    for store in stores.values():
        assert min(tags_for(store, board.astype(np.float32))) > 0


@pytest.mark.parametrize(
    "config",
    [
        grids.config("snake", {"memory": 3}),
        grids.config("Room", options={"view": "stacked"}),
        grids.config("Choice"),
    ],
)
def test_the_cells_shares_add_up_to_the_q_values(config):
    agent = modrl.train(config, steps=3000)
    with Session(agent.game) as session:
        for _ in range(20):
            if not session.exchange.playing:
                session.begin()
            agent.decide(session)
            exchange, q = session.exchange, agent.player.ballot.q[0, : agent.design.actions]
            features = exchange.features[: exchange.feature_count + exchange.note_count].copy()
            (shares,) = agent.model.stores[1].cell_values(0, agent.player.key(0), features)
            assert shares.q.sum(axis=(0, 1)) == pytest.approx(q, abs=1e-4)
            assert q.any()
            session.step()


def test_the_cell_that_decides_pushes_most():
    agent = modrl.train(grids.config("Room", {"footprints": False}, {"walls": 0}), steps=20_000)
    board = np.zeros((6, 6), np.float32)
    board[2, 2], board[2, 4], board[5, 0] = grids.PLAYER, grids.GOAL, grids.GHOST
    (shares,) = agent.model.stores[1].cell_values(0, None, board.reshape(-1))
    right_over_left = shares.q[:, :, 1] - shares.q[:, :, 3]
    assert shares.player == (2, 2)
    assert divmod(right_over_left.argmax(), 6) == (2, 4)


def saved_rows(count, slots):
    visits = np.arange(count) % 100
    return {
        "tags": np.array([tag_of(7919 * number) for number in range(count)], np.int32),
        "weights": np.column_stack([np.arange(count), visits]).astype(np.float32),
        "pulls": np.minimum((PATIENCE + visits) ** -0.5, FIRST_PULL).astype(np.float32),
        "slots": np.array(slots),
    }


def test_a_table_grows_whole_and_at_its_limit_forgets_only_the_rarest_rows():
    saved = saved_rows(12_000, 2**14)
    grown = Table(2, 1).restored(saved).with_room()
    assert grown.slots == 2**15
    assert np.array_equal(grown.look_up(saved["tags"])[:, :2], saved["weights"])

    saved = saved_rows(24_000, 2**15)
    thinned = Table(2, 1).restored(saved).with_room()
    kept = thinned.look_up(saved["tags"])
    assert (thinned.slots, thinned.crowded, thinned.forgotten_visits) == (2**15, False, 38)
    assert np.array_equal(kept[:, PULL] > 0, saved["weights"][:, 1] > 38)


@pytest.mark.parametrize(
    ("name", "value"),
    [("tags", 0), ("tags", tag_of(7919)), ("weights", np.nan), ("pulls", 1), ("slots", 2**40)],
)
def test_damaged_rows_are_refused(name, value):
    saved = saved_rows(100, 1024)
    saved[name].flat[0] = value
    with pytest.raises(ValueError, match="board module"):
        Table(2, 1).restored(saved)
