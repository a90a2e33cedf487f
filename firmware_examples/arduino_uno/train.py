"""Tell a part's colour from three filtered photodiodes, at any distance. The sensor is simulated."""

import numpy as np

from elmgen import ELM
from elmgen.data.dataset import Dataset

REFLECTED = {
    "red": (0.8, 0.25, 0.2),
    "green": (0.25, 0.7, 0.3),
    "blue": (0.2, 0.35, 0.75),
    "yellow": (0.85, 0.8, 0.25),
    "white": (0.85, 0.85, 0.85),
}

rng = np.random.default_rng(0)
colours = rng.choice(list(REFLECTED), 1500)
light = rng.uniform(500, 1000, (len(colours), 1)) * [REFLECTED[colour] for colour in colours]
counts = np.clip(light + rng.normal(60, 15, light.shape), 0, 1023).astype(np.int16)

learner = ELM(n_hidden=32).fit(Dataset.from_arrays(counts, colours, names=["red", "green", "blue"]))
print(learner.summary())
learner.save("model.npz")
