"""Exact algebra on float64 programs: folding scalings into layers, and layers into each other."""

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.ir import Affine, Op, Program


def body_for(program: Program, offset: Array, gain: Array) -> list[Op]:
    """Operations that compute `program` from (x - offset) * gain, none of which only scales and shifts."""
    pending, kept = Affine(1 / gain, offset), list[tuple[Affine, Op]]()
    for op in program.ops:
        if (change := op.as_affine(pending)) is None:
            kept.append((pending, op))
        pending = change or Affine.identity(op.n_outputs)
    if not kept:
        raise ElmgenError("a program needs a dense layer")
    kept[-1] = kept[-1][0], kept[-1][1].followed_by(pending)
    body: list[Op] = []
    for change, op in reversed(kept):
        body = op.substituted(change, body)
    return body


def merged(body: list[Op]) -> list[Op]:
    """With each operation multiplied into the next, where that saves work."""
    done: list[Op] = []
    for op in body:
        both = done[-1].merged_with(op) if done else None
        done = [*done[:-1], both] if both else [*done, op]
    return done
