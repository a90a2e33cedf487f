"""The distance from the training data: anomaly models and the novelty score."""
