"""The extreme learning machine."""

from elmgen.training.elm.estimator import ELM

__all__ = ["ELM"]
