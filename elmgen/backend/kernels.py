"""A kernel in c_runtime/, as the planner sees it: the shape of a micro-tile, its registers and its counts."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array


class Action(NamedTuple):
    """One line of an inner loop: read input `x`, read weights `w`, or accumulate both into `micro_tile`."""

    kind: str
    x: int = 0
    w: int = 0
    micro_tile: int = 0
    first: bool = False
    """A read into a variable that the body has not used yet."""


@dataclass(frozen=True)
class Kernel:
    """A micro-tile covers `rows` outputs and `inputs` inputs. A tile is several over the same inputs."""

    name: str
    header: str
    rows: int
    inputs: int
    storage: str | None = None
    """The type of the table's elements; None for floating point."""
    _: KW_ONLY
    mac: str
    """The operations of `K_weights` and `K_mac`. The next four are those of the other primitives."""
    input: str = ""
    load: str
    store: str
    activate: str = ""
    paired: bool = False
    """Two int8 rows share each int16 element."""
    sum_bits: int = 32
    lanes: int = 1
    """Separate sums that each row keeps."""
    vector: bool = False
    by_input: bool = False
    """Within a micro-tile, the rows of one input lie together, rather than the inputs of one row."""
    micro_tiles: int = 1
    """The most micro-tiles in a tile."""
    registers: int = 0
    """Those free for sums, inputs and weights. With none to spare, each read comes just before its use."""
    unroll: int = 16
    """The most micro-tiles in a loop body: its code must stay well inside a 1 KB instruction cache."""

    @property
    def can_resume(self) -> bool:
        """Whether sums can start from memory. An integer dot product has lanes that memory does not keep."""
        return self.storage is None or not (self.vector and self.rows == 1)

    @property
    def rows_per_element(self) -> int:
        return 2 if self.paired else 1

    def spare(self, micro_tiles: int) -> int:
        return self.registers - micro_tiles * self.rows

    def holds_inputs(self, micro_tiles: int, steps: int) -> bool:
        """Whether the inputs of all `steps` can stay in registers from tile to tile."""
        return steps + min(micro_tiles, 3) * self._weight_registers <= self.spare(micro_tiles)

    def schedule(self, micro_tiles: int, steps: int, resident: bool = False) -> list[Action]:
        """Order a loop body so that loads come in runs as long as the registers allow."""
        spare = self.spare(micro_tiles) - steps * resident
        batch = max(1, spare // (micro_tiles * self._weight_registers + (not resident)))
        in_flight = max(1, (spare - batch * (not resident)) // self._weight_registers)
        actions = []
        for first in range(0, steps, batch):
            group = range(first, min(first + batch, steps))
            slot = {step: step if resident else step - first for step in group}
            if not resident:
                actions += [Action("input", x=x) for x in slot.values()]
            work = [(slot[step], micro_tile) for step in group for micro_tile in range(micro_tiles)]
            for start in range(0, len(work), in_flight):
                run = list(enumerate(work[start : start + in_flight]))
                actions += [Action("weights", w=w) for w, _ in run]
                actions += [Action("mac", x, w, micro_tile) for w, (x, micro_tile) in run]
        firsts = {action: place for place, action in reversed([*enumerate(actions)])}
        return [action._replace(first=firsts[action] == place) for place, action in enumerate(actions)]

    @property
    def _weight_registers(self) -> int:
        return 1 if self.storage or self.vector else self.rows

    def pack(self, weights: Array) -> Array:
        """A padded rows × inputs matrix, in the order in which one tile of that many rows reads it."""
        if self.paired:
            weights = 256 * weights[0::2].astype(np.int32) + weights[1::2]
        steps = weights.reshape(len(weights), -1, 1 if self.by_input else self.inputs)
        return steps.transpose(1, 0, 2).ravel().astype(self.storage or weights.dtype)
