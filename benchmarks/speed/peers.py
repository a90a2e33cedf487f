"""The C of each peer, in each of the ways in which it could sensibly be used."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2
import numpy as np

from benchmarks.speed import store
from benchmarks.speed.models import SHAPES, Network, integer_network, real_network
from elmgen.runners.machine import Function
from elmgen.targets import AVR, HOST, M4, THUMB
from elmgen.templating import literals

C_FOLDER = Path(__file__).with_name("c")
_TYPES = {
    "int8": {"type": "int8_t", "sum_type": "int32_t", "dot_type": "int32_t", "bits": 8, "suffix": "q7"},
    "int16": {"type": "int16_t", "sum_type": "int32_t", "dot_type": "int64_t", "bits": 16, "suffix": "q15"},
    "float": {"type": "float", "sum_type": "float", "dot_type": "float", "bits": 0, "suffix": "f32"},
}
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(C_FOLDER),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["literals"] = literals


@dataclass(frozen=True)
class Source:
    """C that defines `void peer(const T *inputs, T *outputs)`."""

    template: str
    network: Network
    context: dict
    includes: tuple[Path, ...] = ()

    @cached_property
    def text(self):
        template = TEMPLATES.get_template(f"{self.template}.c.j2")
        return template.render(layers=self.network.layers, **self.context)

    @property
    def fixed_text(self):
        """The C without the model."""
        return [path.read_text() for path in sorted(C_FOLDER.glob(f"{self.template}*"))]

    @property
    def function(self):
        inputs, outputs = self.network.inputs, self.network.outputs
        return Function("peer", inputs.dtype, inputs.shape[1], inputs.dtype, outputs.shape[1])

    @property
    def flags(self):
        return [f"-I{folder}" for folder in self.includes]


def _network(name, precision, shift):
    return real_network(name) if precision == "float" else integer_network(name, precision, shift)


def _loop(name, core, precision, orders):
    # With 15, int16 sums fit 32 bits. An AVR shifts by a whole byte for free.
    network = _network(name, precision, 15 if precision == "int16" else 8 if core is AVR else None)
    layout = {"orders": orders, "alignment": 64 if core is HOST else 4}
    return Source("loop", network, layout | _TYPES[precision])


def _widths(name):
    """The inputs and outputs of each layer."""
    return [(layer.weights.shape[1], len(layer.bias)) for layer in real_network(name).layers]


def _distinct(choices):
    """Without those that come to the same as an earlier one."""
    first = {}
    for label, choice in choices.items():
        first.setdefault(tuple(choice), label)
    return {label: choice for choice, label in first.items()}


def plain_loop(name, core, precision):
    widths = _widths(name)
    orders = {
        "row-major": ["rows" for _ in widths],
        "transposed": ["columns" for _ in widths],
        "longer side inside": ["rows" if n_in >= n_out else "columns" for n_in, n_out in widths],
        "shorter side inside": ["columns" if n_in >= n_out > 1 else "rows" for n_in, n_out in widths],
    }
    return {label: _loop(name, core, precision, order) for label, order in _distinct(orders).items()}


def fused_loop(name, core, precision):
    projection = ["rows"] if SHAPES[name].components else []
    return {"fused": _loop(name, core, precision, [*projection, "rows", "fused"])}


def cmsis_dsp(name, core, precision):
    types, root = _TYPES[precision], store.cmsis_dsp()
    network = _network(name, precision, types["bits"] - 1)
    includes = (C_FOLDER, root, root / "Include", root / "PrivateInclude")
    calls = {
        "mat_vec_mult": [True for _ in network.layers],
        "dot_prod": [False for _ in network.layers],
        "mat_vec_mult, then dot_prod": [len(layer.bias) >= 4 for layer in network.layers],
    }
    return {
        label: Source("cmsis", network, {"by_matrix": by_matrix} | types, includes)
        for label, by_matrix in _distinct(calls).items()
    }


def emlearn(name, core, precision):
    from emlearn import includedir, net

    network, shape = real_network(name), SHAPES[name]
    weights, biases, relus, _ = zip(*network.layers, strict=True)
    activations = ["relu" if relu else "identity" for relu in relus]
    # Its other form, "inline", fails to generate in 0.23.
    generated = net.c_generate_net_loadable(activations, [w.T for w in weights], biases, "net")
    return {
        "loadable": Source("emlearn", network, {"generated": generated, "shape": shape}, (Path(includedir),))
    }


def linear_regression(layer):
    from sklearn.linear_model import LinearRegression

    estimator = LinearRegression()
    estimator.coef_, estimator.intercept_ = np.squeeze(layer.weights), np.squeeze(layer.bias)[()]
    return estimator


def m2cgen(name, core, precision):
    from m2cgen import export_to_c

    network = real_network(name, np.float64)  # it writes nothing but double
    generated = export_to_c(linear_regression(*network.layers))
    return {"double": Source("m2cgen", network, {"generated": generated})}


PEERS = {
    "CMSIS-DSP": cmsis_dsp,
    "emlearn": emlearn,
    "m2cgen": m2cgen,
    "plain loop": plain_loop,
    "fused loop": fused_loop,
}


def peers_for(name, core, precision):
    """Those that can run this model on this core."""
    is_network = bool(SHAPES[name].nodes)
    able = {
        "CMSIS-DSP": core.architecture is THUMB,
        "emlearn": is_network and precision == "float" and core is M4,
        "m2cgen": not is_network,
        "fused loop": is_network,
    }
    return [peer for peer in PEERS if able.get(peer, True)]
