"""Linear and polynomial models."""

from elmgen.training.linear.estimator import Linear

__all__ = ["Linear"]
