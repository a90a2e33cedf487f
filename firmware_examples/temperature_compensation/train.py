"""Calibrate a pressure bridge whose offset and gain drift with temperature. The sensor is simulated."""

import numpy as np

from elmgen import Linear
from elmgen.data.dataset import Dataset

rng = np.random.default_rng(0)
pascals, celsius = rng.uniform(30_000, 110_000, 2000), rng.uniform(-20, 85, 2000)
warmth = celsius - 25
bridge = 300 + 2.5 * warmth + 0.02 * warmth**2 + 0.03 * pascals * (1 - 0.002 * warmth)
diode = 2000 - 12 * warmth
counts = np.rint(np.column_stack([bridge, diode]) + rng.normal(0, 0.5, (2000, 2))).astype(np.int16)

learner = Linear(degree=3).fit(Dataset.from_arrays(counts, pascals, names=["bridge", "diode"]))
print(learner.summary())
learner.save("model.npz")
