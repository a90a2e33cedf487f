"""A build that keeps its state from call to call, as firmware does, for the tests and the benchmarks."""

import cffi
import numpy as np

from elmgen.runners.hosted import Library
from elmgen.targets import HOST

_DECLARATIONS = """
int elm_state_init(void *state, {real} forgetting, {real} prior_rows);
int elm_state_check(const void *state);
int elm_update(void *state, const void *x, {target} y);
int elm_predict_learned(const void *state, const void *x, void *y);
int elm_classify(const void *x, int *class_index);
"""


class Device(Library):
    """The model's C, loaded into this process. Use it in a `with` block."""

    def __init__(self, model, precision, learn=True):
        files = model.generate("host", precision, learn=learn).files
        super().__init__(files, HOST, None, ("-O2", "-fvisibility=default"))
        self._real, self._classifier = "d" if precision == "double" else "f", bool(model.schema.classes)
        self._ffi = ffi = cffi.FFI()
        real = "double" if precision == "double" else "float"
        ffi.cdef(_DECLARATIONS.format(real=real, target="int" if self._classifier else "const void *"))
        self._c = ffi.dlopen(str(self.link("-shared")))
        self.state = bytearray(len(model.learning_state(precision=precision).to_bytes()) if learn else 0)
        self._state, self._n_outputs = ffi.from_buffer(self.state), model.schema.n_outputs

    @property
    def updates(self):
        return int.from_bytes(self.state[4:8], "little")

    def init(self, forgetting, prior_rows):
        return self._c.elm_state_init(self._state, forgetting, prior_rows)

    def check(self):
        return self._c.elm_state_check(self._state)

    def update(self, x, y):
        return self._c.elm_update(self._state, self._reals(x), int(y) if self._classifier else self._reals(y))

    def predict(self, x):
        y = np.empty(self._n_outputs, self._real)
        self._c.elm_predict_learned(self._state, self._reals(x), self._ffi.from_buffer(y))
        return y

    def classify(self, x):
        found = self._ffi.new("int *")
        self._c.elm_classify(self._reals(x), found)
        return found[0]

    def _reals(self, values):
        return self._ffi.from_buffer(np.ascontiguousarray(values, self._real))


def batch_refit(elm, X, y, new_X, new_y):
    """The predictor that least squares gives on all these rows, with the nodes and the ridge of `elm`."""

    def design(rows):
        return np.column_stack([np.ones(len(rows)), elm.model_.program[:-2].evaluate(rows)])

    old = design(X)
    ridge = np.sqrt(elm.alpha_ * len(X) * old[:, 1:].var(axis=0).mean()) * np.eye(old.shape[1])[1:]
    weights = np.linalg.lstsq(np.vstack([old, design(new_X), ridge]), [*y, *new_y, *[0] * len(ridge)])[0]
    return lambda rows: design(rows) @ weights
