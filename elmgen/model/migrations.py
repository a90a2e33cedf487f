"""Bringing the index of an older model file up to date. No array changes, so neither does any result."""

from collections.abc import Callable
from typing import Any

Index = dict[str, Any]
_RENAMED = {"Admit": "Clamp", "handicaps": "log_priors", "sharpness": "inverse_temperature"}


def _from_format_1(index: Index) -> Index:
    def renamed(fields: Index) -> Index:
        return {_RENAMED.get(name, name): value for name, value in fields.items()}

    def operation(kind: str, fields: Index) -> list[Any]:
        if "relu" in fields:
            fields["activation"] = {True: "relu", False: "identity"}[fields.pop("relu")]
        return [_RENAMED.get(kind, kind), renamed(fields)]

    for variant in index["variants"].values():
        if isinstance(variant, dict):
            variant["ops"] = [operation(*op) for op in variant["ops"]]
    if isinstance(novelty := index["statistics"]["novelty"], dict):
        novelty["distance"] = renamed(novelty["distance"])
    del index["schema"]["front"]
    index["schema"]["ranges"] = index["schema"].get("ranges", [])
    return renamed(index)


MIGRATIONS: dict[int, Callable[[Index], Index]] = {1: _from_format_1}
"""From each format to the next."""
