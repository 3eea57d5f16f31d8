"""Passing a batch of remembered states through a module's networks, forward and back.

The first layer's sum over the module's own features is the same for all of a state's objects. So it is
worked out once, and so is its gradient.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, out_of_line, record, viewing
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import part, scratch
from modrl.compiled.vectors import WIDTH, load, splat, store
from modrl.modules.ballot import MAX_MODULES
from modrl.modules.memory import key_at, present_at, step_at
from modrl.modules.values.networks.acting import count_in, first_layer, floats_of, object_in, route_of
from modrl.modules.values.networks.inputs import INPUT, encode
from modrl.nn.network import LAYER, Network, linked_forward
from modrl.nn.optimiser import Optimiser, backward, descend
from modrl.nn.sparse import add_gradients, add_rows

MAX_GRADIENT = 10.0

# One row of a pass: a state of the batch, with one of its objects. The state's own entries lie from `start`
# to `middle`, and the object's from there. Only a state's first row has the former, and counts its `objects`.
USE = record(*((name, "i4") for name in ("sample", "start", "middle", "end", "objects")))
PUPIL = record(
    ("seat", "i8"),  # The module's number on the ballot.
    *((name, "f8") for name in ("novelty", "usual_novelty")),  # Its sum in this round, and mean in the last.
    *((name, "f8") for name in ("running", "total", "squares")),  # Its discounted return so far, and sums.
    ("largest", "f8"),  # Of its rewards.
    ("share", "f4"),  # Its weight over the largest, or 0 if it does not learn.
    ("scale", "f4"),
    *((name, "f4") for name in ("ahead", "surplus")),  # What follows a step; see `lambda_return`.
)
STUDY = record(
    ("rows", ARRAY),  # The `count` rows of the memory that are to be learned,
    ("targets", ARRAY),  # and a target for each module in each, in its networks' units.
    ("order", ARRAY),
    ("batch", ARRAY),  # The `size` rows of the memory that are in one pass,
    ("sums", ARRAY),  # and for each module and each of those, `width` sums of its last layers.
    ("errors", ARRAY),
    *((name, "i8") for name in ("modules", "actions", "width", "count", "size", "store")),
    *((name, "i8") for name in ("sequences", "sequence_steps", "minibatch", "first_failure")),
    ("fitting", "i8"),  # The module that is taking a step of Adam.
    ("tallied", "i8"),  # How many rows of the memory are in the pupils' sums.
    *((name, "f8") for name in ("rate", "weight_decay", "averaging")),
    *((name, "f4") for name in ("gap", "joint", "curiosity", "failure_cost")),
    ("pupils", PUPIL, (MAX_MODULES,)),
)


@viewing
def _floats(link: Record) -> np.ndarray:
    return view(link, np.float32)


@viewing
def sums_of(study: Record, number: int, sample: int) -> np.ndarray:
    return part(_floats(study.sums), (number * study.batch.length + sample) * study.width, study.width)


@fused
def _clear(array: np.ndarray, start: int, length: int) -> None:
    for at in range(start, start + length, WIDTH):
        store(array, at, splat(0.0))


@fused
def _add(out: np.ndarray, array: np.ndarray, start: int) -> None:
    for at in range(0, len(out), WIDTH):
        store(out, at, load(out, at) + load(array, start + at))


@helper
def evaluate(parts: np.ndarray, study: Record, module: Record, memory: Record, live: bool) -> None:
    """Add up a module's last layers for each state of the batch, and keep what `fit` needs."""
    out_of_line()
    number, batch, room = np.int64(module.number), view(study.batch, np.int64), scratch()
    _clear(sums_of(study, number, 0), 0, study.size * study.width)  # type: ignore[arg-type]
    for net in parts:
        weights, values, layer = (
            _floats(net.weights if live else net.average),
            _floats(net.values),
            first_layer(net),
        )
        inputs, entries, rows = view(net.inputs, INPUT), _floats(net.entries), view(net.uses, USE)
        common, count, end = part(room, 0, layer.outputs), 0, 0
        for sample in range(study.size):
            floats = floats_of(key_at(memory, batch[sample], module))
            objects = count_in(net, floats) * present_at(memory, batch[sample], study.pupils[number].seat)
            for one in range(objects):
                row, start = rows[count], end
                middle = end if one else encode(part(inputs, 0, net.own), floats, layer.pitch, entries, end)
                end = encode(
                    part(inputs, net.own, net.width),
                    object_in(net, floats, one),
                    layer.pitch,
                    entries,
                    middle,
                )
                row.sample, row.start, row.middle, row.end, row.objects = (
                    sample,
                    start,
                    middle,
                    end,
                    0 if one else objects,
                )
                if not one:
                    add_rows(
                        common, part(weights, layer.biases, 0), weights, part(entries, start, middle - start)
                    )
                out = part(values, count * net.pitch + layer.target, layer.outputs)
                add_rows(out, common, weights, part(entries, middle, end - middle))
                count += 1
        net.count, head = count, view(net.layers, LAYER)[0].target
        linked_forward(Network(view(net.layers, LAYER), weights, values, net.pitch), route_of(net), count)
        for i in range(count):
            _add(sums_of(study, number, rows[i].sample), values, i * net.pitch + head)  # type: ignore[arg-type]


@helper
def fit(net: Record, study: Record, memory: Record) -> None:
    """Take one step of Adam for a network of the module `study.fitting`, down the batch's `errors`."""
    out_of_line()
    network = Network(view(net.layers, LAYER), _floats(net.weights), _floats(net.values), net.pitch)
    deltas, gradients, entries = _floats(net.deltas), _floats(net.gradients), _floats(net.entries)
    moments = _floats(net.means), _floats(net.squares)
    optimiser = Optimiser(
        deltas, gradients, moments[0], moments[1], _floats(net.transposed), _floats(net.zeros)
    )
    rows, layer = view(net.uses, USE), first_layer(net)
    for i in range(net.count):
        head, step = (
            i * net.pitch + network.layers[0].target,
            step_at(memory, view(study.batch, np.int64)[rows[i].sample]),
        )
        _clear(deltas, head, study.width)
        error = _floats(study.errors)[rows[i].sample * study.modules + study.fitting]
        deltas[head + step.action] = deltas[head + study.actions] = error
    backward(network, optimiser, route_of(net), net.count, False)
    _clear(gradients, layer.weights, layer.biases - layer.weights)
    for i in range(net.count):
        row, own = rows[i], part(deltas, i * net.pitch + layer.target, layer.outputs)
        add_gradients(gradients, own, part(entries, row.middle, row.end - row.middle))
        for other in range(i + 1, i + row.objects):
            _add(own, deltas, other * net.pitch + layer.target)
        add_gradients(gradients, own, part(entries, row.start, row.middle - row.start))
    descend(network, optimiser, route_of(net), study.rate, MAX_GRADIENT, study.weight_decay)
