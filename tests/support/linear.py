"""A second kind of values, written as a user would: Q is a weighted sum of the features."""

from dataclasses import dataclass

import numpy as np

import modrl


class Linear(modrl.Values):
    """A key is the module's number, which is its only place, and then the features as float64."""

    by_module = True

    @dataclass
    class ModuleSettings:
        scale: float = 1.0

    def __init__(self, plan, seed):
        super().__init__(plan, seed)
        copies, modules = len(plan.copies), len(plan.modules)
        most = max(len(module.state) for module in plan.modules)
        fields = [("columns", "i8", (copies, most)), ("module", "i8", (copies,))]
        fields += [("alpha", "f8", (copies,)), ("scale", "f8", (copies,))]
        fields += [("weights", "f8", (modules, plan.actions, 1 + most)), ("updates", "i8", (modules,))]
        self.data, self.places = modrl.new_record(fields), modules
        for copy, (module, _) in enumerate(plan.copies):
            self.data.columns[copy, : len(module.state)] = self.columns(copy)
            self.data.module[copy] = plan.modules.index(module)
            self.data.alpha[copy], self.data.scale[copy] = module.settings.alpha, module.own.scale

    def key_length(self, module):
        return 1 + len(module.state)

    def support(self, copy, key):
        return int(self.data.updates[key[0]])

    def learned(self):
        return {"weights": self.data.weights, "updates": self.data.updates}

    @staticmethod
    def locate(data, copy, features, key, learning):
        key[0], inputs = data.module[copy], key.view(np.float64)
        for i in range(1, len(key)):
            inputs[i] = features[data.columns[copy, i - 1]] * data.scale[copy]
        return 0

    @staticmethod
    def fill(data, copy, key, q):
        for action in range(len(q)):
            q[action] = value(data, key, action)

    @staticmethod
    def update(data, copy, key, action, target):
        inputs, size = key.view(np.float64), 1.0
        for i in range(1, len(key)):
            size += inputs[i] ** 2
        step = 0.1 * data.alpha[copy] * (target - value(data, key, action)) / size
        data.weights[key[0], action, 0] += step
        for i in range(1, len(key)):
            data.weights[key[0], action, i] += step * inputs[i]
        data.updates[key[0]] += 1


def value(data, key, action):
    total, inputs = data.weights[key[0], action, 0], key.view(np.float64)
    for i in range(1, len(key)):
        total += data.weights[key[0], action, i] * inputs[i]
    return total
