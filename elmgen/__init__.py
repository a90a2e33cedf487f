"""elmgen: sensor data in, fast and bit-exact microcontroller C out."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `elmgen --help` and `elmgen build` import no more than they need.
_HOMES = {
    "Auto": "training.search.auto",
    "Anomaly": "training.anomaly",
    "ELM": "training.elm",
    "Linear": "training.linear",
    "ElmgenError": "errors",
    "ElmgenWarning": "errors",
    "Model": "model.model",
    "bench": "verification.benchmark",
    "evaluate": "scoring.evaluation",
    "from_arrays": "importers.weights",
    "from_sklearn": "importers.sklearn",
    "inspect_model": "scoring.inspection",
    "load": "model.model",
    "read_data": "data.training_files",
    "read_rows": "data.model_files",
    "train": "training.train",
    "verify": "verification.verify",
    "window_data": "data.training_files",
    "write_predictions": "scoring.predictions",
    "write_report": "report.page",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("elmgen.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'elmgen' has no attribute {name!r}")
    return getattr(import_module(f"elmgen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
