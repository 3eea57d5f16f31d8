"""One network of a module: what it takes, where its numbers lie, and fitting its inputs to a sample."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from modrl.compiled import Record
from modrl.compiled.links import Owner
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import padded
from modrl.game import BaseGame, Feature, Game
from modrl.modules.values.contract import Module
from modrl.modules.values.networks import inputs as encoding
from modrl.modules.values.networks.acting import ARRAYS, MAX_NEAREST, SOURCE
from modrl.modules.values.networks.passes import USE
from modrl.modules.values.networks.settings import NEAREST
from modrl.nn import norm
from modrl.nn.matrices import TILE
from modrl.nn.network import LAYER, LINEAR, NORMED, Network, link_forward
from modrl.nn.optimiser import new_optimiser

_AXES = ("x", "y", "z")


@dataclass(frozen=True)
class View:
    """What one part sees: the module's own features, and those of one `kind` of object, or of none."""

    own: list[str]
    kind: str | None = None
    names: Sequence[str] = ()
    """The object's features, without the kind's name in front."""
    origins: Sequence[str | None] = ()
    """For each, the game's feature that is taken from it, so that a position becomes an offset."""
    measured: bool = False
    """Whether the game gives the objects' distances."""
    most: int = 1

    @property
    def floats(self) -> int:
        """How many of a key's floats are this view's."""
        return 1 + self.most * len(self.names) if self.kind else len(self.own)

    def features(self, game: BaseGame) -> list[Feature]:
        seen = [game.objects[self.kind].published[name] for name in self.names] if self.kind else []
        offsets = [
            Feature(
                f.low - game.features[o].high,
                f.high - game.features[o].low,
                f.whole and game.features[o].whole,
            )
            if o
            else f
            for f, o in zip(seen, self.origins, strict=True)
        ]
        return [*(game.all_features[name] for name in self.own), *offsets]


def views_of(module: Module, game: BaseGame) -> list[View]:
    """Return the view of a module's own features, and then one for each kind of object that it sees."""
    kinds = {name: module.kind_of(name, game.all_features) for name in module.state}
    own = [name for name, kind in kinds.items() if not kind]
    views = [View(own)]
    for kind in dict.fromkeys(filter(None, [module.settings.each, *kinds.values()])):
        objects = game.objects[kind]
        names = [name.removeprefix(f"{kind}_") for name in kinds if kinds[name] == kind]
        origins = [None if f"d{name}" in objects.features else _origin(name, own) for name in names]
        measured = isinstance(game, Game) or "distance" in objects.features
        most = module.settings.nearest or (NEAREST if measured or any(origins) else objects.slots)
        views.append(View(own, kind, names, origins, measured, min(most, objects.slots, MAX_NEAREST)))
    return views


def _origin(name: str, own: Sequence[str]) -> str | None:
    """Return the player's coordinate on the axis that an object's feature names, if that is clear."""
    found = [name] if name in own else [feature for feature in own if feature.endswith(f"_{name}")]
    return found[0] if name in _AXES and len(found) == 1 else None


def count_weights(features: Sequence[Feature], hidden: Sequence[int], actions: int) -> int:
    sizes = [sum(1 + encoding.knot_count(feature) for feature in features), *hidden, padded(actions + 1)]
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


