"""Calls of the functions that take an `elm_state_t`, with the answer and state that each must leave."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.backend.entry_point import Calls, EntryPoint, Samples, effort_of
from elmgen.backend.stage import c_type
from elmgen.ir import INVALID_INPUT, OK, Result
from elmgen.ops.rls.op import FORGETTING_RANGE, INVALID_STATE, PRIOR_ROWS_RANGE, Learning, State
from elmgen.targets import Core
from elmgen.templating import render

JOBS = ("nothing", "state_init", "state_check", "update", "predict_learned", "classify_learned")
FORGETTING = 0.9
_BUDGET = 30_000_000  # instructions for timing each entry point
_FEWEST_ROWS, _MOST_ROWS, _TIMED_ROWS = 3, 24, 8


class Call(NamedTuple):
    job: str
    name: str
    """What to call it in a message."""
    given: Array
    expected: Array
    status: int


@dataclass(frozen=True)
class LearningTrial:
    """The state travels in each row, so calls are independent, and every bit of the state is compared."""

    learning: Learning
    prefix: str
    made: dict[int, list[Call]] = field(default_factory=dict)
    """The calls of all the entry points, by how many rows they took."""

    @property
    def files(self) -> dict[str, str]:
        """To compile beside the build."""
        learning = self.learning
        sizes = {
            "n_inputs": learning.program.n_inputs,
            "y_values": self._y_values,
            "state_values": self._state_values,
        }
        context = {"p": self.prefix, "real": c_type(learning.real), "classifier": learning.classifier}
        return {"learning_trial.c": render("harness/learning.c.j2", jobs=JOBS, **sizes, **context)}

    def calls(self, ordinary: Array, unusual: Array) -> Iterator[Call]:
        """Starting, learning from `ordinary` rows, meeting `unusual` ones, and being refused."""
        learning, blank = self.learning, bytes([0xA5]) * self.learning.layout.itemsize
        settings = [(1, learning.training_rows), *zip(FORGETTING_RANGE, PRIOR_ROWS_RANGE, strict=True)]
        for pair in [*settings, (0.4, 1), (1.5, 1), (np.nan, 1), (1, 0), (1, -1), (1, np.inf)]:
            state = learning.start(*pair)
            after = (blank, INVALID_INPUT) if state is None else (learning.pack(state), OK)
            yield self._call("state_init", f"the settings {pair}", ordinary[0], pair, blank, None, *after)
        for forgetting, rows in ((1, ordinary[:2]), (FORGETTING, ordinary)):
            state = self.start(forgetting)
            for number, x in enumerate(rows, 1):
                call, state = self.update(state, x, f"sample {number} with forgetting {forgetting}")
                yield call
        assert state is not None
        for number, x in enumerate([ordinary[0], *unusual]):
            name = f"edge probe {number}" if number else "an ordinary row"
            yield self.update(state, x, name)[0]
            yield from self.predictions(state, x, name)
        for y in self._bad_targets():
            yield self.update(state, ordinary[0], f"the target {y}", y)[0]
        yield from self._refusals(state, ordinary[0])

    def start(self, forgetting: float = FORGETTING) -> State:
        state = self.learning.start(forgetting, self.learning.default_prior_rows)
        assert state is not None
        return state

    def update(self, state: State, x: Array, name: str, y: Any = None) -> tuple[Call, State]:
        y = self._made_up_target(state) if y is None else y
        after, status = self.learning.update(state, x, y)
        pack = self.learning.pack
        return self._call("update", name, x, y, pack(state), None, pack(after), status), after

    def predictions(self, state: State, x: Array, name: str) -> Iterator[Call]:
        result, data = self.learning.predict(state, x[None]), self.learning.pack(state)
        for job, values in self._answers(result):
            yield self._call(job, name, x, (), data, values, data, result.status[0])

    def nothing(self, x: Array) -> Call:
        """The trial's own work alone."""
        data = self.learning.pack(self.start())
        return self._call("nothing", "no call", x, (), data, None, data, OK)

    def _answers(self, result: Result) -> Iterator[tuple[str, Array]]:
        yield "predict_learned", result.values[0]
        if self.learning.classifier:
            yield "classify_learned", result.class_indices()

    def _refusals(self, state: State, x: Array) -> Iterator[Call]:
        """One flipped bit in each member of the state."""
        learning, whole = self.learning, self.learning.pack(state)
        yield self._call("state_check", "a sound state", x, (), whole, None, whole, OK)
        refused = Result(np.full((1, learning.program.n_outputs), np.nan), np.array([INVALID_INPUT]))
        for member, (kind, offset, *_) in (learning.layout.fields or {}).items():
            flipped = bytearray(whole)
            flipped[offset + kind.itemsize - 1] ^= 0x10
            data, name = bytes(flipped), f"a state with a corrupt {member}"
            for job in ("state_check", "update"):
                yield self._call(job, name, x, self._made_up_target(state), data, None, data, INVALID_STATE)
            for job, values in self._answers(refused) if member == "correction" else ():
                yield self._call(job, name, x, (), data, values, data, INVALID_STATE)

    def _made_up_target(self, state: State) -> Any:
        learning, rng = self.learning, np.random.default_rng(state.updates)
        if learning.classifier:
            return int(rng.integers(learning.program.n_outputs))
        low, high = learning.limits
        return low + (high - low) * rng.uniform(0.4, 0.6, len(low))

    def _bad_targets(self) -> list[Any]:
        learning = self.learning
        if learning.classifier:
            return [-1, learning.program.n_outputs]
        low, high = learning.limits
        return [
            high,
            np.nextafter(high, np.inf),
            np.nextafter(low, -np.inf),
            [*low[1:], np.nan],
            low - np.inf,
        ]

    def _call(
        self,
        job: str,
        name: str,
        x: Array,
        y: Any,
        before: bytes,
        out: Array | None,
        after: bytes,
        status: int,
    ) -> Call:
        real = np.dtype(self.learning.real)

        def word(value: int) -> Array:
            return np.array([value], f"i{real.itemsize}").view(real)

        values = word(y) if isinstance(y, int) else np.asarray(y, real)
        given = np.pad(values, (0, self._y_values - len(values)))
        written = given if out is None else np.concatenate([out.astype(real), given[len(out) :]])
        row = np.concatenate([word(JOBS.index(job)), x, given, np.frombuffer(before, real)])
        return Call(job, name, row, np.concatenate([written, np.frombuffer(after, real)]), int(status))

    @property
    def _y_values(self) -> int:
        return max(2, self.learning.program.n_outputs)

    @property
    def _state_values(self) -> int:
        return self.learning.layout.itemsize // np.dtype(self.learning.real).itemsize


