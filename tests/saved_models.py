"""Model files that every later version must open, with the bits that they gave when they were saved.

A new format gets a new folder, from `python -m tests.saved_models`. The older folders never change.
"""

import contextlib
import shlex
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from elmgen import ElmgenError, load, read_rows
from elmgen.cli import main
from elmgen.ir import PRECISIONS
from elmgen.model.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent / "model" / "saved"
NEWEST = FOLDER / f"format_{FORMAT_VERSION}"
_WINDOWS = "--features 'adc0,adc1' --window 16 --hop 4 --bands 2"
RECIPES = {
    "polynomial": "--label life --features 'temp,site' --model linear --degree 2 --missing -200",
    "classifier": "--label state --features 'adc*' --integer-inputs --model elm --components 2 --hidden 6",
    "searched": "--label life --features 'temp,adc0' --missing -200 --target rp2040 --max-ram 1K",
    "windows": f"--label state {_WINDOWS} --model linear",
    "anomaly": f"--task anomaly --label state --healthy idle {_WINDOWS}",
}


def sensor_log(n_rows=900):
    """The text of a table with real, integer and categorical inputs, a gap, a target and a label."""
    rng = np.random.default_rng(0)
    state = 3 * np.arange(n_rows) // n_rows
    temp, site = rng.normal(20, 5, n_rows), rng.integers(3, size=n_rows)
    counts = np.rint(2000 + 90 * state[:, None] + rng.normal(size=(n_rows, 3)) * 40 * (1 + state[:, None]))
    life = 900 - (temp - 18) ** 2 + 30 * site + rng.normal(0, 5, n_rows)
    temp[7] = -200
    sites, states = np.array(["north", "south", "süd"]), np.array(["idle", "running", '1/2" leak'])
    columns = [temp.round(2), *counts.astype(int).T, sites[site], life.round(1), states[state]]
    lines = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join(["temp,adc0,adc1,adc2,site,life,state", *lines, ""])


def elmgen(command):
    return CliRunner().invoke(main, shlex.split(command) if isinstance(command, str) else command)


def answers(model, rows):
    """All that the C of each precision would give for these rows, by name."""
    found = {}
    for precision in PRECISIONS:
        with contextlib.suppress(ElmgenError):
            found[f"{precision} novelty"] = model.novelty(rows, precision)
        with contextlib.suppress(ElmgenError):
            found[f"{precision} outputs"] = model.decision(rows, precision)
            found[f"{precision} status"] = model.status(rows, precision)
            found[f"{precision} probabilities"] = model.predict_proba(rows, precision)
        with contextlib.suppress(ElmgenError):
            state = model.learning_state(0.9, precision=precision)
            state.update(rows[:4], np.resize(model.schema.classes or [800, 900], 4))
            found[f"{precision} learned"] = state.decision(rows)
    return found


def record():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("log.csv").write_text(sensor_log(), encoding="utf-8")
        for name, options in RECIPES.items():
            path = NEWEST / f"{name}.npz"
            result = elmgen(["train", "log.csv", "-o", str(path), *shlex.split(options)])
            assert result.exit_code == 0, result.output
            model = load(path)
            rows = read_rows("log.csv", model.schema).astype(float)
            rows = np.vstack([rows[:: len(rows) // 5], rows[0] * 50, rows[0] * np.nan])
            np.savez_compressed(path.with_suffix(".answers.npz"), rows=rows, **answers(model, rows))


if __name__ == "__main__":
    record()
