"""Learn the remaining hours of a bearing from five sensors. The data is synthetic."""

from elmgen import ELM, datasets
from elmgen.data.dataset import Dataset

X, hours = datasets.bearing_life()
data = Dataset.from_arrays(X, hours, names=datasets.BEARING_INPUTS)
learner = ELM(n_hidden=32).fit(data)
print(learner.summary())
learner.save("model.npz")