@dataclass(frozen=True, eq=False, kw_only=True)
class Stateful(EntryPoint):
    """An entry point that takes a state. It is called through the trial's harness."""

    trial: LearningTrial

    @property
    def harness(self) -> Mapping[str, str]:
        return self.trial.files

    def effort(self, core: Core) -> int:
        learning = self.trial.learning
        return super().effort(core) + effort_of(core, learning.trained.dtype, 3 * learning.n_weights**2)

    def checks(self, samples: Samples, most: int) -> Calls:
        made, most = self.trial.made, min(most, _MOST_ROWS)
        if most not in made:
            parts = np.split(samples.values, [samples.n_ordinary])
            made[most] = list(self.trial.calls(*(rows[spread(len(rows), most)] for rows in parts)))
        return self._calls(made[most])

    def timings(self, ordinary: Array, slow: Array, core: Core) -> list[Calls]:
        trial, most = self.trial, int(np.clip(_BUDGET // self.effort(core), _FEWEST_ROWS, _TIMED_ROWS))
        rows, state, name = ordinary[spread(len(ordinary), most)], trial.start(), "a timed row"
        for x in rows:  # software floating point is quicker with the zeros of a new state
            state = trial.update(state, x, name)[1]
        if self.name != "update":
            return [
                self._calls(c for x in xs for c in trial.predictions(state, x, name)) for xs in (rows, slow)
            ]
        # The second row of an update gets shorter with each update of a cycle.
        places = (trial.learning.n_weights - 1) * (np.arange(len(rows)) + 0.5) / len(rows)
        pairs = zip(places, rows, strict=True), [(0, rows[0]), (0, slow[0])]
        return [
            self._calls(trial.update(state._replace(updates=int(k)), x, name)[0] for k, x in each)
            for each in pairs
        ]

    def _calls(self, calls: Iterable[Call]) -> Calls:
        _, names, given, expected, status = zip(
            *(call for call in calls if call.job == self.name), strict=True
        )
        idle = self.trial.nothing(np.zeros(self.program.n_inputs, self.trial.learning.real)).given
        described = [f"{name} (the outputs are y, then the state)" for name in names]
        return Calls(
            "learning_trial", np.array(given), Result(np.array(expected), np.array(status)), described, idle
        )
