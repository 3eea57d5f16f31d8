import gymnasium
import pytest

import modrl_games  # noqa: F401


@pytest.fixture(autouse=True)
def _registry_as_it_was():
    before = dict(gymnasium.registry)
    yield
    gymnasium.registry.update(before)
    for name in [name for name, spec in gymnasium.registry.items() if name not in before]:
        if not str(gymnasium.registry[name].entry_point).startswith("mo_gymnasium"):
            del gymnasium.registry[name]
