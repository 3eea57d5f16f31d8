"""From a game's features to a network's inputs: measures are standardised, and categories one-hot."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from modrl.compiled import helper, record
from modrl.errors import RunError
from modrl.game import BaseGame

CLIP = 10.0
CATEGORY = record(("feature", "i8"), ("low", "f8"), ("columns", "i8"))


class Encoder(NamedTuple):
    """The inputs are the features listed in `measures`, and then the columns of each category.

    A category's lowest value has no column: it is all zeros. `moments` has the running mean and variance
    of each measure, and a last row of the number of samples seen.
    """

    measures: np.ndarray
    categories: np.ndarray
    moments: np.ndarray


class BadFeature(RunError):
    """A feature is infinite. A kernel cannot say which."""


def slot_ids(game: BaseGame) -> dict[str, str]:
    """Return, for each feature of an object's slot, the name of that slot's `id`."""
    return {
        f"{kind}{slot}_{name}": f"{kind}{slot}_id"
        for kind, objects in game.objects.items()
        for slot in range(objects.slots)
        for name in objects.published
    }


def without_ids(game: BaseGame, names: Iterable[str]) -> list[str]:
    """Leave out the objects' ids, which tell a network nothing."""
    ids = set(slot_ids(game).values())
    return [name for name in names if name not in ids]


def make_encoder(game: BaseGame, names: Sequence[str], one_hot: int) -> Encoder:
    """Encode these features, in this order. Whole ones of up to `one_hot` values are categories."""
    places = {name: index for index, name in enumerate(game.all_features)}
    measures, categories = [], []
    for name in names:
        index, feature = places[name], game.all_features[name]
        if feature.whole and 1 <= feature.high - feature.low < one_hot:
            categories.append((index, feature.low, int(feature.high - feature.low)))
        else:
            measures.append(index)
    return Encoder(
        np.array(measures, np.int64), np.array(categories, CATEGORY), np.zeros((len(measures) + 1, 2))
    )


def count_inputs(encoder: Encoder) -> int:
    return len(encoder.measures) + int(encoder.categories["columns"].sum())


@helper
def encode(encoder: Encoder, features: np.ndarray, out: np.ndarray, learn: bool) -> None:
    """Write the inputs to the start of `out`. With `learn`, first add the features to the moments."""
    measures, categories, moments = encoder
    column = len(measures)
    if learn:
        moments[column, 0] += 1
    share = 1.0 / max(moments[column, 0], 1.0)
    for i in range(column):
        value, mean, variance = np.float64(features[measures[i]]), moments[i, 0], moments[i, 1]
        if not math.isfinite(value):
            raise BadFeature
        if learn:
            gap = value - mean
            mean += gap * share
            variance += (gap * (value - mean) - variance) * share
            moments[i, 0], moments[i, 1] = mean, variance
        out[i] = min(max((value - mean) / math.sqrt(variance + 1e-8), -CLIP), CLIP)
    for c in range(len(categories)):
        category = categories[c]
        value = features[category.feature] - category.low
        if not math.isfinite(value):
            raise BadFeature
        chosen = int(min(max(value + 0.5, 0.0), category.columns)) - 1
        for i in range(category.columns):
            out[column + i] = i == chosen
        column += category.columns
