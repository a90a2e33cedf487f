"""What a model's weights mean, in the user's units."""

from typing import Any

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.model.model import Model
from elmgen.ops import Dense, Terms
from elmgen.ops.features.lowering import feature_names
from elmgen.ops.terms.op import monomial_name
from elmgen.quantize.fold import body_for

_MOST_LISTED = 2000
_PRODUCTS = 1 << 31  # the multiplications that measuring the influences may take
_FEWEST_ROWS, _MOST_ROWS = 8, 200


def coefficients(model: Model) -> dict[str, Any] | None:
    """Outputs × terms, read off the program. None unless the model is a short polynomial."""
    schema, width = model.schema, model.schema.n_inputs
    if schema.window:
        return None
    body = body_for(model.program, np.zeros(width), np.ones(width))
    terms = body.pop(0) if isinstance(body[0], Terms) else Terms.of(width, [(i,) for i in range(width)])
    layers = [op for op in body if isinstance(op, Dense) and op.activation.is_linear]
    assert isinstance(terms, Terms)
    if len(layers) < len(body) or len(terms.source) or terms.n_outputs * schema.n_outputs > _MOST_LISTED:
        return None
    values = np.column_stack([layers[0].bias, layers[0].weights])
    for layer in layers[1:]:
        values = layer.weights @ values
        values[:, 0] += layer.bias
    return {
        "terms": [monomial_name(monomial, schema.input_names) for monomial in [(), *terms.monomials]],
        "outputs": [str(name) for name in schema.classes or schema.target_names],
        "values": values.tolist(),
        "errors": None,
    }


def influences(model: Model, rows: Array) -> list[dict[str, Any]]:
    """How far the outputs move when an input takes another row's value, as a share of the largest such move.

    Largest first. Empty for a model too large to try every input on.
    """
    schema, program, names = model.schema, model.program.body, model.schema.input_names
    if schema.window and model.program.window:  # a single sample moves nothing, so try the features
        names, rows = feature_names(model.program.window, schema.window), model.program[:2].evaluate(rows)
    count = min(_PRODUCTS // (len(names) * program.n_parameters), _MOST_ROWS)
    if count < _FEWEST_ROWS:
        return []
    rows = rows[spread(len(rows), count)].astype(float)
    others, before = np.random.default_rng(0).permutation(rows), program.evaluate(rows)
    # Class scores share a scale, while each target has a unit of its own.
    unit = 1 if schema.classes else np.where(np.ptp(before, axis=0) > 0, before.std(axis=0), 1)
    moves = np.zeros(len(names))
    for column in range(len(names)):
        changed = rows.copy()
        changed[:, column] = others[:, column]
        moves[column] = np.linalg.norm((program.evaluate(changed) - before) / unit)
    shares = moves / (moves.max() or 1)
    order = np.argsort(-moves, kind="stable").tolist()
    return [{"position": i, "name": names[i], "share": float(shares[i])} for i in order]