class Part:
    """The arrays of one PART record, `net`. `first` is where its objects start among a key's floats."""

    def __init__(
        self, net: Record, view: View, module: Module, game: BaseGame, actions: int, first: int
    ) -> None:
        self.net, self.view, self.features, self._owner = net, view, view.features(game), Owner()
        self.rows = np.cumsum([0, *(1 + encoding.knot_count(feature) for feature in self.features)])
        """Where each input's rows of the first layer start."""
        self.layers, size, net.pitch = _lay_out([int(self.rows[-1]), *module.own.hidden, padded(actions + 1)])
        self.weights, self.average = aligned_zeros(size), aligned_zeros(size)
        self.means, self.squares = aligned_zeros(size), aligned_zeros(size)
        self.inputs = np.zeros(len(self.features), encoding.INPUT)
        self.inputs["row"] = self.layers[-1].weights + self.rows[:-1] * self.layers[-1].pitch
        for one, feature in zip(self.inputs, self.features, strict=True):
            encoding.declare(one, feature)
        columns = {name: column for column, name in enumerate(game.all_features)}
        names = [f"{view.kind}0_{name}" for name in view.names] if view.kind else view.own
        origins = view.origins if view.kind else [None] * len(names)
        pairs = [(columns[name], columns[o] if o else -1) for name, o in zip(names, origins, strict=True)]
        self.sources = np.array(pairs, SOURCE)
        net.own, net.width, net.first, net.most = len(view.own), len(view.names), first, view.most
        if kind := view.kind:
            net.slots, net.stride = game.objects[kind].slots, len(game.objects[kind].published)
            net.id, net.needed = columns[f"{kind}0_id"], kind == module.settings.each
            net.distance = columns[f"{kind}0_distance"] if view.measured or not any(origins) else -1
            net.within = module.settings.within or np.inf
        for name in ARRAYS:
            self._owner.link(net, name, getattr(self, name))
        self._forward = link_forward(Network(self.layers, self.weights, self.weights, int(net.pitch)))

    def matrix(self, flat: np.ndarray, layer: int) -> np.ndarray:
        """View one layer in an array that is laid out as the weights. The last row is its biases."""
        own = self.layers[layer]
        return flat[own.weights : own.biases + own.pitch].reshape(-1, own.pitch)

    def initialise(self, random: np.random.Generator) -> None:
        """Draw weights with a variance of one over the inputs. Those of knots and of outputs stay zero."""
        for layer in range(1, len(self.layers)):
            matrix = self.matrix(self.weights, layer)[:-1]
            count = len(self.features) if self.layers[layer].sparse else len(matrix)
            matrix[:] = random.normal(0, 1 / math.sqrt(max(count, 1)), matrix.shape)
        for feature, start, stop in zip(self.features, self.rows, self.rows[1:], strict=False):
            matrix[start + 1 : stop] *= encoding.is_mark(feature)
        self.average[:] = self.weights

    def prepare(self, samples: int) -> None:
        """Make room for learning from so many states at once."""
        rows = samples * self.view.most + TILE
        values = aligned_zeros(rows * int(self.net.pitch))
        optimiser = new_optimiser(Network(self.layers, self.weights, values, int(self.net.pitch)))
        self.work = optimiser._replace(means=self.means, squares=self.squares)._asdict() | {
            "values": values,
            "entries": aligned_zeros(
                (samples * len(self.view.own) + rows * len(self.view.names) + 1) * encoding.WORDS
            ),
            "uses": np.zeros(rows, USE),
        }
        for name, array in self.work.items():
            self._owner.link(self.net, name, array)

    def gather(self, floats: np.ndarray) -> np.ndarray:
        """Return this part's inputs from the floats of some keys, with a row for each object."""
        own, first, most, width = floats[:, : self.net.own], self.net.first, self.view.most, self.net.width
        if not self.view.kind:
            return own
        states, numbers = np.nonzero(np.arange(most) < floats[:, [first]])
        objects = floats[:, first + 1 :][:, : most * width].reshape(len(floats), most, width)
        return np.column_stack([own[states], objects[states, numbers]])

    def refit(self, sample: np.ndarray) -> None:
        """Fit the inputs to a sample of them. What the network has learned stays about the same."""
        trained, first_layers = (
            self.layers[0].steps > 0,
            [self.matrix(w, -1) for w in (self.weights, self.average)],
        )
        for i, values in enumerate(np.sort(sample.T) if len(sample) else ()):
            old, rows = self.inputs[i].copy(), slice(self.rows[i], self.rows[i + 1])
            encoding.fit(self.inputs[i], self.features[i], values)
            if trained and (old["scale"] or old["knots"].tobytes() != self.inputs[i]["knots"].tobytes()):
                conversion = encoding.conversion(old, self.inputs[i], rows.stop - rows.start)
                for matrix in first_layers:
                    matrix[rows] = np.einsum("ij,jk->ik", conversion, matrix[rows])

    def rescale(self, factor: float) -> None:
        for flat in self.weights, self.average:
            self.matrix(flat, 0)[:] *= np.float32(factor)

    def learned(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in ("weights", "average", "means", "squares")}
        return arrays | {
            "steps": self.layers["steps"],
            "mean": self.inputs["mean"],
            "scale": self.inputs["scale"],
        }

    def save(self) -> dict[str, np.ndarray]:
        """The knots are padded with zeros, as a run holds only finite numbers."""
        knots = self.inputs["knots"]
        arrays = {name: np.array(array) for name, array in self.learned().items()}
        return arrays | {"knots": np.nan_to_num(knots), "knot_counts": (~np.isnan(knots)).sum(axis=1)}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, array in self.learned().items():
            if arrays[name].shape != array.shape or not np.isfinite(arrays[name]).all():
                raise ValueError(f"a network's {name} has another shape, or is not finite")
            array[...] = arrays[name]
        saved = zip(self.inputs, self.features, arrays["knots"], arrays["knot_counts"], strict=True)
        for one, feature, knots, count in saved:
            if not (1 <= count <= min(encoding.knot_count(feature), len(knots)) and np.isfinite(knots).all()):
                raise ValueError("a network's knots do not fit its features")
            encoding.place(one, knots[:count])


def _lay_out(sizes: Sequence[int]) -> tuple[Record, int, int]:
    """Return a chain of layers, last first, with the length of its weights and of a row of its values."""
    layers: Record = np.zeros(len(sizes) - 1, LAYER)
    column = size = source = 0
    for depth, index in enumerate(reversed(range(len(layers)))):
        layer = layers[index]
        layer.inputs, layer.outputs, layer.pitch = sizes[depth], sizes[depth + 1], sizes[depth + 1]
        layer.route, layer.parent = 2 ** len(layers) - 2**index, index + 1 if depth else -1
        layer.activation, layer.sparse = NORMED if index else LINEAR, depth == 0
        layer.source, layer.target = source, column
        layer.weights, layer.biases = size, size + layer.inputs * layer.pitch
        source, size = column, int(layer.biases + layer.pitch)
        column += norm.room(int(layer.outputs)) if index else int(layer.outputs)
    return layers, size, column
