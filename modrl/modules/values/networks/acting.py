"""Finding a module's state, and its Q-values there.

A module has one network, a *part*, over its own features, and one for each kind of object, which takes those
features and one object's. Its Q-values are the sum over the parts and their objects. A network's last layer
has an output for each action, and then one that all actions share.

After the place, a key holds float32: the module's own features, and for each kind the number of objects and
then their features, nearest first.
"""

import numpy as np

from modrl.compiled import Record, fused, kernel, record, short_loops, viewing
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import SCRATCH, part, reinterpret, scratch
from modrl.modules.values.contract import ABSTAINS
from modrl.modules.values.networks.inputs import INPUT, WORDS, bounded, encode
from modrl.nn.network import LAYER, Network, linked_forward
from modrl.nn.sparse import add_rows

MAX_NEAREST = 256
COARSE_BITS, EXACT_BITS = 10, 16
"""A place tells which side of its mean each of a few inputs lies on. If all are whole, it is their hash."""
_CHUNK = 128
"""How many inputs `fill` encodes at once."""

SOURCE = record(("column", "i4"), ("minus", "i4"))  # A feature of the first slot, less another unless -1.
ARRAYS = ("layers", "inputs", "sources", "weights", "average")
WORK = ("values", "entries", "uses", "deltas", "gradients", "means", "squares", "transposed", "zeros")
PART = record(
    *((name, ARRAY) for name in (*ARRAYS, *WORK)),
    ("pitch", "i8"),
    ("count", "i8"),  # The rows of its last pass in training.
    ("own", "i8"),  # How many of its inputs are the module's own features.
    ("width", "i8"),  # How many are an object's.
    ("first", "i8"),  # Where its count of objects lies among a key's floats.
    ("most", "i8"),
    ("slots", "i8"),  # 0 for the part that takes no object.
    ("stride", "i8"),  # The distance among the features from one slot to the next.
    ("id", "i8"),
    ("distance", "i8"),  # The feature that ranks the objects, or -1 to go by their offsets.
    ("within", "f4"),
    ("needed", "i4"),  # Whether the module abstains without such an object.
)
MODULE = record(
    ("parts", ARRAY),
    ("scale", "f8"),  # A Q-value is the sum of its networks times this.
    ("first_place", "i8"),
    ("exact", "i8"),  # Whether its places are hashes.
)
NETWORKS = record(("modules", ARRAY), ("visits", ARRAY))


@viewing
def parts_of(data: Record, copy: int) -> np.ndarray:
    return view(view(data.modules, MODULE)[copy].parts, PART)


@viewing
def floats_of(key: np.ndarray) -> np.ndarray:
    return reinterpret(part(key, 1, len(key) - 1), np.float32)


@fused
def count_in(net: Record, floats: np.ndarray) -> int:
    """Return how many times a part applies to a key."""
    return int(floats[net.first]) if net.slots else 1


@viewing
def object_in(net: Record, floats: np.ndarray, number: int) -> np.ndarray:
    return part(floats, net.first + 1 + number * net.width, net.width)


@fused
def _read(source: Record, features: np.ndarray, shift: int) -> float:
    x = bounded(features[source.column + shift])
    return bounded(x - bounded(features[source.minus])) if source.minus >= 0 else x


@fused
def _distance(net: Record, features: np.ndarray, shift: int) -> float:
    if net.distance >= 0:
        return features[net.distance + shift]
    square = np.float32(0)
    for source in view(net.sources, SOURCE):
        if source.minus >= 0:
            square += _read(source, features, shift) ** 2
    return np.sqrt(square)


