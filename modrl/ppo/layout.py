"""Which layers a learner's network has, where they lie in memory, and their first weights."""

import math
from dataclasses import dataclass

import numpy as np

from modrl.compiled import Record
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import padded
from modrl.nn.network import BLOCK, LAYER, LINEAR, TANH, Network, link_forward
from modrl.nn.optimiser import new_optimiser
from modrl.ppo.heads import HEADS, LOG_STD, POLICY, REWARD_CLASSES
from modrl.ppo.settings import Auxiliary, Learner


@dataclass(frozen=True)
class Shape:
    """One layer. `gain` scales its first weights."""

    parent: str | None
    inputs: int
    outputs: int
    gain: float


def plan(settings: Learner, inputs: int, buttons: int, choices: int) -> dict[str, Shape]:
    """Name the layers, each after the one that feeds it. The policy has `choices` outputs."""
    shapes: dict[str, Shape] = {}

    def add(name: str, parent: str | None, outputs: int, gain: float) -> str:
        shapes[name] = Shape(parent, shapes[parent].outputs if parent else inputs, outputs, gain)
        return name

    def trunk(name: str) -> str:
        top = add(f"{name}0", None, settings.hidden[0], math.sqrt(2))
        for depth, width in enumerate(settings.hidden[1:], 1):
            top = add(f"{name}{depth}", top, width, math.sqrt(2))
        return top

    actor = trunk("actor")
    add("policy", actor, choices, 0.01)
    shapes["log_std"] = Shape(None, 0, buttons, 0.0)
    add("value", actor if settings.shared else trunk("critic"), 1, 1.0)
    if isinstance(settings, Auxiliary):
        if settings.vr_weight and not settings.shared:
            add("replay_value", actor, 1, 0.01)
        if settings.rp_weight:
            add("reward", actor, REWARD_CLASSES, 0.01)
        if settings.pc_weight:
            width = settings.hidden[-1]
            # Its inputs are the actor's last layer, and the action, which lies right after that.
            shapes["control0"] = Shape(actor, padded(width) + choices, width, 1.0)
            add("control", "control0", inputs, 0.01)
    return shapes


def count_weights(shapes: dict[str, Shape]) -> int:
    return sum((shape.inputs + 1) * shape.outputs for shape in shapes.values())


class Layout:
    """The arrays for a plan's layers. `anchor` is the network as it was before the latest replay."""

    def __init__(self, shapes: dict[str, Shape]) -> None:
        self.shapes = shapes
        names = [*HEADS, *(name for name in reversed(shapes) if name not in HEADS)]
        self.places = {name: names.index(name) for name in shapes}
        layers: Record = np.zeros(len(names), LAYER)
        column, size = padded(shapes["actor0"].inputs), 0
        for name, shape in shapes.items():
            layer = layers[self.places[name]]
            layer.route, layer.parent = 1 << self.places[name], -1
            layer.activation = LINEAR if name in HEADS else TANH
            if shape.parent:
                layer.parent = self.places[shape.parent]
                layer.route |= layers[layer.parent].route
                layer.source = layers[layer.parent].target
            layer.target, layer.inputs, layer.outputs = column, shape.inputs, padded(shape.outputs)
            layer.pitch = _apart(layer.outputs)
            layer.weights, layer.biases = size, size + padded(shape.inputs) * layer.pitch
            column, size = column + layer.outputs, -(-(layer.biases + layer.outputs) // 16) * 16
            if "control0" in shapes and name == shapes["control0"].parent:
                column += padded(shapes["policy"].outputs)  # Room for the action.
        layers[POLICY].route |= 1 << LOG_STD
        pitch = (int(column) // 16 + 1 | 1) * 16
        self.network = Network(layers, aligned_zeros(size), aligned_zeros(BLOCK * pitch), pitch)
        self._owner = link_forward(self.network)
        self.anchor = Network(layers, aligned_zeros(size), aligned_zeros(BLOCK * pitch), pitch)
        self.optimiser = new_optimiser(self.network)

    def views(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        """Split an array that is laid out as the weights into `actor0.weights`, `actor0.biases`, ..."""
        views = {}
        for name, shape in self.shapes.items():
            layer = self.network.layers[self.places[name]]
            if shape.inputs:
                matrix = flat[layer.weights : layer.biases].reshape(-1, layer.pitch)
                views[f"{name}.weights"] = matrix[: shape.inputs, : shape.outputs]
            views[f"{name}.biases"] = flat[layer.biases : layer.biases + shape.outputs]
        return views

    def initialise(self, settings: Learner, seed: int) -> None:
        """Give each layer a random orthogonal matrix times its gain, unless `init` is "zero"."""
        views, random = self.views(self.network.weights), np.random.default_rng(seed)
        views["log_std.biases"][:] = settings.log_std
        for name, shape in self.shapes.items():
            if shape.inputs and settings.init == "orthogonal":
                q, r = np.linalg.qr(random.normal(size=sorted((shape.inputs, shape.outputs), reverse=True)))
                q *= shape.gain * np.sign(r.diagonal())
                views[f"{name}.weights"][:] = q if shape.inputs >= shape.outputs else q.T


def _apart(width: int) -> int:
    """Space out rows whose length is a large power of two, which would all compete for one cache set."""
    return width if width % 128 else width + 16
