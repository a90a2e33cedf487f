"""What an entry point is made of."""

from abc import abstractmethod
from typing import NamedTuple

from elmgen.codegen.costs import Count
from elmgen.codegen.stage import Stage


class Inventory(NamedTuple):
    """What is known exactly about one entry point."""

    counts: list[Count]
    table_bytes: int
    array_bytes: int


class Addition(Stage):
    """Entry points that a build has only on request. The template's `.h.j2` twin declares them."""

    replaces_predict = False
    """Whether the firmware calls one of them in place of `elm_predict`."""
    other_code = 0
    """Bytes of the small entry points that have no inventory."""

    @property
    def state_bytes(self) -> int:
        """RAM that the caller keeps for them."""
        return 0

    @abstractmethod
    def inventories(self, predict: Inventory) -> dict[str, Inventory]:
        """By function, without its prefix, given that of `elm_predict`.

        The first holds nearly all the code, and the last is the one that runs for each prediction.
        """
