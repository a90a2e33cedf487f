"""Telling one model from another."""

import hashlib
from dataclasses import fields

import numpy as np

from elmgen.ir import Activation
from elmgen.model.trained import Trained


def model_hash(model: Trained) -> str:
    """Identifies the float64 weights and what the inputs and outputs mean."""
    schema = model.schema
    meaning = (schema.input_names, schema.target_names, schema.classes, sorted(schema.categories.items()))
    digest = hashlib.sha256(ascii((meaning, schema.integer_type, float(model.inverse_temperature))).encode())
    for op in model.program.ops:
        for field in fields(op):
            value = getattr(op, field.name)
            digest.update(
                np.asarray(value.number if isinstance(value, Activation) else value, "<f8").tobytes()
            )
    return digest.hexdigest()[:16]
