"""Each way of running a model on this computer, ready to be timed on the same rows."""

import os
import timeit
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cffi
import numpy as np
from onnx import TensorProto, helper, numpy_helper
from sklearn import config_context
from sklearn.neural_network import MLPRegressor

from benchmarks.speed import peers
from benchmarks.speed.models import fitted, real_network
from elmgen.runners.machines import compile_for
from elmgen.targets import HOST

MODES = ("one row", "batch")
_FAST = ("-O3", "-ffast-math")
_PEER_BUILDS = [(cc, (*_FAST, *more)) for cc in ("gcc", "clang") for more in ((), ("-funroll-loops",))]
_FFI = cffi.FFI()
_FFI.cdef(
    "void run(void *x, size_t n_in, void *y, size_t n_out, size_t count, int chained);"
    "void start(char *graph, size_t size, void *x, size_t n_in, void *y, size_t n_out, size_t rows);"
)


class Contender(NamedTuple):
    run: Callable[[], np.ndarray]
    """Answers all the rows."""
    accepts: Callable[[np.ndarray], bool]
    note: str = ""


def _text(name):
    return Path(__file__).with_name(name).read_text()


def _library(files, function, compiler, flags, *linked):
    files = {**files, "driver.c": _text("driver.c")}
    with compile_for(HOST, files, compiler=compiler, flags=[*flags, f"-DPREDICT={function}"]) as machine:
        return _FFI.dlopen(str(machine.link("-shared", *linked, "-lm")))


def _pointers(x, y):
    return _FFI.from_buffer(x), x.shape[1], _FFI.from_buffer(y), y.shape[1]


def _runner(library, x, y, calls, mode):
    call = partial(library.run, *_pointers(x, y), calls, mode == "one row")

    def run():
        call()
        return y

    return run


def _blank(outputs):
    return np.full(outputs.shape, np.nan, np.float32)


def elmgen(precision, name, mode):
    """`elm_predict`, with its scaling and checks, by GCC at -O2."""
    model, rows = fitted(name)
    built, x = model.generate("host", precision), rows.astype(np.float32)
    wanted = model.decision(x, built.precision)
    library = _library(built.files, built.function("real"), "gcc", ["-O2"])
    run = _runner(library, x, _blank(wanted), len(x), mode)
    return Contender(run, partial(np.array_equal, wanted), built.precision)


@cache
def _peer_libraries(make, variants, name):
    sources = make(name, HOST, "float")
    return [
        _library({"peer.c": source.text}, "peer", compiler, [*flags, *source.flags])
        for source in [sources[label] for label in variants if label in sources]
        for compiler, flags in _PEER_BUILDS
    ]


def c_peer(make, variants, name, mode):
    """The fastest build of any of these variants, or None if the model has none of them."""
    network = real_network(name)
    x, y = network.inputs, _blank(network.outputs)
    runs = [_runner(library, x, y, len(x), mode) for library in _peer_libraries(make, variants, name)]
    if not runs:
        return None
    fastest = min(runs, key=lambda run: min(timeit.repeat(run, number=1, repeat=15)))
    y.fill(np.nan)
    return Contender(fastest, network.accepts)


def onnx_runtime(name, mode):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    folder = Path(find_spec("onnxruntime").origin).with_name("capi")
    runtime = next(folder.glob("libonnxruntime.*"))
    _FFI.dlopen(str(runtime), _FFI.RTLD_GLOBAL | _FFI.RTLD_NOW | _FFI.RTLD_NODELETE)
    library = _library({"peer.c": _text("onnx_runtime.c")}, "peer", "gcc", ["-O2"], runtime)
    network = real_network(name)
    x, y = network.inputs, _blank(network.outputs)
    bound = (x, y) if mode == "batch" else (x[:1].copy(), y[:1].copy())
    graph = _onnx_graph(network.layers, *(array.shape for array in bound))
    library.start(graph, len(graph), *_pointers(*bound), len(bound[0]))
    run = _runner(library, x, y, len(x) // len(bound[0]), mode)
    run.tensors = bound  # the C keeps their addresses
    return Contender(run, network.accepts)


def _onnx_graph(layers, in_shape, out_shape):
    nodes, constants, last = [], [], "x"
    for k, layer in enumerate(layers):
        constants += map(numpy_helper.from_array, (layer.weights, layer.bias), (f"w{k}", f"b{k}"))
        output = "y" if layer is layers[-1] else f"sum{k}"
        nodes.append(helper.make_node("Gemm", [last, f"w{k}", f"b{k}"], [last := output], transB=1))
        if layer.relu:
            nodes.append(helper.make_node("Relu", [last], [last := f"relu{k}"]))
    x, y = map(helper.make_tensor_value_info, "xy", [TensorProto.FLOAT] * 2, (in_shape, out_shape))
    graph = helper.make_graph(nodes, "model", [x], [y], constants)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()


def scikit_learn(name, mode):
    """Through Python, which is its only interface."""
    network = real_network(name)
    *projections, hidden, readout = network.layers
    mlp = MLPRegressor()
    mlp.coefs_, mlp.intercepts_ = [hidden.weights.T, readout.weights.T], [hidden.bias, readout.bias]
    mlp.n_layers_, mlp.out_activation_ = 3, "identity"
    steps = [*map(peers.linear_regression, projections), mlp]
    batches = [network.inputs] if mode == "batch" else network.inputs[:, None]

    def predict(values):
        for step in steps:
            values = step.predict(values)
        return values

    def run():
        with config_context(assume_finite=True):
            return np.concatenate([predict(batch) for batch in batches]).reshape(network.outputs.shape)

    return Contender(run, network.accepts)


OURS = {f"elmgen {precision}": partial(elmgen, precision) for precision in ("auto", "float")}
PEERS = {
    "row-major loop": partial(c_peer, peers.plain_loop, ("row-major",)),
    "transposed loop": partial(c_peer, peers.plain_loop, ("transposed",)),
    "mixed loop": partial(c_peer, peers.plain_loop, ("longer side inside", "shorter side inside")),
    "emlearn": partial(c_peer, peers.emlearn, ("loadable",)),
    "ONNX Runtime": onnx_runtime,
    "scikit-learn": scikit_learn,
}