@fused
def _seat_nearest(net: Record, features: np.ndarray, floats: np.ndarray) -> int:
    """Write a kind's nearest objects into a key, and return how many there are."""
    short_loops()
    room = scratch()
    distances, shifts, count = room, reinterpret(part(room, MAX_NEAREST + 1, MAX_NEAREST + 1), np.int32), 0
    for shift in range(0, net.slots * net.stride, net.stride):
        distance = _distance(net, features, shift)
        if features[net.id + shift] != 0 and distance <= net.within:
            at = count
            while at > 0 and distances[at - 1] > distance:
                distances[at], shifts[at] = distances[at - 1], shifts[at - 1]
                at -= 1
            distances[at], shifts[at], count = distance, shift, min(count + 1, net.most)
    floats[net.first], sources = count, view(net.sources, SOURCE)
    for number in range(count):
        seat = object_in(net, floats, number)
        for i in range(net.width):
            seat[i] = _read(sources[i], features, shifts[number])
    return count


@fused
def _sides(parts: np.ndarray, floats: np.ndarray) -> int:
    short_loops()
    sides = 0
    for number in range(len(parts)):
        net = parts[number]
        first, given = (net.own, object_in(net, floats, 0)) if number else (0, part(floats, 0, net.own))
        for i in range(min(len(given), COARSE_BITS)):
            sides = (2 * sides + (given[i] > view(net.inputs, INPUT)[first + i].mean)) & (
                1 << COARSE_BITS
            ) - 1
    return sides


@fused
def _hash(floats: np.ndarray) -> int:
    short_loops()
    mixed = 0
    for word in reinterpret(floats, np.uint32):
        mixed = ((mixed ^ int(word)) * 0x2545F491 + 1) & 0xFFFFFFFF
        mixed ^= mixed >> 15
    return (mixed * 0x2545F491 & 0xFFFFFFFF) >> 32 - EXACT_BITS


@kernel
def locate(data: Record, copy: int, features: np.ndarray, key: np.ndarray, learning: bool) -> int:
    short_loops()
    for i in range(len(key)):
        key[i] = 0
    floats, parts, module, flags = floats_of(key), parts_of(data, copy), view(data.modules, MODULE)[copy], 0
    sources = view(parts[0].sources, SOURCE)
    for i in range(len(sources)):
        floats[i] = _read(sources[i], features, 0)
    for number in range(1, len(parts)):
        if not _seat_nearest(parts[number], features, floats) and parts[number].needed:
            flags = ABSTAINS
    key[0] = module.first_place + (_hash(floats) if module.exact else _sides(parts, floats))
    if learning:
        view(data.visits, np.int64)[key[0]] += 1
    return flags


@fused
def route_of(net: Record) -> int:
    return view(net.layers, LAYER)[0].route


@fused
def first_layer(net: Record) -> Record:
    return view(net.layers, LAYER)[net.layers.length - 1]


@kernel
def fill(data: Record, copy: int, key: np.ndarray, q: np.ndarray) -> None:
    short_loops()
    room, floats, parts = scratch(), floats_of(key), parts_of(data, copy)
    entries, values = room, part(room, (_CHUNK + 8) * WORDS, SCRATCH - (_CHUNK + 8) * WORDS)
    for action in range(len(q)):
        q[action] = 0
    for net in parts:
        network = Network(view(net.layers, LAYER), view(net.average, np.float32), values, net.pitch)
        inputs, layer, head = view(net.inputs, INPUT), first_layer(net), network.layers[0].target
        out = part(values, layer.target, layer.outputs)
        for number in range(count_in(net, floats)):
            add_rows(out, part(network.weights, layer.biases, len(out)), network.weights, part(entries, 0, 0))
            done = 0
            while done < len(inputs):
                own = done < net.own
                size = min(_CHUNK, (net.own if own else len(inputs)) - done)
                given = part(
                    floats if own else object_in(net, floats, number), done - (0 if own else net.own), size
                )
                end = encode(part(inputs, done, size), given, layer.pitch, entries, 0)
                add_rows(out, out, network.weights, part(entries, 0, end))
                done += size
            linked_forward(network, route_of(net), 1)
            for action in range(len(q)):
                q[action] += values[head + action] + values[head + len(q)]
    for action in range(len(q)):
        q[action] *= np.float32(view(data.modules, MODULE)[copy].scale)
