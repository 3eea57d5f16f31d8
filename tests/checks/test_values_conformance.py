import numpy as np
import pytest
from linear import Linear, value

import modrl
from modrl.modules.values.kinds import KINDS


@pytest.mark.parametrize("name", KINDS)
def test_every_built_in_kind_passes(name):
    assert modrl.check_values(name) is None


def test_sparse_tables_and_a_users_kind_pass():
    assert modrl.check_values("table", {"also": [["x/2"]]}, {"storage": "sparse"}) is None
    assert modrl.check_values(Linear, {"scale": 0.5}) is None


class Unfinished(modrl.Values):
    pass


class Misplaced(Linear):
    def __init__(self, plan, seed):
        super().__init__(plan, seed)
        self.places = 1


class Padded(Linear):
    def key_length(self, module):
        return 2

    @staticmethod
    def locate(data, copy, features, key, learning):
        key[0] = 0
        return 0


class Partial(Linear):
    @staticmethod
    def fill(data, copy, key, q):
        q[0] = value(data, key, 0)


class Peeking(Linear):
    def __init__(self, plan, seed):
        super().__init__(plan, seed)
        self.data.columns[:] = 1


class Stubborn(Linear):
    @staticmethod
    def update(data, copy, key, action, target):
        data.updates[key[0]] += 1


class Merged(Linear):
    def __init__(self, plan, seed):
        super().__init__(plan, seed)
        self.data.module[:] = 0


class Forgetful(Linear):
    def learned(self):
        return {"updates": self.data.updates}


class Unseeded(Linear):
    def __init__(self, plan, seed):
        super().__init__(plan, seed)
        self.data.weights[:] = np.random.default_rng().normal(0, 0.01, self.data.weights.shape)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (dict, r"class NAME\(modrl.Values\)"),
        (Unfinished, "lacks fill, key_length, locate, support, update"),
        (Misplaced, r"Keep key\[0\] from 0"),
        (Padded, "Write every word"),
        (Partial, "Write each entry of q"),
        (Peeking, "`inputs` does not name"),
        (Stubborn, "toward the target"),
        (Merged, "changed another's values"),
        (Forgetful, "resumed run took another course"),
        (Unseeded, "one seed gave two different agents"),
    ],
)
def test_a_broken_kind_is_told_what_to_fix(kind, message):
    with pytest.raises(modrl.InputError, match=f"fails its check: .*{message}"):
        modrl.check_values(kind)
